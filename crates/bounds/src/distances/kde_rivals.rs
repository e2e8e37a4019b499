//! KDE tails for a stability. Gaussian windows fall so fast that only the nearest rows of the
//! nearest classes count, and the other classes need no quartiles.

use etalon_core::Result;
use etalon_density::{Bandwidth, Univariate};

use super::summary::within;
use super::{DistanceLaw, Estimate};
use crate::tail::normal_estimate;
use crate::{Rival, majority};

/// A class is passed over if it adds less than this share to the expected number of near rivals.
const NEGLIGIBLE: f64 = 1e-5;
/// A row is passed over if its window adds less than exp(−REACH²/2) times the nearest row's.
const REACH: f64 = 6.0;

pub(super) fn kde_rivals<'a>(
    laws: impl Iterator<Item = &'a DistanceLaw<'a>>,
    k: usize,
    t: f64,
) -> Result<Vec<Rival>> {
    // Where `t` is below all distances, a wider window only adds to the tail, and so does moving
    // every window to the least distance.
    let with_ceiling = |law: &'a DistanceLaw<'a>| {
        let size = law.size() as f64;
        let widest = 0.9 * law.deviation() * size.powf(-0.2);
        Ok((law, widest, size * normal_estimate(law.summary.least, widest, t)?))
    };
    let mut laws = laws.map(with_ceiling).collect::<Result<Vec<_>>>()?;
    laws.sort_by(|a, b| b.2.total_cmp(&a.2));
    let (mut rivals, mut expected) = (Vec::new(), 0.0_f64);
    for (law, widest, ceiling) in laws {
        let (size, negligible) = (law.size(), NEGLIGIBLE * expected.min(1.0));
        if ceiling <= negligible {
            break;
        }
        if negligible > 0.0 && size as f64 * near_tail(law, widest, t)? <= negligible {
            continue;
        }
        let tail = near_tail(law, law.bandwidth(), t)?;
        // A class too small to overturn the vote alone leaves the risk to the far ones.
        if size > k - majority(k) {
            expected += size as f64 * tail;
        }
        rivals.push(Rival { size, tail });
    }
    Ok(rivals)
}

fn near_tail(law: &DistanceLaw<'_>, bandwidth: f64, t: f64) -> Result<f64> {
    if !bandwidth.is_normal() {
        return law.estimate(Estimate::Kde, t);
    }
    let least = law.summary.least;
    let limit = t + (least - t).max(0.0).hypot(REACH * bandwidth);
    let near = within(law.distances, limit.max(least));
    let share = near.len() as f64 / law.size() as f64;
    Ok(share * Univariate::gaussian(&near, Bandwidth::Fixed(bandwidth))?.cdf(t))
}
