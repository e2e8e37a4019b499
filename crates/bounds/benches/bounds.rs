//! Substitution, and held-out stability and scores on overlapping clusters.

use std::hint::black_box;

use criterion::Criterion;
use etalon_bounds::{
    Bound, DensityRatio, Estimate, Labels, Learner, Result, Rival, Samples, Stability, Tail,
    ln_stability,
};
use etalon_core::seeded_rng;
use rand::RngExt;

fn main() -> Result<()> {
    let mut criterion = Criterion::default().sample_size(10).configure_from_args();
    let rivals = [Rival { size: 600, tail: 1e-4 }; 25];
    for k in [1, 5, 51] {
        criterion.bench_function(&format!("25 rivals, k = {k}"), |b| {
            b.iter(|| ln_stability(black_box(&rivals), k));
        });
    }
    let mut rng = seeded_rng(1);
    let cell = |i: usize| rng.random::<f64>() + f64::from(i % 16 == i / 16 % 10);
    let values = Vec::from_iter((0..4_000 * 16).map(cell));
    let x = Samples::from_rows(&values, 16)?;
    let labels = Labels::new(Vec::from_iter((0..4_000).map(|i| i % 10)), 10)?;
    let mut group = criterion.benchmark_group("4,000 x 16, 10 classes");
    for tail in [Tail::default(), Estimate::Kde.into(), Bound::Unimodal.into()] {
        group.bench_function(format!("stability, {tail:?}"), |b| {
            b.iter(|| Stability::new().tail(tail).leave_one_out(x, &labels, None));
        });
    }
    group.bench_function("density ratio", |b| {
        b.iter(|| DensityRatio::new().held_out(x, &labels, None));
    });
    group.finish();
    criterion.final_summary();
    Ok(())
}
