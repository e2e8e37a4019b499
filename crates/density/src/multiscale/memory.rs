//! How many rows can be validated within a memory budget.

use etalon_core::{Error, Result, sample_rows};

use super::evidence::Evidence;
use super::fusion::Fusion;
use super::scales::Scales;
use super::training::Training;
use crate::sums::LANES;

/// With fewer validated rows than this in a class, its cell weights would be guesses.
const FEWEST_PER_CLASS: usize = 50;

/// It does not depend on the number of threads, so neither does the model.
pub(super) struct MemoryPlan {
    /// Whether each row's held-out densities are kept, to weigh the cells.
    pub(super) validated: Vec<bool>,
    pub(super) folds_at_once: usize,
}

impl MemoryPlan {
    pub(super) fn new(
        training: &Training,
        scales: &Scales,
        n_folds: usize,
        budget: usize,
    ) -> Result<Self> {
        let (n_classes, n_shapes) = (training.classes.len(), scales.shapes.len() as f64);
        let (n, r, classes) =
            (training.n_rows() as f64, training.n_varying() as f64, n_classes as f64);
        // Packed rows and a whitening per class and shape; scatters; a whitened copy of the rows.
        let per_fold =
            4.0 * n_shapes * n * (r + 1.0) + 8.0 * r * (classes * r * (n_shapes + 1.0) + n);
        // Two counts of errors, and the cell in the model and in one fold.
        let per_cell = 2 * size_of::<u32>() + 2 * Fusion::BYTES_PER_CELL;
        let cells = etalon_confidence::n_pairs(n_classes) as f64 * scales.n_cells() as f64;
        let per_row = Evidence::bytes_per_row(n_classes, scales) as f64;
        // Two copies of the rows, their held-out scores and their bookkeeping.
        let rows = n * (16.0 * r + 16.0 * training.n_labels as f64 + 160.0);
        let fixed = per_fold + cells * per_cell as f64 + rows + (n_folds * LANES) as f64 * per_row;

        let bytes = |cap: usize| {
            let rows: usize = training.spans.iter().map(|span| span.len().min(cap)).sum();
            fixed + rows as f64 * per_row
        };
        if bytes(FEWEST_PER_CLASS) > budget as f64 {
            let mebibytes = (bytes(FEWEST_PER_CLASS) / f64::from(1 << 20)).ceil();
            let need = format_args!(
                "at least {mebibytes} MiB for {n} rows, {r} features and {classes} classes"
            );
            return Err(Error::parameter("memory", need, format_args!("{} MiB", budget >> 20)));
        }
        // Small classes are kept whole, and large ones are sampled down to one size.
        let caps = Vec::from_iter(0..=training.n_rows());
        let cap = caps.partition_point(|&cap| bytes(cap) <= budget as f64) - 1;
        let mut validated = vec![false; training.n_rows()];
        for span in &training.spans {
            sample_rows(span.len(), cap, 0).iter().for_each(|at| validated[span.start + at] = true);
        }
        let folds_at_once =
            1 + ((budget as f64 - bytes(cap)) / per_fold).min(n_folds as f64) as usize;
        Ok(Self { validated, folds_at_once })
    }
}
