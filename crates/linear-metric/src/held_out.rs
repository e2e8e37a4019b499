//! Scoring training rows as if they had not been seen.

use etalon_core::{Error, Groups, Labels, Result, Scores};
use rayon::prelude::*;

use crate::model::squared_length;
use crate::ratio::Leader;
use crate::{BitRows, LinearMetric, LinearMetricModel};

/// What models made of the rows that they had not seen.
#[derive(Debug, Clone, PartialEq)]
pub struct HeldOut {
    /// Each row's scores.
    pub scores: Scores,
    /// Each row's class, decided exactly; `None` where the best classes tie.
    pub decisions: Vec<Option<usize>>,
    /// The rows that are wrong or undecided.
    pub errors: usize,
}

/// Some of the rows, with their scores and decisions.
pub(crate) struct Part {
    pub(crate) rows: Vec<usize>,
    pub(crate) scores: Scores,
    pub(crate) decisions: Vec<Option<usize>>,
}

impl Part {
    pub(crate) fn new(rows: Vec<usize>, model: &LinearMetricModel, bits: &BitRows) -> Result<Self> {
        Ok(Self { rows, scores: model.score_bits(bits)?, decisions: model.decide(bits)? })
    }
}

impl HeldOut {
    /// The share of rows that are wrong or undecided: an estimate of the error on new rows from
    /// the same source.
    pub fn estimated_error(&self) -> f64 {
        self.errors as f64 / self.decisions.len() as f64
    }

    fn new(values: Vec<f64>, decisions: Vec<Option<usize>>, labels: &Labels) -> Result<Self> {
        let errors = decisions.iter().zip(labels.ids()).filter(|(d, id)| **d != Some(**id)).count();
        Ok(Self { scores: Scores::from_rows(values, labels.n_classes())?, decisions, errors })
    }

    /// A row that is in no part is undecided, with equal scores.
    pub(crate) fn gather(parts: &[Part], labels: &Labels) -> Result<Self> {
        let n_classes = labels.n_classes();
        let mut values = vec![0.0; labels.n_rows() * n_classes];
        let mut decisions = vec![None; labels.n_rows()];
        for part in parts {
            for (at, &row) in part.rows.iter().enumerate() {
                values[row * n_classes..][..n_classes].copy_from_slice(part.scores.row(at));
                decisions[row] = part.decisions[at];
            }
        }
        Self::new(values, decisions, labels)
    }
}

impl LinearMetric {
    /// Scores each row exactly as a model fitted without it, or without its group, would.
    ///
    /// The features must not have been chosen or cut with these labels: for that use
    /// [`Pipeline::held_out`](crate::Pipeline::held_out).
    ///
    /// # Errors
    /// As [`LinearMetric::fit_bits`], and unless there are two rows or groups.
    pub fn leave_one_out(
        &self,
        rows: &BitRows<'_>,
        labels: &Labels,
        groups: Option<&Groups>,
    ) -> Result<HeldOut> {
        let model = self.fit_bits(rows, labels)?;
        if let Some(groups) = groups {
            groups.check_held_out(rows.n_rows())?;
            let parts = groups.rows_by_group().into_par_iter().map(|group| {
                let (others, bits) = (model.changed(rows, labels, &group, -1), rows.select(&group));
                Part::new(group, &others, &bits)
            });
            return HeldOut::gather(&parts.collect::<Result<Vec<_>>>()?, labels);
        }
        if rows.n_rows() < 2 {
            return Err(Error::Data("leaving one out takes at least 2 rows".into()));
        }
        let squares = Vec::from_iter(model.sums().iter().map(|sums| squared_length(sums)));
        let without = |row: usize, class: usize, product: i64| {
            if class != labels.ids()[row] {
                return (model.scorer.forms[class], product);
            }
            let own = rows.n_answered(row) as i64;
            let square = squares[class] - i128::from(2 * product - own);
            (self.rule.form(model.counts()[class] - 1, square), product - own)
        };
        let planes = &model.scorer.planes;
        let values = planes.flat_map(rows, labels.n_classes(), |row, products, out| {
            for (class, (out, &product)) in out.iter_mut().zip(products).enumerate() {
                let (form, product) = without(row, class, product);
                *out = model.score(form, product as f64);
            }
        });
        let decisions = planes.map(rows, |row, products| {
            let left = products.iter().enumerate().map(|(class, &p)| without(row, class, p));
            Leader::of(left.map(|(form, product)| Some(form?.exact(product)))).decision()
        });
        HeldOut::new(values, decisions, labels)
    }
}
