//! From scores of any scale to probabilities.

use std::f64::consts::LN_2;

use etalon_core::{ClassWeights, Error, Labels, Result, Scores, argmax};

use crate::probabilities::{check_labelled, largest, map_rows, softmax_rows};
use crate::solver::{Problem, Terms, WeightPenalty, row_weights};

/// Turns a model's scores into probabilities.
///
/// With g a class's gap to the row's best score, in units of a typical gap, its logit is
/// `offset - linear * g - logarithmic * ln(1 + g)`. The first factor is the usual temperature. The
/// second takes over where scores have heavy tails, so that one confident mistake cannot flatten
/// every row. Neither is negative: scores that point the wrong way give the class frequencies.
///
/// The most probable class can differ from the best-scoring one, because of the offsets.
#[derive(Debug, Clone, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(remote = "Self"))]
pub struct Calibration {
    unit: f64,
    linear: f64,
    logarithmic: f64,
    offsets: Vec<f64>,
}

etalon_core::checked_serde!(Calibration);

impl Calibration {
    /// Fits held-out scores by log loss.
    ///
    /// # Errors
    /// Unless there are rows, and one label of the same classes for each.
    pub fn fit(scores: &Scores, labels: &Labels) -> Result<Self> {
        Self::fit_weighted(scores, labels, &ClassWeights::Equal)
    }

    /// Fits with a weight for each class. The probabilities are then those of a population in
    /// which each class is that much more frequent.
    ///
    /// # Errors
    /// As [`Calibration::fit`] and [`ClassWeights::resolve`].
    pub fn fit_weighted(
        scores: &Scores,
        labels: &Labels,
        class_weights: &ClassWeights,
    ) -> Result<Self> {
        check_labelled(scores, labels)?;
        Ok(Self::solve(scores, labels, &row_weights(class_weights, labels)?).0)
    }

    /// Also returns the problem, so that it can be solved again on folds.
    pub(crate) fn solve<'a>(
        scores: &Scores,
        labels: &'a Labels,
        class_weights: &'a [f64],
    ) -> (Self, Problem<'a>) {
        let unit = typical_gap(scores, labels);
        let terms = Terms::new(labels, 2, |row, terms| {
            let (linear, logarithmic) = terms.split_at_mut(labels.n_classes());
            for (class, gap) in gap_terms(scores.row(row), unit).enumerate() {
                (linear[class], logarithmic[class]) = (gap[0] as f32, gap[1] as f32);
            }
        });
        // The ridge only settles the split between the terms when all gaps are equal.
        let penalty = WeightPenalty { ridge: 1e-3, centre: 0.0, imagined: vec![1.0, LN_2] };
        let problem = Problem { terms, labels, class_weights, penalty };
        let fitted = problem.solve(&[0.0, starting_weight(scores, labels)]);
        let offsets = fitted[2..].to_vec();
        (Self { unit, linear: fitted[0], logarithmic: fitted[1], offsets }, problem)
    }

    pub(crate) fn parameters(&self) -> Vec<f64> {
        [&[self.linear, self.logarithmic], &self.offsets[..]].concat()
    }

    /// The number of classes.
    pub fn n_classes(&self) -> usize {
        self.offsets.len()
    }

    /// Whether the scores count at all. If not, every row gets the class frequencies.
    pub fn uses_scores(&self) -> bool {
        self.linear + self.logarithmic > 0.0
    }

    /// Each row's probabilities.
    ///
    /// # Errors
    /// If the scores are of another number of classes.
    pub fn probabilities(&self, scores: &Scores) -> Result<Scores> {
        Error::check_count("classes", self.n_classes(), scores.n_classes())?;
        softmax_rows(scores.n_rows(), self.n_classes(), |row, logits| {
            let terms = gap_terms(scores.row(row), self.unit).zip(&self.offsets);
            for (logit, (gap, offset)) in logits.iter_mut().zip(terms) {
                *logit = offset + self.linear * gap[0] + self.logarithmic * gap[1];
            }
        })
    }

    #[cfg(feature = "serde")]
    fn check(&self) -> Result<()> {
        Error::check_positive("the unit of scores", self.unit)?;
        crate::solver::check_fitted(&[self.linear, self.logarithmic], &self.offsets)
    }
}

/// Each class's two terms. Their limits keep the fit well conditioned and finite.
#[inline]
fn gap_terms(scores: &[f64], unit: f64) -> impl Iterator<Item = [f64; 2]> {
    let best = largest(scores);
    let mut last = (best, [0.0; 2]);
    scores.iter().map(move |&score| {
        if score != last.0 {
            let gap = ((best - score) / unit).min(1e30);
            last = (score, [-gap.min(1e3), -(1.0 + gap).ln()]);
        }
        last.1
    })
}

fn count_mistakes(scores: &Scores, labels: &Labels) -> usize {
    let wrong = map_rows(scores, |row, scores| argmax(scores) != labels.ids()[row]);
    wrong.into_iter().filter(|&wrong| wrong).count()
}

/// The logarithmic weight that would be right if every gap were the typical one.
fn starting_weight(scores: &Scores, labels: &Labels) -> f64 {
    let wrong = count_mistakes(scores, labels) as f64 + 1.0;
    let right = labels.n_rows() as f64 + 2.0 - wrong;
    (right / wrong * labels.n_classes() as f64).ln().max(0.0)
}

/// The lead of the best score over the next, at the edge of the rows that are in doubt. The median
/// lead would not do: in clean data it can be thousands of times the leads that matter.
fn typical_gap(scores: &Scores, labels: &Labels) -> f64 {
    let mut leads = map_rows(scores, |_, row| {
        let best = largest(row);
        let below = row.iter().map(|&score| if score < best { score } else { f64::NEG_INFINITY });
        let next = below.fold(f64::NEG_INFINITY, f64::max);
        if next.is_finite() { (best - next).min(f64::MAX) } else { 0.0 }
    });
    leads.retain(|&lead| lead > 0.0);
    if leads.is_empty() {
        return 1.0;
    }
    let rank = (4 * count_mistakes(scores, labels) + leads.len().isqrt()).min(leads.len() / 2);
    *leads.select_nth_unstable_by(rank, f64::total_cmp).1
}
