//! The canonical `f64` Minkowski distance, which decides who is a neighbour.
//!
//! The order of its sums is fixed and it uses no fused operations, so it has the same bits at
//! every vector width.

use etalon_core::{Error, Result};

/// Sums below this may have lost terms to underflow.
pub(crate) const SMALLEST_SAFE_SUM: f64 = 1e-280;

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Minkowski {
    pub(crate) p: f64,
    pub(crate) weights: Option<Vec<f64>>,
}

impl Minkowski {
    pub(crate) const EUCLIDEAN: Self = Self { p: 2.0, weights: None };

    pub(crate) fn new(p: f64, weights: Option<&[f64]>, n_features: usize) -> Result<Self> {
        if p.is_nan() || p <= 0.0 {
            return Err(Error::parameter("p", "above 0", p));
        }
        if let Some(weights) = weights {
            Error::check_weights("feature weights", n_features, weights)?;
        }
        Ok(Self { p, weights: weights.map(<[f64]>::to_vec) })
    }

    /// What multiplies a feature so that its weight can be left out.
    pub(crate) fn stretch(&self, feature: usize) -> f64 {
        match self.weights.as_ref().map(|weights| weights[feature]) {
            None => 1.0,
            Some(0.0) => 0.0,
            Some(weight) => weight.powf(self.p.recip()),
        }
    }

    #[inline(always)]
    pub(crate) fn distance(&self, a: &[f64], b: &[f64]) -> f64 {
        let p = self.p;
        let sum = match p {
            2.0 => self.sum(a, b, |u| u * u),
            1.0 => self.sum(a, b, |u| u),
            3.0 => self.sum(a, b, |u| u * u * u),
            f64::INFINITY if self.weights.is_none() => {
                return fold_lanes(a, b, |_, u| u, |a, b| if b > a { b } else { a });
            }
            f64::INFINITY => return self.largest(a, b),
            _ if p.fract() == 0.0 && p <= 64.0 => self.sum(a, b, |u| u.powi(p as i32)),
            _ => self.sum(a, b, |u| u.powf(p)),
        };
        if (SMALLEST_SAFE_SUM..f64::INFINITY).contains(&sum) {
            self.root(sum)
        } else {
            self.rescaled(a, b)
        }
    }

    #[inline(always)]
    pub(crate) fn root(&self, sum: f64) -> f64 {
        match self.p {
            2.0 => sum.sqrt(),
            1.0 | f64::INFINITY => sum,
            3.0 => sum.cbrt(),
            p => sum.powf(p.recip()),
        }
    }

    #[inline(always)]
    fn sum(&self, a: &[f64], b: &[f64], power: impl Fn(f64) -> f64) -> f64 {
        match &self.weights {
            None => sum_differences(a, b, power),
            Some(weights) => fold_lanes(a, b, |j, u| weights[j] * power(u), |a, b| a + b),
        }
    }

    /// The weight and absolute difference of each feature that counts.
    fn differences(&self, a: &[f64], b: &[f64]) -> impl Iterator<Item = (f64, f64)> {
        let weight = |j: usize| self.weights.as_ref().map_or(1.0, |weights| weights[j]);
        (0..a.len()).map(move |j| (weight(j), (a[j] - b[j]).abs())).filter(|&(w, _)| w > 0.0)
    }

    fn largest(&self, a: &[f64], b: &[f64]) -> f64 {
        self.differences(a, b).fold(0.0, |largest, (_, u)| u.max(largest))
    }

    /// Dividing by the largest difference keeps the powers in range. It is not the first choice
    /// because it would part rows of whole numbers that tie exactly.
    #[cold]
    fn rescaled(&self, a: &[f64], b: &[f64]) -> f64 {
        if a == b {
            return 0.0;
        }
        let largest = self.largest(a, b);
        if largest == 0.0 || largest.is_infinite() {
            return largest;
        }
        let sum = self.differences(a, b).map(|(w, u)| w * (u / largest).powf(self.p)).sum();
        largest * self.root(sum)
    }
}

/// The sum of `term` over the absolute differences.
#[inline(always)]
pub(crate) fn sum_differences(a: &[f64], b: &[f64], term: impl Fn(f64) -> f64) -> f64 {
    fold_lanes(a, b, |_, u| term(u), |a, b| a + b)
}

/// Combines `term(feature, absolute difference)` over the features.
#[inline(always)]
fn fold_lanes(
    a: &[f64],
    b: &[f64],
    term: impl Fn(usize, f64) -> f64,
    combine: impl Fn(f64, f64) -> f64,
) -> f64 {
    fold_in_order((a, b), 0.0, |feature, a, b| term(feature, (a - b).abs()), combine)
}

/// The canonical order of a sum over features: eight independent lanes, then the rest.
#[inline(always)]
pub(crate) fn fold_in_order<A, B, T: Copy>(
    (a, b): (&[A], &[B]),
    zero: T,
    term: impl Fn(usize, &A, &B) -> T,
    combine: impl Fn(T, T) -> T,
) -> T {
    let ((a_runs, a_rest), (b_runs, b_rest)) = (a.as_chunks::<8>(), b.as_chunks::<8>());
    let mut lanes = [zero; 8];
    for (run, (a, b)) in a_runs.iter().zip(b_runs).enumerate() {
        for i in 0..8 {
            lanes[i] = combine(lanes[i], term(8 * run + i, &a[i], &b[i]));
        }
    }
    for half in [4, 2, 1] {
        for i in 0..half {
            lanes[i] = combine(lanes[i], lanes[i + half]);
        }
    }
    let mut total = lanes[0];
    for (i, (a, b)) in a_rest.iter().zip(b_rest).enumerate() {
        total = combine(total, term(8 * a_runs.len() + i, a, b));
    }
    total
}
