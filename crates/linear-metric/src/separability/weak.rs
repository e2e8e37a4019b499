//! Dropping the worst rows until the rule recognises the rest, and putting back what it can bear.

use etalon_core::{Copies, Result};

use crate::{Etalons, LinearMetricModel, Ratio};

/// Rows are dropped one at a time while that takes fewer scores than this in all. Beyond it, they
/// go in batches between two refits.
const MOST_SCORES: usize = 1 << 25;

/// The rows that are kept, and the rule on them. Copies have one margin, so it is found once.
struct Kept<'a> {
    etalons: &'a Etalons<'a>,
    copies: Copies,
    /// For each kind, its kept rows; descending until any is put back.
    rows: Vec<Vec<usize>>,
    model: LinearMetricModel,
}

/// The kept rows, ascending. `seed` gives one row of each class, should dropping get stuck.
pub(super) fn form(
    etalons: &Etalons<'_>,
    seed: impl FnOnce() -> Result<Vec<usize>>,
) -> Result<Vec<usize>> {
    etalons.progress.start("dropping unrecognised rows", 0);
    let copies = etalons.copies();
    let mut rows = copies.rows_by_kind();
    rows.iter_mut().for_each(|rows| rows.reverse());
    let mut kept = Kept { etalons, copies, rows, model: etalons.model.clone() };
    if !kept.drop_failing()? {
        let (before, seed) = (std::mem::take(&mut kept.rows).concat(), seed()?);
        kept.rows.resize(kept.copies.firsts.len(), Vec::new());
        seed.iter().for_each(|&row| kept.rows[kept.copies.kinds[row]].push(row));
        kept.model = kept.changed(&before, -1);
        kept.model = kept.changed(&seed, 1);
    }
    kept.put_back()
}

impl Kept<'_> {
    fn changed(&self, rows: &[usize], times: i64) -> LinearMetricModel {
        self.model.changed(self.etalons.rows, self.etalons.labels, rows, times)
    }

    fn kinds(&self) -> Vec<usize> {
        (0..self.rows.len()).filter(|&kind| !self.rows[kind].is_empty()).collect()
    }

    /// Those of `kinds` that `model` does not recognise, with their margins.
    fn failing(&self, model: &LinearMetricModel, kinds: &[usize]) -> Vec<(Ratio, usize)> {
        let firsts = Vec::from_iter(kinds.iter().map(|&kind| self.copies.firsts[kind]));
        let margin =
            |at: usize, products: &[i64]| model.margin(self.etalons.class(firsts[at]), products);
        let margins = model.scorer.planes.map(&self.etalons.rows.select(&firsts), margin);
        let all =
            margins.into_iter().zip(kinds).filter_map(|(margin, &kind)| Some((margin?, kind)));
        all.filter(|(margin, _)| !margin.is_positive()).collect()
    }

    /// False if only the last rows of their classes are left to fail.
    fn drop_failing(&mut self) -> Result<bool> {
        loop {
            let (kinds, mut counts) = (self.kinds(), self.model.counts().to_vec());
            let mut failing = self.failing(&self.model, &kinds);
            failing
                .sort_unstable_by_key(|&(margin, kind)| (margin, self.rows[kind].last().copied()));
            let n_failing: usize = failing.iter().map(|&(_, kind)| self.rows[kind].len()).sum();
            let scores = n_failing.saturating_mul(kinds.len() * counts.len());
            let (most, mut dropped) =
                ((scores / MOST_SCORES).min(n_failing / 8).max(1), Vec::new());
            for &(_, kind) in &failing {
                let count = &mut counts[self.etalons.class(self.copies.firsts[kind])];
                while *count > 1
                    && dropped.len() < most
                    && let Some(row) = self.rows[kind].pop()
                {
                    dropped.push(row);
                    *count -= 1;
                }
            }
            if dropped.is_empty() {
                return Ok(failing.is_empty());
            }
            self.etalons.progress.advance(dropped.len())?;
            self.model = self.changed(&dropped, -1);
        }
    }

    /// Tries the dropped rows in turn, until none can return.
    fn put_back(mut self) -> Result<Vec<usize>> {
        let mut is_kept = vec![false; self.copies.kinds.len()];
        self.rows.iter().flatten().for_each(|&row| is_kept[row] = true);
        // For each kind, how many rows had returned when it was last refused.
        let (mut refused_at, mut n_returned) = (vec![None; self.rows.len()], 0);
        // The kinds that have stood in a row's way are likely to do so again.
        let (mut kinds, mut fragile) = (self.kinds(), Vec::new());
        loop {
            let before = n_returned;
            for (row, &kind) in self.copies.kinds.iter().enumerate() {
                if is_kept[row] || refused_at[kind] == Some(n_returned) {
                    continue;
                }
                self.etalons.progress.advance(1)?;
                let larger = self.changed(&[row], 1);
                let passes = |kinds: &[usize]| self.failing(&larger, kinds).is_empty();
                if passes(&[kind]) && passes(&fragile) {
                    let failing = self.failing(&larger, &kinds);
                    is_kept[row] = failing.is_empty();
                    fragile.extend(failing.iter().min().map(|&(_, kind)| kind));
                }
                if !is_kept[row] {
                    refused_at[kind] = Some(n_returned);
                    continue;
                }
                kinds.extend(self.rows[kind].is_empty().then_some(kind));
                self.rows[kind].push(row);
                (self.model, n_returned) = (larger, n_returned + 1);
            }
            if n_returned == before {
                return Ok((0..is_kept.len()).filter(|&row| is_kept[row]).collect());
            }
        }
    }
}
