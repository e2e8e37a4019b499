//! `etalon adapt`.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use etalon::adaptive::{Adaptive, Method, Preset, Window};
use etalon::auto::TableStream;
use etalon::table::{self, Format, Reader, Sheet, Writer};
use serde_json::json;

use crate::console::Console;
use crate::input::{Training, within};
use crate::options::{ColumnOptions, FileOptions, choice};
use crate::output::{Output, check_paths};
use crate::summary::Summary;
use crate::wording::{count, number, percent};

const SAVE_INTERVAL: Duration = Duration::from_secs(2);
const ROWS_PER_RUN: usize = 1024;

static INTERRUPTED: AtomicBool = AtomicBool::new(false);

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The labelled rows to start from
    data: PathBuf,
    /// The rows to answer; - is standard input. A row with a label is answered, then learned as true
    stream: PathBuf,
    /// Write the CSV here, and the summary to standard output
    #[arg(short, long, value_name = "CSV")]
    output: Option<PathBuf>,
    /// The decision rule [default: bayes, or the state's]
    #[arg(long, value_parser = choice(&[
        ("bayes", Method::Bayes), ("knn", Method::Knn), ("etalons", Method::Etalons), ("estimates", Method::Estimates),
    ]))]
    method: Option<Method>,
    /// `safe` for a steady stream, `tracking` for one that drifts [default: safe, or the state's]
    #[arg(long, value_parser = choice(&[("safe", Preset::Safe), ("tracking", Preset::Tracking), ("paper", Preset::Paper)]))]
    preset: Option<Preset>,
    /// Resume from this file if it exists; save to it every few seconds, at the end and on Ctrl-C
    #[arg(long, value_name = "FILE")]
    state: Option<PathBuf>,
    /// Print the summary as JSON; it goes to standard error unless there is -o
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    columns: ColumnOptions,
    #[command(flatten)]
    file: FileOptions,
}

/// The classifier, and what it has done in this run.
struct Session<'a> {
    args: &'a Args,
    console: &'a Console,
    model: TableStream,
    n_rows: usize,
    n_admitted: usize,
    n_labelled: usize,
    n_wrong: usize,
    /// The rows of this run that the state file has, and when it got them.
    saved: (usize, Instant),
}

pub(crate) fn run(args: &Args, console: &Console) -> Result<()> {
    check_paths(
        &[Some(&args.data), Some(&args.stream)],
        &[args.output.as_deref(), args.state.as_deref()],
    )?;
    let model = start(args, console)?;
    ctrlc::set_handler(|| INTERRUPTED.store(true, Relaxed))?;
    let arrivals = listen(args.stream.clone(), args.file.format(model.encoding().columns()));
    let saved = (0, Instant::now());
    let mut session = Session {
        args,
        console,
        model,
        n_rows: 0,
        n_admitted: 0,
        n_labelled: 0,
        n_wrong: 0,
        saved,
    };

    // A file can be mended and run again, so a fault in it changes nothing more. Rows from a pipe
    // are gone once read, so their answers and what was learned from them are kept.
    let repeatable = args.stream != Path::new("-") && args.stream.is_file();
    let path = args.output.as_deref();
    let mut output = if repeatable { Output::new(path) } else { Output::live(path) }?;
    let to_standard = output.is_standard();
    if let Err(error) = session.follow(&arrivals, &mut Writer::new(&mut output)) {
        if !repeatable {
            session.save()?;
        }
        if let (Some(state), n_saved @ 1..) = (&args.state, session.saved.0) {
            console.warn(&format!(
                "{} has learned the first {} of this stream",
                state.display(),
                count(n_saved, "row")
            ));
        }
        return Err(error);
    }
    output.finish()?;
    session.save()?;
    match (session.summary(), to_standard, args.json) {
        (summary, false, json) => summary.print(json)?,
        (summary, true, false) => console.summary(&summary),
        (summary, true, true) => crate::console::print_line(&json!(summary.facts).to_string()),
    }
    Ok(())
}

/// Fits the labelled rows, or resumes a state that came from them.
fn start(args: &Args, console: &Console) -> Result<TableStream> {
    let Training { sheet, data } = Training::read(&args.data, &args.file, &args.columns, console)?;
    let state = args.state.as_ref().filter(|path| path.exists());
    let resumed = state.map(TableStream::load).transpose()?;
    let method = args.method.or(resumed.as_ref().map(|model| model.stream().method()));
    let parameters = method.into_iter().fold(Adaptive::new(), Adaptive::method);
    let parameters = args.preset.into_iter().fold(parameters, Adaptive::preset);
    let fresh = TableStream::fit(&parameters, &data, args.columns.scale).map_err(within(&sheet))?;
    let (Some(path), Some(resumed)) = (state, resumed) else { return Ok(fresh) };
    let (old, new) = (resumed.stream(), fresh.stream());
    let differs = [
        (!resumed.has_origin_of(&fresh), "other labelled rows or columns"),
        (old.method() != new.method(), "another --method"),
        (
            args.preset.is_some() && old.memory().guards() != new.memory().guards(),
            "another --preset",
        ),
    ];
    if let Some((_, what)) = differs.iter().find(|(differs, _)| *differs) {
        bail!("{}: this state began with {what}; name a new file to start afresh", path.display());
    }
    Ok(resumed)
}

