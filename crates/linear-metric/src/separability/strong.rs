//! Strong separability: is each row's farthest own row nearer than its nearest foreign one?
//!
//! Each class has a centre, its majority answers. By the triangle inequality, distances to the
//! centres settle most rows, and leave only outlying rows to compare the others with. A settled
//! row is known to be clear of all foreign rows by some distance, which spares them the same pair.

use etalon_core::Result;

use super::Witness;
use crate::Etalons;
use crate::hamming::{End, Found, Hamming};
use crate::kernels::Planes;

/// The most doubtful rows of a class go first and alone, since one of them is usually a witness.
const FIRST_BATCH: usize = 64;
/// Enough queries to pay for indexing their reference rows.
const LARGEST_BATCH: usize = 16_384;

/// All distances are doubled.
struct Proof<'a> {
    etalons: &'a Etalons<'a>,
    hamming: Hamming<'a>,
    centres: Planes,
    /// Each row's distance from its class's centre.
    radii: Vec<i64>,
    /// The largest of those in each class.
    class_radii: Vec<Option<i64>>,
    /// For each row, a distance within which there is no foreign row.
    clearances: Vec<i64>,
}

impl Etalons<'_> {
    /// Three rows that refute strong separability, or `None` if it holds.
    ///
    /// # Errors
    /// If the work is cancelled.
    pub fn strong_witness(&self) -> Result<Option<Witness>> {
        self.progress.start("checking strong separability", self.rows.n_rows());
        let mut proof = Proof::new(self)?;
        let classes = self.labels.rows_by_class();
        let open = classes.iter().map(|members| {
            let mut open = Vec::from_iter(members.iter().copied().filter(|&r| proof.slack(r) <= 0));
            open.sort_by_key(|&row| proof.slack(row));
            open
        });
        let open = Vec::from_iter(open);
        self.progress.advance(self.rows.n_rows() - open.iter().map(Vec::len).sum::<usize>())?;
        let mut batches = Vec::new();
        for (members, mut open) in classes.iter().zip(open.iter().map(Vec::as_slice)) {
            let mut size = FIRST_BATCH;
            while !open.is_empty() {
                let batch;
                (batch, open) = open.split_at(size.min(open.len()));
                batches.push((size > FIRST_BATCH, members, batch));
                size = LARGEST_BATCH.min(16 * size);
            }
        }
        batches.sort_by_key(|(later, ..)| *later);
        for (_, members, batch) in batches {
            if let Some(witness) = proof.settle(batch, members)? {
                return Ok(Some(witness));
            }
            self.progress.advance(batch.len())?;
        }
        Ok(None)
    }
}

impl<'a> Proof<'a> {
    fn new(etalons: &'a Etalons<'a>) -> Result<Self> {
        let majority = |sums: &Vec<i64>| sums.iter().map(|&s| if s > 0 { 1 } else { -1 }).collect();
        let centres = Planes::new(&Vec::from_iter(etalons.model.sums().iter().map(majority)));
        let n = etalons.rows.n_features() as i64;
        let radii = centres.map(etalons.rows, |row, products| n - products[etalons.class(row)]);
        let mut class_radii = vec![None; etalons.labels.n_classes()];
        for (&class, &radius) in etalons.labels.ids().iter().zip(&radii) {
            class_radii[class] = class_radii[class].max(Some(radius));
        }
        let clearances = centres.map(etalons.rows, |row, products| {
            beyond(n, products, &class_radii, etalons.class(row))
        });
        let hamming = Hamming::new(etalons.rows)?;
        Ok(Self { etalons, hamming, centres, radii, class_radii, clearances })
    }

    /// Above 0 if the centres alone settle the row.
    fn slack(&self, row: usize) -> i64 {
        let reach = self.radii[row] + self.class_radii[self.etalons.class(row)].unwrap_or(0);
        self.clearances[row] - reach
    }

    /// Looks for a witness among `batch`, which is part of the class of `members`.
    fn settle(&mut self, batch: &[usize], members: &[usize]) -> Result<Option<Witness>> {
        let progress = &self.etalons.progress;
        let least_radius = batch.iter().map(|&row| self.clearances[row] - self.radii[row]).min();
        let outlying = members.iter().copied().filter(|&row| Some(self.radii[row]) >= least_radius);
        let farthest =
            self.hamming.search(batch, &Vec::from_iter(outlying), End::Farthest, progress)?;
        let still_open = |(row, own): &(usize, Found)| own.distance >= self.clearances[*row];
        let (open, farthest): (Vec<usize>, Vec<Found>) =
            batch.iter().copied().zip(farthest).filter(still_open).unzip();
        if open.is_empty() {
            return Ok(None);
        }

        let (threats, clear_of_others) = self.threats(&open, &farthest);
        let nearest = self.hamming.search(&open, &threats, End::Nearest, progress)?;
        for (at, (&row, own)) in open.iter().zip(farthest).enumerate() {
            let foreign = nearest.get(at);
            if let Some(foreign) = foreign.filter(|foreign| foreign.distance <= own.distance) {
                return Ok(Some(Witness {
                    row,
                    own: own.row,
                    own_distance: own.distance as f64 / 2.0,
                    foreign: foreign.row,
                    foreign_distance: foreign.distance as f64 / 2.0,
                }));
            }
            self.clearances[row] =
                clear_of_others[at].min(foreign.map_or(i64::MAX, |f| f.distance));
        }
        Ok(None)
    }

    /// The foreign rows that may be as near to one of `open` as its `farthest` own row is, and how
    /// far each of `open` is from all the other foreign rows at least.
    fn threats(&self, open: &[usize], farthest: &[Found]) -> (Vec<usize>, Vec<i64>) {
        let Etalons { rows, labels, .. } = self.etalons;
        let (n, n_classes) = (rows.n_features() as i64, labels.n_classes());
        let own_class = self.etalons.class(open[0]);
        let products = self.centres.flat_map(&rows.select(open), n_classes, |_, products, out| {
            out.copy_from_slice(products);
        });
        let (mut least_radii, mut reach) = (vec![i64::MAX; n_classes], 0);
        for (products, own) in products.chunks(n_classes).zip(farthest) {
            reach = reach.max(own.distance);
            for (least, product) in least_radii.iter_mut().zip(products) {
                *least = (n - product - own.distance).min(*least);
            }
        }
        let (mut threats, mut inner_radii, mut clear) = (vec![], vec![None; n_classes], i64::MAX);
        for (row, &class) in labels.ids().iter().enumerate().filter(|(_, c)| **c != own_class) {
            if self.clearances[row] > reach {
                clear = clear.min(self.clearances[row]);
            } else if self.radii[row] < least_radii[class] {
                inner_radii[class] = inner_radii[class].max(Some(self.radii[row]));
            } else {
                threats.push(row);
            }
        }
        let clear_of_others = |products| beyond(n, products, &inner_radii, own_class).min(clear);
        (threats, products.chunks(n_classes).map(clear_of_others).collect())
    }
}

/// The least distance from a row to any foreign row within `radii` of its centre, given the row's
/// `products` with the centres.
#[inline]
fn beyond(n_features: i64, products: &[i64], radii: &[Option<i64>], own_class: usize) -> i64 {
    let foreign = products.iter().zip(radii).enumerate().filter(|(class, _)| *class != own_class);
    let gaps = foreign.filter_map(|(_, (product, radius))| Some(n_features - product - (*radius)?));
    gaps.min().unwrap_or(i64::MAX)
}
