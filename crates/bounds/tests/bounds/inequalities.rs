//! Every bound against the true tail of many laws, and against the laws that attain it.

use etalon_bounds::tail::*;
use etalon_core::seeded_rng;
use rand::{Rng, RngExt};
use statrs::distribution::{
    Beta, Chi, ContinuousCDF, Gamma, Gumbel, Laplace, LogNormal, Normal, Pareto, StudentsT,
    Triangular, Uniform, Weibull,
};
use statrs::statistics::Distribution;

use crate::{assert_near, assert_refused};

const ROUNDING: f64 = 1e-9;

/// A law with its true parameters.
struct Law {
    name: String,
    cdf: Box<dyn Fn(f64) -> f64>,
    mean: f64,
    deviation: f64,
    mode: f64,
}

impl Law {
    fn new<L>(law: L, mode: f64) -> Self
    where
        L: ContinuousCDF<f64, f64> + Distribution<f64> + std::fmt::Debug + 'static,
    {
        let (mean, deviation) = (law.mean().unwrap(), law.variance().unwrap().sqrt());
        Self { name: format!("{law:?}"), cdf: Box::new(move |t| law.cdf(t)), mean, deviation, mode }
    }

    /// The law of −D, whose left tail is the right tail of D.
    fn mirrored(self) -> Self {
        let cdf = Box::new(move |t: f64| 1.0 - (self.cdf)(-t));
        let name = format!("minus {}", self.name);
        Self { name, cdf, mean: -self.mean, deviation: self.deviation, mode: -self.mode }
    }

    /// By quadrature: E[(m − D)²; D ≤ m] = 2 ∫ u F(m − u) du, over ln u.
    fn left_spread(&self) -> f64 {
        const STEP: f64 = 0.01;
        let gaps = (-1200..1000).map(|i| self.deviation * (f64::from(i) * STEP).exp());
        let squares: f64 = gaps.map(|u| 2.0 * u * u * (self.cdf)(self.mode - u) * STEP).sum();
        if squares == 0.0 { 0.0 } else { (squares / (self.cdf)(self.mode)).sqrt() }
    }

    /// Thresholds on both sides of the mean, with their true tails.
    fn tails(&self) -> impl Iterator<Item = (f64, f64)> {
        let thresholds = (-40..200).map(|i| self.mean - f64::from(i) / 20.0 * self.deviation);
        thresholds.map(|t| (t, (self.cdf)(t)))
    }
}

fn unimodal_laws(rng: &mut impl Rng) -> Vec<Law> {
    let (a, b): (f64, f64) = (rng.random_range(1.1..9.0), rng.random_range(1.1..9.0));
    let (freedom, sigma) = (rng.random_range(2..60), rng.random_range(0.1..0.9));
    let peak = rng.random_range(0.0..a);
    vec![
        Law::new(Normal::new(a, b).unwrap(), a),
        Law::new(Laplace::new(a, b).unwrap(), a),
        Law::new(Gumbel::new(a, b).unwrap(), a),
        Law::new(StudentsT::new(a, b, a + 3.0).unwrap(), a),
        Law::new(Gamma::new(a, b).unwrap(), (a - 1.0) / b),
        Law::new(Gamma::new(1.0 / a, b).unwrap(), 0.0),
        Law::new(Chi::new(freedom).unwrap(), (freedom as f64 - 1.0).sqrt()),
        Law::new(LogNormal::new(0.0, sigma).unwrap(), (-sigma * sigma).exp()),
        Law::new(Weibull::new(a, b).unwrap(), b * (1.0 - 1.0 / a).powf(1.0 / a)),
        Law::new(Pareto::new(b, a + 3.0).unwrap(), b),
        Law::new(Beta::new(a, b).unwrap(), (a - 1.0) / (a + b - 2.0)),
        Law::new(Triangular::new(0.0, a, peak).unwrap(), peak),
        Law::new(Uniform::new(0.0, a).unwrap(), peak),
    ]
}

