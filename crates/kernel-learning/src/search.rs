//! What a search over C and γ tries, and what it finds.

use std::fmt;

use etalon_core::{Error, Labels, Result, Samples, Scores, sample_rows};

use crate::settings::Settings;
use crate::{Kernel, KernelClassifier};

/// The values that a search tries. What is not given here or fixed on the method itself gets the
/// method's default range, placed by the scale of the data.
#[derive(Debug, Clone, Default)]
pub struct Grid {
    cs: Option<Vec<f64>>,
    lambdas: Option<Vec<f64>>,
    gammas: Option<Vec<f64>>,
    max_rows: Option<usize>,
}

impl Grid {
    /// The default ranges.
    pub fn new() -> Self {
        Self::default()
    }

    /// The values of C.
    pub fn c(self, values: impl Into<Vec<f64>>) -> Self {
        Self { cs: Some(values.into()), lambdas: None, ..self }
    }

    /// In place of C, the values of λ for all the training rows.
    pub fn lambda(self, values: impl Into<Vec<f64>>) -> Self {
        Self { cs: None, lambdas: Some(values.into()), ..self }
    }

    /// The values of γ.
    pub fn gamma(self, values: impl Into<Vec<f64>>) -> Self {
        Self { gammas: Some(values.into()), ..self }
    }

    /// Candidates are compared on a seeded sample of at most this many rows: by default 20,000 for
    /// an SVM and 3,000 for ridge. The winner is then fitted and scored on all rows.
    pub fn max_rows(self, max_rows: usize) -> Self {
        Self { max_rows: Some(max_rows), ..self }
    }

    pub(crate) fn resolve(
        &self,
        settings: &Settings,
        x: Samples<'_>,
        defaults: &Ranges,
        seed: u64,
    ) -> Result<Points> {
        let (kernel, m) = (&settings.kernel, x.n_rows());
        let gamma = settings.checked_gamma(x)?;
        let times =
            |factors: &[f64], by: f64| Vec::from_iter(factors.iter().map(|factor| factor * by));
        let gammas = match &self.gammas {
            _ if !kernel.has_gamma() => vec![gamma],
            Some(gammas) => gammas.clone(),
            None if settings.gamma.is_some() => vec![gamma],
            None => times(defaults.gamma_factors, gamma),
        };
        let cs = match (&self.cs, &self.lambdas, settings.fixed_c(m)?) {
            (Some(cs), ..) => cs.clone(),
            (_, Some(lambdas), _) => {
                let lambdas = ascending("lambda", lambdas.clone())?;
                lambdas.iter().map(|lambda| 0.5 / (lambda * m as f64)).collect()
            }
            (.., Some(c)) => vec![c],
            // This C acts on rows of a typical length of 1, as those of the other kernels are.
            _ if matches!(kernel, Kernel::Linear) => {
                times(defaults.cs, Kernel::Gaussian.default_gamma(x)?)
            }
            _ => defaults.cs.to_vec(),
        };
        let (gammas, cs) = (ascending("gamma", gammas)?, ascending("c", cs)?);
        let max_rows = self.max_rows.unwrap_or(defaults.max_rows);
        if max_rows < 2 {
            return Err(Error::parameter("max_rows", "at least 2", max_rows));
        }
        let compared = if gammas.len() * cs.len() == 1 { m } else { max_rows };
        Ok(Points { gammas, cs, rows: sample_rows(m, compared, seed) })
    }
}

fn ascending(name: &'static str, mut values: Vec<f64>) -> Result<Vec<f64>> {
    values.iter().try_for_each(|&value| Error::check_positive(name, value))?;
    values.sort_by(f64::total_cmp);
    values.dedup();
    if values.is_empty() { Err(Error::Empty("values to search")) } else { Ok(values) }
}

/// A method's default grid.
pub(crate) struct Ranges {
    pub(crate) gamma_factors: &'static [f64],
    pub(crate) cs: &'static [f64],
    pub(crate) max_rows: usize,
}

/// The candidates are each of `cs` for each of `gammas` in turn, compared on `rows`.
pub(crate) struct Points {
    pub(crate) gammas: Vec<f64>,
    pub(crate) cs: Vec<f64>,
    pub(crate) rows: Vec<usize>,
}

