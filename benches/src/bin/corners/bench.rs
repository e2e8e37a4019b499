//! The inputs that operations share, and their clock.

use std::hint::black_box;
use std::time::Instant;

use anyhow::Result;
use etalon_benches::data::{DataSet, Split};
use etalon_benches::shapes::Shape;
use etalon_core::{Labels, OwnedSamples, Samples, Scores, seeded_rng};
use rand::RngExt;

/// The queries of an operation that measures each against every training row.
pub(crate) const FEW: usize = 1000;
/// The rows of an operation that measures every pair of them.
const SOME: usize = 20_000;

pub(crate) struct Bench {
    pub(crate) all: Split,
    pub(crate) some: Split,
    pub(crate) test: Split,
    pub(crate) few: Split,
}

pub(crate) fn first(rows: &Split, most: usize) -> Split {
    rows.select(&Vec::from_iter(0..rows.labels.n_rows().min(most)))
}

impl Bench {
    pub(crate) fn new(shape: Shape) -> Result<Self> {
        let DataSet { train, test } = shape.draw()?;
        Ok(Self { some: first(&train, SOME), few: first(&test, FEW), all: train, test })
    }

    pub(crate) fn x(&self) -> Samples<'_> {
        self.all.x.view()
    }

    pub(crate) fn labels(&self) -> &Labels {
        &self.all.labels
    }

    /// Probabilities for all rows that favour the true class.
    pub(crate) fn probabilities(&self, seed: u64) -> Result<Scores> {
        let (mut rng, mut values) = (seeded_rng(seed), Vec::new());
        for &label in self.labels().ids() {
            let mut weight = |class| (4.0 * rng.random::<f64>() + f64::from(class == label)).exp();
            let weights = Vec::from_iter((0..self.labels().n_classes()).map(&mut weight));
            let total: f64 = weights.iter().sum();
            values.extend(weights.iter().map(|weight| weight / total));
        }
        Ok(Scores::from_rows(values, self.labels().n_classes())?)
    }
}

/// Prints the seconds that `job` takes.
pub(crate) fn time<T>(job: impl FnOnce() -> Result<T>) -> Result<()> {
    let start = Instant::now();
    black_box(job()?);
    println!("{}", start.elapsed().as_secs_f64());
    Ok(())
}

/// Whether each value is above 0.
pub(crate) fn answers(rows: &Split) -> Result<OwnedSamples> {
    let x = rows.x.view();
    let values =
        Vec::from_iter(x.values(&mut Vec::new()).iter().map(|&value| f64::from(value > 0.0)));
    Ok(OwnedSamples::from_rows(values, x.n_features())?)
}

pub(crate) fn two_classes(rows: &Split) -> Result<Labels> {
    Ok(Labels::new(Vec::from_iter(rows.labels.ids().iter().map(|class| class % 2)), 2)?)
}

/// A number to regress on for each row.
pub(crate) fn targets(rows: &Split) -> Vec<f64> {
    rows.labels.ids().iter().map(|&class| class as f64 / rows.labels.n_classes() as f64).collect()
}
