//! A Gaussian SVM with C = 10. The peers use one thread, as they come.

use anyhow::Result;
use etalon_benches::data::DataSet;
use etalon_benches::race::{Outcome, Race};
use etalon_kernel_learning::{Classifier, Kernel, KernelClassifier, Svm};
use libsvm_rs::{SvmModel, SvmNode, SvmParameter, SvmProblem};
use linfa::prelude::{Dataset, Fit, Predict};
use smartcore::linalg::basic::matrix::DenseMatrix;
use smartcore::svm::Kernels;
use smartcore::svm::svc::{SVC, SVCParameters};

use crate::{array, vectors};

const C: f64 = 10.0;

/// Each runner answers with its test errors. linfa and smartcore enter on two classes only: on more
/// they take many seconds.
pub(crate) fn race(set: &DataSet) -> Result<Outcome> {
    let (x, ids) = (set.train.x.view(), set.train.labels.ids());
    let gamma = Kernel::Gaussian.default_gamma(x)?;
    let errors = |predicted: Vec<usize>| Ok(vec![set.test.labels.count_errors(&predicted)? as f64]);
    let ours = || Ok(Svm::new().c(C).gamma(gamma).fit(x, &set.train.labels)?);
    let our_errors =
        |model: KernelClassifier| errors(model.with_libsvm_votes()?.predict(set.test.x.view())?);

    libsvm_rs::set_quiet(true);
    let nodes = |row: Vec<f64>| {
        let filled = row.into_iter().zip(1..).filter(|(value, _)| *value != 0.0);
        Vec::from_iter(filled.map(|(value, index)| SvmNode { index, value }))
    };
    let labels = ids.iter().map(|&id| id as f64).collect();
    let problem =
        SvmProblem { labels, instances: vectors(&set.train).into_iter().map(nodes).collect() };
    let settings = SvmParameter { c: C, gamma, cache_size: 1024.0, ..SvmParameter::default() };
    let libsvm_errors = |model: SvmModel| {
        let class = |row| libsvm_rs::predict::predict(&model, &nodes(row)) as usize;
        errors(vectors(&set.test).into_iter().map(class).collect())
    };

    let data = Dataset::new(
        array(&set.train)?,
        ids.iter().map(|&id| id == 1).collect::<ndarray::Array1<_>>(),
    );
    let linfa = linfa_svm::Svm::<f64, bool>::params()
        .pos_neg_weights(C, C)
        .gaussian_kernel(gamma.recip())
        .eps(1e-3);
    let linfa_errors = |model: linfa_svm::Svm<f64, bool>| {
        errors(
            model.predict(&array(&set.test)?).iter().map(|&second| usize::from(second)).collect(),
        )
    };

    let [rows, queries] =
        [&set.train, &set.test].map(|rows| DenseMatrix::from_2d_vec(&vectors(rows)));
    let (rows, queries, signs) =
        (rows?, queries?, Vec::from_iter(ids.iter().map(|&id| 2 * id as i32 - 1)));
    let smartcore =
        SVCParameters::default().with_c(C).with_kernel(Kernels::rbf().with_gamma(gamma));

    let libsvm = || Ok(libsvm_rs::train::svm_train(&problem, &settings));
    let mut race = Race::new(ours, our_errors).rival("libsvm-rs", libsvm, libsvm_errors);
    if set.train.labels.n_classes() == 2 {
        race = race.rival("linfa", || Ok(linfa.fit(&data)?), linfa_errors).rival(
            "smartcore",
            || Ok(SVC::fit(&rows, &signs, &smartcore)?),
            |model| {
                errors(
                    model.predict(&queries)?.iter().map(|&sign| usize::from(sign > 0.0)).collect(),
                )
            },
        );
    }
    race.run(|ours, theirs| {
        let summary = format!("{} test errors against {}", ours[0], theirs[0]);
        anyhow::ensure!(ours[0] <= 1.1 * theirs[0] + 2.0, summary);
        Ok(summary)
    })
}
