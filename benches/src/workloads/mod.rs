//! What is compared. Each module lists one crate's workloads.

mod automatic;
mod confidence;
mod density;
mod kernels;
pub mod linear_metric;
mod neighbours;
mod stability;
mod streams;
mod tables;

use anyhow::Result;

use crate::data::Library;
use crate::race::Outcome;

/// A named race, and the ratio that it should reach.
pub struct Workload {
    /// What a filter matches.
    pub name: String,
    /// The least ratio that counts as fast enough.
    pub target: Option<f64>,
    /// Loads the data and runs the race.
    pub run: Box<Run>,
}

type Run = dyn Fn(&Library) -> Result<Outcome>;

impl Workload {
    fn new(
        name: impl Into<String>,
        target: impl Into<Option<f64>>,
        run: impl Fn(&Library) -> Result<Outcome> + 'static,
    ) -> Self {
        Self { name: name.into(), target: target.into(), run: Box::new(run) }
    }
}

impl std::fmt::Debug for Workload {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.name)
    }
}

/// Every workload, including those on the `added` data sets.
pub fn all(added: &[String]) -> Vec<Workload> {
    let mut all = Vec::new();
    all.extend(neighbours::workloads(added));
    all.extend(kernels::workloads(added));
    all.extend(density::workloads());
    all.extend(stability::workloads());
    all.extend(linear_metric::workloads());
    all.extend(confidence::workloads());
    all.extend(automatic::workloads(added));
    all.extend(streams::workloads());
    all.extend(tables::workloads());
    all
}
