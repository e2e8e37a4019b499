//! Buffers of `f32` that start on a cache line, so that no vector load straddles two.

use std::ops::{Deref, DerefMut};

/// The values in a cache line, and in the widest vector.
pub(crate) const LINE: usize = 16;

#[derive(Debug, Default)]
pub(crate) struct Aligned {
    values: Vec<f32>,
    start: usize,
}

impl Aligned {
    /// Makes room for `capacity` values, without touching that memory. If the buffer has to move,
    /// it is emptied.
    pub(crate) fn reserve(&mut self, capacity: usize) {
        if self.values.capacity() < capacity + LINE {
            self.values = Vec::with_capacity(capacity + LINE);
            self.start = self.values.as_ptr().align_offset(LINE * size_of::<f32>()).min(LINE);
            self.values.resize(self.start, 0.0);
        }
    }

    /// Makes the buffer at least `len` long. Its contents last as far as room was reserved.
    pub(crate) fn grow(&mut self, len: usize) {
        self.reserve(len);
        if self.len() < len {
            self.values.resize(self.start + len, 0.0);
        }
    }

    /// Makes the buffer `len` copies of `value`.
    pub(crate) fn refill(&mut self, len: usize, value: f32) {
        self.reserve(len);
        self.values.truncate(self.start);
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
