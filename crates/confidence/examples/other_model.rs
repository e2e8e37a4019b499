//! Probabilities and promises for a model from elsewhere: here, nearest class mean.

use etalon_confidence::{
    Basis, Calibration, Evaluation, Labels, Novelty, Promises, Result, Scores,
};
use etalon_core::seeded_rng;
use rand::RngExt;
use rand_distr::StandardNormal;

type Point = [f64; 2];

const CENTRES: [Point; 3] = [[0.0, 0.0], [3.0, 0.0], [1.5, 3.0]];

fn draw(n_rows: usize, spread: f64, seed: u64) -> Result<(Vec<Point>, Labels)> {
    let mut rng = seeded_rng(seed);
    let ids = Vec::from_iter((0..n_rows).map(|_| rng.random_range(0..CENTRES.len())));
    let mut near = |centre: f64| centre + spread * rng.sample::<f64, _>(StandardNormal);
    let points = ids.iter().map(|&id| CENTRES[id].map(&mut near)).collect();
    Ok((points, Labels::new(ids, CENTRES.len())?))
}

fn distance(a: &Point, b: &Point) -> f64 {
    (a[0] - b[0]).hypot(a[1] - b[1])
}

/// Any model will do that gives each row one score per class, higher for likelier.
struct NearestMean(Vec<Point>);

impl NearestMean {
    fn fit(points: &[Point], labels: &Labels) -> Self {
        let mean = |rows: &Vec<usize>| {
            [0, 1].map(|j| rows.iter().map(|&row| points[row][j]).sum::<f64>() / rows.len() as f64)
        };
        Self(labels.rows_by_class().iter().map(mean).collect())
    }

    fn scores(&self, points: &[Point]) -> Result<Scores> {
        let values = points.iter().flat_map(|p| self.0.iter().map(|m| -distance(p, m).powi(2)));
        Scores::from_rows(values.collect(), self.0.len())
    }
}

fn main() -> Result<()> {
    let (training, labels) = draw(300, 1.0, 1)?;
    let model = NearestMean::fit(&training, &labels);
    let nearest = |points: &[Point]| -> Vec<f64> {
        let to_training = |p| training.iter().map(|t| distance(p, t)).fold(f64::MAX, f64::min);
        points.iter().map(to_training).collect()
    };

    // An exact promise takes rows that neither the model nor its calibration has seen.
    let (points, labels) = draw(500, 1.0, 2)?;
    let calibration = Calibration::fit(&model.scores(&points)?, &labels)?;
    let predict = |points: &[Point]| calibration.probabilities(&model.scores(points)?);
    let (points, labels) = draw(3000, 1.0, 3)?;
    let promises = Promises::fit(&predict(&points)?, &labels, None, Basis::Exact)?;
    let novelty = Novelty::fit(&nearest(&points), None)?;

    for (name, spread) in [("like the training rows", 1.0), ("twice as spread out", 2.0)] {
        let (points, labels) = draw(5000, spread, 4)?;
        let probabilities = predict(&points)?;
        let error = Evaluation::new(&probabilities, &labels, None)?.error.rate();
        let shift = novelty.shift(&nearest(&points))?;
        println!("A batch {name}: error {error:.3}, AUC {:.2}, {:?}", shift.auc, shift.verdict);
        if shift.is_shifted() {
            println!("  no promise holds for it");
            continue;
        }
        let answers = promises.abstention(0.02)?.predict(&probabilities)?;
        let checked = answers.iter().zip(labels.ids());
        let wrong = checked.filter(|(answer, id)| answer.is_some_and(|class| class != **id));
        let answered = answers.iter().flatten().count();
        println!("  at most 2% error: {answered} rows answered, {} wrongly", wrong.count());
        let sets = promises.sets(0.95)?.predict(&probabilities)?;
        let (coverage, size) = (sets.coverage(&labels)?, sets.mean_size());
        println!("  95% sets: coverage {coverage:.3}, mean size {size:.2}");
    }
    Ok(())
}
