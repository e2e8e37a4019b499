//! Reading delimited text into sheets, all at once or a few rows at a time.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;

use crate::error::quoted;
use crate::layout::{Layout, clean, csv_reader};
use crate::tap::Tap;
use crate::{Case, Decimal, Error, Result, Setting, Sheet};

const MOST_COLUMNS: usize = 100_000;
/// Also what stops a file that is not text, or a quote that never closes, from filling memory.
const LONGEST_ROW: u64 = 16 << 20;

/// How a file is written. The delimiter, and whatever is `None` here, is found from the file.
#[derive(Debug, Clone, Default)]
pub struct Format {
    /// A label such as `windows-1252`. `None` reads UTF-8, or UTF-16 with a byte-order mark.
    pub encoding: Option<String>,
    /// The decimal sign.
    pub decimal: Option<Decimal>,
    /// Whether the first row names the columns. Without one they are `column 1`, `column 2`, ...
    pub header: Option<bool>,
    /// What to do with labels and categories that differ only in letter case.
    pub case: Case,
    /// Names that the header should hold. With them, reading waits for no more than that line.
    pub expected: Vec<String>,
}

/// An open CSV or TSV file whose header has been read.
pub struct Reader {
    records: csv::Reader<io::Take<Tap>>,
    record: csv::StringRecord,
    delimiter: u8,
    /// The columns, and no rows.
    blank: Sheet,
    n_rows: usize,
    /// What ended the last sheet of a stream.
    deferred: Option<Error>,
}

