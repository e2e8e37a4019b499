//! Exact neighbour search: `f32` values rule rows out, and the canonical distance ranks the rest.

mod copies;
mod neighbours;
mod rank;
mod run;
mod shortlist;
mod sketch;
mod sliced;
mod tree;

use std::sync::Arc;

use etalon_core::{Copies, Error, Groups, OwnedSamples, Progress, Result, RowKey, Samples};

use crate::Metric;
use crate::engine::term::Form;
use crate::engine::{BATCH_TILES, Engine, map_batches};
use crate::space::{Rows, Space};
pub(crate) use neighbours::Ragged;
pub use neighbours::{Neighbour, Neighbours};
use run::Search;
use sketch::Sketch;
use sliced::Sliced;
use tree::Tree;

/// Rows prepared for exact k-nearest and radius search.
///
/// Results equal a brute-force search by [`Metric::distance`], ordered by distance and then row.
/// Beside the rows and the results, a search holds one `f32` copy of the rows and a small buffer
/// per thread.
#[derive(Debug, Clone)]
pub struct Index<'a> {
    space: Arc<Space>,
    /// In the gauge's coordinates.
    rows: Rows<'a>,
    screen: Screen,
    progress: Progress,
}

/// What rules rows out before they are measured.
#[derive(Debug, Clone)]
enum Screen {
    /// With a tree, the engine holds the rows in the tree's order.
    Floats(Engine, Option<Tree>),
    /// The engine holds the rows in the sketch's order.
    Shadows(Engine, Sketch),
    Bits(Sliced),
    /// A custom metric has no `f32` form.
    Nothing,
}

/// Which neighbours are wanted.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Want {
    /// This many, and all that tie with the last of them.
    Nearest(usize),
    Within(f64),
}

/// Whose neighbours are wanted.
#[derive(Clone, Copy)]
pub(crate) enum Queries<'a> {
    New(Samples<'a>),
    /// The index's own rows, each without itself or its group.
    HeldOut(Option<&'a Groups>),
    /// Some of the index's own rows, likewise.
    Sampled(&'a [usize], Option<&'a Groups>),
}

/// Appends what is kept of one query's neighbours.
type Keep<'a, T> = dyn Fn(&[Neighbour], &mut Vec<T>) + Sync + 'a;
/// Takes a query's position and neighbours, and adds any number of lists.
type Add<'a, T> = dyn Fn(usize, &[Neighbour], &mut Ragged<T>) + Sync + 'a;

impl Index<'static> {
    /// Like [`Index::new`], for rows that the index keeps.
    ///
    /// # Errors
    /// As [`Index::new`].
    pub fn owning(rows: OwnedSamples, metric: &Metric) -> Result<Self> {
        Self::build(Rows::Owned(rows), metric)
    }
}

impl<'a> Index<'a> {
    /// Prepares `rows` for searching by `metric`.
    ///
    /// # Errors
    /// If there are no rows or more than 2³², they do not suit the metric, or a feature's range
    /// overflows.
    pub fn new(rows: Samples<'a>, metric: &Metric) -> Result<Self> {
        Self::build(Rows::Borrowed(rows), metric)
    }

    fn build(rows: Rows<'a>, metric: &Metric) -> Result<Self> {
        let (n_rows, n_features) = (rows.view().n_rows(), rows.view().n_features());
        rows.view().check_training(n_rows)?;
        if u32::try_from(n_rows).is_err() {
            return Err(Error::parameter("the number of rows", "below 2^32", n_rows));
        }
        let space = Arc::new(Space::new(metric, n_features)?);
        let rows = space.embed(rows, 0)?;
        let screen = match Form::screening(&space.gauge, n_features) {
            None => Screen::Nothing,
            Some(Form::Bits) => Screen::Bits(Sliced::new(rows.view())?),
            Some(form) => {
                let mut engine = Engine::pack(Arc::clone(&space), form, rows.view())?;
                match (Tree::plant(&mut engine), Sketch::draw(&mut engine)) {
                    (_, Some(sketch)) => Screen::Shadows(engine, sketch),
                    (tree, None) => Screen::Floats(engine, tree),
                }
            }
        };
        Ok(Self { space, rows, screen, progress: Progress::new() })
    }

    /// Reports each search to `progress`, one step per query.
    pub fn progress(self, progress: Progress) -> Self {
        Self { progress, ..self }
    }

    /// The number of rows that are searched.
    pub fn n_rows(&self) -> usize {
        self.rows.view().n_rows()
    }

    /// The `k` nearest rows of each query.
    ///
    /// # Errors
    /// If `k` is 0 or above the number of rows, the queries do not suit the rows or the metric, or
    /// the search is cancelled.
    pub fn nearest(&self, queries: Samples<'_>, k: usize) -> Result<Neighbours> {
        self.list(Queries::New(queries), Want::Nearest(k))
    }

