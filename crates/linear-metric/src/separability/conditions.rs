//! Geometric conditions that imply separability.

use etalon_core::{Error, Result};

use crate::hamming::{End, Hamming};
use crate::model::squared_length;
use crate::{Etalons, Ratio};

/// The distances within and between two classes, and the conditions that they meet. Each condition
/// that holds guarantees separability by algorithm H; one that fails says nothing.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct SufficientConditions {
    /// The least Hamming distance r between the classes.
    pub gap: f64,
    /// The largest Hamming distance d within each class.
    pub diameters: [f64; 2],
    /// r·m > d·(m − 1) in both classes, for m rows. Never set if answers are missing.
    pub weak_by_gap: bool,
    /// The smallest ball around each class's mean that holds its rows is on its side of the
    /// hyperplane.
    pub weak_by_balls: bool,
    /// r > d in both classes.
    pub strong_by_gap: bool,
    /// Rows of one class agree on more answers than not, and rows of different classes on fewer.
    pub strong_by_agreement: bool,
}

impl Etalons<'_> {
    /// Measures the classes. This compares all pairs of rows, so [`Etalons::separability`] is the
    /// quicker way to the verdict alone.
    ///
    /// # Errors
    /// Unless there are two classes and the rule is the plain one; if the numbers outgrow 128
    /// bits; or if the work is cancelled.
    pub fn sufficient_conditions(&self) -> Result<SufficientConditions> {
        let [first, second] = self.plain_pair("checking the sufficient conditions")?;
        let (hamming, members) = (Hamming::new(self.rows)?, self.labels.rows_by_class());
        let distances = |from: usize, to: usize, end| -> Result<_> {
            let found = hamming.search(&members[from], &members[to], end, &self.progress)?;
            Ok(found.into_iter().map(|found| found.distance))
        };
        let diameter = |class| Ok(distances(class, class, End::Farthest)?.max().unwrap_or(0));
        let gap = distances(first, second, End::Nearest)?.min().unwrap_or(0);
        let diameters = [diameter(first)?, diameter(second)?];
        let counts = [first, second].map(|class| members[class].len() as i64);
        let (widest, n) = (diameters[0].max(diameters[1]), self.rows.n_features() as i64);
        let outweighs = |at: usize| gap * counts[at] > diameters[at] * (counts[at] - 1);
        let ball = |class: usize, rival| {
            self.ball_is_clear(&members[class], rival)
                .ok_or_else(|| Error::Data("the balls' radii outgrow 128 bits".into()))
        };
        Ok(SufficientConditions {
            gap: gap as f64 / 2.0,
            diameters: diameters.map(|diameter: i64| diameter as f64 / 2.0),
            weak_by_gap: self.rows.is_complete() && outweighs(0) && outweighs(1),
            weak_by_balls: ball(first, second)? && ball(second, first)?,
            strong_by_gap: gap > widest,
            strong_by_agreement: widest < n && n < gap,
        })
    }

    /// With g = ⟨w, S⟩: whether g > 0 and max |m·x − S|² · |w|² < g². `None` on overflow.
    fn ball_is_clear(&self, members: &[usize], rival: usize) -> Option<bool> {
        let class = self.class(members[0]);
        let (sums, count) = (&self.model.sums()[class], members.len() as i128);
        let weights = self.model.hyperplane(class, rival)?.weights;
        let dot = |other: &mut dyn Iterator<Item = i128>| {
            let mut pairs = weights.iter().zip(other);
            pairs.try_fold(0_i128, |total, (weight, x)| total.checked_add(weight.checked_mul(x)?))
        };
        let height = dot(&mut sums.iter().map(|&sum| sum.into()))?;
        if height <= 0 {
            return Some(false);
        }
        let squares = self.model.scorer.planes.map(&self.rows.select(members), |at, products| {
            let answered = self.rows.n_answered(members[at]) as i128;
            count * (count * answered - 2 * i128::from(products[class]))
        });
        let radius = squares.into_iter().max()? + squared_length(sums);
        Some(Ratio::new(radius, height) < Ratio::new(height, dot(&mut weights.iter().copied())?))
    }
}
