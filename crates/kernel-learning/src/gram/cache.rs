//! The two things that the solver asks of a kernel matrix, with its rows kept within a budget.
//!
//! An entry has the same bits whether it is kept or computed again, and sums run in one order, so
//! the budget changes the time and nothing else.

use etalon_core::Result;
use etalon_metrics::simd::prelude::*;
use etalon_metrics::simd::{dispatch, level};
use rayon::prelude::*;

use super::Gram;
use crate::aligned::Aligned;
use crate::packed::{PANEL, Shape, TILE};

/// Rows are stored in strips of this many columns; a strip is one thread's task.
const STRIP: usize = 512;
/// Fewer multiplications than this are not worth waking another thread.
const WORK_PER_TASK: usize = 1 << 21;
/// What reading a kept entry costs, in multiplications.
const READING: usize = 8;
const ABSENT: u32 = u32::MAX;

/// How much use a matrix will get.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Reuse {
    OneProblem,
    ManyProblems,
    ManyGammas,
}

/// One thread's kernel rows. Its memory serves one matrix after another.
#[derive(Default)]
pub(crate) struct Cache {
    bytes: usize,
    capacity: usize,
    keeps_distances: bool,
    strips: Vec<Strip>,
    slot_of: Vec<u32>,
    row_in: Vec<usize>,
    /// When each slot was last used.
    used: Vec<u64>,
    now: u64,
    /// Where the search for a slot to give up goes on from.
    hand: usize,
}

#[derive(Default)]
struct Strip {
    entries: Aligned,
    distances: Aligned,
}

impl Cache {
    pub(crate) fn new(bytes: usize) -> Self {
        Self { bytes, ..Self::default() }
    }

    /// Forgets all rows, and prepares for those of `gram`.
    pub(crate) fn open(&mut self, gram: &Gram<'_>, reuse: Reuse) {
        let (n, n_strips) = (gram.len(), gram.len().div_ceil(STRIP));
        let room = self.bytes / (n_strips.max(1) * STRIP * size_of::<f32>());
        let worthwhile = gram.cost() > crate::knob("CC", 40.0) as usize
            || (reuse != Reuse::OneProblem && room >= n / 4);
        self.keeps_distances = reuse == Reuse::ManyGammas
            && gram.cost() > crate::knob("CD", 64.0) as usize
            && room >= 2 * n;
        self.capacity =
            if worthwhile && room >= TILE && gram.linear.is_none() { room.min(n) } else { 0 };
        let held = |strip: &Strip| strip.entries.len() + strip.distances.len();
        let kept = self.strips.iter().map(held).max().unwrap_or(0).max(self.capacity * STRIP);
        if kept * self.strips.len().max(n_strips) * size_of::<f32>() > self.bytes {
            self.strips.clear();
        }
        self.strips.resize_with(self.strips.len().max(n_strips), Strip::default);
        for strip in &mut self.strips[..n_strips] {
            strip.entries.reserve(self.capacity * STRIP);
            strip.distances.reserve(usize::from(self.keeps_distances) * self.capacity * STRIP);
        }
        self.slot_of.clear();
        self.slot_of.resize(n, ABSENT);
        self.row_in.clear();
        self.used.clear();
        self.hand = 0;
    }

    /// Follows a change of γ in the matrix that is open.
    pub(crate) fn reshape(&mut self, gram: &Gram<'_>) {
        if !self.keeps_distances {
            self.row_in.drain(..).for_each(|row| self.slot_of[row] = ABSENT);
            return self.used.clear();
        }
        let len = self.row_in.len() * STRIP;
        for Strip { entries, distances } in &mut self.strips[..gram.len().div_ceil(STRIP)] {
            dispatch!(level(), simd => gram.shape().apply(simd, &distances[..len], entries));
        }
    }

    fn slot(&self, row: usize) -> Option<usize> {
        self.slot_of.get(row).filter(|&&slot| slot != ABSENT).map(|&slot| slot as usize)
    }

