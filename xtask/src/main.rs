//! The project's own tasks. The measuring is done by the programs in `benches/src/bin`.

mod bench;
mod measure;
mod package;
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
    /// Time each crate and command on tables of awkward shapes
    Corners(measure::Args),
    /// Check the density methods: errors, memory, leaks and agreement with SciPy
    Density(measure::Args),
    /// Check the SVM solver and its model files against LIBSVM
    Libsvm(measure::Args),
    /// Count the errors of algorithm H and its variants
    LinearMetric(measure::Args),
    /// Package every crate, and use each from outside the checkout
    Package,
    /// Count how often the promises fail, for every method
    Promises(measure::Args),
    /// Time etalon beside linfa, smartcore and libsvm-rs, from a crate outside the workspace
    RustPeers,
    /// Measure what the adaptive classifiers gain and lose on a stream
    Streams(measure::Args),
    /// Measure the tail models and scores of etalon-bounds
    Tails(measure::Args),
}

fn main() -> Result<()> {
    match Task::parse() {
        Task::Bench(args) => bench::run(args),
        Task::Corners(args) => measure::with_command("corners", args),
        Task::Density(args) => measure::with_peers("density", args),
        Task::Libsvm(args) => measure::with_peers("libsvm", args),
        Task::LinearMetric(args) => measure::alone("linear-metric", args),
        Task::Package => package::run(),
        Task::Promises(args) => measure::alone("promises", args),
        Task::RustPeers => measure::rust_peers(),
        Task::Streams(args) => measure::with_peers("streams", args),
        Task::Tails(args) => measure::alone("tails", args),
    }
}

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..")
}

fn cargo() -> Command {
    Command::new(env!("CARGO"))
}

/// A command that builds and runs one of the programs in `benches/src/bin`.
fn program(name: &str) -> Command {
    let mut command = cargo();
    command.args(["run", "--release", "--package", "etalon-benches", "--bin", name, "--"]);
    command
}

fn execute(command: &mut Command) -> Result<()> {
    let status = command.status().with_context(|| format!("cannot run {command:?}"))?;
    ensure!(status.success(), "{command:?} failed");
    Ok(())
}
