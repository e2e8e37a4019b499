//! Checks and row operations that the rest of the crate shares.

use etalon_core::{Error, Groups, Labels, Result, Scores, argmax};
use rayon::prelude::*;

/// The rows in one parallel task. It depends on the data alone, so sums keep their order.
pub(crate) fn block_rows(n_classes: usize) -> usize {
    (16_384 / n_classes).max(64)
}

/// Checks that there are rows, and one label of the same classes for each.
pub(crate) fn check_labelled(scores: &Scores, labels: &Labels) -> Result<()> {
    if scores.n_rows() == 0 {
        return Err(Error::Empty("held-out rows"));
    }
    Error::check_count("labels", scores.n_rows(), labels.n_rows())?;
    Error::check_count("classes", labels.n_classes(), scores.n_classes())
}

pub(crate) fn check_groups(groups: Option<&Groups>, n_rows: usize) -> Result<()> {
    groups.map_or(Ok(()), |groups| Error::check_count("group ids", n_rows, groups.ids().len()))
}

/// Checks that `value` is strictly between 0 and 1.
pub(crate) fn check_fraction(name: &'static str, value: f64) -> Result<()> {
    if value > 0.0 && value < 1.0 {
        Ok(())
    } else {
        Err(Error::parameter(name, "above 0 and below 1", value))
    }
}

/// Whether `row` is a distribution, allowing for another program's rounding.
#[inline]
fn is_distribution(row: &[f64]) -> bool {
    let (sum, signs) = row.iter().fold((0.0, true), |(sum, ok), &p| (sum + p, ok & (p >= 0.0)));
    signs && (sum - 1.0).abs() <= 0.02
}

/// Checks that every row is a distribution.
pub(crate) fn check_probabilities(probabilities: &Scores) -> Result<()> {
    let invalid = par_rows(probabilities).filter(|(_, row)| !is_distribution(row));
    match invalid.map(|(at, _)| at).min() {
        None => Ok(()),
        Some(row) => Err(Error::Data(format!(
            "row {row} does not hold probabilities, which are at least 0 and sum to 1"
        ))),
    }
}

/// Each row with its position, in parallel.
pub(crate) fn par_rows(scores: &Scores) -> impl IndexedParallelIterator<Item = (usize, &[f64])> {
    let n_classes = scores.n_classes();
    scores.values().par_chunks(n_classes).with_min_len(block_rows(n_classes)).enumerate()
}

/// What `map` makes of each row and its position.
pub(crate) fn map_rows<T: Send>(
    scores: &Scores,
    map: impl Fn(usize, &[f64]) -> T + Sync,
) -> Vec<T> {
    par_rows(scores).map(|(at, row)| map(at, row)).collect()
}

/// The softmax of the logits that `write` gives each row. It gets zeros to write over, and as
/// much room again for its own use.
pub(crate) fn softmax_rows(
    n_rows: usize,
    n_classes: usize,
    write: impl Fn(usize, &mut [f64], &mut [f64]) + Sync,
) -> Result<Scores> {
    let mut values = vec![0.0; n_rows * n_classes];
    let rows = values.par_chunks_mut(n_classes).with_min_len(block_rows(n_classes));
    let scratch = || vec![0.0; n_classes];
    rows.enumerate().for_each_init(scratch, |scratch, (row, logits)| {
        write(row, logits, scratch);
        softmax(logits);
    });
    Scores::from_rows(values, n_classes)
}

/// Turns logits into probabilities, and returns the logarithm of their normaliser.
#[inline]
pub(crate) fn softmax(logits: &mut [f64]) -> f64 {
    let top = largest(logits);
    let mut sum = 0.0;
    // Equal neighbours are common (classes without votes), and `exp` is most of the cost.
    let mut last = (top, 1.0);
    for logit in logits.iter_mut() {
        if *logit != last.0 {
            last = (*logit, (*logit - top).max(-700.0).exp());
        }
        *logit = last.1;
        sum += last.1;
    }
    let share = sum.recip();
    logits.iter_mut().for_each(|p| *p *= share);
    top + sum.ln()
}

#[inline]
pub(crate) fn largest(values: &[f64]) -> f64 {
    values.iter().fold(f64::NEG_INFINITY, |top, &value| if value > top { value } else { top })
}

/// A row's highest probability, and whether that is of the wrong class. Answers are ordered by
/// confidence, and packed into one integer because that sorts fastest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Answer(u64);

impl Answer {
    #[inline]
    pub(crate) fn new(probabilities: &[f64], label: usize) -> Self {
        let predicted = argmax(probabilities);
        Self::pack(probabilities[predicted], predicted != label)
    }

    #[inline]
    pub(crate) fn pack(confidence: f64, wrong: bool) -> Self {
        Self(confidence.to_bits() << 1 | u64::from(wrong))
    }

    #[inline]
    pub(crate) fn confidence(self) -> f64 {
        f64::from_bits(self.0 >> 1)
    }

    #[inline]
    pub(crate) fn is_wrong(self) -> bool {
        self.0 & 1 == 1
    }
}
