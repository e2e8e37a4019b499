//! Choosing and calibrating without letting a row's own label flatter it.

use std::collections::BTreeSet;

use etalon_core::{ClassWeights, Error, Fold, Folds, Groups, Labels, Progress, Result, Scores};

use crate::blend::calibrate_members;
use crate::calibration::Calibrated;
use crate::probabilities::check_labelled;
use crate::solver::row_weights;
use crate::{Blend, Calibration, Promises};

/// Fits what comes after held-out scores (the choice of a candidate, the blend, the calibration)
/// on all rows, and again without each fold, to get probabilities that are held out from those
/// steps too. No model is refitted.
#[derive(Debug, Clone)]
pub struct CrossFit {
    n_folds: usize,
    seed: u64,
    class_weights: ClassWeights,
    progress: Progress,
}

/// The result of a [`CrossFit`].
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct CrossFitted {
    /// The candidate chosen on all rows, counting from 0.
    pub choice: usize,
    /// Its calibration on all rows: the one to predict with.
    pub calibration: Calibration,
    /// Each row's probabilities, by the choice and calibration made without its fold.
    pub probabilities: Scores,
    /// The cross-validated promises for predictions by `calibration`.
    pub promises: Promises,
}

/// The result of [`CrossFit::blend`].
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct CrossBlended {
    /// The blend on all rows: the one to predict with.
    pub blend: Blend,
    /// Each row's probabilities, by the blend made without its fold.
    pub probabilities: Scores,
    /// The cross-validated promises for predictions by `blend`.
    pub promises: Promises,
}

impl Default for CrossFit {
    fn default() -> Self {
        Self { n_folds: 5, seed: 0, class_weights: ClassWeights::Equal, progress: Progress::new() }
    }
}

impl CrossFit {
    /// Five folds, seed 0 and equal weights.
    pub fn new() -> Self {
        Self::default()
    }

    /// The number of folds.
    pub fn folds(self, n_folds: usize) -> Self {
        Self { n_folds, ..self }
    }

    /// The seed of the folds.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// How much a row of each class counts, in the choice and in the fit.
    pub fn class_weights(self, class_weights: ClassWeights) -> Self {
        Self { class_weights, ..self }
    }

    /// Where to report to.
    pub fn progress(self, progress: Progress) -> Self {
        Self { progress, ..self }
    }

    /// Calibrates one model's held-out scores.
    ///
    /// # Errors
    /// If scores, labels, groups and weights do not suit each other, there are not two rows or
    /// groups, or the work is cancelled.
    pub fn calibrate(
        &self,
        scores: &Scores,
        labels: &Labels,
        groups: Option<&Groups>,
    ) -> Result<CrossFitted> {
        let mut rounds = self.rounds(labels, groups)?;
        let calibration = rounds.calibrate(scores, |_| true)?;
        let (probabilities, promises) = rounds.finish(&calibration.probabilities(scores)?)?;
        Ok(CrossFitted { choice: 0, calibration, probabilities, promises })
    }

    /// Chooses the candidate with the least weighted error, the first of equals, and calibrates it.
    ///
    /// `mistakes` says for each row in turn whether each candidate gets it wrong. `scores` gives a
    /// candidate's held-out scores, and is called once for each that wins on some fold or overall.
    ///
    /// # Errors
    /// As [`CrossFit::calibrate`], if there are no candidates, and whatever `scores` returns.
    pub fn choose(
        &self,
        mistakes: &[bool],
        mut scores: impl FnMut(usize) -> Result<Scores>,
        labels: &Labels,
        groups: Option<&Groups>,
    ) -> Result<CrossFitted> {
        let mut rounds = self.rounds(labels, groups)?;
        let n_candidates = mistakes.len().div_ceil(labels.n_rows());
        if n_candidates == 0 {
            return Err(Error::Empty("candidates"));
        }
        Error::check_count("mistake flags", n_candidates * labels.n_rows(), mistakes.len())?;
        let best_on = |rows: &[usize]| rounds.fewest_mistakes(mistakes, n_candidates, rows);
        let choice = best_on(&(0..labels.n_rows()).collect::<Vec<_>>());
        let winners: Vec<usize> = rounds.folds.iter().map(|fold| best_on(&fold.train)).collect();
        for &rival in winners.iter().filter(|&&winner| winner != choice).collect::<BTreeSet<_>>() {
            rounds.calibrate(&scores(rival)?, |fold| winners[fold] == rival)?;
        }
        let chosen = scores(choice)?;
        let calibration = rounds.calibrate(&chosen, |fold| winners[fold] == choice)?;
        let (probabilities, promises) = rounds.finish(&calibration.probabilities(&chosen)?)?;
        Ok(CrossFitted { choice, calibration, probabilities, promises })
    }

