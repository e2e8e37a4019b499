//! Noticing, in fixed memory, that a stream has moved away from the fitted rows.
//!
//! The landmarks are a sample of the fitted rows, topped up from the start of the stream if those
//! are few. A row is far if it is farther from them than most of them are from each other. A
//! cumulative sum that cannot fall below 0 gathers the evidence that far rows have become common.

use etalon_core::{Error, OwnedSamples, Result, Samples, sample_rows};
use etalon_metrics::RowSet;
use rayon::prelude::*;

use crate::memory::{CHECKED, distances, samples};

const MIN_LANDMARKS: usize = 64;
const MAX_LANDMARKS: usize = 200;
/// One row in this many is measured. It is odd because classes often alternate.
const STRIDE: u64 = 3;
/// The share of rows that are not far while the stream is at rest.
const USUAL_SHARE: f64 = 0.85;
/// Evidence grows while more than this share of rows are far.
const TOLERATED_SHARE: f64 = 0.45;
const ENOUGH_EVIDENCE: f64 = 15.0;

#[derive(Debug, Clone)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(try_from = "Saved", into = "Saved"))]
pub(crate) struct Drift {
    /// The fitted ones first.
    landmarks: RowSet,
    n_fitted: usize,
    /// Beyond this distance from the fitted landmarks, a row is far and cannot become a landmark.
    reach: f64,
    /// Beyond this distance from all landmarks, a row is far.
    limit: f64,
    evidence: f64,
    noticed_at: Option<u64>,
}

#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
struct Saved {
    landmarks: OwnedSamples,
    n_fitted_landmarks: usize,
    evidence: f64,
    noticed_at: Option<u64>,
}

impl TryFrom<Saved> for Drift {
    type Error = Error;

    fn try_from(saved: Saved) -> Result<Self> {
        let Saved { n_fitted_landmarks: n_fitted, evidence, noticed_at, .. } = saved;
        let (x, mut scratch) = (saved.landmarks.view(), Vec::new());
        if !(1..=x.n_rows()).contains(&n_fitted) || x.n_rows() > MAX_LANDMARKS {
            return Err(Error::Data("the number of landmarks is impossible".into()));
        }
        let mut landmarks = RowSet::new(x.n_features());
        (0..n_fitted).try_for_each(|i| landmarks.push(x.row(i, &mut scratch)))?;
        // The fewer the rows, the likelier that all are close together by chance.
        let reach = spacing(&landmarks, 1.0) * (1.0 + 12.0 / n_fitted as f64);
        (n_fitted..x.n_rows()).try_for_each(|i| landmarks.push(x.row(i, &mut scratch)))?;
        let limit = spacing(&landmarks, USUAL_SHARE);
        Ok(Self { landmarks, n_fitted, reach, limit, evidence, noticed_at })
    }
}

impl From<Drift> for Saved {
    fn from(Drift { landmarks, n_fitted, evidence, noticed_at, .. }: Drift) -> Self {
        Self { landmarks: samples(&landmarks), n_fitted_landmarks: n_fitted, evidence, noticed_at }
    }
}

impl Drift {
    pub(crate) fn new(fitted: Samples<'_>) -> Result<Self> {
        let chosen = sample_rows(fitted.n_rows(), MAX_LANDMARKS, 0);
        Self::try_from(Saved {
            landmarks: fitted.select(&chosen),
            n_fitted_landmarks: chosen.len(),
            evidence: 0.0,
            noticed_at: None,
        })
    }

    #[cfg(feature = "serde")]
    pub(crate) fn n_features(&self) -> usize {
        self.landmarks.row(0).len()
    }

    pub(crate) fn noticed_at(&self) -> Option<u64> {
        self.noticed_at
    }

    /// `seen` counts the rows of the stream, this one included.
    pub(crate) fn watch(&mut self, row: &[f64], seen: u64) {
        if self.noticed_at.is_some() || !seen.is_multiple_of(STRIDE) {
            return;
        }
        let distances = distances(&self.landmarks, row);
        let beyond = |distances: &[f64], limit| distances.iter().all(|&distance| distance > limit);
        let out_of_reach = beyond(&distances[..self.n_fitted], self.reach);
        if !out_of_reach && self.landmarks.len() < MIN_LANDMARKS {
            self.landmarks.push(row).expect(CHECKED);
            if self.landmarks.len() == MIN_LANDMARKS {
                self.limit = spacing(&self.landmarks, USUAL_SHARE);
            }
            // It was not far, and a trickle of far rows must not add up meanwhile.
            return self.weigh(false, seen);
        }
        self.weigh(out_of_reach || beyond(&distances, self.limit), seen);
    }

    fn weigh(&mut self, far: bool, seen: u64) {
        self.evidence = (self.evidence + f64::from(far) - TOLERATED_SHARE).max(0.0);
        self.noticed_at = (self.evidence > ENOUGH_EVIDENCE).then_some(seen);
    }
}

/// The distance within which `share` of the rows have another. Copies of a row do not count, or
/// repeated rows would make all else look far.
fn spacing(rows: &RowSet, share: f64) -> f64 {
    let nearest = |position| {
        let others = distances(rows, &Vec::from_iter(rows.row(position))).into_iter();
        others.filter(|&distance| distance > 0.0).reduce(f64::min).unwrap_or(0.0)
    };
    let mut spacings =
        Vec::from_par_iter((0..rows.len()).into_par_iter().with_min_len(32).map(nearest));
    let rank = ((rows.len() as f64 * share) as usize).min(rows.len() - 1);
    *spacings.select_nth_unstable_by(rank, f64::total_cmp).1
}
