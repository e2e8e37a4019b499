//! Saving and loading a running stream.

use serde_json::{Value, json};

use super::*;

#[test]
fn saving_loading_and_going_on_equals_an_unbroken_run() {
    for method in Method::ALL {
        for preset in PRESETS {
            let start = || {
                let mut source = Source::new(9, false, 6);
                (source.fit(&using(method).preset(preset), 3), source)
            };
            let ((mut unbroken, mut source), (mut resumed, mut same_source)) = (start(), start());
            for step in 0..900 {
                assert_eq!(source.operate(&mut unbroken), same_source.operate(&mut resumed));
                if step % 14 == 0 {
                    resumed = rmp_serde::from_slice(&bytes(&resumed)).unwrap();
                } else if step % 41 == 0 {
                    resumed = serde_json::from_str(&json!(resumed).to_string()).unwrap();
                }
            }
            assert!(bytes(&unbroken) == bytes(&resumed), "{method:?}, {preset:?}");
        }
    }
}

/// The JSON pointer of every part of `value`.
fn pointers(value: &Value, at: String) -> Vec<String> {
    let parts: Vec<(String, &Value)> = match value {
        Value::Array(items) => items.iter().enumerate().map(|(i, v)| (i.to_string(), v)).collect(),
        Value::Object(fields) => fields.iter().map(|(name, v)| (name.clone(), v)).collect(),
        _ => Vec::new(),
    };
    let inner = parts.into_iter().flat_map(|(name, part)| pointers(part, format!("{at}/{name}")));
    inner.chain([at.clone()]).collect()
}

#[test]
fn a_damaged_state_is_refused_or_runs_without_a_panic() {
    let damage = [json!(0), json!(3), json!(-1), json!(u64::MAX), json!(1e300), json!([])];
    for method in Method::ALL {
        let mut source = Source::new(2, false, 7);
        let saved = json!(source.fit(&using(method).preset(Preset::Tracking), 2));
        let mut n_refused = 0;
        for pointer in pointers(&saved, String::new()) {
            for value in &damage {
                let mut damaged = saved.clone();
                *damaged.pointer_mut(&pointer).unwrap() = value.clone();
                match serde_json::from_value::<Stream>(damaged) {
                    Ok(mut stream) => (0..250).for_each(|_| drop(source.operate(&mut stream))),
                    Err(_) => n_refused += 1,
                }
            }
        }
        assert!(n_refused > 200, "{method:?}: {n_refused}");
    }
}

#[test]
fn loading_names_what_is_wrong() {
    for (method, pointer, value, message) in [
        (Method::Knn, "/memory/entries/1/id", json!(0), "repeats"),
        (Method::Knn, "/memory/entries/1/id", json!(4), "counts do not agree"),
        (Method::Knn, "/memory/entries/1/trust", json!(1.5), "trust"),
        (Method::Knn, "/memory/entries/1/class", json!(2), "only 2 classes"),
        (Method::Knn, "/memory/guards/stretch", json!(0.5), "stretch"),
        (Method::Bayes, "/rule/Bayes/classes/0/scatter/precisions/0", json!(-1), "precision"),
        (Method::Etalons, "/rule/Etalons/balls", json!([]), "4 balls"),
    ] {
        let mut saved = json!(on_the_line(&using(method)));
        *saved.pointer_mut(pointer).unwrap() = value;
        let error = serde_json::from_value::<Stream>(saved).unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
    }
}
