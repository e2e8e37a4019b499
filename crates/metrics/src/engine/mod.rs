//! The pairwise engine: one tiled loop that hands out blocks of `f32` values while they are in
//! cache. Searches, kernels and densities are all consumers of these blocks.
//!
//! A value is a *reduced* distance, Σ uᵖ, between rows that were centred and divided by
//! [`Engine::scale`]; for the Euclidean metric, distance² = value × scale². It is the largest u
//! for p = ∞, and the exact count for Hamming. A pair's value does not depend on the batch, the
//! block or the number of threads.
//!
//! Centred coordinates are rounded to `f32`, which moves a row by up to 6e-8 of its distance from
//! the centre. Beyond that a value is good to about 1e-7 × √features relative, or 30 times that
//! for the Euclidean metric on many features, where all but near pairs are computed from dot
//! products. Equal rows give exactly 0. A query too far out for `f32` is drawn in to the edge of
//! its range. Many features that all move by one step, as pixels do, are multiplied exactly in
//! integers; a value counts as on a step within 2.4e-7 of the largest centred coordinate.
//! For `f64` distances use [`map_distances`](crate::map_distances).
//!
//! ```
//! use etalon_metrics::engine::Engine;
//! use etalon_metrics::{Metric, Progress, Samples};
//!
//! let reference = Samples::from_rows(&[0.0, 0.0, 3.0, 4.0, 6.0, 8.0], 2)?;
//! let engine = Engine::new(reference, &Metric::Euclidean)?;
//! let totals = engine.scan(reference, &Progress::new(), |_, batch| {
//!     let mut totals = vec![0.0; batch.n_rows()];
//!     engine.blocks(batch, 0..engine.n_rows(), |block| {
//!         for (query, values) in block.rows() {
//!             totals[query] += values.iter().map(|&v| engine.distance(v)).sum::<f64>();
//!         }
//!     });
//!     totals
//! })?;
//! assert_eq!(totals.concat(), [15.0, 10.0, 15.0]);
//! # Ok::<(), etalon_metrics::Error>(())
//! ```

mod batch;
mod frame;
mod kernels;
mod lattice;
pub(crate) mod layout;
pub(crate) mod scattered;
mod sparse;
pub(crate) mod term;
mod tile;

use std::ops::Range;
use std::sync::Arc;

use etalon_core::{Error, Progress, Result, Samples};
use rayon::prelude::*;

use crate::Metric;
use crate::space::{Gauge, Rows, Space};
pub use batch::Batch;
pub(crate) use batch::Tile;
pub(crate) use frame::{Frame, Slack};
use layout::{PANEL, Panels, TILE, WIDEST_BLOCK};
use term::Form;

/// The tiles of queries that share one pass over the reference rows.
pub(crate) const BATCH_TILES: usize = 8;

/// Reference rows, packed for the vector kernels.
#[derive(Debug, Clone)]
pub struct Engine {
    pub(crate) space: Arc<Space>,
    pub(crate) frame: Arc<Frame>,
    pub(crate) panels: Panels,
}

/// The values between a few queries and a run of reference rows.
#[derive(Debug)]
pub struct Block<'a> {
    queries: Range<usize>,
    columns: Range<usize>,
    /// One row of `stride` values per query, starting at the panel that holds the first column.
    values: &'a [f32],
    stride: usize,
}

/// Holds one block, in the first-level cache.
#[repr(align(64))]
struct BlockBuffer([f32; TILE * WIDEST_BLOCK]);

impl Engine {
    /// Packs rows for measuring by `metric`.
    ///
    /// # Errors
    /// If there are no rows, they do not suit the metric, a feature's range overflows, or the
    /// metric has no `f32` form: a custom one, or a finite p above 12.
    pub fn new(reference: Samples<'_>, metric: &Metric) -> Result<Self> {
        let space = Space::new(metric, reference.n_features())?;
        let rows = space.embed(Rows::Borrowed(reference), 0)?;
        let form = Form::accurate(&space.gauge, rows.view().n_features())
            .ok_or_else(|| Error::Data("this metric has no f32 form".into()))?;
        Self::pack(Arc::new(space), form, rows.view())
    }

    /// Packs rows for dot products, without centring: product = value × scale².
    ///
    /// # Errors
    /// If there are no rows.
    pub fn products(reference: Samples<'_>) -> Result<Self> {
        let space = Space::new(&Metric::Euclidean, reference.n_features())?;
        Self::pack(Arc::new(space), Form::Products, reference)
    }

    pub(crate) fn pack(space: Arc<Space>, form: Form, embedded: Samples<'_>) -> Result<Self> {
        let frame = Frame::fit(&space.gauge, form, embedded)?;
        let packed = |frame: Frame| (Panels::pack(&frame, embedded), frame);
        let whole = frame.on_lattice(embedded).map(packed).filter(|(panels, _)| !panels.strays());
        let (panels, frame) = whole.unwrap_or_else(|| packed(frame));
        Ok(Self { space, panels, frame: Arc::new(frame) })
    }

    /// An engine on the given reference rows, in that order. It yields the same values for them,
    /// and batches of either engine serve both.
    ///
    /// # Panics
    /// Like slice indexing, if a row is out of range.
    pub fn select(&self, rows: &[usize]) -> Self {
        let (space, frame) = (Arc::clone(&self.space), Arc::clone(&self.frame));
        Self { space, frame, panels: self.panels.select(rows) }
    }

    /// The number of reference rows.
    pub fn n_rows(&self) -> usize {
        self.panels.n_rows
    }

    /// The power of two by which coordinates were divided.
    pub fn scale(&self) -> f64 {
        self.frame.scale
    }

