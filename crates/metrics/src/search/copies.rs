//! Holding out rows that repeat much. Each copy ties with all the others, so searching for each
//! would take the square of their number.

use etalon_core::{Copies, Groups, Result, RowKey};

use super::{Index, Keep, Neighbour, Queries, Ragged, Want};
use crate::space::Gauge;

impl Index<'_> {
    /// The kinds of rows that are equal and in one group, if those are far fewer than the rows.
    pub(super) fn copies(&self, groups: Option<&Groups>) -> Option<Copies> {
        let key = |row| (RowKey::new(self.rows.view(), row), groups.map(|all| all.ids()[row]));
        // A distance of the user's own need not be 0 between copies.
        let is_built_in = !matches!(self.space.gauge, Gauge::Custom(_));
        is_built_in.then(|| Copies::if_many(self.n_rows(), key)).flatten()
    }

    /// Searches for the first row of each kind, and makes the others' neighbours of its own.
    pub(super) fn search_copies<T: Clone + Send>(
        &self,
        copies: &Copies,
        groups: Option<&Groups>,
        want: Want,
        keep: &Keep<'_, T>,
    ) -> Result<Ragged<T>> {
        let firsts = Queries::Sampled(&copies.firsts, groups);
        if groups.is_some() {
            return Ok(self.run(firsts, want, keep)?.select(&copies.kinds));
        }
        let members = copies.rows_by_kind();
        let by_kind = self.run_with(firsts, want, &|kind, found, lists| {
            let mut found = found.to_vec();
            lists.push_with(|items| keep(&found, items));
            for pair in members[kind].windows(2) {
                trade(&mut found, pair[0], pair[1]);
                lists.push_with(|items| keep(&found, items));
            }
        })?;
        let mut places = vec![0; self.n_rows()];
        members.iter().flatten().enumerate().for_each(|(place, &row)| places[row] = place);
        Ok(by_kind.select(&places))
    }
}

/// Turns the neighbours of a row into those of a `later` copy, which is among them at distance 0.
fn trade(found: &mut [Neighbour], earlier: usize, later: usize) {
    let place =
        |row: usize| found.partition_point(|other| other.distance == 0.0 && other.row < row);
    let span = place(earlier)..=place(later);
    let between = &mut found[span];
    between.rotate_right(1);
    between[0].row = earlier;
}
