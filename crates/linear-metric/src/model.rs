//! Algorithm H and the centred rule.

use etalon_core::{Classifier, Error, Groups, Labels, Learner, Result, Samples, Scores};
use rayon::prelude::*;

use crate::bits::check_selection;
use crate::kernels::class_sums;
use crate::ratio::Leader;
use crate::scorer::{Form, Scorer};
use crate::{BitRows, Hyperplane, Ratio};

/// The most classes times features that a model may have.
const MOST_SUMS: usize = 1 << 26;

/// How a row x is compared with the mean P of each class.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum Rule {
    /// Algorithm H: the least mean Hamming distance to the class's rows. The score is ⟨P, x⟩.
    #[default]
    Plain,
    /// The nearest mean in Euclidean distance, which suits sparse answers better. The score is
    /// 2⟨P, x⟩ − |P|².
    Centred,
}

impl Rule {
    /// The score of a class of `count` rows whose column sums have the squared length `square`.
    pub(crate) fn form(self, count: u64, square: i128) -> Option<Form> {
        let count = count as i64;
        (count > 0).then_some(match self {
            Self::Plain => Form { gain: 1, offset: 0, divisor: count },
            Self::Centred => Form { gain: 2 * count, offset: square, divisor: count * count },
        })
    }

    /// The difference of two scores that makes a margin of 1.
    pub(crate) fn unit(self) -> i128 {
        match self {
            Self::Plain => 2,
            Self::Centred => 4,
        }
    }
}

/// The parameters of a linear metric classifier: by default the plain rule.
#[derive(Debug, Clone, Copy, Default)]
pub struct LinearMetric {
    pub(crate) rule: Rule,
}

impl LinearMetric {
    /// The default parameters.
    pub fn new() -> Self {
        Self::default()
    }

    /// How rows are compared with the classes.
    pub fn rule(self, rule: Rule) -> Self {
        Self { rule }
    }

    /// Fits rows of 0, 1 and 0.5 for missing. Other columns need a [`Pipeline`](crate::Pipeline).
    ///
    /// # Errors
    /// If there is any other value, and as [`LinearMetric::fit_bits`].
    pub fn fit(&self, x: Samples<'_>, labels: &Labels) -> Result<LinearMetricModel> {
        self.fit_bits(&BitRows::from_samples(x)?, labels)
    }

    /// Sums the rows of each class.
    ///
    /// # Errors
    /// Unless there are rows and one label for each, or if the table is too large for exact
    /// arithmetic in 128 bits.
    pub fn fit_bits(&self, rows: &BitRows<'_>, labels: &Labels) -> Result<LinearMetricModel> {
        rows.check_training(labels.n_rows())?;
        check_size(labels.n_rows() as u128, rows.n_features(), labels.n_classes())?;
        let counts = Vec::from_iter(labels.counts().iter().map(|&count| count as u64));
        let sums = class_sums(rows, labels, &counts);
        Ok(LinearMetricModel::new(Saved { rule: self.rule, counts, sums }))
    }
}

/// Makes sure that no later sum or product of two classes' scores overflows.
fn check_size(n_rows: u128, n_features: usize, n_classes: usize) -> Result<()> {
    let largest = n_rows.saturating_pow(4).saturating_mul(n_features as u128);
    if n_rows >= 1 << 30 || largest >= 1 << 124 || n_features.saturating_mul(n_classes) > MOST_SUMS
    {
        return Err(Error::Data(format!(
            "{n_rows} rows of {n_features} features in {n_classes} classes are too many"
        )));
    }
    Ok(())
}

impl Learner for LinearMetric {
    fn learn(&self, x: Samples<'_>, labels: &Labels) -> Result<Box<dyn Classifier>> {
        Ok(Box::new(self.fit(x, labels)?))
    }

    fn held_out(&self, x: Samples<'_>, labels: &Labels, groups: Option<&Groups>) -> Result<Scores> {
        Ok(self.leave_one_out(&BitRows::from_samples(x)?, labels, groups)?.scores)
    }
}

