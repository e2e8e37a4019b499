//! A changing set of rows that one query at a time is measured against, in `f64`.

use etalon_core::{Error, Result};
use fearless_simd::f64x8;

use crate::minkowski::{Minkowski, SMALLEST_SAFE_SUM, fold_in_order};
use crate::simd::prelude::*;
use crate::simd::{dispatch, level};

const LANES: usize = 8;

/// Rows that can be added and removed one at a time, such as the window of a stream.
#[derive(Debug, Clone)]
pub struct RowSet {
    n_features: usize,
    len: usize,
    /// For each run of eight rows, each feature of all eight.
    lines: Vec<[f64; LANES]>,
}

impl RowSet {
    /// An empty set of rows of `n_features`.
    pub fn new(n_features: usize) -> Self {
        Self { n_features, len: 0, lines: Vec::new() }
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Adds a row at the end.
    ///
    /// # Errors
    /// If it has the wrong number of features.
    pub fn push(&mut self, row: &[f64]) -> Result<()> {
        Error::check_count("features", self.n_features, row.len())?;
        self.lines.resize((self.len / LANES + 1) * self.n_features, [0.0; LANES]);
        let lines = &mut self.lines[self.len / LANES * self.n_features..];
        lines.iter_mut().zip(row).for_each(|(line, &value)| line[self.len % LANES] = value);
        self.len += 1;
        Ok(())
    }

    /// Removes a row, and moves the last one to its position.
    ///
    /// # Panics
    /// Like [`Vec::swap_remove`], if `position` is out of range.
    pub fn swap_remove(&mut self, position: usize) {
        assert!(position < self.len, "row {position} is out of range");
        self.len -= 1;
        let [to, from] = [position, self.len].map(|row| row / LANES * self.n_features);
        for j in 0..self.n_features {
            self.lines[to + j][position % LANES] = self.lines[from + j][self.len % LANES];
        }
        self.lines.truncate(self.len.div_ceil(LANES) * self.n_features);
    }

    /// The features of one row.
    ///
    /// # Panics
    /// Like slice indexing, if `position` is out of range.
    pub fn row(&self, position: usize) -> impl ExactSizeIterator<Item = f64> {
        assert!(position < self.len, "row {position} is out of range");
        self.run(position / LANES).iter().map(move |line| line[position % LANES])
    }

    #[inline(always)]
    fn run(&self, run: usize) -> &[[f64; LANES]] {
        &self.lines[run * self.n_features..][..self.n_features]
    }

    /// Replaces `out` with the Euclidean distance from `query` to each row. These have the bits of
    /// [`Metric::distance`](crate::Metric::distance).
    ///
    /// # Errors
    /// If the query has the wrong number of features.
    pub fn distances(&self, query: &[f64], out: &mut Vec<f64>) -> Result<()> {
        Error::check_count("features", self.n_features, query.len())?;
        out.resize(self.len, 0.0);
        self.write_distances(query, out);
        Ok(())
    }

    /// `out` has one place per row.
    pub(crate) fn write_distances(&self, query: &[f64], out: &mut [f64]) {
        dispatch!(level(), simd => for (run, out) in out.chunks_mut(LANES).enumerate() {
            let lines = self.run(run);
            let sums = fold_in_order(
                (query, lines),
                f64x8::splat(simd, 0.0),
                #[inline(always)]
                |_, &q, line| {
                    let u = f64x8::from_slice(simd, line) - q;
                    u * u
                },
                #[inline(always)]
                |a, b| a + b,
            );
            write(sums.sqrt(), out);
            let safe = sums.simd_ge(SMALLEST_SAFE_SUM) & sums.simd_lt(f64::INFINITY);
            if safe.any_false() {
                self.remeasure(query, run, safe.to_bitmask(), out);
            }
        });
    }

    #[cold]
    fn remeasure(&self, query: &[f64], run: usize, safe: u64, out: &mut [f64]) {
        for (lane, out) in out.iter_mut().enumerate().filter(|(lane, _)| safe >> lane & 1 == 0) {
            let row = || self.row(run * LANES + lane);
            if !row().eq(query.iter().copied()) {
                *out = Minkowski::EUCLIDEAN.distance(query, &Vec::from_iter(row()));
            }
        }
    }

    /// Replaces `out` with the number of features in which each row differs from `query` by at
    /// most that feature's threshold.
    ///
    /// # Errors
    /// If the query or the thresholds have the wrong number of features.
    pub fn matches(&self, query: &[f64], thresholds: &[f64], out: &mut Vec<f64>) -> Result<()> {
        Error::check_count("features", self.n_features, query.len())?;
        Error::check_count("thresholds", self.n_features, thresholds.len())?;
        out.resize(self.len, 0.0);
        dispatch!(level(), simd => for (run, out) in out.chunks_mut(LANES).enumerate() {
            let mut counts = f64x8::splat(simd, 0.0);
            for ((line, &q), &threshold) in self.run(run).iter().zip(query).zip(thresholds) {
                let close = (f64x8::from_slice(simd, line) - q).abs().simd_le(threshold);
                counts = close.select(counts + 1.0, counts);
            }
            write(counts, out);
        });
        Ok(())
    }
}

#[inline(always)]
fn write<S: Simd>(values: f64x8<S>, out: &mut [f64]) {
    match out.len() {
        LANES => values.store_slice(out),
        len => out.copy_from_slice(&values.as_slice()[..len]),
    }
}
