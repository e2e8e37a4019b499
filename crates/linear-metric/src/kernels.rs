//! The two passes over packed rows: column sums by class, and products with integer weights.

use etalon_core::Labels;
use etalon_metrics::simd::prelude::*;
use etalon_metrics::simd::{dispatch, level};
use rayon::prelude::*;

use crate::BitRows;

/// Rows whose products are computed together, one in each lane.
const TILE: usize = 32;
/// Rows in one task of the thread pool.
const TASK: usize = 128 * TILE;

/// For each class, the sum of each feature over its rows, of which there are `counts`.
pub(crate) fn class_sums(rows: &BitRows<'_>, labels: &Labels, counts: &[u64]) -> Vec<Vec<i64>> {
    let (yes, missing) = rows.layers();
    let count = |words| count_bits(words, rows.stride(), labels);
    let (yes, missing) = (count(yes), missing.map(count));
    Vec::from_iter(counts.iter().enumerate().map(|(class, &count)| {
        let first = class * rows.stride() * 64;
        let sum = |at| 2 * yes[at] + missing.as_ref().map_or(0, |m| m[at]) - count as i64;
        (first..first + rows.n_features()).map(sum).collect()
    }))
}

/// How many rows of each class have each bit set.
fn count_bits(words: &[u64], stride: usize, labels: &Labels) -> Vec<i64> {
    let share = labels.n_rows().div_ceil(rayon::current_num_threads()).max(4 * TASK);
    let parts = words.par_chunks(share * stride).zip(labels.ids().par_chunks(share));
    let counts = parts.map(|(words, classes)| {
        dispatch!(level(), simd => count_part(simd, words, stride, classes, labels.n_classes()))
    });
    let add =
        |left: Vec<i64>, right: Vec<i64>| left.iter().zip(right).map(|(a, b)| a + b).collect();
    counts.reduce_with(add).unwrap_or_default()
}

/// Counts in bytes, which are emptied before they overflow: bit 8b + s of a word goes to byte b of
/// its counter s.
#[inline(always)]
fn count_part<S: Simd>(
    simd: S,
    words: &[u64],
    stride: usize,
    classes: &[usize],
    n_classes: usize,
) -> Vec<i64> {
    const SHIFTS: [u64; 8] = [0, 1, 2, 3, 4, 5, 6, 7];
    const LOW_BITS: u64 = u64::MAX / 255;
    let mut totals = vec![0; n_classes * stride * 64];
    let mut counters = vec![[0_u64; 8]; n_classes * stride];
    let mut pending = vec![0_u8; n_classes];
    for (row, &class) in words.chunks_exact(stride).zip(classes) {
        let own = &mut counters[class * stride..][..stride];
        for (counter, &word) in own.iter_mut().zip(row) {
            let lanes = S::u64s::LEN;
            for (counter, shifts) in counter.chunks_exact_mut(lanes).zip(SHIFTS.chunks(lanes)) {
                let bits = S::u64s::splat(simd, word) >> S::u64s::from_slice(simd, shifts);
                (S::u64s::from_slice(simd, counter) + (bits & LOW_BITS)).store_slice(counter);
            }
        }
        pending[class] += 1;
        if pending[class] == u8::MAX {
            pending[class] = 0;
            empty(own, &mut totals[class * stride * 64..]);
        }
    }
    empty(&mut counters, &mut totals);
    totals
}

#[inline(always)]
fn empty(counters: &mut [[u64; 8]], totals: &mut [i64]) {
    for (counter, totals) in counters.iter_mut().zip(totals.as_chunks_mut::<64>().0) {
        for (bit, total) in totals.iter_mut().enumerate() {
            *total += (counter[bit % 8] >> (bit / 8 * 8) & 255) as i64;
        }
        *counter = [0; 8];
    }
}

/// Integer weight vectors, split by binary digit, so that a product with a packed row is a few
/// population counts.
#[derive(Debug, Clone)]
pub(crate) struct Planes {
    vectors: Vec<Digits>,
}

#[derive(Debug, Clone)]
struct Digits {
    /// One packed row per digit of the weights in two's complement, the sign first.
    words: Vec<u64>,
    total: i64,
}

