//! Counts the calls that want a client's workers, which only get in the way once each core has a call of its own.

use std::process;
use std::sync::atomic::{AtomicUsize, Ordering};

pub struct Crowd {
    calls: AtomicUsize,
    /// A forked child inherits the count, but not the calls.
    process: u32,
}

/// Counts as one call until it is dropped.
pub struct Member<'a>(&'a Crowd);

impl Crowd {
    pub fn new() -> Self {
        Self { calls: AtomicUsize::new(0), process: process::id() }
    }

    pub fn join(&self) -> Member<'_> {
        self.calls.fetch_add(1, Ordering::Relaxed);
        Member(self)
    }

    pub fn fills(&self, threads: usize) -> bool {
        self.calls.load(Ordering::Relaxed) >= threads && self.process == process::id()
    }
}

impl Drop for Member<'_> {
    fn drop(&mut self) {
        self.0.calls.fetch_sub(1, Ordering::Relaxed);
    }
}
