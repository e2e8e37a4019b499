//! From a user's rows and targets to least-squares problems, and back.

use std::ops::Range;

use etalon_core::{Error, Folds, Groups, Labels, Result, Samples, Standardiser, sample_rows};
use faer::Mat;

use super::problem::{Problem, singular};
use super::{Ridge, feature_scales};
use crate::Expansion;
use crate::expansion::{Saved, scale_features};

#[derive(Clone, Copy)]
pub(super) struct Point {
    pub(super) gamma: f64,
    pub(super) c: f64,
}

/// Values are row-major, with a column for each of the targets'.
pub(super) struct Training<'a> {
    pub(super) ridge: &'a Ridge,
    pub(super) x: Samples<'a>,
    pub(super) targets: Mat<f64>,
    pub(super) weights: Vec<f64>,
    /// What folds spread evenly.
    pub(super) strata: Labels,
    pub(super) groups: Option<&'a Groups>,
}

/// Feature scales are learned on a sample of at most this many rows.
const ROWS_FOR_SCALES: usize = 4096;
const FOLDS: usize = 5;

impl Training<'_> {
    /// On all rows, the model and the held-out values, each if it is wanted.
    pub(super) fn solve_all(
        &self,
        point: Point,
        model: bool,
        held_out: bool,
    ) -> Result<(Option<Expansion>, Vec<f64>)> {
        let rows = Vec::from_iter(0..self.x.n_rows());
        if self.ridge.feature_rounds == 0 {
            self.ridge.settings.progress.start("fitting", 0);
            let (functions, values) = self.solve(self.x, &rows, point, held_out)?;
            return Ok((model.then(|| functions.try_into()).transpose()?, values));
        }
        let values = if held_out { self.compare(&rows, &[point])?.remove(0) } else { Vec::new() };
        self.ridge.settings.progress.start("fitting", 0);
        let model = model.then(|| self.fit_scaled(&rows, &self.learn_scales(&rows)?, point));
        Ok((model.transpose()?, values))
    }

    /// Each point's held-out values on the given rows.
    pub(super) fn compare(&self, rows: &[usize], points: &[Point]) -> Result<Vec<Vec<f64>>> {
        let (progress, width) = (&self.ridge.settings.progress, self.targets.ncols());
        if self.ridge.feature_rounds == 0 {
            progress.start("leaving one out", points.len());
            let each = points.iter().map(|&point| {
                let values = self.solve(self.x, rows, point, true)?.1;
                progress.advance(1).map(|()| values)
            });
            return each.collect();
        }
        self.check_held_out(rows)?;
        let groups = self.groups.map(|groups| groups.select(rows));
        let folds = Folds::new(&self.strata.select(rows), groups.as_ref(), FOLDS, self.ridge.seed)?;
        progress.start("cross-validating", folds.n_folds() * points.len());
        let mut all = vec![vec![0.0; rows.len() * width]; points.len()];
        for fold in folds.iter() {
            let pick = |positions: &[usize]| Vec::from_iter(positions.iter().map(|&at| rows[at]));
            let (train, held_out) = (pick(&fold.train), self.x.select(&pick(&fold.held_out)));
            let scales = self.learn_scales(&train)?;
            for (&point, all) in points.iter().zip(&mut all) {
                let values = self.fit_scaled(&train, &scales, point)?.values(held_out.view())?;
                for (&at, values) in fold.held_out.iter().zip(values.chunks(width)) {
                    all[at * width..][..width].copy_from_slice(values);
                }
                progress.advance(1)?;
            }
        }
        Ok(all)
    }

    fn fit_scaled(&self, rows: &[usize], scales: &[f64], point: Point) -> Result<Expansion> {
        let functions = self.solve(scale_features(self.x, scales)?.view(), rows, point, false)?.0;
        Saved { feature_scales: Some(scales.to_vec()), ..functions }.try_into()
    }

    /// The scales keep the default γ of the rows as it was, so that a γ means the same width.
    fn learn_scales(&self, rows: &[usize]) -> Result<Vec<f64>> {
        let Ridge { settings, seed, feature_rounds, .. } = self.ridge;
        feature_scales::check_kernel(&settings.kernel)?;
        let rows = Vec::from_iter(rows.iter().copied().filter(|&row| self.weights[row] > 0.0));
        let rows = Vec::from_iter(
            sample_rows(rows.len(), ROWS_FOR_SCALES, *seed).iter().map(|&at| rows[at]),
        );
        let (point, sample) = (self.ridge.point(self.x)?, self.x.select(&rows));
        let deviations = Standardiser::fit(sample.view())?.deviations().to_vec();
        let size = |scales: &[f64]| match settings.kernel {
            crate::Kernel::Gaussian => {
                Ok(scales.iter().zip(&deviations).fold(0.0, |size, (s, d)| f64::hypot(size, s * d)))
            }
            _ => Ok::<_, Error>(
                settings
                    .kernel
                    .default_gamma(scale_features(sample.view(), scales)?.view())?
                    .recip(),
            ),
        };
        let mut scales = vec![1.0; self.x.n_features()];
        let original = size(&scales)?;
        for _ in 0..*feature_rounds {
            let scaled = scale_features(self.x, &scales)?;
            let model = self.solve(scaled.view(), &rows, point, false)?.0;
            let slopes = feature_scales::slopes(
                &model,
                scaled.view().select(&rows).view(),
                *seed,
                &settings.progress,
            )?;
            // By the chain rule, these are the slopes along the features as they were given.
            let next =
                Vec::from_iter(slopes.iter().zip(&scales).map(|(slope, scale)| slope * scale));
            let largest = next.iter().copied().fold(0.0, f64::max);
            if !largest.is_normal() {
                break;
            }
            let next = Vec::from_iter(next.iter().map(|scale| scale / largest));
            let factor = original / size(&next)?;
            if !factor.is_normal() {
                break;
            }
            scales = next.iter().map(|scale| scale * factor).collect();
        }
        Ok(scales)
    }

    fn group(&self, row: usize) -> usize {
        self.groups.map_or(row, |groups| groups.ids()[row])
    }

    fn check_held_out(&self, rows: &[usize]) -> Result<()> {
        self.groups.map_or(Ok(()), |groups| groups.check_held_out(self.x.n_rows()))?;
        let mut counted =
            rows.iter().filter(|&&row| self.weights[row] > 0.0).map(|&row| self.group(row));
        let first = counted.next();
        if counted.any(|group| Some(group) != first) {
            Ok(())
        } else {
            Err(Error::Data("holding out takes at least 2 rows or groups with weight".into()))
        }
    }

    /// Fits the given rows of `x`, and finds their held-out values in closed form if those are wanted.
    fn solve(
        &self,
        x: Samples<'_>,
        rows: &[usize],
        point: Point,
        held_out: bool,
    ) -> Result<(Saved, Vec<f64>)> {
        let (Ridge { settings, basis, seed, .. }, width) = (self.ridge, self.targets.ncols());
        if *basis == Some(0) {
            return Err(Error::parameter("basis", "at least 1", 0));
        }
        let mut order = Vec::from_iter(0..rows.len());
        let mut groups: Vec<Range<usize>> = Vec::new();
        if held_out {
            self.check_held_out(rows)?;
            order.sort_by_key(|&at| self.group(rows[at]));
            for group in order.chunk_by(|&a, &b| self.group(rows[a]) == self.group(rows[b])) {
                let start = groups.last().map_or(0, |last| last.end);
                groups.push(start..start + group.len());
            }
        }
        let rows = Vec::from_iter(order.iter().map(|&at| rows[at]));
        // The problem is linear in the targets, so they can be brought to a size that `f32` holds.
        let middle = |j: usize| if settings.intercept { self.targets[(rows[0], j)] } else { 0.0 };
        let mut targets =
            Mat::from_fn(rows.len(), width, |i, j| self.targets[(rows[i], j)] - middle(j));
        let size = targets.norm_max().max(f64::MIN_POSITIVE);
        targets = Mat::from_fn(rows.len(), width, |i, j| targets[(i, j)] / size);
        let problem = Problem {
            kernel: &settings.kernel,
            gamma: point.gamma,
            ridge: 0.5 / point.c,
            intercept: settings.intercept,
            x,
            rows: &rows,
            targets: targets.as_ref(),
            weights: &Vec::from_iter(rows.iter().map(|&row| self.weights[row])),
            held_out: held_out.then_some(&groups),
            memory: settings.memory,
            basis: *basis,
            seed: *seed,
            progress: &settings.progress,
        };
        let mut solution = problem.solve()?;
        for (j, function) in solution.functions.functions.iter_mut().enumerate() {
            function.coefficients.iter_mut().for_each(|alpha| *alpha *= size);
            function.intercept = function.intercept * size + middle(j);
        }
        let mut values = vec![0.0; solution.misses.nrows() * width];
        for (i, &at) in order.iter().enumerate().take(solution.misses.nrows()) {
            for j in 0..width {
                values[at * width + j] =
                    self.targets[(rows[i], j)] - solution.misses[(i, j)] * size;
            }
        }
        values
            .iter()
            .all(|value| value.is_finite())
            .then_some((solution.functions, values))
            .ok_or_else(singular)
    }
}
