//! Counts the calls that want a client's workers, which only get in the way once each core has a call of its own.

use std::sync::atomic::{AtomicUsize, Ordering};

use tensorlift_support::PerProcess;

#[derive(Default)]
pub struct Crowd(PerProcess<AtomicUsize>);

/// Counts as one call until it is dropped.
pub struct Member<'a>(&'a AtomicUsize);

impl Crowd {
    pub fn join(&self) -> Member<'_> {
        let calls = self.0.get();
        calls.fetch_add(1, Ordering::Relaxed);
        Member(calls)
    }

    pub fn fills(&self, threads: usize) -> bool {
        self.0.get().load(Ordering::Relaxed) >= threads
    }
}

impl Drop for Member<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Ordering::Relaxed);
    }
}
