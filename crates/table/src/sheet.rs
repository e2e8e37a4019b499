//! The cells of a file as text, with the place that each came from.

use std::collections::{HashMap, HashSet};
use std::fmt::Display;
use std::sync::Arc;

use rayon::prelude::*;

use crate::error::quoted;
use crate::layout::Layout;
use crate::limits::MOST_CELLS;
use crate::{Case, DateOrder, Decimal, Error, Format, Result};

/// Rows of a file, as text without its padding.
#[derive(Debug, Clone)]
pub struct Sheet {
    heading: Arc<Heading>,
    columns: Vec<Cells>,
    /// Each row's number and line in the file.
    places: Vec<(usize, u64)>,
}

#[derive(Debug)]
pub(crate) struct Heading {
    file: String,
    names: Vec<String>,
    /// The positions of the columns by their names in lower case.
    folded: HashMap<String, Vec<usize>>,
    pub(crate) has_header: bool,
    /// Whether the first column has no name in a header that names the others.
    pub(crate) has_index: bool,
    pub(crate) delimiter: u8,
    pub(crate) decimal: Option<Decimal>,
    pub(crate) dates: Option<DateOrder>,
    pub(crate) case: Case,
}

#[derive(Debug, Clone, Default)]
struct Cells {
    text: String,
    ends: Vec<u32>,
}

impl Sheet {
    pub(crate) fn blank(file: &str, layout: &Layout, format: &Format) -> Result<Self> {
        let Format { decimal, dates, case, .. } = *format;
        let name = |(name, number): (&String, usize)| match name.is_empty() {
            true => format!("column {number}"),
            false => name.clone(),
        };
        let names = Vec::from_iter(layout.names.iter().zip(1..).map(name));
        let mut seen = HashSet::new();
        if let Some(name) = names.iter().find(|name| !seen.insert(*name)) {
            return Err(Error::new(file, format_args!("two columns are named {}", quoted(name))));
        }
        let mut folded: HashMap<_, Vec<usize>> = HashMap::new();
        for (at, name) in names.iter().enumerate() {
            folded.entry(name.to_lowercase()).or_default().push(at);
        }
        let (has_header, delimiter) = (layout.has_header, layout.dialect.delimiter);
        let unnamed = layout.names.first().is_some_and(|name| matches!(&**name, "" | "Unnamed: 0"));
        let columns = vec![Cells::default(); names.len()];
        let has_index = has_header && unnamed;
        let heading = Heading {
            file: file.into(),
            names,
            folded,
            has_header,
            has_index,
            delimiter,
            decimal,
            dates,
            case,
        };
        Ok(Self { heading: Arc::new(heading), columns, places: Vec::new() })
    }

    /// No rows yet, but room for about this many, with this much text in all.
    pub(crate) fn with_capacity(&self, n_rows: usize, n_bytes: usize) -> Self {
        let cells = |_| Cells {
            text: String::with_capacity(n_bytes / self.columns.len()),
            ends: Vec::with_capacity(n_rows),
        };
        let (heading, columns) = (Arc::clone(&self.heading), self.columns.iter().map(cells));
        Self { heading, columns: columns.collect(), places: Vec::with_capacity(n_rows) }
    }

