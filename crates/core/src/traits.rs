//! What every classifier offers, before and after fitting.

use std::fmt::Debug;

use crate::{Error, Folds, Groups, Labels, Result, Samples, Scores};

/// A fitted model.
pub trait Classifier: Debug + Send + Sync {
    /// The number of features that a row must have.
    fn n_features(&self) -> usize;

    /// The number of classes that it tells apart.
    fn n_classes(&self) -> usize;

    /// A score for each row and class. A row's scores do not depend on the other rows.
    ///
    /// # Errors
    /// If the rows have the wrong number of features.
    fn scores(&self, x: Samples<'_>) -> Result<Scores>;

    /// Each row's highest-scoring class.
    ///
    /// # Errors
    /// As [`Classifier::scores`].
    fn predict(&self, x: Samples<'_>) -> Result<Vec<usize>> {
        Ok(self.scores(x)?.best())
    }
}

/// The parameters of a method, ready to be fitted.
pub trait Learner: Send + Sync {
    /// Fits a model. Each method also has a `fit` that returns its own model type.
    ///
    /// # Errors
    /// If a parameter is out of range, or the rows and labels do not suit the method.
    fn learn(&self, x: Samples<'_>, labels: &Labels) -> Result<Box<dyn Classifier>>;

    /// Scores each row by a model that has seen neither it nor its group. Methods that have no
    /// closed form for this refit on five folds.
    ///
    /// # Errors
    /// As [`Learner::learn`], and if there is too little to hold out.
    fn held_out(&self, x: Samples<'_>, labels: &Labels, groups: Option<&Groups>) -> Result<Scores> {
        x.check_training(labels.n_rows())?;
        let n_classes = labels.n_classes();
        let mut values = vec![0.0; x.n_rows() * n_classes];
        for fold in Folds::new(labels, groups, 5, 0)?.iter() {
            let model = self.learn(x.select(&fold.train).view(), &labels.select(&fold.train))?;
            let scores = model.scores(x.select(&fold.held_out).view())?;
            Error::check_count("classes", n_classes, scores.n_classes())?;
            for (row, scores) in fold.held_out.iter().zip(scores.rows()) {
                values[row * n_classes..][..n_classes].copy_from_slice(scores);
            }
        }
        Scores::from_rows(values, n_classes)
    }
}
