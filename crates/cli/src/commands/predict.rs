//! `etalon predict`.

use std::io::{self, BufReader, BufWriter, Seek, Write};
use std::path::PathBuf;

use anyhow::Result;
use etalon::auto::{Explainer, Model, Predictions, Rules, Side};
use etalon::confidence::Shift;
use etalon::table::{Reader, Sheet, Writer};
use etalon::{Scores, Table, argmax};

use crate::console::Console;
use crate::input::{Labelled, read_columns, read_sheet, within};
use crate::options::{FileOptions, PromiseOptions};
use crate::output::{Output, check_paths};
use crate::wording;

/// Rows are read in runs of about this many cells, so that memory does not grow with the file.
const CELLS_PER_RUN: usize = 1 << 21;

const EXPLANATION: [&str; 9] = [
    "nearest_rows",
    "nearest_distance",
    "nearest_columns",
    "rival",
    "rival_rows",
    "rival_distance",
    "rival_columns",
    "margin",
    "stability",
];

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A file from `etalon fit -o`
    model: PathBuf,
    /// A table with the model's columns, in any order; - is standard input
    data: PathBuf,
    /// Write the CSV here instead of to standard output
    #[arg(short, long, value_name = "CSV")]
    output: Option<PathBuf>,
    /// Add each class's probability
    #[arg(long)]
    probabilities: bool,
    /// Copy these columns of the input to the end of each row
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',')]
    keep: Vec<String>,
    /// Add the nearest rows of this training file, for the likeliest class and its rival
    #[arg(long, value_name = "TRAIN")]
    explain: Option<PathBuf>,
    #[command(flatten)]
    promises: PromiseOptions,
    #[command(flatten)]
    file: FileOptions,
}

/// A run of rows, with the cells that follow the answer in each.
struct Run {
    predictions: Predictions,
    extras: Vec<Vec<String>>,
}

struct Job<'a> {
    args: &'a Args,
    console: &'a Console,
    model: Model,
    rules: Rules,
    explaining: Option<(Explainer, Sheet)>,
}

pub(crate) fn run(args: &Args, console: &Console) -> Result<()> {
    let inputs = [Some(&*args.model), Some(&*args.data), args.explain.as_deref()];
    check_paths(&inputs, &[args.output.as_deref()])?;
    let model = Model::load(&args.model)?;
    let explaining = args.explain.as_ref().map(|path| -> Result<_> {
        let sheet = read_sheet(path, &args.file, model.encoding().columns())?;
        let train = Labelled::new(sheet, &model, model.label(), None, console)?.known_to(&model)?;
        Ok((
            Explainer::new(&model, &train.table, &train.labels).map_err(within(&train.sheet))?,
            train.sheet,
        ))
    });
    let (explaining, rules) = (explaining.transpose()?, model.rules(args.promises.request())?);
    let job = Job { args, console, model, rules, explaining };

    let mut output = Output::new(args.output.as_deref())?;
    // A bar would be drawn among the rows.
    let silent = Console::new(true);
    let shift = if output.is_standard() { &silent } else { console }.watch(|progress| {
        progress.start("predicting", 0);
        job.answer_all(&mut Writer::new(&mut output))
    })?;
    output.finish()?;
    let verdict = (wording::shift(&shift), shift.is_shifted());
    for (text, is_warning) in [verdict].into_iter().chain(wording::promises(&job.rules, &shift)) {
        if is_warning { console.warn(&text) } else { console.notes([text]) }
    }
    Ok(())
}

