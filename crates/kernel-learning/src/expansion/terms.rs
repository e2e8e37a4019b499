//! The coefficients of an expansion, in the order in which kernel values arrive.
//!
//! A block of values is turned on its side, so that a term is added to all queries of a tile at
//! once, and a row costs only as much as it has terms. A function's terms in a block are summed in
//! registers.

use std::ops::Range;

use etalon_metrics::simd::prelude::*;
use fearless_simd::{f32x4, f64x4};

use super::Function;
use crate::packed::{TILE, Tile};

/// A value for each query of a tile.
#[derive(Debug, Clone, Copy, Default)]
#[repr(align(32))]
pub(super) struct Column(pub(super) [f64; TILE]);

#[derive(Debug, Clone)]
pub(super) struct Terms {
    /// The row at each position. Rows that serve the same functions are neighbours.
    pub(super) order: Vec<usize>,
    /// The positions in a block.
    pub(super) width: usize,
    /// For each block, the functions that it serves, with their part of `terms`.
    runs: Vec<Vec<(usize, Range<usize>)>>,
    /// A position in the block, and its coefficient.
    terms: Vec<(usize, f64)>,
}

impl Terms {
    pub(super) fn new(functions: &[Function], n_rows: usize, width: usize) -> Self {
        let mut served = vec![(usize::MAX, 0); n_rows];
        for (at, function) in functions.iter().enumerate() {
            function.rows.iter().for_each(|&row| served[row] = (served[row].0.min(at), at));
        }
        let mut order = Vec::from_iter(0..n_rows);
        order.sort_by_key(|&row| served[row]);
        let mut places = vec![(0, 0); n_rows];
        order.iter().enumerate().for_each(|(at, &row)| places[row] = (at / width, at % width));

        let mut next = vec![0; n_rows.div_ceil(width) + 1];
        functions.iter().flat_map(|f| &f.rows).for_each(|&row| next[places[row].0 + 1] += 1);
        (1..next.len()).for_each(|block| next[block] += next[block - 1]);
        let mut terms = vec![(0, 0.0); next[next.len() - 1]];
        let mut runs = vec![Vec::<(usize, Range<usize>)>::new(); next.len() - 1];
        for (at, function) in functions.iter().enumerate() {
            for (row, alpha) in function.terms() {
                let (block, column) = places[row];
                terms[next[block]] = (column, alpha);
                match runs[block].last_mut() {
                    Some((last, run)) if *last == at => run.end += 1,
                    _ => runs[block].push((at, next[block]..next[block] + 1)),
                }
                next[block] += 1;
            }
        }
        Self { order, width, runs, terms }
    }

    /// Adds the block that starts at position `first` to each function's `sums`.
    #[inline(always)]
    pub(super) fn add<S: Simd>(
        &self,
        simd: S,
        first: usize,
        block: &[Column],
        sums: &mut [Column],
    ) {
        for (function, run) in &self.runs[first / self.width] {
            // Two sums, so that no term waits for the one before.
            let (mut even, mut odd) = (load(simd, &sums[*function]), [f64x4::splat(simd, 0.0); _]);
            let (pairs, last) = self.terms[run.clone()].as_chunks();
            for &[a, b] in pairs {
                (even, odd) = (add_term(simd, even, block, a), add_term(simd, odd, block, b));
            }
            if let &[term] = last {
                even = add_term(simd, even, block, term);
            }
            for (at, out) in sums[*function].0.chunks_exact_mut(4).enumerate() {
                (even[at] + odd[at]).store_slice(out);
            }
        }
    }
}

type Vectors<S> = [f64x4<S>; TILE / 4];

#[inline(always)]
fn load<S: Simd>(simd: S, column: &Column) -> Vectors<S> {
    let (a, b, c) = (&column.0[..4], &column.0[4..8], &column.0[8..]);
    [f64x4::from_slice(simd, a), f64x4::from_slice(simd, b), f64x4::from_slice(simd, c)]
}

#[inline(always)]
fn add_term<S: Simd>(
    simd: S,
    sums: Vectors<S>,
    block: &[Column],
    (column, alpha): (usize, f64),
) -> Vectors<S> {
    let [a, b, c] = load(simd, &block[column]);
    [a.mul_add(alpha, sums[0]), b.mul_add(alpha, sums[1]), c.mul_add(alpha, sums[2])]
}

/// Writes the tile's columns to `block`. The last query stands in for any that are lacking.
#[inline(always)]
pub(super) fn transpose<S: Simd>(simd: S, tile: &Tile<'_>, block: &mut [Column]) {
    for (group, rows) in tile.values.chunks(4).enumerate().take(TILE / 4) {
        let row = |at: usize| rows[at.min(rows.len() - 1)].as_chunks::<4>().0;
        let squares = row(0).iter().zip(row(1)).zip(row(2).iter().zip(row(3)));
        for (((a, b), (c, d)), columns) in squares.zip(block.as_chunks_mut::<4>().0) {
            let (ac_low, ac_high) =
                f32x4::from_slice(simd, a).interleave(f32x4::from_slice(simd, c));
            let (bd_low, bd_high) =
                f32x4::from_slice(simd, b).interleave(f32x4::from_slice(simd, d));
            let ((first, second), (third, fourth)) =
                (ac_low.interleave(bd_low), ac_high.interleave(bd_high));
            let ((first, second), (third, fourth)) =
                (first.combine(second).widen(), third.combine(fourth).widen());
            for (column, values) in columns.iter_mut().zip([first, second, third, fourth]) {
                values.store_slice(&mut column.0[4 * group..][..4]);
            }
        }
    }
}
