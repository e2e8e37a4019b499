//! What a user can say about how a file is written.

use crate::{Case, DateOrder, Decimal};

/// How a file is written. The delimiter, and whatever is `None` here, is found from the file.
#[derive(Debug, Clone, Default)]
pub struct Format {
    /// A label such as `windows-1252`. `None` reads UTF-8, or UTF-16 with a byte-order mark.
    pub encoding: Option<String>,
    /// The decimal sign.
    pub decimal: Option<Decimal>,
    /// Whether the day or the month comes first in a date such as 01/02/2024.
    pub dates: Option<DateOrder>,
    /// Whether the first row names the columns. Without one they are `column 1`, `column 2`, ...
    pub header: Option<bool>,
    /// The sheet to read, if the file is a workbook with several.
    pub sheet: Option<String>,
    /// What to do with labels and categories that differ only in letter case.
    pub case: Case,
    /// Names that the header should hold. With them, reading waits for no more than that line,
    /// and a file in LIBSVM's format gets these columns.
    pub expected: Vec<String>,
}
