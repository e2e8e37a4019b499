//! The margin and the stability of objects under a k-NN vote.

use etalon_core::{Error, Groups, Labels, Progress, Result, Samples};
use etalon_metrics::Metric;

use super::object::Object;
use super::reference::Reference;
use super::scan::Queries;
use super::{DistanceLaw, Status, Tail};
use crate::substitution::check_k;

/// How firmly one object belongs to one class.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Assessment {
    /// An ESTIMATE from 0 to 1, and the default score: far / (far + own), where own is the mean
    /// distance to the class's 3 nearest rows and far is the least such mean of another class.
    /// Below 1/2 another class is nearer. It is 0 if the class has no rows, and otherwise 1 if no
    /// other class has.
    pub margin: f64,
    /// The logarithm of [`Assessment::stability`]. It still ranks objects where that rounds to 0
    /// or 1, and may be −∞.
    pub ln_stability: f64,
    /// What the stability is worth.
    pub status: Status,
}

impl Assessment {
    /// The chance that the class keeps a majority of the k votes if its own rows stay and the other
    /// classes are drawn afresh. With a [`Bound`](super::Bound) as the tail it is a floor on that
    /// chance, as far as [`Assessment::status`] says.
    pub fn stability(&self) -> f64 {
        self.ln_stability.exp()
    }
}

/// The parameters of an [`Assessment`]: by default 5 Euclidean neighbours and Cantelli's bound.
#[derive(Debug, Clone)]
pub struct Stability {
    k: usize,
    metric: Metric,
    tail: Tail,
    pub(super) progress: Progress,
}

impl Default for Stability {
    fn default() -> Self {
        Self { k: 5, metric: Metric::default(), tail: Tail::default(), progress: Progress::new() }
    }
}

impl Stability {
    /// The default parameters.
    pub fn new() -> Self {
        Self::default()
    }

    /// The number of neighbours that vote, each with the same weight.
    pub fn k(self, k: usize) -> Self {
        Self { k, ..self }
    }

    /// The distance.
    pub fn metric(self, metric: Metric) -> Self {
        Self { metric, ..self }
    }

    /// How the other classes' tails are modelled: a [`Bound`](super::Bound) or an
    /// [`Estimate`](super::Estimate).
    pub fn tail(self, tail: impl Into<Tail>) -> Self {
        Self { tail: tail.into(), ..self }
    }

    /// Where [`Stability::leave_one_out`] reports to.
    pub fn progress(self, progress: Progress) -> Self {
        Self { progress, ..self }
    }

    /// Copies the training rows.
    ///
    /// # Errors
    /// If k is 0, above 20,000 or above the number of rows, or the rows, labels and metric do not
    /// suit each other.
    pub fn fit(&self, x: Samples<'_>, labels: &Labels) -> Result<StabilityModel> {
        let training = Reference::new(x, labels, &self.metric)?;
        let model = StabilityModel { k: self.k, tail: self.tail, training };
        model.check()?;
        Ok(model)
    }

    /// Assesses each row as a member of its own class, among the other rows or those outside its
    /// group.
    ///
    /// # Errors
    /// As [`Stability::fit`], counting the rows that remain; and if the work is cancelled.
    pub fn leave_one_out(
        &self,
        x: Samples<'_>,
        labels: &Labels,
        groups: Option<&Groups>,
    ) -> Result<Vec<Assessment>> {
        self.fit(x, labels)?.assess_all(Queries::HeldOut(groups), labels.ids(), &self.progress)
    }
}

/// Training rows, ready to assess new rows.
#[derive(Debug, Clone)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(remote = "Self"))]
pub struct StabilityModel {
    pub(super) k: usize,
    pub(super) tail: Tail,
    pub(super) training: Reference,
}

etalon_core::checked_serde!(StabilityModel);

impl StabilityModel {
    /// Assesses each row of `x` as a member of the class that `classes` gives it, such as the one
    /// that any model predicted.
    ///
    /// # Errors
    /// If the rows do not suit the training rows or the metric, a distance overflows, or there is
    /// not one known class per row.
    pub fn assess(&self, x: Samples<'_>, classes: &[usize]) -> Result<Vec<Assessment>> {
        self.check_classes(x, classes)?;
        self.assess_all(Queries::New(x), classes, &Progress::new())
    }

    fn assess_all(
        &self,
        queries: Queries<'_>,
        classes: &[usize],
        progress: &Progress,
    ) -> Result<Vec<Assessment>> {
        self.map(queries, progress, |row, object| {
            let class = classes[row];
            let smallest_rival = object.rivals(class).map(DistanceLaw::size).min();
            Ok(Assessment {
                margin: object.margin(class),
                ln_stability: object.ln_stability(class, self.k, self.tail)?,
                status: self.tail.status(smallest_rival.unwrap_or(usize::MAX)),
            })
        })
    }

    pub(super) fn map<T: Send>(
        &self,
        queries: Queries<'_>,
        progress: &Progress,
        each: impl Fn(usize, &mut Object<'_>) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        self.check_voters(self.training.n_available(queries)?)?;
        self.training.map(queries, progress, &|row, distances| {
            let mut object = Object::new(distances);
            each(row, &mut object).map(|value| object.answer(value))
        })
    }

    pub(super) fn check_classes(&self, x: Samples<'_>, classes: &[usize]) -> Result<()> {
        Error::check_count("classes, one per row", x.n_rows(), classes.len())?;
        Labels::new(classes, self.training.labels().n_classes()).map(drop)
    }

    fn check(&self) -> Result<()> {
        check_k(self.k)?;
        self.check_voters(self.training.labels().n_rows())
    }

    fn check_voters(&self, available: usize) -> Result<()> {
        if self.k > available {
            let limit = format_args!("at most the {available} rows that can vote");
            return Err(Error::parameter("k", limit, self.k));
        }
        Ok(())
    }
}
