//! A dual problem, with the point that the solver has reached.

use etalon_core::{Error, Result};

use super::term::{Slopes, Term, Variable};
use crate::expansion::Function;
use crate::gram::{Cache, Gram};
use crate::packed::PANEL;

/// How near a fit came to its optimum: a certificate that needs no reference solver.
///
/// The objectives are on LIBSVM's scale, C Σ loss + |f|² / 2. That is J / (2λ), where J is the
/// regularised risk. They are exact for the kernel values as they were rounded to `f32`.
#[derive(Debug, Clone, Copy, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct Convergence {
    /// The objective of the fitted function: the optimum is no larger.
    pub primal: f64,
    /// The dual objective: the optimum is no smaller.
    pub dual: f64,
    /// The steps taken.
    pub iterations: u64,
    /// Whether the tolerance was met. If not, the model is usable but not the optimum.
    pub converged: bool,
}

impl Convergence {
    pub(crate) const TRIVIAL: Self =
        Self { primal: 0.0, dual: 0.0, iterations: 0, converged: true };

    /// The duality gap: the fitted function's objective is within this of the best.
    pub fn gap(&self) -> f64 {
        (self.primal - self.dual).max(0.0)
    }
}

/// Maximise t'α + Σ h(αᵢ) − α'Kα / 2 within the boxes, with Σ α = 0 if there is an intercept.
#[derive(Clone)]
pub(crate) struct State {
    pub(super) term: Term,
    pub(super) intercept: bool,
    pub(super) variables: Vec<Variable>,
    pub(super) alpha: Vec<f64>,
    /// t − Kα, padded to whole panels.
    pub(super) gradient: Vec<f64>,
    pub(super) slopes: Vec<Slopes>,
}

/// The dual's steepest slopes. At the optimum an intercept lies between them.
#[derive(Clone, Copy)]
pub(super) struct Extremes {
    /// The largest among the variables that can rise.
    pub(super) up: f64,
    /// The smallest among those that can fall.
    pub(super) down: f64,
}

