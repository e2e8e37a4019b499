//! Nearest neighbours that vote with their trust.

use etalon_core::{Error, Result};

use super::highest;
use crate::{Entry, Memory, Rule};

#[derive(Debug, Clone)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Knn {
    pub(crate) k: usize,
}

impl Knn {
    /// The nearest rows by stretched distance, then by id.
    fn neighbours<'a>(&self, memory: &'a Memory, row: &[f64]) -> Vec<(f64, &'a Entry)> {
        let k = self.k.min(memory.entries().len());
        let mut nearest: Vec<(f64, &Entry)> = Vec::with_capacity(k + 1);
        let mut bound = f64::INFINITY;
        for (distance, entry) in memory.distances(row).into_iter().zip(memory.entries()) {
            // Stretching only adds, so most rows are ruled out without a look at their entry.
            if distance > bound {
                continue;
            }
            let distance = distance * memory.stretch(entry);
            nearest.push((distance, entry));
            let mut at = nearest.len() - 1;
            while at > 0 && (distance, entry.id) < (nearest[at - 1].0, nearest[at - 1].1.id) {
                nearest[at] = nearest[at - 1];
                at -= 1;
            }
            nearest[at] = (distance, entry);
            nearest.truncate(k);
            if nearest.len() == k {
                bound = nearest[k - 1].0;
            }
        }
        nearest
    }
}

impl Rule for Knn {
    fn score(&self, memory: &Memory, row: &[f64], scores: &mut [f64]) -> Result<f64> {
        let neighbours = self.neighbours(memory, row);
        let (least, mut total) = (neighbours[0].0, 0.0);
        for (distance, entry) in neighbours {
            let weight = if distance > least { (least / distance).powi(4) } else { 1.0 };
            scores[entry.class] += weight * entry.trust;
            total += weight;
        }
        scores.iter_mut().for_each(|score| *score /= total);
        Ok(highest(scores))
    }

    fn check(&self, _: &Memory) -> Result<()> {
        if self.k == 0 { Err(Error::parameter("k", "at least 1", 0)) } else { Ok(()) }
    }
}
