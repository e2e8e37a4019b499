//! The result of a search.

/// A row that a search found.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Neighbour {
    /// Its position among the searched rows.
    pub row: usize,
    /// Its distance from the query.
    pub distance: f64,
}

/// A list of neighbours for each query, ordered by distance and then row.
#[derive(Debug, Clone, PartialEq)]
pub struct Neighbours(pub(crate) Ragged<Neighbour>);

impl Neighbours {
    /// The number of queries.
    pub fn n_rows(&self) -> usize {
        self.0.n_rows()
    }

    /// The neighbours of one query.
    ///
    /// # Panics
    /// Like slice indexing, if `query` is out of range.
    pub fn row(&self, query: usize) -> &[Neighbour] {
        self.0.row(query)
    }

    /// The neighbours of each query.
    pub fn rows(&self) -> impl ExactSizeIterator<Item = &[Neighbour]> {
        (0..self.n_rows()).map(|query| self.row(query))
    }
}

/// Rows of unequal length in one allocation.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Ragged<T> {
    pub(crate) items: Vec<T>,
    ends: Vec<usize>,
}

impl<T> Default for Ragged<T> {
    fn default() -> Self {
        Self { items: Vec::new(), ends: Vec::new() }
    }
}

impl<T> Ragged<T> {
    /// Adds a row of whatever `write` appends.
    pub(crate) fn push_with(&mut self, write: impl FnOnce(&mut Vec<T>)) {
        write(&mut self.items);
        self.ends.push(self.items.len());
    }

    pub(crate) fn concat(parts: Vec<Self>) -> Self {
        let mut whole = Self::default();
        whole.items.reserve_exact(parts.iter().map(|part| part.items.len()).sum());
        for part in parts {
            whole.ends.extend(part.ends.iter().map(|end| end + whole.items.len()));
            whole.items.extend(part.items);
        }
        whole
    }

    pub(crate) fn select(&self, rows: &[usize]) -> Self
    where
        T: Clone,
    {
        let mut picked = Self::default();
        picked.items.reserve_exact(rows.iter().map(|&row| self.row(row).len()).sum());
        rows.iter()
            .for_each(|&row| picked.push_with(|items| items.extend_from_slice(self.row(row))));
        picked
    }

    pub(crate) fn n_rows(&self) -> usize {
        self.ends.len()
    }

    pub(crate) fn row(&self, row: usize) -> &[T] {
        let start = if row == 0 { 0 } else { self.ends[row - 1] };
        &self.items[start..self.ends[row]]
    }
}
