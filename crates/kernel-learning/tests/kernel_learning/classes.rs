//! From functions to classes: votes, weights, probabilities and saved models.

use etalon_kernel_learning::{ClassWeights, Classifier, Learner, Multiclass, Svm, libsvm};

use crate::*;

const BOTH: [Multiclass; 2] = [Multiclass::OneAgainstOne, Multiclass::OneAgainstRest];

#[test]
fn the_label_is_the_most_probable_class_for_any_seed() {
    let (x, classes) = (samples(&[0.0, 1.0, 10.0, 11.0], 1), labels(&[0, 0, 1, 1]));
    let line = Vec::from_iter((0..120).map(|step| f64::from(step) / 10.0));
    for (seed, multiclass) in (0..20).flat_map(|seed| BOTH.map(|multiclass| (seed, multiclass))) {
        let model = Svm::new()
            .probability(true)
            .multiclass(multiclass)
            .seed(seed)
            .fit(x, &classes)
            .unwrap();
        let scores = model.scores(samples(&line, 1)).unwrap();
        assert!(scores.row(0)[0].exp() > 0.5, "{multiclass:?}, seed {seed}: {:?}", scores.row(0));
        assert_eq!(model.predict(samples(&line, 1)).unwrap(), scores.best());
    }
}

#[test]
fn probabilities_are_calibrated_and_on_the_scale_of_the_held_out_ones() {
    let ((values, classes), (test, truth)) = (bands(1200, 2, 4, 1), bands(3000, 2, 4, 2));
    let log_loss = |scores: &etalon_core::Scores, classes: &Labels| {
        -scores.rows().zip(classes.ids()).map(|(row, &class)| row[class]).sum::<f64>()
            / classes.n_rows() as f64
    };
    for multiclass in BOTH {
        let (x, svm) =
            (samples(&values, 2), Svm::new().c(10.0).multiclass(multiclass).probability(true));
        let scores = svm.fit(x, &classes).unwrap().scores(samples(&test, 2)).unwrap();
        assert!(
            scores.rows().all(|row| (row.iter().map(|p| p.exp()).sum::<f64>() - 1.0).abs() < 1e-9)
        );
        let claimed =
            scores.rows().zip(scores.best()).map(|(row, best)| row[best].exp()).sum::<f64>()
                / 3000.0;
        assert_near(
            &[claimed],
            &[1.0 - truth.count_errors(&scores.best()).unwrap() as f64 / 3000.0],
            0.03,
        );
        let held_out = svm.held_out(x, &classes, None).unwrap();
        assert_near(&[log_loss(&held_out, &classes)], &[log_loss(&scores, &truth)], 0.07);
    }
}

#[test]
fn a_cycle_of_votes_goes_to_the_summed_margins_but_in_libsvm_to_the_first() {
    // A beats B by 0.1, C beats A by 0.1, and B beats C by 2.
    let text = "svm_type c_svc\nkernel_type linear\nnr_class 3\ntotal_sv 0\nrho -0.1 0.1 -2\nlabel 1 2 3\nnr_sv 0 0 0\nSV\n";
    let (imported, x) = (libsvm::read_classifier(text, 1).unwrap().0, samples(&[0.0], 1));
    assert_eq!(imported.predict(x).unwrap(), [0]);
    #[cfg(feature = "serde")]
    {
        let own =
            serde_json::to_string(&imported).unwrap().replace("\"Votes\"", "\"VotesThenMargins\"");
        let own: etalon_kernel_learning::KernelClassifier = serde_json::from_str(&own).unwrap();
        assert_eq!((own.predict(x).unwrap(), own.scores(x).unwrap().best()), (vec![1], vec![1]));
    }
}

#[test]
fn a_class_without_weight_stays_but_is_never_predicted() {
    let (x, classes) = (samples(&[0.0, 2.0, 4.0], 1), labels(&[0, 1, 2]));
    let svm = Svm::new().kernel(Kernel::Linear).row_weights([1.0, 0.0, 1.0]);
    let model = svm.fit(x, &classes).unwrap();
    assert_eq!((model.n_classes(), model.expansion().support()), (3, &[0, 2][..]));
    assert_near(&model.expansion().values(samples(&[2.0], 1)).unwrap()[1..2], &[0.0], 1e-9);
    for (multiclass, probability) in BOTH.iter().flat_map(|&each| [(each, false), (each, true)]) {
        let model =
            svm.clone().multiclass(multiclass).probability(probability).fit(x, &classes).unwrap();
        let predicted = model.predict(samples(&[-50.0, 1.9, 2.1, 50.0], 1)).unwrap();
        assert!(if probability { !predicted.contains(&1) } else { predicted == [0, 0, 2, 2] });
    }
}

