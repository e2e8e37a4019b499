use etalon_confidence::{Confusion, ErrorEstimate, Evaluation, Labels, Scores};

use crate::laws::{assert_near, binary, evaluate, groups_of, in_turn};

#[test]
fn limits_match_scipy() {
    // beta.ppf(0.025, e, n - e + 1), then beta.ppf(0.975 and 0.95, e + 1, n - e).
    let cases: [(usize, usize, [f64; 3]); 7] = [
        (0, 299, [0.0, 0.0122615959, 0.00996914679]),
        (5, 100, [0.0164318792, 0.112834911, 0.102253378]),
        (7, 7, [0.590383603, 1.0, 1.0]),
        (50_000, 1_000_000, [0.0495736395, 0.0504289694, 0.0503599514]),
        (1, 100_000_000, [2.5317808e-10, 5.57164326e-08, 4.74386442e-08]),
        (5_000_000, 100_000_000, [0.0499572916, 0.0500427345, 0.0500358634]),
        (50_000_000, 100_000_000, [0.499901997, 0.500098003, 0.500082248]),
    ];
    for (errors, rows, expected) in cases {
        let estimate = ErrorEstimate::from_counts(errors, rows).unwrap();
        let found = [estimate.interval().0, estimate.interval().1, estimate.upper_limit()];
        found.iter().zip(expected).for_each(|(&a, b)| assert_near(a, b, 1e-6 * b));
    }
    assert!(ErrorEstimate::from_counts(0, 0).is_err());
    assert!(ErrorEstimate::from_counts(3, 2).is_err());
    assert!(ErrorEstimate::from_counts(1, 2).unwrap().interval_at(1.0).is_err());
}

#[test]
fn groups_are_counted_in_place_of_rows() {
    let labels = in_turn(1000, 2);
    let predicted = Vec::from_iter((0..1000).map(|row| (row + usize::from(row < 50)) % 2));
    let estimate = |groups| ErrorEstimate::new(&predicted, &labels, Some(&groups));
    let equal = estimate(groups_of([10; 100])).unwrap();
    assert_eq!((equal.errors(), equal.rows(), equal.groups()), (50, 1000, Some(100)));
    assert_near(equal.upper_limit(), 0.10225338, 1e-8);
    // One group that holds most rows is hardly more than one trial.
    assert!(estimate(groups_of([1; 99].into_iter().chain([901]))).unwrap().upper_limit() > 0.9);
    assert!(estimate(groups_of([10; 99])).is_err());
}

#[test]
fn a_worked_example() {
    let first = [0.95, 0.75, 0.25, 0.15, 0.75];
    let (probabilities, labels) = binary(first.into_iter().zip([true, true, true, false, false]));
    let found = evaluate(&probabilities, &labels);
    assert_eq!(found.confusion_matrix(), [[2, 1], [1, 1]]);
    assert_near(found.error.rate(), 0.4, 0.0);
    assert_near(found.balanced_error, 5.0 / 12.0, 1e-15);
    assert_near(found.log_loss, -(0.95 * 0.75 * 0.25 * 0.85 * 0.25_f64).ln() / 5.0, 1e-15);
    assert_near(found.brier_score, 0.485, 1e-15);
    let bins = found.reliability.iter().map(|bin| (bin.rows, bin.confidence, bin.accuracy));
    assert_eq!(Vec::from_iter(bins), [(3, 0.75, 1.0 / 3.0), (1, 0.85, 1.0), (1, 0.95, 1.0)]);
    let curve = found.answered.iter().map(|point| (point.threshold, point.share, point.error));
    assert_eq!(Vec::from_iter(curve), [(0.95, 0.2, 0.0), (0.85, 0.4, 0.0), (0.75, 1.0, 0.4)]);
}

#[test]
fn absent_classes_and_certain_mistakes() {
    let always_first = Scores::from_rows([1.0, 0.0, 0.0, 0.0].repeat(4), 4).unwrap();
    let found = evaluate(&always_first, &Labels::new([0, 1, 2, 2], 4).unwrap());
    assert_eq!(found.worst_confusions(1), [Confusion { actual: 2, predicted: 0, rows: 2 }]);
    assert_eq!(found.worst_confusions(9).len(), 2);
    let rates = found.classes.iter().map(|class| (class.precision(), class.recall()));
    let expected = [(Some(0.25), Some(1.0)), (None, Some(0.0)), (None, Some(0.0)), (None, None)];
    assert_eq!(Vec::from_iter(rates), expected);
    assert_near(found.balanced_error, 2.0 / 3.0, 1e-15);
    assert_near(found.log_loss, 0.75 * 1e15_f64.ln(), 1e-12);
}

#[test]
fn raw_scores_are_refused() {
    for bad in [[1.5, -0.5], [0.6, 0.6]] {
        let scores = Scores::from_rows([[0.5, 0.5], bad].concat(), 2).unwrap();
        let error = Evaluation::new(&scores, &in_turn(2, 2), None).unwrap_err();
        assert!(error.to_string().starts_with("row 1 does not hold probabilities"));
    }
}

#[test]
fn cross_validated_rows_count_half() {
    let [all, half] = [(10, 200), (5, 100)]
        .map(|(errors, rows)| ErrorEstimate::from_counts(errors, rows).unwrap());
    let widened = all.cross_validated().cross_validated();
    assert_eq!((widened.errors(), widened.interval()), (10, half.interval()));
}
