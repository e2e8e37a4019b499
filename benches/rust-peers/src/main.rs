//! Times etalon beside linfa, smartcore and libsvm-rs. `cargo xtask rust-peers` is the way in.

mod neighbours;
mod svm;

use anyhow::Result;
use etalon_benches::data::{Library, Split};
use etalon_benches::race::Outcome;

fn main() -> Result<()> {
    let library = Library::new(Vec::new());
    println!(
        "| workload | etalon, s | rival | its time, s | ratio | answers |\n|{}",
        "---|".repeat(6)
    );
    let mut agreed = true;
    let mut report = |name: String, Outcome { ours, rivals, agreed: all, .. }| {
        agreed &= all;
        for rival in rivals {
            let (ratio, answers) = (rival.seconds / ours.seconds, rival.agreement);
            println!(
                "| {name} | {:.4} | {} | {:.4} | {ratio:.1} | {answers} |",
                ours.seconds, rival.name, rival.seconds
            );
        }
    };
    for name in ["letter", "satellite", "shuttle"] {
        report(format!("5-NN, {name}"), neighbours::race(&library.load(name)?)?);
    }
    for name in ["spam", "satellite", "letter"] {
        report(format!("SVM fit, {name}"), svm::race(&library.load(name)?)?);
    }
    anyhow::ensure!(agreed, "some answers disagree");
    Ok(())
}

fn vectors(rows: &Split) -> Vec<Vec<f64>> {
    let x = rows.x.view();
    x.values(&mut Vec::new()).chunks(x.n_features()).map(<[f64]>::to_vec).collect()
}

fn array(rows: &Split) -> Result<ndarray::Array2<f64>> {
    let x = rows.x.view();
    Ok(ndarray::Array2::from_shape_vec(
        (x.n_rows(), x.n_features()),
        x.values(&mut Vec::new()).to_vec(),
    )?)
}
