//! The distances that a user can choose.

use std::fmt::{self, Debug};
use std::sync::Arc;

use etalon_core::{Result, Samples};

use crate::{Whitening, pairwise};

/// How far apart two rows are. With u the absolute difference in one feature:
#[derive(Debug, Clone, Default)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub enum Metric {
    /// The root of the sum of u².
    #[default]
    Euclidean,
    /// The sum of u.
    Manhattan,
    /// The largest u.
    Chebyshev,
    /// (Σ w uᵖ)^(1/p). Below p = 1 the triangle inequality fails; searches stay exact.
    Minkowski {
        /// Above 0. Infinity gives the largest u among the features whose weight is above 0.
        p: f64,
        /// One weight w per feature, at least 0; `None` weighs each by 1.
        weights: Option<Vec<f64>>,
    },
    /// 1 minus the cosine of the angle. A row of zeros is at 0 from its like and at 1 from others.
    Cosine,
    /// The number (not the fraction) of features that differ. Features must be 0 or 1.
    Hamming,
    /// The Euclidean distance after whitening.
    Mahalanobis(Whitening),
    /// A distance of your own. A model that uses one cannot be saved: serialising it is an error.
    #[cfg_attr(feature = "serde", serde(skip))]
    Custom(Arc<dyn Distance>),
}

/// A distance of your own, for [`Metric::Custom`]. It need not obey the triangle inequality.
pub trait Distance: Debug + Send + Sync {
    /// Writes to `out` the distance from `query` to each of the row-major `rows`. A negative,
    /// infinite or NaN result becomes an error.
    fn distances(&self, query: &[f64], rows: &[f64], out: &mut [f64]);
}

impl Metric {
    /// The Minkowski distance of order `p` without weights.
    pub fn minkowski(p: f64) -> Self {
        Self::Minkowski { p, weights: None }
    }

    /// The distance between two rows, with the same bits that searches and matrices report.
    ///
    /// # Errors
    /// If the rows differ in length, are not finite or do not suit the metric's parameters.
    pub fn distance(&self, a: &[f64], b: &[f64]) -> Result<f64> {
        let (a, b) = (Samples::from_rows(a, a.len())?, Samples::from_rows(b, b.len())?);
        Ok(pairwise(a, b, self)?[0])
    }
}

impl fmt::Display for Metric {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Euclidean => "Euclidean",
            Self::Manhattan => "Manhattan",
            Self::Chebyshev => "Chebyshev",
            Self::Minkowski { p, weights: None } => return write!(f, "Minkowski (p = {p})"),
            Self::Minkowski { p, .. } => return write!(f, "weighted Minkowski (p = {p})"),
            Self::Cosine => "cosine",
            Self::Hamming => "Hamming",
            Self::Mahalanobis(_) => "Mahalanobis",
            Self::Custom(_) => "custom",
        })
    }
}