impl State {
    /// Takes up a problem from where the `last` one with the same targets ended, or else from 0.
    pub(crate) fn restart<'a>(
        last: &'a mut Option<Self>,
        term: Term,
        intercept: bool,
        variables: Vec<Variable>,
        gram: &Gram<'_>,
        cache: &mut Cache,
    ) -> Result<&'a mut Self> {
        match last {
            Some(state) => state.change_boxes(gram, cache, variables).map(|()| state),
            None => Ok(last.insert(Self::new(term, intercept, variables))),
        }
    }

    fn new(term: Term, intercept: bool, variables: Vec<Variable>) -> Self {
        let mut gradient = Vec::from_iter(variables.iter().map(|variable| variable.target));
        gradient.resize(variables.len().next_multiple_of(PANEL), 0.0);
        let slopes = variables.iter().map(|&variable| term.slopes(variable, 0.0)).collect();
        Self { term, intercept, alpha: vec![0.0; variables.len()], variables, gradient, slopes }
    }

    /// The problem in the variables at `set`, with the others held where they are.
    pub(super) fn select(&self, set: &[usize]) -> Self {
        fn pick<T: Copy>(values: &[T], set: &[usize]) -> Vec<T> {
            set.iter().map(|&at| values[at]).collect()
        }
        let mut gradient = pick(&self.gradient, set);
        gradient.resize(set.len().next_multiple_of(PANEL), 0.0);
        let (variables, alpha) = (pick(&self.variables, set), pick(&self.alpha, set));
        Self { variables, alpha, gradient, slopes: pick(&self.slopes, set), ..*self }
    }

    /// Gives variables new values, and returns how many of them changed.
    pub(super) fn assign(
        &mut self,
        gram: &Gram<'_>,
        cache: &mut Cache,
        values: impl Iterator<Item = (usize, f64)>,
    ) -> Result<usize> {
        let mut steps = Vec::new();
        for (at, alpha) in values {
            if alpha != self.alpha[at] {
                steps.push((at, alpha - self.alpha[at]));
                self.alpha[at] = alpha;
                self.slopes[at] = self.term.slopes(self.variables[at], alpha);
            }
        }
        if !steps.is_empty() {
            cache.subtract(gram, &steps, &mut self.gradient)?;
        }
        Ok(steps.len())
    }

    /// Moves α into new boxes, keeping its sum.
    fn change_boxes(
        &mut self,
        gram: &Gram<'_>,
        cache: &mut Cache,
        variables: Vec<Variable>,
    ) -> Result<()> {
        let inside =
            |(alpha, variable): (&f64, &Variable)| alpha.clamp(variable.lower, variable.upper);
        let mut alpha = Vec::from_iter(self.alpha.iter().zip(&variables).map(inside));
        if self.intercept {
            let mut excess: f64 = alpha.iter().zip(&self.alpha).map(|(new, old)| new - old).sum();
            for alpha in &mut alpha {
                let cut = excess.clamp(alpha.min(0.0), alpha.max(0.0));
                (*alpha, excess) = (*alpha - cut, excess - cut);
            }
        }
        self.variables = variables;
        for ((slopes, &variable), &alpha) in self.slopes.iter_mut().zip(&self.variables).zip(&alpha)
        {
            *slopes = self.term.slopes(variable, alpha);
        }
        self.assign(gram, cache, alpha.into_iter().enumerate()).map(drop)
    }

    /// Whether the variable is at neither a bound nor a kink.
    #[inline(always)]
    pub(super) fn is_free(&self, at: usize) -> bool {
        self.slopes[at].up == self.slopes[at].down
    }

    pub(super) fn extremes(&self) -> Extremes {
        let (mut up, mut down) = (f64::NEG_INFINITY, f64::INFINITY);
        for (gradient, slopes) in self.gradient.iter().zip(&self.slopes) {
            up = if gradient + slopes.up > up { gradient + slopes.up } else { up };
            down = if gradient + slopes.down < down { gradient + slopes.down } else { down };
        }
        Extremes { up, down }
    }

    /// By how much the conditions of the optimum fail.
    pub(super) fn violation(&self, Extremes { up, down }: Extremes) -> f64 {
        if self.intercept { up - down } else { up.max(-down) }
    }

    /// The mean slope of the free variables or, without any, the middle of what the others allow.
    fn best_intercept(&self) -> f64 {
        let all = self.gradient.iter().zip(&self.slopes);
        let free =
            all.filter(|(_, slopes)| slopes.up == slopes.down).map(|(g, slopes)| g + slopes.up);
        let (sum, count) =
            free.fold((0.0, 0_usize), |(sum, count), slope| (sum + slope, count + 1));
        if count > 0 {
            return sum / count as f64;
        }
        let Extremes { up, down } = self.extremes();
        match (up.is_finite(), down.is_finite()) {
            (true, true) => up.midpoint(down),
            (true, false) => up,
            (false, true) => down,
            (false, false) => 0.0,
        }
    }

    /// The function at this point, on the rows of the training data, and its certificate.
    pub(super) fn finish(
        &self,
        gram: &Gram<'_>,
        iterations: u64,
        converged: bool,
    ) -> Result<(Function, Convergence)> {
        let mut function =
            Function::constant(if self.intercept { self.best_intercept() } else { 0.0 });
        let (mut norm, mut gain, mut loss, unit) = (0.0, 0.0, 0.0, gram.unit());
        for (at, (&variable, &alpha)) in self.variables.iter().zip(&self.alpha).enumerate() {
            loss += self.term.loss(variable, self.gradient[at] - function.intercept);
            norm += alpha * (variable.target - self.gradient[at]);
            if alpha != 0.0 {
                gain += alpha * variable.target + self.term.value(variable, alpha);
                function.rows.push(gram.rows()[at]);
                function.coefficients.push(alpha / unit);
            }
        }
        let (primal, dual) = ((loss + norm / 2.0) / unit, (gain - norm / 2.0) / unit);
        if !(primal.is_finite() && dual.is_finite()) {
            return Err(Error::Data("the objective overflows; scale down C or the data".into()));
        }
        Ok((function, Convergence { primal, dual, iterations, converged }))
    }
}
