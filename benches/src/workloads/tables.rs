//! From a CSV file to typed columns and labels.

use anyhow::Result;
use etalon_table::{Column, Dataset, Format, Reader, Roles};

use super::Workload;
use crate::peer::Inputs;
use crate::race::{Outcome, Race, within};
use crate::shapes::Shape;

pub(super) fn workloads() -> Vec<Workload> {
    let entry =
        |shape: Shape| Workload::new(format!("csv/{}", shape.name), 1.0, move |_| read(shape));
    [Shape::TALL, Shape::WIDE, Shape::MANY_CLASSES].map(entry).into()
}

fn read(shape: Shape) -> Result<Outcome> {
    let file = tempfile::NamedTempFile::new()?;
    crate::shapes::write_csv(&shape.draw()?.train, file.path())?;
    let job = || {
        Ok(Reader::open(file.path(), &Format::default())?.read_all()?.dataset(&Roles::default())?)
    };
    let sum = |column: &Column| match column {
        Column::Numeric(values) => Some(values.iter().sum()),
        Column::Categorical { .. } => None,
    };
    let sums = |data: Dataset| Ok(data.features.columns().iter().filter_map(sum).collect());
    let inputs = Inputs::new()?.value("path", file.path());
    Race::new(job, sums)
        .peers(&["tables.pandas_c", "tables.pandas_pyarrow"], &inputs)?
        .run(within(1e-9))
}
