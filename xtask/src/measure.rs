//! The tasks that run one measuring program each.

use anyhow::Result;

use crate::{execute, peers, program};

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
