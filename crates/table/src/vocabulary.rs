//! The categories of a column, and the spellings that mean each.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use unicode_normalization::UnicodeNormalization;

use crate::cells::{is_missing, plain_number, yes_or_no};
use crate::error::quoted;
use crate::{Result, Setting, Sheet};

/// A spelling is rare beside one that is this many times as common.
const RARE: usize = 4;

/// What to do with labels or categories that differ only in letter case. A full stop at the end,
/// and forms such as full-width letters, count as that too.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Case {
    /// A rare spelling joins the common one. Two common ones are an error.
    #[default]
    Auto,
    /// They are different.
    Keep,
    /// They are the same.
    Fold,
}

impl Case {
    fn apply(self, text: String) -> String {
        match self {
            Self::Keep => text,
            _ => String::from_iter(text.trim_end_matches('.').nfkc()).to_lowercase(),
        }
    }
}

/// The levels, and each row's position among them.
type Categories = (Vec<String>, Vec<Option<u32>>);

/// What spellings of one value have in common. 1 is 1.0, é is e with an accent, and among answers y
/// is yes.
fn meaning(text: &str, among_answers: bool) -> String {
    match (yes_or_no(text), plain_number(text)) {
        (Some(answer), _) if among_answers => answer.to_string(),
        // Long codes differ beyond the digits of a float, and 007 is a name.
        (_, Some(value)) if value.abs() < 1e15 && (value.abs() < 1.0 || !text.starts_with('0')) => {
            (value + 0.0).to_string()
        }
        _ => text.nfc().collect(),
    }
}

/// Letters are answers only in a column of one pair of them: Y, N, T and F are four classes.
fn are_answers<'a>(spellings: impl Iterator<Item = &'a str> + Clone) -> bool {
    let has = |letter: &str| spellings.clone().any(|text| text.eq_ignore_ascii_case(letter));
    spellings.clone().all(|text| yes_or_no(text).is_some())
        && !(has("y") && has("t"))
        && !(has("n") && has("f"))
}

/// A column's different texts in the order of their first rows, and each row's position among them.
fn spellings(sheet: &Sheet, column: usize) -> (Vec<&str>, Vec<u32>) {
    let (mut known, mut spellings) = (foldhash::HashMap::default(), Vec::new());
    let mut kinds = Vec::with_capacity(sheet.n_rows());
    sheet.cells(column).for_each(|cell| {
        kinds.push(*known.entry(cell).or_insert_with(|| {
            spellings.push(cell);
            spellings.len() as u32 - 1
        }));
    });
    (spellings, kinds)
}

/// Reads a column as categories: numbers in their order, then words in theirs. Each is named by
/// its commonest spelling.
pub(crate) fn categories(
    sheet: &Sheet,
    column: usize,
    case: Case,
    notes: &mut Vec<String>,
) -> Result<Categories> {
    let (spellings, kinds) = spellings(sheet, column);
    let mut sizes = vec![0_usize; spellings.len()];
    kinds.iter().for_each(|&kind| sizes[kind as usize] += 1);
    let filled = spellings.iter().copied().zip(sizes).filter(|(text, _)| !is_missing(text));
    let counts: HashMap<&str, usize> = filled.collect();
    let among_answers = are_answers(counts.keys().copied());
    let mut synonyms: BTreeMap<String, Vec<&str>> = BTreeMap::new();
    for &text in counts.keys() {
        synonyms.entry(case.apply(meaning(text, among_answers))).or_default().push(text);
    }
    let mut synonyms = Vec::from_iter(synonyms.into_values());
    // Free text holds every word in every case, and is left out later.
    let is_text = 2 * synonyms.len() > sheet.n_rows().max(40);
    for spellings in &mut synonyms {
        spellings.sort_by_key(|text| (Reverse(counts[text]), *text));
        let usual = spellings[0];
        let differs = |text: &&&str| meaning(text, among_answers) != meaning(usual, among_answers);
        for other in spellings.iter().filter(differs).filter(|_| case == Case::Auto && !is_text) {
            let (pair, n_other) =
                (format!("{} and {}", quoted(usual), quoted(other)), counts[other]);
            if n_other > 1 && n_other * RARE > counts[usual] {
                let problem =
                    format_args!("{pair} differ only in letter case or form, and both are common");
                return Err(sheet.column_fault(column, problem).settled_by(Setting::Case));
            }
            let name = quoted(&sheet.names()[column]);
            notes.push(format!(
                "in column {name}, {pair} are read as one; the second is in {n_other} of the rows"
            ));
        }
    }
    let value = |spellings: &[&str]| plain_number(spellings[0]).unwrap_or(f64::INFINITY);
    synonyms.sort_by(|a, b| value(a).total_cmp(&value(b)));
    let mut codes = HashMap::new();
    for (spellings, code) in synonyms.iter().zip(0..) {
        codes.extend(spellings.iter().map(|&text| (text, code)));
    }
    let levels = synonyms.iter().map(|spellings| spellings[0].to_string()).collect();
    let codes = Vec::from_iter(spellings.iter().map(|text| codes.get(text).copied()));
    Ok((levels, kinds.iter().map(|&kind| codes[kind as usize]).collect()))
}

/// Finds known categories in another file's spelling.
struct Vocabulary<'a> {
    exact: HashMap<&'a str, u32>,
    /// `None` where several categories have that meaning.
    loose: HashMap<String, Option<u32>>,
    among_answers: bool,
    case: Case,
}

impl<'a> Vocabulary<'a> {
    fn new(levels: &'a [String], case: Case) -> Self {
        let among_answers = are_answers(levels.iter().map(String::as_str));
        let mut loose = HashMap::new();
        for (level, code) in levels.iter().zip(0..) {
            let entry = loose.entry(case.apply(meaning(level, among_answers)));
            entry.and_modify(|code| *code = None).or_insert(Some(code));
        }
        Self {
            exact: levels.iter().map(String::as_str).zip(0..).collect(),
            loose,
            among_answers,
            case,
        }
    }

    fn find(&self, text: &str) -> Option<u32> {
        let loosely = || {
            let text = match text {
                "1" if self.among_answers => "yes",
                "0" if self.among_answers => "no",
                text => text,
            };
            *self.loose.get(&self.case.apply(meaning(text, self.among_answers)))?
        };
        self.exact.get(text).copied().or_else(loosely)
    }
}

/// Reads a column as the known `levels`, followed by any that are new.
pub(crate) fn known_categories(sheet: &Sheet, column: usize, levels: &[String]) -> Categories {
    let (vocabulary, mut levels) = (Vocabulary::new(levels, sheet.heading().case), levels.to_vec());
    let (spellings, kinds) = spellings(sheet, column);
    let codes = Vec::from_iter(spellings.into_iter().map(|text| match vocabulary.find(text) {
        None if !is_missing(text) => {
            levels.push(text.to_string());
            Some(levels.len() as u32 - 1)
        }
        found => found,
    }));
    (levels, kinds.iter().map(|&kind| codes[kind as usize]).collect())
}
