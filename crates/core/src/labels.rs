//! Class labels, and weights for the classes.

use std::collections::{BTreeMap, BTreeSet};

use crate::{Error, Result};

/// One class index per row, each below [`Labels::n_classes`]. A class may have no rows.
#[derive(Debug, Clone, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(remote = "Self"))]
pub struct Labels {
    ids: Vec<usize>,
    n_classes: usize,
}

crate::checked_serde!(Labels);

impl Labels {
    /// The most classes there can be.
    pub const MAX_CLASSES: usize = 10_000;

    /// Takes class indices that count from 0.
    ///
    /// # Errors
    /// If an index is not below `n_classes`, or that is 0 or above [`Labels::MAX_CLASSES`].
    pub fn new(ids: impl Into<Vec<usize>>, n_classes: usize) -> Result<Self> {
        let labels = Self { ids: ids.into(), n_classes };
        labels.check()?;
        Ok(labels)
    }

    /// Numbers the distinct `values` in sorted order, and returns them as the classes' names.
    ///
    /// # Errors
    /// If there are no values, or more than [`Labels::MAX_CLASSES`] distinct ones.
    pub fn encode<T: Ord + Clone>(values: &[T]) -> Result<(Self, Vec<T>)> {
        let (ids, names) = number(values);
        Ok((Self::new(ids, names.len())?, names.into_iter().cloned().collect()))
    }

    fn check(&self) -> Result<()> {
        if !(1..=Self::MAX_CLASSES).contains(&self.n_classes) {
            let range = format_args!("between 1 and {}", Self::MAX_CLASSES);
            return Err(Error::parameter("the number of classes", range, self.n_classes));
        }
        match self.ids.iter().position(|&id| id >= self.n_classes) {
            None => Ok(()),
            Some(row) => Err(Error::Data(format!(
                "row {row} has class {}, but there are only {} classes",
                self.ids[row], self.n_classes
            ))),
        }
    }

    /// Each row's class.
    #[inline]
    pub fn ids(&self) -> &[usize] {
        &self.ids
    }

    /// The number of rows.
    pub fn n_rows(&self) -> usize {
        self.ids.len()
    }

    /// The number of classes, including any without rows.
    pub fn n_classes(&self) -> usize {
        self.n_classes
    }

    /// The number of rows in each class.
    pub fn counts(&self) -> Vec<usize> {
        let mut counts = vec![0; self.n_classes];
        for &id in &self.ids {
            counts[id] += 1;
        }
        counts
    }

    /// The rows of each class, ascending.
    pub fn rows_by_class(&self) -> Vec<Vec<usize>> {
        members(&self.ids, self.n_classes)
    }

    /// The labels of the given rows, with the same classes.
    ///
    /// # Panics
    /// Like slice indexing, if a row is out of range.
    pub fn select(&self, rows: &[usize]) -> Self {
        Self { ids: rows.iter().map(|&row| self.ids[row]).collect(), n_classes: self.n_classes }
    }

    /// The number of rows whose class differs from `predicted`.
    ///
    /// # Errors
    /// Unless there is one prediction per row.
    pub fn count_errors(&self, predicted: &[usize]) -> Result<usize> {
        Error::check_count("predictions", self.n_rows(), predicted.len())?;
        Ok(self.ids.iter().zip(predicted).filter(|(given, guess)| given != guess).count())
    }
}

/// Each value's rank among the distinct values, and those values.
pub(crate) fn number<T: Ord>(values: &[T]) -> (Vec<usize>, Vec<&T>) {
    let mut distinct = BTreeSet::new();
    distinct.extend(values);
    let ranks: BTreeMap<&T, usize> = distinct.iter().copied().zip(0..).collect();
    (values.iter().map(|value| ranks[value]).collect(), distinct.into_iter().collect())
}

/// The positions at which each id stands.
pub(crate) fn members(ids: &[usize], n_ids: usize) -> Vec<Vec<usize>> {
    let mut members = vec![Vec::new(); n_ids];
    for (row, &id) in ids.iter().enumerate() {
        members[id].push(row);
    }
    members
}

/// How much a row of each class counts.
#[derive(Debug, Clone, Default, PartialEq)]
pub enum ClassWeights {
    /// Every row counts 1.
    #[default]
    Equal,
    /// Every class that has rows counts the same in total, and the mean row counts 1.
    Balanced,
    /// One weight per class.
    Given(Vec<f64>),
}

impl ClassWeights {
    /// The weight of one row of each class.
    ///
    /// # Errors
    /// If given weights are not one per class, or are negative, not finite or all zero.
    pub fn resolve(&self, labels: &Labels) -> Result<Vec<f64>> {
        match self {
            Self::Equal => Ok(vec![1.0; labels.n_classes()]),
            Self::Balanced => {
                let counts = labels.counts();
                let present = counts.iter().filter(|&&count| count > 0).count();
                let per_class = labels.n_rows().max(1) as f64 / present.max(1) as f64;
                Ok(counts.iter().map(|&count| per_class / count.max(1) as f64).collect())
            }
            Self::Given(weights) => {
                Error::check_weights("class weights", labels.n_classes(), weights)?;
                Ok(weights.clone())
            }
        }
    }
}
