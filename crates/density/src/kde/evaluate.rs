//! Log densities of a spherical window: in `f32` where that is accurate, and in `f64` elsewhere.

use etalon_core::{OwnedSamples, Progress, Result, Samples};
use etalon_metrics::engine::Engine;
use etalon_metrics::simd::{dispatch, dot, level, sum_of};
use etalon_metrics::{Metric, map_distances};

use crate::Window;
use crate::sums::{Rates, relative_variance};
use crate::weights::{Shares, extremes};
use crate::window::RUN;

/// Up to this many rows, `f64` costs next to nothing.
const FEW_ROWS: usize = 128;
/// Beyond this ratio to the engine's scale, a length's square nears the limits of `f32`.
const RANGE: f64 = 1e9;

/// A density at one point and bandwidth.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Estimate {
    /// The natural logarithm of the density; −∞ where no compact window reaches.
    pub log_density: f64,
    /// An ESTIMATE of Var(f) / f², which is near the variance of `log_density` while it is small.
    /// It is 1 where one row or none carries the density. It takes the rows as independent and the
    /// bandwidth as given, and leaves out the bias of smoothing.
    pub relative_variance: f64,
}

/// How near a log density must be to the `f64` one.
#[derive(Debug, Clone, Copy)]
pub(super) enum Accuracy {
    /// About 1e-5.
    Absolute,
    /// About 1e-4 × (1 + d² / h²) at worst, where d is the distance to the nearest row.
    Relative,
}

impl Accuracy {
    /// Whether `f32` reaches it. `remoteness` is the query's distance from the rows' centre and
    /// `nearest` that from the nearest row, both in bandwidths.
    fn holds(self, remoteness: f64, nearest: f64, engine: &Engine) -> bool {
        // The rows that matter lie about this far from the query.
        let square = nearest * nearest + 1.0;
        let products = if engine.expands_squares() { remoteness * remoteness } else { 0.0 };
        let error = |rounded: f64| 1e-7 * (rounded + remoteness * square.sqrt() / 2.0);
        match self {
            Self::Absolute => error(square + 3.0 * products) <= 1e-5,
            // The engine redoes near pairs, so dot products add only a relative error.
            Self::Relative => error(square) <= 1e-4 * square,
        }
    }
}

/// Rows in coordinates where the window is spherical.
#[derive(Debug, Clone)]
pub(super) struct Evaluator {
    pub(super) rows: OwnedSamples,
    pub(super) shares: Shares,
    window: Window,
    /// Where the `f32` kernels apply.
    fast: Option<Engine>,
}

impl Evaluator {
    pub(super) fn new(
        rows: OwnedSamples,
        shares: Shares,
        window: Window,
        exact: bool,
    ) -> Result<Self> {
        let view = rows.view();
        let suits = window == Window::Gaussian && shares.unequal().is_none();
        let fast = match suits && !exact && view.n_rows() > FEW_ROWS {
            true => Some(Engine::new(view, &Metric::Euclidean)?),
            false => None,
        };
        Ok(Self { rows, shares, window, fast })
    }

    /// One estimate per query and bandwidth, row-major. With `left_out`, each query skips the row
    /// that stands at its position there.
    pub(super) fn estimates(
        &self,
        queries: Samples<'_>,
        bandwidths: &[f64],
        accuracy: Accuracy,
        left_out: Option<&[usize]>,
        progress: &Progress,
    ) -> Result<Vec<Estimate>> {
        let skipped = |query: usize| left_out.map_or(&[][..], |rows| &rows[query..=query]);
        let volumes = |h: &f64| self.window.log_volume(queries.n_features(), *h);
        let volumes: Vec<f64> = bandwidths.iter().map(volumes).collect();
        let mut found = match &self.fast {
            Some(engine) => in_f32(engine, queries, bandwidths, accuracy, &skipped, progress)?,
            None => vec![None; queries.n_rows() * bandwidths.len()],
        };
        let of = |query: usize| &found[query * bandwidths.len()..][..bandwidths.len()];
        let open = Vec::from_iter((0..queries.n_rows()).filter(|&query| of(query).contains(&None)));
        let progress = if self.fast.is_some() { progress.silent() } else { progress.clone() };
        let all =
            totals(&self.shares, if open.is_empty() { 0 } else { self.rows.view().n_rows() }, None);
        let complete = |at: usize, distances: &mut [f64]| {
            let skipped = skipped(open[at]).first().copied();
            skipped.into_iter().for_each(|row| distances[row] = f64::INFINITY);
            let nearest = extremes(distances).0;
            let totals = skipped.map_or(all, |_| totals(&self.shares, distances.len(), skipped));
            let exact = |h: f64| Some(self.in_f64(distances, nearest, h, totals));
            let known = of(open[at]).iter().zip(bandwidths);
            Vec::from_iter(known.map(|(known, &h)| known.or_else(|| exact(h))))
        };
        let (rest, rows) = (queries.select(&open), self.rows.view());
        let completed = map_distances(rest.view(), rows, &Metric::Euclidean, &progress, complete)?;
        for (query, row) in open.iter().zip(completed) {
            found[query * row.len()..][..row.len()].copy_from_slice(&row);
        }
        let normalise = |(mean, volume): (Estimate, &f64)| Estimate {
            log_density: mean.log_density - volume,
            ..mean
        };
        Ok(found.into_iter().flatten().zip(volumes.iter().cycle()).map(normalise).collect())
    }

