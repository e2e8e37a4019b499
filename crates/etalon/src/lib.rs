#![cfg_attr(feature = "auto", doc = include_str!("../README.md"))]
#![cfg_attr(not(feature = "auto"), doc = "Classifies tabular data. Each feature adds one crate.")]

pub use etalon_core::*;

#[cfg(feature = "adaptive")]
pub use etalon_adaptive as adaptive;
#[cfg(feature = "auto")]
pub use etalon_auto as auto;
#[cfg(feature = "bounds")]
pub use etalon_bounds as bounds;
#[cfg(feature = "confidence")]
pub use etalon_confidence as confidence;
#[cfg(feature = "density")]
pub use etalon_density as density;
#[cfg(feature = "kernel-learning")]
pub use etalon_kernel_learning as kernel_learning;
#[cfg(feature = "linear-metric")]
pub use etalon_linear_metric as linear_metric;
#[cfg(feature = "metrics")]
pub use etalon_metrics as metrics;
#[cfg(feature = "table")]
pub use etalon_table as table;
