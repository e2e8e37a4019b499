//! How rows become `f32` coordinates, and how much that and the kernel's rounding can cost.

use etalon_core::{Error, OwnedSamples, Result, Samples};
use rayon::prelude::*;

use super::lattice::Lattice;
use super::term::Form;
use crate::minkowski::Minkowski;
use crate::simd::{dispatch, level};
use crate::space::Gauge;

/// Twice the unit roundoff of `f32`: every bound below has that factor in hand.
const EPSILON: f64 = f32::EPSILON as f64;
/// What an operation can lose to underflow, generously.
const TINY: f64 = 4.0 * f32::MIN_POSITIVE as f64;

/// A centre and a scale that put the reference rows within [-1, 1].
#[derive(Debug, Clone)]
pub(crate) struct Frame {
    pub(crate) form: Form,
    /// Coordinates per row.
    pub(crate) depth: usize,
    pub(crate) scale: f64,
    /// The power that the form sums: 1 where it takes the largest difference or counts bits.
    power: f64,
    /// How far the distance can exceed the largest difference, where that stands in for it.
    stand_in: f64,
    pub(super) centre: Vec<f64>,
    stretch: Vec<f64>,
    /// The largest coordinate for which no sum overflows.
    reach: f64,
    /// The largest coordinate of a reference row, before scaling.
    extent: f64,
    /// What [`Form::Whole`] counts in.
    lattice: Option<Lattice>,
}

/// For one query: a pair's computed value and its true one are each at most `widen` of the other.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Slack {
    factor: f32,
    offset: f32,
}

impl Slack {
    pub(crate) const NONE: Self = Self { factor: 1.0, offset: 0.0 };

    #[inline(always)]
    pub(crate) fn widen(self, value: f32) -> f32 {
        value * self.factor + self.offset
    }
}

impl Frame {
    pub(crate) fn fit(gauge: &Gauge, form: Form, rows: Samples<'_>) -> Result<Self> {
        rows.check_training(rows.n_rows())?;
        let width = rows.n_features();
        let minkowski = match gauge {
            Gauge::Minkowski(minkowski) => minkowski,
            _ => &Minkowski::EUCLIDEAN,
        };
        let power = if matches!(form, Form::Largest | Form::Bits) { 1.0 } else { minkowski.p };
        let mut frame = Self {
            form,
            depth: if form == Form::Bits { width.div_ceil(32) } else { width },
            scale: 1.0,
            power,
            stand_in: if form == Form::Largest {
                (width as f64).powf(minkowski.p.recip())
            } else {
                1.0
            },
            centre: if matches!(form, Form::Products | Form::Bits) {
                vec![0.0; width]
            } else {
                medians(rows)
            },
            stretch: (0..width).map(|feature| minkowski.stretch(feature)).collect(),
            reach: (1e36 / width as f64).powf(power.max(2.0).recip()) / 2.0,
            extent: 0.0,
            lattice: None,
        };
        if form != Form::Bits {
            let extent = frame.extent(rows);
            if extent > f64::MAX / 2.0 || frame.stretch.iter().any(|s| s.is_infinite()) {
                return Err(Error::Data("a feature's range is too wide to measure".into()));
            }
            frame.extent = extent;
            if extent > 0.0 {
                frame.scale = 2.0_f64.powi((extent.log2().ceil() as i32).max(-1000));
            }
        } else if width > 1 << f32::MANTISSA_DIGITS {
            return Err(Error::parameter("the number of bits", "at most 2^24", width));
        }
        Ok(frame)
    }

    /// The same frame in whole steps, if a spread of the rows lies on a lattice.
    pub(super) fn on_lattice(&self, rows: Samples<'_>) -> Option<Self> {
        if self.form != Form::Refined || self.stretch.iter().any(|&by| by != 1.0) {
            return None;
        }
        let lattice = Lattice::through(&self.centre, self.extent, spread(rows).view())?;
        let (form, depth) =
            (Form::Whole((lattice.step / self.scale) as f32), self.depth.div_ceil(2));
        Some(Self { form, depth, lattice: Some(lattice), ..self.clone() })
    }

    fn extent(&self, rows: Samples<'_>) -> f64 {
        let step = (1 << 17) / self.depth + 1;
        let parts = (0..rows.n_rows()).into_par_iter().step_by(step).map(|first| {
            let (mut largest, mut scratch) = (vec![0.0; self.depth], Vec::new());
            dispatch!(level(), _ => for i in first..rows.n_rows().min(first + step) {
                let row = rows.row(i, &mut scratch).iter().zip(&self.centre);
                for (largest, (value, centre)) in largest.iter_mut().zip(row) {
                    let offset = (value - centre).abs();
                    *largest = if offset > *largest { offset } else { *largest };
                }
            });
            largest.iter().zip(&self.stretch).fold(0.0, |all, (one, by)| (one * by).max(all))
        });
        parts.reduce(|| 0.0, f64::max)
    }

