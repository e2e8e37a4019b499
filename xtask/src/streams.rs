//! `cargo xtask streams`.

use anyhow::Result;

use crate::{execute, peers, program};

/// The program takes the options, and explains them under `--help`.
#[derive(clap::Args)]
#[command(disable_help_flag = true)]
pub(crate) struct Args {
    #[arg(allow_hyphen_values = true)]
    options: Vec<String>,
}

pub(crate) fn run(Args { options }: Args) -> Result<()> {
    let without_peers = ["--no-peers", "--endurance", "--help"];
    if !options.iter().any(|option| without_peers.iter().any(|flag| option.starts_with(flag))) {
        peers::install()?;
    }
    execute(program("streams").args(options))
}
