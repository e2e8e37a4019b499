//! Reading a model that LIBSVM wrote.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::str::FromStr;

use etalon_confidence::{class_pairs, n_pairs};
use etalon_core::{Error, Labels, OwnedSamples, Result};

use super::slot;
use crate::decision::{Decision, Rule};
use crate::expansion::Saved;
use crate::{Expansion, Function, Kernel, KernelClassifier, KernelRegressor};

/// Reads a C-SVC or ν-SVC model, and the names of its classes in the order of their indices.
///
/// The file does not say how many features there are. The index 1 is the first of `n_features`.
/// The model keeps LIBSVM's rule for ties, the lowest index; its Platt parameters are left out.
///
/// # Errors
/// If the text is not such a model, names a feature beyond `n_features`, or has the sigmoid or a
/// precomputed kernel.
pub fn read_classifier(text: &str, n_features: usize) -> Result<(KernelClassifier, Vec<i32>)> {
    let file = File::parse(text, ["c_svc", "nu_svc"])?;
    let n_classes = Labels::new([], file.one("nr_class")?)?.n_classes();
    let (names, counts) = (file.list("label", n_classes)?, file.list::<u32>("nr_sv", n_classes)?);
    let rho: Vec<f64> = file.list("rho", n_pairs(n_classes))?;
    let mut starts = vec![0];
    counts.iter().for_each(|&count| starts.push(starts[starts.len() - 1] + count as usize));
    Error::check_count("support vectors", starts[n_classes], file.vectors.len())?;
    let (coefficients, rows) = file.vectors(n_classes - 1, n_features)?;
    let mut functions = Vec::from_iter(class_pairs(n_classes).zip(rho).map(|((a, b), rho)| {
        let side = |own: usize, other: usize| {
            (starts[own]..starts[own + 1]).map(move |row| (row, slot(own, other)))
        };
        let terms = side(a, b).chain(side(b, a)).map(|(row, slot)| (row, coefficients[row][slot]));
        let (rows, coefficients) = terms.filter(|(_, alpha)| *alpha != 0.0).unzip();
        Function { rows, coefficients, intercept: -rho }
    }));
    functions.resize(functions.len().max(1), Function::default());
    let model = KernelClassifier {
        expansion: file.expansion(rows, functions)?,
        decision: Decision { n_classes, absent_classes: Vec::new(), rule: Rule::Votes },
        c: None,
        convergence: Vec::new(),
    };
    model.check().map(|()| (model, names))
}

/// Reads an ε-SVR or ν-SVR model.
///
/// # Errors
/// As [`read_classifier`].
pub fn read_regressor(text: &str, n_features: usize) -> Result<KernelRegressor> {
    let file = File::parse(text, ["epsilon_svr", "nu_svr"])?;
    let (coefficients, rows) = file.vectors(1, n_features)?;
    let function = Function {
        rows: (0..coefficients.len()).collect(),
        coefficients: coefficients.concat(),
        intercept: -file.one::<f64>("rho")?,
    };
    KernelRegressor::new(file.expansion(rows, vec![function])?, None)
}

/// Lines come with their numbers, from 1.
struct File<'a> {
    header: BTreeMap<&'a str, (usize, &'a str)>,
    vectors: Vec<(usize, &'a str)>,
}

fn fault(line: usize, problem: impl Display) -> Error {
    Error::Data(format!("line {line} of the LIBSVM model: {problem}"))
}

fn number<T: FromStr>(line: usize, word: &str) -> Result<T> {
    let finite = word.parse().is_ok_and(f64::is_finite);
    let shown = || String::from_iter(word.chars().take(40));
    word.parse()
        .ok()
        .filter(|_| finite)
        .ok_or_else(|| fault(line, format_args!("{:?} is not a number in range", shown())))
}