    /// The limit on a table's text keeps each column's within `u32`.
    #[inline]
    pub(crate) fn push<'a>(&mut self, place: (usize, u64), cells: impl Iterator<Item = &'a str>) {
        for (column, cell) in self.columns.iter_mut().zip(cells) {
            column.text.push_str(cell);
            column.ends.push(column.text.len() as u32);
        }
        self.places.push(place);
    }

    pub(crate) fn move_down(&mut self, n_rows: usize, n_lines: u64) {
        self.places.iter_mut().for_each(|place| *place = (place.0 + n_rows, place.1 + n_lines));
    }

    /// Makes room for `times` as many rows again, or for as many as a table may have.
    pub(crate) fn reserve(&mut self, times: usize) {
        let times = times.min(MOST_CELLS / (self.n_rows() * self.columns.len()).max(1));
        self.places.reserve(times * self.n_rows());
        for Cells { text, ends } in &mut self.columns {
            text.reserve(times * text.len());
            ends.reserve(times * ends.len());
        }
    }

    /// Adds the rows of `parts`, which have this sheet's columns.
    pub(crate) fn append(&mut self, mut parts: Vec<Self>) {
        if self.n_rows() == 0 && parts.len() == 1 {
            return *self = parts.remove(0);
        }
        let add_cells = |(at, Cells { text, ends }): (usize, &mut Cells)| {
            let cells = || parts.iter().map(|part| &part.columns[at]);
            text.reserve(cells().map(|cells| cells.text.len()).sum());
            ends.reserve(cells().map(|cells| cells.ends.len()).sum());
            for cells in cells() {
                let start = text.len() as u32;
                ends.extend(cells.ends.iter().map(|end| start + end));
                text.push_str(&cells.text);
            }
        };
        rayon::join(
            || parts.iter().for_each(|part| self.places.extend_from_slice(&part.places)),
            || self.columns.par_iter_mut().enumerate().for_each(add_cells),
        );
    }

    pub(crate) fn heading(&self) -> &Heading {
        &self.heading
    }

    /// What errors call the file.
    pub fn file(&self) -> &str {
        &self.heading.file
    }

    /// The columns' names.
    pub fn names(&self) -> &[String] {
        &self.heading.names
    }

    /// The number of rows.
    pub fn n_rows(&self) -> usize {
        self.places.len()
    }

    /// The position of the column with this name, or else of the only one that differs from it
    /// in letter case alone.
    ///
    /// # Errors
    /// If there is none.
    pub fn position(&self, name: &str) -> Result<usize> {
        let alike = self.heading.folded.get(&name.to_lowercase()).map_or(&[][..], Vec::as_slice);
        let exact = alike.iter().find(|&&at| self.names()[at] == name);
        exact.or(alike.first().filter(|_| alike.len() == 1)).copied().ok_or_else(|| {
            let why = if self.heading.has_header { "" } else { " (the file has no header)" };
            Error::new(self.file(), format_args!("there is no column {}{why}", quoted(name)))
        })
    }

    /// The text of one cell.
    ///
    /// # Panics
    /// Like slice indexing, if the row or column is out of range.
    #[inline]
    pub fn cell(&self, row: usize, column: usize) -> &str {
        let Cells { text, ends } = &self.columns[column];
        let start = if row == 0 { 0 } else { ends[row - 1] };
        &text[start as usize..ends[row] as usize]
    }

    pub(crate) fn cells(&self, column: usize) -> impl ExactSizeIterator<Item = &str> + Clone {
        let (Cells { text, ends }, mut start) = (&self.columns[column], 0);
        ends.iter()
            .map(move |&end| &text[std::mem::replace(&mut start, end) as usize..end as usize])
    }

    /// A row's number among the file's rows of data, from 1.
    ///
    /// # Panics
    /// Like slice indexing, if `row` is out of range.
    pub fn row_number(&self, row: usize) -> usize {
        self.places[row].0
    }

    /// An error that names a cell.
    ///
    /// # Panics
    /// Like slice indexing, if the row or column is out of range.
    pub fn fault(&self, row: usize, column: usize, problem: impl Display) -> Error {
        let (number, line) = self.places[row];
        self.column_fault(column, problem).at_row(number, line)
    }

    pub(crate) fn column_fault(&self, column: usize, problem: impl Display) -> Error {
        Error::new(self.file(), problem).in_column(&self.names()[column])
    }

    /// The rows for which `keep` holds. They keep their numbers.
    pub fn filter(&self, keep: impl Fn(usize) -> bool) -> Self {
        let rows = Vec::from_iter((0..self.n_rows()).filter(|&row| keep(row)));
        let cells = |column: usize| {
            let mut kept = Cells::default();
            for &row in &rows {
                kept.text.push_str(self.cell(row, column));
                kept.ends.push(kept.text.len() as u32);
            }
            kept
        };
        let places = rows.iter().map(|&row| self.places[row]).collect();
        let columns = (0..self.columns.len()).map(cells).collect();
        Self { heading: Arc::clone(&self.heading), columns, places }
    }
}
