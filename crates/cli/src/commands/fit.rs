//! `etalon fit`.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use etalon::auto::{Fit, Model, Request};
use serde_json::json;

use super::evaluate::Measured;
use super::info;
use crate::console::Console;
use crate::input::{Labelled, Training, read_sheet};
use crate::options::{ColumnOptions, FileOptions, FitOptions};
use crate::output::check_paths;
use crate::report;
use crate::summary::Summary;
use crate::wording::{self, count};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The labelled table: CSV, TSV, xlsx or LIBSVM's format, plain or .gz; - is standard input
    data: PathBuf,
    /// Save the model here; without this nothing is saved
    #[arg(short, long, value_name = "MODEL")]
    output: Option<PathBuf>,
    /// Also measure the model on this labelled table
    #[arg(long, value_name = "FILE")]
    test: Option<PathBuf>,
    /// Base the promises on this separate labelled table, which makes them exact
    #[arg(long, value_name = "FILE")]
    calibrate: Option<PathBuf>,
    /// Print the summary as JSON
    #[arg(long)]
    json: bool,
    /// Also write a report to read in a browser
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
    #[command(flatten)]
    fitting: FitOptions,
    #[command(flatten)]
    columns: ColumnOptions,
    #[command(flatten)]
    file: FileOptions,
}

pub(crate) fn run(args: &Args, seed: u64, console: &Console) -> Result<()> {
    args.fitting.check()?;
    if args.output.as_deref() == Some(Path::new("-")) {
        return Err(crate::misuse("a model is saved to a file, not to standard output"));
    }
    let inputs = [Some(&*args.data), args.test.as_deref(), args.calibrate.as_deref()];
    check_paths(&inputs, &[args.output.as_deref(), args.report.as_deref()])?;
    let training = Training::read(&args.data, &args.file, &args.columns, console)?;
    // Read before the long work, so that a wrong path does not waste it.
    let read = |path: &Option<PathBuf>| {
        path.as_ref()
            .map(|path| read_sheet(path, &args.file, training.data.features.names()))
            .transpose()
    };
    let (calibration, test) = (read(&args.calibrate)?, read(&args.test)?);

    let mut fit = training.fit(&args.fitting, &args.columns, seed, console)?;
    let (label, group) = (&training.data.label, args.columns.group.as_deref());
    if let Some(sheet) = calibration {
        let unseen =
            Labelled::new(sheet, &fit.model, label, group, console)?.known_to(&fit.model)?;
        calibrate(&mut fit.model, &unseen, &training, console)?;
    }
    let mut summary = describe(&training, &fit);
    let mut tested = None;
    if let Some(sheet) = test {
        let group = group.filter(|group| sheet.position(group).is_ok());
        let test = Labelled::new(sheet, &fit.model, label, group, console)?;
        let measured =
            tested.insert(Measured::new(&fit.model, &test, Request::default(), console)?);
        summary.say("Test", wording::estimate(&measured.evaluation.error));
        summary.say("Test", wording::shift(&measured.shift));
        let test_error = measured.evaluation.error.rate();
        summary.record(json!({ "test": measured.summary.facts, "test_error": test_error }));
    }
    let held = count(fit.model.n_rows_held(), "training row");
    if let Some(path) = &args.output {
        fit.model.save(path)?;
        summary.say("Saved", format!("{}, which holds up to {held}", path.display()));
    } else {
        summary.say("Saved", format!("nothing; -o MODEL would save the model, with up to {held}"));
    }
    if let Some(path) = &args.report {
        report::classifier::fit(&training, &fit, tested.as_ref(), &summary, seed)?.save(path)?;
    }
    summary.print(args.json)
}

fn calibrate(
    model: &mut Model,
    unseen: &Labelled,
    training: &Training,
    console: &Console,
) -> Result<()> {
    let predictions = unseen.predict(model, console)?;
    let file = unseen.sheet.file();
    if model.repeats_training(&training.data.features, &unseen.table)? {
        bail!("{file}: these rows are in the training file too, so they cannot back a promise");
    }
    if model.shift(&predictions)?.is_shifted() {
        bail!(
            "{file}: these rows lie away from the training data, so they cannot back a promise for rows like it"
        );
    }
    Ok(model.calibrate(&predictions, &unseen.labels, unseen.groups.as_ref())?)
}

/// What was read and chosen, and how well it did.
pub(super) fn describe(training: &Training, fit: &Fit) -> Summary {
    let (Training { sheet, data }, mut summary) = (training, Summary::default());
    let n_missing: usize = data.features.columns().iter().map(etalon::Column::n_missing).sum();
    let missing = if n_missing > 0 {
        format!(", {}", count(n_missing, "missing cell"))
    } else {
        String::new()
    };
    let (rows, classes) = (count(sheet.n_rows(), "row"), count(data.classes.len(), "class"));
    summary
        .say("Read", format!("{}: {rows}, {classes} in {:?}{missing}", sheet.file(), data.label));
    info::describe(&fit.model, &mut summary);
    if let Some(confusions) = wording::confusions(&fit.evaluation, &data.classes) {
        summary.say("Confused", confusions);
    }
    let trials = fit.trials.iter().map(|trial| {
        json!({ "method": trial.description, "rows": trial.n_rows, "error": trial.error, "log_loss": trial.log_loss })
    });
    summary.record(json!({
        "held_out_log_loss": fit.evaluation.log_loss,
        "held_out_balanced_error": fit.evaluation.balanced_error,
        "tried": Vec::from_iter(trials),
        "notes": Vec::from_iter(data.notes.iter().chain(&fit.notes)),
    }));
    summary
}
