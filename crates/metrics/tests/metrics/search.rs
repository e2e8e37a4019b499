use std::sync::Arc;

use etalon_core::seeded_rng;
use etalon_metrics::simd::for_each_level;
use etalon_metrics::*;
use rand::RngExt;

use crate::distances::FirstFeature;
use crate::{samples, uniform};

/// Every row for every query, in the order that searches promise.
fn brute_force(queries: Samples<'_>, rows: Samples<'_>, metric: &Metric) -> Vec<Vec<Neighbour>> {
    let sorted = |distances: &[f64]| {
        let all = distances.iter().zip(0..).map(|(&distance, row)| Neighbour { row, distance });
        let mut all = Vec::from_iter(all);
        all.sort_by(|a, b| a.distance.total_cmp(&b.distance));
        all
    };
    pairwise(queries, rows, metric).unwrap().chunks(rows.n_rows()).map(sorted).collect()
}

/// Rows that are hard on `f32`, each kind in its own way.
fn awkward_rows(kind: u64, n_rows: usize, width: usize, seed: u64) -> Vec<f64> {
    let value = |(i, u): (usize, &f64)| match (kind, i / width) {
        (0, _) => *u,
        (1, _) => (u * 3.0).floor(),
        (2, _) => 1e9 + (u * 20.0).floor() / 10.0,
        (3, row) => u + if row % 2 == 0 { 1e7 } else { -1e7 },
        (4, row) => u * if row % 97 == 5 { 1e40 } else { 1.0 },
        (5, _) => u * 1e-300,
        (6, _) => u * 1e300,
        (7, _) => (u * 2.0).floor() + u * 1e-7,
        _ => 4.2,
    };
    uniform(n_rows * width, seed).iter().enumerate().map(value).collect()
}

fn metrics(rows: Samples<'_>) -> Vec<Metric> {
    let weights = Some((0..rows.n_features()).map(|j| ((j + 1) % 3) as f64 * 7.0).collect());
    let mut metrics =
        [2.0, 1.0, 3.0, 6.0, 1.5, 0.4, 40.0, f64::INFINITY].map(Metric::minkowski).to_vec();
    metrics.extend([2.0, 1.0, 20.0].map(|p| Metric::Minkowski { p, weights: weights.clone() }));
    metrics.push(Metric::Cosine);
    metrics.push(Metric::Mahalanobis(Whitening::fit(rows).unwrap()));
    metrics.push(Metric::Custom(Arc::new(FirstFeature(1.0))));
    metrics
}

fn assert_exact(rows: Samples<'_>, queries: Samples<'_>, metric: &Metric, k: usize, case: &str) {
    let expected = brute_force(queries, rows, metric);
    let radius = expected[0][k - 1].distance;
    let check = |level: &str| {
        let index = Index::new(rows, metric).unwrap();
        let (nearest, within) = (index.nearest(queries, k), index.within(queries, radius));
        let (nearest, within) = (nearest.unwrap(), within.unwrap());
        for (query, all) in expected.iter().enumerate() {
            assert_eq!(nearest.row(query), &all[..k], "{case}, {level}, {metric:?}");
            let n_within = all.partition_point(|found| found.distance <= radius);
            assert!(within.row(query) == &all[..n_within], "{case}, {level}, {metric:?}");
        }
    };
    for_each_level(check).unwrap();
}

#[test]
fn searches_equal_brute_force_on_awkward_rows() {
    for seed in 0..45 {
        let mut rng = seeded_rng(seed);
        // Shapes for one partial panel, a scan, a tree, and a scan in the tree's order.
        let shapes = [(9, 1), (300, 45), (2500, 2), (1100, 4), (1100, 12)];
        let (kind, (n_rows, width)) = (seed % 9, shapes[seed as usize / 9]);
        let n_queries = if width == 12 { 33 } else { rng.random_range(1..16) };
        let values = awkward_rows(kind, n_rows + n_queries, width, seed);
        let all = samples(&values, width);
        // The first query is also a row.
        let (rows, queries) = (all.slice(0..n_rows), all.slice(n_rows - 1..n_rows + n_queries));
        for metric in metrics(rows) {
            let k = rng.random_range(1..=n_rows.min(20));
            assert_exact(rows, queries, &metric, k, &format!("seed {seed}"));
        }
    }
}

