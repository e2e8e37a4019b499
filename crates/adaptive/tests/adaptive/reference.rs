//! Each method from its formulas, computed afresh from the stored rows for every answer.

use etalon_adaptive::{Entry, Memory, Origin};
use nalgebra::{DMatrix, DVector};

use super::*;

struct Row {
    x: DVector<f64>,
    entry: Entry,
    weight: f64,
    stretch: f64,
}

fn rows(memory: &Memory) -> Vec<Row> {
    let row = |(position, &entry): (usize, &Entry)| {
        let (guards, x) = (memory.guards(), Vec::from_iter(memory.rows().row(position)).into());
        match entry.origin {
            Origin::Admitted => {
                Row { x, entry, weight: guards.admitted_weight, stretch: guards.stretch }
            }
            _ => Row { x, entry, weight: 1.0, stretch: 1.0 },
        }
    };
    memory.entries().iter().enumerate().map(row).collect()
}

fn of(rows: &[Row], class: usize) -> impl Iterator<Item = &Row> {
    rows.iter().filter(move |row| row.entry.class == class)
}

fn greatest(values: impl IntoIterator<Item = f64>) -> f64 {
    values.into_iter().fold(f64::NEG_INFINITY, f64::max)
}

/// The weight, mean and scatter of a class.
fn moments(rows: &[Row], class: usize) -> (f64, DVector<f64>, DMatrix<f64>) {
    let weight = |row: &Row| row.weight * row.entry.trust;
    let total: f64 = of(rows, class).map(weight).sum();
    let mean = of(rows, class).map(|row| &row.x * weight(row)).sum::<DVector<f64>>() / total;
    let square = |row: &Row| (&row.x - &mean) * (&row.x - &mean).transpose() * weight(row);
    let scatter = of(rows, class).map(square).sum();
    (total, mean, scatter)
}

/// What is fixed at fitting, for three classes and default parameters.
pub(super) struct Reference {
    target: DMatrix<f64>,
    threshold: f64,
}

impl Reference {
    pub(super) fn new(fitted: &Stream) -> Self {
        let (rows, p) = (rows(fitted.memory()), fitted.memory().n_features());
        let freedom = rows.len() as f64 - 3.0;
        let pooled = (0..3).map(|class| moments(&rows, class).2).sum::<DMatrix<f64>>() / freedom;
        let q = p as f64 / (p as f64 + freedom);
        let sphere = DMatrix::identity(p, p) * pooled.trace() / p as f64;
        let column = |j| DVector::from_iterator(rows.len(), rows.iter().map(|row| row.x[j]));
        Self {
            target: pooled * (1.0 - q) + sphere * q,
            threshold: ((0..p).map(|j| column(j).variance()).sum::<f64>() / p as f64).sqrt() / 2.0,
        }
    }

    #[track_caller]
    pub(super) fn assert_agrees(&self, stream: &Stream, query: &[f64]) {
        let (rows, s) = (rows(stream.memory()), DVector::from_row_slice(query));
        let (scores, trust) = match stream.method() {
            Method::Bayes => self.bayes(&rows, &s),
            Method::Knn => knn(&rows, &s),
            Method::Etalons => etalons(&rows, &s),
            Method::Estimates => self.estimates(&rows, &s),
        };
        let answer = stream.classify(query).unwrap();
        assert_close(&answer.scores, &scores, 1e-9);
        assert_close(&[answer.trust], &[trust], 1e-9);
    }

    fn bayes(&self, rows: &[Row], s: &DVector<f64>) -> ([f64; 3], f64) {
        let p = s.len() as f64;
        let classes = [0, 1, 2].map(|class| {
            let (weight, mean, scatter) = moments(rows, class);
            let covariance = (&self.target * p + scatter) / (weight + p);
            let trusts = Vec::from_iter(of(rows, class).map(|row| row.entry.trust));
            let log_trust = (trusts.iter().sum::<f64>() / trusts.len() as f64).ln();
            let (lu, deviation) = (covariance.lu(), s - mean);
            let form = deviation.dot(&lu.solve(&deviation).unwrap());
            (log_trust - 0.5 * lu.determinant().ln() - 0.5 * form, form)
        });
        let scores = classes.map(|(score, _)| score);
        let best = greatest(scores);
        let far = classes.iter().any(|&(score, form)| score == best && form > 20.0 * (p + 4.0));
        (scores, if far { 0.0 } else { 1.0 / scores.iter().map(|g| (g - best).exp()).sum::<f64>() })
    }

    fn estimates(&self, rows: &[Row], s: &DVector<f64>) -> ([f64; 3], f64) {
        let (p, k) = (s.len(), s.len().min(5));
        let binomial = |m: usize| (0..k).map(|i| m.saturating_sub(i) as f64).product::<f64>();
        let vote = |row: &Row| {
            let matches = (0..p).filter(|&j| (s[j] - row.x[j]).abs() <= self.threshold);
            binomial(matches.count()) / binomial(p)
        };
        let mean = |value: &dyn Fn(&Row) -> f64| {
            [0, 1, 2].map(|class| {
                let weight: f64 = of(rows, class).map(|row| row.weight).sum();
                of(rows, class).map(|row| row.weight * value(row)).sum::<f64>() / weight
            })
        };
        let scores = mean(&|row| vote(row) * row.entry.trust);
        if scores == [0.0; 3] {
            return (best_by_class(rows, |row| -(&row.x - s).norm()), 0.0);
        }
        (scores, greatest(scores) / mean(&vote).iter().sum::<f64>())
    }
}

fn best_by_class(rows: &[Row], value: impl Fn(&Row) -> f64) -> [f64; 3] {
    [0, 1, 2].map(|class| greatest(of(rows, class).map(&value)))
}

fn knn(rows: &[Row], s: &DVector<f64>) -> ([f64; 3], f64) {
    let mut all = Vec::from_iter(rows.iter().map(|t| (t.stretch * (&t.x - s).norm(), t.entry)));
    all.sort_by(|a, b| a.0.total_cmp(&b.0).then(a.1.id.cmp(&b.1.id)));
    all.truncate(5);
    let weight = |e: f64| if all[0].0 == 0.0 { f64::from(e == 0.0) } else { e.powi(-4) };
    let total: f64 = all.iter().map(|&(e, _)| weight(e)).sum();
    let mut scores = [0.0; 3];
    all.iter().for_each(|&(e, entry)| scores[entry.class] += weight(e) * entry.trust / total);
    (scores, greatest(scores))
}

fn etalons(rows: &[Row], s: &DVector<f64>) -> ([f64; 3], f64) {
    let radius = |t: &Row| {
        let foreign = rows.iter().filter(|other| other.entry.class != t.entry.class);
        -greatest(foreign.map(|other| -other.x.metric_distance(&t.x))) / 2.0
    };
    // `max` also turns the 0 / 0 of a ball without radius into 0.
    let scores = best_by_class(rows, |t| (1.0 - (&t.x - s).norm() / radius(t)).max(0.0));
    if scores == [0.0; 3] {
        return (best_by_class(rows, |t| radius(t) - t.stretch * (&t.x - s).norm()), 0.0);
    }
    (scores, greatest(scores))
}
