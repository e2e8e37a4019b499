//! Feature reduction, against trying every subset.

use etalon_linear_metric::*;
use etalon_metrics::simd::for_each_level;

use crate::brute::{Case, GENERAL, RULES, Shape, cases, members};

/// The rows that are not recognised after refitting on `features`.
fn lost(case: &Case, rule: Rule, features: &[usize]) -> Vec<usize> {
    let rows = case.bits.select_features(features).unwrap();
    Etalons::new(&rows, &case.labels, rule).unwrap().unrecognised()
}

fn meets(goal: Goal, lost: &[usize], wrong: &[usize], n_rows: usize) -> bool {
    let newly = lost.iter().filter(|row| !wrong.contains(row)).count();
    match goal {
        Goal::Keep => newly == 0,
        Goal::Lose(share) => newly as f64 <= share * (n_rows - wrong.len()) as f64,
        Goal::Match => lost.len() <= wrong.len(),
    }
}

#[test]
fn every_budget_brackets_the_optimum_and_enough_proves_it() {
    let mut beat_greedy = 0;
    for case in cases(260, Shape { features: 9, rows: 12, noise: 0.7, ..GENERAL }) {
        for rule in RULES {
            let (etalons, n_rows) = (case.etalons(rule), case.rows.len());
            let wrong = etalons.unrecognised();
            if wrong.len() == n_rows {
                assert!(Reducer::new().reduce(&etalons).is_err());
                continue;
            }
            let all = Vec::from_iter(
                (1..1 << case.n()).map(members).map(|s| (s.len(), lost(&case, rule, &s))),
            );
            for goal in [Goal::Keep, Goal::Lose(0.125), Goal::Match] {
                let good = all.iter().filter(|(_, lost)| meets(goal, lost, &wrong, n_rows));
                let optimum = good.map(|(size, _)| *size).min().unwrap();
                let sizes = [0, 300, 3_000, u64::MAX].map(|work| {
                    let found = Reducer::new().goal(goal).work(work).reduce(&etalons).unwrap();
                    assert!(meets(goal, &lost(&case, rule, &found.features), &wrong, n_rows));
                    assert!(found.lower_bound <= optimum, "{case:?} {rule:?} {goal:?}");
                    assert!(work < u64::MAX || found.gap() == 0);
                    found.features.len()
                });
                assert_eq!(sizes[3], optimum);
                beat_greedy += usize::from(optimum < sizes[0]);
            }
        }
    }
    assert!(beat_greedy > 20, "{beat_greedy}");
}

#[test]
fn selecting_features_of_a_model_equals_refitting() {
    for (case, rule) in cases(40, GENERAL).zip(RULES.into_iter().cycle()) {
        let features = Vec::from_iter((0..case.n()).rev().step_by(2));
        let rows = case.bits.select_features(&features).unwrap();
        let refitted = LinearMetric::new().rule(rule).fit_bits(&rows, &case.labels).unwrap();
        let selected = case.etalons(rule).model().select_features(&features).unwrap();
        assert_eq!(selected.score_bits(&rows).unwrap(), refitted.score_bits(&rows).unwrap());
    }
}

/// Copies scale every lead, into 64 and then 128 bits, and leave the answer as it was.
#[test]
fn wide_integers_find_the_same_optimum() {
    let size = |case: &Case, work| {
        Reducer::new()
            .work(work)
            .reduce(&case.etalons(Rule::Centred))
            .map_or(0, |r| r.features.len())
    };
    let mut all = cases(2000, Shape { features: 9, rows: 4, noise: 0.7, ..GENERAL });
    let case = all.find(|case| size(case, u64::MAX) < size(case, 0)).unwrap();
    for copies in [300, 40_000] {
        let rows = Vec::from_iter(0..case.rows.len()).repeat(copies);
        let (bits, labels) = (case.bits.select(&rows), case.labels.select(&rows));
        let found =
            Reducer::new().reduce(&Etalons::new(&bits, &labels, Rule::Centred).unwrap()).unwrap();
        assert_eq!((found.features.len(), found.gap()), (size(&case, u64::MAX), 0));
    }
}

fn hard_case() -> Case {
    let all = cases(40, Shape { features: 90, classes: 2, rows: 300, noise: 0.5, missing: 0.0 });
    all.max_by_key(|case| {
        Reducer::new().work(0).reduce(&case.plain()).map_or(0, |r| r.features.len())
    })
    .unwrap()
}

#[test]
fn the_result_depends_on_neither_threads_nor_vector_width() {
    let (case, reducer) = (hard_case(), Reducer::new().work(5_000_000));
    let expected = reducer.reduce(&case.plain()).unwrap();
    assert!(expected.gap() > 0);
    for_each_level(|_| assert_eq!(reducer.reduce(&case.plain()).unwrap(), expected)).unwrap();
    let alone = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    assert_eq!(alone.install(|| reducer.reduce(&case.plain())).unwrap(), expected);
}

#[test]
fn cancelling_keeps_the_best_subset_and_the_bound() {
    let (case, progress) = (hard_case(), Progress::new());
    let etalons = case.plain().progress(progress.clone());
    let found = std::thread::scope(|scope| {
        let search = scope.spawn(|| Reducer::new().work(u64::MAX).reduce(&etalons));
        while progress.stage().done < 2_000_000 && !search.is_finished() {
            std::thread::yield_now();
        }
        progress.cancel();
        search.join().unwrap().unwrap()
    });
    assert!(found.cancelled && found.lower_bound > 1 && found.features.len() < case.n());
    let wrong = etalons.unrecognised();
    assert!(meets(Goal::Keep, &lost(&case, Rule::Plain, &found.features), &wrong, case.rows.len()));
}

#[test]
fn the_share_to_lose_is_checked() {
    let case = Case::parse("1 | 0");
    for share in [-0.1, 1.0, f64::NAN] {
        assert!(Reducer::new().goal(Goal::Lose(share)).reduce(&case.plain()).is_err());
    }
}
