//! Answering a row and then learning its true class, with a window of 300 rows.

use anyhow::{Result, ensure};
use etalon_adaptive::{Adaptive, Method, Preset};
use etalon_core::seeded_rng;
use rand::seq::SliceRandom;

use super::Workload;
use crate::data::Library;
use crate::peer::Inputs;
use crate::race::{Outcome, Race};

/// Tracking keeps 50 rows for each of satellite's 6 classes.
const WINDOW: usize = 300;
const N_FITTED: usize = 60;

pub(super) fn workloads() -> Vec<Workload> {
    let entry = |name: &str, method, peer: &'static str, target: Option<f64>| {
        Workload::new(format!("stream/{name}/satellite"), target, move |data| {
            race(data, method, peer)
        })
    };
    vec![
        entry("knn", Method::Knn, "streams.river_knn", Some(50.0)),
        entry("bayes", Method::Bayes, "streams.river_bayes", Some(50.0)),
        entry("etalons", Method::Etalons, "streams.river_knn", None),
        entry("estimates", Method::Estimates, "streams.river_knn", None),
    ]
}

fn race(data: &Library, method: Method, peer: &str) -> Result<Outcome> {
    let train = data.load("satellite")?.train;
    // The file is in the order of the image, and its first rows lack some classes.
    let mut order = Vec::from_iter(0..train.labels.n_rows());
    order.shuffle(&mut seeded_rng(0));
    let (x, labels) = (train.x.view().select(&order), train.labels.select(&order));
    let (x, fitted_labels) = (x.view(), train.labels.select(&order[..N_FITTED]));
    let truth = &labels.ids()[N_FITTED..];
    let job = || {
        let adaptive = Adaptive::new().method(method).preset(Preset::Tracking);
        let mut stream = adaptive.fit(x.slice(0..N_FITTED), &fitted_labels)?;
        let mut scratch = Vec::new();
        let learn =
            |(&class, i)| Ok(stream.learn(x.row(i, &mut scratch), class)?.answer.class as f64);
        truth.iter().zip(N_FITTED..).map(learn).collect::<Result<Vec<f64>>>()
    };
    // The rules differ from River's, so the answers are held to the truth and not to each other.
    let agree = |ours: &[f64], theirs: &[f64]| {
        ensure!(ours.len() == theirs.len(), "the lists differ in length");
        let [ours, theirs] = [ours, theirs].map(|answers| {
            let wrong =
                answers.iter().zip(truth).filter(|(answer, class)| **answer != **class as f64);
            100.0 * wrong.count() as f64 / truth.len() as f64
        });
        let errors = format!("error {ours:.1}% against {theirs:.1}%");
        ensure!(ours < theirs + 5.0, errors);
        Ok(errors)
    };
    let inputs = Inputs::new()?.samples("x", x)?.indices("y", labels.ids())?;
    let inputs = inputs.value("n_fitted", N_FITTED).value("window", WINDOW);
    Race::new(job, Ok).peers(&[peer], &inputs)?.run(agree)
}
