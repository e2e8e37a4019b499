//! One score for a pair of classes from the posteriors of all its cells.

use std::f32::consts::FRAC_1_SQRT_2;
use std::ops::Range;

use etalon_metrics::simd::prelude::*;
use etalon_metrics::simd::{dispatch, exp, level};

use super::evidence::{Evidence, Lines};
use super::scales::Scales;
use super::surface::{Contest, Surface};

/// No cell's log-odds count for more than this.
pub(super) const SUREST: f32 = 30.0;
/// Added to a variance, which may be 0.
pub(super) const LEAST_VARIANCE: f32 = 1e-30;
/// Added to |pi-value − 1/2|, which may be 0 in every cell.
const LEAST_SAY: f32 = 1e-12;
/// erf x = 1 − (1 + a₁x + .. + a₆x⁶)⁻¹⁶ within 3e-7 (Hastings); highest power first.
const ERF_SERIES: [f32; 7] =
    [4.30638e-5, 2.765672e-4, 1.520143e-4, 9.270527e-3, 4.228201e-2, 7.052308e-2, 1.0];
/// From here on erf is 1 in `f32`.
const ERF_SATURATES: f32 = 4.2;

/// The cells of a pair that have weight.
#[derive(Debug, Clone)]
pub(super) struct Fusion {
    pub(super) contest: Contest,
    pub(super) informative: bool,
    cells: Vec<Cell>,
}

#[derive(Debug, Clone, Copy)]
struct Cell {
    scales: [u16; 2],
    weight: f32,
}

impl Fusion {
    pub(super) const BYTES_PER_CELL: usize = size_of::<Cell>();

    pub(super) fn new(
        contest: Contest,
        surface: &Surface,
        scales: &Scales,
        tolerance: f64,
    ) -> Self {
        let found = surface.weights(contest, tolerance);
        let cell = |(scales, weight): ([usize; 2], f64)| Cell {
            scales: scales.map(|scale| scale as u16),
            weight: weight as f32,
        };
        let mut cells: Vec<Cell> =
            scales.cells().zip(found.weights).filter(|cell| cell.1 > 1e-9).map(cell).collect();
        cells.shrink_to_fit();
        Self { contest, informative: found.informative, cells }
    }

    /// Appends the fused log-odds of the first class, for each of the queries.
    pub(super) fn score(&self, evidence: &Evidence, queries: Range<usize>, out: &mut Vec<f64>) {
        dispatch!(level(), simd => self.score_with(simd, evidence, queries, out));
    }

    #[inline(always)]
    fn score_with<S: Simd>(
        &self,
        simd: S,
        evidence: &Evidence,
        queries: Range<usize>,
        out: &mut Vec<f64>,
    ) {
        for query in queries.clone().step_by(S::f32s::LEN) {
            let lines = self.contest.classes.map(|class| evidence.lines(class, query));
            let odds = self.odds(simd, lines);
            let live = odds.as_slice().iter().take(queries.end - query);
            out.extend(live.map(|&odds| f64::from(odds).ln()));
        }
    }

    /// Σ w P / Σ w Q, where w is the cell's weight times |pi-value − 1/2|.
    #[inline(always)]
    fn odds<S: Simd>(&self, simd: S, [first, second]: [Lines<'_>; 2]) -> S::f32s {
        let prior = self.contest.log_prior_odds() as f32;
        let (mut for_first, mut for_second) =
            (S::f32s::splat(simd, 0.0), S::f32s::splat(simd, 0.0));
        for cell in &self.cells {
            let (first_log, first_variance) = first.load(simd, cell.scales[0].into());
            let (second_log, second_variance) = second.load(simd, cell.scales[1].into());
            let log_odds = first_log - second_log + prior;
            let leads = log_odds.simd_ge(0.0);
            // The two posteriors are 1 and `lesser`, over their sum.
            let lesser = exp::<S>(-log_odds.abs().min(SUREST));
            let winner_variance = leads.select(first_variance, second_variance);
            let loser_variance = leads.select(second_variance, first_variance);
            let variance = (lesser * lesser).mul_add(loser_variance, winner_variance);
            let gap = lesser.mul_add(-FRAC_1_SQRT_2, FRAC_1_SQRT_2);
            let inverse = inverse_erfc::<S>(gap / variance.max(LEAST_VARIANCE).sqrt());
            let say = (inverse - 1.0).max(2.0 * LEAST_SAY) * cell.weight;
            let winner = say / lesser.mul_add(inverse, inverse);
            let loser = winner * lesser;
            for_first += leads.select(winner, loser);
            for_second += leads.select(loser, winner);
        }
        for_first / for_second
    }
}

/// 1 / (1 − erf x), for x at least 0.
#[inline(always)]
fn inverse_erfc<S: Simd>(x: S::f32s) -> S::f32s {
    let x = x.min(ERF_SATURATES);
    let mut power = S::f32s::splat(x.token(), ERF_SERIES[0]);
    for &coefficient in &ERF_SERIES[1..] {
        power = power.mul_add(x, coefficient);
    }
    for _ in 0..4 {
        power *= power;
    }
    power
}
