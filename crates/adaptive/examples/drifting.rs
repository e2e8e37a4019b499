//! Two classes circle each other. Only `Tracking` keeps up, from six labelled rows.

use etalon_adaptive::{Adaptive, Labels, Preset, Result, Samples};
use rand::RngExt;

fn main() -> Result<()> {
    const N_ROWS: usize = 2000;
    let mut rng = etalon_core::seeded_rng(1);
    let rows = Vec::from_iter((0..N_ROWS).map(|i| {
        let angle = std::f64::consts::PI * (i as f64 / N_ROWS as f64 + (i % 2) as f64);
        [angle.cos(), angle.sin()].map(|centre| centre + rng.random_range(-0.6..0.6))
    }));
    let x = Samples::from_rows(rows[..6].as_flattened(), 2)?;
    let labels = Labels::new([0, 1, 0, 1, 0, 1], 2)?;

    for preset in [Preset::Safe, Preset::Tracking] {
        let mut stream = Adaptive::new().preset(preset).fit(x, &labels)?;
        let mut errors = 0;
        for (i, row) in rows.iter().enumerate().skip(6) {
            errors += usize::from(stream.observe(row)?.answer.class != i % 2);
        }
        let (counts, stored) = (stream.counts(), stream.memory().entries().len());
        println!("{preset:?}: {errors} errors in {} rows; {stored} rows stored", counts.seen);
        if let (Preset::Safe, Some(row)) = (preset, stream.moved_away_at()) {
            println!("  by row {row} the stream had moved away from the labelled rows");
        }
    }
    Ok(())
}
