//! LIBSVM's model files. `cargo xtask libsvm` checks them against LIBSVM itself.

use etalon_kernel_learning::libsvm::{
    read_classifier, read_regressor, write_classifier, write_regressor,
};
use etalon_kernel_learning::{Classifier, Loss, Multiclass, Svm, Svr};

use crate::*;

const THREE_CLASSES: &str = "svm_type c_svc\nkernel_type polynomial\ndegree 2\ngamma 0.5\ncoef0 1\n\
    nr_class 3\ntotal_sv 3\nrho 0.1 0.2 0.3\nlabel 7 -1 4\nnr_sv 1 1 1\nSV\n\
    1 2 1:2 \n-1 3 2:4 \n-2 -3 1:-2 2:2 \n";

#[test]
fn coefficients_are_read_in_libsvms_layout() {
    let (model, names) = read_classifier(&THREE_CLASSES.replace('\n', "\r\n"), 3).unwrap();
    assert_eq!(names, [7, -1, 4]);
    // The kernel's values at this row are 4, 9 and 1.
    let values = model.expansion().values(samples(&[1.0, 1.0, 5.0], 3)).unwrap();
    assert_near(&values, &[4.0 - 9.0 - 0.1, 8.0 - 2.0 - 0.2, 27.0 - 3.0 - 0.3], 1e-12);
}

#[test]
fn models_come_back_as_they_were_written() {
    let ((values, classes), y) = (bands(100, 3, 4, 1), uniform(100, 2));
    let x = samples(&values, 3);
    for kernel in [Kernel::Gaussian, Kernel::Polynomial { degree: 2, coef0: 0.5 }, Kernel::Linear] {
        for loss in [Loss::Hinge, Loss::Absolute] {
            let model = Svm::new().kernel(kernel.clone()).loss(loss).fit(x, &classes).unwrap();
            let (loaded, _) =
                read_classifier(&write_classifier(&model, &[3, 1, 4, 5]).unwrap(), 3).unwrap();
            assert_near(
                &loaded.expansion().values(x).unwrap(),
                &model.expansion().values(x).unwrap(),
                1e-4,
            );
            assert_eq!(
                loaded.predict(x).unwrap(),
                model.with_libsvm_votes().unwrap().predict(x).unwrap()
            );
        }
        let model = Svr::new().kernel(kernel).fit(x, &y).unwrap();
        let loaded = read_regressor(&write_regressor(&model).unwrap(), 3).unwrap();
        assert_near(&loaded.predict(x).unwrap(), &model.predict(x).unwrap(), 1e-4);
    }
}

#[test]
fn damaged_files_and_foreign_models_are_refused() {
    for (sound, damaged, words) in [
        ("2:4", "5000000000:1", "line 13"),
        ("2:4", "2:.", "line 13"),
        ("2:4", "2:nan", "line 13"),
        ("-1 3 2:4", "-1", "2 coefficients"),
        ("total_sv 3", "total_sv 99999999999", "support vectors"),
        ("nr_sv 1 1 1", "nr_sv 1 1 4000000000", "support vectors"),
        ("nr_class 3", "nr_class 4000000000", "classes"),
        ("rho 0.1", "rho", "line 8"),
        ("polynomial", "sigmoid", "line 2"),
        ("c_svc", "one_class", "line 1"),
        ("gamma 0.5\n", "", "no gamma"),
    ] {
        assert_refused(read_classifier(&THREE_CLASSES.replace(sound, damaged), 2), words);
    }
    let (x, classes) = (samples(&[0.0, 1.0], 1), labels(&[0, 1]));
    let write = |svm: Svm, names: &[i32]| write_classifier(&svm.fit(x, &classes).unwrap(), names);
    assert_refused(write(Svm::new().kernel(Kernel::Laplace), &[0, 1]), "kernels");
    assert_refused(
        write(Svm::new().multiclass(Multiclass::OneAgainstRest), &[0, 1]),
        "one-against-one",
    );
    assert_refused(write(Svm::new(), &[1, 1]), "distinct");
}
