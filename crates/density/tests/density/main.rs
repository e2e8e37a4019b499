//! The crate against plain `f64` references, worked examples and known limits.
#![cfg(test)]

mod extremes;
mod held_out;
mod kde;
mod limits;
mod multiscale;
mod nadaraya_watson;
#[cfg(feature = "serde")]
mod saving;
mod univariate;

use etalon_core::seeded_rng;
use etalon_density::{Labels, Samples, Window};
use rand::RngExt;
use rand_distr::StandardNormal;

const WINDOWS: [Window; 5] = [
    Window::Gaussian,
    Window::Epanechnikov,
    Window::Triangular,
    Window::Uniform,
    Window::Exponential,
];

fn samples(values: &[f64], n_features: usize) -> Samples<'_> {
    Samples::from_rows(values, n_features).unwrap()
}

fn labels(ids: &[usize]) -> Labels {
    Labels::new(ids, ids.iter().max().unwrap() + 1).unwrap()
}

fn normal(len: usize, seed: u64) -> Vec<f64> {
    let mut rng = seeded_rng(seed);
    (0..len).map(|_| rng.sample(StandardNormal)).collect()
}

/// Rows of the classes in turn; each class lies `gap` further along the first feature.
fn blobs(n_rows: usize, width: usize, n_classes: usize, gap: f64, seed: u64) -> (Vec<f64>, Labels) {
    let ids = Vec::from_iter((0..n_rows).map(|row| row % n_classes));
    let mut values = normal(n_rows * width, seed);
    values.chunks_mut(width).zip(&ids).for_each(|(row, &class)| row[0] += gap * class as f64);
    (values, labels(&ids))
}

fn sigmoid(log_odds: f64) -> f64 {
    1.0 / (1.0 + (-log_odds).exp())
}

#[track_caller]
fn assert_near(found: f64, expected: f64, tolerance: f64) {
    assert!((found - expected).abs() <= tolerance, "{found} is not {expected}");
}

#[track_caller]
fn assert_all_near(found: &[f64], expected: &[f64], tolerance: f64) {
    assert_eq!(found.len(), expected.len());
    found
        .iter()
        .zip(expected)
        .for_each(|(&found, &expected)| assert_near(found, expected, tolerance));
}

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(result: etalon_density::Result<T>, cause: &str) {
    let message = result.unwrap_err().to_string();
    assert!(message.contains(cause), "{message:?} does not name {cause:?}");
}