    /// The mean height of the windows, given the [`totals`] of the rows that count.
    fn in_f64(
        &self,
        distances: &[f64],
        nearest: f64,
        h: f64,
        (total, ones): (f64, f64),
    ) -> Estimate {
        let (mut sum, mut terms, mut squares, mut buffer) = (0.0, 0.0, 0.0, [0.0; RUN]);
        for (run, distances) in distances.chunks(RUN).enumerate() {
            let (weights, equal) = (&mut buffer[..distances.len()], [self.shares.of(0); RUN]);
            let shares =
                &self.shares.unequal().map_or(&equal[..], |all| &all[run * RUN..])[..weights.len()];
            weights.copy_from_slice(distances);
            self.window.weigh(weights, nearest, h);
            dispatch!(level(), _ => {
                weights.iter_mut().zip(shares).for_each(|(weight, share)| *weight *= share);
                sum += sum_of(weights, |weight| weight);
                (terms, squares) = (terms + dot(weights, shares), squares + dot(weights, weights));
            });
        }
        // Σ w² (term − mean)² / (1 − Σ w²), over the mean's square.
        let mean = sum / total;
        let spread = squares / mean / mean - 2.0 * terms / mean + ones;
        let variance = spread / (total * total - ones);
        Estimate {
            log_density: mean.ln() + self.window.log_factor(nearest, h),
            relative_variance: if variance.is_finite() { variance.clamp(0.0, 1.0) } else { 1.0 },
        }
    }
}

/// The sum of the shares of the rows that are not `skipped`, and that of their squares.
fn totals(shares: &Shares, n_rows: usize, skipped: Option<usize>) -> (f64, f64) {
    let Some(shares) = shares.unequal() else {
        let (count, share) = (n_rows.saturating_sub(skipped.iter().len()) as f64, shares.of(0));
        return (count * share, count * share * share);
    };
    let (before, after) =
        skipped.map_or((&shares[..n_rows], &[][..]), |row| (&shares[..row], &shares[row + 1..]));
    let sum = |shares: &[f64]| sum_of(shares, |share| share);
    (sum(before) + sum(after), dot(before, before) + dot(after, after))
}

/// The mean height of the windows, or `None` where `f32` cannot resolve it.
fn in_f32<'r>(
    engine: &Engine,
    queries: Samples<'_>,
    bandwidths: &[f64],
    accuracy: Accuracy,
    skipped: &(dyn Fn(usize) -> &'r [usize] + Sync),
    progress: &Progress,
) -> Result<Vec<Option<Estimate>>> {
    let scale = engine.scale();
    let rates = Rates::new(bandwidths, scale);
    // A ladder's rungs are computed from one another, so all must be in range.
    let in_range = bandwidths.iter().all(|h| (RANGE.recip()..RANGE).contains(&(h / scale)));
    let parts = engine.scan(queries, progress, |rows, batch| {
        let sums = rates.sum(engine, batch, 0, &|query| skipped(rows.start + query));
        let (mut found, mut scratch) = (Vec::new(), Vec::new());
        for (query, row) in rows.enumerate() {
            let n = (engine.n_rows() - skipped(row).len()) as f64;
            let offsets = queries.row(row, &mut scratch).iter().zip(engine.centre());
            let remoteness = offsets.map(|(v, c)| ((v - c) / scale).powi(2)).sum::<f64>().sqrt();
            let sound = in_range && remoteness < RANGE;
            found.extend(bandwidths.iter().enumerate().map(|(at, h)| {
                let line = sums.line(at);
                let (nearest, sum) = (f64::from(line.nearest[query]), line.sums[query]);
                let [remoteness, gap] =
                    [remoteness, nearest.sqrt()].map(|length| length * (scale / h));
                (sound && accuracy.holds(remoteness, gap, engine)).then(|| Estimate {
                    log_density: (sum / n).ln() - nearest * line.rate,
                    relative_variance: relative_variance(n, sum, line.squares[query]),
                })
            }));
        }
        found
    })?;
    Ok(parts.concat())
}
