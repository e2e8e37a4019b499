//! Scoring rows by the models of the folds that held them out, and calibrating on those scores.

use etalon_confidence::{CrossFit, PairCalibration, pair_index};
use etalon_core::{Folds, Groups, Labels, OwnedSamples, Result, Samples, Scores};
use rayon::prelude::*;

use super::Svm;
use super::training::{Plan, Solution, Training};
use crate::decision::{Decision, Rule};
use crate::search::Points;
use crate::{Expansion, Multiclass};

/// Every candidate, fitted in every fold.
pub(super) struct CrossValidation<'a> {
    pub(super) training: Training<'a>,
    gammas: Vec<f64>,
    n_cs: usize,
    /// The rows that take part, and their groups.
    rows: Vec<usize>,
    groups: Option<Groups>,
    folds: Vec<Fold>,
    solutions: Vec<Vec<Solution>>,
}

struct Fold {
    /// The held-out rows' positions in `rows`.
    positions: Vec<usize>,
    x: OwnedSamples,
}

impl<'a> CrossValidation<'a> {
    pub(super) fn run(
        svm: &Svm,
        x: Samples<'a>,
        labels: &Labels,
        groups: Option<&Groups>,
        folds: &Folds,
        Points { gammas, cs, rows }: &Points,
    ) -> Result<Self> {
        let training = Training::new(svm, x, labels, gammas[0], rows.clone())?;
        let solutions =
            training.solve("cross-validating", Plan { gammas, folds: Some(folds), cs })?;
        let folds = Vec::from_iter((0..folds.n_folds()).map(|fold| {
            let inside = rows.iter().enumerate().filter(|(_, row)| folds.ids()[**row] == fold);
            let (positions, rows): (Vec<usize>, Vec<usize>) = inside.unzip();
            Fold { positions, x: x.select(&rows) }
        }));
        let (gammas, groups) = (gammas.clone(), groups.map(|groups| groups.select(rows)));
        Ok(Self { training, gammas, n_cs: cs.len(), rows: rows.clone(), groups, folds, solutions })
    }

    /// One fold's functions at one γ, for each of `cs` in turn.
    fn expansion(
        &self,
        gamma: usize,
        fold: usize,
        cs: std::ops::Range<usize>,
    ) -> Result<Expansion> {
        self.training.svm.settings.progress.advance(0)?;
        let first = (gamma * self.folds.len() + fold) * self.n_cs;
        let functions =
            cs.flat_map(|c| self.solutions.iter().map(move |all| all[first + c].0.clone()));
        self.training.gram.expansion(self.gammas[gamma], functions.collect())
    }

    /// Each candidate's held-out class for each row.
    pub(super) fn predictions(&self) -> Result<Vec<Vec<usize>>> {
        let (decision, progress) = (&self.training.decision, &self.training.svm.settings.progress);
        progress.start("scoring held-out rows", self.gammas.len() * self.folds.len());
        let mut predicted = vec![vec![0; self.rows.len()]; self.gammas.len() * self.n_cs];
        for (gamma, predicted) in predicted.chunks_mut(self.n_cs).enumerate() {
            let folds = self.folds.par_iter().enumerate().map(|(at, fold)| {
                progress.advance(1)?;
                self.expansion(gamma, at, 0..self.n_cs)?.map(
                    fold.x.view(),
                    &|values, scratch, out| {
                        out.extend(
                            values
                                .chunks(self.solutions.len())
                                .map(|values| decision.class(values, scratch)),
                        );
                    },
                )
            });
            for (fold, classes) in self.folds.iter().zip(folds.collect::<Result<Vec<_>>>()?) {
                for (&at, classes) in fold.positions.iter().zip(classes.chunks(self.n_cs)) {
                    predicted.iter_mut().zip(classes).for_each(|(all, &class)| all[at] = class);
                }
            }
        }
        Ok(predicted)
    }

