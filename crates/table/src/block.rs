//! The cells of a run of rows, column by column.

#[derive(Debug, Clone)]
pub(crate) struct Block {
    columns: Vec<Cells>,
    /// Each row's number and line in the file.
    pub(crate) places: Vec<(usize, u64)>,
}

#[derive(Debug, Clone)]
struct Cells {
    text: String,
    ends: Vec<u32>,
}

impl Block {
    /// No rows yet, but room for about this many, with this much text in all.
    pub(crate) fn with_capacity(n_columns: usize, n_rows: usize, n_bytes: usize) -> Self {
        let cells = |_| Cells {
            text: String::with_capacity(n_bytes / n_columns),
            ends: Vec::with_capacity(n_rows),
        };
        Self { columns: (0..n_columns).map(cells).collect(), places: Vec::with_capacity(n_rows) }
    }

    pub(crate) fn n_rows(&self) -> usize {
        self.places.len()
    }

    /// The limit on a table's text keeps each column's within `u32`.
    #[inline]
    pub(crate) fn push<'a>(&mut self, place: (usize, u64), cells: impl Iterator<Item = &'a str>) {
        for (column, cell) in self.columns.iter_mut().zip(cells) {
            column.text.push_str(cell);
            column.ends.push(column.text.len() as u32);
        }
        self.places.push(place);
    }

    /// Gives back the room that short columns and empty lines have not used.
    pub(crate) fn shrink(&mut self) {
        let ample = |len: usize| len + len / 4 + 64;
        self.places.shrink_to(ample(self.n_rows()));
        for Cells { text, ends } in &mut self.columns {
            text.shrink_to(ample(text.len()));
            ends.shrink_to(ample(ends.len()));
        }
    }

    #[inline]
    pub(crate) fn cell(&self, row: usize, column: usize) -> &str {
        let Cells { text, ends } = &self.columns[column];
        let start = if row == 0 { 0 } else { ends[row - 1] };
        &text[start as usize..ends[row] as usize]
    }

    #[inline]
    pub(crate) fn cells(&self, column: usize) -> impl Iterator<Item = &str> + Clone {
        let (Cells { text, ends }, mut start) = (&self.columns[column], 0);
        ends.iter()
            .map(move |&end| &text[std::mem::replace(&mut start, end) as usize..end as usize])
    }

    /// The rows for which `keep` holds.
    pub(crate) fn filter(&self, keep: impl Fn(usize) -> bool) -> Self {
        let (n_columns, rows) =
            (self.columns.len(), Vec::from_iter((0..self.n_rows()).filter(|&row| keep(row))));
        let mut kept = Self::with_capacity(n_columns, rows.len(), 0);
        for row in rows {
            kept.push(self.places[row], (0..n_columns).map(|column| self.cell(row, column)));
        }
        kept
    }
}