impl Job<'_> {
    fn answer_all(&self, writer: &mut Writer<impl Write>) -> Result<Shift> {
        let encoding = self.model.encoding();
        let mut reader = Reader::open(&self.args.data, &self.args.file.format(encoding.columns()))?;
        let per_run =
            (CELLS_PER_RUN / (encoding.n_features() + self.model.classes().len() + 16)).max(256);
        // With a promise, no row can be answered before the whole batch is judged.
        let mut spool =
            self.rules.heed_shift().then(tempfile::tempfile).transpose()?.map(BufWriter::new);
        let (mut test, mut n_runs) = (self.model.shift_test(), 0);
        loop {
            let sheet = reader.read(per_run)?;
            let run = self.predict(&sheet)?;
            test.add(&run.predictions.distances)?;
            match &mut spool {
                Some(spool) => run.save(spool)?,
                None => self.write(&run, &test.finish(), n_runs == 0, writer)?,
            }
            n_runs += 1;
            if sheet.n_rows() < per_run {
                break;
            }
        }
        if let Some(mut spool) = spool {
            spool.rewind()?;
            let mut spool = BufReader::new(spool.into_inner()?);
            for at in 0..n_runs {
                self.write(&Run::load(&mut spool)?, &test.finish(), at == 0, writer)?;
            }
        }
        writer.flush()?;
        Ok(test.finish())
    }

    fn predict(&self, sheet: &Sheet) -> Result<Run> {
        let table = read_columns(self.model.encoding(), sheet, self.console)?;
        let predictions = self.model.predict_table(&table).map_err(within(sheet))?;
        let mut extras = self.explain(&table, &predictions.probabilities).map_err(within(sheet))?;
        for name in &self.args.keep {
            let column = sheet.position(name)?;
            extras
                .iter_mut()
                .enumerate()
                .for_each(|(row, cells)| cells.push(sheet.cell(row, column).into()));
        }
        Ok(Run { predictions, extras })
    }

    /// Each row's cells under [`EXPLANATION`], or none.
    fn explain(
        &self,
        table: &Table,
        probabilities: &Scores,
    ) -> etalon::auto::Result<Vec<Vec<String>>> {
        let Some((explainer, train)) = &self.explaining else {
            return Ok(vec![Vec::new(); table.n_rows()]);
        };
        let runner_up = |p: &[f64]| {
            let mut others = p.to_vec();
            others[argmax(p)] = f64::NEG_INFINITY;
            argmax(&others)
        };
        let rivals = Vec::from_iter(probabilities.rows().map(runner_up));
        let explained =
            explainer.explain(table, &probabilities.best(), &rivals)?.into_iter().zip(rivals);
        let cells = explained.map(|(explanation, rival)| {
            let firmness = [explanation.margin, explanation.stability].map(short);
            let (own, other) =
                (side_cells(&explanation.own, train), side_cells(&explanation.rival, train));
            [&own[..], &[self.model.classes()[rival].clone()], &other, &firmness].concat()
        });
        Ok(cells.collect())
    }

    fn header(&self) -> Vec<String> {
        let mut names = Vec::from(["prediction", "confidence", "typicality"].map(String::from));
        let classes = self.model.classes().iter().filter(|_| self.args.probabilities);
        names.extend(classes.map(|class| format!("p_{class}")));
        names.extend(self.rules.sets.iter().map(|_| "set".into()));
        names.extend(self.explaining.iter().flat_map(|_| EXPLANATION.map(String::from)));
        names.extend(self.args.keep.iter().cloned());
        names
    }

    fn write(
        &self,
        run: &Run,
        shift: &Shift,
        first: bool,
        writer: &mut Writer<impl Write>,
    ) -> Result<()> {
        if first {
            writer.row(self.header())?;
        }
        let (classes, answers) = (self.model.classes(), self.rules.apply(&run.predictions, shift)?);
        for (row, p) in run.predictions.probabilities.rows().enumerate() {
            writer.cell(answers.classes[row].map_or("", |class| &classes[class]))?;
            writer.number(p[argmax(p)])?;
            writer.number(run.predictions.typicality[row])?;
            p.iter().filter(|_| self.args.probabilities).try_for_each(|&p| writer.number(p))?;
            if let Some(sets) = &answers.sets {
                writer.cell(
                    &Vec::from_iter(sets.classes(row).map(|class| &*classes[class])).join("|"),
                )?;
            }
            writer.row(&run.extras[row])?;
        }
        Ok(())
    }
}

impl Run {
    fn save(&self, spool: &mut impl Write) -> Result<()> {
        let Predictions { probabilities, typicality, distances } = &self.predictions;
        let parts = (
            probabilities.values(),
            probabilities.n_classes(),
            typicality,
            distances,
            &self.extras,
        );
        Ok(rmp_serde::encode::write(spool, &parts)?)
    }

    fn load(spool: &mut impl io::Read) -> Result<Self> {
        let (values, n_classes, typicality, distances, extras) = rmp_serde::from_read(spool)?;
        let probabilities = Scores::from_rows(values, n_classes)?;
        Ok(Self { predictions: Predictions { probabilities, typicality, distances }, extras })
    }
}

/// To four significant digits.
pub(super) fn short(value: f64) -> String {
    format!("{value:.3e}")
        .parse()
        .map_or_else(|_| value.to_string(), |rounded: f64| format!("{rounded:?}"))
}

/// The rows by their numbers in `train`, the distance to the nearest, and the columns that make it.
pub(super) fn side_cells(side: &Side, train: &Sheet) -> [String; 3] {
    let rows = side.rows.iter().map(|near| train.row_number(near.row).to_string());
    let columns = side.columns.iter().map(|(name, share)| format!("{name} {:.0}%", 100.0 * share));
    let distance = side.rows.first().map(|nearest| short(nearest.distance));
    [
        Vec::from_iter(rows).join("|"),
        distance.unwrap_or_default(),
        Vec::from_iter(columns).join("|"),
    ]
}
