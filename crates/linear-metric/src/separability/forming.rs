//! Dropping rows until the rest separate.

use std::cmp::Reverse;

use etalon_core::{Copies, Error, Result};

use super::{Strength, weak};
use crate::Etalons;
use crate::hamming::Hamming;

/// Candidates whose distances to the kept rows are computed together.
const BATCH: usize = 192;
/// The steps that the search for one row per class may take, beyond one for each row.
const MOST_RETRIES: usize = 100_000;

/// A row of a strongly separable set, with doubled distances.
#[derive(Clone, Copy)]
struct Member {
    row: usize,
    farthest_own: i32,
    nearest_foreign: i32,
}

impl Member {
    fn meeting(self, same_class: bool, distance: i32) -> Self {
        if same_class {
            Self { farthest_own: self.farthest_own.max(distance), ..self }
        } else {
            Self { nearest_foreign: self.nearest_foreign.min(distance), ..self }
        }
    }

    fn is_safe(self) -> bool {
        self.farthest_own < self.nearest_foreign
    }
}

impl Etalons<'_> {
    /// The rows, ascending, of a separable subset that has every class. No single dropped row can
    /// be put back, though a larger subset may exist.
    ///
    /// # Errors
    /// If the classes cannot be told apart even by one row of each, or the work is cancelled.
    pub fn separable_subset(&self, strength: Strength) -> Result<Vec<usize>> {
        let (margins, mut ranked) = (self.margins(), self.labels.rows_by_class());
        ranked.retain(|rows| !rows.is_empty());
        ranked.iter_mut().for_each(|rows| rows.sort_by_key(|&row| Reverse(margins[row])));
        match strength {
            Strength::Weak => weak::form(self, || {
                Ok(self.seed(&ranked)?.iter().map(|member| member.row).collect())
            }),
            Strength::Strong => self.form_strong(&ranked),
        }
    }

    fn form_strong(&self, ranked: &[Vec<usize>]) -> Result<Vec<usize>> {
        let mut members = self.seed(ranked)?;
        let mut turns = Vec::new();
        for (rows, seed) in ranked.iter().zip(&members) {
            turns.extend(rows.iter().filter(|&&row| row != seed.row).enumerate());
        }
        turns.sort_by_key(|(rank, _)| *rank);
        // A row's copies share its fate, so only the first to have its turn is tried.
        let Copies { firsts, kinds, .. } = self.copies();
        let mut tried = vec![false; firsts.len()];
        members.iter().for_each(|seed| tried[kinds[seed.row]] = true);
        let mut candidates = Vec::from_iter(turns.into_iter().map(|(_, &row)| row));
        candidates.retain(|&row| !std::mem::replace(&mut tried[kinds[row]], true));
        self.progress.start("gathering strongly separable rows", candidates.len());
        for batch in candidates.chunks(BATCH) {
            let n_before = members.len();
            let mut admitted = Vec::new();
            for (at, mut distances) in
                self.distances(batch, &members, batch)?.into_iter().enumerate()
            {
                let within = Vec::from_iter(admitted.iter().map(|&at| distances[n_before + at]));
                distances.splice(n_before.., within);
                if let Some(larger) = self.admit(&members, batch[at], &distances)? {
                    members = larger;
                    admitted.push(at);
                }
            }
            self.progress.advance(batch.len())?;
        }
        let mut kept = vec![false; firsts.len()];
        members.iter().for_each(|member| kept[kinds[member.row]] = true);
        Ok((0..kinds.len()).filter(|&row| kept[kinds[row]]).collect())
    }

    /// The first choice of one row per class, by rank, that is strongly separable.
    fn seed(&self, ranked: &[Vec<usize>]) -> Result<Vec<Member>> {
        // For each class so far: the members before it, and how many of its rows were tried.
        let mut trail = vec![(Vec::new(), 0)];
        for _ in 0..self.rows.n_rows() + MOST_RETRIES {
            let class = trail.len().saturating_sub(1);
            let Some((members, tried)) = trail.last_mut() else { break };
            let Some(rows) = ranked.get(class) else { return Ok(std::mem::take(members)) };
            let Some(&row) = rows.get(*tried) else {
                trail.pop();
                continue;
            };
            *tried += 1;
            let distances = self.distances(&[row], members, &[row])?;
            let larger = self.admit(members, row, &distances[0])?;
            trail.extend(larger.map(|members| (members, 0)));
        }
        Err(Error::Data("found no choice of one row per class that tells the classes apart".into()))
    }

    /// From each of `rows` to the `members` and then to `others`.
    fn distances(
        &self,
        rows: &[usize],
        members: &[Member],
        others: &[usize],
    ) -> Result<Vec<Vec<i32>>> {
        let reference = Vec::from_iter(members.iter().map(|m| m.row).chain(others.iter().copied()));
        let hamming = Hamming::new(self.rows)?;
        hamming.map(&hamming, rows, &reference, &self.progress.silent(), |_, list| list.to_vec())
    }

    /// The members with `row`, if they are still strongly separable.
    fn admit(&self, members: &[Member], row: usize, to: &[i32]) -> Result<Option<Vec<Member>>> {
        let farthest_own = Hamming::new(self.rows)?.to_itself(row) as i32;
        let mut new = Member { row, farthest_own, nearest_foreign: i32::MAX };
        let mut larger = Vec::with_capacity(members.len() + 1);
        for (member, &distance) in members.iter().zip(to) {
            let same_class = self.class(member.row) == self.class(row);
            let member = member.meeting(same_class, distance);
            new = new.meeting(same_class, distance);
            if !(member.is_safe() && new.is_safe()) {
                return Ok(None);
            }
            larger.push(member);
        }
        larger.push(new);
        Ok(Some(larger))
    }
}
