//! A positive definite matrix as L D L', kept up to date as outer products are added and removed.
//!
//! This is the Cholesky factor G = L √D without its square roots, which would otherwise sit on the
//! critical path of every update.

use etalon_core::{Error, Result};
use etalon_metrics::simd::prelude::*;
use etalon_metrics::simd::{dispatch, level};
use fearless_simd::f64x8;
use nalgebra::DMatrix;

const SIDE: usize = 8;

/// Consecutive elements of a vector. Zeros pad the last.
pub(super) type Block = [f64; SIDE];

/// A square of L, by column.
#[derive(Debug, Clone, Copy, Default)]
#[repr(align(64))]
struct Tile([Block; SIDE]);

/// Padded with the identity to whole tiles.
#[derive(Debug, Clone)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(try_from = "Saved", into = "Saved"))]
pub(super) struct Factor {
    size: usize,
    /// Each panel of columns in turn, from its diagonal tile down.
    tiles: Vec<Tile>,
    /// The inverse of D's diagonal.
    precisions: Vec<Block>,
}

#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
struct Saved {
    /// L below its diagonal of ones, column by column.
    lower: Vec<f64>,
    precisions: Vec<f64>,
}

fn below_diagonal(size: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..size).flat_map(move |column| (column + 1..size).map(move |row| (row, column)))
}

impl TryFrom<Saved> for Factor {
    type Error = Error;

    fn try_from(Saved { lower, precisions }: Saved) -> Result<Self> {
        let (size, n_blocks) = (precisions.len(), precisions.len().div_ceil(SIDE));
        let n_below = size.saturating_mul(size.saturating_sub(1)) / 2;
        Error::check_count("covariance factors", n_below, lower.len())?;
        precisions.iter().try_for_each(|&value| Error::check_positive("a precision", value))?;
        if !lower.iter().all(|value| value.is_finite()) {
            return Err(Error::Data("a covariance factor is not finite".into()));
        }
        let mut factor = Self {
            size,
            tiles: vec![Tile::default(); n_blocks * (n_blocks + 1) / 2],
            precisions: vec![[1.0; SIDE]; n_blocks],
        };
        factor.precisions.as_flattened_mut()[..size].copy_from_slice(&precisions);
        (0..n_blocks * SIDE).for_each(|j| *factor.element(j, j) = 1.0);
        below_diagonal(size).zip(lower).for_each(|((i, j), value)| *factor.element(i, j) = value);
        Ok(factor)
    }
}

impl From<Factor> for Saved {
    fn from(mut factor: Factor) -> Self {
        let lower = below_diagonal(factor.size).map(|(i, j)| *factor.element(i, j)).collect();
        Self { lower, precisions: factor.precisions.as_flattened()[..factor.size].to_vec() }
    }
}

impl Factor {
    pub(super) fn new(matrix: DMatrix<f64>) -> Result<Self> {
        let singular = || Error::Data("the covariance is not positive definite".into());
        let root = matrix.cholesky().ok_or_else(singular)?.unpack();
        Self::try_from(Saved {
            lower: below_diagonal(root.nrows()).map(|(i, j)| root[(i, j)] / root[(j, j)]).collect(),
            precisions: root.diagonal().iter().map(|value| value.powi(-2)).collect(),
        })
    }

    fn element(&mut self, row: usize, column: usize) -> &mut f64 {
        let (panel, n_blocks) = (column / SIDE, self.precisions.len());
        let tile = panel * n_blocks - panel * (panel + 1) / 2 + row / SIDE;
        &mut self.tiles[tile].0[column % SIDE][row % SIDE]
    }

    pub(super) fn size(&self) -> usize {
        self.size
    }

    /// A vector of zeros for [`Factor::inverse_form`] and [`Factor::update`].
    pub(super) fn workspace(&self) -> Vec<Block> {
        vec![[0.0; SIDE]; self.precisions.len()]
    }

    pub(super) fn log_determinant(&self) -> f64 {
        // Logarithms are slow, so one is taken only when the product nears the end of its range.
        let (mut sum, mut product) = (0.0, 1.0_f64);
        for precision in self.precisions.as_flattened() {
            product *= precision;
            if !(1e-50..1e50).contains(&product) {
                (sum, product) = (sum + product.ln(), 1.0);
            }
        }
        -(sum + product.ln())
    }

