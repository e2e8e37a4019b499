//! The normaliser: one object's stabilities, as if each class were its own, turned into scores.

use etalon_core::{Error, Result};

/// Each class's share Q / Σ Q, from ln Q for each class. If every Q is 0 the shares are equal.
///
/// An ESTIMATE, and not calibrated: the classes' events are neither exclusive nor exhaustive.
///
/// # Errors
/// If there are no classes, or a logarithm is NaN or above 0.
pub fn normalised_shares(ln_stabilities: &[f64]) -> Result<Vec<f64>> {
    check_ln_chances(ln_stabilities, "classes")?;
    Ok(shares(ln_stabilities))
}

/// The log-odds of one class's [normalised share](normalised_shares). It still ranks objects whose
/// shares round to 0 or 1, and may be infinite.
///
/// # Errors
/// As [`normalised_shares`], and if there is no such class.
pub fn normalised_log_odds(ln_stabilities: &[f64], class: usize) -> Result<f64> {
    check_ln_chances(ln_stabilities, "classes")?;
    let n_classes = ln_stabilities.len();
    if class >= n_classes {
        return Err(Error::parameter("the class", format_args!("below {n_classes}"), class));
    }
    let others = ln_stabilities[..class].iter().chain(&ln_stabilities[class + 1..]);
    let log_odds = ln_stabilities[class] - ln_sum(others.copied());
    Ok(if log_odds.is_nan() { -((n_classes - 1) as f64).ln() } else { log_odds })
}

/// Weights that sum to 1, from their logarithms.
pub(crate) fn shares(ln_weights: &[f64]) -> Vec<f64> {
    let largest = ln_weights.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    let relative = |&ln: &f64| if ln == largest { 1.0 } else { (ln - largest).exp() };
    let total: f64 = ln_weights.iter().map(relative).sum();
    ln_weights.iter().map(|ln| relative(ln) / total).collect()
}

/// The logarithm of a sum, from the logarithms of its terms.
pub(crate) fn ln_sum(terms: impl Iterator<Item = f64> + Clone) -> f64 {
    let largest = terms.clone().fold(f64::NEG_INFINITY, f64::max);
    if largest == f64::NEG_INFINITY {
        return largest;
    }
    largest + terms.map(|term| (term - largest).exp()).sum::<f64>().ln()
}

pub(crate) fn check_ln_chances(ln_chances: &[f64], of: &'static str) -> Result<()> {
    if ln_chances.is_empty() {
        return Err(Error::Empty(of));
    }
    match ln_chances.iter().find(|ln| ln.is_nan() || **ln > 0.0) {
        Some(bad) => Err(Error::parameter("the logarithm of a stability", "at most 0", bad)),
        None => Ok(()),
    }
}
