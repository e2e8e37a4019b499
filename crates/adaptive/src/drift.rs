//! Noticing, in fixed memory, that a stream has moved away from the fitted rows.
//!
//! The measure is a row's distance to the nearest landmark, a sample of the fitted rows. What is
//! usual comes from the landmarks, each held out, and if they are few also from the first run of
//! the stream.

use etalon_core::{Error, OwnedSamples, Result, sample_rows};
use etalon_metrics::RowSet;

use crate::Memory;
use crate::memory::{CHECKED, distances};

const MAX_LANDMARKS: usize = 200;
/// One row in this many is measured. It is odd because classes often alternate.
const STRIDE: u64 = 3;
/// The measured rows that are judged together.
const RUN: usize = 50;
/// The usual distances that it takes to place their upper quantile.
const ENOUGH: usize = 50;
/// A distance is far if it is above this share of the usual ones.
const QUANTILE: f64 = 0.9;

#[derive(Debug, Clone)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(try_from = "Saved", into = "Saved"))]
pub(crate) struct Drift {
    saved: Saved,
    landmarks: RowSet,
}

#[derive(Debug, Clone)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
struct Saved {
    landmarks: OwnedSamples,
    /// Ascending.
    usual_distances: Vec<f64>,
    recent_distances: Vec<f64>,
    noticed_at: Option<u64>,
}

impl TryFrom<Saved> for Drift {
    type Error = Error;

    fn try_from(saved: Saved) -> Result<Self> {
        if saved.landmarks.view().n_rows() == 0 || saved.usual_distances.is_empty() {
            return Err(Error::Empty("landmarks"));
        }
        Ok(Self::with(saved))
    }
}

impl From<Drift> for Saved {
    fn from(drift: Drift) -> Self {
        drift.saved
    }
}

impl Drift {
    pub(crate) fn new(fitted: &Memory) -> Self {
        let chosen = sample_rows(fitted.entries().len(), MAX_LANDMARKS, 0);
        let mut drift = Self::with(Saved {
            landmarks: fitted.samples().view().select(&chosen),
            usual_distances: Vec::new(),
            recent_distances: Vec::new(),
            noticed_at: None,
        });
        // Skipping every copy of a landmark keeps repeated rows from making all else look far.
        let held_out = |&position: &usize| drift.nearest(&fitted.row(position), |d| d > 0.0);
        drift.saved.usual_distances = chosen.iter().map(held_out).collect();
        drift.saved.usual_distances.sort_by(f64::total_cmp);
        drift
    }

    fn with(saved: Saved) -> Self {
        let (x, mut scratch) = (saved.landmarks.view(), Vec::new());
        let mut landmarks = RowSet::new(x.n_features());
        (0..x.n_rows()).for_each(|i| landmarks.push(x.row(i, &mut scratch)).expect(CHECKED));
        Self { saved, landmarks }
    }

    #[cfg(feature = "serde")]
    pub(crate) fn n_features(&self) -> usize {
        self.saved.landmarks.view().n_features()
    }

    pub(crate) fn noticed_at(&self) -> Option<u64> {
        self.saved.noticed_at
    }

    /// `seen` counts the rows of the stream, this one included.
    pub(crate) fn watch(&mut self, row: &[f64], seen: u64) {
        if self.saved.noticed_at.is_some() || !seen.is_multiple_of(STRIDE) {
            return;
        }
        let distance = self.nearest(row, |_| true);
        let Saved { usual_distances: usual, recent_distances: recent, noticed_at, .. } =
            &mut self.saved;
        recent.push(distance);
        if recent.len() < RUN {
            return;
        }
        let limit = usual[(usual.len() as f64 * QUANTILE) as usize];
        let n_far = recent.iter().filter(|&&distance| distance > limit).count();
        // A few landmarks may all be close together by chance, so against them it takes more.
        let settled = usual.len() >= ENOUGH;
        if n_far > if settled { RUN / 2 } else { RUN * 9 / 10 } {
            *noticed_at = Some(seen);
        } else if !settled {
            usual.append(recent);
            usual.sort_by(f64::total_cmp);
        }
        recent.clear();
    }

    fn nearest(&self, row: &[f64], counts: impl Fn(f64) -> bool) -> f64 {
        let distances = distances(&self.landmarks, row).into_iter();
        distances.filter(|&distance| counts(distance)).reduce(f64::min).unwrap_or(0.0)
    }
}
