//! Any bytes as a model or state file with a sound checksum. What loads must answer or refuse.
#![no_main]

use std::error::Error;
use std::path::Path;

use etalon::Table;
use etalon::auto::{Model, Request, TableStream};
use etalon::table::{Encoding, Format, Reader};

const HEADER_LEN: usize = 24;

fn rows(encoding: &Encoding) -> Result<Table, Box<dyn Error>> {
    let text = &include_bytes!("../../crates/auto/tests/fixtures/v1/new.csv")[..];
    Ok(encoding.read(&Reader::new(text, "new", &Format::default())?.read(4)?)?)
}

fn predict(path: &Path) -> Result<(), Box<dyn Error>> {
    let model = Model::load(path)?;
    _ = (model.methods(), model.n_rows_held(), model.held_out_error().interval());
    let predictions = model.predict_table(&rows(model.encoding())?)?;
    let rules =
        model.rules(Request { max_error: Some(0.2), coverage: Some(0.9), allow_shift: false })?;
    rules.apply(&predictions, &model.shift(&predictions)?)?;
    Ok(())
}

fn observe(path: &Path) -> Result<(), Box<dyn Error>> {
    let mut stream = TableStream::load(path)?;
    Ok(stream.observe(&rows(stream.encoding())?, &[None, Some(0), None, Some(1)], drop)?)
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some((header, body)) = bytes.split_at_checked(HEADER_LEN) else { return };
    let (length, checksum) =
        ((body.len() as u64).to_le_bytes(), crc32fast::hash(body).to_le_bytes());
    let file = tempfile::NamedTempFile::new().expect("a temporary file");
    std::fs::write(&file, [&header[..12], &length, &checksum, body].concat())
        .expect("room on the disk");
    _ = (predict(file.path()), observe(file.path()));
});
