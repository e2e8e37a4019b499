//! The `etalon` command.

mod commands;
mod console;
mod input;
mod options;
mod output;
mod report;
mod summary;
mod wording;

use std::io;
use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};

use commands::{adapt, audit, evaluate, fit, info, predict, separate};
use console::Console;

/// Classifies tabular data and says how far each answer can be trusted
#[derive(Parser)]
#[command(name = "etalon", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// The number of threads [default: all cores]
    #[arg(long, global = true, value_name = "N", help_heading = "Everywhere", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
    /// The seed of folds and samples
    #[arg(long, global = true, default_value_t = 0, help_heading = "Everywhere")]
    seed: u64,
    /// Show no progress and no notes; warnings and errors remain
    #[arg(short, long, global = true, help_heading = "Everywhere")]
    quiet: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Fit a model to a labelled table and estimate its error
    Fit(fit::Args),
    /// Classify the rows of a table
    Predict(predict::Args),
    /// Measure a model on a labelled table
    Evaluate(evaluate::Args),
    /// List the training labels that look wrong
    Audit(audit::Args),
    /// Find a short yes/no rule, and prove how many wrong answers it survives
    Separate(separate::Args),
    /// Classify a stream of rows and learn from it
    Adapt(adapt::Args),
    /// Describe a model file
    Info(info::Args),
    /// Print a script that completes this command in a shell
    Completions { shell: clap_complete::Shell },
}

fn main() -> ExitCode {
    let Err(error) = run(Cli::parse()) else { return ExitCode::SUCCESS };
    if let Some(usage) = error.downcast_ref::<clap::Error>() {
        usage.exit();
    }
    // A reader that has seen enough, such as `head`, is no fault.
    if error.downcast_ref::<io::Error>().is_some_and(|e| e.kind() == io::ErrorKind::BrokenPipe) {
        return ExitCode::SUCCESS;
    }
    console::print_line(&format!("error: {}", wording::error(&error)));
    ExitCode::FAILURE
}

fn run(cli: Cli) -> Result<()> {
    rayon::ThreadPoolBuilder::new()
        .num_threads(cli.threads.map_or(0, usize::from))
        .build_global()?;
    let console = &Console::new(cli.quiet);
    match cli.command {
        Command::Fit(args) => fit::run(&args, cli.seed, console),
        Command::Predict(args) => predict::run(&args, console),
        Command::Evaluate(args) => evaluate::run(&args, cli.seed, console),
        Command::Audit(args) => audit::run(&args, cli.seed, console),
        Command::Separate(args) => separate::run(&args, cli.seed, console),
        Command::Adapt(args) => adapt::run(&args, console),
        Command::Info(args) => info::run(&args),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "etalon", &mut script);
            Ok(io::Write::write_all(&mut io::stdout(), &script)?)
        }
    }
}

/// An error in how the command was called, which exits with 2.
fn misuse(problem: impl std::fmt::Display) -> anyhow::Error {
    Cli::command().error(clap::error::ErrorKind::ArgumentConflict, problem).into()
}
