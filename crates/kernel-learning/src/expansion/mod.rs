//! Fitted functions f(x) = Σ αᵢ k(xᵢ, x) + b that share their rows xᵢ.

mod terms;

use etalon_core::{Error, OwnedSamples, Progress, Result, Samples};
use etalon_metrics::simd::{dispatch, dot, level};
use rayon::prelude::*;

use crate::Kernel;
use crate::kernel::out_of_range;
use crate::packed::{Packed, TILE, WIDTH};
use terms::{Column, Terms, transpose};

/// One or more fitted functions f(x) = Σ αᵢ k(xᵢ, x) + b on a common set of rows xᵢ.
///
/// With the linear kernel each function is kept as its weight vector: one row, with α = 1.
#[derive(Debug, Clone)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(try_from = "Saved", into = "Saved"))]
pub struct Expansion {
    saved: Saved,
    /// Its rows are in the order of `terms`.
    packed: Option<Packed>,
    terms: Terms,
}

/// One function of an [`Expansion`].
#[derive(Debug, Clone, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct Function {
    /// The positions in [`Expansion::rows`] of the rows that it uses.
    pub rows: Vec<usize>,
    /// The α of each of those rows.
    pub coefficients: Vec<f64>,
    /// b.
    pub intercept: f64,
}

/// All of an expansion but what is rebuilt from it.
#[derive(Debug, Clone)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Saved {
    pub(crate) kernel: Kernel,
    pub(crate) gamma: f64,
    pub(crate) n_features: usize,
    pub(crate) feature_scales: Option<Vec<f64>>,
    pub(crate) rows: OwnedSamples,
    pub(crate) support: Vec<usize>,
    pub(crate) functions: Vec<Function>,
    /// Whether kernel values must be computed in `f64`.
    pub(crate) double_precision: bool,
}

impl Function {
    pub(crate) fn constant(intercept: f64) -> Self {
        Self { intercept, ..Self::default() }
    }

    pub(crate) fn terms(&self) -> impl Iterator<Item = (usize, f64)> + '_ {
        self.rows.iter().copied().zip(self.coefficients.iter().copied())
    }
}

impl Saved {
    /// Keeps those rows of `x` that the functions use, and renumbers them.
    pub(crate) fn new(
        kernel: &Kernel,
        gamma: f64,
        x: Samples<'_>,
        mut functions: Vec<Function>,
    ) -> Result<Self> {
        let mut position = vec![usize::MAX; x.n_rows()];
        functions.iter().flat_map(|function| &function.rows).for_each(|&row| position[row] = 0);
        let support = Vec::from_iter((0..x.n_rows()).filter(|&row| position[row] == 0));
        support.iter().enumerate().for_each(|(at, &row)| position[row] = at);
        for row in functions.iter_mut().flat_map(|function| &mut function.rows) {
            *row = position[*row];
        }
        Ok(Self {
            kernel: kernel.clone(),
            gamma,
            n_features: x.n_features(),
            feature_scales: None,
            rows: kernel.reference(x, &support)?,
            support,
            functions,
            double_precision: false,
        })
    }

    /// Replaces the rows of linear functions, which were measured from `origin`, by their weights.
    pub(crate) fn collapse(mut self, origin: &[f64]) -> Result<Self> {
        let mut weights = vec![0.0; self.functions.len() * self.n_features];
        let all = weights.par_chunks_mut(self.n_features).zip(&mut self.functions).enumerate();
        all.for_each_init(Vec::new, |scratch, (at, (weights, function))| {
            for (row, alpha) in function.terms() {
                let offsets = self.rows.view().row(row, scratch).iter().zip(origin);
                weights.iter_mut().zip(offsets).for_each(|(w, (x, o))| *w += alpha * (x - o));
            }
            let intercept = function.intercept - dot(weights, origin);
            *function = Function { rows: vec![at], coefficients: vec![1.0], intercept };
        });
        let rows = OwnedSamples::from_rows(weights, self.n_features).map_err(|_| out_of_range())?;
        Ok(Self { rows, double_precision: true, ..self })
    }