/// A fitted linear metric classifier. It holds each class's size and column sums, and no rows.
///
/// As a [`Classifier`] it takes real queries too: a value v is clamped to [0, 1] and counts as
/// 2v − 1. There a tie goes to the lowest class; [`LinearMetricModel::decide`] reports it. A class
/// without rows scores below all others.
#[derive(Debug, Clone)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(try_from = "Saved", into = "Saved"))]
pub struct LinearMetricModel {
    rule: Rule,
    counts: Vec<u64>,
    pub(crate) scorer: Scorer,
}

#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
struct Saved {
    rule: Rule,
    counts: Vec<u64>,
    sums: Vec<Vec<i64>>,
}

impl TryFrom<Saved> for LinearMetricModel {
    type Error = Error;

    fn try_from(saved: Saved) -> Result<Self> {
        Labels::new([], saved.counts.len())?;
        Error::check_count("classes", saved.counts.len(), saved.sums.len())?;
        let n_rows = saved.counts.iter().map(|&count| u128::from(count)).sum();
        let n_features = saved.sums[0].len();
        if n_rows == 0 || n_features == 0 {
            return Err(Error::Empty("rows or no features"));
        }
        check_size(n_rows, n_features, saved.counts.len())?;
        for (sums, &count) in saved.sums.iter().zip(&saved.counts) {
            Error::check_count("features", n_features, sums.len())?;
            if let Some(sum) = sums.iter().find(|sum| sum.unsigned_abs() > count) {
                return Err(Error::Data(format!("{count} answers cannot sum to {sum}")));
            }
        }
        Ok(Self::new(saved))
    }
}

impl From<LinearMetricModel> for Saved {
    fn from(model: LinearMetricModel) -> Self {
        Self { rule: model.rule, counts: model.counts, sums: model.scorer.weights }
    }
}

pub(crate) fn squared_length(vector: &[i64]) -> i128 {
    vector.iter().map(|&value| i128::from(value).pow(2)).sum()
}

impl LinearMetricModel {
    fn new(Saved { rule, counts, sums }: Saved) -> Self {
        let form = |(&count, sums): (_, &Vec<_>)| rule.form(count, squared_length(sums));
        let forms = counts.iter().zip(&sums).map(form).collect();
        Self { rule, counts, scorer: Scorer::new(sums, forms) }
    }

    /// How rows are compared with the classes.
    pub fn rule(&self) -> Rule {
        self.rule
    }

    /// The number of training rows in each class.
    pub fn counts(&self) -> &[u64] {
        &self.counts
    }

    /// For each class and feature, its rows' yes answers less their no answers.
    pub fn sums(&self) -> &[Vec<i64>] {
        &self.scorer.weights
    }

    /// The boundary between two classes, or `None` unless both have rows. Under the plain rule its
    /// weights are m₂S₁ − m₁S₂, for counts m and sums S.
    pub fn hyperplane(&self, class: usize, rival: usize) -> Option<Hyperplane> {
        self.scorer.hyperplane(class, rival)
    }

    /// Each row's class, decided in exact integers; `None` where the best classes tie.
    ///
    /// # Errors
    /// If the rows have the wrong number of features.
    pub fn decide(&self, rows: &BitRows<'_>) -> Result<Vec<Option<usize>>> {
        self.check_rows(rows)?;
        Ok(self.scorer.decide(rows))
    }

    /// [`Classifier::scores`] for packed rows.
    ///
    /// # Errors
    /// If the rows have the wrong number of features.
    pub fn score_bits(&self, rows: &BitRows<'_>) -> Result<Scores> {
        self.check_rows(rows)?;
        let values = self.scorer.planes.flat_map(rows, self.n_classes(), |_, products, out| {
            for ((out, &form), &product) in out.iter_mut().zip(&self.scorer.forms).zip(products) {
                *out = self.score(form, product as f64);
            }
        });
        Scores::from_rows(values, self.n_classes())
    }

    /// The model that fitting on the given features alone would give.
    ///
    /// # Errors
    /// If there are none, or one is out of range.
    pub fn select_features(&self, features: &[usize]) -> Result<Self> {
        check_selection(features, self.n_features())?;
        let pick = |sums: &Vec<i64>| features.iter().map(|&feature| sums[feature]).collect();
        let sums = self.sums().iter().map(pick).collect();
        Saved { rule: self.rule, counts: self.counts.clone(), sums }.try_into()
    }

