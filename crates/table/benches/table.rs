//! From the text of a file to samples.

use std::error::Error;
use std::io::Cursor;

use criterion::Criterion;
use etalon_table::{Encoding, Format, OwnedSamples, Reader, Roles, Scale};

fn encode(text: &str) -> Result<OwnedSamples, Box<dyn Error>> {
    let reader = Reader::new(Cursor::new(text.to_owned()), "text", &Format::default())?;
    let data = reader.read_all()?.dataset(&Roles::default())?;
    Ok(Encoding::fit(&data.features, Scale::Auto)?.0.transform(&data.features)?)
}

fn main() {
    let row =
        |i: u32| format!("{:.5},{},kind {},class {}\n", f64::from(i).sin(), i % 97, i % 7, i % 3);
    let text = String::from("a,b,c,label\n") + &String::from_iter((0..200_000).map(row));
    let mut criterion = Criterion::default().sample_size(10).configure_from_args();
    criterion.bench_function("read and encode 200,000 x 4", |b| b.iter(|| encode(&text)));
    criterion.final_summary();
}
