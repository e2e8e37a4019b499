//! Random small inputs of awkward values: each gets a sound answer or an error, never a panic.

use etalon_density::{Bandwidth, Classifier, Groups, Kde, Multiscale, NadarayaWatson, Shape};
use rand::seq::IndexedRandom;

use super::*;

const AWKWARD: [f64; 10] = [0.0, 1.0, -1.0, 2.5, 1e-300, 5e-324, 1e300, -1e300, 1.7e308, 1e16];

/// Rows and queries from a few of the awkward values, and their width.
fn awkward(seed: u64) -> (Vec<f64>, Vec<f64>, usize) {
    let mut rng = seeded_rng(seed);
    let (n_rows, width) = (*[1, 2, 3, 7, 140].choose(&mut rng).unwrap(), rng.random_range(1..4));
    let pool = Vec::from_iter(AWKWARD.sample(&mut rng, 1 + seed as usize % 3).copied());
    let rows = (0..n_rows * width).map(|_| *pool.choose(&mut rng).unwrap()).collect();
    (rows, (0..width).map(|_| *AWKWARD.choose(&mut rng).unwrap()).collect(), width)
}

#[test]
fn densities_are_never_nan() {
    use Bandwidth::*;
    let mut answered = 0;
    for seed in 0..1500 {
        let ((rows, query, width), mut rng) = (awkward(seed), seeded_rng(!seed));
        let rules = [Scott, RuleOfThumb, LeaveOneOut, Fixed(1.0), Fixed(1e-300), Fixed(1e300)];
        let mut kde = (Kde::new().bandwidth(*rules.choose(&mut rng).unwrap()))
            .window(*WINDOWS.choose(&mut rng).unwrap())
            .shape(*[Shape::Spherical, Shape::Diagonal, Shape::Full].choose(&mut rng).unwrap());
        if seed % 4 == 0 {
            let weight = |_| AWKWARD.choose(&mut rng).unwrap().abs();
            kde = kde.weights(Vec::from_iter((0..rows.len() / width).map(weight)));
        }
        let Ok(model) = kde.fit(samples(&rows, width)) else { continue };
        for found in model.estimates(samples(&query, width)).into_iter().flatten() {
            assert!(found.log_density < f64::INFINITY, "seed {seed}");
            assert!((0.0..=1.0).contains(&found.relative_variance), "seed {seed}");
            answered += 1;
        }
        if let Ok(law) = model.univariate() {
            assert!(law.mode().is_finite() && law.grid_mode(16).is_finite(), "seed {seed}");
            assert!((0.0..=1.0).contains(&law.cdf(query[0])), "seed {seed}");
            assert!(law.log_density(query[0]) < f64::INFINITY, "seed {seed}");
            assert!(
                law.grid(-1.0, 2.0, 9).unwrap().densities.iter().all(|&f| f >= 0.0),
                "seed {seed}"
            );
        }
    }
    assert!(answered > 900, "only {answered} were answered");
}

#[test]
fn class_probabilities_sum_to_one() {
    let mut answered = 0;
    for seed in 0..100 {
        let ((rows, query, width), mut rng) = (awkward(seed), seeded_rng(!seed));
        let (x, query) = (samples(&rows, width), samples(&query, width));
        let mut ids = || Vec::from_iter((0..x.n_rows()).map(|_| rng.random_range(0..3_usize)));
        let (labels, groups) = (labels(&ids()), Groups::new(&ids()));
        let groups = Some(&groups).filter(|_| seed % 2 == 0);
        if let Ok((model, held_out)) = Multiscale::new().fit_with_held_out(x, &labels, groups) {
            for row in held_out.rows().chain(model.scores(query).unwrap().rows()) {
                assert_near(row.iter().map(|score| score.exp()).sum(), 1.0, 1e-9);
            }
            answered += 1;
        }
        if let Ok(scores) = NadarayaWatson::new().fit(x, &labels).and_then(|nw| nw.scores(query)) {
            assert_near(scores.row(0).iter().sum(), 1.0, 1e-9);
        }
    }
    assert!(answered > 60, "only {answered} were answered");
}
