//! Held-out scores by fitting afresh without each fold.
//!
//! Cross-fitted cell weights still come from rows whose densities included the held-out row. On
//! shuffled labels that flatters the error by about a fifth of its standard error, which shows on
//! few rows; and on few rows, refitting is cheap.

use etalon_core::{Classifier, Error, Groups, Labels, Result, Samples, Scores};

use super::Multiscale;
use super::hold_out::HoldOut;
use super::training::Training;

/// Up to this many rows, held-out scores come from refitting.
pub(super) const MOST_REFITTED: usize = 1000;

impl Multiscale {
    pub(super) fn refitted_scores(
        &self,
        x: Samples<'_>,
        labels: &Labels,
        groups: Option<&Groups>,
    ) -> Result<Scores> {
        let training = Training::new(x, labels)?;
        if x.n_rows() < 2 {
            return Err(Error::Data("holding out a row takes at least 2 rows".into()));
        }
        let HoldOut { n_folds, fold_of, .. } = HoldOut::new(&training, labels, groups)?;
        let (silent, width) = (self.clone().progress(self.progress.silent()), labels.n_classes());
        let mut all = vec![0.0; x.n_rows() * width];
        self.progress.start("scoring held-out rows", n_folds);
        for fold in 0..n_folds {
            let [kept, held] = [false, true].map(|held| {
                let rows = training.order.iter().zip(&fold_of).filter(|at| (*at.1 == fold) == held);
                Vec::from_iter(rows.map(|(&row, _)| row))
            });
            let groups = groups.map(|all| all.select(&kept)).filter(|kept| kept.n_groups() > 1);
            let (rows, labels) = (x.select(&kept), labels.select(&kept));
            let model = silent.run(rows.view(), &labels, groups.as_ref(), None)?;
            for (row, scores) in held.iter().zip(model.scores(x.select(&held).view())?.rows()) {
                all[row * width..][..width].copy_from_slice(scores);
            }
            self.progress.advance(1)?;
        }
        Scores::from_rows(all, width)
    }
}