/// Every unimodal law is a mixture of uniform laws that end at its mode.
fn uniform_mixture(rng: &mut impl Rng) -> Law {
    let weights = Vec::from_iter((0..3).map(|_| rng.random::<f64>().powi(4) + 1e-3));
    let total: f64 = weights.iter().sum();
    let end = |_| rng.random_range(-1.0..1.0_f64).powi(3) * 10.0;
    let parts = Vec::from_iter(weights.iter().map(|weight| weight / total).zip((0..3).map(end)));
    let mean: f64 = parts.iter().map(|(weight, end)| weight * end / 2.0).sum();
    let square: f64 = parts.iter().map(|(weight, end)| weight * end * end / 3.0).sum();
    let below = |t: f64, end: f64| ((t - end.min(0.0)) / end.abs()).clamp(0.0, 1.0);
    let name = format!("uniform mixture {parts:?}");
    let cdf =
        Box::new(move |t| parts.iter().map(|&(w, end)| w * below(t, end)).sum::<f64>().min(1.0));
    Law { name, cdf, mean, deviation: (square - mean * mean).sqrt(), mode: 0.0 }
}

#[test]
fn every_bound_is_above_the_true_tail_of_unimodal_laws() {
    let mut laws = Vec::new();
    for seed in 0..8 {
        laws.extend(unimodal_laws(&mut seeded_rng(seed)));
        laws.extend(unimodal_laws(&mut seeded_rng(seed)).into_iter().map(Law::mirrored));
    }
    laws.extend((0..400).map(|seed| uniform_mixture(&mut seeded_rng(seed))));
    for law in laws {
        let Law { mean, deviation, mode, .. } = law;
        let (mass, left_spread) = ((law.cdf)(mode), law.left_spread());
        for (t, truth) in law.tails() {
            let chebyshev = chebyshev_bound(mean, deviation, t).unwrap();
            let cantelli = cantelli_bound(mean, deviation, t).unwrap();
            let one_sided = vysochanskij_petunin_bound(mean, deviation, t).unwrap();
            let gauss = gauss_bound(mode, deviation.hypot(mean - mode), t).unwrap();
            let symmetrised = symmetrised_bound(mode, mass, left_spread, t).unwrap();
            let chain = [truth, one_sided, cantelli, chebyshev, 1.0];
            assert!(chain.is_sorted_by(|a, b| *a <= b + ROUNDING), "{}, {t}: {chain:?}", law.name);
            // The quadrature is good to this.
            let chain = [truth, symmetrised, gauss, 1.0];
            assert!(chain.is_sorted_by(|a, b| *a <= b * 1.001), "{}, {t}: {chain:?}", law.name);
        }
    }
}

#[test]
fn the_symmetric_bound_is_above_the_true_tail_of_symmetric_laws() {
    let laws = [
        Law::new(Normal::new(3.0, 2.0).unwrap(), 3.0),
        Law::new(Laplace::new(3.0, 2.0).unwrap(), 3.0),
        Law::new(StudentsT::new(3.0, 2.0, 2.5).unwrap(), 3.0),
        Law::new(Triangular::new(1.0, 5.0, 3.0).unwrap(), 3.0),
        Law::new(Uniform::new(1.0, 5.0).unwrap(), 3.0),
    ];
    for law in laws {
        for (t, truth) in law.tails() {
            let bound = symmetric_bound(law.mean, law.deviation, t).unwrap();
            assert!(truth <= bound + ROUNDING, "{}, {t}: {truth} > {bound}", law.name);
        }
    }
}

#[test]
fn only_chebyshev_and_cantelli_hold_for_laws_with_two_peaks() {
    let (mut rng, mut unimodal_failures) = (seeded_rng(1), 0);
    for _ in 0..200 {
        let (share, gap): (f64, f64) = (rng.random_range(0.01..0.99), rng.random_range(1.0..50.0));
        let unit = Normal::standard();
        let law = Law {
            name: format!("{share} at 0, the rest at {gap}"),
            cdf: Box::new(move |t| share * unit.cdf(t) + (1.0 - share) * unit.cdf(t - gap)),
            mean: (1.0 - share) * gap,
            deviation: (1.0 + share * (1.0 - share) * gap * gap).sqrt(),
            mode: f64::NAN,
        };
        for (t, truth) in law.tails() {
            for bound in [chebyshev_bound, cantelli_bound] {
                assert!(truth <= bound(law.mean, law.deviation, t).unwrap(), "{}, {t}", law.name);
            }
            let unimodal = vysochanskij_petunin_bound(law.mean, law.deviation, t).unwrap();
            unimodal_failures += usize::from(truth > unimodal);
        }
    }
    assert!(unimodal_failures > 0);
}

