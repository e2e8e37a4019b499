//! Densities and the multiscale classifier on uniform random rows.

use criterion::Criterion;
use etalon_core::seeded_rng;
use etalon_density::{
    Bandwidth, Classifier, Kde, Labels, Multiscale, Result, Samples, Univariate, Window, ladder,
};
use rand::RngExt;

fn main() -> Result<()> {
    let mut criterion = Criterion::default().sample_size(10).configure_from_args();
    let values: Vec<f64> = seeded_rng(1).random_iter().take(1_000_000).collect();
    let all = Samples::from_rows(&values, 8)?;
    let (rows, queries) = (all.slice(0..5_000), all.slice(5_000..6_000));

    let mut group = criterion.benchmark_group("1,000 against 5,000 x 8");
    for window in [Window::Gaussian, Window::Epanechnikov] {
        let model = Kde::new().window(window).fit(rows)?;
        group.bench_function(format!("{window:?}"), |b| b.iter(|| model.log_density(queries)));
    }
    let (model, bandwidths) = (Kde::new().fit(rows)?, ladder(1.0, 33));
    group.bench_function("33 bandwidths", |b| b.iter(|| model.family(queries, &bandwidths)));
    let classes = values.chunks(8).take(5_000).map(|row| (row[0] + row[1] + row[2]) as usize);
    let labels = Labels::new(Vec::from_iter(classes), 3)?;
    group.bench_function("multiscale fit", |b| b.iter(|| Multiscale::new().fit(rows, &labels)));
    let model = Multiscale::new().fit(rows, &labels)?;
    group.bench_function("multiscale scores", |b| b.iter(|| model.scores(queries)));
    group.finish();

    criterion.bench_function("1,000,000 values on 1,024 points", |b| {
        b.iter(|| Univariate::gaussian(&values, Bandwidth::Scott)?.grid(0.0, 1.0, 1024));
    });
    criterion.bench_function("mode of 1,000 values", |b| {
        b.iter(|| {
            Univariate::gaussian(&values[..1000], Bandwidth::RuleOfThumb).map(|law| law.mode())
        });
    });
    criterion.final_summary();
    Ok(())
}
