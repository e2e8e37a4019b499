//! Least squares on M basis functions, in O(M²) memory: the kernel at a sample of the rows
//! (Nyström), or the features themselves for the linear kernel.

use std::ops::Range;

use etalon_core::{Copies, OwnedSamples, Result, RowKey, sample_rows};
use etalon_metrics::simd::dot;
use faer::Mat;
use rayon::prelude::*;

use super::cholesky::{BLOCK, Cholesky, Lower, add_product};
use super::problem::{Problem, Solution, singular, span};
use crate::Kernel;
use crate::expansion::{Function, Saved};
use crate::gram::{centre, linear_origin, runs};
use crate::packed::{Packed, TILE};

/// Rows whose basis values are held at once.
const ROWS_PER_STEP: usize = 4 * BLOCK;

/// What a basis of this size takes: the normal equations, their factor, and a copy for a group.
pub(super) fn bytes(size: usize) -> usize {
    Lower::<f64>::bytes(size)
        .saturating_mul(3)
        .saturating_add(size * ROWS_PER_STEP * size_of::<f64>())
}

/// Writes the basis values of some rows of the training data into the top of their columns.
type Evaluate<'a> = dyn Fn(&[usize], faer::MatMut<'_, f64>) -> Result<()> + Sync + 'a;

/// The linear kernel, exactly.
pub(super) fn on_features(problem: &Problem<'_>) -> Result<Solution> {
    let (x, width) = (problem.x, problem.x.n_features());
    let origin = linear_origin(x, problem.intercept)?;
    let evaluate = |rows: &[usize], mut out: faer::MatMut<'_, f64>| {
        let (centred, mut unused) = (centre(x.select(rows).view(), &origin)?, Vec::new());
        out.copy_from(faer::MatRef::from_column_major_slice(
            centred.view().values(&mut unused),
            width,
            rows.len(),
        ));
        Ok(())
    };
    let system = System { problem, size: width, evaluate: &evaluate };
    let mut penalty = Lower::zeros(system.width());
    penalty.diagonal().take(width).for_each(|entry| *entry = problem.ridge);
    let (coefficients, misses) = system.solve(penalty)?;
    let (mut weights, mut functions) = (Vec::new(), Vec::new());
    for at in 0..coefficients.ncols() {
        let (own, intercept) = coefficients.col_as_slice(at).split_at(width);
        weights.extend_from_slice(own);
        let intercept = intercept.iter().sum::<f64>() - dot(own, &origin);
        functions.push(Function { rows: vec![at], coefficients: vec![1.0], intercept });
    }
    let rows = OwnedSamples::from_rows(weights, width).map_err(|_| singular())?;
    let empty = Saved::new(&Kernel::Linear, problem.gamma, x, Vec::new())?;
    Ok(Solution { functions: Saved { rows, functions, double_precision: true, ..empty }, misses })
}

