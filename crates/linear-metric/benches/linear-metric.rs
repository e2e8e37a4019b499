//! Fitting, deciding, certifying and reducing on noisy copies of two opposite rows.

use criterion::Criterion;
use etalon_core::seeded_rng;
use etalon_linear_metric::{
    BitRows, Etalons, Labels, LinearMetric, Reducer, Result, Rule, Samples,
};
use rand::RngExt;

const ROWS: usize = 20_000;

fn main() -> Result<()> {
    let mut criterion = Criterion::default().sample_size(10).configure_from_args();
    let labels = Labels::new(Vec::from_iter((0..ROWS).map(|row| row % 2)), 2)?;
    for width in [1, 4] {
        let mut rng = seeded_rng(1);
        let mut noise = || rng.random::<u64>() & rng.random::<u64>() & rng.random::<u64>();
        let word = |at: usize| noise() ^ [0, u64::MAX][at / width % 2];
        let words = Vec::from_iter((0..ROWS * width).map(word));
        let rows = BitRows::from_samples(Samples::from_bits(&words, 64 * width)?)?;
        let etalons = Etalons::new(&rows, &labels, Rule::Plain)?;
        let mut group = criterion.benchmark_group(format!("20,000 x {} bits", 64 * width));
        group.bench_function("fit", |b| b.iter(|| LinearMetric::new().fit_bits(&rows, &labels)));
        group.bench_function("decide", |b| b.iter(|| etalons.model().decide(&rows)));
        group.bench_function("leave-one-out", |b| {
            b.iter(|| LinearMetric::new().leave_one_out(&rows, &labels, None));
        });
        group.bench_function("separability", |b| b.iter(|| etalons.separability()));
        group.bench_function("flip radii", |b| b.iter(|| etalons.flip_radii()));
        group.bench_function("greedy reduction", |b| {
            b.iter(|| Reducer::new().work(0).reduce(&etalons))
        });
    }
    criterion.final_summary();
    Ok(())
}
