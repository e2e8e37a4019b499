//! Support vector machines and kernel ridge, with C and γ chosen on held-out rows.

use etalon_core::Result;
use etalon_kernel_learning::{Grid, Kernel, KernelClassifier, Multiclass, Ridge, Search, Svm};

use super::{Job, MOST_PAIRED, Tuned};
use crate::Auto;
use crate::member::Machine;

/// An SVM fills whatever it is given, and gains little beyond this.
const LARGEST_CACHE: usize = 1536 << 20;

impl Job<'_> {
    pub(super) fn svm(&self, grid: &Grid) -> Result<Tuned> {
        let auto = self.auto;
        let svm =
            Svm::new().probability(true).seed(auto.seed).memory(self.memory.min(LARGEST_CACHE));
        let svm = svm.class_weights(auto.class_weights.clone()).progress(auto.progress.clone());
        // With this many rows a quarter of them hardly matters, and four folds save a third of the work.
        let svm = if self.labels.n_rows() > 10_000 { svm.folds(4) } else { svm };
        let paired = self.labels.n_classes() <= MOST_PAIRED;
        let svm = if paired { svm } else { svm.multiclass(Multiclass::OneAgainstRest) };
        let svm = auto.kernel.clone().into_iter().fold(svm, Svm::kernel);
        let svm = auto.gamma.into_iter().fold(auto.c.into_iter().fold(svm, Svm::c), Svm::gamma);
        self.adopt("SVM", svm.search(self.rows.x, self.labels, self.groups, grid)?)
    }

    pub(super) fn ridge(&self, grid: &Grid) -> Result<Tuned> {
        let auto = self.auto;
        let ridge = auto
            .basis
            .into_iter()
            .fold(Ridge::new(), Ridge::basis)
            .seed(auto.seed)
            .memory(self.memory);
        let ridge = ridge.class_weights(auto.class_weights.clone()).progress(auto.progress.clone());
        let ridge = auto.kernel.clone().into_iter().fold(ridge, Ridge::kernel);
        let ridge =
            auto.gamma.into_iter().fold(auto.c.into_iter().fold(ridge, Ridge::c), Ridge::gamma);
        let mut tuned =
            self.adopt("ridge", ridge.search(self.rows.x, self.labels, self.groups, grid)?)?;
        if let Machine::Kernel(model) = &tuned.machine
            && let n_basis @ 1.. = model.expansion().n_rows_held()
            && n_basis < self.labels.n_rows()
        {
            tuned.description += &format!(", on a basis of {n_basis} rows");
        }
        Ok(tuned)
    }

    fn adopt(&self, name: &str, search: Search<'_>) -> Result<Tuned> {
        let (n_compared, mut notes, mut chosen) = (search.rows().len(), Vec::new(), None);
        if n_compared < self.labels.n_rows() {
            notes.push(format!("the {name} was tuned on a sample of {n_compared} rows"));
        } else if search.candidates().len() > 1 {
            let (cross_fit, scores) = (self.cross_fit(), |at| search.scores(at));
            let fitted = chosen.insert(cross_fit.choose(
                search.mistakes(),
                scores,
                self.labels,
                self.groups,
            )?);
            // Rounding can part two equal candidates differently here and in the search.
            if fitted.choice != search.best() {
                fitted.calibration =
                    cross_fit.calibrate(search.held_out(), self.labels, self.groups)?.calibration;
            }
        }
        let (best, scores) = (search.candidates()[search.best()], search.held_out().clone());
        let model = search.into_model();
        if !model.converged() {
            notes.push(format!(
                "the {name} stopped short of its optimum; a smaller C converges sooner"
            ));
        }
        let description = format!("{name}, {}", describe(&model));
        let fixed = Auto { c: Some(best.c), gamma: Some(best.gamma), ..self.auto.clone() };
        Ok(Tuned {
            description,
            machine: Machine::Kernel(Box::new(model)),
            scores,
            chosen,
            fixed,
            notes,
        })
    }
}

fn describe(model: &KernelClassifier) -> String {
    let short = |value: f64| format!("{value:.2e}").parse().unwrap_or(value);
    let (expansion, c) = (model.expansion(), short(model.c().unwrap_or_default()));
    let name = match expansion.kernel() {
        Kernel::Linear => return format!("linear, C = {c:?}"),
        Kernel::Polynomial { .. } => "polynomial",
        Kernel::Gaussian => "Gaussian",
        Kernel::Laplace => "Laplace",
        Kernel::LaplaceL1 => "L1 Laplace",
        _ => "custom",
    };
    format!("{name} kernel, C = {c:?}, gamma = {:?}", short(expansion.gamma()))
}
