//! Parsing a piece of text into rows.

use crate::layout::Layout;
use crate::sparse::Spreader;
use crate::{Error, Result, Sheet};

#[derive(Debug, Clone, Copy)]
pub(crate) struct Dialect {
    pub(crate) delimiter: u8,
    pub(crate) line_end: u8,
}

impl Dialect {
    /// For the file that starts with `head`. A return before a line feed is dropped as padding.
    pub(crate) fn new(head: &[u8], delimiter: u8) -> Self {
        let by_returns = count_lines(head, b'\r') > 2 * count_lines(head, b'\n');
        Self { delimiter, line_end: if by_returns { b'\r' } else { b'\n' } }
    }

    pub(crate) fn reader(self, text: &[u8]) -> csv::Reader<&[u8]> {
        let mut builder = csv::ReaderBuilder::new();
        builder.delimiter(self.delimiter).terminator(csv::Terminator::Any(self.line_end));
        builder.has_headers(false).flexible(true).from_reader(text)
    }
}

pub(crate) fn count_lines(text: &[u8], line_end: u8) -> u64 {
    memchr::memchr_iter(line_end, text).count() as u64
}

/// Drops padding, and the quotes that padding hid from the CSV parser.
#[inline]
pub(crate) fn clean(cell: &str) -> &str {
    if let [first, .., last] | [first @ last] = cell.as_bytes()
        && first.is_ascii_graphic()
        && last.is_ascii_graphic()
    {
        return cell;
    }
    let trimmed = cell.trim();
    if trimmed.len() == cell.trim_end().len() {
        return trimmed;
    }
    trimmed.strip_prefix('"').and_then(|inner| inner.strip_suffix('"')).unwrap_or(trimmed)
}

pub(crate) struct Parser {
    /// The columns, and no rows.
    pub(crate) blank: Sheet,
    dialect: Dialect,
    sparse: Option<Spreader>,
}

/// The rows at the start of a piece, numbered from there.
pub(crate) struct Part {
    pub(crate) sheet: Sheet,
    /// These count the row of any fault too.
    pub(crate) n_rows: usize,
    pub(crate) n_lines: u64,
    pub(crate) n_bytes: usize,
    pub(crate) fault: Option<Error>,
}

impl Part {
    /// Numbers the rows as coming after this many.
    pub(crate) fn follow(&mut self, n_rows: usize, n_lines: u64) {
        self.sheet.move_down(n_rows, n_lines);
        if let Some(Error { row: Some((row, line)), .. }) = &mut self.fault {
            (*row, *line) = (*row + n_rows, *line + n_lines);
        }
    }

    /// Passes `len` bytes that hold `n_lines` line ends, and notes what became of their row.
    fn pass(&mut self, len: usize, n_lines: u64, was_row: Result<bool>) {
        self.n_rows += usize::from(was_row != Ok(false));
        self.fault = was_row.err().map(|error| error.at_row(self.n_rows, self.n_lines + 1));
        (self.n_bytes, self.n_lines) = (self.n_bytes + len, self.n_lines + n_lines);
    }

    fn next_place(&self) -> (usize, u64) {
        (self.n_rows + 1, self.n_lines + 1)
    }
}

impl Parser {
    pub(crate) fn new(blank: Sheet, layout: &Layout) -> Self {
        let sparse = layout.is_sparse.then(|| Spreader::new(blank.names()));
        Self { blank, dialect: layout.dialect, sparse }
    }