    fn check(&self) -> Result<()> {
        self.kernel.check(self.gamma)?;
        let rows = self.rows.view();
        if matches!(self.kernel, Kernel::Precomputed) {
            rows.check_features(1)?;
            let columns = 0.0..self.n_features as f64;
            if !rows.values(&mut Vec::new()).iter().all(|row| columns.contains(row)) {
                return Err(Error::Data("a support row is outside the kernel matrix".into()));
            }
        } else {
            rows.check_features(self.n_features)?;
        }
        if let Some(scales) = &self.feature_scales {
            Error::check_weights("feature scales", self.n_features, scales)?;
        }
        if self.functions.is_empty() {
            return Err(Error::Empty("functions"));
        }
        for function in &self.functions {
            Error::check_count("coefficients", function.rows.len(), function.coefficients.len())?;
            if function.rows.iter().any(|&row| row >= rows.n_rows()) {
                return Err(Error::Data("a function uses a row that the model lacks".into()));
            }
            if !function.coefficients.iter().chain([&function.intercept]).all(|v| v.is_finite()) {
                return Err(Error::Data("a coefficient is not a finite number".into()));
            }
        }
        Ok(())
    }
}

impl TryFrom<Saved> for Expansion {
    type Error = Error;

    fn try_from(saved: Saved) -> Result<Self> {
        saved.check()?;
        let rows = saved.rows.view();
        let packed = if saved.double_precision || rows.n_rows() == 0 {
            None
        } else {
            Packed::new(&saved.kernel, saved.gamma, rows)?
        };
        let width = packed.as_ref().map_or(WIDTH, |packed| packed.engine.block_width());
        let terms = Terms::new(&saved.functions, rows.n_rows(), width);
        let reordered = |packed: Packed| match terms.order.is_sorted() {
            true => packed,
            false => packed.select(&terms.order),
        };
        Ok(Self { packed: packed.map(reordered), terms, saved })
    }
}

impl From<Expansion> for Saved {
    fn from(expansion: Expansion) -> Self {
        expansion.saved
    }
}

/// Takes one row's function values, a scratch buffer, and the list to append to.
type Keep<'a, T> = dyn Fn(&[f64], &mut Vec<f64>, &mut Vec<T>) + Sync + 'a;

impl Expansion {
    /// The kernel.
    pub fn kernel(&self) -> &Kernel {
        &self.saved.kernel
    }

    /// Its γ.
    pub fn gamma(&self) -> f64 {
        self.saved.gamma
    }

    /// The number of features that a row must have.
    pub fn n_features(&self) -> usize {
        self.saved.n_features
    }

    /// What each feature is multiplied by before the kernel sees it, if that was learned.
    pub fn feature_scales(&self) -> Option<&[f64]> {
        self.saved.feature_scales.as_deref()
    }

