//! Branch and bound over subsets of one size after another, which can be paused at any node.
//!
//! To win back a lost row with r more features, the largest part among them, together with the
//! r − 1 next largest that are free, must lift its lead above 0. Few features can be that largest
//! part, and the search branches on those, for the rows that have the fewest.

use std::cmp::Reverse;

use super::problem::{Problem, Score, Subset};

pub(super) struct Exact<'a, T> {
    subset: Subset<'a, T>,
    /// The size that is being tried. All smaller ones are ruled out.
    size: usize,
    /// Whether a feature is neither held nor ruled out by an earlier branch.
    free: Vec<bool>,
    path: Vec<Node>,
    /// For each lead, its positive parts, largest first. Listed when first needed.
    helpers: Vec<Option<Vec<(T, u32)>>>,
    failing: Vec<usize>,
    /// For each lost row: its number of branches, the row, and the lead that has them.
    lost: Vec<(usize, usize, usize)>,
    free_helpers: Vec<(T, u32)>,
    spent: u64,
}

struct Node {
    branches: Vec<usize>,
    taken: usize,
}

impl<'a, T: Score> Exact<'a, T> {
    pub(super) fn new(problem: &'a Problem<T>) -> Self {
        Self {
            subset: Subset::new(problem, []),
            size: 1,
            free: vec![true; problem.n_features],
            path: Vec::new(),
            helpers: vec![None; problem.n_leads()],
            failing: Vec::new(),
            lost: Vec::new(),
            free_helpers: vec![(T::ZERO, 0); problem.n_features + 1],
            spent: 0,
        }
    }

    pub(super) fn lower_bound(&self) -> usize {
        self.size
    }

    /// Goes on until `work` is spent in all or every size below `to_beat` is ruled out. A subset
    /// that it returns is optimal.
    pub(super) fn run(&mut self, work: u64, to_beat: usize) -> Option<Vec<usize>> {
        while self.spent < work && self.size < to_beat {
            if let Some(node) = self.path.last_mut() {
                if node.taken > 0 {
                    self.subset.toggle(node.branches[node.taken - 1]);
                }
                let Some(&feature) = node.branches.get(node.taken) else {
                    node.branches.iter().for_each(|&feature| self.free[feature] = true);
                    self.path.pop();
                    self.size += usize::from(self.path.is_empty());
                    continue;
                };
                node.taken += 1;
                self.free[feature] = false;
                self.subset.toggle(feature);
            }
            match self.branches() {
                Some(branches) => self.path.push(Node { branches, taken: 0 }),
                None => return Some(self.subset.features()),
            }
        }
        None
    }

    /// The features of which any solution must add one; `None` if the subset is a solution.
    fn branches(&mut self) -> Option<Vec<usize>> {
        let Problem { copies, may_lose, .. } = self.subset.problem;
        self.subset.failing(&mut self.failing);
        self.spent += 30 + 3 * self.subset.problem.pass_work() + self.failing.len() as u64;
        if self.subset.leads.len() > copies.len() {
            self.failing.sort_by_key(|lead| lead % copies.len());
            let n_merges = (self.subset.leads.len() / copies.len()).ilog2();
            self.spent += 8 * u64::from(n_merges) * self.failing.len() as u64;
        }
        self.lost.clear();
        let (mut hopeless, mut fewest) = (0, usize::MAX);
        for at in 0..self.failing.len() {
            let lead = self.failing[at];
            let row = if lead < copies.len() { lead } else { lead % copies.len() };
            let earlier = self.lost.pop_if(|lost| lost.1 == row);
            // Where no row may be lost, only the row with the fewest branches matters.
            let count = self.count_branches(lead, if *may_lose == 0 { fewest } else { usize::MAX });
            if count == 0 && earlier.is_none_or(|earlier| earlier.0 > 0) {
                hopeless += copies[row];
                if hopeless > *may_lose {
                    return Some(Vec::new());
                }
            }
            if *may_lose > 0 || count < fewest {
                self.lost.push(earlier.map_or((count, row, lead), |e| e.min((count, row, lead))));
            } else {
                self.lost.extend(earlier);
            }
            fewest = fewest.min(count);
        }
        self.lost.sort_unstable();
        self.spent += 10 * self.lost.len() as u64;

        // Of rows that weigh more than may be lost, one must be won back.
        let (mut branches, mut weight) = (Vec::new(), 0);
        for at in 0..self.lost.len() {
            let (count, row, lead) = self.lost[at];
            self.count_branches(lead, count);
            for &(_, feature) in &self.free_helpers[..count] {
                if !branches.contains(&(feature as usize)) {
                    branches.push(feature as usize);
                }
            }
            self.spent += (count * branches.len() / 4) as u64;
            weight += copies[row];
            if weight > *may_lose {
                return Some(branches);
            }
        }
        None
    }

    /// How many free features, up to `enough`, can be the largest part in winning back a lead. They
    /// are left at the start of `free_helpers`.
    fn count_branches(&mut self, lead: usize, enough: usize) -> usize {
        let (problem, room) = (self.subset.problem, self.size - self.subset.size);
        if room == 0 {
            return 0;
        }
        let helpers = self.helpers[lead].get_or_insert_with(|| {
            self.spent += 20 * problem.n_features as u64;
            let parts = (0..problem.n_features).map(|j| (problem.column(j)[lead], j as u32));
            let mut helpers = Vec::from_iter(parts.filter(|(part, _)| *part > T::ZERO));
            helpers.sort_by_key(|(part, _)| Reverse(*part));
            helpers
        });
        // The window holds the free helpers from `count` up to `n_free`.
        let (mut total, mut count, mut n_free) = (self.subset.leads[lead], 0, 0);
        let mut steps = 10;
        for &helper in helpers.iter() {
            steps += 2;
            if !self.free[helper.1 as usize] {
                continue;
            }
            self.free_helpers[n_free] = helper;
            (total, n_free) = (total + helper.0, n_free + 1);
            while total > T::ZERO && count < enough {
                (total, count) = (total - self.free_helpers[count].0, count + 1);
            }
            if count == enough || n_free - count == room {
                break;
            }
        }
        self.spent += steps;
        count
    }
}
