//! Means of the training targets, weighted by a window on the distance.

use etalon_core::{
    Classifier, Error, Groups, Labels, Learner, OwnedSamples, Progress, Result, Samples, Scores,
    argmax, sample_rows,
};
use etalon_metrics::simd::{dispatch, dot, level, sum_of};
use etalon_metrics::{Metric, map_distances};

use crate::Window;
use crate::bandwidth::check_bandwidths;
use crate::weights::{extremes, median};

/// The rows that are scored, and the bandwidths that are tried, to choose a bandwidth.
const MOST_SCORED: usize = 500;
const CANDIDATES: usize = 20;

/// The parameters of Nadaraya–Watson estimates: by default a Gaussian window on the Euclidean
/// distance, with the bandwidth of least held-out squared error.
///
/// The estimate at z is Σ K(d(z, xᵢ) / h) yᵢ / Σ K(d(z, xᵢ) / h), computed in `f64`.
#[derive(Debug, Clone, Default)]
pub struct NadarayaWatson {
    window: Window,
    metric: Metric,
    bandwidth: Option<f64>,
    progress: Progress,
}

impl NadarayaWatson {
    /// The default parameters.
    pub fn new() -> Self {
        Self::default()
    }

    /// The window.
    pub fn window(self, window: Window) -> Self {
        Self { window, ..self }
    }

    /// The distance.
    pub fn metric(self, metric: Metric) -> Self {
        Self { metric, ..self }
    }

    /// The bandwidth, in the units of the distance. Unless this is set, 20 values are tried on up
    /// to 500 rows, each left out in turn.
    pub fn bandwidth(self, bandwidth: f64) -> Self {
        Self { bandwidth: Some(bandwidth), ..self }
    }

    /// Where the choice of the bandwidth and held-out scoring report to.
    pub fn progress(self, progress: Progress) -> Self {
        Self { progress, ..self }
    }

    /// Fits a classifier.
    ///
    /// # Errors
    /// If the bandwidth is not finite and above 0, the rows, labels and metric do not suit each
    /// other, or the work is cancelled.
    pub fn fit(&self, x: Samples<'_>, labels: &Labels) -> Result<NadarayaWatsonClassifier> {
        x.check_training(labels.n_rows())?;
        let smoother = self.smoother(x, |row, weights| {
            let mut shares = class_shares(labels, weights);
            shares[labels.ids()[row]] -= 1.0;
            shares.iter().map(|miss| miss * miss).sum()
        })?;
        Ok(NadarayaWatsonClassifier { smoother, labels: labels.clone() })
    }

    /// Fits a regressor.
    ///
    /// # Errors
    /// As [`NadarayaWatson::fit`], and if a target is not finite.
    pub fn fit_regressor(&self, x: Samples<'_>, y: &[f64]) -> Result<NadarayaWatsonRegressor> {
        x.check_training(Samples::from_rows(y, 1)?.n_rows())?;
        let unit = y.iter().fold(f64::MIN_POSITIVE, |unit, y| y.abs().max(unit));
        let loss = |row: usize, weights: &[f64]| (mean(y, weights) / unit - y[row] / unit).powi(2);
        Ok(NadarayaWatsonRegressor { smoother: self.smoother(x, loss)?, targets: y.to_vec() })
    }

    /// `loss(row, weights)` judges the estimate that the other rows' weights give for a row.
    fn smoother(
        &self,
        x: Samples<'_>,
        loss: impl Fn(usize, &[f64]) -> f64 + Sync,
    ) -> Result<Smoother> {
        let mut smoother = Smoother {
            window: self.window,
            metric: self.metric.clone(),
            bandwidth: self.bandwidth.unwrap_or(1.0),
            rows: x.to_owned_samples(),
        };
        smoother.check(x.n_rows())?;
        if self.bandwidth.is_none() {
            smoother.bandwidth = self.choose_bandwidth(x, loss)?;
        }
        Ok(smoother)
    }

