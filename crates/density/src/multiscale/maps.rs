//! How one decision varies over the bandwidths.

use etalon_confidence::pair_index;
use etalon_core::{Classifier, Error, Result, Samples};

use super::fusion::{LEAST_VARIANCE, SUREST};
use super::{ClassShape, MultiscaleModel};
use crate::Window;

/// What every cell says about one row and one pair of classes.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct PairMaps {
    /// The maps of each shape.
    pub shapes: Vec<ShapeMaps>,
    /// The fused log-odds of the first class against the second.
    pub fused: f64,
    /// The same after calibration. This is what the classifier couples.
    pub log_odds: f64,
}

/// Square, row-major maps. Down goes the first class's bandwidth, and across the second's.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct ShapeMaps {
    /// The shape of the windows.
    pub shape: ClassShape,
    /// The bandwidths along either side, descending.
    pub bandwidths: Vec<f64>,
    /// The pair's held-out error rate under its priors: an ESTIMATE, and the same for every row.
    pub error: Vec<f64>,
    /// The weight that the error rate earns, from 0 to 1.
    pub weight: Vec<f64>,
    /// The posterior probability of the first class at this row.
    pub posterior: Vec<f64>,
    /// The pi-value: an ESTIMATE, by the normal approximation, of the confidence that the first
    /// class's smoothed density times its prior is the larger at this row.
    pub pi_value: Vec<f64>,
}

impl MultiscaleModel {
    /// The maps of error, posterior and pi-value over the bandwidths, for the `first` class against
    /// the `second` at one row. A decision holds across scales if the pi-value stays on one side of
    /// 1/2 wherever the weight is above 0.
    ///
    /// # Errors
    /// Unless the row suits the model, the classes differ and have rows, and some feature varies.
    pub fn maps(&self, row: &[f64], first: usize, second: usize) -> Result<PairMaps> {
        Error::check_count("features", self.n_features(), row.len())?;
        let x = Samples::from_rows(row, row.len())?;
        let present = |class: usize| {
            let missing = |_| Error::Data(format!("class {class} has no training rows"));
            self.training.classes.binary_search(&class).map_err(missing)
        };
        let classes = [present(first)?, present(second)?];
        let at = pair_index(classes[0], classes[1], self.training.classes.len())
            .ok_or_else(|| Error::Data("maps take two different classes".into()))?;
        let densities = self.densities.as_ref().ok_or(Error::Empty("features that vary"))?;
        let evidence = densities.evidence(self.training.standardise(x, 0..1)?.view(), &|_| &[])?;

        let (pair, surface) = (&self.pairs[at], &self.saved.pairs[at].surface);
        let (contest, scales) = (pair.fusion.contest, &self.saved.scales);
        let errors = surface.error_rates(contest);
        let weights = surface.weights(contest, self.saved.tolerance).weights;
        // The model holds each pair with the lower class first.
        let sign = if first < second { 1.0 } else { -1.0 };
        let (mut shapes, mut first_cell) = (Vec::new(), 0);
        for (shape, &rungs) in scales.rungs.iter().enumerate() {
            let grid = (0..rungs * rungs).map(|cell| [cell / rungs, cell % rungs]);
            let held =
                |[a, b]: [usize; 2]| if first < second { a * rungs + b } else { b * rungs + a };
            let map = |all: &[f64]| grid.clone().map(|cell| all[first_cell + held(cell)]).collect();
            let estimate = |side: usize, rung: usize| {
                evidence.lines(classes[side], 0).first(scales.index(shape, rung))
            };
            let prior = sign * contest.log_prior_odds();
            let verdicts =
                grid.clone().map(|[a, b]| verdict(estimate(0, a), estimate(1, b), prior));
            let (posterior, pi_value) = verdicts.unzip();
            shapes.push(ShapeMaps {
                shape: scales.shapes[shape],
                bandwidths: scales.bandwidths[..rungs].to_vec(),
                error: map(&errors),
                weight: map(&weights),
                posterior,
                pi_value,
            });
            first_cell += rungs * rungs;
        }
        let mut fused = Vec::new();
        pair.fusion.score(&evidence, 0..1, &mut fused);
        let log_odds = sign * pair.calibration.log_odds(fused[0]);
        Ok(PairMaps { shapes, fused: sign * fused[0], log_odds })
    }
}

/// The posterior and the pi-value, from each class's log density and relative variance.
fn verdict(first: (f64, f64), second: (f64, f64), log_prior_odds: f64) -> (f64, f64) {
    let log_odds = (first.0 - second.0 + log_prior_odds).clamp(-f64::from(SUREST), SUREST.into());
    let [p, q] = [-log_odds, log_odds].map(|against| (1.0 + against.exp()).recip());
    let variance = p * p * first.1 + q * q * second.1 + f64::from(LEAST_VARIANCE);
    (p, Window::Gaussian.share_below((p - q) / variance.sqrt()))
}