    /// The rows xᵢ, with any feature scales applied. For a precomputed kernel, their numbers.
    pub fn rows(&self) -> Samples<'_> {
        self.saved.rows.view()
    }

    /// The training rows that have a coefficient, ascending: the support vectors. Where rows
    /// repeat much, an SVM gives the first of equal rows the coefficients of all. It is empty for
    /// a model read from LIBSVM, and for linear ridge solved on the features.
    pub fn support(&self) -> &[usize] {
        &self.saved.support
    }

    /// How many training rows can be read out of the model.
    pub fn n_rows_held(&self) -> usize {
        match self.kernel() {
            Kernel::Linear | Kernel::Precomputed => 0,
            _ => self.rows().n_rows(),
        }
    }

    /// The functions.
    pub fn functions(&self) -> &[Function] {
        &self.saved.functions
    }

    /// Each function's value at each row of `x`, row-major.
    ///
    /// # Errors
    /// If the rows have the wrong number of features, or a value overflows.
    pub fn values(&self, x: Samples<'_>) -> Result<Vec<f64>> {
        self.map(x, &|values, _, out| out.extend_from_slice(values))
    }

    /// Keeps what `keep` makes of each row's function values.
    pub(crate) fn map<T: Send>(&self, x: Samples<'_>, keep: &Keep<'_, T>) -> Result<Vec<T>> {
        x.check_features(self.n_features())?;
        let scaled = self.feature_scales().map(|scales| scale_features(x, scales)).transpose()?;
        let x = scaled.as_ref().map_or(x, OwnedSamples::view);
        let n_functions = self.functions().len();
        let blank = |n_rows: usize| vec![Column::default(); n_rows.div_ceil(TILE) * n_functions];
        let finish = |sums: &[Column], n_rows: usize, unit: f64| {
            let (mut kept, mut values) = (Vec::with_capacity(n_rows), vec![0.0; n_functions]);
            let mut scratch = Vec::new();
            for query in 0..n_rows {
                let sums = sums[query / TILE * n_functions..].iter().zip(self.functions());
                for (value, (sums, function)) in values.iter_mut().zip(sums) {
                    *value = sums.0[query % TILE] * unit + function.intercept;
                }
                if !values.iter().fold(true, |all, value| all & value.is_finite()) {
                    return Err(out_of_range());
                }
                keep(&values, &mut scratch, &mut kept);
            }
            Ok(kept)
        };
        let parts: Vec<Result<Vec<T>>> = match &self.packed {
            Some(packed) => packed.engine.scan(x, &Progress::new(), |_, batch| {
                let (mut sums, mut block) = (blank(batch.n_rows()), self.blank_block());
                packed.tiles(packed.shape, batch, 0..self.rows().n_rows(), &mut |tile| {
                    let sums = &mut sums[tile.first / TILE * n_functions..];
                    dispatch!(level(), simd => {
                        transpose(simd, &tile, &mut block);
                        self.terms.add(simd, tile.columns.start, &block, sums);
                    });
                });
                finish(&sums, batch.n_rows(), packed.unit)
            })?,
            None => {
                let parts = (0..x.n_rows()).into_par_iter().step_by(TILE).map(|first| {
                    let queries = x.slice(first..x.n_rows().min(first + TILE));
                    let mut sums = blank(TILE);
                    self.add_in_double(queries, &mut sums)?;
                    finish(&sums, queries.n_rows(), 1.0)
                });
                parts.collect()
            }
        };
        let mut all = Vec::new();
        for part in parts {
            all.append(&mut part?);
        }
        Ok(all)
    }

    fn add_in_double(&self, queries: Samples<'_>, sums: &mut [Column]) -> Result<()> {
        let n_rows = self.rows().n_rows();
        let matrix = self.kernel().matrix(self.gamma(), queries, self.rows())?;
        let mut block = self.blank_block();
        for (at, rows) in self.terms.order.chunks(self.terms.width).enumerate() {
            for (column, &row) in block.iter_mut().zip(rows) {
                column.0.iter_mut().zip(matrix.chunks(n_rows)).for_each(|(out, k)| *out = k[row]);
            }
            dispatch!(level(), simd => self.terms.add(simd, at * self.terms.width, &block, sums));
        }
        Ok(())
    }

    fn blank_block(&self) -> Vec<Column> {
        vec![Column::default(); self.terms.width.min(self.terms.order.len().next_multiple_of(4))]
    }
}

pub(crate) fn scale_features(x: Samples<'_>, scales: &[f64]) -> Result<OwnedSamples> {
    let mut scratch = Vec::new();
    let scaled = x.values(&mut scratch).iter().zip(scales.iter().cycle());
    OwnedSamples::from_rows(scaled.map(|(value, scale)| value * scale).collect(), x.n_features())
}