    /// The model with `rows` of the given classes added (`times` = 1) or taken out (−1).
    pub(crate) fn changed(
        &self,
        rows: &BitRows<'_>,
        labels: &Labels,
        chosen: &[usize],
        times: i64,
    ) -> Self {
        let mut saved =
            Saved { rule: self.rule, counts: self.counts.clone(), sums: self.sums().into() };
        for &row in chosen {
            let class = labels.ids()[row];
            saved.counts[class] = saved.counts[class].saturating_add_signed(times);
            saved.sums[class]
                .iter_mut()
                .zip(rows.signs(row))
                .for_each(|(sum, x)| *sum += times * x);
        }
        Self::new(saved)
    }

    pub(crate) fn check_rows(&self, rows: &BitRows<'_>) -> Result<()> {
        Error::check_count("features", self.n_features(), rows.n_features())
    }

    #[inline]
    pub(crate) fn score(&self, form: Option<Form>, product: f64) -> f64 {
        let Some(Form { gain, offset, divisor }) = form else {
            return (1 - self.rule.unit()) as f64 * self.n_features() as f64 - 1.0;
        };
        (gain as f64 * product - offset as f64) / divisor as f64
    }

    /// The margin of a row of `class` over its best rival; `None` if either is lacking.
    #[inline]
    pub(crate) fn margin(&self, class: usize, products: &[i64]) -> Option<Ratio> {
        let own = self.scorer.forms[class]?.exact(products[class]);
        let others = self.scorer.exact(products).enumerate().filter(|(rival, _)| *rival != class);
        let lead = own.minus(others.filter_map(|(_, score)| score).max()?);
        Some(Ratio::new(lead.numerator, self.rule.unit() * lead.denominator))
    }

    /// Maps the products of each real row with the classes' sums.
    fn map_real<T: Send>(&self, x: Samples<'_>, each: impl Fn(Vec<f64>) -> T + Sync) -> Vec<T> {
        let rows = (0..x.n_rows()).into_par_iter().with_min_len(256);
        let mapped = rows.map_init(Vec::new, |scratch, row| {
            let values = x.row(row, scratch);
            let product = |sums: &Vec<i64>| {
                sums.iter().zip(values).map(|(&sum, &value)| sum as f64 * signed(value)).sum()
            };
            each(self.sums().iter().map(product).collect())
        });
        mapped.collect()
    }

    fn real_scores(&self, products: &[f64]) -> Vec<f64> {
        self.scorer.forms.iter().zip(products).map(|(&form, &p)| self.score(form, p)).collect()
    }
}

/// A sample's value as a coordinate in [−1, 1].
#[inline]
pub(crate) fn signed(value: f64) -> f64 {
    2.0 * value.clamp(0.0, 1.0) - 1.0
}

impl Classifier for LinearMetricModel {
    fn n_features(&self) -> usize {
        self.sums()[0].len()
    }

    fn n_classes(&self) -> usize {
        self.counts.len()
    }

    fn scores(&self, x: Samples<'_>) -> Result<Scores> {
        x.check_features(self.n_features())?;
        if x.as_bits().is_some() {
            return self.score_bits(&BitRows::from_samples(x)?);
        }
        let scores = self.map_real(x, |products| self.real_scores(&products));
        Scores::from_rows(scores.concat(), self.n_classes())
    }

    fn predict(&self, x: Samples<'_>) -> Result<Vec<usize>> {
        x.check_features(self.n_features())?;
        let exact = |products: &[i64]| Leader::of(self.scorer.exact(products)).class;
        if x.as_bits().is_some() {
            return Ok(self.scorer.planes.map(&BitRows::from_samples(x)?, |_, p| exact(p)));
        }
        Ok(self.map_real(x, |products| {
            if products.iter().all(|product| product.fract() == 0.0) {
                exact(&Vec::from_iter(products.iter().map(|&product| product as i64)))
            } else {
                etalon_core::argmax(&self.real_scores(&products))
            }
        }))
    }
}
