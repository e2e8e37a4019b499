//! The page of `separate`.

use std::collections::BTreeMap;

use etalon::linear_metric::{FlipRadius, Report, Scorecard};

use super::{Body, Cell, Page, Section, tables};
use crate::input::Training;
use crate::summary::Summary;
use crate::wording::{self, count, number, percent};

pub(crate) fn page(training: &Training, report: &Report, summary: &Summary) -> Page {
    let Training { sheet, data } = training;
    let mut page = Page::new("separate", sheet.file(), summary);
    page.summary.lines.retain(|(heading, _)| *heading != "Rule");
    let n_missed = report.flip_radii.iter().filter(|&&r| r == FlipRadius::Unrecognised).count();
    page.verdict.push(format!(
        "A rule of {} recognises {} of {}.",
        count(report.scorecard.questions.len(), "yes/no question"),
        number(sheet.n_rows() - n_missed),
        count(sheet.n_rows(), "row")
    ));
    page.sections.extend([scorecard(&report.scorecard, &data.classes), tolerance(report)]);
    if let Some(held_out) = &report.held_out {
        let error = percent(held_out.errors as f64 / sheet.n_rows() as f64);
        page.verdict.push(format!("On new rows like these, expect it to get {error} wrong."));
        let (mut names, undecided) = (data.classes.clone(), data.classes.len());
        names.extend(held_out.decisions.contains(&None).then(|| "undecided".into()));
        let decided = held_out.decisions.iter().map(|class| class.unwrap_or(undecided));
        let outcomes = data.labels.ids().iter().copied().zip(decided);
        page.sections.push(tables::confusions(outcomes, &names, undecided));
    }
    page
}

fn scorecard(card: &Scorecard, classes: &[String]) -> Section {
    let lines = wording::scorecard(card, classes);
    let mut rows = lines.into_iter().map(|(points, text)| [vec![text], points].concat());
    let header = rows.next().unwrap_or_default();
    let rows = rows.map(|row| row.into_iter().map(Cell::plain).collect()).collect();
    let caption = format!("To apply it by hand, {}.", wording::scoring(card, classes));
    Section::new("The rule", caption, Body::Table { style: "list", header, rows })
        .wide(card.classes.len() > 4)
}

fn tolerance(report: &Report) -> Section {
    /// Larger radii share a line.
    const MOST: usize = 10;
    let mut counts = BTreeMap::new();
    for radius in &report.flip_radii {
        let flips = match *radius {
            FlipRadius::Unrecognised => None,
            FlipRadius::Flips(flips) => Some(flips.min(MOST)),
            FlipRadius::Unbreakable => Some(MOST),
        };
        *counts.entry(flips).or_insert(0) += 1;
    }
    let most = counts.values().copied().max().unwrap_or(1) as f64;
    let rows = counts.into_iter().map(|(flips, rows)| {
        let name = match flips {
            None => "not recognised".into(),
            Some(MOST) => format!("{MOST} or more"),
            Some(flips) => flips.to_string(),
        };
        [Cell::plain(name), Cell::bar(number(rows), rows as f64 / most)]
    });
    let caption = "How many wrong answers a row survives, whichever they are. This is proved.";
    Section::new("Tolerated errors", caption, Body::list(["wrong answers", "rows"], rows))
}
