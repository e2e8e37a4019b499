//! Numbers, findings and errors in words.

use etalon::auto::Rules;
use etalon::confidence::{Basis, ErrorEstimate, Evaluation, Shift, Verdict};
use etalon::linear_metric::Scorecard;
use etalon::table::{self, Setting};

/// Users' text cannot move the cursor or break a line.
pub(crate) fn printable(text: &str) -> String {
    text.chars()
        .map(|c| if c.is_control() { c.escape_default().to_string() } else { c.into() })
        .collect()
}

pub(crate) fn error(error: &anyhow::Error) -> String {
    let remedy = match error.downcast_ref::<table::Error>().and_then(|error| error.setting) {
        None => "",
        Some(Setting::Encoding) => "; name its encoding, such as --encoding windows-1252",
        Some(Setting::Decimal) => "; say which with --decimal point or --decimal comma",
        Some(Setting::Dates) => "; say which with --dates day-first or --dates month-first",
        Some(Setting::Sheet) => "; name one with --sheet",
        Some(Setting::Case) => "; use --case keep if they are different, or --case fold if not",
        Some(Setting::Categorical) => "; mend it, or name the column in --categorical or --ignore",
        Some(Setting::Label) => "; name the column of classes with --label",
    };
    format!("{error:#}{remedy}")
}

/// With its thousands parted.
pub(crate) fn number(count: usize) -> String {
    match count {
        0..1000 => count.to_string(),
        _ => format!("{},{:03}", number(count / 1000), count % 1000),
    }
}

pub(crate) fn count(count: usize, noun: &str) -> String {
    let plural = if noun.ends_with('s') { "es" } else { "s" };
    format!("{} {noun}{}", number(count), if count == 1 { "" } else { plural })
}

pub(crate) fn percent(share: f64) -> String {
    let digits = match share {
        0.0 | 1.0 => 0,
        ..0.001 | 0.9995.. => 3,
        ..0.1 => 2,
        _ => 1,
    };
    format!("{:.digits$}%", 100.0 * share)
}

/// A rate that the user chose, with no more digits than it has.
pub(crate) fn chosen(share: f64) -> String {
    format!("{}%", (100.0 * share) as f32)
}

/// Up to `most` items, and how many more there are.
pub(crate) fn list(items: impl IntoIterator<Item: AsRef<str>>, most: usize) -> String {
    let mut items = items.into_iter();
    let shown = Vec::from_iter(items.by_ref().take(most).map(|item| item.as_ref().to_string()));
    match items.count() {
        0 => shown.join(", "),
        more => format!("{} and {} more", shown.join(", "), number(more)),
    }
}

pub(crate) fn estimate(error: &ErrorEstimate) -> String {
    let (low, high) = error.interval();
    let groups = error.groups().map(|groups| format!(" in {}", count(groups, "group")));
    format!(
        "{} error (95% interval {} to {}): {} of {}{}",
        percent(error.rate()),
        percent(low),
        percent(high),
        number(error.errors()),
        count(error.rows(), "row"),
        groups.unwrap_or_default()
    )
}

pub(crate) fn confusions(evaluation: &Evaluation, classes: &[String]) -> Option<String> {
    let worst = evaluation.worst_confusions(4).iter();
    let worst = worst.map(|c| {
        format!("{} taken for {} ({})", classes[c.actual], classes[c.predicted], number(c.rows))
    });
    Some(list(worst, 4)).filter(|text| !text.is_empty())
}

pub(crate) fn shift(shift: &Shift) -> String {
    let novel = format!("{} farther out than any training row", count(shift.novel_rows, "row"));
    match shift.verdict {
        Verdict::Unshifted => {
            format!("no shift: the rows lie where the training rows do (AUC {:.2})", shift.auc)
        }
        Verdict::TooSmall => format!("too few rows or groups to test for shift; {novel}"),
        Verdict::PartlyNovel => format!("the batch as a whole has not shifted, but it has {novel}"),
        Verdict::Shifted => format!(
            "the batch has shifted: its rows lie away from the training data (AUC {:.2}), so the held-out \
             error and the promises do not hold for it",
            shift.auc
        ),
    }
}

pub(crate) fn basis(basis: Basis) -> &'static str {
    match basis {
        Basis::Exact => "exact, from the calibration file",
        Basis::CrossValidated => "cross-validated",
    }
}

/// What the rules promise for a batch, or why they cannot; and whether that is a warning.
pub(crate) fn promises(rules: &Rules, shift: &Shift) -> Vec<(String, bool)> {
    let mut said = Vec::new();
    if shift.is_shifted() && (rules.abstention.is_some() || rules.sets.is_some()) {
        let withheld = rules.abstention.iter().map(|_| "no row is answered");
        let withheld =
            Vec::from_iter(withheld.chain(rules.sets.iter().map(|_| "every set is full")));
        return vec![match rules.heed_shift() {
            true => (
                format!(
                    "because of the shift, {}; --allow-shift overrides that",
                    withheld.join(" and ")
                ),
                true,
            ),
            false => {
                ("the rules were applied in spite of the shift, and promise nothing".into(), true)
            }
        }];
    }
    if let Some(rule) = &rules.abstention {
        let (rate, basis) = (chosen(rule.max_error()), basis(rule.basis()));
        said.push(match rule.attainable_error() {
            None => (format!("with 95% confidence, at most {rate} of such answers are wrong ({basis})"), false),
            Some(attainable) => {
                let other = (attainable < 1.0).then(|| format!("; this model can promise {}", percent(attainable * 1.005)));
                let needed = number(rule.rows_needed());
                let text = format!("no row is answered: showing an error of {rate} takes at least {needed} held-out rows (or groups) that are sure and right");
                (text + &other.unwrap_or_default(), true)
            }
        });
    }
    if let Some(rule) = &rules.sets {
        let (coverage, needed) = (chosen(rule.coverage()), number(rule.rows_needed()));
        said.push(match rule.is_vacuous() {
            true => (format!("every set is full: a coverage of {coverage} takes {needed} held-out rows (or groups)"), true),
            false => (format!("at least {coverage} of such sets hold the true class ({})", basis(rule.basis())), false),
        });
    }
    if rules.heed_shift() && shift.verdict != Verdict::Unshifted && shift.novel_rows > 0 {
        said.push((
            format!("no promise is given for {}", count(shift.novel_rows, "novel row")),
            true,
        ));
    }
    said
}

/// How to apply a scorecard.
pub(crate) fn scoring(card: &Scorecard, classes: &[String]) -> String {
    let verdict = match card.classes[..] {
        [first, second] => format!("above 0 is {}, below 0 is {}", classes[second], classes[first]),
        _ => "the highest total wins".into(),
    };
    format!("add the points for each yes, subtract them for each no; {verdict}")
}

/// A header and a line for each question: its points by class, and its text.
pub(crate) fn scorecard(card: &Scorecard, classes: &[String]) -> Vec<(Vec<String>, String)> {
    // Of two classes, the first has no points.
    let shown = usize::from(card.classes.len() == 2)..card.classes.len();
    let line = |cell: &dyn Fn(usize) -> String, text| (shown.clone().map(cell).collect(), text);
    let mut lines = vec![line(&|at| classes[card.classes[at]].clone(), "question".into())];
    if card.start.iter().any(|&start| start != 0) {
        lines.push(line(&|at| format!("{:+}", card.start[at]), "to start with".into()));
    }
    for (asked, question) in card.questions.iter().enumerate() {
        lines.push(line(&|at| format!("{:+}", card.points[at][asked]), question.to_string()));
    }
    lines
}
