//! Fitting one recipe: a method, on a view of the features, on as many rows as it can afford.

use etalon_confidence::{Evaluation, Promises};
use etalon_core::{Error, Folds, Groups, Labels, OwnedSamples, Result, Scores, Table, sample_rows};
use etalon_kernel_learning::{Grid, Ridge};

use crate::input::Input;
use crate::member::{Member, Rows};
use crate::methods::{Job, Tuned};
use crate::{Auto, Method, Trial};

/// A sample takes this many rows of each class before any others, so that none is left out.
pub(crate) const FEWEST_PER_CLASS: usize = 10;

#[derive(Clone)]
pub(crate) struct Recipe {
    /// The method, and whatever is fixed.
    pub(crate) auto: Auto,
    pub(crate) grid: Grid,
    pub(crate) input: Input,
    /// How the input differs from the encoded features, in words.
    pub(crate) view: &'static str,
    /// If not 0, each feature also gets a weight, learned from a sample of this many rows.
    pub(crate) rows_for_weights: usize,
    /// Beyond this many rows, the method is fitted on a sample and scores the rest as new.
    pub(crate) most_rows: usize,
}

/// A fitted recipe, with probabilities that are honest about all that it chose.
pub(crate) struct Candidate {
    /// What gives the same choices again.
    pub(crate) recipe: Recipe,
    pub(crate) member: Member,
    pub(crate) held_out: Scores,
    pub(crate) promises: Promises,
    pub(crate) trial: Trial,
    pub(crate) notes: Vec<String>,
}

/// Some of a job's rows.
pub(crate) struct Subset {
    table: Table,
    x: OwnedSamples,
    labels: Labels,
    groups: Option<Groups>,
}

impl Subset {
    pub(crate) fn new(job: Job<'_>, rows: &[usize]) -> Self {
        let (table, x) = (job.rows.table.select(rows), job.rows.x.select(rows));
        Self {
            table,
            x,
            labels: job.labels.select(rows),
            groups: job.groups.map(|groups| groups.select(rows)),
        }
    }

    pub(crate) fn of<'a>(&'a self, job: Job<'a>) -> Job<'a> {
        let rows = Rows { table: &self.table, x: self.x.view() };
        Job { rows, labels: &self.labels, groups: self.groups.as_ref(), ..job }
    }
}

/// About `count` seeded rows among `rows`, ascending, with a few of every class.
pub(crate) fn sample(rows: &[usize], labels: &Labels, count: usize, seed: u64) -> Vec<usize> {
    let mut taken = vec![false; rows.len()];
    sample_rows(rows.len(), count, seed).into_iter().for_each(|at| taken[at] = true);
    for members in labels.select(rows).rows_by_class() {
        let lacking =
            FEWEST_PER_CLASS.saturating_sub(members.iter().filter(|&&at| taken[at]).count());
        let spare = Vec::from_iter(members.into_iter().filter(|&at| !taken[at]));
        sample_rows(spare.len(), lacking, seed).into_iter().for_each(|at| taken[spare[at]] = true);
    }
    rows.iter().zip(taken).filter(|(_, taken)| *taken).map(|(&row, _)| row).collect()
}

impl Recipe {
    pub(crate) fn new(auto: Auto) -> Self {
        Self {
            auto,
            grid: Grid::new(),
            input: Input::default(),
            view: "",
            rows_for_weights: 0,
            most_rows: usize::MAX,
        }
    }

    pub(crate) fn fit(&self, job: Job<'_>) -> Result<Candidate> {
        let (input, tuned) = match self.rows_for_weights {
            0 => (self.input.clone(), self.tune(job, &self.input)?),
            _ => self.tune_weighted(job)?,
        };
        let Tuned { description, machine, scores, chosen, fixed, notes } = tuned;
        let fitted = chosen
            .map_or_else(|| job.cross_fit().calibrate(&scores, job.labels, job.groups), Ok)?;
        let weighted = if self.rows_for_weights > 0 { ", learned feature weights" } else { "" };
        let description = format!("{description}{}{weighted}", self.view);
        let Evaluation { error, log_loss, .. } =
            Evaluation::new(&fitted.probabilities, job.labels, None)?;
        Ok(Candidate {
            recipe: Self { auto: fixed, grid: Grid::new(), ..self.clone() },
            trial: Trial {
                description: description.clone(),
                n_rows: error.rows(),
                error: error.rate(),
                log_loss,
            },
            member: Member { description, input, machine, calibration: fitted.calibration },
            held_out: fitted.probabilities,
            promises: fitted.promises,
            notes,
        })
    }

