//! Feature reduction as a system of inequalities.
//!
//! A feature's part in a row's lead over a rival depends on that feature alone. So a subset
//! recognises a row if, for each rival, the sum of its features' parts is above 0.

use std::ops::{Add, Sub};

use etalon_core::{Copies, Error, Result};
use etalon_metrics::simd::{dispatch, level};

use crate::Etalons;

const MOST_BYTES: usize = 1 << 31;
/// A larger problem is read from main memory, so a pass over it counts as more work.
const CACHED_BYTES: usize = 1 << 23;

/// An integer wide enough for every sum. The narrowest is the fastest.
pub(super) trait Score:
    Copy + Ord + Send + Sync + Add<Output = Self> + Sub<Output = Self> + TryFrom<i128>
{
    const ZERO: Self;
    const MAX: Self;

    fn to_f64(self) -> f64;
}

macro_rules! scores {
    ($($type:ty),*) => {$(
        impl Score for $type {
            const ZERO: Self = 0;
            const MAX: Self = Self::MAX;

            fn to_f64(self) -> f64 {
                self as f64
            }
        }
    )*};
}

scores!(i32, i64, i128);

pub(super) struct Problem<T> {
    pub(super) n_features: usize,
    /// For each feature, then rival, then distinct row: the feature's part in that lead.
    parts: Vec<T>,
    /// How many rows each distinct row stands for.
    pub(super) copies: Vec<u32>,
    pub(super) may_lose: u32,
}

/// For each rival of `class` and each feature, its parts for the answers no, missing and yes.
fn parts_by_answer(etalons: &Etalons<'_>, class: usize) -> Vec<Vec<[i128; 3]>> {
    let scorer = &etalons.model.scorer;
    let centred = etalons.model.rule() == crate::Rule::Centred;
    Vec::from_iter(scorer.rivals(class).map(|(rival, plane)| {
        // A feature's share of the threshold, which is the difference of the means' squares.
        let square = |of: usize, by: usize, feature: usize| {
            (i128::from(scorer.weights[of][feature]) * i128::from(etalons.model.counts()[by]))
                .pow(2)
        };
        Vec::from_iter(plane.weights.iter().enumerate().map(|(j, weight)| {
            let share = if centred { square(class, rival, j) - square(rival, class, j) } else { 0 };
            [-weight - share, -share, weight - share]
        }))
    }))
}

/// No lead on any subset is farther from 0.
pub(super) fn largest_score(etalons: &Etalons<'_>) -> i128 {
    let leads = etalons.model.scorer.classes().flat_map(|class| parts_by_answer(etalons, class));
    let largest = |parts: Vec<[i128; 3]>| parts.iter().map(|p| p[0].abs().max(p[2].abs())).sum();
    leads.map(largest).max().unwrap_or(0)
}

impl<T: Score> Problem<T> {
    /// `T` holds [`largest_score`].
    pub(super) fn new(etalons: &Etalons<'_>, targets: &[usize], may_lose: usize) -> Result<Self> {
        let key = |at: usize| (etalons.class(targets[at]), etalons.rows.words(targets[at]));
        let found = Copies::find(targets.len(), key);
        let (mut distinct, mut copies) =
            (vec![Vec::new(); etalons.labels.n_classes()], vec![0; found.firsts.len()]);
        found.kinds.iter().for_each(|&kind| copies[kind] += 1);
        for (kind, &at) in found.firsts.iter().enumerate() {
            distinct[etalons.class(targets[at])].push((kind, targets[at]));
        }
        let n_features = etalons.rows.n_features();
        let n_leads = copies.len() * (etalons.model.scorer.classes().count() - 1);
        if n_leads.saturating_mul(n_features) > MOST_BYTES / size_of::<T>() {
            return Err(Error::Data(format!(
                "reducing {n_features} features over {} distinct rows would take more than 2 GiB; \
                 use fewer rows, or leave out columns of many categories",
                copies.len()
            )));
        }
        let mut parts = vec![T::ZERO; n_leads * n_features];
        for (class, rows) in distinct.iter().enumerate() {
            for (rival, features) in parts_by_answer(etalons, class).iter().enumerate() {
                for (feature, by_answer) in features.iter().enumerate() {
                    let by_answer = by_answer.map(|part| T::try_from(part).unwrap_or(T::MAX));
                    let column = &mut parts[feature * n_leads + rival * copies.len()..];
                    for &(at, row) in rows {
                        column[at] = by_answer[(etalons.rows.sign(row, feature) + 1) as usize];
                    }
                }
            }
        }
        Ok(Self { n_features, parts, copies, may_lose: may_lose as u32 })
    }

