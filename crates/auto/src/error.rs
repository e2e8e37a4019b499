//! What can go wrong between a table and a saved model.

use std::path::PathBuf;

use etalon_table::Encoding;

/// A result whose error is [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call was refused.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A parameter or the data does not suit a method.
    #[error(transparent)]
    Core(#[from] etalon_core::Error),
    /// One cell of a table cannot be used.
    #[error("row {row}, column {column:?}: {problem}")]
    Cell {
        /// The cell's row, counting from 0.
        row: usize,
        /// The name of its column.
        column: String,
        /// What is wrong with it.
        problem: String,
    },
    /// A file cannot be read or written, or is not what it should be.
    #[error("{}: {problem}", path.display())]
    File {
        /// The file.
        path: PathBuf,
        /// What is wrong.
        problem: String,
    },
}

impl Error {
    pub(crate) fn data(problem: impl Into<String>) -> Self {
        etalon_core::Error::Data(problem.into()).into()
    }

    pub(crate) fn file(path: impl Into<PathBuf>, problem: impl ToString) -> Self {
        Self::File { path: path.into(), problem: problem.to_string() }
    }

    /// Names the column behind an encoded feature.
    pub(crate) fn encoded(error: etalon_core::Error, encoding: &Encoding) -> Self {
        let sources = encoding.sources();
        match error {
            etalon_core::Error::Cell { row, column, problem } if column < sources.len() => {
                Self::Cell { row, column: sources[column].into(), problem }
            }
            error => error.into(),
        }
    }

    /// For the traits of `etalon-core`.
    pub(crate) fn into_core(self) -> etalon_core::Error {
        match self {
            Self::Core(error) => error,
            other => etalon_core::Error::Data(other.to_string()),
        }
    }
}
