//! `etalon separate`.

use std::path::PathBuf;

use anyhow::{Context, Result};
use etalon::confidence::ErrorEstimate;
use etalon::linear_metric::{
    Cut, FlipRadius, Goal, Pipeline, Reducer, Report, Rule, Scorecard, Separability, Strength,
};
use etalon::table::{Encoding, Scale};
use serde_json::json;

use crate::console::Console;
use crate::input::Training;
use crate::options::{ColumnOptions, FileOptions, choice, fraction};
use crate::output::check_paths;
use crate::report;
use crate::summary::Summary;
use crate::wording::{self, count, list, number};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The labelled table; - is standard input
    data: PathBuf,
    /// `centred` suits sparse answers and unequal classes
    #[arg(long, default_value = "plain", value_parser = choice(&[("plain", Rule::Plain), ("centred", Rule::Centred)]))]
    rule: Rule,
    /// Where a numeric column is cut into yes and no
    #[arg(long, default_value = "split", value_parser = choice(&[("split", Cut::Split), ("mean", Cut::Mean), ("median", Cut::Median)]))]
    cut: Cut,
    /// What fewer questions must achieve: `keep` every recognised row, `match` the error count, or lose at most a share such as 2%
    #[arg(long, default_value = "keep", value_parser = goal)]
    goal: Goal,
    /// First drop rows until the rest are separable
    #[arg(long, value_parser = choice(&[("weak", Strength::Weak), ("strong", Strength::Strong)]))]
    form: Option<Strength>,
    /// How hard to search for fewer questions
    #[arg(long, default_value = "normal", value_parser = choice(&[
        ("quick", Reducer::DEFAULT_WORK / 10), ("normal", Reducer::DEFAULT_WORK), ("thorough", Reducer::DEFAULT_WORK * 20),
    ]))]
    effort: u64,
    /// Print the summary as JSON
    #[arg(long)]
    json: bool,
    /// Also write a report to read in a browser
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
    #[command(flatten)]
    columns: ColumnOptions,
    #[command(flatten)]
    file: FileOptions,
}

fn goal(text: &str) -> Result<Goal, &'static str> {
    match text {
        "keep" => Ok(Goal::Keep),
        "match" => Ok(Goal::Match),
        share => {
            fraction(share).map(Goal::Lose).map_err(|_| "give keep, match, or a share such as 2%")
        }
    }
}

pub(crate) fn run(args: &Args, seed: u64, console: &Console) -> Result<()> {
    check_paths(&[Some(&args.data)], &[None, args.report.as_deref()])?;
    let training = Training::read(&args.data, &args.file, &args.columns, console)?;
    let Training { sheet, data } = &training;
    let file = || sheet.file().to_string();
    let (encoding, left_out) = Encoding::fit(&data.features, Scale::None).with_context(file)?;
    let table = data.features.with_columns(encoding.columns())?;
    console.notes(left_out.iter().map(ToString::to_string));
    let reducer = Reducer::new().goal(args.goal).work(args.effort).seed(seed);
    let pipeline =
        Pipeline::new().rule(args.rule).cut(args.cut).form(args.form).reduce(reducer).seed(seed);
    let report = console.watch(|progress| {
        pipeline.progress(progress.clone()).report(&table, &data.labels, data.groups.as_ref())
    });
    let report = report.with_context(file)?;

    let mut summary = Summary::default();
    let (rows, classes) = (count(sheet.n_rows(), "row"), count(data.classes.len(), "class"));
    summary.say(
        "Read",
        format!(
            "{}: {rows}, {classes} in {:?}, {}",
            file(),
            data.label,
            count(report.n_candidates, "yes/no question")
        ),
    );
    describe_separability(&report.separability, &training, &mut summary);
    if args.form.is_some() {
        let dropped = Vec::from_iter(report.dropped_rows.iter().map(|&row| sheet.row_number(row)));
        summary
            .say("Dropped", format!("{} to make the rest separable", count(dropped.len(), "row")));
        summary.record(json!({ "dropped_rows": dropped }));
    }
    describe_reduction(&report, &mut summary);
    describe_rule(&report.scorecard, &data.classes, &mut summary);
    describe_tolerance(&report, &mut summary);
    if let Some(held_out) = &report.held_out {
        // No decision is an error, so it stands as some class other than the label.
        let other = |id: usize| (id + 1) % data.classes.len();
        let decided = held_out
            .decisions
            .iter()
            .zip(data.labels.ids())
            .map(|(class, &id)| class.unwrap_or(other(id)));
        let error =
            ErrorEstimate::new(&Vec::from_iter(decided), &data.labels, data.groups.as_ref())?
                .cross_validated();
        summary.say(
            "Held out",
            format!("{}, with the questions chosen afresh in each fold", wording::estimate(&error)),
        );
        summary.record(
            json!({ "held_out_error": error.rate(), "held_out_interval": error.interval() }),
        );
    }
    if let Some(path) = &args.report {
        report::rule::page(&training, &report, &summary).save(path)?;
    }
    summary.print(args.json)
}

