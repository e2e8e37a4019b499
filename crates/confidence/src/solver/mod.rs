//! The one solver behind calibration and blending.
//!
//! A row's logit for class c is the sum over terms j of `weight[j] * term[j][c]`, plus
//! `offset[c]`. The weights are at least 0. Penalised log loss is convex in all of these, and is
//! minimised by Newton's method with conjugate gradients, so no classes-by-classes matrix is made.

mod loss;
mod penalty;

use etalon_core::{ClassWeights, Error, Labels, Result};
use rayon::prelude::*;

use crate::probabilities::{block_rows, softmax};
use loss::Expansion;
pub(crate) use penalty::{OffsetPenalty, WeightPenalty};

/// The terms of every row, each with one value per class.
pub(crate) struct Terms {
    values: Vec<f32>,
    n_terms: usize,
    n_classes: usize,
}

impl Terms {
    /// `write` fills in one row's terms, one after another.
    pub(crate) fn new(
        labels: &Labels,
        n_terms: usize,
        write: impl Fn(usize, &mut [f32]) + Sync,
    ) -> Self {
        let n_classes = labels.n_classes();
        let mut values = vec![0.0; labels.n_rows() * n_terms * n_classes];
        let rows = values.par_chunks_mut(n_terms * n_classes).with_min_len(block_rows(n_classes));
        rows.enumerate().for_each(|(row, terms)| write(row, terms));
        Self { values, n_terms, n_classes }
    }

    #[inline]
    fn row(&self, row: usize) -> impl Iterator<Item = &[f32]> {
        let start = row * self.n_terms;
        (start..start + self.n_terms)
            .map(|at| &self.values[at * self.n_classes..][..self.n_classes])
    }

    #[inline]
    fn write_logits(&self, row: usize, parameters: &[f64], logits: &mut [f64]) {
        let (weights, offsets) = parameters.split_at(self.n_terms);
        logits.copy_from_slice(offsets);
        for (term, &weight) in self.row(row).zip(weights) {
            add_scaled(logits, weight, term);
        }
    }

    /// One row's probabilities under `parameters`.
    pub(crate) fn write_probabilities(&self, row: usize, parameters: &[f64], out: &mut [f64]) {
        self.write_logits(row, parameters, out);
        softmax(out);
    }
}

/// The weight of a row of each class, scaled so that the mean row counts 1.
pub(crate) fn row_weights(class_weights: &ClassWeights, labels: &Labels) -> Result<Vec<f64>> {
    let mut weights = class_weights.resolve(labels)?;
    let counts = labels.counts();
    weights.iter_mut().zip(&counts).filter(|(_, count)| **count == 0).for_each(|(w, _)| *w = 0.0);
    let heaviest = crate::probabilities::largest(&weights);
    if heaviest <= 0.0 {
        return Err(Error::Data("every class that has rows has a weight of 0".into()));
    }
    let total: f64 = weights.iter().zip(&counts).map(|(w, &n)| w / heaviest * n as f64).sum();
    Ok(weights.iter().map(|weight| weight / heaviest * (labels.n_rows() as f64 / total)).collect())
}

/// What is to be fitted. Its parameters are the terms' weights, then the classes' offsets.
pub(crate) struct Problem<'a> {
    pub(crate) terms: Terms,
    pub(crate) labels: &'a Labels,
    pub(crate) class_weights: &'a [f64],
    pub(crate) penalty: WeightPenalty,
}

/// Newton's method stops when it expects to gain less than this in the summed log loss.
const TOLERANCE: f64 = 1e-3;

