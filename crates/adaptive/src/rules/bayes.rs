//! A normal distribution per class, from rows weighed by their trust.

use etalon_core::{Error, Labels, Result, Samples, argmax};
use etalon_metrics::Scatter;
use etalon_metrics::simd::{Simd, dispatch, level};
use nalgebra::DMatrix;
use rayon::prelude::*;

use super::factor::{Block, Factor};
use crate::memory::LARGEST;
use crate::{Entry, Memory, Rule};

/// The most elements that the covariances of all classes may have together.
const MAX_ELEMENTS: usize = 1 << 27;
/// A class is rebuilt from its rows once removals have cancelled all but this share of its
/// determinant or weight, because the rounding errors of what has left stay behind.
const CANCELLATION: f64 = 1e-4;

#[derive(Debug, Clone)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Bayes {
    /// The scatter of a class without rows: that of as many imagined rows as there are features.
    prior_scatter: Factor,
    classes: Vec<Normal>,
}

#[derive(Debug, Clone)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
struct Normal {
    weight: f64,
    total_trust: f64,
    mean: Vec<f64>,
    /// The prior scatter plus that of the rows.
    scatter: Factor,
    /// The score at the mean.
    top_score: f64,
    /// The highest log determinant of the scatter since it was last rebuilt.
    peak_log_determinant: f64,
}

impl Bayes {
    pub(crate) fn new(x: Samples<'_>, labels: &Labels, memory: &Memory) -> Result<Self> {
        let (width, n_classes) = (x.n_features(), labels.n_classes());
        if width.saturating_mul(width).saturating_mul(n_classes) > MAX_ELEMENTS {
            return Err(Error::Data(format!(
                "{n_classes} covariances of {width} features take too much memory; use another method"
            )));
        }
        let prior_scatter = Factor::new(shrinkage_target(x, labels)? * width as f64)?;
        let classes = (0..n_classes).into_par_iter();
        let classes = classes.map(|class| Normal::new(&prior_scatter, memory, class)).collect();
        Ok(Self { prior_scatter, classes })
    }

    /// Writes each class's squared Mahalanobis distance.
    #[inline(always)]
    fn distances<S: Simd>(&self, simd: S, row: &[f64], out: &mut [f64]) {
        let mut deviation = self.prior_scatter.workspace();
        for (normal, out) in self.classes.iter().zip(out) {
            subtract(row, &normal.mean, &mut deviation);
            let divisor = normal.weight + row.len() as f64;
            *out = divisor * normal.scatter.inverse_form(simd, &mut deviation);
        }
    }
}

/// The pooled covariance, shrunk toward a sphere by the share of features among features and
/// degrees of freedom.
fn shrinkage_target(x: Samples<'_>, labels: &Labels) -> Result<DMatrix<f64>> {
    let (width, freedom) = (x.n_features(), (x.n_rows() - labels.n_classes()) as f64);
    let scatters = Scatter::by_class(x, labels)?.into_iter().map(|scatter| scatter.matrix);
    let pooled = scatters.sum::<DMatrix<f64>>() / freedom.max(1.0);
    let (variance, sphere) = (pooled.trace() / width as f64, DMatrix::identity(width, width));
    if variance > LARGEST.powi(-2) {
        let shrinkage = width as f64 / (width as f64 + freedom);
        return Ok(pooled * (1.0 - shrinkage) + sphere * (shrinkage * variance));
    }
    // No class varies, so the only scale is that between the classes.
    let variance = Scatter::new(x)?.matrix.trace() / (x.n_rows() * width) as f64;
    Ok(sphere * if variance > 0.0 { variance } else { 1.0 })
}

#[inline(always)]
fn subtract(row: &[f64], mean: &[f64], out: &mut [Block]) {
    for ((out, value), mean) in out.as_flattened_mut().iter_mut().zip(row).zip(mean) {
        *out = value - mean;
    }
}

