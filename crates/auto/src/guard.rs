//! The reference sample against which new rows are judged ordinary or novel.

use etalon_confidence::Novelty;
use etalon_core::{Column, Groups, OwnedSamples, Result, Samples, Table};
use etalon_metrics::{Index, Metric, Neighbour, Neighbours};
use etalon_table::{Encoding, Scale};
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
    /// `x` is the encoded `table`.
    pub(crate) fn fit(
        table: &Table,
        encoding: &Encoding,
        x: Samples<'_>,
        groups: Option<&Groups>,
        seed: u64,
    ) -> Result<Self> {
        let count = (MOST_VALUES / x.n_features()).clamp(ROWS.0, ROWS.1);
        let picked = Novelty::reference_rows(x, count, seed);
        let groups = groups.map(|groups| groups.select(&picked)).filter(|g| g.n_groups() > 1);
        let rows = x.select(&picked);
        let index = Index::owning(rows.clone(), &Metric::Euclidean)?;
        let neighbours = index.nearest_held_out(1, groups.as_ref())?;
        let held_out = match encoding.scale() {
            Scale::Standard => rescaled(rows.view(), &neighbours, &counts(table, encoding)),
            _ => nearest(&neighbours),
        };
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

/// For each feature of a numeric column, the number of cells that it was standardised by.
fn counts(table: &Table, encoding: &Encoding) -> Vec<Option<f64>> {
    let count = |name| {
        let column = table.column(name).filter(|column| matches!(column, Column::Numeric(_)))?;
        Some((column.n_rows() - column.n_missing()) as f64)
    };
    encoding.sources().into_iter().map(count).collect()
}

/// Each row's distance to its neighbour, had the features been standardised without that row.
///
/// A row widens the scale of just the features in which it stands out, so training rows lie a
/// little closer together than new ones. Over thousands of features that would pass for a shift.
fn rescaled(rows: Samples<'_>, neighbours: &Neighbours, counts: &[Option<f64>]) -> Vec<f64> {
    /// With less of its variance left, a feature would have been constant and left out.
    const CONSTANT: f64 = 1e-9;
    let (mut own, mut other) = (Vec::new(), Vec::new());
    let distance = |(row, neighbour): (usize, &Neighbour)| {
        let pairs = rows.row(row, &mut own).iter().zip(rows.row(neighbour.row, &mut other));
        let squares = pairs.zip(counts).map(|((z, other), count)| {
            let variance = count.map_or(1.0, |n| n / (n - 1.0) * (1.0 - z * z / (n - 1.0)));
            if variance > CONSTANT { (z - other).powi(2) / variance } else { 0.0 }
        });
        squares.sum::<f64>().sqrt()
    };
    neighbours.rows().flatten().enumerate().map(distance).collect()
}
