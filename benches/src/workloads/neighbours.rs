//! Exact 5-nearest-neighbour search: building the index plus all queries.

use anyhow::{Result, ensure};
use etalon_core::{Samples, seeded_rng};
use etalon_metrics::{CompleteCrossValidation, Index, Knn, Metric, Neighbours, pairwise};
use rand::RngExt;

use super::Workload;
use crate::data::Library;
use crate::peer::Inputs;
use crate::race::{Outcome, Race, within};

const K: usize = 5;
const ALL: &[&str] = &["neighbours.sklearn", "neighbours.intelex", "neighbours.faiss_flat"];
const WITH_TREE: &[&str] =
    &[ALL[0], ALL[1], ALL[2], "neighbours.intelex_brute", "neighbours.scipy_tree"];

pub(super) fn workloads(added: &[String]) -> Vec<Workload> {
    let entry = |name: &str, set: &str, p: f64, peers: &'static [&str], target: Option<f64>| {
        let set = set.to_string();
        Workload::new(format!("knn/{name}/{set}"), target, move |data| search(data, &set, p, peers))
    };
    let mut all = vec![
        entry("euclidean", "letter", 2.0, WITH_TREE, Some(3.0)),
        entry("euclidean", "satellite", 2.0, WITH_TREE, Some(2.0)),
        entry("euclidean", "spam", 2.0, ALL, Some(2.0)),
        entry("euclidean", "shuttle", 2.0, WITH_TREE, Some(2.0)),
        entry("euclidean", "fashion-10k", 2.0, ALL, Some(1.8)),
        entry("l1", "letter", 1.0, WITH_TREE, Some(5.0)),
        entry("p3", "letter", 3.0, WITH_TREE, Some(100.0)),
        Workload::new("knn/hamming/200000x256", if has_avx512() { 8.0 } else { 1.8 }, |_| {
            hamming()
        }),
        Workload::new("knn/one-at-a-time/letter", 2.0, one_at_a_time),
        Workload::new("knn/complete-cross-validation/letter", 1.0 / 3.0, complete),
        Workload::new("matrix/euclidean/satellite", None, matrix),
    ];
    all.extend(added.iter().map(|set| entry("euclidean", set, 2.0, ALL, None)));
    all
}

fn has_avx512() -> bool {
    #[cfg(target_arch = "x86_64")]
    return etalon_metrics::simd::level().as_avx512().is_some();
    #[cfg(not(target_arch = "x86_64"))]
    false
}

/// Peers break ties their own way, so distances are compared and not rows.
fn distances(found: &[Neighbours]) -> Result<Vec<f64>> {
    Ok(found.iter().flat_map(Neighbours::rows).flatten().map(|found| found.distance).collect())
}

/// A peer may miss a few neighbours, as intelex's tree does; it may never find a nearer one.
fn agree(ours: &[f64], theirs: &[f64]) -> Result<String> {
    // Dot products in `f32` leave a distance near 0 wrong by about this much.
    const TOLERANCE: f64 = 3e-2;
    ensure!(ours.len() == theirs.len(), "the lists differ in length");
    let found = ours.iter().zip(theirs).filter(|(ours, theirs)| **theirs <= *ours + TOLERANCE);
    let (kept, their_kept): (Vec<f64>, Vec<f64>) = found.unzip();
    let (nearness, missed) = (within(TOLERANCE)(&kept, &their_kept)?, ours.len() - kept.len());
    ensure!(missed <= ours.len() / 100, "{missed} of the peer's neighbours are farther");
    Ok(if missed == 0 { nearness } else { format!("{nearness}; the peer missed {missed}") })
}

fn search(data: &Library, set: &str, p: f64, peers: &[&str]) -> Result<Outcome> {
    let set = data.load(set)?;
    let (rows, queries) = (set.train.x.view(), set.test.x.view());
    let job = || Ok([Index::new(rows, &Metric::minkowski(p))?.nearest(queries, K)?]);
    let inputs = Inputs::of(&set)?.value("k", K).value("p", p);
    Race::new(job, |found| distances(&found)).peers(peers, &inputs)?.run(agree)
}

fn hamming() -> Result<Outcome> {
    let words: Vec<u64> = seeded_rng(1).random_iter().take(205_000 * 4).collect();
    let all = Samples::from_bits(&words, 256)?;
    let (rows, queries) = (all.slice(0..200_000), all.slice(200_000..205_000));
    let job = || Ok([Index::new(rows, &Metric::Hamming)?.nearest(queries, K)?]);
    let inputs = Inputs::new()?.samples("x_train", rows)?.samples("x_test", queries)?.value("k", K);
    let race = Race::new(job, |found| distances(&found));
    race.peers(&["neighbours.faiss_binary"], &inputs)?.run(within(0.0))
}

fn one_at_a_time(data: &Library) -> Result<Outcome> {
    let set = data.load("letter")?;
    let (rows, queries) = (set.train.x.view(), set.test.x.view());
    let job = || {
        let index = Index::new(rows, &Metric::Euclidean)?;
        (0..queries.n_rows()).map(|i| Ok(index.nearest(queries.slice(i..i + 1), K)?)).collect()
    };
    let race = Race::new(job, |found: Vec<_>| distances(&found));
    race.peers(&["neighbours.faiss_singly"], &Inputs::of(&set)?.value("k", K))?.run(agree)
}

fn matrix(data: &Library) -> Result<Outcome> {
    let set = data.load("satellite")?;
    let job = || Ok(pairwise(set.test.x.view(), set.train.x.view(), &Metric::Euclidean)?);
    let race = Race::new(job, |matrix| Ok(matrix.into_iter().step_by(1009).collect()));
    let peers = ["neighbours.sklearn_matrix", "neighbours.scipy_matrix"];
    race.peers(&peers, &Inputs::of(&set)?.value("step", 1009))?.run(within(1e-6))
}

/// Down to nine tenths of the rows, as in ten folds, against a leave-one-out search for k alone.
fn complete(data: &Library) -> Result<Outcome> {
    let set = data.load("letter")?;
    let (x, labels) = (set.train.x.view(), &set.train.labels);
    let validation = CompleteCrossValidation::new().k(K).smallest_training(x.n_rows() * 9 / 10);
    let race = Race::new(
        || Ok(validation.run(x, labels)?),
        |curve| Ok(vec![curve.error(x.n_rows() - 1)?]),
    );
    let search = || Ok(Knn::new().k(K).leave_one_out(x, labels, None)?);
    // They differ in how they treat tied distances.
    race.rival("leave-one-out", search, |held_out| {
        Ok(vec![held_out.errors()[K - 1] as f64 / x.n_rows() as f64])
    })
    .run(within(2e-3))
}
