//! A bounded cache that forgets what was used longest ago, and makes each value once however many threads ask.

use std::collections::VecDeque;
use std::hash::{BuildHasher, Hash};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};

use rustc_hash::FxBuildHasher;
use tensorlift_support::PerProcess;

use super::CacheSize;
use crate::error::Result;
use crate::threads::lock;

pub struct MemoryCache<K, V> {
    limit: CacheSize,
    /// The most recently used is last.
    slots: PerProcess<Mutex<Slots<K, V>>>,
}

type Slots<K, V> = VecDeque<(u64, Arc<Slot<K, V>>)>;

struct Slot<K, V> {
    key: K,
    /// The value and its size in bytes. It is empty while a thread is making them.
    made: OnceLock<Result<(V, u64)>>,
}

impl<K, V> Slot<K, V> {
    fn bytes(&self) -> Option<u64> {
        self.made.get()?.as_ref().ok().map(|&(_, bytes)| bytes)
    }
}

impl<K: Hash + Eq, V: Clone> MemoryCache<K, V> {
    pub fn new(limit: CacheSize) -> Self {
        Self { limit, slots: PerProcess::new() }
    }

    /// Gives the value, and whether `make` was spared. An error goes to those who are waiting, and is not kept.
    pub fn get_or_make(&self, key: K, make: impl FnOnce(&K) -> Result<(V, u64)>) -> Result<(V, bool)> {
        let hash = FxBuildHasher.hash_one(&key);
        let mut slots = self.lock();
        let position = slots.iter().rposition(|(other, slot)| *other == hash && slot.key == key);
        let found = position.and_then(|position| slots.remove(position));
        let slot = found.map_or_else(|| Arc::new(Slot { key, made: OnceLock::new() }), |(_, slot)| slot);
        slots.push_back((hash, slot.clone()));
        drop(slots);

        let mut is_hit = true;
        let made = slot.made.get_or_init(|| {
            is_hit = false;
            make(&slot.key)
        });
        if !is_hit {
            self.trim();
        }
        made.clone().map(|(value, _)| (value, is_hit))
    }

    pub fn size(&self) -> CacheSize {
        CacheSize::of(self.lock().iter().filter_map(|(_, slot)| slot.bytes()))
    }

    fn trim(&self) {
        let mut slots = self.lock();
        let (mut kept, mut evicted) = (CacheSize::ZERO, Vec::new());
        for position in (0..slots.len()).rev() {
            let slot = &slots[position].1;
            let with_it = slot.bytes().map(|bytes| CacheSize { entries: kept.entries + 1, bytes: kept.bytes + bytes });
            match with_it {
                Some(size) if !size.exceeds(self.limit) => kept = size,
                // An empty slot that no thread holds was left by a panic.
                None if slot.made.get().is_none() && Arc::strong_count(slot) > 1 => {}
                _ => evicted.extend(slots.remove(position)),
            }
        }
        // Freeing a large program takes a while, and nobody need wait for it.
        drop(slots);
    }

    fn lock(&self) -> MutexGuard<'_, Slots<K, V>> {
        lock(self.slots.get())
    }
}
