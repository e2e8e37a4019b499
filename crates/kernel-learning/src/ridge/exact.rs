//! Solving (K + ridge / w) α + b = y on one factorisation, and reading held-out values off it.

use std::ops::Range;

use etalon_core::{OwnedSamples, Result};
use etalon_metrics::simd::dot;
use faer::Mat;
use rayon::prelude::*;

use super::cholesky::{BLOCK, Cholesky, Lower, Real, add_product};
use super::problem::{Problem, Solution, span};
use crate::expansion::{Function, Saved};
use crate::gram::{Gram, centre, linear_origin, runs};
use crate::packed::TILE;
use crate::{Expansion, Kernel};

/// In units of the kernel, the most that is added to a row's diagonal: that of a weight of 0.
const WEIGHTLESS: f64 = 1e15;
/// A first residual above this share of the targets shows that `f32` is not enough.
const TOO_ROUGH: f64 = 0.01;
/// A residual below this share of the targets is corrected once more, and then left.
const NEARLY_EXACT: f64 = 1e-3;

/// What holding out a group of `size` among `n` rows takes, beside the factor.
pub(super) fn group_bytes(n: usize, size: usize) -> usize {
    if size <= BLOCK {
        0
    } else {
        (n + 2 * size).saturating_mul(size).saturating_mul(size_of::<f64>())
    }
}

/// Solves with a factor in `T`, unless that is too rough.
pub(super) fn solve<T: Real>(problem: &Problem<'_>) -> Result<Option<Solution>> {
    let Problem { kernel, gamma, x, rows, intercept, .. } = *problem;
    let (n, n_functions, single) =
        (rows.len(), problem.targets.ncols(), size_of::<T>() == size_of::<f32>());
    let gram = Gram::new(kernel, gamma, x, rows.to_vec(), intercept)?;
    let origin =
        matches!(kernel, Kernel::Linear).then(|| linear_origin(x, intercept)).transpose()?;
    let added = Vec::from_iter(
        problem.weights.iter().map(|w| (problem.ridge / w / gram.unit()).min(WEIGHTLESS)),
    );
    let mut matrix = Lower::<T>::zeros(n);
    if single {
        fill_single(problem, &gram, &mut matrix)?;
    } else {
        fill_double(problem, gram.unit(), origin.as_deref(), &mut matrix)?;
    }
    matrix
        .diagonal()
        .zip(&added)
        .for_each(|(entry, added)| *entry = <T as Real>::from((*entry).into() + added));
    let Some(factor) = matrix.factor(problem.progress)? else { return Ok(None) };

    // The last side is all ones: its solution says how an intercept shifts the coefficients.
    let sides = Mat::from_fn(n, n_functions + 1, |i, j| {
        if j < n_functions { problem.targets[(i, j)] } else { 1.0 }
    });
    let mut solved = apply_inverse(&factor, &sides);
    let expansion = |coefficients: &Mat<f64>, intercepts: &[f64], all: bool| {
        let functions = coefficients.col_iter().zip(intercepts).map(|(column, &intercept)| {
            let terms = (0..n)
                .filter(|&i| all || problem.weights[i] > 0.0)
                .map(|i| (rows[i], column[i] / gram.unit()));
            let (rows, coefficients) = terms.unzip();
            Function { rows, coefficients, intercept }
        });
        let saved = Saved {
            double_precision: !single,
            ..Saved::new(kernel, gamma, x, functions.collect())?
        };
        if let Some(origin) = &origin { saved.collapse(origin) } else { Ok(saved) }
    };
    for round in 0..if single { 4 } else { 0 } {
        if !solved.is_all_finite() {
            return Ok(None);
        }
        let model = Expansion::try_from(expansion(&solved, &vec![0.0; n_functions + 1], true)?)?;
        let fitted = model.values(x.select(rows).view())?;
        let residuals = Mat::from_fn(n, n_functions + 1, |i, j| {
            sides[(i, j)] - fitted[i * (n_functions + 1) + j] - added[i] * solved[(i, j)]
        });
        let share = residuals.norm_max() / sides.norm_max();
        if share.is_nan() || share > TOO_ROUGH || (round == 3 && share > NEARLY_EXACT) {
            return Ok(None);
        }
        solved += apply_inverse(&factor, &residuals);
        if share <= NEARLY_EXACT {
            break;
        }
    }
    let shift = Shift::new(&solved, intercept);
    let intercepts = Vec::from_iter((0..n_functions).map(|j| solved.col(j).sum() * shift.factor));
    let alpha =
        Mat::from_fn(n, n_functions, |i, j| solved[(i, j)] - intercepts[j] * shift.column[i]);
    let batches = problem.batches();
    let parts = batches
        .iter()
        .enumerate()
        .par_bridge()
        .map(|(at, batch)| Ok((at, misses(problem, &factor, &alpha, &shift, batch)?)));
    let mut parts = parts.collect::<Result<Vec<_>>>()?;
    parts.sort_by_key(|(at, _)| *at);
    let Some(parts) = parts.into_iter().map(|(_, part)| part).collect::<Option<Vec<_>>>() else {
        return Ok(None);
    };
    Ok(Some(Solution {
        functions: expansion(&alpha, &intercepts, false)?,
        misses: problem.stack(&parts),
    }))
}

