//! `cargo xtask density`.

use std::path::PathBuf;

use anyhow::Result;

use crate::{execute, peers, program};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Also look for data sets in this folder
    #[arg(long, value_name = "DIR")]
    data: Vec<PathBuf>,
}

pub(crate) fn run(args: Args) -> Result<()> {
    peers::install()?;
    let mut command = program("density");
    for folder in args.data {
        command.arg("--data").arg(folder);
    }
    execute(&mut command)
}
