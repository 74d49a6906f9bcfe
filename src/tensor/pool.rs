//! A bounded pool through which large blocks of memory are used again.

use std::collections::VecDeque;
use std::process;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, MutexGuard};

use super::storage::Block;
use crate::error::Result;

/// Freed blocks, kept so that a repeated call finds its memory already faulted in.
pub(crate) struct MemoryPool {
    limit_bytes: AtomicUsize,
    process: u32,
    idle: Mutex<Idle>,
}

#[derive(Default)]
struct Idle {
    /// Oldest first.
    blocks: VecDeque<Block>,
    bytes: usize,
}

impl Default for MemoryPool {
    fn default() -> Self {
        Self::new(0)
    }
}

impl MemoryPool {
    /// Bounds the search for a block.
    const MAX_BLOCKS: usize = 1024;

    pub fn new(limit_bytes: usize) -> Self {
        Self { limit_bytes: limit_bytes.into(), process: process::id(), idle: Mutex::default() }
    }

    pub fn limit_bytes(&self) -> usize {
        self.limit_bytes.load(Ordering::Relaxed)
    }

    pub fn raise_limit(&self, bytes: usize) {
        self.limit_bytes.fetch_max(bytes, Ordering::Relaxed);
    }

    /// Replicas ask for their results at the same instant, and fresh pages cost far more than the wait. A forked child
    /// never waits, because the lock may have stayed with a thread of its parent.
    fn lock(&self) -> Option<MutexGuard<'_, Idle>> {
        self.idle.try_lock().ok().or_else(|| (self.process == process::id()).then(|| self.idle.lock().ok())?)
    }

    pub(super) fn take(&self, bytes: usize) -> Result<Block> {
        let reused = self.lock().and_then(|mut idle| {
            let position = idle.blocks.iter().rposition(|block| block.len() == bytes)?;
            idle.bytes -= bytes;
            idle.blocks.remove(position)
        });
        reused.map_or_else(|| Block::new(bytes), Ok)
    }

    pub(super) fn give(&self, block: Block) {
        let Some(mut idle) = self.lock().filter(|_| block.len() <= self.limit_bytes()) else { return };
        idle.bytes += block.len();
        idle.blocks.push_back(block);
        let mut evicted = Vec::new();
        while (idle.bytes > self.limit_bytes() || idle.blocks.len() > Self::MAX_BLOCKS)
            && let Some(oldest) = idle.blocks.pop_front()
        {
            idle.bytes -= oldest.len();
            evicted.push(oldest);
        }
        // Unmapping takes a while, and nobody need wait for it.
        drop(idle);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MEBIBYTE: usize = 1 << 20;

    /// Takes a block and gives it back.
    fn address_from(pool: &MemoryPool, bytes: usize) -> *mut u8 {
        let block = pool.take(bytes).unwrap();
        let address = block.address();
        pool.give(block);
        address
    }

    #[test]
    fn a_thread_that_finds_the_pool_in_use_still_gets_its_block() {
        let pool = MemoryPool::new(MEBIBYTE);
        let (address, held) = (address_from(&pool, MEBIBYTE).addr(), pool.lock());
        std::thread::scope(|scope| {
            let taker = scope.spawn(|| address_from(&pool, MEBIBYTE).addr());
            std::thread::sleep(std::time::Duration::from_millis(20));
            drop(held);
            assert_eq!(taker.join().unwrap(), address);
        });
    }

    #[test]
    fn the_pool_reuses_blocks_and_evicts_the_oldest_at_its_limit() {
        let pool = MemoryPool::new(5 * MEBIBYTE);
        let kept = || pool.idle.lock().unwrap().blocks.iter().map(|block| block.len() / MEBIBYTE).collect::<Vec<_>>();
        assert_eq!(address_from(&pool, MEBIBYTE), address_from(&pool, MEBIBYTE));
        for (size, expected) in [(2, [1, 2]), (3, [2, 3]), (6, [2, 3])] {
            address_from(&pool, size * MEBIBYTE);
            assert_eq!(kept(), expected);
        }
    }
}
