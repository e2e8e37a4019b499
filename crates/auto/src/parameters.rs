//! The choices that a user can make, and the fit that follows them.

use etalon_confidence::Evaluation;
use etalon_core::{ClassWeights, Classifier, Groups, Labels, Learner, Progress, Samples, Scores};
use etalon_kernel_learning::Kernel;
use etalon_metrics::{Metric, Weights};
use etalon_table::{Dataset, Encoding, Scale};

use crate::guard::Guard;
use crate::member::Rows;
use crate::methods::Job;
use crate::{Error, Model, Result, leaks, search};

/// How to classify.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Method {
    /// Tries all of the others, also on other views of the features, and blends those that help.
    #[default]
    Auto,
    /// The k nearest neighbours, with k chosen by leave-one-out.
    Knn,
    /// A support vector machine, by default Gaussian, with C and γ chosen on folds.
    Svm,
    /// Kernel ridge, by default Laplace, with C and γ chosen by leave-one-out.
    Ridge,
    /// The multiscale kernel density classifier.
    Density,
    /// Algorithm H or its centred form on yes/no questions, whichever errs less on folds.
    LinearMetric,
}

/// How much work a fit may do before it turns to samples. Work is counted and not timed, so results repeat.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Effort {
    /// An eighth of normal.
    Quick,
    /// Seconds for tens of thousands of rows.
    #[default]
    Normal,
    /// Sixteen times normal.
    Thorough,
}

/// The parameters of a complete fit. Whatever is not fixed here is tuned on held-out rows.
#[derive(Debug, Clone)]
pub struct Auto {
    pub(crate) method: Method,
    pub(crate) effort: Effort,
    pub(crate) scale: Scale,
    pub(crate) class_weights: ClassWeights,
    pub(crate) memory: usize,
    pub(crate) seed: u64,
    pub(crate) progress: Progress,
    pub(crate) k: Option<usize>,
    pub(crate) weights: Option<Weights>,
    pub(crate) metric: Option<Metric>,
    pub(crate) mahalanobis: bool,
    pub(crate) kernel: Option<Kernel>,
    pub(crate) c: Option<f64>,
    pub(crate) gamma: Option<f64>,
    /// The rows of a Nyström basis for ridge.
    pub(crate) basis: Option<usize>,
}

/// A model, and what was learned while fitting it.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Fit {
    /// The model.
    pub model: Model,
    /// Each training row's probabilities, from models and choices that have not seen it.
    pub held_out: Scores,
    /// Those probabilities, measured.
    pub evaluation: Evaluation,
    /// The methods that were tried.
    pub trials: Vec<Trial>,
    /// What the data's owner should know, such as the columns that were left out.
    pub notes: Vec<String>,
}

/// How one method did on held-out rows.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Trial {
    /// The method and its parameters, in words.
    pub description: String,
    /// The rows that it was judged on: fewer than all if it lost early.
    pub n_rows: usize,
    /// Its error rate there.
    pub error: f64,
    /// Its log loss there.
    pub log_loss: f64,
}

impl Default for Auto {
    fn default() -> Self {
        Self {
            method: Method::default(),
            effort: Effort::default(),
            scale: Scale::default(),
            class_weights: ClassWeights::default(),
            memory: 4 << 30,
            seed: 0,
            progress: Progress::new(),
            k: None,
            weights: None,
            metric: None,
            mahalanobis: false,
            kernel: None,
            c: None,
            gamma: None,
            basis: None,
        }
    }
}

impl Auto {
    /// The default parameters.
    pub fn new() -> Self {
        Self::default()
    }

    /// How to classify.
    pub fn method(self, method: Method) -> Self {
        Self { method, ..self }
    }

    /// How much work it may do.
    pub fn effort(self, effort: Effort) -> Self {
        Self { effort, ..self }
    }

    /// How numeric columns are scaled.
    pub fn scale(self, scale: Scale) -> Self {
        Self { scale, ..self }
    }

    /// How much a row of each class counts.
    pub fn class_weights(self, class_weights: ClassWeights) -> Self {
        Self { class_weights, ..self }
    }

    /// The bytes that fitting may take: by default 4 GiB.
    pub fn memory(self, bytes: usize) -> Self {
        Self { memory: bytes, ..self }
    }

    /// The seed of folds and samples.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Where to report to.
    pub fn progress(self, progress: Progress) -> Self {
        Self { progress, ..self }
    }

    /// Fixes the k of k-NN. Its votes are then equal, unless [`Auto::weights`] is set.
    pub fn k(self, k: usize) -> Self {
        Self { k: Some(k), ..self }
    }

    /// Fixes how a neighbour's distance weighs its vote.
    pub fn weights(self, weights: Weights) -> Self {
        Self { weights: Some(weights), ..self }
    }

    /// Fixes the metric of k-NN, which measures encoded features: by default Euclidean.
    pub fn metric(self, metric: Metric) -> Self {
        Self { metric: Some(metric), mahalanobis: false, ..self }
    }

    /// Makes k-NN measure by the Mahalanobis distance of the encoded training rows.
    pub fn mahalanobis(self) -> Self {
        Self { metric: None, mahalanobis: true, ..self }
    }

