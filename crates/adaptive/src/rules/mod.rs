//! What the procedure asks of a decision rule, and the four that are built in.

mod bayes;
mod estimates;
mod etalons;
mod factor;
mod knn;

use std::fmt::Debug;

use etalon_core::Result;

use crate::{Entry, Memory};
pub(crate) use bayes::Bayes;
pub(crate) use estimates::Estimates;
pub use estimates::SupportSets;
pub(crate) use etalons::Etalons;
pub(crate) use knn::Knn;

/// A decision rule over the stored rows. [`Adaptive::fit_with`](crate::Adaptive::fit_with) runs
/// the procedure on one of your own.
///
/// A rule that reads the rows afresh for each answer needs only [`Rule::score`]. For the guards to
/// work, it should heed [`Memory::weight`] or [`Memory::stretch`].
pub trait Rule: Debug + Send + Sync {
    /// Writes each class's finite score over the zeros in `scores`, and returns the trust, from 0
    /// to 1, in the highest. The row has been checked.
    ///
    /// # Errors
    /// If the rule cannot answer. The stream passes the error on and stays as it was.
    fn score(&self, memory: &Memory, row: &[f64], scores: &mut [f64]) -> Result<f64>;

    /// Called after a row has taken the last position in `memory`.
    fn inserted(&mut self, _memory: &Memory, _entry: &Entry, _row: &[f64]) {}

    /// Called after a row has left `position` in `memory`, and the last row has moved there.
    fn removed(&mut self, _memory: &Memory, _entry: &Entry, _row: &[f64], _position: usize) {}

    /// Called after fitting and after loading.
    ///
    /// # Errors
    /// If the rule's parameters are out of range or its state does not suit `memory`.
    fn check(&self, _memory: &Memory) -> Result<()> {
        Ok(())
    }
}

/// The built-in decision rules.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum Method {
    /// A normal distribution per class, with a shrunk covariance and equal priors. A score is a
    /// log density plus the log of the class's mean trust; the trust is the winner's softmax share,
    /// or 0 for a row far outside its class.
    #[default]
    Bayes,
    /// The k nearest rows vote with their trust, weighed by the inverse fourth power of distance.
    /// A score is a share of the vote, and the trust is the highest score.
    Knn,
    /// Each row is the centre of a ball that reaches halfway to another class. The score and the
    /// trust are the depth in a ball, 1 at its centre. Outside every ball the trust is 0 and a
    /// score is minus the gap to the class.
    Etalons,
    /// A row votes with its trust on each support set of features that it matches. A score is the
    /// class's mean vote. With no vote the trust is 0 and a score is minus the distance to the class.
    Estimates,
}

impl Method {
    /// Every method.
    pub const ALL: [Self; 4] = [Self::Bayes, Self::Knn, Self::Etalons, Self::Estimates];
}

/// The state of whichever [`Method`] was chosen.
#[derive(Debug, Clone)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(transparent))]
pub struct BuiltIn(pub(crate) Fitted);

#[derive(Debug, Clone)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) enum Fitted {
    Bayes(Bayes),
    Knn(Knn),
    Etalons(Etalons),
    Estimates(Estimates),
}

macro_rules! with_rule {
    ($fitted:expr, $rule:ident => $call:expr) => {
        match $fitted {
            Fitted::Bayes($rule) => $call,
            Fitted::Knn($rule) => $call,
            Fitted::Etalons($rule) => $call,
            Fitted::Estimates($rule) => $call,
        }
    };
}

impl BuiltIn {
    pub(crate) fn method(&self) -> Method {
        match self.0 {
            Fitted::Bayes(_) => Method::Bayes,
            Fitted::Knn(_) => Method::Knn,
            Fitted::Etalons(_) => Method::Etalons,
            Fitted::Estimates(_) => Method::Estimates,
        }
    }
}

impl Rule for BuiltIn {
    fn score(&self, memory: &Memory, row: &[f64], scores: &mut [f64]) -> Result<f64> {
        with_rule!(&self.0, rule => rule.score(memory, row, scores))
    }

    fn inserted(&mut self, memory: &Memory, entry: &Entry, row: &[f64]) {
        with_rule!(&mut self.0, rule => rule.inserted(memory, entry, row));
    }

    fn removed(&mut self, memory: &Memory, entry: &Entry, row: &[f64], position: usize) {
        with_rule!(&mut self.0, rule => rule.removed(memory, entry, row, position));
    }

    fn check(&self, memory: &Memory) -> Result<()> {
        with_rule!(&self.0, rule => rule.check(memory))
    }
}

/// Scores each class by minus the least of its rows' `gaps`: the answer when no row votes.
fn score_by_gap(memory: &Memory, gaps: impl Iterator<Item = f64>, scores: &mut [f64]) {
    scores.fill(f64::NEG_INFINITY);
    for (entry, gap) in memory.entries().iter().zip(gaps) {
        if -gap > scores[entry.class] {
            scores[entry.class] = -gap;
        }
    }
}

fn highest(scores: &[f64]) -> f64 {
    scores.iter().copied().fold(f64::NEG_INFINITY, f64::max)
}
