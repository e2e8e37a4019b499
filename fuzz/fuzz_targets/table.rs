//! Any bytes as CSV or sparse rows: whole, and as a later file that comes in runs.
#![no_main]

use std::error::Error;
use std::io::Cursor;

use etalon::table::{Encoding, Format, Reader, Roles, Scale};

fn read(bytes: &[u8]) -> Result<(), Box<dyn Error>> {
    let open = |format: &Format| Reader::new(Cursor::new(bytes.to_vec()), "t", format);
    let data = open(&Format::default())?.read_all()?.dataset(&Roles::default())?;
    let (encoding, _) = Encoding::fit(&data.features, Scale::Auto)?;
    encoding.transform(&data.features)?;
    let mut later = open(&Format { expected: encoding.columns().to_vec(), ..Format::default() })?;
    loop {
        let sheet = later.read_arrived(3)?;
        if encoding.transform(&encoding.read(&sheet)?)?.view().n_rows() == 0 {
            return Ok(());
        }
    }
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| drop(read(bytes)));
