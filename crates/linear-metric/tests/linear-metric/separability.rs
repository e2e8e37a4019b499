//! Weak and strong separability, the conditions for them, and forming.

use etalon_linear_metric::*;
use etalon_metrics::simd::for_each_level;

use crate::brute::{COMPLETE_PAIR, Case, GENERAL, RULES, Shape, cases, cube, distance, members};

fn check_witness(case: &Case, witness: Witness) {
    let (x, ids) = (&case.rows[witness.row], case.labels.ids());
    assert!(ids[witness.own] == ids[witness.row] && ids[witness.foreign] != ids[witness.row]);
    assert_eq!(witness.own_distance, distance(x, &case.rows[witness.own]));
    assert_eq!(witness.foreign_distance, distance(x, &case.rows[witness.foreign]));
    assert!(witness.foreign_distance <= witness.own_distance);
    assert!(case.labelled().all(|(other, class)| match class == ids[witness.row] {
        true => distance(x, other) <= witness.own_distance,
        false => distance(x, other) >= witness.foreign_distance,
    }));
}

#[test]
fn strong_means_recognised_from_every_choice_of_etalons() {
    let mut seen = [0, 0];
    for case in cases(400, GENERAL) {
        let choices = (1..1 << case.rows.len()).map(|mask| case.select(&members(mask)));
        let mut choices = choices.filter(|choice| !choice.labels.counts().contains(&0));
        let strong =
            choices.all(|c| case.labelled().all(|(x, id)| c.recognises(Rule::Plain, x, id)));
        let found = case.plain().separability().unwrap();
        assert_eq!(found.strongly_separable(), strong, "{case:?}");
        assert_eq!(found.weakly_separable(), case.is_weak(Rule::Plain));
        assert!(found.weakly_separable() || !strong);
        found.witness.into_iter().for_each(|witness| check_witness(&case, witness));
        seen[usize::from(strong)] += 1;
    }
    assert!(seen.iter().all(|&count| count > 50), "{seen:?}");
}

#[test]
fn pruning_never_changes_the_verdict() {
    let shape = Shape { features: 140, classes: 3, rows: 150, noise: 0.16, missing: 0.04 };
    let all = Vec::from_iter(cases(120, shape).map(|case| (case.is_strong(), case)));
    assert!((30..90).contains(&all.iter().filter(|(strong, _)| *strong).count()));
    for_each_level(|_| {
        for (strong, case) in &all {
            let witness = case.plain().strong_witness().unwrap();
            assert_eq!(witness.is_none(), *strong);
            witness.into_iter().for_each(|witness| check_witness(case, witness));
        }
    })
    .unwrap();
}

/// Coin flips hide the classes' centres, so every row is searched. Just enough telling features
/// separate the classes; with one fewer, very few rows are witnesses.
#[test]
fn a_rare_witness_is_found_among_rows_that_the_centres_do_not_settle() {
    use rand::RngExt;
    for seed in 0..12 {
        let mut rng = etalon_core::seeded_rng(seed);
        let coins = Vec::from_iter(
            (0..330).map(|_| Vec::from_iter((0..60).map(|_| rng.random_range(0..2) * 2 - 1))),
        );
        let ids = Vec::from_iter((0..330).map(|row| row % 3));
        let with = |telling: usize| {
            let mark = |class| (0..3 * telling).map(move |j| if j % 3 == class { 1 } else { -1 });
            let rows = coins
                .iter()
                .zip(&ids)
                .map(|(row, &id)| row.iter().copied().chain(mark(id)).collect());
            Case::new(rows.collect(), Labels::new(ids.clone(), 3).unwrap())
        };
        let enough = (10..).find(|&t| with(t).plain().strong_witness().unwrap().is_none()).unwrap();
        assert!(with(enough).is_strong() && !with(enough - 1).is_strong());
    }
}

#[test]
fn sufficient_conditions_are_as_defined_and_suffice() {
    let mut held = [0; 4];
    for case in cases(1500, Shape { classes: 2, ..GENERAL }) {
        let found = case.plain().sufficient_conditions().unwrap();
        let between = |from: usize, to: usize| {
            let rows = |class| case.labelled().filter(move |row| row.1 == class).map(|row| row.0);
            Vec::from_iter(rows(from).flat_map(|x| rows(to).map(|y| distance(x, y))))
        };
        let gap = between(0, 1).into_iter().fold(f64::INFINITY, f64::min);
        let diameters = [0, 1].map(|class| between(class, class).into_iter().fold(0.0, f64::max));
        assert_eq!((found.gap, found.diameters), (gap, diameters));

        let agree = |(x, a): (&Vec<i64>, usize), (y, b): (&Vec<i64>, usize)| {
            x.iter().zip(y).map(|(x, y)| if a == b { x * y } else { -x * y }).sum::<i64>() > 0
        };
        let all_agree = case.labelled().all(|x| case.labelled().all(|y| agree(x, y)));
        assert_eq!(found.strong_by_agreement, all_agree);
        assert_eq!(found.weak_by_balls, balls_are_clear(&case), "{case:?}");

        let (weak, strong) = (case.is_weak(Rule::Plain), case.is_strong());
        let claims = [
            (found.weak_by_gap, weak),
            (found.weak_by_balls, weak),
            (found.strong_by_gap, strong),
            (found.strong_by_agreement, strong),
        ];
        for ((claimed, holds), count) in claims.into_iter().zip(&mut held) {
            assert!(holds || !claimed, "{case:?}");
            *count += usize::from(claimed);
        }
    }
    assert!(held.iter().all(|&count| count > 100), "{held:?}");
}

