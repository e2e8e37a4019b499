//! Kernel ridge regression and classification: the squared loss.

mod basis;
mod cholesky;
mod exact;
mod feature_scales;
mod problem;
mod training;

use etalon_core::{
    ClassWeights, Classifier, Error, Groups, Labels, Learner, Result, Samples, Scores,
};
use faer::Mat;

use crate::decision::Decision;
use crate::search::{Comparison, Ranges};
use crate::settings::{Penalty, Settings, check_targets, settings_methods};
use crate::{Grid, Kernel, KernelClassifier, KernelRegressor, Multiclass, Search};
use training::{Point, Training};

/// The parameters of kernel ridge: least squares in a kernel's space, which estimates the
/// conditional mean. By default the kernel is Laplace and the ridge is 0.01.
///
/// It is exact while half the kernel matrix fits the memory budget, at about 2 bytes × rows². Beyond
/// that, it uses the kernel at a seeded sample of up to 4,000 rows as its basis.
#[derive(Debug, Clone)]
pub struct Ridge {
    settings: Settings,
    class_weights: ClassWeights,
    basis: Option<usize>,
    feature_rounds: usize,
    seed: u64,
}

impl Default for Ridge {
    fn default() -> Self {
        Self {
            settings: Settings::new(Kernel::Laplace),
            class_weights: ClassWeights::default(),
            basis: None,
            feature_rounds: 0,
            seed: 0,
        }
    }
}

impl Ridge {
    settings_methods!();

    /// In place of C: what is added to the kernel matrix's diagonal, λm or 1 / (2C). scikit-learn
    /// calls it `alpha`.
    pub fn ridge(mut self, ridge: f64) -> Self {
        self.settings.penalty = Some(Penalty::Ridge(ridge));
        self
    }

    /// A factor on the loss of each class's rows. A class of weight 0 is never predicted.
    pub fn class_weights(self, class_weights: ClassWeights) -> Self {
        Self { class_weights, ..self }
    }

    /// Uses the kernel at this many of the rows as the basis (Nyström), even if all would fit.
    /// Rows that repeat among them are taken once.
    pub fn basis(self, n_rows: usize) -> Self {
        Self { basis: Some(n_rows), ..self }
    }

    /// Learns a scale for each feature in this many rounds; 2 is enough. A round fits, and sets each
    /// scale to the root of the functions' summed squared slopes along that feature.
    ///
    /// It helps where many features are noise, and can hurt on few rows, so compare it with the
    /// plain fit. The scales have seen the labels, so held-out values then come from five folds,
    /// each with scales of its own. It takes the Gaussian or the Laplace kernel.
    pub fn feature_rounds(self, feature_rounds: usize) -> Self {
        Self { feature_rounds, ..self }
    }

    /// The seed of the basis, of folds, and of a search's sample of rows.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Fits a classifier: for each class, a function with targets +1 for it and −1 for the rest.
    ///
    /// # Errors
    /// If a parameter is out of range, the rows, labels and weights do not suit each other, the
    /// system is singular, or the work is cancelled.
    pub fn fit(&self, x: Samples<'_>, labels: &Labels) -> Result<KernelClassifier> {
        let (training, decision) = self.classes(x, labels, None)?;
        let point = self.point(x)?;
        let expansion =
            training.solve_all(point, true, false)?.0.ok_or(Error::Empty("functions"))?;
        Ok(KernelClassifier { expansion, decision, c: Some(point.c), convergence: Vec::new() })
    }

    /// Fits a regressor to one target for each row.
    ///
    /// # Errors
    /// As [`Ridge::fit`].
    pub fn fit_regressor(&self, x: Samples<'_>, targets: &[f64]) -> Result<KernelRegressor> {
        let solved = self.targets(x, targets, None)?.solve_all(self.point(x)?, true, false)?;
        KernelRegressor::new(solved.0.ok_or(Error::Empty("functions"))?, None)
    }

    /// Each row's value under the regressor fitted without it, or without its group, at the same
    /// ridge. It comes in closed form, for about the time of one more fit. For classes, see
    /// [`Learner::held_out`].
    ///
    /// # Errors
    /// As [`Ridge::fit`], and unless two rows or groups have weight.
    pub fn leave_one_out(
        &self,
        x: Samples<'_>,
        targets: &[f64],
        groups: Option<&Groups>,
    ) -> Result<Vec<f64>> {
        Ok(self.targets(x, targets, groups)?.solve_all(self.point(x)?, false, true)?.1)
    }

