//! The automatic fit against a grid search, and the label audit against cleanlab.

use anyhow::{Result, ensure};
use etalon_auto::{Auto, Model};
use etalon_confidence::Audit;
use etalon_core::{Classifier, Labels, Learner, sample_rows, seeded_rng};
use rand::RngExt;

use super::Workload;
use crate::data::Library;
use crate::peer::Inputs;
use crate::race::{Outcome, Race};

pub(super) fn workloads(added: &[String]) -> Vec<Workload> {
    let entry = |set: &str, peer: &'static str, target: Option<f64>| {
        let set = set.to_string();
        Workload::new(format!("auto/{set}"), target, move |data| fit(data, &set, peer))
    };
    let grid = "classifiers.svc_grid";
    let mut all = Vec::from(
        ["satellite", "dna", "spam", "letter", "shuttle"].map(|set| entry(set, grid, Some(5.0))),
    );
    all.push(entry("fashion", "classifiers.one_intelex_svc", Some(1.0 / 3.0)));
    all.extend(added.iter().map(|set| entry(set, grid, None)));
    all.extend(
        ["satellite", "dna", "spam"]
            .map(|set| Workload::new(format!("audit/{set}"), 1.0, move |data| audit(data, set))),
    );
    all
}

/// The two are different models, so their test errors are shown and not required to agree.
fn fit(data: &Library, name: &str, peer: &str) -> Result<Outcome> {
    let theirs = data.load(name)?;
    let ours = if name == "fashion" { theirs.clone() } else { data.load_unscaled(name)? };
    let error = |model: Model| {
        let errors = ours.test.labels.count_errors(&model.predict(ours.test.x.view())?)?;
        Ok(vec![errors as f64 / ours.test.labels.n_rows() as f64])
    };
    let race = Race::new(|| Ok(Auto::new().fit(ours.train.x.view(), &ours.train.labels)?), error);
    race.peers(&[peer], &Inputs::of(&theirs)?)?.run(|ours, theirs| {
        Ok(format!("test error {:.2}% against {:.2}%", 100.0 * ours[0], 100.0 * theirs[0]))
    })
}

/// Flips 5% of the labels, and compares how well each ranking finds them.
fn audit(data: &Library, name: &str) -> Result<Outcome> {
    let set = data.load_unscaled(name)?.train;
    let (x, n_rows, n_classes) = (set.x.view(), set.labels.n_rows(), set.labels.n_classes());
    let (mut ids, mut rng, flipped) =
        (set.labels.ids().to_vec(), seeded_rng(1), sample_rows(n_rows, n_rows / 20, 2));
    flipped
        .iter()
        .for_each(|&row| ids[row] = (ids[row] + rng.random_range(1..n_classes)) % n_classes);
    let labels = Labels::new(ids, n_classes)?;
    let by_row = |audit: Audit| {
        let mut scores = vec![0.0; n_rows];
        audit.ranked().iter().for_each(|suspect| scores[suspect.row] = suspect.label_probability);
        Ok(scores)
    };
    let average_precision = |scores: &[f64]| {
        let mut order = Vec::from_iter(0..n_rows);
        order.sort_by(|&a, &b| scores[a].total_cmp(&scores[b]));
        let ranks = order.iter().zip(1_u32..).filter(|(row, _)| flipped.binary_search(row).is_ok());
        ranks.zip(1_u32..).map(|((_, rank), found)| f64::from(found) / f64::from(rank)).sum::<f64>()
            / flipped.len() as f64
    };
    let inputs = Inputs::new()?.samples("x", x)?.indices("y", labels.ids())?;
    let race =
        Race::new(|| Ok(Audit::new(&Auto::new().held_out(x, &labels, None)?, &labels)?), by_row);
    race.peers(&["classifiers.cleanlab_audit"], &inputs)?.run(|ours, theirs| {
        let (ours, theirs) = (average_precision(ours), average_precision(theirs));
        let finding = format!("average precision {ours:.3} against {theirs:.3}");
        ensure!(ours >= theirs, finding);
        Ok(finding)
    })
}
