//! The passes over all variables of a working set that each step of the solver makes.

use etalon_metrics::simd::prelude::*;

use super::aligned::Aligned;

/// Stands for an infinite slope, and survives having a position written into its low bits.
pub(super) const BLOCKED: f32 = 1e30;

/// One value per variable, padded to whole panels.
#[derive(Default)]
pub(super) struct Lanes {
    /// A variable's slope is `gradient + up` if it rises, and `gradient + down` if it falls.
    pub(super) gradient: Aligned,
    pub(super) up: Aligned,
    pub(super) down: Aligned,
    /// The matrix's diagonal, plus each variable's own curvature.
    pub(super) diagonal: Aligned,
    /// 0 until a variable's kernel row has been asked for, and then −[`BLOCKED`].
    pub(super) fetched: Aligned,
    len: usize,
}

/// The same vector from each of several slices, in turn.
macro_rules! vectors {
    ($simd:ident: $slice:expr) => {
        $slice.chunks_exact(S::f32s::LEN).map(|run| S::f32s::from_slice($simd, run))
    };
    ($simd:ident: $slice:expr, $($more:expr),+) => {
        vectors!($simd: $slice).zip(vectors!($simd: $($more),+))
    };
}

impl Lanes {
    /// Makes `len` variables, none of which can move.
    pub(super) fn reset(&mut self, len: usize, padded: usize) {
        self.len = len;
        self.gradient.refill(padded, 0.0);
        self.up.refill(padded, -BLOCKED);
        self.down.refill(padded, BLOCKED);
        self.diagonal.refill(padded, 1.0);
        self.fetched.refill(padded, 0.0);
    }

    #[inline(always)]
    pub(super) fn rise(&self, i: usize) -> f32 {
        self.gradient[i] + self.up[i]
    }

    #[inline(always)]
    pub(super) fn fall(&self, i: usize) -> f32 {
        self.gradient[i] + self.down[i]
    }

    /// Subtracts `step` × (`a` − `b`) from the gradient, and finds the steepest riser, whose slope
    /// is expected `near` a given one.
    #[inline(always)]
    pub(super) fn update_and_find_riser<S: Simd>(
        &mut self,
        simd: S,
        [a, b]: [&[f32]; 2],
        step: f32,
        near: f32,
    ) -> usize {
        let mut best = Best::new(simd, self.len);
        let gradients = self.gradient.chunks_exact_mut(S::f32s::LEN);
        for (gradient, (up, (a, b))) in gradients.zip(vectors!(simd: self.up, a, b)) {
            let updated = (b - a).mul_add(step, S::f32s::from_slice(simd, gradient));
            updated.store_slice(gradient);
            best.offer(updated + up - near);
        }
        best.position()
    }

    /// The partner with which riser `i` gains most, to second order. `margin` is added to each
    /// curvature, which rounding could make 0 or less.
    #[inline(always)]
    pub(super) fn find_partner<S: Simd>(
        &self,
        simd: S,
        i: usize,
        row: &[f32],
        margin: f32,
    ) -> usize {
        let (top, own) = (S::f32s::splat(simd, self.rise(i)), self.diagonal[i] + margin);
        let mut best = Best::new(simd, self.len);
        for (gradient, (down, (entry, diagonal))) in
            vectors!(simd: self.gradient, self.down, row, self.diagonal)
        {
            let slope = (top - (gradient + down)).max(0.0);
            best.offer(slope * slope * entry.mul_add(-2.0, diagonal + own).approximate_recip());
        }
        best.position()
    }

    /// The variable whose falling slope is farthest below `top`.
    #[inline(always)]
    pub(super) fn find_faller<S: Simd>(&self, simd: S, top: f32) -> usize {
        let mut best = Best::new(simd, self.len);
        for (gradient, down) in vectors!(simd: self.gradient, self.down) {
            best.offer(-(gradient + down - top));
        }
        best.position()
    }

    /// Subtracts `step` × `row` from the gradient, and finds the steepest variable either way.
    #[inline(always)]
    pub(super) fn update_and_find_steepest<S: Simd>(
        &mut self,
        simd: S,
        row: &[f32],
        step: f32,
    ) -> usize {
        let mut best = Best::new(simd, self.len);
        let gradients = self.gradient.chunks_exact_mut(S::f32s::LEN);
        for (gradient, (entry, (up, down))) in
            gradients.zip(vectors!(simd: row, self.up, self.down))
        {
            let updated = entry.mul_add(-step, S::f32s::from_slice(simd, gradient));
            updated.store_slice(gradient);
            best.offer((updated + up).max(-(updated + down)));
        }
        best.position()
    }

    /// Adds to `batch`, until it has `size` rows, variables without a kernel row that are far past
    /// the slope `middle`. The candidates are the farthest riser and faller of each lane.
    #[inline(always)]
    pub(super) fn find_eager<S: Simd>(
        &self,
        simd: S,
        middle: f32,
        batch: &mut Vec<usize>,
        size: usize,
    ) {
        let (mut risers, mut fallers) = (Best::new(simd, self.len), Best::new(simd, self.len));
        for (gradient, (up, (down, fetched))) in
            vectors!(simd: self.gradient, self.up, self.down, self.fetched)
        {
            risers.offer(gradient - middle + up + fetched);
            fallers.offer(fetched - (gradient - middle + down));
        }
        let mut sides = [risers.largest.by_lane(), fallers.largest.by_lane()];
        for _ in batch.len()..size {
            let farthest = sides[0].max(sides[1]).reduce_max();
            if farthest > 0.0 {
                batch.push(risers.untag(farthest));
            }
            for side in &mut sides {
                *side = side.simd_eq(farthest).select(S::f32s::splat(simd, 0.0), *side);
            }
        }
    }
}

/// A running maximum in two halves, so that no step waits for the one before.
struct Largest<S: Simd>([S::f32s; 2]);

impl<S: Simd> Largest<S> {
    #[inline(always)]
    fn new(simd: S) -> Self {
        Self([S::f32s::splat(simd, f32::MIN); 2])
    }

    #[inline(always)]
    fn offer(&mut self, values: S::f32s) {
        self.0 = [self.0[1], self.0[0].max(values)];
    }

    #[inline(always)]
    fn by_lane(&self) -> S::f32s {
        self.0[0].max(self.0[1])
    }
}

/// The position of about the largest of the values offered. A value's low bits give way to its
/// position, so that one maximum finds both.
struct Best<S: Simd> {
    largest: Largest<S>,
    positions: S::u32s,
    mask: u32,
    len: usize,
}

impl<S: Simd> Best<S> {
    #[inline(always)]
    fn new(simd: S, len: usize) -> Self {
        const FIRST: [u32; 16] = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15];
        let positions = S::u32s::from_slice(simd, &FIRST[..S::u32s::LEN]);
        let mask = len.max(crate::packed::PANEL).next_power_of_two() as u32 - 1;
        Self { largest: Largest::new(simd), positions, mask, len }
    }

    #[inline(always)]
    fn offer(&mut self, values: S::f32s) {
        self.largest.offer(S::f32s::from_bits(values.to_bits() & !self.mask | self.positions));
        self.positions += S::u32s::LEN as u32;
    }

    #[inline(always)]
    fn untag(&self, value: f32) -> usize {
        ((value.to_bits() & self.mask) as usize).min(self.len - 1)
    }

    #[inline(always)]
    fn position(&self) -> usize {
        self.untag(self.largest.by_lane().reduce_max())
    }
}
