//! Files that were saved by each format version must load, and answer as they did.
//!
//! `tests/fixtures/v1` is never rewritten. A new version adds a folder of its own.

use std::path::PathBuf;

use etalon_auto::*;
use etalon_table::{Format, Reader, Sheet};

fn path(name: &str) -> PathBuf {
    [env!("CARGO_MANIFEST_DIR"), "tests/fixtures/v1", name].iter().collect()
}

fn sheet(name: &str) -> Sheet {
    Reader::open(path(name), &Format::default()).unwrap().read_all().unwrap()
}

fn column<'a>(sheet: &'a Sheet, name: &str) -> impl Iterator<Item = &'a str> {
    let at = sheet.position(name).unwrap();
    (0..sheet.n_rows()).map(move |row| sheet.cell(row, at))
}

#[track_caller]
fn assert_near(found: impl Iterator<Item = f64>, saved: &Sheet, name: &str) {
    let (found, saved) = (Vec::from_iter(found), Vec::from_iter(column(saved, name)));
    let near = |(a, b): (&f64, &&str)| (a - b.parse::<f64>().unwrap()).abs() < 1e-3;
    assert!(found.len() == saved.len() && found.iter().zip(&saved).all(near), "{name}: {found:?}");
}

#[test]
fn saved_models_answer_as_they_did() {
    for method in ["auto", "knn", "svm", "ridge", "density", "linear-metric"] {
        let (model, saved) = (
            Model::load(path(&format!("{method}.model"))).unwrap(),
            sheet(&format!("{method}.csv")),
        );
        let predictions =
            model.predict_table(&model.encoding().read(&sheet("new.csv")).unwrap()).unwrap();
        for (class, name) in model.classes().iter().enumerate() {
            assert_near(
                predictions.probabilities.rows().map(|p| p[class]),
                &saved,
                &format!("p_{name}"),
            );
        }
        assert_near(predictions.typicality.iter().copied(), &saved, "typicality");
        let request = Request { max_error: Some(0.25), coverage: Some(0.95), allow_shift: false };
        let answers = model
            .rules(request)
            .unwrap()
            .apply(&predictions, &model.shift(&predictions).unwrap())
            .unwrap();
        let name = |class: usize| &*model.classes()[class];
        assert!(
            answers
                .classes
                .iter()
                .map(|class| class.map_or("", name))
                .eq(column(&saved, "prediction")),
            "{method}"
        );
        let set =
            |row| Vec::from_iter(answers.sets.as_ref().unwrap().classes(row).map(name)).join("|");
        assert!((0..saved.n_rows()).map(set).eq(column(&saved, "set")), "{method}");
    }
}

#[test]
fn saved_streams_go_on_as_they_did() {
    for method in ["bayes", "knn", "etalons", "estimates"] {
        let mut stream = TableStream::load(path(&format!("{method}.state"))).unwrap();
        let (table, mut seen) = (stream.encoding().read(&sheet("new.csv")).unwrap(), Vec::new());
        stream
            .observe(&table, &vec![None; table.n_rows()], |observed| seen.push(observed.answer))
            .unwrap();
        let saved = sheet(&format!("{method}.stream.csv"));
        let names = seen.iter().map(|answer| &*stream.classes()[answer.class]);
        assert!(names.eq(column(&saved, "prediction")), "{method}");
        assert_near(seen.iter().map(|answer| answer.trust), &saved, "trust");
    }
}
