//! The density estimate in one dimension, in `f64`.

mod grid;
mod mode;

use etalon_core::{Error, Result, Samples};
use etalon_metrics::simd::{dispatch, level};

use crate::bandwidth::check_bandwidths;
use crate::weights::{Shares, extremes};
use crate::window::RUN;
use crate::{Bandwidth, Kde, Window};
pub use grid::Grid;

/// From here on, a pass over the values is worth another thread.
const MANY_VALUES: usize = 1 << 16;

/// A kernel density estimate of one variable. It is cheap to fit, builds no index, and adds the
/// distribution function, the mode and binned evaluation on a grid.
///
/// ```
/// use etalon_density::{Bandwidth, Univariate};
///
/// let values = [2.0, 4.0, 5.0, 5.0, 6.0, 7.0, 8.0, 11.0];
/// let law = Univariate::gaussian(&values, Bandwidth::RuleOfThumb)?;
/// assert!((law.bandwidth() - 1.1077958).abs() < 1e-7);
/// assert!((law.cdf(1.0) - 0.0233796).abs() < 1e-7);
/// assert!((law.grid_mode(256) - 5.2823529).abs() < 1e-7);
/// # Ok::<(), etalon_density::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct Univariate {
    values: Vec<f64>,
    shares: Shares,
    window: Window,
    bandwidth: f64,
    least: f64,
    greatest: f64,
}

impl Univariate {
    /// The estimate with a Gaussian window and equal weights. For other windows and for weights,
    /// see [`KdeModel::univariate`](crate::KdeModel::univariate).
    ///
    /// # Errors
    /// If there are no values, one is not finite, their range overflows, or the bandwidth is not
    /// finite and above 0.
    pub fn gaussian(values: &[f64], bandwidth: Bandwidth) -> Result<Self> {
        if bandwidth == Bandwidth::LeaveOneOut {
            return Kde::new()
                .bandwidth(bandwidth)
                .fit(Samples::from_rows(values, 1)?)?
                .univariate();
        }
        Self::fit(values, None, Window::Gaussian, bandwidth)
    }

    pub(crate) fn fit(
        values: &[f64],
        weights: Option<&[f64]>,
        window: Window,
        rule: Bandwidth,
    ) -> Result<Self> {
        let shares = Shares::new(values.len(), weights)?;
        let (values, range) = match values.len() > MANY_VALUES {
            true => rayon::join(|| values.to_vec(), || checked_extremes(values)),
            false => (values.to_vec(), checked_extremes(values)),
        };
        let (least, greatest) = range?;
        if (greatest - least).is_infinite() {
            return Err(Error::Data("the range of the values is too wide to measure".into()));
        }
        let spread = match rule {
            Bandwidth::Fixed(_) => 0.0,
            Bandwidth::RuleOfThumb => match shares.interquartile_range(&values) {
                0.0 => shares.deviation(&values),
                range => shares.deviation(&values).min(range / 1.34),
            },
            _ => shares.deviation(&values) * shares.unbiasing().sqrt(),
        };
        let bandwidth = rule.apply(window, spread, shares.effective_rows(), 1);
        check_bandwidths(&[bandwidth])?;
        Ok(Self { values, shares, window, bandwidth, least, greatest })
    }

    /// The bandwidth, in the units of the values.
    pub fn bandwidth(&self) -> f64 {
        self.bandwidth
    }

    /// The logarithm of the density at `t`. It stays accurate where the density itself underflows,
    /// and is −∞ where no compact window reaches. NaN gives NaN.
    pub fn log_density(&self, t: f64) -> f64 {
        if t.is_nan() {
            return t;
        }
        let Self { window, bandwidth, .. } = *self;
        // Comparing bits vectorises, and ranks values that are not negative.
        let gaps = self.values.iter().map(|value| (t - value).abs().to_bits());
        let nearest = f64::from_bits(dispatch!(level(), _ => gaps.fold(u64::MAX, u64::min)));
        self.relative_height(t, nearest).ln() + window.log_factor(nearest, bandwidth)
            - window.log_volume(1, bandwidth)
    }

    /// The density at `t`.
    pub fn density(&self, t: f64) -> f64 {
        self.log_density(t).exp()
    }

    /// The distribution function: the estimate's mass at or below `t`. NaN gives NaN.
    pub fn cdf(&self, t: f64) -> f64 {
        if t.is_nan() {
            return t;
        }
        let Self { window, bandwidth, .. } = *self;
        // Windows beyond this add nothing beside the least value's, even far out in the tail.
        let (lead, reach) = ((self.least - t).max(0.0) / bandwidth, window.reach());
        let beyond = if window == Window::Gaussian { lead.hypot(reach) } else { lead + reach };
        let share = |value: f64| match (t - value) / bandwidth {
            u if u < -beyond => 0.0,
            u if u > reach => 1.0,
            u => window.share_below(u),
        };
        self.shares.mean_of(&self.values, share).min(1.0)
    }

    /// The density at `t` as a share of the window's peak.
    fn height(&self, t: f64) -> f64 {
        self.relative_height(t, 0.0)
    }

    /// The mean of the windows at `t`, as [`Window::weigh`] gives them.
    fn relative_height(&self, t: f64, nearest: f64) -> f64 {
        let mut weights = [0.0; RUN];
        let parts = self.values.chunks(RUN).enumerate().map(|(run, values)| {
            let weights = &mut weights[..values.len()];
            weights.iter_mut().zip(values).for_each(|(gap, value)| *gap = (t - value).abs());
            self.window.weigh(weights, nearest, self.bandwidth);
            self.shares.part_of_mean(run * RUN, weights)
        });
        parts.sum()
    }
}

fn checked_extremes(values: &[f64]) -> Result<(f64, f64)> {
    Samples::from_rows(values, 1)?;
    Ok(extremes(values))
}
