#![doc = include_str!("../README.md")]

mod bandwidth;
mod univariate;
mod weights;
mod window;

pub use bandwidth::Bandwidth;
pub use etalon_core::{
    ClassWeights, Classifier, Error, Groups, Labels, Learner, OwnedSamples, Progress, Result,
    Samples, Scores,
};
pub use univariate::{Grid, Univariate};
pub use window::Window;
