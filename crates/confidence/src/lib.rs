#![doc = include_str!("../README.md")]

mod audit;
mod binomial;
mod blend;
mod calibration;
mod cross_fit;
mod estimate;
mod evaluation;
mod novelty;
mod pairs;
mod probabilities;
mod promises;
mod solver;

pub use audit::{Audit, Evidence, Suspect, conflicting_rows};
pub use blend::{Blend, Member};
pub use calibration::Calibration;
pub use cross_fit::{CrossBlended, CrossFit, CrossFitted};
pub use estimate::ErrorEstimate;
pub use etalon_core::{ClassWeights, Error, Groups, Labels, Progress, Result, Samples, Scores};
pub use evaluation::{Answered, ClassReport, Confusion, Evaluation, ReliabilityBin};
pub use novelty::{Novelty, Shift, ShiftTest, Verdict};
pub use pairs::{PairCalibration, class_pairs, couple, n_pairs, pair_index};
pub use promises::{Abstention, Basis, PredictionSets, Promises, SetRule};
