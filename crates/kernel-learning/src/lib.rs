#![doc = include_str!("../README.md")]

pub mod bounds;
pub mod libsvm;

mod classifier;
mod decision;
mod dual;
mod expansion;
mod gram;
mod kernel;
mod loss;
mod packed;
mod pages;
mod regressor;
#[cfg(feature = "ridge")]
mod ridge;
mod search;
mod settings;
mod svm;
mod svr;

pub use classifier::KernelClassifier;
pub use decision::Multiclass;
pub use dual::Convergence;
pub use etalon_core::{
    ClassWeights, Classifier, Error, Groups, Labels, Learner, OwnedSamples, Progress, Result,
    Samples, Scores,
};
pub use expansion::{Expansion, Function};
pub use kernel::{Kernel, KernelFunction};
pub use loss::Loss;
pub use regressor::KernelRegressor;
#[cfg(feature = "ridge")]
pub use ridge::Ridge;
pub use search::{Candidate, Grid, Search};
pub use svm::Svm;
pub use svr::Svr;
