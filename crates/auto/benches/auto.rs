//! The automatic fit, and predicting with its blend.

use criterion::Criterion;
use etalon_auto::{Auto, Classifier, Labels, Samples};
use rand::RngExt;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let values: Vec<f64> = etalon_core::seeded_rng(0).random_iter().take(500 * 10).collect();
    let ids = Vec::from_iter(values.chunks(10).map(|row| (3.0 * row[0] * row[1]) as usize));
    let (x, labels) = (Samples::from_rows(&values, 10)?, Labels::new(ids, 3)?);
    let model = Auto::new().fit(x, &labels)?;
    let mut criterion = Criterion::default().sample_size(10).configure_from_args();
    criterion.bench_function("fit 500 x 10", |b| b.iter(|| Auto::new().fit(x, &labels)));
    criterion.bench_function("predict 500 x 10", |b| b.iter(|| model.predict(x)));
    criterion.final_summary();
    Ok(())
}