impl<'a> File<'a> {
    fn parse(text: &'a str, kinds: [&str; 2]) -> Result<Self> {
        let mut lines = (1..).zip(text.lines().map(str::trim)).filter(|(_, line)| !line.is_empty());
        let header = lines.by_ref().take_while(|(_, line)| *line != "SV").map(|(at, line)| {
            let (key, rest) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
            (key, (at, rest.trim_start()))
        });
        let file = Self { header: header.collect(), vectors: lines.collect() };
        let (line, kind) = file.field("svm_type")?;
        if !kinds.contains(&kind) {
            return Err(fault(line, format_args!("the type must be {} or {}", kinds[0], kinds[1])));
        }
        Error::check_count("support vectors", file.one("total_sv")?, file.vectors.len())?;
        Ok(file)
    }

    fn field(&self, key: &str) -> Result<(usize, &'a str)> {
        self.header
            .get(key)
            .copied()
            .ok_or_else(|| Error::Data(format!("the LIBSVM model has no {key}")))
    }

    fn list<T: FromStr>(&self, key: &str, len: usize) -> Result<Vec<T>> {
        let (line, words) = self.field(key)?;
        let values =
            words.split_whitespace().map(|word| number(line, word)).collect::<Result<Vec<T>>>()?;
        if values.len() != len {
            return Err(fault(line, format_args!("{key} has {} values, not {len}", values.len())));
        }
        Ok(values)
    }

    fn one<T: FromStr>(&self, key: &str) -> Result<T> {
        Ok(self.list(key, 1)?.remove(0))
    }

    /// Each support vector's coefficients, and the vectors as dense rows.
    fn vectors(
        &self,
        n_coefficients: usize,
        n_features: usize,
    ) -> Result<(Vec<Vec<f64>>, OwnedSamples)> {
        let (mut all, mut values) = (Vec::new(), Vec::new());
        let len = self.vectors.len().saturating_mul(n_features);
        values
            .try_reserve_exact(len)
            .map_err(|_| Error::Data("the support vectors do not fit in memory".into()))?;
        for &(line, text) in &self.vectors {
            let mut words = text.split_whitespace();
            let coefficients = words.by_ref().take(n_coefficients).map(|word| number(line, word));
            let coefficients = coefficients.collect::<Result<Vec<f64>>>()?;
            if coefficients.len() < n_coefficients {
                return Err(fault(
                    line,
                    format_args!("it must start with {n_coefficients} coefficients"),
                ));
            }
            all.push(coefficients);
            let start = values.len();
            values.resize(start + n_features, 0.0);
            for word in words {
                let (index, value) = word
                    .split_once(':')
                    .ok_or_else(|| fault(line, "a feature must be written index:value"))?;
                let index: u64 = number(line, index)?;
                if !(1..=n_features as u64).contains(&index) {
                    return Err(fault(
                        line,
                        format_args!("the index {index} is not between 1 and {n_features}"),
                    ));
                }
                values[start + index as usize - 1] = number::<f64>(line, value)?;
            }
        }
        Ok((all, OwnedSamples::from_rows(values, n_features)?))
    }

    fn expansion(&self, rows: OwnedSamples, functions: Vec<Function>) -> Result<Expansion> {
        let (kernel, gamma) = match self.field("kernel_type")? {
            (_, "linear") => (Kernel::Linear, 1.0),
            (_, "rbf") => (Kernel::Gaussian, self.one("gamma")?),
            (_, "polynomial") => (
                Kernel::Polynomial { degree: self.one("degree")?, coef0: self.one("coef0")? },
                self.one("gamma")?,
            ),
            (line, _) => return Err(fault(line, "the kernel must be linear, polynomial or rbf")),
        };
        let (n_features, linear) = (rows.view().n_features(), matches!(kernel, Kernel::Linear));
        let saved = Saved {
            double_precision: kernel.metric().is_none(),
            kernel,
            gamma,
            n_features,
            feature_scales: None,
            rows,
            support: Vec::new(),
            functions,
        };
        if linear { saved.collapse(&vec![0.0; n_features])? } else { saved }.try_into()
    }
}
