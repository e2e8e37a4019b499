//! The fitted classifier.

use etalon_confidence::{PairCalibration, class_pairs, n_pairs};
use etalon_core::{
    Classifier, Copies, Error, Labels, OwnedSamples, Result, RowKey, Samples, Scores,
};
use rayon::prelude::*;

use super::decision::{Decision, Pair};
use super::evidence::{Densities, ROWS_PER_BLOCK};
use super::fusion::Fusion;
use super::scales::Scales;
use super::surface::{Contest, Surface};
use super::training::Training;

/// No class's prior may be less than this share of another's.
const LEAST_PRIOR_RATIO: f64 = 1e-12;

/// A fitted multiscale classifier. It holds the training rows.
///
/// Its scores are log probabilities, unless it decides by [`Decision::Vote`]. They are ESTIMATES,
/// and mean nothing far from all training rows. A class without rows is never predicted.
#[derive(Debug, Clone)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(try_from = "Saved", into = "Saved"))]
pub struct MultiscaleModel {
    pub(super) saved: Saved,
    pub(super) training: Training,
    /// `None` where only the priors can speak: with one class, or no feature that varies.
    pub(super) densities: Option<Densities>,
    pub(super) pairs: Vec<Pair>,
}

/// All of a model that cannot be computed again cheaply.
#[derive(Debug, Clone)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(super) struct Saved {
    pub(super) rows: OwnedSamples,
    pub(super) labels: Labels,
    /// One per class, up to a factor.
    pub(super) priors: Vec<f64>,
    pub(super) scales: Scales,
    pub(super) tolerance: f64,
    pub(super) decision: Decision,
    /// The pairs of the classes that have rows.
    pub(super) pairs: Vec<SavedPair>,
}

#[derive(Debug, Clone)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(super) struct SavedPair {
    pub(super) surface: Surface,
    pub(super) calibration: PairCalibration,
}

impl Saved {
    /// The priors of the classes that have rows, over the largest of them.
    pub(super) fn priors_of(&self, training: &Training) -> Result<Vec<f64>> {
        Error::check_weights("priors", training.n_labels, &self.priors)?;
        let priors = training.classes.iter().map(|&class| self.priors[class]);
        let largest = priors.clone().fold(f64::MIN_POSITIVE, f64::max);
        let relative = |prior: f64| match prior / largest {
            ratio @ LEAST_PRIOR_RATIO.. => Ok(ratio),
            _ => Err(Error::parameter("a class's prior", "above 1e-12 of the largest", prior)),
        };
        priors.map(relative).collect()
    }
}

impl TryFrom<Saved> for MultiscaleModel {
    type Error = Error;

    fn try_from(saved: Saved) -> Result<Self> {
        let Saved { rows, scales, tolerance, .. } = &saved;
        let training = Training::new(rows.view(), &saved.labels)?;
        let priors = saved.priors_of(&training)?;
        scales.check()?;
        Error::check_not_negative("tolerance", *tolerance)?;
        let expected = if training.has_contrast() { n_pairs(priors.len()) } else { 0 };
        Error::check_count("pairs of classes", expected, saved.pairs.len())?;
        let pairs = class_pairs(priors.len()).zip(&saved.pairs).map(|(classes, pair)| {
            pair.surface.check(scales)?;
            let contest = Contest::new(classes, &priors);
            let fusion = Fusion::new(contest, &pair.surface, scales, *tolerance);
            Ok(Pair { fusion, calibration: pair.calibration })
        });
        let pairs = pairs.collect::<Result<_>>()?;
        let densities = training.has_contrast().then(|| {
            Densities::fit(training.sorted(rows.view())?.view(), &training.spans, scales, |_| true)
        });
        Ok(Self { densities: densities.transpose()?, saved, training, pairs })
    }
}

impl From<MultiscaleModel> for Saved {
    fn from(model: MultiscaleModel) -> Self {
        model.saved
    }
}

impl MultiscaleModel {
    /// The number of training rows that it holds: all of them.
    pub fn n_rows(&self) -> usize {
        self.training.n_rows()
    }

    /// The pairs of classes for which no bandwidth did better, on held-out rows, than always
    /// naming the likelier class.
    pub fn uninformative_pairs(&self) -> Vec<(usize, usize)> {
        let informative =
            |at: usize| self.pairs.get(at).is_some_and(|pair| pair.fusion.informative);
        let classes = &self.training.classes;
        let pairs = class_pairs(classes.len()).enumerate().filter(|pair| !informative(pair.0));
        pairs.map(|(_, (first, second))| (classes[first], classes[second])).collect()
    }

    /// The classes that have a single training row. They are rarely predicted.
    pub fn one_row_classes(&self) -> Vec<usize> {
        let classes = self.training.classes.iter().zip(&self.training.spans);
        classes.filter(|(_, span)| span.len() == 1).map(|(&class, _)| class).collect()
    }

    fn prior_scores(&self) -> Result<Vec<f64>> {
        let priors = self.saved.priors_of(&self.training)?;
        let log_odds = |pair| Contest::new(pair, &priors).log_prior_odds();
        let log_odds = Vec::from_iter(class_pairs(priors.len()).map(log_odds));
        self.saved.decision.combine(&self.training, &log_odds, &[])
    }
}

impl Classifier for MultiscaleModel {
    fn n_features(&self) -> usize {
        self.saved.rows.view().n_features()
    }

    fn n_classes(&self) -> usize {
        self.training.n_labels
    }

    fn scores(&self, x: Samples<'_>) -> Result<Scores> {
        x.check_features(self.n_features())?;
        let Some(densities) = &self.densities else {
            return Scores::from_rows(self.prior_scores()?.repeat(x.n_rows()), self.n_classes());
        };
        if let Some(copies) = Copies::if_many(x.n_rows(), |row| RowKey::new(x, row)) {
            return Ok(self.scores(x.select(&copies.firsts).view())?.select(&copies.kinds));
        }
        let block = |block: usize| {
            let rows = block * ROWS_PER_BLOCK..x.n_rows().min((block + 1) * ROWS_PER_BLOCK);
            let queries = self.training.standardise(x, rows)?;
            let evidence = densities.evidence(queries.view(), &|_| &[])?;
            self.saved.decision.scores(&self.training, &self.pairs, &evidence, |_| &[])
        };
        let blocks = (0..x.n_rows().div_ceil(ROWS_PER_BLOCK)).into_par_iter().with_max_len(1);
        Scores::from_rows(blocks.map(block).collect::<Result<Vec<_>>>()?.concat(), self.n_classes())
    }
}
