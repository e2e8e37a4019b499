//! The crate against worked examples, a plain reference, and itself across a save.
#![cfg(test)]

mod drift;
mod hard_input;
mod properties;
mod reference;
mod saving;
mod worked;

use etalon_adaptive::{Adaptive, Labels, Method, Preset, Samples, Stream};
use etalon_core::seeded_rng;
use rand::RngExt;
use rand::rngs::Xoshiro256PlusPlus;
use rand_distr::StandardNormal;

const PRESETS: [Preset; 3] = [Preset::Safe, Preset::Tracking, Preset::Paper];

fn using(method: Method) -> Adaptive {
    Adaptive::new().method(method)
}

/// Fits on one row of `values` for each of `classes`.
fn try_fit(adaptive: &Adaptive, values: &[f64], classes: &[usize]) -> etalon_core::Result<Stream> {
    let labels = Labels::new(classes, classes.iter().max().unwrap() + 1)?;
    adaptive.fit(Samples::from_rows(values, values.len() / classes.len())?, &labels)
}

fn fit(adaptive: &Adaptive, values: &[f64], classes: &[usize]) -> Stream {
    try_fit(adaptive, values, classes).unwrap()
}

/// Class 0 = {0, 2} and class 1 = {6, 8}.
fn on_the_line(adaptive: &Adaptive) -> Stream {
    fit(adaptive, &[0.0, 2.0, 6.0, 8.0], &[0, 0, 1, 1])
}

fn ids(stream: &Stream) -> Vec<u64> {
    let mut ids = Vec::from_iter(stream.memory().entries().iter().map(|entry| entry.id));
    ids.sort_unstable();
    ids
}

fn bytes(stream: &Stream) -> Vec<u8> {
    rmp_serde::to_vec_named(stream).unwrap()
}

#[track_caller]
fn assert_close(found: &[f64], expected: &[f64], tolerance: f64) {
    let close = |(a, b): (&f64, &f64)| (a - b).abs() <= tolerance * b.abs().max(1.0);
    assert_eq!(found.len(), expected.len());
    assert!(found.iter().zip(expected).all(close), "{found:?} is not {expected:?}");
}

/// Three overlapping normal classes.
struct Source {
    rng: Xoshiro256PlusPlus,
    n_features: usize,
    /// Whether values are rounded, so that rows and distances tie.
    whole: bool,
}

impl Source {
    fn new(n_features: usize, whole: bool, seed: u64) -> Self {
        Self { rng: seeded_rng(seed), n_features, whole }
    }

    fn row(&mut self, class: usize) -> Vec<f64> {
        let mut value = |j: usize| {
            let value = self.rng.sample::<f64, _>(StandardNormal) + ((class + j) % 3) as f64 * 2.0;
            if self.whole { value.round() } else { value }
        };
        (0..self.n_features).map(&mut value).collect()
    }

    fn fit(&mut self, adaptive: &Adaptive, per_class: usize) -> Stream {
        let classes = Vec::from_iter((0..3 * per_class).map(|i| i % 3));
        fit(adaptive, &Vec::from_iter(classes.iter().flat_map(|&c| self.row(c))), &classes)
    }

    /// One random operation, and all that it returned.
    fn operate(&mut self, stream: &mut Stream) -> String {
        let class = self.rng.random_range(0..3);
        let (row, entries) = (self.row(class), stream.memory().entries());
        // An id at or just below a stored one: it may be stored, refused or evicted.
        let id = entries[self.rng.random_range(0..entries.len())].id;
        let id = id.saturating_sub(self.rng.random_range(0..2));
        match self.rng.random_range(0..10) {
            0 => format!("{:?}", stream.learn(&row, class)),
            1 => format!("{:?}", stream.label(id, &row, class)),
            2 | 3 => format!("{:?}", stream.retract(id)),
            _ => format!("{:?}", stream.observe(&row)),
        }
    }
}
