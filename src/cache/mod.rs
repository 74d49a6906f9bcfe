//! Keeps compiled programs: in memory, in a folder, and in saved executables. Compiles nothing itself.

mod compiled;
mod container;
mod disk;
mod key;
mod memory;
pub(crate) mod portable;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

pub(crate) use self::compiled::Compiled;
pub(crate) use self::container::{Reader, Writer, is_container};
pub use self::disk::DiskCache;
pub(crate) use self::key::{CodeOptions, Key, Source, code_key};
pub(crate) use self::memory::MemoryCache;
use crate::codegen::Machine;
use crate::error::Result;

/// An amount of cached programs: what a cache holds, or the most that it may.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct CacheSize {
    /// How many programs.
    pub entries: usize,
    /// Their code and their constants.
    pub bytes: u64,
}

impl CacheSize {
    /// As a limit, it turns a cache off.
    pub const ZERO: Self = Self { entries: 0, bytes: 0 };

    fn of(sizes: impl Iterator<Item = u64>) -> Self {
        sizes.fold(Self::ZERO, |sum, bytes| Self { entries: sum.entries + 1, bytes: sum.bytes.saturating_add(bytes) })
    }

    fn exceeds(self, limit: Self) -> bool {
        self.entries > limit.entries || self.bytes > limit.bytes
    }
}

/// Where a client's native code has come from so far.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct CacheStatistics {
    /// How often the compiler ran.
    pub compiles: u64,
    /// How often the memory cache had the code, or another thread was already getting it.
    pub memory_hits: u64,
    /// How often the disk cache had it.
    pub disk_hits: u64,
    /// How often the code in a saved executable suited this build and this processor.
    pub saved_hits: u64,
    /// What the memory cache holds now.
    pub memory: CacheSize,
}

/// A client's caches.
pub(crate) struct Caches {
    memory: MemoryCache<Key, Arc<Compiled>>,
    disk: Option<DiskCache>,
    compiles: AtomicU64,
    memory_hits: AtomicU64,
    disk_hits: AtomicU64,
    saved_hits: AtomicU64,
}

impl Caches {
    pub fn new(memory_limit: CacheSize, disk: Option<DiskCache>) -> Self {
        let [compiles, memory_hits, disk_hits, saved_hits] = [0; 4].map(AtomicU64::new);
        Self { memory: MemoryCache::new(memory_limit), disk, compiles, memory_hits, disk_hits, saved_hits }
    }

    /// Looks in memory, in the saved executable that the program came from, and on disk, and only then compiles.
    pub fn get(
        &self,
        key: Key,
        machine: &Machine,
        saved: Option<&Reader<'_>>,
        compile: impl FnOnce() -> Result<Compiled>,
    ) -> Result<Arc<Compiled>> {
        let (compiled, is_hit) = self.memory.get_or_make(key, |key| {
            let saved = saved.and_then(|saved| Compiled::read(saved, &code_key(machine, &key.options, None)));
            let compiled = match saved {
                Some(compiled) => counted(&self.saved_hits, compiled),
                None => self.through_disk(key, machine, || counted(&self.compiles, compile()))?,
            };
            let bytes = key.source.bytes_kept_with(&compiled);
            Ok((Arc::new(compiled), bytes))
        })?;
        Ok(if is_hit { counted(&self.memory_hits, compiled) } else { compiled })
    }

    fn through_disk(
        &self,
        key: &Key,
        machine: &Machine,
        compile: impl FnOnce() -> Result<Compiled>,
    ) -> Result<Compiled> {
        let Some(disk) = self.disk.as_ref().filter(|_| !key.source.has_weights()) else { return compile() };
        let name = code_key(machine, &key.options, Some(&key.source));
        if let Some(mut compiled) = disk.read(&name).and_then(|bytes| Compiled::read(&Reader::new(&bytes).ok()?, &name))
        {
            // The same text may have had another name when it was compiled.
            if let Source::Text { file, .. } = &key.source {
                compiled.origins_mut().for_each(|origin| origin.file.clone_from(file));
            }
            return Ok(counted(&self.disk_hits, compiled));
        }
        let (compiled, mut entry) = (compile()?, Writer::default());
        compiled.write(&mut entry, &name);
        if let Err(error) = disk.write(&name, entry.bytes(), |file| entry.write_to(file)) {
            tracing::warn!("cannot add to the cache in {}: {error}", disk.folder.display());
        }
        Ok(compiled)
    }

    pub fn statistics(&self) -> CacheStatistics {
        let [compiles, memory_hits, disk_hits, saved_hits] =
            [&self.compiles, &self.memory_hits, &self.disk_hits, &self.saved_hits]
                .map(|counter| counter.load(Ordering::Relaxed));
        CacheStatistics { compiles, memory_hits, disk_hits, saved_hits, memory: self.memory.size() }
    }
}

fn counted<T>(counter: &AtomicU64, value: T) -> T {
    counter.fetch_add(1, Ordering::Relaxed);
    value
}
