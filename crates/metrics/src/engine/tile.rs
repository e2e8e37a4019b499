//! The register kernel: a few queries against two vectors of reference rows.

use std::ops::Range;

use super::Tile;
use super::layout::{Line, PANEL, Panels, TILE};
use super::sparse::Sparse;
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
    let mut job = Job { tile, panels, range, out };
    match form {
        Form::Expanded => job.multiply(Expanded::<false>),
        Form::Refined => job.multiply(Expanded::<true>),
        Form::Whole(step) => {
            let n_strays = (0..tile.n_rows).filter(|&query| tile.is_stray(query)).count();
            if n_strays < tile.n_rows {
                job.multiply(Whole(step));
            }
            if n_strays > 0 {
                job.run(Strays(step));
            }
        }
        Form::Squares => job.run(term::Squares),
        Form::Absolute => job.run(term::Absolute),
        Form::Largest => job.run(term::Largest),
        Form::Cubes => job.run(term::Cubes),
        Form::WholePower(p) => job.run(term::WholePower(p)),
        Form::RealPower(p) => job.run(term::RealPower(p)),
        Form::Products => job.multiply(term::Products),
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
    /// Runs a kernel whose terms are products.
    fn multiply(&mut self, kernel: impl Kernel) {
        match self.tile.sparse {
            Some(sparse) => dispatch!(level(), simd => self.sweep_sparse(simd, kernel, sparse)),
            None => self.run(kernel),
        }
    }

    fn run(&mut self, kernel: impl Kernel) {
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
                kernel.write::<S, R>(simd, patch, kernel.sums(simd, patch), out, stride);
            }
        }
        R
    }

    /// Takes two queries at a time against four vectors, or the two that make a panel. No line is
    /// shared among the queries, so a patch is wide and not tall.
    #[inline(always)]
    fn sweep_sparse<S: Simd>(&mut self, simd: S, kernel: impl Kernel, sparse: &Sparse) {
        let (pair, stride) = (2 * S::f32s::LEN, self.range.len() * PANEL);
        let n_patches = (PANEL / pair).min(2);
        for (position, panel) in self.range.clone().enumerate() {
            let (half_squares, lines) = self.panels.panel(panel);
            for first in (0..self.tile.n_rows).step_by(2) {
                for start in (0..PANEL).step_by(n_patches * pair) {
                    let patch = |at: usize| Patch {
                        tile: self.tile,
                        first,
                        half_squares,
                        lines,
                        lane: start + at * pair,
                    };
                    let mut sums = [[[S::f32s::splat(simd, 0.0); 2]; 2]; 2];
                    for entries in sparse.pair(first) {
                        for (r, entry) in entries.iter().enumerate() {
                            let (q, line) =
                                (S::f32s::splat(simd, entry.value), &lines[entry.line as usize]);
                            for (at, sums) in sums[..n_patches].iter_mut().enumerate() {
                                sums[r] =
                                    add::<S>(kernel.term(), sums[r], q, patch(at).load(simd, line));
                            }
                        }
                    }
                    let out = &mut self.out[first * stride + position * PANEL + start..];
                    kernel.write::<S, 2>(simd, patch(0), sums[0], out, stride);
                    if n_patches == 2 {
                        kernel.write::<S, 2>(simd, patch(1), sums[1], &mut out[pair..], stride);
                    }
                }
            }
        }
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
            let rows = self.load(simd, line);
            for (r, sums) in sums.iter_mut().enumerate() {
                *sums = add::<S>(term, *sums, S::f32s::splat(simd, queries[self.first + r]), rows);
            }
        }
        sums
    }
}

#[inline(always)]
fn add<S: Simd>(term: impl Term, sums: [S::f32s; 2], q: S::f32s, x: [S::f32s; 2]) -> [S::f32s; 2] {
    [term.add::<S>(sums[0], q, x[0]), term.add::<S>(sums[1], q, x[1])]
}

#[inline(always)]
fn store<S: Simd>(values: [S::f32s; 2], out: &mut [f32]) {
    let (low, high) = out[..2 * S::f32s::LEN].split_at_mut(S::f32s::LEN);
    values[0].store_slice(low);
    values[1].store_slice(high);
}

