//! Columns that a model is better off without.

use std::fmt;

use crate::Column;
use crate::error::quoted;

/// A column that would mislead a model, or tell it nothing.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct LeftOut {
    /// Its name.
    pub column: String,
    /// Why, such as "it is constant".
    pub reason: &'static str,
}

impl fmt::Display for LeftOut {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "column {} is left out: {}", quoted(&self.column), self.reason)
    }
}

/// Whole numbers that never repeat, under a name like "id", or as a first column without gaps.
pub(crate) fn is_identifier(name: &str, position: usize, column: &Column) -> bool {
    let lower = name.to_lowercase();
    let last_word = lower.rsplit(|c: char| !c.is_alphabetic()).find(|word| !word.is_empty());
    let named = matches!(last_word, Some("id" | "index" | "row" | "key"))
        || name.ends_with("Id")
        || name.ends_with("ID");
    let Column::Numeric(values) = column else { return false };
    if !(named || position == 0) || values.len() < 20 || values.iter().any(|v| v.fract() != 0.0) {
        return false;
    }
    let mut sorted = values.clone();
    sorted.sort_unstable_by(f64::total_cmp);
    let counts_rows =
        values.len() >= 50 && sorted[0].abs() <= 1.0 && sorted.is_sorted_by(|a, b| b - a == 1.0);
    counts_rows || (named && sorted.is_sorted_by(|a, b| a < b))
}
