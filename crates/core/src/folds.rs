//! Which rows are held out together.

use std::cmp::Reverse;

use rand::seq::SliceRandom;

use crate::labels::{members, number};
use crate::{Error, Labels, Result, seeded_rng};

/// The source of each row, such as a patient or a speaker. Rows of one group are not independent,
/// so they are held out together.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Groups {
    ids: Vec<usize>,
    n_groups: usize,
}

impl Groups {
    /// Puts rows with equal `values` in one group.
    pub fn new<T: Ord>(values: &[T]) -> Self {
        let (ids, distinct) = number(values);
        Self { ids, n_groups: distinct.len() }
    }

    /// Each row's group, counting from 0.
    #[inline]
    pub fn ids(&self) -> &[usize] {
        &self.ids
    }

    /// The number of groups. Each has at least one row.
    pub fn n_groups(&self) -> usize {
        self.n_groups
    }

    /// The rows of each group, ascending.
    pub fn rows_by_group(&self) -> Vec<Vec<usize>> {
        members(&self.ids, self.n_groups)
    }

    /// The number of rows in the largest group.
    pub fn largest(&self) -> usize {
        self.rows_by_group().iter().map(Vec::len).max().unwrap_or(0)
    }

    /// The groups of the given rows, numbered afresh.
    ///
    /// # Panics
    /// Like slice indexing, if a row is out of range.
    pub fn select(&self, rows: &[usize]) -> Self {
        Self::new(&rows.iter().map(|&row| self.ids[row]).collect::<Vec<_>>())
    }

    /// # Errors
    /// Unless there are `n_rows` rows and at least two groups, so that one can be held out.
    pub fn check_held_out(&self, n_rows: usize) -> Result<()> {
        Error::check_count("group ids", n_rows, self.ids.len())?;
        if self.n_groups < 2 {
            return Err(Error::Data("holding out a group takes at least 2 groups".into()));
        }
        Ok(())
    }
}

/// A partition of the rows for cross-validation. No fold is empty.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Folds {
    ids: Vec<usize>,
    n_folds: usize,
}

/// One round of cross-validation. Both lists ascend.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Fold {
    /// The rows to fit on.
    pub train: Vec<usize>,
    /// The rows to score.
    pub held_out: Vec<usize>,
}

impl Folds {
    /// Up to `n_folds` seeded folds. Each class is spread evenly over them; with `groups`, each
    /// group stays whole instead and the folds are as equal in size as that allows.
    ///
    /// # Errors
    /// If `n_folds` is below 2, or there are not two rows or groups to part.
    pub fn new(
        labels: &Labels,
        groups: Option<&Groups>,
        n_folds: usize,
        seed: u64,
    ) -> Result<Self> {
        if n_folds < 2 {
            return Err(Error::parameter("the number of folds", "at least 2", n_folds));
        }
        if labels.n_rows() < 2 {
            return Err(Error::Data("cross-validation takes at least 2 rows".into()));
        }
        let mut rng = seeded_rng(seed);
        let mut ids = vec![0; labels.n_rows()];
        let Some(groups) = groups else {
            let n_folds = n_folds.min(labels.n_rows());
            let mut classes = labels.rows_by_class();
            classes.iter_mut().for_each(|rows| rows.shuffle(&mut rng));
            for (position, &row) in classes.iter().flatten().enumerate() {
                ids[row] = position % n_folds;
            }
            return Ok(Self { ids, n_folds });
        };
        groups.check_held_out(labels.n_rows())?;
        let mut sizes = vec![0; n_folds.min(groups.n_groups())];
        let mut largest_first = groups.rows_by_group();
        largest_first.shuffle(&mut rng);
        largest_first.sort_by_key(|rows| Reverse(rows.len()));
        for rows in largest_first {
            let smallest = (0..sizes.len()).min_by_key(|&fold| sizes[fold]).unwrap_or(0);
            sizes[smallest] += rows.len();
            rows.iter().for_each(|&row| ids[row] = smallest);
        }
        Ok(Self { ids, n_folds: sizes.len() })
    }

    /// The fold in which each row is held out.
    pub fn ids(&self) -> &[usize] {
        &self.ids
    }

    /// The number of folds.
    pub fn n_folds(&self) -> usize {
        self.n_folds
    }

    /// Each round in turn.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Fold> + '_ {
        (0..self.n_folds).map(|fold| {
            let (held_out, train) = (0..self.ids.len()).partition(|&row| self.ids[row] == fold);
            Fold { train, held_out }
        })
    }
}
