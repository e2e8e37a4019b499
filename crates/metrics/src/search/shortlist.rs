//! The rows that may still be among one query's neighbours, judged by their `f32` values.

use std::collections::BinaryHeap;

use fearless_simd::{f32x16, mask8x32, u8x32};

use super::Neighbour;
use crate::engine::Slack;
use crate::engine::layout::{PANEL, WIDEST_BLOCK};
use crate::simd::prelude::*;

/// Up to this k, the least values are kept in a sorted array, which has no branches to mispredict.
const FEW: usize = 64;
/// A bounded list gives up beyond this many candidates over 4 k.
const SPARE_ROOM: usize = 2048;

/// Maps the engine's positions to rows, and refuses those that are padding or held out.
#[derive(Clone, Copy, Default)]
pub(super) struct Admit<'a> {
    pub(super) n_rows: usize,
    pub(super) order: Option<&'a [usize]>,
    /// The query's own row, and each row's group.
    pub(super) left_out: Option<(usize, Option<&'a [usize]>)>,
}

impl Admit<'_> {
    #[inline(always)]
    fn row(&self, position: usize) -> usize {
        self.order.map_or(position, |order| order[position])
    }

    #[inline(always)]
    pub(super) fn admits(&self, position: usize) -> bool {
        position < self.n_rows
            && match self.left_out {
                None => true,
                Some((own, None)) => own != self.row(position),
                Some((own, Some(groups))) => groups[own] != groups[self.row(position)],
            }
    }
}

#[derive(Default)]
#[repr(C, align(64))]
pub(super) struct Shortlist<'a> {
    /// The least values so far, ascending, for few neighbours.
    sorted: [[f32; 16]; FEW / 16],
    /// No row with a larger value is a neighbour.
    limit: f32,
    /// 0 for a radius search, whose limit is fixed.
    k: usize,
    slack: Slack,
    admit: Admit<'a>,
    /// The bits of the k least values so far, for many.
    heap: BinaryHeap<u32>,
    /// Values and positions.
    candidates: Vec<(f32, u32)>,
    prune_at: usize,
    room: usize,
}

impl<'a> Shortlist<'a> {
    /// An empty list that reuses this one's memory. `bound` is the largest true value wanted.
    pub(super) fn reset(mut self, k: usize, bound: f32, slack: Slack, admit: Admit<'a>) -> Self {
        let prune_at = 4 * k + 64;
        self.heap.clear();
        self.candidates.clear();
        self.candidates.reserve(prune_at);
        let (limit, sorted) = (slack.widen(bound), [[f32::INFINITY; 16]; _]);
        Self { limit, k, slack, admit, sorted, prune_at, room: usize::MAX, ..self }
    }

    /// Makes the list give up rather than grow with the rows, as it would among many ties. A batch
    /// then holds little memory, and such a query is repeated alone.
    pub(super) fn bounded(self) -> Self {
        if self.k == 0 { self } else { Self { room: 4 * self.k + SPARE_ROOM, ..self } }
    }

    pub(super) fn overflowed(&self) -> bool {
        self.limit == f32::NEG_INFINITY
    }

    #[inline(always)]
    pub(super) fn limit(&self) -> f32 {
        self.limit
    }

    /// The rows that remain, with their values as distances.
    pub(super) fn candidates(&self) -> impl Iterator<Item = Neighbour> {
        let remaining = self.candidates.iter().filter(|(value, _)| *value <= self.limit);
        remaining.map(|&(value, at)| Neighbour {
            row: self.admit.row(at as usize),
            distance: value.into(),
        })
    }

