//! The register kernels: a few queries against two vectors of reference rows, in each form.

use super::Tile;
use super::layout::{Line, TILE};
use super::term::{self, Term};
use crate::simd::prelude::*;

/// A pair is near, and its expanded form has cancelled too much, below this share of |q|² / 2.
const NEAR: f32 = 1.0 / 16.0;

/// The running values of `R` queries against two vectors of rows.
type Sums<S, const R: usize> = [[<S as Simd>::f32s; 2]; R];

/// Some queries from `first` on, and two vectors of a panel's rows from `lane` on.
#[derive(Clone, Copy)]
pub(super) struct Patch<'a> {
    pub(super) tile: Tile<'a>,
    pub(super) first: usize,
    pub(super) half_squares: &'a Line,
    pub(super) lines: &'a [Line],
    pub(super) lane: usize,
}

impl Patch<'_> {
    #[inline(always)]
    pub(super) fn load<S: Simd>(&self, simd: S, line: &Line) -> [S::f32s; 2] {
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
pub(super) fn add<S: Simd>(
    term: impl Term,
    sums: [S::f32s; 2],
    q: S::f32s,
    x: [S::f32s; 2],
) -> [S::f32s; 2] {
    [term.add::<S>(sums[0], q, x[0]), term.add::<S>(sums[1], q, x[1])]
}

#[inline(always)]
fn store<S: Simd>(values: [S::f32s; 2], out: &mut [f32]) {
    let (low, high) = out[..2 * S::f32s::LEN].split_at_mut(S::f32s::LEN);
    values[0].store_slice(low);
    values[1].store_slice(high);
}

pub(super) trait Kernel: Copy {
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
pub(super) struct Expanded<const REFINE: bool>;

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
pub(super) struct Whole(pub(super) f32);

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
pub(super) struct Strays(pub(super) f32);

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
