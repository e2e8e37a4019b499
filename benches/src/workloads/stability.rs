//! The margin and stability of every training row, against a leave-one-out search.

use anyhow::Result;
use etalon_bounds::{Assessment, Bound, Estimate, Stability, Tail};
use etalon_metrics::{Index, Metric, Neighbours};

use super::Workload;
use crate::data::Library;
use crate::race::{Outcome, Race, within};

const K: usize = 5;
/// Stability may cost 10 searches.
const TARGET: f64 = 0.1;

pub(super) fn workloads() -> Vec<Workload> {
    let tails: [(&str, Tail); 6] = [
        ("cantelli", Bound::Cantelli.into()),
        ("vysochanskij-petunin", Bound::VysochanskijPetunin.into()),
        ("normal", Estimate::Normal.into()),
        ("empirical", Estimate::Empirical.into()),
        ("kde", Estimate::Kde.into()),
        ("unimodal", Bound::Unimodal.into()),
    ];
    let entry = |(name, tail)| {
        Workload::new(format!("stability/{name}/letter"), TARGET, move |data| race(data, tail))
    };
    tails.map(entry).into()
}

fn race(data: &Library, tail: Tail) -> Result<Outcome> {
    let train = data.load("letter")?.train;
    let (x, labels) = (train.x.view(), &train.labels);
    let job = || Ok(Stability::new().k(K).tail(tail).leave_one_out(x, labels, None)?);
    let search = || Ok(Index::new(x, &Metric::Euclidean)?.nearest_held_out(K, None)?);
    // A search gives no stability, but where a row's 3 nearest are all of one class, it does say
    // on which side of 1/2 the margin lies.
    let sides = |found: Neighbours| {
        let side = |(row, &label): (usize, &usize)| {
            let (near, next) = (&found.row(row)[..3], found.row(row)[3]);
            let class = labels.ids()[near[0].row];
            let clear = near.iter().all(|neighbour| labels.ids()[neighbour.row] == class);
            (clear && near[2].distance < next.distance * 0.999).then_some(f64::from(class == label))
        };
        Ok(labels.ids().iter().enumerate().map(|row| side(row).unwrap_or(f64::NAN)).collect())
    };
    let margins =
        |all: Vec<Assessment>| Ok(all.iter().map(|a| f64::from(a.margin > 0.5)).collect());
    Race::new(job, margins).rival("leave-one-out search", search, sides).run(|ours, theirs| {
        let known = ours.iter().zip(theirs).filter(|(_, side)| !side.is_nan());
        let (ours, theirs): (Vec<f64>, Vec<f64>) = known.unzip();
        Ok(format!("{} margins' sides {}", ours.len(), within(0.0)(&ours, &theirs)?))
    })
}
