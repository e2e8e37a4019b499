//! The left tail P(D ≤ t) of a law that is known only by a few moments.
//!
//! A function named `_bound` is GUARANTEED to be at least that chance if its arguments are the
//! law's true ones and its stated assumption holds. One named `_estimate` may err either way.
//! Spreads are root mean squares, not variances, so that any scale fits in `f64`. For a right tail
//! P(D ≥ t), negate the centre and `t`.
//!
//! Every function returns an error if the centre is not finite, the spread is negative or not
//! finite, or `t` is NaN.
//!
//! ```
//! use etalon_bounds::tail;
//!
//! // Three standard deviations below the mean.
//! assert_eq!(tail::cantelli_bound(10.0, 2.0, 4.0)?, 0.1);
//! assert!(tail::vysochanskij_petunin_bound(10.0, 2.0, 4.0)? < 0.045);
//! # Ok::<(), etalon_bounds::Error>(())
//! ```

use std::f64::consts::SQRT_2;

use etalon_core::{Error, Result};
use statrs::function::erf::erfc;

const SQRT_3: f64 = 1.732_050_807_568_877_2;

/// Chebyshev's inequality, for any law: min(1, 1/z²), where `t` is z deviations below the mean.
pub fn chebyshev_bound(mean: f64, deviation: f64, t: f64) -> Result<f64> {
    Ok(spreads_below(mean, deviation, t)?.max(1.0).recip().powi(2))
}

/// Cantelli's inequality, for any law: 1/(1 + z²). No smaller bound follows from two moments.
pub fn cantelli_bound(mean: f64, deviation: f64, t: f64) -> Result<f64> {
    Ok((1.0 + spreads_below(mean, deviation, t)?.max(0.0).powi(2)).recip())
}

/// The one-sided Vysochanskij-Petunin inequality, for a unimodal law whose mode need not be known.
/// With c for Cantelli's bound it is 4c/9 from z² = 5/3 on, and (4c − 1)/3 nearer the mean.
pub fn vysochanskij_petunin_bound(mean: f64, deviation: f64, t: f64) -> Result<f64> {
    let cantelli = cantelli_bound(mean, deviation, t)?;
    Ok((4.0 * cantelli / 9.0).max((4.0 * cantelli - 1.0) / 3.0))
}

/// Gauss's inequality, for a unimodal law with this `mode`. `spread` is the root mean square of
/// D − mode: the hypotenuse of the deviation and mean − mode. With `t` z spreads below the mode it
/// is 4/(9z²) from z = 2/√3 on, and 1 − z/√3 nearer the mode.
pub fn gauss_bound(mode: f64, spread: f64, t: f64) -> Result<f64> {
    let z = spreads_below(mode, spread, t)?.max(0.0);
    Ok(if z >= 2.0 / SQRT_3 { 4.0 / 9.0 / z / z } else { 1.0 - z / SQRT_3 })
}

/// Gauss's inequality for the part of a law left of `mode`, mirrored. It holds if the density
/// never falls on the way up to `mode`, whatever lies beyond, and never exceeds [`gauss_bound`].
///
/// `left_mass` is P(D ≤ mode), and must be between 0 and 1. `left_spread` is the root mean square
/// of mode − D given D ≤ mode.
pub fn symmetrised_bound(mode: f64, left_mass: f64, left_spread: f64, t: f64) -> Result<f64> {
    check_chance("the left mass", left_mass)?;
    let mirrored = gauss_bound(mode, left_spread, t)?;
    Ok(if t < mode { left_mass * mirrored } else { 1.0 })
}

/// Half of Gauss's bound, for a unimodal law that is symmetric about its mean.
pub fn symmetric_bound(mean: f64, deviation: f64, t: f64) -> Result<f64> {
    symmetrised_bound(mean, 0.5, deviation, t)
}

/// The tail of the normal law with these moments. It bounds other laws in neither direction.
pub fn normal_estimate(mean: f64, deviation: f64, t: f64) -> Result<f64> {
    Ok(erfc(spreads_below(mean, deviation, t)? / SQRT_2) / 2.0)
}

/// How many spreads `t` lies below `centre`. A law without spread has all its mass at the centre.
fn spreads_below(centre: f64, spread: f64, t: f64) -> Result<f64> {
    if !centre.is_finite() {
        return Err(Error::parameter("the mean or mode", "finite", centre));
    }
    Error::check_not_negative("the deviation or spread", spread)?;
    check_threshold(t)?;
    Ok(match centre - t {
        gap if spread == 0.0 && gap > 0.0 => f64::INFINITY,
        _ if spread == 0.0 => f64::NEG_INFINITY,
        gap if gap.is_finite() => gap / spread,
        _ => (centre / 2.0 - t / 2.0) / spread * 2.0,
    })
}

pub(crate) fn check_threshold(t: f64) -> Result<()> {
    if t.is_nan() { Err(Error::parameter("t", "a number", t)) } else { Ok(()) }
}

pub(crate) fn check_chance(name: &'static str, chance: f64) -> Result<()> {
    if (0.0..=1.0).contains(&chance) {
        Ok(())
    } else {
        Err(Error::parameter(name, "between 0 and 1", chance))
    }
}
