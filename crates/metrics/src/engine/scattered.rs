//! The register kernel for queries that are not packed together.

use super::layout::{Line, PANEL};
use crate::simd::prelude::*;
use crate::simd::{dispatch, level};

/// Writes a line for each point: its dot products with the rows of a panel.
#[inline(never)]
pub(crate) fn products(points: &[&[f32]], lines: &[Line], out: &mut [Line]) {
    dispatch!(level(), simd => for (points, out) in points.chunks(6).zip(out.chunks_mut(6)) {
        match points.len() {
            4.. => sweep::<_, 6>(simd, points, lines, out),
            2.. => sweep::<_, 3>(simd, points, lines, out),
            _ => sweep::<_, 1>(simd, points, lines, out),
        }
    });
}

/// Takes up to `R` points. The last one stands in for any that are lacking.
#[inline(always)]
fn sweep<S: Simd, const R: usize>(simd: S, points: &[&[f32]], lines: &[Line], out: &mut [Line]) {
    let (lanes, last, mut own) = (S::f32s::LEN, points.len() - 1, [&[][..]; R]);
    for (at, own) in own.iter_mut().enumerate() {
        *own = &points[at.min(last)][..lines.len()];
    }
    for lane in (0..PANEL).step_by(2 * lanes) {
        let mut sums = [[S::f32s::splat(simd, 0.0); 2]; R];
        for (feature, line) in lines.iter().enumerate() {
            let (low, high) = line.0[lane..][..2 * lanes].split_at(lanes);
            let (low, high) = (S::f32s::from_slice(simd, low), S::f32s::from_slice(simd, high));
            for (sums, point) in sums.iter_mut().zip(own) {
                let q = S::f32s::splat(simd, point[feature]);
                *sums = [q.mul_add(low, sums[0]), q.mul_add(high, sums[1])];
            }
        }
        for (at, sums) in sums.iter().enumerate() {
            let (low, high) = out[at.min(last)].0[lane..][..2 * lanes].split_at_mut(lanes);
            sums[0].store_slice(low);
            sums[1].store_slice(high);
        }
    }
}
