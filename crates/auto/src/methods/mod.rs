//! Tuning and fitting one method on encoded rows.

mod kernel;
mod knn;
mod others;

use etalon_confidence::{CrossFit, CrossFitted};
use etalon_core::{Error, Groups, Labels, Result, Scores};
use etalon_kernel_learning::Grid;

use crate::member::{Machine, Rows};
use crate::{Auto, Method};

/// With more classes, a function for each pair of them takes too much time and memory.
pub(crate) const MOST_PAIRED: usize = 100;

/// One fit's inputs.
#[derive(Clone, Copy)]
pub(crate) struct Job<'a> {
    pub(crate) auto: &'a Auto,
    pub(crate) rows: Rows<'a>,
    pub(crate) labels: &'a Labels,
    pub(crate) groups: Option<&'a Groups>,
    /// The bytes that a method may take for its own work.
    pub(crate) memory: usize,
    /// Whether only the scores are wanted, to choose what is fitted on more rows.
    pub(crate) is_heat: bool,
}

/// A method after tuning.
pub(crate) struct Tuned {
    /// The method and its parameters, in words.
    pub(crate) description: String,
    pub(crate) machine: Machine,
    /// The machine's held-out scores.
    pub(crate) scores: Scores,
    /// If there was a choice on all rows, probabilities that are honest about it too.
    pub(crate) chosen: Option<CrossFitted>,
    /// The parameters with that choice fixed.
    pub(crate) fixed: Auto,
    pub(crate) notes: Vec<String>,
}

impl Job<'_> {
    /// A kernel method searches `grid`, within what its parameters leave open.
    pub(crate) fn tune(&self, grid: &Grid) -> Result<Tuned> {
        match self.auto.method {
            Method::Knn => self.knn(),
            Method::Svm => self.svm(grid),
            Method::Ridge => self.ridge(grid),
            Method::Density => self.density(),
            Method::LinearMetric => self.linear_metric(),
            Method::Auto => Err(Error::Data("a recipe must name its method".into())),
        }
    }

    pub(crate) fn cross_fit(&self) -> CrossFit {
        let Auto { seed, class_weights, progress, .. } = self.auto;
        CrossFit::new().seed(*seed).class_weights(class_weights.clone()).progress(progress.clone())
    }

    fn tuned(&self, description: String, machine: Machine, scores: Scores) -> Tuned {
        Tuned {
            description,
            machine,
            scores,
            chosen: None,
            fixed: self.auto.clone(),
            notes: Vec::new(),
        }
    }
}
