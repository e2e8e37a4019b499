//! One fitted method inside a model.

use etalon_confidence::Calibration;
use etalon_core::{Classifier, Error, OwnedSamples, Result, Samples, Scores, Table};
use etalon_density::MultiscaleModel;
use etalon_kernel_learning::KernelClassifier;
use etalon_linear_metric::TableModel;
use etalon_metrics::KnnModel;
use serde::{Deserialize, Serialize};

use crate::input::Input;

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
    pub(crate) input: Input,
    pub(crate) machine: Machine,
    pub(crate) calibration: Calibration,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) enum Machine {
    Knn(KnnModel),
    Kernel(Box<KernelClassifier>),
    Density(MultiscaleModel),
    LinearMetric(TableModel),
}

impl Machine {
    pub(crate) fn scores(&self, rows: Rows<'_>) -> Result<Scores> {
        match self {
            Self::Knn(model) => model.scores(rows.x),
            Self::Kernel(model) => model.scores(rows.x),
            Self::Density(model) => model.scores(rows.x),
            Self::LinearMetric(model) => model.scores(rows.table),
        }
    }
}

impl Member {
    pub(crate) fn probabilities(&self, rows: Rows<'_>) -> Result<Scores> {
        let viewed = self.input.apply(rows.x)?;
        let x = viewed.as_ref().map_or(rows.x, OwnedSamples::view);
        self.calibration.probabilities(&self.machine.scores(Rows { x, ..rows })?)
    }

    /// The training rows that can be read out of it.
    pub(crate) fn n_rows_held(&self) -> usize {
        match &self.machine {
            Machine::Knn(model) => model.index().n_rows(),
            Machine::Kernel(model) => model.expansion().n_rows_held(),
            Machine::Density(model) => model.n_rows(),
            Machine::LinearMetric(_) => 0,
        }
    }

    pub(crate) fn check(&self, n_features: usize, n_classes: usize) -> Result<()> {
        self.input.check(n_features)?;
        Error::check_count("classes", n_classes, self.calibration.n_classes())
    }
}

/// Probabilities as a blend takes them.
pub(crate) fn logarithms(probabilities: &Scores) -> Result<Scores> {
    let values = probabilities.values().iter().map(|p| p.max(f64::MIN_POSITIVE).ln());
    Scores::from_rows(values.collect(), probabilities.n_classes())
}
