//! The k-nearest-neighbour classifier.

mod complete;
mod leave_one_out;
mod odds;
mod shortcuts;
mod votes;

use etalon_core::{
    ClassWeights, Classifier, Copies, Error, Groups, Labels, Learner, OwnedSamples, Progress,
    Result, RowKey, Samples, Scores,
};

use crate::search::{Queries, Want};
use crate::{Index, Metric};
pub use complete::{CompleteCrossValidation, LearningCurve};
pub use leave_one_out::LeaveOneOut;
pub use shortcuts::SampledError;
pub use votes::Weights;
use votes::{Tally, ballots};

/// The parameters of a k-NN classifier: by default 5 Euclidean neighbours with equal votes.
///
/// Rows that tie at the k-th distance share the remaining votes equally, so the order of the
/// training rows does not matter. A tie in votes goes to the lowest class.
#[derive(Debug, Clone)]
pub struct Knn {
    k: usize,
    metric: Metric,
    weights: Weights,
    class_weights: ClassWeights,
    progress: Progress,
}

impl Default for Knn {
    fn default() -> Self {
        Self {
            k: 5,
            metric: Metric::default(),
            weights: Weights::default(),
            class_weights: ClassWeights::default(),
            progress: Progress::new(),
        }
    }
}

impl Knn {
    /// The default parameters.
    pub fn new() -> Self {
        Self::default()
    }

    /// The number of neighbours that vote.
    pub fn k(self, k: usize) -> Self {
        Self { k, ..self }
    }

    /// The distance.
    pub fn metric(self, metric: Metric) -> Self {
        Self { metric, ..self }
    }

    /// How a neighbour's distance weighs its vote.
    pub fn weights(self, weights: Weights) -> Self {
        Self { weights, ..self }
    }

    /// How a neighbour's class weighs its vote. Each weight must be above 0.
    pub fn class_weights(self, class_weights: ClassWeights) -> Self {
        Self { class_weights, ..self }
    }

    /// Where [`Knn::leave_one_out`] reports to.
    pub fn progress(self, progress: Progress) -> Self {
        Self { progress, ..self }
    }

    /// Copies and indexes the training rows.
    ///
    /// # Errors
    /// If k is 0 or above the number of rows, or the rows, labels, weights and metric do not suit
    /// each other.
    pub fn fit(&self, x: Samples<'_>, labels: &Labels) -> Result<KnnModel> {
        KnnModel::try_from(Saved {
            k: self.k,
            metric: self.metric.clone(),
            weights: self.weights,
            class_weights: self.class_weights.resolve(labels)?,
            rows: x.to_owned_samples(),
            labels: labels.clone(),
        })
    }

    /// Searches once for the k neighbours of each row among the others, or outside its group,
    /// which settles the held-out votes for that k and every smaller one.
    ///
    /// # Errors
    /// As [`Knn::fit`], counting the rows that remain; and if the search is cancelled.
    pub fn leave_one_out(
        &self,
        x: Samples<'_>,
        labels: &Labels,
        groups: Option<&Groups>,
    ) -> Result<LeaveOneOut> {
        x.check_training(labels.n_rows())?;
        groups.iter().try_for_each(|groups| groups.check_held_out(x.n_rows()))?;
        // Copies that share their class and group get the same votes, and each ties with all.
        let key = |row| (RowKey::new(x, row), labels.ids()[row], groups.map(|all| all.ids()[row]));
        let Some(copies) = Copies::if_many(x.n_rows(), key) else {
            return self.hold_out(x, labels, Queries::HeldOut(groups));
        };
        let firsts = self.hold_out(x, labels, Queries::Sampled(&copies.firsts, groups))?;
        let lists = firsts.lists.select(&copies.kinds).into();
        Ok(LeaveOneOut { lists, labels: labels.clone(), ..firsts })
    }

