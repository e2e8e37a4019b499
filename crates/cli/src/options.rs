//! The options that several commands share.

use clap::builder::{PossibleValuesParser, TypedValueParser};
use etalon::auto::{Auto, Effort, Kernel, Method, Request};
use etalon::metrics::{Metric, Weights};
use etalon::table::{Case, DateOrder, Decimal, Format, Roles, Scale};
use etalon::{ClassWeights, Progress};

use crate::misuse;

/// A parser for one of several named values.
pub(crate) fn choice<T: Clone + Send + Sync, const N: usize>(
    named: &'static [(&'static str, T); N],
) -> impl TypedValueParser<Value = T> {
    let find = |given: String| named.iter().find(|(name, _)| *name == given).map(|c| c.1.clone());
    PossibleValuesParser::new(named.iter().map(|(name, _)| name))
        .try_map(move |given| find(given).ok_or("unknown"))
}

pub(crate) fn fraction(text: &str) -> Result<f64, &'static str> {
    let (digits, whole) = text.strip_suffix('%').map_or((text, 1.0), |digits| (digits, 100.0));
    let value = digits.parse().ok().map(|value: f64| value / whole);
    value
        .filter(|&value| value > 0.0 && value < 1.0)
        .ok_or("give a share between 0 and 1, such as 0.05 or 5%")
}

fn positive(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|value: &f64| value.is_finite() && *value > 0.0)
        .ok_or("give a number above 0")
}

fn bytes(text: &str) -> Result<usize, &'static str> {
    let upper = text.to_uppercase();
    let (digits, unit) = upper.split_at(upper.find(char::is_alphabetic).unwrap_or(upper.len()));
    let unit = match unit {
        "M" | "MB" | "MIB" => 1 << 20,
        "G" | "GB" | "GIB" => 1 << 30,
        _ => 0,
    };
    let bytes = digits.trim().parse().map_or(0, |count: f64| (count * f64::from(unit)) as usize);
    if bytes >= 16 << 20 { Ok(bytes) } else { Err("give at least 16M, such as 500M or 4G") }
}

#[derive(Clone)]
enum Distance {
    Fixed(Metric),
    Mahalanobis,
}

fn distance(text: &str) -> Result<Distance, &'static str> {
    let order = text.strip_prefix("minkowski:").and_then(|p| p.parse().ok()).filter(|&p| p > 0.0);
    Ok(Distance::Fixed(match text {
        "euclidean" => Metric::Euclidean,
        "manhattan" => Metric::Manhattan,
        "chebyshev" => Metric::Chebyshev,
        "cosine" => Metric::Cosine,
        "hamming" => Metric::Hamming,
        "mahalanobis" => return Ok(Distance::Mahalanobis),
        _ => Metric::minkowski(order.ok_or(
            "choose euclidean, manhattan, chebyshev, cosine, hamming, mahalanobis or minkowski:P",
        )?),
    }))
}

#[derive(clap::Args)]
#[command(next_help_heading = "Reading files")]
pub(crate) struct FileOptions {
    /// The text encoding, such as windows-1252 [default: UTF-8, or UTF-16 by its mark]
    #[arg(long, value_name = "NAME")]
    encoding: Option<String>,
    /// The decimal sign, where a file does not show it
    #[arg(long, value_parser = choice(&[("point", Decimal::Point), ("comma", Decimal::Comma)]))]
    decimal: Option<Decimal>,
    /// How to read a date such as 01/02/2024, where a file does not show it
    #[arg(long, value_parser = choice(&[("day-first", DateOrder::DayFirst), ("month-first", DateOrder::MonthFirst)]))]
    dates: Option<DateOrder>,
    /// The sheet to read, where a workbook has several
    #[arg(long, value_name = "NAME")]
    sheet: Option<String>,
    /// Whether the first row names the columns, where a file does not show it
    #[arg(long, value_parser = choice(&[("yes", true), ("no", false)]))]
    header: Option<bool>,
    /// Whether labels and categories that differ only in letter case are different or the same
    #[arg(long, value_parser = choice(&[("keep", Case::Keep), ("fold", Case::Fold)]))]
    case: Option<Case>,
}

impl FileOptions {
    /// For a file that should have the `expected` columns.
    pub(crate) fn format(&self, expected: &[String]) -> Format {
        let Self { decimal, dates, header, .. } = *self;
        let (encoding, case) = (self.encoding.clone(), self.case.unwrap_or_default());
        Format {
            encoding,
            decimal,
            dates,
            header,
            sheet: self.sheet.clone(),
            case,
            expected: expected.to_vec(),
        }
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Columns")]
pub(crate) struct ColumnOptions {
    /// The column of classes [default: the last]
    #[arg(long, value_name = "COLUMN")]
    label: Option<String>,
    /// Columns to leave out, parted by commas
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',')]
    ignore: Vec<String>,
    /// Columns that hold categories, though they look like numbers
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',')]
    categorical: Vec<String>,
    /// The column that says which rows share a source; those are held out together
    #[arg(long, value_name = "COLUMN")]
    pub(crate) group: Option<String>,
    /// How numeric columns are scaled
    #[arg(long, default_value = "auto", value_parser = choice(&[
        ("auto", Scale::Auto), ("standard", Scale::Standard), ("common", Scale::Common), ("none", Scale::None),
    ]))]
    pub(crate) scale: Scale,
}

