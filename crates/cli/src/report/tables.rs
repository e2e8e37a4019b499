//! The sections that are tables.

use std::collections::BTreeMap;

use etalon::auto::Fit;
use etalon::confidence::Audit;

use super::{Body, Cell, Section};
use crate::input::Training;
use crate::wording::{count, number, percent};

/// With more classes than this, a list of the worst confusions stands for the matrix.
const LARGEST_MATRIX: usize = 40;
const LONGEST_LIST: usize = 15;

/// `outcomes` are each row's class and what it was taken for, as positions in `names`. Names after
/// the first `n_classes` are no row's class.
pub(super) fn confusions(
    outcomes: impl Iterator<Item = (usize, usize)>,
    names: &[String],
    n_classes: usize,
) -> Section {
    let (mut counts, mut sizes) = (BTreeMap::new(), vec![0; n_classes]);
    for (actual, taken_for) in outcomes {
        *counts.entry((actual, taken_for)).or_insert(0) += 1;
        sizes[actual] += 1;
    }
    let mut mistakes = Vec::from_iter(counts.iter().filter(|((a, b), _)| a != b));
    mistakes.sort_by_key(|(_, rows)| std::cmp::Reverse(**rows));
    let worst = mistakes.first().map_or(1, |(_, rows)| **rows) as f64;
    if names.len() > LARGEST_MATRIX {
        let rows = mistakes.iter().take(LONGEST_LIST).map(|&(&(actual, taken_for), &rows)| {
            let bar = Cell::bar(number(rows), rows as f64 / worst);
            [Cell::plain(&names[actual]), Cell::plain(&names[taken_for]), bar]
        });
        let body = Body::list(["class", "taken for", "rows"], rows);
        return Section::new("Confusions", "The most frequent mistakes.", body);
    }
    let cell = |actual: usize, taken_for: usize| match counts.get(&(actual, taken_for)) {
        None => Cell::plain(""),
        Some(&rows) => {
            let (style, whole) = if actual == taken_for {
                ("right", sizes[actual] as f64)
            } else {
                ("wrong", worst)
            };
            Cell { text: number(rows), paint: Some((style, rows as f64 / whole)) }
        }
    };
    let row = |actual: usize| {
        let cells = (0..names.len()).map(|taken_for| cell(actual, taken_for));
        Vec::from_iter([Cell::plain(&names[actual])].into_iter().chain(cells))
    };
    let header = [&[String::new()], names].concat();
    let body = Body::Table { style: "matrix", header, rows: (0..n_classes).map(row).collect() };
    let caption = "Down is the true class, across what it was taken for. Mistakes are orange.";
    Section::new("Confusion matrix", caption, body).wide(names.len() > 4)
}

pub(super) fn candidates(fit: &Fit) -> Option<Section> {
    let mut trials = Vec::from_iter(&fit.trials);
    trials.sort_by(|a, b| b.n_rows.cmp(&a.n_rows).then(a.log_loss.total_cmp(&b.log_loss)));
    let worst = trials.iter().map(|trial| trial.error).fold(f64::MIN_POSITIVE, f64::max);
    let rows = trials.iter().map(|trial| {
        let (rows, loss) = (number(trial.n_rows), format!("{:.3}", trial.log_loss));
        let error = Cell::bar(percent(trial.error), trial.error / worst);
        [Cell::plain(&trial.description), Cell::plain(rows), Cell::plain(loss), error]
    });
    let caption = "Each was judged on rows that it had not seen. On a large table they first meet \
                   on a sample, and only those that help go on to all rows.";
    let body = Body::list(["method", "rows", "log loss", "error"], rows);
    (trials.len() > 1).then(|| Section::new("Methods compared", caption, body).wide(true))
}

pub(super) fn columns(weights: &[(String, f64)]) -> Option<Section> {
    let most = weights.first().filter(|(_, weight)| *weight > 0.0)?.1;
    let rows = weights.iter().take(LONGEST_LIST);
    let rows =
        rows.map(|(name, moved)| [Cell::plain(name), Cell::bar(percent(*moved), moved / most)]);
    let caption = "How much of a row's probability moves when one cell is taken from another row. \
                   Columns that repeat each other share their weight.";
    Some(Section::new("Columns that matter", caption, Body::list(["column", "moves"], rows)))
}

pub(super) fn suspects(audit: &Audit, Training { sheet, data }: &Training) -> Option<Section> {
    audit.disputed().next()?;
    let rows = audit.disputed().take(LONGEST_LIST).map(|suspect| {
        let [label, suggested] =
            [suspect.label, suspect.suggested].map(|class| &data.classes[class]);
        let (row, chance) = (sheet.row_number(suspect.row), percent(suspect.label_probability));
        [&row.to_string(), label, suggested, &chance].map(Cell::plain)
    });
    let caption = format!(
        "Another class is likelier than the label in {}. These are the least believable.",
        count(audit.disputed().count(), "row")
    );
    let body = Body::list(["row", "label", "looks like", "label's chance"], rows);
    Some(Section::new("Suspect rows", caption, body))
}
