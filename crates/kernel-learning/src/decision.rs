//! From the values of a classifier's functions to a score for each class.

use etalon_confidence::{Calibration, PairCalibration, class_pairs, couple, n_pairs};
use etalon_core::{Error, Labels, Result, Samples, Scores, argmax};
use etalon_metrics::simd::{dispatch, level};

use rayon::prelude::*;

use crate::Expansion;

/// How many classes are told apart by functions that each have two sides.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Multiclass {
    /// A function for each pair of classes (0, 1), (0, 2), .. (1, 2), .., positive for the first.
    #[default]
    OneAgainstOne,
    /// A function for each class, positive for that class.
    OneAgainstRest,
}

#[derive(Debug, Clone)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Decision {
    pub(crate) n_classes: usize,
    /// The classes without a training row that counts, ascending. They are never predicted.
    pub(crate) absent_classes: Vec<usize>,
    pub(crate) rule: Rule,
}

#[derive(Debug, Clone)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) enum Rule {
    /// Pairs vote, and the summed margins settle ties.
    VotesThenMargins,
    /// Pairs vote, and the lowest class wins a tie.
    Votes,
    /// The pairs' probabilities are coupled.
    Coupled(Vec<PairCalibration>),
    /// Each class's own function is its score.
    Highest,
    /// Those scores are calibrated.
    Calibrated(Calibration),
}

/// The log-odds of any class against an absent one.
const CERTAIN: f64 = 40.0;

impl Multiclass {
    pub(crate) fn n_functions(self, n_classes: usize) -> usize {
        match self {
            Self::OneAgainstOne => n_pairs(n_classes).max(1),
            Self::OneAgainstRest => n_classes,
        }
    }
}

impl Decision {
    /// The uncalibrated rule for training rows with these labels and weights.
    pub(crate) fn new(multiclass: Multiclass, labels: &Labels, weights: &[f64]) -> Self {
        let mut present = vec![false; labels.n_classes()];
        labels.ids().iter().zip(weights).for_each(|(&class, &w)| present[class] |= w > 0.0);
        let rule = match multiclass {
            Multiclass::OneAgainstOne => Rule::VotesThenMargins,
            Multiclass::OneAgainstRest => Rule::Highest,
        };
        let absent_classes = (0..present.len()).filter(|&class| !present[class]).collect();
        Self { n_classes: present.len(), absent_classes, rule }
    }

    pub(crate) fn multiclass(&self) -> Multiclass {
        match self.rule {
            Rule::Highest | Rule::Calibrated(_) => Multiclass::OneAgainstRest,
            _ => Multiclass::OneAgainstOne,
        }
    }

    pub(crate) fn is_calibrated(&self) -> bool {
        matches!(self.rule, Rule::Coupled(_) | Rule::Calibrated(_))
    }

    pub(crate) fn check(&self, n_functions: usize) -> Result<()> {
        Labels::new(&self.absent_classes[..], self.n_classes)?;
        if !self.absent_classes.is_sorted_by(|a, b| a < b)
            || self.absent_classes.len() == self.n_classes
        {
            return Err(Error::Data("the absent classes must ascend, and leave one class".into()));
        }
        Error::check_count(
            "functions",
            self.multiclass().n_functions(self.n_classes),
            n_functions,
        )?;
        match &self.rule {
            Rule::Coupled(pairs) => {
                Error::check_count("calibrations", n_pairs(self.n_classes), pairs.len())
            }
            Rule::Calibrated(all) => Error::check_count("classes", self.n_classes, all.n_classes()),
            _ => Ok(()),
        }
    }

    fn is_absent(&self, class: usize) -> bool {
        self.absent_classes.binary_search(&class).is_ok()
    }

    /// Appends one row's scores, but for the last step of [`Rule::Calibrated`].
    pub(crate) fn score(&self, values: &[f64], out: &mut Vec<f64>) {
        let start = out.len();
        out.resize(start + 2 * self.n_classes, 0.0);
        let (scores, scratch) = out[start..].split_at_mut(self.n_classes);
        self.write_scores(values, scores, scratch);
        out.truncate(start + self.n_classes);
    }

