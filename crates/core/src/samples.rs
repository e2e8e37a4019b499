//! Row-major feature values, borrowed or owned, checked once.

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use nalgebra::{Dim, Matrix, RawStorage, Scalar};
use rayon::prelude::*;

use crate::{Error, Result};

/// `f32` or `f64`.
pub trait Float: Copy + Into<f64> + Send + Sync + sealed::Sealed {}

impl Float for f32 {}
impl Float for f64 {}

mod sealed {
    #[derive(Debug, Clone, Copy, PartialEq)]
    pub enum Values<'a> {
        F64(&'a [f64]),
        F32(&'a [f32]),
        Bits(&'a [u64]),
    }

    #[derive(Debug, PartialEq)]
    #[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
    pub enum OwnedValues {
        F64(Vec<f64>),
        F32(Vec<f32>),
        Bits(Vec<u64>),
    }

    pub trait Sealed: Sized {
        fn borrowed(values: &[Self]) -> Values<'_>;
        fn owned(values: Vec<Self>) -> OwnedValues;
    }

    impl Sealed for f64 {
        fn borrowed(values: &[Self]) -> Values<'_> {
            Values::F64(values)
        }
        fn owned(values: Vec<Self>) -> OwnedValues {
            OwnedValues::F64(values)
        }
    }

    impl Sealed for f32 {
        fn borrowed(values: &[Self]) -> Values<'_> {
            Values::F32(values)
        }
        fn owned(values: Vec<Self>) -> OwnedValues {
            OwnedValues::F32(values)
        }
    }
}
use sealed::{OwnedValues, Values};

/// Borrowed rows of finite features, held as `f64`, `f32` or packed bits.
#[derive(Clone, Copy, PartialEq)]
pub struct Samples<'a> {
    values: Values<'a>,
    n_features: usize,
}

impl<'a> Samples<'a> {
    /// Views row-major `values` as rows of `n_features`.
    ///
    /// # Errors
    /// If `n_features` is 0, the last row is incomplete, or a value is NaN or infinite.
    pub fn from_rows<T: Float>(values: &'a [T], n_features: usize) -> Result<Self> {
        Self { values: T::borrowed(values), n_features }.checked()
    }

    /// Views packed rows of `n_features` zeros and ones. Each row starts on a new word, and
    /// feature `j` is bit `j % 64` of its word `j / 64`.
    ///
    /// # Errors
    /// If `n_features` is 0, the last row is incomplete, or a bit past the last feature is set.
    pub fn from_bits(words: &'a [u64], n_features: usize) -> Result<Self> {
        Self { values: Values::Bits(words), n_features }.checked()
    }

    fn checked(self) -> Result<Self> {
        if self.n_features == 0 {
            return Err(Error::Empty("features"));
        }
        let (len, stride) = self.layout();
        if len % stride != 0 {
            return Err(Error::Data(format!("{len} values do not make whole rows of {stride}")));
        }
        match self.values {
            Values::F64(values) => check_finite(values, stride, f64::is_finite)?,
            Values::F32(values) => check_finite(values, stride, f32::is_finite)?,
            Values::Bits(words) => check_padding(words, stride, self.n_features)?,
        }
        Ok(self)
    }

    /// The number of stored elements, and how many of them make a row.
    #[inline]
    fn layout(&self) -> (usize, usize) {
        match self.values {
            Values::F64(values) => (values.len(), self.n_features),
            Values::F32(values) => (values.len(), self.n_features),
            Values::Bits(words) => (words.len(), self.n_features.div_ceil(64)),
        }
    }

    /// The number of rows.
    #[inline]
    pub fn n_rows(&self) -> usize {
        let (len, stride) = self.layout();
        len / stride
    }

    /// The number of features in each row.
    #[inline]
    pub fn n_features(&self) -> usize {
        self.n_features
    }

