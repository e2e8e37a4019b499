//! Counts how often the promises fail, for every method. `cargo xtask promises` is the way in.

use std::path::PathBuf;

use anyhow::Result;
use clap::Parser;
use etalon_auto::{Auto, Method, Model, Predictions, Request};
use etalon_benches::data::{Library, Split};
use etalon_confidence::{ErrorEstimate, Shift};
use etalon_core::{
    Labels, OwnedSamples, Samples, Standardiser, Table, argmax, sample_rows, seeded_rng,
};
use etalon_table::{Case, Format, Reader, Roles};
use rand::RngExt;
use rand::seq::SliceRandom;
use rand_distr::StandardNormal;
use rayon::prelude::*;

const METHODS: [Method; 6] =
    [Method::Knn, Method::Svm, Method::Ridge, Method::Density, Method::LinearMetric, Method::Auto];
const REAL_SETS: [&str; 4] = ["satellite", "spam", "shuttle", "dna"];
/// The rows to fit on, to calibrate on, and that stand for the future.
const ROWS: [usize; 3] = [300, 500, 2000];
const MAX_ERROR: f64 = 0.1;
const COVERAGE: f64 = 0.9;

#[derive(Parser)]
struct Args {
    /// The draws of synthetic laws, and as many resplits of real sets
    #[arg(long, default_value_t = 200)]
    draws: u64,
    /// A folder of further data sets, whose test files are checked for shift
    #[arg(long)]
    data: Vec<PathBuf>,
}

/// What one basis of promises did on one draw.
struct Kept {
    exceeded: bool,
    answered: f64,
    coverage: f64,
}

struct Draw {
    cross_validated: Kept,
    exact: Kept,
    interval_covers: bool,
    below_bonferroni: bool,
    false_alarm: bool,
}

fn main() -> Result<()> {
    let args = Args::parse();
    let library = Library::new(args.data);
    let real = REAL_SETS
        .iter()
        .map(|name| library.load_unscaled(name)?.pooled())
        .collect::<Result<Vec<_>>>()?;
    println!(
        "In % of {} draws, with rows {ROWS:?}, error rate {MAX_ERROR} and coverage {COVERAGE}.\n",
        args.draws
    );
    println!(
        "| data | method | calibrated: exceeded | answered | coverage | cross-validated: exceeded | answered \
         | coverage | answers fewer than Bonferroni | interval covers | false shift |\n|{}",
        "---|".repeat(11)
    );
    for kind in ["synthetic", "real"] {
        for method in METHODS {
            let draw = |seed: u64| match kind {
                "real" => run(method, &real[seed as usize % real.len()], seed),
                _ => run(method, &synthetic(seed)?, seed),
            };
            let draws = (0..args.draws).into_par_iter().map(draw).collect::<Result<Vec<_>>>()?;
            let mean = |of: &dyn Fn(&Draw) -> f64| {
                format!(" {:.1} |", 100.0 * draws.iter().map(of).sum::<f64>() / draws.len() as f64)
            };
            let basis = |of: fn(&Draw) -> &Kept| {
                mean(&|d| of(d).exceeded.into())
                    + &mean(&|d| of(d).answered)
                    + &mean(&|d| of(d).coverage)
            };
            println!(
                "| {kind} | {method:?} |{}{}{}{}{}",
                basis(|d| &d.exact),
                basis(|d| &d.cross_validated),
                mean(&|d| d.below_bonferroni.into()),
                mean(&|d| d.interval_covers.into()),
                mean(&|d| d.false_alarm.into()),
            );
        }
    }
    shuffled_labels(&real[1], args.draws)?;
    test_files(&library)
}

/// On two classes of one size whose labels say nothing, an honest error is 50%.
fn shuffled_labels(rows: &Split, n_draws: u64) -> Result<()> {
    println!("\n| shuffled labels | held-out error, % | its standard error |\n|---|---|---|");
    for method in METHODS {
        let draw = |seed: u64| {
            let x = rows.x.view().select(&sample_rows(rows.labels.n_rows(), ROWS[0], seed));
            let mut ids = Vec::from_iter((0..ROWS[0]).map(|row| row % 2));
            ids.shuffle(&mut seeded_rng(seed));
            let model =
                Auto::new().method(method).seed(seed).fit(x.view(), &Labels::new(ids, 2)?)?;
            Ok(100.0 * model.held_out_error().rate())
        };
        let errors = (0..n_draws / 4).into_par_iter().map(draw).collect::<Result<Vec<_>>>()?;
        let moments = Standardiser::fit(Samples::from_rows(&errors, 1)?)?;
        let spread = moments.deviations()[0] / (errors.len() as f64).sqrt();
        println!("| {method:?} | {:.1} | {spread:.1} |", moments.means()[0]);
    }
    Ok(())
}

/// Overlapping normal classes, two or four of unequal size; every other draw with long tails.
fn synthetic(seed: u64) -> Result<Split> {
    let (mut rng, n_classes) = (seeded_rng(seed), 2 + 2 * (seed as usize / 2 % 2));
    let (mut values, mut ids) = (Vec::new(), Vec::new());
    for _ in 0..ROWS.iter().sum() {
        let class = rng.random_range(0..=n_classes) % n_classes;
        for feature in 0..6 {
            let value =
                rng.sample::<f64, _>(StandardNormal) + if feature == class { 1.9 } else { 0.0 };
            values.push(if seed.is_multiple_of(2) { value } else { (value / 2.0).exp() });
        }
        ids.push(class);
    }
    Ok(Split { x: OwnedSamples::from_rows(values, 6)?, labels: Labels::new(ids, n_classes)? })
}

