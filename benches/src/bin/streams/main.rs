//! Measures what learning from a stream gains and loses. `cargo xtask streams` is the way in.

mod endurance;
mod runs;
mod trial;

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::Parser;
use etalon_adaptive::Method;
use etalon_benches::data::Library;

use runs::{PEERS, Run};
use trial::{Errors, Trial};

const SETS: &str = "sonar,vowel,glass,wine,wdbc,satellite,spam,dna,letter";
const LABELS_PER_CLASS: [usize; 2] = [5, 20];

#[derive(Parser)]
#[command(bin_name = "cargo xtask streams")]
struct Args {
    /// The methods to run
    #[arg(default_values = ["bayes", "knn", "etalons", "estimates"], value_parser = method)]
    methods: Vec<Method>,
    /// The data sets to draw from
    #[arg(long, value_delimiter = ',', default_value = SETS)]
    sets: Vec<String>,
    /// Add the data sets in this folder
    #[arg(long, value_name = "DIR")]
    data: Vec<PathBuf>,
    /// The number of draws from each set
    #[arg(long, default_value_t = 10, value_parser = clap::value_parser!(u64).range(1..))]
    seeds: u64,
    /// Run the safe preset with this least trust
    #[arg(long)]
    min_trust: Option<f64>,
    /// Run the safe preset with this weight of an admitted row
    #[arg(long)]
    admitted_weight: Option<f64>,
    /// Leave out scikit-learn
    #[arg(long)]
    no_peers: bool,
    /// Leave out naive self-training and the paper's preset, which take most of the time
    #[arg(long)]
    no_unguarded: bool,
    /// Instead, check that time per row and memory stay flat over this many rows
    #[arg(long, value_name = "ROWS", num_args = 0..=1, default_missing_value = "10000000")]
    endurance: Option<usize>,
}

fn method(name: &str) -> Result<Method> {
    let named = |method: &Method| format!("{method:?}").eq_ignore_ascii_case(name);
    Method::ALL.into_iter().find(named).context("there is no such method")
}

/// Everything that ran on one list of trials.
struct Table {
    methods: Vec<(Method, Vec<Run>)>,
    peers: Vec<(&'static str, Errors)>,
}

fn main() -> Result<()> {
    let args = Args::parse();
    let library = Library::new(args.data.clone());
    if let Some(n_rows) = args.endurance {
        return report(&endurance::run(&library, &args.methods, n_rows)?);
    }
    let names = [args.sets.clone(), library.added()?].concat();
    let sets = names.iter().map(|name| library.load(name)).collect::<Result<Vec<_>>>()?;
    println!("Mean error in %, on the stream / on the test split afterwards.");

    let (mut claims, mut rotating) = (Vec::new(), Vec::new());
    for labels in LABELS_PER_CLASS {
        let draws = |set| (0..args.seeds).map(move |seed| Trial::draw(set, labels, seed));
        let table = Table::new(&Vec::from_iter(sets.iter().flat_map(draws)), &args)?;
        table.print(&format!("{labels} labels per class"));
        table.print_sets(&names);
        claims.extend(table.static_claims(labels));
        for seed in 0..args.seeds {
            rotating.push(Trial::rotating(labels, seed)?);
        }
    }
    let table = Table::new(&rotating, &args)?;
    table.print("Rotating Gaussians");
    claims.extend(table.drift_claims());
    report(&claims)
}

fn report(claims: &[(String, bool)]) -> Result<()> {
    println!();
    for (claim, holds) in claims {
        println!("{}: {claim}", if *holds { "met" } else { "MISSED" });
    }
    ensure!(claims.iter().all(|(_, holds)| *holds), "some claims do not hold");
    Ok(())
}

fn mean<T>(runs: &[T], errors: impl Fn(&T) -> Errors) -> Errors {
    [0, 1].map(|part| runs.iter().map(|run| errors(run)[part]).sum::<f64>() / runs.len() as f64)
}

fn show([stream, test]: Errors) -> String {
    format!("{stream:.1} / {test:.1}")
}

/// What `Safe` adds to the error of the frozen classifier.
fn change(run: &Run) -> Errors {
    [0, 1].map(|part| run.safe[part] - run.frozen[part])
}

impl Table {
    fn new(trials: &[Trial], args: &Args) -> Result<Self> {
        let mut table = Self { methods: Vec::new(), peers: Vec::new() };
        for &method in &args.methods {
            table.methods.push((method, runs::ours(method, trials, args)?));
        }
        for name in PEERS.into_iter().filter(|_| !args.no_peers) {
            table.peers.push((name, mean(&runs::peer(name, trials)?, |errors| *errors)));
        }
        Ok(table)
    }

