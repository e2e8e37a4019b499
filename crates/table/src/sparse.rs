//! LIBSVM's sparse format: a label, then `index:value` for each feature that is not 0.
//!
//! A feature's column is named by its index as written, so it does not matter whether a file
//! counts from 0 or from 1. The last column is `label`.

use std::collections::HashMap;
use std::io::{BufRead, Read};

use crate::block::Block;
use crate::cells::plain_number;
use crate::error::quoted;
use crate::limits::{MOST_BYTES, MOST_CELLS, MOST_COLUMNS, too_large};
use crate::{Error, Result, Sheet};

const LABEL: &str = "label";

/// A line's label, and its features' words. `None` if it is blank or a comment.
fn words(line: &str) -> Option<(&str, impl Iterator<Item = &str>)> {
    let mut words = line.split('#').next()?.split_ascii_whitespace().peekable();
    words.peek()?;
    let label = words.next_if(|word| !word.contains(':')).unwrap_or_default();
    Some((label, words.filter(|word| !word.starts_with("qid:"))))
}

fn feature(word: &str) -> Result<(usize, &str), String> {
    let parts = word.split_once(':').filter(|(_, value)| plain_number(value).is_some());
    let parts =
        parts.filter(|(index, _)| !index.is_empty() && index.bytes().all(|b| b.is_ascii_digit()));
    let (index, value) = parts.ok_or_else(|| format!("{} is not index:number", quoted(word)))?;
    let index = index.parse().ok().filter(|&index| index < MOST_COLUMNS - 1);
    let too_high = || format!("{} makes over {MOST_COLUMNS} columns", quoted(word));
    Ok((index.ok_or_else(too_high)?, value))
}

/// Whether the first line with more than a label looks like a row of this format.
pub(crate) fn starts(head: &[u8]) -> bool {
    let is_pair = |word: &str| {
        let parts = word.split_once(':').filter(|(_, value)| !value.contains([',', ';', '|', ':']));
        parts.is_some_and(|(index, _)| index.parse::<u64>().is_ok())
    };
    let lines = head.split(|&byte| byte == b'\n').map_while(|line| str::from_utf8(line).ok());
    for (label, mut features) in lines.filter_map(words) {
        let Some(first) = features.next() else {
            if plain_number(label).is_some() { continue } else { return false }
        };
        return !label.contains([',', ';', '|']) && is_pair(first) && features.all(is_pair);
    }
    false
}

/// The columns: those that are `expected`, or else as many as the whole text needs, for which the
/// rest of it is added to `head`.
pub(crate) fn names(
    head: &mut Vec<u8>,
    rest: &mut impl BufRead,
    file: &str,
    expected: &[String],
) -> Result<Vec<String>> {
    let mut names =
        Vec::from_iter(expected.iter().filter(|name| name.parse::<usize>().is_ok()).cloned());
    if expected.is_empty() {
        rest.take(MOST_BYTES).read_to_end(head).map_err(|error| Error::new(file, error))?;
        let (text, mut n_rows, mut base, mut highest) = (String::from_utf8_lossy(head), 0, 1, 0);
        for (_, features) in text.lines().filter_map(words) {
            n_rows += 1;
            for (index, _) in features.flat_map(feature) {
                (base, highest) = (index.min(base), index.max(highest));
            }
        }
        if head.len() as u64 >= MOST_BYTES || n_rows * highest > MOST_CELLS {
            return Err(too_large(file));
        }
        names.extend((base..=highest).map(|index| index.to_string()));
    }
    names.push(LABEL.into());
    Ok(names)
}

/// Spreads a line's features over the columns. One that has no column is not needed.
pub(crate) struct Spreader {
    columns: HashMap<usize, usize>,
}

impl Spreader {
    pub(crate) fn new(names: &[String]) -> Self {
        let numbered =
            names.iter().zip(0..).filter_map(|(name, at)| Some((name.parse().ok()?, at)));
        Self { columns: numbered.collect() }
    }

    /// Adds the line to `sheet` if it is a row.
    pub(crate) fn push(
        &self,
        line: &[u8],
        place: (usize, u64),
        sheet: &Sheet,
        block: &mut Block,
    ) -> Result<bool> {
        let line = str::from_utf8(line).map_err(|_| Error::not_text(sheet.file()))?;
        let Some((label, features)) = words(line) else { return Ok(false) };
        let mut cells = vec![None; sheet.names().len() - 1];
        for word in features {
            let (index, value) =
                feature(word).map_err(|problem| Error::new(sheet.file(), problem))?;
            if self.columns.get(&index).is_some_and(|&at| cells[at].replace(value).is_some()) {
                return Err(Error::new(sheet.file(), format_args!("index {index} is given twice")));
            }
        }
        block.push(place, cells.into_iter().map(|cell| cell.unwrap_or("0")).chain([label]));
        Ok(true)
    }
}
