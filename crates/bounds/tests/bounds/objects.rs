//! Margins, stabilities and the two classifiers, against brute force in `f64`.

use etalon_bounds::*;
use etalon_core::seeded_rng;
use etalon_metrics::{Knn, pairwise, simd};
use rand::RngExt;
use rand_distr::StandardNormal;

use crate::{all_tails, assert_near};

/// Normal clusters of unequal sizes, ever farther apart, with their rows mixed. Class 2 is empty.
fn clusters(n_rows: usize, n_features: usize, seed: u64) -> (Vec<f64>, Labels) {
    let mut rng = seeded_rng(seed);
    let ids = Vec::from_iter((0..n_rows).map(|_| [0, 0, 0, 1, 1, 3, 4][rng.random_range(0..7)]));
    let centres = ids.iter().flat_map(|&id| vec![(id * id) as f64 / 2.0; n_features]);
    let values = centres.map(|centre| centre + rng.sample::<f64, _>(StandardNormal)).collect();
    (values, Labels::new(ids, 5).unwrap())
}

/// One row's distances to each class, ascending, without the rows that are `left_out`.
fn by_class(row: &[f64], labels: &Labels, left_out: impl Fn(usize) -> bool) -> Vec<Vec<f64>> {
    let class = |rows: Vec<usize>| {
        let mut distances = Vec::from_iter(rows.iter().filter(|&&i| !left_out(i)).map(|&i| row[i]));
        distances.sort_by(f64::total_cmp);
        distances
    };
    labels.rows_by_class().into_iter().map(class).collect()
}

fn rivals(classes: &[Vec<f64>], own: usize) -> impl Iterator<Item = &Vec<f64>> {
    (0..classes.len()).filter(move |&c| c != own).map(|c| &classes[c]).filter(|d| !d.is_empty())
}

fn margin(classes: &[Vec<f64>], own: usize) -> f64 {
    let mean = |d: &Vec<f64>| d.iter().take(3).sum::<f64>() / d.len().min(3) as f64;
    let far = rivals(classes, own).map(mean).fold(f64::INFINITY, f64::min);
    let sum = far + mean(&classes[own]);
    if sum == 0.0 { 0.5 } else { far / sum }
}

fn ln_q(classes: &[Vec<f64>], own: usize, k: usize, tail: Tail) -> f64 {
    let Some(&t) = classes[own].get(k / 2) else { return f64::NEG_INFINITY };
    let rival = |distances: &Vec<f64>| Rival {
        size: distances.len(),
        tail: DistanceLaw::new(distances).unwrap().tail(tail, t).unwrap(),
    };
    ln_stability(&Vec::from_iter(rivals(classes, own).map(rival)), k).unwrap()
}

/// Checks held-out assessments. Stabilities near 1 are compared by how far from 1 they are.
fn check(x: Samples<'_>, labels: &Labels, metric: &Metric, tail: Tail, groups: Option<&Groups>) {
    let matrix = pairwise(x, x, metric).unwrap();
    let group = |row: usize| groups.map_or(row, |groups| groups.ids()[row]);
    for k in [1, 6] {
        let stability = Stability::new().k(k).metric(metric.clone()).tail(tail);
        let found = stability.leave_one_out(x, labels, groups).unwrap();
        assert_eq!(found.len(), x.n_rows());
        for (i, (row, found)) in matrix.chunks(x.n_rows()).zip(found).enumerate() {
            let (classes, own) = (by_class(row, labels, |j| group(j) == group(i)), labels.ids()[i]);
            assert_near(found.margin, margin(&classes, own), 1e-5);
            let expected = (-ln_q(&classes, own, k, tail)).max(1e-250).ln();
            let tolerance = 1e-3 * expected.abs().clamp(1.0, 1e3);
            assert_near((-found.ln_stability).max(1e-250).ln(), expected, tolerance);
        }
    }
}

#[test]
fn worked_example() {
    let x = Samples::from_rows(&[0.0, 1.0, 3.0, 7.0, 12.0, 20.0], 1).unwrap();
    let labels = Labels::new([0, 0, 0, 1, 1, 1], 2).unwrap();
    let all = Stability::new().k(1).leave_one_out(x, &labels, None).unwrap();
    assert_near(all[0].stability(), 0.5800454, 1e-7);
    assert_near(all[0].margin, 13.0 / 15.0, 1e-15);
    assert_eq!(all[0].status, Status::GuaranteedForResamples);
    let ln_stabilities = Vec::from_iter(all.iter().map(|one| one.ln_stability));
    assert_near(sample_stability(&ln_stabilities, None).unwrap(), 0.5461081, 1e-7);

    let shares = density_ratio_shares(&[&[0.0, 1.0], &[0.0, 2.0, 3.0]], 1.0, 0.0).unwrap();
    assert_near(shares[0], 0.5835617, 1e-7);
}

