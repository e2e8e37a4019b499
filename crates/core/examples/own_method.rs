//! A method of your own: implement two traits, and held-out scores come with them.

use etalon_core::{Classifier, Labels, Learner, Result, Samples, Scores};

/// Scores a class by how near the first feature lies to the class's mean.
struct NearestMean;

#[derive(Debug)]
struct Means(Vec<f64>);

impl Learner for NearestMean {
    fn learn(&self, x: Samples<'_>, labels: &Labels) -> Result<Box<dyn Classifier>> {
        x.check_features(1)?;
        let mut scratch = Vec::new();
        let values = x.values(&mut scratch);
        let mean = |rows: &Vec<usize>| rows.iter().map(|&i| values[i] / rows.len() as f64).sum();
        Ok(Box::new(Means(labels.rows_by_class().iter().map(mean).collect())))
    }
}

impl Classifier for Means {
    fn n_features(&self) -> usize {
        1
    }

    fn n_classes(&self) -> usize {
        self.0.len()
    }

    fn scores(&self, x: Samples<'_>) -> Result<Scores> {
        x.check_features(1)?;
        let mut scratch = Vec::new();
        let nearness = |&value: &f64| self.0.iter().map(move |mean| -(value - mean).abs());
        Scores::from_rows(x.values(&mut scratch).iter().flat_map(nearness).collect(), self.0.len())
    }
}

fn main() -> Result<()> {
    let x = Samples::from_rows(&[0.0, 1.0, 2.0, 7.0, 6.0, 8.0, 9.0, 10.0], 1)?;
    let labels = Labels::new([0, 0, 0, 0, 1, 1, 1, 1], 2)?;
    let held_out = NearestMean.held_out(x, &labels, None)?;
    println!("{} of 8 held-out rows are wrong", labels.count_errors(&held_out.best())?);
    Ok(())
}
