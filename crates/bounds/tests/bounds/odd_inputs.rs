//! Degenerate data, bad input and saved models.

use etalon_bounds::*;

use crate::{all_tails, assert_near, assert_refused};

fn column(values: &[f64]) -> Samples<'_> {
    Samples::from_rows(values, 1).unwrap()
}

fn labels(ids: &[usize], n_classes: usize) -> Labels {
    Labels::new(ids, n_classes).unwrap()
}

/// The margin and the stability of each row for k = 1, which all tails must agree on.
fn held_out(values: &[f64], labels: &Labels) -> Vec<(f64, f64)> {
    let with = |tail: Tail| {
        let all = Stability::new().k(1).tail(tail).leave_one_out(column(values), labels, None);
        Vec::from_iter(all.unwrap().iter().map(|one| (one.margin, one.stability())))
    };
    all_tails().into_iter().for_each(|tail| assert_eq!(with(tail), with(Tail::default())));
    with(Tail::default())
}

#[test]
fn degenerate_classes() {
    assert_eq!(held_out(&[0.0, 1.0, 5.0], &labels(&[1, 1, 1], 2)), [(1.0, 1.0); 3]);
    assert_eq!(held_out(&[0.0, 1.0, 5.0], &labels(&[0, 1, 2], 3)), [(0.0, 0.0); 3]);
    assert_eq!(held_out(&[3.0; 4], &labels(&[0, 0, 1, 1], 2)), [(0.5, 0.0); 4]);
    // A row is left out by position, so its duplicate stays.
    assert_eq!(held_out(&[0.0, 0.0, 5.0, 5.0], &labels(&[0, 0, 1, 1], 2)), [(1.0, 1.0); 4]);
}

#[test]
fn equal_rows_give_no_share_to_an_empty_class() {
    let (x, labels) = (column(&[3.0; 4]), labels(&[1, 2, 2, 2], 3));
    let scores = |learner: &dyn Learner| learner.learn(x, &labels).unwrap().scores(column(&[9.0]));
    assert_eq!(scores(&Normaliser::new()).unwrap().values(), [0.0, 0.5, 0.5]);
    for (&found, expected) in
        scores(&DensityRatio::new()).unwrap().values().iter().zip([0.0, 0.25, 0.75])
    {
        assert_near(found, expected, 1e-15);
    }
}

#[test]
fn a_query_far_beyond_the_training_rows_is_measured_in_f64() {
    let model =
        Stability::new().k(1).fit(column(&[0.0, 1.0, 10.0, 11.0]), &labels(&[0, 0, 1, 1], 2));
    let found = model.unwrap().assess(column(&[1e12, 1e300]), &[1, 1]).unwrap();
    // The rival's distances have a deviation of 1/2, and their mean is 10.5 beyond the nearest.
    assert_near(found[0].stability(), (441.0_f64 / 442.0).powi(2), 1e-12);
    assert_eq!((found[1].margin, found[1].stability()), (0.5, 0.0));
}

#[test]
fn a_small_rival_class_makes_a_shape_bound_unreliable() {
    let values = Vec::from_iter((0..150).map(f64::from));
    let labels = labels(&Vec::from_iter((0..150).map(|i| usize::from(i < 50))), 2);
    let model = Stability::new().tail(Bound::VysochanskijPetunin).fit(column(&values), &labels);
    let found = model.unwrap().assess(column(&[1.0, 1.0]), &[0, 1]).unwrap();
    assert_eq!([found[0].status, found[1].status], [Status::Unreliable, Status::Estimate]);
}

