//! Queries that mostly lie on the centre, as those of categories and word counts do.
//!
//! A dot product has the same bits without its terms of 0, so only the others are listed.

use super::layout::TILE;

/// With a larger share of terms left, looking up their lines costs more than it saves.
const DENSEST: f64 = 0.4;

/// A coordinate that is not 0, and the line that it multiplies.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Entry {
    pub(super) line: u32,
    pub(super) value: f32,
}

/// For each two queries of a tile, their entries side by side. Terms of 0 fill up the shorter list.
#[derive(Debug, Clone)]
pub(super) struct Sparse {
    entries: Vec<[Entry; 2]>,
    starts: [usize; TILE / 2 + 1],
}

impl Sparse {
    /// With fewer coordinates, a product takes less time than finishing it.
    pub(super) const FEWEST_LINES: usize = 20;

    /// `None` if too few of the coordinates of the first `n_rows` queries are 0.
    pub(super) fn list(lines: &[[f32; TILE]], n_rows: usize) -> Option<Self> {
        let mut counts = [0_u32; TILE];
        for line in lines {
            counts
                .iter_mut()
                .zip(line)
                .for_each(|(n, value)| *n += u32::from(value.to_bits() != 0));
        }
        let mut starts = [0; _];
        for (pair, counts) in counts.chunks(2).enumerate() {
            starts[pair + 1] = starts[pair] + counts[0].max(counts[1]) as usize;
        }
        if starts[TILE / 2] as f64 > DENSEST * (lines.len() * n_rows.div_ceil(2)) as f64 {
            return None;
        }
        // Which coordinates are 0 is unpredictable, so each is written and then kept or not.
        let mut entries = vec![[Entry::default(); 2]; starts[TILE / 2] + 1];
        for query in 0..n_rows {
            let mut next = starts[query / 2];
            for (line, values) in (0..).zip(lines) {
                entries[next][query % 2] = Entry { line, value: values[query] };
                next += usize::from(values[query].to_bits() != 0);
            }
        }
        Some(Self { entries, starts })
    }

    /// The entries of the queries `first` and `first + 1`, where `first` is even.
    #[inline(always)]
    pub(super) fn pair(&self, first: usize) -> &[[Entry; 2]] {
        &self.entries[self.starts[first / 2]..self.starts[first / 2 + 1]]
    }
}
