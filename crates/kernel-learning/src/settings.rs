//! The parameters that the methods share, and their builder methods.

use etalon_core::{ClassWeights, Error, Labels, Progress, Result, Samples};

use crate::bounds::Schedule;
use crate::dual::Limits;
use crate::{Kernel, Loss};

#[derive(Debug, Clone)]
pub(crate) struct Settings {
    pub(crate) kernel: Kernel,
    pub(crate) gamma: Option<f64>,
    pub(crate) penalty: Option<Penalty>,
    pub(crate) intercept: bool,
    pub(crate) row_weights: Option<Vec<f64>>,
    pub(crate) memory: usize,
    pub(crate) progress: Progress,
}

/// The ways to say how much the norm counts against the loss.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Penalty {
    C(f64),
    Lambda(f64),
    Schedule(Schedule),
    #[cfg(feature = "ridge")]
    Ridge(f64),
}

impl Settings {
    pub(crate) fn new(kernel: Kernel) -> Self {
        Self {
            kernel,
            gamma: None,
            penalty: None,
            intercept: true,
            row_weights: None,
            memory: 1 << 30,
            progress: Progress::new(),
        }
    }

    /// Checks the kernel against the training rows, and returns its γ.
    pub(crate) fn checked_gamma(&self, x: Samples<'_>) -> Result<f64> {
        if u32::try_from(x.n_rows()).is_err() {
            return Err(Error::parameter("the number of rows", "below 2^32", x.n_rows()));
        }
        if matches!(self.kernel, Kernel::Precomputed) {
            Error::check_count("columns in the kernel matrix", x.n_rows(), x.n_features())?;
        }
        let gamma = self.gamma.map_or_else(|| self.kernel.default_gamma(x), Ok)?;
        self.kernel.check(gamma).map(|()| gamma)
    }

    /// C for this many training rows, if the user has fixed it.
    pub(crate) fn fixed_c(&self, n_rows: usize) -> Result<Option<f64>> {
        let m = n_rows as f64;
        let (name, given, c) = match self.penalty {
            None => return Ok(None),
            Some(Penalty::C(c)) => ("c", c, c),
            Some(Penalty::Lambda(lambda)) => ("lambda", lambda, 0.5 / (lambda * m)),
            Some(Penalty::Schedule(schedule)) => {
                let lambda = schedule.lambda(n_rows as u64);
                ("lambda", lambda, 0.5 / (lambda * m))
            }
            #[cfg(feature = "ridge")]
            Some(Penalty::Ridge(ridge)) => ("ridge", ridge, 0.5 / ridge),
        };
        Error::check_positive(name, given)?;
        Error::check_positive("c", c).map(|()| Some(c))
    }

    pub(crate) fn weights(&self, n_rows: usize) -> Result<Vec<f64>> {
        let weights = self.row_weights.clone().unwrap_or_else(|| vec![1.0; n_rows]);
        Error::check_weights("row weights", n_rows, &weights).map(|()| weights)
    }

    /// Each row's own weight times its class's.
    pub(crate) fn weights_with(&self, labels: &Labels, classes: &ClassWeights) -> Result<Vec<f64>> {
        let (mut weights, classes) = (self.weights(labels.n_rows())?, classes.resolve(labels)?);
        weights.iter_mut().zip(labels.ids()).for_each(|(weight, &class)| *weight *= classes[class]);
        Error::check_weights("row weights times class weights", labels.n_rows(), &weights)?;
        Ok(weights)
    }
}

/// The parameters of the dual solver.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Solving {
    pub(crate) loss: Loss,
    pub(crate) tolerance: f64,
    pub(crate) max_iterations: Option<u64>,
}

impl Solving {
    pub(crate) fn new(loss: Loss) -> Self {
        Self { loss, tolerance: 1e-3, max_iterations: None }
    }

    pub(crate) fn limits(self, n_rows: usize, progress: &Progress) -> Result<Limits<'_>> {
        self.loss.check()?;
        if !(1e-10..=1.0).contains(&self.tolerance) {
            return Err(Error::parameter("tolerance", "between 1e-10 and 1", self.tolerance));
        }
        let iterations = self.max_iterations.unwrap_or((100 * n_rows as u64).max(10_000_000));
        Ok(Limits { tolerance: self.tolerance, iterations, progress })
    }
}

/// Checks a regression's targets.
pub(crate) fn check_targets(x: Samples<'_>, targets: &[f64]) -> Result<()> {
    x.check_training(targets.len())?;
    match targets.iter().position(|target| !target.is_finite()) {
        None => Ok(()),
        Some(row) => Err(Error::Data(format!("the target of row {row} is {}", targets[row]))),
    }
}

/// The builder methods of a type with a field `settings`.
macro_rules! settings_methods {
    () => {
        /// The default parameters.
        pub fn new() -> Self {
            Self::default()
        }

        /// The kernel.
        pub fn kernel(mut self, kernel: $crate::Kernel) -> Self {
            self.settings.kernel = kernel;
            self
        }

        /// The kernel's γ, in place of [`Kernel::default_gamma`](crate::Kernel::default_gamma).
        pub fn gamma(mut self, gamma: f64) -> Self {
            self.settings.gamma = Some(gamma);
            self
        }

        /// LIBSVM's C: the objective is C Σ loss + |f|² / 2.
        pub fn c(mut self, c: f64) -> Self {
            self.settings.penalty = Some($crate::settings::Penalty::C(c));
            self
        }

        /// In place of C: the objective is the mean loss + λ |f|². On m rows, C = 1 / (2λm).
        pub fn lambda(mut self, lambda: f64) -> Self {
            self.settings.penalty = Some($crate::settings::Penalty::Lambda(lambda));
            self
        }

        /// In place of C: the λ that a schedule gives for the number of training rows.
        pub fn schedule(mut self, schedule: $crate::bounds::Schedule) -> Self {
            self.settings.penalty = Some($crate::settings::Penalty::Schedule(schedule));
            self
        }

        /// Whether the function has an intercept, which is not penalised. By default it has.
        pub fn intercept(mut self, intercept: bool) -> Self {
            self.settings.intercept = intercept;
            self
        }

        /// A factor on each training row's loss, at least 0.
        pub fn row_weights(mut self, weights: impl Into<Vec<f64>>) -> Self {
            self.settings.row_weights = Some(weights.into());
            self
        }

        /// The bytes that kernel values may take, over all threads: by default 1 GiB.
        pub fn memory(mut self, bytes: usize) -> Self {
            self.settings.memory = bytes;
            self
        }

        /// Where the work reports to, and what can cancel it.
        pub fn progress(mut self, progress: $crate::Progress) -> Self {
            self.settings.progress = progress;
            self
        }
    };
}

/// The builder methods of a type with a field `solving`.
macro_rules! solving_methods {
    () => {
        /// The loss.
        pub fn loss(mut self, loss: $crate::Loss) -> Self {
            self.solving.loss = loss;
            self
        }

        /// The violation of the optimum's conditions at which the solver stops: by default 0.001,
        /// as in LIBSVM. In a regression it is in units of the targets' spread.
        pub fn tolerance(mut self, tolerance: f64) -> Self {
            self.solving.tolerance = tolerance;
            self
        }

        /// The steps after which the solver gives up on one function, and says so in its
        /// [`Convergence`](crate::Convergence): by default 10 million, or 100 a row if that is more.
        pub fn max_iterations(mut self, iterations: u64) -> Self {
            self.solving.max_iterations = Some(iterations);
            self
        }
    };
}

pub(crate) use {settings_methods, solving_methods};
