//! Whether the classes separate, and subsets of rows that do.

mod conditions;
mod forming;
mod strong;
mod weak;

use etalon_core::Result;

use crate::Etalons;
pub use conditions::SufficientConditions;

/// A kind of separability.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Strength {
    /// The rule recognises every row.
    Weak,
    /// Algorithm H recognises every row from any choice of reference rows, at least one of each
    /// class. Equivalently, each row is nearer to all of its own class than to any other row.
    Strong,
}

/// Three rows that refute strong separability: `row` is no nearer to `own` than to `foreign`.
#[derive(Debug, Clone, Copy, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct Witness {
    /// The row that algorithm H can fail on.
    pub row: usize,
    /// The farthest row of its class, which may be itself.
    pub own: usize,
    /// The Hamming distance to `own`. A missing answer counts 1/2.
    pub own_distance: f64,
    /// The nearest row of another class.
    pub foreign: usize,
    /// The Hamming distance to `foreign`.
    pub foreign_distance: f64,
}

/// Whether the classes separate, with the rows that show it if they do not.
#[derive(Debug, Clone, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct Separability {
    /// The rows that the rule gets wrong or leaves undecided, ascending.
    pub unrecognised: Vec<usize>,
    /// Rows that refute strong separability, if any do.
    pub witness: Option<Witness>,
}

impl Separability {
    /// See [`Strength::Weak`].
    pub fn weakly_separable(&self) -> bool {
        self.unrecognised.is_empty()
    }

    /// See [`Strength::Strong`]. It is a property of the distances, whatever the rule.
    pub fn strongly_separable(&self) -> bool {
        self.witness.is_none()
    }
}

impl Etalons<'_> {
    /// Decides both kinds of separability.
    ///
    /// # Errors
    /// If the work is cancelled.
    pub fn separability(&self) -> Result<Separability> {
        Ok(Separability { unrecognised: self.unrecognised(), witness: self.strong_witness()? })
    }
}
