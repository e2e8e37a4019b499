//! Algorithm H: the fewest features, fitting and predicting, and strong separability.

use anyhow::{Context, Result, ensure};
use etalon_core::{Classifier, Column, Labels, Samples, Table, seeded_rng};
use etalon_linear_metric::{
    Binariser, BitRows, Cut, Etalons, LinearMetric, Reducer, Reduction, Rule,
};
use etalon_metrics::{Index, Metric};
use rand::RngExt;

use super::Workload;
use crate::data::{Library, Split};
use crate::peer::Inputs;
use crate::race::{Outcome, Race, within};

/// The bundled sets that suit yes/no rules.
pub const SETS: [&str; 5] = ["dna", "votes", "wdbc", "sonar", "spam"];
const BITS: usize = 256;
const WORDS: usize = BITS / 64;

pub(super) fn workloads() -> Vec<Workload> {
    let name = |what: &str| format!("linear-metric/{what}");
    let mut all = Vec::from_iter(SETS.map(|set| {
        Workload::new(name(&format!("fewest/{set}")), 5.0, move |data| fewest(data, set))
    }));
    all.push(Workload::new(name("fit-predict/1000000x256"), 20.0, |_| fit_predict()));
    // Distances to the class centres settle every row of the first table and some of the second.
    // In the third they settle no row and rule out no pair.
    let shapes: [(&str, usize, Noise); 3] = [
        ("tight", 128, |_| 0.03),
        ("noisy", 128, |_| 0.095),
        ("coin-flips", 78, |feature| if feature >= 128 { 0.5 } else { 0.0 }),
    ];
    for (shape, apart, noise) in shapes {
        let name = name(&format!("strong/100000x256-{shape}"));
        all.push(Workload::new(name, 1.0, move |_| strong(apart, noise)));
    }
    all
}

/// A set's training and test parts as tables.
pub fn tables(data: &Library, name: &str) -> Result<[(Table, Labels); 2]> {
    // The loader writes a missing vote as 0.5.
    let cell = |&value: &f64| if name == "votes" && value == 0.5 { f64::NAN } else { value };
    let table = |Split { x, labels }| {
        let (width, values) = (x.view().n_features(), x.view().values(&mut Vec::new()).to_vec());
        let column = |j| Column::Numeric(values[j..].iter().step_by(width).map(cell).collect());
        Table::new((0..width).map(|j| (j.to_string(), column(j)))).map(|table| (table, labels))
    };
    let set = data.load_unscaled(name)?;
    Ok([table(set.train)?, table(set.test)?])
}

/// The fewest features that keep every recognised row. The peer is handed the finished inequalities.
fn fewest(data: &Library, set: &str) -> Result<Outcome> {
    let [(table, labels), _] = tables(data, set)?;
    let rows = Binariser::fit(&table, &labels, Cut::Split)?.transform(&table)?;
    let etalons = Etalons::new(&rows, &labels, Rule::Plain)?;
    let (wrong, mut parts) = (etalons.unrecognised(), Vec::new());
    for (row, &class) in labels.ids().iter().enumerate().filter(|(row, _)| !wrong.contains(row)) {
        for rival in (0..labels.n_classes()).filter(|&rival| rival != class) {
            let plane = etalons.model().hyperplane(class, rival).context("a class is empty")?;
            parts.extend(plane.weights.iter().enumerate().map(|(feature, &weight)| {
                rows.get(row, feature).map_or(0, |yes| if yes { weight } else { -weight }) as f64
            }));
        }
    }
    let shape = [parts.len() / rows.n_features(), rows.n_features()];
    let inputs = Inputs::new()?.floats("parts", &parts, &shape)?.value("seconds", 15.0);

    let greedy = Reducer::new().work(0).reduce(&etalons)?.features.len() as f64;
    let job = || Ok(Reducer::new().reduce(&Etalons::new(&rows, &labels, Rule::Plain)?)?);
    let answer = |found: Reduction| {
        let kept = rows.select_features(&found.features)?;
        let lost = Etalons::new(&kept, &labels, Rule::Plain)?.unrecognised();
        ensure!(lost.iter().all(|row| wrong.contains(row)), "the subset loses a row");
        Ok(vec![found.features.len() as f64, found.lower_bound as f64])
    };
    Race::new(job, answer).peers(&["linear_metric.milp"], &inputs)?.run(|ours, theirs| {
        let summary = format!(
            "keeps {} (bound {}); milp {} (bound {}); greedy {greedy}",
            ours[0], ours[1], theirs[0], theirs[1]
        );
        let proves_as_much = theirs[0] > theirs[1] || ours[0] == ours[1];
        ensure!(ours[0] <= theirs[0].min(greedy) && proves_as_much, "{summary}");
        Ok(summary)
    })
}