/// With G the inverse, an intercept puts G − `factor` × `column` `column`' in its place.
struct Shift {
    column: Vec<f64>,
    factor: f64,
}

impl Shift {
    fn new(solved: &Mat<f64>, intercept: bool) -> Self {
        let column = solved.col_as_slice(solved.ncols() - 1).to_vec();
        Self { factor: if intercept { column.iter().sum::<f64>().recip() } else { 0.0 }, column }
    }
}

fn apply_inverse<T: Real>(factor: &Cholesky<T>, sides: &Mat<f64>) -> Mat<f64> {
    let mut solved =
        Mat::from_fn(sides.nrows(), sides.ncols(), |i, j| <T as Real>::from(sides[(i, j)]));
    factor.solve(&mut solved);
    Mat::from_fn(sides.nrows(), sides.ncols(), |i, j| solved[(i, j)].into())
}

fn fill_single<T: Real>(
    problem: &Problem<'_>,
    gram: &Gram<'_>,
    matrix: &mut Lower<T>,
) -> Result<()> {
    matrix.update(|columns, panel| {
        problem.progress.advance(0)?;
        let queries = gram.queries(&Vec::from_iter(columns.clone()));
        gram.tiles(gram.shape(), &queries, columns.start..gram.len(), &mut |tile| {
            let below = tile.columns.start - columns.start..tile.columns.end - columns.start;
            for (column, values) in tile.rows() {
                let out = panel.col_as_slice_mut(column)[below.clone()].iter_mut();
                out.zip(values).for_each(|(out, &value)| *out = <T as Real>::from(value.into()));
            }
        })
    })
}

fn fill_double<T: Real>(
    problem: &Problem<'_>,
    unit: f64,
    origin: Option<&[f64]>,
    matrix: &mut Lower<T>,
) -> Result<()> {
    let Problem { kernel, gamma, x, rows, .. } = *problem;
    let centred = origin.map(|origin| centre(x, origin)).transpose()?;
    let x = centred.as_ref().map_or(x, OwnedSamples::view);
    let reference = kernel.reference(x, rows)?;
    matrix.update(|columns, panel| {
        let below = reference.view().slice(columns.start..rows.len());
        for run in runs(columns.clone(), TILE) {
            problem.progress.advance(0)?;
            let values = kernel.matrix(gamma, x.select(&rows[run.clone()]).view(), below)?;
            for (column, values) in run.zip(values.chunks(below.n_rows())) {
                let out = panel.col_as_slice_mut(column - columns.start).iter_mut();
                out.zip(values).for_each(|(out, value)| *out = <T as Real>::from(value / unit));
            }
        }
        Ok(())
    })
}

/// For each group I of the batch, (G_II)⁻¹ α_I.
fn misses<T: Real>(
    problem: &Problem<'_>,
    factor: &Cholesky<T>,
    alpha: &Mat<f64>,
    shift: &Shift,
    batch: &[Range<usize>],
) -> Result<Option<Mat<f64>>> {
    problem.progress.advance(0)?;
    let (first, inverse) = (batch[0].start, factor.inverse_columns(span(batch)));
    let mut parts = Vec::new();
    for group in batch {
        let own = Mat::from_fn(inverse.nrows(), group.len(), |i, j| {
            inverse[(i, group.start - first + j)].into()
        });
        let mut block: Mat<f64> = Mat::zeros(group.len(), group.len());
        if group.len() == 1 {
            block[(0, 0)] = dot(own.col_as_slice(0), own.col_as_slice(0));
        } else {
            add_product(block.as_mut(), 1.0, own.transpose(), own.as_ref());
        }
        let column = &shift.column[group.clone()];
        let entry = |i: usize, j: usize| block[(i, j)] - shift.factor * column[i] * column[j];
        let Some(part) = problem.solve_small(alpha.get(group.clone(), ..).to_owned(), entry)?
        else {
            return Ok(None);
        };
        parts.push(part);
    }
    Ok(Some(problem.stack(&parts)))
}
