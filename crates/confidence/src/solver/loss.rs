//! The penalised log loss and its derivatives, summed in a fixed order.

use rayon::prelude::*;

use super::{OffsetPenalty, Problem, add_scaled, dot};
use crate::probabilities::{block_rows, softmax};

/// The loss around one point, to second order.
pub(super) struct Expansion<'a> {
    problem: &'a Problem<'a>,
    rows: &'a [usize],
    offset_penalty: OffsetPenalty,
    sums: Sums,
    blocks: Vec<Doubts>,
}

struct Sums {
    loss: f64,
    gradient: Vec<f64>,
    /// The Hessian's rows for the weights.
    by_weights: Vec<f64>,
    /// The diagonal of its block for the offsets.
    by_offsets: Vec<f64>,
}

/// What the rest of the offsets' block is made from: each doubtful row's probabilities, times the
/// root of its weight. The block is `diagonal` less the outer products of these.
#[derive(Default)]
struct Doubts {
    scaled: Vec<f32>,
    diagonal: Vec<f64>,
}

/// A row with less than this probability outside its own class is left out of that block, to which
/// it would add little but rounding.
const SURE: f64 = 1e-6;

impl Sums {
    fn zero(n_terms: usize, n_classes: usize) -> Self {
        let zeros = |count| vec![0.0; count];
        let width = n_terms + n_classes;
        let (by_weights, by_offsets) = (zeros(n_terms * width), zeros(n_classes));
        Self { loss: 0.0, gradient: zeros(width), by_weights, by_offsets }
    }

    fn add(mut self, other: Self) -> Self {
        self.loss += other.loss;
        add_scaled(&mut self.gradient, 1.0, &other.gradient);
        add_scaled(&mut self.by_weights, 1.0, &other.by_weights);
        add_scaled(&mut self.by_offsets, 1.0, &other.by_offsets);
        self
    }
}

impl<'a> Expansion<'a> {
    /// It says nothing until it is moved to a point.
    pub(super) fn new(problem: &'a Problem<'a>, rows: &'a [usize]) -> Self {
        let offset_penalty = OffsetPenalty::new(&problem.labels.select(rows).counts());
        let blocks = rows.chunks(block_rows(problem.terms.n_classes)).map(|_| Doubts::default());
        Self { problem, rows, offset_penalty, sums: Sums::zero(0, 0), blocks: blocks.collect() }
    }

    pub(super) fn move_to(&mut self, parameters: &[f64]) {
        let problem = self.problem;
        let (n_terms, n_classes) = (problem.terms.n_terms, problem.terms.n_classes);
        let blocks = self.rows.par_chunks(block_rows(n_classes)).zip(&mut self.blocks);
        let parts: Vec<Sums> =
            blocks.map(|(rows, doubts)| sum_rows(problem, rows, parameters, doubts)).collect();
        let mut sums = parts.into_iter().fold(Sums::zero(n_terms, n_classes), Sums::add);
        let (weights, offsets) = parameters.split_at(n_terms);
        sums.loss += problem.penalty.add(weights, &mut sums.gradient, &mut sums.by_weights);
        sums.loss += self.offset_penalty.add(offsets, &mut sums.gradient[n_terms..]);
        self.sums = sums;
    }

    pub(super) fn loss(&self) -> f64 {
        self.sums.loss
    }

    pub(super) fn gradient(&self) -> &[f64] {
        &self.sums.gradient
    }

    /// About the Hessian's diagonal, and positive.
    pub(super) fn diagonal(&self) -> Vec<f64> {
        let rows = self.sums.by_weights.chunks(self.sums.gradient.len());
        let of_weights = rows.enumerate().map(|(j, row)| row[j]);
        of_weights.chain(self.sums.by_offsets.iter().map(|d| d + OffsetPenalty::RIDGE)).collect()
    }

    pub(super) fn hessian_times(&self, direction: &[f64]) -> Vec<f64> {
        let n_terms = self.problem.terms.n_terms;
        let (weights, offsets) = direction.split_at(n_terms);
        let mut image = vec![0.0; direction.len()];
        for (j, row) in self.sums.by_weights.chunks(direction.len()).enumerate() {
            image[j] = dot(row, direction);
            add_scaled(&mut image[n_terms..], weights[j], &row[n_terms..]);
        }
        let blocks = self.blocks.par_iter().with_min_len(4);
        let parts: Vec<Vec<f64>> = blocks.map(|doubts| doubts.times(offsets)).collect();
        parts.iter().for_each(|part| add_scaled(&mut image[n_terms..], 1.0, part));
        self.offset_penalty.add(offsets, &mut image[n_terms..]);
        image
    }
}

impl Doubts {
    fn times(&self, offsets: &[f64]) -> Vec<f64> {
        let mut image: Vec<f64> = self.diagonal.iter().zip(offsets).map(|(d, v)| d * v).collect();
        for row in self.scaled.chunks_exact(offsets.len()) {
            add_scaled(&mut image, -dot(offsets, row), row);
        }
        image
    }
}

fn sum_rows(problem: &Problem<'_>, rows: &[usize], at: &[f64], doubts: &mut Doubts) -> Sums {
    let Problem { terms, labels, class_weights, .. } = problem;
    let (n_terms, n_classes) = (terms.n_terms, terms.n_classes);
    let mut sums = Sums::zero(n_terms, n_classes);
    let (mut p, mut tilted) = (vec![0.0; n_classes], vec![0.0; n_classes]);
    doubts.scaled.clear();
    doubts.diagonal = vec![0.0; n_classes];
    for &row in rows {
        let label = labels.ids()[row];
        let weight = class_weights[label];
        terms.write_logits(row, at, &mut p);
        let own = p[label];
        sums.loss += weight * (softmax(&mut p) - own);
        add_scaled(&mut sums.gradient[n_terms..], weight, &p);
        sums.gradient[n_terms + label] -= weight;
        for (j, term) in terms.row(row).enumerate() {
            let mean = dot(&p, term);
            sums.gradient[j] += weight * (mean - f64::from(term[label]));
            for ((tilted, p), &value) in tilted.iter_mut().zip(&p).zip(term) {
                *tilted = weight * p * (f64::from(value) - mean);
            }
            let hessian = &mut sums.by_weights[j * at.len()..][..at.len()];
            hessian.iter_mut().zip(terms.row(row)).for_each(|(h, other)| *h += dot(&tilted, other));
            add_scaled(&mut hessian[n_terms..], 1.0, &tilted);
        }
        tilted.iter_mut().zip(&p).for_each(|(spread, p)| *spread = p * (1.0 - p));
        add_scaled(&mut sums.by_offsets, weight, &tilted);
        if p[label] < 1.0 - SURE {
            add_scaled(&mut doubts.diagonal, weight, &p);
            let root = weight.sqrt();
            doubts.scaled.extend(p.iter().map(|p| (root * p) as f32));
        }
    }
    sums
}
