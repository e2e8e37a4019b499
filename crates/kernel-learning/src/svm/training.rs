//! Splitting the classes into two-sided problems, and sharing those out among the threads.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use etalon_confidence::class_pairs;
use etalon_core::{Copies, Error, Folds, Labels, Result, RowKey, Samples};
use rayon::prelude::*;

use super::Svm;
use crate::decision::Decision;
use crate::dual::{Limits, Solver, State, boxes, whole_bytes};
use crate::gram::{Cache, Gram, Reuse};
use crate::{Convergence, Function, KernelClassifier, Multiclass};

pub(super) type Solution = (Function, Convergence);

/// Labelled rows, ready to be fitted at any C and γ.
pub(super) struct Training<'a> {
    pub(super) svm: Svm,
    pub(super) labels: Labels,
    pub(super) weights: Vec<f64>,
    pub(super) decision: Decision,
    /// Its rows are sorted by class, so that a pair's are two runs of memory.
    pub(super) gram: Gram<'a>,
    problems: Vec<Problem>,
    /// If rows repeat much, the first of each kind stands in the matrix for all that are listed here.
    copies: HashMap<usize, Vec<usize>>,
}

/// Positions in the matrix: those whose target is +1, and runs of all that take part.
struct Problem {
    positive: Range<usize>,
    runs: [Range<usize>; 2],
}

/// What is fitted: each C in each fold at each γ, in that order.
#[derive(Clone, Copy)]
pub(super) struct Plan<'a> {
    pub(super) gammas: &'a [f64],
    pub(super) folds: Option<&'a Folds>,
    pub(super) cs: &'a [f64],
}

impl Plan<'_> {
    fn n_folds(&self) -> usize {
        self.folds.map_or(1, Folds::n_folds)
    }
}

/// About the least that a fitted function takes.
const BYTES_PER_FUNCTION: usize = 256;

impl<'a> Training<'a> {
    /// Only the given `rows` take part.
    pub(super) fn new(
        svm: &Svm,
        x: Samples<'a>,
        labels: &Labels,
        gamma: f64,
        mut rows: Vec<usize>,
    ) -> Result<Self> {
        svm.check_loss()?;
        let (settings, n_classes) = (&svm.settings, labels.n_classes());
        let weights = settings.weights_with(labels, &svm.class_weights)?;
        let multiclass = if n_classes == 1 { Multiclass::OneAgainstRest } else { svm.multiclass };
        if multiclass.n_functions(n_classes) > settings.memory.max(1 << 30) / BYTES_PER_FUNCTION {
            let message =
                format!("{n_classes} classes make too many pairs; use one against the rest");
            return Err(Error::Data(message));
        }
        let mut copies = HashMap::new();
        let key = |at: usize| (RowKey::new(x, rows[at]), labels.ids()[rows[at]]);
        if let Some(found) = Copies::if_many(rows.len(), key) {
            let kinds = found
                .rows_by_kind()
                .into_iter()
                .map(|kind| Vec::from_iter(kind.iter().map(|&at| rows[at])));
            copies.extend(kinds.map(|kind| (kind[0], kind)));
            rows.retain(|row| copies.contains_key(row));
        }
        rows.sort_by_key(|&row| labels.ids()[row]);
        let start = |class: usize| rows.partition_point(|&row| labels.ids()[row] < class);
        let run = |class: usize| start(class)..start(class + 1);
        let problems = match multiclass {
            Multiclass::OneAgainstOne => class_pairs(n_classes)
                .map(|(a, b)| Problem { positive: run(a), runs: [run(a), run(b)] })
                .collect(),
            Multiclass::OneAgainstRest => (0..n_classes)
                .map(|class| Problem { positive: run(class), runs: [0..rows.len(), 0..0] })
                .collect(),
        };
        let gram = Gram::new(&settings.kernel, gamma, x, rows, settings.intercept)?;
        let decision = Decision::new(multiclass, labels, &weights);
        Ok(Self {
            svm: svm.clone(),
            labels: labels.clone(),
            weights,
            decision,
            gram,
            problems,
            copies,
        })
    }

    pub(super) fn fit(&self, gamma: f64, c: f64) -> Result<KernelClassifier> {
        let solved = self.solve("fitting", Plan { gammas: &[gamma], folds: None, cs: &[c] })?;
        let (functions, convergence) = solved.into_iter().flatten().unzip();
        let expansion = self.gram.expansion(gamma, functions)?;
        Ok(KernelClassifier { expansion, decision: self.decision.clone(), c: Some(c), convergence })
    }

