//! LIBSVM's text format for models: C-SVC and ε-SVR, with the linear, polynomial and Gaussian
//! kernels.
//!
//! ```
//! use etalon_kernel_learning::{Classifier, Labels, Samples, Svm, libsvm};
//!
//! let x = Samples::from_rows(&[0.0, 1.0, 5.0, 6.0], 1)?;
//! let model = Svm::new().fit(x, &Labels::new([0, 0, 1, 1], 2)?)?;
//! let text = libsvm::write_classifier(&model, &[-1, 1])?;
//!
//! let (loaded, names) = libsvm::read_classifier(&text, 1)?;
//! assert_eq!((loaded.predict(x)?, names), (vec![0, 0, 1, 1], vec![-1, 1]));
//! # Ok::<(), etalon_kernel_learning::Error>(())
//! ```

mod read;
mod write;

pub use read::{read_classifier, read_regressor};
pub use write::{write_classifier, write_regressor};

/// Which of a support vector's coefficients is the one for its `own` class against `other`.
fn slot(own: usize, other: usize) -> usize {
    other - usize::from(other > own)
}