/// The condition in its Euclidean form.
fn balls_are_clear(case: &Case) -> bool {
    let mean = |class: usize| {
        let (own, count) =
            (case.labelled().filter(move |row| row.1 == class), case.labels.counts()[class]);
        Vec::from_iter(
            (0..case.n())
                .map(|j| own.clone().map(|row| row.0[j]).sum::<i64>() as f64 / count as f64),
        )
    };
    let (first, second) = (mean(0), mean(1));
    let square = |v: &[f64]| v.iter().map(|v| v * v).sum::<f64>();
    let half = square(&Vec::from_iter(first.iter().zip(&second).map(|(a, b)| a - b))).sqrt() / 2.0;
    let shift = (square(&first) - square(&second)) / (4.0 * half);
    case.labelled().all(|(x, class)| {
        2.0 * case.distances(Rule::Centred, x)[class].sqrt() < half + [shift, -shift][class] - 1e-9
    })
}

#[test]
fn balls_around_opposite_corners_separate_when_their_radii_allow() {
    for n in 1..=8 {
        for (k1, k2) in (0..n).flat_map(|k1| (0..n).map(move |k2| (k1, k2))) {
            let ball = |sign: i64, k| {
                Vec::from_iter(
                    cube(n).into_iter().filter(|x| x.iter().filter(|&&x| x != sign).count() <= k),
                )
            };
            let (first, second) = (ball(1, k1), ball(-1, k2));
            let labels = Labels::new([vec![0; first.len()], vec![1; second.len()]].concat(), 2);
            let case = Case::new([first, second].concat(), labels.unwrap());
            let found = case.plain().separability().unwrap();
            assert_eq!(found.strongly_separable(), 3 * k1 + k2 < n && k1 + 3 * k2 < n);
            assert_eq!(found.weakly_separable(), 2 * k1 < n && 2 * k2 < n);
        }
    }
}

#[test]
fn strong_passes_to_subsets_and_weak_does_not() {
    let mut weak_lost = 0;
    for case in cases(150, COMPLETE_PAIR) {
        let whole = case.plain().separability().unwrap();
        for part in (1..1 << case.rows.len()).map(|mask| case.select(&members(mask))) {
            if !part.labels.counts().contains(&0) {
                let found = part.plain().separability().unwrap();
                assert!(found.strongly_separable() || !whole.strongly_separable());
                weak_lost += usize::from(whole.weakly_separable() && !found.weakly_separable());
            }
        }
    }
    assert!(weak_lost > 0);
}

#[test]
fn formed_subsets_separate_and_no_row_can_be_put_back() {
    let small = cases(300, Shape { rows: 6, noise: 0.6, ..GENERAL });
    let several_batches = cases(4, Shape { features: 20, rows: 200, ..GENERAL });
    for (case, rule) in
        small.chain(several_batches).zip(RULES.into_iter().cycle().flat_map(|r| [r, r]))
    {
        for strength in [Strength::Weak, Strength::Strong] {
            let separates = |rows: &[usize]| match strength {
                Strength::Weak => case.select(rows).etalons(rule).unrecognised().is_empty(),
                Strength::Strong => case.select(rows).plain().strong_witness().unwrap().is_none(),
            };
            let Ok(kept) = case.etalons(rule).separable_subset(strength) else {
                let mut seeds = vec![Vec::new()];
                for own in case.labels.rows_by_class() {
                    let longer = |seed: &Vec<usize>| {
                        Vec::from_iter(own.iter().map(|&row| [&seed[..], &[row]].concat()))
                    };
                    seeds = seeds
                        .iter()
                        .flat_map(longer)
                        .filter(|s| case.select(s).is_strong())
                        .collect();
                }
                assert!(seeds.is_empty(), "{case:?}");
                continue;
            };
            assert!(
                separates(&kept) && !case.labels.select(&kept).counts().contains(&0),
                "{case:?}"
            );
            let mut dropped = (0..case.rows.len()).filter(|row| !kept.contains(row));
            assert!(dropped.all(|row| !separates(&[&kept[..], &[row]].concat())), "{case:?}");
        }
    }
}

#[test]
fn rows_dropped_in_batches_leave_a_subset_that_none_can_join() {
    let (mut rng, n_classes) = (etalon_core::seeded_rng(1), 40);
    let ids = Vec::from_iter((0..2500).map(|row| row % n_classes));
    let mut answer = |class: usize, at: usize| {
        if (class >> (at % 6) & 1 == 1) == rand::RngExt::random_bool(&mut rng, 0.75) {
            1
        } else {
            -1
        }
    };
    let rows =
        ids.iter().map(|&class| Vec::from_iter((0..14).map(|at| answer(class, at)))).collect();
    let case = Case::new(rows, Labels::new(ids, n_classes).unwrap());
    let separates = |rows: &[usize]| case.select(rows).plain().unrecognised().is_empty();
    let kept = case.plain().separable_subset(Strength::Weak).unwrap();
    assert!(separates(&kept) && kept.len() > 800, "{}", kept.len());
    let mut dropped = (0..2500).filter(|row| !kept.contains(row)).step_by(7);
    assert!(dropped.all(|row| !separates(&[&kept[..], &[row]].concat())));
}