    /// Each problem's solutions, in the order of the plan.
    pub(super) fn solve(&self, stage: &'static str, plan: Plan<'_>) -> Result<Vec<Vec<Solution>>> {
        let settings = &self.svm.settings;
        let limits = self.svm.solving.limits(self.gram.len(), &settings.progress)?;
        // Costly distances are computed once for all γ, at the price of fewer parallel jobs.
        let together = if self.gram.is_costly() { plan.gammas.len() } else { 1 };
        let jobs = Vec::from_iter(self.problems.iter().flat_map(|problem| {
            plan.gammas.chunks(together).map(move |gammas| (problem, Plan { gammas, ..plan }))
        }));
        let mut largest_first = Vec::from_iter(0..jobs.len());
        largest_first.sort_by_key(|&job| Reverse((jobs[job].0.positions().count(), job)));
        settings
            .progress
            .start(stage, self.problems.len() * plan.gammas.len() * plan.n_folds() * plan.cs.len());

        // A fixed number of workers, so that their caches add up to the budget.
        let needs = self.problems.iter().filter_map(|problem| {
            whole_bytes(&self.gram, problem.positions().count(), settings.memory)
        });
        let affordable = (settings.memory / needs.max().unwrap_or(0).max(1)).max(1);
        let (n_workers, next) =
            (rayon::current_num_threads().min(jobs.len()).min(affordable), AtomicUsize::new(0));
        let workers = (0..n_workers).into_par_iter().map(|_| {
            let (mut solver, mut cache) =
                (Solver::new(settings.memory), Cache::new(settings.memory / n_workers));
            let mut done = Vec::new();
            while let Some(&job) = largest_first.get(next.fetch_add(1, Relaxed)) {
                let (problem, plan) = jobs[job];
                done.push((job, self.solve_one(problem, plan, limits, &mut solver, &mut cache)?));
            }
            Ok(done)
        });
        // Even a lone worker runs in the pool, where handing work to the others costs least.
        let done = rayon::scope(|_| workers.collect::<Result<Vec<_>>>())?;
        let mut done = Vec::from_iter(done.into_iter().flatten());
        done.sort_by_key(|(job, _)| *job);
        let mut solutions = vec![Vec::new(); self.problems.len()];
        for (job, found) in done {
            solutions[job / (plan.gammas.len() / together)].extend(found);
        }
        Ok(solutions)
    }

    fn solve_one(
        &self,
        problem: &Problem,
        plan: Plan<'_>,
        limits: Limits<'_>,
        solver: &mut Solver,
        cache: &mut Cache,
    ) -> Result<Vec<Solution>> {
        let (loss, intercept) = (self.svm.solving.loss, self.svm.settings.intercept);
        let mut gram = self.gram.select(&Vec::from_iter(problem.positions()));
        let sign = |at: usize| if problem.positive.contains(&at) { 1.0 } else { -1.0 };
        let targets = Vec::from_iter(problem.positions().map(sign));
        let reuse = match (plan.gammas.len(), plan.n_folds() * plan.cs.len()) {
            (1, 1) => Reuse::OneProblem,
            (1, _) => Reuse::ManyProblems,
            _ => Reuse::ManyGammas,
        };
        cache.open(&gram, reuse);
        let mut solutions = Vec::new();
        for &gamma in plan.gammas {
            gram.set_gamma(gamma)?;
            cache.reshape(&gram);
            for fold in 0..plan.n_folds() {
                // A held-out row keeps its place, with no room to move.
                let held_out =
                    |row: usize| plan.folds.is_some_and(|folds| folds.ids()[row] == fold);
                let own = |&row: &usize| if held_out(row) { 0.0 } else { self.weights[row] };
                let weight = |row| {
                    self.copies.get(row).map_or_else(|| own(row), |all| all.iter().map(own).sum())
                };
                let rows =
                    Vec::from_iter(targets.iter().copied().zip(gram.rows().iter().map(weight)));
                // Each C starts from the last one's solution. Another fold's would be no faster,
                // and has seen the rows that this one holds out.
                let (mut last, only_side) = (None, only_side(&rows));
                for &c in plan.cs {
                    let variables = boxes(loss, &gram, c, rows.iter().copied())?;
                    solutions.push(match only_side {
                        Some(side) => (Function::constant(side), Convergence::TRIVIAL),
                        None => {
                            let state = State::restart(
                                &mut last,
                                loss.term(),
                                intercept,
                                variables,
                                &gram,
                                cache,
                            )?;
                            solver.solve(&gram, cache, state, limits)?
                        }
                    });
                    limits.progress.advance(1)?;
                }
            }
        }
        Ok(solutions)
    }
}

impl Problem {
    fn positions(&self) -> impl Iterator<Item = usize> {
        self.runs[0].clone().chain(self.runs[1].clone())
    }
}

/// Unless rows of both targets have weight: the target that has, or 0.
fn only_side(rows: &[(f64, f64)]) -> Option<f64> {
    let mut sides = rows.iter().filter(|(_, weight)| *weight > 0.0).map(|(target, _)| *target);
    let first = sides.next().unwrap_or(0.0);
    sides.all(|side| side == first).then_some(first)
}
