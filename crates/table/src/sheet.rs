//! The cells of a file as text, with the place that each came from.

use std::collections::{HashMap, HashSet};
use std::fmt::Display;
use std::sync::Arc;

use crate::block::Block;
use crate::error::quoted;
use crate::layout::Layout;
use crate::{Case, DateOrder, Decimal, Error, Format, Result};

/// Rows of a file, as text without its padding.
#[derive(Debug, Clone)]
pub struct Sheet {
    heading: Arc<Heading>,
    /// They stay as they were parsed: joining them would copy all text again.
    blocks: Vec<Block>,
    /// Each block's first row, and then the number of rows.
    starts: Vec<usize>,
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
        Ok(Self::without_rows(Arc::new(heading)))
    }

    fn without_rows(heading: Arc<Heading>) -> Self {
        Self { heading, blocks: Vec::new(), starts: vec![0] }
    }

    /// Adds the rows of a block with this sheet's columns.
    pub(crate) fn append(&mut self, block: Block) {
        if block.n_rows() > 0 {
            self.starts.push(self.n_rows() + block.n_rows());
            self.blocks.push(block);
        }
    }

    /// The block that holds a row, and the row's position in it.
    #[inline]
    fn locate(&self, row: usize) -> (&Block, usize) {
        let at = self.starts.partition_point(|&start| start <= row) - 1;
        (&self.blocks[at], row - self.starts[at])
    }

    fn place(&self, row: usize) -> (usize, u64) {
        let (block, row) = self.locate(row);
        block.places[row]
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
        self.starts[self.blocks.len()]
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
        let (block, row) = self.locate(row);
        block.cell(row, column)
    }

    pub(crate) fn cells(&self, column: usize) -> impl Iterator<Item = &str> + Clone {
        self.blocks.iter().flat_map(move |block| block.cells(column))
    }

    /// A row's number among the file's rows of data, from 1.
    ///
    /// # Panics
    /// Like slice indexing, if `row` is out of range.
    pub fn row_number(&self, row: usize) -> usize {
        self.place(row).0
    }

    /// An error that names a cell.
    ///
    /// # Panics
    /// Like slice indexing, if the row or column is out of range.
    pub fn fault(&self, row: usize, column: usize, problem: impl Display) -> Error {
        let (number, line) = self.place(row);
        self.column_fault(column, problem).at_row(number, line)
    }

    pub(crate) fn column_fault(&self, column: usize, problem: impl Display) -> Error {
        Error::new(self.file(), problem).in_column(&self.names()[column])
    }

    /// The rows for which `keep` holds. They keep their numbers.
    pub fn filter(&self, keep: impl Fn(usize) -> bool) -> Self {
        let mut kept = Self::without_rows(Arc::clone(&self.heading));
        for (block, start) in self.blocks.iter().zip(&self.starts) {
            kept.append(block.filter(|row| keep(start + row)));
        }
        kept
    }
}
