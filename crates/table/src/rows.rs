//! Parsing a piece of text into rows.

use std::mem::replace;

use crate::block::Block;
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

/// Where cells end. They are too short for a call of `memchr` each, so 64 bytes are marked at once.
struct Ends<'a> {
    text: &'a [u8],
    dialect: Dialect,
    /// The first byte that is not marked yet, and a bit for each end in the 64 before it.
    next: usize,
    marks: u64,
}

impl Ends<'_> {
    /// The next delimiter or line end, or else the end of the text.
    #[inline]
    fn next(&mut self) -> usize {
        /// Multiplying by this gathers the lowest bits of eight bytes in the highest byte.
        const GATHER: u64 = 0x0102_0408_1020_4080;
        let Dialect { delimiter, line_end } = self.dialect;
        while self.marks == 0 {
            let Some(rest) = self.text.get(self.next..) else { return self.text.len() };
            let mut flags = [0; 64];
            let flag = |(flag, &byte): (&mut u8, &u8)| {
                *flag = u8::from((byte == delimiter) | (byte == line_end))
            };
            match rest.first_chunk::<64>() {
                Some(bytes) => flags.iter_mut().zip(bytes).for_each(flag),
                None => flags.iter_mut().zip(rest).for_each(flag),
            }
            for (at, flags) in flags.as_chunks().0.iter().enumerate() {
                self.marks |= (u64::from_le_bytes(*flags).wrapping_mul(GATHER) >> 56) << (8 * at);
            }
            self.next += 64;
        }
        let end = self.next - 64 + self.marks.trailing_zeros() as usize;
        self.marks &= self.marks - 1;
        end
    }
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
    pub(crate) block: Block,
    /// These count the row of any fault too.
    pub(crate) n_rows: usize,
    pub(crate) n_lines: u64,
    pub(crate) n_bytes: usize,
    pub(crate) fault: Option<Error>,
}

impl Part {
    /// Numbers the rows as coming after this many.
    pub(crate) fn follow(&mut self, n_rows: usize, n_lines: u64) {
        self.block
            .places
            .iter_mut()
            .for_each(|place| *place = (place.0 + n_rows, place.1 + n_lines));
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
        let n_columns = self.blank.names().len();
        let block =
            Block::with_capacity(n_columns, n_rows.min(piece.len() / n_columns), piece.len());
        let mut part = Part { block, n_rows: 0, n_lines: 0, n_bytes: 0, fault: None };
        if self.sparse.is_none()
            && memchr::memchr(b'"', piece).is_none()
            && let Ok(text) = str::from_utf8(piece)
        {
            return self.split(text, most, part);
        }
        let (mut reader, mut record) = (self.dialect.reader(piece), csv::StringRecord::new());
        while part.n_bytes < piece.len() && part.n_rows < most && part.fault.is_none() {
            let rest = &piece[part.n_bytes..];
            if let Some(sparse) = &self.sparse {
                let len = memchr::memchr(line_end, rest).map_or(rest.len(), |at| at + 1);
                let place = part.next_place();
                let was_row = sparse.push(&rest[..len], place, &self.blank, &mut part.block);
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
                    Ok(_)
                        if (n_lines > 1 || is_last)
                            && let Some(fault) = self.open_quote(&record) =>
                    {
                        Err(fault)
                    }
                    Ok(_) => self.push(record.iter(), record.len(), place, &mut part.block),
                    Err(_) => Err(Error::not_text(self.blank.file())),
                };
                part.pass(raw.len(), n_lines, was_row);
            }
        }
        part
    }

    /// Text without quotes needs no parser, and is cut twice as fast.
    fn split(&self, text: &str, most: usize, mut part: Part) -> Part {
        let (dialect, mut cells) = (self.dialect, Vec::new());
        let mut ends = Ends { text: text.as_bytes(), dialect, next: 0, marks: 0 };
        while part.n_bytes < text.len() && part.n_rows < most && part.fault.is_none() {
            let mut start = part.n_bytes;
            cells.clear();
            let after = loop {
                let end = ends.next();
                cells.push(&text[replace(&mut start, end + 1)..end]);
                match text.as_bytes().get(end) {
                    Some(&byte) if byte == dialect.delimiter => {}
                    after => break after,
                }
            };
            let was_row =
                self.push(cells.iter().copied(), cells.len(), part.next_place(), &mut part.block);
            part.pass(start.min(text.len()) - part.n_bytes, after.is_some().into(), was_row);
        }
        part
    }

    /// If the record is whole, whatever follows it is another.
    fn ends_in_quote(&self, raw: &[u8]) -> bool {
        self.dialect.reader(&[raw, b"x"].concat()).into_byte_records().count() == 1
    }

    /// The fault of a cell that has swallowed whole rows.
    fn open_quote(&self, record: &csv::StringRecord) -> Option<Error> {
        let (names, delimiter) = (self.blank.names(), char::from(self.dialect.delimiter));
        let holds_a_row = |line: &str| line.split(delimiter).count() == names.len();
        let swallows = |cell: &str| {
            cell.contains(char::from(self.dialect.line_end))
                && cell.split(['\n', '\r']).skip(1).any(holds_a_row)
        };
        let (_, name) = record.iter().zip(names).find(|(cell, _)| swallows(cell))?;
        Some(Error::new(self.blank.file(), "a quote opens here and is not closed").in_column(name))
    }

    /// Adds the record to `block` if it is a row.
    #[inline]
    fn push<'a>(
        &self,
        record: impl Iterator<Item = &'a str> + Clone,
        n_cells: usize,
        place: (usize, u64),
        block: &mut Block,
    ) -> Result<bool> {
        let (file, names) = (self.blank.file(), self.blank.names());
        let cells = || record.clone().map(clean);
        // Files that were joined repeat their header.
        if cells().all(str::is_empty) || cells().eq(names) {
            return Ok(false);
        }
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
        block.push(place, cells());
        Ok(true)
    }
}