    fn choose_bandwidth(
        &self,
        x: Samples<'_>,
        loss: impl Fn(usize, &[f64]) -> f64 + Sync,
    ) -> Result<f64> {
        let scored = sample_rows(x.n_rows(), MOST_SCORED, 0);
        let queries = x.select(&scored);
        self.progress.start("choosing the bandwidth", 2 * scored.len());
        let ranges = map_distances(queries.view(), x, &self.metric, &self.progress, |_, row| {
            let apart = row.iter().copied().filter(|&distance| distance > 0.0);
            apart.clone().reduce(f64::min).zip(apart.reduce(f64::max))
        })?;
        let (nearest, farthest): (Vec<f64>, Vec<f64>) = ranges.into_iter().flatten().unzip();
        if nearest.is_empty() {
            // All rows are equal, so every bandwidth gives the same estimate on them.
            return Ok(1.0);
        }
        let widest = 2.0 * median(&farthest).min(f64::MAX / 2.0);
        let step = (median(&nearest) / 16.0 / widest).powf(1.0 / (CANDIDATES - 1) as f64);
        let candidates = Vec::from_iter((0..CANDIDATES).map(|i| widest * step.powi(i as i32)));
        check_bandwidths(&candidates)?;

        let losses = map_distances(queries.view(), x, &self.metric, &self.progress, |at, row| {
            row[scored[at]] = f64::INFINITY;
            let mut weights = Vec::new();
            Vec::from_iter(candidates.iter().map(|&bandwidth| {
                row.clone_into(&mut weights);
                // A row that is left without an answer costs more than any answer can.
                weigh(self.window, bandwidth, &mut weights).map_or(4.0, |w| loss(scored[at], w))
            }))
        })?;
        let merit = |candidate: usize| -losses.iter().map(|row| row[candidate]).sum::<f64>();
        Ok(candidates[argmax(&Vec::from_iter((0..CANDIDATES).map(merit)))])
    }
}

impl Learner for NadarayaWatson {
    fn learn(&self, x: Samples<'_>, labels: &Labels) -> Result<Box<dyn Classifier>> {
        Ok(Box::new(self.fit(x, labels)?))
    }

    /// With a fixed bandwidth, each row or group is left out in turn. Otherwise the bandwidth is
    /// chosen afresh on each of five folds.
    fn held_out(&self, x: Samples<'_>, labels: &Labels, groups: Option<&Groups>) -> Result<Scores> {
        let Some(bandwidth) = self.bandwidth else {
            return OnFolds(self).held_out(x, labels, groups);
        };
        self.fit(x, labels)?;
        let singly = Groups::new(&Vec::from_iter(0..x.n_rows()));
        let groups = groups.unwrap_or(&singly);
        groups.check_held_out(x.n_rows())?;
        let members = groups.rows_by_group();
        self.progress.start("scoring held-out rows", x.n_rows());
        let shares = map_distances(x, x, &self.metric, &self.progress, |row, distances| {
            members[groups.ids()[row]].iter().for_each(|&row| distances[row] = f64::INFINITY);
            weigh(self.window, bandwidth, distances).map(|weights| class_shares(labels, weights))
        })?;
        all_decided(shares, labels.n_classes())
    }
}

/// A learner with the default, refitting form of [`Learner::held_out`].
struct OnFolds<'a>(&'a NadarayaWatson);

impl Learner for OnFolds<'_> {
    fn learn(&self, x: Samples<'_>, labels: &Labels) -> Result<Box<dyn Classifier>> {
        self.0.learn(x, labels)
    }
}

/// What the classifier and the regressor share.
#[derive(Debug, Clone)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
struct Smoother {
    window: Window,
    metric: Metric,
    bandwidth: f64,
    rows: OwnedSamples,
}

impl Smoother {
    fn check(&self, n_targets: usize) -> Result<()> {
        check_bandwidths(&[self.bandwidth])?;
        self.rows.view().check_training(n_targets)?;
        self.map(self.rows.view().slice(0..1), |_| ()).map(drop)
    }

    /// What `estimate` makes of the training rows' weights, for each query that has any.
    fn map<T: Send>(
        &self,
        x: Samples<'_>,
        estimate: impl Fn(&[f64]) -> T + Sync,
    ) -> Result<Vec<Option<T>>> {
        map_distances(x, self.rows.view(), &self.metric, &Progress::new(), |_, distances| {
            weigh(self.window, self.bandwidth, distances).map(&estimate)
        })
    }
}

