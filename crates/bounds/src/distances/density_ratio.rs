//! The classifier that compares the densities of an object's distances to each class.

use etalon_core::{Classifier, Error, Groups, Labels, Learner, Progress, Result, Samples, Scores};
use etalon_density::{Bandwidth, Univariate};
use etalon_metrics::Metric;

use super::DistanceLaw;
use super::law::check_distances;
use super::reference::Reference;
use super::scan::{Answer, Queries};
use crate::shares::shares;

/// Each class's share of Σ size × density at `t`, from one object's distances to the rows of each
/// class. All densities are Gaussian estimates with this one `bandwidth`; if it is 0, the shares
/// follow the sizes. An ESTIMATE, and meaningful only for small `t`.
///
/// # Errors
/// If there are no distances at all; a distance, the bandwidth or `t` is negative or not finite; or
/// `t` is over 1e154 bandwidths from every distance.
pub fn density_ratio_shares(by_class: &[&[f64]], bandwidth: f64, t: f64) -> Result<Vec<f64>> {
    Error::check_not_negative("the bandwidth", bandwidth)?;
    Error::check_not_negative("t", t)?;
    if by_class.iter().all(|distances| distances.is_empty()) {
        return Err(Error::Empty("distances"));
    }
    let ln_weight = |distances: &&[f64]| {
        check_distances(distances)?;
        let ln_size = (distances.len() as f64).ln();
        if distances.is_empty() || bandwidth == 0.0 {
            return Ok(ln_size);
        }
        Ok(ln_size + Univariate::gaussian(distances, Bandwidth::Fixed(bandwidth))?.log_density(t))
    };
    let ln_weights = by_class.iter().map(ln_weight).collect::<Result<Vec<_>>>()?;
    if !ln_weights.iter().any(|ln| ln.is_finite()) {
        return Err(Error::parameter("the bandwidth", "wide enough to reach t", bandwidth));
    }
    Ok(shares(&ln_weights))
}

/// The distance at which the classes' densities are compared.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub enum Radius {
    /// That of the nearest row.
    #[default]
    Nearest,
    /// 0, which makes a Parzen classifier with a bandwidth for each query.
    Zero,
}

/// The parameters of the density-ratio classifier: by default Euclidean, at the nearest distance.
///
/// Its scores are [`density_ratio_shares`], with the [bandwidth](DistanceLaw::bandwidth) of the
/// query's distances to all rows.
#[derive(Debug, Clone, Default)]
pub struct DensityRatio {
    metric: Metric,
    radius: Radius,
    progress: Progress,
}

impl DensityRatio {
    /// The default parameters.
    pub fn new() -> Self {
        Self::default()
    }

    /// The distance.
    pub fn metric(self, metric: Metric) -> Self {
        Self { metric, ..self }
    }

    /// Where the densities are compared.
    pub fn radius(self, radius: Radius) -> Self {
        Self { radius, ..self }
    }

    /// Where held-out scoring reports to.
    pub fn progress(self, progress: Progress) -> Self {
        Self { progress, ..self }
    }

    /// Copies the training rows.
    ///
    /// # Errors
    /// If there are no rows, or the rows, labels and metric do not suit each other.
    pub fn fit(&self, x: Samples<'_>, labels: &Labels) -> Result<DensityRatioModel> {
        let training = Reference::new(x, labels, &self.metric)?;
        Ok(DensityRatioModel { radius: self.radius, training })
    }
}

impl Learner for DensityRatio {
    fn learn(&self, x: Samples<'_>, labels: &Labels) -> Result<Box<dyn Classifier>> {
        Ok(Box::new(self.fit(x, labels)?))
    }

    fn held_out(&self, x: Samples<'_>, labels: &Labels, groups: Option<&Groups>) -> Result<Scores> {
        self.fit(x, labels)?.all_shares(Queries::HeldOut(groups), &self.progress)
    }
}

/// A fitted density-ratio classifier.
#[derive(Debug, Clone)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct DensityRatioModel {
    radius: Radius,
    training: Reference,
}

impl DensityRatioModel {
    fn all_shares(&self, queries: Queries<'_>, progress: &Progress) -> Result<Scores> {
        let rows = self.training.map(queries, progress, &|_, distances| {
            let pooled = DistanceLaw::new(distances.all())?;
            let t = match self.radius {
                Radius::Nearest => pooled.summary.least,
                Radius::Zero => 0.0,
            };
            let by_class = Vec::from_iter(distances.by_class());
            let value = density_ratio_shares(&by_class, pooled.bandwidth(), t)?;
            Ok(Answer { value, finest_length: pooled.bandwidth() })
        })?;
        Scores::from_rows(rows.concat(), self.n_classes())
    }
}

impl Classifier for DensityRatioModel {
    fn n_features(&self) -> usize {
        self.training.n_features()
    }

    fn n_classes(&self) -> usize {
        self.training.labels().n_classes()
    }

    fn scores(&self, x: Samples<'_>) -> Result<Scores> {
        self.all_shares(Queries::New(x), &Progress::new())
    }
}
