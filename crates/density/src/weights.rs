//! Row weights as shares, and the moments and quantiles that bandwidth rules need.

use etalon_core::{Error, Result};
use etalon_metrics::simd::prelude::*;
use etalon_metrics::simd::{dispatch, dot, level, sum_of};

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
        let (least, greatest) = extremes(values);
        let unit = (greatest - least).max(f64::MIN_POSITIVE);
        let mean = self.mean_of(values, |value| (value - least) / unit);
        self.mean_of(values, |value| ((value - least) / unit - mean).powi(2)).sqrt() * unit
    }

    /// The weighted mean of `term` over one value per row.
    #[inline(always)]
    pub(crate) fn mean_of(&self, values: &[f64], term: impl Fn(f64) -> f64) -> f64 {
        if let Some(shares) = self.unequal() {
            return values.iter().zip(shares).map(|(&value, share)| term(value) * share).sum();
        }
        sum_of(values, term) / values.len() as f64
    }

    /// What the rows from `first` on add to a weighted mean, if they have these `terms`.
    pub(crate) fn part_of_mean(&self, first: usize, terms: &[f64]) -> f64 {
        dispatch!(level(), _ => match self.unequal() {
            Some(shares) => dot(&shares[first..][..terms.len()], terms),
            None => sum_of(terms, |term| term) / self.n_rows as f64,
        })
    }

    /// The distance between the quartiles, which are interpolated linearly.
    pub(crate) fn interquartile_range(&self, values: &[f64]) -> f64 {
        let [low, high] = match self.unequal() {
            None => quantiles(values, [0.25, 0.75]),
            Some(shares) => weighted_quartiles(values, shares),
        };
        high - low
    }
}

/// The least and the greatest of some values, of which there is at least one.
pub(crate) fn extremes(values: &[f64]) -> (f64, f64) {
    dispatch!(level(), simd => extremes_with(simd, values))
}

#[inline(always)]
fn extremes_with<S: Simd>(simd: S, values: &[f64]) -> (f64, f64) {
    let [mut least, mut greatest] = [S::f64s::splat(simd, values[0]); 2];
    let runs = values.chunks_exact(S::f64s::LEN);
    let rest = runs.remainder().iter();
    for run in runs {
        let run = S::f64s::from_slice(simd, run);
        (least, greatest) = (least.min(run), greatest.max(run));
    }
    let found = (least.reduce_min(), greatest.reduce_max());
    rest.fold(found, |(least, greatest), &value| (least.min(value), greatest.max(value)))
}

/// The median of some values, of which there is at least one.
pub(crate) fn median(values: &[f64]) -> f64 {
    quantiles(values, [0.5])[0]
}

/// The quantiles at ascending `shares`, interpolated linearly.
fn quantiles<const N: usize>(values: &[f64], shares: [f64; N]) -> [f64; N] {
    // Integers that sort as the values do are faster to compare. The map is its own inverse.
    let flip = |bits: i64| bits ^ (bits >> 63 & i64::MAX);
    let value = |key: i64| f64::from_bits(flip(key).cast_unsigned());
    let mut keys = Vec::from_iter(values.iter().map(|value| flip(value.to_bits().cast_signed())));
    let mut settled = 0;
    shares.map(|share| {
        let position = share * (values.len() - 1) as f64;
        let (_, &mut below, rest) =
            keys[settled..].select_nth_unstable(position as usize - settled);
        let above = rest.iter().copied().min().unwrap_or(below);
        settled = position as usize;
        value(below) + position.fract() * (value(above) - value(below))
    })
}

/// Each value stands at the middle of its share; equal shares give [`quantiles`].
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
