//! Potential-function classifiers: each training row attracts a query, the less the farther it is.

use etalon_core::{
    Classifier, Error, Labels, Learner, OwnedSamples, Progress, Result, Samples, Scores,
};
use etalon_metrics::simd::{exp_each, sum_of};
use etalon_metrics::{Metric, map_distances};

use crate::model::signed;
use crate::{BitRows, LinearMetric};

/// A decreasing function f of the distance t.
#[derive(Debug, Clone, Copy, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum Potential {
    /// exp(−rate × t). Scores are the logarithms of the potentials, which would underflow.
    Exponential {
        /// Above 0.
        rate: f64,
    },
    /// 1 / (1 + rate × t).
    Reciprocal {
        /// Above 0.
        rate: f64,
    },
    /// (reach − t) to a power, negative beyond the reach. Degree 1, compared by the mean, is
    /// algorithm H.
    Power {
        /// Above 0.
        reach: f64,
        /// Above 0.
        degree: f64,
    },
}

/// The distance t, between rows whose answers are +1, −1 and 0.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum Norm {
    /// The sum of absolute differences: twice the Hamming distance on complete rows.
    #[default]
    Manhattan,
    /// The sum of squared differences.
    SquaredEuclidean,
}

/// What is compared between the classes.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum Compare {
    /// A class's potential per row.
    #[default]
    Mean,
    /// Its whole potential, which favours large classes.
    Total,
}

/// The parameters of a potential-function classifier: by default the mean of the rows' own
/// potentials at their Manhattan distances.
#[derive(Debug, Clone, Copy)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Potentials {
    potential: Potential,
    norm: Norm,
    compare: Compare,
    pooled: bool,
}

impl Potentials {
    /// The default parameters for `potential`.
    pub fn new(potential: Potential) -> Self {
        Self { potential, norm: Norm::default(), compare: Compare::default(), pooled: false }
    }

    /// The distance.
    pub fn norm(self, norm: Norm) -> Self {
        Self { norm, ..self }
    }

    /// What is compared between the classes.
    pub fn compare(self, compare: Compare) -> Self {
        Self { compare, ..self }
    }

    /// Whether every row of a class acts from the class's mean distance instead of its own.
    pub fn pooled(self, pooled: bool) -> Self {
        Self { pooled, ..self }
    }

    /// Copies training rows of 0, 1 and 0.5 for missing.
    ///
    /// # Errors
    /// If there is any other value, a parameter is out of range, or the labels do not suit the
    /// rows.
    pub fn fit(&self, x: Samples<'_>, labels: &Labels) -> Result<PotentialModel> {
        let (parameters, rows, labels) = (*self, x.to_owned_samples(), labels.clone());
        let model = PotentialModel { parameters, rows, labels };
        model.check()?;
        Ok(model)
    }

    /// The score of a class at these `distances`, which it uses up.
    fn score(&self, distances: &mut [f64]) -> f64 {
        let count = distances.len() as f64;
        let distances =
            if self.pooled { &mut [sum_of(distances, |t| t) / count] } else { distances };
        let times = if self.compare == Compare::Total { count } else { 1.0 };
        let share = times / distances.len() as f64;
        match self.potential {
            Potential::Exponential { rate } => {
                let least = distances.iter().copied().fold(f64::INFINITY, f64::min);
                distances.iter_mut().for_each(|t| *t = rate * (least - *t));
                exp_each(distances);
                (share * sum_of(distances, |term| term)).ln() - rate * least
            }
            Potential::Reciprocal { rate } => share * sum_of(distances, |t| 1.0 / (1.0 + rate * t)),
            Potential::Power { reach, degree } => {
                share * sum_of(distances, |t| (reach - t).abs().powf(degree).copysign(reach - t))
            }
        }
    }
}

impl Learner for Potentials {
    fn learn(&self, x: Samples<'_>, labels: &Labels) -> Result<Box<dyn Classifier>> {
        Ok(Box::new(self.fit(x, labels)?))
    }
}

/// The boundary between two classes, for queries x in [−1, 1]ⁿ.
#[derive(Debug, Clone, PartialEq)]
pub enum Boundary {
    /// The first class wins where ⟨weights, x⟩ > threshold.
    Plane {
        /// One weight per feature.
        weights: Vec<f64>,
        /// Where the classes tie.
        threshold: f64,
    },
    /// The class with fewer rows wins where |x − centre|² < squared radius.
    Sphere {
        /// One coordinate per feature.
        centre: Vec<f64>,
        /// If it is not above 0, the smaller class wins nowhere.
        squared_radius: f64,
    },
}

