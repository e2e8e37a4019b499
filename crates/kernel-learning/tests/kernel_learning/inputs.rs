//! Awkward and bad input: a sound answer or a clear error.

use std::sync::Arc;

use etalon_kernel_learning::{Grid, KernelFunction, Learner, Loss, Multiclass, Svm, Svr};

use crate::*;

fn learners() -> Vec<Box<dyn Learner>> {
    let mut all: Vec<Box<dyn Learner>> = Vec::new();
    for kernel in built_in_kernels() {
        let svm = Svm::new().kernel(kernel.clone()).c(10.0);
        all.push(Box::new(svm.clone().loss(Loss::Logistic).intercept(false)));
        all.push(Box::new(svm.clone().multiclass(Multiclass::OneAgainstRest).probability(true)));
        all.push(Box::new(svm.clone().probability(true)));
        all.push(Box::new(svm));
        #[cfg(feature = "ridge")]
        {
            let ridge = etalon_kernel_learning::Ridge::new().kernel(kernel);
            all.push(Box::new(ridge.clone().basis(2)));
            all.push(Box::new(ridge));
        }
    }
    all
}

#[test]
fn degenerate_classes_and_rows_get_a_sound_answer() {
    let line = [-1.0, -0.9, -0.8, -0.7, 0.7, 0.8, 0.9, 1.0];
    let wide = uniform(4 * 50, 1);
    for (at, learner) in learners().iter().enumerate() {
        let run = |values: &[f64], ids: &[usize], n_classes| {
            let (x, classes) =
                (samples(values, values.len() / ids.len()), Labels::new(ids, n_classes).unwrap());
            assert_eq!(learner.held_out(x, &classes, None).unwrap().n_rows(), ids.len());
            learner.learn(x, &classes).unwrap().predict(x).unwrap()
        };
        assert_eq!(run(&line, &[0; 8], 1), [0; 8], "{at}");
        assert_eq!(run(&line, &[1; 8], 3), [1; 8], "{at}");
        assert_eq!(run(&line, &[1, 1, 1, 1, 3, 3, 3, 3], 4), [1, 1, 1, 1, 3, 3, 3, 3], "{at}");
        assert_eq!(run(&[5.0; 8], &[0, 1, 1, 1, 1, 1, 1, 1], 2), [1; 8], "{at}");
        assert_eq!(run(&wide, &[0, 1, 2, 3], 4).len(), 4);
    }
}

#[test]
fn extreme_scales_are_fitted_or_refused_clearly() {
    let classes = labels(&[0, 0, 0, 1, 1, 1]);
    for scale in [1e-300, 1e-150, 1e150, 1e300] {
        let values = [-3.0, -2.0, -1.0, 1.0, 2.0, 3.0].map(|value| value * scale);
        let x = samples(&values, 1);
        for kernel in built_in_kernels() {
            match Svm::new().kernel(kernel.clone()).fit(x, &classes) {
                Ok(model) => {
                    use etalon_kernel_learning::Classifier;
                    assert!(model.converged(), "{kernel:?} at {scale}");
                    assert_eq!(model.predict(x).unwrap(), classes.ids(), "{kernel:?} at {scale:e}");
                }
                refused => assert_refused(refused, "standardise"),
            }
        }
        // The others must not panic, whatever they answer.
        for learner in learners() {
            if let Ok(scores) = learner.learn(x, &classes).and_then(|model| model.scores(x)) {
                assert_eq!(scores.n_rows(), 6);
            }
        }
    }
}

#[derive(Debug)]
struct Broken;

impl KernelFunction for Broken {
    fn values(&self, query: &[f64], rows: &[f64], out: &mut [f64]) {
        out.iter_mut()
            .zip(rows)
            .for_each(|(out, row)| *out = if *row == query[0] { 1.0 } else { f64::NAN });
    }
}

#[test]
fn bad_input_is_refused() {
    let (x, classes) = (samples(&[0.0, 1.0, 2.0], 1), labels(&[0, 1, 1]));
    for (svm, words) in [
        (Svm::new().c(0.0), "c must be"),
        (Svm::new().lambda(f64::NAN), "lambda must be"),
        (Svm::new().gamma(-1.0), "gamma must be"),
        (Svm::new().tolerance(0.0), "tolerance"),
        (Svm::new().loss(Loss::Pinball(0.5)), "for classes"),
        (Svm::new().row_weights([1.0]), "row weights"),
        (Svm::new().probability(true).folds(1), "folds"),
        (Svm::new().kernel(Kernel::Polynomial { degree: 0, coef0: 0.0 }), "degree"),
        (Svm::new().kernel(Kernel::Precomputed), "kernel matrix"),
        (Svm::new().kernel(Kernel::Custom(Arc::new(Broken))), "finite"),
    ] {
        assert_refused(svm.fit(x, &classes), words);
    }
    assert_refused(Svm::new().fit(x, &labels(&[0, 1])), "labels");
    assert_refused(Svm::new().fit(x.slice(0..0), &classes), "no training rows");
    assert_refused(Svm::new().fit(x, &Labels::new([0, 1, 2], 10_000).unwrap()), "too many pairs");
    assert_refused(Svm::new().search(x, &classes, None, &Grid::new().c([])), "no values");
    assert_refused(Svr::new().fit(x, &[0.0, f64::NAN, 1.0]), "row 1");
    assert_refused(Svr::new().loss(Loss::Hinge).fit(x, &[0.0; 3]), "for regression");
    assert_refused(Svr::new().loss(Loss::Pinball(1.0)).fit(x, &[0.0; 3]), "tau");
    assert_refused(
        Svr::new().fit(x, &[0.0; 3]).unwrap().predict(samples(&[0.0; 2], 2)),
        "features",
    );
}

#[test]
fn an_indefinite_matrix_ends() {
    let noise = uniform(40 * 40, 2);
    let matrix = Vec::from_iter((0..1600).map(|at| noise[at] + noise[at % 40 * 40 + at / 40]));
    let classes = labels(&Vec::from_iter((0..40).map(|row| row % 2)));
    let model = Svm::new().kernel(Kernel::Precomputed).fit(samples(&matrix, 40), &classes).unwrap();
    assert!(model.converged());
}
