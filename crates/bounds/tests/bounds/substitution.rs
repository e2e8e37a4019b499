use etalon_bounds::{
    Rival, ln_stability, normalised_log_odds, normalised_shares, sample_stability,
};
use etalon_core::seeded_rng;
use rand::RngExt;
use statrs::distribution::{Binomial, DiscreteCDF};

use crate::{assert_near, assert_refused};

const NEVER: f64 = f64::NEG_INFINITY;

fn ln_q(rivals: &[(usize, f64)], k: usize) -> f64 {
    let rivals = Vec::from_iter(rivals.iter().map(|&(size, tail)| Rival { size, tail }));
    ln_stability(&rivals, k).unwrap()
}

#[test]
fn worked_example() {
    let rivals = [(10, 0.1), (5, 0.2)];
    assert_near(ln_q(&rivals[..1], 1).exp(), 0.3486784, 1e-7);
    assert_near(ln_q(&rivals[..1], 3).exp(), 0.7360989, 1e-7);
    assert_near(ln_q(&rivals, 1).exp(), 0.1142550, 1e-7);
    assert_near(ln_q(&rivals, 3).exp(), 0.3840236, 1e-7);
    assert_near(ln_q(&[(1_000_000, 0.01)], 1), -10050.33585, 1e-5);
    let both = [ln_q(&rivals[..1], 1), ln_q(&rivals[1..], 1)];
    assert_near(normalised_shares(&both).unwrap()[0], 0.5155232, 1e-7);
    assert_near(normalised_log_odds(&both, 0).unwrap(), both[0] - both[1], 1e-15);
}

#[test]
fn equals_enumeration_with_relative_accuracy_at_both_ends() {
    let mut rng = seeded_rng(1);
    for _ in 0..1000 {
        let tails = [0.0, 1.0, 1e-30, 1e-9, 1.0 - 1e-9, rng.random(), rng.random(), rng.random()];
        let rival = |_| (rng.random_range(0..4), tails[rng.random_range(0..tails.len())]);
        let rivals = Vec::from_iter((0..3).map(rival));
        let rows = Vec::from_iter(rivals.iter().flat_map(|&(size, tail)| vec![tail; size]));
        let k = rng.random_range(1..14);
        let (mut kept, mut lost) = (0.0_f64, 0.0_f64);
        for near in 0..1_u32 << rows.len() {
            let chance = |(i, &tail)| if near >> i & 1 == 1_u32 { tail } else { 1.0 - tail };
            let own_votes = k - (near.count_ones() as usize).min(k);
            let total = if 2 * own_votes > k { &mut kept } else { &mut lost };
            *total += rows.iter().enumerate().map(chance).product::<f64>();
        }
        let expected = if lost < 0.5 { (-lost).ln_1p() } else { kept.ln() };
        assert_near(ln_q(&rivals, k), expected, expected.abs().min(1e3) * 1e-11);
    }
}

#[test]
fn classes_with_one_tail_add_up_to_one_binomial() {
    for (k, tail) in [(5, 1e-4), (101, 0.004), (101, 0.005), (101, 0.008), (1001, 0.05)] {
        let expected = Binomial::new(tail, 10_000).unwrap().cdf(k / 2);
        let found = ln_q(&[(7000, tail), (2990, tail), (10, tail)], k as usize).exp();
        assert_near(found, expected, expected * 1e-8);
    }
    let far_below_underflow = -10050.33585 + (1.0 + 1e6 * 0.01 / 0.99_f64).ln();
    assert_near(ln_q(&[(1_000_000, 0.01)], 3), far_below_underflow, 1e-5);
    assert_near(ln_q(&[(usize::MAX, 1e-30)], 3), -(usize::MAX as f64 * 1e-30).powi(2) / 2.0, 1e-31);
}

#[test]
fn shares_of_nothing_are_equal_and_log_odds_rank_beyond_rounding() {
    assert_eq!(normalised_shares(&[NEVER; 4]).unwrap(), [0.25; 4]);
    assert_eq!(normalised_log_odds(&[NEVER; 4], 1), Ok(-3.0_f64.ln()));
    assert_eq!(normalised_shares(&[-9000.0, -1000.0, NEVER]).unwrap(), [0.0, 1.0, 0.0]);
    assert_eq!(normalised_log_odds(&[-9000.0, -1000.0, NEVER], 1), Ok(8000.0));
    assert_eq!(normalised_log_odds(&[-1.0], 0), Ok(f64::INFINITY));
}

#[test]
fn sample_stability_is_a_weighted_mean() {
    let ln_stabilities = [0.0, 0.5_f64.ln(), NEVER];
    assert_eq!(sample_stability(&ln_stabilities, None), Ok(0.5));
    assert_eq!(sample_stability(&ln_stabilities, Some(&[f64::MAX, f64::MAX, 0.0])), Ok(0.75));
}

#[test]
fn bad_arguments() {
    assert_refused(ln_stability(&[], 0), "k must be");
    assert_refused(ln_stability(&[], usize::MAX), "k must be");
    assert_refused(ln_stability(&[Rival { size: 1, tail: f64::NAN }], 1), "a tail");
    assert_refused(sample_stability(&[], None), "no objects");
    assert_refused(sample_stability(&[0.5], None), "at most 0");
    assert_refused(sample_stability(&[0.0], Some(&[0.0])), "weights");
    assert_refused(normalised_shares(&[f64::NAN]), "at most 0");
    assert_refused(normalised_log_odds(&[0.0], 1), "the class");
}
