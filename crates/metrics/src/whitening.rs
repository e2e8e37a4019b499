//! Covariances, their shrinkage, and the linear map that makes them the identity.

use etalon_core::{Error, Labels, OwnedSamples, Result, Samples, Standardiser};
use nalgebra::{DMatrix, DVector};
use rayon::prelude::*;

use crate::simd::{dispatch, level};

/// The mean of some rows, and the sum of the outer products of their deviations from it.
#[derive(Debug, Clone, PartialEq)]
pub struct Scatter {
    /// The number of rows.
    pub n_rows: usize,
    /// Their mean; zeros if there are none.
    pub mean: DVector<f64>,
    /// Divided by `n_rows - 1`, this is the sample covariance.
    pub matrix: DMatrix<f64>,
}

impl Scatter {
    /// The most features that a covariance may have: it takes their square in memory.
    pub const MAX_FEATURES: usize = 4096;

    /// Measures the rows.
    ///
    /// # Errors
    /// If there are more than [`Scatter::MAX_FEATURES`] features, or the squares overflow.
    pub fn new(x: Samples<'_>) -> Result<Self> {
        const ROWS_PER_PRODUCT: usize = 256;
        let (n_rows, width) = (x.n_rows(), x.n_features());
        if width > Self::MAX_FEATURES {
            let limit = format_args!("at most {} for a covariance", Self::MAX_FEATURES);
            return Err(Error::parameter("the number of features", limit, width));
        }
        let (mut mean, mut matrix) = (DVector::zeros(width), DMatrix::zeros(width, width));
        if n_rows > 0 {
            mean.copy_from_slice(Standardiser::fit(x)?.means());
        }
        let mut scratch = Vec::new();
        for first in (0..n_rows).step_by(ROWS_PER_PRODUCT) {
            let rows = x.slice(first..n_rows.min(first + ROWS_PER_PRODUCT));
            let mut block =
                DMatrix::from_column_slice(width, rows.n_rows(), rows.values(&mut scratch));
            block.column_iter_mut().for_each(|mut row| row -= &mean);
            matrix.gemm(1.0, &block, &block.transpose(), 1.0);
        }
        if !matrix.iter().all(|value| value.is_finite()) {
            return Err(Error::Data("the covariance overflows; standardise the features".into()));
        }
        Ok(Self { n_rows, mean, matrix })
    }

    /// The scatter of each class about its own mean.
    ///
    /// # Errors
    /// As [`Scatter::new`], and unless each row has a label.
    pub fn by_class(x: Samples<'_>, labels: &Labels) -> Result<Vec<Self>> {
        x.check_training(labels.n_rows())?;
        labels.rows_by_class().par_iter().map(|rows| Self::new(x.select(rows).view())).collect()
    }
}

/// The map z = R⁻¹(x − mean), where R R' is a covariance. Euclidean distances between mapped rows
/// are Mahalanobis distances.
#[derive(Debug, Clone, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(remote = "Self"))]
pub struct Whitening {
    mean: Vec<f64>,
    /// The lower triangular R⁻¹, column by column.
    inverse_root: Vec<f64>,
}

etalon_core::checked_serde!(Whitening);

impl Whitening {
    /// Whitens by the rows' covariance (divisor n), with the correlations shrunk toward 0 by the
    /// oracle approximating rule, so that it also works with fewer rows than features. The
    /// features' units do not matter.
    ///
    /// # Errors
    /// If there are no rows, or more than [`Scatter::MAX_FEATURES`] features.
    pub fn fit(x: Samples<'_>) -> Result<Self> {
        let standardiser = Standardiser::fit(x)?;
        let (n, width) = (x.n_rows() as f64, x.n_features() as f64);
        let mut correlation = Scatter::new(standardiser.transform(x)?.view())?.matrix / n;
        correlation.fill_diagonal(1.0);
        let squares = correlation.norm_squared();
        let shrinkage =
            ((squares + width * width) / ((n + 1.0) * (squares - width))).abs().min(1.0);
        correlation *= 1.0 - shrinkage;
        correlation.fill_diagonal(1.0);

        let mut whitening = Self::from_covariance(standardiser.means(), &correlation)?;
        let columns = whitening.inverse_root.chunks_mut(x.n_features());
        for (column, &deviation) in columns.zip(standardiser.deviations()) {
            if deviation > 0.0 {
                column.iter_mut().for_each(|value| *value /= deviation);
            }
        }
        whitening.check()?;
        Ok(whitening)
    }

    /// Whitens by a given covariance, of which the lower triangle is read.
    ///
    /// # Errors
    /// Unless the covariance is positive definite and matches `mean` in size.
    pub fn from_covariance(mean: &[f64], covariance: &DMatrix<f64>) -> Result<Self> {
        Error::check_count("covariance rows", mean.len(), covariance.nrows())?;
        Error::check_count("covariance columns", mean.len(), covariance.ncols())?;
        let identity = DMatrix::identity(mean.len(), mean.len());
        let inverse_root = (covariance.clone().cholesky())
            .and_then(|root| root.l_dirty().solve_lower_triangular(&identity))
            .ok_or_else(|| Error::Data("the covariance is not positive definite".into()))?;
        let whitening = Self { mean: mean.to_vec(), inverse_root: inverse_root.data.into() };
        whitening.check()?;
        Ok(whitening)
    }

    fn check(&self) -> Result<()> {
        let width = self.mean.len();
        Samples::from_rows(&self.mean, width)?;
        Error::check_count("whitening factors", width * width, self.inverse_root.len())?;
        if self.inverse_root.iter().all(|v| v.is_finite()) && self.log_determinant().is_finite() {
            Ok(())
        } else {
            Err(Error::Data("the covariance is too near singular to invert".into()))
        }
    }

    /// The number of features that it maps.
    pub fn n_features(&self) -> usize {
        self.mean.len()
    }

    /// The natural logarithm of the covariance's determinant.
    pub fn log_determinant(&self) -> f64 {
        let diagonal = self.inverse_root.iter().step_by(self.mean.len() + 1);
        -2.0 * diagonal.map(|value| value.ln()).sum::<f64>()
    }

    /// Whitens rows. A row's result does not depend on the other rows.
    ///
    /// # Errors
    /// If the rows have the wrong number of features, or a whitened value overflows.
    pub fn transform(&self, x: Samples<'_>) -> Result<OwnedSamples> {
        let width = self.n_features();
        x.check_features(width)?;
        let mut values = vec![0.0; x.n_rows() * width];
        let rows = values.par_chunks_mut(width).with_min_len(128).enumerate();
        rows.for_each_init(Vec::new, |scratch, (i, out)| {
            dispatch!(level(), _ => self.whiten(x.row(i, scratch), out));
        });
        OwnedSamples::from_rows(values, width)
    }

    #[inline(always)]
    fn whiten(&self, row: &[f64], out: &mut [f64]) {
        for (j, column) in self.inverse_root.chunks_exact(row.len()).enumerate() {
            let deviation = row[j] - self.mean[j];
            // Whole vectors are faster than starting at the diagonal; above it are zeros.
            let start = j / 8 * 8;
            for (out, factor) in out[start..].iter_mut().zip(&column[start..]) {
                *out += deviation * factor;
            }
        }
    }
}
