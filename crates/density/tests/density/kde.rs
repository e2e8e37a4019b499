use std::f64::consts::TAU;

use etalon_density::{Bandwidth, Estimate, Kde, KdeModel, Progress, Shape, ladder};
use etalon_metrics::simd::for_each_level;

use super::*;

const ROWS: [f64; 14] = [0., 0., 1., 2., 2., 1., 4., 3., 3., 1., 5., 0., 6., 2.];
const QUERIES: [f64; 4] = [3.0, 2.0, 0.5, 1.0];

fn fit(kde: Kde, values: &[f64], width: usize) -> KdeModel {
    kde.fit(samples(values, width)).unwrap()
}

fn log_density(model: &KdeModel, queries: &[f64]) -> Vec<f64> {
    model.log_density(samples(queries, model.n_features())).unwrap()
}

/// The Gaussian log density and its relative variance, term by term.
fn textbook(rows: &[f64], query: &[f64], h: f64) -> (f64, f64) {
    let square = |row: &[f64]| row.iter().zip(query).map(|(a, b)| ((a - b) / h).powi(2)).sum();
    let squares: Vec<f64> = rows.chunks(query.len()).map(square).collect();
    let (n, least) = (squares.len() as f64, squares.iter().copied().fold(f64::MAX, f64::min));
    let terms = squares.iter().map(|square| ((least - square) / 2.0).exp());
    let mean = terms.clone().sum::<f64>() / n;
    let variance = terms.map(|term| (term - mean).powi(2)).sum::<f64>() / (n - 1.0) / n;
    let log_volume = query.len() as f64 / 2.0 * (TAU * h * h).ln();
    (mean.ln() - least / 2.0 - log_volume, variance / (mean * mean))
}

#[track_caller]
fn assert_family(rows: &[f64], queries: &[f64], width: usize, bandwidths: &[f64]) {
    let model = fit(Kde::new().bandwidth(1.0), rows, width);
    let found = model.family(samples(queries, width), bandwidths).unwrap();
    assert_eq!(found.len(), queries.len() / width * bandwidths.len());
    for (query, found) in queries.chunks(width).zip(found.chunks(bandwidths.len())) {
        for (&h, found) in bandwidths.iter().zip(found) {
            let (log, variance) = textbook(rows, query, h);
            assert_near(found.log_density, log, 1e-5 * log.abs().max(1.0));
            assert_near(found.relative_variance, variance, 1e-4 * log.abs().max(1.0));
        }
    }
}

#[test]
fn the_default_is_scipys_gaussian_kde() {
    let plain = fit(Kde::new(), &ROWS, 2);
    assert_all_near(&log_density(&plain, &QUERIES), &[-3.337353613, -3.386709225], 1e-8);
    let weighted = fit(Kde::new().weights([1.0, 2.0, 3.0, 1.0, 0.5, 4.0, 1.0]), &ROWS, 2);
    assert_all_near(&log_density(&weighted, &QUERIES), &[-3.595649687, -3.429531184], 1e-8);
}

#[test]
fn every_window_matches_scikit_learn() {
    let expected = [
        [-4.064336955, -4.284325661],
        [-3.29006706, -3.423598452],
        [-3.312606789, -3.41543578],
        [-3.536927138, -3.82460921],
        [-4.479889922, -4.638050203],
    ];
    for (window, expected) in WINDOWS.into_iter().zip(expected) {
        let model = fit(Kde::new().window(window).bandwidth(2.5), &ROWS, 2);
        assert_all_near(&log_density(&model, &QUERIES), &expected, 1e-8);
    }
}

#[test]
fn families_match_the_textbook_at_every_level() {
    for_each_level(|_| {
        for (n_rows, width) in [(50, 2), (129, 1), (2100, 3), (1025, 40)] {
            let (rows, mut queries) = (normal(n_rows * width, 1), normal(13 * width, 2));
            queries.extend(&rows[..width]);
            for bandwidths in [ladder(4.0, 33), ladder(1.0, 11), vec![0.3], vec![0.1, 5.0, 0.7]] {
                assert_family(&rows, &queries, width, &bandwidths);
            }
        }
    })
    .unwrap();
}

#[test]
fn what_f32_cannot_resolve_is_redone_in_f64() {
    let mut rows = normal(400, 3);
    rows[300..].iter_mut().for_each(|value| *value += 1e8);
    assert_family(&rows, &[0.3, 1e8 + 0.3, 1e8 - 2.0, 1e40], 1, &ladder(1.0, 9));
    assert_family(&rows, &[0.3, rows[7]], 1, &[1e-25, 1e40]);
}

