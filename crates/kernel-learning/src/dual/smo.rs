//! Sequential minimal optimisation with second-order working pairs, on kernel rows that are
//! computed in batches as they come to be needed.
//!
//! Slopes are kept in `f32`, measured from the middle of the violation and in units of it. The
//! caller recomputes them in `f64` afterwards, so rounding here costs steps but not accuracy.

use etalon_core::Result;
use etalon_metrics::simd::prelude::*;
use etalon_metrics::simd::{dispatch, level};

use super::Limits;
use super::scan::{BLOCKED, Lanes};
use super::state::{Extremes, State};
use super::term::{Term, Variable, entropy_slope};
use crate::gram::{Cache, Gram};
use crate::packed::{PANEL, TILE};

/// A curvature is taken to be at least this share of the diagonal, and at least `FLAT`.
const ROUNDING: f32 = 1e-6;
const FLAT: f32 = 1e-30;
/// A partner whose kernel row is yet to be computed counts with this many times its diagonal, so
/// that rows at hand are preferred.
const RELUCTANCE: f32 = 16.0;

#[derive(Default)]
pub(super) struct Smo {
    lanes: Lanes,
    members: Vec<Member>,
    /// The unit of the slopes.
    scale: f64,
}

struct Member {
    variable: Variable,
    alpha: f64,
    /// The part of its own slope that is counted in the gradient.
    base: f64,
    diagonal: f32,
}

/// The matrix of the members.
struct Rows<'a, 'x> {
    gram: &'a Gram<'x>,
    cache: &'a mut Cache,
    limits: Limits<'a>,
    term: Term,
    batch: Vec<usize>,
}

impl Smo {
    pub(super) fn alpha(&self) -> impl Iterator<Item = f64> {
        self.members.iter().map(|member| member.alpha)
    }

    /// Steps on the variables at `set`, whose matrix is `gram`, until a limit is reached. Returns
    /// the number of steps.
    pub(super) fn run(
        &mut self,
        gram: &Gram<'_>,
        cache: &mut Cache,
        state: &State,
        set: &[usize],
        extremes: Extremes,
        limits: Limits<'_>,
    ) -> Result<u64> {
        self.scale = state.violation(extremes);
        self.lanes.reset(set.len(), set.len().next_multiple_of(PANEL));
        self.members.clear();
        let started =
            Vec::from_iter((0..set.len()).filter(|&i| !cache.asked[i] && state.is_free(set[i])));
        started.iter().for_each(|&i| cache.asked[i] = true);
        cache.load_some(gram, &started)?;
        let middle = if state.intercept { extremes.up.midpoint(extremes.down) } else { 0.0 };
        for (i, (&at, diagonal)) in set.iter().zip(gram.diagonal()).enumerate() {
            let (offset, slopes) = (state.gradient[at] - middle, state.slopes[at]);
            let rises = (offset + slopes.up).abs() < (offset + slopes.down).abs();
            let base = if rises { slopes.up } else { slopes.down };
            // A variable without room has no finite slope.
            let base = if base.is_finite() { base } else { 0.0 };
            self.lanes.gradient[i] = ((offset + base) / self.scale) as f32;
            self.lanes.fetched[i] = if cache.asked[i] { -BLOCKED } else { 0.0 };
            self.members.push(Member { variable: state.variables[at], alpha: 0.0, base, diagonal });
            self.place(state.term, i, state.alpha[at]);
        }
        let (term, tolerance) = (state.term, (limits.tolerance / self.scale) as f32);
        let rows = Rows { gram, cache, limits, term, batch: Vec::new() };
        if state.intercept {
            dispatch!(level(), simd => self.move_pairs(simd, rows, term, tolerance))
        } else {
            dispatch!(level(), simd => self.move_singles(simd, rows, term, tolerance))
        }
    }

    #[inline(always)]
    fn place(&mut self, term: Term, i: usize, alpha: f64) {
        let member = &mut self.members[i];
        member.alpha = alpha;
        let (slopes, shrink) = (term.slopes(member.variable, alpha), self.scale.recip());
        let (up, down) = ((slopes.up - member.base) * shrink, (slopes.down - member.base) * shrink);
        self.lanes.up[i] = (up as f32).clamp(-BLOCKED, BLOCKED);
        self.lanes.down[i] = (down as f32).clamp(-BLOCKED, BLOCKED);
        let own = term.curvature(member.variable, alpha).min(BLOCKED.into());
        let reluctance = if self.lanes.fetched[i] == 0.0 { RELUCTANCE } else { 1.0 };
        self.lanes.diagonal[i] = member.diagonal * reluctance + own as f32;
    }

    /// Computes the rows `needed`, and with them those of the variables likeliest to come next.
    #[inline(never)]
    fn fetch(&mut self, rows: &mut Rows<'_, '_>, needed: [usize; 2], middle: f32) -> Result<()> {
        rows.limits.progress.advance(0)?;
        let Rows { gram, cache, batch, term, .. } = rows;
        batch.clear();
        batch.extend(needed.iter().filter(|&&row| !cache.asked[row]).take(1));
        // Otherwise the row was given up for want of room, which must not change the steps.
        if let [row] = batch[..] {
            self.lanes.fetched[row] = -BLOCKED;
            // A taller tile computes faster, but more of its rows are never used.
            let size = if gram.is_costly() { TILE } else { TILE / 3 };
            dispatch!(level(), simd => self.lanes.find_eager(simd, middle, batch, size));
            for &row in &*batch {
                (cache.asked[row], self.lanes.fetched[row]) = (true, -BLOCKED);
                self.place(*term, row, self.members[row].alpha);
            }
        }
        batch.extend(needed);
        cache.load(gram, batch)
    }

