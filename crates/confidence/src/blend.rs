//! One set of probabilities from several models.

use etalon_core::{ClassWeights, Error, Labels, Result, Scores};

use crate::Calibration;
use crate::calibration::Calibrated;
use crate::probabilities::{check_labelled, largest, softmax_rows};
use crate::solver::{Problem, Terms, WeightPenalty, row_weights};

/// Calibrates each of several models, and multiplies their probabilities, each to a fitted power:
/// ln p = offset + the sum of `weight * ln p(member)`, renormalised.
///
/// The weights are at least 0 and are pulled toward equal shares. A model whose weight is
/// negligible is left out, so that it need not be run or kept.
#[derive(Debug, Clone, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(remote = "Self"))]
pub struct Blend {
    members: Vec<Member>,
    offsets: Vec<f64>,
}

etalon_core::checked_serde!(Blend);

/// A model that a [`Blend`] uses.
#[derive(Debug, Clone, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct Member {
    /// Its position among the models that were offered.
    pub index: usize,
    /// The power of its probabilities. The weights need not sum to 1.
    pub weight: f64,
    /// What turns its scores into those probabilities.
    pub calibration: Calibration,
}

/// A member with less than this part of the mean weight is dropped.
const NEGLIGIBLE: f64 = 0.1;

impl Blend {
    /// Fits the held-out scores of each model by log loss.
    ///
    /// # Errors
    /// Unless there is a model, and each has scores of the labels' rows and classes.
    pub fn fit(scores: &[Scores], labels: &Labels) -> Result<Self> {
        Self::fit_weighted(scores, labels, &ClassWeights::Equal)
    }

    /// Fits with a weight for each class, as [`Calibration::fit_weighted`] does.
    ///
    /// # Errors
    /// As [`Blend::fit`] and [`ClassWeights::resolve`].
    pub fn fit_weighted(
        scores: &[Scores],
        labels: &Labels,
        class_weights: &ClassWeights,
    ) -> Result<Self> {
        let class_weights = row_weights(class_weights, labels)?;
        let models = calibrate_members(scores, labels, &class_weights)?;
        Ok(Self::fit_rows(&models, &Vec::from_iter(0..labels.n_rows())))
    }

    /// Fits the calibrations and the weights on `rows` alone. There is at least one model.
    pub(crate) fn fit_rows(models: &[Calibrated<'_>], rows: &[usize]) -> Self {
        let weight = (models.len() as f64).recip();
        let offered = models.iter().enumerate();
        let mut members: Vec<Member> = offered
            .map(|(index, model)| Member { index, weight, calibration: model.refit(rows) })
            .collect();
        keep_some(&mut members, |member| member.calibration.uses_scores());
        loop {
            let offsets = fit_weights(&mut members, models, rows);
            let count = members.len();
            let mean = members.iter().map(|member| member.weight).sum::<f64>() / count as f64;
            keep_some(&mut members, |member| member.weight > NEGLIGIBLE * mean);
            if members.len() == count {
                return Self { members, offsets };
            }
        }
    }

    /// The models that are used, in the order in which they were offered.
    pub fn members(&self) -> &[Member] {
        &self.members
    }

    /// The number of classes.
    pub fn n_classes(&self) -> usize {
        self.offsets.len()
    }

    /// Each row's probabilities, from the scores of the [`Blend::members`] alone, in their order.
    ///
    /// # Errors
    /// Unless there is one matrix per member, all of the same rows and of the blend's classes.
    pub fn probabilities(&self, scores: &[Scores]) -> Result<Scores> {
        Error::check_count("members' score matrices", self.members.len(), scores.len())?;
        for matrix in scores {
            Error::check_count("classes", self.n_classes(), matrix.n_classes())?;
            Error::check_count("rows", scores[0].n_rows(), matrix.n_rows())?;
        }
        softmax_rows(scores[0].n_rows(), self.n_classes(), |row, logits, own| {
            logits.copy_from_slice(&self.offsets);
            for (member, scores) in self.members.iter().zip(scores) {
                member.calibration.write_logits(scores.row(row), own);
                logits.iter_mut().zip(log_ratios(own)).for_each(|(z, t)| *z += member.weight * t);
            }
        })
    }

    #[cfg(feature = "serde")]
    fn check(&self) -> Result<()> {
        if self.members.is_empty() {
            return Err(Error::Empty("members of the blend"));
        }
        self.members.iter().try_for_each(|member| {
            Error::check_count("classes", self.n_classes(), member.calibration.n_classes())?;
            crate::solver::check_fitted(&[member.weight], &self.offsets)
        })
    }
}

pub(crate) fn calibrate_members<'a>(
    scores: &[Scores],
    labels: &'a Labels,
    class_weights: &'a [f64],
) -> Result<Vec<Calibrated<'a>>> {
    if scores.is_empty() {
        return Err(Error::Empty("models to blend"));
    }
    scores.iter().try_for_each(|scores| check_labelled(scores, labels))?;
    Ok(scores.iter().map(|scores| Calibrated::new(scores, labels, class_weights)).collect())
}

/// Keeps the members that are `wanted`, or else the first.
fn keep_some(members: &mut Vec<Member>, wanted: impl Fn(&Member) -> bool) {
    if members.iter().any(&wanted) { members.retain(wanted) } else { members.truncate(1) }
}

/// Each class's log probability less the best one's. The floor denies any member a veto.
#[inline]
fn log_ratios(logits: &[f64]) -> impl Iterator<Item = f64> {
    let best = largest(logits);
    logits.iter().map(move |logit| (logit - best).max(-35.0))
}

/// Sets the members' weights, and returns the offsets.
fn fit_weights(members: &mut [Member], models: &[Calibrated<'_>], rows: &[usize]) -> Vec<f64> {
    let Problem { labels, class_weights, .. } = models[0].problem;
    let sources = members.iter().map(|m| (&models[m.index].problem, m.calibration.parameters()));
    let sources: Vec<_> = sources.collect();
    let terms = Terms::new(labels, members.len(), |row, terms, logits| {
        for (term, (problem, parameters)) in terms.chunks_mut(logits.len()).zip(&sources) {
            problem.terms.write_logits(row, parameters, logits);
            term.iter_mut().zip(log_ratios(logits)).for_each(|(term, ratio)| *term = ratio as f32);
        }
    });
    let (centre, imagined) = ((members.len() as f64).recip(), vec![0.0; members.len()]);
    let penalty = WeightPenalty { ridge: 6.0, centre, imagined };
    let start = members.iter().map(|member| member.weight).collect();
    let mut fitted = Problem { terms, labels, class_weights, penalty }.solve(rows, start);
    members.iter_mut().zip(&fitted).for_each(|(member, &weight)| member.weight = weight);
    fitted.split_off(members.len())
}
