//! One sheet of an xlsx workbook as CSV, so that titles, headers and cells are read one way.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::Path;

use calamine::{DataRef, Reader, SheetType, SheetVisible, Xlsx};

use crate::error::quoted;
use crate::limits::{MOST_BYTES, MOST_CELLS, too_large};
use crate::{Error, Result, Setting};

/// The format's own limits.
const SIZE: (u32, u32) = (1 << 20, 1 << 14);
const DAYS: std::ops::Range<f64> = 0.0..2_958_466.0;

type Workbook = Xlsx<BufReader<File>>;
type Failure = Box<dyn std::error::Error>;
/// A cell's row and column, and its text.
type Cell = ((u32, u32), String);

pub(crate) fn to_csv(path: &Path, file: &str, sheet: Option<&str>) -> Result<Vec<u8>> {
    let convert = || -> Result<_, Failure> {
        check_unpacked_size(path, file)?;
        let mut workbook: Workbook = calamine::open_workbook(path)?;
        let name = pick_sheet(&mut workbook, file, sheet)?;
        write(cells(&mut workbook, &name, file, usize::MAX)?, file)
    };
    convert().map_err(|failure| match failure.downcast::<Error>() {
        Ok(error) => *error,
        Err(other) => Error::new(file, format_args!("cannot be read as xlsx: {other}")),
    })
}

/// An archive may understate its sizes, so the parts are unpacked and counted.
fn check_unpacked_size(path: &Path, file: &str) -> Result<(), Failure> {
    let (mut archive, mut room) =
        (zip::ZipArchive::new(BufReader::new(File::open(path)?))?, MOST_BYTES);
    for at in 0..archive.len() {
        room -= io::copy(&mut archive.by_index(at)?.take(room), &mut io::sink())?;
    }
    if room == 0 { Err(too_large(file).into()) } else { Ok(()) }
}

/// The sheet that is `wanted`, or else the only visible one that holds anything.
fn pick_sheet(
    workbook: &mut Workbook,
    file: &str,
    wanted: Option<&str>,
) -> Result<String, Failure> {
    let mut filled = Vec::new();
    for sheet in workbook.sheets_metadata().to_vec() {
        if wanted.is_some_and(|wanted| wanted.to_lowercase() == sheet.name.to_lowercase()) {
            return Ok(sheet.name);
        }
        let shown = sheet.typ == SheetType::WorkSheet && sheet.visible == SheetVisible::Visible;
        if shown && !cells(workbook, &sheet.name, file, 1)?.is_empty() {
            filled.push(sheet.name);
        }
    }
    let problem = match (wanted, &filled[..]) {
        (None, [only]) => return Ok(only.clone()),
        (None, []) => return Err(Error::new(file, "the file is empty").into()),
        (None, _) => "several sheets hold data".into(),
        (Some(wanted), _) => format!("no sheet is named {}", quoted(wanted)),
    };
    let names = Vec::from_iter(filled.iter().take(10).map(|name| quoted(name))).join(", ");
    Err(Error::new(file, format_args!("{problem} (it has {names})"))
        .settled_by(Setting::Sheet)
        .into())
}

/// Up to `most` cells that are not empty. A formula gives its saved result.
fn cells(
    workbook: &mut Workbook,
    sheet: &str,
    file: &str,
    most: usize,
) -> Result<Vec<Cell>, Failure> {
    let (mut reader, mut cells, mut n_bytes) =
        (workbook.worksheet_cells_reader(sheet)?, Vec::new(), 0);
    while cells.len() < most
        && let Some(cell) = reader.next_cell()?
    {
        let text = match cell.get_value() {
            DataRef::Empty => continue,
            DataRef::Int(value) => value.to_string(),
            DataRef::Float(value) => value.to_string(),
            DataRef::Bool(value) => if *value { "TRUE" } else { "FALSE" }.into(),
            DataRef::SharedString(text) => (*text).into(),
            DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => {
                text.clone()
            }
            DataRef::Error(error) => error.to_string(),
            // Converting a number far outside the calendar would overflow.
            DataRef::DateTime(moment) if !DAYS.contains(&moment.as_f64()) => {
                moment.as_f64().to_string()
            }
            DataRef::DateTime(moment) => match moment.as_datetime() {
                Some(time) if moment.as_f64() < 1.0 => time.time().to_string(),
                Some(date) if moment.is_datetime() => date.to_string(),
                _ => moment.as_f64().to_string(),
            },
        };
        // One shared string can stand in any number of cells.
        n_bytes += text.len() as u64;
        let (row, column) = cell.get_position();
        if n_bytes > MOST_BYTES || row >= SIZE.0 || column >= SIZE.1 {
            return Err(too_large(file).into());
        }
        cells.push(((row, column), text));
    }
    Ok(cells)
}

/// Empty rows stay, so that a line's number is its row's. Empty columns go.
fn write(mut cells: Vec<Cell>, file: &str) -> Result<Vec<u8>, Failure> {
    cells.sort_by_key(|cell| cell.0);
    let columns =
        std::collections::BTreeSet::from_iter(cells.iter().map(|((_, column), _)| *column));
    let (columns, n_rows) =
        (Vec::from_iter(columns), cells.last().map_or(0, |((row, _), _)| row + 1));
    if columns.len() * n_rows as usize > MOST_CELLS {
        return Err(too_large(file).into());
    }
    let (mut writer, mut cells) =
        (csv::Writer::from_writer(Vec::new()), cells.into_iter().peekable());
    for row in 0..n_rows {
        writer.write_record(columns.iter().map(|&column| {
            let given = std::iter::from_fn(|| cells.next_if(|cell| cell.0 == (row, column)));
            given.last().map(|cell| cell.1).unwrap_or_default()
        }))?;
    }
    Ok(writer.into_inner().map_err(|error| error.into_error())?)
}
