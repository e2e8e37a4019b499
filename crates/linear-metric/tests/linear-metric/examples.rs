//! Small tables whose answers were worked out independently.

use etalon_linear_metric::*;

use crate::brute::Case;

fn bits(text: &str) -> BitRows<'static> {
    BitRows::parse(text).unwrap()
}

fn weights(case: &Case) -> Vec<i128> {
    case.plain().model().hyperplane(0, 1).unwrap().weights
}

/// Margins of two classes, scaled to whole numbers.
fn scores(case: &Case) -> Vec<i128> {
    let scale = 2 * case.labels.counts().iter().product::<usize>() as i128;
    case.plain().margins().iter().map(|m| m.lowest_terms()).map(|(n, d)| n * scale / d).collect()
}

fn reduce(case: &Case, reducer: Reducer) -> Vec<usize> {
    reducer.reduce(&case.plain()).unwrap().features
}

fn is_weak_on(case: &Case, features: &[usize]) -> bool {
    let rows = case.bits.select_features(features).unwrap();
    Etalons::new(&rows, &case.labels, Rule::Plain).unwrap().unrecognised().is_empty()
}

const CLEAR: &str = "11111 11110 11101 | 00000 00001";

#[test]
fn clearly_separated_classes_earn_every_certificate() {
    let case = Case::parse(CLEAR);
    let etalons = case.plain();
    assert_eq!((weights(&case), scores(&case)), (vec![12, 12, 12, 8, 2], vec![46, 42, 30, 46, 42]));
    let all = SufficientConditions {
        gap: 3.0,
        diameters: [2.0, 1.0],
        weak_by_gap: true,
        weak_by_balls: true,
        strong_by_gap: true,
        strong_by_agreement: true,
    };
    assert_eq!(etalons.sufficient_conditions().unwrap(), all);
    assert_eq!(etalons.flip_radii(), [FlipRadius::Flips(1); 5]);
    let found = etalons.tolerance().unwrap();
    assert_eq!([found.least_margin, found.largest_weight].map(|r| r.to_string()), ["5/2", "1"]);
    assert_eq!([found.query_flips_by_margin, found.etalon_flips, found.flips_in_both], [1, 1, 0]);
    let bounds = [5, 15, 16, 18].map(|flips| etalons.misrecognised_bounds(flips).unwrap());
    assert_eq!(bounds, [0..=2, 0..=5, 1..=5, 2..=5]);
    assert_eq!(reduce(&case, Reducer::new()), [0]);
}

#[test]
fn queries_against_clearly_separated_classes() {
    let (case, queries) = (Case::parse(CLEAR), bits("11000 10?1? ????? 10011"));
    let (plain, centred) = (case.plain(), case.etalons(Rule::Centred));
    assert_eq!(plain.model().decide(&queries).unwrap(), [Some(0), Some(0), None, Some(1)]);
    let scores = plain.model().score_bits(&queries).unwrap();
    let leads = Vec::from_iter(scores.rows().map(|s| (6.0 * (s[0] - s[1])).round()));
    assert_eq!(leads, [2.0, 8.0, 0.0, -2.0]);
    assert_eq!(scores.row(0), [1.0 / 3.0, 0.0]);

    let plane = centred.model().hyperplane(0, 1).unwrap();
    let product: i128 = plane.weights.iter().zip([1, -1, -1, 1, 1]).map(|(w, x)| w * x).sum();
    assert_eq!(product - plane.threshold, 4);
    assert_eq!(centred.model().decide(&queries).unwrap()[3], Some(0));

    let votes = &plain.subset_votes(&bits("11000"), 2).unwrap()[0].votes;
    assert_eq!(Vec::from_iter(votes.iter().map(|v| v.unwrap().to_string())), ["7/3", "2"]);

    let values = Vec::from_iter(case.rows.concat().iter().map(|&x| f64::from(x > 0)));
    let pooled = Potentials::new(Potential::Reciprocal { rate: 1.0 }).pooled(true);
    let pooled = pooled.norm(Norm::SquaredEuclidean).compare(Compare::Total);
    let model = pooled.fit(Samples::from_rows(&values, 5).unwrap(), &case.labels).unwrap();
    let Some(Boundary::Sphere { centre, squared_radius }) = model.boundary(0, 1) else { panic!() };
    let expected = [-5.0, -5.0, -5.0, -11.0 / 3.0, -2.0 / 3.0, 746.0 / 9.0];
    assert!(
        centre.iter().chain([&squared_radius]).zip(expected).all(|(a, b)| (a - b).abs() < 1e-12)
    );
}

