use etalon_metrics::*;

use crate::{samples, uniform};

fn labels(ids: &[usize]) -> Labels {
    Labels::encode(ids).unwrap().0
}

fn shares(knn: Knn, rows: &[f64], ids: &[usize], query: f64) -> Vec<f64> {
    let model = knn.fit(samples(rows, 1), &labels(ids)).unwrap();
    model.scores(samples(&[query], 1)).unwrap().values().to_vec()
}

#[test]
fn rows_that_tie_share_the_remaining_votes() {
    assert_eq!(shares(Knn::new().k(1), &[-1.0, 1.0], &[0, 1], 0.0), [0.5, 0.5]);
    assert_eq!(shares(Knn::new().k(1), &[1.0, -1.0], &[1, 0], 0.0), [0.5, 0.5]);
    // One whole vote, and one more shared among four.
    let found = shares(Knn::new().k(2), &[0.5, 1.0, 1.0, -1.0, -1.0], &[0, 0, 1, 1, 1], 0.0);
    assert_eq!(found, [1.25 / 2.0, 0.75 / 2.0]);
}

#[test]
fn distance_and_class_weights_scale_the_votes() {
    let by_distance = Knn::new().weights(Weights::Distance);
    assert_eq!(shares(by_distance.clone().k(2), &[1.0, 3.0], &[0, 1], 0.0), [0.75, 0.25]);
    let matches = shares(by_distance.k(4), &[0.0, 0.0, 0.0, 0.001], &[0, 0, 1, 1], 0.0);
    assert_eq!(matches, [2.0 / 3.0, 1.0 / 3.0]);
    let balanced = Knn::new().k(3).class_weights(ClassWeights::Balanced);
    assert_eq!(shares(balanced, &[1.0, 2.0, 3.0], &[0, 0, 1], 0.0), [0.5, 0.5]);
}

#[test]
fn a_row_is_left_out_by_position() {
    let (x, labels) = (samples(&[0.0, 0.0, 5.0, 6.0], 1), labels(&[0, 1, 1, 1]));
    assert_eq!(Knn::new().k(1).held_out(x, &labels, None).unwrap().best(), [1, 0, 1, 1]);
}

#[test]
fn leave_one_out_equals_refitting_in_any_row_order() {
    let values = Vec::from_iter(uniform(60 * 2, 1).iter().map(|u| (u * 5.0).floor()));
    let ids = Vec::from_iter(uniform(60, 2).iter().map(|u| (u * 3.0) as usize));
    let (x, labels) = (samples(&values, 2), labels(&ids));
    let groups = Groups::new(&Vec::from_iter((0..60).map(|row| row % 7)));
    for weights in [Weights::Uniform, Weights::Distance] {
        for (groups, period) in [(None, 60), (Some(&groups), 7)] {
            let class_weights = ClassWeights::Given(vec![1.0, 1.0, 1.5]);
            let knn = Knn::new().weights(weights).class_weights(class_weights);
            let all = knn.clone().k(12).leave_one_out(x, &labels, groups).unwrap();
            for k in 1..=12 {
                let (scores, mut errors) = (all.scores(k).unwrap(), 0);
                for (row, &class) in ids.iter().enumerate() {
                    let rest = Vec::from_iter((0..60).rev().filter(|i| i % period != row % period));
                    let model = knn.clone().k(k).fit(x.select(&rest).view(), &labels.select(&rest));
                    let (model, query) = (model.unwrap(), x.slice(row..row + 1));
                    assert_eq!(model.scores(query).unwrap().values(), scores.row(row));
                    errors += usize::from(model.predict(query).unwrap() != [class]);
                }
                assert_eq!(all.errors()[k - 1], errors);
                assert_eq!(labels.count_errors(&scores.best()), Ok(errors));
            }
        }
    }
}

#[test]
fn fitting_checks_its_parameters() {
    let (x, two) = (samples(&[0.0, 1.0], 1), labels(&[0, 1]));
    assert!(Knn::new().k(0).fit(x, &two).is_err());
    assert!(Knn::new().k(3).fit(x, &two).is_err());
    assert!(Knn::new().k(1).fit(x, &labels(&[0])).is_err());
    assert!(
        Knn::new().k(1).class_weights(ClassWeights::Given(vec![1.0, 0.0])).fit(x, &two).is_err()
    );
}

#[cfg(feature = "serde")]
#[test]
fn a_saved_model_gives_the_same_bits_and_is_checked() {
    let values = uniform(90, 3);
    let (x, labels) = (samples(&values, 3), labels(&[0, 1, 2].repeat(10)));
    let knn = Knn::new().weights(Weights::Distance);
    let metric = Metric::Mahalanobis(Whitening::fit(x).unwrap());
    let model = knn.clone().metric(metric).fit(x.slice(0..30), &labels).unwrap();
    let text = serde_json::to_string(&model).unwrap();
    let (loaded, queries) = (serde_json::from_str::<KnnModel>(&text).unwrap(), uniform(30, 4));
    assert_eq!(loaded.scores(samples(&queries, 3)), model.scores(samples(&queries, 3)));
    assert!(serde_json::from_str::<KnnModel>(&text.replace(r#""k":5"#, r#""k":31"#)).is_err());

    let custom = Metric::Custom(std::sync::Arc::new(crate::distances::FirstFeature(1.0)));
    let error = serde_json::to_string(&knn.metric(custom).fit(x, &labels).unwrap()).unwrap_err();
    assert!(error.to_string().contains("Custom cannot be serialized"), "{error}");
}

#[test]
fn copies_get_the_votes_that_they_would_get_alone() {
    let coarse =
        |len, seed, levels: f64| uniform(len, seed).into_iter().map(move |v| (v * levels).floor());
    let (values, ids) = (
        Vec::from_iter(coarse(6000, 1, 4.0)),
        Vec::from_iter(coarse(3000, 2, 3.0).map(|v| v as usize)),
    );
    let (x, labels, knn) = (samples(&values, 2), labels(&ids), Knn::new().k(250));
    let together = knn.fit(x, &labels).unwrap().scores(x).unwrap();
    let groups = Groups::new(&Vec::from_iter((0..3000).map(|row| row % 2)));
    let held_out = [None, Some(&groups)]
        .map(|groups| knn.leave_one_out(x, &labels, groups).unwrap().scores(250).unwrap());
    for row in (0..3000).step_by(97) {
        let alone = |kept: &dyn Fn(usize) -> bool| {
            let kept = Vec::from_iter((0..3000).filter(|&other| kept(other)));
            let model = knn.fit(x.select(&kept).view(), &labels.select(&kept)).unwrap();
            model.scores(x.slice(row..row + 1)).unwrap()
        };
        assert_eq!(together.row(row), alone(&|_| true).row(0));
        assert_eq!(held_out[0].row(row), alone(&|other| other != row).row(0));
        assert_eq!(held_out[1].row(row), alone(&|other| other % 2 != row % 2).row(0));
    }
}
