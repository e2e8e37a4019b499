#![doc = include_str!("../README.md")]

mod answers;
mod atomic;
mod error;
mod explain;
mod file;
mod guard;
mod leaks;
mod member;
mod methods;
mod model;
mod parameters;
mod stream;

pub use answers::{Answers, Predictions, Request, Rules};
pub use atomic::AtomicFile;
pub use error::{Error, Result};
pub use etalon_core::{
    ClassWeights, Classifier, Labels, Learner, Progress, Samples, Scores, Table,
};
pub use etalon_metrics::{Metric, Weights};
pub use etalon_table::{Dataset, Scale};
pub use explain::{Explainer, Explanation, Side};
pub use model::Model;
pub use parameters::{Auto, Fit, Method, Trial};
pub use stream::TableStream;
