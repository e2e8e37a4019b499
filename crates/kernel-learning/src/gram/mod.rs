//! The kernel matrix of some training rows: never held whole, but computed where it is needed.

mod cache;

use std::ops::Range;
use std::sync::Arc;

use etalon_core::{Error, OwnedSamples, Result, Samples, Standardiser};
use etalon_metrics::engine::Batch;
use etalon_metrics::simd::{dispatch, dot, level};
use rayon::prelude::*;

use crate::Kernel;
use crate::expansion::{Expansion, Function, Saved};
use crate::kernel::out_of_range;
use crate::packed::{Packed, Shape, TILE, Tile, TileBuffer, WIDTH};
pub(crate) use cache::{Cache, Reuse};

/// Its entries are `f32`, in units of [`Gram::unit`].
#[derive(Clone)]
pub(crate) struct Gram<'a> {
    kernel: Kernel,
    gamma: f64,
    x: Samples<'a>,
    /// The row of `x` at each position.
    rows: Vec<usize>,
    source: Source,
    linear: Option<Arc<Centred>>,
    /// For each row of `x` that takes part, k(x, x), or x·x for the polynomial kernel. It is empty
    /// where the diagonal is 1.
    squares: Arc<[f64]>,
}

#[derive(Clone)]
enum Source {
    Packed(Packed),
    Double { reference: OwnedSamples, unit: f64 },
}

/// The rows of a linear problem, measured from an origin among them so that products do not cancel.
struct Centred {
    origin: Vec<f64>,
    rows: OwnedSamples,
}

/// Some of the matrix's rows, ready to be computed.
pub(crate) enum Queries {
    Packed(Batch),
    Double(OwnedSamples),
}

impl<'a> Gram<'a> {
    /// The matrix of the given rows of `x`. With `movable`, the problem does not depend on where
    /// the origin of a linear kernel is.
    pub(crate) fn new(
        kernel: &Kernel,
        gamma: f64,
        x: Samples<'a>,
        rows: Vec<usize>,
        movable: bool,
    ) -> Result<Self> {
        let linear = matches!(kernel, Kernel::Linear).then(|| Centred::new(x, movable));
        let linear = linear.transpose()?.map(Arc::new);
        let all = linear.as_ref().map_or(x, |centred| centred.rows.view());
        let reference = kernel.reference(all, &rows)?;
        let mut squares = Vec::new();
        if kernel.metric().is_none() {
            squares.resize(x.n_rows(), 0.0);
            let plain = if kernel.has_gamma() { &Kernel::Linear } else { kernel };
            for (at, &row) in rows.iter().enumerate() {
                let (query, itself) = (all.slice(row..row + 1), reference.view().slice(at..at + 1));
                squares[row] = plain.matrix(gamma, query, itself)?[0];
            }
        }
        let source = match Packed::new(kernel, gamma, reference.view())? {
            Some(packed) => Source::Packed(packed),
            None => {
                let largest = squares.iter().fold(0.0, |largest, value| value.abs().max(largest));
                Source::Double { reference, unit: if largest.is_normal() { largest } else { 1.0 } }
            }
        };
        Ok(Self { kernel: kernel.clone(), gamma, x, rows, source, linear, squares: squares.into() })
    }

    pub(crate) fn is_linear(&self) -> bool {
        self.linear.is_some()
    }

    /// The diagonal, to within the rounding of the entries.
    pub(crate) fn diagonal(&self) -> impl Iterator<Item = f32> {
        self.rows.iter().map(|&row| match (self.squares.get(row), &self.kernel) {
            (None, _) => 1.0,
            (Some(square), &Kernel::Polynomial { degree, coef0 }) => {
                ((self.gamma * square + coef0).powi(degree.cast_signed()) / self.unit()) as f32
            }
            (Some(value), _) => (value / self.unit()) as f32,
        })
    }

    pub(crate) fn len(&self) -> usize {
        self.rows.len()
    }

    /// The row of the training data at each position.
    pub(crate) fn rows(&self) -> &[usize] {
        &self.rows
    }

    /// What an entry of 1 stands for.
    pub(crate) fn unit(&self) -> f64 {
        match &self.source {
            Source::Packed(packed) => packed.unit,
            Source::Double { unit, .. } => *unit,
        }
    }

    /// Roughly the work of computing one entry, in multiplications.
    pub(crate) fn cost(&self) -> usize {
        const EXPONENTIAL: usize = 10;
        const WITHOUT_VECTORS: usize = 200;
        match &self.source {
            Source::Packed(_) => self.x.n_features() + EXPONENTIAL,
            Source::Double { .. } => WITHOUT_VECTORS,
        }
    }

    /// Whether computing an entry again takes longer than finding fresh memory to keep it in.
    pub(crate) fn is_costly(&self) -> bool {
        self.cost() > 100
    }

    pub(crate) fn set_gamma(&mut self, gamma: f64) -> Result<()> {
        self.gamma = gamma;
        match &mut self.source {
            Source::Packed(packed) => packed.set_gamma(&self.kernel, gamma),
            Source::Double { .. } => Ok(()),
        }
    }

