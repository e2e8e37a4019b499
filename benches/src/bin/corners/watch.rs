//! Running a process for its time and peak memory.

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::Result;

/// Less memory than this is not worth a mention, in MiB.
const NOTABLE: usize = 1000;

pub(crate) struct Run {
    pub(crate) seconds: f64,
    pub(crate) output: String,
    mebibytes: usize,
    code: Option<i32>,
}

/// An error message goes to our own standard error.
pub(crate) fn watch(command: &mut Command, keeps_output: bool, patience: Duration) -> Result<Run> {
    let (start, mut peak) = (Instant::now(), 0);
    let mut child =
        command.stdout(if keeps_output { Stdio::piped() } else { Stdio::null() }).spawn()?;
    while child.try_wait()?.is_none() {
        peak = etalon_benches::kibibytes(child.id(), "VmHWM").unwrap_or(peak);
        if start.elapsed() >= patience {
            child.kill()?;
        }
        std::thread::sleep(Duration::from_millis(5));
    }
    let (seconds, ended) = (start.elapsed().as_secs_f64(), child.wait_with_output()?);
    let output = String::from_utf8(ended.stdout)?;
    Ok(Run { seconds, output, mebibytes: peak >> 10, code: ended.status.code() })
}

impl Run {
    /// Its cell of the table, if the part that counts took `seconds`.
    pub(crate) fn cell(&self, seconds: f64) -> String {
        let digits = usize::from(seconds < 0.995) + usize::from(seconds < 9.95);
        match self.code {
            Some(0) if self.mebibytes < NOTABLE => format!("{seconds:.digits$}"),
            Some(0) => format!("{seconds:.digits$} ({} MiB)", self.mebibytes),
            Some(1) => "refused".into(),
            Some(code) => format!("FAILED with {code}"),
            None => format!("over {:.0}", self.seconds),
        }
    }
}
