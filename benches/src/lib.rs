//! Data sets, Python peers and the timing rules that the comparisons share.

pub mod data;
pub mod peer;
pub mod race;
pub mod shapes;
pub mod workloads;

/// The repository's top folder.
pub fn root() -> std::path::PathBuf {
    std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("..")
}

/// A figure of a running process's memory, where the system reports it as Linux does: `VmRSS` is
/// what it holds, and `VmHWM` the most that it has held.
pub fn kibibytes(process: u32, figure: &str) -> Option<usize> {
    let status = std::fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    status.split_once(figure)?.1.split_whitespace().nth(1)?.parse().ok()
}

/// The top README's snippet runs here, because a published crate cannot read outside its folder.
#[cfg(doctest)]
#[doc = include_str!("../../README.md")]
struct Readme;
