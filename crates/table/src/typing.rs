//! Deciding whether a column holds numbers, and reading them.

use std::collections::HashSet;
use std::sync::OnceLock;

use crate::cells::{is_missing_number, is_number, number, plain_number};
use crate::error::quoted;
use crate::{Decimal, Result, Setting, Sheet};

/// A column with more distinct numbers than this is a measurement, whatever words it also holds.
const MOST_NUMBERED_CATEGORIES: usize = 20;

/// Reads the numeric columns of one sheet.
pub(crate) struct Numbers<'a> {
    sheet: &'a Sheet,
    /// The decimal sign that the whole sheet points to, found when a column needs it.
    customary: OnceLock<Option<Decimal>>,
}

impl<'a> Numbers<'a> {
    pub(crate) fn new(sheet: &'a Sheet) -> Self {
        Self { sheet, customary: OnceLock::new() }
    }

    /// A column's numbers, or `None` if it holds categories. A few words among numbers are an
    /// error and never make categories of them.
    pub(crate) fn infer(&self, column: usize) -> Result<Option<Vec<f64>>> {
        if let Some(values) = self.read_plain(column) {
            return Ok(Some(values));
        }
        let filled = self.sheet.cells(column).filter(|cell| !is_missing_number(cell));
        let (numbers, words): (Vec<&str>, Vec<&str>) = filled.partition(|cell| is_number(cell));
        let measured = || HashSet::<&&str>::from_iter(&numbers).len() > MOST_NUMBERED_CATEGORIES;
        let stray = words.len() <= 1.max(numbers.len() / 10);
        if numbers.len() > words.len() && (stray || measured()) {
            return self.read(column).map(Some);
        }
        Ok(None)
    }

    /// A column that must hold numbers. NaN marks a missing one.
    pub(crate) fn read(&self, column: usize) -> Result<Vec<f64>> {
        if let Some(values) = self.read_plain(column) {
            return Ok(values);
        }
        let decimal = self.decimal(column)?;
        let read = |(row, cell): (usize, &str)| {
            let problem = match number(cell, decimal) {
                Some(value) if value.is_finite() => return Ok(value),
                None if is_missing_number(cell) => return Ok(f64::NAN),
                Some(_) => "is not a finite number",
                None if is_number(cell) => "has another decimal sign than the rest",
                None => "is not a number",
            };
            Err(self.sheet.fault(row, column, format_args!("{} {problem}", quoted(cell))))
        };
        self.sheet.cells(column).enumerate().map(read).collect()
    }

    /// The quick way, for numbers as programs write them.
    fn read_plain(&self, column: usize) -> Option<Vec<f64>> {
        let heading = self.sheet.heading();
        // Where commas do not part the cells, 1.234 may be a whole number.
        if heading.delimiter != b',' || heading.decimal == Some(Decimal::Comma) {
            let marked = self.sheet.cells(column).filter(|cell| cell.contains('.'));
            let mut marked = marked.filter(|cell| !is_missing_number(cell)).peekable();
            if heading.decimal == Some(Decimal::Comma)
                || (marked.peek().is_some() && marked.all(|c| number(c, Decimal::Comma).is_some()))
            {
                return None;
            }
        }
        let mut values = Vec::with_capacity(self.sheet.n_rows());
        self.sheet.cells(column).try_for_each(|cell| {
            let value = plain_number(cell).filter(|value| value.is_finite());
            values.push(value.or_else(|| is_missing_number(cell).then_some(f64::NAN))?);
            Some(())
        })?;
        Some(values)
    }

    fn decimal(&self, column: usize) -> Result<Decimal> {
        let sheet = self.sheet;
        if let Some(decimal) = sheet.heading().decimal.or_else(|| evident(sheet.cells(column))) {
            return Ok(decimal);
        }
        let two_ways = |cell| number(cell, Decimal::Point) != number(cell, Decimal::Comma);
        let Some(row) = sheet.cells(column).position(two_ways) else { return Ok(Decimal::Point) };
        let all = || (0..sheet.names().len()).flat_map(|column| sheet.cells(column));
        let cell = sheet.cell(row, column);
        // Semicolons part the cells where commas part the decimals; elsewhere a point is a point.
        let unmarked = || sheet.heading().delimiter != b';' && !cell.contains(',');
        let customary = *self.customary.get_or_init(|| evident(all()));
        customary.or_else(|| unmarked().then_some(Decimal::Point)).ok_or_else(|| {
            let problem =
                format_args!("the mark in {} may part decimals or thousands", quoted(cell));
            sheet.fault(row, column, problem).settled_by(Setting::Decimal)
        })
    }
}

/// The decimal sign that most of the unambiguous cells have.
fn evident<'a>(cells: impl Iterator<Item = &'a str>) -> Option<Decimal> {
    let vote = |cell| {
        let fits = |decimal| i64::from(number(cell, decimal).is_some());
        fits(Decimal::Point) - fits(Decimal::Comma)
    };
    match cells.filter(|cell| cell.contains(['.', ','])).map(vote).sum() {
        0_i64 => None,
        1.. => Some(Decimal::Point),
        _ => Some(Decimal::Comma),
    }
}
