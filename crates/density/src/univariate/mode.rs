//! Where the density is highest.

use rayon::prelude::*;

use super::grid::MOST_POINTS;
use super::{MANY_VALUES, Univariate};
use crate::weights::Shares;

/// The points of the first pass of [`Univariate::mode`] within one bandwidth.
const POINTS_PER_BANDWIDTH: f64 = 16.0;
/// Of those, at most this many of the highest are evaluated exactly.
const MOST_CHECKED: usize = 32;
/// Each later pass looks at this many points around the best so far, a quarter as far apart.
const POINTS_PER_ZOOM: usize = 9;
const ZOOMS: usize = 10;

/// A point and its height.
type Peak = (f64, f64);

impl Univariate {
    /// The first highest of `n_points` equally spaced points from the least value to the greatest.
    /// `n_points` is held between 2 and 2²².
    pub fn grid_mode(&self, n_points: usize) -> f64 {
        self.highest(self.least, self.greatest, n_points.clamp(2, MOST_POINTS), usize::MAX).0
    }

    /// The highest point: the best of a grid at a sixteenth of the bandwidth, then refined. Of two
    /// peaks that such a grid cannot rank, either may be returned.
    pub fn mode(&self) -> f64 {
        let mut rows =
            Vec::from_iter((0..self.values.len()).map(|i| (self.values[i], self.shares.of(i))));
        rows.par_sort_by(|a, b| a.0.total_cmp(&b.0));
        // Values beyond a gap that no window spans are searched apart, so that an outlier does not
        // stretch the grid.
        let gap = 2.0 * self.window.reach() * self.bandwidth;
        let mut best = (self.least, 0.0);
        for cluster in rows.chunk_by(|a, b| b.0 - a.0 <= gap) {
            if let Some((part, mass)) = self.part(cluster.iter().copied())
                && mass > best.1
            {
                let (point, height) = part.peak();
                best = higher(best, (point, height * mass));
            }
        }
        best.0
    }

    fn peak(&self) -> Peak {
        let (least, greatest) = (self.least, self.greatest);
        let steps = (greatest - least) / self.bandwidth * POINTS_PER_BANDWIDTH;
        let n_points = (steps as usize).saturating_add(2).min(MOST_POINTS);
        let mut best = self.highest(least, greatest, n_points, MOST_CHECKED);
        let mut step = (greatest - least) / (n_points - 1) as f64;
        // The passes stray less than two steps in all.
        let Some((near, mass)) = self.near(best.0, 2.0 * step) else { return best };
        best.1 = near.height(best.0);
        for _ in 0..ZOOMS {
            let (low, high) = ((best.0 - step).max(least), (best.0 + step).min(greatest));
            best = higher(best, near.highest(low, high, POINTS_PER_ZOOM, POINTS_PER_ZOOM));
            step /= (POINTS_PER_ZOOM / 2) as f64;
        }
        (best.0, best.1 * mass)
    }

    /// Of ascending values, those whose windows reach within `margin` of `t`, and their mass.
    fn near(&self, t: f64, margin: f64) -> Option<(Self, f64)> {
        let reach = margin + self.window.reach() * self.bandwidth;
        let start = self.values.partition_point(|&value| value < t - reach);
        let end = self.values.partition_point(|&value| value <= t + reach);
        self.part((start..end).map(|row| (self.values[row], self.shares.of(row))))
    }

    /// The estimate on some ascending values with their shares, and the sum of those.
    fn part(&self, rows: impl Iterator<Item = (f64, f64)>) -> Option<(Self, f64)> {
        let (values, weights): (Vec<f64>, Vec<f64>) = rows.unzip();
        let shares = Shares::new(values.len(), Some(&weights)).ok()?;
        let (least, greatest) = (values[0], values[values.len() - 1]);
        Some((Self { values, shares, least, greatest, ..*self }, weights.iter().sum()))
    }

    /// The first highest point of a grid. Binning rules most points out.
    fn highest(&self, low: f64, high: f64, n_points: usize, most_checked: usize) -> Peak {
        if low == high {
            return (low, self.height(low));
        }
        let grid = self.heights(low, high, n_points);
        let floor = grid.densities.iter().copied().fold(0.0, f64::max) - 2.0 * grid.error_bound;
        let binned = grid.points.into_iter().zip(grid.densities);
        let mut candidates = Vec::from_iter(binned.filter(|peak| peak.1 >= floor));
        if candidates.len() > most_checked {
            candidates.sort_by(|a, b| b.1.total_cmp(&a.1));
            candidates.truncate(most_checked);
        }
        let exact = candidates.par_iter().with_min_len(MANY_VALUES / self.values.len());
        Vec::from_par_iter(exact.map(|&(t, _)| (t, self.height(t))))
            .into_iter()
            .fold((low, -1.0), higher)
    }
}

fn higher(first: Peak, second: Peak) -> Peak {
    if second.1 > first.1 { second } else { first }
}