/// A fitted potential-function classifier. A query's value v is clamped to [0, 1] and counts as
/// 2v − 1. A class without rows scores below all others.
#[derive(Debug, Clone)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(remote = "Self"))]
pub struct PotentialModel {
    parameters: Potentials,
    rows: OwnedSamples,
    labels: Labels,
}

etalon_core::checked_serde!(PotentialModel);

impl PotentialModel {
    fn check(&self) -> Result<()> {
        match self.parameters.potential {
            Potential::Exponential { rate } | Potential::Reciprocal { rate } => {
                Error::check_positive("rate", rate)?;
            }
            Potential::Power { reach, degree } => {
                Error::check_positive("reach", reach)?;
                Error::check_positive("degree", degree)?;
            }
        }
        BitRows::from_samples(self.rows.view())?.check_training(self.labels.n_rows())
    }

    /// The boundary between two classes in closed form. On complete training rows it is known for
    /// pooled potentials and for degree 1 compared by the mean, except for pooled powers whose
    /// totals are compared between classes of unequal size. Otherwise it is `None`, as it is unless
    /// both classes have rows.
    pub fn boundary(&self, class: usize, rival: usize) -> Option<Boundary> {
        let Potentials { potential, norm, compare, pooled } = self.parameters;
        let rows = BitRows::from_samples(self.rows.view()).ok().filter(BitRows::is_complete)?;
        let model = LinearMetric::new().fit_bits(&rows, &self.labels).ok()?;
        model.hyperplane(class, rival)?;
        let [own, other] = [class, rival].map(|class| model.counts()[class] as f64);
        let blend = |a: f64, b: f64| {
            let sums = model.sums()[class].iter().zip(&model.sums()[rival]);
            Vec::from_iter(sums.map(|(&s, &t)| a * (s as f64 / own) - b * (t as f64 / other)))
        };
        let plane = |weights, threshold| Some(Boundary::Plane { weights, threshold });
        let linear = matches!(potential, Potential::Power { degree: 1.0, .. });
        if (pooled || linear) && (compare == Compare::Mean || own == other) {
            return plane(blend(0.5, 0.5), 0.0);
        }
        let n = rows.n_features() as f64;
        match (pooled.then_some(potential)?, norm) {
            (Potential::Power { .. }, _) => None,
            (Potential::Exponential { rate }, _) => {
                let power = if norm == Norm::Manhattan { 1.0 } else { 2.0 };
                plane(blend(0.5, 0.5), (other / own).ln() / (2.0 * power * rate))
            }
            (Potential::Reciprocal { rate }, Norm::Manhattan) => {
                plane(blend(other, own), (other - own) * (1.0 / rate + n))
            }
            (Potential::Reciprocal { rate }, Norm::SquaredEuclidean) => {
                let centre = blend(other / (other - own), own / (other - own));
                let squared_radius = centre.iter().map(|z| z * z).sum::<f64>() - n - 1.0 / rate;
                Some(Boundary::Sphere { centre, squared_radius })
            }
        }
    }
}

fn to_cube(x: Samples<'_>) -> Result<OwnedSamples> {
    let values = x.values(&mut Vec::new()).iter().map(|&value| signed(value)).collect();
    OwnedSamples::from_rows::<f64>(values, x.n_features())
}

impl Classifier for PotentialModel {
    fn n_features(&self) -> usize {
        self.rows.view().n_features()
    }

    fn n_classes(&self) -> usize {
        self.labels.n_classes()
    }

    fn scores(&self, x: Samples<'_>) -> Result<Scores> {
        let squared = self.parameters.norm == Norm::SquaredEuclidean;
        let metric = if squared { Metric::Euclidean } else { Metric::Manhattan };
        let members = self.labels.rows_by_class();
        let (queries, rows) =
            (to_cube(x)?, to_cube(self.rows.view().select(&members.concat()).view())?);
        let score_row = |_, mut distances: &mut [f64]| {
            if squared {
                distances.iter_mut().for_each(|distance| *distance *= *distance);
            }
            let scores = Vec::from_iter(members.iter().map(|rows| {
                let own = distances.split_off_mut(..rows.len()).filter(|own| !own.is_empty());
                own.map(|own| self.parameters.score(own))
            }));
            let least = scores.iter().flatten().copied().fold(f64::INFINITY, f64::min);
            Vec::from_iter(scores.iter().map(|score| score.unwrap_or(least - least.abs() - 1.0)))
        };
        let scores =
            map_distances(queries.view(), rows.view(), &metric, &Progress::new(), score_row)?;
        Scores::from_rows(scores.concat(), self.n_classes())
            .map_err(|_| Error::Data("the potential overflows: lower its rate or degree".into()))
    }
}
