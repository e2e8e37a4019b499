//! The kernels that a user can choose, and their values in `f64`.

use std::fmt::Debug;
use std::sync::Arc;

use etalon_core::{Error, OwnedSamples, Result, Samples, sample_rows};
use etalon_metrics::simd::{dispatch, dot, level};
use etalon_metrics::{Metric, pairwise};

/// How alike two rows x and z are. γ is the `gamma` of the method that uses the kernel.
#[derive(Debug, Clone)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub enum Kernel {
    /// x·z.
    Linear,
    /// (γ x·z + `coef0`) to the power of `degree`.
    Polynomial {
        /// From 1 to 64.
        degree: u32,
        /// At least 0.
        coef0: f64,
    },
    /// exp(−γ |x − z|²).
    Gaussian,
    /// exp(−γ |x − z|), on the Euclidean distance: γ is 1 over the bandwidth.
    Laplace,
    /// exp(−γ Σ |xⱼ − zⱼ|), which scikit-learn calls `laplacian`.
    LaplaceL1,
    /// Each row holds its kernel values against all training rows, so the training rows form a
    /// symmetric, positive semidefinite matrix.
    Precomputed,
    /// A kernel of your own. A model that uses one cannot be saved: serialising it is an error.
    #[cfg_attr(feature = "serde", serde(skip))]
    Custom(Arc<dyn KernelFunction>),
}

/// A symmetric, positive semidefinite kernel of your own, for [`Kernel::Custom`].
pub trait KernelFunction: Debug + Send + Sync {
    /// Writes to `out` the kernel's value between `query` and each of the row-major `rows`. An
    /// infinite or NaN result becomes an error.
    fn values(&self, query: &[f64], rows: &[f64], out: &mut [f64]);
}

impl Kernel {
    /// Whether the kernel depends on γ.
    pub fn has_gamma(&self) -> bool {
        self.metric().is_some() || matches!(self, Self::Polynomial { .. })
    }

    /// The γ that is used when none is given: for the Laplace kernels, 1 over twice the median
    /// distance between unequal rows; otherwise 1 / (features × the variance of all values), which
    /// scikit-learn calls `"scale"`. It is 1 if the rows do not vary or the kernel has no γ.
    ///
    /// # Errors
    /// If there are no rows, or their scale is so extreme that γ is out of the range of `f64`.
    pub fn default_gamma(&self, x: Samples<'_>) -> Result<f64> {
        x.check_training(x.n_rows())?;
        let gamma = match (self, self.metric()) {
            (Self::Gaussian | Self::Polynomial { .. }, _) => {
                variance(x).map(|variance| (x.n_features() as f64 * variance).recip())
            }
            (_, Some(metric)) => median_distance(x, &metric)?.map(|median| 0.5 / median),
            (_, None) => None,
        };
        gamma.map_or(Ok(1.0), |gamma| gamma.is_normal().then_some(gamma).ok_or_else(out_of_range))
    }

    /// The distance of which the kernel is a function, if there is one.
    pub(crate) fn metric(&self) -> Option<Metric> {
        match self {
            Self::Gaussian | Self::Laplace => Some(Metric::Euclidean),
            Self::LaplaceL1 => Some(Metric::Manhattan),
            _ => None,
        }
    }

    pub(crate) fn check(&self, gamma: f64) -> Result<()> {
        if let Self::Polynomial { degree, coef0 } = self {
            if !(1..=64).contains(degree) {
                return Err(Error::parameter("degree", "between 1 and 64", degree));
            }
            Error::check_not_negative("coef0", *coef0)?;
        }
        Error::check_positive("gamma", gamma)
    }

    /// The given training rows as [`Kernel::matrix`] takes them. A precomputed kernel knows a row
    /// by its number alone.
    pub(crate) fn reference(&self, x: Samples<'_>, rows: &[usize]) -> Result<OwnedSamples> {
        match self {
            Self::Precomputed => {
                OwnedSamples::from_rows(rows.iter().map(|&row| row as f64).collect(), 1)
            }
            _ => Ok(x.select(rows)),
        }
    }

    /// The row-major values between each of `queries` and each of `reference`.
    pub(crate) fn matrix(
        &self,
        gamma: f64,
        queries: Samples<'_>,
        reference: Samples<'_>,
    ) -> Result<Vec<f64>> {
        if reference.n_rows() == 0 {
            return Ok(Vec::new());
        }
        if let Some(metric) = self.metric() {
            let mut values = pairwise(queries, reference, &metric)?;
            let squared = matches!(self, Self::Gaussian);
            for value in &mut values {
                *value = (-gamma * *value * if squared { *value } else { 1.0 }).exp();
            }
            return Ok(values);
        }
        let (mut query_scratch, mut scratch) = (Vec::new(), Vec::new());
        let rows = reference.values(&mut scratch);
        let mut values = vec![0.0; queries.n_rows() * reference.n_rows()];
        for (i, out) in values.chunks_exact_mut(reference.n_rows()).enumerate() {
            let query = queries.row(i, &mut query_scratch);
            match self {
                Self::Custom(function) => function.values(query, rows, out),
                Self::Precomputed => {
                    out.iter_mut().zip(rows).for_each(|(out, &row)| *out = query[row as usize]);
                }
                _ => dispatch!(level(), _ => {
                    for (out, row) in out.iter_mut().zip(rows.chunks_exact(query.len())) {
                        *out = dot(query, row);
                    }
                }),
            }
        }
        if let Self::Polynomial { degree, coef0 } = self {
            values.iter_mut().for_each(|v| *v = (gamma * *v + coef0).powi(degree.cast_signed()));
        }
        match values.iter().find(|value| !value.is_finite()) {
            Some(value) if matches!(self, Self::Custom(_)) => {
                Err(Error::parameter("a kernel value", "finite", value))
            }
            Some(_) => Err(out_of_range()),
            None => Ok(values),
        }
    }
}

pub(crate) fn out_of_range() -> Error {
    Error::Data("the values are too large or too small for this kernel; standardise them".into())
}

/// The variance of all values together, unless they are all equal.
fn variance(x: Samples<'_>) -> Option<f64> {
    let (mut scratch, mut offsets) = (Vec::new(), Vec::new());
    let (first, ones) = (x.row(0, &mut scratch)[0], vec![1.0; x.n_features()]);
    let (mut sum, mut squares, mut varies) = (0.0, 0.0, false);
    dispatch!(level(), _ => for row in 0..x.n_rows() {
        offsets.clear();
        offsets.extend(x.row(row, &mut scratch).iter().map(|value| value - first));
        varies = varies || offsets.iter().any(|&offset| offset != 0.0);
        sum += dot(&offsets, &ones);
        squares += dot(&offsets, &offsets);
    });
    let count = (x.n_rows() * x.n_features()) as f64;
    varies.then(|| (squares / count - (sum / count).powi(2)).abs())
}

/// The median distance among the unequal rows of a fixed sample.
fn median_distance(x: Samples<'_>, metric: &Metric) -> Result<Option<f64>> {
    // Among very many features distances cost more and vary less, so fewer rows do.
    let count = ((1 << 20) / x.n_features()).clamp(64, 256);
    let sample = x.select(&sample_rows(x.n_rows(), count, 0));
    let mut distances = pairwise(sample.view(), sample.view(), metric)?;
    distances.retain(|&distance| distance > 0.0);
    let middle = distances.len() / 2;
    Ok((middle > 0).then(|| *distances.select_nth_unstable_by(middle, f64::total_cmp).1))
}
