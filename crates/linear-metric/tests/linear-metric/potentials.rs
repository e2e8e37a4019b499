//! Potential functions and voting.

use etalon_core::{OwnedSamples, seeded_rng};
use etalon_linear_metric::*;
use rand::RngExt;

use crate::brute::{COMPLETE_PAIR, Case, GENERAL, Shape, cases, close, cube, members, pack};

const NORMS: [Norm; 2] = [Norm::Manhattan, Norm::SquaredEuclidean];
const LINEAR: Potential = Potential::Power { reach: 3.0, degree: 1.0 };
const KINDS: [Potential; 4] = [
    Potential::Exponential { rate: 0.7 },
    Potential::Reciprocal { rate: 2.0 },
    Potential::Power { reach: 9.0, degree: 3.0 },
    LINEAR,
];

fn fit(parameters: Potentials, case: &Case) -> Result<PotentialModel> {
    let values = Vec::from_iter(case.rows.concat().iter().map(|&x| (x + 1) as f64 / 2.0));
    parameters.fit(Samples::from_rows(&values, case.n())?, &case.labels)
}

/// Points of the cube [−1, 1]ⁿ, and the same as samples.
fn queries(n: usize) -> (Vec<Vec<f64>>, OwnedSamples) {
    let values: Vec<f64> = seeded_rng(7).random_iter().take(30 * n).collect();
    let points = values.chunks(n).map(|row| row.iter().map(|v| 2.0 * v - 1.0).collect()).collect();
    (points, OwnedSamples::from_rows(values, n).unwrap())
}

fn every_method() -> impl Iterator<Item = (Potential, Norm, Compare, bool)> {
    (0..32).map(|at| {
        let compare = [Compare::Mean, Compare::Total][at / 8 % 2];
        (KINDS[at % 4], NORMS[at / 4 % 2], compare, at >= 16)
    })
}

#[test]
fn scores_are_the_potentials() {
    for case in cases(12, GENERAL) {
        let (points, x) = queries(case.n());
        for (potential, norm, compare, pooled) in every_method() {
            let f = |t: f64| match potential {
                Potential::Exponential { rate } => (-rate * t).exp(),
                Potential::Reciprocal { rate } => 1.0 / (1.0 + rate * t),
                Potential::Power { reach, degree } => (reach - t).powi(degree as i32),
            };
            let method = Potentials::new(potential).norm(norm).compare(compare).pooled(pooled);
            let scores = fit(method, &case).unwrap().scores(x.view()).unwrap();
            for (point, scores) in points.iter().zip(scores.rows()) {
                for (own, &score) in case.labels.rows_by_class().iter().zip(scores) {
                    let term = |(q, &a): (&f64, &i64)| {
                        (q - a as f64).abs().powi(1 + (norm != NORMS[0]) as i32)
                    };
                    let distances =
                        own.iter().map(|&a| point.iter().zip(&case.rows[a]).map(term).sum::<f64>());
                    let m = own.len() as f64;
                    let total = if pooled {
                        m * f(distances.sum::<f64>() / m)
                    } else {
                        distances.map(f).sum()
                    };
                    let expected = if compare == Compare::Mean { total / m } else { total };
                    let expected = if potential == KINDS[0] { expected.ln() } else { expected };
                    assert!((score - expected).abs() < 1e-9);
                }
            }
        }
    }
}

