//! A model's answer for each row and class.

use std::slice::ChunksExact;

use crate::{Error, Result};

/// A finite rows-by-classes matrix in which higher means likelier: votes, margins, probabilities.
#[derive(Debug, Clone, PartialEq)]
pub struct Scores {
    values: Vec<f64>,
    n_classes: usize,
}

impl Scores {
    /// Takes row-major `values` as rows of `n_classes`.
    ///
    /// # Errors
    /// If there are no classes, the last row is incomplete, or a value is NaN or infinite.
    pub fn from_rows(values: Vec<f64>, n_classes: usize) -> Result<Self> {
        if n_classes == 0 {
            return Err(Error::Empty("classes"));
        }
        crate::Samples::from_rows(&values, n_classes)?;
        Ok(Self { values, n_classes })
    }

    /// The number of rows.
    pub fn n_rows(&self) -> usize {
        self.values.len() / self.n_classes
    }

    /// The number of classes.
    pub fn n_classes(&self) -> usize {
        self.n_classes
    }

    /// All scores, row-major.
    pub fn values(&self) -> &[f64] {
        &self.values
    }

    /// One row's scores.
    ///
    /// # Panics
    /// Like slice indexing, if `row` is out of range.
    #[inline]
    pub fn row(&self, row: usize) -> &[f64] {
        &self.values[row * self.n_classes..][..self.n_classes]
    }

    /// Each row's scores.
    pub fn rows(&self) -> ChunksExact<'_, f64> {
        self.values.chunks_exact(self.n_classes)
    }

    /// Each row's highest-scoring class. Ties go to the lowest index.
    pub fn best(&self) -> Vec<usize> {
        self.rows().map(argmax).collect()
    }

    /// Copies the given rows, in the given order.
    ///
    /// # Panics
    /// Like slice indexing, if a row is out of range.
    pub fn select(&self, rows: &[usize]) -> Self {
        let values = rows.iter().flat_map(|&row| self.row(row)).copied().collect();
        Self { values, n_classes: self.n_classes }
    }
}

/// The position of the largest value: the first of equals, and 0 if there is none.
#[inline]
pub fn argmax(values: &[f64]) -> usize {
    let mut best = (0, f64::NEG_INFINITY);
    for (at, &value) in values.iter().enumerate() {
        if value > best.1 {
            best = (at, value);
        }
    }
    best.0
}
