//! Adding and removing one feature at a time.

use std::cmp::Reverse;

use etalon_core::Progress;

use super::problem::{Problem, Score, Subset};

/// The smaller of two pruned subsets: one grown from nothing, and all the features. Each pass
/// stops early if it has spent `work` or is cancelled.
pub(super) fn solve<T: Score>(problem: &Problem<T>, work: u64, progress: &Progress) -> Vec<usize> {
    let start = |size| Pass { subset: Subset::new(problem, 0..size), work, progress };
    let (grown, pruned) =
        rayon::join(|| start(0).grow().map(Pass::prune), || start(problem.n_features).prune());
    grown.filter(|grown| grown.len() <= pruned.len()).unwrap_or(pruned)
}

struct Pass<'a, T> {
    subset: Subset<'a, T>,
    work: u64,
    progress: &'a Progress,
}

impl<T: Score> Pass<'_, T> {
    fn grow(mut self) -> Option<Self> {
        loop {
            let (lost, feature) = self.best_move(true)?;
            self.subset.toggle(feature);
            if lost <= self.subset.problem.may_lose {
                return Some(self);
            }
        }
    }

    fn prune(mut self) -> Vec<usize> {
        while let Some((lost, feature)) = self.best_move(false)
            && lost <= self.subset.problem.may_lose
        {
            self.subset.toggle(feature);
        }
        self.subset.features()
    }

    /// The move that loses the fewest rows, then has the largest least lead, then comes first.
    fn best_move(&mut self, adding: bool) -> Option<(u32, usize)> {
        let problem = self.subset.problem;
        let moves = (0..problem.n_features).filter(|&feature| self.subset.holds[feature] != adding);
        let moves = Vec::from_iter(moves);
        self.work = self.work.checked_sub(moves.len() as u64 * problem.pass_work())?;
        self.progress.advance(0).ok()?;
        let keys = moves.into_iter().map(|feature| {
            let (lost, least) = self.subset.try_toggle(feature, &problem.copies);
            (lost, Reverse(least), feature)
        });
        keys.min().map(|(lost, _, feature)| (lost, feature))
    }
}
