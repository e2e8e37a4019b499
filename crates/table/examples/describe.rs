//! Says how a file is read: `cargo run --example describe -- FILE`.

use etalon_table::{Column, Format, Reader, Result, Roles};

fn main() -> Result<()> {
    let reader = match std::env::args_os().nth(1) {
        Some(path) => Reader::open(path, &Format::default())?,
        None => Reader::new(
            &b"age,smoker,risk\n31,no,low\n?,yes,high\n"[..],
            "sample",
            &Format::default(),
        )?,
    };
    let data = reader.read_all()?.dataset(&Roles::default())?;
    for (name, column) in data.features.names().iter().zip(data.features.columns()) {
        let kind = match column {
            Column::Numeric(_) => "numbers".into(),
            Column::Categorical { levels, .. } => format!("{} categories", levels.len()),
        };
        println!("{name}: {kind}, {} missing", column.n_missing());
    }
    println!("{}: the classes {:?}", data.label, data.classes);
    Ok(())
}
