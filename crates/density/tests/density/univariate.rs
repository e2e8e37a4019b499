use etalon_density::{Bandwidth, Kde, Univariate};
use etalon_metrics::simd::for_each_level;

use super::*;

fn law(kde: Kde, values: &[f64]) -> Univariate {
    kde.fit(samples(values, 1)).unwrap().univariate().unwrap()
}

fn skewed(len: usize, seed: u64) -> Vec<f64> {
    normal(len, seed).iter().map(|value| (value / 2.0).exp()).collect()
}

#[test]
fn the_rule_of_thumb_matches_a_worked_example() {
    let values = [2.0, 4.0, 5.0, 5.0, 6.0, 7.0, 8.0, 11.0];
    let plain = Univariate::gaussian(&values, Bandwidth::RuleOfThumb).unwrap();
    let weighted = law(Kde::new().bandwidth(Bandwidth::RuleOfThumb).weights([3.0; 8]), &values);
    let mirrored = Univariate::gaussian(&values.map(|v| 6.0 - v), Bandwidth::RuleOfThumb).unwrap();
    assert_near(mirrored.bandwidth(), 1.1077958, 1e-7);
    for law in [plain, weighted] {
        let found = [law.bandwidth(), law.grid_mode(256), law.cdf(1.0)];
        assert_all_near(&found, &[1.1077958, 5.2823529, 0.0233796], 1e-7);
        assert_near(law.cdf(found[1]), 0.4253, 1e-4);
    }
}

#[test]
fn the_distribution_function_integrates_the_density_and_describes_the_draws() {
    for window in WINDOWS {
        let kde = Kde::new().window(window).bandwidth(0.8).weights([1.0, 3.0, 2.0]);
        let model = kde.fit(samples(&[0.0, 1.0, 2.5], 1)).unwrap();
        let (law, draws) = (model.univariate().unwrap(), model.sample(40_000, 2).unwrap());
        let draws = draws.view().values(&mut Vec::new()).to_vec();
        for t in [-0.5, 0.4, 1.3, 3.0] {
            let density = |step: i32| law.density(t - (f64::from(step) + 0.5) * 1e-3);
            assert_near(law.cdf(t), (0..15_000).map(density).sum::<f64>() * 1e-3, 1e-6);
            assert_near(law.cdf(t), draws.iter().filter(|&&v| v <= t).count() as f64 / 4e4, 0.01);
            assert_near(law.log_density(t), model.log_density(samples(&[t], 1)).unwrap()[0], 1e-12);
        }
        assert_eq!([law.cdf(f64::NEG_INFINITY), law.density(f64::INFINITY)], [0.0, 0.0]);
        assert_near(law.cdf(f64::INFINITY), 1.0, 1e-15);
    }
}

#[test]
fn the_far_tail_keeps_its_relative_accuracy() {
    let law = Univariate::gaussian(&[0.0, 0.0, 100.0, 100.0], 1.0.into()).unwrap();
    assert_near(law.cdf(-20.0) / (2.7536241186e-89 / 2.0), 1.0, 1e-8);
}

#[test]
fn the_grid_keeps_its_error_bound() {
    let grids = [(-1.0, 6.0, 200), (0.9, 1.1, 50), (0.0, 300.0, 40), (1.0, 1.0 + 1e-9, 3)];
    for_each_level(|_| {
        for window in WINDOWS {
            for (values, h) in [(skewed(1500, 1), 0.13), (vec![1.0137; 500], 0.31)] {
                let law = law(Kde::new().window(window).bandwidth(h), &values);
                for (low, high, n_points) in grids {
                    let grid = law.grid(low, high, n_points).unwrap();
                    let exact = Vec::from_iter(grid.points.iter().map(|&t| law.density(t)));
                    assert_eq!((grid.points[0], grid.points[n_points - 1]), (low, high));
                    assert_all_near(&grid.densities, &exact, grid.error_bound);
                    assert!(window != Window::Gaussian || grid.error_bound < 2e-3);
                }
            }
        }
    })
    .unwrap();
}

#[test]
fn modes_match_brute_force() {
    for (seed, window) in (0..20).zip(WINDOWS.into_iter().cycle()) {
        let values = skewed(20 + 15 * seed as usize, seed);
        let law = law(Kde::new().window(window), &values);
        let low = values.iter().copied().fold(f64::MAX, f64::min);
        let high = values.iter().copied().fold(0.0, f64::max);
        let highest = |n: i32| {
            let point = |i: i32| low + f64::from(i) * (high - low) / f64::from(n - 1);
            (0..n).map(|i| law.density(point(i))).fold(0.0, f64::max)
        };
        assert_near(law.density(law.grid_mode(256)), highest(256), 1e-12);
        let slack = if window == Window::Uniform { 0.95 } else { 1.0 - 1e-4 };
        assert!(law.density(law.mode()) >= highest(3000) * slack, "{window:?} {seed}");
    }
}

#[test]
fn the_mode_ignores_outliers() {
    let law = Univariate::gaussian(&[-1e15, 0.0, 0.7, 1e12], 1.0.into()).unwrap();
    assert_near(law.mode(), 0.35, 1e-6);
    let point = Univariate::gaussian(&[4.0; 3], Bandwidth::Scott).unwrap();
    assert_eq!([point.mode(), point.grid_mode(0)], [4.0, 4.0]);
}

#[test]
fn bad_input_is_refused() {
    assert_refused(Univariate::gaussian(&[], Bandwidth::Scott), "no training rows");
    assert_refused(Univariate::gaussian(&[f64::NAN], Bandwidth::Scott), "finite");
    assert_refused(Univariate::gaussian(&[-1e308, 1e308], Bandwidth::Scott), "too wide");
    let law = Univariate::gaussian(&[0.0, 1.0], Bandwidth::LeaveOneOut).unwrap();
    assert_near(law.bandwidth(), 1.0, 0.011);
    assert_refused(law.grid(1.0, 1.0, 10), "length of the grid");
    assert_refused(law.grid(0.0, 1.0, 1), "number of points");
}