    /// A view of consecutive rows.
    ///
    /// # Panics
    /// Like slice indexing, if `rows` is out of range.
    #[inline]
    pub fn slice(&self, rows: Range<usize>) -> Self {
        let (_, stride) = self.layout();
        let span = rows.start * stride..rows.end * stride;
        let values = match self.values {
            Values::F64(values) => Values::F64(&values[span]),
            Values::F32(values) => Values::F32(&values[span]),
            Values::Bits(words) => Values::Bits(&words[span]),
        };
        Self { values, n_features: self.n_features }
    }

    /// One row as `f64`. Rows held in another form are converted into `scratch`.
    ///
    /// # Panics
    /// Like slice indexing, if `row` is out of range.
    #[inline(always)]
    pub fn row<'s>(&self, row: usize, scratch: &'s mut Vec<f64>) -> &'s [f64]
    where
        'a: 's,
    {
        self.slice(row..row + 1).values(scratch)
    }

    /// All values as row-major `f64`. Rows held in another form are converted into `scratch`.
    // Always inlined, so that a vector kernel converts at its own width.
    #[inline(always)]
    pub fn values<'s>(&self, scratch: &'s mut Vec<f64>) -> &'s [f64]
    where
        'a: 's,
    {
        match self.values {
            Values::F64(values) => return values,
            Values::F32(values) => {
                scratch.resize(values.len(), 0.0);
                for (wide, &value) in scratch.iter_mut().zip(values) {
                    *wide = value.into();
                }
            }
            Values::Bits(words) => unpack(words, self.n_features, scratch),
        }
        scratch
    }

    /// The packed words, if the rows came from [`Samples::from_bits`].
    #[inline]
    pub fn as_bits(&self) -> Option<&'a [u64]> {
        match self.values {
            Values::Bits(words) => Some(words),
            _ => None,
        }
    }

    /// The rows packed as [`Samples::from_bits`] takes them, with a set bit for each value but 0.
    pub fn to_bits(&self) -> Cow<'a, [u64]> {
        let word = |run: &[f64]| run.iter().rfold(0, |word, &v| word << 1 | u64::from(v != 0.0));
        self.as_bits().map(Cow::Borrowed).unwrap_or_else(|| {
            let (mut words, mut scratch) = (Vec::new(), Vec::new());
            for row in 0..self.n_rows() {
                words.extend(self.row(row, &mut scratch).chunks(64).map(word));
            }
            Cow::Owned(words)
        })
    }

    /// Copies the given rows, in the given order.
    ///
    /// # Panics
    /// Like slice indexing, if a row is out of range.
    pub fn select(&self, rows: &[usize]) -> OwnedSamples {
        let (_, stride) = self.layout();
        self.with_values(match self.values {
            Values::F64(values) => OwnedValues::F64(gather(values, stride, rows)),
            Values::F32(values) => OwnedValues::F32(gather(values, stride, rows)),
            Values::Bits(words) => OwnedValues::Bits(gather(words, stride, rows)),
        })
    }

    /// Copies all rows.
    pub fn to_owned_samples(&self) -> OwnedSamples {
        self.with_values(match self.values {
            Values::F64(values) => OwnedValues::F64(values.to_vec()),
            Values::F32(values) => OwnedValues::F32(values.to_vec()),
            Values::Bits(words) => OwnedValues::Bits(words.to_vec()),
        })
    }

    fn with_values(&self, values: OwnedValues) -> OwnedSamples {
        OwnedSamples { values: Arc::new(values), n_features: self.n_features }
    }

    /// # Errors
    /// [`Error::Mismatch`] unless each row has `expected` features.
    pub fn check_features(&self, expected: usize) -> Result<()> {
        Error::check_count("features", expected, self.n_features)
    }

    /// # Errors
    /// Unless there is at least one row, and one of `n_labels` labels or targets for each.
    pub fn check_training(&self, n_labels: usize) -> Result<()> {
        if self.n_rows() == 0 {
            return Err(Error::Empty("training rows"));
        }
        Error::check_count("labels", self.n_rows(), n_labels)
    }
}

