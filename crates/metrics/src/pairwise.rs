//! Every distance between two sets of rows, in `f64`, for any metric.

use std::ops::Range;

use etalon_core::{Error, Progress, Result, Samples};
use rayon::prelude::*;

use crate::minkowski::Minkowski;
use crate::space::{Gauge, Rows, Space};
use crate::{Metric, RowSet};

/// Queries that share one pass over the reference rows.
const QUERIES_PER_PASS: usize = 16;
/// Reference values that stay in the first-level cache during that pass.
const VALUES_PER_BLOCK: usize = 3072;

/// The row-major matrix of distances from each of `queries` to each of `reference`.
///
/// # Errors
/// If the rows do not suit each other or the metric, there are no reference rows, or the matrix
/// cannot be allocated.
pub fn pairwise(queries: Samples<'_>, reference: Samples<'_>, metric: &Metric) -> Result<Vec<f64>> {
    let (space, queries, reference) = embed_both(queries, reference, metric)?;
    let (queries, reference) = (queries.view(), reference.view());
    let ruler = Ruler::new(&space.gauge, reference, queries.n_rows())?;
    let len = queries.n_rows().saturating_mul(reference.n_rows());
    // `vec!` would abort where this returns an error, but leaves the pages to the threads.
    Vec::<f64>::new()
        .try_reserve_exact(len)
        .map_err(|_| Error::Data(format!("a matrix of {len} distances does not fit in memory")))?;
    let mut matrix = vec![0.0; len];
    let passes = matrix.par_chunks_mut(QUERIES_PER_PASS * reference.n_rows()).enumerate();
    passes.try_for_each(|(pass, out)| {
        let first = pass * QUERIES_PER_PASS;
        let queries = queries.slice(first..first + out.len() / reference.n_rows());
        ruler.fill(queries, out)
    })?;
    Ok(matrix)
}

/// Maps each row of the [`pairwise`] matrix through `each(query, distances)` without holding the
/// matrix. Progress advances by one step per query.
///
/// # Errors
/// If the rows do not suit each other or the metric, there are no reference rows, or the work is
/// cancelled.
pub fn map_distances<T: Send>(
    queries: Samples<'_>,
    reference: Samples<'_>,
    metric: &Metric,
    progress: &Progress,
    each: impl Fn(usize, &mut [f64]) -> T + Sync,
) -> Result<Vec<T>> {
    let (space, queries, reference) = embed_both(queries, reference, metric)?;
    let (queries, reference) = (queries.view(), reference.view());
    let ruler = Ruler::new(&space.gauge, reference, queries.n_rows())?;
    let firsts = (0..queries.n_rows()).into_par_iter().step_by(QUERIES_PER_PASS);
    let passes = firsts.map_init(Vec::new, |out, first| {
        let rows = first..queries.n_rows().min(first + QUERIES_PER_PASS);
        progress.advance(rows.len())?;
        out.resize(rows.len() * reference.n_rows(), 0.0);
        ruler.fill(queries.slice(rows.clone()), out)?;
        Ok(rows.zip(out.chunks_mut(reference.n_rows())).map(|(i, row)| each(i, row)).collect())
    });
    Ok(passes.collect::<Result<Vec<Vec<T>>>>()?.into_iter().flatten().collect())
}

fn embed_both<'a>(
    queries: Samples<'a>,
    reference: Samples<'a>,
    metric: &Metric,
) -> Result<(Space, Rows<'a>, Rows<'a>)> {
    if reference.n_rows() == 0 {
        return Err(Error::Empty("reference rows"));
    }
    let space = Space::new(metric, reference.n_features())?;
    let reference = space.embed(Rows::Borrowed(reference), 0)?;
    let queries = space.embed(Rows::Borrowed(queries), 0)?;
    Ok((space, queries, reference))
}

/// Embedded reference rows, to be measured a block at a time.
pub(crate) struct Ruler<'a> {
    gauge: &'a Gauge,
    rows: Samples<'a>,
    rows_per_block: usize,
    /// Each block with its rows side by side, where that is faster.
    transposed: Vec<RowSet>,
}

impl<'a> Ruler<'a> {
    pub(crate) fn new(gauge: &'a Gauge, rows: Samples<'a>, n_queries: usize) -> Result<Self> {
        let rows_per_block = VALUES_PER_BLOCK.div_ceil(rows.n_features()).next_multiple_of(8);
        let mut ruler = Self { gauge, rows, rows_per_block, transposed: Vec::new() };
        if matches!(gauge, Gauge::Minkowski(m) if *m == Minkowski::EUCLIDEAN) && n_queries >= 8 {
            let transpose = |block: Range<usize>| {
                let (mut set, mut scratch) = (RowSet::new(rows.n_features()), Vec::new());
                block.into_iter().try_for_each(|row| set.push(rows.row(row, &mut scratch)))?;
                Ok(set)
            };
            ruler.transposed = Vec::from_iter(ruler.blocks())
                .into_par_iter()
                .with_min_len(8)
                .map(transpose)
                .collect::<Result<_>>()?;
        }
        Ok(ruler)
    }

    fn blocks(&self) -> impl Iterator<Item = Range<usize>> {
        let (n_rows, step) = (self.rows.n_rows(), self.rows_per_block);
        (0..n_rows).step_by(step).map(move |first| first..n_rows.min(first + step))
    }

    /// Fills `out`, row-major, with the distances from embedded `queries`.
    pub(crate) fn fill(&self, queries: Samples<'_>, out: &mut [f64]) -> Result<()> {
        let (mut query_scratch, mut block_scratch) = (Vec::new(), Vec::new());
        let queries = queries.values(&mut query_scratch).chunks(self.rows.n_features());
        for (block, columns) in self.blocks().enumerate() {
            let outs = out.chunks_mut(self.rows.n_rows()).map(|out| &mut out[columns.clone()]);
            let mut pairs = queries.clone().zip(outs);
            if let Some(set) = self.transposed.get(block) {
                pairs.for_each(|(query, out)| set.write_distances(query, out));
            } else {
                let rows = self.rows.slice(columns.clone()).values(&mut block_scratch);
                pairs.try_for_each(|(query, out)| self.gauge.measure(query, rows, out))?;
            }
        }
        Ok(())
    }
}
