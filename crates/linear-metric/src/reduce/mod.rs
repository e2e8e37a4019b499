//! Finding the fewest features on which the rule still recognises its rows.

mod exact;
mod greedy;
mod local;
mod problem;
mod relaxed;
mod simplex;

use etalon_core::{Error, Progress, Result};

use crate::Etalons;
use exact::Exact;
use local::Local;
use problem::{Problem, Score};
use relaxed::Relaxed;

/// The work of the first round of searching. Later rounds grow, up to the largest.
const FIRST_ROUND: u64 = 200_000;
const LARGEST_ROUND: u64 = 10_000_000;
/// The work that a greedy pass may always take.
const GREEDY_WORK: u64 = 2_000_000_000;

/// What a subset of the features must achieve. All features together meet every goal.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub enum Goal {
    /// Recognise every row that is recognised now.
    #[default]
    Keep,
    /// Lose at most this share of the rows that are recognised now: at least 0, and below 1.
    Lose(f64),
    /// Make no more errors than now, on whichever rows.
    Match,
}

/// The parameters of feature reduction: by default [`Goal::Keep`], and [`Reducer::DEFAULT_WORK`].
///
/// Two greedy passes give a first subset. Then a local search looks for smaller ones while two exact
/// searches raise the lower bound, until they meet or the work runs out. Work is counted, not
/// timed, so the result depends on neither the machine's speed nor the number of threads.
#[derive(Debug, Clone, Copy)]
pub struct Reducer {
    goal: Goal,
    work: u64,
    seed: u64,
}

/// A subset of the features, and how far from the smallest it can be.
#[derive(Debug, Clone, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct Reduction {
    /// The smallest subset found that meets the goal, ascending.
    pub features: Vec<usize>,
    /// Guaranteed: no subset with fewer features than this meets the goal.
    pub lower_bound: usize,
    /// Whether the search was cut short through its [`Progress`].
    pub cancelled: bool,
}

impl Reduction {
    /// The most features that a better search could still save. 0 proves that the subset is optimal.
    pub fn gap(&self) -> usize {
        self.features.len() - self.lower_bound
    }
}

impl Default for Reducer {
    fn default() -> Self {
        Self { goal: Goal::default(), work: Self::DEFAULT_WORK, seed: 0 }
    }
}

impl Reducer {
    /// Under a second on two cores.
    pub const DEFAULT_WORK: u64 = 600_000_000;

    /// The default parameters.
    pub fn new() -> Self {
        Self::default()
    }

    /// What the subset must achieve.
    pub fn goal(self, goal: Goal) -> Self {
        Self { goal, ..self }
    }

    /// The steps, of roughly a nanosecond, that the exact searches share; the local search takes
    /// half as many besides. With 0 the result is the greedy one; with `u64::MAX` it is optimal,
    /// however long that takes.
    pub fn work(self, work: u64) -> Self {
        Self { work, ..self }
    }

    /// Seeds the local search.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Searches the features of `etalons`. Cancelling their [`Etalons::progress`] is no error: it
    /// ends the search with the best subset and bound so far.
    ///
    /// # Errors
    /// If the share to lose is out of range, no row is recognised, or the distinct rows × rival
    /// classes × features do not fit in 2 GiB.
    pub fn reduce(&self, etalons: &Etalons<'_>) -> Result<Reduction> {
        self.check()?;
        let (n_rows, wrong) = (etalons.rows.n_rows(), etalons.unrecognised());
        if wrong.len() == n_rows {
            return Err(Error::Data("the rule recognises no row, so there is none to keep".into()));
        }
        let wanted = |row: &usize| self.goal == Goal::Match || wrong.binary_search(row).is_err();
        let targets = Vec::from_iter((0..n_rows).filter(wanted));
        let may_lose = match self.goal {
            Goal::Keep => 0,
            Goal::Lose(share) => ((share * targets.len() as f64) as usize).min(targets.len() - 1),
            Goal::Match => wrong.len(),
        };
        let progress = &etalons.progress;
        match problem::largest_score(etalons) {
            most if most < i32::MAX.into() => {
                Ok(self.search(&Problem::<i32>::new(etalons, &targets, may_lose)?, progress))
            }
            most if most < i64::MAX.into() => {
                Ok(self.search(&Problem::<i64>::new(etalons, &targets, may_lose)?, progress))
            }
            _ => Ok(self.search(&Problem::<i128>::new(etalons, &targets, may_lose)?, progress)),
        }
    }

    pub(crate) fn check(&self) -> Result<()> {
        match self.goal {
            Goal::Lose(share) if !(0.0..1.0).contains(&share) => {
                Err(Error::parameter("the share to lose", "at least 0 and below 1", share))
            }
            _ => Ok(()),
        }
    }

