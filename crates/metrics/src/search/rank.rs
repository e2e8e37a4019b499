//! Measuring candidates by the canonical distance and putting them in order.

use etalon_core::{Result, Samples};

use super::shortlist::{Admit, Shortlist};
use super::{Index, Neighbour, Want};
use crate::pairwise::Ruler;
use crate::space::Gauge;

/// Candidates are copied together before they are measured, so that their cache misses overlap.
const GATHERED: usize = 16;
/// A row of this many features is read ahead by the processor itself.
const LONG_ROW: usize = 256;

pub(super) struct Ranker<'a> {
    gauge: &'a Gauge,
    rows: Samples<'a>,
    want: Want,
    found: Vec<Neighbour>,
    scratch: [Vec<f64>; 3],
}

impl<'a> Ranker<'a> {
    pub(super) fn new(index: &'a Index<'_>, want: Want) -> Self {
        let (gauge, rows) = (&index.space.gauge, index.rows.view());
        Self { gauge, rows, want, found: Vec::new(), scratch: Default::default() }
    }

    pub(super) fn rank(
        &mut self,
        queries: Samples<'_>,
        query: usize,
        list: &Shortlist<'_>,
    ) -> Result<&[Neighbour]> {
        self.found.clear();
        self.found.extend(list.candidates());
        // Counts of bits are exact already.
        if !matches!(self.gauge, Gauge::Bits) {
            let [query_scratch, row_scratch, gathered] = &mut self.scratch;
            let query = queries.row(query, query_scratch);
            let together = if query.len() < LONG_ROW { GATHERED } else { 1 };
            for found in self.found.chunks_mut(together) {
                let rows = if let [alone] = found {
                    self.rows.row(alone.row, row_scratch)
                } else {
                    gathered.clear();
                    for found in &*found {
                        gathered.extend(self.rows.row(found.row, row_scratch).iter().copied());
                    }
                    &*gathered
                };
                let distances = &mut [0.0; GATHERED][..found.len()];
                self.gauge.measure(query, rows, distances)?;
                found.iter_mut().zip(distances).for_each(|(found, exact)| found.distance = *exact);
            }
        }
        Ok(self.cut())
    }

    pub(super) fn rank_all(
        &mut self,
        query: Samples<'_>,
        admit: Admit<'_>,
    ) -> Result<&[Neighbour]> {
        let distances = &mut self.scratch[0];
        distances.resize(self.rows.n_rows(), 0.0);
        Ruler::new(self.gauge, self.rows, 1)?.fill(query, distances)?;
        let admitted = (0..distances.len()).filter(|&row| admit.admits(row));
        self.found.clear();
        self.found.extend(admitted.map(|row| Neighbour { row, distance: distances[row] }));
        Ok(self.cut())
    }

    fn cut(&mut self) -> &[Neighbour] {
        // Distances are never negative, so their bits are in the same order.
        let key = |found: &Neighbour| (found.distance.to_bits(), found.row);
        match self.want {
            Want::Within(radius) => self.found.retain(|found| found.distance <= radius),
            Want::Nearest(k) if self.found.len() > k => {
                let radius = self.found.select_nth_unstable_by_key(k - 1, key).1.distance;
                self.found.retain(|found| found.distance <= radius);
            }
            Want::Nearest(_) => {}
        }
        self.found.sort_unstable_by_key(key);
        &self.found
    }
}
