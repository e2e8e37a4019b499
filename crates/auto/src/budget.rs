//! How many rows each method can afford. Work is counted in multiplications, roughly.

use etalon_kernel_learning::Grid;

use crate::candidate::{Candidate, Recipe};
use crate::methods::Job;
use crate::{Auto, Effort, Method};

pub(crate) struct Budget {
    /// A multiple of the normal work.
    work: f64,
    n_rows: usize,
    n_features: f64,
    n_classes: f64,
    memory: usize,
    user: Auto,
}

impl Budget {
    pub(crate) fn new(job: Job<'_>) -> Self {
        let work = match job.auto.effort {
            Effort::Quick => 0.125,
            Effort::Normal => 1.0,
            Effort::Thorough => 16.0,
        };
        let (n_features, n_classes) =
            (job.rows.x.n_features() as f64, job.labels.n_classes() as f64);
        Self {
            work,
            n_rows: job.labels.n_rows(),
            n_features,
            n_classes,
            memory: job.memory,
            user: job.auto.clone(),
        }
    }

    /// The rows of the sample on which everything is tried.
    pub(crate) fn rows_to_try(&self) -> usize {
        ((1600.0 * self.work.cbrt()) as usize).max(4 * self.n_classes as usize)
    }

    /// Weights from half of fewer rows are noise, and those of many features and classes are dear.
    pub(crate) fn learns_weights(&self) -> bool {
        let rows = self.n_rows.min(self.rows_to_try()) as f64;
        let affordable = rows * rows * self.n_features * self.n_classes <= 4e10 * self.work;
        self.n_rows >= 200 && self.n_features >= 2.0 && affordable
    }

    /// The rows at which work of `per_pair` for each pair of them comes to `normal` work.
    fn rows_for(&self, normal: f64, per_pair: f64) -> usize {
        (normal * self.work / per_pair).sqrt() as usize
    }

    /// Its shapes take the cube of the features for each class, and its cells each pair of classes.
    pub(crate) fn density_rows(&self) -> usize {
        let shapes = self.n_classes * self.n_features.powi(3);
        if shapes > 4e6 * self.work || self.n_classes > 40.0 {
            0
        } else {
            self.rows_for(2e10, self.n_features + 35.0)
        }
    }

    fn exact_ridge_rows(&self) -> usize {
        ((7000.0 * self.work.cbrt()) as usize).min((self.memory / 3).isqrt())
    }

    /// The recipes for all rows, from the `finalists` and the `svm` of the sample. An exact ridge
    /// costs the cube of the rows, so on many rows the SVM takes its place.
    pub(crate) fn scale_up(
        &self,
        finalists: &[&Candidate],
        svm: Option<&Candidate>,
        rows_for_weights: usize,
    ) -> Vec<Recipe> {
        let is = |method| move |candidate: &&&Candidate| candidate.recipe.auto.method == method;
        let exact = self.n_rows <= self.exact_ridge_rows();
        let svm = svm.filter(|_| !exact || finalists.iter().any(|c| is(Method::Svm)(&c)));
        let mut recipes = Vec::from_iter(svm.map(|svm| self.svm(svm, rows_for_weights)));
        let svm_has_all = recipes.iter().any(|svm| svm.most_rows >= self.n_rows);
        let ridges = finalists.iter().filter(is(Method::Ridge)).map(|ridge| ridge.recipe.clone());
        if exact {
            recipes.extend(ridges.take(2));
        } else if !svm_has_all {
            let basis = (1500.0 * self.work.powf(0.25)) as usize;
            let on_basis = |mut ridge: Recipe| {
                ridge.auto.basis = Some(basis);
                Recipe { most_rows: (400_000.0 * self.work.sqrt()) as usize, ..ridge }
            };
            recipes.extend(ridges.take(1).map(on_basis));
        }
        for finalist in finalists {
            let recipe = Recipe {
                auto: Auto { method: finalist.recipe.auto.method, ..self.user.clone() },
                ..finalist.recipe.clone()
            };
            match recipe.auto.method {
                Method::Knn => recipes.push(Recipe {
                    rows_for_weights,
                    most_rows: self.rows_for(1e12, self.n_features),
                    ..recipe
                }),
                Method::Density if self.n_rows <= self.density_rows() => recipes.push(recipe),
                Method::LinearMetric => recipes.push(recipe),
                _ => {}
            }
        }
        recipes
    }

    /// More rows bear a narrower kernel and a larger C, so those are tried as far as work allows.
    fn svm(&self, tried: &Candidate, rows_for_weights: usize) -> Recipe {
        let support = tried.member.n_rows_held() as f64 / tried.trial.n_rows as f64;
        let per_pair =
            support.max(0.01) * (self.n_features + 30.0) / (self.n_classes / 4.0).max(1.0);
        let most_rows = self.rows_for(1e12, per_pair).min((64_000.0 * self.work.sqrt()) as usize);
        let around = |user: Option<f64>, tuned: Option<f64>, factors: &[f64]| match user {
            Some(fixed) => vec![fixed],
            None => factors.iter().map(|factor| factor * tuned.unwrap_or(1.0)).collect(),
        };
        let (user, tuned) = (&self.user, &tried.recipe.auto);
        let grid = Grid::new().gamma(around(user.gamma, tuned.gamma, &[1.0, 2.5])).c(around(
            user.c,
            tuned.c,
            &[1.0, 4.0],
        ));
        let grid = grid.max_rows(self.rows_for(6e9, per_pair).max(self.rows_to_try()));
        Recipe { grid, most_rows, rows_for_weights, ..tried.recipe.clone() }
    }
}
