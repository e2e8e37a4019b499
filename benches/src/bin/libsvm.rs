//! Checks the solver and the model files against LIBSVM. `cargo xtask libsvm` is the way in.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use clap::Parser;
use etalon_benches::data::{DataSet, Library};
use etalon_benches::peer::{Inputs, Peer};
use etalon_kernel_learning::{
    Classifier, Convergence, Kernel, KernelClassifier, Labels, OwnedSamples, Samples, Svm, Svr,
    libsvm,
};

#[derive(Parser)]
struct Args {
    /// Check only the data sets of these names
    sets: Vec<String>,
    /// A folder of further data sets
    #[arg(long)]
    data: Vec<PathBuf>,
    /// The tolerance of both solvers
    #[arg(long, default_value_t = 1e-3)]
    tolerance: f64,
}

/// Sets up to this many rows are also checked with the other kernels, and as regressions.
const SMALL: usize = 600;
/// The same coefficients must give values this near on both sides, relative to max(1, |value|).
const SAME_MODEL: f64 = 1e-3;
/// Two solutions must give values within this many tolerances, in the root mean square.
const SAME_OPTIMUM: f64 = 3.0;

/// What both sides fit.
struct Case<'a> {
    kernel: Kernel,
    c: f64,
    tolerance: f64,
    folder: &'a Path,
}

/// A model's answers for the test rows.
struct Answers {
    predicted: Vec<f64>,
    values: Vec<f64>,
}

/// How the two sides compare.
struct Row {
    duals: [Vec<f64>; 2],
    values: [Vec<f64>; 2],
    errors: Option<[usize; 2]>,
    /// Ours and LIBSVM's answers from our file, then from LIBSVM's.
    files: [[Answers; 2]; 2],
}

fn main() -> Result<()> {
    let args = Args::parse();
    let (library, folder) = (Library::new(args.data), tempfile::tempdir()?);
    let all = [Library::bundled()?, library.added()?].concat();
    println!(
        "| set | model | dual objective | relative difference | decision values: rms, largest difference | test errors: etalon, LIBSVM | our file in LIBSVM | its file in etalon | |"
    );
    println!("|---|---|---|---|---|---|---|---|---|");
    let mut agreed = true;
    for name in if args.sets.is_empty() { all } else { args.sets } {
        let set = library.load(&name)?;
        let small = set.train.labels.n_rows() <= SMALL;
        let cubic = Kernel::Polynomial { degree: 3, coef0: 1.0 };
        let kernels = [
            ("Gaussian", Kernel::Gaussian, 10.0),
            ("cubic", cubic, 1.0),
            ("linear", Kernel::Linear, 1.0),
        ];
        for (kind, kernel, c) in kernels.into_iter().take(if small { 3 } else { 1 }) {
            let case = Case { kernel, c, tolerance: args.tolerance, folder: folder.path() };
            agreed &=
                case.classify(&set)?.print(&format!("{name} | C-SVC, {kind}"), args.tolerance);
            if small && kind == "Gaussian" {
                agreed &=
                    case.regress(&set)?.print(&format!("{name} | ε-SVR, {kind}"), args.tolerance);
            }
        }
    }
    ensure!(agreed, "etalon and LIBSVM disagree");
    Ok(())
}

impl Case<'_> {
    fn classify(&self, set: &DataSet) -> Result<Row> {
        let (x, test, classes) = (set.train.x.view(), set.test.x.view(), set.train.labels.ids());
        // LIBSVM numbers the classes as it meets them, and its rule for ties follows that order.
        let (mut met, mut ids) = (Vec::new(), Vec::new());
        for class in classes {
            if !met.contains(class) {
                met.push(*class);
            }
            ids.extend(met.iter().position(|known| known == class));
        }
        let (labels, names) =
            (&Labels::new(ids, met.len())?, Vec::from_iter(met.iter().map(|&class| class as i32)));
        let svm = Svm::new().kernel(self.kernel.clone()).c(self.c).tolerance(self.tolerance);
        let model = svm.fit(x, labels)?.with_libsvm_votes()?;
        let targets = Vec::from_iter(classes.iter().map(|&class| class as f64));
        let (duals, theirs, text) =
            self.train("-s 0", x, &targets, test, model.convergence().len())?;
        let (loaded, their_names) = libsvm::read_classifier(&text, x.n_features())?;
        let answers = |model: &KernelClassifier| -> Result<_> {
            let predicted = model.predict(test)?.iter().map(|&class| names[class].into()).collect();
            Ok(Answers { predicted, values: model.expansion().values(test)? })
        };
        let (ours, read) = (answers(&model)?, answers(&loaded)?);
        let written = self.load(&libsvm::write_classifier(&model, &names)?, test)?;
        ensure!(their_names == names, "LIBSVM lists the classes in another order");
        let errors = |answers: &Answers| {
            let each = answers.predicted.iter().zip(set.test.labels.ids());
            each.filter(|(predicted, class)| **predicted != **class as f64).count()
        };
        Ok(Row {
            duals: [own_duals(model.convergence())?, duals],
            values: [ours.values.clone(), theirs.values.clone()],
            errors: Some([errors(&ours), errors(&theirs)]),
            files: [[ours, written], [read, theirs]],
        })
    }

    /// Predicts the first feature from the others.
    fn regress(&self, set: &DataSet) -> Result<Row> {
        let ((targets, x), (_, test)) =
            (split_first(set.train.x.view())?, split_first(set.test.x.view())?);
        let (x, test) = (x.view(), test.view());
        let model = Svr::new()
            .kernel(self.kernel.clone())
            .c(self.c)
            .tolerance(self.tolerance)
            .fit(x, &targets)?;
        let (duals, theirs, text) = self.train("-s 3 -p 0.1", x, &targets, test, 1)?;
        let loaded = libsvm::read_regressor(&text, x.n_features())?;
        let answers = |values| Answers { predicted: Vec::new(), values };
        let (ours, read) = (answers(model.predict(test)?), answers(loaded.predict(test)?));
        let written = self.load(&libsvm::write_regressor(&model)?, test)?;
        Ok(Row {
            duals: [own_duals(model.convergence().as_slice())?, duals],
            values: [ours.values.clone(), theirs.values.clone()],
            errors: None,
            files: [[ours, answers(written.values)], [read, answers(theirs.values)]],
        })
    }

    /// LIBSVM's dual objectives, its answers and its model file.
    fn train(
        &self,
        kind: &str,
        x: Samples<'_>,
        targets: &[f64],
        test: Samples<'_>,
        n_functions: usize,
    ) -> Result<(Vec<f64>, Answers, String)> {
        let kernel = match self.kernel {
            Kernel::Linear => "-t 0".into(),
            Kernel::Polynomial { degree, coef0 } => format!("-t 1 -d {degree} -r {coef0}"),
            _ => "-t 2".into(),
        };
        let (gamma, path) = (self.kernel.default_gamma(x)?, self.folder.join("theirs.model"));
        let options = format!("{kind} {kernel} -g {gamma} -c {} -e {}", self.c, self.tolerance);
        let inputs =
            Inputs::new()?.samples("x_train", x)?.floats("y_train", targets, &[targets.len()])?;
        let mut duals = ask("train", inputs.value("options", options), test, &path)?;
        let answers = Answers::new(duals.split_off(n_functions), test);
        Ok((duals, answers, fs::read_to_string(path)?))
    }

    fn load(&self, text: &str, test: Samples<'_>) -> Result<Answers> {
        let path = self.folder.join("ours.model");
        fs::write(&path, text)?;
        Ok(Answers::new(ask("load", Inputs::new()?, test, &path)?, test))
    }
}

