//! Finding and loading data sets.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use etalon_core::{Labels, OwnedSamples, Standardiser};
use etalon_table::{Case, Encoding, Format, Reader, Roles, Scale, Sheet};
use flate2::read::GzDecoder;

/// Labelled rows.
#[derive(Debug, Clone)]
pub struct Split {
    /// The features.
    pub x: OwnedSamples,
    /// Their classes.
    pub labels: Labels,
}

/// A data set's two parts.
#[derive(Debug, Clone)]
pub struct DataSet {
    /// The rows to fit on.
    pub train: Split,
    /// The rows to test on.
    pub test: Split,
}

impl Split {
    /// Copies the given rows.
    pub fn select(&self, rows: &[usize]) -> Self {
        Self { x: self.x.view().select(rows), labels: self.labels.select(rows) }
    }
}

impl DataSet {
    /// The training rows, and then the test rows.
    pub fn pooled(&self) -> Result<Split> {
        let (train, test) = (self.train.x.view(), self.test.x.view());
        let values = [train.values(&mut Vec::new()), test.values(&mut Vec::new())].concat();
        let ids = [self.train.labels.ids(), self.test.labels.ids()].concat();
        let labels = Labels::new(ids, self.train.labels.n_classes())?;
        Ok(Split { x: OwnedSamples::from_rows(values, train.n_features())?, labels })
    }
}

/// The folders that hold data sets: the user's own first, then the usual ones.
#[derive(Debug, Clone)]
pub struct Library {
    own: Vec<PathBuf>,
}

/// The error for a data set that is in no folder.
#[derive(Debug)]
pub struct Absent(String);

impl std::fmt::Display for Absent {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} is in no data folder; see benches/data/README.md", self.0)
    }
}

impl std::error::Error for Absent {}

impl Library {
    /// Adds folders of `NAME.train.csv` and `NAME.test.csv`, plain or gzipped.
    pub fn new(own: Vec<PathBuf>) -> Self {
        Self { own }
    }

    /// The sets that are kept in the repository.
    pub fn bundled() -> Result<Vec<String>> {
        sets_in(&crate::root().join("benches/data"))
    }

    /// The sets that only the user's folders have.
    pub fn added(&self) -> Result<Vec<String>> {
        let bundled = Self::bundled()?;
        let sets = self.own.iter().map(|folder| sets_in(folder)).collect::<Result<Vec<_>>>()?;
        Ok(sets.concat().into_iter().filter(|name| !bundled.contains(name)).collect())
    }

    /// The path of `file`, or of its gzipped form.
    pub fn find(&self, file: &str) -> Result<PathBuf> {
        let usual =
            [crate::root().join("benches/data"), "/usr/share/datasets/fashion-mnist".into()];
        let folders = self.own.iter().chain(&usual);
        let mut paths = folders.flat_map(|at| [at.join(file), at.join(format!("{file}.gz"))]);
        Ok(paths.find(|path| path.exists()).ok_or_else(|| Absent(file.into()))?)
    }

    /// A set with its features standardised on the training rows. "fashion" and "fashion-10k" are
    /// `f32` pixels in [0, 1] instead.
    pub fn load(&self, name: &str) -> Result<DataSet> {
        let fashion = |n_train, n_test| {
            Ok(DataSet {
                train: self.images("train", n_train)?,
                test: self.images("t10k", n_test)?,
            })
        };
        match name {
            "fashion" => fashion(60_000, 10_000),
            "fashion-10k" => fashion(10_000, 5_000),
            _ => {
                let mut set = self.load_unscaled(name)?;
                let standardiser = Standardiser::fit(set.train.x.view())?;
                set.train.x = standardiser.transform(set.train.x.view())?;
                set.test.x = standardiser.transform(set.test.x.view())?;
                Ok(set)
            }
        }
    }

    /// A set of CSV files with its numbers as they are written.
    pub fn load_unscaled(&self, name: &str) -> Result<DataSet> {
        let read = |part: &str| -> Result<Sheet> {
            Ok(Reader::open(
                self.find(&format!("{name}.{part}.csv"))?,
                &Format { case: Case::Keep, ..Format::default() },
            )?
            .read_all()?)
        };
        let train = read("train")?.dataset(&Roles::default())?;
        let (encoding, _) = Encoding::fit(&train.features, Scale::None)?;
        let sheet = read("test")?;
        let ids = sheet.known_labels(sheet.position(&train.label)?, &train.classes)?;
        let ids = ids.into_iter().collect::<Option<Vec<_>>>().context("a test row has no label")?;
        let labels = Labels::new(ids, train.classes.len())?;
        let test = Split { x: encoding.transform(&encoding.read(&sheet)?)?, labels };
        Ok(DataSet {
            train: Split { x: encoding.transform(&train.features)?, labels: train.labels },
            test,
        })
    }

    fn images(&self, part: &str, n_rows: usize) -> Result<Split> {
        const PIXELS: usize = 28 * 28;
        let pixels = gunzip(&self.find(&format!("{part}-images-idx3-ubyte"))?)?;
        let classes = gunzip(&self.find(&format!("{part}-labels-idx1-ubyte"))?)?;
        let pixels = pixels.iter().skip(16).take(n_rows * PIXELS).map(|&p| f32::from(p) / 255.0);
        let classes = classes.iter().skip(8).take(n_rows).map(|&class| usize::from(class));
        let x = OwnedSamples::from_rows(pixels.collect(), PIXELS)?;
        Ok(Split { x, labels: Labels::new(Vec::from_iter(classes), 10)? })
    }
}

fn sets_in(folder: &Path) -> Result<Vec<String>> {
    let mut names = Vec::new();
    for entry in fs::read_dir(folder).with_context(|| folder.display().to_string())? {
        let file = entry?.file_name().to_string_lossy().into_owned();
        names.extend(file.split_once(".test.csv").map(|(name, _)| name.to_string()));
    }
    names.sort();
    names.dedup();
    Ok(names)
}

fn gunzip(path: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    GzDecoder::new(File::open(path)?).read_to_end(&mut bytes)?;
    Ok(bytes)
}
