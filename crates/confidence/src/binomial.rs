//! Binomial tails and their inverses, for counts that may be huge or fractional.

use statrs::function::gamma::ln_gamma;

/// The chance of at most `errors` in `trials` when each fails at `rate`.
pub(crate) fn at_most(errors: f64, trials: f64, rate: f64) -> f64 {
    if errors >= trials || rate <= 0.0 {
        return 1.0;
    }
    if rate >= 1.0 {
        return 0.0;
    }
    // The upper tail of a beta law. The one in statrs stops too early from a million trials on.
    let (a, b) = (errors + 1.0, trials - errors);
    let ln_beta = ln_gamma(a) + ln_gamma(b) - ln_gamma(a + b);
    let front = (a * rate.ln() + b * (-rate).ln_1p() - ln_beta).exp();
    if rate * (a + b + 2.0) < a + 1.0 {
        1.0 - front / (a * continued_fraction(a, b, rate))
    } else {
        front / (b * continued_fraction(b, a, 1.0 - rate))
    }
}

/// 1 + d1/(1 + d2/(1 + ..)) of the incomplete beta function, by Lentz's method.
fn continued_fraction(a: f64, b: f64, x: f64) -> f64 {
    let nonzero = |value: f64| if value.abs() < 1e-300 { 1e-300 } else { value };
    let (mut value, mut upper, mut lower) = (1.0, 1.0, 0.0);
    for m in (0..10_000_000).map(f64::from) {
        let middle = a + 2.0 * m + 1.0;
        let odd = -(a + m) * (a + b + m) * x / ((middle - 1.0) * middle);
        let even = (m + 1.0) * (b - m - 1.0) * x / (middle * (middle + 1.0));
        let before = value;
        for term in [odd, even] {
            lower = nonzero(1.0 + term * lower).recip();
            upper = nonzero(1.0 + term / upper);
            value *= upper * lower;
        }
        if (value - before).abs() <= 1e-15 * value.abs() {
            break;
        }
    }
    value
}

/// The least rate at which at most `errors` in `trials` has a chance of `tail` or less.
pub(crate) fn upper_limit(errors: f64, trials: f64, tail: f64) -> f64 {
    first_rate(|rate| at_most(errors, trials, rate) <= tail)
}

/// The rate at which at least `errors` in `trials` has a chance of `tail`.
pub(crate) fn lower_limit(errors: f64, trials: f64, tail: f64) -> f64 {
    if errors <= 0.0 {
        return 0.0;
    }
    1.0 - upper_limit(trials - errors, trials, tail)
}

/// Bisects the bit patterns from 0 to 1, which gives small rates their full precision.
fn first_rate(holds: impl Fn(f64) -> bool) -> f64 {
    let (mut low, mut high) = (0, 1.0_f64.to_bits());
    while high - low > 1 {
        let middle = u64::midpoint(low, high);
        *if holds(f64::from_bits(middle)) { &mut high } else { &mut low } = middle;
    }
    f64::from_bits(high)
}
