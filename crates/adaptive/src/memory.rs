//! The stored rows with their trust vector, and which of them is next to leave.

use std::collections::BTreeSet;

use etalon_core::{Error, Labels, OwnedSamples, Result, Samples};
use etalon_metrics::RowSet;

use crate::{Guards, Window};

/// Within this size and its inverse, no square or ratio of squares leaves the range of `f64`.
pub(crate) const LARGEST: f64 = 1e50;

/// Why a call below the public ones cannot fail.
pub(crate) const CHECKED: &str = "rows and classes are checked on arrival";

/// Where a stored row's class came from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum Origin {
    /// A label given to `fit`.
    Fitted,
    /// A label given since.
    Labelled,
    /// The classifier's own answer.
    Admitted,
}

/// All that is stored of a row but its features.
#[derive(Debug, Clone, Copy, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct Entry {
    /// The fitted rows count from 0, and the rows of the stream go on from there.
    pub id: u64,
    /// Its class.
    pub class: usize,
    /// In (0, 1]: 1 for a true label, else the trust of the answer that admitted it.
    pub trust: f64,
    /// Where the class came from.
    pub origin: Origin,
}

/// The ids and positions of one class's rows of one origin, oldest first.
type Queue = BTreeSet<(u64, usize)>;

/// The rows that a stream holds now. Every class has at least one.
///
/// A row's position is its place in [`Memory::entries`] and [`Memory::rows`]. A new row takes the
/// last position, and the last row takes the position of one that leaves.
#[derive(Debug, Clone)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(try_from = "Saved", into = "Saved"))]
pub struct Memory {
    guards: Guards,
    fitted_counts: Vec<usize>,
    rows: RowSet,
    entries: Vec<Entry>,
    /// By class, then by origin.
    queues: Vec<[Queue; 3]>,
}

#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
struct Saved {
    guards: Guards,
    fitted_counts: Vec<usize>,
    rows: OwnedSamples,
    entries: Vec<Entry>,
}

impl TryFrom<Saved> for Memory {
    type Error = Error;

    fn try_from(Saved { guards, fitted_counts, rows, entries }: Saved) -> Result<Self> {
        guards.check()?;
        let (x, n_classes) = (rows.view(), fitted_counts.len());
        x.check_training(entries.len())?;
        if n_classes < 2 {
            return Err(Error::parameter("the number of classes", "at least 2", n_classes));
        }
        let counts = labels_of(&entries, n_classes)?.counts();
        if let Some(class) = (0..n_classes).find(|&c| counts[c] == 0 || fitted_counts[c] == 0) {
            return Err(Error::Data(format!("class {class} has no labelled rows")));
        }
        let mut memory = Self {
            guards,
            fitted_counts,
            rows: RowSet::new(x.n_features()),
            entries: Vec::with_capacity(entries.len()),
            queues: vec![Default::default(); n_classes],
        };
        let (mut ids, mut scratch) = (BTreeSet::new(), Vec::new());
        for (position, entry) in entries.into_iter().enumerate() {
            if !(entry.trust > 0.0 && entry.trust <= 1.0 && ids.insert(entry.id)) {
                let id = entry.id;
                return Err(Error::Data(format!("row {id} repeats or has an impossible trust")));
            }
            let row = x.row(position, &mut scratch);
            check_values(row, position)?;
            memory.push(entry, row);
        }
        Ok(memory)
    }
}

impl From<Memory> for Saved {
    fn from(memory: Memory) -> Self {
        let rows = memory.samples();
        let Memory { guards, fitted_counts, entries, .. } = memory;
        Self { guards, fitted_counts, rows, entries }
    }
}

impl Memory {
    pub(crate) fn new(x: Samples<'_>, labels: &Labels, guards: Guards) -> Result<Self> {
        let entry = |(&class, id)| Entry { id, class, trust: 1.0, origin: Origin::Fitted };
        let entries = labels.ids().iter().zip(0..).map(entry).collect();
        let (fitted_counts, rows) = (labels.counts(), x.to_owned_samples());
        let memory = Self::try_from(Saved { guards, fitted_counts, rows, entries })?;
        let differences = (1..x.n_rows()).flat_map(|i| memory.rows.row(i).zip(memory.rows.row(0)));
        let spread = differences.map(|(a, b)| (a - b).abs()).fold(0.0, f64::max);
        if spread > 0.0 && spread < 1.0 / LARGEST {
            let problem = format!("the rows differ by only {spread:e}; standardise the features");
            return Err(Error::Data(problem));
        }
        Ok(memory)
    }

    /// The limits that apply.
    pub fn guards(&self) -> &Guards {
        &self.guards
    }

    /// The number of features in each row.
    pub fn n_features(&self) -> usize {
        self.rows.row(0).len()
    }

    /// The number of classes.
    pub fn n_classes(&self) -> usize {
        self.queues.len()
    }

    /// Each row's id, class, trust and origin, by position. The trusts are the trust vector.
    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    /// Each row's features, by position, and the distances to them.
    pub fn rows(&self) -> &RowSet {
        &self.rows
    }

