//! The classifier that compares an object's stabilities as a member of each class.

use etalon_core::{Classifier, Groups, Labels, Learner, Progress, Result, Samples, Scores};
use etalon_metrics::Metric;

use super::object::Object;
use super::scan::Queries;
use super::{Bound, Stability, StabilityModel, Tail};
use crate::normalised_log_odds;
use crate::shares::shares;

/// The parameters of the normaliser: by default 1 Euclidean neighbour and the unimodal bound.
///
/// Its scores are [normalised shares](crate::normalised_shares): an ESTIMATE, and not calibrated.
#[derive(Debug, Clone)]
pub struct Normaliser(Stability);

impl Default for Normaliser {
    fn default() -> Self {
        Self(Stability::new().k(1).tail(Bound::Unimodal))
    }
}

impl Normaliser {
    /// The default parameters.
    pub fn new() -> Self {
        Self::default()
    }

    /// The number of neighbours that vote.
    pub fn k(self, k: usize) -> Self {
        Self(self.0.k(k))
    }

    /// The distance.
    pub fn metric(self, metric: Metric) -> Self {
        Self(self.0.metric(metric))
    }

    /// How the classes' tails are modelled.
    pub fn tail(self, tail: impl Into<Tail>) -> Self {
        Self(self.0.tail(tail))
    }

    /// Where held-out scoring reports to.
    pub fn progress(self, progress: Progress) -> Self {
        Self(self.0.progress(progress))
    }

    /// Copies the training rows.
    ///
    /// # Errors
    /// As [`Stability::fit`].
    pub fn fit(&self, x: Samples<'_>, labels: &Labels) -> Result<NormaliserModel> {
        self.0.fit(x, labels).map(NormaliserModel)
    }

    /// The log-odds of each row's own class, among the other rows or those outside its group. Low
    /// means suspect.
    ///
    /// # Errors
    /// As [`Stability::leave_one_out`].
    pub fn held_out_log_odds(
        &self,
        x: Samples<'_>,
        labels: &Labels,
        groups: Option<&Groups>,
    ) -> Result<Vec<f64>> {
        self.fit(x, labels)?.all_log_odds(Queries::HeldOut(groups), labels.ids(), &self.0.progress)
    }
}

impl Learner for Normaliser {
    fn learn(&self, x: Samples<'_>, labels: &Labels) -> Result<Box<dyn Classifier>> {
        Ok(Box::new(self.fit(x, labels)?))
    }

    fn held_out(&self, x: Samples<'_>, labels: &Labels, groups: Option<&Groups>) -> Result<Scores> {
        self.fit(x, labels)?.all_shares(Queries::HeldOut(groups), &self.0.progress)
    }
}

/// A fitted normaliser. A class without rows has a share of 0.
#[derive(Debug, Clone)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(transparent))]
pub struct NormaliserModel(StabilityModel);

impl NormaliserModel {
    /// The [log-odds](normalised_log_odds) of the class that `classes` gives each row.
    ///
    /// # Errors
    /// As [`StabilityModel::assess`].
    pub fn log_odds(&self, x: Samples<'_>, classes: &[usize]) -> Result<Vec<f64>> {
        self.0.check_classes(x, classes)?;
        self.all_log_odds(Queries::New(x), classes, &Progress::new())
    }

    fn all_log_odds(
        &self,
        queries: Queries<'_>,
        classes: &[usize],
        progress: &Progress,
    ) -> Result<Vec<f64>> {
        self.0.map(queries, progress, |row, object| {
            normalised_log_odds(&self.ln_weights(object)?, classes[row])
        })
    }

    fn all_shares(&self, queries: Queries<'_>, progress: &Progress) -> Result<Scores> {
        let rows =
            self.0.map(queries, progress, |_, object| Ok(shares(&self.ln_weights(object)?)))?;
        Scores::from_rows(rows.concat(), self.n_classes())
    }

    /// Each class's ln Q. Where every Q is 0, the classes that have rows weigh the same instead.
    fn ln_weights(&self, object: &mut Object<'_>) -> Result<Vec<f64>> {
        let (classes, StabilityModel { k, tail, .. }) = (0..self.n_classes(), &self.0);
        let each = classes.clone().map(|class| object.ln_stability(class, *k, *tail));
        let ln_stabilities = each.collect::<Result<Vec<_>>>()?;
        if ln_stabilities.iter().any(|ln| ln.is_finite()) {
            return Ok(ln_stabilities);
        }
        Ok(classes.map(|class| f64::from(object.has_rows_of(class)).ln()).collect())
    }
}

impl Classifier for NormaliserModel {
    fn n_features(&self) -> usize {
        self.0.training.n_features()
    }

    fn n_classes(&self) -> usize {
        self.0.training.labels().n_classes()
    }

    fn scores(&self, x: Samples<'_>) -> Result<Scores> {
        self.all_shares(Queries::New(x), &Progress::new())
    }
}
