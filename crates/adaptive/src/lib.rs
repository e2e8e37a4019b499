#![doc = include_str!("../README.md")]

mod drift;
mod guards;
mod memory;
mod parameters;
mod rules;
mod stream;

pub use etalon_core::{
    Classifier, Error, Labels, Learner, OwnedSamples, Progress, Result, Samples, Scores,
};
pub use etalon_metrics::RowSet;
pub use guards::{Guards, Preset, Window};
pub use memory::{Entry, Memory, Origin};
pub use parameters::Adaptive;
pub use rules::{BuiltIn, Method, Rule, SupportSets};
pub use stream::{Answer, Counts, Observation, Stream};