    fn search<T: Score>(&self, problem: &Problem<T>, progress: &Progress) -> Reduction {
        let total = if self.work == u64::MAX { 0 } else { self.work };
        progress.start("searching for fewer features", usize::try_from(total).unwrap_or(0));
        let mut best = greedy::solve(problem, self.work.max(GREEDY_WORK), progress);
        let mut local = Local::new(problem, &best, self.seed);
        let (mut exact, mut relaxed) = (Exact::new(problem), Relaxed::new(problem));
        let (mut spent, mut spent_relaxed, mut bounds) = (0, 0, [1, 0]);
        let mut cancelled = progress.advance(0).is_err();
        while spent < self.work && bounds[0].max(bounds[1]) < best.len() && !cancelled {
            let round = (spent / 4).clamp(FIRST_ROUND, LARGEST_ROUND).min(self.work - spent);
            spent += round;
            // The exact search with the higher bound gets most of the work.
            if relaxed.is_some() {
                spent_relaxed += if bounds[1] > bounds[0] { round - round / 4 } else { round / 4 };
            }
            let size = best.len();
            let (enumerated, (met, branched)) = rayon::join(
                || exact.run(spent - spent_relaxed, size),
                || {
                    rayon::join(
                        || local.run(spent / 2, size),
                        || relaxed.as_mut()?.run(spent_relaxed, size),
                    )
                },
            );
            best = [enumerated, met, branched]
                .into_iter()
                .flatten()
                .min_by_key(Vec::len)
                .unwrap_or(best);
            bounds =
                [exact.lower_bound(), relaxed.as_ref().map_or(0, |r| r.lower_bound(best.len()))];
            cancelled = progress.advance(round as usize).is_err();
        }
        best.sort_unstable();
        Reduction { features: best, lower_bound: bounds[0].max(bounds[1]), cancelled }
    }
}

#[cfg(test)]
mod tests {
    use etalon_core::{Labels, Samples, seeded_rng};
    use rand::RngExt;

    use super::*;
    use crate::{BitRows, Rule};

    /// In a full search whichever finishes first would hide a fault in the other.
    #[test]
    fn each_exact_search_alone_brackets_and_finds_the_optimum() {
        for seed in 0..120 {
            let mut rng = seeded_rng(seed);
            let (n, n_rows, n_classes) = (rng.random_range(6..=13), 60, rng.random_range(2..=3));
            let ids = Vec::from_iter((0..n_rows).map(|_| rng.random_range(0..n_classes)));
            let answer = |at: usize| {
                let likely = (at % n + ids[at / n]).is_multiple_of(n_classes);
                if rng.random_bool(0.05) { 0.5 } else { f64::from(likely != rng.random_bool(0.25)) }
            };
            let values = Vec::from_iter((0..n_rows * n).map(answer));
            let rows = BitRows::from_samples(Samples::from_rows(&values, n).unwrap()).unwrap();
            let labels = Labels::new(ids, n_classes).unwrap();
            let rule = [Rule::Plain, Rule::Centred][seed as usize % 2];
            let etalons = Etalons::new(&rows, &labels, rule).unwrap();
            let wrong = etalons.unrecognised();
            let targets = Vec::from_iter((0..n_rows).filter(|row| !wrong.contains(row)));
            let problem = Problem::<i64>::new(&etalons, &targets, 0).unwrap();

            let keeps_all = |features: &Vec<usize>| {
                let lead = |at| features.iter().map(|&j| problem.column(j)[at]).sum::<i64>();
                (0..problem.n_leads()).all(|at| lead(at) > 0)
            };
            let subsets =
                (1..1 << n).map(|mask| Vec::from_iter((0..n).filter(|j| mask >> j & 1 == 1)));
            let optimum = subsets.filter(keeps_all).map(|subset| subset.len()).min().unwrap();

            let (mut exact, mut relaxed) = (Exact::new(&problem), Relaxed::new(&problem).unwrap());
            let enumerated = (1..).find_map(|round| exact.run(500 * round, n + 1)).unwrap();
            assert!(keeps_all(&enumerated));
            assert_eq!([enumerated.len(), exact.lower_bound()], [optimum; 2]);
            let (mut best, mut work) = (n + 1, 0);
            while relaxed.lower_bound(best) < best {
                work += 5_000;
                if let Some(found) = relaxed.run(work, best) {
                    assert!(keeps_all(&found));
                    best = found.len();
                }
                assert!(relaxed.lower_bound(best) <= optimum);
            }
            assert_eq!(best, optimum);
        }
    }
}
