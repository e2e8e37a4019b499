//! `cargo xtask linear-metric`.

use anyhow::Result;

use crate::{execute, program};

pub(crate) fn run() -> Result<()> {
    execute(&mut program("linear-metric"))
}
