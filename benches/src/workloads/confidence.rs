//! Prediction sets: thresholds from a million labelled rows, then the sets of a million more.

use anyhow::Result;
use etalon_confidence::{Basis, PredictionSets, Promises};
use etalon_core::{Labels, Scores, seeded_rng};
use rand::RngExt;

use super::Workload;
use crate::peer::Inputs;
use crate::race::{Outcome, Race, within};

const ROWS: usize = 1_000_000;
const COVERAGE: f64 = 0.9;

pub(super) fn workloads() -> Vec<Workload> {
    let entry = |n_classes: usize| {
        Workload::new(format!("confidence/sets/{ROWS}x{n_classes}"), 5.0, move |_| sets(n_classes))
    };
    vec![entry(3), entry(10)]
}

/// Random probabilities, and labels that are drawn from them.
fn draw(n_classes: usize, seed: u64) -> Result<(Scores, Labels)> {
    let mut rng = seeded_rng(seed);
    let (mut values, mut ids) = (Vec::new(), Vec::new());
    for _ in 0..ROWS {
        let odds = Vec::from_iter((0..n_classes).map(|_| (8.0 * rng.random::<f64>()).exp()));
        let total: f64 = odds.iter().sum();
        let mut left = total * rng.random::<f64>();
        let drawn = odds.iter().position(|odds| {
            left -= odds;
            left < 0.0
        });
        ids.push(drawn.unwrap_or(0));
        values.extend(odds.iter().map(|odds| odds / total));
    }
    Ok((Scores::from_rows(values, n_classes)?, Labels::new(ids, n_classes)?))
}

fn sets(n_classes: usize) -> Result<Outcome> {
    let ((held_out, labels), (new, new_labels)) = (draw(n_classes, 1)?, draw(n_classes, 2)?);
    let job = || {
        let promises = Promises::fit(&held_out, &labels, None, Basis::Exact)?;
        Ok(promises.sets(COVERAGE)?.predict(&new)?)
    };
    let answer = |sets: PredictionSets| Ok(vec![sets.coverage(&new_labels)?, sets.mean_size()]);
    let inputs = Inputs::new()?
        .floats("held_out", held_out.values(), &[ROWS, n_classes])?
        .floats("new", new.values(), &[ROWS, n_classes])?
        .indices("labels", labels.ids())?
        .indices("new_labels", new_labels.ids())?
        .value("coverage", COVERAGE);
    Race::new(job, answer).peers(&["conformal.mapie_sets"], &inputs)?.run(within(1e-3))
}
