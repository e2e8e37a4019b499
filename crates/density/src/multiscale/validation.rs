//! The training rows' held-out densities, and all that is learnt from them.

use std::ops::Range;

use etalon_confidence::PairCalibration;
use etalon_core::{OwnedSamples, Progress, Result};
use rayon::prelude::*;

use super::evidence::{Densities, Evidence, ROWS_PER_BLOCK};
use super::fusion::Fusion;
use super::hold_out::HoldOut;
use super::memory::MemoryPlan;
use super::scales::Scales;
use super::surface::{Contest, Surface};
use super::training::Training;
use crate::weights::median;

/// Above this relative variance a single row carries the density, and narrower windows add nothing.
const ONE_ROW: f64 = 0.99;

/// Evidence for some rows of one fold.
pub(super) struct Block {
    pub(super) fold: usize,
    /// Ascending, and so sorted by class.
    pub(super) rows: Vec<usize>,
    pub(super) evidence: Evidence,
}

/// The training rows, ready to be scored as if each were new.
pub(super) struct Validation<'a> {
    pub(super) training: &'a Training,
    /// Standardised and sorted.
    pub(super) rows: OwnedSamples,
    pub(super) hold_out: HoldOut,
    pub(super) plan: MemoryPlan,
    pub(super) scales: Scales,
    pub(super) blocks: Vec<Block>,
}

/// A pair's fused scores for the validated rows: by fold, then by side.
pub(super) struct PairScores(Vec<[Vec<f64>; 2]>);

impl Validation<'_> {
    /// Computes the validated rows' evidence, and drops the rungs that act as nearest neighbour.
    pub(super) fn gather(&mut self, progress: &Progress) -> Result<()> {
        let n_validated = self.plan.validated.iter().filter(|&&kept| kept).count();
        progress.start("estimating held-out densities", n_validated);
        for folds in Vec::from_iter(0..self.hold_out.n_folds).chunks(self.plan.folds_at_once) {
            let blocks = folds.par_iter().map(|&fold| self.map_fold(fold, true, progress, Ok));
            let blocks = blocks.collect::<Result<Vec<_>>>()?;
            self.blocks.extend(blocks.into_iter().flatten());
        }
        self.scales.rungs = (0..self.scales.shapes.len()).map(|at| self.useful_rungs(at)).collect();
        Ok(())
    }

    /// Maps blocks of the fold's rows that are `validated`, or of those that are not.
    pub(super) fn map_fold<T: Send>(
        &self,
        fold: usize,
        validated: bool,
        progress: &Progress,
        each: impl Fn(Block) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let (all, fold_of) = (self.rows.view(), &self.hold_out.fold_of);
        let wanted = |&row: &usize| fold_of[row] == fold && self.plan.validated[row] == validated;
        let rows = Vec::from_iter((0..all.n_rows()).filter(wanted));
        if rows.is_empty() {
            return Ok(Vec::new());
        }
        let outside = |&row: &usize| fold_of[row] != fold;
        let densities = Densities::fit(all, &self.training.spans, &self.scales, outside)?;
        let block = |rows: &[usize]| {
            progress.advance(rows.len())?;
            let left_out = |&row: &usize| self.hold_out.left_out(self.training, row);
            let left_out = Vec::from_iter(rows.iter().map(left_out));
            let evidence =
                densities.evidence(all.select(rows).view(), &|query| &left_out[query])?;
            each(Block { fold, rows: rows.to_vec(), evidence })
        };
        rows.par_chunks(ROWS_PER_BLOCK).with_max_len(1).map(block).collect()
    }

    /// Each block that has rows of `class`, and their positions in it.
    fn runs(&self, class: usize) -> impl Iterator<Item = (&Block, Range<usize>)> {
        let span = &self.training.spans[class];
        let run = |block: &Block| {
            let position = |bound: usize| block.rows.partition_point(|&row| row < bound);
            position(span.start)..position(span.end)
        };
        self.blocks.iter().map(move |block| (block, run(block))).filter(|run| !run.1.is_empty())
    }

    /// Up to the first rung at which one row carries the median row's own density.
    fn useful_rungs(&self, shape: usize) -> usize {
        let spans = &self.training.spans;
        let one_row_carries = |rung: usize| {
            let (scale, mut variances) = (self.scales.index(shape, rung), Vec::new());
            for class in (0..spans.len()).filter(|&class| spans[class].len() >= 3) {
                for (block, queries) in self.runs(class) {
                    let lines = queries.map(|query| block.evidence.lines(class, query));
                    variances.extend(lines.map(|lines| lines.first(scale).1));
                }
            }
            !variances.is_empty() && median(&variances) > ONE_ROW
        };
        let all = self.scales.bandwidths.len();
        (0..all).position(one_row_carries).map_or(all, |last| last + 1)
    }

    /// A pair's errors on the validated rows of one fold, or of all.
    pub(super) fn surface(&self, contest: Contest, fold: Option<usize>) -> Surface {
        let mut surface = Surface::new(&self.scales);
        for (side, class) in contest.classes.into_iter().enumerate() {
            for (block, queries) in self.runs(class) {
                if fold.is_none_or(|fold| fold == block.fold) {
                    surface.count(contest, side, &block.evidence, queries, &self.scales);
                }
            }
        }
        surface
    }

    pub(super) fn pair_scores(&self, fusion: &Fusion) -> PairScores {
        let mut scores = vec![[Vec::new(), Vec::new()]; self.hold_out.n_folds];
        for (side, class) in fusion.contest.classes.into_iter().enumerate() {
            for (block, queries) in self.runs(class) {
                fusion.score(&block.evidence, queries, &mut scores[block.fold][side]);
            }
        }
        PairScores(scores)
    }
}

impl PairScores {
    /// Fits the temperature, on all rows or `without` one fold. If the classes' rows have unequal
    /// `costs`, it also fits an offset.
    pub(super) fn calibrate(
        &self,
        costs: [f64; 2],
        without: Option<usize>,
    ) -> Result<PairCalibration> {
        let [first, second] = [0, 1].map(|side| {
            let folds = self.0.iter().enumerate().filter(|fold| Some(fold.0) != without);
            Vec::from_iter(folds.flat_map(|fold| &fold.1[side]).copied())
        });
        if (costs[0] / costs[1] - 1.0).abs() < 1e-9 {
            PairCalibration::fit(&first, &second)
        } else {
            PairCalibration::fit_with_offset(&first, &second, costs)
        }
    }
}
