//! Rows as the kernel reads them: feature by feature, many rows side by side.

use etalon_core::Samples;
use rayon::prelude::*;

use super::Frame;
use crate::simd::{dispatch, level};

/// Reference rows side by side: two vectors of the widest kind.
pub(crate) const PANEL: usize = 32;
/// Queries side by side: as many as the registers can hold sums for.
pub(crate) const TILE: usize = 12;
/// The most columns in a block: with a tile's queries, they fit the first-level cache.
pub(crate) const WIDEST_BLOCK: usize = 256;
/// Packing fewer lines than this is not worth waking another thread.
const LINES_PER_TASK: usize = 2048;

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
            let (mut scratch, mut point) = (Vec::new(), vec![0.0; frame.depth]);
            dispatch!(level(), _ => for lane in 0..len {
                lines[0].0[lane] = frame.place(rows, first + lane, &mut scratch, &mut point);
                for (line, &value) in lines[1..].iter_mut().zip(&point) {
                    line.0[lane] = value;
                }
            });
        })
    }

    pub(crate) fn select(&self, rows: &[usize]) -> Self {
        Self::build(rows.len(), self.depth, |first, len, lines| {
            for (lane, &row) in rows[first..first + len].iter().enumerate() {
                for (line, value) in lines.iter_mut().zip(self.row(row)) {
                    line.0[lane] = value;
                }
            }
        })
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
    fn row(&self, row: usize) -> impl Iterator<Item = f32> {
        assert!(row < self.n_rows, "row {row} is out of range");
        let lines = &self.lines[row / PANEL * (self.depth + 1)..][..self.depth + 1];
        lines.iter().map(move |line| line.0[row % PANEL])
    }
}

impl std::fmt::Debug for Panels {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Panels({} x {})", self.n_rows, self.depth)
    }
}

/// Queries, packed for the vector kernels.
#[derive(Debug, Clone)]
pub struct Batch {
    n_rows: usize,
    pub(crate) depth: usize,
    /// Laid out as panels are, but a tile wide.
    lines: Vec<[f32; TILE]>,
}

/// Up to [`TILE`] queries of a batch.
#[derive(Clone, Copy)]
pub(crate) struct Tile<'a> {
    pub(crate) n_rows: usize,
    pub(crate) half_squares: &'a [f32; TILE],
    pub(crate) lines: &'a [[f32; TILE]],
}

impl Batch {
    fn blank(n_rows: usize, depth: usize) -> Self {
        Self { n_rows, depth, lines: vec![[0.0; TILE]; n_rows.div_ceil(TILE) * (depth + 1)] }
    }

    #[inline(always)]
    fn set(&mut self, query: usize, values: impl Iterator<Item = f32>) {
        for (line, value) in self.lines[query / TILE * (self.depth + 1)..].iter_mut().zip(values) {
            line[query % TILE] = value;
        }
    }

    pub(crate) fn pack(frame: &Frame, rows: Samples<'_>) -> Self {
        let mut batch = Self::blank(rows.n_rows(), frame.depth);
        let (mut scratch, mut point) = (Vec::new(), vec![0.0; frame.depth + 1]);
        dispatch!(level(), _ => for query in 0..rows.n_rows() {
            point[0] = frame.place(rows, query, &mut scratch, &mut point[1..]);
            batch.set(query, point.iter().copied());
        });
        batch
    }

    pub(crate) fn gather(panels: &Panels, rows: &[usize]) -> Self {
        let mut batch = Self::blank(rows.len(), panels.depth);
        for (query, &row) in rows.iter().enumerate() {
            batch.set(query, panels.row(row));
        }
        batch
    }

    /// The number of queries.
    pub fn n_rows(&self) -> usize {
        self.n_rows
    }

    #[inline(always)]
    pub(crate) fn tile(&self, tile: usize) -> Tile<'_> {
        let lines = &self.lines[tile * (self.depth + 1)..][..self.depth + 1];
        let n_rows = TILE.min(self.n_rows - tile * TILE);
        Tile { n_rows, half_squares: &lines[0], lines: &lines[1..] }
    }
}
