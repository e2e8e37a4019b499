//! Calibration, blending, coupling and promises on noisy scores.

use criterion::Criterion;
use etalon_confidence::{
    Basis, Blend, Calibration, CrossFit, Labels, Promises, Result, Scores, couple, n_pairs,
};
use etalon_core::seeded_rng;
use rand::RngExt;
use rand_distr::StandardNormal;

fn noisy(labels: &Labels, seed: u64) -> Result<Scores> {
    let n_classes = labels.n_classes();
    let noise = seeded_rng(seed).sample_iter(StandardNormal);
    let mut values: Vec<f64> = noise.take(labels.n_rows() * n_classes).collect();
    values.chunks_mut(n_classes).zip(labels.ids()).for_each(|(row, &id)| row[id] += 3.5);
    Scores::from_rows(values, n_classes)
}

fn main() -> Result<()> {
    let mut criterion = Criterion::default().sample_size(10).configure_from_args();
    for (n_rows, n_classes) in [(16_000, 26), (200_000, 2)] {
        let labels = Labels::new(Vec::from_iter((0..n_rows).map(|i| i % n_classes)), n_classes)?;
        let models = [noisy(&labels, 1)?, noisy(&labels, 2)?, noisy(&labels, 3)?];
        let scores = &models[0];
        let probabilities = Calibration::fit(scores, &labels)?.probabilities(scores)?;
        let mut group = criterion.benchmark_group(format!("{n_rows} x {n_classes}"));
        group.bench_function("calibrate", |b| b.iter(|| Calibration::fit(scores, &labels)));
        group.bench_function("cross-fit", |b| {
            b.iter(|| CrossFit::new().calibrate(scores, &labels, None));
        });
        group.bench_function("blend 3", |b| b.iter(|| Blend::fit(&models, &labels)));
        group.bench_function("promises", |b| {
            b.iter(|| Promises::fit(&probabilities, &labels, None, Basis::Exact)?.abstention(0.01));
        });
        let (log_odds, mut row) = (&scores.values()[..n_pairs(n_classes)], vec![0.0; n_classes]);
        group.bench_function("couple one row", |b| b.iter(|| couple(log_odds, &mut row)));
    }
    criterion.final_summary();
    Ok(())
}
