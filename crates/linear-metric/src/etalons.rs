//! A labelled table together with the rule that it defines.

use etalon_core::{Copies, Error, Labels, Progress, Result};

use crate::{BitRows, LinearMetric, LinearMetricModel, Ratio, Rule};

/// Labelled reference rows and the rule fitted on them: what the certificates are about.
///
/// Every answer is exact, and concerns these rows alone, each counted in its own class's mean. None
/// is an estimate of the error on new rows.
#[derive(Debug, Clone)]
pub struct Etalons<'a> {
    pub(crate) rows: &'a BitRows<'a>,
    pub(crate) labels: &'a Labels,
    pub(crate) model: LinearMetricModel,
    pub(crate) progress: Progress,
}

impl<'a> Etalons<'a> {
    /// Fits `rule` on the rows.
    ///
    /// # Errors
    /// As [`LinearMetric::fit_bits`], and unless at least two classes have rows.
    pub fn new(rows: &'a BitRows<'a>, labels: &'a Labels, rule: Rule) -> Result<Self> {
        let model = LinearMetric::new().rule(rule).fit_bits(rows, labels)?;
        if model.scorer.classes().count() < 2 {
            return Err(Error::Data("separating takes rows of at least 2 classes".into()));
        }
        Ok(Self { rows, labels, model, progress: Progress::new() })
    }

    /// Where long work on these rows reports to, and is cancelled from.
    pub fn progress(self, progress: Progress) -> Self {
        Self { progress, ..self }
    }

    /// The fitted rule.
    pub fn model(&self) -> &LinearMetricModel {
        &self.model
    }

    /// Each row's margin over its best rival, above 0 if the row is recognised. Under the plain
    /// rule it is the difference of the mean Hamming distances; under the centred rule, a quarter
    /// of the difference of the squared distances to the means.
    pub fn margins(&self) -> Vec<Ratio> {
        let margin = |row, products: &[i64]| self.model.margin(self.class(row), products);
        self.model.scorer.planes.map(self.rows, margin).into_iter().flatten().collect()
    }

    /// The rows that the rule gets wrong or leaves undecided. The classes are weakly separable if
    /// there are none.
    pub fn unrecognised(&self) -> Vec<usize> {
        let decisions = self.model.scorer.decide(self.rows);
        (0..decisions.len()).filter(|&row| decisions[row] != Some(self.class(row))).collect()
    }

    /// The kinds of rows that have the same class and answers.
    pub(crate) fn copies(&self) -> Copies {
        Copies::find(self.rows.n_rows(), |row| (self.class(row), self.rows.words(row)))
    }

    #[inline]
    pub(crate) fn class(&self, row: usize) -> usize {
        self.labels.ids()[row]
    }

    /// The two classes, for results that hold for two classes under the plain rule.
    pub(crate) fn plain_pair(&self, purpose: &str) -> Result<[usize; 2]> {
        match Vec::from_iter(self.model.scorer.classes())[..] {
            [first, second] if self.model.rule() == Rule::Plain => Ok([first, second]),
            _ => Err(Error::Data(format!("{purpose} takes two classes and the plain rule"))),
        }
    }
}
