//! Where the density is highest.

use super::Univariate;
use super::grid::MOST_POINTS;

/// The points of the first pass of [`Univariate::mode`] within one bandwidth.
const POINTS_PER_BANDWIDTH: f64 = 16.0;
/// Each later pass looks at this many points around the best so far, an eighth as far apart.
const POINTS_PER_ZOOM: usize = 17;
const ZOOMS: usize = 7;

impl Univariate {
    /// The first highest of `n_points` equally spaced points from the least value to the greatest.
    /// `n_points` is held between 2 and 2²².
    pub fn grid_mode(&self, n_points: usize) -> f64 {
        if self.least == self.greatest {
            return self.least;
        }
        self.highest(self.least, self.greatest, n_points.clamp(2, MOST_POINTS)).0
    }

    /// The highest point: the best of a grid at a sixteenth of the bandwidth, then refined. Of two
    /// peaks that such a grid cannot rank, either may be returned.
    pub fn mode(&self) -> f64 {
        let mut step = self.bandwidth / POINTS_PER_BANDWIDTH;
        let mut best = (self.least, self.height(self.least));
        for (low, high) in self.clusters() {
            let n_points = (((high - low) / step) as usize).saturating_add(2).min(MOST_POINTS);
            best = higher(best, self.highest(low, high, n_points));
        }
        for _ in 0..ZOOMS {
            let (low, high) = ((best.0 - step).max(self.least), (best.0 + step).min(self.greatest));
            best = higher(best, self.highest(low, high, POINTS_PER_ZOOM));
            step /= (POINTS_PER_ZOOM / 2) as f64;
        }
        best.0
    }

    /// The ranges that can hold the mode. Gaps that no window spans are left out, so that a far
    /// outlier does not stretch the grid; so are ranges that weigh less than the height elsewhere.
    fn clusters(&self) -> Vec<(f64, f64)> {
        let mut rows: Vec<usize> = (0..self.values.len()).collect();
        rows.sort_unstable_by(|&a, &b| self.values[a].total_cmp(&self.values[b]));
        let to_beat = self.height(self.values[rows[rows.len() / 2]]) * (1.0 - 1e-9);
        let gap = 2.0 * self.window.reach() * self.bandwidth;
        rows.chunk_by(|&a, &b| self.values[b] - self.values[a] <= gap)
            .filter(|run| run.iter().map(|&row| self.shares.of(row)).sum::<f64>() >= to_beat)
            .map(|run| (self.values[run[0]], self.values[run[run.len() - 1]]))
            .collect()
    }

    /// The first highest point of a grid, and its height. Binning rules most points out.
    fn highest(&self, low: f64, high: f64, n_points: usize) -> (f64, f64) {
        let grid = self.heights(low, high, n_points);
        let floor = grid.densities.iter().copied().fold(0.0, f64::max) - 2.0 * grid.error_bound;
        let candidates = grid.points.iter().zip(&grid.densities).filter(|(_, h)| **h >= floor);
        candidates.map(|(&t, _)| (t, self.height(t))).fold((low, -1.0), higher)
    }
}

fn higher(first: (f64, f64), second: (f64, f64)) -> (f64, f64) {
    if second.1 > first.1 { second } else { first }
}
