//! Estimate calculation: rows vote on the sets of features in which they match the query.

use etalon_core::{Error, Result, Samples, Standardiser};

use super::{highest, score_by_gap};
use crate::{Memory, Rule};

/// The sets of features on which [`Method::Estimates`](crate::Method::Estimates) compares rows.
#[derive(Debug, Clone, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum SupportSets {
    /// Every set of this many features, or the one set of all if there are fewer. They are counted
    /// in closed form, so their number costs nothing. The default size is 5.
    AllOfSize(usize),
    /// These sets of features, which count from 0. Each costs a pass over the stored rows.
    Listed(Vec<Vec<usize>>),
}

impl Default for SupportSets {
    fn default() -> Self {
        Self::AllOfSize(5)
    }
}

#[derive(Debug, Clone)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Estimates {
    thresholds: Vec<f64>,
    support_sets: SupportSets,
}

impl Estimates {
    pub(crate) fn new(x: Samples<'_>, given: Option<&[f64]>, sets: &SupportSets) -> Result<Self> {
        let thresholds = match given {
            Some(thresholds) => thresholds.to_vec(),
            None => {
                let total: f64 = Standardiser::fit(x)?.deviations().iter().map(|sd| sd * sd).sum();
                vec![(total / x.n_features() as f64).sqrt() / 2.0; x.n_features()]
            }
        };
        Ok(Self { thresholds, support_sets: sets.clone() })
    }

    /// For each stored row, the share of the support sets on which it matches `row`.
    fn closeness(&self, memory: &Memory, row: &[f64]) -> Result<Vec<f64>> {
        let mut matches = Vec::new();
        match &self.support_sets {
            SupportSets::AllOfSize(size) => {
                let shares = shares_of_subsets(row.len(), row.len().min(*size));
                memory.rows().matches(row, &self.thresholds, &mut matches)?;
                matches.iter_mut().for_each(|count| *count = shares[*count as u32 as usize]);
                Ok(matches)
            }
            SupportSets::Listed(sets) => {
                let mut n_close = vec![0.0; memory.entries().len()];
                for set in sets {
                    // A feature outside the set matches whatever its value.
                    let mut thresholds = vec![f64::MAX; row.len()];
                    set.iter().for_each(|&j| thresholds[j] = self.thresholds[j]);
                    memory.rows().matches(row, &thresholds, &mut matches)?;
                    for (n_close, &count) in n_close.iter_mut().zip(&matches) {
                        *n_close += f64::from(count == row.len() as f64);
                    }
                }
                Ok(n_close.into_iter().map(|n_close| n_close / sets.len() as f64).collect())
            }
        }
    }
}

/// binom(m, size) / binom(n_features, size) for each m up to `n_features`.
fn shares_of_subsets(n_features: usize, size: usize) -> Vec<f64> {
    let mut shares = vec![0.0; n_features + 1];
    shares[n_features] = 1.0;
    for m in (size..n_features).rev() {
        shares[m] = shares[m + 1] * ((m + 1 - size) as f64 / (m + 1) as f64);
    }
    shares
}

#[derive(Clone, Default)]
struct Tally {
    weight: f64,
    votes: f64,
    trusted_votes: f64,
}

impl Rule for Estimates {
    fn score(&self, memory: &Memory, row: &[f64], scores: &mut [f64]) -> Result<f64> {
        let mut tallies = vec![Tally::default(); scores.len()];
        for (entry, closeness) in memory.entries().iter().zip(self.closeness(memory, row)?) {
            let (tally, weight) = (&mut tallies[entry.class], memory.weight(entry));
            tally.weight += weight;
            tally.votes += weight * closeness;
            tally.trusted_votes += weight * closeness * entry.trust;
        }
        let mut total = 0.0;
        for (score, tally) in scores.iter_mut().zip(tallies) {
            *score = tally.trusted_votes / tally.weight;
            total += tally.votes / tally.weight;
        }
        let best = highest(scores);
        if best > 0.0 {
            return Ok(best / total);
        }
        score_by_gap(memory, memory.distances(row).into_iter(), scores);
        Ok(0.0)
    }

    fn check(&self, memory: &Memory) -> Result<()> {
        let n_features = memory.n_features();
        Error::check_count("thresholds", n_features, self.thresholds.len())?;
        self.thresholds.iter().try_for_each(|&t| Error::check_not_negative("a threshold", t))?;
        let sets = match &self.support_sets {
            SupportSets::AllOfSize(0) => return Err(Error::Empty("features in a support set")),
            SupportSets::AllOfSize(_) => return Ok(()),
            SupportSets::Listed(sets) => sets,
        };
        if sets.is_empty() {
            return Err(Error::Empty("support sets"));
        }
        if sets.iter().any(Vec::is_empty) {
            return Err(Error::Empty("features in a support set"));
        }
        sets.iter().flatten().find(|&&feature| feature >= n_features).map_or(Ok(()), |feature| {
            let range = format_args!("below {n_features}");
            Err(Error::parameter("a feature in a support set", range, feature))
        })
    }
}
