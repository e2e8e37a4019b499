//! Fits, predictions and searches on uniform random rows with a curved boundary.

use criterion::Criterion;
use etalon_core::seeded_rng;
use etalon_kernel_learning::{Classifier, Grid, Labels, Learner, Result, Ridge, Samples, Svm, Svr};
use rand::RngExt;

fn main() -> Result<()> {
    let mut criterion = Criterion::default().sample_size(10).configure_from_args();
    for width in [8, 128] {
        let values: Vec<f64> = seeded_rng(1).random_iter().take(3000 * width).collect();
        let targets =
            Vec::from_iter(values.chunks(width).map(|row| row[0] * row[1] + row[2] * row[2]));
        let labels = Labels::new(Vec::from_iter(targets.iter().map(|y| (y * 2.0) as usize)), 4)?;
        let (x, svm) = (Samples::from_rows(&values, width)?, Svm::new().c(10.0));
        let model = svm.fit(x, &labels)?;
        let mut group = criterion.benchmark_group(format!("3,000 x {width}"));
        group.bench_function("SVM fit", |b| b.iter(|| svm.fit(x, &labels)));
        group.bench_function("SVM predict", |b| b.iter(|| model.predict(x)));
        group.bench_function("SVM search", |b| {
            b.iter(|| Svm::new().search(x, &labels, None, &Grid::new()))
        });
        group.bench_function("SVR fit", |b| b.iter(|| Svr::new().fit(x, &targets)));
        group.bench_function("ridge leave-one-out", |b| {
            b.iter(|| Ridge::new().held_out(x, &labels, None))
        });
    }
    criterion.final_summary();
    Ok(())
}