/// Turns distances into weights that sum to 1, unless no row is within reach.
fn weigh(window: Window, bandwidth: f64, distances: &mut [f64]) -> Option<&[f64]> {
    let nearest = extremes(distances).0;
    window.weigh(distances, nearest, bandwidth);
    let total = dispatch!(level(), _ => sum_of(distances, |weight| weight));
    dispatch!(level(), _ => distances.iter_mut().for_each(|weight| *weight /= total));
    (total > 0.0 && nearest.is_finite()).then_some(distances)
}

fn class_shares(labels: &Labels, weights: &[f64]) -> Vec<f64> {
    let mut shares = vec![0.0; labels.n_classes()];
    labels.ids().iter().zip(weights).for_each(|(&class, weight)| shares[class] += weight);
    shares
}

fn mean(targets: &[f64], weights: &[f64]) -> f64 {
    dispatch!(level(), _ => dot(targets, weights))
}

fn all_decided(shares: Vec<Option<Vec<f64>>>, n_classes: usize) -> Result<Scores> {
    match shares.iter().position(Option::is_none) {
        None => Scores::from_rows(shares.into_iter().flatten().flatten().collect(), n_classes),
        Some(row) => Err(Error::Data(format!(
            "no training row is within the window of row {row}; widen it, or call `decide`"
        ))),
    }
}

/// A fitted Nadaraya–Watson classifier. Its scores are the classes' shares of the weight.
///
/// A compact window may hold no training row. [`decide`](Self::decide) and
/// [`shares`](Self::shares) then give `None`, and the methods of [`Classifier`] an error.
#[derive(Debug, Clone)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(remote = "Self"))]
pub struct NadarayaWatsonClassifier {
    smoother: Smoother,
    labels: Labels,
}

etalon_core::checked_serde!(NadarayaWatsonClassifier);

impl NadarayaWatsonClassifier {
    #[cfg(feature = "serde")]
    fn check(&self) -> Result<()> {
        self.smoother.check(self.labels.n_rows())
    }

    /// The bandwidth, in the units of the distance.
    pub fn bandwidth(&self) -> f64 {
        self.smoother.bandwidth
    }

    /// For each row, the classes' shares of the weight in its window.
    ///
    /// # Errors
    /// If the rows do not suit the training rows or the metric.
    pub fn shares(&self, x: Samples<'_>) -> Result<Vec<Option<Vec<f64>>>> {
        self.smoother.map(x, |weights| class_shares(&self.labels, weights))
    }

    /// For each row, the class with the largest share.
    ///
    /// # Errors
    /// As [`shares`](Self::shares).
    pub fn decide(&self, x: Samples<'_>) -> Result<Vec<Option<usize>>> {
        self.smoother.map(x, |weights| argmax(&class_shares(&self.labels, weights)))
    }
}

impl Classifier for NadarayaWatsonClassifier {
    fn n_features(&self) -> usize {
        self.smoother.rows.view().n_features()
    }

    fn n_classes(&self) -> usize {
        self.labels.n_classes()
    }

    fn scores(&self, x: Samples<'_>) -> Result<Scores> {
        all_decided(self.shares(x)?, self.n_classes())
    }
}

/// A fitted Nadaraya–Watson regressor.
#[derive(Debug, Clone)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(remote = "Self"))]
pub struct NadarayaWatsonRegressor {
    smoother: Smoother,
    targets: Vec<f64>,
}

etalon_core::checked_serde!(NadarayaWatsonRegressor);

impl NadarayaWatsonRegressor {
    #[cfg(feature = "serde")]
    fn check(&self) -> Result<()> {
        self.smoother.check(Samples::from_rows(&self.targets, 1)?.n_rows())
    }

    /// The bandwidth, in the units of the distance.
    pub fn bandwidth(&self) -> f64 {
        self.smoother.bandwidth
    }

    /// Each row's estimate, or `None` where a compact window holds no training row.
    ///
    /// # Errors
    /// If the rows do not suit the training rows or the metric.
    pub fn predict(&self, x: Samples<'_>) -> Result<Vec<Option<f64>>> {
        self.smoother.map(x, |weights| mean(&self.targets, weights))
    }
}
