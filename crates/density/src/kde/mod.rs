//! The kernel density estimate in any number of dimensions.

mod evaluate;
mod likelihood;
mod shape;

use etalon_core::{Error, OwnedSamples, Progress, Result, Samples, seeded_rng};
use rand_distr::Distribution;
use rand_distr::weighted::WeightedIndex;

use crate::bandwidth::check_bandwidths;
use crate::weights::Shares;
use crate::{Bandwidth, Univariate, Window};
pub use evaluate::Estimate;
use evaluate::{Accuracy, Evaluator};
use shape::Geometry;
pub use shape::Shape;

/// The parameters of a kernel density estimate: by default a Gaussian window shaped like the
/// rows' covariance, with Scott's bandwidth, as in SciPy.
#[derive(Debug, Clone, Default)]
pub struct Kde {
    window: Window,
    bandwidth: Bandwidth,
    shape: Option<Shape>,
    weights: Option<Vec<f64>>,
    double_precision: bool,
    progress: Progress,
}

impl Kde {
    /// The default parameters.
    pub fn new() -> Self {
        Self::default()
    }

    /// The window.
    pub fn window(self, window: Window) -> Self {
        Self { window, ..self }
    }

    /// The bandwidth, as a number or a rule.
    pub fn bandwidth(self, bandwidth: impl Into<Bandwidth>) -> Self {
        Self { bandwidth: bandwidth.into(), ..self }
    }

    /// The window's shape. Unless this is set, it is spherical for a fixed bandwidth, as in
    /// scikit-learn, and full for a rule.
    pub fn shape(self, shape: Shape) -> Self {
        Self { shape: Some(shape), ..self }
    }

    /// One weight per row, at least 0. Rows of weight 0 are dropped.
    pub fn weights(self, weights: impl Into<Vec<f64>>) -> Self {
        Self { weights: Some(weights.into()), ..self }
    }

    /// Computes everything in `f64`. Otherwise a Gaussian window on many unweighted rows uses
    /// `f32` terms for the queries where they give the log density to about 1e-5.
    pub fn double_precision(self, double_precision: bool) -> Self {
        Self { double_precision, ..self }
    }

    /// Where the search for [`Bandwidth::LeaveOneOut`] reports to.
    pub fn progress(self, progress: Progress) -> Self {
        Self { progress, ..self }
    }

    /// Copies the rows, and settles the shape and the bandwidth.
    ///
    /// # Errors
    /// If there are no rows, the weights or the bandwidth are out of range, the rule does not suit
    /// the rows, or the search is cancelled.
    pub fn fit(&self, x: Samples<'_>) -> Result<KdeModel> {
        let shares = Shares::new(x.n_rows(), self.weights.as_deref())?;
        let kept = Vec::from_iter((0..x.n_rows()).filter(|&row| shares.of(row) > 0.0));
        let fixed = matches!(self.bandwidth, Bandwidth::Fixed(_));
        let mut model = KdeModel::try_from(Saved {
            window: self.window,
            shape: self.shape.unwrap_or(if fixed { Shape::Spherical } else { Shape::Full }),
            bandwidth: 1.0,
            double_precision: self.double_precision,
            rows: x.select(&kept),
            weights: self.weights.as_ref().map(|all| kept.iter().map(|&row| all[row]).collect()),
        })?;
        let (evaluator, spread) = (&model.evaluator, model.geometry.spread);
        let bandwidth = match self.bandwidth {
            Bandwidth::LeaveOneOut => likelihood::search(evaluator, spread, &self.progress)?,
            Bandwidth::RuleOfThumb => model.univariate_by(Bandwidth::RuleOfThumb)?.bandwidth(),
            rule => rule.apply(self.window, spread, shares.effective_rows(), x.n_features()),
        };
        check_bandwidths(&[bandwidth])?;
        model.saved.bandwidth = bandwidth;
        Ok(model)
    }
}

/// A fitted kernel density estimate. It holds the training rows.
#[derive(Debug, Clone)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(try_from = "Saved", into = "Saved"))]
pub struct KdeModel {
    saved: Saved,
    geometry: Geometry,
    evaluator: Evaluator,
}

/// All of a model that cannot be computed again.
#[derive(Debug, Clone)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
struct Saved {
    window: Window,
    shape: Shape,
    bandwidth: f64,
    double_precision: bool,
    rows: OwnedSamples,
    weights: Option<Vec<f64>>,
}

impl TryFrom<Saved> for KdeModel {
    type Error = Error;

