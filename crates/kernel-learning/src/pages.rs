//! Large buffers straight from the system: blank without a pass over them, and in huge pages where
//! there are such. Touching small pages for the first time takes as long as filling them with
//! kernel values.

use etalon_core::{Error, Result};
use memmap2::MmapMut;

const HUGE_PAGE: usize = 2 << 20;

/// Bytes that start as 0 and cost nothing until they are touched.
#[derive(Debug, Default)]
pub(crate) struct Pages {
    map: Option<MmapMut>,
    start: usize,
}

impl Pages {
    pub(crate) fn new(bytes: usize) -> Result<Self> {
        let huge = bytes >= HUGE_PAGE;
        let len = if huge {
            bytes.next_multiple_of(HUGE_PAGE) + HUGE_PAGE
        } else {
            bytes.next_multiple_of(64)
        };
        let map = MmapMut::map_anon(len).map_err(|_| {
            let size = bytes >> 20;
            Error::Data(format!("the system refused {size} MiB; set a smaller memory budget"))
        })?;
        // Only advice: small pages serve as well.
        #[cfg(target_os = "linux")]
        let _ = map.advise(memmap2::Advice::HugePage);
        Ok(Self {
            start: if huge { map.as_ptr().addr().wrapping_neg() % HUGE_PAGE } else { 0 },
            map: Some(map),
        })
    }

    pub(crate) fn bytes(&self) -> usize {
        self.map.as_ref().map_or(0, |map| map.len() - self.start)
    }

    #[inline(always)]
    pub(crate) fn values<T: bytemuck::Pod>(&self) -> &[T] {
        self.map.as_ref().map_or(&[], |map| bytemuck::cast_slice(&map[self.start..]))
    }

    pub(crate) fn values_mut<T: bytemuck::Pod>(&mut self) -> &mut [T] {
        self.map.as_mut().map_or(&mut [], |map| bytemuck::cast_slice_mut(&mut map[self.start..]))
    }
}
