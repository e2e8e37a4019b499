//! Writing a file so that it is either whole or as it was.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

/// A file that replaces `path` only on [`AtomicFile::commit`]. Dropped, it leaves no trace.
#[derive(Debug)]
pub struct AtomicFile(Sink);

#[derive(Debug)]
enum Sink {
    Draft(NamedTempFile, PathBuf),
    /// A pipe or a device cannot be replaced.
    Direct(File),
}

impl AtomicFile {
    /// Starts a draft beside `path`, or beside the file that it links to.
    ///
    /// # Errors
    /// If the draft cannot be made, or `path` is a folder or read-only.
    pub fn create(path: impl AsRef<Path>) -> io::Result<Self> {
        let path = path.as_ref();
        let existing = fs::metadata(path).ok();
        if existing.as_ref().is_some_and(|old| !old.is_file()) {
            return Ok(Self(Sink::Direct(File::options().write(true).open(path)?)));
        }
        if existing.as_ref().is_some_and(|old| old.permissions().readonly()) {
            return Err(io::Error::new(io::ErrorKind::PermissionDenied, "the file is read-only"));
        }
        let target = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
        let folder = target.parent().unwrap_or(&target);
        // An ordinary new file, where the default would be private to its owner.
        let create = |draft: &Path| File::create_new(draft);
        let draft = tempfile::Builder::new().prefix(".etalon-").make_in(folder, create)?;
        if let Some(old) = existing {
            draft.as_file().set_permissions(old.permissions())?;
        }
        Ok(Self(Sink::Draft(draft, target)))
    }

    /// Puts the file on the disk and in its place.
    ///
    /// # Errors
    /// If either fails. The old file is then untouched.
    pub fn commit(self) -> io::Result<()> {
        if let Sink::Draft(draft, target) = self.0 {
            draft.as_file().sync_all()?;
            draft.persist(target)?;
        }
        Ok(())
    }
}

impl Write for AtomicFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match &mut self.0 {
            Sink::Draft(draft, _) => draft.as_file().write(bytes),
            Sink::Direct(file) => file.write(bytes),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
