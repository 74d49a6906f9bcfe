//! The owner of what executables share: threads, idle memory, replicas and their feeds.

use std::fmt;
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, LazyLock};

use tensorlift_support::Pool;

use super::counters::Counters;
use super::crowd::Crowd;
use super::replicas::Replicas;
use super::timer::Timer;
use super::trace::Tracer;
use crate::cache::{CacheSize, CacheStatistics, Caches, DiskCache};
use crate::error::{Error, Result};
use crate::ir::Grid;
use crate::tensor::MemoryPool;

/// The limits of a [`Client`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ClientOptions {
    /// How many threads work on one call or compile, the caller included. By default, as many as the process's
    /// affinity mask and CPU quota allow. Results do not depend on it.
    pub threads: Option<usize>,
    /// How much memory of dropped results is kept for later calls. The default is 512 MiB.
    pub idle_memory_bytes: usize,
    /// How much is kept of compiled programs, in case one is asked for again. The default is 256 of them and 64 MiB.
    pub memory_cache: CacheSize,
    /// Where compiled programs are kept for other processes. By default, nowhere.
    pub disk_cache: Option<DiskCache>,
    /// How many copies of a program each run has, all at once. The default is 1.
    pub replicas: usize,
    /// How many partitions each replica has, for StableHLO's collectives across them. The default is 1.
    pub partitions: usize,
    /// How much each [`Feed`](crate::Feed) holds before it pushes back. The default is 1 GiB, or 4 million scalars.
    pub feed_bytes: usize,
}

impl Default for ClientOptions {
    fn default() -> Self {
        let memory_cache = CacheSize { entries: 256, bytes: 64 << 20 };
        Self {
            threads: None,
            idle_memory_bytes: 512 << 20,
            memory_cache,
            disk_cache: None,
            replicas: 1,
            partitions: 1,
            feed_bytes: 1 << 30,
        }
    }
}

impl ClientOptions {
    pub(super) fn grid(&self) -> Grid {
        Grid { replicas: self.replicas, partitions: self.partitions }
    }
}

/// Compiles computations, and owns the threads and the memory pool that its executables run on.
///
/// Clones share them, and two clients share nothing. Threads start when a program first has work for them, and end
/// when the client and all its executables are dropped.
#[derive(Clone)]
pub struct Client {
    pub(crate) threads: Arc<Pool>,
    pub(super) crowd: Arc<Crowd>,
    pub(crate) caches: Arc<Caches>,
    pub(super) memory: Arc<MemoryPool>,
    pub(super) replicas: Arc<Replicas>,
    pub(super) timer: Arc<Timer>,
    pub(super) counters: Arc<Counters>,
    pub(super) tracer: Arc<Tracer>,
    pub(super) next_run_id: Arc<AtomicU64>,
}

impl Client {
    /// A client with the default options.
    pub fn new() -> Self {
        Self::unchecked(&ClientOptions::default())
    }

    /// A client that uses this many threads, the caller included.
    pub fn with_threads(threads: usize) -> Result<Self> {
        Self::with_options(&ClientOptions { threads: Some(threads), ..ClientOptions::default() })
    }

    /// A client with these limits.
    pub fn with_options(options: &ClientOptions) -> Result<Self> {
        options.grid().check()?;
        options.threads.map_or(Ok(()), check_threads).map(|()| Self::unchecked(options))
    }

    fn unchecked(options: &ClientOptions) -> Self {
        let memory = MemoryPool::new(options.idle_memory_bytes);
        Self {
            threads: Arc::new(Pool::new(options.threads)),
            crowd: Arc::default(),
            caches: Arc::new(Caches::new(options.memory_cache, options.disk_cache.clone())),
            memory: Arc::new(memory),
            replicas: Arc::new(Replicas::new(options)),
            timer: Arc::default(),
            counters: Arc::default(),
            tracer: Arc::default(),
            next_run_id: Arc::default(),
        }
    }

    /// The client of computations that are compiled without one.
    pub(crate) fn shared() -> &'static Self {
        static SHARED: LazyLock<Client> = LazyLock::new(Client::new);
        &SHARED
    }

    /// How many threads may work on one call, the caller included.
    pub fn threads(&self) -> usize {
        self.threads.threads()
    }

    /// How often it has compiled, and how often a cache has spared it that.
    pub fn cache_statistics(&self) -> CacheStatistics {
        self.caches.statistics()
    }
}

pub(crate) fn check_threads(threads: usize) -> Result<()> {
    if (1..=Pool::MAX_THREADS).contains(&threads) {
        return Ok(());
    }
    let most = Pool::MAX_THREADS;
    Err(Error::invalid_argument(format!("the number of threads must be from 1 to {most}, but is {threads}")))
}

impl Default for Client {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Client")
            .field("threads", &self.threads())
            .field("replicas", &self.replicas())
            .finish_non_exhaustive()
    }
}