    /// Considers whole panels of `values`, of which the first is at position `first`.
    #[inline(always)]
    pub(super) fn screen<S: Simd>(&mut self, simd: S, first: usize, values: &[f32]) {
        let lanes = S::f32s::LEN;
        let mut least = [S::f32s::splat(simd, f32::INFINITY); 2];
        for pair in values.chunks_exact(2 * lanes) {
            least[0] = least[0].min(S::f32s::from_slice(simd, &pair[..lanes]));
            least[1] = least[1].min(S::f32s::from_slice(simd, &pair[lanes..]));
        }
        if !least[0].min(least[1]).simd_le(self.limit).any_true() {
            return;
        }
        if self.limit == f32::INFINITY && first + values.len() <= self.admit.n_rows {
            self.seed(simd, least);
        }
        // Gathering the hits first leaves one branch to mispredict, and not one per vector.
        let (mut hits, mut n_hits) = ([0_u8; WIDEST_BLOCK + PANEL], 0);
        for (panel, values) in values.chunks_exact(PANEL).enumerate() {
            let mut within = 0;
            for (i, vector) in values.chunks_exact(lanes).enumerate() {
                let vector = S::f32s::from_slice(simd, vector);
                within |= vector.simd_le(self.limit).to_bitmask() << (i * lanes);
            }
            let places = u8x32::from_fn(simd, |lane| lane as u8) + (panel * PANEL) as u8;
            let places = places.compress(mask8x32::from_bitmask(simd, within));
            places.store_slice(&mut hits[n_hits..][..PANEL]);
            n_hits += within.count_ones() as usize;
        }
        for &at in &hits[..n_hits] {
            self.offer(simd, values[usize::from(at)], first + usize::from(at));
        }
    }

    /// Sets a first limit from the least value in each lane, since those belong to distinct rows.
    #[inline(always)]
    fn seed<S: Simd>(&mut self, simd: S, least: [S::f32s; 2]) {
        let needed = match self.admit.left_out {
            None => self.k,
            Some((_, None)) => self.k + 1,
            Some((_, Some(_))) => return,
        };
        if self.k > 0 && needed <= S::f32s::LEN {
            let mut sorted = [[f32::INFINITY; 16]];
            for &value in least[0].as_slice().iter().chain(least[1].as_slice()) {
                insert(simd, &mut sorted, value);
            }
            self.tighten(sorted[0][needed - 1].max(0.0));
        }
    }

    #[inline(always)]
    pub(super) fn offer<S: Simd>(&mut self, simd: S, value: f32, position: usize) {
        if !self.admit.admits(position) {
            return;
        }
        // The expanded form can round below 0.
        let value = if value > 0.0 { value } else { 0.0 };
        self.candidates.push((value, position as u32));
        let kth = match self.k {
            0 => return,
            k @ 1..=FEW => {
                insert(simd, &mut self.sorted[..k.div_ceil(16)], value);
                self.sorted.as_flattened()[k - 1]
            }
            _ => self.insert_among_many(value),
        };
        self.tighten(kth);
        if self.candidates.len() >= self.prune_at {
            self.prune();
        }
    }

    /// Takes note that k rows have a value of at most `kth`.
    #[inline(always)]
    fn tighten(&mut self, kth: f32) {
        // Once for the k-th value's own error, and once for a candidate's.
        let limit = self.slack.widen(self.slack.widen(kth));
        self.limit = if limit < self.limit { limit } else { self.limit };
    }

    #[inline(always)]
    fn insert_among_many(&mut self, value: f32) -> f32 {
        if self.heap.len() < self.k {
            self.heap.push(value.to_bits());
        } else if let Some(mut top) = self.heap.peek_mut().filter(|top| value.to_bits() < **top) {
            *top = value.to_bits();
        }
        let kth = self.heap.peek().filter(|_| self.heap.len() == self.k);
        kth.map_or(f32::INFINITY, |&bits| f32::from_bits(bits))
    }

    #[cold]
    fn prune(&mut self) {
        self.candidates.retain(|(value, _)| *value <= self.limit);
        self.prune_at = self.prune_at.max(2 * self.candidates.len());
        if self.candidates.len() > self.room {
            self.limit = f32::NEG_INFINITY;
        }
    }
}

/// Puts `value` in its place among ascending values, and drops the last.
#[inline(always)]
fn insert<S: Simd>(simd: S, sorted: &mut [[f32; 16]], value: f32) {
    let mut before = f32x16::splat(simd, f32::NEG_INFINITY);
    for run in sorted {
        let kept = f32x16::from_slice(simd, run);
        kept.min(before.slide::<15>(kept).max(value)).store_slice(run);
        before = kept;
    }
}
