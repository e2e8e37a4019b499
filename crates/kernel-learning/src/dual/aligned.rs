//! Buffers of `f32` that start on a cache line, so that no vector load straddles two.

use std::ops::{Deref, DerefMut};

/// The values in a cache line, and in the widest vector.
const LINE: usize = 16;

#[derive(Debug, Default)]
pub(super) struct Aligned {
    values: Vec<f32>,
    start: usize,
}

impl Aligned {
    /// Makes the buffer `len` copies of `value`.
    pub(super) fn refill(&mut self, len: usize, value: f32) {
        self.values.clear();
        self.values.reserve(len + LINE);
        self.start = self.values.as_ptr().align_offset(LINE * size_of::<f32>()).min(LINE);
        self.values.resize(self.start + len, value);
    }
}

impl Deref for Aligned {
    type Target = [f32];

    #[inline(always)]
    fn deref(&self) -> &[f32] {
        &self.values[self.start..]
    }
}

impl DerefMut for Aligned {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [f32] {
        &mut self.values[self.start..]
    }
}
