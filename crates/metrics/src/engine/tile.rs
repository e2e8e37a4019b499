//! The register kernel: a few queries against two vectors of reference rows.

use std::ops::Range;

use super::layout::{Line, PANEL, Panels, TILE, Tile};
use super::term::{self, Form, Term};
use crate::simd::prelude::*;
use crate::simd::{dispatch, level};

/// A pair is near, and its expanded form has cancelled too much, below this share of |q|² / 2.
const NEAR: f32 = 1.0 / 16.0;

/// The running values of `R` queries against two vectors of rows.
type Sums<S, const R: usize> = [[<S as Simd>::f32s; 2]; R];

/// Writes one row of values per query of the tile, covering the panels in `range`.
pub(crate) fn fill(
    form: Form,
    tile: Tile<'_>,
    panels: &Panels,
    range: Range<usize>,
    out: &mut [f32],
) {
    let job = Job { tile, panels, range, out };
    match form {
        Form::Expanded => job.run(Expanded::<false>),
        Form::Refined => job.run(Expanded::<true>),
        Form::Squares => job.run(term::Squares),
        Form::Absolute => job.run(term::Absolute),
        Form::Largest => job.run(term::Largest),
        Form::Cubes => job.run(term::Cubes),
        Form::WholePower(p) => job.run(term::WholePower(p)),
        Form::RealPower(p) => job.run(term::RealPower(p)),
        Form::Products => job.run(term::Products),
        Form::Bits => job.run(term::Bits),
    }
}

struct Job<'a> {
    tile: Tile<'a>,
    panels: &'a Panels,
    range: Range<usize>,
    out: &'a mut [f32],
}

impl Job<'_> {
    fn run(mut self, kernel: impl Kernel) {
        dispatch!(level(), simd => self.by_height(simd, kernel));
    }

    #[inline(always)]
    fn by_height<S: Simd, K: Kernel>(&mut self, simd: S, kernel: K) {
        // AVX-512 has 32 registers, and the other levels on x86 have 16.
        let wide = S::f32s::LEN == 16;
        let mut first = 0;
        while first < self.tile.n_rows {
            first += match self.tile.n_rows - first {
                9.. if K::TALL && wide => self.sweep::<S, K, 12>(simd, kernel, first),
                5.. if K::TALL && !wide => self.sweep::<S, K, 6>(simd, kernel, first),
                2.. if K::TALL => self.sweep::<S, K, 4>(simd, kernel, first),
                _ => self.sweep::<S, K, 1>(simd, kernel, first),
            };
        }
    }

    /// Takes `R` queries from `first` on over all panels, and returns `R`.
    #[inline(always)]
    fn sweep<S: Simd, K: Kernel, const R: usize>(
        &mut self,
        simd: S,
        kernel: K,
        first: usize,
    ) -> usize {
        let (lanes, stride) = (S::f32s::LEN, self.range.len() * PANEL);
        for (position, panel) in self.range.clone().enumerate() {
            let (half_squares, lines) = self.panels.panel(panel);
            for pair in 0..PANEL / (2 * lanes) {
                let lane = pair * 2 * lanes;
                let patch = Patch { tile: self.tile, first, half_squares, lines, lane };
                let out = &mut self.out[first * stride + position * PANEL + lane..];
                kernel.write::<S, R>(simd, patch, out, stride);
            }
        }
        R
    }
}

/// Some queries from `first` on, and two vectors of a panel's rows from `lane` on.
#[derive(Clone, Copy)]
struct Patch<'a> {
    tile: Tile<'a>,
    first: usize,
    half_squares: &'a Line,
    lines: &'a [Line],
    lane: usize,
}

impl Patch<'_> {
    #[inline(always)]
    fn load<S: Simd>(&self, simd: S, line: &Line) -> [S::f32s; 2] {
        let (low, high) = line.0[self.lane..][..2 * S::f32s::LEN].split_at(S::f32s::LEN);
        [S::f32s::from_slice(simd, low), S::f32s::from_slice(simd, high)]
    }

    #[inline(always)]
    fn sums<S: Simd, const R: usize>(&self, simd: S, term: impl Term) -> Sums<S, R> {
        assert!(self.first <= TILE - R);
        let mut sums = [[S::f32s::splat(simd, 0.0); 2]; R];
        for (queries, line) in self.tile.lines.iter().zip(self.lines) {
            let [low, high] = self.load(simd, line);
            for (r, sums) in sums.iter_mut().enumerate() {
                let q = S::f32s::splat(simd, queries[self.first + r]);
                *sums = [term.add::<S>(sums[0], q, low), term.add::<S>(sums[1], q, high)];
            }
        }
        sums
    }
}

trait Kernel: Copy {
    const TALL: bool;

    /// Writes the patch's `R` rows of values, `stride` apart.
    fn write<S: Simd, const R: usize>(self, simd: S, patch: Patch, out: &mut [f32], stride: usize);
}

#[inline(always)]
fn store<S: Simd>(values: [S::f32s; 2], out: &mut [f32]) {
    let (low, high) = out[..2 * S::f32s::LEN].split_at_mut(S::f32s::LEN);
    values[0].store_slice(low);
    values[1].store_slice(high);
}

impl<T: Term> Kernel for T {
    const TALL: bool = T::CHEAP;

    #[inline(always)]
    fn write<S: Simd, const R: usize>(self, simd: S, patch: Patch, out: &mut [f32], stride: usize) {
        for (r, &[low, high]) in patch.sums::<S, R>(simd, self).iter().enumerate() {
            store::<S>([self.finish::<S>(low), self.finish::<S>(high)], &mut out[r * stride..]);
        }
    }
}

#[derive(Clone, Copy)]
struct Expanded<const REFINE: bool>;

impl<const REFINE: bool> Kernel for Expanded<REFINE> {
    const TALL: bool = true;

    #[inline(always)]
    fn write<S: Simd, const R: usize>(self, simd: S, patch: Patch, out: &mut [f32], stride: usize) {
        let products = patch.sums::<S, R>(simd, term::Products);
        let rows = patch.load(simd, patch.half_squares);
        let queries = &patch.tile.half_squares[patch.first..][..R];
        let mut near = S::mask32s::splat(simd, false);
        for (r, &[low, high]) in products.iter().enumerate() {
            let [low, high] = [rows[0] + queries[r] - low, rows[1] + queries[r] - high];
            let values = [low + low, high + high];
            store::<S>(values, &mut out[r * stride..]);
            near |= values[0].min(values[1]).simd_lt(queries[r] * NEAR);
        }
        if REFINE && near.any_true() {
            // Only the near pairs change, so that no value depends on its neighbours in the tile.
            for (r, direct) in patch.sums::<S, R>(simd, term::Squares).iter().enumerate() {
                let out = out[r * stride..].chunks_exact_mut(S::f32s::LEN);
                for (&direct, out) in direct.iter().zip(out) {
                    let expanded = S::f32s::from_slice(simd, out);
                    expanded.simd_lt(queries[r] * NEAR).select(direct, expanded).store_slice(out);
                }
            }
        }
    }
}
