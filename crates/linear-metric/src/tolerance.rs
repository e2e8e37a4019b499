//! How many wrong answers the rule survives. A flip turns a yes into a no or a no into a yes.

use std::cmp::Reverse;
use std::ops::RangeInclusive;

use etalon_core::{Classifier, Error, Labels, Result};
use rayon::prelude::*;

use crate::hamming::Hamming;
use crate::scorer::Scorer;
use crate::{BitRows, Etalons, Hyperplane, LinearMetricModel, Ratio};

/// How many of a row's answers may be flipped without changing its class. Ordered from worst to
/// best.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub enum FlipRadius {
    /// The row is wrong or undecided as it is.
    Unrecognised,
    /// Any this many flips are harmless, and some choice of one more is not.
    Flips(usize),
    /// No flips can change the class, which happens only under the centred rule.
    Unbreakable,
}

/// Guarantees that each etalon that is recognised now stays so. If the classes are weakly
/// separable, that is every etalon.
#[derive(Debug, Clone, Copy, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct Tolerance {
    /// The least margin b of a recognised row.
    pub least_margin: Ratio,
    /// The largest weight q of one feature in a margin: half the widest gap between class means.
    pub largest_weight: Ratio,
    /// The flips that any of these rows survives as a query: the least flip radius, so exact.
    /// It is the number of features if nothing can break them.
    pub query_flips: usize,
    /// What the margins alone guarantee of that: fewer than b / 2q flips.
    pub query_flips_by_margin: usize,
    /// The flips in every training row that a refitted rule survives, on undamaged queries: fewer
    /// than b / 2, or b / 4 under the centred rule.
    pub etalon_flips: usize,
    /// The flips in every training row and in the query at once: fewer than b / (2 + 2q), or
    /// b / (4 + 2q) under the centred rule.
    pub flips_in_both: usize,
}

impl LinearMetricModel {
    /// The flip radius of each row in the class that `labels` gives it.
    ///
    /// # Errors
    /// If the rows, the labels and the model do not suit each other.
    pub fn flip_radii(&self, rows: &BitRows<'_>, labels: &Labels) -> Result<Vec<FlipRadius>> {
        self.check_rows(rows)?;
        Error::check_count("labels", rows.n_rows(), labels.n_rows())?;
        Error::check_count("classes", self.n_classes(), labels.n_classes())?;
        Ok(self.scorer.flip_radii(rows, labels))
    }
}

impl Scorer {
    pub(crate) fn flip_radii(&self, rows: &BitRows<'_>, labels: &Labels) -> Vec<FlipRadius> {
        let mut radii = vec![FlipRadius::Unrecognised; rows.n_rows()];
        let (mut members, decisions) = (labels.rows_by_class(), self.decide(rows));
        for (class, members) in members.iter_mut().enumerate() {
            members.retain(|&row| decisions[row] == Some(class));
        }
        for class in self.classes().filter(|&class| !members[class].is_empty()) {
            let mut least = vec![FlipRadius::Unbreakable; members[class].len()];
            for (_, plane) in self.rivals(class) {
                let mut heaviest = Vec::from_iter(0..rows.n_features());
                heaviest.sort_by_key(|&feature| Reverse(plane.weights[feature].abs()));
                let each = least.par_iter_mut().zip(&members[class]).with_min_len(1024);
                each.for_each(|(least, &row)| {
                    *least = radius(&plane, &heaviest, rows, row).min(*least)
                });
            }
            members[class].iter().zip(least).for_each(|(&row, least)| radii[row] = least);
        }
        radii
    }
}

/// The worst flips are those of the heaviest answers that speak for a recognised row's class.
fn radius(plane: &Hyperplane, heaviest: &[usize], rows: &BitRows<'_>, row: usize) -> FlipRadius {
    let mut lead = plane.lead(rows, row);
    let terms = heaviest.iter().map(|&j| plane.weights[j] * i128::from(rows.sign(row, j)));
    let harmless = terms.filter(|&term| term > 0).position(|term| {
        lead -= 2 * term;
        lead <= 0
    });
    harmless.map_or(FlipRadius::Unbreakable, FlipRadius::Flips)
}

