#![cfg_attr(feature = "distances", doc = include_str!("../README.md"))]
#![cfg_attr(not(feature = "distances"), doc = "Tail inequalities and class-size substitution.")]

pub mod tail;

#[cfg(feature = "distances")]
mod distances;
mod shares;
mod substitution;

#[cfg(feature = "distances")]
pub use distances::*;
pub use etalon_core::{Error, Result};
pub use shares::{normalised_log_odds, normalised_shares};
pub use substitution::{Rival, ln_stability, majority, sample_stability};
