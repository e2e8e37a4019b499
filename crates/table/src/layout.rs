//! Finding the delimiter and the header from the start of a file.

use std::collections::{HashMap, HashSet};
use std::io::{BufRead, Read};

use crate::cells::{is_missing_number, is_number};
use crate::limits::LONGEST_ROW;
use crate::rows::{Dialect, clean};
use crate::{Error, Format, Result, dates, sparse};

const MOST_LINES: usize = 1000;
const MOST_TITLE_LINES: usize = 20;

#[derive(Debug)]
pub(crate) struct Layout {
    pub(crate) dialect: Dialect,
    /// The bytes before the first row of data.
    pub(crate) data_start: usize,
    pub(crate) has_header: bool,
    /// Whether the rows are in LIBSVM's format.
    pub(crate) is_sparse: bool,
    /// Empty where the header has none.
    pub(crate) names: Vec<String>,
}

type Record = Vec<String>;

/// The start of a file, as one delimiter parts it.
struct Parse {
    dialect: Dialect,
    records: Vec<Record>,
    /// Where each record starts, and the last one ends.
    starts: Vec<usize>,
}

impl Parse {
    fn new(head: &[u8], delimiter: u8) -> Self {
        let (dialect, mut record) = (Dialect::new(head, delimiter), csv::ByteRecord::new());
        let (mut reader, mut records, mut starts) = (dialect.reader(head), Vec::new(), vec![0]);
        while records.len() < MOST_LINES && reader.read_byte_record(&mut record).unwrap_or(false) {
            let cells = record.iter().map(|cell| clean(&String::from_utf8_lossy(cell)).to_string());
            records.push(cells.collect());
            starts.push(reader.position().byte() as usize);
        }
        Self { dialect, records, starts }
    }

    /// With the columns of record `at`, which is their header or their first row.
    fn layout(&self, at: usize, has_header: bool) -> Layout {
        let (first, n_before) = (&self.records[at], at + usize::from(has_header));
        let mut names = if has_header { first.clone() } else { vec![String::new(); first.len()] };
        // A delimiter at the end of each line makes an unnamed, empty column.
        let rows = &self.records[n_before..];
        let is_blank = |at: usize| rows.iter().all(|row| row.get(at).is_none_or(String::is_empty));
        while names.last().is_some_and(String::is_empty) && is_blank(names.len() - 1) {
            names.pop();
        }
        let (dialect, data_start) = (self.dialect, self.starts[n_before]);
        Layout { dialect, data_start, has_header, is_sparse: false, names }
    }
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
    /// Reads whole lines until the layout is plain, and returns them with it.
    pub(crate) fn find(
        text: &mut impl BufRead,
        file: &str,
        format: &Format,
        delimiters: &[u8],
    ) -> Result<(Vec<u8>, Self)> {
        let expected = HashSet::from_iter(format.expected.iter().map(|name| name.to_lowercase()));
        let (mut text, mut head, mut named) = (text.take(LONGEST_ROW as u64), Vec::new(), None);
        for n_lines in 1..=MOST_LINES {
            if text.read_until(b'\n', &mut head).map_err(|error| Error::new(file, error))? == 0 {
                break;
            }
            if n_lines <= MOST_TITLE_LINES && head.contains(&0) {
                return Err(Error::not_text(file));
            }
            // A stream may be slow, so as few lines as possible are waited for.
            if !expected.is_empty() && n_lines <= MOST_TITLE_LINES {
                if format.header == Some(false) || sparse::starts(&head) {
                    break;
                }
                named = Self::by_names(&head, &expected, delimiters);
            }
            let enough = if n_lines < MOST_TITLE_LINES { 1 << 20 } else { 1 << 16 };
            if named.is_some() || (n_lines > 4 && head.len() >= enough) {
                break;
            }
        }
        if text.limit() == 0 && !head.contains(&b'\n') && !head.contains(&b'\r') {
            let problem = format_args!("the first row is longer than {} MiB", LONGEST_ROW >> 20);
            return Err(Error::new(file, problem));
        }
        let sparse = || {
            let (dialect, names) = (Dialect::new(&head, b','), Vec::new());
            Self { dialect, data_start: 0, has_header: true, is_sparse: true, names }
        };
        let layout = named.or_else(|| sparse::starts(&head).then(sparse));
        let layout = layout.or_else(|| Self::guess(&head, format.header, delimiters));
        let layout = layout.ok_or_else(|| Error::new(file, "the file is empty"))?;
        str::from_utf8(&head[..layout.data_start]).map_err(|_| Error::not_text(file))?;
        Ok((head, layout))
    }

    /// The layout in which one record holds over half of the lower-case `expected` names.
    fn by_names(head: &[u8], expected: &HashSet<String>, delimiters: &[u8]) -> Option<Self> {
        let is_header = |record: &Record| {
            let known = record.iter().filter(|cell| expected.contains(&cell.to_lowercase()));
            2 * known.count() > expected.len()
        };
        let in_quote = head.iter().filter(|&&byte| byte == b'"').count() % 2 == 1;
        delimiters.iter().filter(|_| !in_quote).find_map(|&delimiter| {
            let parse = Parse::new(head, delimiter);
            Some(parse.layout(parse.records.iter().position(is_header)?, true))
        })
    }

    /// `None` if the file holds nothing.
    fn guess(head: &[u8], header: Option<bool>, delimiters: &[u8]) -> Option<Self> {
        let parses = delimiters.iter().rev().map(|&delimiter| Parse::new(head, delimiter));
        let parse = parses.max_by_key(|parse| commonest_length(&parse.records).0)?;
        let records = &parse.records;
        let (_, width) = commonest_length(records);
        let fullest = records.iter().map(n_filled).max()?.min(width);
        // A title fills a cell or two, and a row of data may lack some.
        let is_title = |record: &Record| {
            let filled = n_filled(record);
            let comment = filled > 0 && record[0].starts_with('#') && record.len() != width;
            comment || filled == 0 || (fullest > 1 && filled == 1) || 2 * filled < fullest
        };
        let at = records.iter().position(|record| !is_title(record))?;
        let has_header = header.unwrap_or_else(|| !is_data(&records[at], &records[at + 1..]));
        Some(parse.layout(at, has_header))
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
        if is_number(cell) || dates::is_date(cell) {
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
