use etalon_metrics::*;

use crate::{assert_close, samples, uniform};

const POINTS: [f64; 6] = [0.0, 1.0, 3.0, 7.0, 12.0, 20.0];

fn curve(points: &[f64], labels: &Labels, k: usize) -> LearningCurve {
    let validation = CompleteCrossValidation::new().k(k).smallest_training(k);
    validation.run(samples(points, 1), labels).unwrap()
}

#[track_caller]
fn assert_all_close(found: impl IntoIterator<Item = f64>, expected: &[f64]) {
    let found = Vec::from_iter(found);
    let close = found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-7);
    assert!(close && found.len() == expected.len(), "{found:?} is not {expected:?}");
}

#[test]
fn the_worked_learning_curves() {
    let two = Labels::new([0, 0, 0, 1, 1, 1], 2).unwrap();
    let errors = |curve: &LearningCurve| {
        Vec::from_iter(curve.training_sizes().rev().map(|size| curve.error(size).unwrap()))
    };
    let nearest = curve(&POINTS, &two, 1);
    assert_all_close(errors(&nearest), &[1.0 / 6.0, 2.0 / 15.0, 0.2, 11.0 / 30.0, 0.6]);
    assert_all_close(nearest.compactness_profile(), &[1.0 / 6.0, 0.0, 1.0, 1.0, 5.0 / 6.0]);
    assert_all_close(nearest.coverage(3).unwrap(), &[0.9, 0.9, 0.9, 0.3, 0.9, 0.9]);
    assert_all_close(errors(&curve(&POINTS, &two, 3)), &[1.0 / 6.0, 0.5, 0.7]);

    let three = Labels::new([0, 0, 1, 1, 2, 2], 3).unwrap();
    for (k, expected) in [(2, [19.0 / 30.0, 4.0 / 15.0, 1.0]), (3, [13.0 / 15.0, 17.0 / 30.0, 1.0])]
    {
        let curve = curve(&POINTS, &three, k);
        let (low, high) = curve.error_for_any_tie_rule(4).unwrap();
        assert_all_close([curve.error(4).unwrap(), low, high], &expected);
    }
    assert!(nearest.error(6).is_err() && !nearest.broke_ties());
    assert!(curve(&[0.0, 1.0, -1.0], &Labels::new([0, 0, 1], 2).unwrap(), 1).broke_ties());
}

#[test]
fn complete_cross_validation_equals_trying_every_split() {
    const N: usize = 8;
    for seed in 0..12 {
        let (points, n_classes) = (uniform(N, seed), 2 + seed as usize % 3);
        let ids = uniform(N, 100 + seed).into_iter().map(|u| (u * n_classes as f64) as usize);
        let (x, labels) =
            (samples(&points, 1), Labels::new(Vec::from_iter(ids), n_classes).unwrap());
        let k = 1 + seed as usize % 5;
        let (mut errors, mut trials) = ([0.0; N], [0.0; N]);
        for split in (0..(1_u32 << N) - 1).filter(|split| split.count_ones() as usize >= k) {
            let (train, control): (Vec<_>, Vec<_>) = (0..N).partition(|row| split >> row & 1 == 1);
            let model = Knn::new().k(k).fit(x.select(&train).view(), &labels.select(&train));
            let predicted = model.unwrap().predict(x.select(&control).view()).unwrap();
            errors[train.len()] += labels.select(&control).count_errors(&predicted).unwrap() as f64;
            trials[train.len()] += control.len() as f64;
        }
        let curve = curve(&points, &labels, k);
        let expected = Vec::from_iter((k..N).map(|size| errors[size] / trials[size]));
        assert_all_close((k..N).map(|size| curve.error(size).unwrap()), &expected);
    }
}

fn noisy_halves(n_rows: usize) -> (Vec<f64>, Labels) {
    let points = uniform(n_rows, 1);
    let ids = points.iter().zip(uniform(n_rows, 2)).map(|(x, noise)| usize::from(*x > noise));
    let labels = Labels::new(Vec::from_iter(ids), 2).unwrap();
    (points, labels)
}