impl Planes {
    pub(crate) fn new(vectors: &[Vec<i64>]) -> Self {
        let split = |weights: &Vec<i64>| {
            let magnitude = weights.iter().fold(0, |all, weight| all | weight.unsigned_abs());
            let mut words = Vec::new();
            for digit in (0..=u64::BITS - magnitude.leading_zeros()).rev() {
                let push = |word: u64, weight: &i64| word << 1 | (weight >> digit & 1) as u64;
                words.extend(weights.chunks(64).map(|run| run.iter().rfold(0, push)));
            }
            Digits { words, total: weights.iter().sum() }
        };
        Self { vectors: vectors.iter().map(split).collect() }
    }

    /// Maps each row's number and its products with the vectors.
    pub(crate) fn map<T: Send + Clone + Default>(
        &self,
        rows: &BitRows<'_>,
        each: impl Fn(usize, &[i64]) -> T + Sync,
    ) -> Vec<T> {
        self.flat_map(rows, 1, |row, products, out| out[0] = each(row, products))
    }

    /// Like [`Planes::map`], with `width` results for each row.
    pub(crate) fn flat_map<T: Send + Clone + Default>(
        &self,
        rows: &BitRows<'_>,
        width: usize,
        each: impl Fn(usize, &[i64], &mut [T]) + Sync,
    ) -> Vec<T> {
        let mut results = vec![T::default(); rows.n_rows() * width];
        results.par_chunks_mut(TASK * width).enumerate().for_each(|(task, results)| {
            let mut columns = vec![[0; TILE]; rows.stride()];
            let mut products = vec![0; TILE * self.vectors.len()];
            for (tile, results) in results.chunks_mut(TILE * width).enumerate() {
                let first = task * TASK + tile * TILE;
                self.tile(rows, first, &mut columns, &mut products);
                let products = products.chunks_exact(self.vectors.len());
                for ((row, out), products) in (first..).zip(results.chunks_mut(width)).zip(products)
                {
                    each(row, products, out);
                }
            }
        });
        results
    }

    /// An answer is 2 × its yes bit + its missing bit − 1.
    fn tile(&self, rows: &BitRows<'_>, first: usize, columns: &mut [[u64; TILE]], out: &mut [i64]) {
        let (yes, missing) = rows.layers();
        dispatch!(level(), simd => {
            transpose(&yes[first * columns.len()..], columns);
            for (at, digits) in self.vectors.iter().enumerate() {
                let sums = digits.sums(simd, columns);
                for (out, sum) in out.chunks_exact_mut(self.vectors.len()).zip(sums) {
                    out[at] = 2 * sum.cast_signed() - digits.total;
                }
            }
            let Some(missing) = missing else { return };
            transpose(&missing[first * columns.len()..], columns);
            for (at, digits) in self.vectors.iter().enumerate() {
                let sums = digits.sums(simd, columns);
                for (out, sum) in out.chunks_exact_mut(self.vectors.len()).zip(sums) {
                    out[at] += sum.cast_signed();
                }
            }
        });
    }
}

#[inline(always)]
fn transpose(words: &[u64], columns: &mut [[u64; TILE]]) {
    for (lane, row) in (0..TILE).zip(words.chunks_exact(columns.len())) {
        for (column, &word) in columns.iter_mut().zip(row) {
            column[lane] = word;
        }
    }
}

impl Digits {
    /// For each row, the sum of the weights at its set bits, in two's complement.
    #[inline(always)]
    fn sums<S: Simd>(&self, simd: S, columns: &[[u64; TILE]]) -> [u64; TILE] {
        let (mut sums, lanes, zero) = ([0; TILE], S::u64s::LEN, S::u64s::splat(simd, 0));
        for first in (0..TILE).step_by(4 * lanes) {
            let mut totals = [zero; 4];
            for (digit, plane) in self.words.chunks_exact(columns.len()).enumerate() {
                let mut counts = [zero; 4];
                for (column, &word) in columns.iter().zip(plane) {
                    for (part, count) in counts.iter_mut().enumerate() {
                        let bits =
                            S::u64s::from_slice(simd, &column[first + part * lanes..][..lanes]);
                        *count += (bits & word).count_ones();
                    }
                }
                for (total, count) in totals.iter_mut().zip(counts) {
                    *total = if digit == 0 { zero - count } else { *total + *total + count };
                }
            }
            for (part, total) in totals.iter().enumerate() {
                total.store_slice(&mut sums[first + part * lanes..][..lanes]);
            }
        }
        sums
    }
}
