//! Where a numeric column is cut into yes and no.

use etalon_core::Labels;

use crate::Ratio;

/// How the threshold of a numeric column is chosen. A column of two values is always cut between
/// them.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Cut {
    /// The value at which the class means of the answer lie farthest apart; the lowest of equals.
    #[default]
    Split,
    /// The mean.
    Mean,
    /// The median; of an even count, the lower middle.
    Median,
}

impl Cut {
    /// `None` if the values that are not missing are all equal.
    pub(super) fn threshold(self, values: &[f64], labels: &Labels) -> Option<f64> {
        let cells = values.iter().copied().zip(labels.ids().iter().copied());
        let mut cells = Vec::from_iter(cells.filter(|(value, _)| !value.is_nan()));
        cells.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        let (lowest, highest) = (cells.first()?.0, cells.last()?.0);
        if cells.iter().all(|cell| cell.0 == lowest || cell.0 == highest) {
            return (lowest < highest).then_some(lowest);
        }
        let count = cells.len() as f64;
        Some(match self {
            Self::Split => best_split(&cells, labels),
            Self::Median => cells[(cells.len() - 1) / 2].0,
            Self::Mean => match cells.iter().map(|cell| cell.0).sum::<f64>() / count {
                mean if mean.is_finite() => mean,
                _ => cells.iter().map(|cell| cell.0 / count).sum::<f64>().clamp(lowest, highest),
            },
        })
    }
}

/// `cells` are values with their classes, ascending.
fn best_split(cells: &[(f64, usize)], labels: &Labels) -> f64 {
    let counts = labels.counts();
    let mut sums = vec![0_i64; counts.len()];
    cells.iter().for_each(|&(_, class)| sums[class] += 1);
    let mean = |class: usize, sum: i64| (sum as f64 / counts[class] as f64, class);
    // A tournament: each node holds the least and the largest class mean below it. An absent class
    // takes no part.
    let mut nodes = vec![[(f64::INFINITY, 0), (f64::NEG_INFINITY, 0)]; 2 * counts.len()];
    let mut enter = |class: usize, sum: i64| {
        let mut at = counts.len() + class;
        nodes[at] = [mean(class, sum); 2];
        while at > 1 {
            at /= 2;
            let (a, b) = (nodes[2 * at], nodes[2 * at + 1]);
            nodes[at] = [
                if b[0].0 < a[0].0 { b[0] } else { a[0] },
                if b[1].0 > a[1].0 { b[1] } else { a[1] },
            ];
        }
        nodes[1]
    };
    (0..counts.len())
        .filter(|&class| counts[class] > 0)
        .for_each(|class| _ = enter(class, sums[class]));
    let (mut best, mut roughly, mut threshold) = (Ratio::new(-1, 1), -1.0, cells[0].0);
    for pair in cells.windows(2) {
        let (value, class) = pair[0];
        sums[class] -= 2;
        let [low, high] = enter(class, sums[class]);
        // Rounding must not part equal gaps, so a gap near the best is compared exactly.
        if value < pair[1].0 && high.0 - low.0 > roughly - 1e-12 {
            let exact = |class: usize| Ratio::new(sums[class], counts[class] as u64);
            let gap = exact(high.1).minus(exact(low.1));
            if gap > best {
                (best, roughly, threshold) = (gap, high.0 - low.0, value);
            }
        }
    }
    threshold
}
