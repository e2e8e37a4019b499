//! From scores for pairs of classes to probabilities for all of them.

use etalon_core::{Error, Result};

/// The pairs (i, j) with i < j, in the order that [`couple`] reads: (0, 1), (0, 2), .. (1, 2), ..
pub fn class_pairs(n_classes: usize) -> impl Iterator<Item = (usize, usize)> + Clone {
    (0..n_classes).flat_map(move |i| (i + 1..n_classes).map(move |j| (i, j)))
}

/// The number of [`class_pairs`].
#[inline]
pub fn n_pairs(n_classes: usize) -> usize {
    n_classes.saturating_mul(n_classes.saturating_sub(1)) / 2
}

/// The position among [`class_pairs`] of two classes in either order, if they make a pair.
#[inline]
pub fn pair_index(a: usize, b: usize, n_classes: usize) -> Option<usize> {
    let (i, j) = (a.min(b), a.max(b));
    (i < j && j < n_classes).then(|| n_pairs(n_classes) - n_pairs(n_classes - i) + (j - i - 1))
}

/// Couples one row's log-odds G, of the first class of each of the [`class_pairs`] against the
/// second, into one log probability per class: p(i) is proportional to
/// 1 / (1 + the sum over j of exp(-G(i, j))). Log-odds beyond ±690 count as that.
///
/// # Errors
/// Unless there is one value per pair, none of them NaN.
pub fn couple(log_odds: &[f64], log_probabilities: &mut [f64]) -> Result<()> {
    Error::check_count("pairs of classes", n_pairs(log_probabilities.len()), log_odds.len())?;
    log_probabilities.fill(1.0);
    let (mut unread, mut sums) = (log_odds, &mut *log_probabilities);
    while let [own, later @ ..] = sums {
        let (against_later, rest) = unread.split_at(later.len());
        for (other, log_odds) in later.iter_mut().zip(against_later) {
            let odds = log_odds.clamp(-690.0, 690.0).exp();
            *other += odds;
            *own += odds.recip();
        }
        (unread, sums) = (rest, later);
    }
    let total: f64 = log_probabilities.iter().map(|sum| sum.recip()).sum();
    if total.is_nan() {
        return Err(Error::Data("the log-odds of a pair of classes is not a number".into()));
    }
    log_probabilities.iter_mut().for_each(|sum| *sum = -(*sum * total).ln());
    Ok(())
}

/// Turns one pair's score into log-odds of its first class: temperature * score + offset.
///
/// It is fitted by log loss on Platt's targets, (m + 1)/(m + 2) for a class of m rows, which keep
/// separated classes from getting certainty. The temperature stays between 2^-6 and 2^10, so the
/// scores should be margins or log-odds, of order 1.
#[derive(Debug, Clone, Copy, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(remote = "Self"))]
pub struct PairCalibration {
    temperature: f64,
    offset: f64,
}

etalon_core::checked_serde!(PairCalibration);

const COLDEST: f64 = 1.0 / 64.0;
const HOTTEST: f64 = 1024.0;

impl PairCalibration {
    /// Takes scores as log-odds already.
    pub const IDENTITY: Self = Self { temperature: 1.0, offset: 0.0 };

    /// Fits a temperature alone to the held-out scores of the `first` class's rows and of the
    /// `second`'s. A positive score favours the first. Either list may be empty.
    ///
    /// # Errors
    /// If a score is not finite.
    pub fn fit(first: &[f64], second: &[f64]) -> Result<Self> {
        Ok(PairLoss::new([first, second], [1.0; 2])?.minimise(false))
    }

    /// Fits a temperature and an offset, with a weight for the rows of each of the two classes.
    ///
    /// # Errors
    /// If a score is not finite, or the weights are negative, not finite or both zero.
    pub fn fit_with_offset(first: &[f64], second: &[f64], weights: [f64; 2]) -> Result<Self> {
        Error::check_weights("class weights", 2, &weights)?;
        let heavier = weights[0].max(weights[1]);
        Ok(PairLoss::new([first, second], weights.map(|weight| weight / heavier))?.minimise(true))
    }

