use std::fmt::Debug;

use etalon_confidence::{Basis, Blend, ErrorEstimate, Novelty, PairCalibration, Promises};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};

use crate::laws::{groups_of, in_turn, noisy_scores, softmax};

/// The value loads again as it was, and does not load with any one of the `damages`.
fn check<T>(value: &T, damages: &[(&str, Value)])
where
    T: Serialize + DeserializeOwned + PartialEq + Debug,
{
    let text = serde_json::to_string(value).unwrap();
    assert_eq!(&serde_json::from_str::<T>(&text).unwrap(), value);
    for (path, damage) in damages {
        let mut saved = json!(value);
        *saved.pointer_mut(path).unwrap() = damage.clone();
        assert!(serde_json::from_value::<T>(saved).is_err(), "{path}");
    }
}

#[test]
fn values_are_checked_on_loading() {
    let labels = in_turn(60, 3);
    let scores = noisy_scores(&labels, 2.0, 1);
    let damages = [
        ("/members", json!([])),
        ("/offsets", json!([0.0])),
        ("/members/0/weight", json!(1e308)),
        ("/members/0/calibration/unit", json!(0.0)),
        ("/members/0/calibration/linear", json!(-1.0)),
    ];
    check(&Blend::fit(std::slice::from_ref(&scores), &labels).unwrap(), &damages);
    let damages = [
        ("/rows", json!(0)),
        ("/by_class", json!([])),
        ("/steps/0/errors", json!(99)),
        ("/steps/0/trials", json!(0.0)),
        ("/overall/misses", json!([0.5])),
    ];
    let (probabilities, groups) = (softmax(&scores, 2.0), groups_of([3; 20]));
    check(&Promises::fit(&probabilities, &labels, Some(&groups), Basis::Exact).unwrap(), &damages);
    let damages = [("/distances", json!([])), ("/distances/0", json!(9.0))];
    check(&Novelty::fit(&[1.0, f64::INFINITY, 2.0], None).unwrap(), &damages);
    check(&ErrorEstimate::from_counts(1, 5).unwrap(), &[("/errors", json!(6))]);
    check(&PairCalibration::IDENTITY, &[("/temperature", json!(-1.0))]);
}

#[test]
fn promises_stay_small() {
    let labels = in_turn(300_000, 2);
    let probabilities = softmax(&noisy_scores(&labels, 1.0, 1), 1.0);
    let promises = Promises::fit(&probabilities, &labels, None, Basis::CrossValidated).unwrap();
    assert!(serde_json::to_string(&promises).unwrap().len() < 250_000);
}