    fn tune(&self, job: Job<'_>, input: &Input) -> Result<Tuned> {
        let viewed = input.apply(job.rows.x)?;
        let rows = Rows { x: viewed.as_ref().map_or(job.rows.x, OwnedSamples::view), ..job.rows };
        let (job, n_rows) = (Job { auto: &self.auto, rows, ..job }, job.labels.n_rows());
        if n_rows <= self.most_rows {
            return job.tune(&self.grid);
        }
        let (inside, outside) = split(job, self.most_rows);
        let mut tuned = Subset::new(job, &inside).of(job).tune(&self.grid)?;
        let rest = Subset::new(job, &outside);
        let parts = [
            (&inside[..], &tuned.scores),
            (&outside[..], &tuned.machine.scores(rest.of(job).rows)?),
        ];
        tuned.scores = merge(&parts, job.labels)?;
        tuned.description += &format!(", on a sample of {} rows", inside.len());
        Ok(Tuned { chosen: None, ..tuned })
    }

    /// Weights have seen their rows' labels. So each half of the rows is scored under weights
    /// from the other half.
    fn tune_weighted(&self, job: Job<'_>) -> Result<(Input, Tuned)> {
        let (seed, count) = (self.auto.seed, self.rows_for_weights);
        let halves = Vec::from_iter(
            Folds::new(job.labels, job.groups, 2, seed)?.iter().map(|fold| fold.held_out),
        );
        let learn = |rows: &[usize]| -> Result<Input> {
            let rows = sample(rows, job.labels, count, seed);
            let x = job.rows.x.select(&rows);
            let x = self.input.apply(x.view())?.unwrap_or(x);
            let ridge =
                Ridge::new().feature_rounds(2).seed(seed).progress(self.auto.progress.clone());
            let model = self
                .auto
                .c
                .filter(|_| self.auto.method == Method::Ridge)
                .into_iter()
                .fold(ridge, Ridge::c)
                .class_weights(self.auto.class_weights.clone())
                .fit(x.view(), &job.labels.select(&rows))?;
            Ok(self
                .input
                .scaled(model.expansion().feature_scales().ok_or(Error::Empty("feature weights"))?))
        };
        let first_input = learn(&halves[0])?;
        let first = self.tune(job, &first_input)?;
        let again = Self { auto: first.fixed.clone(), grid: Grid::new(), ..self.clone() };
        let second = again.tune(job, &learn(&halves[1])?)?.scores;
        let parts = [
            (&halves[0][..], &second.select(&halves[0])),
            (&halves[1][..], &first.scores.select(&halves[1])),
        ];
        let scores = merge(&parts, job.labels)?;
        // On few rows, weights from all of them are worth one more fit.
        let (input, tuned) = if job.is_heat || halves[0].len() >= count {
            (first_input, first)
        } else {
            let input = learn(&Vec::from_iter(0..job.labels.n_rows()))?;
            let tuned = again.tune(job, &input)?;
            (input, tuned)
        };
        Ok((input, Tuned { scores, chosen: None, ..tuned }))
    }
}

/// A sample of about `count` rows and the rest. Groups stay whole, unless too few would fit.
fn split(job: Job<'_>, count: usize) -> (Vec<usize>, Vec<usize>) {
    let all = Vec::from_iter(0..job.labels.n_rows());
    let mut inside = vec![false; all.len()];
    match job.groups {
        None => sample(&all, job.labels, count, job.auto.seed)
            .into_iter()
            .for_each(|row| inside[row] = true),
        Some(groups) => {
            let n_groups = (groups.n_groups() * count / all.len()).max(5);
            let by_group = groups.rows_by_group();
            let picked = sample_rows(groups.n_groups(), n_groups, job.auto.seed);
            picked
                .into_iter()
                .flat_map(|group| &by_group[group])
                .for_each(|&row| inside[row] = true);
        }
    }
    all.into_iter().partition(|&row| inside[row])
}

/// Puts the scores of each part at its rows.
fn merge(parts: &[(&[usize], &Scores)], labels: &Labels) -> Result<Scores> {
    let n_classes = labels.n_classes();
    let mut values = vec![0.0; labels.n_rows() * n_classes];
    for (&row, scores) in parts.iter().flat_map(|(rows, scores)| rows.iter().zip(scores.rows())) {
        values[row * n_classes..][..n_classes].copy_from_slice(scores);
    }
    Scores::from_rows(values, n_classes)
}
