//! The command lines that are timed, and the files that they read.

use std::path::Path;
use std::process::Command;

use anyhow::Result;
use etalon_benches::shapes::{Shape, write_csv};
use tempfile::TempDir;

use crate::bench::{FEW, first};

/// Those after the first use its model.
pub(crate) const LINES: [&str; 14] = [
    "fit train -o model",
    "info model",
    "predict model test --max-error 0.1 --coverage 0.9",
    "predict model few --explain train",
    "evaluate model test --report report",
    "fit train --method knn --test test --report report",
    "fit train --method svm",
    "fit train --method ridge",
    "fit train --method density",
    "fit train --method linear-metric --calibrate test",
    "audit train --method knn",
    "separate train",
    "adapt train test --state state",
    "adapt train few --method knn",
];

pub(crate) fn write_files(shape: Shape) -> Result<TempDir> {
    let (set, folder) = (shape.draw()?, tempfile::tempdir()?);
    for (name, rows) in
        [("train", &set.train), ("test", &set.test), ("few", &first(&set.test, FEW))]
    {
        write_csv(rows, &folder.path().join(name))?;
    }
    Ok(folder)
}

pub(crate) fn command(line: &str, folder: &Path) -> Command {
    let mut command = Command::new(etalon_benches::root().join("target/release/etalon"));
    command.current_dir(folder).args(line.split(' ')).arg("--quiet");
    command
}
