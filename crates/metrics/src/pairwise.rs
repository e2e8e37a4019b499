//! Every distance between two sets of rows, in `f64`, for any metric.

use etalon_core::{Error, Progress, Result, Samples};
use rayon::prelude::*;

use crate::Metric;
use crate::space::{Gauge, Rows, Space};

/// Queries that share one pass over the reference rows.
const QUERIES_PER_PASS: usize = 8;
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
        fill(&space.gauge, queries, reference, out)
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
    let firsts = (0..queries.n_rows()).into_par_iter().step_by(QUERIES_PER_PASS);
    let passes = firsts.map_init(Vec::new, |out, first| {
        let rows = first..queries.n_rows().min(first + QUERIES_PER_PASS);
        progress.advance(rows.len())?;
        out.resize(rows.len() * reference.n_rows(), 0.0);
        fill(&space.gauge, queries.slice(rows.clone()), reference, out)?;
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

/// Fills `out`, row-major, with the distances between embedded rows.
pub(crate) fn fill(
    gauge: &Gauge,
    queries: Samples<'_>,
    reference: Samples<'_>,
    out: &mut [f64],
) -> Result<()> {
    let (width, n_rows) = (reference.n_features(), reference.n_rows());
    let (mut query_scratch, mut block_scratch) = (Vec::new(), Vec::new());
    let queries = queries.values(&mut query_scratch);
    let step = VALUES_PER_BLOCK.div_ceil(width);
    for first in (0..n_rows).step_by(step) {
        let columns = first..n_rows.min(first + step);
        let block = reference.slice(columns.clone()).values(&mut block_scratch);
        for (query, out) in queries.chunks(width).zip(out.chunks_mut(n_rows)) {
            gauge.measure(query, block, &mut out[columns.clone()])?;
        }
    }
    Ok(())
}
