//! Small cases whose answers were worked out from the formulas.

use etalon_adaptive::{Answer, Classifier, Origin, SupportSets, Window};

use super::*;

#[track_caller]
fn assert_answer(answer: &Answer, class: usize, trust: f64) {
    assert_eq!(answer.class, class);
    assert_close(&[answer.trust], &[trust], 1e-6);
}

/// Numbers from the saved form of the rule, by JSON pointer.
fn saved<const N: usize>(stream: &Stream, pointers: [&str; N]) -> [f64; N] {
    let rule = serde_json::to_value(stream.rule()).unwrap();
    pointers.map(|pointer| rule.pointer(pointer).unwrap().as_f64().unwrap())
}

/// The weight, mean, scatter and total trust of class 0.
fn first_normal(stream: &Stream) -> [f64; 4] {
    let at = ["weight", "mean/0", "scatter/precisions/0", "total_trust"];
    let at = at.map(|field| format!("/Bayes/classes/0/{field}"));
    let [weight, mean, precision, trust] = saved(stream, at.each_ref().map(String::as_str));
    [weight, mean, 1.0 / precision, trust]
}

#[test]
fn bayes_admits_and_retracts() {
    let mut stream = on_the_line(&Adaptive::new().admitted_weight(1.0));
    assert_close(&first_normal(&stream), &[2.0, 1.0, 4.0, 2.0], 1e-12);
    let seen = stream.observe(&[3.5]).unwrap();
    assert_close(&seen.answer.scores, &[-2.487591, -4.737591], 1e-6);
    assert_answer(&seen.answer, 0, 0.904651);
    assert_close(&first_normal(&stream), &[2.904651, 1.778623, 7.893113, 3.0 * 0.968217], 1e-6);
    assert_answer(&stream.classify(&[4.0]).unwrap(), 0, 0.871479);
    assert_eq!((seen.id, stream.retract(4), stream.retract(4)), (4, Ok(true), Ok(false)));
    assert_close(&first_normal(&stream), &[2.0, 1.0, 4.0, 2.0], 1e-12);
}

#[test]
fn safe_bayes_moves_little() {
    let mut stream = on_the_line(&Adaptive::new());
    stream.observe(&[3.5]).unwrap();
    assert_close(&first_normal(&stream)[1..2], &[1.033470], 1e-6);
    assert_answer(&stream.classify(&[4.0]).unwrap(), 0, 0.532571);
}

#[test]
fn bayes_shrinks_toward_the_pooled_covariance() {
    let stream = fit(&Adaptive::new(), &[0.0, 0.0, 2.0, 2.0, 4.0, 0.0, 8.0, 2.0], &[0, 0, 1, 1]);
    let answer = stream.classify(&[3.0, 1.0]).unwrap();
    assert_close(&answer.scores, &[-1.722157, -2.576800], 1e-6);
    assert_answer(&answer, 0, 0.701540);
}

#[test]
fn bayes_copes_with_a_singular_covariance() {
    let values = [0.0, 0.0, 1.0, 0.0, 2.0, 0.0, 0.0, 5.0, 1.0, 7.0, 2.0, 5.0];
    let stream = fit(&Adaptive::new(), &values, &[0, 0, 0, 1, 1, 1]);
    let predicted = stream.predict(Samples::from_rows(&values, 2).unwrap());
    assert_eq!(predicted.unwrap(), [0, 0, 0, 1, 1, 1]);
}

#[test]
fn knn_takes_a_late_label() {
    let mut stream = on_the_line(&using(Method::Knn).k(3));
    let seen = stream.observe(&[3.0]).unwrap();
    assert_close(&seen.answer.scores, &[82.0 / 83.0, 1.0 / 83.0], 1e-12);
    let entry = stream.memory().entries()[4];
    assert_eq!((entry.id, entry.trust, entry.origin), (4, seen.answer.trust, Origin::Admitted));
    assert_close(&stream.classify(&[4.0]).unwrap().scores, &[0.798841, 0.193780], 1e-6);
    stream.label(4, &[3.0], 1).unwrap();
    let entry = stream.memory().entries()[4];
    assert_eq!((entry.id, entry.class, entry.trust, entry.origin), (4, 1, 1.0, Origin::Labelled));
    assert_close(&stream.classify(&[4.0]).unwrap().scores, &[1.0 / 18.0, 17.0 / 18.0], 1e-12);
}

