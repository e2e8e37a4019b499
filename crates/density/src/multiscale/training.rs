//! The training rows as the method reads them: standardised, and sorted by class.

use std::ops::Range;

use etalon_core::{Labels, OwnedSamples, Result, Samples, Standardiser};

/// A query is drawn in to this many standard deviations, so that whitening cannot overflow.
const FARTHEST: f64 = 1e15;

/// Inside the method, rows are numbered in sorted order, and only classes with rows are numbered.
#[derive(Debug, Clone)]
pub(super) struct Training {
    standardiser: Standardiser,
    /// The features that are not constant.
    varying: Vec<usize>,
    /// Each row's position in the caller's order.
    pub(super) order: Vec<usize>,
    /// Each class's index in the caller's labels.
    pub(super) classes: Vec<usize>,
    pub(super) spans: Vec<Range<usize>>,
    /// The number of classes in the caller's labels.
    pub(super) n_labels: usize,
}

impl Training {
    pub(super) fn new(x: Samples<'_>, labels: &Labels) -> Result<Self> {
        x.check_training(labels.n_rows())?;
        let standardiser = Standardiser::fit(x)?;
        let varies = |feature: &usize| standardiser.deviations()[*feature] > 0.0;
        let varying = (0..x.n_features()).filter(varies).collect();
        let (mut order, mut classes, mut spans) = (Vec::new(), Vec::new(), Vec::new());
        for (class, rows) in labels.rows_by_class().into_iter().enumerate() {
            if !rows.is_empty() {
                classes.push(class);
                spans.push(order.len()..order.len() + rows.len());
                order.extend(rows);
            }
        }
        Ok(Self { standardiser, varying, order, classes, spans, n_labels: labels.n_classes() })
    }

    pub(super) fn n_rows(&self) -> usize {
        self.order.len()
    }

    pub(super) fn n_varying(&self) -> usize {
        self.varying.len()
    }

    pub(super) fn class_of(&self, row: usize) -> usize {
        self.spans.partition_point(|span| span.end <= row)
    }

    /// Whether densities can add anything to the priors.
    pub(super) fn has_contrast(&self) -> bool {
        !self.varying.is_empty() && self.classes.len() > 1
    }

    /// The varying features of the given rows, standardised.
    pub(super) fn standardise(
        &self,
        x: Samples<'_>,
        rows: impl Iterator<Item = usize>,
    ) -> Result<OwnedSamples> {
        let (means, deviations) = (self.standardiser.means(), self.standardiser.deviations());
        let (mut values, mut scratch) = (Vec::new(), Vec::new());
        for row in rows {
            let row = x.row(row, &mut scratch);
            let standard = self.varying.iter().map(|&j| (row[j] - means[j]) / deviations[j]);
            values.extend(standard.map(|value| value.clamp(-FARTHEST, FARTHEST)));
        }
        OwnedSamples::from_rows(values, self.varying.len())
    }

    /// The training rows `x`, standardised and sorted.
    pub(super) fn sorted(&self, x: Samples<'_>) -> Result<OwnedSamples> {
        self.standardise(x, self.order.iter().copied())
    }
}
