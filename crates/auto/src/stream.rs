//! An adaptive classifier for the rows of a table, and its state file.

use std::path::Path;

use etalon_adaptive::{Adaptive, Observation, Stream};
use etalon_core::{Classifier, Error as CoreError, Table};
use etalon_table::{Dataset, Encoding, Scale};
use serde::{Deserialize, Serialize};

use crate::{Error, Result, file};

/// Columns whose deviations are within this factor are taken to have one unit.
const SIMILAR: f64 = 5.0;

/// A [`Stream`] with the encoding and class names of the table that it started from.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(remote = "Self")]
pub struct TableStream {
    label: String,
    classes: Vec<String>,
    encoding: Encoding,
    /// A checksum of the stream as it was fitted.
    origin: u32,
    stream: Stream,
}

etalon_core::checked_serde!(always TableStream);

impl TableStream {
    /// Starts from labelled rows.
    ///
    /// # Errors
    /// If the data does not suit the encoding or the method.
    pub fn fit(parameters: &Adaptive, data: &Dataset, scale: Scale) -> Result<Self> {
        let mut encoding = Encoding::fit(&data.features, scale)?.0;
        // Standardising squeezes the direction that parts the classes today, and that may turn.
        let alike = |factors: Vec<f64>| {
            let least = factors.iter().copied().fold(f64::INFINITY, f64::min);
            factors.iter().all(|&factor| factor < SIMILAR * least)
        };
        if scale == Scale::Auto && encoding.common_scale_factors().is_some_and(alike) {
            encoding = Encoding::fit(&data.features, Scale::Common)?.0;
        }
        let stream = parameters.fit(encoding.transform(&data.features)?.view(), &data.labels)?;
        let memory = stream.memory();
        let mut origin = crc32fast::Hasher::new();
        for (position, entry) in memory.entries().iter().enumerate() {
            memory
                .rows()
                .row(position)
                .for_each(|value| origin.update(&(value as f32).to_le_bytes()));
            origin.update(data.classes.get(entry.class).map_or(&[], String::as_bytes));
        }
        let (label, classes) = (data.label.clone(), data.classes.clone());
        let fitted = Self { label, classes, encoding, origin: origin.finalize(), stream };
        fitted.check()?;
        Ok(fitted)
    }

    /// Reads a state file.
    ///
    /// # Errors
    /// If the file cannot be read, is damaged, is no state, or is of a newer format.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        file::load(path.as_ref(), file::STATE)
    }

    /// Writes a state file. If that fails, a file that was there stays as it was.
    ///
    /// # Errors
    /// If the file cannot be written.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        file::save(path.as_ref(), file::STATE, self)
    }

    fn check(&self) -> Result<(), CoreError> {
        CoreError::check_count("classes", self.classes.len(), self.stream.n_classes())?;
        CoreError::check_count("features", self.encoding.n_features(), self.stream.n_features())
    }

    /// Whether both started from the same labelled rows, scaled the same way.
    pub fn has_origin_of(&self, other: &Self) -> bool {
        self.origin == other.origin
    }

    /// The name of the column of classes.
    pub fn label(&self) -> &str {
        &self.label
    }

    /// The classes' names.
    pub fn classes(&self) -> &[String] {
        &self.classes
    }

    /// The columns that it reads, and how.
    pub fn encoding(&self) -> &Encoding {
        &self.encoding
    }

    /// The classifier as it is now.
    pub fn stream(&self) -> &Stream {
        &self.stream
    }

    /// Answers each row in turn and passes the answer to `each`. A row that `labels` gives a class
    /// is then learned as true; any other may be admitted on trust.
    ///
    /// # Errors
    /// If the table or the labels do not suit the stream. Rows that `each` has seen stay learned.
    pub fn observe(
        &mut self,
        table: &Table,
        labels: &[Option<usize>],
        mut each: impl FnMut(Observation),
    ) -> Result<()> {
        CoreError::check_count("labels", table.n_rows(), labels.len())?;
        let x = self
            .encoding
            .transform(table)
            .map_err(|error| Error::encoded(error, &self.encoding))?;
        let mut scratch = Vec::new();
        for (at, label) in labels.iter().enumerate() {
            let row = x.view().row(at, &mut scratch);
            let observed = match *label {
                Some(class) => self.stream.learn(row, class),
                None => self.stream.observe(row),
            };
            each(observed.map_err(|error| match error {
                CoreError::Cell { column, problem, .. } => {
                    Error::encoded(CoreError::Cell { row: at, column, problem }, &self.encoding)
                }
                error => error.into(),
            })?);
        }
        Ok(())
    }
}
