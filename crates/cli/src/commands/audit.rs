//! `etalon audit`.

use std::path::PathBuf;

use anyhow::Result;
use etalon::auto::{Explainer, Model};
use etalon::confidence::{Audit, Suspect, conflicting_rows};
use etalon::table::Writer;
use serde_json::json;

use super::predict::side_cells;
use crate::console::Console;
use crate::input::Training;
use crate::options::{ColumnOptions, FileOptions, FitOptions};
use crate::output::{Output, check_paths};
use crate::report;
use crate::wording::{count, list};

const HEADER: [&str; 7] = [
    "row",
    "label",
    "suggested",
    "score",
    "rows_for_label",
    "rows_for_suggested",
    "identical_rows",
];
/// Finding the nearest rows costs a search for each, and nobody reads further.
const MOST_EXPLAINED: usize = 5000;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The labelled table; - is standard input
    data: PathBuf,
    /// Write the CSV here, and the summary to standard output
    #[arg(short, long, value_name = "CSV")]
    output: Option<PathBuf>,
    /// Print the summary as JSON; the CSV is then written only with -o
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
    check_paths(&[Some(&args.data)], &[args.output.as_deref(), args.report.as_deref()])?;
    let training = Training::read(&args.data, &args.file, &args.columns, console)?;
    let fit = training.fit(&args.fitting, &args.columns, seed, console)?;
    let Training { sheet, data } = &training;
    let audit = Audit::new(&fit.held_out, &data.labels)?;
    let conflicts =
        conflicting_rows(fit.model.encoding().transform(&data.features)?.view(), &data.labels)?;
    let rows = listing(&training, &fit.model, &audit, &conflicts)?;

    let mut summary = super::fit::describe(&training, &fit);
    let disputed = Vec::from_iter(audit.disputed());
    let named =
        |s: &Suspect| (sheet.row_number(s.row), &data.classes[s.label], &data.classes[s.suggested]);
    summary.say(
        "Disputed",
        format!("another class is likelier than the label in {}", count(disputed.len(), "row")),
    );
    for suspect in disputed.iter().take(5) {
        let (row, label, suggested) = named(suspect);
        summary
            .say("Disputed", format!("row {row} is labelled {label}, and looks like {suggested}"));
    }
    let numbered = Vec::from_iter(
        conflicts.iter().map(|rows| Vec::from_iter(rows.iter().map(|&row| sheet.row_number(row)))),
    );
    if !conflicts.is_empty() {
        let sets =
            numbered.iter().map(|rows| format!("({})", list(rows.iter().map(usize::to_string), 4)));
        summary
            .say("Conflicts", format!("identical rows with different labels: {}", list(sets, 5)));
    }
    let suspects = disputed.iter().map(|suspect| {
        let (row, label, suggested) = named(suspect);
        json!({ "row": row, "label": label, "suggested": suggested, "score": suspect.label_probability })
    });
    summary.record(json!({ "disputed": Vec::from_iter(suspects), "conflicts": numbered }));

    if let Some(path) = &args.report {
        report::classifier::audit(&training, &fit, &audit, &summary, seed)?.save(path)?;
    }
    let mut output = Output::new(args.output.as_deref())?;
    let summary_only = args.json && output.is_standard();
    if !summary_only {
        let mut writer = Writer::new(&mut output);
        writer.row(HEADER)?;
        rows.iter().try_for_each(|row| writer.row(row))?;
        writer.flush()?;
    }
    if output.is_standard() && !summary_only {
        console.summary(&summary);
        return output.finish();
    }
    output.finish()?;
    summary.print(args.json)
}

/// Every row's cells under [`HEADER`], the least believable label first.
fn listing(
    training: &Training,
    model: &Model,
    audit: &Audit,
    conflicts: &[Vec<usize>],
) -> Result<Vec<[String; 7]>> {
    let Training { sheet, data } = training;
    let mut evidence = vec![<[String; 3]>::default(); sheet.n_rows()];
    let explainer = Explainer::new(model, &data.features, &data.labels)?;
    let explained = Vec::from_iter(audit.disputed().take(MOST_EXPLAINED));
    let rows = Vec::from_iter(explained.iter().map(|suspect| suspect.row));
    for side in 0..2 {
        let classes = Vec::from_iter(
            explained.iter().map(|suspect| [suspect.label, suspect.suggested][side]),
        );
        for (&row, nearest) in rows.iter().zip(explainer.nearest_others(&rows, &classes)?) {
            [evidence[row][side], _, _] = side_cells(&nearest, sheet);
        }
    }
    for identical in conflicts {
        let ids = data.labels.ids();
        // The first of each label, so that many copies do not make many times many cells.
        let mut firsts = identical.clone();
        firsts.sort_by_key(|&row| ids[row]);
        firsts.dedup_by_key(|row| ids[*row]);
        for &row in identical {
            let others = firsts.iter().filter(|&&other| ids[other] != ids[row]).take(3);
            evidence[row][2] =
                Vec::from_iter(others.map(|&other| sheet.row_number(other).to_string())).join("|");
        }
    }
    let cells = |suspect: &Suspect| {
        let [for_label, for_suggested, identical] = std::mem::take(&mut evidence[suspect.row]);
        let [label, suggested] =
            [suspect.label, suspect.suggested].map(|class| data.classes[class].clone());
        let (row, score) = (sheet.row_number(suspect.row), suspect.label_probability);
        [
            row.to_string(),
            label,
            suggested,
            format!("{score:?}"),
            for_label,
            for_suggested,
            identical,
        ]
    };
    Ok(audit.ranked().iter().map(cells).collect())
}
