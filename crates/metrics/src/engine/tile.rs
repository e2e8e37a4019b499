//! Taking a tile of queries over some panels, a patch at a time.

use std::ops::Range;

use super::Tile;
use super::kernels::{Expanded, Kernel, Patch, Strays, Whole, add};
use super::layout::{PANEL, Panels};
use super::sparse::Sparse;
use super::term::{self, Form};
use crate::simd::prelude::*;
use crate::simd::{dispatch, level};

/// Writes one row of values per query of the tile, covering the panels in `range`.
pub(crate) fn fill(
    form: Form,
    tile: Tile<'_>,
    panels: &Panels,
    range: Range<usize>,
    out: &mut [f32],
) {
    let mut job = Job { tile, panels, range, out };
    match form {
        Form::Expanded => job.multiply(Expanded::<false>),
        Form::Refined => job.multiply(Expanded::<true>),
        Form::Whole(step) => {
            let n_strays = (0..tile.n_rows).filter(|&query| tile.is_stray(query)).count();
            if n_strays < tile.n_rows {
                job.multiply(Whole(step));
            }
            if n_strays > 0 {
                job.run(Strays(step));
            }
        }
        Form::Squares => job.run(term::Squares),
        Form::Absolute => job.run(term::Absolute),
        Form::Largest => job.run(term::Largest),
        Form::Cubes => job.run(term::Cubes),
        Form::WholePower(p) => job.run(term::WholePower(p)),
        Form::RealPower(p) => job.run(term::RealPower(p)),
        Form::Products => job.multiply(term::Products),
        Form::Bits => job.run(term::Bits),
    }
}

struct Job<'a> {
    tile: Tile<'a>,
    panels: &'a Panels,
    range: Range<usize>,
    out: &'a mut [f32],
}

impl Job<'_> {
    /// Runs a kernel whose terms are products.
    fn multiply(&mut self, kernel: impl Kernel) {
        match self.tile.sparse {
            Some(sparse) => dispatch!(level(), simd => self.sweep_sparse(simd, kernel, sparse)),
            None => self.run(kernel),
        }
    }

    fn run(&mut self, kernel: impl Kernel) {
        dispatch!(level(), simd => self.by_height(simd, kernel));
    }

    #[inline(always)]
    fn by_height<S: Simd, K: Kernel>(&mut self, simd: S, kernel: K) {
        // AVX-512 has 32 registers, and the other levels on x86 have 16.
        let wide = S::f32s::LEN == 16;
        let mut first = 0;
        while first < self.tile.n_rows {
            first += match self.tile.n_rows - first {
                9.. if K::TALL && wide => self.sweep::<S, K, 12>(simd, kernel, first),
                5.. if K::TALL && !wide => self.sweep::<S, K, 6>(simd, kernel, first),
                2.. if K::TALL => self.sweep::<S, K, 4>(simd, kernel, first),
                _ => self.sweep::<S, K, 1>(simd, kernel, first),
            };
        }
    }

    /// Takes `R` queries from `first` on over all panels, and returns `R`.
    #[inline(always)]
    fn sweep<S: Simd, K: Kernel, const R: usize>(
        &mut self,
        simd: S,
        kernel: K,
        first: usize,
    ) -> usize {
        let (lanes, stride) = (S::f32s::LEN, self.range.len() * PANEL);
        for (position, panel) in self.range.clone().enumerate() {
            let (half_squares, lines) = self.panels.panel(panel);
            for pair in 0..PANEL / (2 * lanes) {
                let lane = pair * 2 * lanes;
                let patch = Patch { tile: self.tile, first, half_squares, lines, lane };
                let out = &mut self.out[first * stride + position * PANEL + lane..];
                kernel.write::<S, R>(simd, patch, kernel.sums(simd, patch), out, stride);
            }
        }
        R
    }

    /// Takes two queries at a time against four vectors, or the two that make a panel. No line is
    /// shared among the queries, so a patch is wide and not tall.
    #[inline(always)]
    fn sweep_sparse<S: Simd>(&mut self, simd: S, kernel: impl Kernel, sparse: &Sparse) {
        let (pair, stride) = (2 * S::f32s::LEN, self.range.len() * PANEL);
        let n_patches = (PANEL / pair).min(2);
        for (position, panel) in self.range.clone().enumerate() {
            let (half_squares, lines) = self.panels.panel(panel);
            for first in (0..self.tile.n_rows).step_by(2) {
                for start in (0..PANEL).step_by(n_patches * pair) {
                    let patch = |at: usize| Patch {
                        tile: self.tile,
                        first,
                        half_squares,
                        lines,
                        lane: start + at * pair,
                    };
                    let mut sums = [[[S::f32s::splat(simd, 0.0); 2]; 2]; 2];
                    for entries in sparse.pair(first) {
                        for (r, entry) in entries.iter().enumerate() {
                            let (q, line) =
                                (S::f32s::splat(simd, entry.value), &lines[entry.line as usize]);
                            for (at, sums) in sums[..n_patches].iter_mut().enumerate() {
                                sums[r] =
                                    add::<S>(kernel.term(), sums[r], q, patch(at).load(simd, line));
                            }
                        }
                    }
                    let out = &mut self.out[first * stride + position * PANEL + start..];
                    kernel.write::<S, 2>(simd, patch(0), sums[0], out, stride);
                    if n_patches == 2 {
                        kernel.write::<S, 2>(simd, patch(1), sums[1], &mut out[pair..], stride);
                    }
                }
            }
        }
    }
}
