//! A sheet read as training data: features, labels and groups.

use etalon_core::{Groups, Labels, Samples, Table};
use rayon::prelude::*;

use crate::cells::{is_missing, plain_number};
use crate::error::quoted;
use crate::typing::Numbers;
use crate::vocabulary::{categories, known_categories};
use crate::{Case, Column, Error, Result, Setting, Sheet, dates};

/// What each column is for. Any column not named here is a feature.
#[derive(Debug, Clone, Default)]
pub struct Roles {
    /// The column of classes. `None` takes the last one that has no other role.
    pub label: Option<String>,
    /// The column that says which rows belong together.
    pub group: Option<String>,
    /// Columns that are not read.
    pub ignore: Vec<String>,
    /// Columns that hold categories even if they look like numbers.
    pub categorical: Vec<String>,
}

/// The labelled rows of a file.
#[derive(Debug, Clone)]
pub struct Dataset {
    /// The feature columns.
    pub features: Table,
    /// Each row's class.
    pub labels: Labels,
    /// The classes' names.
    pub classes: Vec<String>,
    /// The name of the column of classes.
    pub label: String,
    /// Each row's group, if a column gives one.
    pub groups: Option<Groups>,
    /// What was done to the file that its owner should know.
    pub notes: Vec<String>,
}

impl Dataset {
    /// Numeric samples, with the columns and classes named by their numbers: `column 1`, ... and
    /// `0`, ...
    ///
    /// # Errors
    /// Unless there are rows, and one label for each.
    pub fn numbered(x: Samples<'_>, labels: &Labels) -> etalon_core::Result<Self> {
        x.check_training(labels.n_rows())?;
        let names = Vec::from_iter((1..=x.n_features()).map(|number| format!("column {number}")));
        Ok(Self {
            features: Table::from_samples(x, &names)?,
            labels: labels.clone(),
            classes: (0..labels.n_classes()).map(|class| class.to_string()).collect(),
            label: format!("column {}", names.len() + 1),
            groups: None,
            notes: Vec::new(),
        })
    }
}

impl Sheet {
    /// Types the columns and reads the labels. Rows with no label are counted and dropped, from
    /// the sheet too, so that its rows stay those of the result.
    ///
    /// # Errors
    /// If a named column is missing, a cell does not suit its column, there is no labelled row or
    /// no feature, or the labels look like measurements.
    pub fn dataset(&mut self, roles: &Roles) -> Result<Dataset> {
        let positions = |names: &[String]| -> Result<Vec<usize>> {
            names.iter().map(|name| self.position(name)).collect()
        };
        let (categorical, mut taken) = (positions(&roles.categorical)?, positions(&roles.ignore)?);
        let group = positions(roles.group.as_slice())?.pop();
        taken.extend(group);
        let last = (0..self.names().len()).rfind(|column| !taken.contains(column));
        let label = positions(roles.label.as_slice())?.pop().or(last);
        let label =
            label.ok_or_else(|| Error::new(self.file(), "no column is left for the label"))?;
        if taken.contains(&label) {
            return Err(self.column_fault(label, "the label cannot also be ignored or the group"));
        }
        taken.push(label);

        let mut notes = Vec::from_iter(self.drop_unlabelled(label)?);
        if !self.heading().has_header {
            notes
                .push("the first row looks like data, so the columns are named by position".into());
        }
        if self.heading().has_index && !taken.contains(&0) {
            notes.push("the unnamed first column is taken for row numbers and left out".into());
            taken.push(0);
        }

        let numbers = Numbers::new(self);
        let read = |column: usize| {
            let mut notes = Vec::new();
            let is_free = !categorical.contains(&column);
            let is_dated = is_free && dates::fill(self, column);
            let values = match (is_dated, is_free) {
                (true, _) => dates::read(self, column).map(Some),
                (_, true) => numbers.infer(column),
                _ => Ok(None),
            };
            let or_as_categories = |error: Error| match error.setting {
                None => error.settled_by(Setting::Categorical),
                Some(_) => error,
            };
            let cells = match values.map_err(or_as_categories)? {
                Some(values) => Column::Numeric(values),
                None => {
                    let (levels, codes) =
                        categories(self, column, self.heading().case, &mut notes)?;
                    Column::Categorical { levels, codes }
                }
            };
            Ok(((self.names()[column].clone(), cells), (is_dated, notes)))
        };
        let features = (0..self.names().len())
            .into_par_iter()
            .with_max_len(1)
            .filter(|at| !taken.contains(at));
        let (labelled, read): (_, Vec<Result<_>>) =
            rayon::join(|| self.read_labels(label, &mut notes), || features.map(read).collect());
        let (labels, classes) = labelled?;
        let groups = group.map(|group| self.groups(group)).transpose()?;
        let (columns, (dated, more_notes)): (Vec<_>, (Vec<_>, Vec<_>)) =
            read.into_iter().collect::<Result<_>>()?;
        notes.extend(more_notes.into_iter().flatten());
        if columns.is_empty() {
            return Err(Error::new(self.file(), "there is no column besides the label"));
        }
        let features = Table::new(columns).map_err(|error| Error::new(self.file(), error))?;
        let features = features.with_dates(|at| dated[at]);
        Ok(Dataset { features, labels, classes, label: self.names()[label].clone(), groups, notes })
    }

