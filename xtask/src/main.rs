//! The project's own tasks. The measuring is done by the programs in `benches/src/bin`.

mod bench;
mod linear_metric;
mod peers;
mod streams;

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use clap::Parser;

#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Time etalon beside its peers, and check that the answers agree
    Bench(bench::Args),
    /// Measure what the adaptive classifiers gain and lose on a stream
    Streams(streams::Args),
    /// Measure the tail models and scores of etalon-bounds on the real data sets
    Tails,
    /// Count how often the promises fail, for every method
    Promises {
        /// Passed on: --draws N, --data DIR
        #[arg(allow_hyphen_values = true)]
        options: Vec<String>,
    },
    /// Count the errors of algorithm H and its variants on the bundled data sets
    LinearMetric,
}

fn main() -> Result<()> {
    match Task::parse() {
        Task::Bench(args) => bench::run(args),
        Task::Streams(args) => streams::run(args),
        Task::Promises { options } => execute(program("promises").args(options)),
        Task::Tails => execute(&mut program("tails")),
        Task::LinearMetric => linear_metric::run(),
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
