//! Labelled training rows, arranged class by class.

use etalon_core::{Error, Labels, OwnedSamples, Result, Samples};
use etalon_metrics::engine::Engine;
use etalon_metrics::{Metric, pairwise};

use super::scan::Queries;

/// Beyond this order, the `f32` powers of short lengths come close to underflow.
const LARGEST_P: f64 = 4.0;
#[derive(Debug, Clone)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(try_from = "Saved", into = "Saved"))]
pub(super) struct Reference {
    pub(super) saved: Saved,
    /// The rows, class by class.
    pub(super) order: Vec<usize>,
    /// Each row's place in `order`.
    pub(super) places: Vec<usize>,
    pub(super) class_sizes: Vec<usize>,
    /// Holds the rows in `order`. Its values are distances to the given power, in some unit.
    pub(super) engine: Option<(Engine, f32)>,
}

#[derive(Debug, Clone)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(super) struct Saved {
    pub(super) metric: Metric,
    pub(super) rows: OwnedSamples,
    pub(super) labels: Labels,
}

impl TryFrom<Saved> for Reference {
    type Error = Error;

    fn try_from(saved: Saved) -> Result<Self> {
        let Saved { metric, rows, labels } = &saved;
        let rows = rows.view();
        rows.check_training(labels.n_rows())?;
        let order = labels.rows_by_class().concat();
        let mut places = vec![0; order.len()];
        order.iter().enumerate().for_each(|(place, &row)| places[row] = place);
        let engine = engine_power(metric)
            .and_then(|power| Some((Engine::new(rows, metric).ok()?.select(&order), power)));
        if engine.is_none() {
            // Reports rows that do not suit the metric now, and not at the first query.
            pairwise(rows.slice(0..1), rows, metric)?;
        }
        Ok(Self { order, places, class_sizes: labels.counts(), engine, saved })
    }
}

impl From<Reference> for Saved {
    fn from(reference: Reference) -> Self {
        reference.saved
    }
}

/// The power of the distance that the engine yields, if that is accurate enough to use.
fn engine_power(metric: &Metric) -> Option<f32> {
    match metric {
        Metric::Euclidean | Metric::Mahalanobis(_) => Some(2.0),
        Metric::Manhattan | Metric::Chebyshev | Metric::Cosine | Metric::Hamming => Some(1.0),
        Metric::Minkowski { p: f64::INFINITY, .. } => Some(1.0),
        Metric::Minkowski { p: p @ 1.0..=LARGEST_P, .. } => Some(*p as f32),
        _ => None,
    }
}

impl Reference {
    pub(super) fn new(x: Samples<'_>, labels: &Labels, metric: &Metric) -> Result<Self> {
        Saved { metric: metric.clone(), rows: x.to_owned_samples(), labels: labels.clone() }
            .try_into()
    }

    pub(super) fn n_features(&self) -> usize {
        self.saved.rows.view().n_features()
    }

    pub(super) fn labels(&self) -> &Labels {
        &self.saved.labels
    }

    /// The least number of training rows that a query is measured against.
    pub(super) fn n_available(&self, queries: Queries<'_>) -> Result<usize> {
        let n_rows = self.order.len();
        match queries {
            Queries::New(_) => Ok(n_rows),
            Queries::HeldOut(None) if n_rows > 1 => Ok(n_rows - 1),
            Queries::HeldOut(None) => {
                Err(Error::Data("holding out a row takes at least 2 rows".into()))
            }
            Queries::HeldOut(Some(groups)) => {
                groups.check_held_out(n_rows).map(|()| n_rows - groups.largest())
            }
        }
    }
}
