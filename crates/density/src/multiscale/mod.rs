//! The multiscale classifier: each pair of classes fuses the posteriors of all the bandwidths that
//! validate well.

mod decision;
mod evidence;
mod fit;
mod fusion;
mod hold_out;
mod maps;
mod memory;
mod model;
mod refit;
mod scales;
mod shapes;
mod surface;
mod training;
mod validation;

use etalon_core::{
    ClassWeights, Classifier, Groups, Labels, Learner, Progress, Result, Samples, Scores,
};

use crate::ladder;
pub use decision::Decision;
pub use maps::{PairMaps, ShapeMaps};
pub use model::MultiscaleModel;
pub use shapes::ClassShape;

/// The parameters of the multiscale density classifier. The defaults need no tuning, and the
/// features no scaling.
///
/// Fitting takes time in proportion to the square of the number of rows.
#[derive(Debug, Clone)]
pub struct Multiscale {
    shapes: Vec<ClassShape>,
    bandwidths: Vec<f64>,
    tolerance: f64,
    priors: Priors,
    decision: Decision,
    calibrate: bool,
    memory: usize,
    progress: Progress,
}

#[derive(Debug, Clone)]
enum Priors {
    Frequencies(ClassWeights),
    Given(Vec<f64>),
}

impl Priors {
    fn resolve(&self, labels: &Labels) -> Result<Vec<f64>> {
        let weights = match self {
            Self::Given(priors) => return Ok(priors.clone()),
            Self::Frequencies(weights) => weights.resolve(labels)?,
        };
        let frequencies = labels.counts().into_iter().map(|n| n as f64 / labels.n_rows() as f64);
        Ok(frequencies.zip(weights).map(|(frequency, weight)| frequency * weight).collect())
    }
}

impl Default for Multiscale {
    fn default() -> Self {
        use ClassShape::{Diagonal, Own, Pooled, Shrunk};
        Self {
            shapes: vec![Own, Shrunk, Pooled, Diagonal],
            bandwidths: ladder(4.0, 33),
            tolerance: 3.0,
            priors: Priors::Frequencies(ClassWeights::Equal),
            decision: Decision::default(),
            calibrate: true,
            memory: 1 << 30,
            progress: Progress::new(),
        }
    }
}

impl Multiscale {
    /// The default parameters.
    pub fn new() -> Self {
        Self::default()
    }

    /// The shapes of the windows: by default all but the spherical one. Time and memory grow with
    /// their number.
    pub fn shapes(self, shapes: impl Into<Vec<ClassShape>>) -> Self {
        Self { shapes: shapes.into(), ..self }
    }

    /// The bandwidths on standardised features, descending: by default [`ladder`]`(4.0, 33)`.
    /// Those after the first at which one row carries the typical density are dropped.
    pub fn bandwidths(self, bandwidths: impl Into<Vec<f64>>) -> Self {
        Self { bandwidths: bandwidths.into(), ..self }
    }

    /// By how many standard errors a pair of bandwidths may trail the best and still have a say:
    /// by default 3.
    pub fn tolerance(self, tolerance: f64) -> Self {
        Self { tolerance, ..self }
    }

    /// Each class's prior probability, up to a factor, in place of its frequency. It must be above
    /// 0 for a class that has rows. This replaces any class weights.
    pub fn priors(self, priors: impl Into<Vec<f64>>) -> Self {
        Self { priors: Priors::Given(priors.into()), ..self }
    }

    /// Sets each class's prior to its frequency times its weight. This replaces any priors.
    pub fn class_weights(self, class_weights: ClassWeights) -> Self {
        Self { priors: Priors::Frequencies(class_weights), ..self }
    }

    /// How the pairs' verdicts are combined.
    pub fn decision(self, decision: Decision) -> Self {
        Self { decision, ..self }
    }

    /// Whether each pair gets a temperature, as it does by default.
    pub fn calibrate(self, calibrate: bool) -> Self {
        Self { calibrate, ..self }
    }

    /// The bytes that a fit may take, apart from a block of 96 rows per thread: by default 1 GiB.
    ///
    /// Each row's held-out densities take about 1 KiB per class. If they do not all fit, the
    /// bandwidths are weighed on a seeded sample of the larger classes. Every row still enters the
    /// densities and gets held-out scores.
    pub fn memory(self, bytes: usize) -> Self {
        Self { memory: bytes, ..self }
    }

    /// Where a fit reports to.
    pub fn progress(self, progress: Progress) -> Self {
        Self { progress, ..self }
    }

    /// Fits a model to independent rows.
    ///
    /// # Errors
    /// If a parameter is out of range, the rows and labels do not suit each other, more than 4,096
    /// features vary, the memory budget is too small, or the work is cancelled.
    pub fn fit(&self, x: Samples<'_>, labels: &Labels) -> Result<MultiscaleModel> {
        self.run(x, labels, None, None)
    }

    /// Fits a model, and scores each training row as if neither it nor its group had been seen.
    /// With `groups`, the model's bandwidths are also weighed by holding out whole groups.
    ///
    /// Up to 1,000 rows, the scores come from ten models that each lack a fold. On more rows they
    /// reuse the fit's own held-out densities, with cell weights and temperatures from other folds.
    ///
    /// # Errors
    /// As [`Multiscale::fit`], and unless there are two rows or groups to part.
    pub fn fit_with_held_out(
        &self,
        x: Samples<'_>,
        labels: &Labels,
        groups: Option<&Groups>,
    ) -> Result<(MultiscaleModel, Scores)> {
        if x.n_rows() <= refit::MOST_REFITTED {
            let held_out = self.refitted_scores(x, labels, groups)?;
            return Ok((self.run(x, labels, groups, None)?, held_out));
        }
        let mut held_out = Vec::new();
        let model = self.run(x, labels, groups, Some(&mut held_out))?;
        Ok((model, Scores::from_rows(held_out, labels.n_classes())?))
    }
}

impl Learner for Multiscale {
    fn learn(&self, x: Samples<'_>, labels: &Labels) -> Result<Box<dyn Classifier>> {
        Ok(Box::new(self.fit(x, labels)?))
    }

    fn held_out(&self, x: Samples<'_>, labels: &Labels, groups: Option<&Groups>) -> Result<Scores> {
        Ok(self.fit_with_held_out(x, labels, groups)?.1)
    }
}
