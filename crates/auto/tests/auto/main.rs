//! The automatic fit, and the files that it saves.
#![cfg(test)]

mod fitting;
mod fixtures;
mod insight;

use etalon_auto::{Dataset, Labels, Samples};
use rand::RngExt;
use rand::seq::SliceRandom;

/// Two classes of one size that differ by `gap` in the first of `width` uniform features.
fn classes(n_rows: usize, width: usize, gap: f64, seed: u64) -> Dataset {
    let mut rng = etalon_core::seeded_rng(seed);
    let mut ids = Vec::from_iter((0..n_rows).map(|row| row % 2));
    ids.shuffle(&mut rng);
    let value = |at: usize| {
        rng.random::<f64>()
            + if at.is_multiple_of(width) { gap * ids[at / width] as f64 } else { 0.0 }
    };
    let values = Vec::from_iter((0..n_rows * width).map(value));
    let (x, labels) = (Samples::from_rows(&values, width).unwrap(), Labels::new(ids, 2).unwrap());
    Dataset::numbered(x, &labels).unwrap()
}
