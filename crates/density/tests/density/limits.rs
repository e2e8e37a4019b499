//! What the paper's two lemmas say of many rows and of wide windows.

use etalon_density::{ClassShape, Classifier, Kde, Multiscale, NadarayaWatson};
use rayon::prelude::*;

use super::*;

/// For N(0, 1) against N(1, 1) at z = 0 with bandwidth 1/2: the posterior, and the number of
/// standard errors that the pi-value is the normal probability of.
fn verdict(n_rows: usize, seed: u64) -> (f64, f64) {
    let [first, second] = [0, 1].map(|class| {
        let rows = normal(n_rows / 2, 2 * seed + class);
        let model = Kde::new().bandwidth(0.5).fit(samples(&rows, 1)).unwrap();
        model.estimates(samples(&[-(class as f64)], 1)).unwrap()[0]
    });
    let p = sigmoid(first.log_density - second.log_density);
    let variance = p * p * first.relative_variance + (1.0 - p).powi(2) * second.relative_variance;
    (p, (2.0 * p - 1.0) / variance.sqrt())
}

#[test]
fn the_posterior_converges_at_root_n_and_the_pi_value_exponentially() {
    for n_rows in [200, 1600, 12_800] {
        let verdicts: Vec<_> = (0..400).into_par_iter().map(|seed| verdict(n_rows, seed)).collect();
        let mean = |term: fn(&(f64, f64)) -> f64| verdicts.iter().map(term).sum::<f64>() / 400.0;
        let root = (n_rows as f64).sqrt();
        assert_near(mean(|v| (v.0 - sigmoid(0.4)).powi(2)).sqrt() * root, 0.48, 0.05);
        assert_near(mean(|v| v.1) / root, 0.2056, 0.01);
    }
}

#[test]
fn the_classifiers_pi_value_grows_decisive_while_its_posterior_does_not() {
    let doubt = |n_rows: usize| {
        let (values, labels) = blobs(n_rows, 1, 2, 1.0, 5);
        let method = Multiscale::new().shapes([ClassShape::Spherical]);
        let model = method.bandwidths([0.5 / 1.25_f64.sqrt()]).fit(samples(&values, 1), &labels);
        let maps = model.unwrap().maps(&[0.0], 1, 0).unwrap();
        assert_near(maps.shapes[0].posterior[0], sigmoid(-0.4), 2.0 / (n_rows as f64).sqrt());
        -maps.shapes[0].pi_value[0].ln() / n_rows as f64
    };
    assert_near(doubt(12_800), 0.0215, 0.006);
}

#[test]
fn wide_windows_decide_by_priors_and_then_by_mean_squared_distance() {
    const WIDTH: usize = 3;
    let first = normal(200 * WIDTH, 1);
    let second = Vec::from_iter(normal(200 * WIDTH, 2).iter().map(|value| 1.5 * value + 1.0));
    let queries = normal(500 * WIDTH, 3);
    let logs = |rows: &[f64], h: f64| {
        let model = Kde::new().bandwidth(h).double_precision(true).fit(samples(rows, WIDTH));
        model.unwrap().log_density(samples(&queries, WIDTH)).unwrap()
    };
    let mean_square = |rows: &[f64], z: &[f64]| -> f64 {
        rows.iter().zip(z.iter().cycle()).map(|(x, z)| (x - z).powi(2)).sum()
    };
    for widening in [1.0_f64, 1.3] {
        let (first_logs, second_logs) = (logs(&first, 1e4), logs(&second, 1e4 * widening));
        let first_wins = |prior_ratio: f64| {
            Vec::from_iter(
                first_logs.iter().zip(&second_logs).map(|(a, b)| *a > b + prior_ratio.ln()),
            )
        };
        let balance = widening.powi(WIDTH as i32);
        assert!(!first_wins(balance * 1.01).contains(&true));
        assert!(!first_wins(balance / 1.01).contains(&false));
        let nearer =
            |z: &[f64]| widening.powi(2) * mean_square(&first, z) < mean_square(&second, z);
        let expected = Vec::from_iter(queries.chunks(WIDTH).map(nearer));
        assert!(expected.contains(&true) && expected.contains(&false));
        assert_eq!(first_wins(balance), expected);
    }
}

#[test]
fn the_wide_boundary_is_not_the_midpoint_of_the_means() {
    let x = samples(&[0.0, 1.0, 2.0, 3.0, 4.0, 6.0, 7.0, 9.0], 1);
    let model = NadarayaWatson::new().bandwidth(1000.0).fit(x, &labels(&[0, 0, 0, 0, 1, 1, 1, 1]));
    assert_eq!(model.unwrap().predict(samples(&[4.1999, 4.2001], 1)).unwrap(), [0, 1]);
}

#[test]
fn the_error_of_wide_cells_is_a_prior() {
    let (values, labels) = blobs(100, 2, 2, 3.0, 6);
    let method = Multiscale::new().shapes([ClassShape::Spherical]).priors([0.3, 0.7]);
    let model = method.bandwidths([200.0, 100.0]).fit(samples(&values, 2), &labels).unwrap();
    // Only where the second window has four times the volume does the first class win.
    let maps = model.maps(&[0.0, 0.0], 0, 1).unwrap();
    assert_all_near(&maps.shapes[0].error, &[0.3, 0.3, 0.7, 0.3], 1e-12);
    assert_eq!(model.uninformative_pairs(), [(0, 1)]);
}
