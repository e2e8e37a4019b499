//! A least-squares problem in a kernel's space, and the choice of how to solve it.

use std::ops::Range;

use etalon_core::{Error, Progress, Result, Samples};
use faer::{Mat, MatRef};

use super::cholesky::{BLOCK, Lower};
use super::{basis, exact};
use crate::Kernel;
use crate::expansion::Saved;

/// Minimise Σ w (y − f(x))² + ridge × |f|², for each column of targets.
#[derive(Clone, Copy)]
pub(super) struct Problem<'a> {
    pub(super) kernel: &'a Kernel,
    pub(super) gamma: f64,
    pub(super) ridge: f64,
    pub(super) intercept: bool,
    pub(super) x: Samples<'a>,
    /// The rows of `x` that take part. Targets and weights are in this order.
    pub(super) rows: &'a [usize],
    pub(super) targets: MatRef<'a, f64>,
    pub(super) weights: &'a [f64],
    /// The runs of rows to hold out in turn, if held-out values are wanted.
    pub(super) held_out: Option<&'a [Range<usize>]>,
    pub(super) memory: usize,
    pub(super) basis: Option<usize>,
    pub(super) seed: u64,
    pub(super) progress: &'a Progress,
}

pub(super) struct Solution {
    pub(super) functions: Saved,
    /// Each row's targets minus its held-out values; no rows if they were not wanted.
    pub(super) misses: Mat<f64>,
}

/// The size of a basis that the budget forces, if the budget allows as many.
const DEFAULT_BASIS: usize = 4000;
/// Up to this many rows and features, `f64` costs next to nothing.
const FEW_ROWS: usize = 256;
const FEW_FEATURES: usize = 1024;

impl Problem<'_> {
    pub(super) fn solve(&self) -> Result<Solution> {
        let n = self.rows.len();
        if matches!(self.kernel, Kernel::Linear) {
            let width = self.x.n_features();
            if width < n && basis::bytes(width) <= self.memory.max(basis::bytes(BLOCK)) {
                return basis::on_features(self);
            }
        }
        if self.basis.is_none_or(|size| size >= n) {
            let largest = self.held_out.into_iter().flatten().map(Range::len).max().unwrap_or(0);
            let fits = |triangle: usize| {
                triangle.saturating_add(exact::group_bytes(n, largest)) <= self.memory
            };
            if (n > FEW_ROWS || self.x.n_features() > FEW_FEATURES)
                && fits(Lower::<f32>::bytes(n))
                && let Some(solution) = exact::solve::<f32>(self)?
            {
                return Ok(solution);
            }
            if n <= FEW_ROWS || fits(Lower::<f64>::bytes(n)) {
                return exact::solve::<f64>(self)?.ok_or_else(singular);
            }
        }
        let affordable =
            (BLOCK..=DEFAULT_BASIS).rev().find(|&size| basis::bytes(size) <= self.memory);
        let size = self.basis.unwrap_or(affordable.unwrap_or(BLOCK)).min(n);
        if size > BLOCK && basis::bytes(size) > self.memory {
            return Err(Error::parameter("basis", "small enough for the memory budget", size));
        }
        basis::on_rows(self, size)
    }

    /// The held-out runs, in batches of about a panel of rows.
    pub(super) fn batches(&self) -> Vec<&[Range<usize>]> {
        let together = |a: &Range<usize>, b: &Range<usize>| {
            a.start / BLOCK == b.start / BLOCK && a.len().max(b.len()) <= BLOCK
        };
        self.held_out.unwrap_or_default().chunk_by(together).collect()
    }

    /// Stacks the misses of successive batches.
    pub(super) fn stack(&self, parts: &[Mat<f64>]) -> Mat<f64> {
        let mut all = Mat::zeros(parts.iter().map(Mat::nrows).sum(), self.targets.ncols());
        let mut first = 0;
        for part in parts {
            all.get_mut(first..first + part.nrows(), ..).copy_from(part);
            first += part.nrows();
        }
        all
    }

    /// Solves a small system, of which `entry` gives the lower triangle, for `sides`.
    pub(super) fn solve_small(
        &self,
        mut sides: Mat<f64>,
        entry: impl Fn(usize, usize) -> f64 + Sync,
    ) -> Result<Option<Mat<f64>>> {
        if sides.nrows() == 1 {
            let pivot = entry(0, 0);
            return Ok(
                (pivot > 0.0).then(|| Mat::from_fn(1, sides.ncols(), |_, j| sides[(0, j)] / pivot))
            );
        }
        let mut matrix = Lower::zeros(sides.nrows());
        matrix.update(|columns, panel| {
            *panel = Mat::from_fn(panel.nrows(), panel.ncols(), |i, j| {
                entry(columns.start + i, columns.start + j)
            });
            Ok(())
        })?;
        Ok(matrix.factor(self.progress)?.map(|factor| {
            factor.solve(&mut sides);
            sides
        }))
    }
}

pub(super) fn singular() -> Error {
    Error::Data(
        "the system is singular: raise lambda, or check that the kernel is positive semidefinite"
            .into(),
    )
}

/// The rows that a batch of runs covers.
pub(super) fn span(batch: &[Range<usize>]) -> Range<usize> {
    batch[0].start..batch[batch.len() - 1].end
}
