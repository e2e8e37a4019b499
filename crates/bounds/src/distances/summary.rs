//! The passes over a run of distances that take most of the time.

use etalon_metrics::simd::{dispatch, level, sum_of};

/// Distances are looked over in runs of this many.
const LANES: usize = 16;

/// The extremes and moments (divisor n) of some distances.
#[derive(Debug, Clone, Copy)]
pub(super) struct Summary {
    pub(super) least: f64,
    pub(super) greatest: f64,
    pub(super) mean: f64,
    pub(super) deviation: f64,
}

impl Summary {
    /// There must be at least one distance.
    pub(super) fn of(distances: &[f64]) -> Self {
        dispatch!(level(), _ => Self::measure(distances))
    }

    #[inline(always)]
    fn measure(distances: &[f64]) -> Self {
        // Distances are not negative, so they rank as their bits do, and that vectorises.
        let bits = distances.iter().map(|distance| distance.abs().to_bits());
        let (least, greatest) = bits.fold((u64::MAX, 0), |(a, b), d| (a.min(d), b.max(d)));
        let (least, greatest) = (f64::from_bits(least), f64::from_bits(greatest));
        // In units of the range no square overflows, and counted from the least value the variance
        // loses at most a factor of n to cancellation.
        let unit = (greatest - least).max(f64::MIN_POSITIVE);
        let per_unit = unit.recip();
        let scaled = |distance: f64| (distance - least) * per_unit;
        let n = distances.len() as f64;
        let mean = sum_of(distances, scaled) / n;
        let variance = sum_of(distances, |distance| scaled(distance).powi(2)) / n - mean * mean;
        let deviation = variance.max(0.0).sqrt() * unit;
        Self { least, greatest, mean: (least + mean * unit).min(greatest), deviation }
    }
}

/// The number of distances that are at most `t`.
pub(super) fn count_within(distances: &[f64], t: f64) -> usize {
    dispatch!(level(), _ => distances.iter().filter(|&&distance| distance <= t).count())
}

/// The distances that are at most `limit`. Quick where they are few.
pub(super) fn within(distances: &[f64], limit: f64) -> Vec<f64> {
    let mut kept = Vec::with_capacity(4 * LANES);
    let (runs, rest) = distances.as_chunks::<8>();
    let is_near = |distance: &&f64| **distance <= limit;
    dispatch!(level(), _ => for run in runs {
        if run.iter().fold(false, |any, distance| any | is_near(&distance)) {
            kept.extend(run.iter().filter(is_near));
        }
    });
    kept.extend(rest.iter().filter(is_near));
    kept
}

/// How near the distances come to `t`.
pub(super) fn least_gap(distances: &[f64], t: f64) -> f64 {
    let gaps = distances.iter().map(|distance| (distance - t).abs().to_bits());
    f64::from_bits(dispatch!(level(), _ => gaps.fold(f64::INFINITY.to_bits(), u64::min)))
}

/// The root mean square of `mode` − distance, over the distances that are at most `mode`.
pub(super) fn left_spread(distances: &[f64], least: f64, mode: f64) -> f64 {
    let unit = (mode - least).max(f64::MIN_POSITIVE);
    let square = |distance: f64| ((mode - distance).max(0.0) / unit).powi(2);
    let squares = dispatch!(level(), _ => sum_of(distances, square));
    (squares / count_within(distances, mode) as f64).sqrt() * unit
}

/// The `count` smallest distances, ascending, or all if there are fewer. `count` is at least 1.
pub(super) fn smallest(distances: &[f64], count: usize) -> Vec<f64> {
    let mut kept = Vec::with_capacity(2 * count + LANES);
    let mut limit = f64::INFINITY;
    for run in distances.chunks(LANES) {
        if run.iter().fold(false, |any, &distance| any | (distance < limit)) {
            kept.extend(run.iter().filter(|&&distance| distance < limit));
            if kept.len() >= 2 * count {
                limit = *kept.select_nth_unstable_by(count - 1, f64::total_cmp).1;
                kept.truncate(count);
            }
        }
    }
    kept.sort_unstable_by(f64::total_cmp);
    kept.truncate(count);
    kept
}
