//! Turning typed columns into yes/no answers.

use std::collections::HashMap;
use std::fmt;

use etalon_core::{Column, Error, Labels, Result, Table};
use rayon::prelude::*;

use crate::bits::{Builder, check_selection};
use crate::{BitRows, Cut};

/// The most answers that a table may turn into: 2 GiB of them.
const MOST_ANSWERS: usize = 1 << 33;
/// This many categories, none of which repeats, are taken for the rows' names.
const FEWEST_IDENTIFIERS: usize = 20;

/// One yes/no feature in the table's own words. It is displayed as `age > 42` or `colour = red`.
#[derive(Debug, Clone, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct Question {
    /// The column's name.
    pub column: String,
    /// When the answer is yes.
    pub test: Test,
}

/// When the answer about a cell is yes.
#[derive(Debug, Clone, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub enum Test {
    /// Its number is above this one.
    Above(f64),
    /// Its text is this one. Text that training never saw counts as missing.
    Is(String),
}

impl fmt::Display for Question {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.test {
            Test::Above(t) if *t == 0.0 || (1e-9..1e15).contains(&t.abs()) => {
                write!(f, "{} > {}", self.column, t + 0.0)
            }
            Test::Above(t) => write!(f, "{} > {t:e}", self.column),
            Test::Is(category) => write!(f, "{} = {category}", self.column),
        }
    }
}

/// The yes/no questions learnt from a table, which apply to any table with the same column names.
///
/// A numeric column gives one question, a column of two categories one, any other categorical
/// column one per category, and a constant column none. Nor does a column of 20 or more texts that
/// are all different, with which a rule could only learn the training rows by name. Categories are
/// matched by their text.
#[derive(Debug, Clone, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(remote = "Self"))]
pub struct Binariser {
    columns: Vec<Source>,
}

etalon_core::checked_serde!(Binariser);

#[derive(Debug, Clone, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
struct Source {
    name: String,
    kind: Kind,
}

#[derive(Debug, Clone, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
enum Kind {
    Numeric {
        threshold: f64,
    },
    Categorical {
        /// All that training saw, ascending.
        categories: Vec<String>,
        /// The positions of those that have a question.
        asked: Vec<usize>,
    },
}

impl Binariser {
    /// Learns thresholds and categories. The default cut looks at the labels, so errors measured on
    /// these same rows are optimistic.
    ///
    /// # Errors
    /// Unless there is one label per row and some column varies.
    pub fn fit(table: &Table, labels: &Labels, cut: Cut) -> Result<Self> {
        Error::check_count("labels", table.n_rows(), labels.n_rows())?;
        if table.n_rows() == 0 {
            return Err(Error::Empty("training rows"));
        }
        let named = table.names().par_iter().zip(table.columns());
        let sources = named.filter_map(|(name, column)| {
            Some(Source { name: name.clone(), kind: Kind::fit(column, labels, cut)? })
        });
        let binariser = Self { columns: sources.collect() };
        binariser.check()?;
        Ok(binariser)
    }

    fn check(&self) -> Result<()> {
        if self.columns.is_empty() {
            return Err(Error::Data("every column is constant, empty or an identifier".into()));
        }
        self.columns.iter().try_for_each(|source| match &source.kind {
            Kind::Numeric { threshold } if threshold.is_finite() => Ok(()),
            Kind::Categorical { categories, asked } if categories.is_sorted_by(|a, b| a < b) => {
                check_selection(asked, categories.len())
            }
            _ => Err(Error::Data(format!("the question about {:?} is damaged", source.name))),
        })
    }

    /// The number of questions.
    pub fn n_features(&self) -> usize {
        self.columns.iter().map(|source| source.kind.n_features()).sum()
    }

    /// The names of the columns that are asked about, each once.
    pub fn columns(&self) -> Vec<&str> {
        self.columns.iter().map(|source| source.name.as_str()).collect()
    }

    /// The question behind each feature.
    pub fn questions(&self) -> Vec<Question> {
        let mut questions = Vec::new();
        for Source { name, kind } in &self.columns {
            let mut ask = |test| questions.push(Question { column: name.clone(), test });
            match kind {
                Kind::Numeric { threshold } => ask(Test::Above(*threshold)),
                Kind::Categorical { categories, asked } => {
                    asked.iter().for_each(|&at| ask(Test::Is(categories[at].clone())));
                }
            }
        }
        questions
    }

