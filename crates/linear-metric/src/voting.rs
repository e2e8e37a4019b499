//! Voting over all subsets of k features.

use etalon_core::{Error, Result};

use crate::hamming::Hamming;
use crate::ratio::Leader;
use crate::{BitRows, Etalons, Ratio};

/// One query's votes.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SubsetVotes {
    /// For each class, the mean number of subsets on which one of its rows equals the query;
    /// `None` for a class without rows.
    pub votes: Vec<Option<Ratio>>,
    /// The class with the most votes; `None` on a tie.
    pub decision: Option<usize>,
}

impl Etalons<'_> {
    /// Lets each etalon vote once for every subset of `k` features on which it equals the query,
    /// without listing the subsets. With `k` = 1 this decides as algorithm H does.
    ///
    /// # Errors
    /// If `k` is 0 or above the number of features, an answer is missing, the queries have the
    /// wrong number of features, the votes outgrow 128 bits, or the work is cancelled.
    pub fn subset_votes(&self, queries: &BitRows<'_>, k: usize) -> Result<Vec<SubsetVotes>> {
        self.model.check_rows(queries)?;
        [self.rows, queries].iter().try_for_each(|rows| rows.check_complete("voting"))?;
        let (n, counts) = (self.rows.n_features(), self.model.counts());
        if !(1..=n).contains(&k) {
            return Err(Error::parameter("k", format_args!("between 1 and {n}"), k));
        }
        let subsets = binomials(n, k)
            .filter(|subsets| subsets[n].checked_mul(self.rows.n_rows() as i128).is_some())
            .ok_or_else(|| {
                Error::Data(format!("the subsets of {k} in {n} are too many to count"))
            })?;
        let [asked, all] = [queries, self.rows].map(|rows| Vec::from_iter(0..rows.n_rows()));
        self.progress.start("voting", asked.len());
        let (hamming, queries) = (Hamming::new(self.rows)?, Hamming::new(queries)?);
        hamming.map(&queries, &asked, &all, &self.progress, |_, distances| {
            let mut totals = vec![0; counts.len()];
            for (&doubled, &class) in distances.iter().zip(self.labels.ids()) {
                totals[class] += subsets[n - doubled as usize / 2];
            }
            let mean = |(total, &count): (i128, _)| (count > 0).then(|| Ratio::new(total, count));
            let votes = Vec::from_iter(totals.into_iter().zip(counts).map(mean));
            SubsetVotes { decision: Leader::of(votes.iter().copied()).decision(), votes }
        })
    }
}

/// C(i, k) for each i up to n; `None` on overflow.
fn binomials(n: usize, k: usize) -> Option<Vec<i128>> {
    let mut counts = vec![0_i128; n + 1];
    counts[k] = 1;
    for i in k + 1..=n {
        let (up, down) = Ratio::new(i as i128, (i - k) as i128).lowest_terms();
        counts[i] = (counts[i - 1] / down).checked_mul(up)?;
    }
    Some(counts)
}
