//! The crate against worked examples, plain `f64` references and its own certificates.
#![cfg(test)]

mod bounds;
mod classes;
mod inputs;
mod libsvm;
#[cfg(feature = "ridge")]
mod ridge;
mod search;
mod solver;

use etalon_core::seeded_rng;
use etalon_kernel_learning::{Expansion, Kernel, Labels, Samples};
use rand::RngExt;

fn samples(values: &[f64], n_features: usize) -> Samples<'_> {
    Samples::from_rows(values, n_features).unwrap()
}

fn labels(ids: &[usize]) -> Labels {
    Labels::new(ids, ids.iter().max().unwrap() + 1).unwrap()
}

/// Seeded values in [-1, 1).
fn uniform(len: usize, seed: u64) -> Vec<f64> {
    seeded_rng(seed).random_iter::<f64>().take(len).map(|value| 2.0 * value - 1.0).collect()
}

/// Uniform rows, and a smooth function of their first two features with noise.
fn surface(n_rows: usize, n_features: usize, seed: u64) -> (Vec<f64>, Vec<f64>) {
    let values = uniform(n_rows * n_features, seed);
    let rows = values.chunks(n_features).zip(uniform(n_rows, seed + 1000));
    let targets =
        rows.map(|(row, noise)| (3.0 * row[0]).sin() * 0.6 + row[1] * 0.4 + 0.2 * noise).collect();
    (values, targets)
}

/// Those rows, with classes that are bands of that function.
fn bands(n_rows: usize, n_features: usize, n_classes: usize, seed: u64) -> (Vec<f64>, Labels) {
    let (values, targets) = surface(n_rows, n_features, seed);
    let class = |y: &f64| (((y + 0.9) / 1.8 * n_classes as f64) as usize).min(n_classes - 1);
    (values, Labels::new(Vec::from_iter(targets.iter().map(class)), n_classes).unwrap())
}

fn built_in_kernels() -> [Kernel; 5] {
    let cubic = Kernel::Polynomial { degree: 3, coef0: 1.0 };
    [Kernel::Gaussian, Kernel::Laplace, Kernel::LaplaceL1, cubic, Kernel::Linear]
}

/// A kernel as a textbook has it.
fn textbook(kernel: &Kernel, gamma: f64, a: &[f64], b: &[f64]) -> f64 {
    let sum = |term: fn(f64, f64) -> f64| a.iter().zip(b).map(|(&a, &b)| term(a, b)).sum::<f64>();
    match *kernel {
        Kernel::Linear => sum(|a, b| a * b),
        Kernel::Polynomial { degree, coef0 } => {
            (gamma * sum(|a, b| a * b) + coef0).powi(degree as i32)
        }
        Kernel::Gaussian => (-gamma * sum(|a, b| (a - b).powi(2))).exp(),
        Kernel::Laplace => (-gamma * sum(|a, b| (a - b).powi(2)).sqrt()).exp(),
        Kernel::LaplaceL1 => (-gamma * sum(|a, b| (a - b).abs())).exp(),
        _ => unreachable!(),
    }
}

/// The first function's coefficient for each training row.
fn coefficients(expansion: &Expansion, n_rows: usize) -> Vec<f64> {
    let (function, mut all) = (&expansion.functions()[0], vec![0.0; n_rows]);
    for (&row, &alpha) in function.rows.iter().zip(&function.coefficients) {
        all[expansion.support()[row]] = alpha;
    }
    all
}

/// The first function's squared norm and its values at `x`, from its terms.
fn norm_and_values(expansion: &Expansion, x: &[f64]) -> (f64, Vec<f64>) {
    let (function, width, mut scratch) =
        (&expansion.functions()[0], expansion.n_features(), Vec::new());
    let rows = Vec::from_iter(expansion.rows().values(&mut scratch).chunks(width));
    let terms = || {
        function.rows.iter().zip(&function.coefficients).map(|(&row, &alpha)| (rows[row], alpha))
    };
    let at = |x: &[f64]| {
        terms()
            .map(|(row, alpha)| alpha * textbook(expansion.kernel(), expansion.gamma(), row, x))
            .sum::<f64>()
    };
    (
        terms().map(|(row, alpha)| alpha * at(row)).sum(),
        x.chunks(width).map(|x| at(x) + function.intercept).collect(),
    )
}

fn on_threads<T: Send>(n_threads: usize, work: impl FnOnce() -> T + Send) -> T {
    rayon::ThreadPoolBuilder::new().num_threads(n_threads).build().unwrap().install(work)
}

#[track_caller]
fn assert_near(found: &[f64], expected: &[f64], tolerance: f64) {
    assert_eq!(found.len(), expected.len());
    for (at, (found, expected)) in found.iter().zip(expected).enumerate() {
        assert!((found - expected).abs() <= tolerance, "{found} is not {expected}, at {at}");
    }
}

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(result: etalon_core::Result<T>, words: &str) {
    let message = result.unwrap_err().to_string();
    assert!(message.contains(words), "{message:?} does not say {words:?}");
}

#[cfg(feature = "serde")]
fn reload<T: serde::Serialize + serde::de::DeserializeOwned>(model: &T) -> T {
    serde_json::from_str(&serde_json::to_string(model).unwrap()).unwrap()
}