    /// The factor on the score.
    pub fn temperature(&self) -> f64 {
        self.temperature
    }

    /// The log-odds at a score of 0.
    pub fn offset(&self) -> f64 {
        self.offset
    }

    /// The log-odds of the first class against the second.
    #[inline]
    pub fn log_odds(&self, score: f64) -> f64 {
        self.temperature * score + self.offset
    }

    #[cfg(feature = "serde")]
    fn check(&self) -> Result<()> {
        if !self.offset.is_finite() {
            return Err(Error::parameter("the offset", "finite", self.offset));
        }
        Error::check_positive("the temperature", self.temperature)
    }
}

struct PairLoss<'a> {
    scores: [&'a [f64]; 2],
    weights: [f64; 2],
}

/// The loss, and its derivatives by the temperature and the offset.
#[derive(Default)]
struct Expansion {
    loss: f64,
    slope: [f64; 2],
    curvature: [f64; 2],
    mixed: f64,
}

impl<'a> PairLoss<'a> {
    /// Beyond this a score is as good as infinite, and its square must not overflow.
    const LARGEST: f64 = 1e12;

    fn new(scores: [&'a [f64]; 2], weights: [f64; 2]) -> Result<Self> {
        match scores.into_iter().flatten().find(|score| !score.is_finite()) {
            Some(score) => Err(Error::parameter("a pair's score", "finite", score)),
            None => Ok(Self { scores, weights }),
        }
    }

    fn expand(&self, at: PairCalibration) -> Expansion {
        let [first, second] = self.scores.map(|scores| scores.len() as f64);
        let targets = [(first + 1.0) / (first + 2.0), 1.0 / (second + 2.0)];
        let mut sum = Expansion::default();
        for ((scores, weight), target) in self.scores.into_iter().zip(self.weights).zip(targets) {
            for score in scores.iter().map(|score| score.clamp(-Self::LARGEST, Self::LARGEST)) {
                let log_odds = at.log_odds(score);
                let small = (-log_odds.abs()).exp();
                let likelier = (1.0 + small).recip();
                let p = if log_odds >= 0.0 { likelier } else { small * likelier };
                let (residual, spread) = (p - target, weight * small * likelier * likelier);
                sum.loss += weight * (log_odds.max(0.0) - likelier.ln() - target * log_odds);
                sum.slope[0] += weight * residual * score;
                sum.slope[1] += weight * residual;
                sum.curvature[0] += spread * score * score;
                sum.curvature[1] += spread;
                sum.mixed += spread * score;
            }
        }
        sum
    }

    /// Newton's method with halved steps.
    fn minimise(&self, with_offset: bool) -> PairCalibration {
        let mut at = PairCalibration::IDENTITY;
        let mut here = self.expand(at);
        for _ in 0..100 {
            let step = here.newton_step(at.temperature, with_offset);
            if step[0].abs() <= 1e-9 * at.temperature && step[1].abs() <= 1e-9 {
                break;
            }
            let better = (0..40).map(|halvings| 0.5_f64.powi(halvings)).find_map(|length| {
                let temperature = (at.temperature + length * step[0]).clamp(COLDEST, HOTTEST);
                let next = PairCalibration { temperature, offset: at.offset + length * step[1] };
                let there = self.expand(next);
                (there.loss <= here.loss * (1.0 + 1e-12)).then_some((next, there))
            });
            let Some(better) = better else { break };
            (at, here) = better;
        }
        at
    }
}

impl Expansion {
    /// The minimum of the quadratic model, with the temperature kept in its range.
    fn newton_step(&self, temperature: f64, with_offset: bool) -> [f64; 2] {
        let by_offset = if with_offset { (self.curvature[1] + 1e-9).recip() } else { 0.0 };
        let slope = self.slope[0] - self.mixed * self.slope[1] * by_offset;
        let curvature = (self.curvature[0] - self.mixed * self.mixed * by_offset).max(1e-12);
        let change = (temperature - slope / curvature).clamp(COLDEST, HOTTEST) - temperature;
        [change, -(self.slope[1] + self.mixed * change) * by_offset]
    }
}
