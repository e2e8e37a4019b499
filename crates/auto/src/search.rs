//! The automatic method: try everything on a sample, refit what helps on all rows, and blend.
//!
//! What is tried follows from the table's shape and the scores so far, never from a clock, so a
//! fit repeats exactly.

use etalon_confidence::{Blend, CrossBlended, Promises};
use etalon_core::{Error, OwnedSamples, Result, Scores};
use etalon_kernel_learning::{Grid, Kernel};
use etalon_table::{Encoding, Scale};

use crate::budget::Budget;
use crate::candidate::{Candidate, Recipe, Subset, sample};
use crate::input::Input;
use crate::member::{Member, logarithms};
use crate::methods::Job;
use crate::{Auto, Method, Trial};

/// With a smaller share of the sample's blend, a method is not refitted on all rows.
const LEAST_SHARE: f64 = 0.12;

const SMOOTH_C: f64 = 3.0;

pub(crate) struct Outcome {
    pub(crate) members: Vec<Member>,
    pub(crate) blend: Option<Blend>,
    pub(crate) held_out: Scores,
    pub(crate) promises: Promises,
    pub(crate) trials: Vec<Trial>,
    pub(crate) notes: Vec<String>,
}

/// Fits the job's method.
pub(crate) fn run(job: Job<'_>, encoding: &Encoding) -> Result<Outcome> {
    let mut field = Field::new(job);
    let (budget, n_rows) = (Budget::new(job), job.labels.n_rows());
    if job.auto.method != Method::Auto {
        field.candidates.push(budget.alone().fit(job)?);
        return field.finish();
    }
    let views = views(job, encoding)?;
    if n_rows <= budget.rows_to_try() * 5 / 4 {
        field.try_everything(&views, &budget)?;
        return field.finish();
    }
    let rows = sample(&Vec::from_iter(0..n_rows), job.labels, budget.rows_to_try(), job.auto.seed);
    let subset = Subset::new(job, &rows);
    let mut heats = Field::new(Job { is_heat: true, ..subset.of(job) });
    heats.try_everything(&views, &budget)?;
    for recipe in heats.finalists(&budget)? {
        field.enter(&recipe)?;
    }
    let mut outcome = field.finish()?;
    outcome.trials.extend(heats.candidates.into_iter().map(|candidate| candidate.trial));
    Ok(outcome)
}

/// The encoded features, and any other view that may suit them.
fn views(job: Job<'_>, encoding: &Encoding) -> Result<Vec<(Input, &'static str)>> {
    let (x, mut views) = (job.rows.x, vec![(Input::default(), "")]);
    // A fixed scaling, width or metric was meant for the features as they are encoded.
    if job.auto.scale != Scale::Auto || job.auto.gamma.is_some() || job.auto.metric.is_some() {
        return Ok(views);
    }
    match encoding.scale() {
        Scale::Common => views.push((Input::standardised(x)?, ", standardised")),
        _ => views.extend(
            encoding
                .common_scale_factors()
                .map(|by| (Input::default().scaled(&by), ", one common scale")),
        ),
    }
    views.extend(Input::tamed(x, job.auto.seed)?.map(|input| (input, ", skew tamed")));
    Ok(views)
}

/// The candidates that were fitted on one set of rows.
struct Field<'a> {
    job: Job<'a>,
    candidates: Vec<Candidate>,
    /// Why the first method that could not be fitted failed.
    failure: Option<Error>,
}

impl<'a> Field<'a> {
    fn new(job: Job<'a>) -> Self {
        Self { job, candidates: Vec::new(), failure: None }
    }

    /// A method that does not suit the data drops out; a parameter that does not is the user's.
    fn enter(&mut self, recipe: &Recipe) -> Result<()> {
        match recipe.fit(self.job) {
            Ok(candidate) => self.candidates.push(candidate),
            Err(
                error @ (Error::Cancelled | Error::Parameter { name: "k" | "c" | "gamma", .. }),
            ) => return Err(error),
            Err(error) => self.failure = self.failure.take().or(Some(error)),
        }
        Ok(())
    }

    fn best(&self, wanted: impl Fn(&Recipe) -> bool) -> Option<&Candidate> {
        let wanted = self.candidates.iter().filter(|candidate| wanted(&candidate.recipe));
        wanted.min_by(|a, b| a.trial.log_loss.total_cmp(&b.trial.log_loss))
    }

