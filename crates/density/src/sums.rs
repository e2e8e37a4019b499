//! Sums of Gaussian windows at many bandwidths, from one pass over the engine's distances.
//!
//! Each term is divided by that of the nearest row, so that no sum underflows.

use std::f64::consts::FRAC_1_SQRT_2;

use etalon_metrics::engine::{Batch, Engine};
use etalon_metrics::simd::prelude::*;
use etalon_metrics::simd::{dispatch, exp, level};

/// The lanes of the widest vector. Buffers are padded by this much, so that loops need no tail.
pub(crate) const LANES: usize = 16;
/// Reference rows that are summed in `f32` before the sum joins an `f64` total.
const COLUMNS_PER_RUN: usize = 1024;
/// Rungs that share two exponentials. Each squaring doubles the rounding error, so after five the
/// terms are computed afresh.
const RUNGS_PER_STAGE: usize = 12;
/// A term below e to the minus this is dropped.
const NEGLIGIBLE: f32 = 30.0;
/// Added to squares, to keep them clear of subnormal numbers, which are slow on some processors.
const FLOOR: f32 = 1e-18;

/// `n_rungs` bandwidths from `widest` down, each 2^(−1/4) of the one before.
///
/// Two rungs down, every Gaussian term is squared. Wherever this crate takes a list of
/// bandwidths, such a ladder costs far less than any other list.
pub fn ladder(widest: f64, n_rungs: usize) -> Vec<f64> {
    (0..n_rungs).map(|rung| widest * (-(rung as f64) / 4.0).exp2()).collect()
}

/// The estimated variance of a mean of `n` terms over its square, from the terms' sum and the sum
/// of their squares.
#[inline(always)]
pub(crate) fn relative_variance(n: f64, sum: f64, squares: f64) -> f64 {
    if n > 1.0 { ((n * squares / (sum * sum) - 1.0) / (n - 1.0)).clamp(0.0, 1.0) } else { 1.0 }
}

/// Some bandwidths, as the factors by which an engine's values become exponents.
#[derive(Debug, Clone)]
pub(crate) struct Rates {
    /// One per total, then zeros up to whole vectors and stages.
    rates: Vec<f32>,
    n_bandwidths: usize,
    is_ladder: bool,
}

/// The sums of a batch of queries.
pub(crate) struct Sums<'a> {
    rates: &'a Rates,
    nearest: Vec<f32>,
    /// One line of queries per rate.
    totals: Vec<f64>,
}

/// Each query's sums at one bandwidth.
pub(crate) struct Line<'a> {
    /// A row's term is exp(−rate × the engine's value).
    pub(crate) rate: f64,
    /// The engine's value for the nearest row.
    pub(crate) nearest: &'a [f32],
    /// The sum of the terms, each divided by the nearest row's.
    pub(crate) sums: &'a [f64],
    /// The sum of their squares.
    pub(crate) squares: &'a [f64],
}

impl Rates {
    /// `unit` is the distance that an engine's value of 1 stands for.
    pub(crate) fn new(bandwidths: &[f64], unit: f64) -> Self {
        let is_rung = |pair: &[f64]| ((pair[1] / pair[0]).powi(2) - FRAC_1_SQRT_2).abs() < 1e-12;
        let is_ladder = bandwidths.len() > 2 && bandwidths.windows(2).all(is_rung);
        let mut rates: Vec<f32> = (bandwidths.iter())
            .map(|bandwidth| ((unit / bandwidth).powi(2) / 2.0).clamp(1e-37, 1e37) as f32)
            .collect();
        // The squares of the terms are the terms at twice the rate.
        let doubled = if is_ladder { rates.len() - 2 } else { 0 };
        rates.extend(Vec::from_iter(rates[doubled..].iter().map(|rate| 2.0 * rate)));
        let stage = if is_ladder { RUNGS_PER_STAGE } else { 1 };
        rates.resize(rates.len().next_multiple_of(stage).next_multiple_of(LANES), 0.0);
        Self { rates, n_bandwidths: bandwidths.len(), is_ladder }
    }

    /// How far a bandwidth's sum of squares stands after its sum.
    #[inline(always)]
    fn squares_offset(&self) -> usize {
        if self.is_ladder { 2 } else { self.n_bandwidths }
    }

