//! Turning neighbours into votes, the same way for predictions and for leave-one-out.

use etalon_core::Labels;

use crate::Neighbour;

/// How a neighbour's distance weighs its vote.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum Weights {
    /// Not at all.
    #[default]
    Uniform,
    /// By its inverse. If some neighbours match the query exactly, only they vote.
    Distance,
}

/// The neighbours of one class at one distance.
#[derive(Debug, Clone, Copy)]
pub(super) struct Ballot {
    distance: f64,
    class: u32,
    count: u32,
}

/// Appends ballots ordered by distance and class, in which the order of the rows leaves no trace.
pub(super) fn ballots(found: &[Neighbour], labels: &Labels, out: &mut Vec<Ballot>) {
    let class_of = |found: &Neighbour| labels.ids()[found.row] as u32;
    let mut classes = Vec::new();
    for tied in found.chunk_by(|a, b| a.distance == b.distance) {
        let distance = tied[0].distance;
        if let [alone] = tied {
            out.push(Ballot { distance, class: class_of(alone), count: 1 });
            continue;
        }
        classes.clear();
        classes.extend(tied.iter().map(class_of));
        classes.sort_unstable();
        let runs = classes.chunk_by(PartialEq::eq);
        out.extend(runs.map(|run| Ballot { distance, class: run[0], count: run.len() as u32 }));
    }
}

/// One query's votes, counted for a k that may only grow.
pub(super) struct Tally<'a> {
    unopened: &'a [Ballot],
    weights: Weights,
    class_weights: &'a [f64],
    nearest: f64,
    votes: Vec<Votes>,
    /// The neighbours nearer than the k-th, those that tie with it, and k.
    n_nearer: usize,
    n_tied: usize,
    k: usize,
}

struct Votes {
    class: usize,
    nearer: f64,
    tied: f64,
}

impl<'a> Tally<'a> {
    pub(super) fn new(ballots: &'a [Ballot], weights: Weights, class_weights: &'a [f64]) -> Self {
        let (nearest, votes) = (ballots[0].distance, Vec::new());
        Self {
            unopened: ballots,
            weights,
            class_weights,
            nearest,
            votes,
            n_nearer: 0,
            n_tied: 0,
            k: 0,
        }
    }

    /// The ballots must hold at least `k` neighbours.
    pub(super) fn count_to(&mut self, k: usize) {
        self.k = k;
        while self.n_nearer + self.n_tied < k {
            self.n_nearer += std::mem::take(&mut self.n_tied);
            self.votes.iter_mut().for_each(|votes| votes.nearer += std::mem::take(&mut votes.tied));
            let distance = self.unopened[0].distance;
            // Relative to the nearest, inverse distances cannot overflow, and a match silences the rest.
            let weight = match self.weights {
                Weights::Distance if distance > self.nearest => self.nearest / distance,
                _ => 1.0,
            };
            while let [ballot, rest @ ..] = self.unopened
                && ballot.distance == distance
            {
                let (class, tied) = (ballot.class as usize, weight * f64::from(ballot.count));
                match self.votes.iter_mut().find(|votes| votes.class == class) {
                    Some(votes) => votes.tied = tied,
                    None => self.votes.push(Votes { class, nearer: 0.0, tied }),
                }
                self.n_tied += ballot.count as usize;
                self.unopened = rest;
            }
        }
    }

    /// The share of each class that has a ballot.
    fn shares(&self) -> impl Iterator<Item = (usize, f64)> {
        // Scaled by the number of tied rows, equal votes stay whole and so tie exactly.
        let (whole, part) = (self.n_tied as f64, (self.k - self.n_nearer) as f64);
        let weigh = move |votes: &Votes| {
            (votes.nearer * whole + votes.tied * part) * self.class_weights[votes.class]
        };
        let total: f64 = self.votes.iter().map(weigh).sum();
        self.votes.iter().map(move |votes| (votes.class, weigh(votes) / total))
    }

    /// `zeros` has one place per class.
    pub(super) fn write_shares(&self, zeros: &mut [f64]) {
        self.shares().for_each(|(class, share)| zeros[class] = share);
    }

    pub(super) fn leader(&self) -> usize {
        if let [unopposed] = &self.votes[..] {
            return unopposed.class;
        }
        let best = self.shares().max_by(|a, b| a.1.total_cmp(&b.1).then(b.0.cmp(&a.0)));
        best.map_or(0, |(class, _)| class)
    }
}