impl Problem<'_> {
    /// Fits all rows, from the given weights and no offsets.
    pub(crate) fn solve(&self, weights: &[f64]) -> Vec<f64> {
        let mut start = weights.to_vec();
        start.resize(weights.len() + self.terms.n_classes, 0.0);
        self.solve_on(&(0..self.labels.n_rows()).collect::<Vec<_>>(), start)
    }

    /// Fits the given rows, from the parameters `at`.
    pub(crate) fn solve_on(&self, rows: &[usize], mut at: Vec<f64>) -> Vec<f64> {
        let n_terms = self.terms.n_terms;
        let mut here = Expansion::new(self, rows);
        here.move_to(&at);
        for _ in 0..100 {
            let step = feasible_step(&here, &at[..n_terms]);
            let gain = -dot(here.gradient(), &step);
            let room = (0..n_terms).filter(|&j| step[j] < 0.0).map(|j| -at[j] / step[j]);
            let longest = room.fold(1.0, f64::min);
            let moved = |length: f64| -> Vec<f64> {
                let mut next = at.clone();
                add_scaled(&mut next, length, &step);
                // A weight that reaches its bound must land exactly on it.
                next.iter_mut().take(n_terms).filter(|w| **w < 1e-12).for_each(|w| *w = 0.0);
                next
            };
            if gain <= 2.0 * TOLERANCE {
                return moved(longest);
            }
            let before = here.loss();
            let better = (0..30).map(|cuts| longest * 0.4_f64.powi(cuts)).find(|&length| {
                here.move_to(&moved(length));
                here.loss() <= before * (1.0 + 1e-13) - 1e-4 * length * gain
            });
            let Some(length) = better else { break };
            at = moved(length);
        }
        at
    }
}

/// The Newton step in the parameters that are free to move: a weight at 0 may only rise.
fn feasible_step(here: &Expansion<'_>, weights: &[f64]) -> Vec<f64> {
    let at_bound = || (0..weights.len()).filter(|&j| weights[j] == 0.0);
    let mut held: Vec<usize> = at_bound().filter(|&j| here.gradient()[j] >= 0.0).collect();
    loop {
        let step = conjugate_gradients(here, &held);
        match at_bound().find(|&j| step[j] < 0.0) {
            Some(falling) => held.push(falling),
            None => return step,
        }
    }
}

/// Solves Hessian * step = -gradient, with the `held` parameters fixed.
fn conjugate_gradients(here: &Expansion<'_>, held: &[usize]) -> Vec<f64> {
    let mut scales: Vec<f64> = here.diagonal().iter().map(|entry| entry.recip()).collect();
    held.iter().for_each(|&j| scales[j] = 0.0);
    let scaled = |residual: &[f64]| residual.iter().zip(&scales).map(|(r, s)| r * s).collect();
    let mut residual: Vec<f64> = here.gradient().iter().map(|slope| -slope).collect();
    let mut direction: Vec<f64> = scaled(&residual);
    let mut size = dot(&residual, &direction);
    let (mut step, enough) = (vec![0.0; residual.len()], (size * 1e-4).max(1e-14));
    for _ in 0..50 {
        if size <= enough {
            break;
        }
        let image = here.hessian_times(&direction);
        let curvature = dot(&direction, &image);
        if curvature <= 0.0 {
            break;
        }
        add_scaled(&mut step, size / curvature, &direction);
        add_scaled(&mut residual, -size / curvature, &image);
        let mut next: Vec<f64> = scaled(&residual);
        let next_size = dot(&residual, &next);
        add_scaled(&mut next, next_size / size, &direction);
        (direction, size) = (next, next_size);
    }
    step
}

/// Four running sums, which the compiler can keep in vectors.
#[inline]
fn dot<T: Copy + Into<f64>>(a: &[f64], b: &[T]) -> f64 {
    let ((a_fours, a_rest), (b_fours, b_rest)) = (a.as_chunks::<4>(), b.as_chunks::<4>());
    let mut sums = [0.0; 4];
    for (a, b) in a_fours.iter().zip(b_fours) {
        sums = std::array::from_fn(|lane| sums[lane] + a[lane] * b[lane].into());
    }
    let rest: f64 = a_rest.iter().zip(b_rest).map(|(a, &b)| a * b.into()).sum();
    (sums[0] + sums[2]) + (sums[1] + sums[3]) + rest
}

#[inline]
fn add_scaled<T: Copy + Into<f64>>(sum: &mut [f64], factor: f64, values: &[T]) {
    sum.iter_mut().zip(values).for_each(|(sum, &value)| *sum += factor * value.into());
}

/// Checks loaded parameters. No fit comes near the limit, which keeps every logit finite.
#[cfg(feature = "serde")]
pub(crate) fn check_fitted(weights: &[f64], offsets: &[f64]) -> Result<()> {
    if offsets.is_empty() {
        return Err(Error::Empty("classes"));
    }
    let moderate = weights.iter().chain(offsets).all(|value| value.abs() <= 1e100);
    if moderate && weights.iter().all(|&weight| weight >= 0.0) {
        Ok(())
    } else {
        Err(Error::Data("a fitted weight or offset is out of range".into()))
    }
}