    /// Like [`CrossFit::choose`], but finds the mistakes itself, from one more call of `scores`
    /// for each candidate.
    ///
    /// # Errors
    /// As [`CrossFit::choose`].
    pub fn choose_among(
        &self,
        n_candidates: usize,
        mut scores: impl FnMut(usize) -> Result<Scores>,
        labels: &Labels,
        groups: Option<&Groups>,
    ) -> Result<CrossFitted> {
        let mut predictions = Vec::new();
        for candidate in 0..n_candidates {
            let scores = scores(candidate)?;
            check_labelled(&scores, labels)?;
            let wrong = scores.best().into_iter().zip(labels.ids()).map(|(best, &id)| best != id);
            predictions.push(wrong.collect::<Vec<_>>());
        }
        let by_row = (0..labels.n_rows()).flat_map(|row| predictions.iter().map(move |p| p[row]));
        self.choose(&by_row.collect::<Vec<_>>(), scores, labels, groups)
    }

    /// Blends several models' held-out scores.
    ///
    /// # Errors
    /// As [`CrossFit::calibrate`], and if there are no models.
    pub fn blend(
        &self,
        scores: &[Scores],
        labels: &Labels,
        groups: Option<&Groups>,
    ) -> Result<CrossBlended> {
        let mut rounds = self.rounds(labels, groups)?;
        let class_weights = rounds.class_weights.clone();
        let members = calibrate_members(scores, labels, &class_weights)?;
        let fit_and_predict = |fit_on: &[usize], rows: &[usize]| -> Result<_> {
            let blend = Blend::fit_rows(&members, fit_on);
            let kept = blend.members().iter().map(|member| scores[member.index].select(rows));
            Ok((blend.probabilities(&kept.collect::<Vec<_>>())?, blend))
        };
        rounds.fill(|_| true, |fold| Ok(fit_and_predict(&fold.train, &fold.held_out)?.0))?;
        let all = Vec::from_iter(0..labels.n_rows());
        let (final_fit, blend) = fit_and_predict(&all, &all)?;
        let (probabilities, promises) = rounds.finish(&final_fit)?;
        Ok(CrossBlended { blend, probabilities, promises })
    }

    fn rounds<'a>(&'a self, labels: &'a Labels, groups: Option<&'a Groups>) -> Result<Rounds<'a>> {
        let folds: Vec<Fold> =
            Folds::new(labels, groups, self.n_folds, self.seed)?.iter().collect();
        let class_weights = row_weights(&self.class_weights, labels)?;
        self.progress.start("calibrating", folds.len());
        let probabilities = vec![0.0; labels.n_rows() * labels.n_classes()];
        Ok(Rounds { labels, groups, folds, class_weights, probabilities, progress: &self.progress })
    }
}

/// The folds, and the probabilities that they have given so far.
struct Rounds<'a> {
    labels: &'a Labels,
    groups: Option<&'a Groups>,
    folds: Vec<Fold>,
    class_weights: Vec<f64>,
    probabilities: Vec<f64>,
    progress: &'a Progress,
}

impl Rounds<'_> {
    fn fewest_mistakes(&self, mistakes: &[bool], n_candidates: usize, rows: &[usize]) -> usize {
        // Whole counts per class, so that equal candidates tie exactly.
        let mut counts = vec![0_u32; self.labels.n_classes() * n_candidates];
        for &row in rows {
            let of_class = &mut counts[self.labels.ids()[row] * n_candidates..][..n_candidates];
            let wrong = &mistakes[row * n_candidates..];
            of_class.iter_mut().zip(wrong).for_each(|(count, &wrong)| *count += u32::from(wrong));
        }
        let merit = |candidate: usize| -> f64 {
            let by_class = counts[candidate..].iter().step_by(n_candidates);
            by_class.zip(&self.class_weights).map(|(&n, weight)| -f64::from(n) * weight).sum()
        };
        etalon_core::argmax(&(0..n_candidates).map(merit).collect::<Vec<_>>())
    }

    /// Calibrates on all rows, and fills in the folds that are `wanted`.
    fn calibrate(
        &mut self,
        scores: &Scores,
        wanted: impl Fn(usize) -> bool,
    ) -> Result<Calibration> {
        check_labelled(scores, self.labels)?;
        let class_weights = self.class_weights.clone();
        let fitted = Calibrated::new(scores, self.labels, &class_weights);
        self.fill(wanted, |fold| {
            fitted.refit(&fold.train).probabilities(&scores.select(&fold.held_out))
        })?;
        Ok(fitted.calibration)
    }

    /// Stores what `predict` gives for the held-out rows of each `wanted` fold.
    fn fill(
        &mut self,
        wanted: impl Fn(usize) -> bool,
        predict: impl Fn(&Fold) -> Result<Scores>,
    ) -> Result<()> {
        let n_classes = self.labels.n_classes();
        for (_, fold) in self.folds.iter().enumerate().filter(|(at, _)| wanted(*at)) {
            for (row, predicted) in fold.held_out.iter().zip(predict(fold)?.rows()) {
                self.probabilities[row * n_classes..][..n_classes].copy_from_slice(predicted);
            }
            self.progress.advance(1)?;
        }
        Ok(())
    }

    fn finish(self, final_fit: &Scores) -> Result<(Scores, Promises)> {
        let cross_fitted = Scores::from_rows(self.probabilities, self.labels.n_classes())?;
        let promises =
            Promises::cross_validated(&cross_fitted, final_fit, self.labels, self.groups);
        Ok((cross_fitted, promises))
    }
}
