//! Sequential minimal optimisation on a working set whose matrix is at hand.
//!
//! Slopes are kept in `f32`, measured from the middle of the violation and in units of it. The
//! caller recomputes them in `f64` afterwards, so rounding here costs steps but not accuracy.

use etalon_core::Result;
use etalon_metrics::simd::prelude::*;
use etalon_metrics::simd::{dispatch, level};

use super::choice::LARGEST_SET;
use super::state::{Extremes, State};
use super::term::{Term, Variable, entropy_slope};
use crate::aligned::Aligned;
use crate::gram::{Cache, Gram};
use crate::packed::PANEL;

/// Stands for an infinite slope, and survives having a position written into its low bits.
const BLOCKED: f32 = 1e30;
/// A value's low bits give way to its position, so that one maximum finds both.
const POSITION: u32 = LARGEST_SET as u32 - 1;
/// A curvature is taken to be at least this share of the diagonal, and at least `FLAT`.
const ROUNDING: f32 = 1e-7;
const FLAT: f32 = 1e-30;

#[derive(Default)]
pub(super) struct Smo {
    matrix: Aligned,
    stride: usize,
    /// The matrix's diagonal, plus each variable's own curvature.
    diagonal: Aligned,
    /// A variable's slope is `gradient + up` if it rises, and `gradient + down` if it falls.
    gradient: Aligned,
    up: Aligned,
    down: Aligned,
    members: Vec<Member>,
    scale: f64,
}

struct Member {
    variable: Variable,
    alpha: f64,
    /// The part of its own slope that is counted in `gradient`.
    base: f64,
}

impl Smo {
    pub(super) fn alpha(&self) -> impl Iterator<Item = f64> {
        self.members.iter().map(|member| member.alpha)
    }

    /// Takes up the variables at `set`.
    pub(super) fn load(
        &mut self,
        gram: &Gram<'_>,
        cache: &Cache,
        state: &State,
        set: &[usize],
        extremes: Extremes,
    ) -> Result<()> {
        let stride = set.len().next_multiple_of(PANEL);
        (self.stride, self.scale) = (stride, state.violation(extremes));
        self.matrix.reserve(LARGEST_SET.min(gram.len().next_multiple_of(PANEL)).pow(2));
        self.matrix.grow(set.len() * stride);
        cache.submatrix(gram, set, &mut self.matrix[..set.len() * stride], stride)?;
        self.diagonal.refill(stride, 1.0);
        self.gradient.refill(stride, 0.0);
        self.up.refill(stride, -BLOCKED);
        self.down.refill(stride, BLOCKED);
        self.members.clear();
        let middle = if state.intercept { extremes.up.midpoint(extremes.down) } else { 0.0 };
        for (i, &at) in set.iter().enumerate() {
            let (offset, slopes) = (state.gradient[at] - middle, state.slopes[at]);
            let rises = (offset + slopes.up).abs() < (offset + slopes.down).abs();
            let base = if rises { slopes.up } else { slopes.down };
            self.gradient[i] = ((offset + base) / self.scale) as f32;
            self.members.push(Member { variable: state.variables[at], alpha: 0.0, base });
            self.place(state.term, i, state.alpha[at]);
        }
        Ok(())
    }

    /// Steps until the violation is at most `tolerance`, and returns the number of steps.
    pub(super) fn run(&mut self, state: &State, tolerance: f64, limit: u64) -> u64 {
        let (term, tolerance) = (state.term, (tolerance / self.scale) as f32);
        if state.intercept {
            dispatch!(level(), simd => self.move_pairs(simd, term, tolerance, limit))
        } else {
            dispatch!(level(), simd => self.move_singles(simd, term, tolerance, limit))
        }
    }

    #[inline(always)]
    fn place(&mut self, term: Term, i: usize, alpha: f64) {
        let member = &mut self.members[i];
        member.alpha = alpha;
        let (slopes, shrink) = (term.slopes(member.variable, alpha), self.scale.recip());
        self.up[i] = (((slopes.up - member.base) * shrink) as f32).max(-BLOCKED);
        self.down[i] = (((slopes.down - member.base) * shrink) as f32).min(BLOCKED);
        let own = term.curvature(member.variable, alpha).min(BLOCKED.into());
        self.diagonal[i] = self.matrix[i * self.stride + i] + own as f32;
    }

    #[inline(always)]
    fn move_pairs<S: Simd>(&mut self, simd: S, term: Term, tolerance: f32, limit: u64) -> u64 {
        let mut i = self.update_and_find_riser(simd, [0, 0], 0.0, 0.0);
        for iteration in 0..limit {
            let top = self.gradient[i] + self.up[i];
            let (j, violation) = self.find_faller(simd, i, top);
            let slope = top - (self.gradient[j] + self.down[j]);
            if !(violation > tolerance && slope > 0.0) {
                return iteration;
            }
            let entry = |a: usize, b: usize| self.matrix[a * self.stride + b];
            let curvature = entry(i, i) + entry(j, j) - 2.0 * entry(i, j);
            let curvature = curvature.max(entry(i, i).abs() * ROUNDING + FLAT);
            let step = self.step(term, [(i, 1.0), (j, -1.0)], slope, curvature);
            i = self.update_and_find_riser(simd, [i, j], step, top);
        }
        limit
    }

