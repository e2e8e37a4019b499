#![doc = include_str!("../README.md")]

mod cells;
mod dataset;
mod encoding;
mod error;
mod layout;
mod reader;
mod sheet;
mod tap;
mod typing;
mod vocabulary;
mod writer;

pub use cells::Decimal;
pub use dataset::{Dataset, Roles};
pub use encoding::{Encoding, LeftOut, Scale};
pub use error::{Error, Result, Setting};
pub use etalon_core::{Column, Groups, Labels, OwnedSamples, Samples, Table};
pub use reader::{Format, Reader};
pub use sheet::Sheet;
pub use vocabulary::Case;
pub use writer::Writer;