impl Normal {
    fn new(prior_scatter: &Factor, memory: &Memory, class: usize) -> Self {
        let mut normal = Self {
            weight: 0.0,
            total_trust: 0.0,
            mean: vec![0.0; prior_scatter.size()],
            scatter: prior_scatter.clone(),
            top_score: 0.0,
            peak_log_determinant: f64::NEG_INFINITY,
        };
        for position in memory.positions_in(class) {
            normal.add(1.0, memory, &memory.entries()[position], &memory.row(position));
        }
        normal.settle(memory.class_size(class));
        normal
    }

    /// Adds a row, or with `sign` -1 takes it out. False means that the state is spoiled.
    fn add(&mut self, sign: f64, memory: &Memory, entry: &Entry, row: &[f64]) -> bool {
        let weight = (memory.weight(entry) * entry.trust).max(f64::MIN_POSITIVE);
        let before = self.weight;
        self.weight += sign * weight;
        self.total_trust += sign * entry.trust;
        let share = weight / self.weight;
        let (step, scale) = (sign * share, (share * before).sqrt());
        let mut deviation = self.scatter.workspace();
        subtract(row, &self.mean, &mut deviation);
        for (mean, deviation) in self.mean.iter_mut().zip(deviation.as_flattened_mut()) {
            *mean += step * *deviation;
            *deviation *= scale;
        }
        self.scatter.update(sign, &mut deviation) && self.weight > CANCELLATION * before
    }

    /// Brings the score at the mean up to date. False means that too much has been cancelled.
    fn settle(&mut self, n_rows: usize) -> bool {
        let (width, log_determinant) = (self.mean.len() as f64, self.scatter.log_determinant());
        let log_volume = 0.5 * (log_determinant - width * (self.weight + width).ln());
        self.top_score = (self.total_trust / n_rows as f64).ln() - log_volume;
        self.peak_log_determinant = self.peak_log_determinant.max(log_determinant);
        log_determinant > self.peak_log_determinant + CANCELLATION.ln()
    }
}

impl Rule for Bayes {
    fn score(&self, _: &Memory, row: &[f64], scores: &mut [f64]) -> Result<f64> {
        dispatch!(level(), simd => self.distances(simd, row, scores));
        for (score, normal) in scores.iter_mut().zip(&self.classes) {
            *score = normal.top_score - 0.5 * *score;
        }
        let class = argmax(scores);
        let best = scores[class];
        // Far from all classes one of them wins by a wide margin, and admitting such a row would
        // inflate its covariance until it never won again.
        if 2.0 * (self.classes[class].top_score - best) > outlying(row.len()) {
            return Ok(0.0);
        }
        Ok(1.0 / scores.iter().map(|score| (score - best).exp()).sum::<f64>())
    }

    fn inserted(&mut self, memory: &Memory, entry: &Entry, row: &[f64]) {
        let normal = &mut self.classes[entry.class];
        normal.add(1.0, memory, entry, row);
        normal.settle(memory.class_size(entry.class));
    }

    fn removed(&mut self, memory: &Memory, entry: &Entry, row: &[f64], _: usize) {
        let normal = &mut self.classes[entry.class];
        if !(normal.add(-1.0, memory, entry, row) && normal.settle(memory.class_size(entry.class)))
        {
            *normal = Normal::new(&self.prior_scatter, memory, entry.class);
        }
    }

    fn check(&self, memory: &Memory) -> Result<()> {
        Error::check_count("classes", memory.n_classes(), self.classes.len())?;
        for normal in &self.classes {
            for width in [self.prior_scatter.size(), normal.scatter.size(), normal.mean.len()] {
                Error::check_count("features", memory.n_features(), width)?;
            }
            Error::check_positive("a class's weight", normal.weight)?;
            Error::check_positive("a class's total trust", normal.total_trust)?;
            let logarithms = [normal.top_score, normal.peak_log_determinant];
            if !normal.mean.iter().chain(&logarithms).all(|value| value.is_finite()) {
                return Err(Error::Data("a class's mean or volume is not finite".into()));
            }
        }
        Ok(())
    }
}

/// The squared Mahalanobis distance beyond which a row gets no trust. A typical row's is about
/// `n_features`.
fn outlying(n_features: usize) -> f64 {
    20.0 * (n_features + 4) as f64
}
