//! How many rows each method can afford. Work is counted in multiplications, roughly.

use etalon_core::{Copies, RowKey};
use etalon_kernel_learning::Grid;

use crate::candidate::{Candidate, FEWEST_PER_CLASS, Recipe};
use crate::methods::{Job, MOST_PAIRED};
use crate::{Auto, Effort, Method};

/// Where classes overlap, the time of a fit grows faster than the square of the rows.
const MOST_SVM_ROWS: f64 = 64_000.0;

pub(crate) struct Budget {
    /// A multiple of the normal work.
    work: f64,
    n_rows: usize,
    /// The rows that differ in a feature or their class, if those are far fewer.
    n_kinds: usize,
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
        let key = |row| (RowKey::new(job.rows.x, row), job.labels.ids()[row]);
        let copies = Copies::if_many(job.labels.n_rows(), key);
        Self {
            work,
            n_kinds: copies.map_or(usize::MAX, |copies| copies.firsts.len()),
            n_rows: job.labels.n_rows(),
            n_features,
            n_classes,
            memory: job.memory,
            user: job.auto.clone(),
        }
    }

    /// The recipe for a method that the user has named: on all rows, unless that would take hours.
    pub(crate) fn alone(&self) -> Recipe {
        let mut recipe = Recipe::new(self.user.clone());
        let times = |rows: f64| (rows * self.work.sqrt()) as usize;
        match self.user.method {
            Method::Svm => {
                recipe.most_rows = self.svm_rows(usize::MAX);
                recipe.grid =
                    Grid::new().max_rows(times((1000.0 * self.n_classes).clamp(5000.0, 20_000.0)));
            }
            Method::Ridge if self.n_rows > 3 * self.exact_ridge_rows() => {
                recipe = self.on_basis(recipe)
            }
            // The rows that are not in the sample are scored against it, so both count.
            Method::Density => recipe.most_rows = (4e9 * self.work) as usize / self.n_rows,
            _ => {}
        }
        if self.user.method == Method::Svm && !self.affords_pairs() {
            recipe.grid =
                recipe.grid.c([self.user.c.unwrap_or(4.0)]).max_rows(self.rows_to_try() / 2);
        }
        recipe
    }

    /// An SVM takes the copies of a row as one.
    fn svm_rows(&self, affordable: usize) -> usize {
        let most = affordable.min((MOST_SVM_ROWS * self.work.sqrt()) as usize);
        if self.n_kinds <= most { usize::MAX } else { most }
    }

    pub(crate) fn affords_pairs(&self) -> bool {
        self.n_classes <= MOST_PAIRED as f64
    }

    fn on_basis(&self, mut ridge: Recipe) -> Recipe {
        let wanted = (1500.0 * self.work.powf(0.25)).max(6.0 * self.n_classes) as usize;
        ridge.auto.basis = Some(wanted.min((self.memory / 64).isqrt()).max(1));
        Recipe { most_rows: (400_000.0 * self.work.sqrt()) as usize, ..ridge }
    }

    /// The rows of the sample on which everything is tried.
    pub(crate) fn rows_to_try(&self) -> usize {
        ((1600.0 * self.work.cbrt()) as usize).max(FEWEST_PER_CLASS * self.n_classes as usize)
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

    /// Its shapes take the cube of the features for each class, and its cells each pair of classes,
    /// which does not pay if the classes are small.
    pub(crate) fn density_rows(&self) -> usize {
        let shapes = self.n_classes * self.n_features.powi(3);
        let rows_per_class = self.n_rows as f64 / self.n_classes;
        let most_classes = if rows_per_class < 40.0 { 12.0 } else { 40.0 };
        if shapes > 4e6 * self.work || self.n_classes > most_classes {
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
            // Weights double the work, so they stay only where they clearly helped.
            let weighed = |ridge: Recipe| Recipe {
                rows_for_weights: rows_for_weights.min(ridge.rows_for_weights),
                ..ridge
            };
            recipes.extend(ridges.take(1).map(|ridge| self.on_basis(weighed(ridge))));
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
        let most_rows = self.svm_rows(self.rows_for(1e12, per_pair));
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
