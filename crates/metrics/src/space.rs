//! A checked metric, reduced to a change of coordinates and a gauge that measures in the new ones.

use std::sync::Arc;

use etalon_core::{Error, OwnedSamples, Result, Samples};

use crate::minkowski::{Minkowski, sum_differences};
use crate::simd::{dispatch, level};
use crate::{Distance, Metric, Whitening};

#[derive(Debug, Clone)]
pub(crate) struct Space {
    pub(crate) n_features: usize,
    pub(crate) gauge: Gauge,
    whitening: Option<Whitening>,
}

#[derive(Debug, Clone)]
pub(crate) enum Gauge {
    Minkowski(Minkowski),
    /// Half the squared distance between unit vectors: the cosine distance, without cancellation.
    Chord,
    Bits,
    Custom(Arc<dyn Distance>),
}

/// Rows that are copied only when they have to be.
#[derive(Debug, Clone)]
pub(crate) enum Rows<'a> {
    Borrowed(Samples<'a>),
    Owned(OwnedSamples),
}

impl Rows<'_> {
    #[inline]
    pub(crate) fn view(&self) -> Samples<'_> {
        match self {
            Self::Borrowed(rows) => *rows,
            Self::Owned(rows) => rows.view(),
        }
    }
}

impl Space {
    pub(crate) fn new(metric: &Metric, n_features: usize) -> Result<Self> {
        let minkowski = |p, weights| Minkowski::new(p, weights, n_features).map(Gauge::Minkowski);
        let (gauge, whitening) = match metric {
            Metric::Euclidean => (minkowski(2.0, None)?, None),
            Metric::Manhattan => (minkowski(1.0, None)?, None),
            Metric::Chebyshev => (minkowski(f64::INFINITY, None)?, None),
            Metric::Minkowski { p, weights } => (minkowski(*p, weights.as_deref())?, None),
            Metric::Cosine => (Gauge::Chord, None),
            Metric::Hamming => (Gauge::Bits, None),
            Metric::Mahalanobis(whitening) => (minkowski(2.0, None)?, Some(whitening.clone())),
            Metric::Custom(distance) => (Gauge::Custom(Arc::clone(distance)), None),
        };
        Ok(Self { n_features, gauge, whitening })
    }

    /// Checks rows and moves them into the gauge's coordinates. An error counts rows from
    /// `first_row`.
    pub(crate) fn embed<'a>(&self, rows: Rows<'a>, first_row: usize) -> Result<Rows<'a>> {
        let view = rows.view();
        view.check_features(self.n_features)?;
        let moved = match (&self.whitening, &self.gauge) {
            (Some(whitening), _) => whitening.transform(view).map(Some),
            (None, Gauge::Chord) => unit_vectors(view).map(Some),
            (None, Gauge::Bits) => check_binary(view).map(|()| None),
            (None, _) => Ok(None),
        };
        match moved {
            Err(Error::Cell { row, column, problem }) => {
                Err(Error::Cell { row: first_row + row, column, problem })
            }
            moved => Ok(moved?.map_or(rows, Rows::Owned)),
        }
    }
}

impl Gauge {
    /// The canonical distances from `query` to each of the row-major `rows`, all embedded.
    pub(crate) fn measure(&self, query: &[f64], rows: &[f64], out: &mut [f64]) -> Result<()> {
        let pairs = rows.chunks_exact(query.len()).zip(out.iter_mut());
        match self {
            Self::Minkowski(minkowski) => dispatch!(level(), _ => for (row, out) in pairs {
                *out = minkowski.distance(query, row);
            }),
            // The squared difference of two bits is 1 where they differ.
            Self::Chord | Self::Bits => dispatch!(level(), _ => for (row, out) in pairs {
                let squared = sum_differences(query, row, |u| u * u);
                *out = if matches!(self, Self::Chord) { squared / 2.0 } else { squared };
            }),
            Self::Custom(distance) => {
                distance.distances(query, rows, out);
                out.iter().try_for_each(|&d| Error::check_not_negative("a custom distance", d))?;
                // -0 would sort before 0.
                out.iter_mut().for_each(|distance| *distance = distance.abs());
            }
        }
        Ok(())
    }
}

/// Rows of length 1. A row of zeros points along an extra axis, at a right angle to all others.
fn unit_vectors(rows: Samples<'_>) -> Result<OwnedSamples> {
    let origin = vec![0.0; rows.n_features()];
    let mut values = Vec::with_capacity(rows.n_rows() * (origin.len() + 1));
    let mut scratch = Vec::new();
    for i in 0..rows.n_rows() {
        let row = rows.row(i, &mut scratch);
        // Dividing by the largest value first gives multiples of one row the same bits.
        let largest = row.iter().fold(f64::MIN_POSITIVE, |largest, v| v.abs().max(largest));
        let start = values.len();
        values.extend(row.iter().map(|value| value / largest));
        let length = Minkowski::EUCLIDEAN.distance(&values[start..], &origin);
        if length > 0.0 {
            values[start..].iter_mut().for_each(|value| *value /= length);
        }
        values.push(f64::from(length == 0.0));
    }
    OwnedSamples::from_rows(values, origin.len() + 1)
}

fn check_binary(rows: Samples<'_>) -> Result<()> {
    if rows.as_bits().is_some() {
        return Ok(());
    }
    let mut scratch = Vec::new();
    for row in 0..rows.n_rows() {
        let values = rows.row(row, &mut scratch);
        if let Some(column) = values.iter().position(|&value| value != 0.0 && value != 1.0) {
            let problem = format!("the Hamming distance takes 0 or 1, not {}", values[column]);
            return Err(Error::Cell { row, column, problem });
        }
    }
    Ok(())
}
