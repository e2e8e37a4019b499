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
    let mut best = (Ratio::new(-1, 1), cells[0].0);
    for pair in cells.windows(2) {
        sums[pair[0].1] -= 2;
        if pair[0].0 == pair[1].0 {
            continue;
        }
        let present = sums.iter().zip(&counts).filter(|(_, count)| **count > 0);
        let means = present.map(|(&sum, &count)| Ratio::new(sum, count as u64));
        let Some((high, low)) = means.clone().max().zip(means.min()) else { break };
        let spread = high.minus(low);
        if spread > best.0 {
            best = (spread, pair[0].0);
        }
    }
    best.1
}
