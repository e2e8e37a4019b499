//! Named, typed columns with missing cells: data as it was read, before it becomes samples.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use crate::{Error, Result, Samples};

/// The cells of one column.
#[derive(Debug, Clone, PartialEq)]
pub enum Column {
    /// Numbers. NaN marks a missing cell.
    Numeric(Vec<f64>),
    /// Text from a set of values.
    Categorical {
        /// The distinct values.
        levels: Vec<String>,
        /// Each cell's position in `levels`, or `None` where it is missing.
        codes: Vec<Option<u32>>,
    },
}

impl Column {
    /// The number of cells.
    pub fn n_rows(&self) -> usize {
        match self {
            Self::Numeric(values) => values.len(),
            Self::Categorical { codes, .. } => codes.len(),
        }
    }

    /// The number of missing cells.
    pub fn n_missing(&self) -> usize {
        match self {
            Self::Numeric(values) => values.iter().filter(|value| value.is_nan()).count(),
            Self::Categorical { codes, .. } => codes.iter().filter(|code| code.is_none()).count(),
        }
    }

    fn select(&self, rows: &[usize]) -> Self {
        match self {
            Self::Numeric(values) => Self::Numeric(rows.iter().map(|&row| values[row]).collect()),
            Self::Categorical { levels, codes } => Self::Categorical {
                levels: levels.clone(),
                codes: rows.iter().map(|&row| codes[row]).collect(),
            },
        }
    }

    /// The first cell that is neither usable nor missing, and what is wrong with it.
    fn first_fault(&self) -> Option<(usize, &'static str)> {
        match self {
            Self::Numeric(values) => {
                // Without an early exit, this pass is vectorised.
                values.iter().fold(false, |any, v| any | v.is_infinite()).then_some(())?;
                Some((values.iter().position(|v| v.is_infinite())?, "the number is infinite"))
            }
            Self::Categorical { levels, codes } => {
                let unknown = |code: &Option<u32>| code.is_some_and(|c| c as usize >= levels.len());
                Some((codes.iter().position(unknown)?, "the code has no level"))
            }
        }
    }
}

/// Columns of equal length with distinct names.
#[derive(Debug, Clone, PartialEq)]
pub struct Table {
    names: Vec<String>,
    columns: Vec<Column>,
    dated: Vec<bool>,
    positions: Arc<HashMap<String, usize>>,
}

impl Table {
    /// Takes named columns.
    ///
    /// # Errors
    /// If there is no column, names repeat, lengths differ, a number is infinite or a code has no
    /// level.
    pub fn new(named: impl IntoIterator<Item = (String, Column)>) -> Result<Self> {
        let (names, columns): (Vec<String>, Vec<Column>) = named.into_iter().unzip();
        let n_rows = columns.first().ok_or(Error::Empty("columns"))?.n_rows();
        let positions = Arc::new(HashMap::from_iter(names.iter().cloned().zip(0..)));
        if let Some((_, name)) = names.iter().enumerate().find(|(at, name)| positions[*name] != *at)
        {
            return Err(Error::Data(format!("two columns are named {name:?}")));
        }
        for (column, cells) in columns.iter().enumerate() {
            Error::check_count("cells in each column", n_rows, cells.n_rows())?;
            if let Some((row, problem)) = cells.first_fault() {
                return Err(Error::Cell { row, column, problem: problem.into() });
            }
        }
        Ok(Self { dated: vec![false; names.len()], names, columns, positions })
    }

    /// Says by its position whether each column's numbers are dates, as days since 1970.
    pub fn with_dates(self, holds_dates: impl Fn(usize) -> bool) -> Self {
        Self { dated: (0..self.names.len()).map(holds_dates).collect(), ..self }
    }

    /// Whether the numbers of the column at this position are dates.
    pub fn holds_dates(&self, column: usize) -> bool {
        self.dated.get(column) == Some(&true)
    }

    /// Copies samples into numeric columns with these names.
    ///
    /// # Errors
    /// Unless there is one distinct name per feature.
    pub fn from_samples(x: Samples<'_>, names: &[String]) -> Result<Self> {
        x.check_features(names.len())?;
        let mut columns = Vec::from_iter(names.iter().map(|_| Vec::with_capacity(x.n_rows())));
        let mut scratch = Vec::new();
        for row in 0..x.n_rows() {
            columns.iter_mut().zip(x.row(row, &mut scratch)).for_each(|(cells, &v)| cells.push(v));
        }
        Self::new(names.iter().cloned().zip(columns.into_iter().map(Column::Numeric)))
    }

    /// The number of rows.
    pub fn n_rows(&self) -> usize {
        self.columns[0].n_rows()
    }

    /// The columns' names.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// The columns, in the order of their names.
    pub fn columns(&self) -> &[Column] {
        &self.columns
    }

    /// The column with exactly this name.
    pub fn column(&self, name: &str) -> Option<&Column> {
        self.positions.get(name).map(|&at| &self.columns[at])
    }

    /// Copies the columns that have one of these names, in the table's order.
    ///
    /// # Errors
    /// If there is none.
    pub fn with_columns(&self, names: &[String]) -> Result<Self> {
        let wanted = HashSet::<&String>::from_iter(names);
        let kept =
            Vec::from_iter((0..self.names.len()).filter(|&at| wanted.contains(&self.names[at])));
        let named = kept.iter().map(|&at| (self.names[at].clone(), self.columns[at].clone()));
        Ok(Self::new(named)?.with_dates(|at| self.dated[kept[at]]))
    }

    /// Copies the given rows, in the given order. Levels stay, even those that no row has now.
    ///
    /// # Panics
    /// Like slice indexing, if a row is out of range.
    pub fn select(&self, rows: &[usize]) -> Self {
        let columns = self.columns.iter().map(|column| column.select(rows)).collect();
        let (names, dated) = (self.names.clone(), self.dated.clone());
        Self { names, columns, dated, positions: Arc::clone(&self.positions) }
    }
}
