//! The fitted classifier of every loss.

use etalon_core::{Classifier, Error, Result, Samples, Scores};

use crate::decision::{Decision, Rule};
use crate::{Convergence, Expansion, Multiclass};

/// A fitted kernel classifier.
///
/// Its scores are log probabilities if it [is calibrated](Self::is_calibrated). Otherwise they are
/// each class's function value for one-against-rest; and for one-against-one its votes, plus less
/// than a third of a vote that grows with its summed margins.
#[derive(Debug, Clone)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(remote = "Self"))]
pub struct KernelClassifier {
    pub(crate) expansion: Expansion,
    pub(crate) decision: Decision,
    pub(crate) c: Option<f64>,
    pub(crate) convergence: Vec<Convergence>,
}

etalon_core::checked_serde!(KernelClassifier);

impl KernelClassifier {
    pub(crate) fn check(&self) -> Result<()> {
        self.decision.check(self.expansion.functions().len())
    }

    /// The fitted functions, in the order of [`KernelClassifier::multiclass`]. Their values are the
    /// decision values.
    pub fn expansion(&self) -> &Expansion {
        &self.expansion
    }

    /// What each function tells apart.
    pub fn multiclass(&self) -> Multiclass {
        self.decision.multiclass()
    }

    /// The C that it was fitted with, unless it was read from LIBSVM. A ridge is 1 / (2C).
    pub fn c(&self) -> Option<f64> {
        self.c
    }

    /// Whether its scores are log probabilities.
    pub fn is_calibrated(&self) -> bool {
        self.decision.is_calibrated()
    }

    /// The dual solver's certificate for each function; none for ridge or a model from LIBSVM.
    pub fn convergence(&self) -> &[Convergence] {
        &self.convergence
    }

    /// Whether the solver met its tolerance for every function.
    pub fn converged(&self) -> bool {
        self.convergence.iter().all(|function| function.converged)
    }

    /// The same functions under LIBSVM's rule: the most votes, and the lowest class among equals.
    ///
    /// # Errors
    /// If the model is one-against-rest.
    pub fn with_libsvm_votes(mut self) -> Result<Self> {
        if self.multiclass() == Multiclass::OneAgainstRest {
            return Err(Error::Data("only a one-against-one model votes".into()));
        }
        self.decision.rule = Rule::Votes;
        Ok(self)
    }
}

impl Classifier for KernelClassifier {
    fn n_features(&self) -> usize {
        self.expansion.n_features()
    }

    fn n_classes(&self) -> usize {
        self.decision.n_classes
    }

    fn scores(&self, x: Samples<'_>) -> Result<Scores> {
        self.decision.scores(&self.expansion, x)
    }

    fn predict(&self, x: Samples<'_>) -> Result<Vec<usize>> {
        if self.is_calibrated() {
            return Ok(self.scores(x)?.best());
        }
        self.expansion
            .map(x, &|values, scratch, out| out.push(self.decision.class(values, scratch)))
    }
}