    fn hold_out(
        &self,
        x: Samples<'_>,
        labels: &Labels,
        queries: Queries<'_>,
    ) -> Result<LeaveOneOut> {
        x.check_training(labels.n_rows())?;
        let class_weights = self.class_weights.resolve(labels)?;
        check_class_weights(&class_weights, labels)?;
        let index = Index::new(x, &self.metric)?.progress(self.progress.clone());
        let lists = index.search(queries, Want::Nearest(self.k), &|found, out| {
            ballots(found, labels, out);
        })?;
        let labels = if let Queries::Sampled(rows, _) = queries {
            labels.select(rows)
        } else {
            labels.clone()
        };
        let (max_k, weights) = (self.k, self.weights);
        Ok(LeaveOneOut { lists: lists.into(), labels, max_k, weights, class_weights })
    }
}

fn check_class_weights(weights: &[f64], labels: &Labels) -> Result<()> {
    Error::check_count("class weights", labels.n_classes(), weights.len())?;
    weights.iter().try_for_each(|&weight| Error::check_positive("a class weight", weight))
}

impl Learner for Knn {
    fn learn(&self, x: Samples<'_>, labels: &Labels) -> Result<Box<dyn Classifier>> {
        Ok(Box::new(self.fit(x, labels)?))
    }

    fn held_out(&self, x: Samples<'_>, labels: &Labels, groups: Option<&Groups>) -> Result<Scores> {
        self.leave_one_out(x, labels, groups)?.scores(self.k)
    }
}

/// A fitted k-NN classifier. Its scores are the classes' shares of the votes.
#[derive(Debug, Clone)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(try_from = "Saved", into = "Saved"))]
pub struct KnnModel {
    saved: Saved,
    index: Index<'static>,
}

/// All of a model but its index.
#[derive(Debug, Clone)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
struct Saved {
    k: usize,
    metric: Metric,
    weights: Weights,
    class_weights: Vec<f64>,
    rows: OwnedSamples,
    labels: Labels,
}

impl TryFrom<Saved> for KnnModel {
    type Error = Error;

    fn try_from(saved: Saved) -> Result<Self> {
        let rows = saved.rows.view();
        rows.check_training(saved.labels.n_rows())?;
        check_class_weights(&saved.class_weights, &saved.labels)?;
        Want::Nearest(saved.k).check(rows.n_rows())?;
        Ok(Self { index: Index::owning(saved.rows.clone(), &saved.metric)?, saved })
    }
}

impl From<KnnModel> for Saved {
    fn from(model: KnnModel) -> Self {
        model.saved
    }
}

impl KnnModel {
    /// The number of neighbours that vote.
    pub fn k(&self) -> usize {
        self.saved.k
    }

    /// The distance.
    pub fn metric(&self) -> &Metric {
        &self.saved.metric
    }

    /// How a neighbour's distance weighs its vote.
    pub fn weights(&self) -> Weights {
        self.saved.weights
    }

    /// The training rows, ready to be searched.
    pub fn index(&self) -> &Index<'static> {
        &self.index
    }

    /// Keeps what `keep` makes of each query's votes.
    fn vote<T: Clone + Send>(
        &self,
        x: Samples<'_>,
        keep: impl Fn(&Tally<'_>, &mut Vec<T>) + Sync,
    ) -> Result<Vec<T>> {
        let Saved { k, weights, class_weights, labels, .. } = &self.saved;
        let kept = self.index.search(Queries::New(x), Want::Nearest(*k), &|found, out| {
            let mut cast = Vec::with_capacity(found.len());
            ballots(found, labels, &mut cast);
            let mut tally = Tally::new(&cast, *weights, class_weights);
            tally.count_to(*k);
            keep(&tally, out);
        });
        Ok(kept?.items)
    }
}

impl Classifier for KnnModel {
    fn n_features(&self) -> usize {
        self.saved.rows.view().n_features()
    }

    fn n_classes(&self) -> usize {
        self.saved.labels.n_classes()
    }

    fn scores(&self, x: Samples<'_>) -> Result<Scores> {
        let shares = self.vote(x, |tally, out| {
            let start = out.len();
            out.resize(start + self.n_classes(), 0.0);
            tally.write_shares(&mut out[start..]);
        });
        Scores::from_rows(shares?, self.n_classes())
    }

    fn predict(&self, x: Samples<'_>) -> Result<Vec<usize>> {
        self.vote(x, |tally, out| out.push(tally.leader()))
    }
}
