//! Kernel ridge against dense solves and refits.

use etalon_kernel_learning::{Classifier, Error, Grid, Groups, Learner, Progress, Ridge};
use etalon_metrics::simd::for_each_level;
use nalgebra::{DMatrix, DVector};

use crate::*;

#[test]
fn worked_example() {
    let (values, y) = ([0.0, 1.0, 2.0, 3.0], [0.0, 0.0, 1.0, 1.0]);
    let (x, ridge) =
        (samples(&values, 1), Ridge::new().kernel(Kernel::Gaussian).gamma(0.5).lambda(0.05));
    let model = ridge.clone().intercept(false).fit_regressor(x, &y).unwrap();
    assert_near(
        &coefficients(model.expansion(), 4),
        &[0.198646, -0.598842, 0.885395, 0.451515],
        1e-6,
    );
    assert_near(&model.predict(samples(&[1.75], 1)).unwrap(), &[0.655804], 1e-6);
    let (norm, fitted) = norm_and_values(model.expansion(), &values);
    let loss = fitted.iter().zip(y).map(|(f, y)| (f - y).powi(2)).sum::<f64>() / 4.0;
    assert_near(&[loss + 0.05 * norm], &[0.066846], 1e-6);
    let held_out =
        |intercept| ridge.clone().intercept(intercept).leave_one_out(x, &y, None).unwrap();
    assert_near(&held_out(false), &[-0.170473, 0.374476, 0.446332, 0.612521], 1e-6);
    assert_near(&held_out(true), &[0.134558, 0.477150, 0.522850, 0.865442], 1e-6);
}

#[test]
fn far_from_the_rows_the_value_is_the_intercept() {
    for (intercept, expected) in [(true, 100.0), (false, 0.0)] {
        let ridge = Ridge::new().kernel(Kernel::Gaussian).intercept(intercept);
        let model = ridge.fit_regressor(samples(&[0.0, 1.0], 1), &[100.0, 100.0]).unwrap();
        assert_near(&model.predict(samples(&[100.0], 1)).unwrap(), &[expected], 1e-9);
    }
}

/// The fitted values at the training rows, from the bordered system.
fn dense(kernel: &Kernel, ridge: f64, values: &[f64], y: &[f64], weights: &[f64]) -> Vec<f64> {
    let (n, rows) = (y.len(), Vec::from_iter(values.chunks(values.len() / y.len())));
    let entry = |i: usize, j: usize| {
        if i < n && j < n { textbook(kernel, 0.5, rows[i], rows[j]) } else { f64::from(i != j) }
    };
    let mut system = DMatrix::from_fn(n + 1, n + 1, entry);
    (0..n).for_each(|i| system[(i, i)] += ridge / weights[i]);
    let solved =
        system.lu().solve(&DVector::from_iterator(n + 1, y.iter().copied().chain([0.0]))).unwrap();
    (0..n).map(|i| y[i] - ridge / weights[i] * solved[i]).collect()
}

#[test]
fn every_kernel_matches_a_dense_solve_at_every_level() {
    let ((values, y), weights) =
        (surface(330, 3, 1), Vec::from_iter((0..330).map(|row| f64::from(1 + row % 3))));
    // The smaller ridge is beyond `f32`.
    for (kernel, ridge) in
        built_in_kernels().map(|kernel| (kernel, 0.1)).into_iter().chain([(Kernel::Gaussian, 1e-7)])
    {
        let (x, expected) = (samples(&values, 3), dense(&kernel, ridge, &values, &y, &weights));
        let method =
            Ridge::new().kernel(kernel).gamma(0.5).ridge(ridge).row_weights(weights.clone());
        for_each_level(|_| {
            assert_near(&method.fit_regressor(x, &y).unwrap().predict(x).unwrap(), &expected, 1e-3)
        })
        .unwrap();
    }
}

#[test]
fn held_out_values_equal_refits() {
    let n = 700;
    let (values, y) = surface(n, 3, 2);
    let (x, weights) =
        (samples(&values, 3), Vec::from_iter((0..n).map(|row| (row % 5) as f64 / 2.0)));
    let singles = Groups::new(&Vec::from_iter(0..n));
    // One group is larger than a panel of the factor, and than the basis.
    let mixed =
        Groups::new(&Vec::from_iter((0..n).map(|row| if row % 2 == 0 { 0 } else { row % 40 })));
    for (kernel, intercept) in
        [(Kernel::Laplace, true), (Kernel::Gaussian, false), (Kernel::Linear, true)]
    {
        let ridge = Ridge::new().kernel(kernel).gamma(1.0).ridge(0.2).intercept(intercept);
        for groups in [&singles, &mixed] {
            let held_out = ridge
                .clone()
                .row_weights(weights.clone())
                .leave_one_out(x, &y, Some(groups))
                .unwrap();
            for row in [0, 3, 695] {
                let rest = Vec::from_iter(
                    (0..n).filter(|&other| groups.ids()[other] != groups.ids()[row]),
                );
                let pick = |all: &[f64]| Vec::from_iter(rest.iter().map(|&row| all[row]));
                let refit = ridge
                    .clone()
                    .row_weights(pick(&weights))
                    .fit_regressor(x.select(&rest).view(), &pick(&y));
                assert_near(
                    &held_out[row..=row],
                    &refit.unwrap().predict(x.slice(row..row + 1)).unwrap(),
                    1e-3,
                );
            }
        }
    }
}

