//! Checking and standardising samples.

use criterion::Criterion;
use etalon_core::{Result, Samples, Standardiser};

fn main() -> Result<()> {
    let values: Vec<f64> = (0..2_000_000).map(|i| f64::from(i).sin()).collect();
    let x = Samples::from_rows(&values, 20)?;
    let mut criterion = Criterion::default().configure_from_args();
    criterion.bench_function("check 100,000 x 20", |b| b.iter(|| Samples::from_rows(&values, 20)));
    criterion.bench_function("standardise 100,000 x 20", |b| {
        b.iter(|| Standardiser::fit(x)?.transform(x));
    });
    criterion.final_summary();
    Ok(())
}
