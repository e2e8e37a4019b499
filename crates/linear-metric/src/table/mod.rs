//! From named, typed columns to a rule in the same names.

mod binariser;
mod cut;
mod pipeline;
mod report;
mod scorecard;

pub use binariser::{Binariser, Question, Test};
pub use cut::Cut;
pub use pipeline::{Pipeline, TableModel};
pub use report::Report;
pub use scorecard::Scorecard;