#[test]
fn the_models_own_log_density_has_a_small_absolute_error() {
    for (width, h) in [(2, 0.02), (8, 0.3), (40, 0.5), (40, 3.0)] {
        let rows = normal(1500 * width, 8);
        let queries = Vec::from_iter(normal(60 * width, 9).iter().map(|value| value.powi(3)));
        let expected = Vec::from_iter(queries.chunks(width).map(|z| textbook(&rows, z, h).0));
        let model = fit(Kde::new().bandwidth(h), &rows, width);
        assert_all_near(&log_density(&model, &queries), &expected, 1e-5);
    }
}

#[test]
fn estimates_do_not_depend_on_the_batch_or_the_threads() {
    let (model, queries) = (fit(Kde::new(), &normal(6000, 4), 3), normal(900, 5));
    let family = |queries: &[f64]| model.family(samples(queries, 3), &ladder(2.0, 20)).unwrap();
    let pool = rayon::ThreadPoolBuilder::new().num_threads(3).build().unwrap();
    let singly: Vec<Estimate> = queries.chunks(3).flat_map(family).collect();
    assert_eq!(pool.install(|| family(&queries)), singly);
}

#[test]
fn the_variance_is_that_of_repeated_samples() {
    let weights = Vec::from_iter((0..200).map(|row| f64::from(1 + row % 5 * 3)));
    for kde in [Kde::new(), Kde::new().window(Window::Triangular).weights(weights)] {
        let at_one = |seed: u64| {
            let model = fit(kde.clone().bandwidth(0.5), &normal(200, seed), 1);
            let found = model.estimates(samples(&[1.0], 1)).unwrap()[0];
            let density = found.log_density.exp();
            (density, found.relative_variance * density * density)
        };
        let (densities, claimed): (Vec<f64>, Vec<f64>) = (0..2000).map(at_one).unzip();
        let mean = densities.iter().sum::<f64>() / 2000.0;
        let actual: f64 = densities.iter().map(|density| (density - mean).powi(2)).sum();
        assert_near(claimed.iter().sum::<f64>() / actual, 1.0, 0.1);
    }
}

#[test]
fn a_whole_weight_is_a_repeated_row() {
    let weighted = fit(Kde::new().bandwidth(0.1).weights([2.0, 0.0, 1.0]), &[0.0, 50.0, 1.0], 1);
    let repeated = fit(Kde::new().bandwidth(0.1), &[0.0, 0.0, 1.0], 1);
    let queries = [0.5, 50.0];
    assert_all_near(&log_density(&weighted, &queries), &log_density(&repeated, &queries), 1e-9);
}

#[test]
fn far_queries_and_many_features_do_not_underflow() {
    let unit = |rows: &[f64], query: &[f64]| {
        log_density(&fit(Kde::new().bandwidth(1.0), rows, query.len()), query)[0]
    };
    assert_near(unit(&[0.0], &[50.0]), -1250.918939, 1e-6);
    assert_near(sigmoid(unit(&[0.01], &[50.0]) - unit(&[0.0], &[50.0])), 0.622448, 1e-6);
    let (origin, tenths) = ([0.0; 1000], [0.1; 1000]);
    assert_near(unit(&origin, &origin), -918.938533, 1e-6);
    assert_near(sigmoid(unit(&origin, &origin) - unit(&tenths, &origin)), 0.993307, 1e-6);
    assert_near(unit(&Vec::from_iter((0..100).map(f64::from)), &[300.0]), -20206.024109, 1e-6);
}

#[test]
fn automatic_bandwidths_follow_the_units() {
    use Bandwidth::*;
    for rule in [Scott, Silverman, RuleOfThumb, LeaveOneOut] {
        for shape in [Shape::Spherical, Shape::Diagonal, Shape::Full] {
            let scaled = |unit: f64| {
                let values = [0.0, 1.0, 2.0, 3.0, 4.0].map(|value| value * unit);
                let model = fit(Kde::new().bandwidth(rule).shape(shape), &values, 1);
                [model.bandwidth() / unit, log_density(&model, &[1.5 * unit])[0] + unit.ln()]
            };
            for unit in [1000.0, 1e300, 1e-300] {
                assert_all_near(&scaled(unit), &scaled(1.0), 1e-9);
            }
        }
    }
    let silverman = fit(Kde::new().bandwidth(Silverman), &[0.0, 1.0, 2.0, 3.0, 4.0], 1);
    assert_near(silverman.bandwidth(), 2.5_f64.sqrt() * 3.75_f64.powf(-0.2), 1e-12);
}

#[test]
fn a_diagonal_window_is_a_spherical_one_on_standardised_features() {
    let stretch =
        |values: &[f64]| Vec::from_iter(values.chunks(2).flat_map(|v| [v[0] * 1e6, v[1]]));
    let square = [0.0, 0.0, 0.0, 1.0, 1.0, 0.0, 1.0, 1.0, 3.0, 3.0];
    let round = fit(Kde::new().shape(Shape::Spherical), &square, 2);
    let stretched = fit(Kde::new().shape(Shape::Diagonal), &stretch(&square), 2);
    let expected = log_density(&round, &QUERIES)[0] - 1e6_f64.ln();
    assert_near(log_density(&stretched, &stretch(&QUERIES))[0], expected, 1e-9);
}

