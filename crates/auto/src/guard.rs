//! The reference sample against which new rows are judged ordinary or novel.

use etalon_confidence::Novelty;
use etalon_core::{Groups, OwnedSamples, Result, Samples};
use etalon_metrics::{Index, Metric, Neighbours};
use serde::{Deserialize, Serialize};

/// The sample has at most this many values, but always between these numbers of rows.
const MOST_VALUES: usize = 1 << 20;
const ROWS: (usize, usize) = (500, 4000);

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(try_from = "Saved", into = "Saved")]
pub(crate) struct Guard {
    saved: Saved,
    index: Index<'static>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Saved {
    rows: OwnedSamples,
    novelty: Novelty,
}

impl TryFrom<Saved> for Guard {
    type Error = etalon_core::Error;

    fn try_from(saved: Saved) -> Result<Self> {
        Ok(Self { index: Index::owning(saved.rows.clone(), &Metric::Euclidean)?, saved })
    }
}

impl From<Guard> for Saved {
    fn from(guard: Guard) -> Self {
        guard.saved
    }
}

impl Guard {
    pub(crate) fn fit(x: Samples<'_>, groups: Option<&Groups>, seed: u64) -> Result<Self> {
        let count = (MOST_VALUES / x.n_features()).clamp(ROWS.0, ROWS.1);
        let picked = Novelty::reference_rows(x, count, seed);
        let groups = groups.map(|groups| groups.select(&picked)).filter(|g| g.n_groups() > 1);
        let rows = x.select(&picked);
        let index = Index::owning(rows.clone(), &Metric::Euclidean)?;
        let held_out = nearest(&index.nearest_held_out(1, groups.as_ref())?);
        Ok(Self {
            saved: Saved { rows, novelty: Novelty::fit(&held_out, groups.as_ref())? },
            index,
        })
    }

    pub(crate) fn rows(&self) -> Samples<'_> {
        self.saved.rows.view()
    }

    pub(crate) fn novelty(&self) -> &Novelty {
        &self.saved.novelty
    }

    /// Each row's distance to the nearest reference row.
    pub(crate) fn distances(&self, x: Samples<'_>) -> Result<Vec<f64>> {
        Ok(nearest(&self.index.nearest(x, 1)?))
    }
}

fn nearest(neighbours: &Neighbours) -> Vec<f64> {
    neighbours.rows().flatten().map(|neighbour| neighbour.distance).collect()
}
