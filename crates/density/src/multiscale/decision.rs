//! From the scores of all pairs to one score per class.

use etalon_confidence::{PairCalibration, couple};
use etalon_core::Result;

use super::evidence::Evidence;
use super::fusion::Fusion;
use super::training::Training;

/// How the pairs' verdicts are combined.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub enum Decision {
    /// Scores are log probabilities. With G the pairs' log-odds, p(i) is proportional to
    /// 1 / (1 + the sum over j of exp(−G(i, j))).
    #[default]
    Coupling,
    /// A class's score is the number of pairs that it wins, plus half its coupled probability,
    /// which breaks ties.
    Vote,
}

/// One pair of classes, ready to be scored.
#[derive(Debug, Clone)]
pub(super) struct Pair {
    pub(super) fusion: Fusion,
    pub(super) calibration: PairCalibration,
}

impl Decision {
    /// Row-major scores for the caller's classes. `unseen(query)` lists the classes that the query
    /// must treat as having no rows.
    pub(super) fn scores<'r>(
        self,
        training: &Training,
        pairs: &[Pair],
        evidence: &Evidence,
        unseen: impl Fn(usize) -> &'r [usize],
    ) -> Result<Vec<f64>> {
        let n_rows = evidence.n_rows;
        let mut fused = Vec::with_capacity(pairs.len() * n_rows);
        pairs.iter().for_each(|pair| pair.fusion.score(evidence, 0..n_rows, &mut fused));
        let (mut scores, mut log_odds) = (Vec::new(), Vec::new());
        for query in 0..n_rows {
            let unseen = unseen(query);
            log_odds.clear();
            log_odds.extend(pairs.iter().zip(fused.chunks(n_rows)).map(|(pair, fused)| {
                match pair.fusion.contest.classes.map(|class| unseen.contains(&class)) {
                    [true, _] => f64::NEG_INFINITY,
                    [_, true] => f64::INFINITY,
                    _ => pair.calibration.log_odds(fused[query]),
                }
            }));
            scores.extend(self.combine(training, &log_odds, unseen)?);
        }
        Ok(scores)
    }

    /// One row's scores for the caller's classes, from each pair's log-odds.
    pub(super) fn combine(
        self,
        training: &Training,
        log_odds: &[f64],
        unseen: &[usize],
    ) -> Result<Vec<f64>> {
        let mut coupled = vec![0.0; training.classes.len()];
        couple(log_odds, &mut coupled)?;
        // Classes without rows share less probability than one row would bring.
        let spare = ((training.n_rows() + 1) as f64 * training.n_labels as f64).recip();
        let n_spare = training.n_labels - coupled.len() + unseen.len();
        let rest = (-spare * n_spare as f64).ln_1p();
        let mut scores = vec![spare.ln(); training.n_labels];
        for class in (0..coupled.len()).filter(|class| !unseen.contains(class)) {
            scores[training.classes[class]] = coupled[class] + rest;
        }
        if self == Self::Vote {
            scores.iter_mut().for_each(|score| *score = score.exp() / 2.0);
            let pairs = etalon_confidence::class_pairs(coupled.len()).zip(log_odds);
            for ((first, second), &log_odds) in pairs.filter(|pair| *pair.1 != 0.0) {
                let winner = if log_odds > 0.0 { first } else { second };
                scores[training.classes[winner]] += f64::from(!unseen.contains(&winner));
            }
        }
        Ok(scores)
    }
}
