//! What is refused for its size.

use crate::Error;

pub(crate) const MOST_COLUMNS: usize = 100_000;
/// Also what stops a file that is not text, or a quote that never closes, from filling memory.
pub(crate) const LONGEST_ROW: usize = 16 << 20;
/// Of a table that is read whole.
pub(crate) const MOST_CELLS: usize = 200_000_000;
/// Of a table that is read whole, after unpacking.
pub(crate) const MOST_BYTES: u64 = 2 << 30;

pub(crate) fn too_large(file: &str) -> Error {
    let (gibibytes, millions) = (MOST_BYTES >> 30, MOST_CELLS / 1_000_000);
    let limits = format_args!("{gibibytes} GiB of text or {millions} million cells");
    Error::new(file, format_args!("the table holds over {limits}; use a sample of its rows"))
}
