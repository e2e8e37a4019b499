//! What one feature adds to a pair's value, for each form of the kernel.

use crate::simd::prelude::*;
use crate::simd::{exp, ln};
use crate::space::Gauge;

/// Above this, powers of `f32` differences underflow too soon to be of use.
const LARGEST_P: f64 = 12.0;
/// Up to this many features, subtracting costs little more than dot products with their check.
const FEW_FEATURES: usize = 24;

/// How the kernel computes a value.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Form {
    /// |x|² + |q|² − 2 x·q: the fastest squared distance, but it cancels for near pairs.
    Expanded,
    /// `Expanded`, with near pairs redone as `Squares`.
    Refined,
    /// `Expanded` in integers, on a lattice whose step is this long.
    Whole(f32),
    Squares,
    Absolute,
    Largest,
    Cubes,
    WholePower(u32),
    RealPower(f32),
    Products,
    Bits,
}

impl Form {
    /// The form whose values are good enough to be used as they are.
    pub(crate) fn accurate(gauge: &Gauge, n_features: usize) -> Option<Self> {
        let p = match gauge {
            Gauge::Minkowski(minkowski) => minkowski.p,
            Gauge::Chord => 2.0,
            Gauge::Bits => return Some(Self::Bits),
            Gauge::Custom(_) => return None,
        };
        Some(match p {
            2.0 if n_features <= FEW_FEATURES => Self::Squares,
            2.0 => Self::Refined,
            1.0 => Self::Absolute,
            3.0 => Self::Cubes,
            f64::INFINITY => Self::Largest,
            _ if p > LARGEST_P => return None,
            _ if p.fract() == 0.0 => Self::WholePower(p as u32),
            _ => Self::RealPower(p as f32),
        })
    }

    /// The fastest form from which a search can bound the distances.
    pub(crate) fn screening(gauge: &Gauge, n_features: usize) -> Option<Self> {
        match (Self::accurate(gauge, n_features), gauge) {
            (Some(Self::Squares | Self::Refined), _) => Some(Self::Expanded),
            (None, Gauge::Minkowski(_)) => Some(Self::Largest),
            (form, _) => form,
        }
    }

    /// Whether it sums products, so that a coordinate of 0 adds nothing.
    pub(crate) fn multiplies(self) -> bool {
        matches!(self, Self::Expanded | Self::Refined | Self::Whole(_) | Self::Products)
    }

    /// The form that sums the same terms without cancellation.
    pub(crate) fn direct(self) -> Self {
        if matches!(self, Self::Expanded | Self::Refined) { Self::Squares } else { self }
    }
}

/// Adds one feature of a query `q` and a vector of reference rows `x` to their running values.
pub(crate) trait Term: Copy {
    /// Whether a step is so cheap that only a tall tile hides the loads.
    const CHEAP: bool = true;

    fn add<S: Simd>(self, sum: S::f32s, q: S::f32s, x: S::f32s) -> S::f32s;

    #[inline(always)]
    fn finish<S: Simd>(self, sum: S::f32s) -> S::f32s {
        sum
    }
}

macro_rules! simple_terms {
    ($($name:ident: |$sum:ident, $q:ident, $x:ident| $step:expr;)*) => {$(
        #[derive(Clone, Copy)]
        pub(crate) struct $name;

        impl Term for $name {
            #[inline(always)]
            fn add<S: Simd>(self, $sum: S::f32s, $q: S::f32s, $x: S::f32s) -> S::f32s {
                $step
            }
        }
    )*};
}

simple_terms! {
    Products: |sum, q, x| q.mul_add(x, sum);
    Squares: |sum, q, x| (x - q).mul_add(x - q, sum);
    Absolute: |sum, q, x| sum + (x - q).abs();
    Largest: |sum, q, x| sum.max((x - q).abs());
    Cubes: |sum, q, x| ((x - q) * (x - q)).mul_add((x - q).abs(), sum);
}

#[derive(Clone, Copy)]
pub(crate) struct WholePower(pub(crate) u32);

impl Term for WholePower {
    const CHEAP: bool = false;

    #[inline(always)]
    fn add<S: Simd>(self, sum: S::f32s, q: S::f32s, x: S::f32s) -> S::f32s {
        let u = (x - q).abs();
        let (u2, one) = (u * u, S::f32s::splat(u.token(), 1.0));
        let u4 = u2 * u2;
        let low = if self.0 & 1 != 0 { u } else { one } * if self.0 & 2 != 0 { u2 } else { one };
        let high = if self.0 & 4 != 0 { u4 } else { one };
        low.mul_add(if self.0 & 8 != 0 { high * u4 * u4 } else { high }, sum)
    }
}

#[derive(Clone, Copy)]
pub(crate) struct RealPower(pub(crate) f32);

impl Term for RealPower {
    const CHEAP: bool = false;

    #[inline(always)]
    fn add<S: Simd>(self, sum: S::f32s, q: S::f32s, x: S::f32s) -> S::f32s {
        let u = (x - q).abs();
        u.simd_ge(f32::MIN_POSITIVE).select(sum + exp::<S>(ln::<S>(u) * self.0), sum)
    }
}

/// Each lane holds two 16-bit coordinates, and the running value is an integer.
#[derive(Clone, Copy)]
pub(crate) struct WholeProducts;

impl Term for WholeProducts {
    #[inline(always)]
    fn add<S: Simd>(self, sum: S::f32s, q: S::f32s, x: S::f32s) -> S::f32s {
        let products = q.bitcast::<S::i16s>().pairwise_dot_product(x.bitcast::<S::i16s>());
        (sum.bitcast::<S::i32s>() + products).bitcast()
    }
}

/// Each lane holds 32 features, and the running value is an integer in a float's clothes.
#[derive(Clone, Copy)]
pub(crate) struct Bits;

impl Term for Bits {
    #[inline(always)]
    fn add<S: Simd>(self, sum: S::f32s, q: S::f32s, x: S::f32s) -> S::f32s {
        S::f32s::from_bits(sum.to_bits() + (q.to_bits() ^ x.to_bits()).count_ones())
    }

    #[inline(always)]
    fn finish<S: Simd>(self, sum: S::f32s) -> S::f32s {
        sum.bitcast::<S::i32s>().to_float()
    }
}
