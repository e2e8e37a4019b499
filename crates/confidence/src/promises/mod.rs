//! Rules for abstaining and for prediction sets, at a rate that is chosen later.

mod abstention;
mod quantiles;
mod sets;

use etalon_core::{Error, Groups, Labels, Result, Scores};
use rayon::prelude::*;

use crate::probabilities::{
    Answer, check_fraction, check_groups, check_labelled, check_probabilities, largest, par_rows,
};
pub use abstention::Abstention;
use abstention::Step;
use quantiles::{Quantiles, Truth};
pub use sets::{PredictionSets, SetRule};

/// Where the rows behind a promise came from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(rename_all = "kebab-case"))]
pub enum Basis {
    /// A separate sample, drawn like the future rows and used for nothing else: not for the model,
    /// nor for its calibration.
    Exact,
    /// The training rows' own held-out probabilities. They come from slightly different models
    /// than the one that predicts, so the promise is an estimate.
    CrossValidated,
}

impl std::fmt::Display for Basis {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(match self {
            Self::Exact => "exact",
            Self::CrossValidated => "cross-validated",
        })
    }
}

/// A summary of labelled probabilities that yields the rule for any error rate or coverage.
///
/// Its size grows only with the logarithm of the number of rows: a million rows make about 5,000
/// entries, and at most 750 more per class.
#[derive(Debug, Clone, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(remote = "Self"))]
pub struct Promises {
    basis: Basis,
    rows: usize,
    groups: Option<usize>,
    steps: Vec<Step>,
    overall: Quantiles,
    by_class: Vec<Quantiles>,
}

etalon_core::checked_serde!(Promises);

impl Promises {
    /// Summarises the probabilities of rows that the model has not seen. With `groups`, every
    /// rule counts groups where it would count rows. A [`CrossFit`](crate::CrossFit) makes the
    /// cross-validated promises of what it fits.
    ///
    /// # Errors
    /// Unless there are rows, each with probabilities that sum to 1, a label and any group.
    pub fn fit(
        probabilities: &Scores,
        labels: &Labels,
        groups: Option<&Groups>,
        basis: Basis,
    ) -> Result<Self> {
        check_labelled(probabilities, labels)?;
        check_groups(groups, labels.n_rows())?;
        check_probabilities(probabilities)?;
        Ok(Self::summarise(probabilities, labels, groups, basis, |_, answer| answer))
    }

    /// Mistakes and sets come from the `cross_fitted` probabilities, but each row's confidence
    /// from the `final_fit`, to which a threshold will be applied. Rows with equal votes tie there,
    /// while the folds would scatter them to both sides of a threshold.
    pub(crate) fn cross_validated(
        cross_fitted: &Scores,
        final_fit: &Scores,
        labels: &Labels,
        groups: Option<&Groups>,
    ) -> Self {
        Self::summarise(cross_fitted, labels, groups, Basis::CrossValidated, |row, answer| {
            Answer::pack(largest(final_fit.row(row)), answer.is_wrong())
        })
    }

    fn summarise(
        probabilities: &Scores,
        labels: &Labels,
        groups: Option<&Groups>,
        basis: Basis,
        restate: impl Fn(usize, Answer) -> Answer + Sync,
    ) -> Self {
        let ids = labels.ids();
        let read = |(row, p)| (restate(row, Answer::new(p, ids[row])), Truth::new(p, ids[row]));
        let (answers, truths) = par_rows(probabilities).map(read).unzip();
        let (steps, (overall, by_class)) = rayon::join(
            || abstention::steps(answers, groups),
            || quantiles::summarise(truths, labels, groups),
        );
        let (rows, groups) = (labels.n_rows(), groups.map(Groups::n_groups));
        Self { basis, rows, groups, steps, overall, by_class }
    }

    /// Where the rows came from.
    pub fn basis(&self) -> Basis {
        self.basis
    }

    /// The number of rows that were summarised.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The number of groups, if the rules count groups.
    pub fn groups(&self) -> Option<usize> {
        self.groups
    }

    /// The number of classes.
    pub fn n_classes(&self) -> usize {
        self.by_class.len()
    }

    /// The rule that answers as many rows as it can while, with 95% confidence, at most
    /// `max_error` of its answers are wrong.
    ///
    /// # Errors
    /// Unless `max_error` is between 0 and 1.
    pub fn abstention(&self, max_error: f64) -> Result<Abstention> {
        check_fraction("the error rate", max_error)?;
        Ok(Abstention::new(self, max_error))
    }

    /// The rule whose sets hold the true class with a chance of at least `coverage`.
    ///
    /// # Errors
    /// Unless `coverage` is between 0 and 1.
    pub fn sets(&self, coverage: f64) -> Result<SetRule> {
        SetRule::new(self.by_class.iter().map(|_| &self.overall), coverage, self.basis)
    }

    /// The rule that has that `coverage` within every class. A class with too few rows to show
    /// it is in every set.
    ///
    /// # Errors
    /// Unless `coverage` is between 0 and 1.
    pub fn sets_per_class(&self, coverage: f64) -> Result<SetRule> {
        SetRule::new(self.by_class.iter(), coverage, self.basis)
    }

    #[cfg(feature = "serde")]
    fn check(&self) -> Result<()> {
        let mut quantiles = self.by_class.iter().chain([&self.overall]);
        let sound = !self.by_class.is_empty()
            && quantiles.all(Quantiles::is_sound)
            && abstention::are_sound(&self.steps, self.rows);
        if sound { Ok(()) } else { Err(Error::Data("the promises' tables are damaged".into())) }
    }
}

/// Checks probabilities that a rule is applied to.
fn check_batch(probabilities: &Scores, n_classes: usize) -> Result<()> {
    Error::check_count("classes", n_classes, probabilities.n_classes())?;
    check_probabilities(probabilities)
}