    fn print(&self, title: &str) {
        println!("\n## {title}\n");
        println!(
            "| method | frozen | naive | paper | safe | tracking | safe loses over 1, % of runs | safe's worst loss |"
        );
        println!("|---|---|---|---|---|---|---|---|");
        for (method, runs) in &self.methods {
            let [naive, paper] = [0, 1].map(|which| {
                let all = runs.iter().map(|run| Some(run.unguarded?[which]));
                all.collect::<Option<Vec<_>>>().map_or("".into(), |all| show(mean(&all, |e| *e)))
            });
            let worst = |part: usize| runs.iter().map(|run| change(run)[part]).fold(0.0, f64::max);
            println!(
                "| {method:?} | {} | {naive} | {paper} | {} | {} | {} | {} |",
                show(mean(runs, |run| run.frozen)),
                show(mean(runs, |run| run.safe)),
                show(mean(runs, |run| run.tracking)),
                show(mean(runs, |run| change(run).map(|loss| 100.0 * f64::from(loss > 1.0)))),
                show([0, 1].map(worst)),
            );
        }
        println!();
        self.peers.iter().for_each(|(name, errors)| println!("{name}: {}", show(*errors)));
    }

    fn print_sets(&self, names: &[String]) {
        println!("\nChange from frozen on the stream, safe / tracking:\n");
        println!("| method | {} |\n|---|{}", names.join(" | "), "---|".repeat(names.len()));
        for (method, runs) in &self.methods {
            let changes = |run: &Run| [run.safe[0], run.tracking[0]].map(|e| e - run.frozen[0]);
            let cells = runs.chunks(runs.len() / names.len()).map(|runs| show(mean(runs, changes)));
            println!("| {method:?} | {} |", Vec::from_iter(cells).join(" | "));
        }
    }

    /// In how many trials the stream was said to have moved, and the number of trials.
    fn alarms(&self) -> (usize, usize) {
        let runs = &self.methods[0].1;
        (runs.iter().filter(|run| run.moved_away).count(), runs.len())
    }

    fn static_claims(&self, labels: usize) -> Vec<(String, bool)> {
        let mut claims = Vec::new();
        for (method, runs) in &self.methods {
            let limit = if *method == Method::Bayes && labels == 5 { -0.5 } else { 0.2 };
            let (change, safe) = (mean(runs, change), mean(runs, |run| run.safe));
            let subject = format!("safe {method:?} with {labels} labels");
            let claim = format!("{subject} changes the error by at most {limit}: {change:+.2?}");
            claims.push((claim, change.iter().all(|&change| change <= limit)));
            for (name, theirs) in &self.peers {
                let holds = safe[0] < theirs[0] && safe[1] < theirs[1];
                claims.push((format!("{subject} beats {name}"), holds));
            }
        }
        let (alarms, n) = self.alarms();
        let claim =
            format!("no static stream with {labels} labels is said to move: {alarms} of {n}");
        claims.push((claim, alarms == 0));
        claims
    }

    fn drift_claims(&self) -> Vec<(String, bool)> {
        let (alarms, n) = self.alarms();
        let noticed = (format!("every rotation is noticed: {alarms} of {n}"), alarms == n);
        let tracked = self.methods.iter().map(|(method, runs)| {
            let errors = mean(runs, |run| run.tracking);
            let claim = format!("tracking {method:?} stays under 2% in rotation: {}", show(errors));
            (claim, errors.iter().all(|&error| error < 2.0))
        });
        tracked.chain([noticed]).collect()
    }
}
