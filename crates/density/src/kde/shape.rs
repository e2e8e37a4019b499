//! The window's shape, and the change of coordinates that makes it round.

use etalon_core::{OwnedSamples, Result, Samples, Standardiser};
use etalon_metrics::{Scatter, Whitening};
use nalgebra::{DMatrix, DVector};

use crate::weights::Shares;

/// Correlations are shrunk if the others explain all but this share of some feature's variance.
const SINGULAR: f64 = 1e-10;

/// The shape of the window.
///
/// Every shape has determinant 1, so the bandwidth is always in the units of the features: it is
/// the geometric mean of the window's widths along its axes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub enum Shape {
    /// Equally wide in every direction.
    Spherical,
    /// Stretched along each feature by its standard deviation. A constant feature gets the
    /// geometric mean of the others'.
    Diagonal,
    /// Shaped like the rows' covariance. If that is singular, the correlations of n rows of r
    /// features are multiplied by n / (n + r).
    Full,
}

/// A linear map of determinant 1, after which the window is spherical.
#[derive(Debug, Clone)]
pub(super) struct Geometry {
    /// The rows' standard deviation after the map.
    pub(super) spread: f64,
    /// Each feature's centre and divisor.
    scaling: Option<Vec<(f64, f64)>>,
    /// What removes the correlations, and its inverse.
    correlation: Option<(Whitening, DMatrix<f64>)>,
}

impl Geometry {
    pub(super) fn fit(shape: Shape, x: Samples<'_>, shares: &Shares) -> Result<Self> {
        let standardiser = Standardiser::fit(x)?;
        let (mut scratch, width) = (Vec::new(), x.n_features());
        let mut deviations = standardiser.deviations().to_vec();
        if shares.unequal().is_some() {
            let values = x.values(&mut scratch);
            let column = |j: usize| Vec::from_iter(values[j..].iter().step_by(width).copied());
            deviations = (0..width).map(|j| shares.deviation(&column(j))).collect();
        }
        let largest = deviations.iter().copied().fold(0.0, f64::max);
        let mut geometry = Self { spread: 0.0, scaling: None, correlation: None };
        if largest == 0.0 {
            return Ok(geometry);
        }
        let mut spread;
        if shape == Shape::Spherical {
            let squares: f64 = deviations.iter().map(|sd| (sd / largest).powi(2)).sum();
            spread = largest * (squares / width as f64).sqrt();
        } else {
            let logs = deviations.iter().filter(|&&sd| sd > 0.0).map(|sd| sd.ln());
            spread = (logs.clone().sum::<f64>() / logs.count() as f64).exp();
            let divisors = deviations.iter().map(|&sd| if sd > 0.0 { sd / spread } else { 1.0 });
            geometry.scaling = Some(standardiser.means().iter().copied().zip(divisors).collect());
        }
        if shape == Shape::Full && width > 1 {
            let (whitening, root, size) = decorrelate(standardiser.transform(x)?.view(), shares)?;
            geometry.correlation = Some((whitening, root));
            spread *= size;
        }
        Ok(Self { spread: spread * shares.unbiasing().sqrt(), ..geometry })
    }

    /// The mapped rows, or `None` if the map changes nothing.
    pub(super) fn map(&self, x: Samples<'_>) -> Result<Option<OwnedSamples>> {
        let Some(scaling) = &self.scaling else { return Ok(None) };
        let mut scratch = Vec::new();
        let values = x.values(&mut scratch).iter().zip(scaling.iter().cycle());
        let scaled = values.map(|(value, (centre, divisor))| (value - centre) / divisor).collect();
        let scaled = OwnedSamples::from_rows(scaled, x.n_features())?;
        match &self.correlation {
            None => Ok(Some(scaled)),
            Some((whitening, _)) => whitening.transform(scaled.view()).map(Some),
        }
    }

    /// Takes a displacement back to the features' coordinates.
    pub(super) fn unmap(&self, step: &mut [f64]) {
        if let Some((_, root)) = &self.correlation {
            step.copy_from_slice((root * DVector::from_column_slice(step)).as_slice());
        }
        for (step, (_, divisor)) in step.iter_mut().zip(self.scaling.iter().flatten()) {
            *step *= divisor;
        }
    }
}

/// The whitening and the Cholesky root of the correlations at determinant 1, and the factor by
/// which that root was divided.
fn decorrelate(x: Samples<'_>, shares: &Shares) -> Result<(Whitening, DMatrix<f64>, f64)> {
    let width = x.n_features();
    let covariance = covariance(x, shares)?;
    let deviations = covariance.diagonal().map(|v| v.sqrt().max(f64::MIN_POSITIVE));
    let correlations = |shrink: f64| {
        DMatrix::from_fn(width, width, |i, j| match i == j {
            true => 1.0,
            false => shrink * covariance[(i, j)] / deviations[i] / deviations[j],
        })
    };
    let root_of = |matrix: DMatrix<f64>| matrix.cholesky().map(|root| root.unpack());
    let n = shares.effective_rows();
    let root = root_of(correlations(1.0))
        .filter(|root| root.diagonal().min().powi(2) > SINGULAR)
        .or_else(|| root_of(correlations(n / (n + width as f64))))
        .unwrap_or_else(|| correlations(0.0));
    let size = root.diagonal().map(f64::ln).mean().exp();
    let root = root / size;
    Ok((Whitening::from_covariance(&vec![0.0; width], &(&root * root.transpose()))?, root, size))
}

/// The weighted covariance, up to a factor.
fn covariance(x: Samples<'_>, shares: &Shares) -> Result<DMatrix<f64>> {
    let Some(shares) = shares.unequal() else { return Ok(Scatter::new(x)?.matrix) };
    let mut rows =
        DMatrix::from_column_slice(x.n_features(), x.n_rows(), x.values(&mut Vec::new()));
    let mean = &rows * DVector::from_column_slice(shares);
    for (mut row, share) in rows.column_iter_mut().zip(shares) {
        row -= &mean;
        row *= share.sqrt();
    }
    let scatter = Scatter::new(Samples::from_rows(rows.as_slice(), x.n_features())?)?;
    Ok(scatter.matrix + &scatter.mean * scatter.mean.transpose() * x.n_rows() as f64)
}
