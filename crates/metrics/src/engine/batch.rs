//! Queries as the kernel reads them: laid out as panels are, but a tile wide.

use etalon_core::Samples;

use super::Frame;
use super::lattice::STRAY;
use super::layout::{Panels, TILE};
use super::sparse::Sparse;
use super::term::Form;
use crate::simd::{dispatch, level};

/// Queries, packed for the vector kernels.
#[derive(Debug, Clone)]
pub struct Batch {
    n_rows: usize,
    pub(crate) depth: usize,
    /// For each tile, a line of half squared lengths, then one per coordinate.
    lines: Vec<[f32; TILE]>,
    /// For each tile; empty unless the form multiplies.
    sparse: Vec<Option<Sparse>>,
    /// For each tile, the coordinates in `f32` of queries that are off the engine's lattice: two
    /// lines for each of the panels'. It is empty without such a query.
    strays: Vec<[f32; TILE]>,
}

/// Up to [`TILE`] queries of a batch.
#[derive(Clone, Copy)]
pub(crate) struct Tile<'a> {
    pub(crate) n_rows: usize,
    pub(crate) half_squares: &'a [f32; TILE],
    pub(crate) lines: &'a [[f32; TILE]],
    pub(super) sparse: Option<&'a Sparse>,
    pub(super) strays: &'a [[f32; TILE]],
}

/// Writes a query's `values` into its tile's lines, of which each tile has `height`.
#[inline(always)]
fn set(lines: &mut [[f32; TILE]], height: usize, query: usize, values: impl Iterator<Item = f32>) {
    for (line, value) in lines[query / TILE * height..].iter_mut().zip(values) {
        line[query % TILE] = value;
    }
}

impl Batch {
    fn blank(n_rows: usize, depth: usize) -> Self {
        let lines = vec![[0.0; TILE]; n_rows.div_ceil(TILE) * (depth + 1)];
        Self { n_rows, depth, lines, sparse: Vec::new(), strays: Vec::new() }
    }

    pub(crate) fn pack(frame: &Frame, rows: Samples<'_>) -> Self {
        let (mut batch, depth) = (Self::blank(rows.n_rows(), frame.depth), frame.depth);
        let (mut scratch, mut point) = (Vec::new(), vec![0.0; depth + 1]);
        dispatch!(level(), _ => for query in 0..rows.n_rows() {
            point[0] = frame.place(rows, query, &mut scratch, &mut point[1..]);
            set(&mut batch.lines, depth + 1, query, point.iter().copied());
            if matches!(frame.form, Form::Whole(_)) && point[0].to_bits() == STRAY {
                let mut floats = vec![0.0; 2 * depth];
                frame.place_floats(rows.row(query, &mut scratch), &mut floats);
                batch.strays.resize(rows.n_rows().div_ceil(TILE) * 2 * depth, [0.0; TILE]);
                set(&mut batch.strays, 2 * depth, query, floats.into_iter());
            }
        });
        batch.listed(frame.form)
    }

    pub(super) fn gather(form: Form, panels: &Panels, rows: &[usize]) -> Self {
        let mut batch = Self::blank(rows.len(), panels.depth);
        for (query, &row) in rows.iter().enumerate() {
            set(&mut batch.lines, panels.depth + 1, query, panels.row(row));
        }
        batch.listed(form)
    }

    fn listed(mut self, form: Form) -> Self {
        if form.multiplies() && self.depth >= Sparse::FEWEST_LINES {
            let tiles = (0..self.n_rows.div_ceil(TILE)).map(|tile| self.tile(tile));
            self.sparse = tiles.map(|tile| Sparse::list(tile.lines, tile.n_rows)).collect();
        }
        self
    }

    /// The number of queries.
    pub fn n_rows(&self) -> usize {
        self.n_rows
    }

    #[inline(always)]
    pub(crate) fn tile(&self, tile: usize) -> Tile<'_> {
        let lines = &self.lines[tile * (self.depth + 1)..][..self.depth + 1];
        let strays = tile * 2 * self.depth..(tile + 1) * 2 * self.depth;
        Tile {
            n_rows: TILE.min(self.n_rows - tile * TILE),
            half_squares: &lines[0],
            lines: &lines[1..],
            sparse: self.sparse.get(tile).and_then(Option::as_ref),
            strays: self.strays.get(strays).unwrap_or_default(),
        }
    }
}

impl Tile<'_> {
    /// Whether a query of an engine on a lattice is off it.
    #[inline(always)]
    pub(super) fn is_stray(&self, query: usize) -> bool {
        self.half_squares[query].to_bits() == STRAY
    }
}
