//! Dates and times, read as days since 1970.

use chrono::format::{Parsed, StrftimeItems, parse_and_remainder};
use chrono::{NaiveDate, NaiveTime};

use crate::cells::{is_missing_number, plain_number};
use crate::error::quoted;
use crate::{Result, Setting, Sheet};

/// What comes first in a date such as 01/02/2024.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum DateOrder {
    /// 1 February
    DayFirst,
    /// 2 January
    MonthFirst,
}

/// Forms that can be read only one way.
const PLAIN: [&str; 10] = [
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%Y.%m.%d",
    "%d.%m.%Y",
    "%d %B %Y",
    "%d. %B %Y",
    "%d-%B-%Y",
    "%d-%B-%y",
    "%B %d, %Y",
    "%B %d %Y",
];
const DAY_FIRST: [&str; 5] = ["%d/%m/%Y", "%d/%m/%y", "%d-%m-%Y", "%d-%m-%y", "%d.%m.%y"];
const MONTH_FIRST: [&str; 4] = ["%m/%d/%Y", "%m/%d/%y", "%m-%d-%Y", "%m-%d-%y"];
const TIMES: [&str; 4] = ["%I:%M:%S %p", "%I:%M %p", "%H:%M:%S%.f", "%H:%M"];

/// The fields that `form` finds at the start of `text`, and what follows them.
fn scan<'a>(text: &'a str, form: &str) -> Option<(Parsed, &'a str)> {
    let mut parsed = Parsed::new();
    let rest = parse_and_remainder(&mut parsed, text, StrftimeItems::new(form)).ok()?;
    Some((parsed, rest))
}

/// A time as a share of a day, in UTC if it has an offset.
fn time(text: &str) -> Option<f64> {
    let (parsed, zone) = TIMES.iter().find_map(|form| scan(text, form))?;
    let offset = match zone.trim() {
        "" | "Z" | "UTC" => 0,
        zone => scan(zone, "%#z").filter(|(_, rest)| rest.is_empty())?.0.offset()?,
    };
    let seconds = (parsed.to_naive_time().ok()? - NaiveTime::MIN).as_seconds_f64();
    Some((seconds - f64::from(offset)) / 86_400.0)
}

fn days(cell: &str, order: DateOrder) -> Option<f64> {
    let by_order = if order == DateOrder::DayFirst { &DAY_FIRST[..] } else { &MONTH_FIRST };
    let dated = PLAIN.iter().chain(by_order).find_map(|form| {
        let (parsed, rest) = scan(cell, form)?;
        // %Y takes a year of any length.
        let date = parsed
            .to_naive_date()
            .ok()
            .filter(|_| parsed.year().is_none_or(|year| year >= 1000))?;
        let time = match rest.strip_prefix(['T', ' ', ',']) {
            Some(rest) => time(rest.trim_start())?,
            None => rest.is_empty().then_some(0.0)?,
        };
        Some((date - NaiveDate::default()).num_days() as f64 + time)
    });
    dated.or_else(|| time(cell))
}

pub(crate) fn is_date(cell: &str) -> bool {
    let may_be = cell.len() <= 40 && cell.bytes().any(|byte| byte.is_ascii_digit());
    may_be
        && plain_number(cell).is_none()
        && days(cell, DateOrder::DayFirst).or_else(|| days(cell, DateOrder::MonthFirst)).is_some()
}

/// Whether dates fill a column. As among numbers, a few other words are faults in it.
pub(crate) fn fill(sheet: &Sheet, column: usize) -> bool {
    let sample =
        Vec::from_iter(sheet.cells(column).filter(|cell| !is_missing_number(cell)).take(50));
    let n_others = sample.iter().filter(|cell| !is_date(cell)).take(6).count();
    2 * n_others < sample.len() && n_others <= 1.max(sample.len() / 10)
}

/// A column that must hold dates. NaN marks a missing one.
pub(crate) fn read(sheet: &Sheet, column: usize) -> Result<Vec<f64>> {
    let order = sheet.heading().dates.map_or_else(|| evident_order(sheet, column), Ok)?;
    let read = |(row, cell): (usize, &str)| {
        let value = if is_missing_number(cell) { Some(f64::NAN) } else { days(cell, order) };
        value.ok_or_else(|| {
            let problem = if is_date(cell) {
                "has its day and month the other way round"
            } else {
                "is not a date"
            };
            sheet.fault(row, column, format_args!("{} {problem}", quoted(cell)))
        })
    };
    sheet.cells(column).enumerate().map(read).collect()
}

/// The order of the first date that can have only one.
fn evident_order(sheet: &Sheet, column: usize) -> Result<DateOrder> {
    let mut open = None;
    // Dates that start with the year are the usual ones, and need no second reading.
    let starts_with_year =
        |cell: &str| cell.get(..4).is_some_and(|year| year.parse::<u16>().is_ok());
    for (row, cell) in sheet.cells(column).enumerate().filter(|(_, cell)| !starts_with_year(cell)) {
        match (days(cell, DateOrder::DayFirst), days(cell, DateOrder::MonthFirst)) {
            (Some(_), None) => return Ok(DateOrder::DayFirst),
            (None, Some(_)) => return Ok(DateOrder::MonthFirst),
            (one, other) if one != other => open = open.or(Some((row, cell))),
            _ => {}
        }
    }
    let Some((row, cell)) = open else { return Ok(DateOrder::DayFirst) };
    let problem = format_args!("{} may start with the day or with the month", quoted(cell));
    Err(sheet.fault(row, column, problem).settled_by(Setting::Dates))
}
