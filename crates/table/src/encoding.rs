//! The fitted map from a table's columns to the features that a model sees.

use std::collections::HashMap;

use etalon_core::{Error as CoreError, OwnedSamples, Samples, Standardiser, Table};
use rayon::prelude::*;

use crate::error::quoted;
use crate::misleading::is_identifier;
use crate::typing::Numbers;
use crate::vocabulary::known_categories;
use crate::{Column, Error, LeftOut, Result, Sheet, dates};

/// Each category takes a feature, and so memory in every row.
const MOST_CATEGORIES: usize = 1000;

/// How numeric columns are scaled. Categories are always zeros and ones.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum Scale {
    /// `Common` if three in four columns span nearly the widest range, as pixels or ratings do;
    /// else `Standard`.
    #[default]
    Auto,
    /// Each to mean 0 and variance 1.
    Standard,
    /// Each to mean 0, and all by one factor to a mean variance of 1.
    Common,
    /// Not at all.
    None,
}

/// Turns tables into samples.
///
/// A missing number becomes its column's training mean. A column of two categories becomes one
/// feature, 0 or 1, with a half for a missing or unseen one; a column of more becomes one feature
/// for each, all 0 for a missing or unseen one.
#[derive(Debug, Clone, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(remote = "Self"))]
pub struct Encoding {
    scale: Scale,
    names: Vec<String>,
    codes: Vec<Code>,
    /// The positions of the columns that hold dates.
    dates: Vec<usize>,
}

etalon_core::checked_serde!(Encoding);

#[derive(Debug, Clone, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
enum Code {
    Number { mean: f64, shift: f64, divisor: f64 },
    Categories(Vec<String>),
}

/// A column's code before scaling, with the deviation and range of its numbers.
struct Measured(Code, Option<(f64, f64)>);

impl Encoding {
    /// Fits the encoding, and lists the columns that it leaves out: empty or constant ones,
    /// numbers that name the rows, and text that differs in most rows.
    ///
    /// # Errors
    /// If no column is left, or one has over 1,000 categories or too wide a range.
    pub fn fit(table: &Table, scale: Scale) -> Result<(Self, Vec<LeftOut>), CoreError> {
        let measured: Vec<_> = table.columns().par_iter().map(measure).collect();
        let (mut names, mut kept, mut left_out) = (Vec::new(), Vec::new(), Vec::new());
        let mut dates = Vec::new();
        for (at, (name, mut measured)) in table.names().iter().zip(measured).enumerate() {
            if table.names().len() > 1 && is_identifier(name, at, &table.columns()[at]) {
                measured = Ok(Err("it is an identifier"));
            }
            let refuse = |problem| CoreError::Data(format!("column {} {problem}", quoted(name)));
            match measured.map_err(refuse)? {
                Err(reason) => left_out.push(LeftOut { column: name.clone(), reason }),
                Ok(measured) => {
                    dates.extend(table.holds_dates(at).then_some(names.len()));
                    names.push(name.clone());
                    kept.push(measured);
                }
            }
        }
        if let ([], [first, ..]) = (&kept[..], &left_out[..]) {
            return Err(CoreError::Data(format!("no column tells the rows apart; {first}")));
        }
        let spreads = Vec::from_iter(kept.iter().filter_map(|measured| measured.1));
        let widest = spreads.iter().map(|spread| spread.1).fold(0.0, f64::max);
        let n_wide = spreads.iter().filter(|spread| spread.1 >= 0.8 * widest).count();
        let scale = match scale {
            Scale::Auto if spreads.len() >= 8 && 4 * n_wide >= 3 * spreads.len() => Scale::Common,
            Scale::Auto => Scale::Standard,
            given => given,
        };
        let squares: f64 = spreads.iter().map(|spread| (spread.0 / widest).powi(2)).sum();
        let common = widest * (squares / spreads.len() as f64).sqrt();
        let scaled = |Measured(code, spread)| match (code, spread) {
            (Code::Number { mean, .. }, Some((deviation, _))) if scale != Scale::None => {
                let divisor = if scale == Scale::Common { common } else { deviation };
                Code::Number { mean, shift: mean, divisor }
            }
            (code, _) => code,
        };
        let encoding = Self { scale, names, codes: kept.into_iter().map(scaled).collect(), dates };
        encoding.check()?;
        Ok((encoding, left_out))
    }