#[test]
fn a_cut_curve_ends_at_leave_one_out_even_for_large_k() {
    let (points, labels) = noisy_halves(3000);
    let run = |k, smallest| {
        let validation = CompleteCrossValidation::new().k(k).smallest_training(smallest);
        validation.run(samples(&points, 1), &labels).unwrap()
    };
    assert_eq!(
        [2700, 1500, 300].map(|size| run(5, size).compactness_profile().len()),
        [16, 48, 288]
    );
    for k in [5, 200] {
        let held_out = Knn::new().k(k).leave_one_out(samples(&points, 1), &labels, None).unwrap();
        assert_close(
            run(k, 2999).error(2999).unwrap(),
            held_out.errors()[k - 1] as f64 / 3000.0,
            1e-9,
        );
    }
}

#[test]
fn shortcuts_estimate_leave_one_out() {
    let (points, labels) = noisy_halves(400);
    let (x, knn) = (samples(&points, 1), Knn::new().k(3));
    let exact = knn.leave_one_out(x, &labels, None).unwrap().errors()[2] as f64 / 400.0;
    assert_eq!(knn.sampled_leave_one_out(x, &labels, 999, 0).unwrap().estimate, exact);
    let strays = (0..40).filter(|&seed| {
        let sampled = knn.sampled_leave_one_out(x, &labels, 50, seed).unwrap();
        (sampled.estimate - exact).abs() > sampled.guaranteed_radius(0.1).unwrap()
    });
    assert!(strays.count() <= 4);
    // On a line, several probes recover the order of the rows.
    assert!((knn.shallow_error_estimate(x, &labels, 8, 0).unwrap() - exact).abs() < 0.05);
}

#[test]
fn contributions_sum_to_the_distance() {
    let factorise = |p, b: [f64; 2]| Metric::minkowski(p).factorise(&[0.0; 2], &b).unwrap();
    assert_all_close(factorise(2.0, [3.0, 4.0]).contributions, &[1.8, 3.2]);
    assert_all_close(factorise(3.0, [3.0, 4.0]).contributions, &[1.334_554_1, 3.163_387_4]);
    assert_all_close(factorise(f64::INFINITY, [4.0, -4.0]).weights, &[0.5, 0.5]);
    assert_all_close(factorise(1.0, [0.0, 0.0]).weights, &[0.0, 0.0]);
    let weighted = Metric::Minkowski { p: 2.5, weights: Some(uniform(9, 1)) };
    let parts = weighted.factorise(&uniform(9, 2), &uniform(9, 3)).unwrap();
    assert_close(parts.contributions.iter().sum(), parts.distance, 1e-12);
    assert!(Metric::Cosine.factorise(&[1.0], &[2.0]).is_err());
}

#[test]
fn depth_need_not_grow_with_p() {
    let depths = |y: [f64; 2], z: [f64; 2]| {
        [1.0, 2.0, f64::INFINITY]
            .map(|p| Metric::minkowski(p).depth(&[0.0; 2], &y, &z).unwrap().unwrap())
    };
    assert_all_close(depths([2.0, 0.0], [1.0, 1.0]), &[2.0, 2_f64.sqrt(), 1.0]);
    assert_all_close(depths([1.0, 1.0], [1.0, 0.0]), &[1.0, 2_f64.sqrt(), 2.0]);
    assert_eq!(Metric::Euclidean.depth(&[1.0], &[1.0], &[2.0]), Ok(None));
    // Sides 1, 2 and 3 give detours of 5, 2 and 1.
    let mean = Metric::Euclidean.mean_depth(samples(&[0.0, 1.0, 3.0], 1), 10, 0).unwrap();
    assert_close(mean.unwrap(), 8.0 / 3.0, 1e-12);
}

#[test]
fn probes_bound_and_estimate_a_distance() {
    let legs = Legs::new(1.0, 2.0).unwrap();
    assert_close(legs.estimate_from_ranks([1, 2], 2).unwrap(), 1.473_625_8, 1e-7);
    assert_close(legs.at_angle(std::f64::consts::PI), 3.0, 1e-15);
    assert_eq!(Legs::guaranteed_interval(&[legs]), (1.0, 3.0));
    assert_eq!(Legs::guaranteed_interval(&[legs, Legs::new(5.0, 2.0).unwrap()]), (3.0, 3.0));
    assert!(Legs::new(-1.0, 2.0).is_err());
}