#[test]
fn a_deep_tree_is_exact() {
    let (rows, queries) = (awkward_rows(2, 40_000, 3, 1), awkward_rows(2, 40, 3, 2));
    assert_exact(samples(&rows, 3), samples(&queries, 3), &Metric::Euclidean, 7, "deep");
}

#[test]
fn queries_beyond_the_range_of_f32_are_exact() {
    let rows = uniform(1500 * 2, 3);
    let queries = [1e9, 0.5, -1e25, 0.5, 0.5, 1e300, 700.0, -700.0];
    for metric in metrics(samples(&rows, 2)) {
        assert_exact(samples(&rows, 2), samples(&queries, 2), &metric, 3, "far");
    }
}

#[test]
fn hamming_is_exact_on_packed_and_plain_bits() {
    for width in [1_usize, 33, 64, 130, 340, 341, 5461] {
        // From rows of no ones to rows of no zeros.
        let bit = |(i, u): (usize, &f64)| f64::from(*u < (i / width % 5) as f64 / 4.0);
        let plain = Vec::from_iter(uniform(620 * width, 4).iter().enumerate().map(bit));
        let word = |bits: &[f64]| bits.iter().rfold(0, |word, &bit| word << 1 | bit as u64);
        let words = Vec::from_iter(plain.chunks(width).flat_map(|row| row.chunks(64).map(word)));
        let (plain, packed) = (samples(&plain, width), Samples::from_bits(&words, width).unwrap());
        assert_exact(packed.slice(0..600), packed.slice(590..620), &Metric::Hamming, 5, "packed");
        assert_exact(plain.slice(0..600), packed.slice(590..620), &Metric::Hamming, 600, "mixed");
    }
}

#[test]
fn held_out_searches_skip_the_row_or_its_group() {
    for (n_rows, width) in [(200, 50), (2000, 2)] {
        let values = awkward_rows(2, n_rows, width, 5);
        let rows = samples(&values, width);
        let all = brute_force(rows, rows, &Metric::Euclidean);
        let index = Index::new(rows, &Metric::Euclidean).unwrap();
        let groups = Groups::new(&Vec::from_iter((0..n_rows).map(|row| row % 3)));
        for (groups, period) in [(None, n_rows), (Some(&groups), 3)] {
            let found = index.nearest_held_out(4, groups).unwrap();
            for (own, all) in all.iter().enumerate() {
                let others = all.iter().filter(|other| other.row % period != own % period);
                assert_eq!(found.row(own), Vec::from_iter(others.copied().take(4)));
            }
        }
    }
}

fn distances(found: &[Neighbour]) -> Vec<f64> {
    found.iter().map(|neighbour| neighbour.distance).collect()
}

#[test]
fn a_large_offset_in_f32_does_not_cancel() {
    let rows = Samples::from_rows(&[30_003_f32, 30_001.0, 29_998.0], 1).unwrap();
    let index = Index::new(rows, &Metric::Euclidean).unwrap();
    for queries in [vec![30_000_f32], vec![30_000.0; 1000]] {
        let found = index.nearest(Samples::from_rows(&queries, 1).unwrap(), 3).unwrap();
        assert!(found.rows().all(|found| distances(found) == [1.0, 2.0, 3.0]));
    }
}

#[test]
fn ties_on_both_sides_are_found() {
    let index = Index::new(samples(&[-2.0, 2.0, -1.0, 1.0, 0.0], 1), &Metric::Euclidean).unwrap();
    let found = index.nearest(samples(&[0.0], 1), 4).unwrap();
    assert_eq!(distances(found.row(0)), [0.0, 1.0, 1.0, 2.0]);
}

