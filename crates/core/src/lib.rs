#![doc = include_str!("../README.md")]

mod checked;
mod columns;
mod copies;
mod error;
mod folds;
mod labels;
mod progress;
mod random;
mod samples;
mod scores;
mod standardise;
mod traits;

pub use columns::{Column, Table};
pub use copies::{Copies, RowKey};
pub use error::{Error, Result};
pub use folds::{Fold, Folds, Groups};
pub use labels::{ClassWeights, Labels};
pub use progress::{Progress, Stage};
pub use random::{sample_rows, seeded_rng};
pub use samples::{Float, OwnedSamples, Samples};
pub use scores::{Scores, argmax};
pub use standardise::Standardiser;
pub use traits::{Classifier, Learner};
