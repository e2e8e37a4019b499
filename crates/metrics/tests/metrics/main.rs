//! The crate against plain `f64` references and worked examples.
#![cfg(test)]

mod distances;
mod engine;
mod knn;
mod search;
mod validation;

use etalon_core::seeded_rng;
use etalon_metrics::Samples;
use rand::RngExt;

fn samples(values: &[f64], n_features: usize) -> Samples<'_> {
    Samples::from_rows(values, n_features).unwrap()
}

/// Seeded values in [0, 1).
fn uniform(len: usize, seed: u64) -> Vec<f64> {
    seeded_rng(seed).random_iter().take(len).collect()
}

/// The Minkowski distance as a textbook has it.
fn textbook(a: &[f64], b: &[f64], p: f64) -> f64 {
    let differences = a.iter().zip(b).map(|(a, b)| (a - b).abs());
    if p.is_infinite() {
        return differences.fold(0.0, f64::max);
    }
    differences.map(|u| u.powf(p)).sum::<f64>().powf(1.0 / p)
}

#[track_caller]
fn assert_close(found: f64, expected: f64, relative: f64) {
    assert!((found - expected).abs() <= relative * expected.abs(), "{found} is not {expected}");
}