    /// Writes the entries among the ascending positions `set`, in rows of `stride`.
    pub(crate) fn submatrix(
        &self,
        gram: &Gram<'_>,
        set: &[usize],
        out: &mut [f32],
        stride: usize,
    ) -> Result<()> {
        let n_missing = set.iter().filter(|&&row| self.slot(row).is_none()).count();
        let columns = (n_missing > 0).then(|| gram.select(set));
        let work = (n_missing * gram.cost() + set.len() * 2 * READING) * set.len();
        let run = set.len().div_ceil(work.div_ceil(WORK_PER_TASK).max(1)).next_multiple_of(TILE);
        let by_strip = Vec::from_iter(set.chunk_by(|a, b| a / STRIP == b / STRIP));
        out.par_chunks_mut(run * stride).zip(set.par_chunks(run)).try_for_each(|(out, rows)| {
            let mut missing = Vec::new();
            for (at, (out, &row)) in out.chunks_exact_mut(stride).zip(rows).enumerate() {
                match self.slot(row) {
                    Some(slot) => self.gather(slot, &by_strip, out),
                    None => missing.push(at),
                }
            }
            let Some(columns) = columns.as_ref().filter(|_| !missing.is_empty()) else {
                return Ok(());
            };
            let queries = gram.queries(&Vec::from_iter(missing.iter().map(|&at| rows[at])));
            columns.tiles(gram.shape(), &queries, 0..set.len(), &mut |tile| {
                dispatch!(level(), simd => for (query, values) in tile.rows() {
                    let out = &mut out[missing[query] * stride + tile.columns.start..];
                    Shape::Unchanged.apply(simd, values, out);
                });
            })
        })
    }

    fn gather(&self, slot: usize, by_strip: &[&[usize]], out: &mut [f32]) {
        let mut start = 0;
        for columns in by_strip {
            let row = &self.strips[columns[0] / STRIP].entries[slot * STRIP..][..STRIP];
            for (out, column) in out[start..].iter_mut().zip(*columns) {
                *out = row[column % STRIP];
            }
            start += columns.len();
        }
    }

    /// Subtracts step × row from `gradient`, which is padded to whole panels, for each of `steps`.
    pub(crate) fn subtract(
        &mut self,
        gram: &Gram<'_>,
        steps: &[(usize, f64)],
        gradient: &mut [f64],
    ) -> Result<()> {
        if let Some(centred) = &gram.linear {
            gram.subtract_linear(centred, steps, gradient);
            return Ok(());
        }
        if self.capacity > 0 {
            let mut parts = steps.chunks(self.capacity);
            return parts.try_for_each(|steps| self.subtract_kept(gram, steps, gradient));
        }
        let (rows, steps): (Vec<usize>, Vec<f64>) = steps.iter().copied().unzip();
        let queries = gram.queries(&rows);
        let least = WORK_PER_TASK / (steps.len() * gram.cost() * STRIP).max(1);
        let strips = gradient.par_chunks_mut(STRIP).with_min_len(least).enumerate();
        strips.try_for_each(|(strip, gradient)| {
            let start = strip * STRIP;
            gram.tiles(gram.shape(), &queries, start..gram.len().min(start + STRIP), &mut |tile| {
                let len = tile.columns.len().next_multiple_of(PANEL);
                let gradient = &mut gradient[tile.columns.start - start..][..len];
                let terms = tile.values.iter().zip(&steps[tile.queries]);
                let terms = terms.map(|(row, &step)| (&row[..], step));
                dispatch!(level(), simd => subtract_rows(simd, terms, gradient));
            })
        })
    }