    /// Sums over the engine's rows, on this thread. `left_out(query)` lists rows that the query
    /// skips, ascending, in a numbering in which the engine's first row is `first_row`.
    pub(crate) fn sum<'r>(
        &self,
        engine: &Engine,
        batch: &Batch,
        first_row: usize,
        left_out: &dyn Fn(usize) -> &'r [usize],
    ) -> Sums<'_> {
        let (n_queries, n_rows) = (batch.n_rows(), engine.n_rows());
        let mut nearest = vec![f32::INFINITY; n_queries];
        let mut totals = vec![0.0; n_queries * self.rates.len()];
        let stride = COLUMNS_PER_RUN.min(n_rows).next_multiple_of(LANES) + 2 * LANES;
        let (mut buffer, mut lens) = (vec![0.0; n_queries * stride], vec![0; n_queries]);
        let widest = self.rates[..self.n_bandwidths].iter().copied().fold(f32::MAX, f32::min);
        let (reach, mut masked) = (NEGLIGIBLE / widest, Vec::new());
        for start in (0..n_rows).step_by(COLUMNS_PER_RUN) {
            engine.blocks(batch, start..n_rows.min(start + COLUMNS_PER_RUN), |block| {
                let (first, len) = (first_row + block.columns().start, block.columns().len());
                dispatch!(level(), simd => for (query, mut values) in block.whole_panels() {
                    let skipped = within(left_out(query), first, len);
                    if !skipped.is_empty() || len < values.len() {
                        values[..len].clone_into(&mut masked);
                        masked.resize(values.len(), f32::INFINITY);
                        skipped.iter().for_each(|row| masked[row - first] = f32::INFINITY);
                        values = &masked;
                    }
                    let out = &mut buffer[query * stride + lens[query]..];
                    lens[query] += keep_below(simd, values, nearest[query] + reach, out);
                });
            });
            let rows = buffer.chunks_mut(stride).zip(totals.chunks_mut(self.rates.len()));
            dispatch!(level(), simd => for (query, (values, totals)) in rows.enumerate() {
                let len = std::mem::take(&mut lens[query]);
                self.add_run(simd, values, len, &mut nearest[query], totals);
            });
        }
        let mut lines = Vec::with_capacity(totals.len());
        for at in 0..self.n_bandwidths + self.squares_offset() {
            lines.extend(totals.chunks_exact(self.rates.len()).map(|totals| totals[at]));
        }
        Sums { rates: self, nearest, totals: lines }
    }

    /// Adds the terms of the first `len` of `values`, which it overwrites, to one query's totals.
    #[inline(always)]
    fn add_run<S: Simd>(
        &self,
        simd: S,
        values: &mut [f32],
        mut len: usize,
        nearest: &mut f32,
        totals: &mut [f64],
    ) {
        let least = least(simd, padded(simd, values, len));
        if least.is_infinite() {
            return;
        }
        if least < *nearest && nearest.is_finite() {
            self.shrink(simd, totals, *nearest - least);
        }
        *nearest = nearest.min(least);
        let n = self.n_bandwidths;
        if !self.is_ladder {
            for (at, &rate) in self.rates[..n].iter().enumerate() {
                let [sum, squares] = one_bandwidth(simd, padded(simd, values, len), *nearest, rate);
                totals[at] += f64::from(sum);
                totals[at + n] += f64::from(squares);
            }
            return;
        }
        for first in (0..n + 2).step_by(RUNGS_PER_STAGE) {
            let (values, rates) = (padded(simd, values, len), &self.rates[first..]);
            let sums;
            (sums, len) = stage(simd, values, *nearest, [rates[0], rates[1]]);
            for (total, sum) in totals[first..].iter_mut().zip(sums) {
                *total += f64::from(sum);
            }
            if len == 0 {
                break;
            }
        }
    }

    /// Restates totals against a row that is nearer by `gain`.
    #[inline(always)]
    fn shrink<S: Simd>(&self, simd: S, totals: &mut [f64], gain: f32) {
        let lanes = S::f32s::LEN;
        for (totals, rates) in totals.chunks_exact_mut(lanes).zip(self.rates.chunks_exact(lanes)) {
            let factors = exp::<S>(S::f32s::from_slice(simd, rates) * -gain);
            for (total, &factor) in totals.iter_mut().zip(factors.as_slice()) {
                *total *= f64::from(factor);
            }
        }
    }
}

impl Sums<'_> {
    #[inline(always)]
    pub(crate) fn line(&self, bandwidth: usize) -> Line<'_> {
        let n_queries = self.nearest.len();
        let totals = |at: usize| &self.totals[at * n_queries..][..n_queries];
        Line {
            rate: self.rates.rates[bandwidth].into(),
            nearest: &self.nearest,
            sums: totals(bandwidth),
            squares: totals(bandwidth + self.rates.squares_offset()),
        }
    }
}

