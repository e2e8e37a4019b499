//! The virtual environment that holds the Python peers.

use std::fs;
use std::process::Command;

use anyhow::Result;

use crate::{execute, root};

/// Installs the peers under `target/peers`, unless they are up to date.
pub(crate) fn install() -> Result<()> {
    let (wanted, home) =
        (root().join("benches/peers/requirements.txt"), root().join("target/peers"));
    let installed = home.join("requirements.txt");
    if fs::read(&installed).ok() != Some(fs::read(&wanted)?) {
        execute(Command::new("python3").args(["-m", "venv"]).arg(&home))?;
        execute(
            Command::new(home.join("bin/pip")).args(["install", "--quiet", "-r"]).arg(&wanted),
        )?;
        fs::copy(wanted, installed)?;
    }
    Ok(())
}