impl ColumnOptions {
    pub(crate) fn roles(&self) -> Roles {
        let Self { label, ignore, categorical, group, .. } = self;
        Roles {
            label: label.clone(),
            group: group.clone(),
            ignore: ignore.clone(),
            categorical: categorical.clone(),
        }
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Fitting")]
pub(crate) struct FitOptions {
    /// How to classify
    #[arg(long, default_value = "auto", value_parser = choice(&[
        ("auto", Method::Auto), ("knn", Method::Knn), ("svm", Method::Svm), ("ridge", Method::Ridge), ("density", Method::Density),
        ("linear-metric", Method::LinearMetric),
    ]))]
    method: Method,
    /// How much work a fit may do before it turns to samples
    #[arg(long, default_value = "normal", value_parser = choice(&[
        ("quick", Effort::Quick), ("normal", Effort::Normal), ("thorough", Effort::Thorough),
    ]))]
    effort: Effort,
    /// `balanced` makes every class count the same, however few rows it has
    #[arg(long, default_value = "equal", value_parser = choice(&[
        ("equal", ClassWeights::Equal), ("balanced", ClassWeights::Balanced),
    ]))]
    class_weight: ClassWeights,
    /// The memory that fitting may take
    #[arg(long, default_value = "4G", value_name = "SIZE", value_parser = bytes)]
    memory: usize,
    /// Fix the number of neighbours
    #[arg(long, value_parser = clap::value_parser!(u32).range(1..))]
    k: Option<u32>,
    /// Fix how neighbours vote
    #[arg(long, value_parser = choice(&[("uniform", Weights::Uniform), ("distance", Weights::Distance)]))]
    weights: Option<Weights>,
    /// Fix the distance of k-NN: euclidean, manhattan, chebyshev, cosine, hamming, mahalanobis or minkowski:P
    #[arg(long, value_parser = distance)]
    metric: Option<Distance>,
    /// Fix the kernel of the SVM and of ridge
    #[arg(long, value_parser = choice(&[
        ("gaussian", Kernel::Gaussian), ("laplace", Kernel::Laplace), ("laplace-l1", Kernel::LaplaceL1),
        ("linear", Kernel::Linear), ("polynomial", Kernel::Polynomial { degree: 3, coef0: 1.0 }),
    ]))]
    kernel: Option<Kernel>,
    /// Fix C of the SVM and of ridge, whose ridge is 1 / (2C)
    #[arg(long, value_parser = positive)]
    c: Option<f64>,
    /// Fix the kernel's gamma, which acts on the scaled columns
    #[arg(long, value_parser = positive)]
    gamma: Option<f64>,
}

impl FitOptions {
    /// Refuses an option that the method would not read.
    pub(crate) fn check(&self) -> anyhow::Result<()> {
        let for_knn = self.k.is_some() || self.weights.is_some() || self.metric.is_some();
        let for_kernels = self.kernel.is_some() || self.c.is_some() || self.gamma.is_some();
        if for_knn && !matches!(self.method, Method::Auto | Method::Knn) {
            return Err(misuse("--k, --weights and --metric are for --method knn"));
        }
        if for_kernels && !matches!(self.method, Method::Auto | Method::Svm | Method::Ridge) {
            return Err(misuse("--kernel, --c and --gamma are for --method svm and ridge"));
        }
        Ok(())
    }

    pub(crate) fn auto(&self, scale: Scale, seed: u64, progress: &Progress) -> Auto {
        let mut auto = Auto::new().method(self.method).class_weights(self.class_weight.clone());
        auto = auto
            .effort(self.effort)
            .memory(self.memory)
            .scale(scale)
            .seed(seed)
            .progress(progress.clone());
        auto = self.k.into_iter().fold(auto, |auto, k| auto.k(k as usize));
        auto = self.weights.into_iter().fold(auto, Auto::weights);
        auto = self.kernel.clone().into_iter().fold(auto, Auto::kernel);
        auto = self.c.into_iter().fold(auto, Auto::c);
        auto = self.gamma.into_iter().fold(auto, Auto::gamma);
        match self.metric.clone() {
            None => auto,
            Some(Distance::Fixed(metric)) => auto.metric(metric),
            Some(Distance::Mahalanobis) => auto.mahalanobis(),
        }
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Promises")]
pub(crate) struct PromiseOptions {
    /// Answer only rows so sure that, with 95% confidence, at most this share is wrong
    #[arg(long, value_name = "RATE", value_parser = fraction)]
    max_error: Option<f64>,
    /// Give each row a set of classes that holds the true one this often
    #[arg(long, value_name = "SHARE", value_parser = fraction)]
    coverage: Option<f64>,
    /// Answer rows that lie away from the training data too, though nothing is promised for them
    #[arg(long)]
    allow_shift: bool,
}

impl PromiseOptions {
    pub(crate) fn request(&self) -> Request {
        let Self { max_error, coverage, allow_shift } = *self;
        Request { max_error, coverage, allow_shift }
    }
}
