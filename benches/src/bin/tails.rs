//! How the tail models and the scores of `etalon-bounds` do on real data. `cargo xtask tails` is
//! the way in.

use anyhow::Result;
use etalon_benches::data::{DataSet, Library, Split};
use etalon_bounds::{
    Assessment, Bound, DensityRatio, DistanceLaw, Estimate, Normaliser, Radius, Stability, Tail,
    sample_stability,
};
use etalon_core::{Classifier, Labels, Progress, sample_rows, seeded_rng};
use etalon_metrics::{Knn, Metric, map_distances};
use rand::RngExt;

const SETS: [&str; 9] =
    ["sonar", "vowel", "glass", "wine", "wdbc", "satellite", "spam", "dna", "letter"];
const MOST_ROWS: usize = 3000;
/// The laws of this many rows are checked in each set.
const ANCHORS: usize = 200;
/// A law is checked if its class has this many rows.
const LEAST_SIZE: usize = 20;
/// An AUROC is left out if there are fewer errors than this to find.
const LEAST_ERRORS: usize = 3;
const TAILS: [Tail; 9] = [
    Tail::Bound(Bound::Chebyshev),
    Tail::Bound(Bound::Cantelli),
    Tail::Bound(Bound::Gauss),
    Tail::Bound(Bound::VysochanskijPetunin),
    Tail::Bound(Bound::Symmetrised),
    Tail::Bound(Bound::Unimodal),
    Tail::Estimate(Estimate::Normal),
    Tail::Estimate(Estimate::Kde),
    Tail::Estimate(Estimate::Empirical),
];

/// A table's rows: a name, and a figure for each column.
type Rows = Vec<(String, Vec<Option<f64>>)>;

fn main() -> Result<()> {
    let library = Library::new(Vec::new());
    let load = |name: &&str| {
        let set = library.load(name)?;
        Ok(DataSet { train: thinned(&set.train), test: thinned(&set.test) })
    };
    let sets = SETS.iter().map(load).collect::<Result<Vec<_>>>()?;
    let columns =
        ["below it, share of laws", "the same, held out", "ratio to it", "mean stability"];
    print_means("tail, against the empirical one at its 5% point", &columns, &sets, tails)?;
    print_means("AUROC", &["1-NN errors", "5-NN errors", "flipped labels"], &sets, detection)?;
    print_means("classifier", &["test accuracy"], &sets, accuracy)
}

fn thinned(split: &Split) -> Split {
    let rows = sample_rows(split.labels.n_rows(), MOST_ROWS, 0);
    Split { x: split.x.view().select(&rows), labels: split.labels.select(&rows) }
}

/// Prints the mean over the sets of each figure that `measure` gives.
fn print_means(
    title: &str,
    columns: &[&str],
    sets: &[DataSet],
    measure: fn(&DataSet) -> Result<Rows>,
) -> Result<()> {
    let tables = sets.iter().map(measure).collect::<Result<Vec<_>>>()?;
    println!("\n| {title} | {} |\n|{}", columns.join(" | "), "---|".repeat(columns.len() + 1));
    for (row, (name, _)) in tables[0].iter().enumerate() {
        let cell = |column: usize| mean(tables.iter().filter_map(|table| table[row].1[column]));
        let cells = Vec::from_iter((0..columns.len()).map(|at| format!("{:.3}", cell(at))));
        println!("| {name} | {} |", cells.join(" | "));
    }
    Ok(())
}

fn mean(values: impl Iterator<Item = f64>) -> f64 {
    let (sum, count) = values.fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    sum / count
}

fn tails(set: &DataSet) -> Result<Rows> {
    let (x, labels) = (set.train.x.view(), &set.train.labels);
    let (anchors, classes) = (sample_rows(x.n_rows(), ANCHORS, 1), labels.rows_by_class());
    let foreign_laws = |anchor: usize, distances: &mut [f64]| {
        let foreign =
            |rows: &&Vec<usize>| rows.len() >= LEAST_SIZE && !rows.contains(&anchors[anchor]);
        let law = |rows: &Vec<usize>| Vec::from_iter(rows.iter().map(|&row| distances[row]));
        Vec::from_iter(classes.iter().filter(foreign).map(law))
    };
    let (queries, metric) = (x.select(&anchors), Metric::Euclidean);
    let laws = map_distances(queries.view(), x, &metric, &Progress::new(), foreign_laws)?.concat();
    let (mut whole, mut halved) = (Vec::new(), Vec::new());
    for law in &laws {
        let half = |first: usize| Vec::from_iter(law[first..].iter().copied().step_by(2));
        whole.push(tail_ratios(law, law.clone())?);
        halved.push(tail_ratios(&half(0), half(1))?);
    }
    let row = |(at, tail): (usize, Tail)| {
        let below = |all: &[Vec<f64>]| mean(all.iter().map(|ratios| f64::from(ratios[at] < 1.0)));
        let mut ratios = Vec::from_iter(whole.iter().map(|ratios| ratios[at]));
        ratios.sort_by(f64::total_cmp);
        let all = Stability::new().k(1).tail(tail).leave_one_out(x, labels, None)?;
        let stability = sample_stability(&ln_stabilities(&all), None)?;
        let figures = [below(&whole), below(&halved), ratios[ratios.len() / 2], stability];
        Ok((format!("{tail:?}"), figures.map(Some).into()))
    };
    TAILS.into_iter().enumerate().map(row).collect()
}