/// Any kernel, on a seeded sample of `size` rows.
pub(super) fn on_rows(problem: &Problem<'_>, size: usize) -> Result<Solution> {
    let Problem { kernel, gamma, x, .. } = *problem;
    let mut counted = Vec::from_iter(
        problem.rows.iter().zip(problem.weights).filter(|(_, w)| **w > 0.0).map(|(row, _)| *row),
    );
    counted.sort_unstable();
    let chosen = Vec::from_iter(
        sample_rows(counted.len(), size, problem.seed).iter().map(|&at| counted[at]),
    );
    // A row's copies would add nothing to the basis.
    let distinct = Copies::find(chosen.len(), |at| RowKey::new(x, chosen[at])).firsts;
    let chosen = Vec::from_iter(distinct.iter().map(|&at| chosen[at]));
    let (size, reference) = (chosen.len(), kernel.reference(x, &chosen)?);
    // Products of rows that are far from the origin would cancel in `f32`.
    let packed = if kernel.metric().is_some() {
        Packed::new(kernel, gamma, reference.view())?
    } else {
        None
    };
    let evaluate = |rows: &[usize], mut out: faer::MatMut<'_, f64>| {
        let queries = x.select(rows);
        let Some(packed) = &packed else {
            let values = kernel.matrix(gamma, queries.view(), reference.view())?;
            out.copy_from(faer::MatRef::from_column_major_slice(&values, size, rows.len()));
            return Ok(());
        };
        packed.tiles(packed.shape, &packed.engine.batch(queries.view())?, 0..size, &mut |tile| {
            for (query, values) in tile.rows() {
                tile.columns
                    .clone()
                    .zip(values)
                    .for_each(|(at, &value)| out[(at, query)] = value.into());
            }
        });
        Ok(())
    };
    let system = System { problem, size, evaluate: &evaluate };
    let mut penalty = Lower::zeros(system.width());
    penalty.update(|columns, panel| {
        for column in columns.clone().take_while(|&column| column < size) {
            let query = x.slice(chosen[column]..chosen[column] + 1);
            let values =
                kernel.matrix(gamma, query, reference.view().slice(columns.start..size))?;
            let out = panel.col_as_slice_mut(column - columns.start).iter_mut();
            out.zip(values).for_each(|(out, value)| *out = problem.ridge * value);
        }
        Ok(())
    })?;
    let (coefficients, misses) = system.solve(penalty)?;
    let functions = (0..coefficients.ncols()).map(|at| {
        let (own, intercept) = coefficients.col_as_slice(at).split_at(size);
        Function {
            rows: chosen.clone(),
            coefficients: own.to_vec(),
            intercept: intercept.iter().sum(),
        }
    });
    let mut functions = Saved {
        double_precision: packed.is_none(),
        ..Saved::new(kernel, gamma, x, functions.collect())?
    };
    if matches!(kernel, Kernel::Linear) {
        functions = functions.collapse(&vec![0.0; x.n_features()])?;
    }
    Ok(Solution { functions, misses })
}

struct System<'a> {
    problem: &'a Problem<'a>,
    size: usize,
    evaluate: &'a Evaluate<'a>,
}

/// (Φ'WΦ + penalty) β = Φ'Wy
#[derive(Clone)]
struct Equations {
    matrix: Lower<f64>,
    sides: Mat<f64>,
}

