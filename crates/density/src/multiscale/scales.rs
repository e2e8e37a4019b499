//! The grid of shapes and bandwidths.

use etalon_core::{Error, Result};

use super::ClassShape;
use crate::bandwidth::check_bandwidths;

const MOST_SHAPES: usize = 16;
const MOST_BANDWIDTHS: usize = 256;
/// On standardised features, no bandwidth outside this range is of use, and `f32` holds these.
const WIDTHS: std::ops::RangeInclusive<f64> = 1e-6..=1e6;

/// A *scale* is one shape at one bandwidth. A *cell* is a scale for each class of a pair, both of
/// the same shape.
#[derive(Debug, Clone)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(super) struct Scales {
    pub(super) shapes: Vec<ClassShape>,
    pub(super) bandwidths: Vec<f64>,
    /// For each shape, how many of the bandwidths are in use.
    pub(super) rungs: Vec<usize>,
}

impl Scales {
    pub(super) fn new(shapes: &[ClassShape], bandwidths: &[f64]) -> Result<Self> {
        let rungs = vec![bandwidths.len(); shapes.len()];
        let scales = Self { shapes: shapes.to_vec(), bandwidths: bandwidths.to_vec(), rungs };
        scales.check()?;
        Ok(scales)
    }

    pub(super) fn check(&self) -> Result<()> {
        let count = |name, found: usize, most: usize| match (1..=most).contains(&found) {
            true => Ok(()),
            false => Err(Error::parameter(name, format_args!("between 1 and {most}"), found)),
        };
        check_bandwidths(&self.bandwidths)?;
        count("the number of shapes", self.shapes.len(), MOST_SHAPES)?;
        count("the number of bandwidths", self.bandwidths.len(), MOST_BANDWIDTHS)?;
        if let Some(stray) = self.bandwidths.iter().find(|width| !WIDTHS.contains(width)) {
            return Err(Error::parameter("the bandwidth", "between 1e-6 and 1e6", stray));
        }
        if let Some(pair) = self.bandwidths.windows(2).find(|pair| pair[0] <= pair[1]) {
            let found = format_args!("{} before {}", pair[0], pair[1]);
            return Err(Error::parameter("the list of bandwidths", "descending", found));
        }
        Error::check_count("counts of rungs", self.shapes.len(), self.rungs.len())?;
        self.rungs.iter().try_for_each(|&n| count("a count of rungs", n, self.bandwidths.len()))
    }

    /// The number of scales, in use or not.
    pub(super) fn len(&self) -> usize {
        self.shapes.len() * self.bandwidths.len()
    }

    #[inline(always)]
    pub(super) fn index(&self, shape: usize, rung: usize) -> usize {
        shape * self.bandwidths.len() + rung
    }

    pub(super) fn n_cells(&self) -> usize {
        self.rungs.iter().map(|rungs| rungs * rungs).sum()
    }

    /// Each cell's two scales: by shape, then the first class's rung, then the second's.
    pub(super) fn cells(&self) -> impl Iterator<Item = [usize; 2]> + '_ {
        self.rungs.iter().enumerate().flat_map(move |(shape, &rungs)| {
            let scales = self.index(shape, 0)..self.index(shape, rungs);
            scales.clone().flat_map(move |first| scales.clone().map(move |second| [first, second]))
        })
    }
}
