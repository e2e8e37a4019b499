//! The choice of vector instructions, and the vector functions that kernels share.
//!
//! A kernel is an `#[inline(always)]` function, generic over [`Simd`], that is called as
//! `dispatch!(level(), simd => kernel(simd, ..))`. Dispatch inside a rayon closure, never around
//! it: a closure that is not inlined loses the instruction set.

mod exponentials;
mod sums;

use std::cell::Cell;
use std::sync::LazyLock;

use etalon_core::{Error, Result};
pub use fearless_simd::{Level, Simd, dispatch, prelude};

pub(crate) use exponentials::ROUND_DOUBLE;
pub use exponentials::{decay, exp, exp_each, ln};
pub use sums::{dot, sum_of};

thread_local! {
    static FORCED: Cell<Option<Level>> = const { Cell::new(None) };
}

/// The level to run at: the machine's best, or the lower one that the environment variable
/// `ETALON_SIMD` names (`avx2`, `sse4.2` or `sse2`).
#[inline]
pub fn level() -> Level {
    static CHOSEN: LazyLock<Level> = LazyLock::new(|| {
        let wanted = std::env::var("ETALON_SIMD").unwrap_or_default();
        levels().iter().find(|(name, _)| *name == wanted).map_or_else(Level::new, |found| found.1)
    });
    FORCED.get().unwrap_or_else(|| *CHOSEN)
}

fn levels() -> Vec<(&'static str, Level)> {
    let best = Level::new();
    #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
    let levels = [
        best.as_avx512().map(|simd| ("avx512", simd.level())),
        best.as_avx2().map(|simd| ("avx2", simd.level())),
        best.as_sse4_2().map(|simd| ("sse4.2", simd.level())),
        Some(("sse2", best.as_sse2().map_or(best, Simd::level))),
    ];
    #[cfg(not(any(target_arch = "x86", target_arch = "x86_64")))]
    let levels = [Some(("native", best))];
    levels.into_iter().flatten().collect()
}

/// Runs `work` once at each level that the machine has, passing the level's name. For tests.
///
/// # Errors
/// If threads cannot be started.
pub fn for_each_level(work: impl Fn(&str) + Sync) -> Result<()> {
    for (name, level) in levels() {
        let pool = rayon::ThreadPoolBuilder::new().start_handler(move |_| FORCED.set(Some(level)));
        pool.build().map_err(|error| Error::Data(error.to_string()))?.install(|| work(name));
    }
    Ok(())
}
