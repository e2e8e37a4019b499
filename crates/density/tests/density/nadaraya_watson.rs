use etalon_density::{Classifier, Groups, Learner, Metric, NadarayaWatson};

use super::*;

#[test]
fn the_worked_example_holds_for_targets_and_classes() {
    let (x, query) = (samples(&[0.0, 1.0, 2.0, 3.0], 1), samples(&[1.75], 1));
    let method = NadarayaWatson::new().bandwidth(1.0);
    let regressor = method.fit_regressor(x, &[0.0, 0.0, 1.0, 1.0]).unwrap();
    assert_near(regressor.predict(query).unwrap()[0].unwrap(), 0.595064, 1e-6);
    let scores = method.fit(x, &labels(&[0, 0, 1, 1])).unwrap().scores(query).unwrap();
    assert_all_near(scores.values(), &[0.404936, 0.595064], 1e-6);
}

#[test]
fn any_metric_and_window_weigh_the_rows() {
    let method = NadarayaWatson::new().metric(Metric::Manhattan).window(Window::Triangular);
    let x = samples(&[1.0, 0.0, 1.0, 2.0, 3.0, 3.0], 2);
    let model = method.bandwidth(4.0).fit_regressor(x, &[8.0, 4.0, 100.0]).unwrap();
    assert_eq!(model.predict(samples(&[0.0, 0.0, 9.0, 9.0], 2)).unwrap(), [Some(7.0), None]);
}

#[test]
fn a_far_query_does_not_underflow() {
    let model =
        NadarayaWatson::new().bandwidth(1.0).fit(samples(&[0.0, 0.01], 1), &labels(&[0, 1]));
    assert_near(model.unwrap().scores(samples(&[50.0], 1)).unwrap().row(0)[1], 0.622448, 1e-6);
}

#[test]
fn an_empty_window_gives_no_decision() {
    let method = NadarayaWatson::new().window(Window::Epanechnikov).bandwidth(1.0);
    let model = method.fit(samples(&[0.0, 1.0], 1), &labels(&[0, 1])).unwrap();
    let queries = samples(&[0.9, 10.0], 1);
    assert_eq!(model.decide(queries).unwrap(), [Some(1), None]);
    assert_refused(model.predict(queries), "window of row 1");
}

#[test]
fn the_chosen_bandwidth_recovers_a_curve_in_any_units() {
    let x = normal(400, 1);
    let y = Vec::from_iter(x.iter().zip(normal(400, 2)).map(|(x, e)| (3.0 * x).sin() + 0.2 * e));
    for window in WINDOWS {
        for unit in [1.0, 1e-200] {
            let scaled = Vec::from_iter(x.iter().map(|x| x * unit));
            let model = NadarayaWatson::new().window(window).fit_regressor(samples(&scaled, 1), &y);
            let found = model.unwrap().predict(samples(&[0.5 * unit], 1)).unwrap();
            assert_near(found[0].unwrap(), 1.5_f64.sin(), 0.15);
        }
    }
}

#[test]
fn held_out_scores_skip_the_row_and_its_group() {
    let (x, labels) = (samples(&[0.0, 0.0, 5.0, 5.0], 1), labels(&[0, 1, 1, 1]));
    let method = NadarayaWatson::new().bandwidth(1.0);
    assert_eq!(method.held_out(x, &labels, None).unwrap().best(), [1, 0, 1, 1]);
    let grouped = method.held_out(x, &labels, Some(&Groups::new(&[0, 0, 1, 1]))).unwrap();
    assert_eq!(grouped.values(), [0.0, 1.0, 0.0, 1.0, 0.5, 0.5, 0.5, 0.5]);
    let (values, labels) = blobs(60, 2, 2, 8.0, 3);
    let tuned = NadarayaWatson::new().held_out(samples(&values, 2), &labels, None).unwrap();
    assert_eq!(tuned.best(), labels.ids());
}

#[test]
fn bad_input_is_refused() {
    let (x, method) = (samples(&[0.0, 2.0], 1), NadarayaWatson::new());
    assert_refused(method.fit_regressor(x, &[1.0]), "expected 2");
    assert_refused(method.fit_regressor(x, &[1.0, f64::NAN]), "finite");
    assert_refused(method.clone().bandwidth(-1.0).fit(x, &labels(&[0, 1])), "bandwidth");
    assert_refused(method.metric(Metric::minkowski(-1.0)).fit(x, &labels(&[0, 1])), "p must");
}
