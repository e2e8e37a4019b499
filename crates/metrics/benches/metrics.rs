//! Searches, matrices and leave-one-out on uniform random rows.

use criterion::Criterion;
use etalon_core::seeded_rng;
use etalon_metrics::{Index, Knn, Labels, Metric, OwnedSamples, Result, pairwise};
use rand::RngExt;

fn uniform(n_rows: usize, n_features: usize, seed: u64) -> Result<OwnedSamples> {
    let values = seeded_rng(seed).random_iter::<f64>().take(n_rows * n_features);
    OwnedSamples::from_rows(values.collect(), n_features)
}

fn main() -> Result<()> {
    let mut criterion = Criterion::default().sample_size(10).configure_from_args();
    for width in [4, 32, 256] {
        let (rows, queries) = (uniform(10_000, width, 1)?, uniform(1_000, width, 2)?);
        let (rows, queries) = (rows.view(), queries.view());
        let labels = Labels::new(Vec::from_iter((0..10_000).map(|i| i % 3)), 3)?;
        let mut group = criterion.benchmark_group(format!("10,000 x {width}"));
        for p in [2.0, 1.0, 2.5] {
            group.bench_function(format!("5 nearest of 1,000, p = {p}"), |b| {
                b.iter(|| Index::new(rows, &Metric::minkowski(p))?.nearest(queries, 5));
            });
        }
        group.bench_function("matrix of 1,000", |b| {
            b.iter(|| pairwise(queries, rows, &Metric::Euclidean));
        });
        group.bench_function("leave-one-out to k = 30", |b| {
            b.iter(|| Knn::new().k(30).leave_one_out(rows, &labels, None).map(|all| all.best_k()));
        });
    }
    criterion.final_summary();
    Ok(())
}
