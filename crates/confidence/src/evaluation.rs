//! How good a set of probabilities is.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use etalon_core::{Groups, Labels, Result, Scores};
use rayon::prelude::*;

use crate::ErrorEstimate;
use crate::probabilities::{Answer, check_labelled, check_probabilities, map_rows};

/// Probabilities measured against the true labels. The prediction is the most probable class.
#[derive(Debug, Clone, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct Evaluation {
    /// The misclassified rows, with limits on their rate.
    pub error: ErrorEstimate,
    /// The mean error rate of the classes that have rows.
    pub balanced_error: f64,
    /// The mean of -ln p(true class), with p no less than 1e-15.
    pub log_loss: f64,
    /// The mean squared distance from the truth, summed over all classes: from 0 to 2.
    pub brier_score: f64,
    /// One report per class.
    pub classes: Vec<ClassReport>,
    /// Each kind of mistake that occurs, the most frequent first.
    pub confusions: Vec<Confusion>,
    /// The tenths of the range of confidence that hold rows, ascending.
    pub reliability: Vec<ReliabilityBin>,
    /// The error when only the most confident rows are answered, in up to 100 growing steps.
    pub answered: Vec<Answered>,
}

/// How one class fares.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct ClassReport {
    /// The rows that have this label.
    pub rows: usize,
    /// The rows that are predicted to have it.
    pub predicted: usize,
    /// The rows that are both.
    pub correct: usize,
}

/// One kind of mistake.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Confusion {
    /// The true class.
    pub actual: usize,
    /// The class that it is taken for.
    pub predicted: usize,
    /// How often.
    pub rows: usize,
}

/// Rows of similar confidence. Good probabilities have `accuracy` close to `confidence`.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct ReliabilityBin {
    /// The number of rows.
    pub rows: usize,
    /// The mean probability of their predictions.
    pub confidence: f64,
    /// The share of those that are right.
    pub accuracy: f64,
}

/// The rows whose confidence reaches a threshold.
#[derive(Debug, Clone, Copy, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Answered {
    /// The least confidence among them.
    pub threshold: f64,
    /// Their share of all rows.
    pub share: f64,
    /// The share of them that are misclassified.
    pub error: f64,
}

impl ClassReport {
    /// The share of the predictions of this class that are right, if there are any.
    pub fn precision(&self) -> Option<f64> {
        (self.predicted > 0).then(|| self.correct as f64 / self.predicted as f64)
    }

    /// The share of this class's rows that are found, if there are any.
    pub fn recall(&self) -> Option<f64> {
        (self.rows > 0).then(|| self.correct as f64 / self.rows as f64)
    }
}

impl Evaluation {
    /// Measures `probabilities`. Groups only widen the limits on the error.
    ///
    /// # Errors
    /// Unless there are rows, each with probabilities that sum to 1, a label and any group.
    pub fn new(probabilities: &Scores, labels: &Labels, groups: Option<&Groups>) -> Result<Self> {
        check_labelled(probabilities, labels)?;
        check_probabilities(probabilities)?;
        let (ids, predicted) = (labels.ids(), probabilities.best());
        let (classes, confusions) = count_outcomes(labels, &predicted);
        let recalls: Vec<f64> = classes.iter().filter_map(ClassReport::recall).collect();
        let mean = |values: Vec<f64>| values.iter().sum::<f64>() / values.len() as f64;
        let squared_distance = |row: usize, p: &[f64]| {
            let truth = (0..p.len()).map(|class| f64::from(class == ids[row]));
            p.iter().zip(truth).map(|(p, truth)| (p - truth).powi(2)).sum()
        };
        let answers = map_rows(probabilities, |row, p| Answer::new(p, ids[row]));
        Ok(Self {
            error: ErrorEstimate::new(&predicted, labels, groups)?,
            balanced_error: 1.0 - mean(recalls),
            log_loss: mean(map_rows(probabilities, |row, p| p[ids[row]].max(1e-15).recip().ln())),
            brier_score: mean(map_rows(probabilities, squared_distance)),
            classes,
            confusions,
            reliability: reliability(&answers),
            answered: error_by_share(answers),
        })
    }

    /// The `count` most frequent kinds of mistake, or all if there are fewer.
    pub fn worst_confusions(&self, count: usize) -> &[Confusion] {
        &self.confusions[..count.min(self.confusions.len())]
    }

    /// The number of rows of each true class (outer) that get each prediction (inner).
    pub fn confusion_matrix(&self) -> Vec<Vec<usize>> {
        let mut matrix = vec![vec![0; self.classes.len()]; self.classes.len()];
        self.classes.iter().enumerate().for_each(|(at, class)| matrix[at][at] = class.correct);
        for confusion in &self.confusions {
            let row = matrix.get_mut(confusion.actual);
            if let Some(cell) = row.and_then(|row| row.get_mut(confusion.predicted)) {
                *cell = confusion.rows;
            }
        }
        matrix
    }
}

fn count_outcomes(labels: &Labels, predicted: &[usize]) -> (Vec<ClassReport>, Vec<Confusion>) {
    let mut classes = vec![ClassReport::default(); labels.n_classes()];
    let mut mistakes = BTreeMap::new();
    for (&actual, &predicted) in labels.ids().iter().zip(predicted) {
        classes[actual].rows += 1;
        classes[predicted].predicted += 1;
        if actual == predicted {
            classes[actual].correct += 1;
        } else {
            let first = Confusion { actual, predicted, rows: 0 };
            mistakes.entry((actual, predicted)).or_insert(first).rows += 1;
        }
    }
    let mut confusions: Vec<Confusion> = mistakes.into_values().collect();
    confusions.sort_by_key(|confusion| Reverse(confusion.rows));
    (classes, confusions)
}

fn reliability(answers: &[Answer]) -> Vec<ReliabilityBin> {
    let mut bins = vec![ReliabilityBin::default(); 10];
    for answer in answers {
        let bin = &mut bins[((answer.confidence * 10.0) as usize).min(9)];
        bin.rows += 1;
        bin.confidence += answer.confidence;
        bin.accuracy += f64::from(!answer.wrong);
    }
    bins.retain(|bin| bin.rows > 0);
    for bin in &mut bins {
        bin.confidence /= bin.rows as f64;
        bin.accuracy /= bin.rows as f64;
    }
    bins
}

fn error_by_share(mut answers: Vec<Answer>) -> Vec<Answered> {
    answers.par_sort_unstable_by(|a, b| b.confidence.total_cmp(&a.confidence));
    let (mut curve, mut rows, mut errors) = (Vec::new(), 0, 0);
    for tied in answers.chunk_by(|a, b| a.confidence == b.confidence) {
        let percent_before = 100 * rows / answers.len();
        rows += tied.len();
        errors += tied.iter().filter(|answer| answer.wrong).count();
        if 100 * rows / answers.len() > percent_before {
            let (share, error) = (rows as f64 / answers.len() as f64, errors as f64 / rows as f64);
            curve.push(Answered { threshold: tied[0].confidence, share, error });
        }
    }
    curve
}
