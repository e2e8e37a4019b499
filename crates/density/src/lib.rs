#![doc = include_str!("../README.md")]

mod bandwidth;
mod kde;
mod multiscale;
mod nadaraya_watson;
mod sums;
mod univariate;
mod weights;
mod window;

pub use bandwidth::Bandwidth;
pub use etalon_core::{
    ClassWeights, Classifier, Error, Groups, Labels, Learner, OwnedSamples, Progress, Result,
    Samples, Scores,
};
pub use etalon_metrics::Metric;
pub use kde::{Estimate, Kde, KdeModel, Shape};
pub use multiscale::{ClassShape, Decision, Multiscale, MultiscaleModel, PairMaps, ShapeMaps};
pub use nadaraya_watson::{NadarayaWatson, NadarayaWatsonClassifier, NadarayaWatsonRegressor};
pub use sums::ladder;
pub use univariate::{Grid, Univariate};
pub use window::Window;
