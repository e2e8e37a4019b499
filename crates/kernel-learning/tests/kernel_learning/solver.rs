//! The dual solver: worked examples, and certificates checked from first principles.

use std::sync::Arc;

use etalon_kernel_learning::{
    Classifier, Convergence, Error, Expansion, Kernel, KernelFunction, Loss, Progress, Svm, Svr,
};
use etalon_metrics::simd::for_each_level;

use crate::*;

const X: [f64; 4] = [0.0, 1.0, 2.0, 3.0];

/// Fits any loss. For those of classes, class 0 stands for a positive target.
fn fit(loss: Loss, svm: Svm, svr: Svr, x: Samples<'_>, y: &[f64]) -> (Expansion, Convergence) {
    if matches!(loss, Loss::Hinge | Loss::Logistic) {
        let classes = Vec::from_iter(y.iter().map(|&y| usize::from(y <= 0.0)));
        let model = svm.loss(loss).fit(x, &labels(&classes)).unwrap();
        return (model.expansion().clone(), model.convergence()[0]);
    }
    let model = svr.loss(loss).fit(x, y).unwrap();
    (model.expansion().clone(), model.convergence().unwrap())
}

fn cost(loss: Loss, y: f64, f: f64) -> f64 {
    let margin = if y > 0.0 { f } else { -f };
    match loss {
        Loss::Hinge => (1.0 - margin).max(0.0),
        Loss::Logistic => (1.0 + (-margin).exp()).log2(),
        Loss::EpsilonInsensitive(epsilon) => ((y - f).abs() - epsilon).max(0.0),
        Loss::Pinball(tau) => (tau * (y - f)).max((1.0 - tau) * (f - y)),
        _ => (y - f).abs(),
    }
}

#[test]
fn worked_examples() {
    let cases = [
        (Loss::Hinge, [0.0, -2.5, 2.5, 0.0], 0.254082, 0.535984),
        (Loss::Absolute, [0.635150, -1.423963, 1.674652, 0.169929], 0.092229, 0.763425),
        (
            Loss::EpsilonInsensitive(0.1),
            [0.203539, -0.762998, 1.151836, 0.302376],
            0.060607,
            0.722912,
        ),
        (Loss::Pinball(0.25), [0.300101, -0.645687, 0.625, 0.625], 0.075841, 0.469428),
        (Loss::Logistic, [-0.77658, -1.11470, 1.11470, 0.77658], 0.631695, 0.42658),
    ];
    for (loss, alpha, risk, value) in cases {
        let svm = Svm::new().gamma(0.5).lambda(0.05).intercept(false).tolerance(1e-9);
        let svr = Svr::new().gamma(0.5).lambda(0.05).intercept(false).tolerance(1e-9);
        let (model, end) = fit(loss, svm, svr, samples(&X, 1), &[0.0, 0.0, 1.0, 1.0]);
        assert_near(&coefficients(&model, 4), &alpha, 1e-5);
        assert_near(&[0.1 * end.primal, 0.1 * end.dual], &[risk; 2], 1e-6);
        assert_near(&model.values(samples(&[1.75], 1)).unwrap(), &[value], 1e-5);
    }
}

/// The reported primal must be the true objective of the model, and the dual must come up to it.
fn certify(
    loss: Loss,
    kernel: &Kernel,
    intercept: bool,
    (values, y): &(Vec<f64>, Vec<f64>),
    memory: usize,
) {
    let (x, c) = (samples(values, values.len() / y.len()), 3.0);
    let weights = Vec::from_iter((0..y.len()).map(|row| (row % 4) as f64 / 2.0));
    let svm =
        Svm::new().kernel(kernel.clone()).c(c).intercept(intercept).row_weights(weights.clone());
    let svr =
        Svr::new().kernel(kernel.clone()).c(c).intercept(intercept).row_weights(weights.clone());
    let (model, end) = fit(loss, svm.memory(memory), svr.memory(memory), x, y);
    let (norm, fitted) = norm_and_values(&model, values);
    let losses = (0..y.len()).map(|row| weights[row] * cost(loss, y[row], fitted[row]));
    let primal = c * losses.sum::<f64>() + norm / 2.0;
    let case = format!("{loss:?}, {kernel:?}, intercept {intercept}: {end:?} against {primal}");
    assert!(end.converged, "{case}");
    assert!((end.primal - primal).abs() <= 1e-4 * primal, "{case}");
    assert!(end.dual <= primal * (1.0 + 1e-4) && end.gap() <= 3e-3 * primal, "{case}");
    assert!(model.support().iter().all(|&row| weights[row] > 0.0), "{case}");
    assert_near(&model.values(x).unwrap(), &fitted, 1e-3);
}

