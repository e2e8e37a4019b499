//! A tree of bounding boxes over the engine's panels, for rows with few features.
//!
//! Each node has up to 32 children whose boxes lie side by side like the rows of a panel, so one
//! pass of the kernel's own terms bounds them all. Those terms never fall as a difference grows,
//! even when rounded, so a box's value is at most that of any row in it.

use rayon::prelude::*;

use super::shortlist::Shortlist;
use crate::engine::layout::{Line, PANEL, Panels, TILE};
use crate::engine::term::{self, Form, Term};
use crate::engine::{Batch, Engine, Tile};
use crate::simd::prelude::*;
use crate::simd::{dispatch, level};

const MOST_FEATURES: usize = 40;
const FEWEST_ROWS: usize = 1024;
/// Enough for 2³² rows.
const MOST_LEVELS: usize = 6;

#[derive(Clone)]
pub(super) struct Tree {
    /// The row at each of the engine's positions.
    order: Vec<usize>,
    /// From the parents of the panels up to the root.
    levels: Vec<Boxes>,
}

/// For each node and feature, the least and the largest coordinate under each child.
#[derive(Clone)]
struct Boxes {
    n_children: usize,
    sides: Vec<[Line; 2]>,
}

impl Tree {
    /// Reorders the engine's rows and builds their tree, if one can pay.
    pub(super) fn plant(engine: &mut Engine) -> Option<Self> {
        let Panels { n_rows, depth, .. } = engine.panels;
        let monotone = !matches!(engine.frame.form, Form::RealPower(_));
        if !monotone || depth > MOST_FEATURES || n_rows < FEWEST_ROWS {
            return None;
        }
        let order = arrange(&engine.panels);
        *engine = engine.select(&order);

        let mut levels = vec![Boxes::around(n_rows, depth, |panel, feature| {
            [&engine.panels.panel(panel).1[feature]; 2]
        })];
        while let Some(below) = levels.last().filter(|below| below.n_children > PANEL) {
            let sides =
                |node: usize, feature: usize| below.sides[node * depth + feature].each_ref();
            levels.push(Boxes::around(below.n_children, depth, sides));
        }
        Some(Self { order, levels })
    }

    pub(super) fn order(&self) -> &[usize] {
        &self.order
    }

    /// Whether visiting this many nodes per query is faster than a scan, which shares each load
    /// among a tile of queries and never waits on a branch.
    pub(super) fn beats_scan(engine: &Engine, visited: usize) -> bool {
        let per_visit = if engine.frame.form == Form::Expanded { 3 } else { 2 };
        visited * per_visit < engine.n_rows() / PANEL
    }

    /// Offers `list` the rows that the query at `position` in `batch` cannot rule out, nearest
    /// boxes first. Returns the number of nodes visited.
    pub(super) fn descend(
        &self,
        engine: &Engine,
        batch: &Batch,
        position: usize,
        list: &mut Shortlist<'_>,
    ) -> usize {
        let (tile, first) = (batch.tile(position / TILE), position % TILE);
        let descent = Descent { tree: self, panels: &engine.panels, tile, first };
        match engine.frame.form {
            Form::Absolute => descent.run(term::Absolute, list),
            Form::Largest => descent.run(term::Largest, list),
            Form::Cubes => descent.run(term::Cubes, list),
            Form::WholePower(p) => descent.run(term::WholePower(p), list),
            _ => descent.run(term::Squares, list),
        }
    }
}

impl std::fmt::Debug for Tree {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Tree({} levels)", self.levels.len())
    }
}

impl Boxes {
    /// One box around each panel of `n_items` items, whose own sides `sides(panel, feature)` gives.
    fn around<'a>(
        n_items: usize,
        depth: usize,
        sides: impl Fn(usize, usize) -> [&'a Line; 2] + Sync,
    ) -> Self {
        let n_children = n_items.div_ceil(PANEL);
        let slots = (0..n_children.div_ceil(PANEL) * depth).into_par_iter().with_min_len(256);
        let slots = slots.map(|slot| {
            let (first, feature) = (slot / depth * PANEL, slot % depth);
            let mut around = [Line::default(); 2];
            dispatch!(level(), _ => for child in first..n_children.min(first + PANEL) {
                let [low, high] = sides(child, feature);
                let len = PANEL.min(n_items - child * PANEL);
                let (mut least, mut largest) = (f32::MAX, f32::MIN);
                for (low, high) in low.0[..len].iter().zip(&high.0) {
                    (least, largest) = (least.min(*low), largest.max(*high));
                }
                (around[0].0[child - first], around[1].0[child - first]) = (least, largest);
            });
            around
        });
        Self { n_children, sides: slots.collect() }
    }
}

/// An order in which the rows of each panel and node lie together.
pub(super) fn arrange(panels: &Panels) -> Vec<usize> {
    let mut keyed: Vec<u64> = (0..panels.n_rows as u64).collect();
    split(panels, &mut keyed);
    keyed.into_iter().map(row_of).collect()
}

/// A key holds a coordinate in its high half and the row in its low half.
fn row_of(key: u64) -> usize {
    key as u32 as usize
}

/// Orders rows by halving along the widest feature, on the borders of panels and nodes.
fn split(panels: &Panels, keyed: &mut [u64]) {
    if keyed.len() <= PANEL {
        return;
    }
    let feature = widest_feature(panels, keyed);
    for key in keyed.iter_mut() {
        // Coordinates lie within [-1, 1], and positive floats are ordered as their bits.
        let coordinate = panels.coordinate(row_of(*key), feature) + 2.0;
        *key = (u64::from(coordinate.to_bits()) << 32) | row_of(*key) as u64;
    }
    let unit = PANEL.pow((keyed.len() - 1).ilog(PANEL));
    let middle = keyed.len().div_ceil(unit) / 2 * unit;
    keyed.select_nth_unstable(middle);
    let (low, high) = keyed.split_at_mut(middle);
    if low.len() >= 2048 {
        rayon::join(|| split(panels, low), || split(panels, high));
    } else {
        split(panels, low);
        split(panels, high);
    }
}

