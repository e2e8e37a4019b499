//! The density on equally spaced points, by linear binning and convolution.

use etalon_core::{Error, Result};
use etalon_metrics::simd::{dispatch, dot, level};
use rayon::prelude::*;

use super::{MANY_VALUES, Univariate};
use crate::Window;

pub(super) const MOST_POINTS: usize = 1 << 22;
/// The least number of bins within one bandwidth.
const BINS_PER_BANDWIDTH: f64 = 16.0;
/// Bins are filled in fixed runs of values, so that sums do not depend on the number of threads.
const VALUES_PER_TASK: usize = 1 << 16;
/// Covers the cut tail of the window and the rounding of sums, as a share of the window's peak.
const ROUNDING: f64 = 1e-9;
/// Adding this to a whole number leaves that number in the low bits.
const WHOLE: f64 = (1_u64 << 52) as f64;

/// A density on equally spaced points.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Grid {
    /// The points, ascending.
    pub points: Vec<f64>,
    /// The density at each.
    pub densities: Vec<f64>,
    /// GUARANTEED: no density differs from [`Univariate::density`] by more than this. It is the
    /// cost of binning, and says nothing of how near the estimate is to the true density.
    pub error_bound: f64,
}

/// Bins of which every `per_step`-th is a point of the grid, with `margin` more on either side.
struct Bins {
    low: f64,
    width: f64,
    /// How far rounding may move a point from its bin.
    blur: f64,
    per_step: usize,
    margin: usize,
    len: usize,
}

impl Univariate {
    /// The density at `n_points` equally spaced points from `low` to `high`, both included, in
    /// time that grows with the values plus the points. Values outside that range still count.
    ///
    /// # Errors
    /// Unless `high - low` is finite and above 0, and there are from 2 to 2²² points.
    pub fn grid(&self, low: f64, high: f64, n_points: usize) -> Result<Grid> {
        Error::check_positive("the length of the grid", high - low)?;
        if !(2..=MOST_POINTS).contains(&n_points) {
            let range = format_args!("between 2 and {MOST_POINTS}");
            return Err(Error::parameter("the number of points", range, n_points));
        }
        let mut grid = self.heights(low, high, n_points);
        let volume = self.window.log_volume(1, self.bandwidth).exp();
        grid.densities.iter_mut().for_each(|height| *height /= volume);
        grid.error_bound /= volume;
        Ok(grid)
    }

    /// Like [`Univariate::grid`], as shares of the window's peak.
    pub(super) fn heights(&self, low: f64, high: f64, n_points: usize) -> Grid {
        let step = (high - low) / (n_points - 1) as f64;
        let mut points: Vec<f64> = (0..n_points).map(|i| low + i as f64 * step).collect();
        points[n_points - 1] = high;
        let Some(bins) = self.plan_bins(low, step, n_points) else {
            let densities = points
                .par_iter()
                .with_min_len(MANY_VALUES / self.values.len())
                .map(|&t| self.height(t))
                .collect();
            return Grid { points, densities, error_bound: ROUNDING };
        };
        let masses = self.fill(&bins);
        let width = bins.width / self.bandwidth;
        let mut taps = Vec::from_iter(
            (0..=2 * bins.margin).map(|bin| bin.abs_diff(bins.margin) as f64 * width),
        );
        self.window.weigh(&mut taps, 0.0, 1.0);
        let runs = masses.windows(taps.len()).step_by(bins.per_step);
        let mut densities = Vec::with_capacity(n_points);
        dispatch!(level(), _ => for run in runs {
            densities.push(dot(run, &taps));
        });
        let heaviest = masses.iter().copied().fold(0.0, f64::max);
        let error_bound = binning_error(self.window, width, taps.len(), heaviest)
            + 2.0 * bins.blur / self.bandwidth
            + ROUNDING;
        Grid { points, densities, error_bound }
    }

    /// `None` where summing the windows directly is less work, or bins are too fine for `f64`.
    fn plan_bins(&self, low: f64, step: f64, n_points: usize) -> Option<Bins> {
        let per_step = (step / self.bandwidth * BINS_PER_BANDWIDTH).ceil().max(1.0);
        let width = step / per_step;
        let margin = (self.window.reach() * self.bandwidth / width).ceil() + 1.0;
        let len = (n_points - 1) as f64 * per_step + 2.0 * margin + 1.0;
        let direct = 8.0 * self.values.len() as f64;
        let pays = margin.max(per_step) < direct && len <= 2.0 * MOST_POINTS as f64;
        let blur = 4.0 * f64::EPSILON * (low.abs() + len * width);
        (pays && width.is_normal() && blur < width / 16.0).then_some(Bins {
            low,
            width,
            blur,
            per_step: per_step as usize,
            margin: margin as usize,
            len: len as usize,
        })
    }

    /// Splits each value's share between the two bins beside it.
    fn fill(&self, bins: &Bins) -> Vec<f64> {
        let per_task = VALUES_PER_TASK.max(16 * bins.len);
        let tally = |(task, values): (usize, &[f64])| match self.shares.unequal() {
            None => bins.tally(values, std::iter::repeat(self.shares.of(0))),
            Some(shares) => bins.tally(values, shares[task * per_task..].iter().copied()),
        };
        let parts: Vec<_> = self.values.par_chunks(per_task).enumerate().map(tally).collect();
        let mut masses = vec![0.0; bins.len];
        for part in parts {
            for (bin, [whole, upper]) in part[..bins.len - 1].iter().enumerate() {
                masses[bin] += whole - upper;
                masses[bin + 1] += upper;
            }
        }
        masses
    }
}

impl Bins {
    /// For each bin, the shares of the values between it and the next, and the part of them that
    /// is the next one's. The last bin collects the values that are out of reach.
    #[inline(always)]
    fn tally(&self, values: &[f64], mut shares: impl Iterator<Item = f64>) -> Vec<[f64; 2]> {
        const RUN: usize = 256;
        let (per_unit, last) = (self.width.recip(), (self.len - 1) as f64);
        let mut tallies = vec![[0.0; 2]; self.len];
        let (mut bins, mut fractions) = ([0; RUN], [0.0; RUN]);
        dispatch!(level(), _ => for values in values.chunks(RUN) {
            // This loop vectorises, and the next cannot.
            for ((value, bin), fraction) in values.iter().zip(&mut bins).zip(&mut fractions) {
                let position = (value - self.low) * per_unit + self.margin as f64;
                let position = if position >= 0.0 && position < last { position } else { last };
                *fraction = position - position.floor();
                *bin = (position.floor() + WHOLE).to_bits() as u32;
            }
            for ((&bin, fraction), share) in bins.iter().zip(&fractions[..values.len()]).zip(&mut shares) {
                let [whole, upper] = &mut tallies[bin as usize];
                (*whole, *upper) = (*whole + share, *upper + fraction * share);
            }
        });
        tallies
    }
}

/// Binning replaces the window by its chords over bins of this `width`. A chord is off by at most
/// width²/8 times the curvature, but by more at a compact window's two edges. Each edge touches the
/// values of at most three bins.
fn binning_error(window: Window, width: f64, n_taps: usize, heaviest_bin: f64) -> f64 {
    let (curvature, at_edge) = match window {
        Window::Gaussian | Window::Exponential => (1.0, 0.0),
        Window::Epanechnikov => (2.0, width / 2.0),
        Window::Triangular => (0.0, width / 4.0),
        Window::Uniform => (0.0, 1.0),
    };
    let mass = |n_bins: usize| (n_bins as f64 * heaviest_bin).min(1.0);
    curvature * width * width / 8.0 * mass(n_taps) + at_edge * mass(6)
}
