//! Branch and bound on fractional subsets, for the goal of keeping every row.
//!
//! Its bounds are strong where many features are needed, which is where enumeration is hopeless.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::problem::{Problem, Score, Subset};
use super::simplex::{Certificate, Simplex};

/// Beyond these a single bound takes too long.
const MOST_FEATURES: usize = 128;
const MOST_PARTS: usize = 1 << 22;
/// The search rests while its open nodes take more bytes than this.
const MOST_BYTES: usize = 1 << 28;
/// Bounds are kept in these parts of a feature, rounded down.
const STEPS: f64 = 1024.0;

pub(super) struct Relaxed<'a, T> {
    problem: &'a Problem<T>,
    simplex: Simplex,
    open: BinaryHeap<Reverse<Node>>,
    /// A child of the last node, which is cheap to solve next.
    next: Option<Node>,
    /// For leaving out and for taking each feature: the sum and count of the gains in the bound.
    gains: Vec<[(f64, f64); 2]>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Node {
    bound: u32,
    /// The feature that was settled last, and how far that moved it.
    branch: Option<(usize, u32)>,
    choices: Vec<Option<bool>>,
}

impl Node {
    fn least_size(&self) -> usize {
        self.bound.div_ceil(STEPS as u32) as usize
    }
}

impl<'a, T: Score> Relaxed<'a, T> {
    /// `None` if rows may be lost or the problem is too large.
    pub(super) fn new(problem: &'a Problem<T>) -> Option<Self> {
        let n = problem.n_features;
        let suits =
            problem.may_lose == 0 && n <= MOST_FEATURES && n * problem.n_leads() <= MOST_PARTS;
        suits.then(|| Self {
            problem,
            simplex: Simplex::new(problem),
            open: BinaryHeap::new(),
            next: Some(Node { bound: 0, branch: None, choices: vec![None; n] }),
            gains: vec![[(0.0, 0.0); 2]; n],
        })
    }

    /// No subset is smaller, given that there is one of size `best`.
    pub(super) fn lower_bound(&self, best: usize) -> usize {
        let nodes = self.open.peek().map(|node| &node.0).into_iter().chain(&self.next);
        nodes.map(Node::least_size).fold(best, usize::min)
    }

    /// Goes on until `work` is spent in all, and returns the smallest subset found below `to_beat`.
    pub(super) fn run(&mut self, work: u64, mut to_beat: usize) -> Option<Vec<usize>> {
        let (mut best, node_bytes) = (None, 2 * size_of::<Node>() + self.problem.n_features);
        while self.simplex.spent < work
            && self.open.len() * node_bytes < MOST_BYTES
            && let Some(node) = self.next.take().or_else(|| Some(self.open.pop()?.0))
        {
            self.simplex.spent += 300;
            if node.least_size() < to_beat
                && let Some(found) = self.expand(node, to_beat)
            {
                (to_beat, best) = (found.len(), Some(found));
            }
        }
        best
    }

    /// Branches, or returns the subset at a leaf if it keeps every row and is small enough.
    fn expand(&mut self, mut node: Node, to_beat: usize) -> Option<Vec<usize>> {
        let n = node.choices.len();
        if !node.choices.contains(&None) {
            let taken = (0..n).filter(|&feature| node.choices[feature] == Some(true));
            let subset = Subset::new(self.problem, taken);
            self.simplex.spent += subset.size as u64 * self.problem.pass_work();
            let keeps_all = subset.leads.iter().all(|&lead| lead > T::ZERO);
            return (keeps_all && subset.size < to_beat).then(|| subset.features());
        }
        let enough = (to_beat - 1) as f64;
        let Certificate { bound, costs } = self.simplex.solve(&node.choices, enough);
        if let Some((feature, moved)) = node.branch {
            let gain = bound.min(enough + 1.0) - f64::from(node.bound) / STEPS;
            let record = &mut self.gains[feature][usize::from(node.choices[feature] == Some(true))];
            *record = (record.0 + gain.max(0.0) * STEPS / f64::from(moved), record.1 + 1.0);
        }
        if bound > enough {
            return None;
        }
        node.bound = node.bound.max((bound * STEPS) as u32);
        for (choice, cost) in node.choices.iter_mut().zip(costs) {
            if choice.is_none() && bound + cost.abs() > enough {
                *choice = Some(cost < 0.0);
            }
        }
        match self.most_telling(&node) {
            Some(feature) => self.branch(node, feature, enough),
            None => self.next = Some(node),
        }
        None
    }

    /// The free feature that is expected to raise both children's bounds most.
    fn most_telling(&self, node: &Node) -> Option<usize> {
        let usual = [0, 1].map(|side| {
            let add = |sum: (f64, f64), gains: &[(f64, f64); 2]| {
                (sum.0 + gains[side].0, sum.1 + gains[side].1)
            };
            let (sum, count) = self.gains.iter().fold((1.0, 1.0), add);
            sum / count
        });
        let promise = |feature: usize| {
            let z = self.simplex.z[feature].clamp(0.0, 1.0);
            let gain = |side: usize, moved: f64| {
                let (sum, count) = self.gains[feature][side];
                moved * (sum + usual[side]) / (count + 1.0) + 1e-6
            };
            gain(0, z) * gain(1, 1.0 - z)
        };
        let free = (0..node.choices.len()).filter(|&feature| node.choices[feature].is_none());
        free.map(|feature| (promise(feature), feature))
            .max_by(|a, b| a.0.total_cmp(&b.0))
            .map(|best| best.1)
    }

    fn branch(&mut self, node: Node, feature: usize, enough: f64) {
        let z = self.simplex.z[feature];
        let [near, far] = [z >= 0.5, z < 0.5].map(|take| {
            let mut choices = node.choices.clone();
            choices[feature] = Some(take);
            let moved = ((f64::from(take) - z).abs() * STEPS) as u32;
            Node { bound: node.bound, branch: (moved > 10).then_some((feature, moved)), choices }
        });
        // Going deeper is cheap, but only work on the lowest nodes raises the overall bound.
        let lowest = f64::from(self.open.peek().map_or(node.bound, |lowest| lowest.0.bound));
        self.open.push(Reverse(far));
        if f64::from(node.bound) <= 0.75 * lowest + 0.25 * enough * STEPS {
            self.next = Some(near);
        } else {
            self.open.push(Reverse(near));
        }
    }
}
