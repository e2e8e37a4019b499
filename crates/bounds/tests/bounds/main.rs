//! Worked examples, true tails and brute force.
#![cfg(test)]

mod inequalities;
#[cfg(feature = "distances")]
mod laws;
#[cfg(feature = "distances")]
mod objects;
#[cfg(feature = "distances")]
mod odd_inputs;
mod substitution;

#[track_caller]
fn assert_near(found: f64, expected: f64, tolerance: f64) {
    let near = found == expected || (found - expected).abs() <= tolerance;
    assert!(near, "{found} is not within {tolerance} of {expected}");
}

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(result: etalon_bounds::Result<T>, cause: &str) {
    let message = result.unwrap_err().to_string();
    assert!(message.contains(cause), "{message:?} does not name {cause:?}");
}

#[cfg(feature = "distances")]
fn all_tails() -> Vec<etalon_bounds::Tail> {
    use etalon_bounds::{Bound::*, Estimate::*};
    let bounds = [Chebyshev, Cantelli, Gauss, VysochanskijPetunin, Symmetrised, Unimodal];
    bounds.map(Into::into).into_iter().chain([Normal, Kde, Empirical].map(Into::into)).collect()
}
