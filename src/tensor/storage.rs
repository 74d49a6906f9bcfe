//! The bytes of a tensor: on the heap, in a mapping of their own, or in a file.
#![allow(unsafe_code)]

use std::mem::{self, MaybeUninit};
use std::ops::Range;
use std::ptr::NonNull;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Weak};

use memmap2::{Mmap, MmapMut};

use super::MemoryPool;
use super::packing::{Copies, Deferred};
use crate::error::{Error, ErrorKind, Result};

const LINE_BYTES: usize = 64;
const HUGE_PAGE_BYTES: usize = 2 << 20;
/// From here on a call's results can add up to memory that the system's allocator hands back to the kernel, and
/// faults in again.
const POOLED_BYTES: usize = 1 << 10;
const STAGGERED_BYTES: usize = 16 << 10;
/// From here on a block has a mapping of its own, in huge pages.
const MAPPED_BYTES: usize = HUGE_PAGE_BYTES / 2;

pub(crate) struct Storage {
    block: Block,
    home: Option<Weak<MemoryPool>>,
    deferred: Option<Box<Deferred>>,
    pub(super) copies: Copies,
}

impl Storage {
    #[inline]
    fn new(block: Block, home: Option<Weak<MemoryPool>>) -> Self {
        Self { block, home, deferred: None, copies: Copies::default() }
    }

    /// A part of a mapped file.
    pub(super) fn in_file(file: &Arc<Mmap>, range: Range<usize>) -> Self {
        let start = NonNull::from(&file[range.clone()]).cast();
        Self::new(Block { start, bytes: range.len(), owner: Owner::File(file.clone()) }, None)
    }

    /// Memory that is filled when it is first read.
    pub(super) fn deferring(deferred: Deferred) -> Result<Self> {
        let mut storage = Self::new(Block::new(deferred.packing.shape().bytes())?, None);
        storage.deferred = Some(Box::new(deferred));
        Ok(storage)
    }

    pub fn zeroed(bytes: usize) -> Result<Self> {
        let block = Block::new(bytes)?;
        // SAFETY: nothing else has the block yet.
        unsafe { block.zero() };
        Ok(Self::new(block, None))
    }

    /// Memory with any content, which goes back to `pool` when dropped.
    ///
    /// # Safety
    /// Every byte must be written through [`Storage::address`] before the storage is read as a slice.
    #[inline]
    pub unsafe fn uninitialized(bytes: usize, pool: &Arc<MemoryPool>) -> Result<Self> {
        if bytes < POOLED_BYTES {
            return Ok(Self::new(Block::new(bytes)?, None));
        }
        Ok(Self::new(pool.take(bytes)?, Some(Arc::downgrade(pool))))
    }

    /// The first byte. It stays where it is when the storage moves.
    pub fn address(&self) -> *mut u8 {
        self.block.address()
    }

    #[inline]
    pub fn bytes(&self) -> &[u8] {
        if let Some(deferred) = &self.deferred {
            // SAFETY: nobody in this process has read the block yet, and whoever else wants to waits here.
            deferred.once(|| unsafe {
                self.block.zero();
                deferred.fill(std::slice::from_raw_parts_mut(self.address(), self.block.bytes));
            });
        }
        // SAFETY: the block owns these bytes, and every constructor sees to it that they are initialised by now.
        unsafe { std::slice::from_raw_parts(self.block.start.as_ptr(), self.block.bytes) }
    }

    pub fn len(&self) -> usize {
        self.block.bytes
    }

    pub(super) fn deferred(&self) -> Option<&Deferred> {
        self.deferred.as_deref()
    }

    /// Whether reading it may cost a fetch from a file, or a copy. Such memory is never written.
    #[inline]
    pub fn is_lazy(&self) -> bool {
        self.deferred.is_some() || matches!(self.block.owner, Owner::File(_))
    }

    /// Lets the system take back the pages of a file. They are fetched again if they are read again.
    pub(super) fn release_pages(&self) {
        #[cfg(unix)]
        if let Owner::File(file) = &self.block.owner {
            let offset = self.address().addr() - file.as_ptr().addr();
            // SAFETY: the mapping is never written, so its content stays the file's. The advice may be refused.
            let _ = unsafe { file.unchecked_advise_range(memmap2::UncheckedAdvice::DontNeed, offset, self.len()) };
        }
    }

    pub fn bytes_mut(&mut self) -> &mut [u8] {
        assert!(!self.is_lazy(), "weights are never written");
        // SAFETY: as in `bytes`.
        unsafe { std::slice::from_raw_parts_mut(self.address(), self.block.bytes) }
    }
}

impl Drop for Storage {
    fn drop(&mut self) {
        if let Some(pool) = self.home.as_ref().and_then(Weak::upgrade) {
            let empty = Block { start: NonNull::dangling(), bytes: 0, owner: Owner::Heap(Vec::new()) };
            pool.give(mem::replace(&mut self.block, empty));
        }
    }
}

