//! A command's findings, for a person or as JSON.

use std::io::{self, Write};

use anyhow::Result;
use serde_json::{Map, Value};

use crate::wording::printable;

#[derive(Clone, Default)]
pub(crate) struct Summary {
    /// A heading of one or two words, and a sentence.
    pub(crate) lines: Vec<(&'static str, String)>,
    pub(crate) facts: Map<String, Value>,
}

impl Summary {
    pub(crate) fn say(&mut self, heading: &'static str, text: impl Into<String>) {
        self.lines.push((heading, text.into()));
    }

    /// The lines, each with its heading unless that is the one before's.
    pub(crate) fn headed(&self) -> impl Iterator<Item = (&'static str, &String)> {
        let runs = self.lines.chunk_by(|a, b| a.0 == b.0).flat_map(|run| run.iter().enumerate());
        runs.map(|(at, (heading, text))| (if at == 0 { *heading } else { "" }, text))
    }

    /// Adds the members of a JSON object.
    pub(crate) fn record(&mut self, object: Value) {
        if let Value::Object(facts) = object {
            self.facts.extend(facts);
        }
    }

    pub(crate) fn text(&self) -> impl Iterator<Item = String> {
        let width = self.lines.iter().map(|line| line.0.len()).max().unwrap_or(0);
        self.headed().map(move |(heading, text)| format!("{heading:width$}  {}", printable(text)))
    }

    pub(crate) fn print(&self, json: bool) -> Result<()> {
        let mut out = io::stdout().lock();
        if json {
            writeln!(out, "{}", serde_json::to_string_pretty(&self.facts)?)?;
        } else {
            self.text().try_for_each(|line| writeln!(out, "{line}"))?;
        }
        Ok(())
    }
}
