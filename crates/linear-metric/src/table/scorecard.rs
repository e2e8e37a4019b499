//! The rule in small whole numbers.

use etalon_core::Labels;

use crate::scorer::{Form, Scorer};
use crate::{BitRows, FlipRadius, Question, TableModel};

/// A rule to apply by hand. Each class begins at its `start`, gains its `points` for each question
/// answered yes and loses them for each no; a missing answer changes nothing. The highest total
/// wins.
///
/// The points are the model's weights, rounded as coarsely as the training rows allow: each row
/// that the model decides gets the same class, and no flip radius is smaller. A new row very near
/// the boundary may be decided differently. With two classes the first has no points and starts at
/// 0, so the second wins if its total is above 0.
#[derive(Debug, Clone, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct Scorecard {
    /// What is asked.
    pub questions: Vec<Question>,
    /// The classes that can win: those that had training rows.
    pub classes: Vec<usize>,
    /// For each of `classes`, its total before the first question.
    pub start: Vec<i64>,
    /// For each of `classes`, its points for each question.
    pub points: Vec<Vec<i64>>,
}

impl Scorecard {
    /// `radii` are those of `rows` under `model`.
    pub(super) fn round(
        model: &TableModel,
        rows: &BitRows<'_>,
        labels: &Labels,
        radii: &[FlipRadius],
    ) -> Self {
        let exact = &model.classifier().scorer;
        let decisions = exact.decide(rows);
        let is_faithful = |card: &Scorer| {
            let same = |(card, exact): (&_, &Option<usize>)| exact.is_none() || card == exact;
            card.decide(rows).iter().zip(&decisions).all(same)
                && card
                    .flip_radii(rows, labels)
                    .iter()
                    .zip(radii)
                    .all(|(card, exact)| card >= exact)
        };
        let mut largest = 1.0_f64;
        let mut card = rounded(exact, largest);
        // Beyond this, totals would overflow.
        while largest * (rows.n_features() as f64) < 1e15 && !is_faithful(&card) {
            largest = (largest * if largest < 1000.0 { 1.1 } else { 2.0 }).ceil();
            card = rounded(exact, largest);
        }
        Self {
            questions: model.binariser().questions(),
            classes: card.classes().collect(),
            start: card.forms.iter().flatten().map(|form| -form.offset as i64).collect(),
            points: card.classes().map(|class| card.weights[class].clone()).collect(),
        }
    }
}

/// The scores less the first class's, scaled so that the `largest` weight is that, and rounded.
fn rounded(exact: &Scorer, largest: f64) -> Scorer {
    let first = exact.classes().next().unwrap_or(0);
    let relative = Vec::from_iter((0..exact.forms.len()).map(|class| {
        let divisor = exact.forms[class]?.divisor as f64;
        let plane = exact.hyperplane(class, first)?;
        let weights = Vec::from_iter(plane.weights.iter().map(|&weight| weight as f64 / divisor));
        Some((weights, plane.threshold as f64 / divisor))
    }));
    let weights = relative.iter().flatten().flat_map(|(weights, _)| weights);
    let heaviest = weights.fold(f64::MIN_POSITIVE, |most, weight| weight.abs().max(most));
    let round = |value: &f64| (value / heaviest * largest).round() as i64;
    let (weights, forms) = (relative.iter())
        .map(|class| match class {
            None => (vec![0; exact.weights[first].len()], None),
            Some((weights, threshold)) => {
                let form = Form { gain: 1, offset: round(threshold).into(), divisor: 1 };
                (weights.iter().map(round).collect(), Some(form))
            }
        })
        .unzip();
    Scorer::new(weights, forms)
}