/// Those of the ascending `rows` that are among the `len` from `first` on.
#[inline(always)]
pub(crate) fn within(rows: &[usize], first: usize, len: usize) -> &[usize] {
    &rows[rows.partition_point(|&row| row < first)..rows.partition_point(|&row| row < first + len)]
}

/// Writes the values that are at most `limit` to the front of `out`, and returns their number.
#[inline(always)]
fn keep_below<S: Simd>(simd: S, values: &[f32], limit: f32, out: &mut [f32]) -> usize {
    let mut kept = 0;
    for run in values.chunks_exact(S::f32s::LEN) {
        let run = S::f32s::from_slice(simd, run);
        kept += pack::<S>(run, run.simd_le(limit.min(f32::MAX)), &mut out[kept..]);
    }
    kept
}

/// Writes the `chosen` lanes to the front of `out`, and returns their number.
#[inline(always)]
fn pack<S: Simd>(run: S::f32s, chosen: S::mask32s, out: &mut [f32]) -> usize {
    run.compress(chosen).store_slice(&mut out[..S::f32s::LEN]);
    chosen.to_bitmask().count_ones() as usize
}

/// The first `len` values, filled up to whole vectors with rows that are infinitely far.
#[inline(always)]
fn padded<S: Simd>(simd: S, values: &mut [f32], len: usize) -> &mut [f32] {
    S::f32s::splat(simd, f32::INFINITY).store_slice(&mut values[len..][..S::f32s::LEN]);
    &mut values[..len.next_multiple_of(S::f32s::LEN)]
}

#[inline(always)]
fn least<S: Simd>(simd: S, values: &[f32]) -> f32 {
    let mut least = S::f32s::splat(simd, f32::INFINITY);
    for run in values.chunks_exact(S::f32s::LEN) {
        least = least.min(S::f32s::from_slice(simd, run));
    }
    least.reduce_min()
}

#[inline(always)]
fn one_bandwidth<S: Simd>(simd: S, values: &[f32], nearest: f32, rate: f32) -> [f32; 2] {
    let (mut sum, mut squares) = (S::f32s::splat(simd, 0.0), S::f32s::splat(simd, FLOOR));
    for run in values.chunks_exact(S::f32s::LEN) {
        let term = exp::<S>((S::f32s::from_slice(simd, run) - nearest) * -rate);
        sum += term;
        squares = term.mul_add(term, squares);
    }
    [sum.reduce_sum(), squares.reduce_sum()]
}

/// The sums on the rungs of one stage, whose first two have these `rates`. It moves the values
/// that still count in the next stage to the front, and returns how many there are.
#[inline(always)]
fn stage<S: Simd>(
    simd: S,
    values: &mut [f32],
    nearest: f32,
    rates: [f32; 2],
) -> ([f32; RUNGS_PER_STAGE], usize) {
    let lanes = S::f32s::LEN;
    let reach = NEGLIGIBLE / (1 << (RUNGS_PER_STAGE / 2)) as f32 / rates[0];
    let (mut sums, mut kept) = ([S::f32s::splat(simd, 0.0); RUNGS_PER_STAGE], 0);
    let mut terms = [S::f32s::splat(simd, 0.0); 2];
    for at in (0..values.len()).step_by(lanes) {
        let run = S::f32s::from_slice(simd, &values[at..at + lanes]);
        let excess = run - nearest;
        // Squaring the last vector's terms overlaps with the wait for this one's.
        let next = [exp::<S>(excess * -rates[0]), exp::<S>(excess * -rates[1])];
        add_squarings::<S>(&mut sums, std::mem::replace(&mut terms, next));
        kept += pack::<S>(run, excess.simd_lt(reach), &mut values[kept..]);
    }
    add_squarings::<S>(&mut sums, terms);
    let mut reduced = [0.0; RUNGS_PER_STAGE];
    for (reduced, sum) in reduced.iter_mut().zip(sums) {
        *reduced = sum.reduce_sum();
    }
    (reduced, kept)
}

/// Adds the terms of two rungs to their sums, their squares to the next two, and so on.
#[inline(always)]
fn add_squarings<S: Simd>(
    sums: &mut [S::f32s; RUNGS_PER_STAGE],
    [mut even, mut odd]: [S::f32s; 2],
) {
    for rung in 0..RUNGS_PER_STAGE / 2 {
        sums[2 * rung] += even;
        sums[2 * rung + 1] += odd;
        (even, odd) = (even.mul_add(even, FLOOR), odd.mul_add(odd, FLOOR));
    }
}
