//! Runs the workloads and reports the ratios. `cargo xtask bench` is the way in.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::Parser;
use etalon_benches::data::{Absent, Library};
use etalon_benches::peer::{Inputs, Peer};
use etalon_benches::race::Outcome;
use etalon_benches::workloads::{self, Workload};
use serde_json::json;

#[derive(Parser)]
struct Args {
    /// Run only the workloads whose names contain one of these
    filters: Vec<String>,
    /// A folder of further data sets
    #[arg(long)]
    data: Vec<PathBuf>,
    /// Where the results go as JSON
    #[arg(long, default_value = "target/bench.json")]
    json: PathBuf,
}

fn main() -> Result<()> {
    let args = Args::parse();
    let library = Library::new(args.data);
    let mut chosen = workloads::all(&library.added()?);
    let names = Vec::from_iter(chosen.iter().map(|workload| workload.name.clone()));
    let wanted = |name: &str| args.filters.iter().any(|filter| name.contains(filter));
    chosen.retain(|workload| args.filters.is_empty() || wanted(&workload.name));
    ensure!(!chosen.is_empty(), "no workload matches; there are:\n{}", names.join("\n"));

    let ceiling = gemm_rate()?;
    println!("f32 GEMM ceiling (OpenBLAS): {ceiling:.0} GFLOP/s\n");
    println!("| workload | etalon, s | fastest rival | its time, s | ratio | target | answers |");
    println!("|---|---|---|---|---|---|---|");
    let (mut results, mut agreed) = (Vec::new(), true);
    for workload in chosen {
        let outcome = match (workload.run)(&library) {
            Err(error) if error.is::<Absent>() => {
                eprintln!("skipped {}: {error}", workload.name);
                continue;
            }
            outcome => outcome.with_context(|| workload.name.clone())?,
        };
        print_row(&workload, &outcome);
        agreed &= outcome.agreed;
        results
            .push(json!({ "name": workload.name, "target": workload.target, "outcome": outcome }));
        let report = json!({ "gemm_gflops": ceiling, "workloads": results });
        fs::write(&args.json, serde_json::to_string_pretty(&report)?)?;
    }
    println!("\nEvery rival's time is in {}", args.json.display());
    ensure!(agreed, "some answers disagree");
    Ok(())
}

fn gemm_rate() -> Result<f64> {
    const SIDE: f64 = 2048.0;
    let mut peer = Peer::start("ceiling.gemm", &Inputs::new()?.value("side", SIDE as usize))?;
    let times = (0..5).map(|_| peer.run()).collect::<Result<Vec<_>>>()?;
    Ok(2.0 * SIDE.powi(3) / times.into_iter().fold(f64::INFINITY, f64::min) / 1e9)
}

fn print_row(workload: &Workload, outcome: &Outcome) {
    let target = match workload.target {
        None => String::new(),
        Some(target) if outcome.ratio >= target => format!("{target}, met"),
        Some(target) => format!("{target}, MISSED"),
    };
    let fastest = &outcome.rivals[0];
    let dissenter = outcome.rivals.iter().find(|rival| rival.agreement.starts_with("DISAGREES"));
    let answers = match dissenter {
        None => fastest.agreement.clone(),
        Some(rival) => format!("{} {}", rival.name, rival.agreement),
    };
    println!(
        "| {} | {:.4} | {} | {:.4} | {:.2} | {target} | {answers} |",
        workload.name, outcome.ours.seconds, fastest.name, fastest.seconds, outcome.ratio
    );
}