/// Reads on another thread, so that a silent pipe delays neither saving nor Ctrl-C.
fn listen(path: PathBuf, format: Format) -> Receiver<table::Result<Sheet>> {
    let (sender, arrivals) = mpsc::sync_channel(1);
    std::thread::spawn(move || {
        let pump = || {
            let mut reader = Reader::open(path, &format)?;
            loop {
                let sheet = reader.read_arrived(ROWS_PER_RUN)?;
                if sheet.n_rows() == 0 || sender.send(Ok(sheet)).is_err() {
                    return Ok(());
                }
            }
        };
        pump().or_else(|error| sender.send(Err(error)))
    });
    arrivals
}

impl Session<'_> {
    fn follow(
        &mut self,
        arrivals: &Receiver<table::Result<Sheet>>,
        writer: &mut Writer<impl Write>,
    ) -> Result<()> {
        writer.row(["prediction", "trust", "admitted"])?;
        while !INTERRUPTED.load(Relaxed) {
            match arrivals.recv_timeout(Duration::from_millis(50)) {
                Ok(sheet) => self.answer(&sheet?, writer)?,
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => break,
            }
            writer.flush()?;
            if self.saved.0 < self.n_rows && self.saved.1.elapsed() >= SAVE_INTERVAL {
                self.save()?;
            }
        }
        Ok(writer.flush()?)
    }

    fn answer(&mut self, sheet: &Sheet, writer: &mut Writer<impl Write>) -> Result<()> {
        let read = || -> table::Result<_> {
            let labels = match sheet.position(self.model.label()) {
                Ok(column) => sheet.known_labels(column, self.model.classes())?,
                Err(_) => vec![None; sheet.n_rows()],
            };
            let table = self.model.encoding().read(sheet)?;
            self.console.doubt(sheet.file(), self.model.encoding().doubts(&table));
            Ok((table, labels))
        };
        let (table, labels) = match read() {
            Ok(read) => read,
            Err(error) => {
                // The rows that arrived with a bad one, and before it, still get their answers.
                if let Some((bad, _)) = error.row {
                    self.answer(&sheet.filter(|row| sheet.row_number(row) < bad), writer)?;
                }
                return Err(error.into());
            }
        };
        let mut observed = Vec::new();
        let outcome = self.model.observe(&table, &labels, |row| observed.push(row));
        for (row, label) in observed.iter().zip(labels) {
            self.n_rows += 1;
            self.n_admitted += usize::from(row.admitted);
            self.n_labelled += usize::from(label.is_some());
            self.n_wrong += usize::from(label.is_some_and(|label| label != row.answer.class));
            writer.cell(&self.model.classes()[row.answer.class])?;
            writer.number(row.answer.trust)?;
            writer.row([if row.admitted { "true" } else { "false" }])?;
        }
        outcome.map_err(within(sheet))
    }

    fn save(&mut self) -> Result<()> {
        self.args.state.iter().try_for_each(|path| self.model.save(path))?;
        self.saved = (self.n_rows, Instant::now());
        Ok(())
    }

    fn summary(&self) -> Summary {
        let (stream, mut summary) = (self.model.stream(), Summary::default());
        let (n_stored, interrupted) = (stream.memory().entries().len(), INTERRUPTED.load(Relaxed));
        let until = if interrupted { " until interrupted" } else { "" };
        summary.say("Answered", format!("{}{until}", count(self.n_rows, "row")));
        summary.say(
            "Learned",
            format!(
                "{} admitted on trust; it holds {}",
                count(self.n_admitted, "row"),
                number(n_stored)
            ),
        );
        let error = (self.n_labelled > 0).then(|| self.n_wrong as f64 / self.n_labelled as f64);
        if let Some(error) = error {
            let labelled = count(self.n_labelled, "row");
            summary.say(
                "Learned",
                format!(
                    "{labelled} from their labels; {} of those had been answered wrongly",
                    percent(error)
                ),
            );
        }
        let tracks = matches!(stream.memory().guards().window, Window::AllRows(_));
        if let Some(row) = stream.moved_away_at().filter(|_| !tracks) {
            summary.say("Drift", format!("by row {row} the stream had moved away from the labelled rows; try --preset tracking"));
        }
        summary.record(json!({
            "rows": self.n_rows,
            "admitted": self.n_admitted,
            "labelled": self.n_labelled,
            "labelled_error": error,
            "rows_held": n_stored,
            "rows_ever": stream.counts().seen,
            "moved_away": stream.moved_away_at().is_some(),
            "interrupted": interrupted,
        }));
        summary
    }
}
