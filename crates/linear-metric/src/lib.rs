#![doc = include_str!("../README.md")]

mod bits;
mod etalons;
mod hamming;
mod held_out;
mod kernels;
mod model;
mod potential;
mod ratio;
mod reduce;
mod scorer;
mod separability;
mod table;
mod tolerance;
mod voting;

pub use bits::BitRows;
pub use etalon_core::{
    Classifier, Column, Error, Groups, Labels, Learner, Progress, Result, Samples, Scores, Table,
};
pub use etalons::Etalons;
pub use held_out::HeldOut;
pub use model::{LinearMetric, LinearMetricModel, Rule};
pub use potential::{Boundary, Compare, Norm, Potential, PotentialModel, Potentials};
pub use ratio::Ratio;
pub use reduce::{Goal, Reducer, Reduction};
pub use scorer::Hyperplane;
pub use separability::{Separability, Strength, SufficientConditions, Witness};
pub use table::{Binariser, Cut, Pipeline, Question, Report, Scorecard, TableModel, Test};
pub use tolerance::{FlipRadius, Tolerance};
pub use voting::SubsetVotes;