const LOSSES: [Loss; 5] = [
    Loss::Hinge,
    Loss::Logistic,
    Loss::Absolute,
    Loss::EpsilonInsensitive(0.1),
    Loss::Pinball(0.8),
];

#[test]
fn every_loss_and_kernel_reaches_its_optimum_at_every_level() {
    let data = surface(90, 3, 1);
    for_each_level(|_| {
        for (loss, kernel) in
            LOSSES.iter().flat_map(|&loss| built_in_kernels().map(|kernel| (loss, kernel)))
        {
            certify(loss, &kernel, true, &data, 1 << 30);
            certify(loss, &kernel, false, &data, 1 << 30);
        }
    })
    .unwrap();
}

#[test]
fn working_sets_reach_the_optimum_without_a_cache() {
    for (loss, kernel, intercept) in [
        (Loss::Hinge, Kernel::Gaussian, true),
        (Loss::Hinge, Kernel::Linear, false),
        (Loss::Logistic, Kernel::Gaussian, true),
        // Most of these variables are free, so they do not fit one working set.
        (Loss::EpsilonInsensitive(0.05), Kernel::Laplace, true),
    ] {
        certify(loss, &kernel, intercept, &surface(3000, 8, 2), 0);
    }
}

#[test]
fn a_shrunk_problem_reaches_the_optimum() {
    let (values, y) = surface(9000, 6, 3);
    let svr = Svr::new().kernel(Kernel::Laplace).gamma(1.0).loss(Loss::EpsilonInsensitive(0.17));
    let end = svr.fit(samples(&values, 6), &y).unwrap().convergence().unwrap();
    assert!(end.converged && end.gap() < 1e-2 * end.primal, "{end:?}");
}

#[test]
fn the_bits_depend_on_neither_the_threads_nor_the_batch() {
    // With many features and this budget, the threads' caches differ in what they keep.
    for (n_rows, width, memory) in [(900, 120, 800_000), (7000, 3, 1 << 30)] {
        let (values, classes) = bands(n_rows, width, 3, 4);
        let (x, svm) = (samples(&values, width), Svm::new().c(5.0).memory(memory));
        let scores = |threads| {
            on_threads(threads, || svm.fit(x, &classes).unwrap().scores(x.slice(0..50)).unwrap())
        };
        assert_eq!(scores(1), scores(3));
        let alone = svm.fit(x, &classes).unwrap().scores(x.slice(17..18)).unwrap();
        assert_eq!(alone.row(0), scores(2).row(17));
    }
}

#[derive(Debug)]
struct Wrapped(Kernel);

impl KernelFunction for Wrapped {
    fn values(&self, query: &[f64], rows: &[f64], out: &mut [f64]) {
        for (out, row) in out.iter_mut().zip(rows.chunks(query.len())) {
            *out = 1e20 * textbook(&self.0, 0.7, query, row);
        }
    }
}

#[test]
fn precomputed_and_custom_kernels_agree_with_the_built_in() {
    let ((values, classes), queries) = (bands(300, 2, 3, 5), uniform(40, 6));
    let matrix = |rows: &[f64]| {
        let each = rows
            .chunks(2)
            .flat_map(|a| values.chunks(2).map(|b| textbook(&Kernel::Gaussian, 0.7, a, b)));
        Vec::from_iter(each)
    };
    let run = |svm: Svm, x, queries| {
        svm.tolerance(1e-6).fit(x, &classes).unwrap().expansion().values(queries).unwrap()
    };
    let (x, new) = (samples(&values, 2), samples(&queries, 2));
    let expected = run(Svm::new().gamma(0.7), x, new);
    let (square, against) = (matrix(&values), matrix(&queries));
    assert_near(
        &run(Svm::new().kernel(Kernel::Precomputed), samples(&square, 300), samples(&against, 300)),
        &expected,
        1e-3,
    );
    let custom = Svm::new().kernel(Kernel::Custom(Arc::new(Wrapped(Kernel::Gaussian)))).c(1e-20);
    assert_near(&run(custom.clone(), x, new), &expected, 1e-3);
    #[cfg(feature = "serde")]
    assert!(serde_json::to_string(&custom.fit(x, &classes).unwrap()).is_err());
}