#[test]
fn boundaries_part_the_classes_and_means_give_algorithm_h() {
    let mut spheres = 0;
    for case in cases(40, COMPLETE_PAIR) {
        let (points, x) = queries(case.n());
        let (plain, counts) =
            (case.plain().model().scores(x.view()).unwrap(), case.labels.counts());
        for (potential, norm, compare, pooled) in every_method() {
            let method = Potentials::new(potential).norm(norm).compare(compare).pooled(pooled);
            let model = fit(method, &case).unwrap();
            let is_h = (pooled || potential == LINEAR)
                && (compare == Compare::Mean || counts[0] == counts[1]);
            let (boundary, scores) = (model.boundary(0, 1), model.scores(x.view()).unwrap());
            assert_eq!(boundary.is_some(), is_h || pooled && KINDS[..2].contains(&potential));
            for ((point, scores), plain) in points.iter().zip(scores.rows()).zip(plain.rows()) {
                let first_wins = match &boundary {
                    _ if (scores[0] - scores[1]).abs() < 1e-9 => continue,
                    None => continue,
                    Some(Boundary::Plane { weights, threshold }) => {
                        weights.iter().zip(point).map(|(w, x)| w * x).sum::<f64>() > *threshold
                    }
                    Some(Boundary::Sphere { centre, squared_radius }) => {
                        spheres += 1;
                        let square: f64 =
                            centre.iter().zip(point).map(|(z, x)| (z - x).powi(2)).sum();
                        (square < *squared_radius) == (counts[0] < counts[1])
                    }
                };
                assert_eq!(first_wins, scores[0] > scores[1]);
                assert!(!is_h || first_wins == (plain[0] > plain[1]));
            }
        }
    }
    assert!(spheres > 0);
}

#[test]
fn a_cubic_potential_has_a_straight_boundary_in_two_features() {
    let (points, x) = queries(2);
    for case in cases(60, Shape { features: 2, rows: 5, ..COMPLETE_PAIR }).filter(|c| c.n() == 2) {
        let model =
            fit(Potentials::new(Potential::Power { reach: 2.0, degree: 3.0 }), &case).unwrap();
        let w = case.plain().model().hyperplane(0, 1).unwrap().weights;
        let scale = 2.0 * case.labels.counts().iter().product::<usize>() as f64;
        for (x, scores) in points.iter().zip(model.scores(x.view()).unwrap().rows()) {
            let cubic = (w[0] + w[1]) as f64 * (x[0] + x[1]).powi(3)
                + (w[0] - w[1]) as f64 * (x[0] - x[1]).powi(3);
            assert!((scores[0] - scores[1] - cubic / scale).abs() < 1e-9);
        }
    }
}

#[test]
fn steep_potentials_and_empty_classes_stay_sound() {
    let case = Case::parse("| 111 | 000");
    let x = Samples::from_rows(&[0.4, 0.4, 0.4, 1e300, 0.6, 0.6], 3).unwrap();
    let model = fit(Potentials::new(Potential::Exponential { rate: 1e6 }), &case).unwrap();
    assert_eq!(model.predict(x).unwrap(), [2, 1]);
    let model =
        fit(Potentials::new(Potential::Power { reach: 1e300, degree: 2.0 }), &case).unwrap();
    assert!(model.scores(x).unwrap_err().to_string().contains("overflows"));
    assert!(fit(Potentials::new(Potential::Reciprocal { rate: f64::NAN }), &case).is_err());
}

#[test]
fn votes_count_the_agreeing_subsets() {
    for case in cases(40, Shape { features: 6, missing: 0.0, ..GENERAL }) {
        let queries = cube(case.n());
        for k in 1..=case.n() {
            let subsets = Vec::from_iter((0..1 << case.n()).map(members).filter(|s| s.len() == k));
            for (x, found) in
                queries.iter().zip(case.plain().subset_votes(&pack(&queries), k).unwrap())
            {
                for (own, votes) in case.labels.rows_by_class().iter().zip(&found.votes) {
                    let agree = |&a: &usize| {
                        subsets
                            .iter()
                            .filter(|s| s.iter().all(|&j| x[j] == case.rows[a][j]))
                            .count()
                    };
                    assert!(close(
                        votes.unwrap(),
                        own.iter().map(agree).sum::<usize>() as f64 / own.len() as f64
                    ));
                }
                assert!(k > 1 || found.decision == case.decide(Rule::Plain, x));
            }
        }
    }
}

#[test]
fn votes_are_exact_until_they_overflow() {
    let opposite = |n: usize| Case::parse(&format!("{} | {}", "1".repeat(n), "0".repeat(n)));
    let case = opposite(120);
    let found = &case.plain().subset_votes(&case.bits, 60).unwrap()[0];
    assert_eq!(found.votes[0].unwrap().to_string(), "96614908840363322603893139521372656");
    assert_eq!(found.decision, Some(0));
    let case = opposite(200);
    assert!([0, 100, 201].iter().all(|&k| case.plain().subset_votes(&case.bits, k).is_err()));
}
