//! Bad parameters and awkward data get a clear error or a sound answer.

use etalon_adaptive::{Classifier, Error, Memory, Progress, Result, Rule, SupportSets, Window};

use super::*;

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(result: Result<T>, message: &str) {
    let error = result.unwrap_err().to_string();
    assert!(error.contains(message), "{error}");
}

#[test]
fn parameters_are_checked() {
    let listed = |sets| using(Method::Estimates).support_sets(SupportSets::Listed(sets));
    for (adaptive, message) in [
        (Adaptive::new().min_trust(1.1), "min_trust"),
        (Adaptive::new().min_trust(f64::NAN), "min_trust"),
        (Adaptive::new().admitted_weight(0.0), "admitted_weight"),
        (Adaptive::new().admitted_weight(1.1), "admitted_weight"),
        (Adaptive::new().stretch(0.9), "stretch"),
        (Adaptive::new().window(Window::AllRows(0)), "window"),
        (Adaptive::new().label_window(0), "label_window"),
        (using(Method::Knn).k(0), "k must"),
        (using(Method::Estimates).thresholds([-0.1]), "threshold"),
        (using(Method::Estimates).thresholds([0.1, 0.1]), "1 thresholds"),
        (using(Method::Estimates).support_sets(SupportSets::AllOfSize(0)), "no features"),
        (listed(vec![]), "no support sets"),
        (listed(vec![vec![]]), "no features"),
        (listed(vec![vec![1]]), "below 1"),
    ] {
        assert_refused(try_fit(&adaptive, &[0.0, 1.0], &[0, 1]), message);
    }
}

#[test]
fn unusable_training_rows_are_refused() {
    for adaptive in Method::ALL.map(using) {
        assert_refused(try_fit(&adaptive, &[0.0, 1.0], &[0, 0]), "at least 2");
        assert_refused(try_fit(&adaptive, &[0.0, 1.0], &[0, 2]), "class 1 has no");
        assert_refused(try_fit(&adaptive, &[0.0, 1e300], &[0, 1]), "row 1, column 0");
        assert_refused(try_fit(&adaptive, &[0.0, 1e-300], &[0, 1]), "standardise");
        assert_refused(try_fit(&adaptive, &[0.0, 1.0, 2.0], &[0, 1]), "3 labels");
    }
}

#[test]
fn fitting_etalons_can_be_cancelled() {
    let progress = Progress::new();
    progress.cancel();
    let adaptive = using(Method::Etalons).progress(progress);
    assert_refused(try_fit(&adaptive, &[0.0, 1.0], &[0, 1]), "cancelled");
}

#[test]
fn a_refused_call_changes_nothing() {
    for method in Method::ALL {
        let mut stream = fit(&using(method), &[0.0, 2.0, 7.0], &[0, 0, 1]);
        let before = bytes(&stream);
        for row in [f64::NAN, f64::INFINITY, -1e300] {
            assert_refused(stream.observe(&[row]), "is not a number between");
            assert_refused(stream.learn(&[row], 0), "is not a number between");
            assert_refused(stream.label(0, &[row], 0), "is not a number between");
        }
        assert_refused(stream.observe(&[1.0, 2.0]), "expected 1 features");
        assert_refused(stream.scores(Samples::from_rows(&[0.0, 1e300], 1).unwrap()), "row 1");
        assert_refused(stream.learn(&[1.0], 2), "class must be below 2");
        assert_refused(stream.label(3, &[1.0], 0), "id must be below 3");
        assert_refused(stream.label(2, &[7.0], 0), "last of class 1");
        assert_refused(stream.retract(2), "last of class 1");
        assert!(bytes(&stream) == before);
        assert_eq!(stream.label(2, &[8.0], 1), Ok(()));
        assert_eq!(ids(&stream), [0, 1, 2]);
    }
}

#[test]
fn one_row_per_class_is_enough_in_any_unit() {
    for method in Method::ALL {
        for unit in [1e-45, 1e-9, 1.0, 1e45] {
            let row = |value: f64| [value * unit; 40];
            let mut stream = fit(&using(method), &[row(0.0), row(1.0)].concat(), &[0, 1]);
            for (value, class) in [(0.9, 1), (0.1, 0), (0.8, 1), (0.2, 0)] {
                let seen = stream.observe(&row(value)).unwrap();
                assert_eq!((seen.answer.class, seen.admitted), (class, true), "{method:?} {unit}");
            }
        }
    }
}

#[test]
fn equal_rows_get_no_more_trust_than_a_tie() {
    for method in Method::ALL {
        let mut stream = fit(&using(method), &[3.0; 8], &[0, 1, 0, 1]);
        for row in [[3.0, 3.0], [4.0, 1e-300]] {
            let seen = stream.observe(&row).unwrap();
            assert!(seen.answer.trust <= 0.5, "{method:?}");
        }
    }
}

#[test]
fn one_wild_row_does_not_spoil_the_answers_after_it() {
    for method in Method::ALL {
        for preset in PRESETS {
            let errors = [0.0, -9999.0, 1e50].map(|wild| {
                let mut source = Source::new(2, false, 8);
                let mut stream = source.fit(&using(method).preset(preset), 20);
                stream.observe(&[wild, 2.0]).unwrap();
                let wrong = |&i: &usize| stream.observe(&source.row(i)).unwrap().answer.class != i;
                (0..3).cycle().take(120).filter(wrong).count()
            });
            assert!(errors[1].max(errors[2]) <= errors[0] + 3, "{method:?} {preset:?} {errors:?}");
        }
    }
}

/// Scores class 1 by the row's value, and is as sure as that.
#[derive(Debug)]
struct Echo;

impl Rule for Echo {
    fn score(&self, _: &Memory, row: &[f64], scores: &mut [f64]) -> Result<f64> {
        scores[1] = row[0];
        if row[0] < 0.0 { Err(Error::Data("negative".into())) } else { Ok(row[0]) }
    }
}

#[test]
fn a_rule_of_the_users_own_is_run_and_checked() {
    let (x, labels) = (Samples::from_rows(&[0.0, 1.0], 1).unwrap(), Labels::new([0, 1], 2));
    let mut stream = Adaptive::new().fit_with(x, &labels.unwrap(), |_| Ok(Echo)).unwrap();
    assert!(!stream.observe(&[0.85]).unwrap().admitted);
    assert!(stream.observe(&[0.95]).unwrap().admitted);
    assert_refused(stream.observe(&[1.5]), "trust outside");
    assert_refused(stream.observe(&[-1.0]), "negative");
    assert_eq!((stream.counts().seen, stream.memory().labels().ids()), (2, &[0, 1, 1][..]));
}