    /// A candidate's held-out scores, and the rule that puts a model's scores on their scale.
    ///
    /// A fold's probabilities come from a calibration on the other folds.
    pub(super) fn scores(&self, candidate: usize) -> Result<(Scores, Decision)> {
        let Training { svm, decision, labels, .. } = &self.training;
        let (gamma, c) = (candidate / self.n_cs, candidate % self.n_cs);
        let models = (0..self.folds.len()).map(|fold| self.expansion(gamma, fold, c..c + 1));
        let models = models.collect::<Result<Vec<_>>>()?;
        let with = |rule: Rule| Decision { rule, ..decision.clone() };
        if svm.probability && decision.multiclass() == Multiclass::OneAgainstOne {
            let (margins, kept) = self.margins(&models)?;
            let coupled =
                |left_out| self.calibrate(&margins, left_out).map(Rule::Coupled).map(with);
            let scores = self.gather(|fold, x| match kept.get(fold) {
                Some(values) => coupled(Some(fold))?.scores_of(values, self.solutions.len()),
                None => coupled(Some(fold))?.scores(&models[fold], x),
            });
            return Ok((scores?, coupled(None)?));
        }
        let scores = self.gather(|fold, x| decision.scores(&models[fold], x))?;
        if !svm.probability {
            return Ok((scores, decision.clone()));
        }
        let cross_fit = CrossFit::new().seed(svm.seed).class_weights(svm.class_weights.clone());
        let fitted =
            cross_fit.calibrate(&scores, &labels.select(&self.rows), self.groups.as_ref())?;
        Ok((
            decision.log_probabilities(&fitted.probabilities)?,
            with(Rule::Calibrated(fitted.calibration)),
        ))
    }

    fn gather(&self, of_fold: impl Fn(usize, Samples<'_>) -> Result<Scores>) -> Result<Scores> {
        let n_classes = self.training.labels.n_classes();
        let mut all = vec![0.0; self.rows.len() * n_classes];
        for (at, fold) in self.folds.iter().enumerate() {
            let scores = of_fold(at, fold.x.view())?;
            for (&position, scores) in fold.positions.iter().zip(scores.rows()) {
                all[position * n_classes..][..n_classes].copy_from_slice(scores);
            }
        }
        Scores::from_rows(all, n_classes)
    }

    /// For each pair, the held-out margins of its first class's rows and of its second's. If they
    /// take little memory, also each fold's function values, which need then not be computed again.
    fn margins(&self, models: &[Expansion]) -> Result<(Vec<Sides>, Vec<Vec<f64>>)> {
        const VALUES_AT_ONCE: usize = 1 << 20;
        let Training { svm, labels, weights, .. } = &self.training;
        let (n_classes, n_pairs) = (labels.n_classes(), self.solutions.len());
        let mut margins = vec![[Vec::new(), Vec::new()]; n_pairs];
        let keeps = self.rows.len() * n_pairs * size_of::<f64>() <= svm.settings.memory / 8;
        let mut kept = vec![Vec::new(); if keeps { models.len() } else { 0 }];
        for (fold, (Fold { positions, x }, model)) in self.folds.iter().zip(models).enumerate() {
            for run in crate::gram::runs(0..positions.len(), VALUES_AT_ONCE.div_ceil(n_pairs)) {
                let values = model.values(x.view().slice(run.clone()))?;
                kept.get_mut(fold).into_iter().for_each(|kept| kept.extend_from_slice(&values));
                for (&position, values) in positions[run].iter().zip(values.chunks(n_pairs)) {
                    let (class, weight) =
                        (labels.ids()[self.rows[position]], weights[self.rows[position]]);
                    for other in (0..n_classes).filter(|_| weight > 0.0) {
                        if let Some(pair) = pair_index(class, other, n_classes) {
                            let margin = Margin { value: values[pair], weight, fold };
                            margins[pair][usize::from(class > other)].push(margin);
                        }
                    }
                }
            }
        }
        Ok((margins, kept))
    }

    fn calibrate(
        &self,
        margins: &[Sides],
        left_out: Option<usize>,
    ) -> Result<Vec<PairCalibration>> {
        let pairs = margins.par_iter().map(|sides| {
            let [(first, first_weight), (second, second_weight)] = sides.each_ref().map(|side| {
                let kept = side.iter().filter(|margin| Some(margin.fold) != left_out);
                let values = Vec::from_iter(kept.clone().map(|margin| margin.value));
                let mean_weight: f64 = kept.map(|margin| margin.weight / values.len() as f64).sum();
                (values, mean_weight.max(f64::MIN_POSITIVE))
            });
            PairCalibration::fit_with_offset(&first, &second, [first_weight, second_weight])
        });
        pairs.collect()
    }
}

type Sides = [Vec<Margin>; 2];

#[derive(Clone, Copy)]
struct Margin {
    value: f64,
    weight: f64,
    fold: usize,
}
