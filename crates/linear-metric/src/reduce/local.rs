//! Tabu search among the subsets that are smaller than the best so far.
//!
//! Each step adds or removes the feature that leaves the least weight of lost rows. Where every row
//! must be kept, rows gain weight while they are lost, which lifts the search out of a rut.

use etalon_core::seeded_rng;
use rand::RngExt;
use rand::rngs::Xoshiro256PlusPlus;

use super::problem::{Problem, Score, Subset};

/// Weights are halved when their mean reaches this, so that old trouble is forgotten.
const LARGEST_MEAN_WEIGHT: u64 = 3;
/// A toggled feature stays as it is for up to this many further steps.
const LONGEST_TABU: u64 = 5;

pub(super) struct Local<'a, T> {
    subset: Subset<'a, T>,
    weights: Vec<u32>,
    total_weight: u64,
    /// The step from which each feature may be toggled again.
    thaws: Vec<u64>,
    failing: Vec<usize>,
    rng: Xoshiro256PlusPlus,
    step: u64,
    spent: u64,
}

impl<'a, T: Score> Local<'a, T> {
    pub(super) fn new(problem: &'a Problem<T>, start: &[usize], seed: u64) -> Self {
        let weights = if problem.may_lose == 0 {
            vec![1; problem.copies.len()]
        } else {
            problem.copies.clone()
        };
        Self {
            subset: Subset::new(problem, start.iter().copied()),
            total_weight: weights.len() as u64,
            weights,
            thaws: vec![0; problem.n_features],
            failing: Vec::new(),
            rng: seeded_rng(seed),
            step: 0,
            spent: 0,
        }
    }

    /// Goes on until `work` is spent in all, and returns the smallest subset found below `to_beat`.
    pub(super) fn run(&mut self, work: u64, mut to_beat: usize) -> Option<Vec<usize>> {
        let (problem, mut best) = (self.subset.problem, None);
        while self.spent < work && to_beat > 1 {
            self.step += 1;
            let Some((lost, feature)) = self.best_move(self.subset.size + 1 < to_beat) else {
                break;
            };
            self.subset.toggle(feature);
            self.thaws[feature] = self.step + 2 + self.rng.random_range(0..LONGEST_TABU);
            if lost <= problem.may_lose && self.subset.size < to_beat {
                (best, to_beat) = (Some(self.subset.features()), self.subset.size);
            } else if problem.may_lose == 0 {
                self.weigh_lost_rows();
            }
        }
        best
    }

    /// A move that is tabu is made only if it meets the goal or there is no other.
    fn best_move(&mut self, may_add: bool) -> Option<(u32, usize)> {
        let problem = self.subset.problem;
        let mut best = None;
        for feature in 0..problem.n_features {
            if may_add || self.subset.holds[feature] {
                let (lost, _) = self.subset.try_toggle(feature, &self.weights);
                let tabu = self.thaws[feature] > self.step && lost > problem.may_lose;
                let key = (tabu, lost, self.thaws[feature], feature);
                best = Some(best.map_or(key, |best| key.min(best)));
                self.spent += problem.pass_work();
            }
        }
        self.spent += 4 * problem.pass_work();
        best.map(|(_, lost, _, feature)| (lost, feature))
    }

    fn weigh_lost_rows(&mut self) {
        let n_rows = self.weights.len();
        self.subset.failing(&mut self.failing);
        self.failing.iter().for_each(|lead| self.weights[lead % n_rows] += 1);
        self.total_weight += self.failing.len() as u64;
        self.spent += 2 * self.failing.len() as u64;
        if self.total_weight >= LARGEST_MEAN_WEIGHT * n_rows as u64 {
            self.weights.iter_mut().for_each(|weight| *weight = weight.div_ceil(2));
            self.total_weight = self.weights.iter().map(|&weight| u64::from(weight)).sum();
        }
    }
}
