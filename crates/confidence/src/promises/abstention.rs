//! Answering only the rows that are confident enough for a chosen error rate.

use etalon_core::{Groups, Result, Scores, argmax};

use super::{Basis, Promises, check_batch};
use crate::binomial::{at_most, upper_limit};
use crate::probabilities::{Answer, map_rows};

/// The chance that a rule breaks its promise.
const LEVEL: f64 = 0.05;
/// The level is dealt out equally to this many shares of the rows: 5%, 10%, ..
const STAKES: usize = 20;

/// The rows that are more confident than `above`.
#[derive(Debug, Clone, Copy, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(super) struct Step {
    above: f64,
    rows: usize,
    errors: usize,
    /// How many independent rows they are worth.
    trials: f64,
}

/// One step for each whole percent of the rows, rounded up and extended over ties.
pub(super) fn steps(mut answers: Vec<Answer>, groups: Option<&Groups>) -> Vec<Step> {
    let Some(groups) = groups else {
        answers.sort_unstable();
        return cut_into_steps(answers.into_iter().rev().map(|answer| (answer, 0)));
    };
    let mut grouped: Vec<_> = answers.into_iter().zip(groups.ids()).collect();
    grouped.sort_unstable();
    let mut seen = vec![0; groups.n_groups()];
    cut_into_steps(grouped.into_iter().rev().map(|(answer, &group)| {
        seen[group] += 1;
        (answer, seen[group] - 1)
    }))
}

/// Takes answers from the most confident down, each with the number before it from its group.
fn cut_into_steps(answers: impl ExactSizeIterator<Item = (Answer, usize)>) -> Vec<Step> {
    let n_rows = answers.len();
    let (mut steps, mut rows, mut errors, mut squared_sizes) = (Vec::new(), 0, 0, 0);
    let (mut answers, mut next_step) = (answers.peekable(), n_rows.div_ceil(100));
    while let Some((answer, earlier)) = answers.next() {
        rows += 1;
        errors += usize::from(answer.is_wrong());
        squared_sizes += 2 * earlier as u64 + 1;
        let above = answers.peek().map_or(0.0, |next| next.0.confidence());
        if rows >= next_step && above < answer.confidence() {
            let trials = rows as f64 * (rows as f64 / squared_sizes as f64);
            steps.push(Step { above, rows, errors, trials });
            next_step = ((100 * rows / n_rows + 1) * n_rows).div_ceil(100);
        }
    }
    steps
}

#[cfg(feature = "serde")]
pub(super) fn are_sound(steps: &[Step], rows: usize) -> bool {
    let sound = |step: &Step| {
        let counted = step.errors <= step.rows && (0.5..=step.rows as f64).contains(&step.trials);
        counted && (0.0..2.0).contains(&step.above)
    };
    steps.len() <= 100
        && rows.checked_mul(STAKES).is_some()
        && steps.iter().all(sound)
        && steps.is_sorted_by(|a, b| a.rows < b.rows && a.above > b.above)
        && steps.last().is_some_and(|last| last.rows == rows)
}

impl Step {
    fn error(&self) -> f64 {
        self.errors as f64 / self.rows as f64
    }
}

/// The last step that is shown to err at no more than `max_error`, by the fallback procedure.
///
/// Each of the [`STAKES`] shares keeps its part of the level, as under Bonferroni's correction. A
/// step that passes also hands all its level on to the next, and one that fails loses it.
fn widest_passing(steps: &[Step], n_rows: usize, max_error: f64) -> Option<Step> {
    let level_of = |stakes: usize| LEVEL * stakes as f64 / STAKES as f64;
    let (mut widest, mut lost) = (None, 0);
    for step in steps {
        let dealt = STAKES * step.rows / n_rows;
        let chance = |error: f64| at_most(error * step.trials, step.trials, max_error);
        // Too few rows to pass even without an error. That is known before any label is read, so
        // the step can be left untested at no cost.
        if dealt == 0 || chance(0.0) > level_of(dealt) {
            continue;
        }
        if dealt > lost && chance(step.error()) <= level_of(dealt - lost) {
            widest = Some(*step);
        } else {
            lost = dealt;
        }
    }
    widest
}

/// Which rows to answer so that a chosen error rate holds, from [`Promises::abstention`].
///
/// The promise is about the rate among all future answered rows, which must be drawn like the rows
/// that set the rule. It fails for at most 5% of such samples. One batch can err more by chance.
#[derive(Debug, Clone, PartialEq)]
pub struct Abstention {
    max_error: f64,
    basis: Basis,
    grouped: bool,
    n_classes: usize,
    n_rows: usize,
    chosen: Option<Step>,
    least_limit: Option<f64>,
}

impl Abstention {
    pub(super) fn new(promises: &Promises, max_error: f64) -> Self {
        let Promises { basis, rows, groups, ref steps, .. } = *promises;
        let chosen = widest_passing(steps, rows, max_error);
        Self {
            max_error,
            basis,
            grouped: groups.is_some(),
            n_classes: promises.n_classes(),
            n_rows: rows,
            chosen,
            least_limit: chosen.is_none().then(|| attainable_rate(steps, rows)),
        }
    }

    /// The error rate that is promised.
    pub fn max_error(&self) -> f64 {
        self.max_error
    }

    /// Where the rows that set the rule came from.
    pub fn basis(&self) -> Basis {
        self.basis
    }

    /// Whether the promise is proved: its basis is exact and the rows are independent. The test
    /// for groups is cautious, but approximate.
    pub fn is_guaranteed(&self) -> bool {
        self.basis == Basis::Exact && !self.grouped
    }

    /// The probability that an answer must exceed, or `None` if no row is answered.
    pub fn threshold(&self) -> Option<f64> {
        self.chosen.map(|step| step.above)
    }

    /// The share that it answers of the rows that set it: an estimate of the future share.
    pub fn estimated_share(&self) -> f64 {
        self.chosen.map_or(0.0, |step| step.rows as f64 / self.n_rows as f64)
    }

    /// The fewest rows (or groups) that could show this error rate, if none of them were wrong.
    pub fn rows_needed(&self) -> usize {
        (LEVEL.ln() / (-self.max_error).ln_1p()).ceil() as usize
    }

    /// If no row is answered, a rate at which some would be; 1 if there is none.
    pub fn attainable_error(&self) -> Option<f64> {
        self.least_limit
    }

    /// Whether to answer a row whose most probable class has this probability.
    #[inline]
    pub fn answers(&self, confidence: f64) -> bool {
        self.threshold().is_some_and(|threshold| confidence > threshold)
    }

    /// Each row's most probable class, or `None` where the rule abstains.
    ///
    /// # Errors
    /// Unless each row holds probabilities of the rule's classes.
    pub fn predict(&self, probabilities: &Scores) -> Result<Vec<Option<usize>>> {
        check_batch(probabilities, self.n_classes)?;
        Ok(map_rows(probabilities, |_, p| Some(argmax(p)).filter(|&best| self.answers(p[best]))))
    }
}

/// The least rate that one of the shares passes on its own stake.
fn attainable_rate(steps: &[Step], n_rows: usize) -> f64 {
    let dealt = |step: &Step| STAKES * step.rows / n_rows;
    let staked = steps.chunk_by(|a, b| dealt(a) == dealt(b)).map(|run| run[0]);
    let limit =
        |step: Step| upper_limit(step.error() * step.trials, step.trials, LEVEL / STAKES as f64);
    staked.filter(|step| dealt(step) > 0).map(limit).fold(1.0, f64::min)
}
