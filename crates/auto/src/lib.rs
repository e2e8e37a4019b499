#![doc = include_str!("../README.md")]

mod answers;
mod atomic;
mod budget;
mod candidate;
mod error;
mod explain;
mod file;
mod guard;
mod input;
mod insight;
mod leaks;
mod member;
mod methods;
mod model;
mod parameters;
mod search;
mod stream;

pub use answers::{Answers, Predictions, Request, Rules};
pub use atomic::AtomicFile;
pub use error::{Error, Result};
pub use etalon_core::{
    ClassWeights, Classifier, Labels, Learner, Progress, Samples, Scores, Table,
};
pub use etalon_kernel_learning::Kernel;
pub use etalon_metrics::{Metric, Weights};
pub use etalon_table::{Dataset, Scale};
pub use explain::{Explainer, Explanation, Side};
pub use insight::{CloseCall, DistanceLaws, Insight};
pub use model::Model;
pub use parameters::{Auto, Effort, Fit, Method, Trial};
pub use stream::TableStream;
