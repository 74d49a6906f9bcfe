//! Writes files so that each appears whole or not at all, and words the failures of reading and writing.

use std::fs::File;
use std::io::{self, BufWriter, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use crate::error::{Error, ErrorKind, Result};

/// A complete new file, beside the one that it will replace. Dropping it removes it.
pub struct Staged {
    temporary: NamedTempFile,
    target: PathBuf,
}

/// Puts a new file at `path`. If that fails, the old one is as it was.
pub fn replace(path: &Path, write: impl FnOnce(&mut BufWriter<Sink<'_>>) -> io::Result<()>) -> Result<()> {
    stage(path, write)?.commit()
}

/// The first half of [`replace`], for files that belong together.
pub fn stage(path: &Path, write: impl FnOnce(&mut BufWriter<Sink<'_>>) -> io::Result<()>) -> Result<Staged> {
    // Renaming would replace a device or a link itself, which no caller means.
    let target = path.canonicalize().or_else(|_| path.read_link().map(|missing| path.with_file_name(missing)));
    let target = target.unwrap_or_else(|_| path.to_owned());
    let attempt = || {
        let old = target.metadata().ok();
        match &old {
            Some(old) if !old.is_file() => return Err(io::Error::other("it is not a regular file")),
            Some(old) if old.permissions().readonly() => return Err(io::Error::other("it is read-only")),
            _ => {}
        }
        let folder = target.parent().unwrap_or(&target);
        // Made by `create_new`, so that it has the permissions of an ordinary file rather than a private one's.
        let temporary = tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?;
        if let Some(old) = old {
            temporary.as_file().set_permissions(old.permissions())?;
        }
        let mut writer =
            BufWriter::new(Sink { file: Ok(temporary.as_file()), position: 0, end: 0, limit: size_limit() });
        write(&mut writer)?;
        // Some file systems report a full disk only now.
        writer.into_inner().map_err(io::IntoInnerError::into_error)?.file?.sync_data()?;
        Ok(temporary)
    };
    Ok(Staged { temporary: attempt().map_err(|error| unwritable(path, error))?, target })
}

impl Staged {
    pub fn commit(self) -> Result<()> {
        self.temporary.persist(&self.target).map(drop).map_err(|failure| unwritable(&self.target, failure.error))
    }
}

/// A file that stays within [`size_limit`], and that keeps its first failure for [`stage`] to report.
///
/// Its writer sees no failure: `zip` would hide the cause, and print a complaint when it is dropped.
pub struct Sink<'a> {
    file: io::Result<&'a File>,
    position: u64,
    end: u64,
    limit: u64,
}

impl Sink<'_> {
    fn attempt(&mut self, step: impl FnOnce(&File) -> io::Result<()>) {
        if let Ok(Err(failure)) = self.file.as_deref().map(step) {
            self.file = Err(failure);
        }
    }
}

impl Write for Sink<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.position += bytes.len() as u64;
        self.end = self.end.max(self.position);
        let (fits, limit) = (self.position <= self.limit, self.limit);
        self.attempt(|mut file| match fits {
            true => file.write_all(bytes),
            false => Err(io::Error::other(format!("this process may not make a file of more than {limit} bytes"))),
        });
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Seek for Sink<'_> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.position = match to {
            SeekFrom::Start(position) => position,
            SeekFrom::Current(distance) => self.position.saturating_add_signed(distance),
            SeekFrom::End(distance) => self.end.saturating_add_signed(distance),
        };
        self.attempt(|mut file| file.seek(to).map(drop));
        Ok(self.position)
    }
}

/// How large a file may be. Writing past `ulimit -f` ends the process.
#[cfg(unix)]
#[allow(unsafe_code, clippy::useless_conversion)]
pub fn size_limit() -> u64 {
    let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: 0 };
    // SAFETY: the call only writes the limit.
    unsafe { libc::getrlimit(libc::RLIMIT_FSIZE, &raw mut limit) };
    limit.rlim_cur.into()
}

#[cfg(not(unix))]
pub fn size_limit() -> u64 {
    u64::MAX
}

/// Why reading failed. [`reading`] adds the file's name.
pub fn read_error(error: io::Error) -> Error {
    match error.kind() {
        io::ErrorKind::OutOfMemory => Error::new(ErrorKind::ResourceExhausted, error.to_string()),
        io::ErrorKind::UnexpectedEof => Error::invalid_argument("it is cut short"),
        _ => Error::invalid_argument(error.to_string()),
    }
}

/// Says that an error came from reading this file.
pub fn reading(path: &Path) -> impl Fn(Error) -> Error {
    move |error| error.within(&format!("cannot read {}", path.display()))
}

fn unwritable(path: &Path, error: io::Error) -> Error {
    Error::invalid_argument(format!("cannot write {}: {error}", path.display()))
}
