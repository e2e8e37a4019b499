//! Writing CSV in which text stays text.

use std::io::{self, Write};

use crate::cells::plain_number;

/// Writes CSV that a spreadsheet can open safely: a cell that would be taken for a formula gets an
/// apostrophe before it. Numbers such as -1 and +1, and a lone sign, stay as they are.
#[derive(Debug)]
pub struct Writer<W: Write> {
    records: csv::Writer<W>,
}

impl<W: Write> Writer<W> {
    /// Writes to `sink`, with a buffer.
    pub fn new(sink: W) -> Self {
        Self { records: csv::Writer::from_writer(sink) }
    }

    /// Adds a cell to the current row.
    ///
    /// # Errors
    /// If the sink fails.
    pub fn cell(&mut self, text: &str) -> io::Result<()> {
        let starts_formula =
            text.trim_start_matches(' ').starts_with(['=', '+', '-', '@', '\t', '\r']);
        let harmless =
            || matches!(text, "+" | "-") || plain_number(text).is_some_and(f64::is_finite);
        if starts_formula && !harmless() {
            self.records.write_field(format!("'{text}")).map_err(into_io)
        } else {
            self.records.write_field(text).map_err(into_io)
        }
    }

    /// Adds a number, with the fewest digits that read back as the same value.
    ///
    /// # Errors
    /// If the sink fails.
    pub fn number(&mut self, value: f64) -> io::Result<()> {
        self.records.write_field(ryu::Buffer::new().format(value)).map_err(into_io)
    }

    /// Ends the current row.
    ///
    /// # Errors
    /// If the sink fails, or the row is not as long as the one before.
    pub fn end_row(&mut self) -> io::Result<()> {
        self.records.write_record(None::<&[u8]>).map_err(into_io)
    }

    /// Adds cells to the current row, and ends it.
    ///
    /// # Errors
    /// As [`Writer::end_row`].
    pub fn row(&mut self, cells: impl IntoIterator<Item: AsRef<str>>) -> io::Result<()> {
        cells.into_iter().try_for_each(|cell| self.cell(cell.as_ref()))?;
        self.end_row()
    }

    /// Sends on what is buffered.
    ///
    /// # Errors
    /// If the sink fails.
    pub fn flush(&mut self) -> io::Result<()> {
        self.records.flush()
    }
}

/// Keeps the kind of an I/O error, by which a caller knows a closed pipe.
fn into_io(error: csv::Error) -> io::Error {
    match error.kind() {
        csv::ErrorKind::Io(inner) => io::Error::new(inner.kind(), error),
        _ => io::Error::other(error),
    }
}
