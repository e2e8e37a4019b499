//! `cargo xtask bench`.

use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;

use crate::{execute, peers, program, root};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Run only the workloads whose names contain one of these
    filter: Vec<String>,
    /// Run this crate's criterion benchmarks instead, such as `metrics`
    #[arg(long = "crate", value_name = "NAME", conflicts_with = "data")]
    package: Option<String>,
    /// Add the data sets in this folder: NAME.train.csv and NAME.test.csv, plain or gzipped
    #[arg(long, value_name = "DIR")]
    data: Vec<PathBuf>,
}

pub(crate) fn run(args: Args) -> Result<()> {
    if let Some(name) = args.package {
        let package = format!("etalon-{}", name.trim_start_matches("etalon-"));
        let mut command = Command::new(env!("CARGO"));
        command.args([
            "bench",
            "--package",
            &package,
            "--bench",
            "*",
            "--",
            &args.filter.join("|"),
        ]);
        return execute(&mut command);
    }
    peers::install()?;
    let mut command = program("compare");
    command.args(args.filter).arg("--json").arg(root().join("target/bench.json"));
    for folder in args.data {
        command.arg("--data").arg(folder);
    }
    execute(&mut command)
}