    fn check(&self) -> Result<(), CoreError> {
        CoreError::check_count("column codes", self.names.len(), self.codes.len())?;
        self.codes.first().ok_or(CoreError::Empty("columns"))?;
        self.codes.iter().try_for_each(|code| match code {
            Code::Number { mean, shift, divisor } => {
                Samples::from_rows(&[*mean, *shift], 2)?;
                CoreError::check_positive("a column's divisor", *divisor)
            }
            Code::Categories(levels) if levels.is_empty() => Err(CoreError::Empty("categories")),
            Code::Categories(_) => Ok(()),
        })
    }

    /// The scaling in use; never [`Scale::Auto`].
    pub fn scale(&self) -> Scale {
        self.scale
    }

    /// The names of the columns that it reads.
    pub fn columns(&self) -> &[String] {
        &self.names
    }

    /// How many of those hold categories.
    pub fn n_categorical(&self) -> usize {
        self.codes.iter().filter(|code| matches!(code, Code::Categories(_))).count()
    }

    /// For each feature, the name of the column that it comes from.
    pub fn sources(&self) -> Vec<&str> {
        let columns = self.names.iter().zip(&self.codes);
        columns.flat_map(|(name, code)| std::iter::repeat_n(&**name, code.width())).collect()
    }

    /// If the columns are standardised but their units may be the same, what to multiply each
    /// feature by to have them on one common scale instead.
    pub fn common_scale_factors(&self) -> Option<Vec<f64>> {
        /// Deviations that differ by more than this factor are of different units.
        const MOST_UNEQUAL: f64 = 100.0;
        let divisor = |code: &Code| {
            if let Code::Number { divisor, .. } = code { Some(*divisor) } else { None }
        };
        let divisors = self.codes.iter().map(divisor).collect::<Option<Vec<f64>>>()?;
        let largest = divisors.iter().copied().fold(0.0, f64::max);
        let shares = Vec::from_iter(divisors.iter().map(|divisor| divisor / largest));
        let least = shares.iter().copied().fold(1.0, f64::min);
        let typical =
            (shares.iter().map(|share| share * share).sum::<f64>() / shares.len() as f64).sqrt();
        (least < 0.8 && least * MOST_UNEQUAL > 1.0)
            .then(|| shares.iter().map(|share| share / typical).collect())
    }

    /// The number of features that it makes.
    pub fn n_features(&self) -> usize {
        self.codes.iter().map(Code::width).sum()
    }

    /// Reads its columns from another file, by name, each as the type that it had in training and
    /// with categories in their training spelling. Other columns are not looked at.
    ///
    /// # Errors
    /// If a column is missing, or a numeric one holds something else.
    pub fn read(&self, sheet: &Sheet) -> Result<Table> {
        let numbers = Numbers::new(sheet);
        let read = |(at, (name, code)): (usize, (&String, &Code))| {
            let column = sheet.position(name)?;
            let cells = match code {
                _ if self.dates.contains(&at) => Column::Numeric(dates::read(sheet, column)?),
                Code::Number { .. } => Column::Numeric(numbers.read(column)?),
                Code::Categories(levels) => {
                    let (levels, codes) = known_categories(sheet, column, levels);
                    Column::Categorical { levels, codes }
                }
            };
            Ok((name.clone(), cells))
        };
        let columns = self.names.par_iter().zip(&self.codes).enumerate();
        let columns: Vec<Result<_>> =
            columns.with_min_len(4096 / (sheet.n_rows() + 1)).map(read).collect();
        let columns = columns.into_iter().collect::<Result<Vec<_>>>()?;
        Table::new(columns).map_err(|error| Error::new(sheet.file(), error))
    }

    /// The columns of a table from [`Encoding::read`] that tell a model less than they seem to, each
    /// with why: it has a category that training had not, or it is empty in 20 rows or more.
    pub fn doubts(&self, table: &Table) -> Vec<(&str, String)> {
        let doubt = |code: &Code, column: &Column| match (code, column) {
            (Code::Categories(known), Column::Categorical { levels, .. })
                if levels.len() > known.len() =>
            {
                Some(format!(
                    "{} was not in the training data, and counts as missing",
                    quoted(&levels[known.len()])
                ))
            }
            // One category is a tick, which may well be in no row.
            (Code::Categories(known), _) if known.len() == 1 => None,
            _ if column.n_rows() >= 20 && column.n_missing() == column.n_rows() => {
                Some("it is empty".into())
            }
            _ => None,
        };
        let columns = self.names.iter().zip(&self.codes);
        columns
            .filter_map(|(name, code)| Some((&**name, doubt(code, table.column(name)?)?)))
            .collect()
    }

