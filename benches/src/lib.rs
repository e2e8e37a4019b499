//! Data sets, Python peers and the timing rules that the comparisons share.

pub mod data;
pub mod peer;
pub mod race;
pub mod workloads;

/// The repository's top folder.
fn root() -> std::path::PathBuf {
    std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("..")
}
