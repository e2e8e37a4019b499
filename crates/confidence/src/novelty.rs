//! Whether rows lie away from the training data, alone or as a batch.

use std::collections::HashSet;
use std::f64::consts::SQRT_2;

use etalon_core::{Error, Groups, Result, RowKey, Samples, seeded_rng};
use rand::seq::SliceRandom;
use statrs::function::erf::erfc;

use crate::estimate::{effective_count, group_sizes};
use crate::probabilities::check_groups;

/// A finding is significant below this p-value.
const LEVEL: f64 = 0.001;
/// A shift is material from this AUC on.
const MATERIAL: f64 = 0.6;
/// With fewer independent rows, finding no shift says little.
const FEWEST_TO_TEST: f64 = 20.0;

/// How far reference rows lie from their nearest neighbour, to compare new rows with.
///
/// It sees rows that lie away from the training data. It cannot see labels that change meaning.
#[derive(Debug, Clone, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(remote = "Self"))]
pub struct Novelty {
    /// Ascending.
    distances: Vec<f64>,
    rows_per_group: f64,
}

etalon_core::checked_serde!(Novelty);

impl Novelty {
    /// A seeded sample of up to `count` training rows to measure distances to, ascending.
    ///
    /// No two are identical. A copy would put a row at distance 0 from its neighbour, and make
    /// ordinary new rows look far by comparison.
    pub fn reference_rows(x: Samples<'_>, count: usize, seed: u64) -> Vec<usize> {
        let mut order = Vec::from_iter(0..x.n_rows());
        order.shuffle(&mut seeded_rng(seed));
        let mut seen = HashSet::new();
        let distinct = order.into_iter().filter(|&row| seen.insert(RowKey::new(x, row)));
        let mut rows: Vec<usize> = distinct.take(count).collect();
        rows.sort_unstable();
        rows
    }

    /// Takes each reference row's distance to the nearest other one; with `groups` (those of the
    /// reference rows), to the nearest outside its group. Distances of 0 are copies, and ignored.
    ///
    /// # Errors
    /// If a distance is negative or NaN, none is above 0, or there is not one group for each.
    pub fn fit(held_out_distances: &[f64], groups: Option<&Groups>) -> Result<Self> {
        check_distances(held_out_distances)?;
        check_groups(groups, held_out_distances.len())?;
        let kept = (0..held_out_distances.len()).filter(|&row| held_out_distances[row] > 0.0);
        let kept: Vec<usize> = kept.collect();
        let mut distances: Vec<f64> =
            kept.iter().map(|&row| held_out_distances[row].min(f64::MAX)).collect();
        distances.sort_unstable_by(f64::total_cmp);
        let n_groups = groups.map(|groups| effective_count(group_sizes(&groups.select(&kept))));
        let rows_per_group = n_groups.map_or(1.0, |count| (kept.len() as f64 / count).max(1.0));
        let novelty = Self { distances, rows_per_group };
        novelty.check()?;
        Ok(novelty)
    }

    fn check(&self) -> Result<()> {
        if self.distances.is_empty() {
            return Err(Error::Empty("reference rows that lie apart from all others"));
        }
        check_distances(&self.distances)?;
        if self.distances.is_sorted() && (1.0..1e18).contains(&self.rows_per_group) {
            Ok(())
        } else {
            Err(Error::Data("the reference distances are damaged".into()))
        }
    }

    /// For each new row's distance to its nearest reference row, the chance that an ordinary row
    /// lies at least that far. Low is novel; the least is 1/(n + 1) with n rows or groups.
    ///
    /// # Errors
    /// If a distance is negative or NaN.
    pub fn p_values(&self, distances: &[f64]) -> Result<Vec<f64>> {
        check_distances(distances)?;
        let (n, own) = (self.distances.len(), self.rows_per_group);
        let p_value =
            |&distance: &f64| (own + (n - self.nearer(distance)) as f64) / (own + n as f64);
        Ok(distances.iter().map(p_value).collect())
    }

    /// Judges a batch by its rows' distances to their nearest reference row.
    ///
    /// # Errors
    /// If a distance is negative or NaN.
    pub fn shift(&self, distances: &[f64]) -> Result<Shift> {
        let mut test = self.shift_test();
        test.add(distances)?;
        Ok(test.finish())
    }

    /// Begins to judge a batch that comes in parts.
    pub fn shift_test(&self) -> ShiftTest<'_> {
        ShiftTest { novelty: self, rows: 0, novel_rows: 0, half_wins: 0 }
    }

    fn nearer(&self, distance: f64) -> usize {
        self.distances.partition_point(|&own| own < distance)
    }

    fn farthest(&self) -> f64 {
        self.distances[self.distances.len() - 1]
    }
}

