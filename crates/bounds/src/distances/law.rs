//! The law of the distances from one anchor to one class.

use std::sync::OnceLock;

use etalon_core::{Error, Result};
use etalon_density::{Bandwidth, Univariate};

use super::summary::{Summary, count_within, least_gap, left_spread};
use super::{Bound, Estimate, Tail};
use crate::tail;

const MODE_GRID: usize = 256;
/// A length of which only the sign counts may be this many times shorter than other lengths.
const SIGN_ONLY: f64 = 256.0;

/// What a sample of distances says of their law. All of it is an ESTIMATE of the population's
/// values. The density and the mode are worked out when they are first needed.
///
/// ```
/// use etalon_bounds::{Asymmetry, Bound, DistanceLaw, Estimate};
///
/// let law = DistanceLaw::new(&[2.0, 4.0, 5.0, 5.0, 6.0, 7.0, 8.0, 11.0])?;
/// assert_eq!(law.asymmetry(), Asymmetry::Right);
/// assert!(law.estimate(Estimate::Kde, 1.0)? < law.bound(Bound::Unimodal, 1.0)?);
/// # Ok::<(), etalon_bounds::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct DistanceLaw<'a> {
    pub(super) distances: &'a [f64],
    pub(super) summary: Summary,
    density: OnceLock<Option<Univariate>>,
    peak: OnceLock<Peak>,
}

#[derive(Debug, Clone, Copy)]
struct Peak {
    mode: f64,
    left_mass: f64,
    left_spread: f64,
}

/// The side of its mode on which a law has most of its mass.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Asymmetry {
    /// Below the mode.
    Left,
    /// Neither.
    Balanced,
    /// Above the mode.
    Right,
}

/// An estimate of a tail, and a ceiling on it. This is no interval: the truth can be below the
/// estimate, and so can the ceiling.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Bracket {
    /// The normal law's tail.
    pub estimate: f64,
    /// The inequality's value.
    pub ceiling: f64,
}

impl<'a> DistanceLaw<'a> {
    /// Takes the distances from an anchor to the rows of a class, without the anchor itself.
    ///
    /// # Errors
    /// If there are no distances, or one is negative or not finite.
    pub fn new(distances: &'a [f64]) -> Result<Self> {
        check_distances(distances)?;
        Self::of_checked(distances).ok_or(Error::Empty("distances"))
    }

    pub(super) fn of_checked(distances: &'a [f64]) -> Option<Self> {
        let summary = (!distances.is_empty()).then(|| Summary::of(distances))?;
        Some(Self { distances, summary, density: OnceLock::new(), peak: OnceLock::new() })
    }

    /// The number of distances.
    pub fn size(&self) -> usize {
        self.distances.len()
    }

    /// Their mean.
    pub fn mean(&self) -> f64 {
        self.summary.mean
    }

    /// Their standard deviation, with the size as the divisor.
    pub fn deviation(&self) -> f64 {
        self.summary.deviation
    }

    /// The bandwidth of the Gaussian density estimate: 0.9 min(deviation, IQR / 1.34) size^(−1/5),
    /// without the IQR if that is 0. Equal distances have no density, and a bandwidth of 0.
    pub fn bandwidth(&self) -> f64 {
        self.density().map_or(0.0, Univariate::bandwidth)
    }

    /// The first highest point of the density estimate, among 256 from the least distance to the
    /// greatest.
    pub fn mode(&self) -> f64 {
        self.peak().mode
    }

    /// The density estimate's mass below the mode, or 1/2 where there is no density.
    pub fn mass_below_mode(&self) -> f64 {
        self.density().map_or(0.5, |density| density.cdf(self.mode()))
    }

    /// Which side of 1/2 [`DistanceLaw::mass_below_mode`] is on. No bound depends on it.
    pub fn asymmetry(&self) -> Asymmetry {
        match self.mass_below_mode() {
            ..0.5 => Asymmetry::Right,
            0.5 => Asymmetry::Balanced,
            _ => Asymmetry::Left,
        }
    }