trait Kernel: Copy {
    const TALL: bool = true;

    fn term(self) -> impl Term;

    #[inline(always)]
    fn sums<S: Simd, const R: usize>(self, simd: S, patch: Patch) -> Sums<S, R> {
        patch.sums(simd, self.term())
    }

    /// Writes the patch's `R` rows of values, `stride` apart.
    fn write<S: Simd, const R: usize>(
        self,
        simd: S,
        patch: Patch,
        sums: Sums<S, R>,
        out: &mut [f32],
        stride: usize,
    );
}

impl<T: Term> Kernel for T {
    const TALL: bool = T::CHEAP;

    #[inline(always)]
    fn term(self) -> impl Term {
        self
    }

    #[inline(always)]
    fn write<S: Simd, const R: usize>(
        self,
        _: S,
        _: Patch,
        sums: Sums<S, R>,
        out: &mut [f32],
        stride: usize,
    ) {
        for (r, &[low, high]) in sums.iter().enumerate() {
            store::<S>([self.finish::<S>(low), self.finish::<S>(high)], &mut out[r * stride..]);
        }
    }
}

#[derive(Clone, Copy)]
struct Expanded<const REFINE: bool>;

impl<const REFINE: bool> Kernel for Expanded<REFINE> {
    #[inline(always)]
    fn term(self) -> impl Term {
        term::Products
    }

    #[inline(always)]
    fn write<S: Simd, const R: usize>(
        self,
        simd: S,
        patch: Patch,
        products: Sums<S, R>,
        out: &mut [f32],
        stride: usize,
    ) {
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

/// Squared distances on a lattice with this step.
#[derive(Clone, Copy)]
struct Whole(f32);

impl Kernel for Whole {
    #[inline(always)]
    fn term(self) -> impl Term {
        term::WholeProducts
    }

    #[inline(always)]
    fn write<S: Simd, const R: usize>(
        self,
        simd: S,
        patch: Patch,
        products: Sums<S, R>,
        out: &mut [f32],
        stride: usize,
    ) {
        let rows = patch.load(simd, patch.half_squares);
        for (r, products) in products.iter().enumerate() {
            let query = patch.tile.half_squares[patch.first + r].to_bits();
            let mut values = rows;
            for (value, product) in values.iter_mut().zip(products) {
                let steps = value.to_bits() + query - product.to_bits() - product.to_bits();
                *value = steps.bitcast::<S::i32s>().to_float::<S::f32s>() * (self.0 * self.0);
            }
            store::<S>(values, &mut out[r * stride..]);
        }
    }
}

/// The same for the queries that are off the lattice: the rows are unpacked to meet them.
#[derive(Clone, Copy)]
struct Strays(f32);

impl Kernel for Strays {
    #[inline(always)]
    fn term(self) -> impl Term {
        term::Squares
    }

    #[inline(always)]
    fn sums<S: Simd, const R: usize>(self, simd: S, patch: Patch) -> Sums<S, R> {
        assert!(patch.first <= TILE - R);
        let mut sums = [[S::f32s::splat(simd, 0.0); 2]; R];
        for (half, shift) in patch.tile.strays.chunks(patch.lines.len()).zip([16, 0]) {
            for (queries, line) in half.iter().zip(patch.lines) {
                let mut rows = patch.load(simd, line);
                for row in &mut rows {
                    *row = (row.bitcast::<S::i32s>() << shift >> 16).to_float::<S::f32s>() * self.0;
                }
                for (r, sums) in sums.iter_mut().enumerate() {
                    let q = S::f32s::splat(simd, queries[patch.first + r]);
                    *sums = add::<S>(self.term(), *sums, q, rows);
                }
            }
        }
        sums
    }

    #[inline(always)]
    fn write<S: Simd, const R: usize>(
        self,
        _: S,
        patch: Patch,
        sums: Sums<S, R>,
        out: &mut [f32],
        stride: usize,
    ) {
        for (r, &sums) in sums.iter().enumerate() {
            if patch.tile.is_stray(patch.first + r) {
                store::<S>(sums, &mut out[r * stride..]);
            }
        }
    }
}
