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

/// The axes of an array. It is NumPy's limit too, and lets a set of axes be one word.
pub const RANK: usize = 64;

/// The size of one array, in bytes. A few offsets for each axis then add up within an `i64`.
pub const ARRAY_BYTES: usize = 1 << 52;

/// The size of a program's parameters and results together, and that of its working memory, in bytes.
pub const PROGRAM_BYTES: usize = 1 << 56;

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

/// Fails unless `bytes` could be allocated now.
///
/// Rust's collections abort the process when they cannot grow. So work whose collections grow with the program, or
/// with an array, first asks here for as much as they will take.
pub(crate) fn check_memory(bytes: usize, purpose: impl Display) -> Result<()> {
    // Small programs must not pay for a mapping.
    const UNCHECKED_BYTES: usize = 4 << 20;
    let mut trial = Vec::<u8>::new();
    if bytes > UNCHECKED_BYTES && trial.try_reserve_exact(bytes).is_err() {
        return Err(exceeded(format!("cannot allocate {bytes} bytes to {purpose}")));
    }
    // The optimiser may assume that an unused allocation succeeds.
    std::hint::black_box(trial);
    Ok(())
}

/// Counts ops while they are read or made, so that too many are refused before they fill the memory.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct OpCount(usize);

impl OpCount {
    /// What an op takes in one stage's tables, and so what their next doubling adds.
    const BYTES_PER_OP: usize = 256;

    /// Memory is asked for each time that the count passes a multiple of this, with ample room for the next stride.
    const STRIDE: usize = 1 << 12;

    pub fn add(&mut self, ops: usize) -> Result<()> {
        let before = self.0;
        self.0 = before.saturating_add(ops);
        check_ops(self.0)?;
        if before / Self::STRIDE == self.0 / Self::STRIDE {
            return Ok(());
        }
        let bytes = (self.0 + 4 * Self::STRIDE) * Self::BYTES_PER_OP;
        check_memory(bytes, format_args!("hold a program of {} ops or more", self.0))
    }
}