fn describe_separability(
    found: &Separability,
    Training { sheet, .. }: &Training,
    summary: &mut Summary,
) {
    let unrecognised = Vec::from_iter(found.unrecognised.iter().map(|&row| sheet.row_number(row)));
    summary.say(
        "Separable",
        match unrecognised.len() {
            0 => "weakly: yes; with all questions, the rule recognises every row".into(),
            n => format!(
                "weakly: no; with all questions, the rule misses {}: {}",
                count(n, "row"),
                list(unrecognised.iter().map(usize::to_string), 6)
            ),
        },
    );
    let witness = found
        .witness
        .as_ref()
        .map(|w| ([w.row, w.own, w.foreign].map(|row| sheet.row_number(row)), w));
    summary.say("Separable", match witness {
        None => "strongly: yes; every row is nearer to all of its class than to any other row".into(),
        Some(([row, own, foreign], w)) => format!(
            "strongly: no; row {row} differs in {} answers from row {own} of its class, and in {} from row {foreign} of another",
            w.own_distance, w.foreign_distance
        ),
    });
    summary.record(json!({
        "rows": sheet.n_rows(),
        "weakly_separable": found.weakly_separable(),
        "strongly_separable": found.strongly_separable(),
        "unrecognised_rows": unrecognised,
        "witness": witness.map(|([row, own, foreign], _)| json!({ "row": row, "own": own, "foreign": foreign })),
    }));
}

fn describe_reduction(report: &Report, summary: &mut Summary) {
    let (binariser, n_kept) = (report.model.binariser(), report.scorecard.questions.len());
    let lower_bound = report.reduction.as_ref().map_or(1, |reduction| reduction.lower_bound);
    let proof = match n_kept.saturating_sub(lower_bound) {
        0 => "no fewer can do".into(),
        gap => format!("at least {lower_bound} are needed, so up to {gap} may be spare"),
    };
    summary.say(
        "Kept",
        format!("{} of {}; {proof}", number(n_kept), count(report.n_candidates, "question")),
    );
    summary.record(json!({
        "features": binariser.columns(),
        "questions": Vec::from_iter(report.scorecard.questions.iter().map(ToString::to_string)),
        "lower_bound": lower_bound,
        "gap": n_kept.saturating_sub(lower_bound),
    }));
}

fn describe_rule(card: &Scorecard, classes: &[String], summary: &mut Summary) {
    let names = Vec::from_iter(card.classes.iter().map(|&class| &*classes[class]));
    summary.say("Rule", wording::scoring(card, classes));
    let mut lines = wording::scorecard(card, classes);
    let width = |at: usize| lines.iter().map(|line| line.0[at].chars().count()).max().unwrap_or(0);
    let widths = Vec::from_iter((0..lines[0].0.len()).map(width));
    lines[0].1.clear();
    for (cells, text) in lines {
        let cells = String::from_iter(
            cells.iter().zip(&widths).map(|(cell, &width)| format!("  {cell:>width$}")),
        );
        summary.say("Rule", format!("{cells}  {text}").trim_end());
    }
    summary.record(
        json!({ "rule": { "classes": names, "start": card.start, "points": card.points } }),
    );
}

fn describe_tolerance(report: &Report, summary: &mut Summary) {
    let Some(tolerance) = &report.tolerance else {
        return summary.say("Tolerates", "nothing: the rule recognises no row");
    };
    let mut radii = Vec::from_iter(report.flip_radii.iter().filter_map(|radius| match radius {
        FlipRadius::Unrecognised => None,
        FlipRadius::Flips(flips) => Some(*flips),
        FlipRadius::Unbreakable => Some(report.scorecard.questions.len()),
    }));
    radii.sort_unstable();
    let (median, n_recognised) =
        (radii.get(radii.len().saturating_sub(1) / 2).copied().unwrap_or(0), radii.len());
    let wrong = |flips: usize| match flips {
        0 => "no wrong answer".into(),
        _ => count(flips, "wrong answer"),
    };
    let (rows, least) = (count(n_recognised, "row"), wrong(tolerance.query_flips));
    let typical = wrong(median);
    summary.say("Tolerates", format!("of the {rows} that it recognises, the weakest is proof against {least}, and the median one against {typical}"));
    let (in_training, in_both) = (wrong(tolerance.etalon_flips), wrong(tolerance.flips_in_both));
    summary.say("Tolerates", format!("refitted, it is proof against {in_training} in every training row, and against {in_both} in those and the query at once"));
    summary.record(json!({
        "recognised_rows": n_recognised,
        "tolerated": {
            "in_query": tolerance.query_flips,
            "in_query_median": median,
            "in_training_rows": tolerance.etalon_flips,
            "in_both": tolerance.flips_in_both,
        },
    }));
}