impl Reader {
    /// Opens a file, which is unpacked if its name ends in `.gz`. `-` is standard input.
    ///
    /// # Errors
    /// If the file cannot be read, is empty or has two columns of one name.
    pub fn open(path: impl AsRef<Path>, format: &Format) -> Result<Self> {
        let path = path.as_ref();
        if path == Path::new("-") {
            return Self::new(io::stdin(), "standard input", format);
        }
        let name = path.display().to_string();
        let file = File::open(path).map_err(|error| Error::new(&name, error))?;
        if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("gz")) {
            Self::new(MultiGzDecoder::new(file), &name, format)
        } else {
            Self::new(file, &name, format)
        }
    }

    /// Reads from any source, which errors call `name`.
    ///
    /// # Errors
    /// As [`Reader::open`].
    pub fn new(source: impl Read + Send + 'static, name: &str, format: &Format) -> Result<Self> {
        let known = |label: &String| {
            let unknown =
                || Error::new(name, format_args!("no encoding is named {}", quoted(label)));
            encoding_rs::Encoding::for_label(label.as_bytes()).ok_or_else(unknown)
        };
        let encoding = format.encoding.as_ref().map(known).transpose()?;
        // Passed through, bad UTF-8 is reported; decoded, it would be replaced in silence.
        let encoding = encoding.filter(|&encoding| encoding != encoding_rs::UTF_8);
        let mut decoder = DecodeReaderBytesBuilder::new();
        decoder.encoding(encoding).utf8_passthru(true).strip_bom(true).bom_override(true);
        let mut text = BufReader::new(decoder.build(source));

        let (head, layout) =
            read_head(&mut text, format).map_err(|error| Error::new(name, error))?;
        if head.contains(&0) {
            return Err(not_text(name));
        }
        let layout = layout.ok_or_else(|| Error::new(name, "the file is empty"))?;
        if layout.names.len() > MOST_COLUMNS {
            return Err(Error::new(name, format_args!("there are over {MOST_COLUMNS} columns")));
        }
        let mut parser = csv_reader(&head, layout.delimiter);
        let whole = Tap::new(Cursor::new(head).chain(text));
        let mut reader = Self {
            records: parser.buffer_capacity(1 << 16).from_reader(whole.take(0)),
            record: csv::StringRecord::new(),
            delimiter: layout.delimiter,
            blank: Sheet::blank(name, &layout, format)?,
            n_rows: 0,
            deferred: None,
        };
        for _ in 0..layout.n_before_data {
            reader.next_record()?;
        }
        Ok(reader)
    }

    /// The rest of the file.
    ///
    /// # Errors
    /// As [`Reader::read`].
    pub fn read_all(mut self) -> Result<Sheet> {
        self.read(usize::MAX)
    }

    /// The next `most` rows, or fewer at the end of the file. Rows with no text are skipped.
    ///
    /// # Errors
    /// If the file cannot be read, is not text in the expected encoding, or a row has more or
    /// fewer cells than there are columns.
    pub fn read(&mut self, most: usize) -> Result<Sheet> {
        let mut sheet = self.blank.clone();
        while sheet.n_rows() < most && self.take_record(&mut sheet)? {}
        Ok(sheet)
    }

    /// For a stream: waits for one row, and adds up to `most` that have arrived with it. No rows
    /// mean the end. The rows before a fault are returned first, and the fault by the next call.
    ///
    /// # Errors
    /// As [`Reader::read`].
    pub fn read_arrived(&mut self, most: usize) -> Result<Sheet> {
        self.deferred.take().map_or(Ok(()), Err)?;
        let mut sheet = self.read(1)?;
        while sheet.n_rows() < most
            && self.records.position().byte() < self.records.get_ref().get_ref().whole_lines()
            && self
                .take_record(&mut sheet)
                .unwrap_or_else(|error| self.deferred.replace(error).is_some())
        {}
        Ok(sheet)
    }

    /// Adds the next record to `sheet` if it is a row. Returns false at the end of the file.
    fn take_record(&mut self, sheet: &mut Sheet) -> Result<bool> {
        if !self.next_record()? {
            return Ok(false);
        }
        let cells = || self.record.iter().map(clean);
        // Files that were joined repeat their header.
        if !cells().all(str::is_empty) && !cells().eq(sheet.names()) {
            self.n_rows += 1;
            let place = (self.n_rows, self.first_line());
            let pushed = self.check_record().and_then(|()| sheet.push(place, cells()));
            pushed.map_err(|error| error.at_row(place.0, place.1))?;
        }
        Ok(true)
    }

    fn next_record(&mut self) -> Result<bool> {
        self.records.get_mut().set_limit(LONGEST_ROW);
        let line = self.records.position().line();
        let outcome = self.records.read_record(&mut self.record);
        let file = self.blank.file();
        if self.records.get_ref().limit() == 0 {
            let problem = format_args!("the row is longer than {} MiB", LONGEST_ROW >> 20);
            return Err(Error::new(file, problem).at_row(self.n_rows + 1, line));
        }
        outcome.map_err(|error| match error.kind() {
            csv::ErrorKind::Utf8 { .. } if line == 1 => not_text(file),
            csv::ErrorKind::Utf8 { .. } => not_text(file).at_row(self.n_rows + 1, line),
            _ => Error::new(file, error),
        })
    }

    /// The record's own position lies before any blank lines, so this counts back from its end.
    fn first_line(&self) -> u64 {
        let start = self.record.position().map_or(0, |start| start.line().max(start.record() + 1));
        let inner = self.record.as_slice().matches('\n').count() as u64;
        start.max(self.records.position().line() - inner - 1)
    }

    fn check_record(&self) -> Result<()> {
        let (file, names) = (self.blank.file(), self.blank.names());
        if self.record.as_slice().contains('\n') {
            let holds_a_row =
                |line: &str| line.split(char::from(self.delimiter)).count() == names.len();
            let swallows = |cell: &str| cell.lines().skip(1).any(holds_a_row);
            if let Some((_, name)) = self.record.iter().zip(names).find(|(cell, _)| swallows(cell))
            {
                return Err(
                    Error::new(file, "a quote opens here and is not closed").in_column(name)
                );
            }
        }
        let n_cells = self.record.len();
        if n_cells < names.len()
            || !self.record.iter().skip(names.len()).map(clean).all(str::is_empty)
        {
            let problem =
                format_args!("{n_cells} cells, but the table has {} columns", names.len());
            let error = Error::new(file, problem);
            return Err(names
                .get(n_cells)
                .into_iter()
                .fold(error, |error, name| error.in_column(name)));
        }
        Ok(())
    }
}

impl std::fmt::Debug for Reader {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Reader({:?} after {} rows)", self.blank.file(), self.n_rows)
    }
}

fn not_text(file: &str) -> Error {
    Error::new(file, "this is not UTF-8 text").settled_by(Setting::Encoding)
}

/// Reads whole lines until the layout is plain, and returns them with it.
fn read_head(text: &mut impl BufRead, format: &Format) -> io::Result<(Vec<u8>, Option<Layout>)> {
    const MOST_TITLE_LINES: usize = 20;
    let expected = HashSet::from_iter(format.expected.iter().map(|name| name.to_lowercase()));
    let mut text = text.take(LONGEST_ROW);
    let mut head = Vec::new();
    for n_lines in 1..=1000 {
        if text.read_until(b'\n', &mut head)? == 0 {
            break;
        }
        if format.header == Some(false) && !expected.is_empty() {
            break;
        }
        if n_lines <= MOST_TITLE_LINES
            && !expected.is_empty()
            && let Some(layout) = Layout::by_names(&head, &expected)
        {
            return Ok((head, Some(layout)));
        }
        if n_lines >= MOST_TITLE_LINES && head.len() >= 1 << 16 {
            break;
        }
    }
    let layout = Layout::guess(&head, format.header);
    Ok((head, layout))
}
