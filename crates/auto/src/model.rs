//! The complete model: from a table's columns to probabilities and promises.

use std::path::Path;

use etalon_confidence::{Basis, Blend, ErrorEstimate, Promises, Shift, ShiftTest};
use etalon_core::{Classifier, Error as CoreError, Groups, Labels, Samples, Scores, Table};
use etalon_metrics::Metric;
use etalon_table::Encoding;
use serde::{Deserialize, Serialize};

use crate::guard::Guard;
use crate::member::{Machine, Member, Rows, logarithms};
use crate::{Error, Predictions, Result, file, leaks};

/// A fitted model with all that it takes to answer a table: the encoding, the class names, the
/// calibrated methods, the promises and the reference sample for the shift check.
///
/// As a [`Classifier`] it takes samples of the training table's columns, which must all be numeric,
/// and its scores are probabilities.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(remote = "Self")]
pub struct Model {
    pub(crate) label: String,
    pub(crate) classes: Vec<String>,
    /// Every column that was offered, including those that the encoding leaves out.
    pub(crate) offered: Vec<String>,
    pub(crate) encoding: Encoding,
    pub(crate) members: Vec<Member>,
    /// Absent if there is one member.
    pub(crate) blend: Option<Blend>,
    pub(crate) held_out_error: ErrorEstimate,
    pub(crate) promises: Promises,
    pub(crate) guard: Guard,
}

etalon_core::checked_serde!(always Model);

impl Model {
    /// Reads a model file.
    ///
    /// # Errors
    /// If the file cannot be read, is damaged, is no model, or is of a newer format.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        file::load(path.as_ref(), file::MODEL)
    }

    /// Writes a model file. If that fails, a file that was there stays as it was.
    ///
    /// # Errors
    /// If the file cannot be written, or the model uses a custom metric or kernel.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        file::save(path.as_ref(), file::MODEL, self)
    }

    fn check(&self) -> Result<(), CoreError> {
        let n_classes = self.classes.len();
        let n_members = self.blend.as_ref().map_or(1, |blend| blend.members().len());
        CoreError::check_count("members", n_members, self.members.len())?;
        CoreError::check_count("classes", n_classes, self.promises.n_classes())?;
        CoreError::check_count(
            "classes",
            n_classes,
            self.blend.as_ref().map_or(n_classes, Blend::n_classes),
        )?;
        self.guard.rows().check_features(self.encoding.n_features())?;
        self.members
            .iter()
            .try_for_each(|member| member.check(self.encoding.n_features(), n_classes))
    }

    /// The name of the training table's column of classes.
    pub fn label(&self) -> &str {
        &self.label
    }

    /// The classes' names.
    pub fn classes(&self) -> &[String] {
        &self.classes
    }

    /// The columns that it reads, and how.
    pub fn encoding(&self) -> &Encoding {
        &self.encoding
    }

    /// Each method in words, with its share of the blend.
    pub fn methods(&self) -> Vec<(&str, f64)> {
        let weights = match &self.blend {
            None => vec![1.0],
            Some(blend) => blend.members().iter().map(|member| member.weight).collect(),
        };
        let total: f64 = weights.iter().sum();
        let share =
            |weight: f64| if total > 0.0 { weight / total } else { 1.0 / weights.len() as f64 };
        self.members
            .iter()
            .zip(&weights)
            .map(|(m, &weight)| (&*m.description, share(weight)))
            .collect()
    }

    /// The cross-validated error on the training rows, including the choices that were made.
    pub fn held_out_error(&self) -> ErrorEstimate {
        self.held_out_error
    }

    /// What it can promise, and on which basis.
    pub fn promises(&self) -> &Promises {
        &self.promises
    }

    /// At most how many training rows can be read out of it, in encoded form.
    pub fn n_rows_held(&self) -> usize {
        let held: usize = self.members.iter().map(Member::n_rows_held).sum();
        (held + self.guard.rows().n_rows()).min(self.held_out_error.rows())
    }

    /// The metric and k by which rows are compared in an explanation.
    pub(crate) fn neighbourhood(&self) -> (Metric, Option<usize>) {
        match &self.members[..] {
            [Member { machine: Machine::Knn(knn), .. }] => (knn.metric().clone(), Some(knn.k())),
            _ => (Metric::Euclidean, None),
        }
    }

    /// Each row's probabilities and novelty. A row's numbers do not depend on the other rows.
    ///
    /// # Errors
    /// If the table lacks a column, or a cell does not suit the model.
    pub fn predict_table(&self, table: &Table) -> Result<Predictions> {
        let predict = || {
            let x = self.encoding.transform(table)?;
            let probabilities = self.probabilities(Rows { table, x: x.view() })?;
            let distances = self.guard.distances(x.view())?;
            Ok(Predictions {
                probabilities,
                typicality: self.guard.novelty().p_values(&distances)?,
                distances,
            })
        };
        predict().map_err(|error| Error::encoded(error, &self.encoding))
    }

    pub(crate) fn table_probabilities(&self, table: &Table) -> Result<Scores, CoreError> {
        self.probabilities(Rows { table, x: self.encoding.transform(table)?.view() })
    }

    fn probabilities(&self, rows: Rows<'_>) -> Result<Scores, CoreError> {
        let Some(blend) = &self.blend else { return self.members[0].probabilities(rows) };
        let scores = self.members.iter().map(|member| logarithms(&member.probabilities(rows)?));
        blend.probabilities(&scores.collect::<Result<Vec<_>, _>>()?)
    }

    /// Judges whether a batch lies away from the training data.
    ///
    /// # Errors
    /// If a distance is negative or NaN.
    pub fn shift(&self, batch: &Predictions) -> Result<Shift> {
        Ok(self.guard.novelty().shift(&batch.distances)?)
    }

    /// As [`Model::shift`], for a batch that comes in parts: add each one's
    /// [`Predictions::distances`].
    pub fn shift_test(&self) -> ShiftTest<'_> {
        self.guard.novelty().shift_test()
    }

    /// Whether far more of `other`'s rows are copies of `training` rows than those are of each
    /// other. Such rows are no fresh sample, and must not go to [`Model::calibrate`].
    ///
    /// # Errors
    /// If a table does not suit the model.
    pub fn repeats_training(&self, training: &Table, other: &Table) -> Result<bool> {
        let (training, other) =
            (self.encoding.transform(training)?, self.encoding.transform(other)?);
        Ok(leaks::repeats(training.view(), other.view()))
    }

    /// Bases the promises on labelled rows that played no part in fitting, which makes them exact.
    /// The probabilities stay as they are.
    ///
    /// # Errors
    /// If there are no rows, or the labels or groups do not match them.
    pub fn calibrate(
        &mut self,
        unseen: &Predictions,
        labels: &Labels,
        groups: Option<&Groups>,
    ) -> Result<()> {
        CoreError::check_count("classes", self.classes.len(), labels.n_classes())?;
        self.promises = Promises::fit(&unseen.probabilities, labels, groups, Basis::Exact)?;
        Ok(())
    }
}

impl Classifier for Model {
    fn n_features(&self) -> usize {
        self.offered.len()
    }

    fn n_classes(&self) -> usize {
        self.classes.len()
    }

    fn scores(&self, x: Samples<'_>) -> Result<Scores, CoreError> {
        self.table_probabilities(&Table::from_samples(x, &self.offered)?)
    }
}