#[test]
fn a_window_evicts_the_oldest_admitted_row() {
    let mut stream = on_the_line(&using(Method::Knn).k(3).window(Window::Admitted(1)));
    stream.observe(&[3.0]).unwrap();
    stream.observe(&[1.0]).unwrap();
    assert_eq!(ids(&stream), [0, 1, 2, 3, 5]);
}

#[test]
fn learning_answers_first_and_is_capped() {
    let mut stream = on_the_line(&using(Method::Knn).label_window(2));
    let seen = stream.learn(&[1.0], 1).unwrap();
    assert_eq!((seen.id, seen.answer.class, seen.admitted), (4, 0, false));
    assert_answer(&stream.classify(&[1.0]).unwrap(), 1, 1.0);
    stream.learn(&[7.0], 1).unwrap();
    stream.learn(&[9.0], 1).unwrap();
    // A corrected fitted row stays, like the other fitted rows.
    stream.label(1, &[2.0], 1).unwrap();
    stream.observe(&[9.5]).unwrap();
    assert_eq!(ids(&stream), [0, 1, 2, 3, 5, 6, 7]);
    let counts = stream.counts();
    assert_eq!((counts.seen, counts.admitted, counts.labelled), (4, 1, 4));
}

#[test]
fn etalon_balls_shrink_and_grow_back() {
    let radius = |stream: &Stream, at| saved(stream, [&format!("/Etalons/balls/{at}/radius")])[0];
    let radii = |stream: &Stream| Vec::from_iter((0..ids(stream).len()).map(|i| radius(stream, i)));
    let mut stream = on_the_line(&using(Method::Etalons));
    assert_eq!(radii(&stream), [3.0, 2.0, 2.0, 3.0]);
    assert_answer(&stream.observe(&[3.0]).unwrap().answer, 0, 0.5);
    assert_eq!(radii(&stream), [3.0, 2.0, 1.5, 2.5, 1.5]);
    assert_answer(&stream.classify(&[4.25]).unwrap(), 0, 1.0 / 6.0);
    assert_answer(&stream.classify(&[4.5]).unwrap(), 1, 0.0);
    stream.retract(4).unwrap();
    assert_answer(&stream.classify(&[4.25]).unwrap(), 1, 1.0 / 8.0);
}

#[test]
fn estimates_count_support_sets() {
    let values = [0.0, 0.0, 0.0, 0.0, 1.0, 1.0, 1.0, 1.0, 1.0, 2.0, 2.0, 0.0];
    let listed = SupportSets::Listed(vec![vec![0, 1], vec![0, 2], vec![1, 2]]);
    for sets in [SupportSets::AllOfSize(2), listed] {
        let adaptive = using(Method::Estimates).thresholds([0.5; 3]).admitted_weight(1.0);
        let mut stream = fit(&adaptive.support_sets(sets), &values, &[0, 0, 1, 1]);
        let seen = stream.observe(&[0.0, 1.0, 1.0]).unwrap();
        assert!(seen.admitted);
        assert_close(&seen.answer.scores, &[1.0 / 2.0, 1.0 / 6.0], 1e-12);
        assert_answer(&seen.answer, 0, 3.0 / 4.0);
        let answer = stream.classify(&[1.0; 3]).unwrap();
        assert_close(&answer.scores, &[7.0 / 36.0, 1.0 / 2.0], 1e-12);
        assert_answer(&answer, 1, 9.0 / 13.0);
        assert_answer(&stream.classify(&[5.0; 3]).unwrap(), 1, 0.0);
    }
}

#[test]
fn no_trust_never_admits() {
    let mut stream = on_the_line(&using(Method::Etalons).min_trust(0.0));
    assert!(!stream.observe(&[100.0]).unwrap().admitted);
    assert!(stream.observe(&[10.9]).unwrap().admitted);
}

#[test]
fn ties_go_to_the_lower_id_and_the_lower_class() {
    let nearest = fit(&using(Method::Knn).k(1), &[1.0, -1.0], &[1, 0]);
    assert_answer(&nearest.classify(&[0.0]).unwrap(), 1, 1.0);
    let both = fit(&using(Method::Knn), &[1.0, -1.0], &[1, 0]);
    assert_answer(&both.classify(&[0.0]).unwrap(), 0, 0.5);
}