#[test]
fn bad_input_is_refused() {
    let (x, y) = (column(&[0.0, 1.0, 1.0]), labels(&[0, 1, 1], 2));
    let one = Stability::new().k(1);
    assert_refused(Stability::new().k(0).fit(x, &y), "k must be");
    assert_refused(Stability::new().fit(x, &y), "at most the 3 rows");
    assert_refused(Stability::new().k(3).leave_one_out(x, &y, None), "at most the 2 rows");
    assert_refused(one.fit(column(&[]), &labels(&[], 2)), "no training rows");
    assert_refused(one.fit(x, &labels(&[0], 2)), "3 labels");
    assert_refused(one.leave_one_out(x, &y, Some(&Groups::new(&[0, 0, 0]))), "2 groups");
    assert_refused(one.leave_one_out(x, &y, Some(&Groups::new(&[0, 1]))), "3 group ids");
    assert_refused(DensityRatio::new().held_out(column(&[1.0]), &labels(&[0], 1), None), "2 rows");
    assert_refused(one.clone().metric(Metric::minkowski(-1.0)).fit(x, &y), "p must be");
    assert_refused(one.leave_one_out(column(&[-1e308, 1e308, 0.0]), &y, None), "overflow");

    let model = one.fit(x, &y).unwrap();
    assert_refused(model.assess(Samples::from_rows(&[1.0, 2.0], 2).unwrap(), &[0]), "1 features");
    assert_refused(model.assess(x, &[0]), "3 classes, one per row");
    assert_refused(model.assess(x, &[0, 2, 0]), "row 1 has class 2");
    assert_eq!(model.assess(column(&[]), &[]), Ok(vec![]));

    let (hamming, mut queries) = (one.clone().metric(Metric::Hamming), [0.0; 40]);
    queries[30] = 0.5;
    assert_refused(hamming.fit(column(&[0.0, 1.0, 2.0]), &y), "row 2");
    assert_refused(hamming.fit(x, &y).unwrap().assess(column(&queries), &[0; 40]), "row 30");

    assert_refused(density_ratio_shares(&[&[], &[]], 1.0, 0.0), "no distances");
    assert_refused(density_ratio_shares(&[&[-1.0]], 1.0, 0.0), "a distance");
    assert_refused(density_ratio_shares(&[&[1.0]], f64::NAN, 0.0), "the bandwidth");
    assert_refused(density_ratio_shares(&[&[1.0]], 1e-200, 0.0), "wide enough");
}

#[test]
fn progress_counts_each_row_once_and_cancels() {
    let (x, y) = (column(&[0.0, 1e-9, 2e-9, 3e-9, 5.0, 9.0]), labels(&[0, 0, 1, 1, 0, 1], 2));
    let progress = Progress::new();
    let stability = Stability::new().k(1).progress(progress.clone());
    stability.leave_one_out(x, &y, None).unwrap();
    assert_eq!((progress.stage().done, progress.stage().total), (6, 6));
    progress.cancel();
    assert_eq!(stability.leave_one_out(x, &y, None), Err(Error::Cancelled));
}

#[cfg(feature = "serde")]
#[test]
fn saved_models_load_the_same_and_are_checked() {
    use serde_json::{from_value, json, to_value};

    let (x, y) = (column(&[0.0, 1.0, 3.0, 7.0, 12.0, 20.0]), labels(&[0, 0, 0, 1, 1, 1], 2));
    let model = Stability::new().k(3).tail(Estimate::Kde).fit(x, &y).unwrap();
    let saved = to_value(&model).unwrap();
    let loaded: StabilityModel = from_value(saved.clone()).unwrap();
    assert_eq!(loaded.assess(x, y.ids()), model.assess(x, y.ids()));
    for (field, value) in [("/k", json!(0)), ("/k", json!(7)), ("/training/labels/ids", json!([0]))]
    {
        let mut broken = saved.clone();
        *broken.pointer_mut(field).unwrap() = value;
        assert!(from_value::<StabilityModel>(broken.clone()).is_err());
        assert!(from_value::<NormaliserModel>(broken).is_err());
    }
    let model = Normaliser::new().fit(x, &y).unwrap();
    let loaded: NormaliserModel = from_value(to_value(&model).unwrap()).unwrap();
    assert_eq!(loaded.scores(x), model.scores(x));
    let model = DensityRatio::new().radius(Radius::Zero).fit(x, &y).unwrap();
    let loaded: DensityRatioModel = from_value(to_value(&model).unwrap()).unwrap();
    assert_eq!(loaded.scores(x), model.scores(x));
}
