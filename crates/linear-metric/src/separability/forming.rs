//! Dropping rows until the rest separate.

use std::cmp::Reverse;

use etalon_core::{Error, Result};

use super::Strength;
use crate::hamming::Hamming;
use crate::{Etalons, LinearMetricModel};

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
            Strength::Weak => self.form_weak(&ranked),
            Strength::Strong => self.form_strong(&ranked),
        }
    }

    fn form_weak(&self, ranked: &[Vec<usize>]) -> Result<Vec<usize>> {
        self.progress.start("dropping unrecognised rows", 0);
        let all = Vec::from_iter(0..self.rows.n_rows());
        let change = |model: &LinearMetricModel, rows: &[usize], times| {
            model.changed(self.rows, self.labels, rows, times)
        };
        let failing = |model: &LinearMetricModel, kept: &[bool]| {
            let margins = self.margins_under(model).into_iter().zip(0..);
            Vec::from_iter(margins.filter(|&(margin, row)| kept[row] && !margin.is_positive()))
        };
        let (mut model, mut kept) = (self.model.clone(), vec![true; all.len()]);
        loop {
            self.progress.advance(1)?;
            let failing = failing(&model, &kept);
            let spare = failing.iter().filter(|(_, row)| model.counts()[self.class(*row)] > 1);
            if let Some(&(_, row)) = spare.min() {
                (model, kept[row]) = (change(&model, &[row], -1), false);
                continue;
            }
            if !failing.is_empty() {
                let seed = Vec::from_iter(self.seed(ranked)?.iter().map(|member| member.row));
                model = change(&change(&self.model, &all, -1), &seed, 1);
                kept = all.iter().map(|row| seed.contains(row)).collect();
            }
            break;
        }
        let mut restored = true;
        while std::mem::take(&mut restored) {
            for &row in &all {
                if kept[row] {
                    continue;
                }
                self.progress.advance(1)?;
                let larger = change(&model, &[row], 1);
                // Most dropped rows fail on their own, which is quick to see.
                kept[row] = larger.decide(&self.rows.select(&[row]))? == [Some(self.class(row))];
                kept[row] = kept[row] && failing(&larger, &kept).is_empty();
                if kept[row] {
                    (model, restored) = (larger, true);
                }
            }
        }
        Ok(all.into_iter().filter(|&row| kept[row]).collect())
    }

    fn form_strong(&self, ranked: &[Vec<usize>]) -> Result<Vec<usize>> {
        let mut members = self.seed(ranked)?;
        let mut turns = Vec::new();
        for (rows, seed) in ranked.iter().zip(&members) {
            turns.extend(rows.iter().filter(|&&row| row != seed.row).enumerate());
        }
        turns.sort_by_key(|(rank, _)| *rank);
        let candidates = Vec::from_iter(turns.into_iter().map(|(_, &row)| row));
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
        let mut rows = Vec::from_iter(members.iter().map(|member| member.row));
        rows.sort_unstable();
        Ok(rows)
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
