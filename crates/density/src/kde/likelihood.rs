//! The bandwidth under which each row is likeliest, given the others.

use std::f64::consts::LN_2;

use etalon_core::{Copies, Error, Progress, Result, RowKey, argmax, sample_rows};

use super::evaluate::{Accuracy, Evaluator};
use crate::ladder;

/// Of more rows, a seeded sample of this many is scored, each against all the others.
const MOST_SCORED: usize = 4000;
/// One ladder spans a factor of 256; the next starts at its last but one rung.
const RUNGS: usize = 34;
const MOST_LADDERS: usize = 6;
/// Bandwidths tried between the best rung's two neighbours.
const FINE_STEPS: usize = 17;

/// `spread` is any length on the scale of the rows.
pub(super) fn search(evaluator: &Evaluator, spread: f64, progress: &Progress) -> Result<f64> {
    let rows = evaluator.rows.view();
    if spread == 0.0 {
        return Err(Error::Data("leave-one-out likelihood takes at least 2 different rows".into()));
    }
    let scored = sample_rows(rows.n_rows(), MOST_SCORED, 0);
    let queries = rows.select(&scored);
    let likelihoods = |bandwidths: &[f64]| -> Result<Vec<f64>> {
        progress.start("choosing the bandwidth", scored.len());
        let estimates = evaluator.estimates(
            queries.view(),
            bandwidths,
            Accuracy::Relative,
            Some(&scored),
            progress,
        )?;
        let mut likelihoods = vec![0.0; bandwidths.len()];
        for (&row, estimates) in scored.iter().zip(estimates.chunks(bandwidths.len())) {
            for (likelihood, estimate) in likelihoods.iter_mut().zip(estimates) {
                *likelihood += evaluator.shares.of(row) * estimate.log_density;
            }
        }
        Ok(likelihoods)
    };
    // What a rung adds where each row's density comes from its copies alone.
    let total: f64 = scored.iter().map(|&row| evaluator.shares.of(row)).sum();
    let steepest = total * rows.n_features() as f64 * LN_2 / 4.0;
    let all_have_copies = || {
        let kinds = Copies::find(rows.n_rows(), |row| RowKey::new(rows, row)).rows_by_kind();
        kinds.iter().all(|kind| kind.len() > 1 || scored.binary_search(&kind[0]).is_err())
    };
    // No two rows are farther apart than this, and no window's best width is twice their distance.
    let diameter = spread * (2.0 * (rows.n_rows() * rows.n_features()) as f64).sqrt();
    let mut widest = 2.0 * diameter;
    for _ in 0..MOST_LADDERS {
        let rungs = ladder(widest, RUNGS);
        let found = likelihoods(&rungs)?;
        let best = argmax(&found);
        if best < RUNGS - 1 {
            let exponent = |step: usize| (0.5 - step as f64 / (FINE_STEPS - 1) as f64) / 2.0;
            let fine = Vec::from_iter((0..FINE_STEPS).map(|i| rungs[best] * exponent(i).exp2()));
            return Ok(fine[argmax(&likelihoods(&fine)?)]);
        }
        if found[best] - found[best - 1] > 0.99 * steepest && all_have_copies() {
            break;
        }
        widest = rungs[RUNGS - 2];
    }
    Err(Error::Data(
        "the leave-one-out likelihood grows without limit as the bandwidth shrinks, because the \
         rows have duplicates; choose another rule"
            .into(),
    ))
}
