//! The parameters of a stream, before it is fitted.

use etalon_core::{Classifier, Labels, Learner, Progress, Result, Samples};

use crate::rules::{Bayes, Estimates, Etalons, Fitted, Knn};
use crate::{BuiltIn, Guards, Memory, Method, Preset, Rule, Stream, SupportSets, Window};

/// The parameters of an adaptive classifier: by default normal Bayes under [`Preset::Safe`].
///
/// A guard that is set here overrides the preset's, in whichever order the two are given.
#[derive(Debug, Clone, Default)]
pub struct Adaptive {
    method: Method,
    preset: Preset,
    min_trust: Option<f64>,
    admitted_weight: Option<f64>,
    stretch: Option<f64>,
    window: Option<Window>,
    label_window: Option<usize>,
    k: Option<usize>,
    thresholds: Option<Vec<f64>>,
    support_sets: SupportSets,
    progress: Progress,
}

impl Adaptive {
    /// The default parameters.
    pub fn new() -> Self {
        Self::default()
    }

    /// The decision rule.
    pub fn method(self, method: Method) -> Self {
        Self { method, ..self }
    }

    /// The guards that are not set one by one.
    pub fn preset(self, preset: Preset) -> Self {
        Self { preset, ..self }
    }

    /// The least trust, from 0 to 1, at which a row is admitted. Trust 0 never admits a row.
    pub fn min_trust(self, min_trust: f64) -> Self {
        Self { min_trust: Some(min_trust), ..self }
    }

    /// For Bayes and estimates: what an admitted row weighs, above 0 and at most 1.
    pub fn admitted_weight(self, weight: f64) -> Self {
        Self { admitted_weight: Some(weight), ..self }
    }

    /// For k-NN and etalons: the factor, at least 1, on the distance to an admitted row.
    pub fn stretch(self, stretch: f64) -> Self {
        Self { stretch: Some(stretch), ..self }
    }

    /// How many rows each class keeps.
    pub fn window(self, window: Window) -> Self {
        Self { window: Some(window), ..self }
    }

    /// How many rows labelled since fitting each class keeps. [`Preset::Safe`] keeps 500.
    pub fn label_window(self, rows: usize) -> Self {
        Self { label_window: Some(rows), ..self }
    }

    /// For k-NN: the number of neighbours, by default 5. If there are fewer rows, all vote.
    pub fn k(self, k: usize) -> Self {
        Self { k: Some(k), ..self }
    }

    /// For estimates: how far each feature may differ and still match. By default, half the root
    /// of the features' mean variance on the fitted rows: 0.5 if they are standardised.
    pub fn thresholds(self, thresholds: impl Into<Vec<f64>>) -> Self {
        Self { thresholds: Some(thresholds.into()), ..self }
    }

    /// For estimates: the sets of features on which rows are compared.
    pub fn support_sets(self, support_sets: SupportSets) -> Self {
        Self { support_sets, ..self }
    }

    /// Where fitting etalons, which searches for each row's nearest rival, reports to.
    pub fn progress(self, progress: Progress) -> Self {
        Self { progress, ..self }
    }

    /// Stores the labelled rows with trust 1 and ids 0, 1, ...
    ///
    /// # Errors
    /// If a parameter is out of range, there are not two classes, a class has no rows, or the
    /// values are beyond 1e50 or differ by less than 1e-50; and if it is cancelled.
    pub fn fit(&self, x: Samples<'_>, labels: &Labels) -> Result<Stream> {
        let memory = Memory::new(x, labels, self.guards(Some(self.method)))?;
        let fitted = match self.method {
            Method::Bayes => Fitted::Bayes(Bayes::new(x, labels, &memory)?),
            Method::Knn => Fitted::Knn(Knn { k: self.k.unwrap_or(5) }),
            Method::Etalons => Fitted::Etalons(Etalons::new(x, labels, &self.progress)?),
            Method::Estimates => Fitted::Estimates(Estimates::new(
                x,
                self.thresholds.as_deref(),
                &self.support_sets,
            )?),
        };
        Stream::new(x, memory, BuiltIn(fitted))
    }

    /// As [`Adaptive::fit`], with the rule that `make` builds from the labelled rows in place of
    /// the method. Under [`Preset::Safe`] it gets a least trust of 0.9 and an admitted weight of
    /// 0.05.
    ///
    /// # Errors
    /// As [`Adaptive::fit`], and whatever `make` returns.
    pub fn fit_with<R: Rule>(
        &self,
        x: Samples<'_>,
        labels: &Labels,
        make: impl FnOnce(&Memory) -> Result<R>,
    ) -> Result<Stream<R>> {
        let memory = Memory::new(x, labels, self.guards(None))?;
        let rule = make(&memory)?;
        Stream::new(x, memory, rule)
    }

    fn guards(&self, method: Option<Method>) -> Guards {
        let preset = Guards::new(self.preset, method);
        Guards {
            preset: self.preset,
            min_trust: self.min_trust.unwrap_or(preset.min_trust),
            admitted_weight: self.admitted_weight.unwrap_or(preset.admitted_weight),
            stretch: self.stretch.unwrap_or(preset.stretch),
            window: self.window.unwrap_or(preset.window),
            label_window: self.label_window.or(preset.label_window),
        }
    }
}

impl Learner for Adaptive {
    fn learn(&self, x: Samples<'_>, labels: &Labels) -> Result<Box<dyn Classifier>> {
        Ok(Box::new(self.fit(x, labels)?))
    }
}
