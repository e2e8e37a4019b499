//! Hamming search on bit planes: each feature of 512 rows is one run of bits.
//!
//! With c the number of ones that a row x has among the features where the query has ones,
//! distance = |q| + |x| − 2c; counted where the query has zeros, distance = |q| − |x| + 2c. So only
//! the rarer half of the planes is read, and carry-save adders sum them for all rows at once. That
//! takes a third of the operations of a population count per pair.

#[cfg(target_arch = "x86_64")]
use std::arch::x86_64::_mm512_ternarylogic_epi64;

use etalon_core::{Error, Result, Samples};
#[cfg(target_arch = "x86_64")]
use fearless_simd::Avx512;
use rayon::prelude::*;

use super::shortlist::Shortlist;
use crate::simd::prelude::*;
use crate::simd::{dispatch, level};

const WORDS: usize = 8;
const SLAB: usize = 64 * WORDS;
/// Planes that are summed before a carry leaves the four lowest digits.
const GROUP: usize = 16;
/// Binary digits of the largest sum.
const MOST_DIGITS: usize = 25;

/// One bit of each row in a slab.
#[derive(Clone, Copy, Default)]
#[repr(C, align(64))]
struct Plane([u64; WORDS]);

#[derive(Clone)]
pub(super) struct Sliced {
    n_features: usize,
    /// Binary digits of a sum 2c + (the row's zeros), which is at most 1.5 times the features.
    n_digits: usize,
    /// For each slab: the digits of each row's number of zeros, the features, and a blank plane.
    planes: Vec<Plane>,
}

/// The planes that one query reads.
struct Probe {
    /// Where each starts, in words.
    groups: Vec<[u32; GROUP]>,
    reads_ones: bool,
    /// The sum at which a row's distance would be 0.
    sum_of_match: i64,
    /// The largest number that the digits hold, which no sum reaches.
    above_all: i64,
    /// The complement of the sum that parts the rows within the limit from the others, with each
    /// digit spread over a word.
    bar: [u64; MOST_DIGITS],
}

impl Sliced {
    pub(super) fn new(rows: Samples<'_>) -> Result<Self> {
        let n_features = rows.n_features();
        if n_features > 1 << (MOST_DIGITS - 2) {
            return Err(Error::parameter("the number of bits", "at most 2^23", n_features));
        }
        let n_digits = match n_features {
            ..=340 => 9,
            341..=5460 => 13,
            _ => MOST_DIGITS,
        };
        let per_slab = n_digits + n_features + 1;
        let mut planes = vec![Plane::default(); rows.n_rows().div_ceil(SLAB) * per_slab];
        planes.par_chunks_mut(per_slab).enumerate().for_each(|(slab, planes)| {
            let (digits, features) = planes.split_at_mut(n_digits);
            let end = rows.n_rows().min((slab + 1) * SLAB);
            for (word, first) in (slab * SLAB..end).step_by(64).enumerate() {
                let words = rows.slice(first..end.min(first + 64)).to_bits();
                let rows = words.chunks(n_features.div_ceil(64));
                spread(rows.clone().map(|row| n_features as u64 - ones(row)), digits, word);
                for (column, planes) in features[..n_features].chunks_mut(64).enumerate() {
                    spread(rows.clone().map(|row| row[column]), planes, word);
                }
            }
        });
        Ok(Self { n_features, n_digits, planes })
    }

