//! State that each process has its own of.
//!
//! The child of a fork has none of its parent's other threads, so it must never wait for their locks or their work, and
//! what they were changing is half changed.
#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicPtr, AtomicU32};
use std::sync::{OnceLock, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};
use std::{ptr, thread};

/// A value that is made at its first use in each process. A forked child never drops its parent's.
pub struct PerProcess<T> {
    /// Null, or a box that lives as long as this does.
    latest: AtomicPtr<Made<T>>,
    /// The latest [`generation`] in which a thread has set out to make the value.
    claim: AtomicU32,
    threading: PhantomData<OnceLock<T>>,
}

struct Made<T> {
    generation: u32,
    value: T,
}

impl<T> PerProcess<T> {
    /// One with no value yet.
    pub const fn new() -> Self {
        Self { latest: AtomicPtr::new(ptr::null_mut()), claim: AtomicU32::new(0), threading: PhantomData }
    }

    /// This process's value. `make` is shown the one that was inherited, and must neither panic nor wait for that.
    #[inline]
    pub fn get_or_init(&self, make: impl FnOnce(Option<&T>) -> T) -> &T {
        let now = generation();
        self.of(now).unwrap_or_else(|| self.init(now, make))
    }

    /// This process's value, which starts as the default.
    #[inline]
    pub fn get(&self) -> &T
    where
        T: Default,
    {
        self.get_or_init(|_| T::default())
    }

    #[cold]
    fn init(&self, generation: u32, make: impl FnOnce(Option<&T>) -> T) -> &T {
        if self.claim.swap(generation, Relaxed) != generation {
            let value = make(self.latest().map(|inherited| &inherited.value));
            self.latest.store(Box::into_raw(Box::new(Made { generation, value })), Release);
        }
        loop {
            match self.of(generation) {
                Some(value) => return value,
                None => thread::yield_now(),
            }
        }
    }

    #[inline]
    fn of(&self, generation: u32) -> Option<&T> {
        self.latest().filter(|made| made.generation == generation).map(|made| &made.value)
    }

    #[inline]
    fn latest(&self) -> Option<&Made<T>> {
        // SAFETY: a box that is replaced is leaked, and the last is freed only with `self`.
        unsafe { self.latest.load(Acquire).as_ref() }
    }
}

impl<T> Default for PerProcess<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T> Drop for PerProcess<T> {
    fn drop(&mut self) {
        if self.latest().is_some_and(|made| made.generation == generation()) {
            // SAFETY: it came from a box, and every reference to it borrowed `self`.
            drop(unsafe { Box::from_raw(*self.latest.get_mut()) });
        }
    }
}

/// A value under a lock. A forked child starts with a copy of it, or with the default if it was being changed.
#[derive(Default)]
pub struct Inherited<T>(PerProcess<RwLock<T>>);

impl<T: Clone + Default> Inherited<T> {
    /// One that holds the default.
    pub const fn new() -> Self {
        Self(PerProcess::new())
    }

    /// Waits for this process's writers.
    pub fn read(&self) -> RwLockReadGuard<'_, T> {
        self.lock().read().unwrap_or_else(PoisonError::into_inner)
    }

    /// Waits for this process's readers and writers.
    pub fn write(&self) -> RwLockWriteGuard<'_, T> {
        self.lock().write().unwrap_or_else(PoisonError::into_inner)
    }

    fn lock(&self) -> &RwLock<T> {
        let copy = |parent: &RwLock<T>| Some(parent.try_read().ok()?.clone());
        self.0.get_or_init(|parent| parent.and_then(copy).unwrap_or_default().into())
    }
}

static GENERATION: AtomicU32 = AtomicU32::new(0);

/// A number that is never 0, and differs between a process and its forked child. Unlike an id, it takes no system call.
#[inline]
fn generation() -> u32 {
    match GENERATION.load(Acquire) {
        0 => first_generation(),
        known => known,
    }
}

#[cold]
fn first_generation() -> u32 {
    #[cfg(unix)]
    {
        extern "C" fn advance() {
            GENERATION.fetch_add(1, Relaxed);
        }
        // Threads that race here register it twice, which does no harm, where a lock could be held across a fork.
        // SAFETY: the handler touches only an atomic, which is allowed in the child of a fork.
        unsafe { libc::pthread_atfork(None, None, Some(advance)) };
    }
    GENERATION.fetch_max(1, Release).max(1)
}