    /// Subtracts `step` × (row i − row j) from the gradient, and finds the steepest riser. Its slope
    /// is expected `near` a given one.
    #[inline(always)]
    fn update_and_find_riser<S: Simd>(
        &mut self,
        simd: S,
        [i, j]: [usize; 2],
        step: f32,
        near: f32,
    ) -> usize {
        let lanes = S::f32s::LEN;
        let row = |i: usize| self.matrix[i * self.stride..][..self.stride].chunks_exact(lanes);
        let mut best = Best::new(simd);
        let slopes = self.gradient.chunks_exact_mut(lanes).zip(self.up.chunks_exact(lanes));
        for ((gradient, up), (a, b)) in slopes.zip(row(i).zip(row(j))) {
            let change = S::f32s::from_slice(simd, b) - S::f32s::from_slice(simd, a);
            let updated = change.mul_add(step, S::f32s::from_slice(simd, gradient));
            updated.store_slice(gradient);
            best.offer(updated + S::f32s::from_slice(simd, up) - near);
        }
        best.position(self.members.len())
    }

    /// The partner with which riser `i` gains most, to second order; and the violation.
    #[inline(always)]
    fn find_faller<S: Simd>(&self, simd: S, i: usize, top: f32) -> (usize, f32) {
        let lanes = S::f32s::LEN;
        let row = &self.matrix[i * self.stride..][..self.stride];
        let (own, least) = (self.diagonal[i], row[i].abs() * ROUNDING + FLAT);
        let (mut best, mut violation) = (Best::new(simd), S::f32s::splat(simd, 0.0));
        let slopes = self.gradient.chunks_exact(lanes).zip(self.down.chunks_exact(lanes));
        let entries = row.chunks_exact(lanes).zip(self.diagonal.chunks_exact(lanes));
        for ((gradient, down), (entry, diagonal)) in slopes.zip(entries) {
            let bottom = S::f32s::from_slice(simd, gradient) + S::f32s::from_slice(simd, down);
            let slope = (S::f32s::splat(simd, top) - bottom).max(0.0);
            let sum = S::f32s::from_slice(simd, diagonal) + own;
            let curvature = S::f32s::from_slice(simd, entry).mul_add(-2.0, sum).max(least);
            violation = violation.max(slope);
            best.offer(slope * slope * curvature.approximate_recip());
        }
        (best.position(self.members.len()), violation.reduce_max())
    }

    #[inline(always)]
    fn move_singles<S: Simd>(&mut self, simd: S, term: Term, tolerance: f32, limit: u64) -> u64 {
        let (lanes, mut i, mut step) = (S::f32s::LEN, 0, 0.0_f32);
        for iteration in 0..limit {
            let mut best = Best::new(simd);
            let row = self.matrix[i * self.stride..][..self.stride].chunks_exact(lanes);
            let sides = self.up.chunks_exact(lanes).zip(self.down.chunks_exact(lanes));
            for ((gradient, entry), (up, down)) in
                self.gradient.chunks_exact_mut(lanes).zip(row).zip(sides)
            {
                let updated = S::f32s::from_slice(simd, entry)
                    .mul_add(-step, S::f32s::from_slice(simd, gradient));
                updated.store_slice(gradient);
                let rise = updated + S::f32s::from_slice(simd, up);
                best.offer(rise.max(-(updated + S::f32s::from_slice(simd, down))));
            }
            i = best.position(self.members.len());
            let (rise, fall) = (self.gradient[i] + self.up[i], -(self.gradient[i] + self.down[i]));
            let (slope, sign) = if rise > fall { (rise, 1.0) } else { (fall, -1.0) };
            if slope.is_nan() || slope <= tolerance {
                return iteration;
            }
            let curvature = self.matrix[i * self.stride + i].max(FLAT);
            step = self.step(term, [(i, sign)], slope, curvature) * sign as f32;
        }
        limit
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

/// The largest of the values offered so far, a vector at a time, and its position.
struct Best<S: Simd> {
    largest: S::f32s,
    positions: S::u32s,
}

impl<S: Simd> Best<S> {
    #[inline(always)]
    fn new(simd: S) -> Self {
        const FIRST: [u32; 16] = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15];
        let positions = S::u32s::from_slice(simd, &FIRST[..S::u32s::LEN]);
        Self { largest: S::f32s::splat(simd, f32::MIN), positions }
    }

    #[inline(always)]
    fn offer(&mut self, values: S::f32s) {
        let tagged = S::f32s::from_bits(values.to_bits() & !POSITION | self.positions);
        self.largest = self.largest.max(tagged);
        self.positions += S::u32s::LEN as u32;
    }

    #[inline(always)]
    fn position(self, len: usize) -> usize {
        ((self.largest.reduce_max().to_bits() & POSITION) as usize).min(len - 1)
    }
}
