//! A bounded folder of files that any number of processes share, without locks.
//!
//! An entry is written under a name of its own and then renamed, so a reader sees all of it or none. Nothing is
//! flushed: an entry that a crash spoils fails its checksum.

use std::fs::{self, DirBuilder, File};
use std::io::{self, BufWriter, ErrorKind, Read, Write};
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use super::CacheSize;
use crate::error::{Error, Result};
use crate::files;

/// An entry's name is its key in hexadecimal, then this.
const ENTRY: &str = ".tensorlift";
/// While it is being written, a dot, a few random characters and this follow the key.
const PARTIAL: &str = ".tensorlift-partial";
/// A partial entry of this age has lost its writer.
const ABANDONED: Duration = Duration::from_secs(600);
/// A hit marks its entry as used only if it was last marked this long ago, so that most hits write nothing.
const RECENT: Duration = Duration::from_secs(60);

/// A folder in which compiled programs outlive the process. Give it to [`ClientOptions`](crate::ClientOptions).
///
/// If it cannot be read or written, programs are compiled as if there were none.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DiskCache {
    /// It is made when it is first needed, private to its owner. Other files in it are left alone.
    pub folder: PathBuf,
    /// Past this, the entries that were used longest ago are deleted. The default is 2,048 entries and 1 GiB.
    pub limit: CacheSize,
}

/// One of our files.
struct Listed {
    used: SystemTime,
    bytes: u64,
    is_partial: bool,
    path: PathBuf,
}

impl DiskCache {
    /// A cache in `folder`, with the default limit.
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        Self { folder: folder.into(), limit: CacheSize { entries: 2048, bytes: 1 << 30 } }
    }

    /// What it holds now, from any build of the compiler.
    pub fn size(&self) -> Result<CacheSize> {
        Ok(size_of_entries(&self.list().map_err(|error| self.failure("read", error))?))
    }

    /// Deletes every entry and nothing else, and gives what it held.
    pub fn clear(&self) -> Result<CacheSize> {
        let files = self.list().map_err(|error| self.failure("read", error))?;
        files.iter().try_for_each(remove).map_err(|error| self.failure("clear", error))?;
        Ok(size_of_entries(&files))
    }

    pub(super) fn read(&self, key: &blake3::Hash) -> Option<Vec<u8>> {
        let mut file = system::open(&self.path(key)).ok()?;
        let metadata = file.metadata().ok()?;
        if !metadata.is_file() || metadata.len() > self.limit.bytes || !system::is_trusted(&metadata) {
            return None;
        }
        let mut bytes = Vec::new();
        bytes.try_reserve_exact(metadata.len().try_into().ok()?).ok()?;
        (&mut file).take(metadata.len()).read_to_end(&mut bytes).ok()?;
        if metadata.modified().is_ok_and(|used| is_older(used, RECENT)) {
            _ = file.set_modified(SystemTime::now());
        }
        Some(bytes)
    }

    /// Adds an entry of this size, unless it could never fit.
    pub(super) fn write(
        &self,
        key: &blake3::Hash,
        bytes: u64,
        write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> io::Result<()> {
        if (CacheSize { entries: 1, bytes }).exceeds(self.limit) || bytes > files::size_limit() {
            return Ok(());
        }
        system::private(DirBuilder::new().recursive(true)).create(&self.folder)?;
        let prefix = format!("{key}.");
        let partial = tempfile::Builder::new().prefix(&prefix).suffix(PARTIAL).tempfile_in(&self.folder)?;
        let mut writer = BufWriter::new(partial.as_file());
        write(&mut writer)?;
        writer.into_inner()?;
        partial.persist(self.path(key))?;
        self.evict(key)
    }

    fn evict(&self, newest: &blake3::Hash) -> io::Result<()> {
        let (mut files, newest) = (self.list()?, self.path(newest));
        files.sort_by_key(|file| (file.path == newest, file.used));
        let mut size = CacheSize::of(files.iter().map(|file| file.bytes));
        for file in &files {
            if size.exceeds(self.limit) || file.is_partial && is_older(file.used, ABANDONED) {
                remove(file)?;
                size = CacheSize { entries: size.entries - 1, bytes: size.bytes.saturating_sub(file.bytes) };
            }
        }
        Ok(())
    }

    fn list(&self) -> io::Result<Vec<Listed>> {
        let entries = match fs::read_dir(&self.folder) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
            entries => entries?,
        };
        // A file that cannot be looked at has just been deleted by another process.
        let ours = entries.flatten().filter_map(|entry| {
            let name = entry.file_name();
            let (key, rest) = name.to_str()?.split_at_checked(2 * blake3::OUT_LEN)?;
            let is_partial = rest.starts_with('.') && rest.ends_with(PARTIAL);
            let is_ours = (is_partial || rest == ENTRY) && blake3::Hash::from_hex(key).is_ok();
            let metadata = is_ours.then(|| entry.metadata().ok())?.filter(fs::Metadata::is_file)?;
            Some(Listed { used: metadata.modified().ok()?, bytes: metadata.len(), is_partial, path: entry.path() })
        });
        Ok(ours.collect())
    }

    fn path(&self, key: &blake3::Hash) -> PathBuf {
        self.folder.join([&key.to_hex(), ENTRY].concat())
    }

    fn failure(&self, verb: &str, error: io::Error) -> Error {
        Error::invalid_argument(format!("cannot {verb} the cache in {}: {error}", self.folder.display()))
    }
}

fn size_of_entries(files: &[Listed]) -> CacheSize {
    CacheSize::of(files.iter().filter(|file| !file.is_partial).map(|file| file.bytes))
}

fn is_older(time: SystemTime, age: Duration) -> bool {
    time.elapsed().is_ok_and(|elapsed| elapsed > age)
}

fn remove(file: &Listed) -> io::Result<()> {
    fs::remove_file(&file.path).or_else(|error| if error.kind() == ErrorKind::NotFound { Ok(()) } else { Err(error) })
}

#[cfg(unix)]
#[allow(unsafe_code)]
mod system {
    use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};

    use super::*;

    /// Follows no link, and does not wait for a pipe that has taken an entry's name.
    pub fn open(path: &std::path::Path) -> io::Result<File> {
        File::options().read(true).custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK).open(path)
    }

    /// Whether no other user could have chosen the machine code in a file.
    pub fn is_trusted(metadata: &fs::Metadata) -> bool {
        // SAFETY: the call has no conditions, and cannot fail.
        let user = unsafe { libc::geteuid() };
        [user, 0].contains(&metadata.uid()) && metadata.mode() & 0o022 == 0
    }

    pub fn private(builder: &mut DirBuilder) -> &mut DirBuilder {
        builder.mode(0o700)
    }
}

/// Here files take their permissions from the folder above.
#[cfg(not(unix))]
mod system {
    use super::*;

    pub fn open(path: &std::path::Path) -> io::Result<File> {
        File::open(path)
    }

    pub fn is_trusted(_: &fs::Metadata) -> bool {
        true
    }

    pub fn private(builder: &mut DirBuilder) -> &mut DirBuilder {
        builder
    }
}
