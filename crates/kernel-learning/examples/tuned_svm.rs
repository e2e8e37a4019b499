//! Tunes an SVM on a ring around a disc, and prints probabilities along a radius.

use etalon_core::seeded_rng;
use etalon_kernel_learning::{Classifier, Grid, Labels, Result, Samples, Svm};
use rand::RngExt;

fn main() -> Result<()> {
    let mut rng = seeded_rng(0);
    let values: Vec<f64> = (0..4000).map(|_| rng.random_range(-1.0..1.0)).collect();
    let outside = values.chunks(2).map(|row| row[0].hypot(row[1]) > rng.random_range(0.6..0.8));
    let (labels, _) = Labels::encode(&Vec::from_iter(outside))?;

    let x = Samples::from_rows(&values, 2)?;
    let search = Svm::new().probability(true).search(x, &labels, None, &Grid::new())?;
    let (best, model) = (search.candidates()[search.best()], search.model());
    println!(
        "C = {}, gamma = {:.2}, {} support vectors",
        best.c,
        best.gamma,
        model.expansion().support().len()
    );

    for radius in [0.5, 0.65, 0.7, 0.75, 0.9] {
        let scores = model.scores(Samples::from_rows(&[radius, 0.0], 2)?)?;
        println!("P(outside | radius {radius}) = {:.3}", scores.row(0)[1].exp());
    }
    Ok(())
}
