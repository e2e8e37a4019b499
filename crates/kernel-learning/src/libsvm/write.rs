//! Writing a model for LIBSVM.

use std::collections::BTreeSet;
use std::fmt::Display;

use etalon_confidence::class_pairs;
use etalon_core::{Classifier, Error, Result};

use super::slot;
use crate::{Expansion, Kernel, KernelClassifier, KernelRegressor, Multiclass};

/// The text of a C-SVC model, in which class i is called `names[i]`.
///
/// LIBSVM counts votes by its own rule: a calibration is left out, and ties go to the lowest class.
///
/// # Errors
/// Unless the model is one-against-one with a kernel that LIBSVM has, and each class has a name of
/// its own.
pub fn write_classifier(model: &KernelClassifier, names: &[i32]) -> Result<String> {
    let (expansion, n_classes) = (model.expansion(), model.n_classes());
    Error::check_count("distinct class names", n_classes, BTreeSet::from_iter(names).len())?;
    Error::check_count("class names", n_classes, names.len())?;
    if model.multiclass() != Multiclass::OneAgainstOne {
        return Err(Error::Data("LIBSVM has only one-against-one classifiers".into()));
    }
    // LIBSVM files each row under one class. A coefficient's sign says which of its pair that is.
    let mut by_class = vec![std::collections::BTreeMap::new(); n_classes];
    for ((a, b), function) in class_pairs(n_classes).zip(expansion.functions()) {
        for (row, alpha) in function.terms() {
            let (own, other) = if alpha > 0.0 { (a, b) } else { (b, a) };
            by_class[own].entry(row).or_insert_with(|| vec![0.0; n_classes - 1])
                [slot(own, other)] += alpha;
        }
    }
    let counts = by_class.iter().map(|rows| rows.len());
    let classes = format!("label {}\nnr_sv {}\n", spaced(names), spaced(counts));
    let vectors = Vec::from_iter(by_class.into_iter().flatten());
    write(expansion, "c_svc", n_classes, &classes, &vectors)
}

/// The text of an ε-SVR model. Any loss can be written so, since only the function is kept.
///
/// # Errors
/// Unless LIBSVM has the model's kernel.
pub fn write_regressor(model: &KernelRegressor) -> Result<String> {
    let terms = model.expansion().functions()[0].terms();
    let vectors = Vec::from_iter(terms.map(|(row, alpha)| (row, vec![alpha])));
    write(model.expansion(), "epsilon_svr", 2, "", &vectors)
}

fn write(
    expansion: &Expansion,
    kind: &str,
    n_classes: usize,
    classes: &str,
    vectors: &[(usize, Vec<f64>)],
) -> Result<String> {
    let gamma = expansion.gamma();
    let kernel = match (expansion.kernel(), expansion.feature_scales()) {
        (_, Some(_)) => return Err(Error::Data("LIBSVM has no feature scales".into())),
        (Kernel::Linear, _) => "linear".into(),
        (Kernel::Polynomial { degree, coef0 }, _) => {
            format!("polynomial\ndegree {degree}\ngamma {gamma:?}\ncoef0 {coef0:?}")
        }
        (Kernel::Gaussian, _) => format!("rbf\ngamma {gamma:?}"),
        _ => {
            return Err(Error::Data(
                "only the linear, polynomial and Gaussian kernels can be written for LIBSVM".into(),
            ));
        }
    };
    let rho =
        spaced(expansion.functions().iter().map(|function| format!("{:?}", -function.intercept)));
    let mut text = format!(
        "svm_type {kind}\nkernel_type {kernel}\nnr_class {n_classes}\ntotal_sv {}\nrho {rho}\n{classes}SV\n",
        vectors.len()
    );
    let mut scratch = Vec::new();
    for (row, coefficients) in vectors {
        let cells =
            (1..).zip(expansion.rows().row(*row, &mut scratch)).filter(|(_, value)| **value != 0.0);
        let cells = cells.map(|(index, value): (usize, _)| format!("{index}:{value:?}"));
        text += &spaced(coefficients.iter().map(|alpha| format!("{alpha:?}")).chain(cells));
        text += " \n";
    }
    Ok(text)
}

fn spaced(items: impl IntoIterator<Item = impl Display>) -> String {
    Vec::from_iter(items.into_iter().map(|item| item.to_string())).join(" ")
}
