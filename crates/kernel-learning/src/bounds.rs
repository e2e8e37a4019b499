//! How far above the best possible a fitted function's risk can be, after Norkin and Keyzer
//! (Cybernetics and Systems Analysis, 2009, no. 5).
//!
//! Rows are independent draws from one law, and the function has no intercept. An *excess* is over
//! the Bayes risk. For the classification bounds the labels are 0 and 1, and a function predicts
//! class 1 where it is above 1/2.
//!
//! These bounds show how the error shrinks with the number of rows. They do not measure it: at a
//! realistic number of rows [`RiskBound`] is above 1, and says nothing. For a figure to act on,
//! count mistakes on held-out scores.

use std::f64::consts::E;

use etalon_core::{Error, Result};

/// What is known of a fitted function f, and so bounds its excess error.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub enum Excess {
    /// E |f(x) − P(class 1 | x)|. The bound always holds.
    ProbabilityError(f64),
    /// The excess squared risk. The class of functions must hold the conditional mean.
    SquaredRisk(f64),
    /// The excess absolute risk. The class of functions must hold a conditional median.
    AbsoluteRisk(f64),
    /// The excess hinge risk, with labels ±1 and the threshold 0.
    HingeRisk(f64),
    /// The excess ε-insensitive risk, under the condition of [`Excess::AbsoluteRisk`].
    EpsilonInsensitiveRisk {
        /// The excess.
        risk: f64,
        /// ε.
        epsilon: f64,
    },
}

impl Excess {
    /// The most that the probability of error can exceed the Bayes error: GUARANTEED if the given
    /// figure is. Given a bound on the mean excess risk, it bounds the mean excess error.
    ///
    /// # Errors
    /// If a figure is negative or not finite.
    pub fn error_bound(self) -> Result<f64> {
        let checked = |name, value| Error::check_not_negative(name, value).map(|()| value);
        Ok(2.0
            * match self {
                Self::SquaredRisk(risk) => checked("the excess", risk)?.sqrt(),
                Self::ProbabilityError(excess)
                | Self::AbsoluteRisk(excess)
                | Self::HingeRisk(excess) => checked("the excess", excess)?,
                Self::EpsilonInsensitiveRisk { risk, epsilon } => {
                    checked("the excess", risk)? + checked("epsilon", epsilon)?
                }
            })
    }
}

/// What the risk bound needs to know of the loss c(y, f).
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct LossConstants {
    /// L, its Lipschitz constant in f.
    pub lipschitz: f64,
    /// C, the largest c(y, 0). It is not LIBSVM's C.
    pub at_zero: f64,
}

impl LossConstants {
    /// The hinge loss; also the absolute and ε-insensitive losses for targets within ±1.
    pub const HINGE: Self = Self { lipschitz: 1.0, at_zero: 1.0 };
    /// The logistic loss, log₂(1 + exp(−yf)).
    pub const LOGISTIC: Self = Self { lipschitz: std::f64::consts::LOG2_E, at_zero: 1.0 };

    /// The absolute loss, for |y| up to `largest_target`.
    pub fn absolute(largest_target: f64) -> Self {
        Self { lipschitz: 1.0, at_zero: largest_target }
    }

    /// The squared loss, which is Lipschitz only while |y| and |f| are bounded.
    pub fn squared(largest_target: f64, largest_value: f64) -> Self {
        Self { lipschitz: 2.0 * (largest_target + largest_value), at_zero: largest_target.powi(2) }
    }
}

/// The bound on the mean excess risk of the function fitted to m rows with a given λ:
///
/// B = 2 (2C + L |f\*|∞) / √m + LK (5LK + 2 √(λC)) / (λ √m) + λ |f\*|²
///
/// It is GUARANTEED if the norms are true of a function f\* of least risk. They are unknown in
/// practice, and with a fitted model's norms in their place B is an ESTIMATE. The term 2 √(λC) is
/// our reading of a damaged formula in our copy of the paper; it agrees with the one that follows.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct RiskBound {
    /// L and C.
    pub loss: LossConstants,
    /// K², the largest k(x, x): 1 for the Gaussian and Laplace kernels, and (1 + n)^q for
    /// (1 + x·z)^q on n bits.
    pub largest_kernel_value: f64,
    /// |f\*|∞, the largest absolute value of f\*.
    pub largest_value: f64,
    /// |f\*|², its squared norm in the kernel's space.
    pub squared_norm: f64,
}

