//! Sets of classes that hold the true one at a chosen rate.

use etalon_core::{Error, Labels, Result, Scores, argmax};
use rayon::prelude::*;

use super::{Basis, Quantiles, check_batch};
use crate::probabilities::{block_rows, check_fraction};

/// Which classes go into a row's set, from [`Promises::sets`](crate::Promises::sets).
///
/// The coverage is a mean over future rows and over samples that could have set the rule, all
/// drawn alike. With groups it is the chance for a random row of a new group.
#[derive(Debug, Clone, PartialEq)]
pub struct SetRule {
    coverage: f64,
    basis: Basis,
    cuts: Vec<Option<f64>>,
}

impl SetRule {
    pub(super) fn new<'a>(
        by_class: impl Iterator<Item = &'a Quantiles>,
        coverage: f64,
        basis: Basis,
    ) -> Result<Self> {
        check_fraction("the coverage", coverage)?;
        let cuts = by_class.map(|quantiles| quantiles.cut(1.0 - coverage)).collect();
        Ok(Self { coverage, basis, cuts })
    }

    /// The coverage that is promised.
    pub fn coverage(&self) -> f64 {
        self.coverage
    }

    /// Where the rows that set the rule came from.
    pub fn basis(&self) -> Basis {
        self.basis
    }

    /// Whether the promise is proved, as it is when its basis is exact.
    pub fn is_guaranteed(&self) -> bool {
        self.basis == Basis::Exact
    }

    /// For each class, the least probability that puts it in a set. `None` means that there were
    /// fewer than [`SetRule::rows_needed`] rows, so the class is in every set.
    pub fn least_probabilities(&self) -> &[Option<f64>] {
        &self.cuts
    }

    /// Whether too few rows make every set hold every class.
    pub fn is_vacuous(&self) -> bool {
        self.cuts.iter().all(Option::is_none)
    }

    /// The fewest rows (or groups) with which a set can leave a class out at this coverage.
    pub fn rows_needed(&self) -> usize {
        ((1.0 - self.coverage + Quantiles::ROUNDING).recip() - 1.0).ceil().max(1.0) as usize
    }

    /// Each row's set. It always holds the most probable class.
    ///
    /// # Errors
    /// Unless each row holds probabilities of the rule's classes.
    pub fn predict(&self, probabilities: &Scores) -> Result<PredictionSets> {
        let n_classes = self.cuts.len();
        check_batch(probabilities, n_classes)?;
        let cuts: Vec<f64> = self.cuts.iter().map(|cut| cut.unwrap_or(0.0)).collect();
        let mut members = vec![false; probabilities.values().len()];
        let rows =
            members.par_chunks_mut(n_classes).zip(probabilities.values().par_chunks(n_classes));
        rows.with_min_len(block_rows(n_classes)).for_each(|(set, row)| {
            set.iter_mut().zip(row).zip(&cuts).for_each(|((member, p), cut)| *member = p >= cut);
            set[argmax(row)] = true;
        });
        Ok(PredictionSets { members, n_classes })
    }
}

/// One set of classes per row.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct PredictionSets {
    members: Vec<bool>,
    n_classes: usize,
}

impl PredictionSets {
    /// The number of rows.
    pub fn n_rows(&self) -> usize {
        self.members.len() / self.n_classes
    }

    /// For each class, whether it is in the set of `row`.
    ///
    /// # Panics
    /// Like slice indexing, if `row` is out of range.
    pub fn row(&self, row: usize) -> &[bool] {
        &self.members[row * self.n_classes..][..self.n_classes]
    }

    /// The classes in the set of `row`, ascending.
    ///
    /// # Panics
    /// Like slice indexing, if `row` is out of range.
    pub fn classes(&self, row: usize) -> impl Iterator<Item = usize> + '_ {
        self.row(row).iter().enumerate().filter(|(_, member)| **member).map(|(class, _)| class)
    }

    /// Puts every class in the set of `row`, for a row about which nothing can be promised.
    ///
    /// # Panics
    /// Like slice indexing, if `row` is out of range.
    pub fn fill(&mut self, row: usize) {
        self.members[row * self.n_classes..][..self.n_classes].fill(true);
    }

    /// The mean number of classes in a set; 0 if there are no rows.
    pub fn mean_size(&self) -> f64 {
        self.members.iter().filter(|&&member| member).count() as f64 / self.n_rows().max(1) as f64
    }

    /// The share of the sets that hold their row's label; 0 if there are no rows.
    ///
    /// # Errors
    /// Unless there is one label of the same classes for each row.
    pub fn coverage(&self, labels: &Labels) -> Result<f64> {
        Error::check_count("labels", self.n_rows(), labels.n_rows())?;
        Error::check_count("classes", self.n_classes, labels.n_classes())?;
        let covered = labels.ids().iter().enumerate().filter(|&(row, &id)| self.row(row)[id]);
        Ok(covered.count() as f64 / self.n_rows().max(1) as f64)
    }
}
