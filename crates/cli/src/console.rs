//! Notes and progress, on standard error.

use std::collections::HashSet;
use std::io::{self, IsTerminal, Write};
use std::sync::Mutex;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use etalon::Progress;
use indicatif::{ProgressBar, ProgressStyle};

use crate::summary::Summary;
use crate::wording::printable;

const MOST_NOTES: usize = 8;

pub(crate) struct Console {
    quiet: bool,
    /// The columns that have been warned of.
    doubted: Mutex<HashSet<String>>,
}

/// Writes one line to standard error. If that fails, there is nobody left to tell.
pub(crate) fn print_line(line: &str) {
    let _ = writeln!(io::stderr(), "{}", printable(line));
}

impl Console {
    pub(crate) fn new(quiet: bool) -> Self {
        Self { quiet, doubted: Mutex::default() }
    }

    pub(crate) fn notes(&self, notes: impl IntoIterator<Item: AsRef<str>>) {
        let mut notes = notes.into_iter().filter(|_| !self.quiet);
        notes
            .by_ref()
            .take(MOST_NOTES)
            .for_each(|note| print_line(&format!("note: {}", note.as_ref())));
        if let more @ 1.. = notes.count() {
            print_line(&format!("note: and {more} more"));
        }
    }

    /// For a command whose standard output is taken by its rows.
    pub(crate) fn summary(&self, summary: &Summary) {
        summary.text().filter(|_| !self.quiet).for_each(|line| print_line(&line));
    }

    /// For what changes the meaning of the output, and so is said even when quiet.
    pub(crate) fn warn(&self, warning: &str) {
        print_line(&format!("warning: {warning}"));
    }

    /// Warns of a column once, however many runs of rows it comes in, and of no more than a few.
    pub(crate) fn doubt(&self, file: &str, doubts: Vec<(&str, String)>) {
        let Ok(mut doubted) = self.doubted.lock() else { return };
        for (column, why) in doubts {
            let place = format!("{file}, column {column:?}");
            if doubted.len() < MOST_NOTES && doubted.insert(place.clone()) {
                self.warn(&format!("{place}: {why}"));
            }
        }
    }

    /// Runs `work`, with a progress bar once it has taken long enough to need one.
    pub(crate) fn watch<T>(&self, work: impl FnOnce(&Progress) -> T) -> T {
        let progress = &Progress::new();
        if self.quiet || !io::stderr().is_terminal() {
            return work(progress);
        }
        let (running, ended) = mpsc::channel::<()>();
        std::thread::scope(|scope| {
            scope.spawn(move || {
                let (bar, mut pause) = (ProgressBar::no_length(), Duration::from_millis(400));
                while ended.recv_timeout(pause) == Err(RecvTimeoutError::Timeout) {
                    draw(&bar, progress);
                    pause = Duration::from_millis(100);
                }
                bar.finish_and_clear();
            });
            let _running = running;
            work(progress)
        })
    }
}

fn draw(bar: &ProgressBar, progress: &Progress) {
    let stage = progress.stage();
    let template = match stage.total {
        0 => "{spinner} {msg} {elapsed}",
        _ => "{msg:32} {wide_bar} {percent:>3}% {elapsed:>4}",
    };
    bar.set_style(
        ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar()),
    );
    bar.update(|state| {
        state.set_len(stage.total);
        state.set_pos(stage.done);
    });
    bar.set_message(stage.name);
}
