//! The losses that the dual solver minimises.

use std::f64::consts::LN_2;

use etalon_core::{Error, Result};

use crate::dual::{Term, Variable};

/// What a fitted value f costs when the target is y. A classifier's targets are ±1.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub enum Loss {
    /// max(0, 1 − yf), for classes. It estimates the Bayes rule.
    Hinge,
    /// log₂(1 + exp(−yf)), for classes. It estimates the log odds; every row is a support vector.
    Logistic,
    /// |y − f|. It estimates the conditional median.
    Absolute,
    /// max(0, |y − f| − ε): nearly the median, with fewer support vectors.
    EpsilonInsensitive(f64),
    /// max(τ (y − f), (1 − τ)(f − y)), with 0 < τ < 1. It estimates the conditional τ-quantile.
    Pinball(f64),
}

impl Loss {
    pub(crate) fn check(self) -> Result<()> {
        match self {
            Self::EpsilonInsensitive(epsilon) => Error::check_not_negative("epsilon", epsilon),
            Self::Pinball(tau) if !(tau > 0.0 && tau < 1.0) => {
                Err(Error::parameter("tau", "above 0 and below 1", tau))
            }
            _ => Ok(()),
        }
    }

    pub(crate) fn term(self) -> Term {
        match self {
            Self::Logistic => Term::Entropy,
            Self::EpsilonInsensitive(epsilon) => Term::Tube(epsilon),
            _ => Term::Tube(0.0),
        }
    }

    /// The dual variable of a row whose loss counts `weight` times.
    pub(crate) fn variable(self, y: f64, weight: f64) -> Variable {
        let one_sided = |target, size: f64| Variable {
            target,
            lower: (y * size).min(0.0),
            upper: (y * size).max(0.0),
        };
        match self {
            Self::Hinge => one_sided(y, weight),
            Self::Logistic => one_sided(0.0, weight / LN_2),
            Self::Absolute | Self::EpsilonInsensitive(_) => {
                Variable { target: y, lower: -weight, upper: weight }
            }
            Self::Pinball(tau) => {
                Variable { target: y, lower: (tau - 1.0) * weight, upper: tau * weight }
            }
        }
    }
}
