//! The procedure: answer a row, admit it if the answer is trusted, and evict.

use etalon_core::{Classifier, Error, Result, Samples, Scores, argmax};
use rayon::prelude::*;

use crate::drift::Drift;
use crate::memory::check_values;
use crate::{BuiltIn, Entry, Memory, Method, Origin, Rule};

/// What a stream makes of one row.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Answer {
    /// The highest-scoring class; the lowest of equals.
    pub class: usize,
    /// From 0 to 1: how firmly the stored rows support the class. It is no probability, and the
    /// trusts of two methods do not compare.
    pub trust: f64,
    /// Each class's score, as its [`Method`] defines it.
    pub scores: Vec<f64>,
}

/// A row of the stream, as it was answered before anything was learned from it.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Observation {
    /// The name of the row for [`Stream::label`] and [`Stream::retract`].
    pub id: u64,
    /// The answer.
    pub answer: Answer,
    /// Whether the row was stored on the strength of that answer.
    pub admitted: bool,
}

/// What has happened since fitting. Evictions and retractions take nothing off these counts.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct Counts {
    /// The rows given to [`Stream::observe`] and [`Stream::learn`].
    pub seen: u64,
    /// The rows that [`Stream::observe`] admitted.
    pub admitted: u64,
    /// The true labels given to [`Stream::learn`] and [`Stream::label`].
    pub labelled: u64,
}

/// A fitted classifier that goes on learning, row by row.
///
/// A call that returns an error changes nothing. Saving, loading and going on gives the same bits
/// as never stopping. As a [`Classifier`] it scores batches and learns nothing from them.
#[derive(Debug, Clone)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(try_from = "Unchecked<R>"))]
#[cfg_attr(feature = "serde", serde(bound(deserialize = "R: Rule + serde::Deserialize<'de>")))]
pub struct Stream<R = BuiltIn> {
    memory: Memory,
    rule: R,
    counts: Counts,
    drift: Drift,
}

#[cfg(feature = "serde")]
#[derive(serde::Deserialize)]
struct Unchecked<R> {
    memory: Memory,
    rule: R,
    counts: Counts,
    drift: Drift,
}

#[cfg(feature = "serde")]
impl<R: Rule> TryFrom<Unchecked<R>> for Stream<R> {
    type Error = Error;

    fn try_from(Unchecked { memory, rule, counts, drift }: Unchecked<R>) -> Result<Self> {
        rule.check(&memory)?;
        Error::check_count("features", memory.n_features(), drift.n_features())?;
        let totals = [memory.n_fitted(), counts.seen, counts.admitted, counts.labelled];
        let stream = Self { memory, rule, counts, drift };
        if totals.iter().any(|&total| total > u64::MAX / 4)
            || stream.memory.entries().iter().any(|entry| entry.id >= stream.next_id())
        {
            return Err(Error::Data("the counts do not agree with the stored rows".into()));
        }
        Ok(stream)
    }
}

impl Stream {
    /// The decision rule.
    pub fn method(&self) -> Method {
        self.rule.method()
    }
}

impl<R: Rule> Stream<R> {
    pub(crate) fn new(fitted: Samples<'_>, memory: Memory, rule: R) -> Result<Self> {
        rule.check(&memory)?;
        Ok(Self { drift: Drift::new(fitted)?, counts: Counts::default(), memory, rule })
    }

    /// Answers a row and learns nothing.
    ///
    /// # Errors
    /// If the row has the wrong length, or a value that is not finite or is beyond 1e50.
    pub fn classify(&self, row: &[f64]) -> Result<Answer> {
        self.check_row(row)?;
        let mut scores = vec![0.0; self.memory.n_classes()];
        let trust = self.rule.score(&self.memory, row, &mut scores)?;
        if !((0.0..=1.0).contains(&trust) && scores.iter().all(|score| score.is_finite())) {
            let problem = "the rule gave a trust outside [0, 1] or a score that is not finite";
            return Err(Error::Data(problem.into()));
        }
        Ok(Answer { class: argmax(&scores), trust, scores })
    }

    /// Answers the next row, and admits it with that class and trust if the trust is high enough.
    ///
    /// # Errors
    /// As [`Stream::classify`].
    pub fn observe(&mut self, row: &[f64]) -> Result<Observation> {
        let (id, answer) = self.arrive(row)?;
        let Answer { class, trust, .. } = answer;
        let admitted = trust >= self.memory.guards().min_trust && trust > 0.0;
        if admitted {
            self.counts.admitted += 1;
            self.store(Entry { id, class, trust, origin: Origin::Admitted }, row, None);
        }
        Ok(Observation { id, answer, admitted })
    }

    /// Answers the next row without looking at `class`, then stores it with that true class.
    ///
    /// # Errors
    /// As [`Stream::classify`], and if there is no such class.
    pub fn learn(&mut self, row: &[f64], class: usize) -> Result<Observation> {
        self.check_class(class)?;
        let (id, answer) = self.arrive(row)?;
        self.counts.labelled += 1;
        self.store(Entry { id, class, trust: 1.0, origin: Origin::Labelled }, row, None);
        Ok(Observation { id, answer, admitted: false })
    }

