//! The covariances that shape each class's window.

use etalon_core::Result;
use etalon_metrics::{Scatter, Whitening};
use nalgebra::DMatrix;

/// The shape of a class's window, on standardised features.
///
/// P is the covariance pooled within classes. S(v) is the class's own covariance with v rows'
/// worth of P mixed in, and r is the number of features.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub enum ClassShape {
    /// 0.95 S(1) + 0.05 I.
    Own,
    /// 0.5 S(1) + 0.5 I.
    Shrunk,
    /// 0.5 P + 0.5 I.
    Pooled,
    /// 0.95 diag S(r) + 0.05 I.
    Diagonal,
    /// I.
    Spherical,
}

/// The scatter of each class, and their pooled covariance.
pub(super) struct Covariances {
    scatters: Vec<Scatter>,
    pooled: DMatrix<f64>,
}

fn freedom(scatter: &Scatter) -> f64 {
    scatter.n_rows.saturating_sub(1) as f64
}

impl Covariances {
    pub(super) fn new(scatters: Vec<Scatter>, width: usize) -> Self {
        let total: f64 = scatters.iter().map(freedom).sum();
        let sum = scatters.iter().fold(DMatrix::zeros(width, width), |sum, one| sum + &one.matrix);
        let pooled = if total > 0.0 { sum / total } else { DMatrix::identity(width, width) };
        Self { scatters, pooled }
    }

    pub(super) fn whitening(&self, shape: ClassShape, class: usize) -> Result<Whitening> {
        let (own, width) = (&self.scatters[class], self.pooled.nrows());
        let mixed = |rows: f64| (&own.matrix + &self.pooled * rows) / (freedom(own) + rows);
        let (share, covariance) = match shape {
            ClassShape::Own => (0.95, mixed(1.0)),
            ClassShape::Shrunk => (0.5, mixed(1.0)),
            ClassShape::Pooled => (0.5, self.pooled.clone()),
            ClassShape::Diagonal => (0.95, DMatrix::from_diagonal(&mixed(width as f64).diagonal())),
            ClassShape::Spherical => (0.0, DMatrix::zeros(width, width)),
        };
        let shrunk = covariance * share + DMatrix::identity(width, width) * (1.0 - share);
        Whitening::from_covariance(own.mean.as_slice(), &shrunk)
    }
}
