//! Which training labels look wrong.

use etalon_core::{Copies, Labels, Result, RowKey, Samples, Scores, argmax};

use crate::probabilities::{check_labelled, check_probabilities, map_rows};

/// The training rows, ranked by the held-out probability of the label that they were given.
#[derive(Debug, Clone, PartialEq)]
pub struct Audit {
    ranked: Vec<Suspect>,
}

/// One row of an [`Audit`].
#[derive(Debug, Clone, Copy, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct Suspect {
    /// The row, counting from 0.
    pub row: usize,
    /// The class that it was given.
    pub label: usize,
    /// The held-out probability of that class.
    pub label_probability: f64,
    /// The most probable class; the given one if none is more probable.
    pub suggested: usize,
    /// The held-out probability of that class.
    pub suggested_probability: f64,
}

/// A suspect's nearest rows on each side, as (row, distance), nearest first.
#[derive(Debug, Clone, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Evidence {
    /// Rows of the class that it was given.
    pub for_label: Vec<(usize, f64)>,
    /// Rows of the class that is suggested.
    pub for_suggested: Vec<(usize, f64)>,
}

impl Audit {
    /// Ranks the rows by their held-out `probabilities`.
    ///
    /// # Errors
    /// Unless there are rows, each with probabilities that sum to 1 and a label.
    pub fn new(probabilities: &Scores, labels: &Labels) -> Result<Self> {
        check_labelled(probabilities, labels)?;
        check_probabilities(probabilities)?;
        let mut ranked = map_rows(probabilities, |row, p| {
            let (label, best) = (labels.ids()[row], argmax(p));
            let suggested = if p[best] > p[label] { best } else { label };
            let (label_probability, suggested_probability) = (p[label], p[suggested]);
            Suspect { row, label, label_probability, suggested, suggested_probability }
        });
        ranked.sort_by(|a, b| a.label_probability.total_cmp(&b.label_probability));
        Ok(Self { ranked })
    }

    /// Every row, the least believable label first.
    pub fn ranked(&self) -> &[Suspect] {
        &self.ranked
    }

    /// The rows for which another class is more probable, in the same order.
    pub fn disputed(&self) -> impl Iterator<Item = &Suspect> {
        self.ranked.iter().filter(|suspect| suspect.suggested != suspect.label)
    }
}

impl Suspect {
    /// Picks up to `count` rows for each side from `neighbours`, which are (row, distance) in any
    /// order. The suspect itself, and rows that have no label, are passed over.
    pub fn evidence(
        &self,
        neighbours: impl IntoIterator<Item = (usize, f64)>,
        labels: &Labels,
        count: usize,
    ) -> Evidence {
        let mut others: Vec<_> = neighbours.into_iter().filter(|n| n.0 != self.row).collect();
        others.sort_by(|a, b| a.1.total_cmp(&b.1).then(a.0.cmp(&b.0)));
        let nearest_of = |class: usize| {
            let of_class = others.iter().filter(|(row, _)| labels.ids().get(*row) == Some(&class));
            of_class.take(count).copied().collect()
        };
        Evidence { for_label: nearest_of(self.label), for_suggested: nearest_of(self.suggested) }
    }
}

/// The sets of identical rows that do not all have one label. Each ascends, as do their first rows.
///
/// # Errors
/// Unless there are rows, and one label for each.
pub fn conflicting_rows(x: Samples<'_>, labels: &Labels) -> Result<Vec<Vec<usize>>> {
    x.check_training(labels.n_rows())?;
    let (copies, ids) = (Copies::find(x.n_rows(), |row| RowKey::new(x, row)), labels.ids());
    let differ = |rows: &Vec<usize>| rows.iter().any(|&row| ids[row] != ids[rows[0]]);
    Ok(copies.rows_by_kind().into_iter().filter(differ).collect())
}
