//! One linear score per class, compared in exact integers.

use crate::kernels::Planes;
use crate::ratio::Leader;
use crate::{BitRows, Ratio};

/// The boundary between two classes. With answers x of +1, −1 and 0, the first class beats the
/// second where ⟨weights, x⟩ > threshold, and loses where it is below.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Hyperplane {
    /// One weight per feature.
    pub weights: Vec<i128>,
    /// 0 under the plain rule.
    pub threshold: i128,
}

impl Hyperplane {
    /// Each feature's part in ⟨weights, x⟩.
    pub(crate) fn terms(&self, rows: &BitRows<'_>, row: usize) -> impl Iterator<Item = i128> {
        self.weights.iter().zip(rows.signs(row)).map(|(weight, sign)| weight * i128::from(sign))
    }

    /// How far a row is on the first class's side.
    pub(crate) fn lead(&self, rows: &BitRows<'_>, row: usize) -> i128 {
        self.terms(rows, row).sum::<i128>() - self.threshold
    }
}

/// Turns a row's product with a class's weights into (gain × product − offset) / divisor.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Form {
    pub(crate) gain: i64,
    pub(crate) offset: i128,
    pub(crate) divisor: i64,
}

impl Form {
    #[inline]
    pub(crate) fn exact(self, product: i64) -> Ratio {
        Ratio::new(i128::from(self.gain) * i128::from(product) - self.offset, self.divisor)
    }
}

#[derive(Debug, Clone)]
pub(crate) struct Scorer {
    pub(crate) weights: Vec<Vec<i64>>,
    /// `None` for a class without rows, which never wins.
    pub(crate) forms: Vec<Option<Form>>,
    pub(crate) planes: Planes,
}

impl Scorer {
    pub(crate) fn new(weights: Vec<Vec<i64>>, forms: Vec<Option<Form>>) -> Self {
        Self { planes: Planes::new(&weights), weights, forms }
    }

    /// The classes that have rows.
    pub(crate) fn classes(&self) -> impl Iterator<Item = usize> {
        (0..self.forms.len()).filter(|&class| self.forms[class].is_some())
    }

    #[inline]
    pub(crate) fn exact(&self, products: &[i64]) -> impl Iterator<Item = Option<Ratio>> {
        self.forms.iter().zip(products).map(|(form, &product)| Some((*form)?.exact(product)))
    }

    pub(crate) fn decide(&self, rows: &BitRows<'_>) -> Vec<Option<usize>> {
        self.planes.map(rows, |_, products| Leader::of(self.exact(products)).decision())
    }

    /// The difference of two classes' scores, times both divisors.
    pub(crate) fn hyperplane(&self, class: usize, rival: usize) -> Option<Hyperplane> {
        let (own, other) = ((*self.forms.get(class)?)?, (*self.forms.get(rival)?)?);
        let scaled = |weight: i64, form: Form, by: Form| {
            i128::from(weight) * i128::from(form.gain) * i128::from(by.divisor)
        };
        let pairs = self.weights[class].iter().zip(&self.weights[rival]);
        Some(Hyperplane {
            weights: pairs.map(|(&a, &b)| scaled(a, own, other) - scaled(b, other, own)).collect(),
            threshold: own.offset * i128::from(other.divisor)
                - other.offset * i128::from(own.divisor),
        })
    }

    /// Each other class that has rows, and the boundary with it.
    pub(crate) fn rivals(&self, class: usize) -> impl Iterator<Item = (usize, Hyperplane)> {
        let others = self.classes().filter(move |&rival| rival != class);
        others.filter_map(move |rival| Some((rival, self.hyperplane(class, rival)?)))
    }
}