    /// Encodes a table that has its columns, in any order.
    ///
    /// # Errors
    /// If a column is missing or of the other type, or a scaled number overflows.
    pub fn transform(&self, table: &Table) -> Result<OwnedSamples, CoreError> {
        const ROWS_PER_TASK: usize = 256;
        let columns = self.names.iter().zip(&self.codes).map(|(name, code)| {
            let found = table.column(name).and_then(|column| code.writer(column));
            let kind = if matches!(code, Code::Number { .. }) { "numeric" } else { "categorical" };
            found.ok_or_else(|| {
                CoreError::Data(format!("there is no {kind} column {}", quoted(name)))
            })
        });
        let (writers, width) = (columns.collect::<Result<Vec<_>, _>>()?, self.n_features());
        let mut values = vec![0.0; table.n_rows() * width];
        values.par_chunks_mut(ROWS_PER_TASK * width).enumerate().for_each(|(task, out)| {
            let mut feature = 0;
            for (write, code) in writers.iter().zip(&self.codes) {
                write(task * ROWS_PER_TASK, &mut out[feature..], width);
                feature += code.width();
            }
        });
        OwnedSamples::from_rows(values, width)
    }
}

/// Writes a column's features for the rows from the first argument on, a stride apart.
type Writer<'a> = Box<dyn Fn(usize, &mut [f64], usize) + Sync + 'a>;

impl Code {
    fn width(&self) -> usize {
        match self {
            Self::Categories(levels) if levels.len() > 2 => levels.len(),
            _ => 1,
        }
    }

    /// `None` if the column is of the other type.
    fn writer<'a>(&'a self, column: &'a Column) -> Option<Writer<'a>> {
        Some(match (self, column) {
            (&Self::Number { mean, shift, divisor }, Column::Numeric(values)) => {
                Box::new(move |first, out, stride| {
                    for (out, &value) in out.iter_mut().step_by(stride).zip(&values[first..]) {
                        *out = (if value.is_nan() { mean } else { value } - shift) / divisor;
                    }
                })
            }
            (Self::Categories(known), Column::Categorical { levels, codes }) => {
                let codes_of: HashMap<&String, u32> = known.iter().zip(0..).collect();
                let recoded =
                    Vec::from_iter(levels.iter().map(|level| codes_of.get(level).copied()));
                Box::new(move |first, out, stride| {
                    for (out, code) in out.chunks_mut(stride).zip(&codes[first..]) {
                        match (known.len(), code.and_then(|code| recoded[code as usize])) {
                            (1, level) => out[0] = f64::from(level.is_some()),
                            (2, level) => out[0] = level.map_or(0.5, f64::from),
                            (_, Some(level)) => out[level as usize] = 1.0,
                            (_, None) => {}
                        }
                    }
                })
            }
            _ => return None,
        })
    }
}

/// The inner error is a reason to leave the column out; the outer one refuses the table.
fn measure(column: &Column) -> Result<Result<Measured, &'static str>, String> {
    let n_filled = column.n_rows() - column.n_missing();
    if n_filled == 0 {
        return Ok(Err("it is empty"));
    }
    match column {
        Column::Numeric(values) => {
            let filled = Vec::from_iter(values.iter().copied().filter(|value| !value.is_nan()));
            let moments = Samples::from_rows(&filled, 1).and_then(Standardiser::fit);
            let moments = moments.map_err(|_| "has too wide a range")?;
            let (mean, deviation) = (moments.means()[0], moments.deviations()[0]);
            let range = |(low, high): (f64, f64), &value: &f64| (low.min(value), high.max(value));
            let (low, high) = filled.iter().fold((mean, mean), range);
            Ok(if deviation == 0.0 {
                Err("it is constant")
            } else {
                Ok(Measured(
                    Code::Number { mean, shift: 0.0, divisor: 1.0 },
                    Some((deviation, high - low)),
                ))
            })
        }
        Column::Categorical { levels, codes } => {
            let mut used = vec![false; levels.len()];
            codes.iter().flatten().for_each(|&code| used[code as usize] = true);
            let used = levels.iter().zip(used).filter(|(_, used)| *used);
            let levels = Vec::from_iter(used.map(|(level, _)| level.clone()));
            match levels.len() {
                // A tick in some rows and nothing in the others does tell them apart.
                1 if n_filled == codes.len() => Ok(Err("it is constant")),
                n @ 21.. if 2 * n > n_filled => Ok(Err("it is an identifier or free text")),
                n if n > MOST_CATEGORIES => {
                    Err(format!("has {n} categories; the limit is {MOST_CATEGORIES}"))
                }
                _ => Ok(Ok(Measured(Code::Categories(levels), None))),
            }
        }
    }
}
