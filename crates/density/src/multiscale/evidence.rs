//! Every class's density at every scale, for a block of queries.

use std::ops::Range;

use etalon_core::{Result, Samples};
use etalon_metrics::engine::Engine;
use etalon_metrics::simd::prelude::*;
use etalon_metrics::simd::{dispatch, level, ln};
use etalon_metrics::{Metric, Scatter, Whitening};
use rayon::prelude::*;

use super::scales::Scales;
use super::shapes::Covariances;
use crate::sums::{LANES, Rates, relative_variance, within};

/// The queries in one block: whole tiles of the engine, and whole vectors.
pub(super) const ROWS_PER_BLOCK: usize = 96;
/// Keeps differences of log densities finite.
const LEAST_LOG: f64 = -1e37;

/// The density estimates of all classes.
#[derive(Debug, Clone)]
pub(super) struct Densities {
    /// By class, then shape.
    all: Vec<ClassDensity>,
    scales: Scales,
}

/// One class's rows in one shape.
#[derive(Debug, Clone)]
struct ClassDensity {
    rows: Range<usize>,
    whitening: Whitening,
    engine: Engine,
    rates: Rates,
    /// At each bandwidth, the logarithm of the window's volume, up to a constant of the shape.
    log_volumes: Vec<f64>,
}

/// Log densities and their relative variances, with the queries side by side.
pub(super) struct Evidence {
    pub(super) n_rows: usize,
    stride: usize,
    per_class: usize,
    /// By class and scale, a line of log densities and then one of variances.
    values: Vec<f32>,
}

/// One class's evidence, from some query on.
#[derive(Clone, Copy)]
pub(super) struct Lines<'a> {
    values: &'a [f32],
    stride: usize,
}

impl Densities {
    /// Each class is a span of the sorted `rows`. Only rows that are `shaping` enter the shapes.
    pub(super) fn fit(
        rows: Samples<'_>,
        spans: &[Range<usize>],
        scales: &Scales,
        shaping: impl Fn(&usize) -> bool + Sync,
    ) -> Result<Self> {
        let scatter = |span: &Range<usize>| {
            Scatter::new(rows.select(&Vec::from_iter(span.clone().filter(&shaping))).view())
        };
        let (width, n_shapes) = (rows.n_features(), scales.shapes.len());
        let scatters = spans.par_iter().map(scatter).collect::<Result<_>>()?;
        let covariances = Covariances::new(scatters, width);
        let whitenings: Vec<Whitening> = (0..spans.len() * n_shapes)
            .into_par_iter()
            .map(|at| covariances.whitening(scales.shapes[at % n_shapes], at / n_shapes))
            .collect::<Result<_>>()?;
        let sizes = Vec::from_iter(whitenings.iter().map(Whitening::log_determinant));
        let all = whitenings.into_par_iter().enumerate().map(|(at, whitening)| {
            let (span, shape) = (spans[at / n_shapes].clone(), at % n_shapes);
            let whitened = whitening.transform(rows.slice(span.clone()))?;
            let engine = Engine::new(whitened.view(), &Metric::Euclidean)?;
            // Stretching all classes' windows to one volume cancels the whitenings' Jacobians.
            let mean = sizes[shape..].iter().step_by(n_shapes).sum::<f64>() / spans.len() as f64;
            let stretch = ((mean - sizes[at]) / (2.0 * width as f64)).exp();
            let bandwidths = &scales.bandwidths[..scales.rungs[shape]];
            let rates = Rates::new(bandwidths, engine.scale() / stretch);
            let log_volumes = bandwidths.iter().map(|a| width as f64 * a.ln()).collect();
            Ok(ClassDensity { rows: span, whitening, engine, rates, log_volumes })
        });
        Ok(Self { all: all.collect::<Result<_>>()?, scales: scales.clone() })
    }

    /// Evaluates standardised queries on this thread. `left_out(query)` lists the rows that the
    /// query skips, ascending; it must leave a row in each class.
    pub(super) fn evidence<'r>(
        &self,
        queries: Samples<'_>,
        left_out: &dyn Fn(usize) -> &'r [usize],
    ) -> Result<Evidence> {
        let n_rows = queries.n_rows();
        let stride = n_rows.next_multiple_of(LANES);
        let per_shape = 2 * stride * self.scales.bandwidths.len();
        let mut values = vec![0.0; self.all.len() * per_shape + LANES];
        for (density, lines) in self.all.iter().zip(values.chunks_exact_mut(per_shape)) {
            density.write(queries, left_out, stride, lines)?;
        }
        Ok(Evidence { n_rows, stride, per_class: per_shape * self.scales.shapes.len(), values })
    }
}

impl ClassDensity {
    fn write<'r>(
        &self,
        queries: Samples<'_>,
        left_out: &dyn Fn(usize) -> &'r [usize],
        stride: usize,
        lines: &mut [f32],
    ) -> Result<()> {
        let batch = self.engine.batch(self.whitening.transform(queries)?.view())?;
        let (first, len) = (self.rows.start, self.rows.len());
        let sums = self.rates.sum(&self.engine, &batch, first, left_out);
        let count = |query: usize| (len - within(left_out(query), first, len).len()) as f64;
        let counts = Vec::from_iter((0..queries.n_rows()).map(count));
        let rungs = lines.chunks_exact_mut(2 * stride).zip(&self.log_volumes);
        dispatch!(level(), simd => for (rung, (lines, log_volume)) in rungs.enumerate() {
            let (logs, variances) = lines.split_at_mut(stride);
            let line = sums.line(rung);
            for (query, &n) in counts.iter().enumerate() {
                logs[query] = (line.sums[query] / n) as f32;
                variances[query] = relative_variance(n, line.sums[query], line.squares[query]) as f32;
            }
            take_logarithms(simd, logs);
            for (log, &nearest) in logs.iter_mut().zip(line.nearest) {
                let rest = f64::from(nearest) * line.rate + log_volume;
                *log = (f64::from(*log) - rest).max(LEAST_LOG) as f32;
            }
        });
        Ok(())
    }
}

#[inline(always)]
fn take_logarithms<S: Simd>(simd: S, values: &mut [f32]) {
    for run in values.chunks_exact_mut(S::f32s::LEN) {
        ln::<S>(S::f32s::from_slice(simd, run)).store_slice(run);
    }
}

impl Evidence {
    /// The bytes that one query takes.
    pub(super) fn bytes_per_row(n_classes: usize, scales: &Scales) -> usize {
        n_classes * scales.len() * 2 * size_of::<f32>()
    }

    #[inline(always)]
    pub(super) fn lines(&self, class: usize, query: usize) -> Lines<'_> {
        Lines { values: &self.values[class * self.per_class + query..], stride: self.stride }
    }
}

impl Lines<'_> {
    /// The log density and its relative variance, for the first query.
    pub(super) fn first(&self, scale: usize) -> (f64, f64) {
        let at = 2 * scale * self.stride;
        (self.values[at].into(), self.values[at + self.stride].into())
    }

    /// The same for a vector of queries. Lanes past the last query hold finite filler.
    #[inline(always)]
    pub(super) fn load<S: Simd>(&self, simd: S, scale: usize) -> (S::f32s, S::f32s) {
        let lines = &self.values[2 * scale * self.stride..][..self.stride + S::f32s::LEN];
        let (logs, variances) = (&lines[..S::f32s::LEN], &lines[self.stride..]);
        (S::f32s::from_slice(simd, logs), S::f32s::from_slice(simd, variances))
    }
}