    /// The `k` nearest other rows of each of the index's own rows. A row is left out by position,
    /// so its duplicates stay; with `groups` its whole group is left out.
    ///
    /// # Errors
    /// If `k` is 0 or above the number of rows that remain, or the search is cancelled.
    pub fn nearest_held_out(&self, k: usize, groups: Option<&Groups>) -> Result<Neighbours> {
        self.list(Queries::HeldOut(groups), Want::Nearest(k))
    }

    /// The rows at a distance of at most `radius` from each query.
    ///
    /// # Errors
    /// If `radius` is negative or NaN, the queries do not suit the rows or the metric, or the
    /// search is cancelled.
    pub fn within(&self, queries: Samples<'_>, radius: f64) -> Result<Neighbours> {
        self.list(Queries::New(queries), Want::Within(radius))
    }

    fn list(&self, queries: Queries<'_>, want: Want) -> Result<Neighbours> {
        let lists = self.search(queries, want, &|found, out| match want {
            Want::Nearest(k) => out.extend_from_slice(&found[..k]),
            Want::Within(_) => out.extend_from_slice(found),
        });
        lists.map(Neighbours)
    }

    /// Finds each query's neighbours, and keeps what `keep` makes of them.
    pub(crate) fn search<T: Clone + Send>(
        &self,
        queries: Queries<'_>,
        want: Want,
        keep: &Keep<'_, T>,
    ) -> Result<Ragged<T>> {
        /// With fewer values than this, the rows stay in cache in any order.
        const CACHED: usize = 1 << 20;
        self.check(queries, want)?;
        match (queries, &self.screen) {
            (Queries::New(x), _)
                if let Some(copies) = Copies::if_many(x.n_rows(), |row| RowKey::new(x, row)) =>
            {
                let found = self.run(Queries::New(x.select(&copies.firsts).view()), want, keep);
                found.map(|found| found.select(&copies.kinds)).map_err(|error| match error {
                    Error::Cell { row, column, problem } => {
                        Error::Cell { row: copies.firsts[row], column, problem }
                    }
                    error => error,
                })
            }
            (Queries::HeldOut(groups), _) if let Some(copies) = self.copies(groups) => {
                self.search_copies(&copies, groups, want, keep)
            }
            // In the tree's order, each query finds in cache what the last one read.
            (Queries::HeldOut(groups), Screen::Floats(_, Some(tree)))
                if self.n_rows() * self.space.n_features > CACHED =>
            {
                let mut places = vec![0; self.n_rows()];
                tree.order().iter().enumerate().for_each(|(place, &row)| places[row] = place);
                Ok(self.run(Queries::Sampled(tree.order(), groups), want, keep)?.select(&places))
            }
            _ => self.run(queries, want, keep),
        }
    }

    fn run<T: Send>(
        &self,
        queries: Queries<'_>,
        want: Want,
        keep: &Keep<'_, T>,
    ) -> Result<Ragged<T>> {
        self.run_with(queries, want, &|_, found, part| part.push_with(|items| keep(found, items)))
    }

    fn run_with<T: Send>(
        &self,
        queries: Queries<'_>,
        want: Want,
        add: &Add<'_, T>,
    ) -> Result<Ragged<T>> {
        let n_queries = match queries {
            Queries::New(rows) => rows.n_rows(),
            Queries::Sampled(rows, _) => rows.len(),
            Queries::HeldOut(_) => self.n_rows(),
        };
        self.progress.start("searching for neighbours", n_queries);
        let search = Search::plan(self, queries, want, n_queries);
        // These do so little for each query that it takes many to hide the reading of the rows.
        let light = matches!(self.screen, Screen::Bits(_) | Screen::Shadows(..));
        let most_tiles = BATCH_TILES * if light { 4 } else { 1 };
        let parts = map_batches(n_queries, most_tiles, &self.progress, |rows| {
            let (mut part, mut query) = (Ragged::default(), rows.start);
            search.run(rows, &mut |found| {
                add(query, found, &mut part);
                query += 1;
            })?;
            Ok(part)
        });
        parts.map(Ragged::concat)
    }

    fn check(&self, queries: Queries<'_>, want: Want) -> Result<()> {
        let left_out = match queries {
            Queries::New(rows) => rows.check_features(self.space.n_features).map(|()| 0)?,
            Queries::HeldOut(None) | Queries::Sampled(_, None) => 1,
            Queries::HeldOut(Some(groups)) | Queries::Sampled(_, Some(groups)) => {
                groups.check_held_out(self.n_rows()).map(|()| groups.largest())?
            }
        };
        want.check(self.n_rows() - left_out)
    }
}

impl Want {
    pub(crate) fn check(self, available: usize) -> Result<()> {
        match self {
            Self::Nearest(0) => Err(Error::parameter("k", "at least 1", 0)),
            Self::Nearest(k) if k > available => {
                let limit = format_args!("at most the {available} rows that can be neighbours");
                Err(Error::parameter("k", limit, k))
            }
            Self::Within(radius) if radius.is_nan() || radius < 0.0 => {
                Err(Error::parameter("radius", "at least 0", radius))
            }
            _ => Ok(()),
        }
    }
}
