//! Rules for the width of the window.

use etalon_core::{Error, Result};

use crate::Window;

/// How the bandwidth h is chosen, for n rows of r features whose standard deviation is s.
///
/// The formulas are for the Gaussian window. Another window is stretched to the same variance.
/// With row weights w, n is (Σw)² / Σw². If all rows are equal, s is taken as 1.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
#[non_exhaustive]
pub enum Bandwidth {
    /// This value, in the units of the features.
    Fixed(f64),
    /// s n^(−1/(r+4)), as in SciPy.
    #[default]
    Scott,
    /// s (n (r+2) / 4)^(−1/(r+4)), as in SciPy.
    Silverman,
    /// Silverman's rule of thumb, 0.9 min(s, IQR / 1.34) n^(−1/5), for one feature only. Here s has
    /// divisor n, and stands alone if the interquartile range is 0.
    RuleOfThumb,
    /// The value under which each row is likeliest, given the other rows, to about 1%. Of more
    /// than 4,000 rows, a seeded sample of that many is scored.
    LeaveOneOut,
}

impl From<f64> for Bandwidth {
    fn from(bandwidth: f64) -> Self {
        Self::Fixed(bandwidth)
    }
}

impl Bandwidth {
    /// What the rule makes of a `spread`. Callers run a search themselves.
    pub(crate) fn apply(self, window: Window, spread: f64, n_rows: f64, n_features: usize) -> f64 {
        let r = n_features as f64;
        let shrink = |n: f64| n.powf(-1.0 / (r + 4.0));
        let factor = match self {
            Self::Fixed(bandwidth) => return bandwidth,
            Self::Scott | Self::LeaveOneOut => shrink(n_rows),
            Self::Silverman => shrink(n_rows * (r + 2.0) / 4.0),
            Self::RuleOfThumb => 0.9 * shrink(n_rows),
        };
        let spread = if spread == 0.0 { 1.0 } else { spread };
        spread * factor / window.deviation(n_features)
    }
}

pub(crate) fn check_bandwidths(bandwidths: &[f64]) -> Result<()> {
    if bandwidths.is_empty() {
        return Err(Error::Empty("bandwidths"));
    }
    bandwidths.iter().try_for_each(|&bandwidth| Error::check_positive("the bandwidth", bandwidth))
}
