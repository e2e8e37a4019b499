//! Ruling out whole panels by their shadows in a few directions, for rows with many features.
//!
//! The directions are orthonormal, so two shadows are no farther apart than their rows. Where the
//! rows vary mostly in those directions, as images do, few panels are left to measure.

use etalon_core::Samples;
use rayon::prelude::*;

use super::shortlist::Shortlist;
use super::tree;
use crate::engine::Engine;
use crate::engine::layout::{Line, PANEL, Panels};
use crate::engine::scattered::products;
use crate::engine::term::Form;
use crate::simd::prelude::*;
use crate::simd::{dispatch, level};

const DIRECTIONS: usize = PANEL;
const FEWEST_FEATURES: usize = 5 * DIRECTIONS;
const FEWEST_ROWS: usize = 2048;
/// The rows from which the directions are found.
const SAMPLE: usize = 256;
/// With less of the rows' squared length in the shadows, they rule out too little.
const LEAST_SHARE: f32 = 0.6;

#[derive(Debug, Clone)]
pub(super) struct Sketch {
    /// The row at each of the engine's positions.
    order: Vec<usize>,
    /// For each feature, its part in each direction, times `shrink`.
    basis: Vec<Line>,
    /// Keeps the shadows of the rows within [-1, 1].
    shrink: f32,
    shadows: Panels,
}

/// A query's coordinates, and half its squared length.
pub(super) struct Point(Vec<f32>, pub(super) f32);

impl Point {
    pub(super) fn place(engine: &Engine, rows: Samples<'_>) -> Vec<Self> {
        let mut scratch = Vec::new();
        Vec::from_iter((0..rows.n_rows()).map(|row| {
            let mut coordinates = vec![0.0; engine.frame.depth];
            let half_square = dispatch!(level(), _ => engine.frame.place(rows, row, &mut scratch, &mut coordinates));
            Self(coordinates, half_square)
        }))
    }
}

impl Sketch {
    /// Reorders the engine's rows so that a panel's lie together, if shadows can pay.
    pub(super) fn draw(engine: &mut Engine) -> Option<Self> {
        let Panels { n_rows, depth, .. } = engine.panels;
        if engine.frame.form != Form::Expanded || depth < FEWEST_FEATURES || n_rows < FEWEST_ROWS {
            return None;
        }
        let spread = |offset: usize| {
            engine
                .panels
                .select(&Vec::from_iter((0..SAMPLE).map(|at| at * n_rows / SAMPLE + offset)))
        };
        let shrink = (depth as f32).sqrt().recip();
        let directions = main_directions(&spread(0), shrink);
        let directions = Vec::from_iter(directions.iter().map(Vec::as_slice));
        let cast =
            |rows: &Panels| rows.map(DIRECTIONS, |lines, out| products(&directions, lines, out));
        // Judged on other rows than those that gave the directions.
        let others = spread(1);
        let length =
            |rows: &Panels| (0..SAMPLE / PANEL).flat_map(|at| rows.panel(at).0.0).sum::<f32>();
        if length(&cast(&others)) <= LEAST_SHARE * shrink * shrink * length(&others) {
            return None;
        }
        let shadows = cast(&engine.panels);
        let order = tree::arrange(&shadows);
        *engine = engine.select(&order);
        let basis =
            (0..depth).map(|feature| Line(std::array::from_fn(|at| directions[at][feature])));
        Some(Self { shadows: shadows.select(&order), order, basis: basis.collect(), shrink })
    }

    pub(super) fn order(&self) -> &[usize] {
        &self.order
    }

