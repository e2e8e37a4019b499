//! The choice of vector instructions, and the vector functions that kernels share.
//!
//! A kernel is an `#[inline(always)]` function, generic over [`Simd`], that is called as
//! `dispatch!(level(), simd => kernel(simd, ..))`. Dispatch inside a rayon closure, never around
//! it: a closure that is not inlined loses the instruction set.

use std::cell::Cell;
use std::f32::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E};
use std::sync::LazyLock;

use etalon_core::{Error, Result};
use fearless_simd::prelude::*;
pub use fearless_simd::{Level, Simd, dispatch, prelude};

thread_local! {
    static FORCED: Cell<Option<Level>> = const { Cell::new(None) };
}

/// The level to run at: the machine's best, or the lower one that the environment variable
/// `ETALON_SIMD` names (`avx2`, `sse4.2` or `sse2`).
#[inline]
pub fn level() -> Level {
    static CHOSEN: LazyLock<Level> = LazyLock::new(|| {
        let wanted = std::env::var("ETALON_SIMD").unwrap_or_default();
        levels().iter().find(|(name, _)| *name == wanted).map_or_else(Level::new, |found| found.1)
    });
    FORCED.get().unwrap_or_else(|| *CHOSEN)
}

fn levels() -> Vec<(&'static str, Level)> {
    let best = Level::new();
    #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
    let levels = [
        best.as_avx512().map(|simd| ("avx512", simd.level())),
        best.as_avx2().map(|simd| ("avx2", simd.level())),
        best.as_sse4_2().map(|simd| ("sse4.2", simd.level())),
        Some(("sse2", best.as_sse2().map_or(best, Simd::level))),
    ];
    #[cfg(not(any(target_arch = "x86", target_arch = "x86_64")))]
    let levels = [Some(("native", best))];
    levels.into_iter().flatten().collect()
}

/// Runs `work` once at each level that the machine has, passing the level's name. For tests.
///
/// # Errors
/// If threads cannot be started.
pub fn for_each_level(work: impl Fn(&str) + Sync) -> Result<()> {
    for (name, level) in levels() {
        let pool = rayon::ThreadPoolBuilder::new().start_handler(move |_| FORCED.set(Some(level)));
        pool.build().map_err(|error| Error::Data(error.to_string()))?.install(|| work(name));
    }
    Ok(())
}

/// Adding this rounds to a whole number and leaves that number in the low bits.
const ROUND: f32 = 12_582_912.0;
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
