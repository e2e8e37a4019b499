use etalon_bounds::{Asymmetry, Bound, DistanceLaw, Estimate, Status, Tail};
use etalon_core::seeded_rng;
use rand_distr::{Beta, Cauchy, ChiSquared, Distribution, Gamma, LogNormal, Pareto, Poisson};
use statrs::distribution::ContinuousCDF;

use crate::{all_tails, assert_near, assert_refused};

const EXAMPLE: [f64; 8] = [2.0, 4.0, 5.0, 5.0, 6.0, 7.0, 8.0, 11.0];

fn draw(law: impl Distribution<f64>, size: usize, seed: u64) -> Vec<f64> {
    law.sample_iter(seeded_rng(seed)).map(f64::abs).take(size).collect()
}

#[test]
fn worked_example_at_any_scale() {
    for scale in [1.0, 1e300, 1e-300] {
        let distances = EXAMPLE.map(|distance| distance * scale);
        let law = DistanceLaw::new(&distances).unwrap();
        assert_near(law.mean() / scale, 6.0, 1e-14);
        assert_near((law.deviation() / scale).powi(2), 6.5, 1e-13);
        assert_near(law.bandwidth() / scale, 1.1077958, 1e-7);
        assert_near(law.mode() / scale, 5.2823529, 1e-7);
        assert_near(law.mass_below_mode(), 0.4253, 1e-4);
        assert_eq!(law.asymmetry(), Asymmetry::Right);

        let mode: f64 = 2.0 + 9.0 * 93.0 / 255.0;
        let gauss = |mean_square: f64| 4.0 / 9.0 * mean_square / (mode - 1.0).powi(2);
        let squares = |run: &[f64]| run.iter().map(|d| (d - mode).powi(2)).sum::<f64>() / 8.0;
        let (whole, left) = (gauss(squares(&EXAMPLE)), gauss(squares(&EXAMPLE[..4])));
        let expected =
            [0.26, 13.0 / 63.0, whole, 52.0 / 567.0, left, left, 0.0249301, 0.0233796, 0.0];
        for (tail, expected) in all_tails().into_iter().zip(expected) {
            assert_near(law.tail(tail, scale).unwrap(), expected, 1e-7);
        }
        let bracket = law.bracket(Bound::default(), scale).unwrap();
        assert_near(bracket.estimate, 0.0249301, 1e-7);
        assert_near(bracket.ceiling, 13.0 / 63.0, 1e-14);
    }
    assert_eq!(DistanceLaw::new(&EXAMPLE.map(|d| 20.0 - d)).unwrap().asymmetry(), Asymmetry::Left);
}

#[test]
fn chebyshev_and_cantelli_hold_for_a_draw_from_any_sample() {
    for seed in 0..60 {
        let size = [1, 2, 7, 40, 300][seed as usize % 5];
        let samples = [
            draw(Gamma::new(0.2, 1.0).unwrap(), size, seed),
            draw(Beta::new(0.1, 0.1).unwrap(), size, seed),
            draw(Beta::new(5.0, 0.1).unwrap(), size, seed),
            draw(Cauchy::new(50.0, 1.0).unwrap(), size, seed),
            draw(LogNormal::new(0.0, 3.0).unwrap(), size, seed),
            draw(Pareto::new(1e9, 1e7).unwrap(), size, seed),
            draw(Poisson::new(2.0).unwrap(), size, seed),
        ];
        for sample in samples {
            let law = DistanceLaw::new(&sample).unwrap();
            for &t in &sample {
                let truth = sample.iter().filter(|&&d| d <= t).count() as f64 / size as f64;
                assert_eq!(law.estimate(Estimate::Empirical, t), Ok(truth));
                let bound = |bound| law.bound(bound, t).unwrap();
                let ordered = |chain: &[f64]| chain.is_sorted_by(|a, b| *a <= b * (1.0 + 1e-7));
                assert!(ordered(&[truth, bound(Bound::Cantelli), bound(Bound::Chebyshev)]));
                assert!(ordered(&[Bound::Unimodal, Bound::Symmetrised, Bound::Gauss].map(bound)));
            }
        }
    }
}

#[test]
fn a_large_sample_bounds_and_estimates_the_true_tail() {
    for freedom in [4.0, 16.0, 100.0] {
        let sample = draw(ChiSquared::new(freedom).unwrap(), 20_000, 1);
        let law = DistanceLaw::new(&sample).unwrap();
        let truth = statrs::distribution::ChiSquared::new(freedom).unwrap();
        assert_near(law.mode(), freedom - 2.0, 0.2 * law.deviation());
        for chance in [0.01, 0.05, 0.2] {
            let t = truth.inverse_cdf(chance);
            for tail in all_tails().into_iter().filter(|tail| matches!(tail, Tail::Bound(_))) {
                assert!(law.tail(tail, t).unwrap() >= chance, "{tail:?}, {freedom}, {chance}");
            }
            assert_near(law.estimate(Estimate::Kde, t).unwrap(), chance, 0.012);
        }
    }
}

#[test]
fn equal_distances_make_a_step() {
    for (distance, size) in [(0.1, 1), (0.1, 37), (0.0, 3), (f64::MAX, 20)] {
        let distances = vec![distance; size];
        let law = DistanceLaw::new(&distances).unwrap();
        assert_eq!((law.mean(), law.mode(), law.bandwidth()), (distance, distance, 0.0));
        assert_eq!(law.asymmetry(), Asymmetry::Balanced);
        for tail in all_tails() {
            let step = [distance.next_down(), distance].map(|t| law.tail(tail, t).unwrap());
            assert_eq!(step, [0.0, 1.0], "{tail:?}");
        }
    }
}

#[test]
fn only_bounds_for_any_law_are_guaranteed_and_shapes_need_100_distances() {
    use Status::{Estimate as Guess, GuaranteedForResamples as Sure, Unreliable};
    let statuses = |size| Vec::from_iter(all_tails().iter().map(|tail| tail.status(size)));
    assert_eq!(statuses(99), [&[Sure; 2][..], &[Unreliable; 4], &[Guess; 3]].concat());
    assert_eq!(statuses(100), [&[Sure; 2][..], &[Guess; 7]].concat());
}

#[test]
fn bad_arguments() {
    assert_refused(DistanceLaw::new(&[]), "no distances");
    for bad in [-1.0, f64::NAN, f64::INFINITY] {
        assert_refused(DistanceLaw::new(&[1.0, bad]), "a distance must be");
    }
    for tail in all_tails() {
        assert_refused(DistanceLaw::new(&EXAMPLE).unwrap().tail(tail, f64::NAN), "t must be");
    }
}
