//! The one solver of every loss but the squared.
//!
//! Each round picks a working set (the free variables, and the most eager of the others), solves
//! the problem within it on a small dense matrix, and brings all gradients up to date in one
//! batch. So kernel values are computed a tile at a time, and only for variables that moved.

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
        100.. => crate::knob("NC", 16384.0) as usize,
        _ => crate::knob("NW", 4096.0) as usize,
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
        let (n, mut iterations, mut set) = (gram.len(), 0, Vec::new());
        let mut moved = state.alpha.iter().filter(|&&alpha| alpha != 0.0).count();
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
                tolerance: (limits.tolerance * knob("IF", 0.9)).max(violation * share),
                iterations: (limits.iterations - iterations).min(steps as u64),
                ..limits
            };
            let mut in_play = n;
            if !whole || iterations > 0 {
                self.candidates.find(state, extremes, violation * knob("SL", 0.3));
                in_play = self.candidates.len();
            }
            let few = (in_play as f64) < n as f64 * knob("SS", 0.4)
                && in_play * in_play * gram.cost() < knob("SC", 8.0) as usize * n * n;
            if whole && !few {
                set = (0..n).collect();
                let limits = until(knob("IW", 0.05), (n as f64 * knob("IN", 1.0)) as usize + 1000);
                iterations += self.smo.run(gram, cache, state, &set, extremes, limits)?;
                moved = state.assign(gram, cache, self.smo.alpha().enumerate())?;
            } else if few && in_play > LARGEST_SET && (whole || self.candidates.crowded()) {
                // The rest are far from moving: their gradients can wait.
                let active = self.candidates.all();
                let (mut part, own) = (state.select(&active), gram.select(&active));
                let mut own_cache = Cache::new(64 << 20);
                own_cache.open(&own, Reuse::OneProblem);
                iterations += self.improve(
                    &own,
                    &mut own_cache,
                    &mut part,
                    until(knob("ST", 0.05), usize::MAX),
                )?;
                moved = state.assign(gram, cache, active.into_iter().zip(part.alpha))?;
            } else {
                let wanted =
                    ((moved as f64 * knob("WG", 1.0)) as usize).max(knob("W0", 1024.0) as usize);
                let share;
                (set, share) = if few
                    && in_play <= LARGEST_SET
                    && (whole || self.candidates.crowded())
                {
                    (self.candidates.all(), knob("IA", 1e-3))
                } else {
                    let share =
                        if self.candidates.crowded() { knob("IC", 0.1) } else { knob("IT", 0.02) };
                    (self.candidates.working_set(state, extremes, wanted, &set), share)
                };
                let own = gram.select(&set);
                self.cache.open(&own, Reuse::OneProblem);
                iterations += self.smo.run(
                    &own,
                    &mut self.cache,
                    state,
                    &set,
                    extremes,
                    until(share, 200 * set.len()),
                )?;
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
