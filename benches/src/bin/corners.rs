//! Times each crate and command on tables of awkward shapes. `cargo xtask corners` is the way in.

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::Result;
use clap::Parser;
use etalon_adaptive::Adaptive;
use etalon_benches::data::DataSet;
use etalon_benches::shapes::{Shape, write_csv};
use etalon_bounds::Stability;
use etalon_confidence::CrossFit;
use etalon_core::Classifier;
use etalon_density::Kde;
use etalon_kernel_learning::{Ridge, Svm};
use etalon_linear_metric::Pipeline;
use etalon_metrics::Knn;
use etalon_table::Dataset;

/// Those after the first use its model.
const COMMANDS: [&str; 12] = [
    "fit train -o model",
    "predict model test --max-error 0.1",
    "evaluate model test --report report",
    "predict model few --explain train",
    "fit train --method knn",
    "fit train --method svm",
    "fit train --method ridge",
    "fit train --method density",
    "fit train --method linear-metric",
    "audit train --method knn",
    "separate train",
    "adapt train test",
];
/// The queries of an operation that measures each against every training row.
const FEW: usize = 1000;
/// The rows that a kernel machine is fitted on when it is called directly.
const KERNEL_ROWS: usize = 20_000;

#[derive(Parser)]
struct Args {
    /// Only the lines whose shape and operation contain one of these
    filters: Vec<String>,
    /// The seconds after which a command is given up
    #[arg(long, default_value_t = 300)]
    patience: u64,
}

type Operation = fn(&DataSet) -> Result<()>;

const OPERATIONS: [(&str, Operation); 8] = [
    ("Knn, fit and predict", |set| {
        let model = Knn::new().fit(set.train.x.view(), &set.train.labels)?;
        Ok(model.predict(set.test.x.view()).map(drop)?)
    }),
    ("Knn, leave one out, and CrossFit", |set| {
        let (x, labels) = (set.train.x.view(), &set.train.labels);
        let scores = Knn::new().leave_one_out(x, labels, None)?.scores(5)?;
        Ok(CrossFit::new().calibrate(&scores, labels, None).map(drop)?)
    }),
    ("Svm, fit", |set| {
        let rows = first(&set.train, KERNEL_ROWS);
        Ok(Svm::new().fit(rows.x.view(), &rows.labels).map(drop)?)
    }),
    ("Ridge, fit on a basis", |set| {
        let rows = first(&set.train, KERNEL_ROWS);
        Ok(Ridge::new().basis(1000).fit(rows.x.view(), &rows.labels).map(drop)?)
    }),
    ("Kde, spherical", |set| {
        let model = Kde::new().shape(etalon_density::Shape::Spherical).fit(set.train.x.view())?;
        Ok(model.log_density(first(&set.test, FEW).x.view()).map(drop)?)
    }),
    ("Stability", |set| {
        let (model, rows) =
            (Stability::new().fit(set.train.x.view(), &set.train.labels)?, first(&set.test, FEW));
        Ok(model.assess(rows.x.view(), rows.labels.ids()).map(drop)?)
    }),
    ("Pipeline, fit", |set| {
        let data = Dataset::numbered(set.train.x.view(), &set.train.labels)?;
        Ok(Pipeline::new().fit(&data.features, &data.labels).map(drop)?)
    }),
    ("Adaptive, k-NN", |set| {
        let mut stream = Adaptive::new()
            .method(etalon_adaptive::Method::Knn)
            .fit(set.train.x.view(), &set.train.labels)?;
        let (rows, mut scratch) = (first(&set.test, FEW).x, Vec::new());
        let mut observe = |row| stream.observe(rows.view().row(row, &mut scratch)).map(drop);
        Ok((0..rows.view().n_rows()).try_for_each(&mut observe)?)
    }),
];

fn first(rows: &etalon_benches::data::Split, most: usize) -> etalon_benches::data::Split {
    rows.select(&Vec::from_iter(0..rows.labels.n_rows().min(most)))
}

fn main() -> Result<()> {
    let args = Args::parse();
    println!("| shape | operation | seconds | peak, MiB | remark |\n|---|---|---|---|---|");
    for shape in Shape::ALL {
        let wanted = |operation: &str| {
            let line = format!("{} {operation}", shape.name);
            args.filters.is_empty() || args.filters.iter().any(|filter| line.contains(filter))
        };
        let operations = Vec::from_iter(OPERATIONS.iter().filter(|(name, _)| wanted(name)));
        let commands = Vec::from_iter(COMMANDS.into_iter().filter(|line| wanted(line)));
        if operations.is_empty() && commands.is_empty() {
            continue;
        }
        let (set, folder) = (shape.draw()?, tempfile::tempdir()?);
        for (name, operation) in operations {
            let start = Instant::now();
            let remark = operation(&set).err().map(|error| error.to_string()).unwrap_or_default();
            println!(
                "| {} | {name} | {:.2} | | {remark} |",
                shape.name,
                start.elapsed().as_secs_f64()
            );
        }
        for (name, rows) in
            [("train", &set.train), ("test", &set.test), ("few", &first(&set.test, FEW))]
        {
            write_csv(rows, &folder.path().join(name))?;
        }
        for line in commands {
            println!(
                "| {} | `{line}` | {} |",
                shape.name,
                run(line, folder.path(), args.patience)?
            );
        }
    }
    Ok(())
}

/// The cells for the time, the peak memory, and any failure.
fn run(line: &str, folder: &Path, patience: u64) -> Result<String> {
    let mut command = Command::new(etalon_benches::root().join("target/release/etalon"));
    command.current_dir(folder).args(line.split(' ')).arg("--quiet");
    let (start, mut peak) = (Instant::now(), 0);
    let mut child = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn()?;
    while child.try_wait()?.is_none() {
        peak = etalon_benches::kibibytes(child.id(), "VmHWM").unwrap_or(peak);
        if start.elapsed().as_secs() >= patience {
            child.kill()?;
        }
        std::thread::sleep(Duration::from_millis(5));
    }
    let (seconds, output) = (start.elapsed().as_secs_f64(), child.wait_with_output()?);
    let remark = match output.status.code() {
        Some(0) => String::new(),
        Some(_) => String::from_utf8(output.stderr)?.trim().into(),
        None => "given up".into(),
    };
    Ok(format!("{seconds:.2} | {} | {remark}", peak >> 10))
}
