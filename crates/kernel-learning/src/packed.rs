//! Kernel values in `f32`: the distance engine's blocks, reshaped while they are in cache.

use std::f64::consts::LOG2_E;
use std::ops::Range;

use etalon_core::{Result, Samples};
use etalon_metrics::engine::{Batch, Engine};
use etalon_metrics::simd::prelude::*;
use etalon_metrics::simd::{decay, dispatch, dot, level};

use crate::Kernel;
use crate::kernel::out_of_range;

/// The most queries in a tile.
pub(crate) const TILE: usize = 12;
/// The most columns in a tile.
pub(crate) const WIDTH: usize = 256;
/// Rows of kernel values are padded to a multiple of this, with finite filler.
pub(crate) const PANEL: usize = 32;

/// Reference rows, ready for a built-in kernel.
#[derive(Debug, Clone)]
pub(crate) struct Packed {
    pub(crate) engine: Engine,
    pub(crate) shape: Shape,
    /// What a value of 1 stands for.
    pub(crate) unit: f64,
    /// The largest squared length of a row, for the polynomial kernel.
    longest: f64,
}

/// What turns the engine's value v into the kernel's.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Shape {
    Unchanged,
    /// 2^(rate × v)
    Decay(f32),
    /// 2^(rate × √v)
    RootDecay(f32),
    Power {
        slope: f32,
        offset: f32,
        degree: u32,
    },
}

/// The values between a few queries and a run of columns.
pub(crate) struct Tile<'a> {
    /// The first query's position in its batch: a multiple of [`TILE`].
    pub(crate) first: usize,
    pub(crate) columns: Range<usize>,
    /// A row for each query, padded to whole panels.
    pub(crate) values: &'a [&'a [f32]],
}

#[repr(align(64))]
pub(crate) struct TileBuffer(pub(crate) [[f32; WIDTH]; TILE]);

impl Tile<'_> {
    /// Each query's position in its batch, and its padded values.
    #[inline(always)]
    pub(crate) fn rows(&self) -> impl Iterator<Item = (usize, &[f32])> {
        (self.first..).zip(self.values.iter().copied())
    }
}

impl TileBuffer {
    /// The rows as they are for a tile of this many columns.
    pub(crate) fn rows(&self, n_columns: usize) -> [&[f32]; TILE] {
        self.0.each_ref().map(|row| &row[..n_columns.next_multiple_of(PANEL)])
    }
}

impl Packed {
    /// `None` for a precomputed or custom kernel.
    pub(crate) fn new(kernel: &Kernel, gamma: f64, rows: Samples<'_>) -> Result<Option<Self>> {
        let (engine, longest) = match (kernel, kernel.metric()) {
            (_, Some(metric)) => (Engine::new(rows, &metric)?, 0.0),
            (Kernel::Linear | Kernel::Polynomial { .. }, _) => {
                let mut scratch = Vec::new();
                let squares = (0..rows.n_rows()).map(|row| {
                    let row = rows.row(row, &mut scratch);
                    dot(row, row)
                });
                (Engine::products(rows)?, squares.fold(0.0, f64::max))
            }
            _ => return Ok(None),
        };
        let mut packed = Self { engine, shape: Shape::Unchanged, unit: 1.0, longest };
        packed.set_gamma(kernel, gamma)?;
        Ok(Some(packed))
    }

    pub(crate) fn set_gamma(&mut self, kernel: &Kernel, gamma: f64) -> Result<()> {
        let scale = self.engine.scale();
        let rate = |rate: f64| -((rate * LOG2_E).min(f32::MAX.into()) as f32);
        (self.shape, self.unit) = match *kernel {
            Kernel::Gaussian => (Shape::Decay(rate(gamma * scale * scale)), 1.0),
            Kernel::Laplace => (Shape::RootDecay(rate(gamma * scale)), 1.0),
            Kernel::LaplaceL1 => (Shape::Decay(rate(gamma * scale)), 1.0),
            Kernel::Polynomial { degree, coef0 } => {
                let zero = self.longest == 0.0 && coef0 == 0.0;
                let base = if zero { 1.0 } else { gamma * self.longest + coef0 };
                let (slope, offset) = (gamma * scale * scale / base, coef0 / base);
                let shape = Shape::Power { slope: slope as f32, offset: offset as f32, degree };
                (shape, base.powi(degree.cast_signed()))
            }
            _ => (Shape::Unchanged, scale * scale),
        };
        self.unit.is_normal().then_some(()).ok_or_else(out_of_range)
    }

    pub(crate) fn select(&self, rows: &[usize]) -> Self {
        Self { engine: self.engine.select(rows), ..*self }
    }

    /// Hands `consume` the values of `shape` between `batch` and `columns`, which start on a panel.
    /// Each column meets its queries in ascending order, and each query its columns.
    pub(crate) fn tiles(
        &self,
        shape: Shape,
        batch: &Batch,
        columns: Range<usize>,
        consume: &mut dyn FnMut(Tile<'_>),
    ) {
        let mut buffer = None;
        self.engine.blocks(batch, columns, |block| {
            let (mut rows, mut end, mut len): ([&[f32]; TILE], _, _) = ([&[]; _], 0, 0);
            for (query, values) in block.whole_panels() {
                (rows[len], end, len) = (values, query + 1, len + 1);
            }
            if !matches!(shape, Shape::Unchanged) {
                let buffer = buffer.get_or_insert_with(|| Box::new(TileBuffer([[0.0; _]; _])));
                dispatch!(level(), simd => for (values, out) in rows[..len].iter().zip(&mut buffer.0) {
                    shape.apply(simd, values, out);
                });
                rows = buffer.rows(block.columns().len());
            }
            consume(Tile { first: end - len, columns: block.columns(), values: &rows[..len] });
        });
    }
}

impl Shape {
    #[inline(always)]
    pub(crate) fn apply<S: Simd>(self, simd: S, values: &[f32], out: &mut [f32]) {
        let pairs = values.chunks_exact(S::f32s::LEN).zip(out.chunks_exact_mut(S::f32s::LEN));
        match self {
            Self::Unchanged => {
                for (values, out) in pairs {
                    S::f32s::from_slice(simd, values).store_slice(out);
                }
            }
            Self::Decay(rate) => {
                for (values, out) in pairs {
                    decay::<S>(S::f32s::from_slice(simd, values), rate).store_slice(out);
                }
            }
            Self::RootDecay(rate) => {
                for (values, out) in pairs {
                    decay::<S>(S::f32s::from_slice(simd, values).sqrt(), rate).store_slice(out);
                }
            }
            Self::Power { slope, offset, degree } => {
                for (values, out) in pairs {
                    let base = S::f32s::from_slice(simd, values).mul_add(slope, offset);
                    let mut power = base;
                    for _ in 1..degree {
                        power *= base;
                    }
                    power.store_slice(out);
                }
            }
        }
    }
}
