//! Made-up tables of awkward shapes.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;

use anyhow::Result;
use etalon_core::{Labels, OwnedSamples, seeded_rng};
use rand::RngExt;
use rand_distr::StandardNormal;

use crate::data::{DataSet, Split};

/// Each class is three overlapping normal clouds in up to 12 features; the others are noise.
#[derive(Debug, Clone, Copy)]
pub struct Shape {
    /// What a filter matches.
    pub name: &'static str,
    n_rows: usize,
    n_features: usize,
    n_classes: usize,
    /// If not 0, the rows are copies of this many, and a tenth of the labels are drawn at random.
    n_distinct: usize,
}

impl Shape {
    /// 1,000,000 rows of 8 features.
    pub const TALL: Self = Self::new("tall", 1_000_000, 8, 3);
    /// 500 rows of 20,000 features.
    pub const WIDE: Self = Self::new("wide", 500, 20_000, 2);
    /// 20,000 rows in 500 classes.
    pub const MANY_CLASSES: Self = Self::new("many-classes", 20_000, 16, 500);
    /// All that are timed.
    pub const ALL: [Self; 7] = [
        Self::new("tiny", 30, 4, 2),
        Self::new("small", 500, 30, 5),
        Self::WIDE,
        Self { n_distinct: 200, ..Self::new("copies", 200_000, 8, 3) },
        Self::MANY_CLASSES,
        Self::TALL,
        Self::new("million-by-20", 1_000_000, 20, 4),
    ];

    const fn new(name: &'static str, n_rows: usize, n_features: usize, n_classes: usize) -> Self {
        Self { name, n_rows, n_features, n_classes, n_distinct: 0 }
    }

    /// The training rows, and a tenth as many to test on. Values have four decimals.
    pub fn draw(self) -> Result<DataSet> {
        let Self { n_rows, n_features, n_classes, n_distinct, .. } = self;
        let (mut rng, n_all) = (seeded_rng(1), n_rows + n_rows / 10);
        let spread = if n_classes > 20 { 2.0 } else { 1.0 };
        let centres = Vec::from_iter(
            (0..36 * n_classes).map(|_| spread * rng.sample::<f64, _>(StandardNormal)),
        );
        let (mut values, mut ids) = (Vec::new(), Vec::new());
        for row in 0..n_all {
            let class = rng.random_range(0..n_classes);
            if n_distinct > 0 && row >= n_distinct {
                let source = rng.random_range(0..n_distinct);
                values.extend_from_within(source * n_features..(source + 1) * n_features);
                ids.push(if rng.random_bool(0.1) { class } else { ids[source] });
                continue;
            }
            let centre = &centres[12 * (3 * class + rng.random_range(0..3))..][..12];
            values.extend((0..n_features).map(|at| {
                let value = centre.get(at).unwrap_or(&0.0) + rng.sample::<f64, _>(StandardNormal);
                (value * 1e4).round() / 1e4
            }));
            ids.push(class);
        }
        let all = Split {
            x: OwnedSamples::from_rows(values, n_features)?,
            labels: Labels::new(ids, n_classes)?,
        };
        let [train, test] =
            [0..n_rows, n_rows..n_all].map(|rows| all.select(&Vec::from_iter(rows)));
        Ok(DataSet { train, test })
    }
}

/// With a header, and the label last.
pub fn write_csv(rows: &Split, path: &Path) -> Result<()> {
    let (x, mut scratch, mut out) =
        (rows.x.view(), Vec::new(), BufWriter::new(File::create(path)?));
    (0..x.n_features()).try_for_each(|at| write!(out, "f{at},"))?;
    writeln!(out, "class")?;
    for (row, class) in rows.labels.ids().iter().enumerate() {
        x.row(row, &mut scratch).iter().try_for_each(|value| write!(out, "{value},"))?;
        writeln!(out, "c{class}")?;
    }
    Ok(out.flush()?)
}
