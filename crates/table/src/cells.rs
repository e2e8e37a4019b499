//! What the text of one cell means.

/// The sign before a number's fraction. The other one may part its thousands.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Decimal {
    /// 1,234.5
    Point,
    /// 1.234,5
    Comma,
}

fn is_any_of(cell: &str, spellings: &[&str]) -> bool {
    spellings.iter().any(|spelling| spelling.eq_ignore_ascii_case(cell))
}

#[inline]
pub(crate) fn is_missing(cell: &str) -> bool {
    matches!(cell.bytes().next(), None | Some(b'?' | b'N' | b'n' | b'#' | b'<' | b'\\'))
        && is_any_of(cell, &["", "?", "NA", "N/A", "#N/A", "<NA>", "NaN", "null", "\\N"])
}

/// Among numbers these mean missing too. Among words they may be categories.
pub(crate) fn is_missing_number(cell: &str) -> bool {
    is_missing(cell) || is_any_of(cell, &["-", "--", "–", "—", ".", "none", "n.a.", "missing"])
}

pub(crate) fn yes_or_no(cell: &str) -> Option<bool> {
    if is_any_of(cell, &["y", "yes", "t", "true"]) {
        Some(true)
    } else {
        is_any_of(cell, &["n", "no", "f", "false"]).then_some(false)
    }
}

/// A number as programs write it. It may be infinite, but is never NaN.
#[inline]
pub(crate) fn plain_number(cell: &str) -> Option<f64> {
    // Signs come in no order, and a branch on them would cost as much as the digits do.
    let is_negative = cell.as_bytes().first() == Some(&b'-');
    let unsigned = &cell.as_bytes()[usize::from(is_negative)..];
    let size: f64 = fast_float2::parse(unsigned).ok()?;
    let is_sound = !size.is_nan() & !(is_negative & matches!(unsigned[0], b'-' | b'+'));
    is_sound.then(|| f64::from_bits(size.to_bits() | u64::from(is_negative) << 63))
}

/// A number as people and spreadsheets write it: with thousands parted, a currency or percent
/// sign, a typographic minus, or brackets for a negative amount.
pub(crate) fn number(cell: &str, decimal: Decimal) -> Option<f64> {
    if decimal == Decimal::Point
        && let Some(value) = plain_number(cell)
    {
        return Some(value);
    }
    if !cell.bytes().any(|byte| byte.is_ascii_digit()) {
        return None;
    }
    let ornament = |c: char| matches!(c, '$' | '€' | '£' | '¥' | '₹') || c.is_whitespace();
    let mut text = cell.trim_matches(ornament);
    let bracketed = text.strip_prefix('(').and_then(|inner| inner.strip_suffix(')'));
    let negative = bracketed.or_else(|| text.strip_prefix(['-', '−']));
    text = negative.or_else(|| text.strip_prefix('+')).unwrap_or(text).trim_matches(ornament);
    let percent = text.strip_suffix('%');
    text = percent.unwrap_or(text).trim_end();

    let (sign, other) = if decimal == Decimal::Point { ('.', ',') } else { (',', '.') };
    let (whole, fraction) = text.split_once(sign).map_or((text, None), |(w, f)| (w, Some(f)));
    let mut digits = without_thousands(whole, other)?;
    digits.extend(fraction.iter().flat_map(|fraction| [".", fraction]));
    digits.extend(percent.map(|_| "e-2"));
    let value = plain_number(&digits).filter(|_| !digits.starts_with(['-', '+']))?;
    Some(if negative.is_some() { -value } else { value })
}

/// `None` if the marks do not stand between thousands.
fn without_thousands(whole: &str, mark: char) -> Option<String> {
    let is_mark = |c: char| c == mark || c == '\'' || c == '’' || c.is_whitespace();
    let groups = Vec::from_iter(whole.split(is_mark));
    let sound = match groups[..] {
        [first, ref middle @ .., last] => {
            (1..=3).contains(&first.len())
                && !first.starts_with('0')
                // India parts the higher digits in twos.
                && middle.iter().all(|group| matches!(group.len(), 2 | 3))
                && last.len() == 3
        }
        _ => true,
    };
    sound.then(|| groups.concat())
}

/// Whether the cell is a number under either decimal sign.
pub(crate) fn is_number(cell: &str) -> bool {
    number(cell, Decimal::Point).or_else(|| number(cell, Decimal::Comma)).is_some()
}
