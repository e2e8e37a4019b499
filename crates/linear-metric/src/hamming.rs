//! Distances between rows with missing answers, from the Hamming search and engine.
//!
//! All distances here are doubled, n − ⟨x, y⟩, so that they are whole. A missing answer is half a
//! step from everything, itself included. Four bits per answer make that a Hamming distance: yes is
//! 1111, no is 0000, and missing is 0011 in a query but 0101 in a reference row.

use etalon_core::{Error, Progress, Result, Samples};
use etalon_metrics::engine::Engine;
use etalon_metrics::{Index, Metric};

use crate::BitRows;

/// The engine counts bits exactly up to here.
const MOST_FEATURES: usize = 1 << 21;

/// Which end of the distances is wanted.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum End {
    Nearest,
    Farthest,
}

/// A row and its doubled distance from a query.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Found {
    pub(crate) row: usize,
    pub(crate) distance: i64,
}

#[derive(Clone, Copy)]
pub(crate) struct Hamming<'a> {
    rows: &'a BitRows<'a>,
}

impl<'a> Hamming<'a> {
    pub(crate) fn new(rows: &'a BitRows<'a>) -> Result<Self> {
        if rows.n_features() > MOST_FEATURES {
            let limit = format_args!("at most {MOST_FEATURES} for distances between rows");
            return Err(Error::parameter("the number of features", limit, rows.n_features()));
        }
        Ok(Self { rows })
    }

    /// For each query, the first of `reference` at the wanted end. Empty if `reference` is.
    pub(crate) fn search(
        &self,
        queries: &[usize],
        reference: &[usize],
        end: End,
        progress: &Progress,
    ) -> Result<Vec<Found>> {
        if queries.is_empty() || reference.is_empty() {
            return Ok(Vec::new());
        }
        let (probes, targets) = (self.as_queries(queries, end), self.as_reference(reference));
        let index = Index::new(self.view(&targets)?, &Metric::Hamming)?.progress(progress.silent());
        let found = index.nearest(self.view(&probes)?, 1)?;
        let opposite = 2 * self.rows.n_features() as i64;
        Ok(Vec::from_iter(found.rows().flatten().map(|found| {
            let distance = self.doubled(found.distance);
            let distance = if end == End::Farthest { opposite - distance } else { distance };
            Found { row: reference[found.row], distance }
        })))
    }

    /// Maps each query's position and its doubled distances to all of `reference`.
    pub(crate) fn map<T: Send>(
        &self,
        queries: &Hamming<'_>,
        chosen: &[usize],
        reference: &[usize],
        progress: &Progress,
        each: impl Fn(usize, &[i32]) -> T + Sync,
    ) -> Result<Vec<T>> {
        let engine = Engine::new(self.view(&self.as_reference(reference))?, &Metric::Hamming)?;
        let probes = queries.as_queries(chosen, End::Nearest);
        let mapped = engine.scan(queries.view(&probes)?, progress, |positions, batch| {
            let mut lists = vec![Vec::new(); positions.len()];
            engine.blocks(batch, 0..reference.len(), |block| {
                for (query, counts) in block.rows() {
                    lists[query].extend(counts.iter().map(|&c| self.doubled(c.into()) as i32));
                }
            });
            Vec::from_iter(positions.zip(lists).map(|(position, list)| each(position, &list)))
        })?;
        Ok(mapped.into_iter().flatten().collect())
    }

    /// A row is at half its missing answers from itself.
    pub(crate) fn to_itself(self, row: usize) -> i64 {
        (self.rows.n_features() - self.rows.n_answered(row)) as i64
    }

    #[inline]
    fn doubled(&self, count: f64) -> i64 {
        if self.rows.is_complete() { 2 * count as i64 } else { count as i64 / 2 }
    }

    fn view<'w>(&self, words: &'w [u64]) -> Result<Samples<'w>> {
        let padded = 4 * 64 * self.rows.stride();
        Samples::from_bits(
            words,
            if self.rows.is_complete() { self.rows.n_features() } else { padded },
        )
    }

    /// The farthest row is the nearest to the complement.
    fn as_queries(&self, rows: &[usize], end: End) -> Vec<u64> {
        self.encode(rows, [false, false, true, true], end == End::Farthest)
    }

    fn as_reference(&self, rows: &[usize]) -> Vec<u64> {
        self.encode(rows, [false, true, false, true], false)
    }

    fn encode(&self, rows: &[usize], code_of_missing: [bool; 4], complement: bool) -> Vec<u64> {
        let used =
            |word: usize| u64::MAX >> (64 * (word + 1)).saturating_sub(self.rows.n_features());
        let flips = (0..self.rows.stride()).map(|word| if complement { used(word) } else { 0 });
        let flips = Vec::from_iter(flips);
        let mut words = Vec::with_capacity(rows.len() * flips.len());
        for &row in rows {
            let (yes, missing) = self.rows.words(row);
            if missing.is_empty() {
                words.extend(yes.iter().zip(&flips).map(|(yes, flip)| yes ^ flip));
            }
            for ((yes, missing), flip) in yes.iter().zip(missing).zip(&flips) {
                words.extend(
                    code_of_missing.map(|set| flip ^ if set { yes | missing } else { *yes }),
                );
            }
        }
        words
    }
}