    /// The point from which rows are measured, amid the reference rows as the metric embeds them.
    pub fn centre(&self) -> &[f64] {
        &self.frame.centre
    }

    /// Whether the Euclidean values of all but near pairs come from `f32` dot products.
    pub fn expands_squares(&self) -> bool {
        self.frame.form == Form::Refined
    }

    /// The distance that a value stands for.
    pub fn distance(&self, value: f32) -> f64 {
        let (value, scale) = (f64::from(value), self.scale());
        match &self.space.gauge {
            Gauge::Minkowski(minkowski) => minkowski.root(value) * scale,
            Gauge::Chord => value * scale * scale / 2.0,
            Gauge::Bits | Gauge::Custom(_) => value,
        }
    }

    /// Packs queries.
    ///
    /// # Errors
    /// If they do not suit the reference rows or the metric.
    pub fn batch(&self, queries: Samples<'_>) -> Result<Batch> {
        Ok(Batch::pack(&self.frame, self.space.embed(Rows::Borrowed(queries), 0)?.view()))
    }

    /// Packs some of the reference rows as queries.
    ///
    /// # Panics
    /// Like slice indexing, if a row is out of range.
    pub fn batch_of(&self, rows: &[usize]) -> Batch {
        Batch::gather(self.frame.form, &self.panels, rows)
    }

    /// Runs `each(rows, batch)` over successive batches of `queries` on the thread pool, and
    /// returns the results in order. The batches depend only on the number of queries. Progress
    /// advances by one step per query.
    ///
    /// # Errors
    /// As [`Engine::batch`], and if the work is cancelled.
    pub fn scan<T: Send>(
        &self,
        queries: Samples<'_>,
        progress: &Progress,
        each: impl Fn(Range<usize>, &Batch) -> T + Sync,
    ) -> Result<Vec<T>> {
        queries.check_features(self.space.n_features)?;
        map_batches(queries.n_rows(), BATCH_TILES, progress, |rows| {
            let embedded = Rows::Borrowed(queries.slice(rows.clone()));
            let embedded = self.space.embed(embedded, rows.start)?;
            Ok(each(rows, &Batch::pack(&self.frame, embedded.view())))
        })
    }

    /// Hands `consume` the values between `batch` and the reference rows in `columns`, on this
    /// thread. Each query meets its columns in ascending order. Blocks end at fixed columns,
    /// so sums that follow them do not depend on the batch.
    ///
    /// # Panics
    /// If `columns` is out of range, or the batch was packed by an unrelated engine of another
    /// width.
    pub fn blocks(&self, batch: &Batch, columns: Range<usize>, mut consume: impl FnMut(Block<'_>)) {
        self.walk(batch, columns, &mut consume);
    }

    /// Blocks end at the multiples of this many columns: 32 to 256.
    pub fn block_width(&self) -> usize {
        // The panels of one block stay in the second-level cache while all tiles pass over them.
        (3200 / self.panels.depth).clamp(1, WIDEST_BLOCK / PANEL) * PANEL
    }

    /// Not generic, so that the loop is compiled here and not in the caller's crate.
    fn walk(&self, batch: &Batch, columns: Range<usize>, consume: &mut dyn FnMut(Block<'_>)) {
        assert!(columns.end <= self.n_rows(), "the columns are out of range");
        assert_eq!(batch.depth, self.panels.depth, "the batch is another engine's");
        let mut buffer = BlockBuffer([0.0; _]);
        let (mut start, width) = (columns.start, self.block_width());
        while start < columns.end {
            let end = columns.end.min((start / width + 1) * width);
            let panels = start / PANEL..end.div_ceil(PANEL);
            let stride = panels.len() * PANEL;
            for first in (0..batch.n_rows()).step_by(TILE) {
                let queries = first..batch.n_rows().min(first + TILE);
                let tile = batch.tile(first / TILE);
                tile::fill(self.frame.form, tile, &self.panels, panels.clone(), &mut buffer.0);
                consume(Block { queries, columns: start..end, values: &buffer.0, stride });
            }
            start = end;
        }
    }
}

impl<'a> Block<'a> {
    /// The reference rows that the values belong to.
    #[inline(always)]
    pub fn columns(&self) -> Range<usize> {
        self.columns.clone()
    }

    /// Each query's position in its batch, and its values.
    #[inline(always)]
    pub fn rows(&self) -> impl Iterator<Item = (usize, &'a [f32])> + use<'a> {
        let (skip, len) = (self.columns.start % PANEL, self.columns.len());
        self.whole_panels().map(move |(query, values)| (query, &values[skip..skip + len]))
    }

    /// Like [`Block::rows`], but widened on both sides to multiples of 32 columns, so that a vector
    /// loop needs no tail. Columns past the last reference row hold finite filler.
    #[inline(always)]
    pub fn whole_panels(&self) -> impl Iterator<Item = (usize, &'a [f32])> + use<'a> {
        self.queries.clone().zip(self.values.chunks_exact(self.stride))
    }
}

/// Splits queries into batches and maps them on the thread pool.
pub(crate) fn map_batches<T: Send>(
    n_queries: usize,
    most_tiles: usize,
    progress: &Progress,
    each: impl Fn(Range<usize>) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let size = n_queries.div_ceil(16 * TILE).clamp(1, most_tiles) * TILE;
    let run = |first: usize| {
        let rows = first..n_queries.min(first + size);
        progress.advance(rows.len())?;
        each(rows)
    };
    // Collected whole, so that the error of the earliest row is the one reported.
    let results: Vec<Result<T>> = (0..n_queries).into_par_iter().step_by(size).map(run).collect();
    results.into_iter().collect()
}
