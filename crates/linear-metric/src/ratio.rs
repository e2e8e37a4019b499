//! Exact fractions.

use std::cmp::Ordering;
use std::fmt;

/// A fraction that compares exactly, and is displayed in lowest terms. It is serialised as an `f64`.
#[derive(Debug, Clone, Copy)]
pub struct Ratio {
    pub(crate) numerator: i128,
    /// Above 0.
    pub(crate) denominator: i128,
}

impl Ratio {
    #[inline]
    pub(crate) fn new(numerator: impl Into<i128>, denominator: impl Into<i128>) -> Self {
        Self { numerator: numerator.into(), denominator: denominator.into() }
    }

    /// The numerator and the positive denominator, without a common factor.
    pub fn lowest_terms(self) -> (i128, i128) {
        let (mut common, mut rest) = (self.denominator, self.numerator.abs());
        while rest != 0 {
            (common, rest) = (rest, common % rest);
        }
        (self.numerator / common, self.denominator / common)
    }

    /// The value, rounded.
    pub fn to_f64(self) -> f64 {
        self.numerator as f64 / self.denominator as f64
    }

    /// Whether it is above 0.
    pub fn is_positive(self) -> bool {
        self.numerator > 0
    }

    /// The caller knows that the cross products fit.
    #[inline]
    pub(crate) fn minus(self, other: Self) -> Self {
        let numerator = self.numerator * other.denominator - other.numerator * self.denominator;
        Self::new(numerator, self.denominator * other.denominator)
    }

    /// Compares continued fractions term by term, which cannot overflow.
    #[cold]
    fn cmp_large(self, other: Self) -> Ordering {
        let split = |Self { numerator, denominator }| {
            (numerator.div_euclid(denominator), numerator.rem_euclid(denominator))
        };
        let (own, others) = (split(self), split(other));
        if own.0 != others.0 || own.1 == 0 || others.1 == 0 {
            return own.cmp(&others);
        }
        Self::new(other.denominator, others.1).cmp(&Self::new(self.denominator, own.1))
    }
}

impl Ord for Ratio {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        let product = |a: i128, b: i128| {
            Some(i128::from(i64::try_from(a).ok()?) * i128::from(i64::try_from(b).ok()?))
        };
        let left = product(self.numerator, other.denominator);
        match left.zip(product(other.numerator, self.denominator)) {
            Some((left, right)) => left.cmp(&right),
            None => self.cmp_large(*other),
        }
    }
}

impl PartialOrd for Ratio {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Ratio {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Ratio {}

impl fmt::Display for Ratio {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.lowest_terms() {
            (whole, 1) => write!(f, "{whole}"),
            (numerator, denominator) => write!(f, "{numerator}/{denominator}"),
        }
    }
}

#[cfg(feature = "serde")]
impl serde::Serialize for Ratio {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_f64(self.to_f64())
    }
}

/// The class with the highest score.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Leader {
    /// The first of equals.
    pub(crate) class: usize,
    pub(crate) alone: bool,
}

impl Leader {
    /// A class without a score takes no part.
    #[inline]
    pub(crate) fn of(scores: impl Iterator<Item = Option<Ratio>>) -> Self {
        let mut scored = scores.enumerate().filter_map(|(class, score)| Some((class, score?)));
        let Some((class, mut best)) = scored.next() else { return Self { class: 0, alone: false } };
        let mut leader = Self { class, alone: true };
        for (class, score) in scored {
            match score.cmp(&best) {
                Ordering::Greater => (leader, best) = (Self { class, alone: true }, score),
                Ordering::Equal => leader.alone = false,
                Ordering::Less => {}
            }
        }
        leader
    }

    #[inline]
    pub(crate) fn decision(self) -> Option<usize> {
        self.alone.then_some(self.class)
    }
}