    /// Distinct rows times rivals.
    pub(super) fn n_leads(&self) -> usize {
        self.parts.len() / self.n_features
    }

    /// One feature's part in every lead.
    #[inline(always)]
    pub(super) fn column(&self, feature: usize) -> &[T] {
        &self.parts[feature * self.n_leads()..][..self.n_leads()]
    }

    /// The work of one vector pass over a column.
    pub(super) fn pass_work(&self) -> u64 {
        let bytes_per_step = if size_of_val(&*self.parts) <= CACHED_BYTES { 64 } else { 16 };
        (10 + self.n_leads() * size_of::<T>() / bytes_per_step) as u64
    }
}

/// A subset of the features, with its leads.
pub(super) struct Subset<'a, T> {
    pub(super) problem: &'a Problem<T>,
    pub(super) holds: Vec<bool>,
    pub(super) size: usize,
    pub(super) leads: Vec<T>,
    /// Scratch for each row's least lead.
    least: Vec<T>,
}

impl<'a, T: Score> Subset<'a, T> {
    pub(super) fn new(problem: &'a Problem<T>, features: impl IntoIterator<Item = usize>) -> Self {
        let mut subset = Self {
            problem,
            holds: vec![false; problem.n_features],
            size: 0,
            leads: vec![T::ZERO; problem.n_leads()],
            least: vec![T::MAX; problem.copies.len()],
        };
        features.into_iter().for_each(|feature| subset.toggle(feature));
        subset
    }

    pub(super) fn features(&self) -> Vec<usize> {
        (0..self.holds.len()).filter(|&feature| self.holds[feature]).collect()
    }

    /// Adds a feature, or removes it if it is there.
    pub(super) fn toggle(&mut self, feature: usize) {
        let adding = !self.holds[feature];
        self.holds[feature] = adding;
        self.size = if adding { self.size + 1 } else { self.size - 1 };
        let pairs = self.leads.iter_mut().zip(self.problem.column(feature));
        dispatch!(level(), _ => for (lead, &part) in pairs {
            *lead = moved(*lead, part, adding);
        });
    }

    /// After toggling `feature`: the total weight of the lost rows, and the least lead.
    pub(super) fn try_toggle(&mut self, feature: usize, weights: &[u32]) -> (u32, T) {
        let (adding, n_rows) = (!self.holds[feature], weights.len());
        let mut rivals = self.leads.chunks(n_rows).zip(self.problem.column(feature).chunks(n_rows));
        let Some((last_leads, last_parts)) = rivals.next_back() else { return (0, T::MAX) };
        let least = &mut self.least;
        dispatch!(level(), _ => {
            for (rival, (leads, parts)) in rivals.enumerate() {
                for ((least, &lead), &part) in least.iter_mut().zip(leads).zip(parts) {
                    *least = moved(lead, part, adding).min(if rival == 0 { T::MAX } else { *least });
                }
            }
            let (mut lost, mut lowest) = (0_u32, T::MAX);
            let rows = least.iter().zip(last_leads).zip(last_parts).zip(weights);
            for (((&least, &lead), &part), &weight) in rows {
                let lead = moved(lead, part, adding).min(least);
                lost = lost.wrapping_add(if lead <= T::ZERO { weight } else { 0 });
                lowest = lowest.min(lead);
            }
            (lost, lowest)
        })
    }

    /// The positions of the leads that are not above 0.
    pub(super) fn failing(&self, out: &mut Vec<usize>) {
        out.clear();
        dispatch!(level(), _ => for (run, leads) in self.leads.chunks(32).enumerate() {
            let mut bits = 0_u32;
            for (at, &lead) in leads.iter().enumerate() {
                bits |= u32::from(lead <= T::ZERO) << at;
            }
            while bits != 0 {
                out.push(32 * run + bits.trailing_zeros() as usize);
                bits &= bits - 1;
            }
        });
    }
}

/// The sum that is not wanted may be out of range, so only the wanted one is formed.
#[inline(always)]
fn moved<T: Score>(lead: T, part: T, adding: bool) -> T {
    if adding { lead + part } else { lead - part }
}
