//! Balls around the stored rows, each reaching halfway to the nearest row of another class.

use etalon_core::{Error, Groups, Labels, Progress, Result, Samples};
use etalon_metrics::{Index, Metric, Neighbour};

use super::{highest, score_by_gap};
use crate::{Entry, Memory, Rule};

#[derive(Debug, Clone)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Etalons {
    /// By position.
    balls: Vec<Ball>,
}

#[derive(Debug, Clone, Copy)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
struct Ball {
    radius: f64,
    /// The id of the row that limits the radius. Of equals it is the newest, the last to expire.
    limited_by: u64,
}

impl Ball {
    /// The ball of a row of `class` that is at `distances` from the stored rows.
    fn new(memory: &Memory, class: usize, distances: &[f64]) -> Self {
        let mut ball = Self { radius: f64::INFINITY, limited_by: 0 };
        for (other, &distance) in memory.entries().iter().zip(distances) {
            ball.limit(class, other, distance);
        }
        ball
    }

    fn around(memory: &Memory, position: usize) -> Self {
        Self::new(
            memory,
            memory.entries()[position].class,
            &memory.distances(&memory.row(position)),
        )
    }

    #[inline]
    fn limit(&mut self, class: usize, other: &Entry, distance: f64) {
        let radius = distance / 2.0;
        let tighter = radius <= self.radius && (radius < self.radius || other.id > self.limited_by);
        if tighter && other.class != class {
            *self = Self { radius, limited_by: other.id };
        }
    }
}

impl Etalons {
    /// The rows have the ids 0, 1, ...
    pub(crate) fn new(x: Samples<'_>, labels: &Labels, progress: &Progress) -> Result<Self> {
        // Of equals a search finds the first, so the newest go first.
        let order = Vec::from_iter((0..x.n_rows()).rev());
        let index = Index::owning(x.select(&order), &Metric::Euclidean)?.progress(progress.clone());
        let nearest = index.nearest_held_out(1, Some(&Groups::new(labels.select(&order).ids())))?;
        let ball = |&at: &usize| {
            let Neighbour { row, distance } = nearest.row(at)[0];
            Ball { radius: distance / 2.0, limited_by: order[row] as u64 }
        };
        Ok(Self { balls: order.iter().map(ball).collect() })
    }
}

impl Rule for Etalons {
    fn score(&self, memory: &Memory, row: &[f64], scores: &mut [f64]) -> Result<f64> {
        let distances = memory.distances(row);
        let rows = || memory.entries().iter().zip(&self.balls).zip(&distances);
        for ((entry, ball), &distance) in rows() {
            if distance < ball.radius {
                scores[entry.class] = scores[entry.class].max(1.0 - distance / ball.radius);
            }
        }
        let trust = highest(scores);
        if trust == 0.0 {
            let gaps = rows().map(|((entry, ball), d)| memory.stretch(entry) * d - ball.radius);
            score_by_gap(memory, gaps, scores);
        }
        Ok(trust)
    }

    fn inserted(&mut self, memory: &Memory, entry: &Entry, row: &[f64]) {
        let distances = memory.distances(row);
        for ((ball, centre), &distance) in
            self.balls.iter_mut().zip(memory.entries()).zip(&distances)
        {
            ball.limit(centre.class, entry, distance);
        }
        self.balls.push(Ball::new(memory, entry.class, &distances));
    }

    fn removed(&mut self, memory: &Memory, entry: &Entry, _: &[f64], position: usize) {
        self.balls.swap_remove(position);
        for (position, ball) in self.balls.iter_mut().enumerate() {
            if ball.limited_by == entry.id {
                *ball = Ball::around(memory, position);
            }
        }
    }

    fn check(&self, memory: &Memory) -> Result<()> {
        Error::check_count("balls", memory.entries().len(), self.balls.len())?;
        self.balls.iter().try_for_each(|ball| Error::check_not_negative("a radius", ball.radius))
    }
}
