//! One call's search: by tree or by scan, a batch of queries at a time.

use std::ops::Range;

use etalon_core::{Groups, Result};

use super::rank::Ranker;
use super::shortlist::{Admit, Shortlist};
use super::{Index, Neighbour, Queries, Tree, Want};
use crate::engine::Engine;
use crate::engine::layout::{Batch, TILE};
use crate::engine::term::Form;
use crate::simd::{dispatch, level};
use crate::space::{Gauge, Rows};

pub(super) struct Search<'a> {
    index: &'a Index<'a>,
    queries: Queries<'a>,
    want: Want,
    /// The index's tree, if it prunes enough for these queries to beat a scan.
    tree: Option<&'a Tree>,
}

impl<'a> Search<'a> {
    pub(super) fn plan(index: &'a Index, queries: Queries<'a>, want: Want, n_queries: usize) -> Self {
        const PROBES: usize = 8;
        let mut search = Self { index, queries, want, tree: index.tree.as_ref() };
        if let (Some(engine), Some(tree)) = (&index.engine, search.tree)
            && n_queries >= 4 * PROBES
        {
            let mut visited = 0;
            for query in (0..PROBES).map(|probe| probe * n_queries / PROBES) {
                // A bad row is reported by the search itself, where the earliest one wins.
                let Ok(rows) = search.embedded(query..query + 1) else { continue };
                let batch = Batch::pack(&engine.frame, rows.view());
                let mut list = search.shortlist(engine, &batch, 0, query, Shortlist::default());
                visited += tree.descend(engine, &batch, 0, &mut list);
            }
            search.tree = search.tree.filter(|_| Tree::beats_scan(engine, visited / PROBES));
        }
        search
    }

    fn embedded(&self, range: Range<usize>) -> Result<Rows<'a>> {
        match self.queries {
            Queries::New(rows) => {
                self.index.space.embed(Rows::Borrowed(rows.slice(range.clone())), range.start)
            }
            Queries::HeldOut(_) => Ok(Rows::Borrowed(self.index.rows.view().slice(range))),
        }
    }

    fn admit(&self, query: usize) -> Admit<'a> {
        let order = self.index.tree.as_ref().map(Tree::order);
        let left_out = match self.queries {
            Queries::New(_) => None,
            Queries::HeldOut(groups) => Some((query, groups.map(Groups::ids))),
        };
        Admit { n_rows: self.index.n_rows(), order, left_out }
    }

    fn form(&self, engine: &Engine) -> Form {
        if self.tree.is_some() { engine.frame.form.direct() } else { engine.frame.form }
    }

    /// An empty shortlist for `query`, which stands at `position` in `batch`.
    fn shortlist(
        &self,
        engine: &Engine,
        batch: &Batch,
        position: usize,
        query: usize,
        spare: Shortlist<'a>,
    ) -> Shortlist<'a> {
        let half_square = batch.tile(position / TILE).half_squares[position % TILE];
        let slack = engine.frame.slack(self.form(engine), half_square);
        let (k, limit) = match (self.want, &self.index.space.gauge) {
            (Want::Nearest(k), _) => (k, f32::INFINITY),
            (Want::Within(radius), Gauge::Chord) => (0, engine.frame.reduce((2.0 * radius).sqrt())),
            (Want::Within(radius), _) => (0, engine.frame.reduce(radius)),
        };
        spare.reset(k, limit, slack, self.admit(query))
    }

    /// Calls `emit` with the neighbours of each query in `range`, in order.
    pub(super) fn run(&self, range: Range<usize>, emit: &mut dyn FnMut(&[Neighbour])) -> Result<()> {
        let rows = self.embedded(range.clone())?;
        let rows = rows.view();
        let mut ranker = Ranker::new(self.index, self.want);
        let Some(engine) = &self.index.engine else {
            for (position, query) in range.enumerate() {
                emit(ranker.rank_all(rows.slice(position..position + 1), self.admit(query))?);
            }
            return Ok(());
        };
        let batch = Batch::pack(&engine.frame, rows);
        if let Some(tree) = self.tree {
            let mut list = Shortlist::default();
            for (position, query) in range.enumerate() {
                list = self.shortlist(engine, &batch, position, query, list);
                tree.descend(engine, &batch, position, &mut list);
                emit(ranker.rank(rows, position, &list)?);
            }
            return Ok(());
        }
        let mut lists = Vec::from_iter(range.clone().enumerate().map(|(position, query)| {
            let list = self.shortlist(engine, &batch, position, query, Shortlist::default());
            if range.len() > 1 { list.bounded() } else { list }
        }));
        engine.walk(self.form(engine), &batch, 0..engine.n_rows(), &mut |block| {
            dispatch!(level(), simd => for (position, values) in block.whole_panels() {
                lists[position].screen(simd, block.columns().start, values);
            });
        });
        for ((position, query), list) in range.enumerate().zip(&lists) {
            if list.overflowed() {
                self.run(query..query + 1, emit)?;
            } else {
                emit(ranker.rank(rows, position, list)?);
            }
        }
        Ok(())
    }
}