impl System<'_> {
    /// An intercept is one more basis function, without a penalty.
    fn width(&self) -> usize {
        self.size + usize::from(self.problem.intercept)
    }

    /// The coefficients, and the held-out misses.
    fn solve(&self, penalty: Lower<f64>) -> Result<(Mat<f64>, Mat<f64>)> {
        let problem = self.problem;
        let mut equations =
            Equations { matrix: penalty, sides: Mat::zeros(self.width(), problem.targets.ncols()) };
        self.add_rows(&mut equations, 1.0, 0..problem.rows.len())?;
        let (factor, coefficients) = self.factor(&equations)?;
        let (batches, mut parts) = (problem.batches(), Vec::new());
        let large = |batch: &[Range<usize>]| batch[0].len() > self.width().max(BLOCK);
        for batches in batches.chunk_by(|a, b| !large(a) && !large(b)) {
            if large(batches[0]) {
                parts.push(self.refit_without(equations.clone(), span(batches[0]))?);
            } else {
                let each =
                    batches.par_iter().map(|batch| self.misses(&factor, &coefficients, batch));
                parts.extend(each.collect::<Result<Vec<_>>>()?);
            }
        }
        Ok((coefficients, problem.stack(&parts)))
    }

    /// A column of basis values for each row.
    fn values(&self, rows: Range<usize>) -> Result<Mat<f64>> {
        self.problem.progress.advance(0)?;
        let mut values = Mat::full(self.width(), rows.len(), 1.0);
        let parts = values.get_mut(..self.size, ..).par_col_chunks_mut(4 * TILE);
        let rows = self.problem.rows[rows].par_chunks(4 * TILE);
        parts.zip(rows).try_for_each(|(out, rows)| (self.evaluate)(rows, out))?;
        Ok(values)
    }

    fn add_rows(&self, equations: &mut Equations, sign: f64, rows: Range<usize>) -> Result<()> {
        let Problem { targets, weights, .. } = self.problem;
        for rows in runs(rows, ROWS_PER_STEP) {
            let (mut values, weights) = (self.values(rows.clone())?, &weights[rows.clone()]);
            let weighted = Mat::from_fn(rows.len(), targets.ncols(), |i, j| {
                weights[i] * targets[(rows.start + i, j)]
            });
            add_product(equations.sides.as_mut(), sign, values.as_ref(), weighted.as_ref());
            for (at, root) in weights
                .iter()
                .map(|weight| weight.sqrt())
                .enumerate()
                .filter(|(_, root)| *root != 1.0)
            {
                values.col_as_slice_mut(at).iter_mut().for_each(|value| *value *= root);
            }
            equations.matrix.add_outer(sign, values.as_ref())?;
        }
        Ok(())
    }

    /// Nearly equal basis rows make the matrix singular. The least lift of its diagonal
    /// that mends this shares their coefficient among them.
    fn factor(&self, equations: &Equations) -> Result<(Cholesky<f64>, Mat<f64>)> {
        for lift in [1e-14, 1e-12, 1e-10] {
            let mut matrix = equations.matrix.clone();
            matrix.diagonal().for_each(|entry| *entry += *entry * lift + f64::MIN_POSITIVE);
            if let Some(factor) = matrix.factor(self.problem.progress)? {
                let mut coefficients = equations.sides.clone();
                factor.solve(&mut coefficients);
                return Ok((factor, coefficients));
            }
        }
        Err(singular())
    }

    fn residuals(
        &self,
        values: &Mat<f64>,
        coefficients: &Mat<f64>,
        rows: Range<usize>,
    ) -> Mat<f64> {
        let mut residuals = self.problem.targets.get(rows, ..).to_owned();
        add_product(residuals.as_mut(), -1.0, values.transpose(), coefficients.as_ref());
        residuals
    }

    /// For each group of the batch, (1 − HW)⁻¹ r, where H = Φ (Φ'WΦ + penalty)⁻¹ Φ' holds its
    /// leverages and r its residuals.
    fn misses(
        &self,
        factor: &Cholesky<f64>,
        coefficients: &Mat<f64>,
        batch: &[Range<usize>],
    ) -> Result<Mat<f64>> {
        let (first, mut values) = (batch[0].start, self.values(span(batch))?);
        let residuals = self.residuals(&values, coefficients, span(batch));
        factor.forward(values.as_mut());
        let parts = batch.iter().map(|group| {
            let (own, n) = (group.start - first..group.end - first, group.len());
            let mut leverages = Mat::zeros(n, n);
            add_product(
                leverages.as_mut(),
                1.0,
                values.get(.., own.clone()).transpose(),
                values.get(.., own.clone()),
            );
            // Scaled by the roots of the weights, the system is symmetric; a weight may be 0.
            let roots =
                Vec::from_iter(self.problem.weights[group.clone()].iter().map(|w| w.sqrt()));
            let mut misses = residuals.get(own, ..).to_owned();
            let sides = Mat::from_fn(n, misses.ncols(), |i, j| roots[i] * misses[(i, j)]);
            let entry = |i: usize, j: usize| {
                f64::from(u8::from(i == j)) - roots[i] * leverages[(i, j)] * roots[j]
            };
            let solved = self.problem.solve_small(sides, entry)?.ok_or_else(singular)?;
            let weighted = Mat::from_fn(n, misses.ncols(), |i, j| roots[i] * solved[(i, j)]);
            add_product(misses.as_mut(), 1.0, leverages.as_ref(), weighted.as_ref());
            Ok(misses)
        });
        Ok(self.problem.stack(&parts.collect::<Result<Vec<_>>>()?))
    }

    /// For a group with more rows than the basis, solving again is the smaller system.
    fn refit_without(&self, mut equations: Equations, group: Range<usize>) -> Result<Mat<f64>> {
        self.add_rows(&mut equations, -1.0, group.clone())?;
        let coefficients = self.factor(&equations)?.1;
        let parts = runs(group, ROWS_PER_STEP)
            .map(|rows| Ok(self.residuals(&self.values(rows.clone())?, &coefficients, rows)));
        Ok(self.problem.stack(&parts.collect::<Result<Vec<_>>>()?))
    }
}
