//! Regression on the dual solver.

use etalon_core::{Error, Result, Samples};

use crate::dual::{Limits, Solver, State, boxes};
use crate::gram::{Cache, Gram, Reuse};
use crate::settings::{Settings, Solving, check_targets, settings_methods, solving_methods};
use crate::{Kernel, KernelRegressor, Loss};

/// The parameters of a support vector regression, for a conditional median or quantile. By default
/// the kernel is Gaussian, C is 1 and the loss is ε-insensitive with ε = 0.1, as in LIBSVM.
///
/// C and ε are in the targets' units, so the defaults suit targets that vary by about 1.
#[derive(Debug, Clone)]
pub struct Svr {
    settings: Settings,
    solving: Solving,
}

impl Default for Svr {
    fn default() -> Self {
        let solving = Solving::new(Loss::EpsilonInsensitive(0.1));
        Self { settings: Settings::new(Kernel::Gaussian), solving }
    }
}

impl Svr {
    settings_methods!();
    solving_methods!();

    /// Fits one target for each row.
    ///
    /// # Errors
    /// If a parameter is out of range, the loss is one for classes, the rows, targets and weights
    /// do not suit each other, or the work is cancelled.
    pub fn fit(&self, x: Samples<'_>, targets: &[f64]) -> Result<KernelRegressor> {
        check_targets(x, targets)?;
        let c = self.settings.fixed_c(x.n_rows())?.unwrap_or(1.0);
        Ok(self.fit_path(x, targets, &[c])?.remove(0))
    }

    /// Fits a model for each C in turn, each starting from the last one's solution and kernel
    /// rows. An ascending order is the fastest.
    ///
    /// # Errors
    /// As [`Svr::fit`].
    pub fn fit_path(
        &self,
        x: Samples<'_>,
        targets: &[f64],
        cs: &[f64],
    ) -> Result<Vec<KernelRegressor>> {
        let (Settings { kernel, intercept, memory, progress, .. }, loss) =
            (&self.settings, self.solving.loss);
        if matches!(loss, Loss::Hinge | Loss::Logistic) {
            return Err(Error::parameter("loss", "one for regression", format_args!("{loss:?}")));
        }
        check_targets(x, targets)?;
        let (gamma, weights) =
            (self.settings.checked_gamma(x)?, self.settings.weights(x.n_rows())?);
        let limits = self.solving.limits(x.n_rows(), progress)?;
        let limits = Limits { tolerance: limits.tolerance * spread(targets), ..limits };
        let gram = Gram::new(kernel, gamma, x, (0..x.n_rows()).collect(), *intercept)?;
        let (mut solver, mut cache) = (Solver::new(*memory), Cache::new(*memory));
        cache.open(&gram, if cs.len() > 1 { Reuse::ManyProblems } else { Reuse::OneProblem });
        let mut state: Option<State> = None;
        progress.start("fitting", cs.len());
        let fit = |&c: &f64| {
            let variables =
                boxes(loss, &gram, c, targets.iter().copied().zip(weights.iter().copied()))?;
            let state =
                State::restart(&mut state, loss.term(), *intercept, variables, &gram, &mut cache)?;
            let (function, convergence) = solver.solve(&gram, &mut cache, state, limits)?;
            progress.advance(1)?;
            KernelRegressor::new(gram.expansion(gamma, vec![function])?, Some(convergence))
        };
        // On a thread of the pool, handing work to the others costs least.
        rayon::scope(|_| cs.iter().map(fit).collect())
    }
}

/// A scale of the targets that outliers do not inflate: 1.5 times the median of the deviations from
/// their median that are not 0. For normal targets that is about the standard deviation.
fn spread(targets: &[f64]) -> f64 {
    let median = |mut values: Vec<f64>| {
        let middle = values.len() / 2;
        (!values.is_empty()).then(|| *values.select_nth_unstable_by(middle, f64::total_cmp).1)
    };
    let centre = median(targets.to_vec()).unwrap_or(0.0);
    let deviations = targets.iter().map(|target| (target - centre).abs()).filter(|&d| d > 0.0);
    median(deviations.collect()).map_or(centre.abs(), |deviation| 1.5 * deviation)
}
