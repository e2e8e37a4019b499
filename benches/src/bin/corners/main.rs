//! Times each crate and command on tables of awkward shapes. `cargo xtask corners` is the way in.

mod bench;
mod commands;
mod operations;
mod watch;

use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result};
use clap::Parser;
use etalon_benches::shapes::Shape;

use bench::Bench;
use operations::OPERATIONS;
use watch::watch;

#[derive(Parser)]
struct Args {
    /// Only the cells whose shape and operation, as in "wide Svm", contain one of these
    filters: Vec<String>,
    /// The shapes: also small and million-by-20
    #[arg(long, value_delimiter = ',', default_value = "tiny,wide,copies,many-classes,tall")]
    shapes: Vec<String>,
    /// The seconds after which an operation is given up
    #[arg(long, default_value_t = 300)]
    patience: u64,
    /// Run the operation at this position, on the first shape
    #[arg(long, hide = true)]
    only: Option<usize>,
}

fn main() -> Result<()> {
    let args = Args::parse();
    let named = |name: &String| {
        Shape::ALL.into_iter().find(|shape| shape.name == name).context("there is no such shape")
    };
    let shapes = args.shapes.iter().map(named).collect::<Result<Vec<_>>>()?;
    if let Some(at) = args.only {
        return OPERATIONS[at].1(&Bench::new(shapes[0])?);
    }
    let patience = Duration::from_secs(args.patience);
    let wanted = |shape: Shape, operation: &str| {
        let cell = format!("{} {operation}", shape.name);
        args.filters.is_empty() || args.filters.iter().any(|filter| cell.contains(filter))
    };
    let print_row = |name: &str, time: &mut dyn FnMut(usize) -> Result<String>| -> Result<()> {
        if shapes.iter().any(|&shape| wanted(shape, name)) {
            let cell =
                |at: usize| if wanted(shapes[at], name) { time(at) } else { Ok(String::new()) };
            let cells = (0..shapes.len()).map(cell).collect::<Result<Vec<_>>>()?;
            let quote = if commands::LINES.contains(&name) { "`" } else { "" };
            println!("| {quote}{name}{quote} | {} |", cells.join(" | "));
        }
        Ok(())
    };
    println!("| operation | {} |\n|---|{}", args.shapes.join(" | "), "---|".repeat(shapes.len()));
    for (position, (name, _)) in OPERATIONS.iter().enumerate() {
        // A process of its own can be given up, and shows its own peak memory.
        print_row(name, &mut |at| {
            let mut itself = Command::new(std::env::current_exe()?);
            itself.args(["--shapes", shapes[at].name, "--only", &position.to_string()]);
            let run = watch(&mut itself, true, patience)?;
            Ok(run.cell(run.output.trim().parse().unwrap_or(run.seconds)))
        })?;
    }
    let mut folders = Vec::from_iter(shapes.iter().map(|_| None));
    for line in commands::LINES {
        print_row(line, &mut |at| {
            let folder = match &folders[at] {
                Some(folder) => folder,
                None => folders[at].insert(commands::write_files(shapes[at])?),
            };
            let run = watch(&mut commands::command(line, folder.path()), false, patience)?;
            Ok(run.cell(run.seconds))
        })?;
    }
    Ok(())
}
