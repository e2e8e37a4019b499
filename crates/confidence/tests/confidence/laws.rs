//! Data whose truth is known.

use etalon_confidence::{Evaluation, Groups, Labels, Scores};
use etalon_core::seeded_rng;
use rand::RngExt;
use rand_distr::StandardNormal;

/// Labels that take the classes in turn.
pub(crate) fn in_turn(n_rows: usize, n_classes: usize) -> Labels {
    Labels::new(Vec::from_iter((0..n_rows).map(|row| row % n_classes)), n_classes).unwrap()
}

/// Normal noise, plus `lead` for the true class. With equal classes the true probabilities are
/// softmax(`lead` * scores).
pub(crate) fn noisy_scores(labels: &Labels, lead: f64, seed: u64) -> Scores {
    let n_classes = labels.n_classes();
    let noise = seeded_rng(seed).sample_iter::<f64, _>(StandardNormal);
    let truth = labels.ids().iter().flat_map(|&id| (0..n_classes).map(move |class| class == id));
    let values = truth.zip(noise).map(|(own, noise)| noise + lead * f64::from(own));
    Scores::from_rows(values.collect(), n_classes).unwrap()
}

pub(crate) fn map(scores: &Scores, change: impl Fn(f64) -> f64) -> Scores {
    let values = scores.values().iter().map(|&value| change(value));
    Scores::from_rows(values.collect(), scores.n_classes()).unwrap()
}

pub(crate) fn softmax(scores: &Scores, temperature: f64) -> Scores {
    let odds = map(scores, |score| (temperature * score).exp());
    let shares = odds.rows().flat_map(|row| row.iter().map(|odds| odds / row.iter().sum::<f64>()));
    Scores::from_rows(shares.collect(), scores.n_classes()).unwrap()
}

/// Two classes, from the probability of the first and whether that is the label.
pub(crate) fn binary(rows: impl IntoIterator<Item = (f64, bool)>) -> (Scores, Labels) {
    let (values, ids): (Vec<_>, Vec<_>) =
        rows.into_iter().map(|(p, first)| ([p, 1.0 - p], usize::from(!first))).unzip();
    (Scores::from_rows(values.concat(), 2).unwrap(), Labels::new(ids, 2).unwrap())
}

/// Consecutive groups of the given sizes.
pub(crate) fn groups_of(sizes: impl IntoIterator<Item = usize>) -> Groups {
    let ids = sizes.into_iter().enumerate().flat_map(|(group, size)| vec![group; size]);
    Groups::new(&Vec::from_iter(ids))
}

pub(crate) fn evaluate(probabilities: &Scores, labels: &Labels) -> Evaluation {
    Evaluation::new(probabilities, labels, None).unwrap()
}

#[track_caller]
pub(crate) fn assert_near(found: f64, expected: f64, tolerance: f64) {
    assert!((found - expected).abs() <= tolerance, "{found} is not near {expected}");
}
