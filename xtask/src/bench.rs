//! `cargo xtask bench`.

use std::path::PathBuf;

use anyhow::Result;

use crate::{cargo, execute, peers, program, root};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Run only the workloads whose names contain one of these; `accuracy` is the table of test errors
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
        let mut command = cargo();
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
    let data =
        Vec::from_iter(args.data.iter().flat_map(|folder| ["--data".as_ref(), folder.as_os_str()]));
    let (accuracy, races): (Vec<_>, Vec<_>) =
        args.filter.iter().partition(|filter| *filter == "accuracy");
    if args.filter.is_empty() || !races.is_empty() {
        execute(
            program("compare")
                .args(races)
                .args(&data)
                .arg("--json")
                .arg(root().join("target/bench.json")),
        )?;
    }
    if args.filter.is_empty() || !accuracy.is_empty() {
        execute(program("accuracy").args(&data))?;
    }
    Ok(())
}