    fn try_everything(&mut self, views: &[(Input, &'static str)], budget: &Budget) -> Result<()> {
        let user = self.job.auto;
        let recipe = |method, (input, view): &(Input, &'static str)| Recipe {
            input: input.clone(),
            view,
            ..Recipe::new(Auto { method, ..user.clone() })
        };
        // One quick ridge on each view says which view the others get.
        for view in views {
            self.enter(&self.with_grid(
                recipe(Method::Ridge, view),
                Kernel::Laplace,
                &[1.0],
                &[50.0],
            )?)?;
        }
        // Where labels are noisy, a smoother fit is better.
        if let Some(best) = self.best(|_| user.c.is_none()).map(|best| best.recipe.clone()) {
            self.enter(&Recipe { auto: best.auto.c(SMOOTH_C), ..best })?;
        }
        let probe = self.best(|_| true).map(|best| best.recipe.clone());
        let view = &probe.as_ref().map_or(views[0].clone(), |best| (best.input.clone(), best.view));
        if let Some(probe) = probe.filter(|_| budget.learns_weights()) {
            self.enter(&Recipe { rows_for_weights: budget.rows_to_try(), ..probe })?;
        }
        if budget.affords_pairs() {
            let (factors, cs) = ([0.15, 0.5, 1.5, 4.5], [1.0, 4.0, 16.0, 128.0]);
            self.enter(&self.with_grid(
                recipe(Method::Svm, view),
                Kernel::Gaussian,
                &factors,
                &cs,
            )?)?;
        }
        if user.kernel.is_none() {
            self.enter(&self.with_grid(
                recipe(Method::Ridge, view),
                Kernel::Gaussian,
                &[0.5, 3.0],
                &[2.0],
            )?)?;
        }
        self.enter(&recipe(Method::Knn, view))?;
        if budget.density_rows() >= self.job.labels.n_rows() {
            self.enter(&recipe(Method::Density, view))?;
        }
        self.enter(&Recipe::new(Auto { method: Method::LinearMetric, ..user.clone() }))
    }

    /// Gives `recipe` a kernel, widths as multiples of its default γ, and values of C; each unless
    /// the user has fixed it.
    fn with_grid(
        &self,
        mut recipe: Recipe,
        kernel: Kernel,
        factors: &[f64],
        cs: &[f64],
    ) -> Result<Recipe> {
        let (user, viewed) = (self.job.auto, recipe.input.apply(self.job.rows.x)?);
        let kernel = recipe.auto.kernel.get_or_insert(kernel);
        let gamma =
            kernel.default_gamma(viewed.as_ref().map_or(self.job.rows.x, OwnedSamples::view))?;
        let gammas = Vec::from_iter(factors.iter().map(|factor| factor * gamma));
        recipe.grid = Grid::new().gamma(user.gamma.map_or(gammas, |fixed| vec![fixed]));
        recipe.grid = recipe.grid.c(user.c.map_or(cs.to_vec(), |fixed| vec![fixed]));
        Ok(recipe)
    }

    /// The recipes that are worth their cost on all rows.
    fn finalists(&self, budget: &Budget) -> Result<Vec<Recipe>> {
        let blend =
            Blend::fit_weighted(&self.scores()?, self.job.labels, &self.job.auto.class_weights)?;
        let total: f64 = blend.members().iter().map(|member| member.weight).sum();
        let mut helpful = Vec::from_iter(
            blend.members().iter().filter(|member| member.weight >= LEAST_SHARE * total),
        );
        helpful.sort_by(|a, b| b.weight.total_cmp(&a.weight));
        let best = self.best(|_| true).into_iter();
        let mut finalists: Vec<&Candidate> = Vec::new();
        for candidate in best.chain(helpful.iter().map(|member| &self.candidates[member.index])) {
            if !finalists.iter().any(|&taken| std::ptr::eq(taken, candidate)) {
                finalists.push(candidate);
            }
        }
        let loss = |weighted: bool| {
            let ridge = self
                .best(|r| r.auto.method == Method::Ridge && (r.rows_for_weights > 0) == weighted);
            ridge.map_or(f64::INFINITY, |ridge| ridge.trial.log_loss)
        };
        let rows_for_weights =
            if loss(true) < 0.97 * loss(false) { budget.rows_to_try() } else { 0 };
        let svm = self.best(|recipe| recipe.auto.method == Method::Svm);
        Ok(budget.scale_up(&finalists, svm, rows_for_weights))
    }

    fn scores(&self) -> Result<Vec<Scores>> {
        if self.candidates.is_empty() {
            return Err(self.failure.clone().unwrap_or(Error::Empty("methods that suit the data")));
        }
        self.candidates.iter().map(|candidate| logarithms(&candidate.held_out)).collect()
    }

    fn finish(mut self) -> Result<Outcome> {
        let trials = self.candidates.iter().map(|candidate| candidate.trial.clone()).collect();
        if self.candidates.len() == 1 {
            let Candidate { member, held_out, promises, notes, .. } = self.candidates.remove(0);
            return Ok(Outcome {
                members: vec![member],
                blend: None,
                held_out,
                promises,
                trials,
                notes,
            });
        }
        let CrossBlended { blend, probabilities, promises, .. } =
            self.job.cross_fit().blend(&self.scores()?, self.job.labels, self.job.groups)?;
        let (mut members, mut notes) = (Vec::new(), Vec::new());
        for (index, candidate) in self.candidates.into_iter().enumerate() {
            if blend.members().iter().any(|member| member.index == index) {
                members.push(candidate.member);
                notes.extend(candidate.notes);
            }
        }
        Ok(Outcome {
            members,
            blend: Some(blend),
            held_out: probabilities,
            promises,
            trials,
            notes,
        })
    }
}