    /// Both `scores` and `scratch` start as zeros.
    fn write_scores(&self, values: &[f64], scores: &mut [f64], scratch: &mut [f64]) {
        match &self.rule {
            Rule::VotesThenMargins => dispatch!(level(), _ => tally(values, scores, scratch, true)),
            Rule::Votes => dispatch!(level(), _ => tally(values, scores, scratch, false)),
            Rule::Highest | Rule::Calibrated(_) => scores.copy_from_slice(values),
            Rule::Coupled(pairs) => {
                let each = class_pairs(self.n_classes).zip(pairs).zip(values);
                let log_odds = each.map(|(((a, b), pair), &value)| {
                    match (self.is_absent(a), self.is_absent(b)) {
                        (false, false) => pair.log_odds(value),
                        (_, true) => CERTAIN,
                        (true, false) => -CERTAIN,
                    }
                });
                // `Scores` refuses NaN, which makes this an error.
                return couple(&Vec::from_iter(log_odds), scores)
                    .unwrap_or_else(|_| scores.fill(f64::NAN));
            }
        }
        self.demote_absent(scores, 1.0);
    }

    fn demote_absent(&self, scores: &mut [f64], by: f64) {
        if !self.absent_classes.is_empty() {
            let lowest = scores.iter().copied().fold(f64::INFINITY, f64::min);
            let lower = (lowest - by).min(lowest.next_down());
            self.absent_classes.iter().for_each(|&class| scores[class] = lower);
        }
    }

    /// The logarithms of calibrated probabilities, with none left for an absent class.
    pub(crate) fn log_probabilities(&self, probabilities: &Scores) -> Result<Scores> {
        let mut logs = Vec::with_capacity(probabilities.values().len());
        for row in probabilities.rows() {
            let present = row.iter().enumerate().filter(|(class, _)| !self.is_absent(*class));
            let total = present.map(|(_, p)| p).sum::<f64>().max(f64::MIN_POSITIVE);
            let start = logs.len();
            logs.extend(row.iter().map(|p| (p / total).clamp(f64::MIN_POSITIVE, 1.0).ln()));
            self.demote_absent(&mut logs[start..], CERTAIN);
        }
        Scores::from_rows(logs, self.n_classes)
    }

    pub(crate) fn scores(&self, expansion: &Expansion, x: Samples<'_>) -> Result<Scores> {
        let scores = expansion.map(x, &|values, _, out| self.score(values, out))?;
        self.finish(scores)
    }

    /// As [`Decision::scores`], from each row's function values.
    pub(crate) fn scores_of(&self, values: &[f64], n_functions: usize) -> Result<Scores> {
        let parts = values.par_chunks(64 * n_functions).map(|rows| {
            let mut scores = Vec::new();
            rows.chunks(n_functions).for_each(|values| self.score(values, &mut scores));
            scores
        });
        self.finish(Vec::from_par_iter(parts).concat())
    }

    fn finish(&self, scores: Vec<f64>) -> Result<Scores> {
        let scores = Scores::from_rows(scores, self.n_classes)?;
        match &self.rule {
            Rule::Calibrated(calibration) => {
                self.log_probabilities(&calibration.probabilities(&scores)?)
            }
            _ => Ok(scores),
        }
    }

    /// One row's class by an uncalibrated rule.
    pub(crate) fn class(&self, values: &[f64], scratch: &mut Vec<f64>) -> usize {
        scratch.clear();
        self.score(values, scratch);
        argmax(scratch)
    }
}

/// Counts each class's votes. With `margins`, adds under a third of a vote for their sum.
#[inline(always)]
fn tally(values: &[f64], votes: &mut [f64], sums: &mut [f64], margins: bool) {
    let mut unread = values;
    for class in 0..votes.len() {
        let (against_later, rest) = unread.split_at(votes.len() - class - 1);
        let (mut wins, mut total) = (0_u32, 0.0);
        let later = votes[class + 1..].iter_mut().zip(&mut sums[class + 1..]);
        for ((votes, sum), &value) in later.zip(against_later) {
            (wins, total) = (wins + u32::from(value > 0.0), total + value);
            (*votes, *sum) = (*votes + f64::from(u8::from(value <= 0.0)), *sum - value);
        }
        let sum = (sums[class] + total).clamp(-1e300, 1e300);
        votes[class] +=
            f64::from(wins) + if margins { sum / (3.0 * (sum.abs() + 1.0)) } else { 0.0 };
        unread = rest;
    }
}
