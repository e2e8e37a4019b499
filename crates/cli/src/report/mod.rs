//! The HTML report: one page that needs nothing else.

mod chart;
pub(crate) mod classifier;
pub(crate) mod rule;
mod tables;

use std::io::Write;
use std::path::Path;

use anyhow::Result;
use askama::Template;

use crate::output::Output;
use crate::summary::Summary;

/// The template escapes every text but a [`Figure`]'s SVG, which holds none of the user's.
#[derive(Template)]
#[template(path = "report.html")]
pub(crate) struct Page {
    title: String,
    /// Plain sentences, the most important first.
    verdict: Vec<String>,
    summary: Summary,
    sections: Vec<Section>,
}

struct Section {
    title: &'static str,
    /// How to read it.
    caption: String,
    /// Whether it takes the page's whole width.
    wide: bool,
    body: Body,
}

enum Body {
    Figures(Vec<Figure>),
    Table { style: &'static str, header: Vec<String>, rows: Vec<Vec<Cell>> },
}

struct Figure {
    caption: String,
    svg: String,
}

struct Cell {
    text: String,
    /// A class of the style sheet, and its strength from 0 to 1.
    paint: Option<(&'static str, f64)>,
}

impl Page {
    fn new(command: &str, file: &str, summary: &Summary) -> Self {
        let title = format!("etalon {command}: {file}");
        Self { title, verdict: Vec::new(), summary: summary.clone(), sections: Vec::new() }
    }

    pub(crate) fn save(&self, path: &Path) -> Result<()> {
        let mut output = Output::new(Some(path))?;
        output.write_all(self.render()?.as_bytes())?;
        output.finish()
    }
}

impl Section {
    fn new(title: &'static str, caption: impl Into<String>, body: Body) -> Self {
        Self { title, caption: caption.into(), wide: false, body }
    }

    fn wide(self, wide: bool) -> Self {
        Self { wide, ..self }
    }
}

impl Body {
    fn figure(svg: String) -> Self {
        Self::Figures(vec![Figure { caption: String::new(), svg }])
    }

    fn list<const N: usize>(header: [&str; N], rows: impl Iterator<Item = [Cell; N]>) -> Self {
        let header = header.map(String::from).into();
        Self::Table { style: "list", header, rows: rows.map(Vec::from).collect() }
    }
}

impl Cell {
    fn plain(text: impl Into<String>) -> Self {
        Self { text: text.into(), paint: None }
    }

    fn bar(text: String, length: f64) -> Self {
        Self { text, paint: Some(("bar", length)) }
    }
}