#[test]
fn bad_requests_name_their_cause() {
    let message = |error: Error| error.to_string();
    let empty = Index::new(samples(&[], 1), &Metric::Euclidean);
    assert_eq!(message(empty.unwrap_err()), "there are no training rows");
    let index = Index::new(samples(&[0.0, 1.0, 2.0], 1), &Metric::Euclidean).unwrap();
    assert_eq!(
        message(index.nearest_held_out(3, None).unwrap_err()),
        "k must be at most the 2 rows that can be neighbours, but is 3"
    );
    let wide = index.nearest(samples(&[0.0, 1.0], 2), 1);
    assert_eq!(message(wide.unwrap_err()), "expected 1 features, but found 2");
    assert!(index.within(samples(&[0.0], 1), f64::NAN).is_err());
    assert_eq!(index.nearest(samples(&[], 1), 1).unwrap().n_rows(), 0);

    let progress = Progress::new();
    progress.cancel();
    assert_eq!(index.progress(progress).nearest_held_out(1, None), Err(Error::Cancelled));
}

#[test]
fn a_large_held_out_search_keeps_the_order_of_the_rows() {
    let values = uniform(270_000 * 4, 1);
    let x = samples(&values, 4);
    let found = Index::new(x, &Metric::Euclidean).unwrap().nearest_held_out(1, None).unwrap();
    for row in [0, 1, 135_001, 269_999] {
        let all = brute_force(x.slice(row..row + 1), x, &Metric::Euclidean);
        assert_eq!(found.row(row), &all[0][1..2]);
    }
}

#[test]
fn rows_that_are_ruled_out_by_their_shadows_are_no_neighbours() {
    // Four hidden factors behind 170 features, with some noise, copies, and two wild queries.
    let (width, n_rows, loadings) = (170, 2100, uniform(4 * 170, 1));
    for (noise, offset) in [(0.3, 0.0), (0.0, 1e6)] {
        let (factors, jitter) = (uniform(4 * 2130, 2), uniform(2130 * width, 3));
        let value = |at: usize| {
            let (row, feature) =
                (if (at / width).is_multiple_of(9) { 4 } else { at / width }, at % width);
            let hidden = (0..4).map(|f| factors[4 * row + f] * (loadings[4 * feature + f] - 0.5));
            offset + 4.0 * hidden.sum::<f64>() + noise * jitter[row * width + feature]
        };
        let mut values = Vec::from_iter((0..2130 * width).map(value));
        (values[2128 * width], values[2129 * width]) = (1e9, 1e200);
        let (rows, queries) =
            (samples(&values, width).slice(0..n_rows), samples(&values, width).slice(n_rows..2130));
        for (metric, k) in [(Metric::Euclidean, 1), (Metric::Euclidean, 70), (Metric::Cosine, 5)] {
            assert_exact(rows, queries, &metric, k, "shadows");
        }
        let index = Index::new(rows, &Metric::Euclidean).unwrap();
        assert!(format!("{index:?}").contains("Sketch"));
        let (found, all) = (
            index.nearest_held_out(3, None).unwrap(),
            brute_force(rows.slice(1..2), rows, &Metric::Euclidean),
        );
        assert_eq!(found.row(1), &all[0][1..4]);
    }
}

#[test]
fn rows_that_repeat_much_are_held_out_exactly() {
    let (n_rows, mut rng) = (2400, seeded_rng(3));
    // The weight of 0 puts unequal rows at distance 0, and some rows have no copy.
    let value = |at: usize| if at < 60 { at as f64 } else { f64::from(rng.random_range(0..4)) };
    let values = Vec::from_iter((0..n_rows * 3).map(value));
    let rows = samples(&values, 3);
    let groups = Groups::new(&Vec::from_iter((0..n_rows).map(|row| row % 2)));
    let weighted = Metric::Minkowski { p: 1.0, weights: Some(vec![1.0, 0.0, 2.0]) };
    for metric in [Metric::Euclidean, weighted] {
        let (index, all) = (Index::new(rows, &metric).unwrap(), brute_force(rows, rows, &metric));
        for (k, groups) in [(1, None), (45, None), (200, None), (25, Some(&groups))] {
            let found = index.nearest_held_out(k, groups).unwrap();
            for (row, all) in all.iter().enumerate() {
                let is_other = |other: &&Neighbour| match groups {
                    Some(_) => other.row % 2 != row % 2,
                    None => other.row != row,
                };
                assert!(all.iter().filter(is_other).take(k).eq(found.row(row)), "{row}, {k}");
            }
        }
    }
}