#[test]
fn the_symmetrised_bound_ignores_peaks_right_of_the_mode() {
    let unit = Normal::standard();
    let cdf = Box::new(move |t| 0.2 * unit.cdf(t) + 0.8 * unit.cdf(t - 30.0));
    let law = Law { name: String::new(), cdf, mean: 0.0, deviation: 1.0, mode: 0.0 };
    assert_near(law.left_spread(), 1.0, 1e-6);
    for (t, truth) in law.tails() {
        assert!(truth <= symmetrised_bound(0.0, 0.1, 1.0, t).unwrap());
    }
}

#[test]
fn the_bounds_are_attained() {
    for p in [0.01_f64, 0.1, 0.3, 0.6, 0.9] {
        // Mass p at -1 and the rest at 0.
        assert_near(cantelli_bound(-p, (p * (1.0 - p)).sqrt(), -1.0).unwrap(), p, 1e-12);
        // Mass p spread over [-3, 0] and the rest at 0: a third of it is below -2.
        assert_near(gauss_bound(0.0, (3.0 * p).sqrt(), -2.0).unwrap(), p / 3.0, 1e-12);
        // Mass p spread over [-1, 0] and the rest at 0. The best t is where the slopes agree.
        let (mean, deviation) = (-p / 2.0, (p / 3.0 - p * p / 4.0).sqrt());
        let slack = |i: i32| {
            let t = -f64::from(i) / 3000.0;
            vysochanskij_petunin_bound(mean, deviation, t).unwrap() - p * (1.0 + t)
        };
        if p <= 0.3 {
            assert_near((0..3000).map(slack).fold(1.0, f64::min), 0.0, 1e-6);
        }
    }
    // Uniform on [0, 1], with the mode at 1. A left mass of 1/2 would give half the true tail.
    assert_near(symmetrised_bound(1.0, 1.0, (1.0_f64 / 3.0).sqrt(), 0.5).unwrap(), 0.5, 1e-15);
}

#[test]
fn worked_example() {
    let deviation = 6.5_f64.sqrt();
    assert_near(chebyshev_bound(6.0, deviation, 1.0).unwrap(), 0.26, 1e-15);
    assert_near(cantelli_bound(6.0, deviation, 1.0).unwrap(), 13.0 / 63.0, 1e-15);
    assert_near(vysochanskij_petunin_bound(6.0, deviation, 1.0).unwrap(), 52.0 / 567.0, 1e-15);
    assert_near(normal_estimate(6.0, deviation, 1.0).unwrap(), 0.0249301, 1e-7);
    assert_near(gauss_bound(5.0, 7.5_f64.sqrt(), 1.0).unwrap(), 5.0 / 24.0, 1e-15);
    assert_near(symmetrised_bound(5.0, 0.5, 2.5_f64.sqrt(), 1.0).unwrap(), 5.0 / 144.0, 1e-15);
    assert_near(normal_estimate(0.0, 1.0, -2.0).unwrap(), 0.02275, 1e-6);
}

#[test]
fn extreme_and_bad_arguments() {
    let all = [
        chebyshev_bound,
        cantelli_bound,
        vysochanskij_petunin_bound,
        gauss_bound,
        symmetric_bound,
        normal_estimate,
    ];
    for tail in all {
        let plain = tail(1.0, 1.0, -1.0).unwrap();
        for scale in [1e-300, 1e300, f64::MAX] {
            assert_near(tail(scale, scale, -scale).unwrap(), plain, 1e-15);
        }
        assert_eq!([1.0, 2.0, 3.0].map(|t| tail(2.0, 0.0, t).unwrap()), [0.0, 1.0, 1.0]);
        assert_eq!(tail(2.0, 1.0, f64::NEG_INFINITY), Ok(0.0));
        assert_eq!(tail(2.0, 1.0, f64::INFINITY), Ok(1.0));
        assert_refused(tail(f64::INFINITY, 1.0, 0.0), "mean or mode");
        assert_refused(tail(0.0, -1.0, 0.0), "deviation or spread");
        assert_refused(tail(0.0, 1.0, f64::NAN), "t must be");
    }
    assert_refused(symmetrised_bound(0.0, 1.5, 1.0, -1.0), "left mass");
}
