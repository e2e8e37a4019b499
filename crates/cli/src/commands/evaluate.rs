//! `etalon evaluate`.

use std::path::PathBuf;

use anyhow::Result;
use etalon::auto::{Answers, Model, Request};
use etalon::confidence::{Evaluation, Shift};
use etalon::{Labels, Scores};
use serde_json::json;

use crate::console::Console;
use crate::input::{Labelled, read_sheet};
use crate::options::{FileOptions, PromiseOptions};
use crate::output::check_paths;
use crate::report;
use crate::summary::Summary;
use crate::wording::{self, count, list, number, percent};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A file from `etalon fit -o`
    model: PathBuf,
    /// A labelled table with the model's columns; - is standard input
    data: PathBuf,
    /// The column of classes [default: as in training]
    #[arg(long, value_name = "COLUMN")]
    label: Option<String>,
    /// The column that says which rows share a source; the interval then counts those
    #[arg(long, value_name = "COLUMN")]
    group: Option<String>,
    /// Print the summary as JSON
    #[arg(long)]
    json: bool,
    /// Also write a report to read in a browser
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
    #[command(flatten)]
    promises: PromiseOptions,
    #[command(flatten)]
    file: FileOptions,
}

pub(crate) fn run(args: &Args, seed: u64, console: &Console) -> Result<()> {
    check_paths(&[Some(&args.model), Some(&args.data)], &[None, args.report.as_deref()])?;
    let model = Model::load(&args.model)?;
    let sheet = read_sheet(&args.data, &args.file, model.encoding().columns())?;
    let label = args.label.as_deref().unwrap_or(model.label());
    let data = Labelled::new(sheet, &model, label, args.group.as_deref(), console)?;
    let measured = Measured::new(&model, &data, args.promises.request(), console)?;
    if args.json && measured.shift.is_shifted() {
        console.warn(&wording::shift(&measured.shift));
    }
    if let Some(path) = &args.report {
        report::classifier::evaluate(&model, &data, &measured, seed)?.save(path)?;
    }
    measured.summary.print(args.json)
}

/// A model's performance on labelled rows.
pub(crate) struct Measured {
    pub(crate) probabilities: Scores,
    pub(crate) evaluation: Evaluation,
    pub(crate) shift: Shift,
    pub(crate) summary: Summary,
}

impl Measured {
    pub(super) fn new(
        model: &Model,
        data: &Labelled,
        request: Request,
        console: &Console,
    ) -> Result<Self> {
        let predictions = data.predict(model, console)?;
        let unknown = &data.classes[model.classes().len()..];
        if !unknown.is_empty() {
            console.warn(&format!(
                "classes that the model does not know count as errors: {}",
                list(unknown, 8)
            ));
        }
        let padded = predictions
            .probabilities
            .rows()
            .flat_map(|p| p.iter().copied().chain(unknown.iter().map(|_| 0.0)));
        let probabilities = Scores::from_rows(padded.collect(), data.classes.len())?;
        let evaluation = Evaluation::new(&probabilities, &data.labels, data.groups.as_ref())?;
        let (shift, rules) = (model.shift(&predictions)?, model.rules(request)?);

        let mut summary = describe(&evaluation, &data.classes);
        summary.say("Shift", wording::shift(&shift));
        summary.record(json!({ "shifted": shift.is_shifted(), "shift": shift }));
        describe_answers(&rules.apply(&predictions, &shift)?, request, &data.labels, &mut summary);
        let promises =
            Vec::from_iter(wording::promises(&rules, &shift).into_iter().map(|said| said.0));
        promises.iter().for_each(|promise| summary.say("Promise", promise));
        if !promises.is_empty() {
            summary.record(json!({ "promises": model.promises().basis(), "promised": promises }));
        }
        Ok(Self { probabilities, evaluation, shift, summary })
    }
}

fn describe(evaluation: &Evaluation, classes: &[String]) -> Summary {
    let Evaluation { error, balanced_error, log_loss, brier_score, .. } = evaluation;
    let mut summary = Summary::default();
    summary.say("Error", wording::estimate(error));
    let balanced = percent(*balanced_error);
    summary.say(
        "Scores",
        format!("balanced error {balanced}, log loss {log_loss:.3}, Brier score {brier_score:.3}"),
    );
    wording::confusions(evaluation, classes)
        .into_iter()
        .for_each(|text| summary.say("Confused", text));
    let mut recalls = Vec::from_iter(
        evaluation.classes.iter().zip(classes).filter_map(|(c, name)| Some((c.recall()?, name))),
    );
    recalls.sort_by(|a, b| a.0.total_cmp(&b.0));
    summary.say(
        "Recall",
        list(recalls.iter().map(|(recall, name)| format!("{name} {}", percent(*recall))), 5),
    );
    let by_class = evaluation.classes.iter().zip(classes).map(|(report, class)| {
        json!({ "class": class, "rows": report.rows, "precision": report.precision(), "recall": report.recall() })
    });
    let confusions = evaluation.confusions.iter().map(|c| {
        json!({ "actual": classes[c.actual], "predicted": classes[c.predicted], "rows": c.rows })
    });
    summary.record(json!({
        "rows": error.rows(),
        "errors": error.errors(),
        "error": error.rate(),
        "interval": error.interval(),
        "balanced_error": balanced_error,
        "log_loss": log_loss,
        "brier_score": brier_score,
        "classes": Vec::from_iter(by_class),
        "confusions": Vec::from_iter(confusions),
    }));
    summary
}

fn describe_answers(answers: &Answers, request: Request, labels: &Labels, summary: &mut Summary) {
    let (ids, share) = (labels.ids(), |part: usize| part as f64 / labels.n_rows() as f64);
    if request.max_error.is_some() {
        let answered = answers.classes.iter().flatten().count();
        let wrong = answers
            .classes
            .iter()
            .zip(ids)
            .filter(|(answer, id)| answer.is_some_and(|a| a != **id))
            .count();
        let error = (answered > 0).then(|| wrong as f64 / answered as f64);
        let of_those =
            error.map(|error| format!(", of which {} wrong ({})", number(wrong), percent(error)));
        let rows = count(answered, "row");
        summary.say(
            "Answered",
            format!("{}: {rows}{}", percent(share(answered)), of_those.unwrap_or_default()),
        );
        summary.record(json!({ "answered": share(answered), "answered_rows": answered, "answered_error": error }));
    }
    if let Some(sets) = &answers.sets {
        let covered =
            ids.iter().enumerate().filter(|&(row, &id)| sets.row(row).get(id) == Some(&true));
        let (coverage, size) = (share(covered.count()), sets.mean_size());
        summary.say(
            "Sets",
            format!("{} hold the true class; their mean size is {size:.2}", percent(coverage)),
        );
        summary.record(json!({ "coverage": coverage, "mean_set_size": size }));
    }
}
