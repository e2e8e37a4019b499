//! Learning how much each feature matters from the slopes of fitted functions.

use etalon_core::{Error, Progress, Result, Samples, sample_rows};
use etalon_metrics::{Metric, pairwise};
use faer::{Mat, MatRef};
use rayon::prelude::*;

use super::cholesky::add_product;
use crate::Kernel;
use crate::expansion::Saved;
use crate::gram::centre;

/// The slopes are summed over a sample of at most this many training rows.
const SAMPLE: usize = 2048;
const ROWS_PER_TASK: usize = 64;

pub(super) fn check_kernel(kernel: &Kernel) -> Result<()> {
    match kernel {
        Kernel::Gaussian | Kernel::Laplace => Ok(()),
        _ => Err(Error::Data(
            "feature scales are learned with the Gaussian or the Laplace kernel".into(),
        )),
    }
}

/// For each feature, the root of the functions' summed squared partial derivatives at the rows of
/// `x`, up to a common factor. At its own row, a Laplace term's slope is taken as 0.
pub(super) fn slopes(
    model: &Saved,
    x: Samples<'_>,
    seed: u64,
    progress: &Progress,
) -> Result<Vec<f64>> {
    let (n, width, mut scratch) = (model.rows.view().n_rows(), x.n_features(), Vec::new());
    let origin = x.row(0, &mut scratch).to_vec();
    let centres = centre(model.rows.view(), &origin)?;
    let transposed = MatRef::from_column_major_slice(centres.view().values(&mut scratch), width, n);
    let sample = centre(x.select(&sample_rows(x.n_rows(), SAMPLE, seed)).view(), &origin)?;
    let mut distances = pairwise(sample.view(), centres.view(), &Metric::Euclidean)?;
    let parts = distances.par_chunks_mut(ROWS_PER_TASK * n).enumerate().map(|(task, factors)| {
        progress.advance(0)?;
        let (first, n_queries) = (task * ROWS_PER_TASK, factors.len() / n);
        // The slope of a term at x is this factor × α × (xᵢ − x).
        for factor in &mut *factors {
            let (r, gamma) = (*factor, model.gamma);
            *factor = match model.kernel {
                Kernel::Gaussian => gamma.sqrt() * (-gamma * r * r).exp(),
                _ if gamma * r > 1e-9 => (-gamma * r).exp() / r,
                _ => 0.0,
            };
        }
        let (mut squares, mut unused) = (vec![0.0; width], Vec::new());
        let points = sample.view().slice(first..first + n_queries).values(&mut unused);
        for function in &model.functions {
            let mut alpha = vec![0.0; n];
            function.terms().for_each(|(row, value)| alpha[row] = value);
            let pulls = Mat::from_fn(n, n_queries, |i, query| alpha[i] * factors[query * n + i]);
            let mut toward = Mat::zeros(width, n_queries);
            add_product(toward.as_mut(), 1.0, transposed, pulls.as_ref());
            for (query, point) in points.chunks(width).enumerate() {
                let total = pulls.col(query).sum();
                for ((square, toward), x) in
                    squares.iter_mut().zip(toward.col_as_slice(query)).zip(point)
                {
                    *square += (toward - total * x).powi(2);
                }
            }
        }
        Ok(squares)
    });
    let parts = parts.collect::<Result<Vec<_>>>()?;
    Ok((0..width)
        .map(|feature| parts.iter().map(|part| part[feature]).sum::<f64>().sqrt())
        .collect())
}