    /// Offers each query's list the rows that are within its limit.
    pub(super) fn scan(&self, queries: Samples<'_>, lists: &mut [Shortlist<'_>]) {
        let words = queries.to_bits();
        let probes = words.chunks(self.n_features.div_ceil(64)).map(|query| self.probe(query));
        let probes = &mut Vec::from_iter(probes);
        probes.iter_mut().zip(&*lists).for_each(|(probe, list)| probe.aim(list.limit()));
        match self.n_digits {
            9 => dispatch!(level(), simd => self.sweep::<_, 9>(simd, probes, lists)),
            13 => dispatch!(level(), simd => self.sweep::<_, 13>(simd, probes, lists)),
            _ => dispatch!(level(), simd => self.sweep::<_, MOST_DIGITS>(simd, probes, lists)),
        }
    }

    fn probe(&self, query: &[u64]) -> Probe {
        let n_ones = ones(query) as usize;
        let reads_ones = 2 * n_ones <= self.n_features;
        let read = |&j: &usize| (query[j / 64] >> (j % 64) & 1 == 1) == reads_ones;
        let start = |plane: usize| (plane * WORDS) as u32;
        let mut read = Vec::from_iter((0..self.n_features).filter(read).map(start));
        read.resize(read.len().next_multiple_of(GROUP), start(self.n_features));
        let groups = read.as_chunks().0.to_vec();
        let sum_of_match =
            if reads_ones { self.n_features + n_ones } else { self.n_features - n_ones };
        let above_all = (1 << self.n_digits) - 1;
        Probe { groups, reads_ones, sum_of_match: sum_of_match as i64, above_all, bar: [0; _] }
    }

    #[inline(always)]
    fn sweep<S: Simd, const D: usize>(
        &self,
        simd: S,
        probes: &mut [Probe],
        lists: &mut [Shortlist],
    ) {
        for (slab, planes) in self.planes.chunks_exact(D + self.n_features + 1).enumerate() {
            for (probe, list) in probes.iter_mut().zip(&mut *lists) {
                for word in (0..WORDS / S::u64s::LEN).map(|part| part * S::u64s::LEN) {
                    let digits = sum::<S, D>(simd, planes, word, &probe.groups);
                    if probe.within::<S, D>(&digits).simd_ne(0).any_true() {
                        probe.offer::<S, D>(simd, digits, slab * SLAB + word * 64, list);
                    }
                }
            }
        }
    }
}

impl std::fmt::Debug for Sliced {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Sliced({} bits)", self.n_features)
    }
}

impl Probe {
    /// Sets the bar for distances up to `limit`.
    #[inline(always)]
    fn aim(&mut self, limit: f32) {
        let limit = (limit as i64).clamp(-1, self.above_all);
        let bar =
            if self.reads_ones { self.sum_of_match - limit } else { self.sum_of_match + limit + 1 };
        let bar = bar.clamp(0, self.above_all) as u64;
        self.bar = std::array::from_fn(|place| (bar >> place & 1).wrapping_sub(1));
    }

    /// A set bit for each row that is within the limit.
    #[inline(always)]
    fn within<S: Simd, const D: usize>(&self, sum: &[S::u64s; D]) -> S::u64s {
        // Subtracting the bar leaves a carry where the sum reaches it.
        let simd = sum[0].token();
        let mut reaches = S::u64s::splat(simd, u64::MAX);
        for (&digit, &bar) in sum.iter().zip(&self.bar) {
            [_, reaches] = add::<S>(digit, reaches, S::u64s::splat(simd, bar));
        }
        reaches ^ u64::from(self.reads_ones).wrapping_sub(1)
    }

    /// Offers `list` the rows within its limit, of which the first possible is at `first`.
    #[inline(always)]
    fn offer<S: Simd, const D: usize>(
        &mut self,
        simd: S,
        sum: [S::u64s; D],
        first: usize,
        list: &mut Shortlist<'_>,
    ) {
        let mut hits = self.within::<S, D>(&sum);
        for lane in 0..S::u64s::LEN {
            let mut unseen = u64::MAX;
            while hits[lane] & unseen != 0 {
                let (bit, limit) = ((hits[lane] & unseen).trailing_zeros(), list.limit());
                unseen = !1 << bit;
                let total = sum.iter().rfold(0, |total, digit| total << 1 | digit[lane] >> bit & 1);
                let distance = self.sum_of_match.abs_diff(total as i64);
                list.offer(simd, distance as f32, first + lane * 64 + bit as usize);
                if list.limit() < limit {
                    self.aim(list.limit());
                    hits = self.within::<S, D>(&sum);
                }
            }
        }
    }
}

