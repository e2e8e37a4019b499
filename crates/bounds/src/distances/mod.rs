//! Everything that measures distances or estimates their density.

mod density_ratio;
mod kde_rivals;
mod law;
mod normaliser;
mod object;
mod reference;
mod scan;
mod stability;
mod summary;
mod tail_model;

pub use density_ratio::{DensityRatio, DensityRatioModel, Radius, density_ratio_shares};
pub use etalon_core::{
    Classifier, Groups, Labels, Learner, OwnedSamples, Progress, Samples, Scores,
};
pub use etalon_metrics::Metric;
pub use law::{Asymmetry, Bracket, DistanceLaw};
pub use normaliser::{Normaliser, NormaliserModel};
pub use stability::{Assessment, Stability, StabilityModel};
pub use tail_model::{Bound, Estimate, Status, Tail};
