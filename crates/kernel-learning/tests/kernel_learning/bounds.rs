//! The risk bounds against worked figures and brute force.

use etalon_kernel_learning::Svm;
use etalon_kernel_learning::bounds::{
    Excess, LossConstants, RiskBound, Schedule, nearest_neighbours_limit,
};

use crate::*;

const BOUND: RiskBound = RiskBound {
    loss: LossConstants::HINGE,
    largest_kernel_value: 1.0,
    largest_value: 1.0,
    squared_norm: 4.0,
};

#[test]
fn worked_example() {
    assert_near(&[BOUND.excess_risk(1_000_000, 0.05).unwrap()], &[0.314944], 1e-6);
    assert!(BOUND.excess_risk(1000, BOUND.best_lambda(1000).unwrap()).unwrap() > 1.0);
}

#[test]
fn the_best_lambda_and_the_rows_needed_are_the_least() {
    let at_best = |n_rows| BOUND.excess_risk(n_rows, BOUND.best_lambda(n_rows).unwrap()).unwrap();
    let scanned =
        (1..2000).map(|step| BOUND.excess_risk(1_000_000, f64::from(step) / 1e4).unwrap());
    assert_near(&[at_best(1_000_000)], &[scanned.fold(f64::INFINITY, f64::min)], 1e-6);
    let needed = BOUND.rows_needed(0.5).unwrap();
    assert!(at_best(needed) <= 0.5 && at_best(needed - 1) > 0.5);
    assert_refused(BOUND.rows_needed(1e-6), "no number of rows");
    assert_refused(BOUND.excess_risk(0, 0.1), "rows");
}

#[test]
fn a_schedule_stands_in_for_lambda() {
    let schedule = Schedule::new(2.0, 1.0).unwrap();
    assert_near(&[schedule.lambda(10_000)], &[0.2 * 10_000_f64.ln()], 1e-12);
    let model = Svm::new()
        .schedule(schedule)
        .fit(samples(&[0.0, 1.0, 2.0], 1), &labels(&[0, 1, 1]))
        .unwrap();
    assert_eq!(model.c(), Some(0.5 / (schedule.lambda(3) * 3.0)));
    assert_refused(Schedule::new(1.0, 0.25), "exponent");
}

/// At one point with P(class 1) = p, every constant f must obey each bound.
#[test]
fn the_error_bounds_hold_for_every_value_at_a_point() {
    for (p, f) in
        (0..=20).flat_map(|p| (-10..=30).map(move |f| (f64::from(p) / 20.0, f64::from(f) / 20.0)))
    {
        let excess = if f > 0.5 { 1.0 - p } else { p } - p.min(1.0 - p);
        let over_best = |loss: &dyn Fn(f64) -> f64| {
            let risk = |f: f64| p * loss(1.0 - f) + (1.0 - p) * loss(f);
            risk(f) - (0..=20).map(|best| risk(f64::from(best) / 20.0)).fold(risk(f), f64::min)
        };
        for known in [
            Excess::ProbabilityError((f - p).abs()),
            Excess::SquaredRisk(over_best(&|miss| miss * miss)),
            Excess::AbsoluteRisk(over_best(&f64::abs)),
            Excess::EpsilonInsensitiveRisk {
                risk: over_best(&|miss| (miss.abs() - 0.1).max(0.0)),
                epsilon: 0.1,
            },
        ] {
            assert!(
                excess <= known.error_bound().unwrap() + 1e-12,
                "{known:?} at p = {p}, f = {f}"
            );
        }
    }
    assert_eq!(Excess::SquaredRisk(0.25).error_bound(), Ok(1.0));
}

#[test]
fn the_neighbour_limit_is_a_sum_and_not_a_factor() {
    // With P(class 1) = 0.1 everywhere, one neighbour errs with probability 0.18.
    assert_near(&[nearest_neighbours_limit(0.1, 1).unwrap()], &[0.706531], 1e-6);
    assert_refused(nearest_neighbours_limit(0.1, 2), "odd");
}
