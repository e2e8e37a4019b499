//! One row through each method, with full windows of 300 rows in all.

use criterion::Criterion;
use etalon_adaptive::{Adaptive, Labels, Method, Preset, Result, Samples};
use rand::RngExt;

const N_CLASSES: usize = 6;

fn main() -> Result<()> {
    let mut criterion = Criterion::default().sample_size(20).configure_from_args();
    let labels = Labels::new(Vec::from_iter((0..300).map(|i| i % N_CLASSES)), N_CLASSES)?;
    for width in [4, 36, 128] {
        let noise = etalon_core::seeded_rng(1).random_iter::<f64>().take(6000 * width);
        let values =
            Vec::from_iter(noise.zip(0..).map(|(v, at)| v + (at / width % N_CLASSES) as f64));
        let x = Samples::from_rows(&values[..300 * width], width)?;
        let mut group = criterion.benchmark_group(format!("{width} features"));
        for method in Method::ALL {
            let mut stream =
                Adaptive::new().method(method).preset(Preset::Tracking).fit(x, &labels)?;
            let mut rows = values.chunks(width).cycle();
            group.bench_function(format!("{method:?}, classify"), |b| {
                b.iter(|| rows.next().map(|row| stream.classify(row)));
            });
            group.bench_function(format!("{method:?}, observe"), |b| {
                b.iter(|| rows.next().map(|row| stream.observe(row)));
            });
        }
    }
    criterion.final_summary();
    Ok(())
}