    /// Fixes the kernel of the SVM and of ridge.
    pub fn kernel(self, kernel: Kernel) -> Self {
        Self { kernel: Some(kernel), ..self }
    }

    /// Fixes C of the SVM and of ridge, whose ridge is 1 / (2C).
    pub fn c(self, c: f64) -> Self {
        Self { c: Some(c), ..self }
    }

    /// Fixes the kernel's γ, which acts on encoded features.
    pub fn gamma(self, gamma: f64) -> Self {
        Self { gamma: Some(gamma), ..self }
    }

    /// Fits numeric samples. The columns and classes are named by their numbers.
    ///
    /// # Errors
    /// As [`Auto::fit_dataset`].
    pub fn fit(&self, x: Samples<'_>, labels: &Labels) -> Result<Model> {
        Ok(self.fit_dataset(&Dataset::numbered(x, labels)?)?.model)
    }

    /// Fits a table.
    ///
    /// # Errors
    /// If there are not two classes with rows, no column tells rows apart, a parameter does not
    /// suit the data, the rows alone exceed the memory, or the work is cancelled.
    pub fn fit_dataset(&self, data: &Dataset) -> Result<Fit> {
        let Dataset { features: table, labels, groups, .. } = data;
        etalon_core::Error::check_count("labels", table.n_rows(), labels.n_rows())?;
        etalon_core::Error::check_count("class names", labels.n_classes(), data.classes.len())?;
        if labels.counts().iter().filter(|&&count| count > 0).count() < 2 {
            return Err(Error::data(format!(
                "all rows have the same class in {:?}; it takes two to classify",
                data.label
            )));
        }
        groups.iter().try_for_each(|groups| groups.check_held_out(table.n_rows()))?;
        // Scaled bits would no longer be bits.
        let counts_bits = self.scale == Scale::Auto && matches!(self.metric, Some(Metric::Hamming));
        let (encoding, left_out) =
            Encoding::fit(table, if counts_bits { Scale::None } else { self.scale })?;
        let mut notes = Vec::from_iter(left_out.iter().map(ToString::to_string));
        notes.extend(leaks::giveaways(table, encoding.columns(), labels).iter().map(|name| {
            format!("column {name:?} all but equals the label; leave it out if new rows will not have it")
        }));
        let needed = table.n_rows()
            * (2 * encoding.n_features() + 4 * labels.n_classes())
            * size_of::<f64>();
        if needed > self.memory {
            return Err(Error::data(format!(
                "{} rows of {} features and {} classes take at least {} MiB; allow more memory, or use fewer rows or columns",
                table.n_rows(),
                encoding.n_features(),
                labels.n_classes(),
                needed >> 20
            )));
        }
        let named = encoding.clone();
        self.fit_encoded(data, encoding, notes).map_err(|error| Error::encoded(error, &named))
    }

    fn fit_encoded(
        &self,
        data: &Dataset,
        encoding: Encoding,
        mut notes: Vec<String>,
    ) -> etalon_core::Result<Fit> {
        let (table, labels, groups) = (&data.features, &data.labels, data.groups.as_ref());
        let x = encoding.transform(table)?;
        // Algorithm H reads the table, and must not ask about a column that the model will not read.
        let narrowed = (encoding.columns() != table.names())
            .then(|| table.with_columns(encoding.columns()))
            .transpose()?;
        let rows = Rows { table: narrowed.as_ref().unwrap_or(table), x: x.view() };
        // The rows are held in several forms, and each method's scores in a few.
        let held = table.n_rows()
            * (6 * encoding.n_features() + 12 * labels.n_classes())
            * size_of::<f64>();
        let memory = (self.memory.saturating_sub(held) / 4 * 3).max(self.memory / 8);
        let outcome = search::run(
            Job { auto: self, rows, labels, groups, memory, is_heat: false },
            &encoding,
        )?;
        notes.extend(outcome.notes);
        let mut evaluation = Evaluation::new(&outcome.held_out, labels, groups)?;
        evaluation.error = evaluation.error.cross_validated();
        let guard = Guard::fit(table, &encoding, x.view(), groups, self.seed)?;
        let model = Model {
            label: data.label.clone(),
            classes: data.classes.clone(),
            offered: table.names().to_vec(),
            encoding,
            members: outcome.members,
            blend: outcome.blend,
            held_out_error: evaluation.error,
            promises: outcome.promises,
            guard,
        };
        Ok(Fit { model, held_out: outcome.held_out, evaluation, trials: outcome.trials, notes })
    }
}

impl Learner for Auto {
    fn learn(&self, x: Samples<'_>, labels: &Labels) -> etalon_core::Result<Box<dyn Classifier>> {
        Ok(Box::new(self.fit(x, labels).map_err(Error::into_core)?))
    }

    fn held_out(
        &self,
        x: Samples<'_>,
        labels: &Labels,
        groups: Option<&Groups>,
    ) -> etalon_core::Result<Scores> {
        Ok(self
            .fit_dataset(&Dataset { groups: groups.cloned(), ..Dataset::numbered(x, labels)? })
            .map_err(Error::into_core)?
            .held_out)
    }
}
