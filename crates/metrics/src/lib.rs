#![doc = include_str!("../README.md")]

pub mod engine;
pub mod simd;

mod geometry;
mod knn;
mod metric;
mod minkowski;
mod pairwise;
mod row_set;
mod search;
mod space;
mod whitening;

pub use etalon_core::{
    ClassWeights, Classifier, Error, Groups, Labels, Learner, OwnedSamples, Progress, Result,
    Samples, Scores,
};
pub use geometry::{Factorisation, Legs};
pub use knn::{
    CompleteCrossValidation, Knn, KnnModel, LearningCurve, LeaveOneOut, SampledError, Weights,
};
pub use metric::{Distance, Metric};
pub use pairwise::{map_distances, pairwise};
pub use row_set::RowSet;
pub use search::{Index, Neighbour, Neighbours};
pub use whitening::{Scatter, Whitening};