#[test]
fn weak_without_being_strong() {
    let case = Case::parse("11 10 | 00");
    assert_eq!(scores(&case), [6, 2, 6]);
    assert!(!case.plain().sufficient_conditions().unwrap().weak_by_balls);
    let found = case.plain().separability().unwrap();
    assert!(found.weakly_separable() && !found.strongly_separable());
    let witness = Witness { row: 1, own: 0, own_distance: 1.0, foreign: 2, foreign_distance: 1.0 };
    assert_eq!(found.witness, Some(witness));
}

#[test]
fn equality_in_the_gap_condition_is_not_enough() {
    let case = Case::parse("10 | 11 00");
    let conditions = case.plain().sufficient_conditions().unwrap();
    assert_eq!(
        (conditions.gap, conditions.diameters[1], conditions.weak_by_gap),
        (1.0, 2.0, false)
    );
    assert_eq!((scores(&case), case.plain().unrecognised()), (vec![4, 0, 0], vec![1, 2]));
    for strength in [Strength::Weak, Strength::Strong] {
        let error = Case::parse("1? | 11").plain().separable_subset(strength).unwrap_err();
        assert!(error.to_string().contains("one row per class"));
    }
}

#[test]
fn the_query_bound_does_not_cover_flips_in_the_etalons() {
    let allowed = |case: &Case| {
        let found = case.plain().tolerance().unwrap();
        let bound = found.least_margin.to_f64() / (2.0 * found.largest_weight.to_f64());
        ((bound * 1e9).round() / 1e9, found.query_flips_by_margin, found.flips_in_both)
    };
    assert_eq!(allowed(&Case::parse("101 | 010 010 010")), (1.5, 1, 0));
    let damaged = Case::parse("001 | 010 000 011");
    assert_eq!(damaged.plain().model().decide(&bits("000 011")).unwrap(), [None, None]);

    let case = Case::parse("00011 01010 00000 | 11111 11001 01101");
    assert_eq!((allowed(&case), case.plain().tolerance().unwrap().etalon_flips), ((1.25, 1, 0), 0));
    let damaged = Case::parse("10011 11010 10000 | 01111 01001 00101");
    assert_eq!(damaged.plain().model().decide(&bits("00011")).unwrap(), [Some(1)]);

    assert_eq!(case.plain().strong_witness().unwrap(), None);
    assert_eq!(reduce(&case, Reducer::new().work(0)), [0, 1, 3]);
    let rows = case.bits.select_features(&[0, 1, 3]).unwrap();
    let reduced = Etalons::new(&rows, &case.labels, Rule::Plain).unwrap().separability().unwrap();
    assert!(reduced.weakly_separable() && !reduced.strongly_separable());
}

#[test]
fn forming_drops_the_rows_in_the_way() {
    let case = Case::parse("111 110 000 | 000 001 100");
    assert_eq!((weights(&case), scores(&case)), (vec![6, 12, 0], vec![18, 18, -18, 18, 18, 6]));
    assert_eq!(case.plain().separable_subset(Strength::Weak).unwrap(), [0, 1, 3, 4, 5]);
    assert_eq!(case.plain().separable_subset(Strength::Strong).unwrap(), [0, 1, 3, 4]);
    assert_eq!(reduce(&case, Reducer::new()), [1]);
}

#[test]
fn search_finds_what_greedy_misses() {
    let case = Case::parse("10110 11101 | 11110 01010");
    assert_eq!(weights(&case), [4, -4, 4, -4, 4]);
    assert_eq!(reduce(&case, Reducer::new().work(0)).len(), 5);
    assert!((0..5).all(|out| !is_weak_on(&case, &Vec::from_iter((0..5).filter(|&j| j != out)))));
    let found = Reducer::new().reduce(&case.plain()).unwrap();
    assert_eq!((found.lower_bound, found.gap()), (3, 0));
    assert!([[0, 1, 3], [0, 1, 4], [1, 2, 3], [1, 2, 4]].iter().any(|best| found.features == best));
}

#[test]
fn fewer_features_can_separate_where_all_do_not() {
    let case = Case::parse("1101 | 0101 0000");
    assert_eq!(scores(&case), [8, 0, 8]);
    assert!(!is_weak_on(&case, &[0, 1, 2, 3]) && is_weak_on(&case, &[0]));
}

#[test]
fn three_classes() {
    let case = Case::parse("1100 1110 | 0011 | 0000 1000");
    let found = case.plain().separability().unwrap();
    assert!(found.weakly_separable() && !found.strongly_separable());
    let (etalons, queries) = (case.plain(), bits("0001 0100"));
    assert_eq!(etalons.model().decide(&queries).unwrap(), [Some(1), None]);
    let scores = etalons.model().score_bits(&queries).unwrap();
    let distances = Vec::from_iter(scores.values().iter().map(|score| (4.0 - score) / 2.0));
    assert_eq!(distances, [3.5, 1.0, 1.5, 1.5, 3.0, 1.5]);
    assert!([vec![1, 2], vec![1, 3]].contains(&reduce(&case, Reducer::new())));
}
