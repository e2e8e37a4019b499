//! Knowing whether the parser can go on without waiting for its source.

use std::io::{self, Read};

/// Passes bytes on, and notes where the last whole line that is not empty ends.
pub(crate) struct Tap {
    source: Box<dyn Read + Send>,
    passed: u64,
    whole_lines: u64,
}

impl Tap {
    pub(crate) fn new(source: impl Read + Send + 'static) -> Self {
        Self { source: Box::new(source), passed: 0, whole_lines: 0 }
    }

    pub(crate) fn whole_lines(&self) -> u64 {
        self.whole_lines
    }
}

impl Read for Tap {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.source.read(buffer)?;
        let ends_line = |pair: &[u8]| pair[0] != b'\n' && pair[1] == b'\n';
        if let Some(at) = buffer[..count].windows(2).rposition(ends_line) {
            self.whole_lines = self.passed + at as u64 + 2;
        }
        self.passed += count as u64;
        Ok(count)
    }
}
