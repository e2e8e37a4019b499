//! Binarising, forming, reducing and fitting as one procedure, and its held-out error.

use etalon_core::{
    Classifier, Column, Error, Folds, Groups, Labels, Progress, Result, Scores, Table,
};
use rayon::prelude::*;

use crate::held_out::Part;
use crate::{
    Binariser, BitRows, Cut, Etalons, HeldOut, LinearMetric, LinearMetricModel, Reducer, Reduction,
    Rule, Strength,
};

/// With more answers times classes than this, folds are fitted one at a time, to save memory.
const LARGEST_IN_PARALLEL: usize = 1 << 26;

/// The parameters for fitting a [`Table`]: by default the plain rule on all rows and all features,
/// with [`Cut::Split`], assessed on five folds.
#[derive(Debug, Clone)]
pub struct Pipeline {
    pub(super) rule: Rule,
    cut: Cut,
    form: Option<Strength>,
    reducer: Option<Reducer>,
    n_folds: usize,
    seed: u64,
    pub(super) progress: Progress,
}

impl Default for Pipeline {
    fn default() -> Self {
        Self {
            rule: Rule::default(),
            cut: Cut::default(),
            form: None,
            reducer: None,
            n_folds: 5,
            seed: 0,
            progress: Progress::new(),
        }
    }
}

/// A fitted model, and what was decided on the way.
pub(super) struct Fitted {
    pub(super) model: TableModel,
    pub(super) kept_rows: Vec<usize>,
    pub(super) reduction: Option<Reduction>,
}

impl Pipeline {
    /// The default parameters.
    pub fn new() -> Self {
        Self::default()
    }

    /// How rows are compared with the classes.
    pub fn rule(self, rule: Rule) -> Self {
        Self { rule, ..self }
    }

    /// How numeric columns are cut.
    pub fn cut(self, cut: Cut) -> Self {
        Self { cut, ..self }
    }

    /// Drops training rows until the rest are separable. This buys a certificate, not accuracy.
    pub fn form(self, strength: impl Into<Option<Strength>>) -> Self {
        Self { form: strength.into(), ..self }
    }

    /// Keeps only the features that `reducer` finds, or all if the rule recognises no row.
    pub fn reduce(self, reducer: impl Into<Option<Reducer>>) -> Self {
        Self { reducer: reducer.into(), ..self }
    }

    /// The number of folds for the held-out error.
    pub fn folds(self, n_folds: usize) -> Self {
        Self { n_folds, ..self }
    }

    /// Seeds the folds.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Where the work reports to, and is cancelled from.
    pub fn progress(self, progress: Progress) -> Self {
        Self { progress, ..self }
    }

    /// Fits a model. Cancelled during reduction, it keeps the best subset so far.
    ///
    /// # Errors
    /// As [`Binariser::fit`], and where asked for as [`Etalons::new`],
    /// [`Etalons::separable_subset`] and [`Reducer::reduce`].
    pub fn fit(&self, table: &Table, labels: &Labels) -> Result<TableModel> {
        let (binariser, rows) = self.binarise(table, labels)?;
        Ok(self.fit_rows(binariser, &rows, labels)?.model)
    }

    /// Scores each row by a model whose thresholds, rows and features were all chosen without it
    /// and its group. If the rows that remain admit no model, as when every column is constant in
    /// them, the fold is undecided.
    ///
    /// # Errors
    /// As [`Pipeline::fit`] if no fold admits a model; if there is too little to hold out; or if
    /// the work is cancelled.
    pub fn held_out(
        &self,
        table: &Table,
        labels: &Labels,
        groups: Option<&Groups>,
    ) -> Result<HeldOut> {
        Error::check_count("labels", table.n_rows(), labels.n_rows())?;
        let folds = Vec::from_iter(self.make_folds(labels, groups)?.iter());
        self.progress.start("cross-validating", folds.len());
        let quiet = self.clone().progress(self.progress.silent());
        let answers = table.columns().iter().map(|column| match column {
            Column::Numeric(_) => table.n_rows(),
            Column::Categorical { levels, .. } => table.n_rows().saturating_mul(levels.len()),
        });
        let size = answers.fold(0, usize::saturating_add).saturating_mul(labels.n_classes());
        let in_turn = if size > LARGEST_IN_PARALLEL { folds.len() } else { 1 };
        let results = folds.into_par_iter().with_min_len(in_turn).map(|fold| {
            let model = quiet.fit(&table.select(&fold.train), &labels.select(&fold.train))?;
            self.progress.advance(1)?;
            let rows = model.binariser.transform(&table.select(&fold.held_out))?;
            Part::new(fold.held_out, &model.classifier, &rows)
        });
        let mut parts = Vec::new();
        for result in results.collect::<Vec<_>>() {
            match result {
                Err(Error::Data(_)) => {}
                result => parts.push(result?),
            }
        }
        if parts.is_empty() {
            quiet.fit(table, labels)?;
        }
        HeldOut::gather(&parts, labels)
    }

