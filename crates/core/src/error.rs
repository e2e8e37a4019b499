//! The error that every numeric crate returns.

use std::fmt::Display;

/// A result whose error is [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call was refused. Rows and columns count from 0.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A parameter is outside its range.
    #[error("{name} must be {requirement}, but is {value}")]
    Parameter {
        /// The parameter, as the caller sets it.
        name: &'static str,
        /// Its range, in words.
        requirement: String,
        /// What was given.
        value: String,
    },
    /// One cell cannot be used.
    #[error("row {row}, column {column}: {problem}")]
    Cell {
        /// The cell's row.
        row: usize,
        /// The cell's column.
        column: usize,
        /// What is wrong with it.
        problem: String,
    },
    /// Two inputs disagree in size.
    #[error("expected {expected} {what}, but found {found}")]
    Mismatch {
        /// What was counted, in the plural.
        what: &'static str,
        /// The count that the other input implies.
        expected: usize,
        /// The count that was given.
        found: usize,
    },
    /// An input has nothing in it.
    #[error("there are no {0}")]
    Empty(&'static str),
    /// The data as a whole does not allow what was asked.
    #[error("{0}")]
    Data(String),
    /// [`Progress::cancel`](crate::Progress::cancel) was called.
    #[error("cancelled")]
    Cancelled,
}

impl Error {
    /// Reads "`name` must be `requirement`, but is `value`".
    pub fn parameter(name: &'static str, requirement: impl Display, value: impl Display) -> Self {
        Self::Parameter { name, requirement: requirement.to_string(), value: value.to_string() }
    }

    /// # Errors
    /// [`Error::Mismatch`] unless the two counts are equal.
    pub fn check_count(what: &'static str, expected: usize, found: usize) -> Result<()> {
        if expected == found { Ok(()) } else { Err(Self::Mismatch { what, expected, found }) }
    }

    /// # Errors
    /// [`Error::Parameter`] unless `value` is finite and above 0.
    pub fn check_positive(name: &'static str, value: f64) -> Result<()> {
        if value.is_finite() && value > 0.0 {
            Ok(())
        } else {
            Err(Self::parameter(name, "finite and above 0", value))
        }
    }

    /// # Errors
    /// [`Error::Parameter`] unless `value` is finite and at least 0.
    #[inline]
    pub fn check_not_negative(name: &'static str, value: f64) -> Result<()> {
        if (0.0..f64::INFINITY).contains(&value) {
            Ok(())
        } else {
            Err(Self::parameter(name, "finite and at least 0", value))
        }
    }

    /// # Errors
    /// Unless there are `expected` weights, all finite, none negative and not all zero.
    pub fn check_weights(name: &'static str, expected: usize, weights: &[f64]) -> Result<()> {
        Self::check_count(name, expected, weights.len())?;
        if let Some(at) = weights.iter().position(|w| !(w.is_finite() && *w >= 0.0)) {
            let value = format_args!("{} at position {at}", weights[at]);
            return Err(Self::parameter(name, "finite and at least 0", value));
        }
        if weights.iter().all(|&w| w == 0.0) {
            return Err(Self::parameter(name, "above 0 somewhere", "0 everywhere"));
        }
        Ok(())
    }
}
