//! Reading a file into sheets, all at once or a few rows at a time.

use std::io::{self, BufRead, Cursor, Read};
use std::path::Path;

use rayon::prelude::*;

use crate::layout::Layout;
use crate::limits::{LONGEST_ROW, MOST_BYTES, MOST_CELLS, MOST_COLUMNS, too_large};
use crate::rows::{Parser, count_lines};
use crate::source::{Source, Text, decode};
use crate::{Error, Format, Result, Sheet, sparse, workbook};

/// An open table whose header has been read: CSV, TSV, xlsx or LIBSVM's sparse format.
pub struct Reader {
    source: Option<Source>,
    text: Text,
    ended: bool,
    /// Read, but not yet parsed. It starts where a row does.
    pending: Vec<u8>,
    parser: Parser,
    n_rows: usize,
    n_lines: u64,
    /// What ended the last sheet.
    fault: Option<Error>,
}

impl Reader {
    /// Opens a file. A name that ends in `.gz` is unpacked, one in `.xlsx` is a workbook, and `-`
    /// is standard input.
    ///
    /// # Errors
    /// If the file cannot be read, is empty or has two columns of one name.
    pub fn open(path: impl AsRef<Path>, format: &Format) -> Result<Self> {
        let path = path.as_ref();
        if path == Path::new("-") {
            return Self::new(io::stdin(), "standard input", format);
        }
        let (name, source) = (&path.display().to_string(), Source::new(path));
        match &*source.extension {
            "xlsx" | "xlsm" => {
                let text = Cursor::new(workbook::to_csv(path, name, format.sheet.as_deref())?);
                let format = Format { decimal: None, ..format.clone() };
                Self::start(Box::new(text), name, &format, b",")
            }
            "xls" | "xlsb" | "ods" | "numbers" | "parquet" | "zip" => {
                Err(Error::new(name, "this kind of file is not read; save it as CSV or xlsx"))
            }
            _ => {
                let bytes = source.open().map_err(|error| Error::new(name, error))?;
                Ok(Self { source: Some(source), ..Self::new(bytes, name, format)? })
            }
        }
    }

    /// Reads text from any source, which errors call `name`.
    ///
    /// # Errors
    /// As [`Reader::open`].
    pub fn new(source: impl Read + Send + 'static, name: &str, format: &Format) -> Result<Self> {
        // On a tie the earlier wins, because commas also stand inside numbers.
        Self::start(decode(source, name, format.encoding.as_deref())?, name, format, b"\t;|,")
    }

    fn start(mut text: Text, name: &str, format: &Format, delimiters: &[u8]) -> Result<Self> {
        let (mut pending, mut layout) = Layout::find(&mut text, name, format, delimiters)?;
        if layout.is_sparse {
            layout.names = sparse::names(&mut pending, &mut text, name, &format.expected)?;
        }
        if layout.names.len() > MOST_COLUMNS {
            return Err(Error::new(name, format_args!("there are over {MOST_COLUMNS} columns")));
        }
        let n_lines = count_lines(&pending[..layout.data_start], layout.dialect.line_end);
        pending.drain(..layout.data_start);
        let parser = Parser::new(Sheet::blank(name, &layout, format)?, &layout);
        Ok(Self {
            source: None,
            text,
            ended: false,
            pending,
            parser,
            n_rows: 0,
            n_lines,
            fault: None,
        })
    }

    /// The rest of the file.
    ///
    /// # Errors
    /// As [`Reader::read`], and if it holds over 2 GiB of text or 200 million cells.
    pub fn read_all(mut self) -> Result<Sheet> {
        if self.source.as_ref().is_some_and(Source::is_too_large) {
            return Err(too_large(self.parser.blank.file()));
        }
        self.read(usize::MAX)
    }

    /// The next `most` rows, or fewer at the end of the file. Rows with no text are skipped.
    ///
    /// # Errors
    /// If the file cannot be read, is not text in the expected encoding, or a row has more or
    /// fewer cells than there are columns.
    pub fn read(&mut self, most: usize) -> Result<Sheet> {
        let (mut sheet, first, mut n_bytes) = (self.parser.blank.clone(), self.n_rows, 0);
        while self.n_rows - first < most && !self.is_spent() {
            n_bytes += self.advance(most - (self.n_rows - first), true, &mut sheet)?;
            self.fault.take().map_or(Ok(()), Err)?;
            let n_cells = (self.n_rows - first) * self.parser.blank.names().len();
            if n_bytes as u64 > MOST_BYTES || n_cells > MOST_CELLS {
                return Err(too_large(self.parser.blank.file()));
            }
        }
        Ok(sheet)
    }

