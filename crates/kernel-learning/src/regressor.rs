//! The fitted regressor of every loss.

use etalon_core::{Error, Result, Samples};

use crate::{Convergence, Expansion};

/// A fitted function that estimates a conditional mean, median or quantile.
#[derive(Debug, Clone)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(remote = "Self"))]
pub struct KernelRegressor {
    expansion: Expansion,
    convergence: Option<Convergence>,
}

etalon_core::checked_serde!(KernelRegressor);

impl KernelRegressor {
    pub(crate) fn new(expansion: Expansion, convergence: Option<Convergence>) -> Result<Self> {
        let model = Self { expansion, convergence };
        model.check().map(|()| model)
    }

    fn check(&self) -> Result<()> {
        Error::check_count("functions", 1, self.expansion.functions().len())
    }

    /// The fitted function.
    pub fn expansion(&self) -> &Expansion {
        &self.expansion
    }

    /// The dual solver's certificate; none for ridge or a model from LIBSVM.
    pub fn convergence(&self) -> Option<Convergence> {
        self.convergence
    }

    /// The function's value at each row.
    ///
    /// # Errors
    /// If the rows have the wrong number of features, or a value overflows.
    pub fn predict(&self, x: Samples<'_>) -> Result<Vec<f64>> {
        self.expansion.values(x)
    }
}
