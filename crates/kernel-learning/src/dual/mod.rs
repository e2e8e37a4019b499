//! The one solver of every loss but the squared.
//!
//! Each round picks a working set (the free variables, and the most eager of the others), solves
//! the problem within it on a small dense matrix, and brings all gradients up to date in one
//! batch. So kernel values are computed a tile at a time, and only for variables that moved.

mod aligned;
mod choice;
mod scan;
mod smo;
mod state;
mod term;

use etalon_core::{Error, Progress, Result};

use crate::Loss;
use crate::expansion::Function;
use crate::gram::{Cache, Gram, Reuse};
use choice::{Candidates, LARGEST_SET};
use smo::Smo;
pub use state::Convergence;
pub(crate) use state::State;
pub(crate) use term::{Term, Variable};

/// A variable at a bound is in play within this share of the violation.
const SLACK: f64 = 0.3;
/// The shares of the violation that a round leaves. The fewer variables it ignores, the further
/// it pays to go before all gradients are brought up to date.
const AFTER_ALL: f64 = 0.05;
const AFTER_ALL_IN_PLAY: f64 = 1e-3;
const AFTER_ALL_FREE: f64 = 0.02;
const AFTER_SOME_FREE: f64 = 0.1;

/// When to stop.
#[derive(Clone, Copy)]
pub(crate) struct Limits<'a> {
    pub(crate) tolerance: f64,
    pub(crate) iterations: u64,
    pub(crate) progress: &'a Progress,
}

/// The variables of rows with these targets and weights, in the units of `gram`.
pub(crate) fn boxes(
    loss: Loss,
    gram: &Gram<'_>,
    c: f64,
    rows: impl Iterator<Item = (f64, f64)>,
) -> Result<Vec<Variable>> {
    Error::check_positive("c", c)?;
    let (size, mut sound) = (c * gram.unit(), true);
    let variables = Vec::from_iter(rows.map(|(target, weight)| {
        sound &= size * weight < f64::MAX / 4.0;
        loss.variable(target, size * weight)
    }));
    let message =
        "C times the weights and the kernel's values is out of range; standardise the data";
    if sound && size.is_normal() { Ok(variables) } else { Err(Error::Data(message.into())) }
}

/// One thread's buffers.
pub(crate) struct Solver {
    /// The budget of all threads together.
    memory: usize,
    smo: Smo,
    candidates: Candidates,
    /// The rows of a working set.
    cache: Cache,
}

/// If a problem of `n` variables is stepped on whole, the bytes that its rows should have.
///
/// A step passes over all variables and reads two rows. That pays while the rows stay near the
/// processor, or are costly enough that none should be computed twice.
pub(crate) fn whole_bytes(gram: &Gram<'_>, n: usize, memory: usize) -> Option<usize> {
    let most = match gram.cost() {
        _ if gram.is_linear() => 1024,
        100.. => 16_384,
        _ => 4096,
    };
    // Room for a quarter of the rows.
    (n <= most && n * n <= memory).then(|| n * n)
}

impl Solver {
    pub(crate) fn new(memory: usize) -> Self {
        let cache = Cache::new(LARGEST_SET * LARGEST_SET * size_of::<f32>());
        Self { memory, smo: Smo::default(), candidates: Candidates::default(), cache }
    }

    /// Moves `state` to its optimum, or as near as the limits allow.
    pub(crate) fn solve(
        &mut self,
        gram: &Gram<'_>,
        cache: &mut Cache,
        state: &mut State,
        limits: Limits<'_>,
    ) -> Result<(Function, Convergence)> {
        // The slopes may span the tolerance: around the intercept, or else around 0.
        let tolerance = if state.intercept { limits.tolerance } else { limits.tolerance / 2.0 };
        let iterations = self.improve(gram, cache, state, Limits { tolerance, ..limits })?;
        state.finish(gram, iterations, state.violation(state.extremes()) <= tolerance)
    }

    fn improve(
        &mut self,
        gram: &Gram<'_>,
        cache: &mut Cache,
        state: &mut State,
        limits: Limits<'_>,
    ) -> Result<u64> {
        let (n, mut iterations, mut set) = (gram.len(), 0, Vec::new());
        let whole = whole_bytes(gram, n, self.memory).is_some();
        loop {
            limits.progress.advance(0)?;
            let extremes = state.extremes();
            let violation = state.violation(extremes);
            let unsolved = violation > limits.tolerance && violation.is_finite();
            if !unsolved || iterations >= limits.iterations {
                return Ok(iterations);
            }
            let until = |share: f64, steps: usize| Limits {
                // A little beyond the tolerance, so that rounding does not cost another round.
                tolerance: (0.9 * limits.tolerance).max(violation * share),
                iterations: (limits.iterations - iterations).min(steps as u64),
                ..limits
            };
            let mut in_play = n;
            if !whole || iterations > 0 {
                self.candidates.find(state, extremes, violation * SLACK);
                in_play = self.candidates.len();
            }
            // The variables in play get a matrix of their own if its entries cost less than the
            // passes that it saves.
            let shrinks = 5 * in_play < 2 * n
                && in_play * in_play * gram.cost() < 8 * n * n
                && (whole || self.candidates.crowded());
            let moved = if whole && !shrinks {
                set = (0..n).collect();
                let limits = until(AFTER_ALL, n + 1000);
                iterations += self.smo.run(gram, cache, state, &set, extremes, limits)?;
                state.assign(gram, cache, self.smo.alpha().enumerate())?
            } else if shrinks && in_play > LARGEST_SET {
                let (active, limits) = (self.candidates.all(), until(AFTER_ALL, usize::MAX));
                let (mut part, own) = (state.select(&active), gram.select(&active));
                let mut own_cache = Cache::new(64 << 20);
                own_cache.open(&own, Reuse::OneProblem);
                iterations += self.improve(&own, &mut own_cache, &mut part, limits)?;
                state.assign(gram, cache, active.into_iter().zip(part.alpha))?
            } else {
                let share = match (shrinks, self.candidates.crowded()) {
                    (true, _) => AFTER_ALL_IN_PLAY,
                    (_, false) => AFTER_ALL_FREE,
                    (_, true) => AFTER_SOME_FREE,
                };
                set = match shrinks {
                    true => self.candidates.all(),
                    false => self.candidates.working_set(state, extremes, &set),
                };
                let (own, limits) = (gram.select(&set), until(share, 200 * set.len()));
                self.cache.open(&own, Reuse::OneProblem);
                iterations += self.smo.run(&own, &mut self.cache, state, &set, extremes, limits)?;
                state.assign(gram, cache, set.iter().copied().zip(self.smo.alpha()))?
            };
            if moved == 0 {
                return Ok(iterations);
            }
        }
    }
}