    /// Answers the questions for each row. Other columns are ignored.
    ///
    /// # Errors
    /// If a column is absent, has text where numbers are needed, or has so many categories that the
    /// answers would not fit in 2 GiB.
    pub fn transform(&self, table: &Table) -> Result<BitRows<'static>> {
        if table.n_rows().saturating_mul(self.n_features()) > MOST_ANSWERS
            && let Some(widest) = self.columns.iter().max_by_key(|source| source.kind.n_features())
        {
            return Err(Error::Data(format!(
                "{} rows of {} answers do not fit in memory; the column {:?} alone gives {}",
                table.n_rows(),
                self.n_features(),
                widest.name,
                widest.kind.n_features()
            )));
        }
        let (mut rows, mut first) = (Builder::new(table.n_rows(), self.n_features()), 0);
        for Source { name, kind } in &self.columns {
            let absent = || Error::Data(format!("there is no column named {name:?}"));
            let column = table.column(name).ok_or_else(absent)?;
            match kind {
                Kind::Numeric { threshold } => {
                    for (row, value) in numbers(name, column)?.into_iter().enumerate() {
                        rows.set(row, first, (!value.is_nan()).then_some(value > *threshold));
                    }
                }
                Kind::Categorical { categories, asked } => {
                    for (row, found) in positions(column, categories).into_iter().enumerate() {
                        for (feature, &category) in (first..).zip(asked) {
                            rows.set(row, feature, found.map(|found| found == category));
                        }
                    }
                }
            }
            first += kind.n_features();
        }
        Ok(rows.finish())
    }

    /// Keeps the given features, which ascend.
    pub(crate) fn select(&self, features: &[usize]) -> Self {
        let mut wanted = (0..).map(|feature| features.binary_search(&feature).is_ok());
        let mut keeps_next = || wanted.next() == Some(true);
        let mut columns = self.columns.clone();
        columns.retain_mut(|source| match &mut source.kind {
            Kind::Numeric { .. } => keeps_next(),
            Kind::Categorical { asked, .. } => {
                asked.retain(|_| keeps_next());
                !asked.is_empty()
            }
        });
        Self { columns }
    }
}

impl Kind {
    fn fit(column: &Column, labels: &Labels, cut: Cut) -> Option<Self> {
        let (levels, codes) = match column {
            Column::Categorical { levels, codes } => (levels, codes),
            Column::Numeric(values) => {
                return Some(Self::Numeric { threshold: cut.threshold(values, labels)? });
            }
        };
        let mut seen = vec![false; levels.len()];
        codes.iter().flatten().for_each(|&code| seen[code as usize] = true);
        let seen = levels.iter().zip(seen).filter(|(_, seen)| *seen);
        let mut categories = Vec::from_iter(seen.map(|(level, _)| level.clone()));
        categories.sort_unstable();
        categories.dedup();
        let asked = match categories.len() {
            0 | 1 => return None,
            2 => vec![1],
            many if many >= FEWEST_IDENTIFIERS && many == codes.iter().flatten().count() => {
                return None;
            }
            many => (0..many).collect(),
        };
        Some(Self::Categorical { categories, asked })
    }

    fn n_features(&self) -> usize {
        match self {
            Self::Numeric { .. } => 1,
            Self::Categorical { asked, .. } => asked.len(),
        }
    }
}

fn parse(text: &str) -> Option<f64> {
    text.trim().parse().ok().filter(|number: &f64| number.is_finite())
}

/// A column's numbers, even if it was read as text.
fn numbers(name: &str, column: &Column) -> Result<Vec<f64>> {
    let (levels, codes) = match column {
        Column::Numeric(values) => return Ok(values.clone()),
        Column::Categorical { levels, codes } => (levels, codes),
    };
    let number = |text: &String| {
        let problem = || format!("the column {name:?} must hold numbers, but holds {text:?}");
        parse(text).ok_or_else(|| Error::Data(problem()))
    };
    codes.iter().map(|code| code.map_or(Ok(f64::NAN), |c| number(&levels[c as usize]))).collect()
}

/// Each cell's position among `categories`. A file that has only those that look like numbers is
/// read as numeric, and is matched by value.
fn positions(column: &Column, categories: &[String]) -> Vec<Option<usize>> {
    match column {
        Column::Categorical { levels, codes } => {
            let found = Vec::from_iter(levels.iter().map(|l| categories.binary_search(l).ok()));
            codes.iter().map(|code| found[(*code)? as usize]).collect()
        }
        Column::Numeric(values) => {
            let key = |number: f64| (number + 0.0).to_bits();
            let numeric = categories.iter().enumerate().rev();
            let numeric = numeric.filter_map(|(at, text)| Some((key(parse(text)?), at)));
            let found = HashMap::<_, _>::from_iter(numeric);
            values.iter().map(|&value| found.get(&key(value)).copied()).collect()
        }
    }
}