/// Each model's tail on `fitted`, over the share of `checked` at or below its own 5% point.
fn tail_ratios(fitted: &[f64], mut checked: Vec<f64>) -> Result<Vec<f64>> {
    checked.sort_by(f64::total_cmp);
    let t = checked[checked.len().div_ceil(20) - 1];
    let share = checked.partition_point(|&distance| distance <= t) as f64 / checked.len() as f64;
    let law = DistanceLaw::new(fitted)?;
    TAILS.iter().map(|&tail| Ok(law.tail(tail, t)? / share)).collect()
}

fn ln_stabilities(all: &[Assessment]) -> Vec<f64> {
    all.iter().map(|one| one.ln_stability).collect()
}

fn detection(set: &DataSet) -> Result<Rows> {
    let (x, labels, new) = (set.train.x.view(), &set.train.labels, set.test.x.view());
    let predict = |k: usize| Knn::new().k(k).fit(x, labels)?.predict(new);
    let (predictions, noisy) = ([predict(1)?, predict(5)?], flipped(labels)?);
    let row = |name: &str, scores: [Vec<f64>; 3]| {
        let claims = [&predictions[0], &predictions[1], noisy.ids()];
        let truths = [set.test.labels.ids(), set.test.labels.ids(), labels.ids()];
        (name.into(), (0..3).map(|at| auroc(&scores[at], claims[at], truths[at])).collect())
    };
    let assess = |k: usize, tail: Tail| -> Result<[Vec<Assessment>; 3]> {
        let stability = Stability::new().k(k).tail(tail);
        let model = stability.fit(x, labels)?;
        let held_out = stability.leave_one_out(x, &noisy, None)?;
        Ok([model.assess(new, &predictions[0])?, model.assess(new, &predictions[1])?, held_out])
    };
    let margins = |all: Vec<Assessment>| all.iter().map(|one| one.margin).collect();
    let mut rows = vec![row("margin", assess(1, Tail::default())?.map(margins))];
    for tail in [Bound::Unimodal.into(), Estimate::Kde.into(), Tail::default()] {
        let normaliser = Normaliser::new().tail(tail);
        let model = normaliser.fit(x, labels)?;
        let log_odds = [
            model.log_odds(new, &predictions[0])?,
            model.log_odds(new, &predictions[1])?,
            normaliser.held_out_log_odds(x, &noisy, None)?,
        ];
        rows.push(row(&format!("normaliser, {tail:?}"), log_odds));
    }
    for (k, tail) in [(1, Estimate::Kde.into()), (5, Estimate::Kde.into()), (5, Tail::default())] {
        let scores = assess(k, tail)?.map(|all| ln_stabilities(&all));
        rows.push(row(&format!("stability, k = {k}, {tail:?}"), scores));
    }
    Ok(rows)
}

/// One label in twenty is changed to another class.
fn flipped(labels: &Labels) -> Result<Labels> {
    let (mut ids, n_classes, mut rng) = (labels.ids().to_vec(), labels.n_classes(), seeded_rng(2));
    for row in sample_rows(ids.len(), ids.len() / 20, 3) {
        ids[row] = (ids[row] + rng.random_range(1..n_classes)) % n_classes;
    }
    Ok(Labels::new(ids, n_classes)?)
}

/// The chance that a wrong claim scores below a right one. Ties count half.
fn auroc(scores: &[f64], claims: &[usize], truths: &[usize]) -> Option<f64> {
    let (right, wrong): (Vec<usize>, Vec<usize>) =
        (0..scores.len()).partition(|&row| claims[row] == truths[row]);
    let pairs = wrong.iter().flat_map(|&a| right.iter().map(move |&b| (scores[a], scores[b])));
    let wins =
        pairs.map(|(wrong, right)| if wrong == right { 0.5 } else { (wrong < right).into() });
    (wrong.len() >= LEAST_ERRORS).then(|| mean(wins))
}

fn accuracy(set: &DataSet) -> Result<Rows> {
    let (x, labels) = (set.train.x.view(), &set.train.labels);
    let models: [(&str, &dyn Classifier); 4] = [
        ("1-NN", &Knn::new().k(1).fit(x, labels)?),
        ("normaliser", &Normaliser::new().fit(x, labels)?),
        ("density ratio", &DensityRatio::new().fit(x, labels)?),
        ("density ratio at 0", &DensityRatio::new().radius(Radius::Zero).fit(x, labels)?),
    ];
    let row = |(name, model): (&str, &dyn Classifier)| {
        let errors = set.test.labels.count_errors(&model.predict(set.test.x.view())?)?;
        Ok((name.into(), vec![Some(1.0 - errors as f64 / set.test.labels.n_rows() as f64)]))
    };
    models.into_iter().map(row).collect()
}