    /// Compares a grid of C and γ by leave-one-out, or leave-one-group-out, and fits the best to all
    /// rows. A C or γ that is set on this value is not searched, unless the grid lists others.
    ///
    /// # Errors
    /// As [`Ridge::leave_one_out`].
    pub fn search<'a>(
        &self,
        x: Samples<'a>,
        labels: &Labels,
        groups: Option<&Groups>,
        grid: &Grid,
    ) -> Result<Search<'a>> {
        let (training, decision) = self.classes(x, labels, groups)?;
        let points = grid.resolve(&self.settings, x, &self.ranges(), self.seed)?;
        let all = Vec::from_iter(
            points
                .gammas
                .iter()
                .flat_map(|&gamma| points.cs.iter().map(move |&c| Point { gamma, c })),
        );
        let finish = |point: Point| -> Result<_> {
            let (expansion, values) = training.solve_all(point, true, true)?;
            let (expansion, decision) =
                (expansion.ok_or(Error::Empty("functions"))?, decision.clone());
            let held_out = scores(&decision, &values)?;
            Ok((
                held_out,
                KernelClassifier { expansion, decision, c: Some(point.c), convergence: Vec::new() },
            ))
        };
        let only = (all.len() == 1).then(|| finish(all[0])).transpose()?;
        let compared = match &only {
            Some((held_out, _)) => vec![held_out.clone()],
            None => {
                let values = training.compare(&points.rows, &all)?;
                values.iter().map(|values| scores(&decision, values)).collect::<Result<_>>()?
            }
        };
        let predicted = Vec::from_iter(compared.iter().map(Scores::best));
        let comparison = Comparison::new(&points, &predicted, labels, &training.weights);
        let (held_out, model) = only.map_or_else(|| finish(all[comparison.best]), Ok)?;
        let scorer = Box::new(move |candidate: usize| Ok(compared[candidate].clone()));
        Ok(Search { comparison, scorer, held_out, model })
    }

    fn ranges(&self) -> Ranges {
        let (gamma_factors, cs): (&[f64], &[f64]) = match self.settings.kernel {
            Kernel::Gaussian => (&[1.0 / 3.0, 1.0, 3.0, 9.0], &[0.5, 5.0, 50.0]),
            Kernel::Laplace | Kernel::LaplaceL1 => (&[1.0, 4.0, 16.0], &[0.5, 5.0, 50.0]),
            _ => (&[0.25, 1.0], &[0.05, 0.5, 5.0, 50.0]),
        };
        Ranges { gamma_factors, cs, max_rows: 3000 }
    }

    fn point(&self, x: Samples<'_>) -> Result<Point> {
        let c = self.settings.fixed_c(x.n_rows())?.unwrap_or(50.0);
        Ok(Point { gamma: self.settings.checked_gamma(x)?, c })
    }

    fn classes<'a>(
        &'a self,
        x: Samples<'a>,
        labels: &Labels,
        groups: Option<&'a Groups>,
    ) -> Result<(Training<'a>, Decision)> {
        x.check_training(labels.n_rows())?;
        let weights = self.settings.weights_with(labels, &self.class_weights)?;
        let decision = Decision::new(Multiclass::OneAgainstRest, labels, &weights);
        let sign = |row: usize, class: usize| if labels.ids()[row] == class { 1.0 } else { -1.0 };
        let targets = Mat::from_fn(x.n_rows(), labels.n_classes(), sign);
        Ok((
            Training { ridge: self, x, targets, weights, strata: labels.clone(), groups },
            decision,
        ))
    }

    fn targets<'a>(
        &'a self,
        x: Samples<'a>,
        targets: &[f64],
        groups: Option<&'a Groups>,
    ) -> Result<Training<'a>> {
        check_targets(x, targets)?;
        let (weights, strata) =
            (self.settings.weights(x.n_rows())?, Labels::new(vec![0; x.n_rows()], 1)?);
        let targets = Mat::from_fn(x.n_rows(), 1, |row, _| targets[row]);
        Ok(Training { ridge: self, x, targets, weights, strata, groups })
    }
}

fn scores(decision: &Decision, values: &[f64]) -> Result<Scores> {
    let mut scores = Vec::with_capacity(values.len());
    values.chunks(decision.n_classes).for_each(|values| decision.score(values, &mut scores));
    Scores::from_rows(scores, decision.n_classes)
}

impl Learner for Ridge {
    fn learn(&self, x: Samples<'_>, labels: &Labels) -> Result<Box<dyn Classifier>> {
        Ok(Box::new(self.fit(x, labels)?))
    }

    fn held_out(&self, x: Samples<'_>, labels: &Labels, groups: Option<&Groups>) -> Result<Scores> {
        let (training, decision) = self.classes(x, labels, groups)?;
        scores(&decision, &training.solve_all(self.point(x)?, false, true)?.1)
    }
}