impl Etalons<'_> {
    /// Each row's flip radius.
    pub fn flip_radii(&self) -> Vec<FlipRadius> {
        self.model.scorer.flip_radii(self.rows, self.labels)
    }

    /// The flips that all recognised rows survive; `None` if no row is recognised.
    pub fn tolerance(&self) -> Option<Tolerance> {
        let (radii, n_features) = (self.flip_radii(), self.rows.n_features());
        let recognised = |row: &usize| radii[*row] != FlipRadius::Unrecognised;
        let margins = self.margins();
        let mut tolerance = Tolerance {
            least_margin: margins.into_iter().filter(|margin| margin.is_positive()).min()?,
            largest_weight: Ratio::new(0, 1),
            query_flips: radii.iter().fold(n_features, |least, radius| match radius {
                FlipRadius::Flips(flips) => least.min(*flips),
                _ => least,
            }),
            query_flips_by_margin: n_features,
            etalon_flips: n_features,
            flips_in_both: n_features,
        };
        // One flip in each row of two classes moves their margin by at most this much.
        let unit = self.model.rule().unit();
        let divisor = |class: usize| self.model.scorer.forms[class].map_or(1, |f| f.divisor.into());
        for (class, members) in self.labels.rows_by_class().iter().enumerate() {
            for (rival, plane) in self.model.scorer.rivals(class) {
                let one: i128 = unit * divisor(class) * divisor(rival);
                let heaviest = plane.weights.iter().fold(0, |most, weight| weight.abs().max(most));
                tolerance.largest_weight = tolerance.largest_weight.max(Ratio::new(heaviest, one));
                let leads = members.iter().copied().filter(recognised);
                let Some(lead) = leads.map(|row| plane.lead(self.rows, row)).min() else {
                    continue;
                };
                for (flips, cost) in [
                    (&mut tolerance.query_flips_by_margin, 2 * heaviest),
                    (&mut tolerance.etalon_flips, unit * one),
                    (&mut tolerance.flips_in_both, unit * one + 2 * heaviest),
                ] {
                    *flips = ((lead - 1) / cost.max(1)).min(*flips as i128) as usize;
                }
            }
        }
        Some(tolerance)
    }

    /// Each row's exact least margin as an undamaged query, when the rule is refitted with up to
    /// `flips` flips in every training row.
    ///
    /// # Errors
    /// Unless there are two classes, the rows are complete and the rule is the plain one; or if
    /// the work is cancelled.
    pub fn worst_margins(&self, flips: usize) -> Result<Vec<Ratio>> {
        const PURPOSE: &str = "finding the worst margins";
        let [first, second] = self.plain_pair(PURPOSE)?;
        self.rows.check_complete(PURPOSE)?;
        let (n, counts) = (self.rows.n_features() as i64, self.model.counts());
        let flips = flips.min(n as usize) as i64;
        let (hamming, all) = (Hamming::new(self.rows)?, Vec::from_iter(0..self.rows.n_rows()));
        self.progress.start(PURPOSE, all.len());
        hamming.map(&hamming, &all, &all, &self.progress, |row, distances| {
            let class = self.class(row);
            let (mut own, mut foreign) = (0_i128, 0_i128);
            for (&doubled, &other) in distances.iter().zip(self.labels.ids()) {
                let distance = i64::from(doubled / 2);
                if other == class {
                    own += i128::from(n.min(distance + flips));
                } else {
                    foreign += i128::from(0.max(distance - flips));
                }
            }
            let [n_own, n_foreign] = [class, first + second - class].map(|c| i128::from(counts[c]));
            Ratio::new(foreign * n_own - own * n_foreign, n_own * n_foreign)
        })
    }

    /// Guaranteed bounds on how many rows are not recognised, when the rule is kept and exactly
    /// `flips` answers are flipped anywhere in a copy of the table. The lower end can be attained,
    /// and the upper with at most that many flips.
    ///
    /// # Errors
    /// Unless there are two weakly separable classes, the rows are complete, the rule is the plain
    /// one, and the table has that many answers.
    pub fn misrecognised_bounds(&self, flips: usize) -> Result<RangeInclusive<usize>> {
        const PURPOSE: &str = "bounding the misrecognised rows";
        let [first, second] = self.plain_pair(PURPOSE)?;
        self.rows.check_complete(PURPOSE)?;
        let (n_rows, n_features) = (self.rows.n_rows(), self.rows.n_features());
        if flips > n_rows * n_features {
            let limit = format_args!("at most the {} answers", n_rows * n_features);
            return Err(Error::parameter("flips", limit, flips));
        }
        let to_break = self.flip_radii().into_iter().map(|radius| match radius {
            FlipRadius::Flips(harmless) => Ok(harmless + 1),
            _ => Err(Error::Data(format!("{PURPOSE} takes weakly separable classes"))),
        });
        let mut to_break = to_break.collect::<Result<Vec<_>>>()?;
        to_break.sort_unstable();
        let most = running_sums(0, &to_break).take_while(|&total| total <= flips).count() - 1;

        let mut beyond_harmless = Vec::new();
        for class in [first, second] {
            for (_, plane) in self.model.scorer.rivals(class) {
                let members = (0..n_rows).filter(|&row| self.class(row) == class);
                beyond_harmless
                    .extend(members.map(|r| n_features - luckiest(&plane, self.rows, r)));
            }
        }
        beyond_harmless.sort_unstable_by_key(|&room| Reverse(room));
        let absorbed = n_rows * n_features - beyond_harmless.iter().sum::<usize>();
        Ok(running_sums(absorbed, &beyond_harmless).take_while(|&room| room < flips).count()..=most)
    }
}

/// `start`, and then its sums with ever more of `terms`.
fn running_sums(start: usize, terms: &[usize]) -> impl Iterator<Item = usize> {
    [0].iter().chain(terms).scan(start, |total, term| {
        *total += term;
        Some(*total)
    })
}

/// The most flips that a recognised row can survive.
fn luckiest(plane: &Hyperplane, rows: &BitRows<'_>, row: usize) -> usize {
    let (mut terms, mut lead) = (Vec::from_iter(plane.terms(rows, row)), plane.lead(rows, row));
    terms.sort_unstable();
    let survives = |term: &&i128| {
        lead -= 2 * **term;
        lead > 0
    };
    terms.iter().take_while(survives).count()
}
