//! Classification on the dual solver.

mod held_out;
mod training;

use etalon_core::{
    ClassWeights, Classifier, Error, Folds, Groups, Labels, Learner, Result, Samples, Scores,
};

use crate::search::{Comparison, Points, Ranges};
use crate::settings::{Settings, Solving, settings_methods, solving_methods};
use crate::{Grid, Kernel, KernelClassifier, Loss, Multiclass, Search};
use held_out::CrossValidation;
use training::Training;

/// The parameters of a support vector machine. By default the kernel is Gaussian, C is 1, the loss
/// is the hinge, and pairs of classes vote.
#[derive(Debug, Clone)]
pub struct Svm {
    settings: Settings,
    solving: Solving,
    multiclass: Multiclass,
    class_weights: ClassWeights,
    probability: bool,
    n_folds: usize,
    seed: u64,
}

impl Default for Svm {
    fn default() -> Self {
        Self {
            settings: Settings::new(Kernel::Gaussian),
            solving: Solving::new(Loss::Hinge),
            multiclass: Multiclass::default(),
            class_weights: ClassWeights::default(),
            probability: false,
            n_folds: 5,
            seed: 0,
        }
    }
}

impl Svm {
    settings_methods!();
    solving_methods!();

    /// How more than two classes are told apart.
    pub fn multiclass(self, multiclass: Multiclass) -> Self {
        Self { multiclass, ..self }
    }

    /// A factor on the loss of each class's rows. A class of weight 0 is never predicted.
    pub fn class_weights(self, class_weights: ClassWeights) -> Self {
        Self { class_weights, ..self }
    }

    /// Whether to calibrate on folds, so that the scores are log probabilities and the label is the
    /// most probable class. For rows in groups, fit with [`Svm::search`], which takes them.
    pub fn probability(self, probability: bool) -> Self {
        Self { probability, ..self }
    }

    /// The number of folds for held-out scores, calibration and searches: by default 5.
    pub fn folds(self, n_folds: usize) -> Self {
        Self { n_folds, ..self }
    }

    /// The seed of the folds, and of a search's sample of rows.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Fits the classifier.
    ///
    /// # Errors
    /// If a parameter is out of range, the rows, labels and weights do not suit each other, or the
    /// work is cancelled.
    pub fn fit(&self, x: Samples<'_>, labels: &Labels) -> Result<KernelClassifier> {
        let (gamma, c) = self.point(x, labels)?;
        if self.probability {
            return Ok(self.search(x, labels, None, &Grid::new().gamma([gamma]).c([c]))?.model);
        }
        Training::new(self, x, labels, gamma, (0..x.n_rows()).collect())?.fit(gamma, c)
    }

    fn point(&self, x: Samples<'_>, labels: &Labels) -> Result<(f64, f64)> {
        x.check_training(labels.n_rows())?;
        Ok((self.settings.checked_gamma(x)?, self.settings.fixed_c(x.n_rows())?.unwrap_or(1.0)))
    }

    /// Cross-validates a grid of C and γ, and fits the best to all rows. A C or γ that is set on
    /// this value is not searched, unless the grid lists others. Rows of a group share a fold.
    ///
    /// Each pair of classes computes its kernel rows once for all folds and values of C, and each
    /// C starts from the solution of the one before.
    ///
    /// # Errors
    /// As [`Svm::fit`], and if there are not two rows or groups to part.
    pub fn search<'a>(
        &self,
        x: Samples<'a>,
        labels: &Labels,
        groups: Option<&Groups>,
        grid: &Grid,
    ) -> Result<Search<'a>> {
        x.check_training(labels.n_rows())?;
        let points = grid.resolve(&self.settings, x, &self.ranges(), self.seed)?;
        let folds = Folds::new(labels, groups, self.n_folds, self.seed)?;
        let validation = CrossValidation::run(self, x, labels, groups, &folds, &points)?;
        let weights = &validation.training.weights;
        let comparison = Comparison::new(&points, &validation.predictions()?, labels, weights);
        let best = comparison.candidates[comparison.best];
        let finish = |validation: &CrossValidation<'_>, candidate| -> Result<_> {
            let (held_out, decision) = validation.scores(candidate)?;
            let model = validation.training.fit(best.gamma, best.c)?;
            Ok((held_out, KernelClassifier { decision, ..model }))
        };
        let (held_out, model) = if points.rows.len() == x.n_rows() {
            finish(&validation, comparison.best)?
        } else {
            finish(&self.validate(x, labels, groups, best.gamma, best.c)?, 0)?
        };
        let scorer = Box::new(move |candidate| Ok(validation.scores(candidate)?.0));
        Ok(Search { comparison, scorer, held_out, model })
    }

    fn validate<'a>(
        &self,
        x: Samples<'a>,
        labels: &Labels,
        groups: Option<&Groups>,
        gamma: f64,
        c: f64,
    ) -> Result<CrossValidation<'a>> {
        let point = Points { gammas: vec![gamma], cs: vec![c], rows: (0..x.n_rows()).collect() };
        let folds = Folds::new(labels, groups, self.n_folds, self.seed)?;
        CrossValidation::run(self, x, labels, groups, &folds, &point)
    }

    fn ranges(&self) -> Ranges {
        let gamma_factors: &[f64] = match self.settings.kernel {
            Kernel::Gaussian => &[1.0 / 9.0, 1.0 / 3.0, 1.0, 3.0, 9.0],
            Kernel::Polynomial { .. } => &[0.25, 1.0],
            _ => &[1.0, 3.0, 9.0],
        };
        Ranges { gamma_factors, cs: &[0.25, 1.0, 4.0, 16.0, 64.0], max_rows: 20_000 }
    }

    fn check_loss(&self) -> Result<()> {
        match self.solving.loss {
            loss @ Loss::Pinball(_) => {
                Err(Error::parameter("loss", "one for classes", format_args!("{loss:?}")))
            }
            Loss::EpsilonInsensitive(epsilon) if epsilon >= 1.0 => {
                Err(Error::parameter("epsilon", "below 1 for targets of ±1", epsilon))
            }
            _ => Ok(()),
        }
    }
}

impl Learner for Svm {
    fn learn(&self, x: Samples<'_>, labels: &Labels) -> Result<Box<dyn Classifier>> {
        Ok(Box::new(self.fit(x, labels)?))
    }

    fn held_out(&self, x: Samples<'_>, labels: &Labels, groups: Option<&Groups>) -> Result<Scores> {
        let (gamma, c) = self.point(x, labels)?;
        Ok(self.validate(x, labels, groups, gamma, c)?.scores(0)?.0)
    }
}
