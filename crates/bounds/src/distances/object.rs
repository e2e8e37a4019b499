//! One object among the classes: its margin, and its stability as a member of any of them.

use etalon_core::Result;

use super::kde_rivals::kde_rivals;
use super::scan::{Answer, Distances};
use super::summary::smallest;
use super::{DistanceLaw, Estimate, Tail};
use crate::{Rival, ln_stability, majority};

/// The margin compares the mean distances to this many rows of each class.
const MARGIN_ROWS: usize = 3;

pub(super) struct Object<'a> {
    /// One for each class that has rows.
    laws: Vec<Option<DistanceLaw<'a>>>,
    finest_length: f64,
}

impl<'a> Object<'a> {
    pub(super) fn new(distances: &'a Distances) -> Self {
        let laws = distances.by_class().map(DistanceLaw::of_checked).collect();
        Self { laws, finest_length: f64::INFINITY }
    }

    /// Wraps a value that was made from this object's margins and stabilities.
    pub(super) fn answer<T>(&self, value: T) -> Answer<T> {
        Answer { value, finest_length: self.finest_length }
    }

    pub(super) fn has_rows_of(&self, class: usize) -> bool {
        self.laws[class].is_some()
    }

    pub(super) fn rivals(&self, class: usize) -> impl Iterator<Item = &DistanceLaw<'a>> + Clone {
        self.laws[..class].iter().chain(&self.laws[class + 1..]).flatten()
    }

    pub(super) fn margin(&mut self, class: usize) -> f64 {
        let Some(own) = self.laws[class].as_ref().map(near_mean) else { return 0.0 };
        let by_least =
            |a: &&DistanceLaw, b: &&DistanceLaw| a.summary.least.total_cmp(&b.summary.least);
        let Some(first) = self.rivals(class).min_by(by_least) else { return 1.0 };
        let mut far = near_mean(first);
        for law in self.rivals(class) {
            if law.summary.least < far && !std::ptr::eq(law, first) {
                far = far.min(near_mean(law));
            }
        }
        self.finest_length = self.finest_length.min(own.max(far));
        if own == far { 0.5 } else { (1.0 + own / far).recip() }
    }

    pub(super) fn ln_stability(&mut self, class: usize, k: usize, model: Tail) -> Result<f64> {
        let needed = majority(k);
        let Some(own) = self.laws[class].as_ref().filter(|own| own.size() >= needed) else {
            return Ok(f64::NEG_INFINITY);
        };
        let t = if needed == 1 {
            own.summary.least
        } else {
            smallest(own.distances, needed)[needed - 1]
        };
        let rivals = if model == Estimate::Kde.into() {
            kde_rivals(self.rivals(class), k, t)?
        } else {
            let rival =
                |law: &DistanceLaw| Ok(Rival { size: law.size(), tail: law.tail(model, t)? });
            self.rivals(class).map(rival).collect::<Result<_>>()?
        };
        let lengths = self.rivals(class).map(|law| law.finest_length(model, t));
        self.finest_length = lengths.fold(self.finest_length, f64::min);
        ln_stability(&rivals, k)
    }
}

fn near_mean(law: &DistanceLaw<'_>) -> f64 {
    let nearest = smallest(law.distances, MARGIN_ROWS);
    let excess = |distance: &f64| (distance - nearest[0]) / nearest.len() as f64;
    nearest[0] + nearest.iter().map(excess).sum::<f64>()
}
