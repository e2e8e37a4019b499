//! What each training row must not see when it is scored.

use etalon_core::{Folds, Groups, Labels, Result};

use super::training::Training;

const FOLDS: usize = 10;

/// A row's densities skip its group, and use shapes that were fitted without its fold.
pub(super) struct HoldOut {
    pub(super) n_folds: usize,
    pub(super) fold_of: Vec<usize>,
    group_of: Vec<usize>,
    groups: Vec<Group>,
}

struct Group {
    /// The rows that can be skipped, ascending.
    rows: Vec<usize>,
    /// The classes that have no rows outside it.
    sole_classes: Vec<usize>,
}

impl HoldOut {
    pub(super) fn new(
        training: &Training,
        labels: &Labels,
        groups: Option<&Groups>,
    ) -> Result<Self> {
        let n_rows = training.n_rows();
        let (n_folds, fold_of) = match groups {
            None => (FOLDS.min(n_rows), (0..n_rows).map(|row| row % FOLDS).collect()),
            Some(groups) => {
                let folds = Folds::new(labels, Some(groups), FOLDS, 0)?;
                (folds.n_folds(), training.order.iter().map(|&row| folds.ids()[row]).collect())
            }
        };
        let (group_of, members) = match groups.map(|groups| groups.select(&training.order)) {
            None => ((0..n_rows).collect(), (0..n_rows).map(|row| vec![row]).collect()),
            Some(groups) => (groups.ids().to_vec(), groups.rows_by_group()),
        };
        let group = |members: Vec<usize>| {
            let mut group = Group { rows: Vec::new(), sole_classes: Vec::new() };
            for run in members.chunk_by(|&a, &b| training.class_of(a) == training.class_of(b)) {
                let class = training.class_of(run[0]);
                if run.len() == training.spans[class].len() {
                    group.sole_classes.push(class);
                } else {
                    group.rows.extend(run);
                }
            }
            group
        };
        Ok(Self { n_folds, fold_of, group_of, groups: members.into_iter().map(group).collect() })
    }

    /// The rows that `row` skips, ascending. A class that would be left empty loses only the row
    /// itself, and nothing if that is its only one, so that its pairs can still be weighed.
    pub(super) fn left_out(&self, training: &Training, row: usize) -> Vec<usize> {
        let (group, class) = (&self.groups[self.group_of[row]], training.class_of(row));
        let mut rows = group.rows.clone();
        if group.sole_classes.contains(&class) && training.spans[class].len() > 1 {
            rows.insert(rows.partition_point(|&other| other < row), row);
        }
        rows
    }

    /// The classes that a model without the row's group would never have met.
    pub(super) fn unseen_classes(&self, row: usize) -> &[usize] {
        &self.groups[self.group_of[row]].sole_classes
    }
}
