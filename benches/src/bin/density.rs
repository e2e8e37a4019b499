//! Checks the density crate's answers on real data. `cargo xtask density` is the way in.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Parser;
use etalon_benches::data::{Absent, Library};
use etalon_benches::peer::{Inputs, Peer};
use etalon_core::{Classifier, Labels, Learner, Scores, seeded_rng};
use etalon_density::{Kde, Multiscale};
use rand::seq::SliceRandom;

/// The test error in % and the log loss of a separate NumPy implementation of the same method.
const REFERENCE: [(&str, f64, f64); 10] = [
    ("synth", 11.60, 0.274),
    ("sonar", 7.94, 0.217),
    ("vowel", 52.60, 1.651),
    ("glass", 33.85, 0.872),
    ("wine", 0.00, 0.053),
    ("wdbc", 4.68, 0.114),
    ("satellite", 8.45, 0.227),
    ("spam", 6.73, 0.238),
    ("dna", 5.99, 0.156),
    ("letter", 2.90, 0.132),
];

#[derive(Parser)]
struct Args {
    /// A folder of further data sets
    #[arg(long)]
    data: Vec<PathBuf>,
}

fn main() -> Result<()> {
    let library = Library::new(Args::parse().data);
    // First, so that the process's peak memory is this fit's.
    memory(&library)?;
    accuracy(&library)?;
    shuffled_labels(&library)?;
    against_scipy(&library)
}

/// The error in % and the log loss.
fn judge(scores: &Scores, labels: &Labels) -> Result<(f64, f64)> {
    let n_rows = labels.n_rows() as f64;
    let logs: f64 = scores.rows().zip(labels.ids()).map(|(row, &class)| row[class]).sum();
    Ok((100.0 * labels.count_errors(&scores.best())? as f64 / n_rows, -logs / n_rows))
}

/// In MiB, where the system says.
fn peak_memory() -> Option<usize> {
    Some(etalon_benches::kibibytes(std::process::id(), "VmHWM")? >> 10)
}

fn memory(library: &Library) -> Result<()> {
    let set = library.load("shuttle")?;
    println!("| shuttle: budget, MiB | peak of the process, MiB | test error, % | held out, % |");
    println!("|---|---|---|---|");
    for budget in [128, 1024] {
        let method = Multiscale::new().memory((budget) << 20);
        let (model, held_out) =
            method.fit_with_held_out(set.train.x.view(), &set.train.labels, None)?;
        let error = judge(&model.scores(set.test.x.view())?, &set.test.labels)?.0;
        let (held_out, peak) = (judge(&held_out, &set.train.labels)?.0, peak_memory());
        let shown = peak.map_or("unknown".into(), |peak| peak.to_string());
        println!("| {budget} | {shown} | {error:.2} | {held_out:.2} |");
        // The program and its data take this much beside the fit.
        ensure!(peak.is_none_or(|peak| peak <= budget + 32), "shuttle exceeds its budget");
    }
    Ok(())
}

fn accuracy(library: &Library) -> Result<()> {
    println!("\n| set | test error, % | reference | log loss | reference | held-out error, % |");
    println!("|---|---|---|---|---|---|");
    let mut missed = Vec::new();
    for (name, their_error, their_loss) in REFERENCE {
        let set = match library.load_unscaled(name) {
            Err(error) if error.is::<Absent>() => {
                eprintln!("skipped: {error}");
                continue;
            }
            set => set?,
        };
        let (train, test) = (&set.train, &set.test);
        let (model, held_out) =
            Multiscale::new().fit_with_held_out(train.x.view(), &train.labels, None)?;
        let (error, loss) = judge(&model.scores(test.x.view())?, &test.labels)?;
        let held_out = judge(&held_out, &train.labels)?.0;
        println!(
            "| {name} | {error:.2} | {their_error:.2} | {loss:.3} | {their_loss:.3} | {held_out:.2} |"
        );
        let two_rows = 200.0 / test.labels.n_rows() as f64;
        if error > their_error + two_rows.max(0.2) || loss > 1.05 * their_loss {
            missed.push(name);
        }
    }
    ensure!(missed.is_empty(), "worse than the reference on {}", missed.join(", "));
    Ok(())
}

/// Two equal classes that have nothing to do with the rows: an honest held-out error is 50%.
fn shuffled_labels(library: &Library) -> Result<()> {
    let set = library.load("letter")?;
    println!(
        "\n| rows of letter, shuffled labels | shuffles | held-out error, % | standard error |"
    );
    println!("|---|---|---|---|");
    for (n_rows, n_shuffles) in [(60, 500), (400, 100), (2100, 200), (8000, 20)] {
        let (x, mut errors) = (set.train.x.view().slice(0..n_rows), Vec::new());
        for seed in 0..n_shuffles {
            let mut ids = Vec::from_iter((0..n_rows).map(|row| row % 2));
            ids.shuffle(&mut seeded_rng(seed));
            let labels = Labels::new(ids, 2)?;
            errors.push(judge(&Multiscale::new().held_out(x, &labels, None)?, &labels)?.0);
        }
        let n = n_shuffles as f64;
        let mean = errors.iter().sum::<f64>() / n;
        let spread = errors.iter().map(|error| (error - mean).powi(2)).sum::<f64>().sqrt() / n;
        println!("| {n_rows} | {n_shuffles} | {mean:.2} | {spread:.2} |");
        ensure!(mean > 49.5 - 3.0 * spread, "the held-out scores have seen the labels");
    }
    Ok(())
}

fn against_scipy(library: &Library) -> Result<()> {
    println!("\n| set | largest gap to SciPy's log density | in double precision |");
    println!("|---|---|---|");
    let mut worst = 0.0;
    for name in ["glass", "vowel", "wdbc", "satellite", "spam", "dna", "letter"] {
        let set = library.load(name)?;
        let mut peer = Peer::start("density.scipy", &Inputs::of(&set)?)?;
        peer.run()?;
        let theirs = peer.answer()?;
        let gap = |kde: Kde| -> Result<f64> {
            let ours = kde.fit(set.train.x.view())?.log_density(set.test.x.view())?;
            Ok(ours.iter().zip(&theirs).map(|(a, b)| (a - b).abs()).fold(0.0, f64::max))
        };
        let (plain, double) = (gap(Kde::new())?, gap(Kde::new().double_precision(true))?);
        println!("| {name} | {plain:.0e} | {double:.0e} |");
        worst = plain.max(double).max(worst);
    }
    ensure!(worst <= 1e-5, "log densities are off by {worst:.1e}");
    Ok(())
}
