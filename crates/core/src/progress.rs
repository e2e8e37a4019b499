//! Watching and cancelling long work from another thread.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};

use crate::{Error, Result};

/// A handle that work reports to. Keep a clone to poll [`Progress::stage`] or to cancel.
#[derive(Debug, Clone, Default)]
pub struct Progress {
    cancelled: Arc<AtomicBool>,
    counters: Arc<Counters>,
}

#[derive(Debug, Default)]
struct Counters {
    name_and_total: Mutex<(&'static str, u64)>,
    done: AtomicU64,
}

/// What the work is doing at one moment.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Stage {
    /// A few words for a person; empty before the first stage.
    pub name: &'static str,
    /// The steps finished.
    pub done: u64,
    /// The steps in all, or 0 if that is unknown.
    pub total: u64,
}

impl Progress {
    /// A handle with no work reported.
    pub fn new() -> Self {
        Self::default()
    }

    /// A handle for a part of the work: it is cancelled with this one, but counts on its own.
    pub fn silent(&self) -> Self {
        Self { cancelled: Arc::clone(&self.cancelled), counters: Arc::default() }
    }

    /// Begins a stage of `total` steps.
    pub fn start(&self, name: &'static str, total: usize) {
        let mut stage = self.counters.name_and_total.lock().unwrap_or_else(PoisonError::into_inner);
        *stage = (name, total as u64);
        self.counters.done.store(0, Relaxed);
    }

    /// Counts finished steps.
    ///
    /// # Errors
    /// [`Error::Cancelled`] once [`Progress::cancel`] has been called.
    pub fn advance(&self, steps: usize) -> Result<()> {
        self.counters.done.fetch_add(steps as u64, Relaxed);
        if self.cancelled.load(Relaxed) { Err(Error::Cancelled) } else { Ok(()) }
    }

    /// Makes the work stop at its next step.
    pub fn cancel(&self) {
        self.cancelled.store(true, Relaxed);
    }

    /// The current stage.
    pub fn stage(&self) -> Stage {
        let stage = self.counters.name_and_total.lock().unwrap_or_else(PoisonError::into_inner);
        Stage { name: stage.0, done: self.counters.done.load(Relaxed), total: stage.1 }
    }
}
