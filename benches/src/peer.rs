//! Running a Python peer in a process of its own. `benches/peers/serve.py` is the other end.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use anyhow::{Context, Result, ensure};
use etalon_core::Samples;
use serde::Serialize;
use serde_json::{Map, Value, json};
use tempfile::TempDir;

use crate::data::DataSet;

/// The keyword arguments of a peer's function. Arrays travel as files.
#[derive(Debug)]
pub struct Inputs {
    folder: TempDir,
    arrays: Map<String, Value>,
    values: Map<String, Value>,
}

impl Inputs {
    /// No arguments.
    pub fn new() -> Result<Self> {
        Ok(Self { folder: TempDir::new()?, arrays: Map::new(), values: Map::new() })
    }

    /// `x_train`, `y_train`, `x_test` and `y_test`.
    pub fn of(set: &DataSet) -> Result<Self> {
        let inputs = Self::new()?.samples("x_train", set.train.x.view())?;
        let inputs = inputs.samples("x_test", set.test.x.view())?;
        inputs.indices("y_train", set.train.labels.ids())?.indices("y_test", set.test.labels.ids())
    }

    /// A matrix of `float64`; packed rows arrive as a matrix of `uint8`, least bit first.
    pub fn samples(self, name: &str, x: Samples<'_>) -> Result<Self> {
        let Some(words) = x.as_bits() else {
            return self.floats(name, x.values(&mut Vec::new()), &[x.n_rows(), x.n_features()]);
        };
        let shape = [x.n_rows(), x.n_features().div_ceil(64) * 8];
        self.array(name, "u1", &shape, words.iter().map(|word| word.to_le_bytes()))
    }

    /// An array of `float64`.
    pub fn floats(self, name: &str, values: &[f64], shape: &[usize]) -> Result<Self> {
        self.array(name, "<f8", shape, values.iter().map(|value| value.to_le_bytes()))
    }

    /// A vector of `int64`.
    pub fn indices(self, name: &str, ids: &[usize]) -> Result<Self> {
        self.array(name, "<i8", &[ids.len()], ids.iter().map(|&id| (id as u64).to_le_bytes()))
    }

    /// Any JSON value.
    pub fn value(mut self, name: &str, value: impl Serialize) -> Self {
        self.values.insert(name.into(), json!(value));
        self
    }

    fn array(
        mut self,
        name: &str,
        dtype: &str,
        shape: &[usize],
        words: impl Iterator<Item = [u8; 8]>,
    ) -> Result<Self> {
        let path = self.folder.path().join(name);
        fs::write(&path, Vec::from_iter(words).as_flattened())?;
        self.arrays.insert(name.into(), json!({ "path": path, "dtype": dtype, "shape": shape }));
        Ok(self)
    }
}

/// A peer that holds its inputs and waits to be run.
#[derive(Debug)]
pub struct Peer {
    name: String,
    process: Child,
    replies: BufReader<ChildStdout>,
}

impl Peer {
    /// Starts `name`, which is `module.function` in `benches/peers`.
    pub fn start(name: &str, inputs: &Inputs) -> Result<Self> {
        let call = json!({ "peer": name, "arrays": inputs.arrays, "values": inputs.values });
        let path = inputs.folder.path().join("call.json");
        fs::write(&path, call.to_string())?;
        let mut process = python("serve.py")
            .arg(path)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .context("cannot start Python; `cargo xtask bench` installs the peers")?;
        let replies = BufReader::new(process.stdout.take().context("no pipe from the peer")?);
        let mut peer = Self { name: name.into(), process, replies };
        peer.ask::<bool>("ready")?;
        Ok(peer)
    }

    /// Runs the peer's job once, and returns the seconds that it took by its own clock.
    pub fn run(&mut self) -> Result<f64> {
        self.ask("run")
    }

    /// The numbers that sum up its last run.
    pub fn answer(&mut self) -> Result<Vec<f64>> {
        self.ask("answer")
    }

    fn ask<T: serde::de::DeserializeOwned>(&mut self, request: &str) -> Result<T> {
        writeln!(self.process.stdin.as_ref().context("no pipe to the peer")?, "{request}")?;
        let mut reply = String::new();
        ensure!(self.replies.read_line(&mut reply)? > 0, "the peer {} failed", self.name);
        serde_json::from_str(&reply).with_context(|| format!("a reply from {}", self.name))
    }
}

impl Drop for Peer {
    fn drop(&mut self) {
        // Waiting closes its input, on which it stops its own workers and ends.
        let _ = self.process.wait();
    }
}

/// A command that runs a script of `benches/peers` in the peers' environment.
pub fn python(script: &str) -> Command {
    let mut command = Command::new(crate::root().join("target/peers/bin/python"));
    command.arg(crate::root().join("benches/peers").join(script));
    // These would hold OpenBLAS to an older processor's kernels.
    command.env_remove("OPENBLAS_CORETYPE").env_remove("OPENBLAS_L2_SIZE");
    command
}
