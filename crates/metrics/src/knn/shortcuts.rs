//! Estimates of the leave-one-out error from a few probes.

use std::sync::Arc;

use etalon_core::{Error, Labels, Result, Samples, sample_rows};

use super::Knn;
use crate::search::Queries;
use crate::{Distance, Legs, Metric, map_distances};

/// The leave-one-out error of a random sample of the rows.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct SampledError {
    /// The share of the sampled rows that are misclassified.
    pub estimate: f64,
    /// How many rows were sampled.
    pub n_probes: usize,
}

impl SampledError {
    /// With probability 1 − `delta`, the estimate is guaranteed to be within this of the full
    /// leave-one-out error, provided that k was fixed beforehand (Hoeffding's inequality).
    ///
    /// # Errors
    /// Unless `delta` is between 0 and 1.
    pub fn guaranteed_radius(&self, delta: f64) -> Result<f64> {
        if !(delta > 0.0 && delta < 1.0) {
            return Err(Error::parameter("delta", "above 0 and below 1", delta));
        }
        Ok(((2.0 / delta).ln() / (2.0 * self.n_probes as f64)).sqrt())
    }
}

fn draw_probes(x: Samples<'_>, labels: &Labels, n_probes: usize, seed: u64) -> Result<Vec<usize>> {
    x.check_training(labels.n_rows())?;
    if n_probes == 0 {
        return Err(Error::parameter("the number of probes", "at least 1", 0));
    }
    Ok(sample_rows(x.n_rows(), n_probes, seed))
}

impl Knn {
    /// Leaves out each of up to `n_probes` seeded rows in turn, with its exact neighbours.
    ///
    /// # Errors
    /// As [`Knn::leave_one_out`], and if `n_probes` is 0.
    pub fn sampled_leave_one_out(
        &self,
        x: Samples<'_>,
        labels: &Labels,
        n_probes: usize,
        seed: u64,
    ) -> Result<SampledError> {
        let probes = draw_probes(x, labels, n_probes, seed)?;
        let held_out = self.hold_out(x, labels, Queries::Sampled(&probes, None))?;
        let estimate = held_out.errors()[self.k - 1] as f64 / probes.len() as f64;
        Ok(SampledError { estimate, n_probes: probes.len() })
    }

    /// Estimates the leave-one-out error rate from each row's distances to `n_probes` seeded rows
    /// alone: every other distance is the mean of their [`Legs::estimate_from_ranks`].
    ///
    /// It can miss widely either way, and saves time only if the metric is far dearer than a sine
    /// per probe. [`Knn::sampled_leave_one_out`] is the better shortcut.
    ///
    /// # Errors
    /// As [`Knn::sampled_leave_one_out`].
    pub fn shallow_error_estimate(
        &self,
        x: Samples<'_>,
        labels: &Labels,
        n_probes: usize,
        seed: u64,
    ) -> Result<f64> {
        let probes = x.select(&draw_probes(x, labels, n_probes, seed)?);
        let place = |_, distances: &mut [f64]| {
            let mut order = Vec::from_iter(0..distances.len());
            order.sort_by(|&a, &b| distances[a].total_cmp(&distances[b]));
            let mut places = vec![[0.0; 2]; order.len()];
            order
                .iter()
                .zip(0..)
                .for_each(|(&row, rank)| places[row] = [distances[row], rank.into()]);
            places
        };
        let places = map_distances(probes.view(), x, &self.metric, &self.progress.silent(), place)?;
        let values =
            (0..x.n_rows()).flat_map(|row| places.iter().flat_map(move |probe| probe[row]));
        let values: Vec<f64> = values.collect();
        let shallow = self.clone().metric(Metric::Custom(Arc::new(Shallow { n_rows: x.n_rows() })));
        let held_out =
            shallow.leave_one_out(Samples::from_rows(&values, 2 * places.len())?, labels, None)?;
        Ok(held_out.errors()[self.k - 1] as f64 / x.n_rows() as f64)
    }
}

/// Measures rows that hold a distance and a rank for each probe.
#[derive(Debug)]
struct Shallow {
    n_rows: usize,
}

impl Distance for Shallow {
    fn distances(&self, query: &[f64], rows: &[f64], out: &mut [f64]) {
        let estimate = |(a, b): (&[f64], &[f64])| {
            Legs::new(a[0], b[0])?.estimate_from_ranks([a[1] as usize, b[1] as usize], self.n_rows)
        };
        for (row, out) in rows.chunks(query.len()).zip(out) {
            let sum: Result<f64> = query.chunks(2).zip(row.chunks(2)).map(estimate).sum();
            *out = sum.map_or(f64::NAN, |sum| sum / (query.len() / 2) as f64);
        }
    }
}
