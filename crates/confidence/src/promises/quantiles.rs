//! The low quantiles of the true class's probability, thinned to a table.

use std::collections::HashMap;

use etalon_core::{Groups, Labels};

use crate::estimate::group_sizes;

/// A new row's true class has a probability below `probabilities[i]` with a chance of at most
/// `misses[i]`. Both ascend.
#[derive(Debug, Clone, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(super) struct Quantiles {
    misses: Vec<f64>,
    probabilities: Vec<f64>,
}

impl Quantiles {
    /// Without this allowance, 1 - 0.9 would fall short of 1/10.
    pub(super) const ROUNDING: f64 = 1e-12;

    /// The highest cut that misses with a chance of at most `miss`, if there are rows enough.
    pub(super) fn cut(&self, miss: f64) -> Option<f64> {
        let allowed = self.misses.partition_point(|&own| own <= miss + Self::ROUNDING);
        self.probabilities[..allowed].last().copied()
    }

    #[cfg(feature = "serde")]
    pub(super) fn is_sound(&self) -> bool {
        let sound = |list: &[f64]| list.is_sorted() && list.iter().all(|v| (0.0..2.0).contains(v));
        self.misses.len() == self.probabilities.len()
            && sound(&self.misses)
            && sound(&self.probabilities)
    }
}

/// Takes rows in ascending order. Each row, or each group in all, weighs 1.
#[derive(Clone)]
struct Thinner {
    kept: Quantiles,
    /// The weight so far, and 1 for the new row.
    rank: f64,
    next_kept: f64,
    growth: f64,
}

impl Thinner {
    /// Keeps a row whenever the rank has grown by one part in `resolution`. Rounding a rank down
    /// to a kept one can only make sets larger.
    fn new(resolution: f64) -> Self {
        let growth = 1.0 + resolution.recip();
        Self { kept: Quantiles::default(), rank: 1.0, next_kept: 0.0, growth }
    }

    #[inline]
    fn push(&mut self, probability: f64, weight: f64) {
        if self.rank >= self.next_kept {
            self.kept.misses.push(self.rank);
            self.kept.probabilities.push(probability);
            self.next_kept = self.rank * self.growth;
        }
        self.rank += weight;
    }

    fn finish(mut self) -> Quantiles {
        self.kept.misses.iter_mut().for_each(|rank| *rank /= self.rank);
        self.kept
    }
}

/// The probability of a row's true class, with that class in place of its last bits, so that one
/// sort of integers serves all classes. Rounding a probability down can only make sets larger.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Truth(u64);

impl Truth {
    const CLASS_BITS: u64 = Labels::MAX_CLASSES.next_power_of_two() as u64 - 1;

    #[inline]
    pub(super) fn new(probabilities: &[f64], label: usize) -> Self {
        Self(probabilities[label].abs().to_bits() & !Self::CLASS_BITS | label as u64)
    }
}

/// The table of all rows, and one for each class.
pub(super) fn summarise(
    mut truths: Vec<Truth>,
    labels: &Labels,
    groups: Option<&Groups>,
) -> (Quantiles, Vec<Quantiles>) {
    let mut overall = Thinner::new(512.0);
    let mut by_class = vec![Thinner::new(64.0); labels.n_classes()];
    let mut push = |Truth(bits), (among_all, in_class)| {
        let probability = f64::from_bits(bits & !Truth::CLASS_BITS);
        overall.push(probability, among_all);
        by_class[(bits & Truth::CLASS_BITS) as usize].push(probability, in_class);
    };
    if let Some(groups) = groups {
        let mut weighted: Vec<_> =
            truths.into_iter().zip(weights_in_groups(labels, groups)).collect();
        weighted.sort_by_key(|(truth, _)| *truth);
        weighted.into_iter().for_each(|(truth, weights)| push(truth, weights));
    } else {
        truths.sort_unstable();
        truths.into_iter().for_each(|truth| push(truth, (1.0, 1.0)));
    }
    (overall.finish(), by_class.into_iter().map(Thinner::finish).collect())
}

/// Each row's share of its group, and of its group's rows of its class.
fn weights_in_groups(labels: &Labels, groups: &Groups) -> Vec<(f64, f64)> {
    let cells = || groups.ids().iter().zip(labels.ids());
    let (sizes, mut cell_sizes) = (group_sizes(groups), HashMap::<_, f64>::new());
    cells().for_each(|cell| *cell_sizes.entry(cell).or_default() += 1.0);
    cells().map(|cell| (sizes[*cell.0].recip(), cell_sizes[&cell].recip())).collect()
}