#[test]
fn every_tail_equals_brute_force() {
    let (values, labels) = clusters(150, 3, 1);
    let x = Samples::from_rows(&values, 3).unwrap();
    let groups = Groups::new(&Vec::from_iter((0..150).map(|row| row * row % 11)));
    for tail in all_tails() {
        check(x, &labels, &Metric::Euclidean, tail, None);
        check(x, &labels, &Metric::Euclidean, tail, Some(&groups));
    }
}

#[test]
fn every_metric_equals_brute_force_at_every_level() {
    let (values, labels) = clusters(290, 70, 2);
    let bits = Vec::from_iter(values.iter().map(|&value| f64::from(value > 0.5)));
    let (x, bits) =
        (Samples::from_rows(&values, 70).unwrap(), Samples::from_rows(&bits, 70).unwrap());
    simd::for_each_level(|_| {
        for p in [0.5, 1.0, 2.0, 3.0, 4.0, 9.0, f64::INFINITY] {
            check(x, &labels, &Metric::minkowski(p), Tail::default(), None);
        }
        check(x, &labels, &Metric::Cosine, Tail::default(), None);
        check(bits, &labels, &Metric::Hamming, Estimate::Empirical.into(), None);
    })
    .unwrap();
}

#[test]
fn lengths_that_f32_cannot_resolve_are_still_right() {
    let (values, labels) = clusters(100, 2, 3);
    let changes: [fn(usize, f64) -> f64; 5] = [
        |row, value| if row == 7 { 1e30 } else { value },
        |row, value| if row % 2 == 0 { value + 1e9 } else { value },
        |row, value| if row % 2 == 0 { value * 1e-9 + 1.0 } else { value },
        |_, value| value * 1e300,
        |_, value| value * 1e-300,
    ];
    for change in changes {
        let values = Vec::from_iter(values.iter().enumerate().map(|(i, &v)| change(i / 2, v)));
        let x = Samples::from_rows(&values, 2).unwrap();
        for tail in [Tail::default(), Estimate::Kde.into(), Estimate::Empirical.into()] {
            check(x, &labels, &Metric::Euclidean, tail, None);
        }
    }
}

#[test]
fn the_classifiers_equal_brute_force() {
    let ((values, labels), (new, new_labels)) = (clusters(120, 3, 4), clusters(40, 3, 5));
    let (x, new) = (Samples::from_rows(&values, 3).unwrap(), Samples::from_rows(&new, 3).unwrap());
    let normaliser = Normaliser::new().fit(x, &labels).unwrap();
    let shares = normaliser.scores(new).unwrap();
    let log_odds = normaliser.log_odds(new, new_labels.ids()).unwrap();
    let ratios = [Radius::Nearest, Radius::Zero].map(|radius| {
        DensityRatio::new().radius(radius).fit(x, &labels).unwrap().scores(new).unwrap()
    });
    for (i, row) in pairwise(new, x, &Metric::Euclidean).unwrap().chunks(120).enumerate() {
        let classes = by_class(row, &labels, |_| false);
        let ln_qs = Vec::from_iter((0..5).map(|c| ln_q(&classes, c, 1, Bound::Unimodal.into())));
        for (&found, expected) in shares.row(i).iter().zip(normalised_shares(&ln_qs).unwrap()) {
            assert_near(found, expected, 1e-4);
        }
        assert_near(log_odds[i], normalised_log_odds(&ln_qs, new_labels.ids()[i]).unwrap(), 1e-2);

        let bandwidth = DistanceLaw::new(row).unwrap().bandwidth();
        for (ratios, t) in ratios.iter().zip([row.iter().copied().fold(f64::MAX, f64::min), 0.0]) {
            let window = |d: &f64| (-((d - t) / bandwidth).powi(2) / 2.0).exp();
            for (&found, class) in ratios.row(i).iter().zip(&classes) {
                let weight: f64 = class.iter().map(window).sum();
                assert_near(found, weight / row.iter().map(window).sum::<f64>(), 1e-4);
            }
        }
    }
}

