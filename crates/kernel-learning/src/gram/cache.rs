//! Rows of a kernel matrix, kept within a budget.
//!
//! An entry has the same bits whether it is kept or computed again, and sums run in one order, so
//! what is kept changes the time and nothing else.

use etalon_core::Result;
use etalon_metrics::simd::prelude::*;
use etalon_metrics::simd::{dispatch, level};
use rayon::prelude::*;

use super::Gram;
use crate::packed::{PANEL, Shape, TILE};
use crate::pages::Pages;

/// Fewer multiplications than this are not worth waking another thread.
const WORK_PER_TASK: usize = 200_000;
/// What reading a kept entry costs, in multiplications.
const READING: usize = 8;
/// The fewest rows that are kept, whatever the budget: the solver needs a batch at once.
const FEWEST_ROWS: usize = 4 * TILE;
/// A buffer is at least this large, so that small matrices of growing size share one.
const SMALLEST_BUFFER: usize = 1 << 20;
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
    /// In rows.
    capacity: usize,
    stride: usize,
    /// Whether [`Cache::subtract`] keeps the rows that it computes.
    hoards: bool,
    keeps_distances: bool,
    entries: Pages,
    distances: Pages,
    /// The rows that the solver has asked for. Unlike what is kept, this does not depend on the
    /// budget, so it may steer the solver.
    pub(crate) asked: Vec<bool>,
    slot_of: Vec<u32>,
    row_in: Vec<usize>,
    /// When each slot was last used.
    used: Vec<u64>,
    now: u64,
    /// Where the search for a slot to give up goes on from.
    hand: usize,
}

impl Cache {
    pub(crate) fn new(bytes: usize) -> Self {
        Self { bytes, ..Self::default() }
    }

    /// Forgets all rows, and prepares for those of `gram`.
    pub(crate) fn open(&mut self, gram: &Gram<'_>, reuse: Reuse) {
        let n = gram.len();
        self.stride = n.next_multiple_of(PANEL).max(PANEL);
        let room = self.bytes / (self.stride * size_of::<f32>());
        let costly = gram.is_costly();
        self.hoards =
            room >= FEWEST_ROWS && (costly || (reuse != Reuse::OneProblem && room >= n / 4));
        self.keeps_distances = reuse == Reuse::ManyGammas && costly && room >= 2 * n;
        self.capacity = room.max(FEWEST_ROWS).min(n);
        if self.keeps_distances && 2 * self.entries.bytes() > self.bytes {
            self.entries = Pages::default();
        } else if !self.keeps_distances {
            self.distances = Pages::default();
        }
        self.asked.clear();
        self.asked.resize(n, false);
        self.slot_of.clear();
        self.slot_of.resize(n, ABSENT);
        self.row_in.clear();
        self.used.clear();
        self.hand = 0;
    }

    /// Follows a change of γ in the matrix that is open.
    pub(crate) fn reshape(&mut self, gram: &Gram<'_>) {
        self.asked.fill(false);
        if self.keeps_distances {
            let distances = &self.distances.values()[..self.row_in.len() * self.stride];
            dispatch!(level(), simd => gram.shape().apply(simd, distances, self.entries.values_mut()));
        } else {
            self.row_in.drain(..).for_each(|row| self.slot_of[row] = ABSENT);
            self.used.clear();
        }
    }

    #[inline(always)]
    fn holds(&self, row: usize) -> bool {
        self.slot_of[row] != ABSENT
    }

    /// Whether the row was asked for and is still kept; if so it counts as used.
    #[inline(always)]
    pub(crate) fn touch(&mut self, row: usize) -> bool {
        let used = self.used.get_mut(self.slot_of[row] as usize);
        used.map(|used| *used = self.now).is_some() && self.asked[row]
    }

    /// A row that is kept, padded to whole panels.
    #[inline(always)]
    pub(crate) fn row(&self, row: usize) -> &[f32] {
        &self.entries.values()[self.slot_of[row] as usize * self.stride..][..self.stride]
    }

    /// Keeps as many of `rows` as there is room for.
    pub(crate) fn load_some(&mut self, gram: &Gram<'_>, rows: &[usize]) -> Result<()> {
        self.load(gram, &rows[..rows.len().min(self.capacity)])
    }

