//! Opening a file: unpacking it, and turning its bytes into UTF-8.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;

use crate::error::quoted;
use crate::limits::MOST_BYTES;
use crate::{Error, Result};

pub(crate) type Text = Box<dyn BufRead + Send>;

#[derive(Debug)]
pub(crate) struct Source {
    path: PathBuf,
    /// In lower case.
    pub(crate) extension: String,
}

impl Source {
    pub(crate) fn new(path: &Path) -> Self {
        let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
        Self { path: path.into(), extension }
    }

    pub(crate) fn open(&self) -> io::Result<Box<dyn Read + Send>> {
        let file = File::open(&self.path)?;
        Ok(if self.extension == "gz" {
            Box::new(MultiGzDecoder::new(file))
        } else {
            Box::new(file)
        })
    }

    /// The bytes on the disk; 0 for a pipe or a device.
    fn size(&self) -> u64 {
        self.path.metadata().ok().filter(|found| found.is_file()).map_or(0, |file| file.len())
    }

    /// Whether it is known, without holding any of it, to be too large to read whole.
    pub(crate) fn is_too_large(&self) -> bool {
        /// Deflate packs no tighter than this.
        const TIGHTEST: u64 = 1032;
        let size = self.size();
        let unpacked = || io::copy(&mut self.open()?.take(MOST_BYTES + 1), &mut io::sink());
        size > MOST_BYTES
            || (self.extension == "gz"
                && size * TIGHTEST > MOST_BYTES
                && unpacked().is_ok_and(|size| size > MOST_BYTES))
    }
}

pub(crate) fn decode(
    bytes: impl Read + Send + 'static,
    file: &str,
    encoding: Option<&str>,
) -> Result<Text> {
    let known = |label: &str| {
        let unknown = || Error::new(file, format_args!("no encoding is named {}", quoted(label)));
        encoding_rs::Encoding::for_label(label.as_bytes()).ok_or_else(unknown)
    };
    // Passed through, bad UTF-8 is reported; decoded, it would be replaced in silence.
    let encoding = encoding.map(known).transpose()?.filter(|&known| known != encoding_rs::UTF_8);
    let mut decoder = DecodeReaderBytesBuilder::new();
    decoder.encoding(encoding).utf8_passthru(true).strip_bom(true).bom_override(true);
    Ok(Box::new(BufReader::with_capacity(1 << 16, decoder.build(bytes))))
}
