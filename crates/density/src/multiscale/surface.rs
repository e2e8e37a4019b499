//! A pair's held-out errors in every cell, and the weights that they earn.

use std::ops::Range;

use etalon_core::{Error, Result};
use etalon_metrics::simd::prelude::*;
use etalon_metrics::simd::{dispatch, level};

use super::evidence::Evidence;
use super::scales::Scales;

/// For each class of a pair: how many of its rows were scored, and how many each cell got wrong.
#[derive(Debug, Clone)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(super) struct Surface {
    rows: [u32; 2],
    errors: [Vec<u32>; 2],
}

/// The two classes of a pair, and their priors up to a factor.
#[derive(Debug, Clone, Copy)]
pub(super) struct Contest {
    pub(super) classes: [usize; 2],
    priors: [f64; 2],
}

/// How much each cell counts.
pub(super) struct CellWeights {
    pub(super) weights: Vec<f64>,
    /// Whether some cell does better than always naming the likelier class.
    pub(super) informative: bool,
}

impl Contest {
    pub(super) fn new((first, second): (usize, usize), priors: &[f64]) -> Self {
        Self { classes: [first, second], priors: [priors[first], priors[second]] }
    }

    pub(super) fn log_prior_odds(&self) -> f64 {
        self.priors[0].ln() - self.priors[1].ln()
    }

    fn shares(&self) -> [f64; 2] {
        self.priors.map(|prior| prior / (self.priors[0] + self.priors[1]))
    }
}

impl Surface {
    pub(super) fn new(scales: &Scales) -> Self {
        Self { rows: [0; 2], errors: [0, 1].map(|_| vec![0; scales.n_cells()]) }
    }

    pub(super) fn check(&self, scales: &Scales) -> Result<()> {
        for (errors, &rows) in self.errors.iter().zip(&self.rows) {
            Error::check_count("cells", scales.n_cells(), errors.len())?;
            if errors.iter().any(|&errors| errors > rows) {
                return Err(Error::Data("a cell has more errors than rows".into()));
            }
        }
        Ok(())
    }

    /// Counts the errors on some queries, which belong to the class on this `side` of the pair.
    pub(super) fn count(
        &mut self,
        contest: Contest,
        side: usize,
        evidence: &Evidence,
        queries: Range<usize>,
        scales: &Scales,
    ) {
        self.rows[side] += queries.len() as u32;
        let errors = &mut self.errors[side];
        dispatch!(level(), simd => count(simd, contest, side, evidence, queries, scales, errors));
    }

    /// This surface without the rows of `part`.
    pub(super) fn without(&self, part: &Self) -> Self {
        let rest = |side: usize| self.errors[side].iter().zip(&part.errors[side]);
        Self {
            rows: [0, 1].map(|side| self.rows[side] - part.rows[side]),
            errors: [0, 1].map(|side| rest(side).map(|(all, part)| all - part).collect()),
        }
    }

    /// What an error on one row of each class adds to the pair's error rate.
    pub(super) fn row_costs(&self, contest: Contest) -> [f64; 2] {
        [0, 1].map(|side| contest.shares()[side] / f64::from(self.rows[side].max(1)))
    }

    /// Each cell's error rate under the pair's priors.
    pub(super) fn error_rates(&self, contest: Contest) -> Vec<f64> {
        let costs = self.row_costs(contest);
        let errors = self.errors[0].iter().zip(&self.errors[1]);
        errors.map(|(&a, &b)| costs[0] * f64::from(a) + costs[1] * f64::from(b)).collect()
    }

    /// A cell's weight falls like a normal density with the standard errors by which it trails the
    /// best cell, and is 0 beyond `tolerance` of them.
    pub(super) fn weights(&self, contest: Contest, tolerance: f64) -> CellWeights {
        let (rates, costs, shares) =
            (self.error_rates(contest), self.row_costs(contest), contest.shares());
        // One over the effective number of rows.
        let grain = shares[0] * costs[0] + shares[1] * costs[1];
        let least = rates.iter().copied().fold(f64::INFINITY, f64::min);
        let typical = least.max(grain).min(0.5);
        let standard_error = (typical * (1.0 - typical) * grain).sqrt();
        let guessing = shares[0].min(shares[1]) * (1.0 - 1e-12);
        let informative = least < guessing;
        let weight = |&rate: &f64| {
            let lag = (rate - least) / standard_error;
            let counts = lag <= tolerance + 1e-9 && (rate < guessing || !informative);
            if counts { (-lag * lag / 2.0).exp() } else { 0.0 }
        };
        CellWeights { weights: rates.iter().map(weight).collect(), informative }
    }
}

#[inline(always)]
fn count<S: Simd>(
    simd: S,
    contest: Contest,
    side: usize,
    evidence: &Evidence,
    queries: Range<usize>,
    scales: &Scales,
    errors: &mut [u32],
) {
    // Positive where the class that the rows belong to wins. A tie is an error.
    let sign = if side == 0 { 1.0 } else { -1.0 };
    let prior = contest.log_prior_odds() as f32 * sign;
    let mut seconds = Vec::new();
    for query in queries.clone().step_by(S::f32s::LEN) {
        let live = (1_u64 << S::f32s::LEN.min(queries.end - query)) - 1;
        let [first, second] = contest.classes.map(|class| evidence.lines(class, query));
        let mut rest = &mut *errors;
        for (shape, &rungs) in scales.rungs.iter().enumerate() {
            let span = scales.index(shape, 0)..scales.index(shape, rungs);
            seconds.clear();
            for scale in span.clone() {
                seconds.push(second.load(simd, scale).0 * sign);
            }
            for scale in span {
                let (log, row);
                (log, (row, rest)) = (first.load(simd, scale).0 * sign, rest.split_at_mut(rungs));
                for (errors, &other) in row.iter_mut().zip(&seconds) {
                    *errors += ((log - other).simd_le(-prior).to_bitmask() & live).count_ones();
                }
            }
        }
    }
}