    /// Makes sure that `rows` are kept. They must not outnumber the capacity.
    pub(crate) fn load(&mut self, gram: &Gram<'_>, rows: &[usize]) -> Result<()> {
        let mut missing = self.admit(rows);
        if missing.is_empty() {
            return Ok(());
        }
        missing.sort_unstable_by_key(|&row| self.slot_of[row]);
        let (stride, bytes) = (self.stride, self.capacity * self.stride * size_of::<f32>());
        let width = strip_width(stride, missing.len() * gram.cost());
        let buffers = [&mut self.entries, &mut self.distances];
        for buffer in buffers.into_iter().take(1 + usize::from(self.keeps_distances)) {
            // Only the first rows of a matrix can find it too small, so none is lost.
            if buffer.bytes() < bytes {
                *buffer = Pages::default();
                *buffer = Pages::new(bytes.max(SMALLEST_BUFFER))?;
            }
        }
        let slots = missing.iter().map(|&row| self.slot_of[row] as usize);
        let entries = strips(self.entries.values_mut(), slots.clone(), stride, width);
        let distances = strips(
            self.distances.values_mut(),
            slots.filter(|_| self.keeps_distances),
            stride,
            width,
        );
        let queries = gram.queries(&missing);
        entries.into_par_iter().zip(distances).enumerate().try_for_each(
            |(strip, (mut entries, mut distances))| {
                let start = strip * width;
                gram.tiles(
                    Shape::Unchanged,
                    &queries,
                    start..gram.len().min(start + width),
                    &mut |tile| {
                        let at = tile.columns.start - start;
                        dispatch!(level(), simd => for (query, values) in tile.rows() {
                            gram.shape().apply(simd, values, &mut entries[query][at..]);
                            if let Some(distances) = distances.get_mut(query) {
                                Shape::Unchanged.apply(simd, values, &mut distances[at..]);
                            }
                        });
                    },
                )
            },
        )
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
        let (rows, sizes): (Vec<usize>, Vec<f64>) = steps.iter().copied().unzip();
        if !self.hoards && 4 * rows.iter().filter(|&&row| !self.holds(row)).count() > rows.len() {
            return subtract_afresh(gram, &rows, &sizes, gradient);
        }
        for (rows, sizes) in rows.chunks(self.capacity).zip(sizes.chunks(self.capacity)) {
            self.load(gram, rows)?;
            let width = strip_width(self.stride, rows.len() * READING);
            gradient.par_chunks_mut(width).enumerate().for_each(|(strip, gradient)| {
                let parts = Vec::from_iter(rows.iter().map(|&row| &self.row(row)[strip * width..]));
                dispatch!(level(), simd => for (parts, sizes) in parts.chunks(8).zip(sizes.chunks(8)) {
                    subtract_rows(simd, parts, sizes, gradient);
                });
            });
        }
        Ok(())
    }

    /// Gives each of `rows` a slot, and returns those that had none.
    fn admit(&mut self, rows: &[usize]) -> Vec<usize> {
        self.now += 1;
        rows.iter().for_each(|&row| _ = self.touch(row));
        let mut missing = rows.to_vec();
        missing.retain(|&row| {
            let held = self.holds(row);
            if !held {
                let slot = self.free_slot();
                (self.row_in[slot], self.used[slot], self.slot_of[row]) =
                    (row, self.now, slot as u32);
            }
            !held
        });
        missing
    }

    /// A new slot while there is room, and then the longest unused of the next few.
    fn free_slot(&mut self) -> usize {
        const LOOKED_AT: usize = 8;
        if self.row_in.len() < self.capacity {
            self.row_in.push(0);
            self.used.push(0);
            return self.row_in.len() - 1;
        }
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

/// The columns in one task, when each takes this many multiplications.
fn strip_width(n_columns: usize, work_per_column: usize) -> usize {
    let n_tasks =
        (n_columns * work_per_column / WORK_PER_TASK).clamp(1, 4 * rayon::current_num_threads());
    n_columns.div_ceil(n_tasks).next_multiple_of(PANEL)
}

/// For each strip of `width` columns, its part of each of the ascending `slots`.
fn strips(
    mut rest: &mut [f32],
    slots: impl Iterator<Item = usize>,
    stride: usize,
    width: usize,
) -> Vec<Vec<&mut [f32]>> {
    let (mut strips, mut passed) =
        (Vec::from_iter((0..stride.div_ceil(width)).map(|_| Vec::new())), 0);
    for slot in slots {
        let (row, later) = rest[(slot - passed) * stride..].split_at_mut(stride);
        strips.iter_mut().zip(row.chunks_mut(width)).for_each(|(strip, part)| strip.push(part));
        (rest, passed) = (later, slot + 1);
    }
    strips
}

fn subtract_afresh(
    gram: &Gram<'_>,
    rows: &[usize],
    sizes: &[f64],
    gradient: &mut [f64],
) -> Result<()> {
    let (queries, width) =
        (gram.queries(rows), strip_width(gradient.len(), rows.len() * gram.cost()));
    gradient.par_chunks_mut(width).enumerate().try_for_each(|(strip, gradient)| {
        let start = strip * width;
        gram.tiles(gram.shape(), &queries, start..gram.len().min(start + width), &mut |tile| {
            let gradient = &mut gradient[tile.columns.start - start..][..tile.values[0].len()];
            dispatch!(level(), simd => subtract_rows(simd, tile.values, &sizes[tile.first..], gradient));
        })
    })
}

/// Subtracts each size × row from `gradient` in `f64`, one after another.
#[inline(always)]
fn subtract_rows<S: Simd>(simd: S, rows: &[&[f32]], sizes: &[f64], gradient: &mut [f64]) {
    let (lanes, half) = (S::f32s::LEN, S::f64s::LEN);
    for (run, gradient) in gradient.chunks_exact_mut(2 * lanes).enumerate() {
        let mut sums = [S::f64s::splat(simd, 0.0); 4];
        for (sum, gradient) in sums.iter_mut().zip(gradient.chunks_exact(half)) {
            *sum = S::f64s::from_slice(simd, gradient);
        }
        for (row, size) in rows.iter().zip(sizes) {
            let (low, high) = row[run * 2 * lanes..][..2 * lanes].split_at(lanes);
            let (a, b) = S::f32s::from_slice(simd, low).widen();
            let (c, d) = S::f32s::from_slice(simd, high).widen();
            for (sum, value) in sums.iter_mut().zip([a, b, c, d]) {
                *sum = value.mul_add(-size, *sum);
            }
        }
        for (sum, gradient) in sums.iter().zip(gradient.chunks_exact_mut(half)) {
            sum.store_slice(gradient);
        }
    }
}
