//! Reading tables for a command, and pointing into them when something is wrong.

use std::path::Path;

use anyhow::{Result, anyhow};
use etalon::auto::{self, Fit, Model, Predictions};
use etalon::table::{Dataset, Encoding, Reader, Sheet};
use etalon::{Groups, Labels, Table};

use crate::console::Console;
use crate::options::{ColumnOptions, FileOptions, FitOptions};

/// A labelled file, as text and as data. Both have the same rows.
pub(crate) struct Training {
    pub(crate) sheet: Sheet,
    pub(crate) data: Dataset,
}

impl Training {
    pub(crate) fn read(
        path: &Path,
        file: &FileOptions,
        columns: &ColumnOptions,
        console: &Console,
    ) -> Result<Self> {
        let read = console.watch(|progress| -> Result<Self> {
            progress.start("reading", 0);
            let mut sheet = Reader::open(path, &file.format(&[]))?.read_all()?;
            Ok(Self { data: sheet.dataset(&columns.roles())?, sheet })
        })?;
        console.notes(&read.data.notes);
        Ok(read)
    }

    pub(crate) fn fit(
        &self,
        options: &FitOptions,
        columns: &ColumnOptions,
        seed: u64,
        console: &Console,
    ) -> Result<Fit> {
        let fit = console
            .watch(|progress| options.auto(columns.scale, seed, progress).fit_dataset(&self.data));
        let fit = fit.map_err(within(&self.sheet))?;
        console.notes(&fit.notes);
        Ok(fit)
    }
}

/// The labelled rows of a file, read with a model's columns and classes.
pub(crate) struct Labelled {
    pub(crate) sheet: Sheet,
    pub(crate) table: Table,
    /// The model's classes, and then any others in the file.
    pub(crate) classes: Vec<String>,
    pub(crate) labels: Labels,
    pub(crate) groups: Option<Groups>,
    label_column: usize,
}

impl Labelled {
    /// Reads the rest of `sheet` as `model` would, with its labels in the column `label`.
    pub(crate) fn new(
        mut sheet: Sheet,
        model: &Model,
        label: &str,
        group: Option<&str>,
        console: &Console,
    ) -> Result<Self> {
        let label_column = sheet.position(label)?;
        let dropped = sheet.drop_unlabelled(label_column)?;
        console.notes(dropped.map(|note| format!("{}: {note}", sheet.file())));
        let (classes, ids) = sheet.labels(label_column, model.classes());
        let ids = Vec::from_iter(ids.into_iter().flatten());
        // A few new classes are errors of the model. Many mean the wrong column or spelling.
        if 2 * ids.iter().filter(|&&id| id >= model.classes().len()).count() > ids.len() {
            sheet.known_labels(label_column, model.classes())?;
        }
        let labels = Labels::new(ids, classes.len())?;
        let groups = group.map(|group| sheet.groups(sheet.position(group)?)).transpose()?;
        let table = read_columns(model.encoding(), &sheet, console)?;
        Ok(Self { sheet, table, classes, labels, groups, label_column })
    }

    /// Refuses a class that the model does not have.
    pub(crate) fn known_to(self, model: &Model) -> Result<Self> {
        self.sheet.known_labels(self.label_column, model.classes())?;
        Ok(self)
    }

    pub(crate) fn predict(&self, model: &Model, console: &Console) -> Result<Predictions> {
        console.watch(|progress| {
            progress.start("predicting", 0);
            model.predict_table(&self.table).map_err(within(&self.sheet))
        })
    }
}

/// A whole file that should have the `expected` columns.
pub(crate) fn read_sheet(path: &Path, file: &FileOptions, expected: &[String]) -> Result<Sheet> {
    Ok(Reader::open(path, &file.format(expected))?.read_all()?)
}

/// The columns that a model reads.
pub(crate) fn read_columns(encoding: &Encoding, sheet: &Sheet, console: &Console) -> Result<Table> {
    let table = encoding.read(sheet)?;
    console.doubt(sheet.file(), encoding.doubts(&table));
    Ok(table)
}

/// Names the file, and any cell by its place there, in an error about a sheet's rows.
pub(crate) fn within(sheet: &Sheet) -> impl Fn(auto::Error) -> anyhow::Error {
    move |error| match error {
        auto::Error::Cell { row, column, problem } if row < sheet.n_rows() => sheet
            .position(&column)
            .map_or_else(|absent| absent, |at| sheet.fault(row, at, problem))
            .into(),
        error => anyhow!("{}: {error}", sheet.file()),
    }
}