/// The digits of 2c + zeros, lowest first, for the rows in one vector from `word` on.
#[inline(always)]
fn sum<S: Simd, const D: usize>(
    simd: S,
    planes: &[Plane],
    word: usize,
    groups: &[[u32; GROUP]],
) -> [S::u64s; D] {
    let ((zeros, features), lanes) = (planes.split_at(D), S::u64s::LEN);
    let mut digits = [S::u64s::splat(simd, 0); D];
    for (digit, plane) in digits.iter_mut().zip(zeros) {
        *digit = S::u64s::from_slice(simd, &plane.0[word..][..lanes]);
    }
    for group in groups {
        let mut ones = [digits[0]; GROUP];
        for (bits, &start) in ones.iter_mut().zip(group) {
            debug_assert!((start as usize) < features.len() * WORDS && word + lanes <= WORDS);
            // SAFETY: a probe holds only the starts of the feature planes and the blank one, a
            // plane is nothing but its words, and the vector from `word` on lies within it.
            // Checking each load makes the search half as fast.
            #[expect(unsafe_code)]
            let words = unsafe {
                let first = features.as_ptr().cast::<u64>().add(word).add(start as usize);
                std::slice::from_raw_parts(first, lanes)
            };
            *bits = S::u64s::from_slice(simd, words);
        }
        let twos = carry::<S, 16, 8>(&mut digits[1], ones);
        let fours = carry::<S, 8, 4>(&mut digits[2], twos);
        let eights = carry::<S, 4, 2>(&mut digits[3], fours);
        let [mut ripple] = carry::<S, 2, 1>(&mut digits[4], eights);
        for digit in &mut digits[5..] {
            (*digit, ripple) = (*digit ^ ripple, *digit & ripple);
        }
    }
    digits
}

/// Adds `N` bits to `digit` in every position, and returns the carries, of which there are half.
#[inline(always)]
fn carry<S: Simd, const N: usize, const HALF: usize>(
    digit: &mut S::u64s,
    bits: [S::u64s; N],
) -> [S::u64s; HALF] {
    // Sums rejoin the queue and the digit comes last, so that few adders wait on each other.
    let mut queue = [*digit; 2 * GROUP];
    queue[..N].copy_from_slice(&bits);
    let mut carries = [*digit; HALF];
    for (i, carry) in carries.iter_mut().enumerate() {
        [queue[N + i], *carry] = add::<S>(queue[3 * i], queue[3 * i + 1], queue[3 * i + 2]);
    }
    *digit = queue[N + HALF - 1];
    carries
}

/// The sum and the carry of three bits in every position.
#[inline(always)]
fn add<S: Simd>(a: S::u64s, b: S::u64s, c: S::u64s) -> [S::u64s; 2] {
    #[cfg(target_arch = "x86_64")]
    if let Some(wide) = a.token().level().as_avx512() {
        // The compiler takes four instructions for these two.
        fearless_simd::kernel!(
            #[inline(always)]
            fn ternary(wide: Avx512, bits: [&[u64]; 3]) -> [fearless_simd::u64x8<Avx512>; 2] {
                let load = |bits| fearless_simd::u64x8::from_slice(wide, bits).into();
                let (a, b, c) = (load(bits[0]), load(bits[1]), load(bits[2]));
                let sum = _mm512_ternarylogic_epi64::<0x96>(c, a, b);
                // a where a and b agree, else the opposite of the sum.
                let carry = _mm512_ternarylogic_epi64::<0xD4>(a, b, sum);
                [sum.simd_into(wide), carry.simd_into(wide)]
            }
        );
        let [sum, carry] = ternary(wide, [a.as_slice(), b.as_slice(), c.as_slice()]);
        return [S::u64s::from_slice(a.token(), &*sum), S::u64s::from_slice(a.token(), &*carry)];
    }
    [a ^ b ^ c, (a & b) | ((a ^ b) & c)]
}

fn ones(words: &[u64]) -> u64 {
    words.iter().map(|word| u64::from(word.count_ones())).sum()
}

/// Transposes up to 64 `values`: bit j of each goes to `word` of plane j.
fn spread(values: impl Iterator<Item = u64>, planes: &mut [Plane], word: usize) {
    let mut square = [0; 64];
    square.iter_mut().zip(values).for_each(|(slot, value)| *slot = value);
    // Swaps the off-diagonal quarters of ever smaller squares.
    for side in [32, 16, 8, 4, 2, 1] {
        let low_halves = u64::MAX / ((1 << side) + 1);
        for rows in square.chunks_exact_mut(2 * side) {
            let (upper, lower) = rows.split_at_mut(side);
            for (upper, lower) in upper.iter_mut().zip(lower) {
                let swapped = (*upper >> side ^ *lower) & low_halves;
                (*upper, *lower) = (*upper ^ swapped << side, *lower ^ swapped);
            }
        }
    }
    planes.iter_mut().zip(square).for_each(|(plane, bits)| plane.0[word] = bits);
}
