//! The envelope of model and state files: magic, format version, length, checksum, MessagePack.

use std::fs::File;
use std::io::{Read, Write};
use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{AtomicFile, Error, Result};

const VERSION: u32 = 1;
const HEADER_LEN: usize = 24;

#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Kind {
    magic: &'static [u8; 8],
    name: &'static str,
}

pub(crate) const MODEL: Kind = Kind { magic: b"ETALON\0M", name: "model" };
pub(crate) const STATE: Kind = Kind { magic: b"ETALON\0S", name: "stream state" };

pub(crate) fn save(path: &Path, kind: Kind, value: &impl Serialize) -> Result<()> {
    let body = rmp_serde::to_vec_named(value).map_err(|error| Error::file(path, error))?;
    let write = || {
        let mut file = AtomicFile::create(path)?;
        let (length, checksum) = ((body.len() as u64).to_le_bytes(), crc32fast::hash(&body));
        let header = [kind.magic, &VERSION.to_le_bytes()[..], &length, &checksum.to_le_bytes()];
        file.write_all(&header.concat())?;
        file.write_all(&body)?;
        file.commit()
    };
    write().map_err(|error| Error::file(path, error))
}

pub(crate) fn load<T: DeserializeOwned>(path: &Path, kind: Kind) -> Result<T> {
    let read = || -> Result<T, Box<dyn std::error::Error>> {
        let mut file = File::open(path)?;
        let mut header = Vec::new();
        (&mut file).take(HEADER_LEN as u64).read_to_end(&mut header)?;
        let (length, checksum) = parse_header(&header, kind)?;
        let mut body = Vec::new();
        file.take(length.saturating_add(1)).read_to_end(&mut body)?;
        let damaged = |why: &dyn std::fmt::Display| format!("the {} is damaged: {why}", kind.name);
        if body.len() as u64 != length {
            return Err(damaged(&"it is not as long as it says").into());
        }
        if crc32fast::hash(&body) != checksum {
            return Err(damaged(&"its checksum is wrong").into());
        }
        Ok(rmp_serde::from_slice(&body).map_err(|error| damaged(&error))?)
    };
    read().map_err(|error| Error::file(path, error))
}

/// The body's length and checksum.
fn parse_header(header: &[u8], kind: Kind) -> Result<(u64, u32), String> {
    let name = kind.name;
    match [MODEL, STATE].into_iter().find(|known| header.starts_with(known.magic)) {
        None => return Err(format!("this is not an etalon {name}")),
        Some(other) if other != kind => {
            return Err(format!("this is a {}, not a {name}", other.name));
        }
        Some(_) if header.len() < HEADER_LEN => {
            return Err(format!("the {name} is damaged: it is cut short"));
        }
        Some(_) => {}
    }
    let number =
        |bytes: &[u8]| bytes.iter().rfold(0, |number, &byte| number << 8 | u64::from(byte));
    match number(&header[8..12]) as u32 {
        VERSION => Ok((number(&header[12..20]), number(&header[20..]) as u32)),
        0 => Err(format!("the {name} is damaged: it has no format version")),
        newer => Err(format!(
            "the {name} has format version {newer}, and this etalon reads up to {VERSION}: use a newer one"
        )),
    }
}