    #[inline(always)]
    fn move_pairs<S: Simd>(
        &mut self,
        simd: S,
        mut rows: Rows<'_, '_>,
        term: Term,
        tolerance: f32,
    ) -> Result<u64> {
        let any_row = self.lanes.diagonal.to_vec();
        let mut i = self.lanes.update_and_find_riser(simd, [&any_row; 2], 0.0, 0.0);
        let mut middle = 0.0;
        for iteration in 0..rows.limits.iterations {
            if !rows.cache.touch(i) {
                self.fetch(&mut rows, [i, i], middle)?;
            }
            let (top, least) =
                (self.lanes.rise(i), self.members[i].diagonal.abs() * ROUNDING + FLAT);
            let mut j = self.lanes.find_partner(simd, i, rows.cache.row(i), least);
            // Only when the best partner is within the tolerance can all of them be.
            if top - self.lanes.fall(j) <= tolerance {
                let steepest = self.lanes.find_faller(simd, top);
                let violation = top - self.lanes.fall(steepest);
                if violation <= tolerance {
                    return Ok(iteration);
                }
                j = if top - self.lanes.fall(j) > violation / 16.0 { j } else { steepest };
            }
            let slope = top - self.lanes.fall(j);
            if slope.is_nan() {
                return Ok(iteration);
            }
            middle = top - slope / 2.0;
            if !rows.cache.touch(j) {
                self.fetch(&mut rows, [i, j], middle)?;
            }
            let (a, b) = (rows.cache.row(i), rows.cache.row(j));
            let step = self.step(
                term,
                [(i, 1.0), (j, -1.0)],
                slope,
                (a[i] - a[j] + (b[j] - b[i])).max(least),
            );
            i = self.lanes.update_and_find_riser(simd, [a, b], step, top);
        }
        Ok(rows.limits.iterations)
    }

    #[inline(always)]
    fn move_singles<S: Simd>(
        &mut self,
        simd: S,
        mut rows: Rows<'_, '_>,
        term: Term,
        tolerance: f32,
    ) -> Result<u64> {
        let any_row = self.lanes.diagonal.to_vec();
        let mut i = self.lanes.update_and_find_steepest(simd, &any_row, 0.0);
        for iteration in 0..rows.limits.iterations {
            let (rise, fall) = (self.lanes.rise(i), -self.lanes.fall(i));
            let (slope, sign) = if rise > fall { (rise, 1.0) } else { (fall, -1.0) };
            if slope.is_nan() || slope <= tolerance {
                return Ok(iteration);
            }
            if !rows.cache.touch(i) {
                self.fetch(&mut rows, [i, i], 0.0)?;
            }
            let row = rows.cache.row(i);
            let step = self.step(term, [(i, sign)], slope, row[i].max(FLAT));
            i = self.lanes.update_and_find_steepest(simd, row, step * sign as f32);
        }
        Ok(rows.limits.iterations)
    }

    /// Moves each variable in its direction as far as the dual grows, and returns how far.
    #[inline(always)]
    fn step<const N: usize>(
        &mut self,
        term: Term,
        moves: [(usize, f64); N],
        slope: f32,
        curvature: f32,
    ) -> f32 {
        let (slope, curvature) = (f64::from(slope) * self.scale, f64::from(curvature));
        let (mut step, mut stops) = (slope / curvature, [(0.0, 0.0); N]);
        for (&(i, sign), stop) in moves.iter().zip(&mut stops) {
            let Member { variable, alpha, .. } = self.members[i];
            let end = term.stop(variable, alpha, sign);
            *stop = (end, (end - alpha) * sign);
            step = if stop.1 < step { stop.1 } else { step };
        }
        if term == Term::Entropy {
            step = self.entropy_step(&moves, slope, curvature, step);
        }
        for (&(i, sign), (end, room)) in moves.iter().zip(stops) {
            // Rounding must not leave a variable a hair short of its bound.
            let arrives = step >= room * (1.0 - 1e-14);
            self.place(term, i, if arrives { end } else { self.members[i].alpha + sign * step });
        }
        (step / self.scale) as f32
    }

    /// Where the slope along the moves reaches 0, by Newton's method within a shrinking bracket.
    fn entropy_step(&self, moves: &[(usize, f64)], slope: f64, curvature: f64, most: f64) -> f64 {
        let along = |step: f64| {
            moves.iter().fold((-curvature * step, curvature), |(slope, curvature), &(i, sign)| {
                let (variable, alpha) =
                    (self.members[i].variable, self.members[i].alpha + sign * step);
                let own = Term::Entropy.curvature(variable, alpha);
                (slope + sign * entropy_slope(variable, alpha), curvature + own)
            })
        };
        let (start, bend) = along(0.0);
        if slope + along(most).0 >= start {
            return most;
        }
        let (mut low, mut high, mut step) = (0.0, most, (slope / bend).min(most / 2.0));
        for _ in 0..60 {
            let (change, bend) = along(step);
            let rest = slope + change - start;
            if rest.abs() <= slope / 100.0 {
                break;
            }
            (low, high) = if rest > 0.0 { (step, high) } else { (low, step) };
            let newton = step + rest / bend;
            step = if low < newton && newton < high { newton } else { low.midpoint(high) };
        }
        step
    }
}
