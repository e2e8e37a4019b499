//! Each query's distances to the training rows, class by class.
//!
//! Distances come from the `f32` engine. A query whose answer hangs on lengths that `f32` cannot
//! resolve is measured again in `f64`.

use std::ops::Range;

use etalon_core::{Error, Groups, Progress, Result, Samples};
use etalon_metrics::engine::Engine;
use etalon_metrics::simd::{dispatch, level};
use etalon_metrics::{Metric, map_distances};
use rayon::prelude::*;

use super::law::check_distances;
use super::reference::Reference;

/// The engine's error is at most a few 1e-7 of a query's largest distance, so a length above this
/// share of that distance keeps about three digits or more.
const RESOLUTION: f64 = 1.0 / 4096.0;
/// The engine measures this many queries at once.
const TILE: usize = 12;

/// Whose distances are wanted.
#[derive(Clone, Copy)]
pub(super) enum Queries<'a> {
    New(Samples<'a>),
    /// The training rows, each without itself or its group.
    HeldOut(Option<&'a Groups>),
}

/// What was made of one query's distances. It must not depend on their unit.
pub(super) struct Answer<T> {
    pub(super) value: T,
    /// The shortest length that it depends on.
    pub(super) finest_length: f64,
}

/// One query's distances.
#[derive(Default)]
pub(super) struct Distances {
    values: Vec<f64>,
    class_sizes: Vec<usize>,
}

impl Distances {
    pub(super) fn all(&self) -> &[f64] {
        &self.values
    }

    pub(super) fn by_class(&self) -> impl Iterator<Item = &[f64]> {
        let mut rest = self.all();
        self.class_sizes.iter().map(move |&size| rest.split_off(..size).unwrap_or_default())
    }
}

impl Reference {
    /// What `each(query, distances)` makes of every query. There is always a distance.
    pub(super) fn map<T: Send>(
        &self,
        queries: Queries<'_>,
        progress: &Progress,
        each: &(dyn Fn(usize, &Distances) -> Result<Answer<T>> + Sync),
    ) -> Result<Vec<T>> {
        self.n_available(queries)?;
        let scan = Scan::new(self, queries, progress, each);
        progress.start("measuring distances to each class", scan.rows.n_rows());
        let Some((engine, power)) = &self.engine else {
            return scan.in_f64(scan.rows, |query| query);
        };
        let mut answers = scan.in_f32(engine, *power)?;
        let unresolved = Vec::from_iter((0..answers.len()).filter(|&i| answers[i].is_none()));
        if !unresolved.is_empty() {
            let again = scan.in_f64(scan.rows.select(&unresolved).view(), |i| unresolved[i])?;
            unresolved.iter().zip(again).for_each(|(&i, answer)| answers[i] = Some(answer));
        }
        Ok(answers.into_iter().flatten().collect())
    }
}

struct Scan<'a, T> {
    reference: &'a Reference,
    queries: Queries<'a>,
    rows: Samples<'a>,
    /// The places of each group's rows, ascending.
    group_places: Vec<Vec<usize>>,
    progress: &'a Progress,
    each: &'a (dyn Fn(usize, &Distances) -> Result<Answer<T>> + Sync),
}

impl<'a, T: Send> Scan<'a, T> {
    fn new(
        reference: &'a Reference,
        queries: Queries<'a>,
        progress: &'a Progress,
        each: &'a (dyn Fn(usize, &Distances) -> Result<Answer<T>> + Sync),
    ) -> Self {
        let (rows, group_places) = match queries {
            Queries::New(rows) => (rows, Vec::new()),
            Queries::HeldOut(groups) => {
                let places = groups.map(|groups| groups.select(&reference.order).rows_by_group());
                (reference.saved.rows.view(), places.unwrap_or_default())
            }
        };
        Self { reference, queries, rows, group_places, progress, each }
    }