#[test]
fn a_basis_with_equal_rows_that_spans_all_rows_is_exact() {
    let (values, y) = (uniform(60, 3).repeat(20), uniform(600, 4));
    let (x, ridge) = (samples(&values, 2), Ridge::new().ridge(0.5));
    let groups = Groups::new(&Vec::from_iter((0..600).map(|row| row / 7)));
    // The first is asked for, and the second is forced by the budget.
    for method in [ridge.clone().basis(300), ridge.clone().memory(1000)] {
        let model = method.fit_regressor(x, &y).unwrap();
        assert_eq!(model.expansion().n_rows_held(), 30);
        assert_near(
            &model.predict(x).unwrap(),
            &ridge.fit_regressor(x, &y).unwrap().predict(x).unwrap(),
            1e-3,
        );
        for groups in [None, Some(&groups)] {
            assert_near(
                &method.leave_one_out(x, &y, groups).unwrap(),
                &ridge.leave_one_out(x, &y, groups).unwrap(),
                1e-3,
            );
        }
    }
}

#[test]
fn the_bits_do_not_depend_on_the_threads() {
    let (values, classes) = bands(1000, 3, 3, 5);
    for ridge in [Ridge::new(), Ridge::new().basis(400), Ridge::new().feature_rounds(1)] {
        let held_out = |threads| {
            on_threads(threads, || ridge.held_out(samples(&values, 3), &classes, None).unwrap())
        };
        assert_eq!(held_out(1), held_out(3));
    }
}

#[test]
fn a_search_returns_its_winner_fitted_to_all_rows() {
    let (values, classes) = bands(400, 2, 3, 6);
    let x = samples(&values, 2);
    let search = Ridge::new().search(x, &classes, None, &Grid::new().max_rows(150)).unwrap();
    let best = search.candidates()[search.best()];
    let winner = Ridge::new().c(best.c).gamma(best.gamma);
    assert_eq!(search.held_out(), &winner.held_out(x, &classes, None).unwrap());
    assert_eq!(
        search.model().scores(x).unwrap(),
        winner.fit(x, &classes).unwrap().scores(x).unwrap()
    );
    let (sample, sampled) = (x.select(search.rows()), classes.select(search.rows()));
    assert_near(
        search.scores(search.best()).unwrap().values(),
        winner.held_out(sample.view(), &sampled, None).unwrap().values(),
        1e-6,
    );
}

#[test]
fn feature_scales_find_the_features_that_matter() {
    let ((values, classes), (test, truth)) = (bands(300, 20, 2, 7), bands(1000, 20, 2, 8));
    for kernel in [Kernel::Laplace, Kernel::Gaussian] {
        let fit = |rounds| {
            Ridge::new()
                .kernel(kernel.clone())
                .ridge(0.3)
                .feature_rounds(rounds)
                .fit(samples(&values, 20), &classes)
                .unwrap()
        };
        let (plain, scaled) = (fit(0), fit(2));
        let scales = scaled.expansion().feature_scales().unwrap();
        assert!(scales[2..].iter().all(|noise| *noise < scales[0].min(scales[1])), "{scales:?}");
        let errors = |model: &dyn Classifier| {
            truth.count_errors(&model.predict(samples(&test, 20)).unwrap()).unwrap()
        };
        assert!(errors(&scaled) < errors(&plain));
        #[cfg(feature = "serde")]
        assert_eq!(
            reload(&scaled).scores(samples(&test, 20)).unwrap(),
            scaled.scores(samples(&test, 20)).unwrap()
        );
    }
}

#[test]
fn feature_scales_do_not_leak_into_held_out_scores() {
    let classes = labels(&Vec::from_iter((0..200).map(|row| row % 2)));
    let scores = Ridge::new()
        .feature_rounds(2)
        .held_out(samples(&uniform(200 * 60, 9), 60), &classes, None)
        .unwrap();
    assert!((80..=120).contains(&classes.count_errors(&scores.best()).unwrap()));
}

#[test]
fn bad_input_is_refused() {
    let (x, y, progress) = (samples(&[0.0, 1.0, 2.0], 1), [0.0, 1.0, 0.0], Progress::new());
    assert_refused(Ridge::new().ridge(0.0).fit_regressor(x, &y), "ridge must be");
    assert_refused(Ridge::new().basis(0).fit_regressor(x, &y), "basis");
    assert_refused(
        Ridge::new().kernel(Kernel::Linear).feature_rounds(1).fit_regressor(x, &y),
        "Gaussian or",
    );
    assert_refused(
        Ridge::new().row_weights([1.0, 0.0, 0.0]).leave_one_out(x, &y, None),
        "at least 2",
    );
    assert_refused(Ridge::new().leave_one_out(x, &y, Some(&Groups::new(&[0, 1]))), "group ids");
    let indefinite = samples(&[1.0, 5.0, 5.0, 1.0], 2);
    assert_refused(
        Ridge::new().kernel(Kernel::Precomputed).fit_regressor(indefinite, &[0.0, 1.0]),
        "singular",
    );
    progress.cancel();
    assert_eq!(Ridge::new().progress(progress).fit_regressor(x, &y).unwrap_err(), Error::Cancelled);
}
