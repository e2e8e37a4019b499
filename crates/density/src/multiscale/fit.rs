//! The steps of a fit, and the held-out scores that reuse its densities.

use etalon_confidence::{PairCalibration, class_pairs};
use etalon_core::{Classifier, Error, Groups, Labels, Result, Samples};
use rayon::prelude::*;

use super::decision::Pair;
use super::fusion::Fusion;
use super::hold_out::HoldOut;
use super::memory::MemoryPlan;
use super::model::{Saved, SavedPair};
use super::scales::Scales;
use super::surface::Contest;
use super::training::Training;
use super::validation::{Block, Validation};
use super::{Multiscale, MultiscaleModel};

/// A pair, and its calibration without each fold.
struct FittedPair {
    contest: Contest,
    saved: SavedPair,
    without_fold: Vec<PairCalibration>,
}

impl Multiscale {
    /// Fits the model. Its held-out scores go to `held_out`, row-major, if that is given.
    pub(super) fn run(
        &self,
        x: Samples<'_>,
        labels: &Labels,
        groups: Option<&Groups>,
        held_out: Option<&mut Vec<f64>>,
    ) -> Result<MultiscaleModel> {
        let training = Training::new(x, labels)?;
        if u32::try_from(x.n_rows()).is_err() {
            return Err(Error::parameter("the number of rows", "below 2^32", x.n_rows()));
        }
        groups.map_or(Ok(()), |groups| groups.check_held_out(x.n_rows()))?;
        Error::check_not_negative("tolerance", self.tolerance)?;
        let mut saved = Saved {
            rows: x.to_owned_samples(),
            labels: labels.clone(),
            priors: self.priors.resolve(labels)?,
            scales: Scales::new(&self.shapes, &self.bandwidths)?,
            tolerance: self.tolerance,
            decision: self.decision,
            pairs: Vec::new(),
        };
        let priors = saved.priors_of(&training)?;
        if !training.has_contrast() {
            let model = MultiscaleModel::try_from(saved)?;
            if let Some(held_out) = held_out {
                held_out.extend(model.scores(x)?.values());
            }
            return Ok(model);
        }

        let hold_out = HoldOut::new(&training, labels, groups)?;
        let mut validation = Validation {
            training: &training,
            plan: MemoryPlan::new(&training, &saved.scales, hold_out.n_folds, self.memory)?,
            rows: training.sorted(x)?,
            hold_out,
            scales: saved.scales,
            blocks: Vec::new(),
        };
        validation.gather(&self.progress)?;

        let contests = class_pairs(priors.len()).map(|pair| Contest::new(pair, &priors));
        let contests = Vec::from_iter(contests);
        self.progress.start("weighing the bandwidths", contests.len());
        let n_folds = if held_out.is_some() { validation.hold_out.n_folds } else { 0 };
        let pairs =
            contests.par_iter().map(|&contest| self.fit_pair(&validation, contest, n_folds));
        let pairs = pairs.collect::<Result<Vec<_>>>()?;
        if let Some(held_out) = held_out {
            *held_out = self.cross_fitted_scores(&validation, &pairs)?;
        }
        saved.scales = validation.scales.clone();
        saved.pairs = pairs.into_iter().map(|pair| pair.saved).collect();
        drop(validation);
        MultiscaleModel::try_from(saved)
    }

    fn fit_pair(
        &self,
        validation: &Validation<'_>,
        contest: Contest,
        n_folds: usize,
    ) -> Result<FittedPair> {
        self.progress.advance(1)?;
        let surface = validation.surface(contest, None);
        let scores = self.calibrate.then(|| {
            validation.pair_scores(&Fusion::new(
                contest,
                &surface,
                &validation.scales,
                self.tolerance,
            ))
        });
        let calibrate = |without: Option<usize>| match &scores {
            Some(scores) => scores.calibrate(surface.row_costs(contest), without),
            None => Ok(PairCalibration::IDENTITY),
        };
        let without_fold = (0..n_folds).map(|fold| calibrate(Some(fold))).collect::<Result<_>>()?;
        let saved = SavedPair { calibration: calibrate(None)?, surface };
        Ok(FittedPair { contest, saved, without_fold })
    }

    /// Scores each fold with cell weights and temperatures from the other folds' rows.
    fn cross_fitted_scores(
        &self,
        validation: &Validation<'_>,
        pairs: &[FittedPair],
    ) -> Result<Vec<f64>> {
        let Validation { training, hold_out, scales, .. } = validation;
        let width = training.n_labels;
        let mut all = vec![0.0; training.n_rows() * width];
        self.progress.start("scoring held-out rows", training.n_rows());
        for fold in 0..hold_out.n_folds {
            let without_fold = |pair: &FittedPair| {
                let own = validation.surface(pair.contest, Some(fold));
                let surface = pair.saved.surface.without(&own);
                let fusion = Fusion::new(pair.contest, &surface, scales, self.tolerance);
                Pair { fusion, calibration: pair.without_fold[fold] }
            };
            let pairs: Vec<Pair> = pairs.par_iter().map(without_fold).collect();
            let score = |block: &Block| {
                let unseen = |query: usize| hold_out.unseen_classes(block.rows[query]);
                let scores = self.decision.scores(training, &pairs, &block.evidence, unseen)?;
                Ok((block.rows.clone(), scores))
            };
            let kept = Vec::from_iter(validation.blocks.iter().filter(|block| block.fold == fold));
            let kept = kept.par_iter().with_max_len(1).map(|block| {
                self.progress.advance(block.rows.len())?;
                score(block)
            });
            let mut scored = kept.collect::<Result<Vec<_>>>()?;
            scored.extend(validation.map_fold(fold, false, &self.progress, |block| score(&block))?);
            for (rows, scores) in scored {
                for (&row, scores) in rows.iter().zip(scores.chunks(width)) {
                    all[training.order[row] * width..][..width].copy_from_slice(scores);
                }
            }
        }
        Ok(all)
    }
}