#[test]
fn degenerate_rows_get_a_proper_density() {
    let on_a_line = [0.0, 0.0, 1.0, 2.0, 2.0, 4.0];
    for rows in [&on_a_line[..], &[0.0, 1.0, 1.0, 1.0, 2.0, 1.0], &[1.0; 6], &[1.0; 2]] {
        let steps = (-100..=100).map(|step| f64::from(step) / 8.0);
        let grid = steps.clone().flat_map(|a| steps.clone().flat_map(move |b| [a, b]));
        let logs = log_density(&fit(Kde::new(), rows, 2), &Vec::from_iter(grid));
        assert_near(logs.iter().map(|log| log.exp()).sum::<f64>() / 64.0, 1.0, 1e-6);
    }
    let wide = normal(3 * 50, 6);
    assert!(log_density(&fit(Kde::new(), &wide, 50), &wide).iter().all(|log| log.is_finite()));
}

#[test]
fn repeated_values_and_single_rows_get_positive_bandwidths() {
    for rule in [Bandwidth::Scott, Bandwidth::RuleOfThumb] {
        let at =
            |rows: &[f64]| log_density(&fit(Kde::new().bandwidth(rule), rows, 1), &[3.0, 20.0]);
        let (a, b) = (at(&[3.0, 3.0, 3.0, 3.0, 3.0, 8.0]), at(&[20.0]));
        assert!(a[0] > b[0] && a[1] < b[1] && a[1].is_finite() && b[0].is_finite());
    }
}

#[test]
fn leave_one_out_finds_the_likeliest_bandwidth() {
    let mut values = normal(150, 7);
    values[..70].iter_mut().for_each(|value| *value += 1e4);
    for window in [Window::Gaussian, Window::Epanechnikov] {
        let likelihood = |h: f64| -> f64 {
            let kde = Kde::new().window(window).bandwidth(h).double_precision(true);
            let without =
                |i: usize| fit(kde.clone(), &[&values[..i], &values[i + 1..]].concat(), 1);
            (0..values.len()).map(|i| log_density(&without(i), &values[i..=i])[0]).sum()
        };
        let h = fit(Kde::new().window(window).bandwidth(Bandwidth::LeaveOneOut), &values, 1)
            .bandwidth();
        assert!([0.5, 0.95, 1.05, 2.0].iter().all(|by| likelihood(h * by) < likelihood(h)));
    }
}

#[test]
fn draws_have_the_covariance_of_the_rows_plus_the_windows() {
    let covariance = |values: &[f64]| {
        let mean = |term: &dyn Fn(&[f64]) -> f64| {
            values.chunks(2).map(term).sum::<f64>() / (values.len() / 2) as f64
        };
        [(0, 0), (0, 1), (1, 1)]
            .map(|(i, j)| mean(&|row| row[i] * row[j]) - mean(&|row| row[i]) * mean(&|row| row[j]))
    };
    let expected =
        covariance(&ROWS).map(|value| value * (1.0 + 7_f64.powf(-1.0 / 3.0) * 7.0 / 6.0));
    for window in WINDOWS {
        let draws = fit(Kde::new().window(window), &ROWS, 2).sample(200_000, 1).unwrap();
        assert_all_near(&covariance(draws.view().values(&mut Vec::new())), &expected, 0.05);
    }
}

#[test]
fn bad_input_is_refused() {
    let x = samples(&ROWS, 2);
    assert_refused(Kde::new().fit(samples(&[], 2)), "no training rows");
    assert_refused(Kde::new().bandwidth(0.0).fit(x), "bandwidth");
    assert_refused(Kde::new().weights([1.0]).fit(x), "row weights");
    assert_refused(Kde::new().weights([0.0; 7]).fit(x), "row weights");
    assert_refused(Kde::new().bandwidth(Bandwidth::RuleOfThumb).fit(x), "features");
    let search = Kde::new().bandwidth(Bandwidth::LeaveOneOut);
    assert_refused(search.fit(samples(&[1.0, 1.0, 2.0, 2.0], 1)), "duplicates");
    assert_refused(search.fit(samples(&[1.0], 1)), "2 different rows");
    let progress = Progress::new();
    progress.cancel();
    assert_refused(search.progress(progress).fit(x), "cancelled");
    let model = fit(Kde::new(), &ROWS, 2);
    assert_refused(model.log_density(samples(&[1.0], 1)), "features");
    assert_refused(model.family(x, &[]), "no bandwidths");
    assert_refused(model.family(x, &[f64::NAN]), "bandwidth");
    assert_refused(model.sample(usize::MAX, 0), "memory");
    assert!(log_density(&model, &[]).is_empty());
}
