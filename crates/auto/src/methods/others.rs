//! The density classifier and algorithm H, which have little or nothing to tune.

use etalon_core::{Error, Result};
use etalon_density::Multiscale;
use etalon_linear_metric::{Pipeline, Rule};

use super::{Job, Tuned};
use crate::member::Machine;

impl Job<'_> {
    pub(super) fn density(&self) -> Result<Tuned> {
        let method = Multiscale::new().class_weights(self.auto.class_weights.clone());
        let method = method.memory(self.memory / 2).progress(self.auto.progress.clone());
        let fitted = method.fit_with_held_out(self.rows.x, self.labels, self.groups);
        // Its own message speaks of its share of the memory, which the user has not set.
        let (model, scores) = fitted.map_err(|error| match error {
            Error::Parameter { name: "memory", .. } => Error::Data(format!(
                "the densities of {} classes in {} features do not fit in the memory allowed; allow more, or use another method",
                self.labels.n_classes(), self.rows.x.n_features()
            )),
            error => error,
        })?;
        let doubts = [
            (
                model.one_row_classes().len(),
                "classes with one row, whose densities cannot be checked",
            ),
            (model.uninformative_pairs().len(), "pairs of classes that no bandwidth tells apart"),
        ];
        let doubts = doubts.iter().filter(|(count, _)| *count > 0);
        let notes = doubts.map(|(count, what)| format!("{what}: {count}")).collect();
        let description = "multiscale kernel densities".into();
        Ok(Tuned { notes, ..self.tuned(description, Machine::Density(model), scores) })
    }

    pub(super) fn linear_metric(&self) -> Result<Tuned> {
        const RULES: [(Rule, &str); 2] =
            [(Rule::Plain, "algorithm H"), (Rule::Centred, "centred algorithm H")];
        let (table, labels, groups) = (self.rows.table, self.labels, self.groups);
        let pipeline = Pipeline::new().seed(self.auto.seed).progress(self.auto.progress.clone());
        let by_rule = |at: usize| pipeline.clone().rule(RULES[at].0);
        let held_out = [
            by_rule(0).held_out(table, labels, groups)?,
            by_rule(1).held_out(table, labels, groups)?,
        ];
        let scores = |at: usize| Ok(held_out[at].scores.clone());
        let chosen = self.cross_fit().choose_among(RULES.len(), scores, labels, groups)?;
        let model = by_rule(chosen.choice).fit(table, labels)?;
        let description = format!(
            "{} on {} yes/no questions",
            RULES[chosen.choice].1,
            model.binariser().n_features()
        );
        let tuned = self.tuned(description, Machine::LinearMetric(model), scores(chosen.choice)?);
        Ok(Tuned { chosen: Some(chosen), ..tuned })
    }
}
