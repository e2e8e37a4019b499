//! What is wrong with a file, and where.

use std::fmt::{self, Display};

/// A result whose error is [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A fault in a file. It displays as one line that names the file, row and column.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub struct Error {
    /// The file's name.
    pub file: String,
    /// The data row and its line in the file, both from 1.
    pub row: Option<(usize, u64)>,
    /// The column's name.
    pub column: Option<String>,
    /// What is wrong.
    pub problem: String,
    /// The setting that would settle it.
    pub setting: Option<Setting>,
}

/// A choice that only the user can make.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Setting {
    /// [`Format::encoding`](crate::Format::encoding)
    Encoding,
    /// [`Format::decimal`](crate::Format::decimal)
    Decimal,
    /// [`Format::dates`](crate::Format::dates)
    Dates,
    /// [`Format::sheet`](crate::Format::sheet)
    Sheet,
    /// [`Format::case`](crate::Format::case)
    Case,
    /// [`Roles::categorical`](crate::Roles::categorical)
    Categorical,
    /// [`Roles::label`](crate::Roles::label)
    Label,
}

impl Error {
    pub(crate) fn new(file: &str, problem: impl Display) -> Self {
        let (file, problem) = (file.into(), problem.to_string());
        Self { file, row: None, column: None, problem, setting: None }
    }

    pub(crate) fn not_text(file: &str) -> Self {
        Self::new(file, "this is not UTF-8 text").settled_by(Setting::Encoding)
    }

    pub(crate) fn at_row(self, row: usize, line: u64) -> Self {
        Self { row: Some((row, line)), ..self }
    }

    pub(crate) fn in_column(self, name: &str) -> Self {
        Self { column: Some(name.into()), ..self }
    }

    pub(crate) fn settled_by(self, setting: Setting) -> Self {
        Self { setting: Some(setting), ..self }
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.file)?;
        if let Some((row, line)) = self.row {
            write!(f, ", row {row} (line {line})")?;
        }
        if let Some(column) = &self.column {
            write!(f, ", column {}", quoted(column))?;
        }
        write!(f, ": {}", self.problem)
    }
}

/// A user's text, short and on one line.
pub(crate) fn quoted(text: &str) -> String {
    match text.char_indices().nth(60) {
        None => format!("{text:?}"),
        Some((end, _)) => format!("{:?}...", &text[..end]),
    }
}
