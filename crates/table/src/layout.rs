//! Finding the delimiter and the header from the start of a file.

use std::collections::{HashMap, HashSet};

use crate::cells::{is_missing_number, is_number};

/// On a tie the earlier wins, because commas also stand inside numbers.
const DELIMITERS: [u8; 4] = *b"\t;|,";

#[derive(Debug)]
pub(crate) struct Layout {
    pub(crate) delimiter: u8,
    /// The records before the first row of data, the header included.
    pub(crate) n_before_data: usize,
    pub(crate) has_header: bool,
    /// Empty where the header has none.
    pub(crate) names: Vec<String>,
}

/// A parser for the file that starts with `head`.
pub(crate) fn csv_reader(head: &[u8], delimiter: u8) -> csv::ReaderBuilder {
    let mut builder = csv::ReaderBuilder::new();
    builder.delimiter(delimiter).has_headers(false).flexible(true);
    // Ending each record at its line feed keeps the count of lines right; `clean` drops a return.
    let count = |wanted| head.iter().filter(|&&byte| byte == wanted).count();
    if count(b'\r') <= 2 * count(b'\n') {
        builder.terminator(csv::Terminator::Any(b'\n'));
    }
    builder
}

/// Drops padding, and the quotes that padding hid from the CSV parser.
#[inline]
pub(crate) fn clean(cell: &str) -> &str {
    let trimmed = cell.trim();
    if trimmed.len() == cell.trim_end().len() {
        return trimmed;
    }
    trimmed.strip_prefix('"').and_then(|inner| inner.strip_suffix('"')).unwrap_or(trimmed)
}

type Record = Vec<String>;

fn records(head: &[u8], delimiter: u8) -> Vec<Record> {
    let cells = |record: csv::ByteRecord| {
        record.iter().map(|cell| clean(&String::from_utf8_lossy(cell)).to_string()).collect()
    };
    csv_reader(head, delimiter).from_reader(head).into_byte_records().flatten().map(cells).collect()
}

fn n_filled(record: &Record) -> usize {
    record.iter().filter(|cell| !cell.is_empty()).count()
}

/// How many records have the commonest length, and that length.
fn commonest_length(records: &[Record]) -> (usize, usize) {
    let mut counts = HashMap::new();
    for record in records.iter().filter(|record| n_filled(record) > 0) {
        *counts.entry(record.len()).or_insert(0) += 1;
    }
    let parted = counts.into_iter().filter(|&(length, _)| length > 1);
    parted.map(|(length, count)| (count, length)).max().unwrap_or((0, 1))
}

impl Layout {
    /// The layout in which one record holds over half of the lower-case `expected` names.
    pub(crate) fn by_names(head: &[u8], expected: &HashSet<String>) -> Option<Self> {
        let is_header = |record: &Record| {
            let known = record.iter().filter(|cell| expected.contains(&cell.to_lowercase()));
            2 * known.count() > expected.len()
        };
        DELIMITERS.into_iter().find_map(|delimiter| {
            let mut records = records(head, delimiter);
            let at = records.iter().position(is_header)?;
            let names = records.swap_remove(at);
            Some(Self { delimiter, n_before_data: at + 1, has_header: true, names }.trimmed(&[]))
        })
    }

    /// `None` if the file holds nothing.
    pub(crate) fn guess(head: &[u8], header: Option<bool>) -> Option<Self> {
        let parses = DELIMITERS.into_iter().rev().map(|d| (d, records(head, d)));
        let (delimiter, records) = parses.max_by_key(|(_, records)| commonest_length(records).0)?;
        let (_, width) = commonest_length(&records);
        let fullest = records.iter().map(n_filled).max()?.min(width);
        // A title fills a cell or two, and a row of data may lack some.
        let is_title = |record: &Record| {
            let filled = n_filled(record);
            let comment = filled > 0 && record[0].starts_with('#') && record.len() != width;
            comment || filled == 0 || (fullest > 1 && filled == 1) || 2 * filled < fullest
        };
        let at = records.iter().position(|record| !is_title(record))?;
        let (first, rest) = (&records[at], &records[at + 1..]);
        let has_header = header.unwrap_or_else(|| !is_data(first, rest));
        let names = if has_header { first.clone() } else { vec![String::new(); first.len()] };
        let n_before_data = at + usize::from(has_header);
        Some(
            Self { delimiter, n_before_data, has_header, names }.trimmed(&records[n_before_data..]),
        )
    }

    /// Drops the unnamed, empty columns that a delimiter at the end of each line makes.
    fn trimmed(mut self, rows: &[Record]) -> Self {
        let is_blank = |at: usize| rows.iter().all(|row| row.get(at).is_none_or(String::is_empty));
        while self.names.last().is_some_and(String::is_empty) && is_blank(self.names.len() - 1) {
            self.names.pop();
        }
        self
    }
}

/// Whether the first record is like the rest. Numbers alone do not settle it: columns are also
/// named by position, year or wavelength.
fn is_data(first: &Record, rest: &[Record]) -> bool {
    let counts_from = |start| first.iter().zip(start..).all(|(cell, i)| *cell == format!("{i}"));
    if first.len() > 2 && (counts_from(0_usize) || counts_from(1)) {
        return false;
    }
    let (mut n_familiar, mut n_strange, mut n_numbers) = (0, 0, 0);
    for (at, cell) in first.iter().enumerate().filter(|(_, cell)| !is_missing_number(cell)) {
        let below = rest.iter().filter_map(|row| row.get(at));
        let below = Vec::from_iter(below.filter(|cell| !is_missing_number(cell)));
        let distinct = HashSet::<&String>::from_iter(below.iter().copied());
        if is_number(cell) {
            n_numbers += 1;
        } else if 2 * below.iter().filter(|cell| is_number(cell)).count() > below.len() {
            return false;
        } else if distinct.contains(cell) {
            n_familiar += 1;
        } else if 2 * distinct.len() <= below.len() {
            n_strange += 1;
        }
    }
    if n_numbers > 0 { n_familiar >= n_strange } else { n_familiar > n_strange }
}