    fn try_from(saved: Saved) -> Result<Self> {
        check_bandwidths(&[saved.bandwidth])?;
        let x = saved.rows.view();
        let shares = Shares::new(x.n_rows(), saved.weights.as_deref())?;
        let geometry = Geometry::fit(saved.shape, x, &shares)?;
        let rows = geometry.map(x)?.unwrap_or_else(|| saved.rows.clone());
        let evaluator = Evaluator::new(rows, shares, saved.window, saved.double_precision)?;
        Ok(Self { saved, geometry, evaluator })
    }
}

impl From<KdeModel> for Saved {
    fn from(model: KdeModel) -> Self {
        model.saved
    }
}

impl KdeModel {
    /// The number of features that a row must have.
    pub fn n_features(&self) -> usize {
        self.saved.rows.view().n_features()
    }

    /// The bandwidth, in the units of the features.
    pub fn bandwidth(&self) -> f64 {
        self.saved.bandwidth
    }

    /// The natural logarithm of the density at each row. It stays accurate where the density
    /// itself underflows, and is −∞ where no compact window reaches.
    ///
    /// # Errors
    /// If the rows have the wrong number of features, or overflow when they are reshaped.
    pub fn log_density(&self, x: Samples<'_>) -> Result<Vec<f64>> {
        Ok(self.estimates(x)?.iter().map(|estimate| estimate.log_density).collect())
    }

    /// The log density at each row, with its variance.
    ///
    /// # Errors
    /// As [`KdeModel::log_density`].
    pub fn estimates(&self, x: Samples<'_>) -> Result<Vec<Estimate>> {
        self.evaluate(x, &[self.bandwidth()], Accuracy::Absolute)
    }

    /// The estimates at each of `bandwidths` in place of the model's own, from one pass over the
    /// pairs. The result is row-major: rows by bandwidths. A [`ladder`](crate::ladder) is fastest.
    ///
    /// Without [`Kde::double_precision`], the rounding error of these log densities grows with the
    /// distance d to the nearest row: it is typically 1e-6 × (1 + d² / h²).
    ///
    /// # Errors
    /// As [`KdeModel::log_density`], and unless there are bandwidths, all finite and above 0.
    pub fn family(&self, x: Samples<'_>, bandwidths: &[f64]) -> Result<Vec<Estimate>> {
        self.evaluate(x, bandwidths, Accuracy::Relative)
    }

    fn evaluate(
        &self,
        x: Samples<'_>,
        bandwidths: &[f64],
        accuracy: Accuracy,
    ) -> Result<Vec<Estimate>> {
        x.check_features(self.n_features())?;
        check_bandwidths(bandwidths)?;
        let mapped = self.geometry.map(x)?;
        let queries = mapped.as_ref().map_or(x, OwnedSamples::view);
        self.evaluator.estimates(queries, bandwidths, accuracy, None, &Progress::new())
    }

    /// Draws `count` rows from the density.
    ///
    /// # Errors
    /// If the draws do not fit in memory, or one overflows.
    pub fn sample(&self, count: usize, seed: u64) -> Result<OwnedSamples> {
        let (rows, width) = (self.saved.rows.view(), self.n_features());
        let mut values = Vec::new();
        (values.try_reserve_exact(count.saturating_mul(width)))
            .map_err(|_| Error::Data(format!("{count} draws do not fit in memory")))?;
        let shares = (0..rows.n_rows()).map(|row| self.evaluator.shares.of(row));
        let pick = WeightedIndex::new(shares).map_err(|error| Error::Data(error.to_string()))?;
        let (mut rng, mut step, mut scratch) = (seeded_rng(seed), vec![0.0; width], Vec::new());
        for _ in 0..count {
            self.saved.window.draw(&mut rng, &mut step)?;
            self.geometry.unmap(&mut step);
            let row = rows.row(pick.sample(&mut rng), &mut scratch);
            values.extend(row.iter().zip(&step).map(|(at, step)| at + step * self.bandwidth()));
        }
        OwnedSamples::from_rows(values, width)
    }

    /// The same density with a distribution function, a mode and a fast grid.
    ///
    /// # Errors
    /// Unless there is exactly one feature.
    pub fn univariate(&self) -> Result<Univariate> {
        self.univariate_by(Bandwidth::Fixed(self.bandwidth()))
    }

    fn univariate_by(&self, rule: Bandwidth) -> Result<Univariate> {
        let Saved { rows, weights, window, .. } = &self.saved;
        rows.view().check_features(1)?;
        Univariate::fit(rows.view().values(&mut Vec::new()), weights.as_deref(), *window, rule)
    }
}
