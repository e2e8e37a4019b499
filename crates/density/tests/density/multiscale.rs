use etalon_density::{
    ClassShape, ClassWeights, Classifier, Decision, Multiscale, MultiscaleModel, Progress,
};
use etalon_metrics::simd::for_each_level;

use super::*;

fn fit(values: &[f64], width: usize, labels: &Labels) -> MultiscaleModel {
    Multiscale::new().fit(samples(values, width), labels).unwrap()
}

fn probabilities(model: &MultiscaleModel, rows: &[f64]) -> Vec<f64> {
    let scores = model.scores(samples(rows, model.n_features())).unwrap();
    scores.values().iter().map(|score| score.exp()).collect()
}

#[test]
fn the_example_with_two_bandwidths_holds() {
    let x = samples(&[0.0, 1.0, 2.0, 3.0, 4.0, 7.0, 10.0, 13.0], 1);
    // The example's bandwidths are 4 and 1 on the raw values, whose variance is 18.5.
    let bandwidths = [4.0, 1.0].map(|raw| raw / 18.5_f64.sqrt());
    let method = Multiscale::new().shapes([ClassShape::Spherical]).bandwidths(bandwidths);
    let labels = labels(&[0, 0, 0, 0, 1, 1, 1, 1]);
    let model = method.fit(x, &labels).unwrap();
    let maps = model.maps(&[4.0], 0, 1).unwrap();
    assert_eq!(maps.shapes[0].error, [1.0, 4.0, 1.0, 1.0].map(|errors| errors / 8.0));
    assert_eq!(maps.shapes[0].weight, [1.0, 0.0, 1.0, 1.0]);
    assert_all_near(&maps.shapes[0].posterior, &[0.598103, 0.442726, 0.582574, 0.426945], 1e-6);
    assert_all_near(&maps.shapes[0].pi_value, &[0.882464, 0.417637, 0.637420, 0.411184], 2e-6);
    assert_all_near(&[maps.fused, maps.log_odds / maps.fused], &[0.280315, 0.549112], 2e-6);
    assert_all_near(&probabilities(&model, &[4.0]), &[0.538405, 0.461595], 1e-6);
    let raw = method.calibrate(false).fit(x, &labels).unwrap();
    assert_near(probabilities(&raw, &[4.0])[0], 0.569623, 1e-6);
}

#[test]
fn the_example_with_all_defaults_holds_at_every_level() {
    let rows = [0, 0, 1, 2, 2, 1, 4, 3, 3, 1, 5, 0, 6, 2, 8, 1, 1, 5, 2, 7, 4, 4].map(f64::from);
    let pairs = [
        ((0, 1), 8.0, 1.0, 689, 0.742999, [0.710581, 0.948958]),
        ((0, 2), 7.0, 1.0, 694, 0.504032, [1.560182, -1.380679]),
        ((1, 2), 7.0, 0.0, 851, 0.721219, [1.303362, -2.420046]),
    ];
    for_each_level(|_| {
        let model = fit(&rows, 2, &labels(&[0, 0, 0, 0, 1, 1, 1, 1, 2, 2, 2]));
        for ((first, second), n_rows, least_errors, n_cells, temperature, fused) in pairs {
            let [near, far] =
                [[3.0, 2.0], [2.0, 5.0]].map(|z| model.maps(&z, first, second).unwrap());
            let shapes = near.shapes.iter();
            assert!(shapes.clone().map(|maps| maps.bandwidths.len()).eq([18, 18, 17, 15]));
            let least = shapes.clone().flat_map(|maps| &maps.error).fold(1.0, |a, &b| b.min(a));
            assert_near(least * n_rows, least_errors, 1e-12);
            assert_eq!(shapes.flat_map(|maps| &maps.weight).filter(|&&d| d > 0.0).count(), n_cells);
            assert_near(near.log_odds / near.fused, temperature, 2e-6);
            assert_all_near(&[near.fused, far.fused], &fused, 3e-6);
        }
        let expected = [0.495513, 0.328399, 0.176089, 0.286417, 0.114526, 0.599057];
        assert_all_near(&probabilities(&model, &[3.0, 2.0, 2.0, 5.0]), &expected, 1e-6);
    })
    .unwrap();
}

#[test]
fn the_maps_fuse_to_the_score_in_either_order() {
    let (values, labels) = blobs(150, 3, 3, 1.5, 1);
    let model =
        Multiscale::new().priors([1.0, 2.0, 5.0]).fit(samples(&values, 3), &labels).unwrap();
    for (row, (first, second)) in normal(30, 2).chunks(3).zip([(0, 2), (2, 0), (1, 0)].repeat(4)) {
        let (maps, mut odds) = (model.maps(row, first, second).unwrap(), [0.0; 2]);
        for shape in &maps.shapes {
            for ((weight, pi), p) in shape.weight.iter().zip(&shape.pi_value).zip(&shape.posterior)
            {
                let say = weight * (pi - 0.5).abs();
                odds = [odds[0] + say * p, odds[1] + say * (1.0 - p)];
            }
        }
        assert_near(maps.fused, (odds[0] / odds[1]).ln(), 1e-5);
    }
}

#[test]
fn scores_do_not_depend_on_the_batch_the_threads_or_the_units() {
    let ((values, labels), queries) = (blobs(500, 4, 3, 2.0, 3), normal(4 * 130, 4));
    let model = fit(&values, 4, &labels);
    let singly = Vec::from_iter(queries.chunks(4).flat_map(|row| probabilities(&model, row)));
    for n_threads in [1, 3] {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(n_threads).build().unwrap();
        assert_eq!(pool.install(|| probabilities(&fit(&values, 4, &labels), &queries)), singly);
    }
    let rescale = |values: &[f64]| {
        let row = |v: &[f64]| [v[0] * 1e300, 7.0, v[1] * 1e-300, v[2] + 1e6, v[3]];
        Vec::from_iter(values.chunks(4).flat_map(row))
    };
    let rescaled = probabilities(&fit(&rescale(&values), 5, &labels), &rescale(&queries));
    assert_all_near(&rescaled, &singly, 1e-3);
    let far = probabilities(&model, &[1e308, -1e308, 0.0, 1e20]);
    assert_near(far.iter().sum(), 1.0, 1e-9);
}