    fn subtract_kept(
        &mut self,
        gram: &Gram<'_>,
        steps: &[(usize, f64)],
        gradient: &mut [f64],
    ) -> Result<()> {
        let missing = self.admit(steps);
        let queries = gram.queries(&missing);
        let (slot_of, len, keeps_distances) =
            (&self.slot_of, self.row_in.len() * STRIP, self.keeps_distances);
        let offset = |row: usize| slot_of[row] as usize * STRIP;
        let work = (missing.len() * gram.cost() + steps.len() * READING) * STRIP;
        let strips = self.strips.par_iter_mut().zip(gradient.par_chunks_mut(STRIP)).enumerate();
        strips.with_min_len(WORK_PER_TASK / work).try_for_each(|(strip, (kept, gradient))| {
            let Strip { entries, distances } = kept;
            if !missing.is_empty() {
                entries.grow(len);
                distances.grow(if keeps_distances { len } else { 0 });
                let columns = strip * STRIP..gram.len().min((strip + 1) * STRIP);
                gram.tiles(Shape::Unchanged, &queries, columns, &mut |tile| {
                    dispatch!(level(), simd => for (query, values) in tile.rows() {
                        let at = offset(missing[query]) + tile.columns.start % STRIP;
                        gram.shape().apply(simd, values, &mut entries[at..]);
                        if keeps_distances {
                            Shape::Unchanged.apply(simd, values, &mut distances[at..]);
                        }
                    });
                })?;
            }
            dispatch!(level(), simd => for steps in steps.chunks(8) {
                let mut terms: [(&[f32], f64); 8] = [(&[], 0.0); 8];
                for (term, &(row, step)) in terms.iter_mut().zip(steps) {
                    *term = (&entries[offset(row)..][..STRIP], step);
                }
                subtract_rows(simd, terms[..steps.len()].iter().copied(), gradient);
            });
            Ok(())
        })
    }

    /// Gives each row of `steps` a slot, and returns those that had none.
    fn admit(&mut self, steps: &[(usize, f64)]) -> Vec<usize> {
        self.now += 1;
        let mut missing = Vec::new();
        for &(row, _) in steps {
            match self.slot(row) {
                Some(slot) => self.used[slot] = self.now,
                None => missing.push(row),
            }
        }
        for &row in &missing {
            let slot = if self.row_in.len() < self.capacity {
                self.row_in.push(row);
                self.used.push(self.now);
                self.row_in.len() - 1
            } else {
                self.evict()
            };
            (self.row_in[slot], self.used[slot], self.slot_of[row]) = (row, self.now, slot as u32);
        }
        missing
    }

    /// Frees the longest unused of the next few slots.
    fn evict(&mut self) -> usize {
        const LOOKED_AT: usize = 8;
        loop {
            let next = (self.hand..self.hand + LOOKED_AT).map(|slot| slot % self.capacity);
            let oldest = next.min_by_key(|&slot| self.used[slot]).unwrap_or(0);
            self.hand = (self.hand + LOOKED_AT) % self.capacity;
            if self.used[oldest] < self.now {
                self.slot_of[self.row_in[oldest]] = ABSENT;
                return oldest;
            }
        }
    }
}

/// Subtracts each step × row from `gradient` in `f64`, one after another.
#[inline(always)]
fn subtract_rows<'a, S: Simd>(
    simd: S,
    terms: impl Iterator<Item = (&'a [f32], f64)> + Clone,
    gradient: &mut [f64],
) {
    let (lanes, half) = (S::f32s::LEN, S::f64s::LEN);
    for (run, gradient) in gradient.chunks_exact_mut(2 * lanes).enumerate() {
        let mut sums = [S::f64s::splat(simd, 0.0); 4];
        for (sum, gradient) in sums.iter_mut().zip(gradient.chunks_exact(half)) {
            *sum = S::f64s::from_slice(simd, gradient);
        }
        for (row, step) in terms.clone() {
            let (low, high) = row[run * 2 * lanes..][..2 * lanes].split_at(lanes);
            let (a, b) = S::f32s::from_slice(simd, low).widen();
            let (c, d) = S::f32s::from_slice(simd, high).widen();
            for (sum, value) in sums.iter_mut().zip([a, b, c, d]) {
                *sum = value.mul_add(-step, *sum);
            }
        }
        for (sum, gradient) in sums.iter().zip(gradient.chunks_exact_mut(half)) {
            sum.store_slice(gradient);
        }
    }
}