/// Judged by the differences within a few pairs of rows.
fn widest_feature(panels: &Panels, keyed: &[u64]) -> usize {
    let n_pairs = (keyed.len() / 16).clamp(8, 32);
    let step = keyed.len() / (2 * n_pairs);
    let mut spread = [0.0; MOST_FEATURES];
    for pair in 0..n_pairs {
        let [a, b] = [pair, pair + n_pairs].map(|i| row_of(keyed[i * step]));
        let lines = panels.panel(a / PANEL).1.iter().zip(panels.panel(b / PANEL).1);
        for (spread, (of_a, of_b)) in spread.iter_mut().zip(lines) {
            *spread += f64::from((of_a.0[a % PANEL] - of_b.0[b % PANEL]).abs());
        }
    }
    etalon_core::argmax(&spread[..panels.depth])
}

struct Descent<'a> {
    tree: &'a Tree,
    panels: &'a Panels,
    tile: Tile<'a>,
    /// The query's place in the tile.
    first: usize,
}

/// The children of a node as sortable keys: a box's value, with the child in its lowest bits.
/// That only lowers the value.
type Keys = [u32; PANEL];
const CHILD: u32 = PANEL as u32 - 1;
const VISITED: u32 = u32::MAX;

impl Descent<'_> {
    fn run(&self, term: impl Term, list: &mut Shortlist<'_>) -> usize {
        dispatch!(level(), simd => self.walk(simd, term, list))
    }

    #[inline(always)]
    fn walk<S: Simd>(&self, simd: S, term: impl Term, list: &mut Shortlist<'_>) -> usize {
        let root = self.tree.levels.len() - 1;
        let mut path = [(0, [VISITED; PANEL]); MOST_LEVELS];
        path[root].1 = self.children(simd, term, root, 0);
        let (mut level, mut visited) = (root, 0);
        while level <= root {
            let (node, keys) = &mut path[level];
            let key = take_least(simd, keys);
            if key == VISITED || f32::from_bits(key & !CHILD) > list.limit() {
                level += 1;
                continue;
            }
            let child = *node * PANEL + (key & CHILD) as usize;
            if level == 0 {
                list.screen(simd, child * PANEL, &self.leaf(simd, term, child).0);
                visited += 1;
            } else {
                level -= 1;
                path[level] = (child, self.children(simd, term, level, child));
                visited += 2;
            }
        }
        visited
    }

    #[inline(always)]
    fn children<S: Simd>(&self, simd: S, term: impl Term, level: usize, node: usize) -> Keys {
        let (boxes, depth, lanes) = (&self.tree.levels[level], self.panels.depth, S::f32s::LEN);
        let sides = &boxes.sides[node * depth..][..depth];
        let n_children = (boxes.n_children - node * PANEL).min(PANEL) as u32;
        let mut keys = [VISITED; PANEL];
        for (vector, keys) in keys.chunks_exact_mut(lanes).enumerate() {
            let mut sum = S::f32s::splat(simd, 0.0);
            for (queries, [low, high]) in self.tile.lines.iter().zip(sides) {
                let q = S::f32s::splat(simd, queries[self.first]);
                let low = S::f32s::from_slice(simd, &low.0[vector * lanes..][..lanes]);
                let high = S::f32s::from_slice(simd, &high.0[vector * lanes..][..lanes]);
                sum = term.add::<S>(sum, q, q.max(low).min(high));
            }
            let child = S::u32s::from_fn(simd, |lane| (vector * lanes + lane) as u32);
            let key = (sum.to_bits() & !CHILD) | child;
            child.simd_lt(n_children).select(key, S::u32s::splat(simd, VISITED)).store_slice(keys);
        }
        keys
    }

    #[inline(always)]
    fn leaf<S: Simd>(&self, simd: S, term: impl Term, panel: usize) -> Line {
        // All of a panel's vectors side by side, so that no sum waits for the one before.
        let mut sums = [S::f32s::splat(simd, 0.0); PANEL / 4];
        for (queries, line) in self.tile.lines.iter().zip(self.panels.panel(panel).1) {
            let q = S::f32s::splat(simd, queries[self.first]);
            for (sum, rows) in sums.iter_mut().zip(line.0.chunks_exact(S::f32s::LEN)) {
                *sum = term.add::<S>(*sum, q, S::f32s::from_slice(simd, rows));
            }
        }
        let mut values = Line::default();
        for (sum, out) in sums.iter().zip(values.0.chunks_exact_mut(S::f32s::LEN)) {
            sum.store_slice(out);
        }
        values
    }
}

#[inline(always)]
fn take_least<S: Simd>(simd: S, keys: &mut Keys) -> u32 {
    let visited = S::u32s::splat(simd, VISITED);
    let mut least = visited;
    for vector in keys.chunks_exact(S::u32s::LEN) {
        least = least.min(S::u32s::from_slice(simd, vector));
    }
    let least = least.reduce_min();
    // Stored as whole vectors, because the next load would stall on a single lane.
    for vector in keys.chunks_exact_mut(S::u32s::LEN) {
        let keys = S::u32s::from_slice(simd, vector);
        keys.simd_eq(least).select(visited, keys).store_slice(vector);
    }
    least
}
