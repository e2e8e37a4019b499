//! A Cholesky factorisation that stores one triangle, and whose bits do not depend on the threads.
//!
//! The matrix is cut into panels of columns. Each step on a panel is one of faer's sequential
//! kernels, and the threads share out the panels.

use std::ops::Range;

use etalon_core::{Progress, Result};
use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt::factor::{cholesky_in_place, cholesky_in_place_scratch};
use faer::linalg::matmul::matmul;
use faer::linalg::triangular_solve::{
    solve_lower_triangular_in_place, solve_upper_triangular_in_place,
};
use faer::prelude::{Reborrow, ReborrowMut};
use faer::traits::RealField;
use faer::{Accum, Mat, MatMut, MatRef, Par};
use rayon::prelude::*;

/// The columns in a panel.
pub(super) const BLOCK: usize = 192;

pub(super) trait Real: RealField + Copy + Into<f64> {
    fn from(value: f64) -> Self;
}

impl Real for f32 {
    fn from(value: f64) -> Self {
        value as Self
    }
}

impl Real for f64 {
    fn from(value: f64) -> Self {
        value
    }
}

/// `out` += `sign` × `left` × `right`, on this thread.
pub(super) fn add_product<T: Real>(
    out: MatMut<'_, T>,
    sign: f64,
    left: MatRef<'_, T>,
    right: MatRef<'_, T>,
) {
    matmul(out, Accum::Add, left, right, <T as Real>::from(sign), Par::Seq);
}

/// The lower triangle of a matrix: each panel holds its columns from the diagonal block down.
#[derive(Clone)]
pub(super) struct Lower<T> {
    size: usize,
    panels: Vec<Mat<T>>,
}

/// The factor L of a matrix L L'.
pub(super) struct Cholesky<T>(Lower<T>);

impl<T: Real> Lower<T> {
    pub(super) fn zeros(size: usize) -> Self {
        let firsts = (0..size).into_par_iter().step_by(BLOCK).with_max_len(1);
        Self {
            size,
            panels: firsts.map(|first| Mat::zeros(size - first, BLOCK.min(size - first))).collect(),
        }
    }

    /// The bytes that a matrix of this size takes.
    pub(super) fn bytes(size: usize) -> usize {
        size.saturating_mul(size + BLOCK.min(size)).saturating_mul(size_of::<T>()) / 2
    }

    /// Runs `each(columns, panel)` on the thread pool. A panel's first row is `columns.start`.
    pub(super) fn update(
        &mut self,
        each: impl Fn(Range<usize>, &mut Mat<T>) -> Result<()> + Sync,
    ) -> Result<()> {
        let panels = self.panels.par_iter_mut().with_max_len(1).enumerate();
        panels.try_for_each(|(at, panel)| each(at * BLOCK..at * BLOCK + panel.ncols(), panel))
    }

    /// Adds `sign` × `columns` × `columns`'.
    pub(super) fn add_outer(&mut self, sign: f64, columns: MatRef<'_, T>) -> Result<()> {
        self.update(|own, panel| {
            add_product(
                panel.as_mut(),
                sign,
                columns.get(own.start.., ..),
                columns.get(own, ..).transpose(),
            );
            Ok(())
        })
    }

    pub(super) fn diagonal(&mut self) -> impl Iterator<Item = &mut T> {
        self.panels
            .iter_mut()
            .flat_map(|panel| panel.as_mut().diagonal_mut().column_vector_mut().iter_mut())
    }

    /// `None` if the matrix is not positive definite at this precision.
    pub(super) fn factor(mut self, progress: &Progress) -> Result<Option<Cholesky<T>>> {
        let mut sound = self.panels.first_mut().is_none_or(factor_panel);
        for step in 1..self.panels.len() {
            if !sound {
                break;
            }
            progress.advance(0)?;
            let (done, later) = self.panels.split_at_mut(step);
            let later = later.iter_mut().enumerate().par_bridge().map(|(at, panel)| {
                let below = done[step - 1].get((at + 1) * BLOCK.., ..);
                let own = below.get(..panel.ncols(), ..).transpose().to_owned();
                add_product(panel.as_mut(), -1.0, below, own.as_ref());
                // The next panel is factored while the others are still being updated.
                at > 0 || factor_panel(panel)
            });
            sound = later.reduce(|| true, |a, b| a && b);
        }
        Ok(sound.then_some(Cholesky(self)))
    }
}

fn factor_panel<T: Real>(panel: &mut Mat<T>) -> bool {
    let width = panel.ncols();
    let (mut top, below) = panel.as_mut().split_at_row_mut(width);
    let mut buffer =
        MemBuffer::new(cholesky_in_place_scratch::<T>(width, Par::Seq, Default::default()));
    let stack = MemStack::new(&mut buffer);
    let sound =
        cholesky_in_place(top.rb_mut(), Default::default(), Par::Seq, stack, Default::default())
            .is_ok();
    if sound {
        solve_lower_triangular_in_place(top.rb(), below.transpose_mut(), Par::Seq);
    }
    sound
}

impl<T: Real> Cholesky<T> {
    /// Multiplies by L⁻¹. `rows` are the last of the right-hand sides, from the start of a panel
    /// on; those above are 0.
    pub(super) fn forward(&self, mut rows: MatMut<'_, T>) {
        for panel in &self.0.panels[(self.0.size - rows.nrows()) / BLOCK..] {
            let (top, below) = panel.as_ref().split_at_row(panel.ncols());
            let (mut own, mut rest) = rows.split_at_row_mut(panel.ncols());
            solve_lower_triangular_in_place(top, own.rb_mut(), Par::Seq);
            add_product(rest.rb_mut(), -1.0, below, own.rb());
            rows = rest;
        }
    }

    /// Multiplies by (L L')⁻¹.
    pub(super) fn solve(&self, sides: &mut Mat<T>) {
        self.forward(sides.as_mut());
        for (at, panel) in self.0.panels.iter().enumerate().rev() {
            let (top, below) = panel.as_ref().split_at_row(panel.ncols());
            let (mut own, rest) = sides.get_mut(at * BLOCK.., ..).split_at_row_mut(panel.ncols());
            add_product(own.rb_mut(), -1.0, below.transpose(), rest.rb());
            solve_upper_triangular_in_place(top.transpose(), own, Par::Seq);
        }
    }

    /// The given columns of L⁻¹, without the panels of zeros at their top.
    pub(super) fn inverse_columns(&self, columns: Range<usize>) -> Mat<T> {
        let first = columns.start / BLOCK * BLOCK;
        let mut inverse = Mat::zeros(self.0.size - first, columns.len());
        columns
            .enumerate()
            .for_each(|(at, column)| inverse[(column - first, at)] = <T as Real>::from(1.0));
        self.forward(inverse.as_mut());
        inverse
    }
}