// Invariant: `start` is aligned to a cache line unless it is in a file, and `bytes` bytes from there lie within `owner`.
pub(super) struct Block {
    start: NonNull<u8>,
    bytes: usize,
    owner: Owner,
}

enum Owner {
    Heap(Vec<MaybeUninit<u8>>),
    Mapping(MmapMut),
    File(Arc<Mmap>),
}

// SAFETY: a block owns its bytes, as a `Vec` does.
unsafe impl Send for Block {}
// SAFETY: likewise.
unsafe impl Sync for Block {}

impl Block {
    #[inline]
    pub fn new(bytes: usize) -> Result<Self> {
        let exhausted = || Error::new(ErrorKind::ResourceExhausted, format!("cannot allocate {bytes} bytes"));
        let (mut owner, alignment, offset) = if bytes < MAPPED_BYTES {
            // Aligning by hand keeps the allocation on the allocator's fast path.
            let offset = if bytes < STAGGERED_BYTES { 0 } else { stagger(4 * LINE_BYTES) };
            let mut heap = Vec::new();
            heap.try_reserve_exact(LINE_BYTES + offset + bytes).map_err(|_| exhausted())?;
            (Owner::Heap(heap), LINE_BYTES, offset)
        } else {
            let offset = stagger(4096 + 4 * LINE_BYTES);
            (Owner::Mapping(map(bytes.saturating_add(offset)).ok_or_else(exhausted)?), HUGE_PAGE_BYTES, offset)
        };
        let base = match &mut owner {
            Owner::Heap(heap) => heap.as_mut_ptr().cast(),
            Owner::Mapping(mapping) => mapping.as_mut_ptr(),
            Owner::File(_) => unreachable!("a new block is in no file"),
        };
        let start = base.map_addr(|address| address.next_multiple_of(alignment) + offset);
        Ok(Self { start: NonNull::new(start).ok_or_else(exhausted)?, bytes, owner })
    }

    pub fn address(&self) -> *mut u8 {
        self.start.as_ptr()
    }

    pub fn len(&self) -> usize {
        self.bytes
    }

    /// Makes zero each byte that has not been written, and maybe the others. A mapping starts that way.
    ///
    /// # Safety
    /// Nothing else uses the block meanwhile.
    unsafe fn zero(&self) {
        if matches!(self.owner, Owner::Heap(_)) {
            // SAFETY: the block has this many bytes.
            unsafe { self.start.write_bytes(0, self.bytes) };
        }
    }
}

/// Zeroed memory with room for `bytes` after its first huge page boundary.
fn map(bytes: usize) -> Option<MmapMut> {
    let mapping = MmapMut::map_anon(bytes.checked_add(2 * HUGE_PAGE_BYTES)?).ok()?;
    #[cfg(target_os = "linux")]
    {
        // A last huge page that would be less than half used is left to small ones. The advice may be refused.
        let advised = (bytes + HUGE_PAGE_BYTES / 2) / HUGE_PAGE_BYTES * HUGE_PAGE_BYTES;
        let skipped = mapping.as_ptr().addr().wrapping_neg() % HUGE_PAGE_BYTES;
        let _ = mapping.advise_range(memmap2::Advice::HugePage, skipped, advised);
    }
    Some(mapping)
}

/// An offset that differs from one block to the next. Arrays that a loop walks together would otherwise compete for
/// the same cache sets, and their loads would wait for stores that merely agree in the low 12 bits of the address.
fn stagger(step: usize) -> usize {
    static BLOCKS: AtomicUsize = AtomicUsize::new(0);
    BLOCKS.fetch_add(5, Ordering::Relaxed) % 16 * step
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn storage_of_every_size_is_aligned_and_zeroed() {
        for bytes in [0, 1, 100, POOLED_BYTES, MAPPED_BYTES - 1, MAPPED_BYTES, 2 * HUGE_PAGE_BYTES + 3] {
            for _ in 0..2 {
                let mut storage = Storage::zeroed(bytes).unwrap();
                assert_eq!(storage.address().addr() % LINE_BYTES, 0);
                assert!(storage.bytes() == vec![0; bytes]);
                storage.bytes_mut().fill(0xff);
            }
        }
    }

    #[test]
    fn dropped_storage_goes_back_to_its_pool() {
        let pool = Arc::new(MemoryPool::new(POOLED_BYTES));
        // SAFETY: the storage is never read.
        let address = unsafe { Storage::uninitialized(POOLED_BYTES, &pool) }.unwrap().address();
        let _takes_what_the_allocator_got_back = Block::new(POOLED_BYTES).unwrap();
        assert_eq!(pool.take(POOLED_BYTES).unwrap().address(), address);
    }

    #[test]
    fn an_impossible_size_is_an_error() {
        for bytes in [1 << 60, usize::MAX] {
            assert_eq!(Storage::zeroed(bytes).err().map(|error| error.kind()), Some(ErrorKind::ResourceExhausted));
        }
    }
}
