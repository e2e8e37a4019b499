//! An error rate with its uncertainty.

use etalon_core::{Error, Groups, Labels, Result};

use crate::binomial::{lower_limit, upper_limit};
use crate::probabilities::{check_fraction, check_groups};

/// A count of errors, with Clopper-Pearson limits on the rate behind it.
///
/// The limits are exact for independent rows and a model that has not seen them. Those of
/// [`ErrorEstimate::cross_validated`] are estimates. With groups, the observed rate counts as having
/// come from one trial per group, as if the rows of a group always erred together.
#[derive(Debug, Clone, Copy, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(remote = "Self"))]
pub struct ErrorEstimate {
    errors: usize,
    rows: usize,
    groups: Option<usize>,
    trials: f64,
}

etalon_core::checked_serde!(ErrorEstimate);

impl ErrorEstimate {
    /// Counts the rows whose `predicted` class is not their label.
    ///
    /// # Errors
    /// Unless there are rows, each with one prediction and, if there are groups, one group.
    pub fn new(predicted: &[usize], labels: &Labels, groups: Option<&Groups>) -> Result<Self> {
        let by_rows = Self::from_counts(labels.count_errors(predicted)?, labels.n_rows())?;
        check_groups(groups, labels.n_rows())?;
        Ok(groups.map_or(by_rows, |groups| Self {
            groups: Some(groups.n_groups()),
            trials: effective_count(group_sizes(groups)),
            ..by_rows
        }))
    }

    /// `errors` among independent `rows`.
    ///
    /// # Errors
    /// If there are no rows, or more errors than rows.
    pub fn from_counts(errors: usize, rows: usize) -> Result<Self> {
        let estimate = Self { errors, rows, groups: None, trials: rows as f64 };
        estimate.check()?;
        Ok(estimate)
    }

    /// The same count, with limits for cross-validated predictions. Each row has then shaped the
    /// others' models, so errors come in pairs, and the rows count as half as many trials.
    pub fn cross_validated(self) -> Self {
        Self { trials: self.trials.min(self.rows as f64 / 2.0), ..self }
    }

    fn check(&self) -> Result<()> {
        if self.rows == 0 {
            return Err(Error::Empty("labelled rows"));
        }
        if self.errors > self.rows {
            let range = format_args!("at most {}", self.rows);
            return Err(Error::parameter("the number of errors", range, self.errors));
        }
        Error::check_positive("the number of trials", self.trials)
    }

    /// The number of misclassified rows.
    pub fn errors(&self) -> usize {
        self.errors
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The number of groups, if the limits count groups.
    pub fn groups(&self) -> Option<usize> {
        self.groups
    }

    /// The share of rows that are misclassified.
    pub fn rate(&self) -> f64 {
        self.errors as f64 / self.rows as f64
    }

    /// The two-sided 95% interval, as (lowest, highest).
    pub fn interval(&self) -> (f64, f64) {
        self.limits(0.025)
    }

    /// The one-sided 95% upper limit.
    pub fn upper_limit(&self) -> f64 {
        self.limits(0.05).1
    }

    /// The two-sided interval at another `confidence`, such as 0.99.
    ///
    /// # Errors
    /// Unless `confidence` is between 0 and 1.
    pub fn interval_at(&self, confidence: f64) -> Result<(f64, f64)> {
        check_fraction("the confidence", confidence)?;
        Ok(self.limits((1.0 - confidence) / 2.0))
    }

    fn limits(&self, tail: f64) -> (f64, f64) {
        let errors = self.rate() * self.trials;
        (lower_limit(errors, self.trials, tail), upper_limit(errors, self.trials, tail))
    }
}

/// The number of rows in each group.
pub(crate) fn group_sizes(groups: &Groups) -> Vec<f64> {
    let mut sizes = vec![0.0; groups.n_groups()];
    groups.ids().iter().for_each(|&group| sizes[group] += 1.0);
    sizes
}

/// How many equal groups give a mean as steady as groups of these sizes do (Kish's formula).
pub(crate) fn effective_count(sizes: impl IntoIterator<Item = f64>) -> f64 {
    let (sum, squares) = sizes.into_iter().fold((0.0, 0.0), |(a, b), n| (a + n, b + n * n));
    if squares > 0.0 { sum * sum / squares } else { 0.0 }
}
