//! What keeps a fit on few rows modest. Penalties are in units of one row's log loss.

use super::{add_scaled, dot};

/// `ridge` * |weights - `centre`|^2 / 2, plus the loss of two imagined rows of two classes, one
/// right and one wrong, whose terms differ between the classes by `imagined`.
pub(crate) struct WeightPenalty {
    pub(crate) ridge: f64,
    pub(crate) centre: f64,
    pub(crate) imagined: Vec<f64>,
}

impl WeightPenalty {
    /// Returns the penalty and adds its derivatives. `hessian` has one row per weight.
    pub(super) fn add(&self, weights: &[f64], gradient: &mut [f64], hessian: &mut [f64]) -> f64 {
        let log_odds = dot(weights, &self.imagined);
        let lean = (log_odds / 2.0).tanh();
        add_scaled(gradient, lean, &self.imagined);
        let mut penalty = log_odds.abs() + 2.0 * (-log_odds.abs()).exp().ln_1p();
        for (j, row) in hessian.chunks_mut(gradient.len()).enumerate() {
            add_scaled(row, self.imagined[j] * (1.0 - lean * lean) / 2.0, &self.imagined);
            row[j] += self.ridge;
            gradient[j] += self.ridge * (weights[j] - self.centre);
            penalty += self.ridge * (weights[j] - self.centre).powi(2) / 2.0;
        }
        penalty
    }
}

/// A normal prior on the offsets: a standard normal multiple of the log class frequencies, plus a
/// little for each class alone. So useless scores get the frequencies almost freely, while chance
/// cannot favour one class much.
pub(crate) struct OffsetPenalty {
    log_frequencies: Vec<f64>,
    relief: f64,
}

impl OffsetPenalty {
    /// The inverse variance of a class's own part.
    pub(super) const RIDGE: f64 = 4.0;

    pub(super) fn new(counts: &[usize]) -> Self {
        let mut log_frequencies: Vec<f64> = counts.iter().map(|&n| (n as f64 + 0.5).ln()).collect();
        let mean = log_frequencies.iter().sum::<f64>() / counts.len() as f64;
        log_frequencies.iter_mut().for_each(|value| *value -= mean);
        let squares = dot(&log_frequencies, &log_frequencies);
        Self { log_frequencies, relief: Self::RIDGE / (1.0 + Self::RIDGE * squares) }
    }

    /// Adds the prior's inverse covariance times `offsets` to `sum`, and returns their penalty.
    pub(super) fn add(&self, offsets: &[f64], sum: &mut [f64]) -> f64 {
        let along = dot(offsets, &self.log_frequencies);
        add_scaled(sum, Self::RIDGE, offsets);
        add_scaled(sum, -Self::RIDGE * self.relief * along, &self.log_frequencies);
        Self::RIDGE * (dot(offsets, offsets) - self.relief * along * along) / 2.0
    }
}