    /// Writes a row's coordinates to `point`, and returns half its squared length; on a lattice,
    /// the bits of what [`Lattice::place`] returns.
    #[inline(always)]
    pub(crate) fn place(
        &self,
        rows: Samples<'_>,
        row: usize,
        scratch: &mut Vec<f64>,
        point: &mut [f32],
    ) -> f32 {
        if self.form == Form::Bits {
            let words = rows.slice(row..row + 1).to_bits();
            for (i, out) in point.iter_mut().enumerate() {
                *out = f32::from_bits((words[i / 2] >> (i % 2 * 32)) as u32);
            }
            return 0.0;
        }
        let row = rows.row(row, scratch);
        match self.lattice {
            Some(lattice) => f32::from_bits(lattice.place(&self.centre, row, point)),
            None => self.place_floats(row, point),
        }
    }

    /// As [`Frame::place`], with one coordinate per feature whatever the form.
    #[inline(always)]
    pub(super) fn place_floats(&self, row: &[f64], point: &mut [f32]) -> f32 {
        let (shrink, reach) = (self.scale.recip(), self.reach);
        let maps = self.centre.iter().zip(&self.stretch);
        for ((out, value), (centre, by)) in point.iter_mut().zip(row).zip(maps) {
            let coordinate = (value - centre) * by * shrink;
            let below = if coordinate < reach { coordinate } else { reach };
            *out = if below > -reach { below } else { -reach } as f32;
        }
        let (runs, rest) = point.as_chunks::<8>();
        let mut lanes = [0.0; 8];
        for run in runs {
            for (lane, &value) in lanes.iter_mut().zip(run) {
                *lane += f64::from(value).powi(2);
            }
        }
        let rest = rest.iter().map(|&value| f64::from(value).powi(2));
        (lanes.into_iter().chain(rest).sum::<f64>() / 2.0) as f32
    }

    /// The true value of a pair at this Minkowski distance.
    pub(crate) fn reduce(&self, distance: f64) -> f32 {
        ((distance / self.scale).powf(self.power) as f32).next_up()
    }

    /// The slack of `form` for a query whose half squared length is given.
    ///
    /// No bound needs the reference row's own length: a row is no farther from the centre than the
    /// query is plus their distance.
    pub(crate) fn slack(&self, form: Form, half_square: f32) -> Slack {
        let (depth, p) = (self.depth as f64, self.power);
        let square = 2.0 * f64::from(half_square) + TINY;
        let sums = (depth + 8.0 + 2.0 * p) * EPSILON;
        let (relative, absolute) = if form == Form::Expanded {
            // Rounding costs at most `sums` (|x|² + |q|²), and |x|² ≤ 2 |q|² + 2 d².
            (2.0 * sums, 3.0 * sums * square)
        } else {
            let kernel =
                sums + if matches!(form, Form::RealPower(_)) { 512.0 * EPSILON } else { 0.0 };
            // Rounding both rows moves them by at most EPSILON (2 |q| + d) in the form's norm.
            let moved = 2.0 * EPSILON * square.sqrt() + TINY;
            if form == Form::Largest || p == 1.0 {
                (kernel, moved * depth)
            } else if p < 1.0 {
                (kernel + EPSILON.powf(p), moved.powf(p) * depth)
            } else {
                // (d + m)^p ≤ (1 + t)^(p-1) d^p + (1 + 1/t)^(p-1) m^p for any t > 0.
                const T: f64 = 1.0 / 4096.0;
                let far = if p == 2.0 { (moved / T).powi(2) } else { (moved / T).powf(p) };
                (kernel + 2.0 * p * T, 2.0 * T * far * depth)
            }
        };
        // A query at the edge of the range may have been drawn in: nothing can be ruled out for it.
        if relative > 0.5 || square.sqrt() > self.reach / 2.0 {
            return Slack { factor: 1.0, offset: f32::INFINITY };
        }
        let factor = self.stand_in / (1.0 - relative);
        Slack { factor: factor as f32, offset: (factor * (absolute + depth * TINY)) as f32 }
    }
}

/// A few rows, evenly spread.
fn spread(rows: Samples<'_>) -> OwnedSamples {
    let count = rows.n_rows().min(31);
    rows.select(&Vec::from_iter((0..count).map(|i| i * rows.n_rows() / count)))
}

/// The medians of a spread of rows. Unlike a mean, they ignore outliers and keep whole
/// numbers whole.
fn medians(rows: Samples<'_>) -> Vec<f64> {
    let picked = spread(rows);
    let (count, mut scratch, mut column) = (picked.view().n_rows(), Vec::new(), Vec::new());
    let values = picked.view().values(&mut scratch);
    let median = |feature: usize| {
        column.clear();
        column.extend(values[feature..].iter().step_by(rows.n_features()));
        *column.select_nth_unstable_by(count / 2, f64::total_cmp).1
    };
    (0..rows.n_features()).map(median).collect()
}
