//! Exact 5-NN, build plus query. The peers' queries are shared among the threads for them.

use anyhow::Result;
use etalon_benches::data::DataSet;
use etalon_benches::race::{Outcome, Race, within};
use etalon_metrics::{Index, Metric};
use linfa_nn::distance::{Distance, L2Dist};
use linfa_nn::{CommonNearestNeighbour, NearestNeighbour};
use rayon::prelude::*;
use smartcore::algorithm::neighbour::cover_tree::CoverTree;
use smartcore::metrics::distance::Distances;

use crate::{array, vectors};

const K: usize = 5;

/// Each runner answers with the distance to each query's last neighbour.
pub(crate) fn race(set: &DataSet) -> Result<Outcome> {
    let ours = || {
        let found =
            Index::new(set.train.x.view(), &Metric::Euclidean)?.nearest(set.test.x.view(), K)?;
        Ok(Vec::from_iter(found.rows().map(|found| found[K - 1].distance)))
    };
    let (rows, queries) = (array(&set.train)?, array(&set.test)?);
    let linfa = |kind: CommonNearestNeighbour| {
        let index = kind.from_batch(&rows, L2Dist)?;
        let last = |at: usize| {
            let found = index.k_nearest(queries.row(at), K)?;
            Ok(L2Dist.distance(found[K - 1].0, queries.row(at)))
        };
        (0..queries.nrows()).into_par_iter().map(last).collect::<Result<Vec<f64>>>()
    };
    let (rows, queries) = (vectors(&set.train), vectors(&set.test));
    let smartcore = || {
        let tree = CoverTree::new(rows.clone(), Distances::euclidian())?;
        let last = |query| Ok(tree.find(query, K)?.iter().map(|found| found.1).fold(0.0, f64::max));
        queries.par_iter().map(last).collect::<Result<Vec<f64>>>()
    };
    Race::new(ours, Ok)
        .rival("linfa k-d tree", || linfa(CommonNearestNeighbour::KdTree), Ok)
        .rival("linfa ball tree", || linfa(CommonNearestNeighbour::BallTree), Ok)
        .rival("smartcore cover tree", smartcore, Ok)
        .run(|ours, theirs| {
            within(1e-9)(ours, theirs).or_else(|error| farther(ours, theirs).ok_or(error))
        })
}

/// A peer may miss neighbours; it may never find a nearer one.
fn farther(ours: &[f64], theirs: &[f64]) -> Option<String> {
    let pairs = || ours.iter().zip(theirs);
    let missed = pairs().filter(|(ours, theirs)| **theirs > *ours + 1e-9).count();
    pairs()
        .all(|(ours, theirs)| *theirs >= ours - 1e-9)
        .then(|| format!("the peer missed {missed}"))
}
