//! A bounded pool through which large blocks of memory are used again.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, MutexGuard};

use tensorlift_support::PerProcess;

use super::storage::Block;
use crate::error::Result;
use crate::threads::lock;

/// Freed blocks, kept so that a repeated call finds its memory already faulted in.
pub(crate) struct MemoryPool {
    limit_bytes: AtomicUsize,
    idle: PerProcess<Mutex<Idle>>,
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
        Self { limit_bytes: limit_bytes.into(), idle: PerProcess::new() }
    }

    pub fn limit_bytes(&self) -> usize {
        self.limit_bytes.load(Ordering::Relaxed)
    }

    pub fn raise_limit(&self, bytes: usize) {
        self.limit_bytes.fetch_max(bytes, Ordering::Relaxed);
    }

    /// Replicas ask for their results at the same instant, and fresh pages cost far more than the wait.
    fn lock(&self) -> MutexGuard<'_, Idle> {
        lock(self.idle.get())
    }

    pub(super) fn take(&self, bytes: usize) -> Result<Block> {
        let mut idle = self.lock();
        let position = idle.blocks.iter().rposition(|block| block.len() == bytes);
        let reused = position.and_then(|position| idle.blocks.remove(position)).inspect(|_| idle.bytes -= bytes);
        drop(idle);
        reused.map_or_else(|| Block::new(bytes), Ok)
    }

    pub(super) fn give(&self, block: Block) {
        if block.len() > self.limit_bytes() {
            return;
        }
        let mut idle = self.lock();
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
        let kept = || pool.lock().blocks.iter().map(|block| block.len() / MEBIBYTE).collect::<Vec<_>>();
        assert_eq!(address_from(&pool, MEBIBYTE), address_from(&pool, MEBIBYTE));
        for (size, expected) in [(2, [1, 2]), (3, [2, 3]), (6, [2, 3])] {
            address_from(&pool, size * MEBIBYTE);
            assert_eq!(kept(), expected);
        }
    }
}
