//! What makes a distance, and what distances say of each other.

use std::f64::consts::PI;

use etalon_core::{Error, Result, Samples, sample_rows};
use rayon::prelude::*;

use crate::space::{Gauge, Space};
use crate::{Metric, pairwise};

/// A Minkowski distance as a weighted sum of the features' absolute differences.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Factorisation {
    /// The distance d.
    pub distance: f64,
    /// For each feature with difference u, (u / d)^(p − 1) times the feature's own weight. For
    /// p = ∞ the largest differences share a weight of 1. All are 0 if d is.
    pub weights: Vec<f64>,
    /// Each weight times its difference. They are guaranteed to sum to d.
    pub contributions: Vec<f64>,
}

impl Metric {
    /// Says which features make the distance between two rows.
    ///
    /// # Errors
    /// As [`Metric::distance`], and unless this is Hamming or a Minkowski metric with p ≥ 1.
    pub fn factorise(&self, a: &[f64], b: &[f64]) -> Result<Factorisation> {
        let distance = self.distance(a, b)?;
        let (p, given) = match (self, Space::new(self, a.len())?.gauge) {
            (Self::Hamming, _) => (1.0, None),
            (Self::Mahalanobis(_), _) | (_, Gauge::Chord | Gauge::Bits | Gauge::Custom(_)) => {
                return Err(Error::Data("only a Minkowski distance factorises".into()));
            }
            (_, Gauge::Minkowski(minkowski)) => (minkowski.p, minkowski.weights),
        };
        if p < 1.0 {
            return Err(Error::parameter("p", "at least 1 to factorise", p));
        }
        let differences = Vec::from_iter(a.iter().zip(b).map(|(a, b)| (a - b).abs()));
        let weight = |(j, &u): (usize, &f64)| match given.as_ref().map_or(1.0, |given| given[j]) {
            own if own == 0.0 || distance == 0.0 => 0.0,
            _ if p.is_infinite() => f64::from(u == distance),
            own => own * (u / distance).powf(p - 1.0),
        };
        let mut weights = Vec::from_iter(differences.iter().enumerate().map(weight));
        if p.is_infinite() {
            let n_largest = weights.iter().sum::<f64>().max(1.0);
            weights.iter_mut().for_each(|weight| *weight /= n_largest);
        }
        let contributions = weights.iter().zip(differences).map(|(weight, u)| weight * u).collect();
        Ok(Factorisation { distance, weights, contributions })
    }

    /// How long a detour from `x` to `y` by way of `z` is, as a multiple of the direct distance;
    /// `None` if that is 0. It is guaranteed to be at least 1 where the triangle inequality holds.
    ///
    /// # Errors
    /// As [`Metric::distance`].
    pub fn depth(&self, x: &[f64], y: &[f64], z: &[f64]) -> Result<Option<f64>> {
        Ok(detour(self.distance(x, y)?, self.distance(x, z)?, self.distance(y, z)?))
    }

    /// The mean [depth](Metric::depth) over seeded triples of rows, each taken all three ways.
    /// Triples with two rows at distance 0 are skipped, and `None` means that all were.
    ///
    /// It is guaranteed to be at least 2 where the triangle inequality holds, and is near 2 if all
    /// distances are alike. It describes the data; it does not predict an error.
    ///
    /// # Errors
    /// If there are under 3 rows, or they do not suit the metric.
    pub fn mean_depth(&self, x: Samples<'_>, n_triples: usize, seed: u64) -> Result<Option<f64>> {
        if x.n_rows() < 3 {
            return Err(Error::Data("depth takes at least 3 rows".into()));
        }
        let of_triple = |triple: usize| {
            let seed = seed.rotate_left(32).wrapping_add(triple as u64);
            let rows = x.select(&sample_rows(x.n_rows(), 3, seed));
            let matrix = pairwise(rows.view(), rows.view(), self)?;
            let (a, b, c) = (matrix[1], matrix[2], matrix[5]);
            Ok([detour(a, b, c), detour(b, a, c), detour(c, a, b)].into_iter().sum::<Option<f64>>())
        };
        let sums = (0..n_triples).into_par_iter().map(of_triple).collect::<Result<Vec<_>>>()?;
        let n_depths = 3 * sums.iter().flatten().count();
        Ok((n_depths > 0).then(|| sums.iter().flatten().sum::<f64>() / n_depths as f64))
    }
}

fn detour(direct: f64, first_leg: f64, second_leg: f64) -> Option<f64> {
    (direct > 0.0).then(|| first_leg / direct + second_leg / direct)
}

/// The distances from one probe to two objects, which say something of the distance between them.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Legs(f64, f64);

impl Legs {
    /// Takes the two distances.
    ///
    /// # Errors
    /// Unless both are finite and at least 0.
    pub fn new(to_first: f64, to_second: f64) -> Result<Self> {
        Error::check_not_negative("a distance", to_first)?;
        Error::check_not_negative("a distance", to_second)?;
        Ok(Self(to_first, to_second))
    }

    /// The (least, largest) distance between the objects that all `probes` allow. Guaranteed where
    /// the triangle inequality holds.
    pub fn guaranteed_interval(probes: &[Self]) -> (f64, f64) {
        probes.iter().fold((0.0, f64::INFINITY), |(low, high), Self(a, b)| {
            (low.max((a - b).abs()), high.min(a + b))
        })
    }

    /// The Euclidean distance between the objects, given the true angle at the probe in radians.
    pub fn at_angle(self, angle: f64) -> f64 {
        let Self(a, b) = self;
        (a - b).hypot(2.0 * a.sqrt() * b.sqrt() * (angle / 2.0).sin())
    }

    /// An estimate that takes the angle to be a right angle times the share of a list, sorted by
    /// distance to the probe, that lies between the objects. It is usually too small.
    ///
    /// # Errors
    /// Unless the ranks are less than `list_length` apart.
    pub fn estimate_from_ranks(self, ranks: [usize; 2], list_length: usize) -> Result<f64> {
        let gap = ranks[0].abs_diff(ranks[1]);
        if gap >= list_length {
            let limit = format_args!("below the list's length, {list_length}");
            return Err(Error::parameter("the gap between the ranks", limit, gap));
        }
        Ok(self.at_angle(PI / 2.0 * gap as f64 / list_length as f64))
    }
}