    /// y' A⁻¹ y. It uses `y` up.
    #[inline(always)]
    pub(super) fn inverse_form<S: Simd>(&self, simd: S, y: &mut [Block]) -> f64 {
        let (mut tiles, mut sums) = (&self.tiles[..], [0.0; SIDE]);
        for (at, precisions) in self.precisions.iter().enumerate() {
            let panel;
            (panel, tiles) = tiles.split_at(y.len() - at);
            let solved = panel[0].solve(y[at]);
            for (tile, block) in panel[1..].iter().zip(&mut y[at + 1..]) {
                let mut rest = f64x8::from_slice(simd, block);
                for (column, &solved) in tile.0.iter().zip(&solved) {
                    rest -= f64x8::from_slice(simd, column) * solved;
                }
                rest.store_slice(block);
            }
            for j in 0..SIDE {
                sums[j] += solved[j] * solved[j] * precisions[j];
            }
        }
        sums.iter().sum()
    }

    /// Adds `sign` y y', where `sign` is 1 or -1, and uses `y` up. If the result would not be
    /// positive definite, it returns false and the factor is spoiled.
    pub(super) fn update(&mut self, sign: f64, y: &mut [Block]) -> bool {
        dispatch!(level(), simd => self.update_with(simd, sign, y))
    }

    #[inline(always)]
    fn update_with<S: Simd>(&mut self, simd: S, sign: f64, y: &mut [Block]) -> bool {
        // The factor by which the determinant of the columns so far has grown.
        let mut growth = 1.0;
        let mut tiles = &mut self.tiles[..];
        for (at, precisions) in self.precisions.iter_mut().enumerate() {
            let panel;
            (panel, tiles) = tiles.split_at_mut(y.len() - at);
            let (solved, mut gains) = (panel[0].solve(y[at]), [0.0; SIDE]);
            for j in 0..SIDE {
                let (before, slope) = (growth, sign * solved[j] * precisions[j]);
                growth += slope * solved[j];
                gains[j] = slope / growth;
                precisions[j] *= before / growth;
            }
            // On the diagonal tile this repeats the steps of `solve` exactly, and so leaves the
            // ones on the diagonal and the zeros above it.
            for (tile, block) in panel.iter_mut().zip(&mut y[at..]) {
                let mut rest = f64x8::from_slice(simd, block);
                for (j, column) in tile.0.iter_mut().enumerate() {
                    let old = f64x8::from_slice(simd, column);
                    rest -= old * solved[j];
                    (old + rest * gains[j]).store_slice(column);
                }
                rest.store_slice(block);
            }
        }
        growth > 0.0
    }
}

impl Tile {
    /// Forward substitution in a diagonal tile.
    #[inline(always)]
    fn solve(&self, mut y: Block) -> Block {
        for j in 0..SIDE {
            for i in j + 1..SIDE {
                y[i] -= self.0[j][i] * y[j];
            }
        }
        y
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn update(factor: &mut Factor, sign: f64, vector: [f64; 2]) -> bool {
        let mut y = factor.workspace();
        y[0][..2].copy_from_slice(&vector);
        factor.update(sign, &mut y)
    }

    fn assert_root(factor: &Factor, expected: [f64; 3]) {
        let Saved { lower, precisions } = factor.clone().into();
        let (first, second) = (precisions[0].powf(-0.5), precisions[1].powf(-0.5));
        for (found, expected) in [first, lower[0] * first, second].into_iter().zip(expected) {
            assert!((found - expected).abs() < 1e-14, "{found} is not {expected}");
        }
    }

    #[test]
    fn an_update_gives_the_worked_cholesky_factor_and_can_be_undone() {
        let mut factor = Factor::new(DMatrix::from_row_slice(2, 2, &[4.0, 2.0, 2.0, 5.0])).unwrap();
        assert_root(&factor, [2.0, 1.0, 2.0]);
        assert!(update(&mut factor, 1.0, [1.5, 2.0]));
        assert_root(&factor, [2.5, 2.0, 5.0_f64.sqrt()]);
        assert!(update(&mut factor, -1.0, [1.5, 2.0]));
        assert_root(&factor, [2.0, 1.0, 2.0]);
        assert!(!update(&mut factor, -1.0, [0.0, 2.5]));
    }
}