/// The share of rows in which a feature is flipped.
type Noise = fn(usize) -> f64;

/// Noisy copies of two rows, one per class, that differ in their first `apart` features.
fn noisy_copies(n_rows: usize, apart: usize, noise: Noise) -> Result<(Vec<u64>, Labels)> {
    let mut rng = seeded_rng(1);
    let first: [u64; WORDS] = rng.random();
    let mut originals = [first; 2];
    (0..apart).for_each(|feature| originals[1][feature / 64] ^= 1 << (feature % 64));
    let classes = Vec::from_iter((0..n_rows).map(|_| rng.random_range(0..2)));
    let mut words = Vec::from_iter(classes.iter().flat_map(|&class: &usize| originals[class]));
    for (at, word) in words.iter_mut().enumerate() {
        for bit in 0..64 {
            *word ^= u64::from(rng.random_bool(noise(at % WORDS * 64 + bit))) << bit;
        }
    }
    Ok((words, Labels::new(classes, 2)?))
}

/// The centred rule is the dearer of ours, and is the rule of `NearestCentroid`.
fn fit_predict() -> Result<Outcome> {
    let (words, labels) = noisy_copies(1_000_000, 128, |_| 0.42)?;
    let x = Samples::from_bits(&words, BITS)?;
    let job = || Ok(LinearMetric::new().rule(Rule::Centred).fit(x, &labels)?.predict(x)?);
    let error = |found: Vec<_>| Ok(vec![labels.count_errors(&found)? as f64 / found.len() as f64]);
    let inputs = Inputs::new()?.samples("packed", x)?.indices("classes", labels.ids())?;
    let peers = ["linear_metric.bernoulli", "linear_metric.centroid"];
    Race::new(job, error).peers(&peers, &inputs)?.run(within(1e-3))
}

fn strong(apart: usize, noise: Noise) -> Result<Outcome> {
    let (words, labels) = noisy_copies(100_000, apart, noise)?;
    let x = Samples::from_bits(&words, BITS)?;
    let job = || {
        let rows = BitRows::from_samples(x)?;
        Ok(Etalons::new(&rows, &labels, Rule::Plain)?.strong_witness()?.is_none())
    };
    let classes = Vec::from_iter(labels.rows_by_class().iter().map(|rows| x.select(rows)));
    let search = || {
        let index = |class: usize| Index::new(classes[class].view(), &Metric::Hamming);
        let (indices, mut separable) = ([index(0)?, index(1)?], true);
        for (class, rows) in classes.iter().enumerate() {
            let opposite = Vec::from_iter(rows.view().to_bits().iter().map(|word| !word));
            let own = indices[class].nearest(Samples::from_bits(&opposite, BITS)?, 1)?;
            let foreign = indices[1 - class].nearest(rows.view(), 1)?;
            let mut pairs = own.rows().flatten().zip(foreign.rows().flatten());
            separable &= pairs.all(|(own, other)| BITS as f64 - own.distance < other.distance);
        }
        Ok(separable)
    };
    let answer = |separable: bool| {
        ensure!(separable, "the rows should be strongly separable");
        Ok(vec![1.0])
    };
    Race::new(job, answer).rival("our Hamming search", search, answer).run(within(0.0))
}
