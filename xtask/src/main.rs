//! The project's own tasks. The measuring is done by the programs in `benches/src/bin`.

mod bench;
mod peers;

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use clap::Parser;

#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Time etalon beside its peers, and check that the answers agree
    Bench(bench::Args),
}

fn main() -> Result<()> {
    match Task::parse() {
        Task::Bench(args) => bench::run(args),
    }
}

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..")
}

/// A command that builds and runs one of the programs in `benches/src/bin`.
fn program(name: &str) -> Command {
    let mut command = Command::new(env!("CARGO"));
    command.args(["run", "--release", "--package", "etalon-benches", "--bin", name, "--"]);
    command
}

fn execute(command: &mut Command) -> Result<()> {
    let status = command.status().with_context(|| format!("cannot run {command:?}"))?;
    ensure!(status.success(), "{command:?} failed");
    Ok(())
}
