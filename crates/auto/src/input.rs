//! Other views of the encoded features, on which a method may do better.

use etalon_core::{Error, OwnedSamples, Result, Samples, Standardiser, sample_rows};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

/// A view is fitted on at most this many rows.
const MOST_ROWS: usize = 10_000;
/// A normal law has 3, an exponential one 9.
const HEAVY_KURTOSIS: f64 = 8.0;

/// Maps each feature by itself. With no axes it changes nothing.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Input {
    axes: Vec<Axis>,
}

/// `factor` × (x − `centre`); or with a `width`, `factor` × asinh((x − `centre`) / `width`), which
/// is linear near the centre and logarithmic far from it.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
struct Axis {
    centre: f64,
    width: Option<f64>,
    factor: f64,
}

impl Axis {
    const UNCHANGED: Self = Self { centre: 0.0, width: None, factor: 1.0 };

    fn map(&self, value: f64) -> f64 {
        let offset = value - self.centre;
        self.factor * self.width.map_or(offset, |width| (offset / width).asinh())
    }

    fn standardised(self, values: &[f64]) -> Result<Self> {
        let mapped = Vec::from_iter(values.iter().map(|&value| self.map(value)));
        let deviation = Standardiser::fit(Samples::from_rows(&mapped, 1)?)?.deviations()[0];
        Ok(Self {
            factor: if deviation.is_normal() { self.factor / deviation } else { self.factor },
            ..self
        })
    }
}

impl Input {
    /// Each feature times its factor.
    pub(crate) fn scaled(&self, factors: &[f64]) -> Self {
        let axis = |(at, factor): (usize, &f64)| {
            let own = self.axes.get(at).copied().unwrap_or(Axis::UNCHANGED);
            Axis { factor: own.factor * factor, ..own }
        };
        Self { axes: factors.iter().enumerate().map(axis).collect() }
    }

    /// Each feature with variance 1.
    pub(crate) fn standardised(x: Samples<'_>) -> Result<Self> {
        let factor = |deviation: &f64| if deviation.is_normal() { deviation.recip() } else { 1.0 };
        Ok(Self::default()
            .scaled(&Vec::from_iter(Standardiser::fit(x)?.deviations().iter().map(factor))))
    }

    /// Pulls in long tails, if a tenth of the features have one. Zeros and ones stay as they are.
    pub(crate) fn tamed(x: Samples<'_>, seed: u64) -> Result<Option<Self>> {
        let (sample, mut scratch) =
            (x.select(&sample_rows(x.n_rows(), MOST_ROWS, seed)), Vec::new());
        let (values, width) = (sample.view().values(&mut scratch), x.n_features());
        let columns = (0..width)
            .into_par_iter()
            .map(|at| tame(values[at..].iter().step_by(width).copied().collect()));
        let (axes, heavy): (Vec<Axis>, Vec<bool>) =
            columns.collect::<Result<Vec<_>>>()?.into_iter().unzip();
        Ok((10 * heavy.iter().filter(|&&heavy| heavy).count() >= width).then_some(Self { axes }))
    }

    /// `None` if the rows stay as they are.
    pub(crate) fn apply(&self, x: Samples<'_>) -> Result<Option<OwnedSamples>> {
        if self.axes.is_empty() {
            return Ok(None);
        }
        x.check_features(self.axes.len())?;
        let mut values = vec![0.0; x.n_rows() * self.axes.len()];
        let rows = values.par_chunks_mut(self.axes.len()).with_min_len(256).enumerate();
        rows.for_each_init(Vec::new, |scratch, (row, out)| {
            for ((out, &value), axis) in out.iter_mut().zip(x.row(row, scratch)).zip(&self.axes) {
                *out = axis.map(value);
            }
        });
        OwnedSamples::from_rows(values, self.axes.len()).map(Some)
    }

    pub(crate) fn check(&self, n_features: usize) -> Result<()> {
        if self.axes.is_empty() {
            Ok(())
        } else {
            Error::check_count("axes", n_features, self.axes.len())
        }
    }
}

/// A feature's axis, and whether it has a heavy tail.
fn tame(mut values: Vec<f64>) -> Result<(Axis, bool)> {
    values.sort_unstable_by(f64::total_cmp);
    if values.chunk_by(PartialEq::eq).nth(2).is_none() {
        return Ok((Axis::UNCHANGED, false));
    }
    let (n, centre) = (values.len() as f64, values[values.len() / 2]);
    // Without the ties at the centre, so that a column of mostly zeros gets its other values' size.
    let mut offsets =
        Vec::from_iter(values.iter().map(|v| (v - centre).abs()).filter(|&u| u > 0.0));
    let quartile = offsets.len() / 4;
    let width = *offsets.select_nth_unstable_by(quartile, f64::total_cmp).1;

    let plain = Axis { centre, ..Axis::UNCHANGED }.standardised(&values)?;
    let mean = values.iter().map(|&value| plain.map(value)).sum::<f64>() / n;
    let kurtosis = values.iter().map(|&value| (plain.map(value) - mean).powi(4)).sum::<f64>() / n;
    if kurtosis < HEAVY_KURTOSIS {
        return Ok((plain, false));
    }
    Ok((Axis { centre, width: Some(width), factor: 1.0 }.standardised(&values)?, true))
}
