//! Buffers of `f32` that start on a cache line, so that no vector load straddles two.

use std::ops::{Deref, DerefMut};

/// The values in a cache line, and in the widest vector.
const LINE: usize = 16;

#[derive(Debug, Default)]
pub(crate) struct Aligned {
    values: Vec<f32>,
    start: usize,
}

impl Aligned {
    /// Makes room for `capacity` values, without touching the new memory.
    pub(crate) fn reserve(&mut self, capacity: usize) {
        if self.values.capacity() < capacity + LINE {
            let mut values: Vec<f32> = Vec::with_capacity(capacity + LINE);
            let start = values.as_ptr().align_offset(LINE * size_of::<f32>()).min(LINE);
            values.resize(start, 0.0);
            values.extend_from_slice(self);
            *self = Self { values, start };
        }
    }

    /// Makes the buffer at least `len` long.
    pub(crate) fn grow(&mut self, len: usize) {
        self.reserve(len);
        if self.len() < len {
            self.values.resize(self.start + len, 0.0);
        }
    }

    /// Makes the buffer `len` copies of `value`.
    pub(crate) fn refill(&mut self, len: usize, value: f32) {
        self.values.truncate(self.start);
        self.reserve(len);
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
