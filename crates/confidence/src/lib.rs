#![doc = include_str!("../README.md")]

mod binomial;
mod calibration;
mod cross_fit;
mod estimate;
mod evaluation;
mod pairs;
mod probabilities;
mod solver;

pub use calibration::Calibration;
pub use cross_fit::{CrossFit, CrossFitted};
pub use estimate::ErrorEstimate;
pub use etalon_core::{ClassWeights, Error, Groups, Labels, Progress, Result, Scores};
pub use evaluation::{Answered, ClassReport, Confusion, Evaluation, ReliabilityBin};
pub use pairs::{PairCalibration, class_pairs, couple, n_pairs, pair_index};