    /// An inequality for P(D ≤ t), on this sample's parameters. [`Tail::status`] says what it is
    /// then worth.
    ///
    /// # Errors
    /// If `t` is NaN.
    pub fn bound(&self, bound: Bound, t: f64) -> Result<f64> {
        let Summary { mean, deviation, .. } = self.summary;
        match bound {
            Bound::Chebyshev => tail::chebyshev_bound(mean, deviation, t),
            Bound::Cantelli => tail::cantelli_bound(mean, deviation, t),
            Bound::VysochanskijPetunin => tail::vysochanskij_petunin_bound(mean, deviation, t),
            Bound::Gauss => tail::gauss_bound(self.mode(), deviation.hypot(mean - self.mode()), t),
            Bound::Symmetrised => {
                let Peak { mode, left_mass, left_spread } = self.peak();
                tail::symmetrised_bound(mode, left_mass, left_spread, t)
            }
            Bound::Unimodal => Ok(self
                .bound(Bound::Symmetrised, t)?
                .min(self.bound(Bound::VysochanskijPetunin, t)?)),
        }
    }

    /// An ESTIMATE of P(D ≤ t).
    ///
    /// # Errors
    /// If `t` is NaN.
    pub fn estimate(&self, estimate: Estimate, t: f64) -> Result<f64> {
        tail::check_threshold(t)?;
        let empirical = || count_within(self.distances, t) as f64 / self.size() as f64;
        match estimate {
            Estimate::Normal => tail::normal_estimate(self.mean(), self.deviation(), t),
            Estimate::Kde => Ok(self.density().map_or_else(empirical, |density| density.cdf(t))),
            Estimate::Empirical => Ok(empirical()),
        }
    }

    /// [`DistanceLaw::bound`] or [`DistanceLaw::estimate`], for a model that is chosen at run time.
    ///
    /// # Errors
    /// If `t` is NaN.
    pub fn tail(&self, model: Tail, t: f64) -> Result<f64> {
        match model {
            Tail::Bound(bound) => self.bound(bound, t),
            Tail::Estimate(estimate) => self.estimate(estimate, t),
        }
    }

    /// The normal estimate of P(D ≤ t), beside a ceiling on it.
    ///
    /// # Errors
    /// If `t` is NaN.
    pub fn bracket(&self, bound: Bound, t: f64) -> Result<Bracket> {
        Ok(Bracket {
            estimate: self.estimate(Estimate::Normal, t)?,
            ceiling: self.bound(bound, t)?,
        })
    }

    /// The shortest length that the tail at `t` depended on, once it has been worked out.
    pub(super) fn finest_length(&self, model: Tail, t: f64) -> f64 {
        if model == Estimate::Empirical.into() {
            let deciding =
                if t < self.summary.least { &[self.summary.least] } else { self.distances };
            return least_gap(deciding, t) * SIGN_ONLY;
        }
        let fitted = self.density.get().and_then(Option::as_ref);
        let bandwidth = fitted.map_or(f64::INFINITY, Univariate::bandwidth);
        let spread = self.deviation().max((self.mean() - t).abs());
        spread.min(self.summary.least.max(t)).min(bandwidth)
    }

    fn density(&self) -> Option<&Univariate> {
        // On checked distances the fit fails only if the bandwidth underflows to 0.
        let fit = || Univariate::gaussian(self.distances, Bandwidth::RuleOfThumb).ok();
        let varied = self.summary.least < self.summary.greatest;
        self.density.get_or_init(|| varied.then(fit).flatten()).as_ref()
    }

    fn peak(&self) -> Peak {
        *self.peak.get_or_init(|| {
            let mode = self.density().map_or(self.mean(), |density| density.grid_mode(MODE_GRID));
            Peak {
                mode,
                left_mass: count_within(self.distances, mode) as f64 / self.size() as f64,
                left_spread: left_spread(self.distances, self.summary.least, mode),
            }
        })
    }
}

pub(super) fn check_distances(distances: &[f64]) -> Result<()> {
    distances.iter().try_for_each(|&distance| Error::check_not_negative("a distance", distance))
}