    /// Each query's answer, or `None` where `f32` is too coarse for it.
    fn in_f32(&self, engine: &Engine, power: f32) -> Result<Vec<Option<T>>> {
        // Checks all queries first, so that an error counts rows from the first of them.
        engine.scan(self.rows, &Progress::new(), |_, _| ())?;
        let (n_queries, n_rows) = (self.rows.n_rows(), engine.n_rows());
        // Wide rows are slow to stream from memory, so more queries share one pass over them.
        let step = TILE * (self.rows.n_features() / 32).clamp(1, 8);
        let counts_are_exact = matches!(self.reference.saved.metric, Metric::Hamming);
        let resolution = if counts_are_exact { 0.0 } else { RESOLUTION };
        let pass = |(table, distances): &mut (Vec<f32>, Distances), first: usize| {
            let batch = engine.batch(self.rows.slice(first..n_queries.min(first + step)))?;
            table.resize(batch.n_rows() * n_rows, 0.0);
            engine.blocks(&batch, 0..n_rows, |block| {
                for (query, values) in block.rows() {
                    table[query * n_rows..][block.columns()].copy_from_slice(values);
                }
            });
            let answer = |(query, values): (usize, &[f32])| {
                let mut largest = 0.0;
                self.gather(query, distances, |places, out| {
                    largest = write_roots(&values[places], power, out).max(largest);
                });
                let Answer { value, finest_length } = (self.each)(query, distances)?;
                let resolved = finest_length >= largest * resolution && largest > 0.0;
                self.progress.advance(resolved.into())?;
                Ok(resolved.then_some(value))
            };
            (first..).zip(table.chunks(n_rows)).map(answer).collect::<Result<Vec<_>>>()
        };
        let passes = (0..n_queries).into_par_iter().step_by(step).map_init(Default::default, pass);
        Ok(passes.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
    }

    /// The answers for `rows`, which are the queries `query_of(0)`, `query_of(1)` and so on.
    fn in_f64(
        &self,
        rows: Samples<'_>,
        query_of: impl Fn(usize) -> usize + Sync,
    ) -> Result<Vec<T>> {
        let Reference { saved, order, .. } = self.reference;
        let answer = |row: usize, measured: &mut [f64]| {
            let (query, mut distances) = (query_of(row), Distances::default());
            self.gather(query, &mut distances, |places, out| {
                out.iter_mut().zip(&order[places]).for_each(|(out, &row)| *out = measured[row]);
            });
            check_distances(distances.all())
                .map_err(|_| Error::Data(format!("a distance from row {query} overflows")))?;
            Ok((self.each)(query, &distances)?.value)
        };
        let answers = map_distances(rows, saved.rows.view(), &saved.metric, self.progress, answer)?;
        answers.into_iter().collect()
    }

    /// Has `write(places, out)` fill in each run of rows that the query may see.
    fn gather(
        &self,
        query: usize,
        distances: &mut Distances,
        mut write: impl FnMut(Range<usize>, &mut [f64]),
    ) {
        let Reference { saved, order, places, class_sizes, .. } = self.reference;
        let left_out: &[usize] = match self.queries {
            Queries::New(_) => &[],
            Queries::HeldOut(None) => &places[query..=query],
            Queries::HeldOut(Some(groups)) => &self.group_places[groups.ids()[query]],
        };
        distances.class_sizes.clone_from(class_sizes);
        for &place in left_out {
            distances.class_sizes[saved.labels.ids()[order[place]]] -= 1;
        }
        distances.values.resize(order.len() - left_out.len(), 0.0);
        let mut start = 0;
        for (skipped, end) in left_out.iter().copied().chain([order.len()]).enumerate() {
            write(start..end, &mut distances.values[start - skipped..end - skipped]);
            start = end + 1;
        }
    }
}

/// Writes the distances whose powers are `values`, and returns the largest.
fn write_roots(values: &[f32], power: f32, out: &mut [f64]) -> f64 {
    #[inline(always)]
    fn write(values: &[f32], out: &mut [f64], root: impl Fn(f32) -> f32) -> f64 {
        // Comparing bits vectorises, and ranks values that are not negative.
        let mut largest = 0;
        for (out, &value) in out.iter_mut().zip(values) {
            largest = value.to_bits().max(largest);
            *out = root(value).into();
        }
        root(f32::from_bits(largest)).into()
    }
    dispatch!(level(), _ => match power {
        1.0 => write(values, out, |value| value),
        2.0 => write(values, out, f32::sqrt),
        _ => write(values, out, |value| value.powf(power.recip())),
    })
}
