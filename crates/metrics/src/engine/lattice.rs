//! Rows that differ by whole multiples of one step, as pixels, counts and ratings do.
//!
//! Two such coordinates share a lane as 16-bit integers. That halves the memory and the work of a
//! dot product, and makes it exact, so near pairs need no second look.

use etalon_core::Samples;

use crate::simd::ROUND_DOUBLE;

/// In steps. The squared distance between two rows that are no longer fits an `i32`.
const LONGEST: f64 = 23_170.0;
/// A value may miss its point by this share of the extent, as one that was stored in `f32` does.
const ROUNDING: f64 = 2.0 * f32::EPSILON as f64;
/// In steps, the most that a value may miss by.
const MOST_SLACK: f64 = 1e-4;
/// Stands in for the squared length of a row that is not on the lattice.
pub(super) const STRAY: u32 = u32::MAX;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Lattice {
    pub(super) step: f64,
    /// In steps, how far from its point a value may be.
    slack: f64,
}

impl Lattice {
    /// The lattice through `centre` that holds the sample and a point at `extent`, if there is one.
    pub(super) fn through(centre: &[f64], extent: f64, sample: Samples<'_>) -> Option<Self> {
        let mut scratch = Vec::new();
        let values = sample.values(&mut scratch);
        let offsets = values.iter().zip(centre.iter().cycle()).map(|(v, c)| (v - c).abs());
        let least = offsets.filter(|&offset| offset > 0.0).fold(f64::INFINITY, f64::min);
        // The longest offset gives the step with the least rounding.
        let n_steps = (extent / least).round();
        let lattice = Self { step: extent / n_steps, slack: MOST_SLACK.min(ROUNDING * n_steps) };
        let mut words = vec![0.0; centre.len().div_ceil(2)];
        let holds = |row| lattice.place(centre, row, &mut words) != STRAY;
        (lattice.step.is_normal() && values.chunks(centre.len()).all(holds)).then_some(lattice)
    }

    /// Writes a row's coordinates in steps, two to a word, and returns its squared length.
    #[inline(always)]
    pub(super) fn place(self, centre: &[f64], row: &[f64], words: &mut [f32]) -> u32 {
        let per_step = self.step.recip();
        let (mut square, mut fits) = (0_u64, true);
        let mut place = |value: f64, centre: f64| {
            let exact = (value - centre) * per_step;
            let rounded = exact + ROUND_DOUBLE;
            let (whole, steps) = (rounded - ROUND_DOUBLE, rounded.to_bits() as i32);
            // A value beside the centre is not on it: its feature may be on a finer scale.
            fits &= (exact - whole).abs() <= self.slack * whole.abs().min(1.0);
            fits &= whole.abs() < LONGEST;
            square += u64::from(steps.wrapping_mul(steps).cast_unsigned());
            u32::from(steps as u16)
        };
        let half = words.len();
        let (firsts, seconds) = (row.iter().zip(centre), row[half..].iter().zip(&centre[half..]));
        for (word, (&value, &centre)) in words.iter_mut().zip(firsts) {
            *word = f32::from_bits(place(value, centre));
        }
        for (word, (&value, &centre)) in words.iter_mut().zip(seconds) {
            *word = f32::from_bits(word.to_bits() | place(value, centre) << 16);
        }
        if fits && (square as f64) < LONGEST * LONGEST { square as u32 } else { STRAY }
    }
}
