//! The bump that is placed on each row.

use std::f64::consts::{PI, SQRT_2, TAU};

use etalon_core::{Error, Result};
use etalon_metrics::simd::{dispatch, exp_each, level};
use rand::Rng;
use rand_distr::{Distribution, Gamma, StandardNormal};
use statrs::function::erf::erfc;
use statrs::function::gamma::ln_gamma;

/// This many distances stay in the first-level cache between the steps of weighing them.
pub(crate) const RUN: usize = 512;

/// How a row's weight falls with u, its distance divided by the bandwidth.
///
/// The three compact windows are 0 from u = 1 on, so their bandwidth is a radius.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub enum Window {
    /// exp(−u²/2).
    #[default]
    Gaussian,
    /// 1 − u²; compact.
    Epanechnikov,
    /// 1 − u; compact.
    Triangular,
    /// 1; compact.
    Uniform,
    /// exp(−u).
    Exponential,
}

impl Window {
    #[inline(always)]
    fn compact_height(self, u: f64) -> f64 {
        let inside = match self {
            Self::Epanechnikov => 1.0 - u * u,
            Self::Triangular => 1.0 - u,
            _ => 1.0,
        };
        if u < 1.0 { inside } else { 0.0 }
    }

    /// Turns distances into weights, divided by a factor that keeps the weight at `nearest` from
    /// underflowing. No distance is below that.
    pub(crate) fn weigh(self, distances: &mut [f64], nearest: f64, bandwidth: f64) {
        let lead = nearest / bandwidth;
        let gaussian = |distance: f64| {
            let excess = (distance - nearest) / bandwidth;
            if distance <= nearest { 0.0 } else { -excess * (excess / 2.0 + lead) }
        };
        let exponential = |distance: f64| {
            if distance <= nearest { 0.0 } else { (nearest - distance) / bandwidth }
        };
        for run in distances.chunks_mut(RUN) {
            dispatch!(level(), _ => match self {
                Self::Gaussian => run.iter_mut().for_each(|d| *d = gaussian(*d)),
                Self::Exponential => run.iter_mut().for_each(|d| *d = exponential(*d)),
                _ => run.iter_mut().for_each(|d| *d = self.compact_height(*d / bandwidth)),
            });
            if matches!(self, Self::Gaussian | Self::Exponential) {
                exp_each(run);
            }
        }
    }

    /// The logarithm of the factor that [`Window::weigh`] divides by.
    pub(crate) fn log_factor(self, nearest: f64, bandwidth: f64) -> f64 {
        match self {
            Self::Gaussian => -(nearest / bandwidth).powi(2) / 2.0,
            Self::Exponential => -nearest / bandwidth,
            _ => 0.0,
        }
    }

    /// The logarithm of the window's integral over all space.
    pub(crate) fn log_volume(self, n_features: usize, bandwidth: f64) -> f64 {
        let r = n_features as f64;
        let ball = || r / 2.0 * PI.ln() - ln_gamma(r / 2.0 + 1.0);
        let unit = match self {
            Self::Gaussian => r / 2.0 * TAU.ln(),
            Self::Epanechnikov => ball() + (2.0 / (r + 2.0)).ln(),
            Self::Triangular => ball() - (r + 1.0).ln(),
            Self::Uniform => ball(),
            Self::Exponential => ball() + ln_gamma(r + 1.0),
        };
        unit + r * bandwidth.ln()
    }

    /// The standard deviation of each coordinate at bandwidth 1.
    pub(crate) fn deviation(self, n_features: usize) -> f64 {
        let r = n_features as f64;
        f64::sqrt(match self {
            Self::Gaussian => 1.0,
            Self::Epanechnikov => 1.0 / (r + 4.0),
            Self::Triangular => (r + 1.0) / ((r + 2.0) * (r + 3.0)),
            Self::Uniform => 1.0 / (r + 2.0),
            Self::Exponential => r + 1.0,
        })
    }

    /// In one dimension, the share of the window that lies below the signed `u`.
    pub(crate) fn share_below(self, u: f64) -> f64 {
        let inside = (1.0 - u.abs()).max(0.0);
        let tail = match self {
            Self::Gaussian => erfc(u.abs() / SQRT_2) / 2.0,
            Self::Epanechnikov => inside * inside * (3.0 - inside) / 4.0,
            Self::Triangular => inside * inside / 2.0,
            Self::Uniform => inside / 2.0,
            Self::Exponential => (-u.abs()).exp() / 2.0,
        };
        if u > 0.0 { 1.0 - tail } else { tail }
    }

    /// The u beyond which the weight is below the rounding error of 1.
    pub(crate) fn reach(self) -> f64 {
        match self {
            Self::Gaussian => 8.6,
            Self::Exponential => 37.0,
            _ => 1.0,
        }
    }

    /// Fills `point` with a draw from the window at bandwidth 1.
    pub(crate) fn draw(self, rng: &mut impl Rng, point: &mut [f64]) -> Result<()> {
        point.fill_with(|| StandardNormal.sample(rng));
        let r = point.len() as f64;
        let mut gamma = |shape: f64| match Gamma::new(shape, 1.0) {
            Ok(law) => Ok(law.sample(rng)),
            Err(_) => Err(Error::Empty("features")),
        };
        let mut beta = |a: f64, b: f64| gamma(a).and_then(|x: f64| Ok(x / (x + gamma(b)?)));
        let radius = match self {
            Self::Gaussian => return Ok(()),
            Self::Epanechnikov => beta(r / 2.0, 2.0)?.sqrt(),
            Self::Triangular => beta(r, 2.0)?,
            Self::Uniform => beta(r, 1.0)?,
            Self::Exponential => gamma(r)?,
        };
        let length = point.iter().map(|v| v * v).sum::<f64>().sqrt().max(f64::MIN_POSITIVE);
        point.iter_mut().for_each(|value| *value *= radius / length);
        Ok(())
    }
}
