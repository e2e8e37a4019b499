//! Finding rows whose features are all equal.

use std::hash::{Hash, Hasher};

use crate::{Samples, sample_rows};

/// One row, as a key that equals another row's when their values do.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct RowKey<'a>(Samples<'a>);

impl<'a> RowKey<'a> {
    /// The key of one row.
    ///
    /// # Panics
    /// Like slice indexing, if the row is out of range.
    pub fn new(x: Samples<'a>, row: usize) -> Self {
        Self(x.slice(row..row + 1))
    }
}

// Samples hold no NaN.
impl Eq for RowKey<'_> {}

impl Hash for RowKey<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        let mut scratch = Vec::new();
        // A hasher is slow by the word, so each run is mixed into one first.
        for run in self.0.values(&mut scratch).chunks(32) {
            // Adding 0 turns -0 into the 0 that it equals.
            let words = run.iter().map(|value| (value + 0.0).to_bits());
            let mix = |sum: u64, word: u64| {
                (sum ^ word).rotate_left(23).wrapping_mul(0x9E37_79B9_7F4A_7C15)
            };
            state.write_u64(words.fold(0, mix));
        }
    }
}

/// Rows sorted into kinds, so that work on one row of each can serve its copies.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Copies {
    /// The first row of each kind, ascending.
    pub firsts: Vec<usize>,
    /// Each row's kind, as a position in `firsts`.
    pub kinds: Vec<usize>,
}

impl Copies {
    /// Rows are of one kind if their keys are equal.
    pub fn find<K: Hash + Eq>(n_rows: usize, key: impl Fn(usize) -> K) -> Self {
        let (mut known, mut firsts) = (foldhash::HashMap::default(), Vec::new());
        let kind = |row: usize| {
            let kind = *known.entry(key(row)).or_insert(firsts.len());
            firsts.extend((kind == firsts.len()).then_some(row));
            kind
        };
        Self { kinds: (0..n_rows).map(kind).collect(), firsts }
    }

    /// As [`Copies::find`], if there are thousands of rows and a sample shows that a row has about
    /// eight copies or more. Otherwise finding them would cost more than it saves.
    pub fn if_many<K: Hash + Eq>(n_rows: usize, key: impl Fn(usize) -> K) -> Option<Self> {
        let sample = sample_rows(n_rows, if n_rows < 2000 { 0 } else { 2 * n_rows.isqrt() }, 0);
        // Each copy that a row has makes about two repeats in a sample of this size.
        let n_repeats = sample.len() - Self::find(sample.len(), |at| key(sample[at])).firsts.len();
        (n_repeats >= 16).then(|| Self::find(n_rows, key))
    }

    /// The rows of each kind, ascending.
    pub fn rows_by_kind(&self) -> Vec<Vec<usize>> {
        let mut rows = vec![Vec::new(); self.firsts.len()];
        self.kinds.iter().enumerate().for_each(|(row, &kind)| rows[kind].push(row));
        rows
    }
}