impl Answers {
    fn new(mut predicted: Vec<f64>, test: Samples<'_>) -> Self {
        Self { values: predicted.split_off(test.n_rows()), predicted }
    }
}

impl Row {
    /// Returns whether the two sides agree.
    fn print(&self, title: &str, tolerance: f64) -> bool {
        let [ours, theirs] = &self.duals;
        // LIBSVM prints its objective to six decimals.
        let relative =
            ours.iter().zip(theirs).map(|(a, b)| ((a - b).abs() - 5e-7).max(0.0) / b.abs());
        let (dual, (rms, largest)) =
            (relative.fold(0.0, f64::max), differences(&self.values[0], &self.values[1]));
        let allowed = (self.files[0][0].predicted.len() / 1000).max(2);
        let mut agreed = dual <= 1e-4 && rms <= SAME_OPTIMUM * tolerance;
        agreed &= self.errors.is_none_or(|[ours, theirs]| ours.abs_diff(theirs) <= allowed);
        let [written, read] = self.files.each_ref().map(|[ours, theirs]| {
            let largest = differences(&ours.values, &theirs.values).1;
            let labels =
                ours.predicted.iter().zip(&theirs.predicted).filter(|(a, b)| a != b).count();
            agreed &= largest <= SAME_MODEL && labels <= 1;
            format!("{largest:.0e}, {labels} labels")
        });
        let errors =
            self.errors.map_or(String::new(), |[ours, theirs]| format!("{ours}, {theirs}"));
        println!(
            "| {title} | {:.4} | {dual:.0e} | {rms:.0e}, {largest:.0e} | {errors} | {written} | {read} | {} |",
            ours.iter().sum::<f64>(),
            if agreed { "ok" } else { "DISAGREES" }
        );
        agreed
    }
}

fn ask(function: &str, inputs: Inputs, test: Samples<'_>, path: &Path) -> Result<Vec<f64>> {
    let inputs = inputs.samples("x_test", test)?.value("path", path);
    let mut peer = Peer::start(&format!("libsvm_models.{function}"), &inputs)?;
    peer.run()?;
    peer.answer()
}

fn own_duals(functions: &[Convergence]) -> Result<Vec<f64>> {
    ensure!(functions.iter().all(|function| function.converged), "the solver stopped short");
    Ok(functions.iter().map(|function| function.dual).collect())
}

/// The root mean square and the largest of the differences, relative to max(1, |theirs|).
fn differences(ours: &[f64], theirs: &[f64]) -> (f64, f64) {
    if ours.len() != theirs.len() {
        return (f64::INFINITY, f64::INFINITY);
    }
    let each = ours.iter().zip(theirs).map(|(a, b)| (a - b).abs() / b.abs().max(1.0));
    let mean_square =
        each.clone().map(|difference| difference * difference).sum::<f64>() / ours.len() as f64;
    (mean_square.sqrt(), each.fold(0.0, f64::max))
}

fn split_first(x: Samples<'_>) -> Result<(Vec<f64>, OwnedSamples)> {
    let mut scratch = Vec::new();
    let rows = x.values(&mut scratch).chunks(x.n_features());
    let rest = rows.clone().flat_map(|row| &row[1..]).copied().collect();
    Ok((rows.map(|row| row[0]).collect(), OwnedSamples::from_rows(rest, x.n_features() - 1)?))
}
