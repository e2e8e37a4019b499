//! Running each method, preset and peer on a list of trials.

use anyhow::{Result, ensure};
use etalon_adaptive::{Adaptive, BuiltIn, Entry, Memory, Method, Preset, Rule};
use etalon_benches::peer::{Inputs, Peer};
use rayon::prelude::*;

use crate::Args;
use crate::trial::{Errors, Trial};

pub(crate) const PEERS: [&str; 2] = ["streams.self_training", "streams.label_spreading"];

/// One method on one trial.
#[derive(Clone, Default)]
pub(crate) struct Run {
    pub(crate) frozen: Errors,
    pub(crate) safe: Errors,
    pub(crate) tracking: Errors,
    /// Naive self-training, then the `Paper` preset.
    pub(crate) unguarded: Option<[Errors; 2]>,
    pub(crate) moved_away: bool,
}

pub(crate) fn ours(method: Method, trials: &[Trial], args: &Args) -> Result<Vec<Run>> {
    trials.par_iter().map(|trial| run(method, trial, args)).collect()
}

fn run(method: Method, trial: &Trial, args: &Args) -> Result<Run> {
    let (x, labels) = (trial.labelled.x.view(), &trial.labelled.labels);
    let under = |preset| Adaptive::new().method(method).preset(preset);
    let mut safe = under(Preset::Safe);
    if let Some(trust) = args.min_trust {
        safe = safe.min_trust(trust);
    }
    if let Some(weight) = args.admitted_weight {
        safe = safe.admitted_weight(weight);
    }
    let mut safe = safe.fit(x, labels)?;
    let mut run = Run { frozen: trial.frozen(&safe)?, ..Run::default() };
    run.safe = trial.adapt(&mut safe)?;
    run.moved_away = safe.moved_away_at().is_some();
    run.tracking = trial.adapt(&mut under(Preset::Tracking).fit(x, labels)?)?;
    if !args.no_unguarded {
        let mut paper = under(Preset::Paper).fit(x, labels)?;
        let rule =
            Naive { rule: paper.rule().clone(), min_trust: paper.memory().guards().min_trust };
        let mut naive = under(Preset::Paper).fit_with(x, labels, |_| Ok(rule))?;
        run.unguarded = Some([trial.adapt(&mut naive)?, trial.adapt(&mut paper)?]);
    }
    Ok(run)
}

/// Trusts in full whatever it admits.
#[derive(Debug)]
struct Naive {
    rule: BuiltIn,
    min_trust: f64,
}

impl Rule for Naive {
    fn score(&self, memory: &Memory, row: &[f64], scores: &mut [f64]) -> etalon_core::Result<f64> {
        Ok(f64::from(self.rule.score(memory, row, scores)? >= self.min_trust))
    }

    fn inserted(&mut self, memory: &Memory, entry: &Entry, row: &[f64]) {
        self.rule.inserted(memory, entry, row);
    }

    fn removed(&mut self, memory: &Memory, entry: &Entry, row: &[f64], position: usize) {
        self.rule.removed(memory, entry, row, position);
    }
}

/// The peer gets each whole stream at once.
pub(crate) fn peer(name: &str, trials: &[Trial]) -> Result<Vec<Errors>> {
    let mut inputs = Inputs::new()?;
    for (i, Trial { labelled, stream, test }) in trials.iter().enumerate() {
        inputs = inputs.indices(&format!("y{i}"), labelled.labels.ids())?;
        for (part, split) in [("labelled", labelled), ("stream", stream), ("test", test)] {
            inputs = inputs.samples(&format!("{part}{i}"), split.x.view())?;
        }
    }
    let mut peer = Peer::start(name, &inputs.value("n_trials", trials.len()))?;
    peer.run()?;
    let mut answers = peer.answer()?.into_iter().map(|class| class as usize);
    let mut errors = Vec::new();
    for trial in trials {
        let [on_stream, on_test] = [&trial.stream, &trial.test]
            .map(|split| Vec::from_iter(answers.by_ref().take(split.labels.n_rows())));
        errors.push(trial.errors(&on_stream, &on_test)?);
    }
    ensure!(answers.next().is_none(), "{name} gave too many answers");
    Ok(errors)
}
