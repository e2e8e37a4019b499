#![doc = include_str!("../README.md")]

mod block;
mod cells;
mod dataset;
mod dates;
mod encoding;
mod error;
mod format;
mod layout;
mod limits;
mod misleading;
mod reader;
mod rows;
mod sheet;
mod source;
mod sparse;
mod typing;
mod vocabulary;
mod workbook;
mod writer;

pub use cells::Decimal;
pub use dataset::{Dataset, Roles};
pub use dates::DateOrder;
pub use encoding::{Encoding, Scale};
pub use error::{Error, Result, Setting};
pub use etalon_core::{Column, Groups, Labels, OwnedSamples, Samples, Table};
pub use format::Format;
pub use misleading::LeftOut;
pub use reader::Reader;
pub use sheet::Sheet;
pub use vocabulary::Case;
pub use writer::Writer;