#[test]
fn priors_move_the_probabilities_as_bayes_rule_says() {
    let (values, _) = blobs(3000, 1, 2, 1.5, 5);
    // All of the first class, and a fifth of the second.
    let kept = Vec::from_iter((0..3000).filter(|row| row % 2 == 0 || row % 10 == 1));
    let labels = labels(&Vec::from_iter(kept.iter().map(|row| row % 2)));
    let x = samples(&values, 1).select(&kept);
    for (method, expected) in [
        (Multiscale::new(), 5.0 / 6.0),
        (Multiscale::new().class_weights(ClassWeights::Balanced), 0.5),
        (Multiscale::new().priors([1.0, 3.0]), 0.25),
    ] {
        let model = method.fit(x.view(), &labels).unwrap();
        assert_near(probabilities(&model, &[0.75])[0], expected, 0.07);
    }
}

#[test]
fn the_vote_counts_the_pairs_that_a_class_wins() {
    let (values, labels) = blobs(120, 2, 4, 1.0, 6);
    let model =
        Multiscale::new().decision(Decision::Vote).fit(samples(&values, 2), &labels).unwrap();
    let coupled = fit(&values, 2, &labels);
    for row in values.chunks(2).take(20) {
        let (scores, shares) =
            (model.scores(samples(row, 2)).unwrap(), probabilities(&coupled, row));
        for (class, (score, share)) in scores.row(0).iter().zip(shares).enumerate() {
            let beats = |&other: &usize| {
                other != class && model.maps(row, class, other).unwrap().log_odds > 0.0
            };
            assert_near(*score, (0..4).filter(beats).count() as f64 + share / 2.0, 1e-12);
        }
    }
}

#[test]
fn degenerate_data_gets_a_sound_answer() {
    let constant = fit(&[5.0; 4], 1, &labels(&[0, 1, 1, 1]));
    assert_all_near(&probabilities(&constant, &[9.0]), &[0.25, 0.75], 1e-12);
    assert_eq!(constant.uninformative_pairs(), [(0, 1)]);
    assert_eq!(probabilities(&fit(&[1.0, 2.0], 1, &labels(&[0, 0])), &[9.0]), [1.0]);
    assert_eq!(fit(&[1.0], 1, &labels(&[2])).predict(samples(&[0.0], 1)).unwrap(), [2]);

    let one_each = fit(&[0.0, 10.0], 1, &labels(&[2, 0]));
    assert_eq!(one_each.predict(samples(&[1.0, 9.0], 1)).unwrap(), [2, 0]);
    assert_eq!((one_each.one_row_classes(), one_each.n_rows()), (vec![0, 2], 2));
    assert_near(probabilities(&one_each, &[5.0]).iter().sum(), 1.0, 1e-12);
    assert_refused(one_each.maps(&[0.0], 0, 1), "class 1 has no training rows");

    let repeated = fit(&[3.0, 3.0, 3.0, 3.0, 3.0, 8.0, 20.0], 1, &labels(&[0, 0, 0, 0, 0, 0, 1]));
    assert_eq!(repeated.predict(samples(&[3.0, 20.0], 1)).unwrap(), [0, 1]);

    let singular = [0, 0, 1, 0, 2, 0, 0, 5, 1, 7, 2, 5].map(f64::from);
    let classes = labels(&[0, 0, 0, 1, 1, 1]);
    assert_eq!(fit(&singular, 2, &classes).predict(samples(&singular, 2)).unwrap(), classes.ids());

    let mut wide = normal(12 * 80, 7);
    wide[6 * 80..].iter_mut().for_each(|value| *value += 3.0);
    let model = fit(&wide, 80, &labels(&[[0; 6], [1; 6]].concat()));
    assert_eq!(model.predict(samples(&[[0.0; 80], [3.0; 80]].concat(), 80)).unwrap(), [0, 1]);
}

#[test]
fn bad_input_is_refused() {
    let (values, labels) = blobs(20, 2, 2, 1.0, 8);
    let refused =
        |method: Multiscale, cause| assert_refused(method.fit(samples(&values, 2), &labels), cause);
    refused(Multiscale::new().shapes([]), "number of shapes");
    refused(Multiscale::new().bandwidths([]), "no bandwidths");
    refused(Multiscale::new().bandwidths([1.0, 2.0]), "descending");
    refused(Multiscale::new().bandwidths([1e-30]), "bandwidth");
    refused(Multiscale::new().tolerance(f64::NAN), "tolerance");
    refused(Multiscale::new().priors([1.0]), "priors");
    refused(Multiscale::new().priors([1.0, 0.0]), "prior");
    refused(Multiscale::new().memory(1000), "memory");
    let progress = Progress::new();
    progress.cancel();
    refused(Multiscale::new().progress(progress), "cancelled");
    assert_refused(Multiscale::new().fit(samples(&values, 1), &labels), "labels");

    let model = fit(&values, 2, &labels);
    assert_refused(model.scores(samples(&[1.0], 1)), "features");
    assert_refused(model.maps(&[0.0, 0.0], 1, 1), "different classes");
    assert_refused(model.maps(&[0.0, f64::NAN], 0, 1), "finite");
    assert_eq!(model.scores(samples(&[], 2)).unwrap().n_rows(), 0);
}
