//! State that threads on different cores change often, with no cache line in common.

use std::sync::atomic::{AtomicUsize, Ordering};

const STRIPES: usize = 32;

/// One value for each of several groups of threads. Threads that start one after another are in different groups.
#[derive(Default)]
pub struct Striped<T>([Stripe<T>; STRIPES]);

/// Processors fetch cache lines in pairs.
#[derive(Default)]
#[repr(align(128))]
struct Stripe<T>(T);

impl<T> Striped<T> {
    /// The calling thread's value, which some other threads have too.
    pub fn own(&self) -> &T {
        &self.0[thread_number() % STRIPES].0
    }

    pub fn first(&self) -> &T {
        &self.0[0].0
    }

    pub fn iter(&self) -> impl Iterator<Item = &T> {
        self.0.iter().map(|stripe| &stripe.0)
    }
}

/// A number that no other thread has.
pub fn thread_number() -> usize {
    static THREADS: AtomicUsize = AtomicUsize::new(0);
    thread_local! {
        static NUMBER: usize = THREADS.fetch_add(1, Ordering::Relaxed);
    }
    NUMBER.with(|&number| number)
}