/// One point of a grid.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Candidate {
    /// Its C. A ridge is 1 / (2C).
    pub c: f64,
    /// Its γ.
    pub gamma: f64,
    /// The weighted share of the compared rows that it gets wrong when they are held out, by the
    /// uncalibrated rule. The least of these is an optimistic ESTIMATE of the winner's error.
    pub error: f64,
}

/// How the candidates did.
#[derive(Debug)]
pub(crate) struct Comparison {
    pub(crate) rows: Vec<usize>,
    pub(crate) candidates: Vec<Candidate>,
    pub(crate) mistakes: Vec<bool>,
    pub(crate) best: usize,
}

impl Comparison {
    /// `predicted` has each candidate's held-out class for each compared row.
    pub(crate) fn new(
        points: &Points,
        predicted: &[Vec<usize>],
        labels: &Labels,
        weights: &[f64],
    ) -> Self {
        let (mut mistakes, mut wrong, mut total) = (Vec::new(), vec![0.0; predicted.len()], 0.0);
        for (at, &row) in points.rows.iter().enumerate() {
            total += weights[row];
            for (predicted, wrong) in predicted.iter().zip(&mut wrong) {
                let mistake = predicted[at] != labels.ids()[row];
                *wrong += if mistake { weights[row] } else { 0.0 };
                mistakes.push(mistake);
            }
        }
        let grid =
            points.gammas.iter().flat_map(|&gamma| points.cs.iter().map(move |&c| (gamma, c)));
        let candidates = Vec::from_iter(grid.zip(&wrong).map(|((gamma, c), wrong)| Candidate {
            c,
            gamma,
            error: wrong / f64::max(total, f64::MIN_POSITIVE),
        }));
        let best = (0..wrong.len()).min_by(|&a, &b| wrong[a].total_cmp(&wrong[b])).unwrap_or(0);
        Self { rows: points.rows.clone(), candidates, mistakes, best }
    }
}

type Scorer<'a> = dyn Fn(usize) -> Result<Scores> + Send + Sync + 'a;

/// The result of a search: every candidate's held-out record, and the best one fitted to all rows.
pub struct Search<'a> {
    pub(crate) comparison: Comparison,
    pub(crate) scorer: Box<Scorer<'a>>,
    pub(crate) held_out: Scores,
    pub(crate) model: KernelClassifier,
}

impl Search<'_> {
    /// The candidates, smoothest first: by γ, then by C.
    pub fn candidates(&self) -> &[Candidate] {
        &self.comparison.candidates
    }

    /// The position of the candidate with the least error, the first of equals.
    pub fn best(&self) -> usize {
        self.comparison.best
    }

    /// The training rows on which the candidates were compared, ascending.
    pub fn rows(&self) -> &[usize] {
        &self.comparison.rows
    }

    /// For each of [`Search::rows`] in turn, whether each candidate gets it wrong. With
    /// [`Search::scores`], this is what it takes to cross-fit the choice.
    pub fn mistakes(&self) -> &[bool] {
        &self.comparison.mistakes
    }

    /// A candidate's held-out scores for [`Search::rows`], on the scale of the model's scores.
    ///
    /// # Errors
    /// If there is no such candidate, or the work is cancelled.
    pub fn scores(&self, candidate: usize) -> Result<Scores> {
        if candidate >= self.candidates().len() {
            let range = format_args!("below {}", self.candidates().len());
            return Err(Error::parameter("the candidate", range, candidate));
        }
        if candidate == self.best() && self.rows().len() == self.held_out.n_rows() {
            return Ok(self.held_out.clone());
        }
        (self.scorer)(candidate)
    }

    /// The best candidate's held-out scores for all training rows, on the scale of the model's.
    pub fn held_out(&self) -> &Scores {
        &self.held_out
    }

    /// The best candidate, fitted to all training rows.
    pub fn model(&self) -> &KernelClassifier {
        &self.model
    }

    /// Keeps only the model.
    pub fn into_model(self) -> KernelClassifier {
        self.model
    }
}

impl fmt::Debug for Search<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Search");
        fields.field("candidates", &self.candidates()).field("best", &self.best());
        fields.finish_non_exhaustive()
    }
}
