//! The tasks that run one measuring program each.

use anyhow::Result;

use crate::{cargo, execute, peers, program, root};

/// The program takes the options, and explains them under `--help`.
#[derive(clap::Args)]
#[command(disable_help_flag = true)]
pub(crate) struct Args {
    #[arg(allow_hyphen_values = true)]
    options: Vec<String>,
}

pub(crate) fn alone(name: &str, args: Args) -> Result<()> {
    execute(program(name).args(args.options))
}

pub(crate) fn with_peers(name: &str, args: Args) -> Result<()> {
    peers::install()?;
    alone(name, args)
}

/// For a program that runs `etalon`.
pub(crate) fn with_command(name: &str, args: Args) -> Result<()> {
    execute(cargo().args(["build", "--release", "--package", "etalon-cli"]))?;
    alone(name, args)
}

pub(crate) fn rust_peers() -> Result<()> {
    let mut run = cargo();
    run.args(["run", "--release", "--target-dir"]).arg(root().join("target"));
    execute(run.current_dir(root().join("benches/rust-peers")))
}
