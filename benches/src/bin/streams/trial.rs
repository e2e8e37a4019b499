//! A few labelled rows, a stream and a test split, and the errors of a classifier on them.

use std::f64::consts::PI;

use anyhow::Result;
use etalon_adaptive::{Classifier, Rule, Stream};
use etalon_benches::data::{DataSet, Split};
use etalon_core::{Labels, OwnedSamples, seeded_rng};
use rand::RngExt;
use rand::seq::SliceRandom;
use rand_distr::StandardNormal;

const STREAM_ROWS: usize = 1500;

pub(crate) struct Trial {
    pub(crate) labelled: Split,
    pub(crate) stream: Split,
    pub(crate) test: Split,
}

/// The error in percent on the stream, and on the test split afterwards.
pub(crate) type Errors = [f64; 2];

impl Trial {
    /// Labels `per_class` training rows, or half of a smaller class, and streams the others.
    pub(crate) fn draw(set: &DataSet, per_class: usize, seed: u64) -> Self {
        let mut rng = seeded_rng(seed);
        let (mut labelled, mut stream) = (Vec::new(), Vec::new());
        for mut rows in set.train.labels.rows_by_class() {
            rows.shuffle(&mut rng);
            stream.extend(rows.split_off(per_class.min(rows.len().div_ceil(2))));
            labelled.extend(rows);
        }
        stream.shuffle(&mut rng);
        stream.truncate(STREAM_ROWS);
        let Split { x, labels } = &set.train;
        let select = |rows| Split { x: x.view().select(rows), labels: labels.select(rows) };
        Self { labelled: select(&labelled), stream: select(&stream), test: set.test.clone() }
    }

    /// Two normal classes that make half a turn about the origin while the stream runs.
    pub(crate) fn rotating(per_class: usize, seed: u64) -> Result<Self> {
        let mut rng = seeded_rng(seed);
        let mut split = |n_rows: usize, from: f64, to: f64| -> Result<Split> {
            let mut classes = Vec::from_iter((0..n_rows).map(|i| i % 2));
            classes.shuffle(&mut rng);
            let mut values = Vec::new();
            for (i, &class) in classes.iter().enumerate() {
                let angle = from + (to - from) * i as f64 / n_rows as f64 + PI * class as f64;
                for centre in [angle.cos(), angle.sin()] {
                    values.push(2.0 * centre + 0.8 * rng.sample::<f64, _>(StandardNormal));
                }
            }
            Ok(Split { x: OwnedSamples::from_rows(values, 2)?, labels: Labels::new(classes, 2)? })
        };
        Ok(Self {
            labelled: split(2 * per_class, 0.0, 0.0)?,
            stream: split(STREAM_ROWS, 0.0, PI)?,
            test: split(500, PI, PI)?,
        })
    }

    pub(crate) fn frozen(&self, model: &dyn Classifier) -> Result<Errors> {
        self.errors(&model.predict(self.stream.x.view())?, &model.predict(self.test.x.view())?)
    }

    pub(crate) fn adapt(&self, stream: &mut Stream<impl Rule>) -> Result<Errors> {
        let (x, mut scratch) = (self.stream.x.view(), Vec::new());
        let answers =
            (0..x.n_rows()).map(|i| Ok(stream.observe(x.row(i, &mut scratch))?.answer.class));
        let on_stream = answers.collect::<Result<Vec<_>>>()?;
        self.errors(&on_stream, &stream.predict(self.test.x.view())?)
    }

    pub(crate) fn errors(&self, on_stream: &[usize], on_test: &[usize]) -> Result<Errors> {
        let percent = |split: &Split, answers: &[usize]| -> Result<f64> {
            Ok(100.0 * split.labels.count_errors(answers)? as f64 / answers.len() as f64)
        };
        Ok([percent(&self.stream, on_stream)?, percent(&self.test, on_test)?])
    }
}