    /// The position of the row with this id, if it is stored.
    pub fn position(&self, id: u64) -> Option<usize> {
        let find = |queue: &Queue| queue.range((id, 0)..=(id, usize::MAX)).next().copied();
        self.queues.iter().flatten().find_map(find).map(|(_, position)| position)
    }

    /// What a row weighs apart from its trust: [`Guards::admitted_weight`] if admitted, else 1.
    #[inline]
    pub fn weight(&self, entry: &Entry) -> f64 {
        [1.0, 1.0, self.guards.admitted_weight][entry.origin as usize]
    }

    /// The factor on the distance to a row: [`Guards::stretch`] if admitted, else 1.
    #[inline]
    pub fn stretch(&self, entry: &Entry) -> f64 {
        [1.0, 1.0, self.guards.stretch][entry.origin as usize]
    }

    /// A copy of the rows, by position, to fit a batch classifier on.
    pub fn samples(&self) -> OwnedSamples {
        samples(&self.rows)
    }

    /// The classes of [`Memory::samples`].
    pub fn labels(&self) -> Labels {
        labels_of(&self.entries, self.n_classes()).expect(CHECKED)
    }

    pub(crate) fn row(&self, position: usize) -> Vec<f64> {
        self.rows.row(position).collect()
    }

    pub(crate) fn distances(&self, row: &[f64]) -> Vec<f64> {
        distances(&self.rows, row)
    }

    /// The number of rows that `fit` was given.
    pub(crate) fn n_fitted(&self) -> u64 {
        self.fitted_counts.iter().fold(0, |sum: u64, &count| sum.saturating_add(count as u64))
    }

    pub(crate) fn class_size(&self, class: usize) -> usize {
        self.queues[class].iter().map(Queue::len).sum()
    }

    pub(crate) fn positions_in(&self, class: usize) -> impl Iterator<Item = usize> {
        self.queues[class].iter().flatten().map(|&(_, position)| position)
    }

    pub(crate) fn push(&mut self, entry: Entry, row: &[f64]) {
        let position = self.entries.len();
        self.queue(&entry).insert((entry.id, position));
        self.entries.push(entry);
        self.rows.push(row).expect(CHECKED);
    }

    pub(crate) fn swap_remove(&mut self, position: usize) -> Entry {
        let entry = self.entries.swap_remove(position);
        self.rows.swap_remove(position);
        self.queue(&entry).remove(&(entry.id, position));
        let last = self.entries.len();
        if let Some(&moved) = self.entries.get(position) {
            let queue = self.queue(&moved);
            queue.remove(&(moved.id, last));
            queue.insert((moved.id, position));
        }
        entry
    }

    fn queue(&mut self, entry: &Entry) -> &mut Queue {
        &mut self.queues[entry.class][entry.origin as usize]
    }

    /// The position of a row that must leave for the windows of `class` to hold.
    pub(crate) fn surplus(&self, class: usize) -> Option<usize> {
        let all @ [_, labelled, admitted] = &self.queues[class];
        let oldest_beyond = |queues: &[&Queue], limit: usize| {
            let len: usize = queues.iter().map(|queue| queue.len()).sum();
            let firsts = queues.iter().filter(|_| len > limit).filter_map(|queue| queue.first());
            firsts.min().map(|&(_, position)| position)
        };
        let label_window = self.guards.label_window.unwrap_or(usize::MAX);
        oldest_beyond(&[labelled], label_window).or_else(|| match self.guards.window {
            Window::AdmittedPerFitted(times) => {
                oldest_beyond(&[admitted], times.saturating_mul(self.fitted_counts[class]))
            }
            Window::Admitted(limit) => oldest_beyond(&[admitted], limit),
            Window::AllRows(limit) => oldest_beyond(&all.each_ref(), limit),
            Window::Unbounded => None,
        })
    }
}

pub(crate) fn distances(rows: &RowSet, row: &[f64]) -> Vec<f64> {
    let mut distances = Vec::new();
    rows.distances(row, &mut distances).expect(CHECKED);
    distances
}

pub(crate) fn samples(rows: &RowSet) -> OwnedSamples {
    let values = (0..rows.len()).flat_map(|position| rows.row(position));
    OwnedSamples::from_rows(values.collect(), rows.row(0).len()).expect(CHECKED)
}

fn labels_of(entries: &[Entry], n_classes: usize) -> Result<Labels> {
    Labels::new(Vec::from_iter(entries.iter().map(|entry| entry.class)), n_classes)
}

/// Refuses values that are not finite or too large to square. `row` is for the message.
pub(crate) fn check_values(values: &[f64], row: usize) -> Result<()> {
    let usable = |value: &&f64| value.abs() <= LARGEST;
    // Without an early exit the common case vectorises.
    if values.iter().fold(true, |all, value| all & usable(&value)) {
        return Ok(());
    }
    let column = values.iter().take_while(usable).count();
    let problem =
        format!("{:e} is not a number between -{LARGEST:e} and {LARGEST:e}", values[column]);
    Err(Error::Cell { row, column, problem })
}