    /// For a stream: waits for one row, and adds up to `most` that have arrived with it. No rows
    /// mean the end. The rows before a fault are returned first, and the fault by the next call.
    ///
    /// # Errors
    /// As [`Reader::read`].
    pub fn read_arrived(&mut self, most: usize) -> Result<Sheet> {
        let mut sheet = self.parser.blank.clone();
        while sheet.n_rows() == 0 && (self.fault.is_some() || !self.is_spent()) {
            self.fault.take().map_or(Ok(()), Err)?;
            self.advance(most.max(1), false, &mut sheet)?;
        }
        Ok(sheet)
    }

    fn is_spent(&self) -> bool {
        self.ended && self.pending.is_empty()
    }

    /// Parses up to `most` more rows into `sheet`, and returns the bytes that they took.
    fn advance(&mut self, most: usize, waits: bool, sheet: &mut Sheet) -> Result<usize> {
        // Each piece has buffers for each column, so a wide table needs long pieces.
        let mut piece_len = (self.parser.blank.names().len() << 9).max(1 << 18);
        let mut wanted = if waits { 4 * rayon::current_num_threads() * piece_len } else { 1 };
        loop {
            self.fill(wanted)?;
            let n_taken = self.parse_pending(piece_len, most, sheet);
            if n_taken > 0 || self.is_spent() {
                self.pending.drain(..n_taken);
                return Ok(n_taken);
            }
            // The first row has not ended yet.
            let seen = piece_len.min(self.pending.len());
            if seen > LONGEST_ROW {
                let problem = format_args!("the row is longer than {} MiB", LONGEST_ROW >> 20);
                let error = Error::new(self.parser.blank.file(), problem);
                return Err(error.at_row(self.n_rows + 1, self.n_lines + 1));
            }
            wanted = if waits { 2 * seen } else { seen + 1 };
            piece_len = piece_len.max(2 * seen);
        }
    }

    fn fill(&mut self, wanted: usize) -> Result<()> {
        while self.pending.len() < wanted && !self.ended {
            let (file, lacking) = (self.parser.blank.file(), wanted - self.pending.len());
            // One byte more stands for whatever has arrived. A long run need not pass the buffer.
            if lacking > 1 {
                self.pending.reserve(lacking);
                let read = (&mut self.text).take(lacking as u64).read_to_end(&mut self.pending);
                self.ended = read.map_err(|error| Error::new(file, error))? < lacking;
                continue;
            }
            let bytes = self.text.fill_buf().map_err(|error| Error::new(file, error))?;
            let count = bytes.len();
            self.pending.extend_from_slice(bytes);
            self.text.consume(count);
            self.ended = count == 0;
        }
        Ok(())
    }

    /// Parses pieces side by side, as if each began with a row. Those after one that proves to
    /// end inside a quote are dropped, and parsed again next time.
    fn parse_pending(&mut self, piece_len: usize, most: usize, sheet: &mut Sheet) -> usize {
        let (pieces, first) = (self.parser.cut(&self.pending, piece_len, self.ended), self.n_rows);
        let parsed = pieces.par_iter().enumerate().map(|(at, piece)| {
            let mut part = self.parser.parse(piece, most, self.ended && at + 1 == pieces.len());
            part.block.shrink();
            part
        });
        let mut n_taken = 0;
        for (mut part, piece) in Vec::from_par_iter(parsed).into_iter().zip(pieces) {
            if self.n_rows - first + part.n_rows > most {
                break;
            }
            part.follow(self.n_rows, self.n_lines);
            self.n_rows += part.n_rows;
            self.n_lines += part.n_lines;
            (n_taken, self.fault) = (n_taken + part.n_bytes, part.fault);
            sheet.append(part.block);
            if part.n_bytes < piece.len() || self.fault.is_some() {
                break;
            }
        }
        n_taken
    }
}

impl std::fmt::Debug for Reader {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Reader({:?} after {} rows)", self.parser.blank.file(), self.n_rows)
    }
}