#[test]
fn a_weight_counts_as_that_many_copies() {
    let (values, classes) = bands(120, 2, 3, 3);
    let (x, svm) = (samples(&values, 2), Svm::new().gamma(1.0).tolerance(1e-7));
    let copies = Vec::from_iter((0..120).chain((0..120).filter(|&row| classes.ids()[row] == 1)));
    let copied = svm.fit(x.select(&copies).view(), &classes.select(&copies)).unwrap();
    let weighted =
        svm.class_weights(ClassWeights::Given(vec![1.0, 2.0, 1.0])).fit(x, &classes).unwrap();
    assert_near(
        &weighted.expansion().values(x).unwrap(),
        &copied.expansion().values(x).unwrap(),
        1e-3,
    );
}

#[cfg(feature = "serde")]
#[test]
fn a_saved_model_gives_the_same_bits_and_a_damaged_one_is_refused() {
    use etalon_kernel_learning::KernelClassifier;

    let (values, classes) = bands(60, 2, 3, 4);
    let x = samples(&values, 2);
    for (kernel, multiclass) in built_in_kernels().into_iter().zip(BOTH.into_iter().cycle()) {
        let model = Svm::new()
            .kernel(kernel)
            .multiclass(multiclass)
            .probability(true)
            .fit(x, &classes)
            .unwrap();
        assert_eq!(reload(&model).scores(x).unwrap(), model.scores(x).unwrap());
    }
    let sound = serde_json::to_value(Svm::new().fit(x, &classes).unwrap()).unwrap();
    for (field, value) in [
        ("/expansion/functions/0/rows/0", serde_json::json!(9999)),
        ("/expansion/functions/0/coefficients", serde_json::json!([])),
        ("/expansion/n_features", serde_json::json!(3)),
        ("/expansion/gamma", serde_json::json!(-1.0)),
        ("/expansion/kernel", serde_json::json!("Precomputed")),
        ("/expansion/feature_scales", serde_json::json!([1.0])),
        ("/decision/n_classes", serde_json::json!(4)),
        ("/decision/absent_classes", serde_json::json!([3])),
        ("/decision/rule", serde_json::json!({ "Coupled": [] })),
    ] {
        let mut damaged = sound.clone();
        *damaged.pointer_mut(field).unwrap() = value;
        assert!(serde_json::from_value::<KernelClassifier>(damaged).is_err(), "{field}");
    }
}

#[test]
fn copies_act_as_one_row_with_their_weight() {
    let (values, ids) = crate::bands(60, 2, 3, 1);
    let (x, rows) =
        (samples(&values, 2), Vec::from_iter((0..3000).map(|row| row * row % 3001 % 60)));
    let weights =
        Vec::from_iter((0..60).map(|row| rows.iter().filter(|&&copy| copy == row).count() as f64));
    let (svm, copies) = (Svm::new().gamma(2.0).c(0.02).tolerance(1e-6), x.select(&rows));
    let repeated = svm.fit(copies.view(), &ids.select(&rows)).unwrap();
    let weighted = svm.clone().row_weights(weights).fit(x, &ids).unwrap();
    let [found, expected] =
        [&repeated, &weighted].map(|model| model.expansion().values(x).unwrap());
    crate::assert_near(&found, &expected, 1e-3);
    assert!(repeated.expansion().support().len() <= 60);

    // Each fold's model must lack exactly the copies that the fold holds out.
    let (labels, folds) =
        (ids.select(&rows), etalon_core::Folds::new(&ids.select(&rows), None, 5, 0).unwrap());
    let (held_out, fold) =
        (svm.held_out(copies.view(), &labels, None).unwrap(), folds.iter().next().unwrap());
    let model =
        svm.fit(copies.view().select(&fold.train).view(), &labels.select(&fold.train)).unwrap();
    let expected = model.scores(copies.view().select(&fold.held_out).view()).unwrap();
    crate::assert_near(held_out.select(&fold.held_out).values(), expected.values(), 1e-3);
}

#[test]
fn many_functions_on_pixels_have_their_textbook_values_at_any_query() {
    let (width, (values, labels)) = (41, crate::bands(700, 41, 5, 8));
    let pixels = Vec::from_iter(values.iter().map(|value| (value * 127.0).round() / 255.0));
    let model = Svm::new().c(5.0).fit(crate::samples(&pixels, width), &labels).unwrap();
    let (expansion, mut scratch) = (model.expansion(), Vec::new());
    let rows = Vec::from_iter(expansion.rows().values(&mut scratch).chunks(width));
    let queries = [&pixels[..9 * width], &values[..9 * width]].concat();
    let mut expected = Vec::new();
    for query in queries.chunks(width) {
        let kernel =
            |row: usize| crate::textbook(&Kernel::Gaussian, expansion.gamma(), rows[row], query);
        expected.extend(expansion.functions().iter().map(|function| {
            let terms = function.rows.iter().zip(&function.coefficients);
            function.intercept + terms.map(|(&row, alpha)| alpha * kernel(row)).sum::<f64>()
        }));
    }
    crate::assert_near(
        &expansion.values(crate::samples(&queries, width)).unwrap(),
        &expected,
        2e-5,
    );
}
