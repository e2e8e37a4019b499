//! Reference rows as the kernel reads them: feature by feature, many rows side by side.

use etalon_core::Samples;
use rayon::prelude::*;

use super::Frame;
use super::lattice::STRAY;
use crate::simd::{dispatch, level};

/// Reference rows side by side: two vectors of the widest kind.
pub(crate) const PANEL: usize = 32;
/// Queries side by side: as many as the registers can hold sums for.
pub(crate) const TILE: usize = 12;
/// The most columns in a block: with a tile's queries, they fit the first-level cache.
pub(crate) const WIDEST_BLOCK: usize = 256;
/// Packing fewer lines than this is not worth waking another thread.
const LINES_PER_TASK: usize = 2048;
/// Fewer neighbouring rows than this are copied one by one.
const SHORTEST_RUN: usize = 6;

/// One feature of the rows of a panel.
#[derive(Debug, Clone, Copy, Default)]
#[repr(align(64))]
pub(crate) struct Line(pub(crate) [f32; PANEL]);

/// Reference rows. The last panel is filled up with zeros.
#[derive(Clone)]
pub(crate) struct Panels {
    pub(crate) n_rows: usize,
    /// Coordinates per row.
    pub(crate) depth: usize,
    /// For each panel, a line of the rows' half squared lengths, then one per coordinate.
    lines: Vec<Line>,
}

impl Panels {
    pub(crate) fn pack(frame: &Frame, rows: Samples<'_>) -> Self {
        Self::build(rows.n_rows(), frame.depth, |first, len, lines| {
            // Half a line at a time, so that long rows pass over the panel twice and not 32 times.
            const HALF: usize = PANEL / 2;
            let (mut scratch, mut points) = (Vec::new(), vec![0.0; HALF.min(len) * lines.len()]);
            dispatch!(level(), _ => for start in (0..len).step_by(HALF) {
                let (height, count) = (lines.len(), HALF.min(len - start));
                for (row, point) in (first + start..).zip(points.chunks_mut(height).take(count)) {
                    point[0] = frame.place(rows, row, &mut scratch, &mut point[1..]);
                }
                for (at, line) in lines.iter_mut().enumerate() {
                    for (lane, value) in line.0[start..][..count].iter_mut().enumerate() {
                        *value = points[lane * height + at];
                    }
                }
            });
        })
    }

    pub(crate) fn select(&self, rows: &[usize]) -> Self {
        Self::build(rows.len(), self.depth, |first, len, lines| {
            let mut lane = 0;
            for run in rows[first..first + len].chunk_by(|a, b| a + 1 == *b && b % PANEL != 0) {
                if run.len() < SHORTEST_RUN {
                    for (lane, &row) in (lane..).zip(run) {
                        lines.iter_mut().zip(self.row(row)).for_each(|(line, v)| line.0[lane] = v);
                    }
                } else {
                    let source = self.lines_of(run[run.len() - 1]);
                    for (line, source) in lines.iter_mut().zip(source) {
                        let values = &source.0[run[0] % PANEL..][..run.len()];
                        line.0[lane..][..run.len()].copy_from_slice(values);
                    }
                }
                lane += run.len();
            }
        })
    }

    /// Whether a row that was packed on a lattice is not on it.
    pub(super) fn strays(&self) -> bool {
        let mut squares = self.lines.iter().step_by(self.depth + 1).flat_map(|line| line.0);
        squares.any(|square| square.to_bits() == STRAY)
    }

    /// The same rows in `depth` other coordinates, which `convert` writes for each panel.
    pub(crate) fn map(&self, depth: usize, convert: impl Fn(&[Line], &mut [Line]) + Sync) -> Self {
        Self::build(self.n_rows, depth, |first, _, lines| {
            convert(self.panel(first / PANEL).1, &mut lines[1..]);
            let square =
                |lane: usize| lines[1..].iter().map(|line| line.0[lane].powi(2)).sum::<f32>();
            lines[0] = Line(std::array::from_fn(|lane| square(lane) / 2.0));
        })
    }

    /// `fill(first row, rows, lines)` writes one panel.
    fn build(n_rows: usize, depth: usize, fill: impl Fn(usize, usize, &mut [Line]) + Sync) -> Self {
        let blank = rayon::iter::repeat_n(Line::default(), n_rows.div_ceil(PANEL) * (depth + 1));
        let mut lines: Vec<Line> = blank.with_min_len(LINES_PER_TASK).collect();
        let panels = lines.par_chunks_mut(depth + 1).with_min_len(LINES_PER_TASK / (depth + 1));
        panels.enumerate().for_each(|(panel, lines)| {
            fill(panel * PANEL, PANEL.min(n_rows - panel * PANEL), lines);
        });
        Self { n_rows, depth, lines }
    }

    /// A panel's half squared lengths and its coordinates.
    #[inline(always)]
    pub(crate) fn panel(&self, panel: usize) -> (&Line, &[Line]) {
        let lines = &self.lines[panel * (self.depth + 1)..][..self.depth + 1];
        (&lines[0], &lines[1..])
    }

    #[inline(always)]
    pub(crate) fn coordinate(&self, row: usize, feature: usize) -> f32 {
        self.lines[row / PANEL * (self.depth + 1) + 1 + feature].0[row % PANEL]
    }

    /// A row's half squared length, then its coordinates.
    #[inline(always)]
    pub(super) fn row(&self, row: usize) -> impl Iterator<Item = f32> {
        self.lines_of(row).iter().map(move |line| line.0[row % PANEL])
    }

    #[inline(always)]
    fn lines_of(&self, row: usize) -> &[Line] {
        assert!(row < self.n_rows, "row {row} is out of range");
        &self.lines[row / PANEL * (self.depth + 1)..][..self.depth + 1]
    }
}

impl std::fmt::Debug for Panels {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Panels({} x {})", self.n_rows, self.depth)
    }
}
