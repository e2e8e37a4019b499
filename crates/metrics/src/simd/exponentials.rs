//! Exponentials and logarithms of vectors.

use std::f32::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E};

use super::prelude::*;
use super::{dispatch, level};

/// Adding this rounds to a whole number and leaves that number in the low bits.
const ROUND: f32 = 12_582_912.0;
pub(crate) const ROUND_DOUBLE: f64 = (3_u64 << 51) as f64;
/// For eˣ, the polynomial of least relative error on [-ln 2 / 2, ln 2 / 2], highest power first.
const EXP_SERIES: [f32; 6] =
    [0.008_290_307, 0.041_897_975, 0.166_676_37, 0.499_991_5, 0.999_999_7, 1.0];

/// e to the power of each lane, within 3e-7 relative. It is exactly 1 at 0, is 0 below -87, and
/// stops growing at 88.
#[inline(always)]
pub fn exp<S: Simd>(x: S::f32s) -> S::f32s {
    // ln 2 in two parts; the first has so few bits that its multiples are exact.
    const LN_2_HIGH: f32 = 355.0 / 512.0;
    const LN_2_LOW: f32 = (std::f64::consts::LN_2 - LN_2_HIGH as f64) as f32;

    let bounded = x.min(88.0);
    let rounded = bounded.mul_add(LOG2_E, ROUND);
    let twos = rounded - ROUND;
    let rest = twos.mul_add(-LN_2_LOW, twos.mul_add(-LN_2_HIGH, bounded));
    doubled::<S>(polynomial::<S, _>(rest, EXP_SERIES), rounded, x.simd_lt(-87.0))
}

/// 2 to the power of `rate` × each lane, where that product is at most 0. It is quicker than
/// [`exp`] of a product, as accurate, and 0 below 2⁻¹²⁵.
#[inline(always)]
pub fn decay<S: Simd>(x: S::f32s, rate: f32) -> S::f32s {
    const SERIES: [f32; 6] = {
        let (mut series, mut at) = (EXP_SERIES, 5);
        let mut factor = std::f64::consts::LN_2;
        while at > 0 {
            at -= 1;
            series[at] = (series[at] as f64 * factor) as f32;
            factor *= std::f64::consts::LN_2;
        }
        series
    };
    let rounded = x.mul_add(rate, ROUND);
    let halvings = S::f32s::splat(x.token(), ROUND) - rounded;
    doubled::<S>(
        polynomial::<S, _>(x.mul_add(rate, halvings), SERIES),
        rounded,
        halvings.simd_gt(125.0),
    )
}

/// `value` times 2 to the whole number in the low bits of `rounded`, or 0 where it `vanishes`.
#[inline(always)]
fn doubled<S: Simd>(value: S::f32s, rounded: S::f32s, vanishes: S::mask32s) -> S::f32s {
    let power = S::f32s::from_bits(value.to_bits() + (rounded.to_bits() << 23));
    vanishes.select(S::f32s::splat(value.token(), 0.0), power)
}

/// Replaces each value, which is at most 0, by e to its power: within 5e-16 relative, exactly 1 at
/// 0, and 0 below -708.
pub fn exp_each(values: &mut [f64]) {
    dispatch!(level(), simd => exp_runs(simd, values));
}

#[inline(always)]
fn exp_runs<S: Simd>(simd: S, values: &mut [f64]) {
    let mut runs = values.chunks_exact_mut(S::f64s::LEN);
    for run in &mut runs {
        exp_double::<S>(S::f64s::from_slice(simd, run)).store_slice(run);
    }
    for value in runs.into_remainder() {
        *value = exp_double::<S>(S::f64s::splat(simd, *value))[0];
    }
}

/// As [`exp`], by Taylor's series.
#[inline(always)]
fn exp_double<S: Simd>(x: S::f64s) -> S::f64s {
    const LN_2_HIGH: f64 = 2_977_044_471.0 / 4_294_967_296.0;
    const LN_2_LOW: f64 = 1.908_214_929_270_587_7e-10;
    const DEGREE: usize = 13;
    const SERIES: [f64; DEGREE + 1] = {
        let (mut series, mut power) = ([1.0; _], 1);
        while power <= DEGREE {
            series[power] = series[power - 1] / power as f64;
            power += 1;
        }
        series
    };
    let rounded = x.mul_add(std::f64::consts::LOG2_E, ROUND_DOUBLE);
    let twos = rounded - ROUND_DOUBLE;
    let rest = twos.mul_add(-LN_2_LOW, twos.mul_add(-LN_2_HIGH, x));
    let mut sum = S::f64s::splat(x.token(), SERIES[DEGREE]);
    for &coefficient in SERIES[..DEGREE].iter().rev() {
        sum = sum.mul_add(rest, coefficient);
    }
    let power = sum * S::f64s::from_bits((rounded.to_bits() + 1023) << 52);
    x.simd_lt(-708.0).select(S::f64s::splat(x.token(), 0.0), power)
}

/// The natural logarithm of each lane, within 3e-7 relative, for positive normal numbers.
/// Zero and subnormal numbers give about -88.
#[inline(always)]
pub fn ln<S: Simd>(x: S::f32s) -> S::f32s {
    let bits: S::i32s = x.bitcast();
    let twos = (bits - FRAC_1_SQRT_2.to_bits().cast_signed()) >> 23;
    let mantissa: S::f32s = (bits - (twos << 23)).bitcast();
    // ln m = 2 artanh(s)
    let s = (mantissa - 1.0) / (mantissa + 1.0);
    let series = polynomial::<S, _>(s * s, [2.0 / 9.0, 2.0 / 7.0, 2.0 / 5.0, 2.0 / 3.0, 2.0]);
    twos.to_float::<S::f32s>().mul_add(LN_2, s * series)
}

#[inline(always)]
fn polynomial<S: Simd, const N: usize>(x: S::f32s, highest_first: [f32; N]) -> S::f32s {
    let mut sum = S::f32s::splat(x.token(), highest_first[0]);
    for &coefficient in &highest_first[1..] {
        sum = sum.mul_add(x, coefficient);
    }
    sum
}
