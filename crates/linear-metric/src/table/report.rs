//! Everything that the pipeline finds out about a table.

use etalon_core::{Error, Groups, Labels, Result, Table};

use super::pipeline::Fitted;
use crate::{
    Etalons, FlipRadius, HeldOut, Pipeline, Reduction, Scorecard, Separability, TableModel,
    Tolerance,
};

/// A rule for a table, with its certificates. Rows count from 0 in the table that was given.
///
/// All but `held_out` are exact facts about the training rows; `held_out` alone speaks of new ones.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Report {
    /// The final model. Its binariser names the kept columns and questions.
    pub model: TableModel,
    /// The final rule in small whole numbers, to be applied by hand.
    pub scorecard: Scorecard,
    /// The number of questions before reduction.
    pub n_candidates: usize,
    /// Whether all rows separate on all those questions.
    pub separability: Separability,
    /// The rows that forming dropped, ascending.
    pub dropped_rows: Vec<usize>,
    /// The kept questions' positions among the candidates, with the lower bound. `None` if no
    /// reduction was asked for, or the rule recognises no row.
    pub reduction: Option<Reduction>,
    /// Whether the kept rows separate on the kept questions.
    pub final_separability: Separability,
    /// The wrong answers that the kept rows which the final rule recognises all survive; `None` if
    /// it recognises none.
    pub tolerance: Option<Tolerance>,
    /// The flip radius of every row under the final rule.
    pub flip_radii: Vec<FlipRadius>,
    /// The whole procedure, repeated on folds. `None` if the work was cancelled first.
    pub held_out: Option<HeldOut>,
}

impl Pipeline {
    /// Fits a model, certifies it and cross-validates the whole procedure. Cancelled once reduction
    /// has begun, it still reports, on the best subset so far.
    ///
    /// # Errors
    /// As [`Pipeline::fit`] and [`Pipeline::held_out`], and unless at least two classes have rows.
    pub fn report(
        &self,
        table: &Table,
        labels: &Labels,
        groups: Option<&Groups>,
    ) -> Result<Report> {
        let (binariser, rows) = self.binarise(table, labels)?;
        self.make_folds(labels, groups)?;
        let separability = self.etalons(&rows, labels)?.separability()?;
        let Fitted { model, kept_rows, reduction } = self.fit_rows(binariser, &rows, labels)?;

        let answers = model.binariser().transform(table)?;
        let (kept, kept_labels) = (answers.select(&kept_rows), labels.select(&kept_rows));
        let etalons = Etalons::new(&kept, &kept_labels, self.rule)?;
        let mut final_separability = etalons.separability()?;
        let witness = final_separability.witness.iter_mut();
        let named = witness.flat_map(|found| [&mut found.row, &mut found.own, &mut found.foreign]);
        named.chain(&mut final_separability.unrecognised).for_each(|row| *row = kept_rows[*row]);

        let flip_radii = model.classifier().flip_radii(&answers, labels)?;
        Ok(Report {
            scorecard: Scorecard::round(&model, &answers, labels, &flip_radii),
            model,
            n_candidates: rows.n_features(),
            separability,
            dropped_rows: (0..rows.n_rows())
                .filter(|r| kept_rows.binary_search(r).is_err())
                .collect(),
            reduction,
            final_separability,
            tolerance: etalons.tolerance(),
            flip_radii,
            held_out: match self.held_out(table, labels, groups) {
                Err(Error::Cancelled) => None,
                held_out => Some(held_out?),
            },
        })
    }
}
