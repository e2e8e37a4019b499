//! k-NN, with k and the weights chosen from one leave-one-out search.

use etalon_core::{Groups, Result};
use etalon_metrics::{Knn, Metric, Weights, Whitening};

use super::{Job, Tuned};
use crate::member::Machine;

const LARGEST_K: usize = 30;

impl Job<'_> {
    pub(super) fn knn(&self) -> Result<Tuned> {
        let (auto, x) = (self.auto, self.rows.x);
        let metric = match auto.mahalanobis {
            true => Metric::Mahalanobis(Whitening::fit(x)?),
            false => auto.metric.clone().unwrap_or_default(),
        };
        let available = x.n_rows() - self.groups.map_or(1, Groups::largest);
        let ks = auto.k.map_or(1..=LARGEST_K.min(available.div_ceil(2)), |k| k..=k);
        let weightings = match (auto.weights, auto.k) {
            (None, None) => vec![Weights::Uniform, Weights::Distance],
            (fixed, _) => vec![fixed.unwrap_or_default()],
        };
        let knn = Knn::new().metric(metric.clone()).class_weights(auto.class_weights.clone());
        let search = knn.clone().k(*ks.end()).progress(auto.progress.clone());
        let search = search.leave_one_out(x, self.labels, self.groups)?;
        let searches =
            Vec::from_iter(weightings.iter().map(|&weights| search.clone().weights(weights)));

        let choices = Vec::from_iter(ks.flat_map(|k| (0..weightings.len()).map(move |w| (k, w))));
        let by_weighting = Vec::from_iter(searches.iter().map(|search| search.mistakes()));
        let mut mistakes = Vec::with_capacity(x.n_rows() * choices.len());
        for row in 0..x.n_rows() {
            mistakes.extend(
                choices.iter().map(|&(k, w)| by_weighting[w][row * search.max_k() + k - 1]),
            );
        }
        let scores = |choice: usize| searches[choices[choice].1].scores(choices[choice].0);
        let fitted = self.cross_fit().choose(&mistakes, scores, self.labels, self.groups)?;

        let (k, weights) = (choices[fitted.choice].0, weightings[choices[fitted.choice].1]);
        let model = knn.k(k).weights(weights).fit(x, self.labels)?;
        let votes = if weights == Weights::Distance { ", votes by inverse distance" } else { "" };
        let description = format!("k-NN, k = {k}, {metric} distance{votes}");
        let tuned = self.tuned(description, Machine::Knn(model), scores(fitted.choice)?);
        Ok(Tuned { fixed: auto.clone().k(k).weights(weights), chosen: Some(fitted), ..tuned })
    }
}
