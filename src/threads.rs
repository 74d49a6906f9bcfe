//! Starts threads, and locks what they share.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;

use crate::error::{Error, ErrorKind, Result};

/// As much as a main thread has, for whatever runs programs and host functions.
pub const STACK_BYTES: usize = 8 << 20;

/// Starts a named thread.
pub fn spawn(name: String, work: impl FnOnce() + Send + 'static) -> Result<thread::JoinHandle<()>> {
    builder(name).spawn(work).map_err(refused)
}

/// [`spawn`], within a scope.
pub fn spawn_in<'scope, R: Send + 'scope>(
    scope: &'scope thread::Scope<'scope, '_>,
    name: String,
    work: impl FnOnce() -> R + Send + 'scope,
) -> Result<thread::ScopedJoinHandle<'scope, R>> {
    builder(name).spawn_scoped(scope, work).map_err(refused)
}

fn builder(name: String) -> thread::Builder {
    thread::Builder::new().name(name).stack_size(STACK_BYTES)
}

fn refused(error: std::io::Error) -> Error {
    Error::new(ErrorKind::ResourceExhausted, format!("cannot start a thread: {error}"))
}

/// Locks state that is consistent between any two statements, so that a panic elsewhere does not spoil it.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
