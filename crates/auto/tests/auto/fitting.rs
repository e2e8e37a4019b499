use etalon_auto::*;
use etalon_core::Groups;

use crate::classes;

fn test_error(model: &Model, test: &Dataset) -> f64 {
    let predicted = model.predict_table(&test.features).unwrap().probabilities.best();
    test.labels.count_errors(&predicted).unwrap() as f64 / predicted.len() as f64
}

#[test]
fn on_noise_the_held_out_error_is_chance() {
    let error =
        |seed| Auto::new().fit_dataset(&classes(220, 12, 0.0, seed)).unwrap().evaluation.error;
    // 4,400 rows have a standard error of 0.0075.
    let mean = (0..20).map(|seed| error(seed).rate()).sum::<f64>() / 20.0;
    assert!((mean - 0.5).abs() < 0.025, "{mean}");
}

#[test]
fn it_nears_the_least_possible_error_and_knows_its_own() {
    // The classes overlap on a fifth of their range, where half are lost.
    let test = classes(4000, 10, 0.8, 1);
    for (n_rows, effort) in [(600, Effort::Normal), (4500, Effort::Quick)] {
        let fit = Auto::new().effort(effort).fit_dataset(&classes(n_rows, 10, 0.8, 2)).unwrap();
        let (error, (low, high)) = (test_error(&fit.model, &test), fit.evaluation.error.interval());
        assert!(
            error < 0.115 && low - 0.01 < error && error < high + 0.01,
            "{error}, {low}, {high}"
        );
        let sampled = fit.trials.iter().any(|trial| trial.n_rows < n_rows);
        assert_eq!(sampled, effort == Effort::Quick);
    }
}

#[test]
fn twins_in_one_group_do_not_vouch_for_each_other() {
    let (sources, rows) = (classes(150, 4, 0.0, 3), Vec::from_iter((0..450).map(|row| row % 150)));
    let (features, labels) = (sources.features.select(&rows), sources.labels.select(&rows));
    let loose = Dataset { features, labels, ..sources };
    let grouped = Dataset { groups: Some(Groups::new(&rows)), ..loose.clone() };
    let error = |data| Auto::new().fit_dataset(data).unwrap().evaluation.error.rate();
    assert!(error(&loose) < 0.05 && error(&grouped) > 0.38);
}

#[test]
fn balanced_weights_find_a_rare_class() {
    let (all, test) = (classes(1500, 3, 0.5, 4), classes(1000, 3, 0.5, 5));
    let rows = Vec::from_iter((0..1500).filter(|&row| all.labels.ids()[row] == 0 || row % 12 == 0));
    let skewed =
        Dataset { features: all.features.select(&rows), labels: all.labels.select(&rows), ..all };
    let share_named_rare = |weights| {
        let model = Auto::new().class_weights(weights).fit_dataset(&skewed).unwrap().model;
        model.predict_table(&test.features).unwrap().probabilities.best().iter().sum::<usize>()
            as f64
            / 1000.0
    };
    assert!(share_named_rare(ClassWeights::Equal) < 0.3);
    assert!(share_named_rare(ClassWeights::Balanced) > 0.38);
}

#[test]
fn a_named_method_turns_to_a_sample_and_says_so() {
    let data = classes(25_000, 2, 0.98, 6);
    for (method, said) in [(Method::Svm, "on a sample of"), (Method::Ridge, "on a basis of")] {
        let fit =
            Auto::new().method(method).effort(Effort::Quick).memory(64 << 20).c(1.0).gamma(1.0);
        let fit = fit.fit_dataset(&data).unwrap();
        assert!(fit.model.methods()[0].0.contains(said), "{:?}", fit.model.methods());
        assert!(
            (0.007..0.014).contains(&fit.evaluation.error.rate()),
            "{:?}",
            fit.evaluation.error
        );
    }
}

#[test]
fn cancelling_and_too_little_memory_are_errors() {
    let (data, progress) = (classes(300, 3, 0.5, 7), Progress::new());
    progress.cancel();
    let cancelled = Auto::new().progress(progress).fit_dataset(&data).unwrap_err();
    assert!(matches!(cancelled, Error::Core(etalon_core::Error::Cancelled)));
    let refusal = Auto::new().memory(1000).fit_dataset(&data).unwrap_err();
    assert!(refusal.to_string().contains("allow more memory"));
}

#[test]
fn standardising_many_features_is_not_taken_for_a_shift() {
    let auc = |seed: u64| {
        let auto = Auto::new().method(Method::Knn).scale(Scale::Standard);
        let model = auto.fit_dataset(&classes(40, 4000, 0.0, seed)).unwrap().model;
        let batch = model.predict_table(&classes(40, 4000, 0.0, seed + 100).features).unwrap();
        model.shift(&batch).unwrap().auc
    };
    // One draw has a standard error of 0.08.
    let mean = (0..8).map(auc).sum::<f64>() / 8.0;
    assert!((mean - 0.5).abs() < 0.09, "{mean}");
}
