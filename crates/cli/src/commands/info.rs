//! `etalon info`.

use std::path::PathBuf;

use anyhow::Result;
use etalon::auto::Model;
use etalon::confidence::Basis;
use etalon::table::Scale;
use serde_json::json;

use crate::summary::Summary;
use crate::wording::{self, count, list};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A file from `etalon fit -o`
    model: PathBuf,
    /// Print the summary as JSON
    #[arg(long)]
    json: bool,
}

pub(crate) fn run(args: &Args) -> Result<()> {
    let (model, mut summary) = (Model::load(&args.model)?, Summary::default());
    summary.say("Predicts", format!("{:?}: {}", model.label(), list(model.classes(), 30)));
    summary.say("Reads", list(model.encoding().columns(), 30));
    describe(&model, &mut summary);
    summary.say("Holds", format!("up to {}", count(model.n_rows_held(), "training row")));
    summary.print(args.json)
}

/// What both `fit` and `info` say of a model.
pub(super) fn describe(model: &Model, summary: &mut Summary) {
    let (encoding, error, promises) = (model.encoding(), model.held_out_error(), model.promises());
    let scaled = match encoding.scale() {
        Scale::None => "unscaled",
        Scale::Common => "on one common scale",
        _ => "standardised",
    };
    let (n_categorical, methods) = (encoding.n_categorical(), model.methods());
    let kinds = [
        (encoding.columns().len() - n_categorical, format!("numeric, {scaled}")),
        (n_categorical, "categorical".into()),
    ];
    let kinds = kinds
        .iter()
        .filter(|kind| kind.0 > 0)
        .map(|(n, kind)| format!("{} {kind}", wording::number(*n)));
    summary.say("Columns", Vec::from_iter(kinds).join("; "));
    for (method, share) in &methods {
        let weight =
            if methods.len() > 1 { format!("{:3.0}% ", 100.0 * share) } else { String::new() };
        summary.say("Chose", format!("{weight}{method}"));
    }
    summary.say("Held out", wording::estimate(&error));
    if promises.basis() == Basis::Exact {
        summary
            .say("Promises", format!("exact, from {}", count(promises.rows(), "calibration row")));
    }
    summary.record(json!({
        "rows": error.rows(),
        "label": model.label(),
        "classes": model.classes(),
        "columns": encoding.columns(),
        "methods": Vec::from_iter(methods.iter().map(|(method, share)| json!({ "method": method, "weight": share }))),
        "held_out_error": error.rate(),
        "held_out_interval": error.interval(),
        "promises": promises.basis(),
        "rows_held": model.n_rows_held(),
    }));
}
