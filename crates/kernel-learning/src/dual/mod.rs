//! The one solver of every loss but the squared.
//!
//! Each round picks a working set (the free variables, and the most eager of the others), solves
//! the problem within it on a small dense matrix, and brings all gradients up to date in one
//! batch. So kernel values are computed a tile at a time, and only for variables that moved.

mod choice;
mod smo;
mod state;
mod term;

use etalon_core::{Error, Progress, Result};

use crate::Loss;
use crate::expansion::Function;
use crate::gram::{Cache, Gram};
use choice::{Candidates, LARGEST_SET};
use smo::Smo;
pub use state::Convergence;
pub(crate) use state::State;
pub(crate) use term::{Term, Variable};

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
#[derive(Default)]
pub(crate) struct Solver {
    smo: Smo,
    candidates: Candidates,
}

impl Solver {
    /// Moves `state` to its optimum, or as near as the limits allow.
    pub(crate) fn solve(
        &mut self,
        gram: &Gram<'_>,
        cache: &mut Cache,
        state: &mut State,
        limits: Limits<'_>,
    ) -> Result<(Function, Convergence)> {
        let iterations = self.improve(gram, cache, state, limits)?;
        state.finish(gram, iterations, state.violation(state.extremes()) <= limits.tolerance)
    }

    fn improve(
        &mut self,
        gram: &Gram<'_>,
        cache: &mut Cache,
        state: &mut State,
        limits: Limits<'_>,
    ) -> Result<u64> {
        use crate::knob;
        let (mut iterations, mut set) = (0, Vec::new());
        let mut moved = state.alpha.iter().filter(|&&alpha| alpha != 0.0).count();
        loop {
            limits.progress.advance(0)?;
            let extremes = state.extremes();
            let violation = state.violation(extremes);
            let unsolved = violation > limits.tolerance && violation.is_finite();
            if !unsolved || iterations >= limits.iterations {
                return Ok(iterations);
            }
            let left = limits.iterations - iterations;
            self.candidates.find(state, extremes, violation * knob("SL", 1.0));
            let in_play = self.candidates.len();
            let shrinks = self.candidates.crowded()
                && gram.cost() <= knob("SC", 64.0) as usize
                && in_play > LARGEST_SET
                && in_play < (gram.len() as f64 * knob("SS", 0.5)) as usize;
            if shrinks {
                // The rest are far from moving: their gradients can wait.
                let active = self.candidates.all();
                let tolerance = limits.tolerance.max(violation * knob("ST", 0.05));
                let (mut part, limits) =
                    (state.select(&active), Limits { tolerance, iterations: left, ..limits });
                iterations +=
                    self.improve(&gram.select(&active), &mut Cache::default(), &mut part, limits)?;
                moved = state.assign(gram, cache, active.into_iter().zip(part.alpha))?;
            } else {
                let wanted =
                    ((moved as f64 * knob("WG", 1.0)) as usize).max(knob("W0", 64.0) as usize);
                set = self.candidates.working_set(state, extremes, wanted, &set);
                self.smo.load(gram, cache, state, &set, extremes)?;
                let share =
                    if self.candidates.crowded() { knob("IC", 0.2) } else { knob("IT", 0.05) };
                let tolerance = (limits.tolerance * knob("IF", 0.8)).max(violation * share);
                iterations += self.smo.run(state, tolerance, left.min(200 * set.len() as u64));
                moved = state.assign(gram, cache, set.iter().copied().zip(self.smo.alpha()))?;
            }
            if knob("TR", 0.0) > 0.0 {
                eprintln!(
                    "n {} v {violation:.4} play {in_play} set {} moved {moved} it {iterations}",
                    gram.len(),
                    set.len()
                );
            }
            if moved == 0 {
                return Ok(iterations);
            }
        }
    }
}
