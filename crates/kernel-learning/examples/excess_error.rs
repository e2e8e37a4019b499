//! The theory at work. On a law whose Bayes error is known, the excess error falls as the rows grow
//! in number, and stays under the bounds that the excess squared and absolute risks give.
//!
//! x is uniform on [0, 1], and P(class 1 | x) = 1/2 + 0.4 sin(4πx). λ follows a schedule.

use std::f64::consts::PI;

use etalon_core::seeded_rng;
use etalon_kernel_learning::bounds::{Excess, Schedule};
use etalon_kernel_learning::{Kernel, Loss, Result, Ridge, Samples, Svr};
use rand::RngExt;

const REPEATS: u32 = 20;
const GAMMA: f64 = 50.0;

fn probability(x: f64) -> f64 {
    0.5 + 0.4 * (4.0 * PI * x).sin()
}

/// The mean of `term(P(class 1 | x), f(x))` over an even grid of x.
fn integrate(grid: &[f64], fitted: &[f64], term: impl Fn(f64, f64) -> f64) -> f64 {
    grid.iter().zip(fitted).map(|(&x, &f)| term(probability(x), f)).sum::<f64>() / grid.len() as f64
}

fn main() -> Result<()> {
    let grid = Vec::from_iter((0..4000).map(|step| (f64::from(step) + 0.5) / 4000.0));
    let (points, schedule) = (Samples::from_rows(&grid, 1)?, Schedule::new(0.005, 0.5)?);
    let ridge =
        Ridge::new().kernel(Kernel::Gaussian).gamma(GAMMA).schedule(schedule).intercept(false);
    let median = Svr::new().loss(Loss::Absolute).gamma(GAMMA).schedule(schedule).intercept(false);
    let bayes = |p: f64| p.min(1.0 - p);
    let excess_error = |p: f64, f: f64| if f > 0.5 { 1.0 - p } else { p } - bayes(p);
    let excess_absolute = |p: f64, f: f64| p * (1.0 - f).abs() + (1.0 - p) * f.abs() - bayes(p);

    println!(
        "Bayes error {:.4}; means of {REPEATS} samples\n",
        integrate(&grid, &grid, |p, _| bayes(p))
    );
    println!(
        "| rows | squared loss: excess error | its bound | absolute loss: excess error | its bound |"
    );
    println!("|---|---|---|---|---|");
    let (mut rng, mut last) = (seeded_rng(0), [f64::INFINITY; 4]);
    for n_rows in [50, 200, 800, 3200] {
        let mut means = [0.0; 4];
        for _ in 0..REPEATS {
            let values: Vec<f64> = (0..n_rows).map(|_| rng.random()).collect();
            let y =
                Vec::from_iter(values.iter().map(|&x| f64::from(rng.random_bool(probability(x)))));
            let x = Samples::from_rows(&values, 1)?;
            let (mean, median) =
                (ridge.fit_regressor(x, &y)?.predict(points)?, median.fit(x, &y)?.predict(points)?);
            let figures = [
                integrate(&grid, &mean, excess_error),
                Excess::SquaredRisk(integrate(&grid, &mean, |p, f| (f - p).powi(2)))
                    .error_bound()?,
                integrate(&grid, &median, excess_error),
                Excess::AbsoluteRisk(integrate(&grid, &median, excess_absolute)).error_bound()?,
            ];
            assert!(figures[0] <= figures[1] && figures[2] <= figures[3], "a bound fails");
            means
                .iter_mut()
                .zip(figures)
                .for_each(|(mean, figure)| *mean += figure / f64::from(REPEATS));
        }
        println!(
            "| {n_rows} | {:.4} | {:.4} | {:.4} | {:.4} |",
            means[0], means[1], means[2], means[3]
        );
        assert!(means.iter().zip(last).all(|(mean, last)| *mean < last), "a figure does not fall");
        last = means;
    }
    Ok(())
}
