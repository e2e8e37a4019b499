//! Shifting and scaling features to mean 0 and variance 1.

use rayon::prelude::*;

use crate::{Error, OwnedSamples, Result, Samples};

/// Each feature's mean and standard deviation (divisor n) on the training rows.
#[derive(Debug, Clone, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(remote = "Self"))]
pub struct Standardiser {
    means: Vec<f64>,
    deviations: Vec<f64>,
}

crate::checked_serde!(Standardiser);

/// Sums run over fixed runs of rows, so that they do not depend on the number of threads.
const ROWS_PER_TASK: usize = 2048;
const VALUES_PER_TASK: usize = 1 << 20;

impl Standardiser {
    /// Measures the features.
    ///
    /// # Errors
    /// If there are no rows, or a feature's range overflows `f64`.
    pub fn fit(x: Samples<'_>) -> Result<Self> {
        x.check_training(x.n_rows())?;
        let n = x.n_rows() as f64;
        // Measured from the first row, a constant feature has exactly its value as the mean.
        let first = x.row(0, &mut Vec::new()).to_vec();
        let sum = |a: f64, b: f64| a + b;
        let ranges = reduce_columns(x, |j, value| (value - first[j]).abs(), f64::max);
        // In units of its range, no feature's square overflows or underflows.
        let units: Vec<f64> = ranges.iter().map(|range| range.max(f64::MIN_POSITIVE)).collect();
        let scaled = |j: usize, value: f64| (value - first[j]) / units[j];
        let centres: Vec<f64> = reduce_columns(x, scaled, sum).iter().map(|s| s / n).collect();
        let squares = reduce_columns(x, |j, value| (scaled(j, value) - centres[j]).powi(2), sum);
        let fitted = Self {
            means: (0..first.len()).map(|j| first[j] + centres[j] * units[j]).collect(),
            deviations: (0..first.len()).map(|j| (squares[j] / n).sqrt() * units[j]).collect(),
        };
        fitted.check()?;
        Ok(fitted)
    }

    fn check(&self) -> Result<()> {
        Error::check_count("deviations", self.means.len(), self.deviations.len())?;
        let sound = |j: &usize| {
            self.means[*j].is_finite() && (0.0..f64::INFINITY).contains(&self.deviations[*j])
        };
        match (0..self.means.len()).find(|j| !sound(j)) {
            None => Ok(()),
            Some(j) => Err(Error::Data(format!("the range of feature {j} is too wide to measure"))),
        }
    }

    /// Each feature's mean.
    pub fn means(&self) -> &[f64] {
        &self.means
    }

    /// Each feature's standard deviation: exactly 0 for a constant one.
    pub fn deviations(&self) -> &[f64] {
        &self.deviations
    }

    /// Standardises rows. A feature that was constant in training is only shifted.
    ///
    /// # Errors
    /// If the rows have the wrong number of features, or a standardised value overflows.
    pub fn transform(&self, x: Samples<'_>) -> Result<OwnedSamples> {
        x.check_features(self.means.len())?;
        let width = x.n_features();
        let mut values = vec![0.0; x.n_rows() * width];
        let rows = values.par_chunks_mut(width).with_min_len(rows_per_task(x)).enumerate();
        rows.for_each_init(Vec::new, |scratch, (i, out)| {
            let moments = self.means.iter().zip(&self.deviations);
            for ((out, value), (mean, &sd)) in out.iter_mut().zip(x.row(i, scratch)).zip(moments) {
                *out = (value - mean) / if sd > 0.0 { sd } else { 1.0 };
            }
        });
        OwnedSamples::from_rows(values, width)
    }
}

fn rows_per_task(x: Samples<'_>) -> usize {
    (VALUES_PER_TASK / x.n_features()).clamp(32, ROWS_PER_TASK)
}

/// Combines `term(feature, value)` down each column, starting from 0.
fn reduce_columns(
    x: Samples<'_>,
    term: impl Fn(usize, f64) -> f64 + Sync,
    combine: impl Fn(f64, f64) -> f64 + Sync,
) -> Vec<f64> {
    let starts = (0..x.n_rows()).into_par_iter().step_by(rows_per_task(x));
    let partial = starts.map(|start| {
        let (mut totals, mut scratch) = (vec![0.0; x.n_features()], Vec::new());
        for i in start..x.n_rows().min(start + rows_per_task(x)) {
            for (j, (total, &value)) in totals.iter_mut().zip(x.row(i, &mut scratch)).enumerate() {
                *total = combine(*total, term(j, value));
            }
        }
        totals
    });
    let mut totals = vec![0.0; x.n_features()];
    for part in partial.collect::<Vec<_>>() {
        totals.iter_mut().zip(part).for_each(|(total, part)| *total = combine(*total, part));
    }
    totals
}