    /// The rule with fewer held-out errors, the plain one on a tie, and its held-out scores.
    ///
    /// # Errors
    /// As [`Pipeline::held_out`].
    pub fn best_rule(
        &self,
        table: &Table,
        labels: &Labels,
        groups: Option<&Groups>,
    ) -> Result<(Rule, HeldOut)> {
        let assess = |rule| self.clone().rule(rule).held_out(table, labels, groups);
        let (plain, centred) = (assess(Rule::Plain)?, assess(Rule::Centred)?);
        Ok(if centred.errors < plain.errors {
            (Rule::Centred, centred)
        } else {
            (Rule::Plain, plain)
        })
    }

    pub(super) fn make_folds(&self, labels: &Labels, groups: Option<&Groups>) -> Result<Folds> {
        Folds::new(labels, groups, self.n_folds, self.seed)
    }

    pub(super) fn binarise(
        &self,
        table: &Table,
        labels: &Labels,
    ) -> Result<(Binariser, BitRows<'static>)> {
        self.reducer.iter().try_for_each(Reducer::check)?;
        let binariser = Binariser::fit(table, labels, self.cut)?;
        let rows = binariser.transform(table)?;
        Ok((binariser, rows))
    }

    pub(super) fn etalons<'a>(&self, rows: &'a BitRows, labels: &'a Labels) -> Result<Etalons<'a>> {
        Ok(Etalons::new(rows, labels, self.rule)?.progress(self.progress.clone()))
    }

    pub(super) fn fit_rows(
        &self,
        mut binariser: Binariser,
        rows: &BitRows<'_>,
        labels: &Labels,
    ) -> Result<Fitted> {
        let kept_rows = match self.form {
            Some(strength) => self.etalons(rows, labels)?.separable_subset(strength)?,
            None => (0..rows.n_rows()).collect(),
        };
        let (rows, labels) = (rows.select(&kept_rows), labels.select(&kept_rows));
        let mut classifier = LinearMetric::new().rule(self.rule).fit_bits(&rows, &labels)?;
        let mut reduction = None;
        if let Some(reducer) = &self.reducer
            && let etalons = self.etalons(&rows, &labels)?
            && etalons.unrecognised().len() < rows.n_rows()
        {
            let Reduction { features, .. } = reduction.insert(reducer.reduce(&etalons)?);
            (binariser, classifier) =
                (binariser.select(features), classifier.select_features(features)?);
        }
        Ok(Fitted { model: TableModel { binariser, classifier }, kept_rows, reduction })
    }
}

/// A binariser and the rule on its answers. It needs only the columns that it asks about, and holds
/// no training rows, though it holds those columns' categories.
#[derive(Debug, Clone)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(remote = "Self"))]
pub struct TableModel {
    binariser: Binariser,
    classifier: LinearMetricModel,
}

etalon_core::checked_serde!(TableModel);

impl TableModel {
    #[cfg(feature = "serde")]
    fn check(&self) -> Result<()> {
        Error::check_count("features", self.binariser.n_features(), self.classifier.n_features())
    }

    /// The questions.
    pub fn binariser(&self) -> &Binariser {
        &self.binariser
    }

    /// The rule on their answers.
    pub fn classifier(&self) -> &LinearMetricModel {
        &self.classifier
    }

    /// The number of classes that it tells apart.
    pub fn n_classes(&self) -> usize {
        self.classifier.n_classes()
    }

    /// A score for each row and class.
    ///
    /// # Errors
    /// As [`Binariser::transform`].
    pub fn scores(&self, table: &Table) -> Result<Scores> {
        self.classifier.score_bits(&self.binariser.transform(table)?)
    }

    /// Each row's class, decided exactly; `None` where the best classes tie.
    ///
    /// # Errors
    /// As [`Binariser::transform`].
    pub fn decide(&self, table: &Table) -> Result<Vec<Option<usize>>> {
        self.classifier.decide(&self.binariser.transform(table)?)
    }
}
