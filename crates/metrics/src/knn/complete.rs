//! The mean error of k-NN over every split into training and control rows, in closed form.

use etalon_core::{Error, Labels, Progress, Result, Samples, seeded_rng};
use rand::seq::SliceRandom;
use rayon::prelude::*;

use super::odds::{Odds, Ties};
use crate::search::{Queries, Want};
use crate::{Index, Metric};

/// Ranks are followed until the chance of a farther k-th neighbour is below this.
const NEGLIGIBLE: f64 = 1e-9;
/// Beyond this the scaled binomial coefficients leave the range of `f64`.
const LARGEST_K: usize = 500;
/// Rows times ranks, at 12 bytes each.
const MOST_CELLS: usize = 1 << 28;

/// The parameters of a complete cross-validation of k-NN with equal votes: by default one
/// Euclidean neighbour, and training sets of at least half the rows.
#[derive(Debug, Clone)]
pub struct CompleteCrossValidation {
    k: usize,
    metric: Metric,
    smallest_training: Option<usize>,
    seed: u64,
    progress: Progress,
}

/// The error of k-NN for each size of training set, averaged over all sets of that size.
///
/// For these rows it is guaranteed exact to 1e-9, with the metric and scaling held fixed and
/// unless [`LearningCurve::broke_ties`]. As a forecast for new rows it is an estimate.
#[derive(Debug, Clone)]
pub struct LearningCurve {
    k: usize,
    labels: Labels,
    smallest_training: usize,
    n_ranks: usize,
    /// For each row, the classes of its neighbours.
    classes: Vec<u32>,
    /// For each row and rank, the chance of a right vote if the k-th voter has that rank.
    wins: Vec<f64>,
    broke_ties: bool,
}

impl Default for CompleteCrossValidation {
    fn default() -> Self {
        let (metric, progress) = (Metric::default(), Progress::new());
        Self { k: 1, metric, smallest_training: None, seed: 0, progress }
    }
}

impl CompleteCrossValidation {
    /// The default parameters.
    pub fn new() -> Self {
        Self::default()
    }

    /// The number of neighbours that vote, up to 500.
    pub fn k(self, k: usize) -> Self {
        Self { k, ..self }
    }

    /// The distance.
    pub fn metric(self, metric: Metric) -> Self {
        Self { metric, ..self }
    }

    /// The fewest training rows that the curve must cover. Fewer take a deeper search.
    pub fn smallest_training(self, n_rows: usize) -> Self {
        Self { smallest_training: Some(n_rows), ..self }
    }

    /// The seed of the shuffle that orders rows at equal distances.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Where to report to.
    pub fn progress(self, progress: Progress) -> Self {
        Self { progress, ..self }
    }

    /// Searches once, and works out each row's chances.
    ///
    /// # Errors
    /// Unless k ≤ the smallest training set < the number of rows; if the rows do not suit the
    /// labels or the metric, the search would be too deep for memory, or it is cancelled.
    pub fn run(&self, x: Samples<'_>, labels: &Labels) -> Result<LearningCurve> {
        x.check_training(labels.n_rows())?;
        let (k, n_rows) = (self.k, x.n_rows());
        Want::Nearest(k).check(n_rows - 1)?;
        if k > LARGEST_K {
            return Err(Error::parameter("k", format_args!("at most {LARGEST_K}"), k));
        }
        let smallest_training = self.smallest_training.unwrap_or((n_rows / 2).max(k));
        check_training_size(smallest_training, k, n_rows)?;
        let mut rest = 1.0;
        let needed = rank_chances(k, smallest_training, n_rows).take_while(|chance| {
            let more = rest >= NEGLIGIBLE;
            rest -= chance;
            more
        });
        let n_ranks = needed.count();
        if n_rows.saturating_mul(n_ranks) > MOST_CELLS {
            let problem = format!("training sets this small take {n_ranks} neighbours of each row");
            return Err(Error::Data(problem));
        }

        let mut order = Vec::from_iter(0..n_rows);
        order.shuffle(&mut seeded_rng(self.seed));
        let (shuffled, ids) = (x.select(&order), labels.select(&order));
        let index = Index::owning(shuffled, &self.metric)?.progress(self.progress.clone());
        // Each list ends with whether rows of different classes tie in it.
        let lists =
            index.search(Queries::HeldOut(None), Want::Nearest(n_ranks), &|found, out| {
                let class = |at: usize| ids.ids()[found[at].row] as u32;
                let tie = |at: usize| {
                    found[at - 1].distance == found[at].distance && class(at - 1) != class(at)
                };
                out.extend((0..n_ranks).map(class).chain([(1..found.len()).any(tie).into()]));
            })?;
        let (mut classes, mut broke_ties) = (vec![0; n_rows * n_ranks], false);
        for (&row, list) in order.iter().zip(lists.items.chunks(n_ranks + 1)) {
            classes[row * n_ranks..][..n_ranks].copy_from_slice(&list[..n_ranks]);
            broke_ties |= list[n_ranks] != 0;
        }
        let (labels, wins) = (labels.clone(), Vec::new());
        let curve =
            LearningCurve { k, labels, smallest_training, n_ranks, classes, wins, broke_ties };
        Ok(LearningCurve { wins: curve.wins(Ties::LowestClass), ..curve })
    }
}

