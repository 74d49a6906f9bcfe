//! Hands out and takes back ranges of one block of memory, which grows as it must.

use std::collections::{BTreeMap, BTreeSet};

use crate::limits::PROGRAM_BYTES;

/// The first gap that fits is best, since it is likely still in the cache. Past this many, the search goes by size.
const SCANNED_GAPS: usize = 64;

#[derive(Default)]
pub struct Arena {
    /// The size of each gap, by its offset.
    gaps: BTreeMap<usize, usize>,
    /// The size and the offset of each gap.
    by_size: BTreeSet<(usize, usize)>,
    pub bytes: usize,
}

impl Arena {
    /// Returns the offset, unless the arena would be too large.
    pub fn allocate(&mut self, bytes: usize) -> Option<usize> {
        let first = self.gaps.iter().take(SCANNED_GAPS).find(|&(_, &size)| size >= bytes).map(|(&offset, _)| offset);
        let smallest = || self.by_size.range((bytes, 0)..).next().map(|&(_, offset)| offset);
        let offset = first.or_else(smallest).unwrap_or_else(|| self.start_of_gap_before(self.bytes));
        let size = self.remove_gap(offset);
        if size > bytes {
            self.add_gap(offset + bytes, size - bytes);
        }
        self.bytes = self.bytes.max(offset.checked_add(bytes).filter(|&end| end <= PROGRAM_BYTES)?);
        Some(offset)
    }

    pub fn free(&mut self, offset: usize, bytes: usize) {
        let start = self.start_of_gap_before(offset);
        let size = self.remove_gap(start) + bytes + self.remove_gap(offset + bytes);
        self.add_gap(start, size);
    }

    /// It is `end` itself if no gap ends there.
    fn start_of_gap_before(&self, end: usize) -> usize {
        let before = self.gaps.range(..end).next_back();
        before.filter(|&(offset, size)| offset + size == end).map_or(end, |(&offset, _)| offset)
    }

    fn add_gap(&mut self, offset: usize, size: usize) {
        self.gaps.insert(offset, size);
        self.by_size.insert((size, offset));
    }

    /// Returns the gap's size, which is 0 if none starts there.
    fn remove_gap(&mut self, offset: usize) -> usize {
        let size = self.gaps.remove(&offset).unwrap_or(0);
        self.by_size.remove(&(size, offset));
        size
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_gap_is_found_behind_any_number_of_smaller_ones() {
        let mut arena = Arena::default();
        let small: Vec<_> = (0..4 * SCANNED_GAPS).map(|_| arena.allocate(1).unwrap()).collect();
        let [large, last] = [10, 1].map(|bytes| arena.allocate(bytes).unwrap());
        small[..small.len() - 1].iter().step_by(2).for_each(|&offset| arena.free(offset, 1));
        arena.free(large, 10);
        assert_eq!([4, 6, 1].map(|bytes| arena.allocate(bytes).unwrap()), [large, large + 4, 0]);

        arena.free(last, 1);
        assert_eq!((arena.allocate(3), arena.bytes), (Some(last), last + 3));
    }
}