    /// The matrix of the rows at the given positions. It has the same entries for them.
    pub(crate) fn select(&self, positions: &[usize]) -> Self {
        let source = match &self.source {
            Source::Packed(packed) => Source::Packed(packed.select(positions)),
            Source::Double { reference, unit } => {
                Source::Double { reference: reference.view().select(positions), unit: *unit }
            }
        };
        let rows = positions.iter().map(|&at| self.rows[at]).collect();
        Self {
            kernel: self.kernel.clone(),
            rows,
            source,
            linear: self.linear.clone(),
            squares: Arc::clone(&self.squares),
            ..*self
        }
    }

    /// Queries serve this matrix and all that are selected from it.
    pub(crate) fn queries(&self, positions: &[usize]) -> Queries {
        match &self.source {
            Source::Packed(packed) => Queries::Packed(packed.engine.batch_of(positions)),
            Source::Double { .. } => {
                let rows = Vec::from_iter(positions.iter().map(|&at| self.rows[at]));
                Queries::Double(self.x.select(&rows))
            }
        }
    }

    /// What turns the values that do not depend on γ into entries.
    pub(crate) fn shape(&self) -> Shape {
        match &self.source {
            Source::Packed(packed) => packed.shape,
            Source::Double { .. } => Shape::Unchanged,
        }
    }

    /// As [`Packed::tiles`], for any kernel.
    pub(crate) fn tiles(
        &self,
        shape: Shape,
        queries: &Queries,
        columns: Range<usize>,
        consume: &mut dyn FnMut(Tile<'_>),
    ) -> Result<()> {
        match (&self.source, queries) {
            (Source::Packed(packed), Queries::Packed(batch)) => {
                packed.tiles(shape, batch, columns, consume);
            }
            (Source::Double { reference, unit }, Queries::Double(all)) => {
                let (all, mut buffer) = (all.view(), TileBuffer([[0.0; _]; _]));
                for columns in runs(columns, WIDTH) {
                    for queries in runs(0..all.n_rows(), TILE) {
                        let rows = reference.view().slice(columns.clone());
                        let values =
                            self.kernel.matrix(self.gamma, all.slice(queries.clone()), rows)?;
                        for (out, values) in buffer.0.iter_mut().zip(values.chunks(columns.len())) {
                            out.iter_mut()
                                .zip(values)
                                .for_each(|(out, v)| *out = (v / unit) as f32);
                        }
                        let values = &buffer.rows(columns.len())[..queries.len()];
                        consume(Tile { first: queries.start, columns: columns.clone(), values });
                    }
                }
            }
            _ => return Err(Error::Data("the queries are another matrix's".into())),
        }
        Ok(())
    }

    /// For the linear kernel, subtracts Σ step × row from `gradient` by way of the weight vector.
    fn subtract_linear(&self, centred: &Centred, steps: &[(usize, f64)], gradient: &mut [f64]) {
        let (width, unit) = (self.x.n_features(), self.unit());
        let mut unused = Vec::new();
        let values = centred.rows.view().values(&mut unused);
        let row = |row: usize| &values[row * width..][..width];
        let mut weights = vec![0.0; width];
        for &(at, step) in steps {
            weights.iter_mut().zip(row(self.rows[at])).for_each(|(w, x)| *w += step / unit * x);
        }
        let run = (1_usize << 17).div_ceil(width);
        gradient[..self.len()].par_chunks_mut(run).zip(self.rows.par_chunks(run)).for_each(
            |(gradient, rows)| {
                dispatch!(level(), _ => for (gradient, &at) in gradient.iter_mut().zip(rows) {
                    *gradient -= dot(&weights, row(at));
                });
            },
        );
    }

    /// Turns functions on the rows of the training data into a model.
    pub(crate) fn expansion(&self, gamma: f64, functions: Vec<Function>) -> Result<Expansion> {
        let saved = Saved::new(&self.kernel, gamma, self.x, functions)?;
        match &self.linear {
            Some(centred) => saved.collapse(&centred.origin)?.try_into(),
            None => saved.try_into(),
        }
    }
}

impl Centred {
    fn new(x: Samples<'_>, movable: bool) -> Result<Self> {
        let origin = linear_origin(x, movable)?;
        Ok(Self { rows: centre(x, &origin)?, origin })
    }
}

/// The rows as measured from `origin`, in `f64`.
pub(crate) fn centre(x: Samples<'_>, origin: &[f64]) -> Result<OwnedSamples> {
    let mut values = x.values(&mut Vec::new()).to_vec();
    values.iter_mut().zip(origin.iter().cycle()).for_each(|(value, origin)| *value -= origin);
    OwnedSamples::from_rows(values, x.n_features()).map_err(|_| out_of_range())
}

/// The point from which a linear kernel measures the rows: their mean, if it is `movable`.
pub(crate) fn linear_origin(x: Samples<'_>, movable: bool) -> Result<Vec<f64>> {
    Ok(if movable { Standardiser::fit(x)?.means().to_vec() } else { vec![0.0; x.n_features()] })
}

/// Cuts a range into runs of `len`, and a shorter last one.
pub(crate) fn runs(all: Range<usize>, len: usize) -> impl Iterator<Item = Range<usize>> {
    all.clone().step_by(len).map(move |start| start..all.end.min(start + len))
}