    /// Runs of whole lines, of about `len` bytes each. The last line counts if the text `is_all`.
    pub(crate) fn cut<'a>(&self, text: &'a [u8], len: usize, is_all: bool) -> Vec<&'a [u8]> {
        let (line_end, mut pieces) = (self.dialect.line_end, Vec::new());
        let whole = memchr::memrchr(line_end, text).map_or(0, |at| at + 1);
        let mut rest = if is_all { text } else { &text[..whole] };
        while !rest.is_empty() {
            let beyond = rest.get(len..).and_then(|beyond| memchr::memchr(line_end, beyond));
            let (piece, later) = rest.split_at(beyond.map_or(rest.len(), |at| len + at + 1));
            pieces.push(piece);
            rest = later;
        }
        pieces
    }

    /// Parses until `most` rows, a fault, or a row that may go on past the piece.
    pub(crate) fn parse(&self, piece: &[u8], most: usize, is_last: bool) -> Part {
        let line_end = self.dialect.line_end;
        // A piece of empty lines must not reserve a cell of each column for each of them.
        let n_rows = (count_lines(piece, line_end) as usize).min(most);
        let sheet = self
            .blank
            .with_capacity(n_rows.min(piece.len() / self.blank.names().len()), piece.len());
        let mut part = Part { sheet, n_rows: 0, n_lines: 0, n_bytes: 0, fault: None };
        let (mut reader, mut record) = (self.dialect.reader(piece), csv::StringRecord::new());
        while part.n_bytes < piece.len() && part.n_rows < most && part.fault.is_none() {
            let rest = &piece[part.n_bytes..];
            if let Some(sparse) = &self.sparse {
                let len = memchr::memchr(line_end, rest).map_or(rest.len(), |at| at + 1);
                let place = part.next_place();
                let was_row = sparse.push(&rest[..len], place, &mut part.sheet);
                part.pass(len, 1, was_row);
            } else if rest[0] == line_end {
                part.pass(1, 1, Ok(false));
            } else {
                let read = reader.read_record(&mut record);
                let raw = &piece[part.n_bytes..reader.position().byte() as usize];
                let n_lines = count_lines(raw, line_end);
                if raw.len() == rest.len() && !is_last && self.ends_in_quote(raw) {
                    break;
                }
                let place = part.next_place();
                let was_row = match read {
                    Ok(_) => self.push(&record, n_lines > 1 || is_last, place, &mut part.sheet),
                    Err(_) => Err(Error::not_text(self.blank.file())),
                };
                part.pass(raw.len(), n_lines, was_row);
            }
        }
        part
    }

    /// If the record is whole, whatever follows it is another.
    fn ends_in_quote(&self, raw: &[u8]) -> bool {
        self.dialect.reader(&[raw, b"x"].concat()).into_byte_records().count() == 1
    }

    /// Adds the record to `sheet` if it is a row.
    fn push(
        &self,
        record: &csv::StringRecord,
        may_span_lines: bool,
        place: (usize, u64),
        sheet: &mut Sheet,
    ) -> Result<bool> {
        let (file, names) = (self.blank.file(), self.blank.names());
        let cells = || record.iter().map(clean);
        // Files that were joined repeat their header.
        if cells().all(str::is_empty) || cells().eq(names) {
            return Ok(false);
        }
        if may_span_lines && record.as_slice().contains(char::from(self.dialect.line_end)) {
            let delimiter = char::from(self.dialect.delimiter);
            let holds_a_row = |line: &str| line.split(delimiter).count() == names.len();
            let swallows = |cell: &str| cell.split(['\n', '\r']).skip(1).any(holds_a_row);
            if let Some((_, name)) = record.iter().zip(names).find(|(cell, _)| swallows(cell)) {
                let error = Error::new(file, "a quote opens here and is not closed");
                return Err(error.in_column(name));
            }
        }
        let n_cells = record.len();
        if n_cells < names.len()
            || (n_cells > names.len() && !cells().skip(names.len()).all(str::is_empty))
        {
            let problem =
                format_args!("{n_cells} cells, but the table has {} columns", names.len());
            let error = Error::new(file, problem);
            return Err(names
                .get(n_cells)
                .into_iter()
                .fold(error, |error, name| error.in_column(name)));
        }
        sheet.push(place, cells());
        Ok(true)
    }
}
