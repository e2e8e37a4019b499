use etalon_density::{
    Classifier, Kde, KdeModel, Multiscale, MultiscaleModel, NadarayaWatson,
    NadarayaWatsonClassifier, NadarayaWatsonRegressor,
};
use serde_json::{Value, from_value, json, to_value};

use super::*;

/// Copies of `saved`, each with one field replaced.
fn damaged<const N: usize>(saved: &Value, changes: [(&str, Value); N]) -> [Value; N] {
    changes.map(|(path, value)| {
        let mut copy = saved.clone();
        *copy.pointer_mut(path).unwrap() = value;
        copy
    })
}

#[test]
fn the_multiscale_model_reloads_and_is_checked() {
    let (values, labels) = blobs(60, 2, 3, 2.0, 1);
    let x = samples(&values, 2);
    let model = Multiscale::new().priors([1.0, 2.0, 3.0]).fit(x, &labels).unwrap();
    let saved = to_value(&model).unwrap();
    let loaded: MultiscaleModel = from_value(saved.clone()).unwrap();
    assert_eq!(loaded.scores(x).unwrap(), model.scores(x).unwrap());
    let changes = [
        ("/pairs", json!([])),
        ("/priors/0", json!(0.0)),
        ("/tolerance", json!(-1.0)),
        ("/labels/ids", json!([0, 1, 2])),
        ("/scales/rungs/0", json!(34)),
        ("/scales/rungs/1", json!(1)),
        ("/scales/shapes", json!(["Own"])),
        ("/pairs/0/surface/rows/0", json!(0)),
        ("/pairs/1/surface/errors/1", json!([0])),
        ("/pairs/2/calibration/temperature", json!(-1.0)),
    ];
    assert!(
        damaged(&saved, changes).into_iter().all(|v| from_value::<MultiscaleModel>(v).is_err())
    );
}

#[test]
fn the_density_reloads_and_is_checked() {
    let values = normal(400, 2);
    let x = samples(&values, 2);
    for kde in [Kde::new(), Kde::new().weights(Vec::from_iter((0..200).map(f64::from)))] {
        let model = kde.fit(x).unwrap();
        let saved = to_value(&model).unwrap();
        let loaded: KdeModel = from_value(saved.clone()).unwrap();
        assert_eq!(loaded.estimates(x).unwrap(), model.estimates(x).unwrap());
        let changes = [("/bandwidth", json!(0.0)), ("/weights", json!([1.0]))];
        assert!(damaged(&saved, changes).into_iter().all(|v| from_value::<KdeModel>(v).is_err()));
    }
}

#[test]
fn nadaraya_watson_reloads_and_is_checked() {
    let (values, labels) = blobs(20, 1, 2, 2.0, 3);
    let x = samples(&values, 1);
    let classifier = NadarayaWatson::new().fit(x, &labels).unwrap();
    let saved = to_value(&classifier).unwrap();
    let [broken] = damaged(&saved, [("/smoother/bandwidth", json!(-1.0))]);
    assert!(from_value::<NadarayaWatsonClassifier>(broken).is_err());
    let loaded: NadarayaWatsonClassifier = from_value(saved).unwrap();
    assert_eq!(loaded.scores(x).unwrap(), classifier.scores(x).unwrap());

    let regressor = NadarayaWatson::new().fit_regressor(x, &values).unwrap();
    let saved = to_value(&regressor).unwrap();
    let [broken] = damaged(&saved, [("/targets", json!([1.0]))]);
    assert!(from_value::<NadarayaWatsonRegressor>(broken).is_err());
    let loaded: NadarayaWatsonRegressor = from_value(saved).unwrap();
    assert_eq!(loaded.predict(x).unwrap(), regressor.predict(x).unwrap());
}
