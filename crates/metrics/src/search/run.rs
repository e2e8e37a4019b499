//! One call's search: by tree or by scan, a batch of queries at a time.

use std::ops::Range;

use etalon_core::{Groups, Result};

use super::rank::Ranker;
use super::shortlist::{Admit, Shortlist};
use super::sketch::Point;
use super::{Index, Neighbour, Queries, Screen, Tree, Want};
use crate::engine::layout::TILE;
use crate::engine::term::Form;
use crate::engine::{Batch, Engine, Slack};
use crate::simd::{dispatch, level};
use crate::space::{Gauge, Rows};

pub(super) struct Search<'a> {
    index: &'a Index<'a>,
    queries: Queries<'a>,
    want: Want,
    /// Whether the index's tree prunes enough for these queries to beat a scan.
    descends: bool,
}

impl<'a> Search<'a> {
    pub(super) fn plan(
        index: &'a Index,
        queries: Queries<'a>,
        want: Want,
        n_queries: usize,
    ) -> Self {
        const PROBES: usize = 6;
        let mut search = Self { index, queries, want, descends: true };
        if let Screen::Floats(engine, Some(tree)) = &index.screen
            && n_queries >= 4 * PROBES
        {
            let mut visited = 0;
            for query in (0..PROBES).map(|probe| probe * n_queries / PROBES) {
                // A bad row is reported by the search itself, where the earliest one wins.
                let Ok(rows) = search.embedded(query..query + 1) else { continue };
                let batch = Batch::pack(&engine.frame, rows.view());
                let slack = slack(engine, engine.frame.form.direct(), &batch, 0);
                let mut list = search.shortlist(query, slack, Shortlist::default());
                visited += tree.descend(engine, &batch, 0, &mut list);
            }
            search.descends = Tree::beats_scan(engine, visited / PROBES);
        }
        search
    }

    fn embedded(&self, range: Range<usize>) -> Result<Rows<'a>> {
        match self.queries {
            Queries::New(rows) => {
                self.index.space.embed(Rows::Borrowed(rows.slice(range.clone())), range.start)
            }
            Queries::Sampled(rows, _) => {
                Ok(Rows::Owned(self.index.rows.view().select(&rows[range])))
            }
            Queries::HeldOut(_) => Ok(Rows::Borrowed(self.index.rows.view().slice(range))),
        }
    }

    fn admit(&self, query: usize) -> Admit<'a> {
        let order = match &self.index.screen {
            Screen::Floats(_, Some(tree)) => Some(tree.order()),
            Screen::Shadows(_, sketch) => Some(sketch.order()),
            _ => None,
        };
        let left_out = match self.queries {
            Queries::New(_) => None,
            Queries::Sampled(rows, groups) => Some((rows[query], groups.map(Groups::ids))),
            Queries::HeldOut(groups) => Some((query, groups.map(Groups::ids))),
        };
        Admit { n_rows: self.index.n_rows(), order, left_out }
    }

    /// An empty shortlist for `query`, in the memory of a `spare` one.
    fn shortlist(&self, query: usize, slack: Slack, spare: Shortlist<'a>) -> Shortlist<'a> {
        let (k, bound) = match (self.want, &self.index.screen, &self.index.space.gauge) {
            (Want::Nearest(k), ..) => (k, f32::INFINITY),
            (
                Want::Within(radius),
                Screen::Floats(engine, _) | Screen::Shadows(engine, _),
                gauge,
            ) => {
                let chord = matches!(gauge, Gauge::Chord);
                (0, engine.frame.reduce(if chord { (2.0 * radius).sqrt() } else { radius }))
            }
            (Want::Within(radius), ..) => (0, radius as f32),
        };
        spare.reset(k, bound, slack, self.admit(query))
    }

    /// The shortlists of queries that are scanned together.
    fn shortlists(
        &self,
        range: Range<usize>,
        slack: impl Fn(usize) -> Slack,
    ) -> Vec<Shortlist<'a>> {
        let alone = range.len() == 1;
        Vec::from_iter(range.enumerate().map(|(position, query)| {
            let list = self.shortlist(query, slack(position), Shortlist::default());
            if alone { list } else { list.bounded() }
        }))
    }

    /// Calls `emit` with the neighbours of each query in `range`, in order.
    pub(super) fn run(
        &self,
        range: Range<usize>,
        emit: &mut dyn FnMut(&[Neighbour]),
    ) -> Result<()> {
        let rows = self.embedded(range.clone())?;
        let rows = rows.view();
        let mut ranker = Ranker::new(self.index, self.want);
        let lists = match &self.index.screen {
            Screen::Nothing => {
                for (position, query) in range.enumerate() {
                    emit(ranker.rank_all(rows.slice(position..position + 1), self.admit(query))?);
                }
                return Ok(());
            }
            Screen::Floats(engine, Some(tree)) if self.descends => {
                let (batch, mut list) = (Batch::pack(&engine.frame, rows), Shortlist::default());
                for (position, query) in range.enumerate() {
                    let slack = slack(engine, engine.frame.form.direct(), &batch, position);
                    list = self.shortlist(query, slack, list);
                    tree.descend(engine, &batch, position, &mut list);
                    emit(ranker.rank(rows, position, &list)?);
                }
                return Ok(());
            }
            Screen::Floats(engine, _) => {
                let (batch, form) = (Batch::pack(&engine.frame, rows), engine.frame.form);
                let mut lists =
                    self.shortlists(range.clone(), |at| slack(engine, form, &batch, at));
                engine.blocks(&batch, 0..engine.n_rows(), |block| {
                    dispatch!(level(), simd => for (position, values) in block.whole_panels() {
                        lists[position].screen(simd, block.columns().start, values);
                    });
                });
                lists
            }
            Screen::Shadows(engine, sketch) => {
                let points = Point::place(engine, rows);
                let slack = |at: usize| engine.frame.slack(engine.frame.form, points[at].1);
                let mut lists = self.shortlists(range.clone(), slack);
                let n_likely = if let Want::Nearest(k) = self.want { 3 + k / 4 } else { 0 };
                sketch.scan(engine, &points, n_likely, &mut lists);
                lists
            }
            Screen::Bits(sliced) => {
                let mut lists = self.shortlists(range.clone(), |_| Slack::NONE);
                sliced.scan(rows, &mut lists);
                lists
            }
        };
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

fn slack(engine: &Engine, form: Form, batch: &Batch, position: usize) -> Slack {
    engine.frame.slack(form, batch.tile(position / TILE).half_squares[position % TILE])
}
