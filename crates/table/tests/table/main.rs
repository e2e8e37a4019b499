//! Files as people save them, and what they become.
#![cfg(test)]

mod dates;
mod encoding;
mod large;
mod other_formats;
mod reading;

use std::io::Cursor;

use etalon_table::*;

fn sheet_as(bytes: impl Into<Vec<u8>>, format: &Format) -> Result<Sheet> {
    Reader::new(Cursor::new(bytes.into()), "t.csv", format)?.read_all()
}

fn sheet(text: &str) -> Sheet {
    sheet_as(text, &Format::default()).unwrap()
}

fn dataset(bytes: impl Into<Vec<u8>>) -> Result<Dataset> {
    sheet_as(bytes, &Format::default())?.dataset(&Roles::default())
}
