//! Class-size substitution: from the chance that one foreign row comes near, to the chance that a
//! k-NN vote survives all of them.

use etalon_core::{Error, Result};

use crate::shares::{check_ln_chances, ln_sum};
use crate::tail::check_chance;

/// The work grows with k², and is about a second per class here.
const LARGEST_K: usize = 20_000;

/// A class that competes with an object's own.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Rival {
    /// The number of its rows.
    pub size: usize,
    /// The chance that one of them is no farther from the object than the last of the nearest own
    /// rows that make a [`majority`].
    pub tail: f64,
}

/// The number of votes that win among `k`, whatever the others are.
pub fn majority(k: usize) -> usize {
    k / 2 + 1
}

/// ln Q, where Q is the chance that so few rival rows come near that the own class keeps its
/// [`majority`]: P(Σ Binomial(size, tail) ≤ k − majority).
///
/// If the own class stays fixed, the rivals' rows are drawn independently and every `tail` is a
/// true upper bound, Q is a GUARANTEED lower bound on the chance of a correct vote. Otherwise it is
/// an ESTIMATE. The logarithm keeps its relative accuracy both near Q = 0 and near Q = 1, and is
/// −∞ where Q is 0.
///
/// # Errors
/// If `k` is 0 or above 20,000, or a tail is not between 0 and 1.
///
/// ```
/// use etalon_bounds::{Rival, ln_stability};
///
/// let ln_q = ln_stability(&[Rival { size: 10, tail: 0.1 }], 1)?;
/// assert!((ln_q.exp() - 0.9_f64.powi(10)).abs() < 1e-15);
/// # Ok::<(), etalon_bounds::Error>(())
/// ```
pub fn ln_stability(rivals: &[Rival], k: usize) -> Result<f64> {
    check_k(k)?;
    rivals.iter().try_for_each(|rival| check_chance("a tail", rival.tail))?;
    let threats = rivals.iter().filter(|rival| rival.size > 0 && rival.tail > 0.0);
    let tolerated = k - majority(k);
    if tolerated == 0 {
        return Ok(threats.fold(0.0, |sum, rival| sum + rival.size as f64 * (-rival.tail).ln_1p()));
    }
    let mut total = Count::zero(tolerated);
    let mut one = total.clone();
    for &rival in threats {
        one.set_binomial(rival);
        total.add(&one);
    }
    Ok(if total.overflow < 0.5 {
        0.0 + (-total.overflow).ln_1p()
    } else {
        ln_sum(total.ln_chances.iter().copied())
    })
}

/// The weighted mean of the objects' stabilities Q, given as ln Q. It is GUARANTEED if they all
/// are. Without `weights`, every object counts 1.
///
/// # Errors
/// If there are no objects, a logarithm is NaN or above 0, or the weights are not one per object,
/// finite, at least 0 and somewhere above 0.
pub fn sample_stability(ln_stabilities: &[f64], weights: Option<&[f64]>) -> Result<f64> {
    check_ln_chances(ln_stabilities, "objects")?;
    let equal = vec![1.0; ln_stabilities.len()];
    let weights = weights.unwrap_or(&equal);
    Error::check_weights("weights", ln_stabilities.len(), weights)?;
    let largest = weights.iter().copied().fold(0.0, f64::max);
    let scaled = weights.iter().map(|weight| weight / largest);
    let sum: f64 = scaled.clone().zip(ln_stabilities).map(|(w, ln_q)| w * ln_q.exp()).sum();
    Ok(sum / scaled.sum::<f64>())
}

pub(crate) fn check_k(k: usize) -> Result<()> {
    if (1..=LARGEST_K).contains(&k) {
        Ok(())
    } else {
        Err(Error::parameter("k", format_args!("between 1 and {LARGEST_K}"), k))
    }
}

/// The law of a count, told apart up to a limit.
#[derive(Clone)]
struct Count {
    /// For each count from 0 to the limit.
    ln_chances: Vec<f64>,
    /// The chance of a higher count, summed on its own because 1 − the rest would cancel.
    overflow: f64,
}

impl Count {
    fn zero(limit: usize) -> Self {
        let mut ln_chances = vec![f64::NEG_INFINITY; limit + 1];
        ln_chances[0] = 0.0;
        Self { ln_chances, overflow: 0.0 }
    }

    fn set_binomial(&mut self, Rival { size, tail }: Rival) {
        let limit = self.ln_chances.len() - 1;
        self.ln_chances.fill(f64::NEG_INFINITY);
        if tail == 1.0 {
            self.overflow = f64::from(size > limit);
            self.ln_chances.iter_mut().skip(size).take(1).for_each(|certain| *certain = 0.0);
            return;
        }
        let odds = tail / (1.0 - tail);
        // The chance of `count + 1` over that of `count`.
        let step = |count: usize| size.saturating_sub(count) as f64 / (count + 1) as f64 * odds;
        self.ln_chances[0] = size as f64 * (-tail).ln_1p();
        for count in 0..limit {
            self.ln_chances[count + 1] = self.ln_chances[count] + step(count).ln();
        }
        if step(limit) >= 1.0 {
            // The peak lies beyond the limit, so much of the mass does too, and nothing cancels.
            self.overflow = 1.0 - self.ln_chances.iter().map(|ln| ln.exp()).sum::<f64>();
            return;
        }
        let (mut count, mut chance) = (limit, self.ln_chances[limit].exp());
        self.overflow = 0.0;
        while chance > self.overflow * f64::EPSILON {
            chance *= step(count);
            self.overflow += chance;
            count += 1;
        }
    }

    /// Becomes the law of the sum of two independent counts.
    fn add(&mut self, other: &Self) {
        let mut too_many = other.overflow;
        for (own, others) in self.ln_chances.iter().zip(other.ln_chances.iter().rev()) {
            self.overflow += own.exp() * too_many;
            too_many += others.exp();
        }
        for sum in (0..self.ln_chances.len()).rev() {
            let splits = self.ln_chances.iter().zip(other.ln_chances[..=sum].iter().rev());
            self.ln_chances[sum] = ln_sum(splits.map(|(own, others)| own + others));
        }
    }
}
