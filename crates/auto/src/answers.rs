//! From probabilities to answers that keep a promise.

use etalon_confidence::{Abstention, PredictionSets, SetRule, Shift};
use etalon_core::Scores;

use crate::{Model, Result};

/// What a model makes of some rows, before any promise.
#[derive(Debug, Clone, PartialEq)]
pub struct Predictions {
    /// Each row's probabilities.
    pub probabilities: Scores,
    /// The chance that an ordinary row lies as far from the training data. Low is novel.
    pub typicality: Vec<f64>,
    /// Each row's distance to the model's reference sample.
    pub distances: Vec<f64>,
}

/// The promises that are wanted.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Request {
    /// Answer only so many rows that at most this share of the answers is wrong.
    pub max_error: Option<f64>,
    /// Give each row a set of classes that holds the true one this often.
    pub coverage: Option<f64>,
    /// Apply the rules to shifted and novel rows too, for which they promise nothing.
    pub allow_shift: bool,
}

/// The rules that meet a [`Request`], from [`Model::rules`].
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Rules {
    /// Which rows to answer, if an error rate was asked for.
    pub abstention: Option<Abstention>,
    /// Which classes go into a set, if a coverage was asked for.
    pub sets: Option<SetRule>,
    allow_shift: bool,
}

/// What is said of each row.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Answers {
    /// The most probable class, or `None` where the model abstains.
    pub classes: Vec<Option<usize>>,
    /// The sets, if a coverage was asked for.
    pub sets: Option<PredictionSets>,
}

impl Model {
    /// The rules for a request.
    ///
    /// # Errors
    /// Unless the error rate and the coverage are between 0 and 1.
    pub fn rules(&self, request: Request) -> Result<Rules> {
        Ok(Rules {
            abstention: request.max_error.map(|rate| self.promises.abstention(rate)).transpose()?,
            sets: request.coverage.map(|coverage| self.promises.sets(coverage)).transpose()?,
            allow_shift: request.allow_shift,
        })
    }
}

impl Rules {
    /// Whether a row's answer depends on the verdict on its whole batch.
    pub fn heed_shift(&self) -> bool {
        !self.allow_shift && (self.abstention.is_some() || self.sets.is_some())
    }

    /// Answers rows of a batch that was judged as `shift`. Where that withholds the promise, a row
    /// is not answered and its set holds every class.
    ///
    /// # Errors
    /// If the predictions are another model's.
    pub fn apply(&self, predictions: &Predictions, shift: &Shift) -> Result<Answers> {
        let Predictions { probabilities, distances, .. } = predictions;
        etalon_core::Error::check_count("distances", probabilities.n_rows(), distances.len())?;
        let mut classes = match &self.abstention {
            Some(abstention) => abstention.predict(probabilities)?,
            None => probabilities.best().into_iter().map(Some).collect(),
        };
        let mut sets = self.sets.as_ref().map(|rule| rule.predict(probabilities)).transpose()?;
        for row in
            (0..distances.len()).filter(|&row| self.heed_shift() && shift.withholds(distances[row]))
        {
            classes[row] = classes[row].filter(|_| self.abstention.is_none());
            sets.iter_mut().for_each(|sets| sets.fill(row));
        }
        Ok(Answers { classes, sets })
    }
}
