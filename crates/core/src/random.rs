//! The one seeded source of randomness.

use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;

/// A generator whose stream depends on `seed` alone, on every platform.
pub fn seeded_rng(seed: u64) -> Xoshiro256PlusPlus {
    Xoshiro256PlusPlus::seed_from_u64(seed)
}

/// `count` distinct rows below `n_rows`, drawn evenly and listed ascending; all if there are fewer.
pub fn sample_rows(n_rows: usize, count: usize, seed: u64) -> Vec<usize> {
    let drawn = rand::seq::index::sample(&mut seeded_rng(seed), n_rows, count.min(n_rows));
    let mut rows = drawn.into_vec();
    rows.sort_unstable();
    rows
}
