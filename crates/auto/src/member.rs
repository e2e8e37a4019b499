//! One fitted method inside a model.

use etalon_confidence::Calibration;
use etalon_core::{Classifier, Error, Result, Samples, Scores, Table};
use etalon_density::MultiscaleModel;
use etalon_metrics::KnnModel;
use serde::{Deserialize, Serialize};

/// Rows in both of the forms that methods read.
#[derive(Clone, Copy)]
pub(crate) struct Rows<'a> {
    pub(crate) table: &'a Table,
    pub(crate) x: Samples<'a>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Member {
    /// The method and its parameters, in words.
    pub(crate) description: String,
    pub(crate) machine: Machine,
    pub(crate) calibration: Calibration,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) enum Machine {
    Knn(KnnModel),
    Density(MultiscaleModel),
}

impl Member {
    pub(crate) fn probabilities(&self, rows: Rows<'_>) -> Result<Scores> {
        let scores = match &self.machine {
            Machine::Knn(model) => model.scores(rows.x),
            Machine::Density(model) => model.scores(rows.x),
        };
        self.calibration.probabilities(&scores?)
    }

    /// The training rows that can be read out of it.
    pub(crate) fn n_rows_held(&self) -> usize {
        match &self.machine {
            Machine::Knn(model) => model.index().n_rows(),
            Machine::Density(model) => model.n_rows(),
        }
    }

    pub(crate) fn check(&self, n_classes: usize) -> Result<()> {
        Error::check_count("classes", n_classes, self.calibration.n_classes())
    }
}

/// Probabilities as a blend takes them.
pub(crate) fn logarithms(probabilities: &Scores) -> Result<Scores> {
    let values = probabilities.values().iter().map(|p| p.max(f64::MIN_POSITIVE).ln());
    Scores::from_rows(values.collect(), probabilities.n_classes())
}
