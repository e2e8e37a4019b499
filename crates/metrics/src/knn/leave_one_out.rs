//! Held-out votes for every k, from one search.

use std::sync::Arc;

use etalon_core::{Error, Labels, Result, Scores};
use rayon::prelude::*;

use super::votes::{Ballot, Tally, Weights};
use crate::search::Ragged;

/// Each training row's neighbours among the other rows, from [`Knn::leave_one_out`].
///
/// Its answers are guaranteed to equal refitting without the row (or its group), with the metric,
/// the scaling and the class weights held fixed.
///
/// [`Knn::leave_one_out`]: crate::Knn::leave_one_out
#[derive(Debug, Clone)]
pub struct LeaveOneOut {
    pub(super) lists: Arc<Ragged<Ballot>>,
    pub(super) labels: Labels,
    pub(super) max_k: usize,
    pub(super) weights: Weights,
    pub(super) class_weights: Vec<f64>,
}

impl LeaveOneOut {
    /// The same neighbours, voting with other weights.
    pub fn weights(self, weights: Weights) -> Self {
        Self { weights, ..self }
    }

    /// The largest k that the search covers.
    pub fn max_k(&self) -> usize {
        self.max_k
    }

    fn tally(&self, row: usize) -> Tally<'_> {
        Tally::new(self.lists.row(row), self.weights, &self.class_weights)
    }

    /// For each row in turn, whether it is misclassified with k = 1, 2, ... [`Self::max_k`].
    pub fn mistakes(&self) -> Vec<bool> {
        let mut mistakes = vec![false; self.labels.n_rows() * self.max_k];
        mistakes.par_chunks_mut(self.max_k).enumerate().for_each(|(row, mistakes)| {
            let mut tally = self.tally(row);
            for (mistake, k) in mistakes.iter_mut().zip(1..) {
                tally.count_to(k);
                *mistake = tally.leader() != self.labels.ids()[row];
            }
        });
        mistakes
    }

    /// The number of misclassified rows with k = 1, 2, ... [`Self::max_k`].
    pub fn errors(&self) -> Vec<usize> {
        let mut errors = vec![0; self.max_k];
        for row in self.mistakes().chunks(self.max_k) {
            errors.iter_mut().zip(row).for_each(|(sum, &mistake)| *sum += usize::from(mistake));
        }
        errors
    }

    /// The smallest k with the fewest errors. Having been chosen, its error is optimistic.
    pub fn best_k(&self) -> usize {
        self.errors().into_iter().zip(1..).min().map_or(1, |(_, k)| k)
    }

    /// Each row's held-out shares of the votes.
    ///
    /// # Errors
    /// Unless `k` is between 1 and [`Self::max_k`].
    pub fn scores(&self, k: usize) -> Result<Scores> {
        if !(1..=self.max_k).contains(&k) {
            return Err(Error::parameter("k", format_args!("between 1 and {}", self.max_k), k));
        }
        let n_classes = self.labels.n_classes();
        let mut shares = vec![0.0; self.labels.n_rows() * n_classes];
        shares.par_chunks_mut(n_classes).enumerate().for_each(|(row, shares)| {
            let mut tally = self.tally(row);
            tally.count_to(k);
            tally.write_shares(shares);
        });
        Scores::from_rows(shares, n_classes)
    }
}
