//! How large a program may be. Past a limit, the error is of the kind [`ErrorKind::ResourceExhausted`].

use std::fmt::Display;

use crate::error::{Error, ErrorKind, Result};

/// The size of StableHLO text, in bytes. Its lines and columns then fit a `u32`.
pub const TEXT_BYTES: usize = u32::MAX as usize - 1;

/// How deeply regions and calls may nest, counting the entry; and, apart from those, tuples. Every stage recurses
/// this far, and no further.
pub const DEPTH: usize = 100;

/// The ops of a program, both as it is written and once each call is replaced by its function.
pub const OPS: usize = 1 << 22;

/// The elements of a tuple, with those of the tuples inside it.
pub const TUPLE_ELEMENTS: usize = 1 << 20;

/// The elements of tuples in StableHLO text, counted each time that an op or a region takes or gives one whole.
pub const TUPLE_USES: usize = 1 << 24;

/// The entries of a list of numbers or names in an attribute. The longest in use has two for each process.
pub const LIST_ENTRIES: usize = 4 * PROCESSES;

/// The axes of an array. It is NumPy's limit too, and lets a set of axes be one word.
pub const RANK: usize = 64;

/// The size of one array, in bytes. A few offsets for each axis then add up within an `i64`.
pub const ARRAY_BYTES: usize = 1 << 52;

/// The size of a program's parameters and results together, and that of its working memory, in bytes.
pub const PROGRAM_BYTES: usize = 1 << 56;

/// The elements of an array that is stored only because reading it will be faster, and not to save computing it.
pub(crate) const OPTIONAL_ELEMENTS: usize = 1 << 23;

/// The processes that run one program: its replicas times its partitions.
pub const PROCESSES: usize = 4096;

pub(crate) fn exceeded(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::ResourceExhausted, message)
}

pub(crate) fn check_text(bytes: u64) -> Result<()> {
    if bytes > TEXT_BYTES as u64 {
        return Err(exceeded(format!("the text has {bytes} bytes, but the limit is {TEXT_BYTES}")));
    }
    Ok(())
}

/// `what` is plural.
pub(crate) fn check_depth(what: &str, depth: usize) -> Result<()> {
    if depth > DEPTH {
        return Err(exceeded(format!("{what} nest more than {DEPTH} deep")));
    }
    Ok(())
}

pub(crate) fn check_ops(count: usize) -> Result<()> {
    if count > OPS {
        return Err(exceeded(format!("the program has more than {OPS} ops, counting a function's at each call")));
    }
    Ok(())
}

pub(crate) fn check_tuple(elements: usize) -> Result<()> {
    if elements > TUPLE_ELEMENTS {
        return Err(exceeded(format!("a tuple has more than {TUPLE_ELEMENTS} elements")));
    }
    Ok(())
}

/// Collects a list, unless it has more than [`LIST_ENTRIES`].
pub(crate) fn short_list<T, List: FromIterator<T>>(
    name: &str,
    entries: impl Iterator<Item = Result<T>>,
) -> Result<List> {
    let too_long = || Err(exceeded(format!("`{name}` has more than {LIST_ENTRIES} entries")));
    entries.enumerate().map(|(number, entry)| if number < LIST_ENTRIES { entry } else { too_long() }).collect()
}

/// Fails unless `bytes` could be allocated now, with some memory to spare.
///
/// Rust's collections abort the process when they cannot grow. So work whose collections grow with the program, or
/// with an array, first asks here for as much as they will take.
pub(crate) fn check_memory(bytes: usize, purpose: impl Display) -> Result<()> {
    // For what the estimate leaves out. It also keeps the trial above the sizes from which glibc tunes its allocator.
    const SPARE_BYTES: usize = 32 << 20;
    let mut trial = Vec::<u8>::new();
    if bytes >= UNCHECKED_BYTES && trial.try_reserve_exact(bytes.saturating_add(SPARE_BYTES)).is_err() {
        return Err(exceeded(format!("cannot allocate {bytes} bytes to {purpose}")));
    }
    // The optimiser may assume that an unused allocation succeeds.
    std::hint::black_box(trial);
    Ok(())
}

/// Small programs must not pay for a mapping.
const UNCHECKED_BYTES: usize = 1 << 20;

/// The size of tables that grow by small steps. As much again must stay free, because a full table doubles.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Growth(usize);

impl Growth {
    /// What an op takes in one stage's tables.
    const BYTES_PER_OP: usize = 256;

    /// What an operand, a result, a type, an attribute or a name takes.
    const BYTES_PER_ENTRY: usize = 64;

    pub fn add_bytes(&mut self, bytes: usize) -> Result<()> {
        let before = self.0;
        self.0 = before.saturating_add(bytes);
        if before / UNCHECKED_BYTES == self.0 / UNCHECKED_BYTES {
            return Ok(());
        }
        check_memory(self.0, "hold more of the program")
    }

    pub fn add_ops(&mut self, ops: usize) -> Result<()> {
        self.add_bytes(ops.saturating_mul(Self::BYTES_PER_OP))
    }

    pub fn add_entries(&mut self, entries: usize) -> Result<()> {
        self.add_bytes(entries.saturating_mul(Self::BYTES_PER_ENTRY))
    }
}

/// Counts ops while they are read or made, so that too many are refused before they fill the memory.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct OpCount {
    count: usize,
    pub growth: Growth,
}

impl OpCount {
    pub fn add(&mut self, ops: usize) -> Result<()> {
        self.count = self.count.saturating_add(ops);
        check_ops(self.count)?;
        self.growth.add_ops(ops)
    }
}