fn check_training_size(size: usize, least: usize, n_rows: usize) -> Result<()> {
    if (least..n_rows).contains(&size) {
        return Ok(());
    }
    Err(Error::parameter("the training size", format_args!("from {least} to {}", n_rows - 1), size))
}

/// For ranks 1, 2, ..., the chance that a row's k-th nearest training row has that rank among all
/// the other rows.
fn rank_chances(k: usize, training: usize, n_rows: usize) -> impl Iterator<Item = f64> {
    let ln_ratio = |above: usize, below: usize| (above as f64 / below as f64).ln();
    let (others, last) = (n_rows - 1, k + n_rows - training - 1);
    let mut ln_chance: f64 = (0..k).map(|j| ln_ratio(training - j, others - j)).sum();
    (1..=last).map(move |rank| {
        if rank > k {
            ln_chance +=
                ln_ratio(rank - 1, rank - k) + ln_ratio(last + 1 - rank, others + 1 - rank);
        }
        if rank < k { 0.0 } else { ln_chance.exp() }
    })
}

impl LearningCurve {
    fn wins(&self, ties: Ties) -> Vec<f64> {
        let mut wins = vec![0.0; self.classes.len()];
        let rows = wins.par_chunks_mut(self.n_ranks).zip(self.classes.par_chunks(self.n_ranks));
        rows.zip(self.labels.ids()).for_each_init(
            || Odds::new(self.k, ties),
            |odds, ((wins, classes), &own)| odds.write_wins(own as u32, classes, wins),
        );
        wins
    }

    fn weigh(&self, wins: &[f64], training: usize) -> Result<Vec<f64>> {
        check_training_size(training, self.smallest_training, self.labels.n_rows())?;
        let chances = rank_chances(self.k, training, self.labels.n_rows()).take(self.n_ranks);
        let chances = Vec::from_iter(chances);
        let weigh =
            |wins: &[f64]| wins.iter().zip(&chances).map(|(a, b)| a * b).sum::<f64>().min(1.0);
        Ok(wins.chunks(self.n_ranks).map(weigh).collect())
    }

    fn mean_error(&self, wins: &[f64], training: usize) -> Result<f64> {
        Ok(1.0 - self.weigh(wins, training)?.iter().sum::<f64>() / self.labels.n_rows() as f64)
    }

    /// The sizes of training set that it covers. The largest is leave-one-out.
    pub fn training_sizes(&self) -> std::ops::Range<usize> {
        self.smallest_training..self.labels.n_rows()
    }

    /// The mean error over all splits with `training` rows to learn from. Ranks too far to follow
    /// count as errors, so it is never too low.
    ///
    /// # Errors
    /// If `training` is not among [`LearningCurve::training_sizes`].
    pub fn error(&self, training: usize) -> Result<f64> {
        self.mean_error(&self.wins, training)
    }

    /// For each row, the share of the training sets of that size, drawn from the other rows, that
    /// classify it correctly.
    ///
    /// # Errors
    /// As [`LearningCurve::error`].
    pub fn coverage(&self, training: usize) -> Result<Vec<f64>> {
        self.weigh(&self.wins, training)
    }

    /// The error if the true class won every tied vote, and if it lost every one. Any rule for
    /// tied votes is guaranteed to lie between them.
    ///
    /// # Errors
    /// As [`LearningCurve::error`].
    pub fn error_for_any_tie_rule(&self, training: usize) -> Result<(f64, f64)> {
        let error = |ties| self.mean_error(&self.wins(ties), training);
        Ok((error(Ties::Won)?, error(Ties::Lost)?))
    }

    /// For ranks 1, 2, ... as far as the search went, the share of rows whose neighbour of that
    /// rank has another label. The longer it stays low, the more compact the classes are.
    pub fn compactness_profile(&self) -> Vec<f64> {
        let share = |rank: usize| {
            let pairs = self.classes[rank..].iter().step_by(self.n_ranks).zip(self.labels.ids());
            pairs.filter(|&(&class, &own)| class as usize != own).count() as f64
        };
        (0..self.n_ranks).map(|rank| share(rank) / self.labels.n_rows() as f64).collect()
    }

    /// Whether rows of different classes tied in distance, and so were ordered by the seeded
    /// shuffle. [`Knn`](crate::Knn) shares the votes among such rows instead, so the curve is then
    /// exact for the shuffled order, and only close for that classifier.
    pub fn broke_ties(&self) -> bool {
        self.broke_ties
    }
}