impl RiskBound {
    /// B.
    ///
    /// # Errors
    /// Unless `n_rows`, λ and the constants are finite and above 0.
    pub fn excess_risk(&self, n_rows: u64, lambda: f64) -> Result<f64> {
        self.check(n_rows)?;
        Error::check_positive("lambda", lambda)?;
        let LossConstants { lipschitz, at_zero } = self.loss;
        let lk = lipschitz * self.largest_kernel_value.sqrt();
        let sampling = 2.0 * (2.0 * at_zero + lipschitz * self.largest_value);
        let stability = lk * (5.0 * lk + 2.0 * (lambda * at_zero).sqrt()) / lambda;
        Ok((sampling + stability) / (n_rows as f64).sqrt() + lambda * self.squared_norm)
    }

    /// The λ at which B is least.
    ///
    /// # Errors
    /// As [`RiskBound::excess_risk`].
    pub fn best_lambda(&self, n_rows: u64) -> Result<f64> {
        self.check(n_rows)?;
        let lk = self.loss.lipschitz * self.largest_kernel_value.sqrt();
        // B is convex in λ, so its slope changes sign once.
        let falling = |lambda: f64| {
            let steepness = lk * (5.0 * lk / lambda + (self.loss.at_zero / lambda).sqrt()) / lambda;
            steepness / (n_rows as f64).sqrt() > self.squared_norm
        };
        let (mut low, mut high) = (-700.0_f64, 700.0);
        for _ in 0..64 {
            let middle = low.midpoint(high);
            (low, high) = if falling(middle.exp()) { (middle, high) } else { (low, middle) };
        }
        Ok(high.exp())
    }

    /// The fewest rows with which B, at its best λ, is at most `wanted`.
    ///
    /// # Errors
    /// As [`RiskBound::excess_risk`], and if 2⁶⁴ − 1 rows are too few.
    pub fn rows_needed(&self, wanted: f64) -> Result<u64> {
        Error::check_positive("the wanted bound", wanted)?;
        let enough =
            |n_rows| Ok::<_, Error>(self.excess_risk(n_rows, self.best_lambda(n_rows)?)? <= wanted);
        if !enough(u64::MAX)? {
            return Err(Error::Data(format!(
                "no number of rows below 2^64 brings the bound to {wanted}"
            )));
        }
        let (mut too_few, mut plenty) = (0, u64::MAX);
        while plenty - too_few > 1 {
            let middle = too_few.midpoint(plenty);
            (too_few, plenty) = if enough(middle)? { (too_few, middle) } else { (middle, plenty) };
        }
        Ok(plenty)
    }

    fn check(&self, n_rows: u64) -> Result<()> {
        Error::check_positive("the number of rows", n_rows as f64)?;
        Error::check_positive("the Lipschitz constant", self.loss.lipschitz)?;
        Error::check_positive("the loss at zero", self.loss.at_zero)?;
        Error::check_positive("the largest kernel value", self.largest_kernel_value)?;
        Error::check_positive("the largest value", self.largest_value)?;
        Error::check_positive("the squared norm", self.squared_norm)
    }
}

/// λ(m) = Λ (ln m)^e / m^(1/4).
///
/// The risk converges to the least if λ → 0 and mλ² / ln m → ∞, and the function converges
/// uniformly if also mλ⁴ / ln m → ∞. This schedule meets both. With it the mean excess error falls,
/// up to logarithms, as m^(−1/4) for the absolute and hinge losses and m^(−1/8) for the squared.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Schedule {
    scale: f64,
    exponent: f64,
}

impl Schedule {
    /// Takes Λ and e.
    ///
    /// # Errors
    /// Unless Λ is above 0, and 1/4 < e ≤ 1.
    pub fn new(scale: f64, exponent: f64) -> Result<Self> {
        Error::check_positive("the schedule's scale", scale)?;
        if !(exponent > 0.25 && exponent <= 1.0) {
            return Err(Error::parameter(
                "the schedule's exponent",
                "above 1/4 and at most 1",
                exponent,
            ));
        }
        Ok(Self { scale, exponent })
    }

    /// λ for this many rows. Fewer than 2 count as 2, since the formula gives 0 for one.
    pub fn lambda(&self, n_rows: u64) -> f64 {
        let m = n_rows.max(2) as f64;
        self.scale * m.ln().powf(self.exponent) / m.powf(0.25)
    }
}

/// The most that the error of k nearest neighbours on two classes can be, in the limit of many
/// rows: the Bayes error + 1 / √(k e). GUARANTEED for any law.
///
/// # Errors
/// Unless k is odd and the Bayes error is between 0 and 1/2.
pub fn nearest_neighbours_limit(bayes_error: f64, k: usize) -> Result<f64> {
    if k.is_multiple_of(2) {
        return Err(Error::parameter("k", "odd", k));
    }
    if !(0.0..=0.5).contains(&bayes_error) {
        return Err(Error::parameter("the Bayes error", "between 0 and 1/2", bayes_error));
    }
    Ok(bayes_error + (k as f64 * E).sqrt().recip())
}