#[test]
fn a_warm_start_ends_where_a_cold_one_does() {
    let (values, y) = surface(400, 2, 7);
    let (x, cs, svr) = (samples(&values, 2), [0.1, 10.0, 1.0], Svr::new().tolerance(1e-5));
    for (warm, c) in svr.fit_path(x, &y, &cs).unwrap().iter().zip(cs) {
        assert_near(
            &warm.predict(x).unwrap(),
            &svr.clone().c(c).fit(x, &y).unwrap().predict(x).unwrap(),
            1e-3,
        );
    }
}

#[test]
fn a_solver_that_stops_short_says_so() {
    let (values, classes) = bands(500, 2, 2, 8);
    let model = Svm::new().c(100.0).max_iterations(5).fit(samples(&values, 2), &classes).unwrap();
    let end = model.convergence()[0];
    assert!(!model.converged() && end.iterations == 5 && end.gap() > 1.0, "{end:?}");
}

#[test]
fn work_reports_and_can_be_cancelled() {
    let ((values, classes), progress) = (bands(100, 2, 4, 9), Progress::new());
    let (x, svm) = (samples(&values, 2), Svm::new().progress(progress.clone()));
    svm.fit(x, &classes).unwrap();
    assert_eq!((progress.stage().done, progress.stage().total), (6, 6));
    progress.cancel();
    assert_eq!(svm.fit(x, &classes).unwrap_err(), Error::Cancelled);
    assert_eq!(Svr::new().progress(progress).fit(x, &values[..100]).unwrap_err(), Error::Cancelled);
}

#[test]
fn the_pinball_loss_finds_quantiles() {
    for (tau, quantile) in [(0.3, 2.0), (0.5, 3.0), (0.9, 100.0)] {
        let model = Svr::new()
            .loss(Loss::Pinball(tau))
            .fit(samples(&[7.0; 5], 1), &[1.0, 2.0, 3.0, 4.0, 100.0]);
        assert_near(&model.unwrap().predict(samples(&[7.0], 1)).unwrap(), &[quantile], 1e-9);
    }
}

#[test]
fn tiny_targets_are_fitted_as_well_as_ordinary_ones() {
    let (values, y) = surface(200, 2, 10);
    let (x, tiny) = (samples(&values, 2), Vec::from_iter(y.iter().map(|y| y * 1e-9)));
    let fitted =
        |y: &[f64], c| Svr::new().loss(Loss::Absolute).c(c).fit(x, y).unwrap().predict(x).unwrap();
    assert_near(
        &Vec::from_iter(fitted(&tiny, 1e-9).iter().map(|f| f * 1e9)),
        &fitted(&y, 1.0),
        3e-3,
    );
}

#[test]
fn a_linear_kernel_does_not_cancel_far_from_the_origin() {
    let model = Svm::new()
        .kernel(Kernel::Linear)
        .fit(samples(&[1e8, 1e8 + 2.0], 1), &labels(&[1, 0]))
        .unwrap();
    let values = model.expansion().values(samples(&[1e8 + 1.0, 1e8 + 2.0], 1)).unwrap();
    assert_near(&values, &[0.0, 1.0], 1e-6);
    assert!(model.convergence()[0].iterations < 5);
}

#[test]
fn many_equal_rows_need_no_matrix() {
    let values = [[-1.0; 1], [1.0; 1]].map(|value| value.repeat(100_000)).concat();
    let classes = labels(&Vec::from_iter(values.iter().map(|&x| usize::from(x < 0.0))));
    let model = Svm::new()
        .kernel(Kernel::Linear)
        .memory(1 << 20)
        .fit(samples(&values, 1), &classes)
        .unwrap();
    assert_near(&model.expansion().values(samples(&[0.0, 1.0], 1)).unwrap(), &[0.0, 1.0], 1e-6);
    assert_eq!(model.expansion().n_rows_held(), 0);
}

#[test]
fn two_rows_give_the_closed_form_alone_in_a_batch_and_after_reloading() {
    let model =
        Svm::new().gamma(1.0).c(10.0).fit(samples(&[0.0, 1.0], 1), &labels(&[1, 0])).unwrap();
    let function = &model.expansion().functions()[0];
    assert_near(&coefficients(model.expansion(), 2), &[-1.581977, 1.581977], 1e-5);
    let alone = model.expansion().values(samples(&[0.75], 1)).unwrap()[0];
    assert_near(&[function.intercept, alone], &[0.0, 0.584746], 1e-6);
    let batch = [uniform(999, 11), vec![0.75]].concat();
    assert_eq!(model.expansion().values(samples(&batch, 1)).unwrap()[999], alone);
    #[cfg(feature = "serde")]
    assert_eq!(reload(&model).expansion().values(samples(&[0.75], 1)).unwrap(), [alone]);
}
