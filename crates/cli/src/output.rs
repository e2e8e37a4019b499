//! Where results go: standard output, or a file that is replaced only when it is complete.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use anyhow::{Context, Result, bail};
use etalon::auto::AtomicFile;

/// Refuses, before any long work, outputs that would replace an input or each other, or that
/// cannot be written. Only the first output may be standard output.
pub(crate) fn check_paths(inputs: &[Option<&Path>], outputs: &[Option<&Path>]) -> Result<()> {
    let stdin = Path::new("-");
    if inputs.iter().filter(|&&input| input == Some(stdin)).count() > 1 {
        return Err(crate::misuse("only one file can come from standard input"));
    }
    if outputs.iter().skip(1).any(|&output| output == Some(stdin)) {
        return Err(crate::misuse("a report or a state goes to a file, not to standard output"));
    }
    let mut taken = Vec::from_iter(inputs.iter().flatten().map(|&input| match input == stdin {
        true => Path::new("/dev/stdin"),
        false => input,
    }));
    for &output in outputs.iter().flatten().filter(|&&output| output != stdin) {
        // Opening a pipe or a device to try it would use it up.
        if output.metadata().is_ok_and(|found| !found.is_file() && !found.is_dir()) {
            continue;
        }
        if taken.iter().any(|other| is_same_file(output, other)) {
            bail!("{}: this command also uses that file; write to another", output.display());
        }
        AtomicFile::create(output).with_context(|| output.display().to_string())?;
        taken.push(output);
    }
    Ok(())
}

pub(crate) fn is_same_file(a: &Path, b: &Path) -> bool {
    if a.is_file() && b.is_file() {
        return same_file::is_same_file(a, b).unwrap_or(false);
    }
    std::path::absolute(a).is_ok_and(|a| std::path::absolute(b).is_ok_and(|b| a == b))
}

pub(crate) struct Output {
    name: String,
    sink: Sink,
}

enum Sink {
    Standard(io::Stdout),
    Atomic(AtomicFile),
    Live(File),
}

impl Output {
    /// Standard output if there is no `path`, or it is `-`.
    pub(crate) fn new(path: Option<&Path>) -> Result<Self> {
        Self::open(path, |path| AtomicFile::create(path).map(Sink::Atomic))
    }

    /// Like [`Output::new`], for answers that are read while they are written.
    pub(crate) fn live(path: Option<&Path>) -> Result<Self> {
        Self::open(path, |path| File::create(path).map(Sink::Live))
    }

    fn open(path: Option<&Path>, create: impl Fn(&Path) -> io::Result<Sink>) -> Result<Self> {
        let Some(path) = path.filter(|&path| path != Path::new("-")) else {
            return Ok(Self { name: "standard output".into(), sink: Sink::Standard(io::stdout()) });
        };
        let name = path.display().to_string();
        Ok(Self { sink: create(path).context(name.clone())?, name })
    }

    pub(crate) fn is_standard(&self) -> bool {
        matches!(self.sink, Sink::Standard(_))
    }

    pub(crate) fn finish(mut self) -> Result<()> {
        self.flush()?;
        match self.sink {
            Sink::Atomic(file) => file.commit().context(self.name),
            _ => Ok(()),
        }
    }

    fn attempt<T>(&mut self, act: impl FnOnce(&mut dyn Write) -> io::Result<T>) -> io::Result<T> {
        let outcome = act(match &mut self.sink {
            Sink::Standard(sink) => sink,
            Sink::Atomic(sink) => sink,
            Sink::Live(sink) => sink,
        });
        outcome.map_err(|error| io::Error::new(error.kind(), format!("{}: {error}", self.name)))
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.attempt(|sink| sink.write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.attempt(|sink| sink.flush())
    }
}
