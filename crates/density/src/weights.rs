//! Row weights as shares, and the moments and quantiles that bandwidth rules need.

use etalon_core::{Error, Result};

/// How much each row counts.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Shares {
    n_rows: usize,
    /// These sum to 1; `None` where all rows count the same.
    unequal: Option<Vec<f64>>,
}

impl Shares {
    pub(crate) fn new(n_rows: usize, weights: Option<&[f64]>) -> Result<Self> {
        if n_rows == 0 {
            return Err(Error::Empty("training rows"));
        }
        let Some(weights) = weights else { return Ok(Self { n_rows, unequal: None }) };
        Error::check_weights("row weights", n_rows, weights)?;
        let largest = weights.iter().copied().fold(0.0, f64::max);
        let total: f64 = weights.iter().map(|weight| weight / largest).sum();
        Ok(Self { n_rows, unequal: Some(weights.iter().map(|w| w / largest / total).collect()) })
    }

    #[inline(always)]
    pub(crate) fn of(&self, row: usize) -> f64 {
        self.unequal.as_ref().map_or(1.0 / self.n_rows as f64, |shares| shares[row])
    }

    pub(crate) fn unequal(&self) -> Option<&[f64]> {
        self.unequal.as_deref()
    }

    /// The number of equal rows whose mean would be as precise.
    pub(crate) fn effective_rows(&self) -> f64 {
        let inverse = |shares: &[f64]| shares.iter().map(|s| s * s).sum::<f64>().recip();
        self.unequal().map_or(self.n_rows as f64, inverse)
    }

    /// What turns a variance of divisor n into one of divisor n − 1.
    pub(crate) fn unbiasing(&self) -> f64 {
        let n = self.effective_rows();
        if n > 1.0 { n / (n - 1.0) } else { 1.0 }
    }

    /// The standard deviation of `values`, with divisor n.
    pub(crate) fn deviation(&self, values: &[f64]) -> f64 {
        // In units of the range, no square overflows or underflows.
        let unit = values.iter().fold(f64::MIN_POSITIVE, |unit, v| (v - values[0]).abs().max(unit));
        let scaled = values.iter().enumerate().map(|(i, v)| (self.of(i), (v - values[0]) / unit));
        let mean: f64 = scaled.clone().map(|(share, v)| share * v).sum();
        scaled.map(|(share, v)| share * (v - mean).powi(2)).sum::<f64>().sqrt() * unit
    }

    /// The distance between the quartiles, which are interpolated linearly.
    pub(crate) fn interquartile_range(&self, values: &[f64]) -> f64 {
        let [low, high] = match self.unequal() {
            None => {
                let mut values = values.to_vec();
                [0.25, 0.75].map(|share| quantile(&mut values, share))
            }
            Some(shares) => weighted_quartiles(values, shares),
        };
        high - low
    }
}

/// Interpolates linearly, and reorders the values.
pub(crate) fn quantile(values: &mut [f64], share: f64) -> f64 {
    let position = share * (values.len() - 1) as f64;
    let (_, &mut below, rest) = values.select_nth_unstable_by(position as usize, f64::total_cmp);
    let above = rest.iter().copied().reduce(f64::min).unwrap_or(below);
    below + position.fract() * (above - below)
}

/// Each value stands at the middle of its share; equal shares give [`quantile`].
fn weighted_quartiles(values: &[f64], shares: &[f64]) -> [f64; 2] {
    let mut points: Vec<(f64, f64)> = values.iter().copied().zip(shares.iter().copied()).collect();
    points.sort_by(|a, b| a.0.total_cmp(&b.0));
    let mut before = 0.0;
    for (_, share) in &mut points {
        (*share, before) = (before + *share / 2.0, before + *share);
    }
    let (first, last) = (points[0], points[points.len() - 1]);
    [0.25, 0.75].map(|share| {
        let position = first.1 + share * (last.1 - first.1);
        points.windows(2).find(|pair| pair[1].1 > position).map_or(last.0, |pair| {
            let (below, above) = (pair[0], pair[1]);
            below.0 + (position - below.1) / (above.1 - below.1) * (above.0 - below.0)
        })
    })
}
