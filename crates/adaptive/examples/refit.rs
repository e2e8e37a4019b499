//! Any batch classifier joins the procedure by being refitted every so many stored rows.

use etalon_adaptive::{
    Adaptive, Classifier, Entry, Labels, Learner, Memory, Result, Rule, Samples, Window,
};
use etalon_metrics::{Knn, Weights};

/// Suits a learner whose scores are shares that sum to 1, so that the highest can be the trust.
#[derive(Debug)]
struct Refit<L> {
    learner: L,
    every: usize,
    n_inserted: usize,
    /// A refit that failed is reported by the next answer.
    model: Result<Box<dyn Classifier>>,
}

fn fit(learner: &impl Learner, memory: &Memory) -> Result<Box<dyn Classifier>> {
    learner.learn(memory.samples().view(), &memory.labels())
}

impl<L: Learner + std::fmt::Debug> Rule for Refit<L> {
    fn score(&self, _: &Memory, row: &[f64], scores: &mut [f64]) -> Result<f64> {
        let model = self.model.as_ref().map_err(Clone::clone)?;
        scores.copy_from_slice(model.scores(Samples::from_rows(row, row.len())?)?.values());
        Ok(scores.iter().copied().fold(0.0, f64::max).min(1.0))
    }

    fn inserted(&mut self, memory: &Memory, _: &Entry, _: &[f64]) {
        self.n_inserted += 1;
        if self.n_inserted.is_multiple_of(self.every) {
            self.model = fit(&self.learner, memory);
        }
    }
}

fn main() -> Result<()> {
    let x = Samples::from_rows(&[0.0, 0.5, 1.0, 9.0, 9.5, 10.0], 1)?;
    let labels = Labels::new([0, 0, 0, 1, 1, 1], 2)?;
    let learner = Knn::new().k(3).weights(Weights::Distance);

    // A batch learner counts admitted rows in full, so here the window is the only guard.
    let adaptive = Adaptive::new().window(Window::Admitted(20));
    let mut stream = adaptive.fit_with(x, &labels, |memory| {
        Ok(Refit { model: Ok(fit(&learner, memory)?), learner, every: 5, n_inserted: 0 })
    })?;

    println!("before the stream, 6.5 is class {}", stream.classify(&[6.5])?.class);
    // Class 0 turns out to be a long band.
    for step in 1..=50 {
        stream.observe(&[1.0 + 0.1 * f64::from(step)])?;
    }
    let admitted = stream.counts().admitted;
    println!("after {admitted} admitted rows, it is class {}", stream.classify(&[6.5])?.class);
    Ok(())
}