fn check_distances(distances: &[f64]) -> Result<()> {
    match distances.iter().find(|distance| distance.is_nan() || **distance < 0.0) {
        Some(distance) => Err(Error::parameter("a distance", "at least 0", distance)),
        None => Ok(()),
    }
}

/// A rank test in constant memory, from [`Novelty::shift_test`].
#[derive(Debug, Clone)]
pub struct ShiftTest<'a> {
    novelty: &'a Novelty,
    rows: usize,
    novel_rows: usize,
    /// Over all pairs of a new and a reference row: 2 if the new one is farther, 1 for a tie.
    half_wins: u64,
}

impl ShiftTest<'_> {
    /// Counts more rows of the batch.
    ///
    /// # Errors
    /// If a distance is negative or NaN.
    pub fn add(&mut self, distances: &[f64]) -> Result<()> {
        check_distances(distances)?;
        self.rows += distances.len();
        for &distance in distances {
            let (nearer, not_farther) =
                [distance, distance.next_up()].map(|d| self.novelty.nearer(d)).into();
            self.half_wins += (nearer + not_farther) as u64;
            self.novel_rows += usize::from(distance > self.novelty.farthest());
        }
        Ok(())
    }

    /// Judges the rows counted so far.
    pub fn finish(&self) -> Shift {
        let Self { novelty, rows, novel_rows, half_wins } = *self;
        let pairs = rows as f64 * novelty.distances.len() as f64;
        let auc = if rows == 0 { 0.5 } else { half_wins as f64 / (2.0 * pairs) };
        // The batch is taken to come in groups as large as the reference's.
        let independent = |rows: usize| (rows as f64 / novelty.rows_per_group).max(1.0);
        let (batch, mut reference) = (independent(rows), independent(novelty.distances.len()));
        // Two rows that are each other's nearest neighbour share one distance.
        reference = reference.min(novelty.distances.len() as f64 / 2.0);
        let spread = ((batch + reference + 1.0) / (12.0 * batch * reference)).sqrt();
        let p_value = erfc((auc - 0.5) / (spread * SQRT_2)) / 2.0;
        // A bound on the chance that so many of the farthest rows all belong to the batch.
        let batch_share = rows as f64 / (rows + novelty.distances.len()) as f64;
        let chance_of_novel = batch_share.powf(novel_rows as f64 / novelty.rows_per_group);
        let verdict = if p_value < LEVEL && auc >= MATERIAL {
            Verdict::Shifted
        } else if batch < FEWEST_TO_TEST || independent(novelty.distances.len()) < FEWEST_TO_TEST {
            Verdict::TooSmall
        } else if chance_of_novel < LEVEL {
            Verdict::PartlyNovel
        } else {
            Verdict::Unshifted
        };
        Shift { verdict, auc, p_value, rows, novel_rows, farthest: novelty.farthest() }
    }
}

/// What the test of a batch found.
#[derive(Debug, Clone, Copy, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct Shift {
    /// The finding.
    pub verdict: Verdict,
    /// The chance that a row of the batch lies farther than a reference row; 0.5 without a shift.
    pub auc: f64,
    /// The one-sided p-value of that, by the normal approximation to the Mann-Whitney test.
    pub p_value: f64,
    /// The rows in the batch.
    pub rows: usize,
    /// Those that lie beyond `farthest`.
    pub novel_rows: usize,
    /// The largest held-out distance of a reference row.
    pub farthest: f64,
}

/// Whether promises hold for a batch.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(rename_all = "kebab-case"))]
pub enum Verdict {
    /// Nothing speaks against them.
    Unshifted,
    /// The batch or the reference has too few rows (or groups) to tell. Novel rows get no promise.
    TooSmall,
    /// Most rows are ordinary, but more are novel than chance explains. Those get no promise.
    PartlyNovel,
    /// The rows lie significantly (p < 0.001) and materially (AUC ≥ 0.6) farther. None gets one.
    Shifted,
}

impl Shift {
    /// Whether the batch as a whole has shifted.
    pub fn is_shifted(&self) -> bool {
        self.verdict == Verdict::Shifted
    }

    /// Whether a row of this batch, at `distance` from its nearest reference row, gets no promise:
    /// it should abstain, and its set should hold every class.
    pub fn withholds(&self, distance: f64) -> bool {
        match self.verdict {
            Verdict::Unshifted => false,
            Verdict::TooSmall | Verdict::PartlyNovel => distance > self.farthest,
            Verdict::Shifted => true,
        }
    }
}