    /// Stores an earlier row with its true class, in place of whatever is stored under its id.
    /// The caller passes the row again because it may have been refused or evicted.
    ///
    /// The row keeps its age: if it is older than all of a full window, it leaves at once.
    ///
    /// # Errors
    /// As [`Stream::learn`]; if no row has had this id; and if a class would lose its last row.
    pub fn label(&mut self, id: u64, row: &[f64], class: usize) -> Result<()> {
        self.check_row(row)?;
        self.check_class(class)?;
        if id >= self.next_id() {
            return Err(Error::parameter("id", format_args!("below {}", self.next_id()), id));
        }
        let replaced = self.memory.position(id);
        if let Some(position) = replaced.filter(|&at| self.memory.entries()[at].class != class) {
            self.check_removable(position)?;
        }
        let origin = if id < self.memory.n_fitted() { Origin::Fitted } else { Origin::Labelled };
        self.counts.labelled += 1;
        self.store(Entry { id, class, trust: 1.0, origin }, row, replaced);
        Ok(())
    }

    /// Removes a row, and returns whether it was stored.
    ///
    /// Rows that it evicted do not return, and rows that it helped to admit stay. To undo its
    /// influence, also retract every admitted row with a higher id.
    ///
    /// # Errors
    /// If it is the last row of its class.
    pub fn retract(&mut self, id: u64) -> Result<bool> {
        let Some(position) = self.memory.position(id) else { return Ok(false) };
        self.check_removable(position)?;
        self.remove(position);
        Ok(true)
    }

    /// The stored rows, with their trusts and origins.
    pub fn memory(&self) -> &Memory {
        &self.memory
    }

    /// The rule, as the stored rows have shaped it.
    pub fn rule(&self) -> &R {
        &self.rule
    }

    /// How many rows were seen, admitted and labelled.
    pub fn counts(&self) -> Counts {
        self.counts
    }

    /// If the stream has ever moved away from the fitted rows, the number of rows that had been
    /// seen when that was noticed: a reason to try [`Preset::Tracking`](crate::Preset::Tracking).
    ///
    /// It is noticed when about half of the rows or more lie unusually far from the fitted ones,
    /// which takes at least 84 rows. This is a warning sign with no guarantee: it cannot see
    /// classes that trade places at once, and a stream sorted by class may set it off.
    pub fn moved_away_at(&self) -> Option<u64> {
        self.drift.noticed_at()
    }

    fn next_id(&self) -> u64 {
        self.memory.n_fitted() + self.counts.seen
    }

    fn arrive(&mut self, row: &[f64]) -> Result<(u64, Answer)> {
        let arrived = (self.next_id(), self.classify(row)?);
        self.counts.seen += 1;
        self.drift.watch(row, self.counts.seen);
        Ok(arrived)
    }

    /// The new row goes in first, so that the rule never meets an empty class.
    fn store(&mut self, entry: Entry, row: &[f64], replaced: Option<usize>) {
        self.memory.push(entry, row);
        self.rule.inserted(&self.memory, &entry, row);
        if let Some(position) = replaced {
            self.remove(position);
        }
        while let Some(position) = self.memory.surplus(entry.class) {
            self.remove(position);
        }
    }

    fn remove(&mut self, position: usize) {
        let row = self.memory.row(position);
        let entry = self.memory.swap_remove(position);
        self.rule.removed(&self.memory, &entry, &row, position);
    }

    fn check_row(&self, row: &[f64]) -> Result<()> {
        Error::check_count("features", self.memory.n_features(), row.len())?;
        check_values(row, 0)
    }

    fn check_class(&self, class: usize) -> Result<()> {
        let n_classes = self.memory.n_classes();
        if class >= n_classes {
            return Err(Error::parameter("class", format_args!("below {n_classes}"), class));
        }
        Ok(())
    }

    fn check_removable(&self, position: usize) -> Result<()> {
        let Entry { id, class, .. } = self.memory.entries()[position];
        if self.memory.class_size(class) == 1 {
            return Err(Error::Data(format!("row {id} is the last of class {class}")));
        }
        Ok(())
    }
}

impl<R: Rule> Classifier for Stream<R> {
    fn n_features(&self) -> usize {
        self.memory.n_features()
    }

    fn n_classes(&self) -> usize {
        self.memory.n_classes()
    }

    fn scores(&self, x: Samples<'_>) -> Result<Scores> {
        x.check_features(self.n_features())?;
        let mut scratch = Vec::new();
        (0..x.n_rows()).try_for_each(|i| check_values(x.row(i, &mut scratch), i))?;
        let mut values = vec![0.0; x.n_rows() * self.n_classes()];
        let rows = values.par_chunks_mut(self.n_classes()).with_min_len(16).enumerate();
        rows.try_for_each_init(Vec::new, |scratch, (i, scores)| {
            self.rule.score(&self.memory, x.row(i, scratch), scores).map(drop)
        })?;
        Scores::from_rows(values, self.n_classes())
    }
}
