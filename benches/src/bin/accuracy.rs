//! The automatic fit's test error and log loss beside scikit-learn's, on every set.
//! `cargo xtask bench accuracy` is the way in.

use std::path::PathBuf;

use anyhow::Result;
use clap::Parser;
use etalon_auto::{Auto, Request};
use etalon_benches::data::{Library, Split};
use etalon_benches::peer::{Inputs, Peer};
use etalon_confidence::Evaluation;
use etalon_core::{Classifier, sample_rows};

const PEERS: [&str; 3] = ["SVC", "forest", "boosting"];
/// A set with fewer training rows is pooled with its test rows and split afresh ten times.
const SMALL: usize = 1000;

#[derive(Parser)]
struct Args {
    /// Only these sets
    sets: Vec<String>,
    /// A folder of further data sets
    #[arg(long)]
    data: Vec<PathBuf>,
    /// Skip the peers
    #[arg(long)]
    alone: bool,
}

fn main() -> Result<()> {
    let args = Args::parse();
    let library = Library::new(args.data);
    let sets = if args.sets.is_empty() {
        [Library::bundled()?, library.added()?].concat()
    } else {
        args.sets
    };
    let peers = if args.alone { &[][..] } else { &PEERS };
    println!(
        "Test error in % (log loss); and the share answered at a 2% error rate, with its error.\n"
    );
    println!(
        "| set | etalon | answered |{}",
        String::from_iter(peers.iter().map(|peer| format!(" {peer} |")))
    );
    println!("|---|---|---|{}", "---|".repeat(peers.len()));
    let mut log_ratios = [0.0; 2];
    for name in &sets {
        let set = library.load_unscaled(name)?;
        let (all, n_train) = (set.pooled()?, set.train.labels.n_rows());
        let splits = match n_train {
            SMALL.. => vec![Vec::from_iter(0..n_train)],
            _ => (0..10).map(|seed| sample_rows(all.labels.n_rows(), n_train, seed)).collect(),
        };
        let mut ours = [0.0; 4];
        for rows in &splits {
            ours.iter_mut()
                .zip(measure(&all, rows)?)
                .for_each(|(mean, one)| *mean += one / splits.len() as f64);
        }
        let cell = |figures: &[f64]| format!("{:.2} ({:.3})", 100.0 * figures[0], figures[1]);
        let answered_error = 100.0 * ours[3] / ours[2].max(f64::MIN_POSITIVE);
        print!("| {name} | {} | {:.0}%, {answered_error:.2} |", cell(&ours), 100.0 * ours[2]);
        for &model in peers {
            let inputs =
                Inputs::new()?.samples("x", all.x.view())?.indices("y", all.labels.ids())?;
            let mut peer = Peer::start(
                "classifiers.accuracy",
                &inputs.value("train_rows", &splits).value("model", model),
            )?;
            peer.run()?;
            let theirs = peer.answer()?;
            print!(" {} |", cell(&theirs));
            for (at, sum) in log_ratios.iter_mut().enumerate().filter(|_| model == PEERS[0]) {
                *sum += (ours[at] / theirs[at]).ln();
            }
        }
        println!();
    }
    if !args.alone {
        let [error, loss] = log_ratios.map(|sum| (sum / sets.len() as f64).exp());
        println!("\nGeometric mean of ours over the SVC's: error {error:.3}, log loss {loss:.3}");
    }
    Ok(())
}

/// The error, the log loss, and the shares of rows that are answered and answered wrongly.
fn measure(all: &Split, train_rows: &[usize]) -> Result<[f64; 4]> {
    let rest = Vec::from_iter(
        (0..all.labels.n_rows()).filter(|row| train_rows.binary_search(row).is_err()),
    );
    let (train, test) = (all.select(train_rows), all.select(&rest));
    let model = Auto::new().fit(train.x.view(), &train.labels)?;
    let probabilities = model.scores(test.x.view())?;
    let evaluation = Evaluation::new(&probabilities, &test.labels, None)?;
    let rules = model.rules(Request { max_error: Some(0.02), ..Request::default() })?;
    let answers =
        rules.abstention.map(|rule| rule.predict(&probabilities)).transpose()?.unwrap_or_default();
    let wrong = answers
        .iter()
        .zip(test.labels.ids())
        .filter(|(answer, id)| answer.is_some_and(|a| a != **id));
    let [answered, wrong] =
        [answers.iter().flatten().count(), wrong.count()].map(|n| n as f64 / rest.len() as f64);
    Ok([evaluation.error.rate(), evaluation.log_loss, answered, wrong])
}
