use etalon_confidence::{PairCalibration, class_pairs, couple, n_pairs, pair_index};
use etalon_core::seeded_rng;
use rand::RngExt;
use rand_distr::StandardNormal;

use crate::laws::assert_near;

#[test]
fn positions_follow_the_order_of_pairs() {
    assert_eq!(Vec::from_iter(class_pairs(3)), [(0, 1), (0, 2), (1, 2)]);
    for n in 0..8 {
        assert_eq!(class_pairs(n).count(), n_pairs(n));
        assert!(class_pairs(n).enumerate().all(|(at, (i, j))| pair_index(j, i, n) == Some(at)));
    }
    assert_eq!([pair_index(1, 1, 3), pair_index(1, 3, 3)], [None, None]);
}

#[test]
fn coupling_recovers_consistent_probabilities() {
    let truth = [0.5, 1e-200, 0.2, 0.3].map(f64::ln);
    let log_odds = Vec::from_iter(class_pairs(4).map(|(i, j)| truth[i] - truth[j]));
    let mut found = [0.0; 4];
    couple(&log_odds, &mut found).unwrap();
    found.iter().zip(truth).for_each(|(&found, truth)| assert_near(found, truth, 1e-12));
}

#[test]
fn coupling_matches_a_worked_example_and_survives_extremes() {
    let mut found = [0.0; 3];
    couple(&[0.742999 * 0.710581, 0.504032 * 1.560182, 0.721219 * 1.303362], &mut found).unwrap();
    let expected = [0.495513, 0.328399, 0.176089];
    found.iter().zip(expected).for_each(|(found, p)| assert_near(found.exp(), p, 1e-6));

    couple(&[f64::INFINITY, -1e300, 1e300], &mut found).unwrap();
    found.iter().for_each(|found| assert_near(found.exp(), 1.0 / 3.0, 1e-12));
    assert!(couple(&[0.0, f64::NAN, 0.0], &mut found).is_err());
    assert!(couple(&[0.0], &mut found).is_err());
}

/// The loss's derivatives by the temperature and by the offset.
fn slopes(sides: &[Vec<f64>; 2], weights: [f64; 2], temperature: f64, offset: f64) -> [f64; 2] {
    let [m, n] = sides.each_ref().map(|side| side.len() as f64);
    let mut sums = [0.0; 2];
    for (side, target) in [(m + 1.0) / (m + 2.0), 1.0 / (n + 2.0)].into_iter().enumerate() {
        for score in &sides[side] {
            let p = 1.0 / (1.0 + (-temperature * score - offset).exp());
            let residual = weights[side] * (p - target);
            sums = [sums[0] + residual * score, sums[1] + residual];
        }
    }
    sums
}

/// Where a rising function crosses 0.
fn bisect(mut low: f64, mut high: f64, rising: impl Fn(f64) -> f64) -> f64 {
    for _ in 0..40 {
        let middle = low.midpoint(high);
        *if rising(middle) > 0.0 { &mut high } else { &mut low } = middle;
    }
    low
}

#[test]
fn fits_agree_with_bisection() {
    let mut rng = seeded_rng(1);
    for _ in 0..300 {
        let (lead, scale) = (rng.random_range(-1.0..6.0), rng.random_range(-8.0..8.0_f64).exp());
        let sides = [lead, -lead].map(|centre| {
            let rows = 0..rng.random_range(1..30);
            Vec::from_iter(rows.map(|_| scale * (centre + rng.sample::<f64, _>(StandardNormal))))
        });
        let expected = bisect(-6.0, 10.0, |c| slopes(&sides, [1.0; 2], c.exp2(), 0.0)[0]);
        let found = PairCalibration::fit(&sides[0], &sides[1]).unwrap();
        assert_near(found.temperature().log2(), expected, 1e-6);

        let weights = [1.0, rng.random_range(0.2..5.0)];
        let found = PairCalibration::fit_with_offset(&sides[0], &sides[1], weights).unwrap();
        let offset_at = |t: f64| bisect(-1e3, 1e3, |offset| slopes(&sides, weights, t, offset)[1]);
        let by_temperature = |c: f64| slopes(&sides, weights, c.exp2(), offset_at(c.exp2()))[0];
        assert_near(found.temperature().log2(), bisect(-6.0, 10.0, by_temperature), 1e-3);
        assert_near(slopes(&sides, weights, found.temperature(), found.offset())[1], 0.0, 1e-5);
    }
}

#[test]
fn odd_scores_get_an_answer_or_an_error() {
    assert_eq!(PairCalibration::fit(&[], &[]).unwrap(), PairCalibration::IDENTITY);
    let flat = PairCalibration::fit_with_offset(&[0.0; 8], &[], [1.0; 2]).unwrap();
    assert_near(flat.log_odds(0.0), 9.0_f64.ln(), 1e-6);
    let huge = PairCalibration::fit_with_offset(&[1e300], &[-1e300], [1.0; 2]).unwrap();
    assert!(huge.log_odds(1e300) > 0.0 && huge.log_odds(-1e300) < 0.0);
    assert!(PairCalibration::fit(&[f64::NAN], &[]).is_err());
    assert!(PairCalibration::fit_with_offset(&[1.0], &[], [0.0; 2]).is_err());
}