fn check_finite<T: Float>(values: &[T], width: usize, finite: impl Fn(T) -> bool) -> Result<()> {
    // Without an early exit the common case vectorises.
    if values.iter().fold(true, |all, &value| all & finite(value)) {
        return Ok(());
    }
    let at = values.iter().take_while(|&&value| finite(value)).count();
    let problem = format!("{} is not a finite number", values[at].into());
    Err(Error::Cell { row: at / width, column: at % width, problem })
}

fn check_padding(words: &[u64], stride: usize, n_features: usize) -> Result<()> {
    let used = n_features % 64;
    match words.chunks(stride).position(|row| used != 0 && row[stride - 1] >> used != 0) {
        None => Ok(()),
        Some(row) => {
            let problem = "a bit past the last feature is set".into();
            Err(Error::Cell { row, column: n_features, problem })
        }
    }
}

fn unpack(words: &[u64], n_features: usize, values: &mut Vec<f64>) {
    values.clear();
    for row in words.chunks(n_features.div_ceil(64)) {
        values.extend((0..n_features).map(|j| ((row[j / 64] >> (j % 64)) & 1) as f64));
    }
}

fn gather<T: Copy + Default + Send + Sync>(values: &[T], stride: usize, rows: &[usize]) -> Vec<T> {
    /// Copying fewer values than this is not worth waking another thread.
    const VALUES_PER_TASK: usize = 1 << 18;
    let row = |row: usize| &values[row * stride..][..stride];
    if rows.len() * stride < 2 * VALUES_PER_TASK {
        let mut gathered = Vec::with_capacity(rows.len() * stride);
        rows.iter().for_each(|&at| gathered.extend_from_slice(row(at)));
        return gathered;
    }
    let mut gathered = vec![T::default(); rows.len() * stride];
    let pairs = gathered.par_chunks_mut(stride).zip(rows).with_min_len(VALUES_PER_TASK / stride);
    pairs.for_each(|(out, &at)| out.copy_from_slice(row(at)));
    gathered
}

impl fmt::Debug for Samples<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Samples({} x {})", self.n_rows(), self.n_features)
    }
}

/// Owned [`Samples`]. Clones share the values.
#[derive(Clone, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(remote = "Self"))]
pub struct OwnedSamples {
    values: Arc<OwnedValues>,
    n_features: usize,
}

crate::checked_serde!(OwnedSamples);

impl OwnedSamples {
    /// Takes row-major `values` as rows of `n_features`.
    ///
    /// # Errors
    /// As [`Samples::from_rows`].
    pub fn from_rows<T: Float>(values: Vec<T>, n_features: usize) -> Result<Self> {
        let owned = Self { values: Arc::new(T::owned(values)), n_features };
        owned.check()?;
        Ok(owned)
    }

    /// Copies a matrix that has one sample per row.
    ///
    /// # Errors
    /// As [`Samples::from_rows`].
    pub fn from_matrix<T: Float + Scalar, R: Dim, C: Dim, S: RawStorage<T, R, C>>(
        matrix: &Matrix<T, R, C, S>,
    ) -> Result<Self> {
        let (n_rows, n_features) = matrix.shape();
        let values = (0..n_rows).flat_map(|i| (0..n_features).map(move |j| matrix[(i, j)]));
        Self::from_rows(values.collect(), n_features)
    }

    /// Borrows the rows.
    #[inline]
    pub fn view(&self) -> Samples<'_> {
        let values = match &*self.values {
            OwnedValues::F64(values) => Values::F64(values),
            OwnedValues::F32(values) => Values::F32(values),
            OwnedValues::Bits(words) => Values::Bits(words),
        };
        Samples { values, n_features: self.n_features }
    }

    fn check(&self) -> Result<()> {
        self.view().checked().map(drop)
    }
}

impl fmt::Debug for OwnedSamples {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.view().fmt(f)
    }
}
