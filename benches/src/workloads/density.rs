//! Kernel densities and the multiscale classifier: fitting plus all queries.

use anyhow::{Result, ensure};
use etalon_core::{Classifier, seeded_rng};
use etalon_density::{Kde, Multiscale, Univariate, ladder};
use rand::RngExt;

use super::Workload;
use crate::data::Library;
use crate::peer::Inputs;
use crate::race::{Outcome, Race, within};

const BANDWIDTH: f64 = 0.5;

pub(super) fn workloads() -> Vec<Workload> {
    vec![
        Workload::new("density/one-bandwidth/letter", 3.0, one_bandwidth),
        // The rival is our own single bandwidth, and 33 may take five times as long.
        Workload::new("density/33-bandwidths/letter", 0.2, family),
        Workload::new("density/classifier/letter", 1.0, classifier),
        Workload::new("density/grid/1000000x1024", 2.0, |_| grid()),
    ]
}

fn one_bandwidth(data: &Library) -> Result<Outcome> {
    let set = data.load("letter")?;
    let (rows, queries) = (set.train.x.view(), set.test.x.view());
    let job = || Ok(Kde::new().bandwidth(BANDWIDTH).fit(rows)?.log_density(queries)?);
    let inputs = Inputs::of(&set)?.value("bandwidth", BANDWIDTH);
    Race::new(job, Ok).peers(&["density.numpy_blocks"], &inputs)?.run(within(1e-5))
}

fn family(data: &Library) -> Result<Outcome> {
    /// Where the ladder passes through `BANDWIDTH`.
    const RUNG: usize = 12;
    let set = data.load("letter")?;
    let (queries, bandwidths) = (set.test.x.view(), ladder(4.0, 33));
    let fit = || Kde::new().bandwidth(BANDWIDTH).fit(set.train.x.view());
    let race = Race::new(
        || Ok(fit()?.family(queries, &bandwidths)?),
        |all| Ok(all.chunks(bandwidths.len()).map(|row| row[RUNG].log_density).collect()),
    );
    race.rival("etalon, one bandwidth", || Ok(fit()?.log_density(queries)?), Ok).run(within(1e-5))
}

/// No peer has this classifier. The yardstick is a single density, so only our answer is checked.
fn classifier(data: &Library) -> Result<Outcome> {
    const MOST_ERROR: f64 = 0.031;
    let set = data.load("letter")?;
    let (train, test) = (&set.train, &set.test);
    let job =
        || Ok(Multiscale::new().fit(train.x.view(), &train.labels)?.predict(test.x.view())?);
    let error = |predicted: Vec<usize>| {
        Ok(vec![test.labels.count_errors(&predicted)? as f64 / predicted.len() as f64])
    };
    let inputs = Inputs::of(&set)?.value("bandwidth", BANDWIDTH);
    Race::new(job, error).peers(&["density.sklearn"], &inputs)?.run(|ours, _| {
        ensure!(ours[0] <= MOST_ERROR, "our error is {:.2}%", 100.0 * ours[0]);
        Ok(format!("our error is {:.2}%; the peer scores one density", 100.0 * ours[0]))
    })
}

fn grid() -> Result<Outcome> {
    const WIDTH: f64 = 0.05;
    let mut rng = seeded_rng(1);
    // Two bumps within (0, 7).
    let draw = |i: u32| f64::from(i % 3 / 2 * 3) + (0..4).map(|_| rng.random::<f64>()).sum::<f64>();
    let values = Vec::from_iter((0..1_000_000).map(draw));
    let job = || Ok(Univariate::gaussian(&values, WIDTH.into())?.grid(-0.5, 7.5, 1024)?);

    let (law, found) = (Univariate::gaussian(&values, WIDTH.into())?, job()?);
    let checked = found.points.iter().zip(&found.densities).step_by(16);
    let error = checked.map(|(&t, binned)| (law.density(t) - binned).abs()).fold(0.0, f64::max);
    let bound = found.error_bound;
    ensure!(error <= bound, "binning is off by {error:.1e}, beyond its bound of {bound:.1e}");

    let inputs = Inputs::new()?.floats("values", &values, &[values.len()])?;
    let inputs = inputs.floats("points", &found.points, &[1024])?.value("bandwidth", WIDTH);
    let race = Race::new(job, |grid| Ok(grid.densities)).peers(&["density.kdepy"], &inputs)?;
    race.run(|ours, theirs| {
        let nearness = within(2e-4)(ours, theirs)?;
        Ok(format!("{nearness}; ours within {error:.0e} of exact, bound {bound:.0e}"))
    })
}
