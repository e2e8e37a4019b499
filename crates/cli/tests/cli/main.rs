//! The command as a user runs it.
#![cfg(test)]

mod adapt;
mod analysis;
mod faults;
mod fit_and_predict;
mod limits;
mod promises;
mod report;

use std::path::{Path, PathBuf};

use assert_cmd::Command;
use serde_json::Value;
use tempfile::TempDir;

/// A folder to run in.
struct Desk(TempDir);

struct Ran {
    code: Option<i32>,
    out: String,
    err: String,
}

impl Desk {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    /// With `train.csv` and `test.csv` from [`blobs`].
    fn with_blobs() -> Self {
        let desk = Self::new();
        desk.write("train.csv", blobs(400, 1, 0.0));
        desk.write("test.csv", blobs(300, 2, 0.0));
        desk
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        std::fs::write(self.path(name), contents).unwrap();
    }

    fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    /// Copies a data set's file from the benchmarks.
    fn fetch(&self, name: &str) {
        let data = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../benches/data");
        std::fs::copy(data.join(name), self.path(name)).unwrap();
    }

    fn command(&self, line: &str) -> std::process::Command {
        let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_etalon"));
        command.current_dir(self.0.path()).args(line.split(' '));
        command
    }

    fn feed(&self, line: &str, input: &str) -> Ran {
        let output = Command::from_std(self.command(line)).write_stdin(input).output().unwrap();
        let [out, err] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Ran { code: output.status.code(), out, err }
    }

    #[track_caller]
    fn ok(&self, line: &str) -> Ran {
        let ran = self.feed(line, "");
        assert_eq!(ran.code, Some(0), "{line}: {}", ran.err);
        ran
    }

    #[track_caller]
    fn json(&self, line: &str) -> Value {
        serde_json::from_str(&self.ok(&format!("{line} --json")).out).unwrap()
    }

    /// The one line of a refusal.
    #[track_caller]
    fn refusal(&self, line: &str) -> String {
        let ran = self.feed(&format!("{line} --quiet"), "");
        assert_eq!((ran.code, ran.err.lines().count()), (Some(1), 1), "{line}: {}", ran.err);
        ran.err.trim_end().into()
    }
}

/// Three overlapping classes in `x` and `y`, moved by `shift`, and a category that says nothing.
fn blobs(n_rows: usize, seed: u64, shift: f64) -> String {
    let mut rng = etalon::seeded_rng(seed);
    let mut noise = || (0..4).map(|_| rand::RngExt::random::<f64>(&mut rng) - 0.5).sum::<f64>();
    let row = |i: usize| {
        let (class, x, y) = [("cat", 0.0, 0.0), ("dog", 2.0, 0.0), ("owl", 0.0, 2.0)][i % 3];
        let side = if noise() > 0.0 { "left" } else { "right" };
        format!("{:.4},{:.4},{side},{class}\n", x + shift + noise(), y + shift + noise())
    };
    String::from("x,y,side,animal\n") + &String::from_iter((0..n_rows).map(row))
}

/// One column of CSV that has no quotes.
fn column<'a>(csv: &'a str, name: &str) -> Vec<&'a str> {
    let at = csv.lines().next().unwrap().split(',').position(|own| own == name).unwrap();
    csv.lines().skip(1).map(|line| line.split(',').nth(at).unwrap()).collect()
}

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap()
}