fn predict(model: &Model, rows: &Split) -> Result<(Predictions, Shift)> {
    let names =
        Vec::from_iter((1..=rows.x.view().n_features()).map(|number| format!("column {number}")));
    let predictions = model.predict_table(&Table::from_samples(rows.x.view(), &names)?)?;
    let shift = model.shift(&predictions)?;
    Ok((predictions, shift))
}

fn run(method: Method, all: &Split, seed: u64) -> Result<Draw> {
    let mut order = Vec::from_iter(0..all.labels.n_rows());
    order.shuffle(&mut seeded_rng(seed));
    let mut order = order.into_iter();
    let [train, calibration, future] =
        ROWS.map(|count| all.select(&Vec::from_iter(order.by_ref().take(count))));
    let fit = Auto::new()
        .method(method)
        .seed(seed)
        .fit_dataset(&etalon_auto::Dataset::numbered(train.x.view(), &train.labels)?)?;
    let mut model = fit.model;
    let (predictions, shift) = predict(&model, &future)?;
    let judge = |model: &Model| -> Result<Kept> {
        let rules = model.rules(Request {
            max_error: Some(MAX_ERROR),
            coverage: Some(COVERAGE),
            allow_shift: true,
        })?;
        let answers = rules.apply(&predictions, &shift)?;
        let n_answered = answers.classes.iter().flatten().count() as f64;
        let wrong = answers
            .classes
            .iter()
            .zip(future.labels.ids())
            .filter(|(answer, id)| answer.is_some_and(|a| a != **id));
        Ok(Kept {
            exceeded: wrong.count() as f64 > MAX_ERROR * n_answered,
            answered: n_answered / ROWS[2] as f64,
            coverage: answers.sets.map_or(Ok(0.0), |sets| sets.coverage(&future.labels))?,
        })
    };
    let cross_validated = judge(&model)?;
    let unseen = predict(&model, &calibration)?.0;
    model.calibrate(&unseen, &calibration.labels, None)?;
    let error =
        future.labels.count_errors(&predictions.probabilities.best())? as f64 / ROWS[2] as f64;
    let (low, high) = model.held_out_error().interval();
    Ok(Draw {
        cross_validated,
        exact: judge(&model)?,
        below_bonferroni: model.promises().abstention(MAX_ERROR)?.estimated_share()
            < bonferroni_share(&unseen.probabilities, &calibration.labels)?,
        interval_covers: (low..=high).contains(&error),
        false_alarm: shift.is_shifted(),
    })
}

/// The largest of twenty shares whose upper limit, at a twentieth of the level, meets the rate.
fn bonferroni_share(probabilities: &etalon_core::Scores, labels: &Labels) -> Result<f64> {
    let answer = |(p, &id): (&[f64], &usize)| (p[argmax(p)], argmax(p) != id);
    let mut answers = Vec::from_iter(probabilities.rows().zip(labels.ids()).map(answer));
    answers.sort_by(|a, b| b.0.total_cmp(&a.0));
    for twentieths in (1..=20).rev() {
        let least = answers[(answers.len() * twentieths).div_ceil(20) - 1].0;
        let taken = &answers[..answers.partition_point(|answer| answer.0 >= least)];
        let estimate = ErrorEstimate::from_counts(
            taken.iter().filter(|answer| answer.1).count(),
            taken.len(),
        )?;
        if estimate.interval_at(1.0 - 2.0 * 0.05 / 20.0)?.1 <= MAX_ERROR {
            return Ok(taken.len() as f64 / answers.len() as f64);
        }
    }
    Ok(0.0)
}

/// The shift check does not depend on the method, so the quickest will do.
fn test_files(library: &Library) -> Result<()> {
    let read = |file: &str| -> Result<_> {
        Ok(Reader::open(library.find(file)?, &Format { case: Case::Keep, ..Format::default() })?
            .read_all()?)
    };
    println!("\n| test file | verdict | AUC |\n|---|---|---|");
    for name in [Library::bundled()?, library.added()?].concat() {
        let data = read(&format!("{name}.train.csv"))?.dataset(&Roles::default())?;
        let model = Auto::new().method(Method::Knn).fit_dataset(&data)?.model;
        let shift =
            model
                .shift(&model.predict_table(
                    &model.encoding().read(&read(&format!("{name}.test.csv"))?)?,
                )?)?;
        println!("| {name} | {:?} | {:.2} |", shift.verdict, shift.auc);
    }
    let speakers = Roles { group: Some("speaker".into()), ..Roles::default() };
    let grouped = read("vowel-speakers.train.csv")?.dataset(&speakers)?;
    let by_rows = etalon_auto::Dataset { groups: None, ..grouped.clone() };
    println!("\n| vowel's held-out error, % | by row | by speaker |\n|---|---|---|");
    for method in METHODS {
        let error = |data| {
            Ok::<_, anyhow::Error>(
                100.0 * Auto::new().method(method).fit_dataset(data)?.evaluation.error.rate(),
            )
        };
        println!("| {method:?} | {:.1} | {:.1} |", error(&by_rows)?, error(&grouped)?);
    }
    Ok(())
}