    /// Offers each list the panels that its query cannot rule out: first its `n_likely` likeliest,
    /// which set a limit, and then the rest.
    pub(super) fn scan(
        &self,
        engine: &Engine,
        queries: &[Point],
        n_likely: usize,
        lists: &mut [Shortlist<'_>],
    ) {
        let n_panels = engine.n_rows().div_ceil(PANEL);
        let nearest = self.nearest_shadows(queries, n_panels);
        let likely_below = Vec::from_iter((0..queries.len()).map(|query| {
            let mut own = Vec::from_iter(nearest[query..].iter().step_by(queries.len()).copied());
            *own.select_nth_unstable_by(n_likely.min(n_panels - 1), f32::total_cmp).1
        }));
        let (mut wanting, mut points) = (Vec::new(), Vec::new());
        let mut out = vec![Line::default(); queries.len()];
        for likely in [true, false] {
            let reach = |(query, list): (&Point, &Shortlist<'_>)| self.reach(query, list.limit());
            let mut reaches = Vec::from_iter(queries.iter().zip(&*lists).map(reach));
            for (panel, nearest) in nearest.chunks(queries.len()).enumerate() {
                wanting.clear();
                wanting.extend((0..queries.len()).filter(|&query| {
                    nearest[query] <= reaches[query]
                        && (nearest[query] < likely_below[query]) == likely
                }));
                points.clear();
                points.extend(wanting.iter().map(|&query| &queries[query].0[..]));
                let (half_squares, lines) = engine.panels.panel(panel);
                products(&points, lines, &mut out);
                dispatch!(level(), simd => for (&at, products) in wanting.iter().zip(&out) {
                    let values = squared_distances(queries[at].1, half_squares, products);
                    lists[at].screen(simd, panel * PANEL, &values);
                    reaches[at] = reach((&queries[at], &lists[at]));
                });
            }
        }
    }

    /// For each panel and query, the least squared distance between their shadows.
    fn nearest_shadows(&self, queries: &[Point], n_panels: usize) -> Vec<f32> {
        let mut own = vec![Line::default(); queries.len()];
        let points = Vec::from_iter(queries.iter().map(|query| &query.0[..]));
        products(&points, &self.basis, &mut own);
        let points = Vec::from_iter(own.iter().map(|shadow| &shadow.0[..]));
        let own = Vec::from_iter(
            points.iter().map(|point| point.iter().map(|v| v * v).sum::<f32>() / 2.0),
        );
        let mut out = vec![Line::default(); queries.len()];
        let mut nearest = vec![0.0; n_panels * queries.len()];
        for (panel, nearest) in nearest.chunks_mut(queries.len()).enumerate() {
            let (half_squares, lines) = self.shadows.panel(panel);
            products(&points, lines, &mut out);
            dispatch!(level(), simd => for ((nearest, &own), products) in nearest.iter_mut().zip(&own).zip(&out) {
                *nearest = least(simd, &squared_distances(own, half_squares, products));
            });
        }
        nearest
    }

    /// The largest value that the shadow of a row within `limit` of the query can get.
    fn reach(&self, query: &Point, limit: f32) -> f32 {
        // Rounding moves a shadow by at most `blur` times its row's length, which for such a row is
        // at most the query's plus their distance. The expanded form adds under 0.005 of those.
        let blur = (DIRECTIONS as f32).sqrt() * (query.0.len() + 8) as f32 * f32::EPSILON + 0.005;
        let (length, distance) = ((2.0 * query.1).sqrt(), limit.sqrt());
        (self.shrink * (distance + blur * (2.0 * length + distance)) + 1e-15).powi(2)
    }
}

/// Orthogonal directions of length `shrink` or 0, by one step of power iteration from some rows.
fn main_directions(sample: &Panels, shrink: f32) -> Vec<Vec<f32>> {
    let start =
        |at: usize| (0..sample.depth).map(move |f| sample.coordinate(at * SAMPLE / DIRECTIONS, f));
    let starts = Vec::from_iter((0..DIRECTIONS).map(|at| Vec::from_iter(start(at))));
    let mut found = vec![vec![0.0; sample.depth]; DIRECTIONS];
    let starts = Vec::from_iter(starts.iter().map(Vec::as_slice));
    let mut weights = [Line::default(); DIRECTIONS];
    for (_, lines) in (0..SAMPLE / PANEL).map(|at| sample.panel(at)) {
        products(&starts, lines, &mut weights);
        found.par_iter_mut().zip(&weights).for_each(|(found, weights)| {
            for (sum, line) in found.iter_mut().zip(lines) {
                let terms = weights.0.iter().zip(&line.0).map(|(weight, value)| weight * value);
                *sum += f64::from(terms.sum::<f32>());
            }
        });
    }
    let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
    for at in 0..DIRECTIONS {
        let (done, rest) = found.split_at_mut(at);
        let (before, own) = (dot(&rest[0], &rest[0]), &mut rest[0]);
        // Twice, so that they are orthogonal to the last digits.
        for other in done.iter().chain(&*done) {
            let part = dot(own, other);
            own.iter_mut().zip(other).for_each(|(own, other)| *own -= part * other);
        }
        let after = dot(own, own);
        let by = if after > 1e-20 * before && after > 1e-200 { after.sqrt().recip() } else { 0.0 };
        own.iter_mut().for_each(|value| *value *= by);
    }
    found.iter().map(|own| own.iter().map(|value| *value as f32 * shrink).collect()).collect()
}

#[inline(always)]
fn squared_distances(half_square: f32, half_squares: &Line, products: &Line) -> [f32; PANEL] {
    let mut values = products.0;
    for (value, row) in values.iter_mut().zip(&half_squares.0) {
        *value = 2.0 * (row + half_square - *value);
    }
    values
}

#[inline(always)]
fn least<S: Simd>(simd: S, values: &[f32; PANEL]) -> f32 {
    let mut least = S::f32s::splat(simd, f32::INFINITY);
    for vector in values.chunks_exact(S::f32s::LEN) {
        least = least.min(S::f32s::from_slice(simd, vector));
    }
    least.reduce_min()
}