    /// Drops the rows that have nothing in the column `label`, and says so if there were any.
    ///
    /// # Errors
    /// If no row is left.
    pub fn drop_unlabelled(&mut self, label: usize) -> Result<Option<String>> {
        if self.n_rows() == 0 {
            return Err(Error::new(self.file(), "there are no rows of data"));
        }
        let n_dropped = self.cells(label).filter(|cell| is_missing(cell)).count();
        if n_dropped > 0 {
            *self = self.filter(|row| !is_missing(self.cell(row, label)));
        }
        if self.n_rows() == 0 {
            return Err(self.column_fault(label, "no row has a label").settled_by(Setting::Label));
        }
        Ok((n_dropped > 0).then(|| format!("rows left out for having no label: {n_dropped}")))
    }

    fn read_labels(&self, column: usize, notes: &mut Vec<String>) -> Result<(Labels, Vec<String>)> {
        let (classes, codes) = categories(self, column, self.heading().case, notes)?;
        let (n_classes, n_rows) = (classes.len(), self.n_rows());
        let fractional = |class: &String| plain_number(class).is_some_and(|v| v.fract() != 0.0);
        let measured = classes.iter().any(fractional) && 10 * n_classes > n_rows.min(1000);
        let refuse =
            |problem: String| self.column_fault(column, problem).settled_by(Setting::Label);
        if n_classes > 20 && (measured || 2 * n_classes > n_rows) {
            return Err(refuse(format!(
                "{n_classes} different values in {n_rows} rows look continuous, not like classes"
            )));
        }
        let ids = Vec::from_iter(codes.into_iter().flatten().map(|code| code as usize));
        Ok((Labels::new(ids, n_classes).map_err(|error| refuse(error.to_string()))?, classes))
    }

    /// Reads a column as `classes`, to which any others are added. Returns them all, and each row's
    /// position among them, or `None` where it has no label.
    pub fn labels(&self, column: usize, classes: &[String]) -> (Vec<String>, Vec<Option<usize>>) {
        let (classes, codes) = known_categories(self, column, classes);
        (classes, codes.into_iter().map(|code| code.map(|code| code as usize)).collect())
    }

    /// Each row's position among `classes`, or `None` where it has no label.
    ///
    /// # Errors
    /// If a label is not among them.
    pub fn known_labels(&self, column: usize, classes: &[String]) -> Result<Vec<Option<usize>>> {
        let (_, ids) = self.labels(column, classes);
        let Some(row) = ids.iter().position(|&id| id >= Some(classes.len())) else {
            return Ok(ids);
        };
        let label = quoted(self.cell(row, column));
        Err(self.fault(row, column, format_args!("{label} is not a class of the training data")))
    }

    /// Reads a column as groups. Spellings that differ only in letter case are one group: holding
    /// out too much together is safe, and too little is a leak.
    ///
    /// # Errors
    /// If a row has no group.
    pub fn groups(&self, column: usize) -> Result<Groups> {
        if let Some(row) = self.cells(column).position(str::is_empty) {
            return Err(self.fault(row, column, "the row has no group"));
        }
        Ok(Groups::new(&categories(self, column, Case::Fold, &mut Vec::new())?.1))
    }
}
