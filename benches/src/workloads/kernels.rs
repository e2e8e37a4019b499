//! Kernel machines with the Gaussian kernel, C = 10 and γ = 1 / (features × variance).

use std::f64::consts::PI;

use anyhow::{Result, ensure};
use etalon_core::{Folds, seeded_rng};
use etalon_kernel_learning::{
    Classifier, Grid, Kernel, KernelClassifier, KernelRegressor, Loss, Ridge, Samples, Search, Svm,
    Svr,
};
use rand::RngExt;

use super::Workload;
use crate::data::Library;
use crate::peer::Inputs;
use crate::race::{Outcome, Race, within};

const C: f64 = 10.0;
const BOTH: &[&str] = &["kernels.sklearn", "kernels.intelex"];
/// On images scikit-learn takes many times as long as intelex.
const INTELEX: &[&str] = &[BOTH[1]];

pub(super) fn workloads(added: &[String]) -> Vec<Workload> {
    type Run = fn(&Library, &str, &[&str]) -> Result<Outcome>;
    let entry = |name: &str, run: Run, set: &str, target: Option<f64>| {
        let (set, peers) =
            (set.to_string(), if set.starts_with("fashion") { INTELEX } else { BOTH });
        Workload::new(format!("svm/{name}/{set}"), target, move |data| run(data, &set, peers))
    };
    let fits = [
        ("letter", 20.0),
        ("satellite", 10.0),
        ("shuttle", 10.0),
        ("spam", 10.0),
        ("dna", 5.0),
        ("fashion-10k", 5.0),
    ];
    let mut all = Vec::from_iter(fits.map(|(set, target)| entry("fit", fit, set, Some(target))));
    all.push(entry("large-fit", fit, "fashion", Some(3.0)));
    let predictions = ["letter", "satellite", "shuttle", "fashion-10k"];
    all.extend(predictions.map(|set| entry("predict", predict, set, Some(4.0))));
    all.extend([
        Workload::new("svm/grid/satellite", 20.0, grid),
        Workload::new("ridge/fit/satellite", 3.0, |data| ridge(data, false)),
        Workload::new("ridge/fit-and-leave-one-out/satellite", 2.0, |data| ridge(data, true)),
        Workload::new("svr/fit/friedman-20000", 4.0, |_| regression()),
    ]);
    all.extend(added.iter().map(|set| entry("fit", fit, set, None)));
    all
}

fn numbers(classes: Vec<usize>) -> Result<Vec<f64>> {
    Ok(classes.into_iter().map(|class| class as f64).collect())
}

/// Rows within the solvers' tolerance of a boundary may go either way.
fn same_classes(ours: &[f64], theirs: &[f64]) -> Result<String> {
    ensure!(ours.len() == theirs.len(), "the lists differ in length");
    let differing = ours.iter().zip(theirs).filter(|(ours, theirs)| ours != theirs).count();
    let summary = format!("{differing} of {} labels differ", ours.len());
    ensure!(differing <= (ours.len() / 500).max(2), summary);
    Ok(summary)
}

fn fit(data: &Library, set: &str, peers: &[&str]) -> Result<Outcome> {
    let set = data.load(set)?;
    let job = || Ok(Svm::new().c(C).fit(set.train.x.view(), &set.train.labels)?);
    let answer =
        |model: KernelClassifier| numbers(model.with_libsvm_votes()?.predict(set.test.x.view())?);
    let inputs = Inputs::of(&set)?.value("c", C).value("timed", "fit");
    Race::new(job, answer).peers(peers, &inputs)?.run(same_classes)
}

fn predict(data: &Library, set: &str, peers: &[&str]) -> Result<Outcome> {
    let set = data.load(set)?;
    let model = Svm::new().c(C).fit(set.train.x.view(), &set.train.labels)?.with_libsvm_votes()?;
    let inputs = Inputs::of(&set)?.value("c", C).value("timed", "predict");
    Race::new(|| Ok(model.predict(set.test.x.view())?), numbers)
        .peers(peers, &inputs)?
        .run(same_classes)
}

/// Both sides use the same folds and refit the winner. The answers are the candidates' errors,
/// which differ a little because tied votes are settled differently.
fn grid(data: &Library) -> Result<Outcome> {
    let set = data.load("satellite")?;
    let (x, labels) = (set.train.x.view(), &set.train.labels);
    let gamma = Kernel::Gaussian.default_gamma(x)?;
    let (cs, gammas) =
        ([0.1, 1.0, 10.0, 100.0, 1000.0], [0.0625, 0.25, 1.0, 4.0, 16.0].map(|by| by * gamma));
    let job = || Ok(Svm::new().search(x, labels, None, &Grid::new().c(cs).gamma(gammas))?);
    let errors =
        |search: Search<'_>| Ok(search.candidates().iter().map(|point| point.error).collect());
    let inputs = Inputs::of(&set)?.indices("folds", Folds::new(labels, None, 5, 0)?.ids())?;
    let inputs = inputs.value("cs", cs).value("gammas", gammas);
    Race::new(job, errors)
        .peers(&["kernels.sklearn_grid", "kernels.intelex_grid"], &inputs)?
        .run(within(5e-3))
}

/// The peer has neither an intercept nor leave-one-out.
fn ridge(data: &Library, leave_one_out: bool) -> Result<Outcome> {
    let set = data.load("satellite")?;
    let (x, labels) = (set.train.x.view(), &set.train.labels);
    let gamma = Kernel::Gaussian.default_gamma(x)?;
    let ridge = Ridge::new().kernel(Kernel::Gaussian).gamma(gamma).c(C).intercept(false);
    let job = || match leave_one_out {
        true => Ok(ridge.search(x, labels, None, &Grid::new())?.into_model()),
        false => Ok(ridge.fit(x, labels)?),
    };
    let answer = |model: KernelClassifier| Ok(model.scores(set.test.x.view())?.values().to_vec());
    let inputs = Inputs::of(&set)?.value("ridge", 0.5 / C).value("gamma", gamma);
    let peers = ["kernels.sklearn_ridge", "kernels.sklearn_ridge_f32"];
    Race::new(job, answer).peers(&peers, &inputs)?.run(within(1e-2))
}

/// Friedman's first test function of 10 uniform features, with noise, scaled to a variance near 1.
fn regression() -> Result<Outcome> {
    const EPSILON: f64 = 0.1;
    let mut rng = seeded_rng(1);
    let values: Vec<f64> = (0..22_000 * 10).map(|_| rng.random()).collect();
    let targets = Vec::from_iter(values.chunks(10).take(20_000).map(|x| {
        let noise = (0..12).map(|_| rng.random::<f64>()).sum::<f64>() - 6.0;
        let signal = 10.0 * (PI * x[0] * x[1]).sin()
            + 20.0 * (x[2] - 0.5).powi(2)
            + 10.0 * x[3]
            + 5.0 * x[4];
        (signal + noise - 14.4) / 5.0
    }));
    let all = Samples::from_rows(&values, 10)?;
    let (rows, queries) = (all.slice(0..20_000), all.slice(20_000..22_000));
    let job = || Ok(Svr::new().c(C).loss(Loss::EpsilonInsensitive(EPSILON)).fit(rows, &targets)?);
    let inputs = Inputs::new()?.samples("x_train", rows)?.samples("x_test", queries)?;
    let inputs = inputs.floats("y_train", &targets, &[targets.len()])?;
    let inputs = inputs.value("c", C).value("epsilon", EPSILON).value("timed", "fit");
    let answer = |model: KernelRegressor| Ok(model.predict(queries)?);
    Race::new(job, answer).peers(BOTH, &inputs)?.run(within(2e-2))
}
