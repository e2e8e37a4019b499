//! Packed rows of yes, no and missing.

use std::borrow::Cow;
use std::fmt;

use etalon_core::{Error, Result, Samples};

/// Packed rows of yes/no answers, some of which may be missing.
///
/// In the formulas yes is +1, no is −1 and a missing answer is 0. As [`Samples`] they are 1, 0
/// and 0.5.
#[derive(Clone, PartialEq, Eq)]
pub struct BitRows<'a> {
    yes: Cow<'a, [u64]>,
    /// Empty if no answer is missing. A missing answer has no bit in `yes`.
    missing: Vec<u64>,
    n_features: usize,
}

impl<'a> BitRows<'a> {
    /// Borrows rows that came from [`Samples::from_bits`], and packs others.
    ///
    /// # Errors
    /// If a value is not 0, 1 or 0.5.
    pub fn from_samples(x: Samples<'a>) -> Result<Self> {
        if let Some(words) = x.as_bits() {
            return Ok(Self { yes: words.into(), missing: Vec::new(), n_features: x.n_features() });
        }
        let (mut rows, mut scratch) = (Builder::new(x.n_rows(), x.n_features()), Vec::new());
        for row in 0..x.n_rows() {
            for (column, &value) in x.row(row, &mut scratch).iter().enumerate() {
                if ![0.0, 0.5, 1.0].contains(&value) {
                    let problem = format!("an answer is 0, 1 or 0.5 for missing, not {value}");
                    return Err(Error::Cell { row, column, problem });
                }
                rows.set(row, column, (value != 0.5).then_some(value == 1.0));
            }
        }
        Ok(rows.finish())
    }

    /// Reads rows such as `"110 0?1"`: parted by white space, with `?` for a missing answer.
    ///
    /// # Errors
    /// If there is no row, the rows differ in length, or a character is not `0`, `1` or `?`.
    pub fn parse(text: &str) -> Result<Self> {
        let lines = Vec::from_iter(text.split_whitespace());
        let n_features = lines.first().ok_or(Error::Empty("rows"))?.chars().count();
        for line in &lines {
            Error::check_count("features", n_features, line.chars().count())?;
        }
        let mut rows = Builder::new(lines.len(), n_features);
        for (row, line) in lines.iter().enumerate() {
            for (column, letter) in line.chars().enumerate() {
                if !"01?".contains(letter) {
                    let problem = format!("an answer is 0, 1 or ?, not {letter:?}");
                    return Err(Error::Cell { row, column, problem });
                }
                rows.set(row, column, (letter != '?').then_some(letter == '1'));
            }
        }
        Ok(rows.finish())
    }

    /// The number of rows.
    pub fn n_rows(&self) -> usize {
        self.yes.len() / self.stride()
    }

    /// The number of features in each row.
    pub fn n_features(&self) -> usize {
        self.n_features
    }

    /// Whether no answer is missing.
    pub fn is_complete(&self) -> bool {
        self.missing.is_empty()
    }

    /// One answer, or `None` if it is missing.
    ///
    /// # Panics
    /// Like slice indexing, if the row or the feature is out of range.
    #[inline]
    pub fn get(&self, row: usize, feature: usize) -> Option<bool> {
        assert!(feature < self.n_features, "the feature is out of range");
        let sign = self.sign(row, feature);
        (sign != 0).then_some(sign > 0)
    }

    /// Copies the given rows, in the given order.
    ///
    /// # Panics
    /// Like slice indexing, if a row is out of range.
    pub fn select(&self, rows: &[usize]) -> BitRows<'static> {
        let mut picked = Builder { yes: vec![], missing: vec![], n_features: self.n_features };
        for &row in rows {
            let (yes, missing) = self.words(row);
            picked.yes.extend_from_slice(yes);
            picked.missing.extend_from_slice(missing);
        }
        picked.finish()
    }

    /// Copies the given features, in the given order.
    ///
    /// # Errors
    /// If there are none, or one is out of range.
    pub fn select_features(&self, features: &[usize]) -> Result<BitRows<'static>> {
        check_selection(features, self.n_features)?;
        let mut picked = Builder::new(self.n_rows(), features.len());
        for row in 0..self.n_rows() {
            for (column, &feature) in features.iter().enumerate() {
                picked.set(row, column, self.get(row, feature));
            }
        }
        Ok(picked.finish())
    }

    /// The words in a row.
    #[inline(always)]
    pub(crate) fn stride(&self) -> usize {
        self.n_features.div_ceil(64)
    }

    /// The bits of all yes answers, and of all missing ones if there are any.
    #[inline(always)]
    pub(crate) fn layers(&self) -> (&[u64], Option<&[u64]>) {
        (&self.yes, (!self.is_complete()).then_some(&self.missing))
    }

    /// One row's yes bits and missing bits. The latter are empty in a complete table.
    #[inline]
    pub(crate) fn words(&self, row: usize) -> (&[u64], &[u64]) {
        let span = row * self.stride()..(row + 1) * self.stride();
        (&self.yes[span.clone()], self.missing.get(span).unwrap_or_default())
    }

    /// An answer as +1, −1 or 0.
    #[inline]
    pub(crate) fn sign(&self, row: usize, feature: usize) -> i64 {
        let at = row * self.stride() + feature / 64;
        let bit = |word: &u64| (word >> (feature % 64) & 1) as i64;
        2 * bit(&self.yes[at]) + self.missing.get(at).map_or(0, bit) - 1
    }

    pub(crate) fn signs(&self, row: usize) -> impl Iterator<Item = i64> {
        (0..self.n_features).map(move |feature| self.sign(row, feature))
    }

    pub(crate) fn n_answered(&self, row: usize) -> usize {
        self.n_features - self.words(row).1.iter().map(|w| w.count_ones() as usize).sum::<usize>()
    }

    pub(crate) fn check_training(&self, n_labels: usize) -> Result<()> {
        Samples::from_bits(&self.yes, self.n_features)?.check_training(n_labels)
    }

    pub(crate) fn check_complete(&self, purpose: &str) -> Result<()> {
        if self.is_complete() {
            return Ok(());
        }
        Err(Error::Data(format!("{purpose} takes rows without missing answers")))
    }
}

pub(crate) fn check_selection(features: &[usize], n_features: usize) -> Result<()> {
    match features.iter().max() {
        None => Err(Error::Empty("features")),
        Some(&last) if last < n_features => Ok(()),
        Some(last) => Err(Error::parameter("a feature", format_args!("below {n_features}"), last)),
    }
}

impl fmt::Debug for BitRows<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "BitRows({} x {})", self.n_rows(), self.n_features)
    }
}

/// Rows that start as all no. Each answer is set at most once.
pub(crate) struct Builder {
    yes: Vec<u64>,
    missing: Vec<u64>,
    n_features: usize,
}

impl Builder {
    pub(crate) fn new(n_rows: usize, n_features: usize) -> Self {
        let len = n_rows * n_features.div_ceil(64);
        Self { yes: vec![0; len], missing: vec![0; len], n_features }
    }

    #[inline]
    pub(crate) fn set(&mut self, row: usize, feature: usize, answer: Option<bool>) {
        let (at, bit) = (row * self.n_features.div_ceil(64) + feature / 64, feature % 64);
        match answer {
            Some(yes) => self.yes[at] |= u64::from(yes) << bit,
            None => self.missing[at] |= 1 << bit,
        }
    }

    pub(crate) fn finish(self) -> BitRows<'static> {
        let missing =
            if self.missing.iter().any(|&word| word != 0) { self.missing } else { vec![] };
        BitRows { yes: self.yes.into(), missing, n_features: self.n_features }
    }
}