#[test]
fn held_out_scores_equal_refitting() {
    let (values, labels) = clusters(40, 2, 6);
    let x = Samples::from_rows(&values, 2).unwrap();
    let groups = Groups::new(&Vec::from_iter((0..40).map(|row| row % 4)));
    let normaliser = Normaliser::new().k(3).tail(Estimate::Kde);
    let log_odds = normaliser.held_out_log_odds(x, &labels, Some(&groups)).unwrap();
    for learner in [&normaliser as &dyn Learner, &DensityRatio::new()] {
        let held_out = learner.held_out(x, &labels, Some(&groups)).unwrap();
        for row in 0..40 {
            let rest = Vec::from_iter((0..40).filter(|other| other % 4 != row % 4));
            let model = learner.learn(x.select(&rest).view(), &labels.select(&rest)).unwrap();
            let refitted = model.scores(x.slice(row..row + 1)).unwrap();
            for (&found, &expected) in held_out.row(row).iter().zip(refitted.values()) {
                assert_near(found, expected, 1e-4);
            }
        }
    }
    let shares = normaliser.held_out(x, &labels, Some(&groups)).unwrap();
    for (row, log_odds) in log_odds.iter().enumerate() {
        assert_near(1.0 / (1.0 + (-log_odds).exp()), shares.row(row)[labels.ids()[row]], 1e-12);
    }
}

#[test]
fn a_guaranteed_stability_is_a_floor_on_the_share_of_correct_votes_over_resamples() {
    const DRAWS: usize = 1500;
    let mut rng = seeded_rng(7);
    let mut values = vec![0.0, 0.3, 0.6, 0.9];
    values.extend((0..16).map(|i| if i < 2 { 1.5 } else { 4.0 } + rng.random::<f64>()));
    let x = Samples::from_rows(&values, 1).unwrap();
    let labels = Labels::new(Vec::from_iter((0..20).map(|i| if i < 4 { 0 } else { 1 + i % 2 })), 3);
    let labels = labels.unwrap();
    let queries = Samples::from_rows(&[0.2, 1.0, 1.3, 1.6, 2.0], 1).unwrap();
    for k in [1, 3, 4] {
        let mut correct = [0.0; 5];
        for _ in 0..DRAWS {
            let redraw = |i| if i < 4 { i } else { 4 + i % 2 + 2 * rng.random_range(0..8) };
            let rows = x.select(&Vec::from_iter((0..20).map(redraw)));
            let votes = Knn::new().k(k).fit(rows.view(), &labels).unwrap().scores(queries).unwrap();
            for (correct, votes) in correct.iter_mut().zip(votes.rows()) {
                *correct += f64::from(votes[0] > 0.5) / DRAWS as f64;
            }
        }
        let assess = |tail: Tail| {
            Stability::new()
                .k(k)
                .tail(tail)
                .fit(x, &labels)
                .unwrap()
                .assess(queries, &[0; 5])
                .unwrap()
        };
        let (floors, exact) = (assess(Tail::default()), assess(Estimate::Empirical.into()));
        assert!(floors[0].stability() > 0.3 && correct[4] < 0.7);
        for ((floor, exact), correct) in floors.iter().zip(exact).zip(correct) {
            assert!(floor.stability() <= correct);
            // The empirical tail is the true one of a resample.
            assert_near(exact.stability(), correct, 0.04);
        }
    }
}

#[test]
fn answers_depend_on_neither_threads_nor_batches() {
    let (values, labels) = clusters(300, 30, 8);
    let x = Samples::from_rows(&values, 30).unwrap();
    let model = Stability::new()
        .tail(Estimate::Kde)
        .fit(x.slice(0..200), &labels.select(&Vec::from_iter(0..200)));
    let (model, new, classes) = (model.unwrap(), x.slice(200..300), &labels.ids()[200..]);
    let on_threads = |n| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(n).build().unwrap();
        pool.install(|| model.assess(new, classes).unwrap())
    };
    let singly = (0..100).flat_map(|i| model.assess(new.slice(i..i + 1), &classes[i..=i]).unwrap());
    assert_eq!(on_threads(1), on_threads(3));
    assert_eq!(on_threads(1), Vec::from_iter(singly));
}
