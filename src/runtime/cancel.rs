//! Stops runs from outside: the token that loops poll, and the waits that it interrupts.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, OnceLock, PoisonError, Weak};
use std::time::Instant;
use std::{fmt, process};

use tensorlift_support::Inherited;

use crate::error::{Error, ErrorKind, Result};
use crate::threads::lock;

/// Stops the runs that were given it, at the next turn of a `while` or in a wait for a feed or a collective.
///
/// Clones are one token. Cancelling is permanent, and does not wait for the runs to end.
#[derive(Clone, Default)]
pub struct CancelToken(Arc<Node>);

#[derive(Default)]
struct Node {
    /// Not zero once `reason` is set. Generated code reads it.
    flag: AtomicU32,
    reason: OnceLock<Error>,
    listeners: Inherited<BTreeMap<u64, Weak<dyn Listener>>>,
    next_key: AtomicU64,
    parent: OnceLock<Subscription>,
}

/// What is told of a cancellation. No lock of the token is held meanwhile.
pub(crate) trait Listener: Send + Sync {
    fn cancelled(&self, reason: &Error);
}

/// Keeps a listener on a token's list until it is dropped.
pub(crate) struct Subscription {
    token: CancelToken,
    key: u64,
}

impl CancelToken {
    /// A token that is not cancelled.
    pub fn new() -> Self {
        Self::default()
    }

    /// A token that is cancelled when this one is, and that can also be cancelled alone.
    pub fn child(&self) -> Self {
        let child = Self::new();
        child.0.parent.get_or_init(|| self.subscribe(&child.0));
        child
    }

    /// Makes the runs end with an [`ErrorKind::Cancelled`].
    pub fn cancel(&self) {
        self.cancel_with(&Error::new(ErrorKind::Cancelled, "the run was cancelled"));
    }

    /// Whether it was cancelled.
    pub fn is_cancelled(&self) -> bool {
        self.0.reason.get().is_some()
    }

    /// Makes the runs end with this error. The first reason stays.
    pub(crate) fn cancel_with(&self, reason: &Error) {
        self.0.cancelled(reason);
    }

    /// The reason, if it was cancelled.
    #[inline]
    pub(crate) fn check(&self) -> Result<()> {
        self.0.reason.get().map_or(Ok(()), |reason| Err(reason.clone()))
    }

    /// Why generated code found the flag set.
    pub(super) fn reason(&self) -> Error {
        self.0.reason.wait().clone()
    }

    pub(super) fn flag(&self) -> &AtomicU32 {
        &self.0.flag
    }

    /// Tells the listener when the token is cancelled, or at once if it has been. It may be told twice.
    pub(crate) fn subscribe(&self, listener: &Arc<impl Listener + 'static>) -> Subscription {
        let key = self.0.next_key.fetch_add(1, Ordering::Relaxed);
        self.0.listeners.write().insert(key, Arc::downgrade(listener) as _);
        if let Some(reason) = self.0.reason.get() {
            listener.cancelled(reason);
        }
        Subscription { token: self.clone(), key }
    }
}

impl Listener for Node {
    fn cancelled(&self, reason: &Error) {
        if self.reason.set(reason.clone()).is_ok() {
            self.flag.store(1, Ordering::Release);
            let listeners = std::mem::take(&mut *self.listeners.write());
            listeners.values().filter_map(Weak::upgrade).for_each(|listener| listener.cancelled(reason));
        }
    }
}

impl Drop for Subscription {
    fn drop(&mut self) {
        self.token.0.listeners.write().remove(&self.key);
    }
}

impl fmt::Debug for CancelToken {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CancelToken").field("cancelled", &self.is_cancelled()).finish()
    }
}

/// State that threads wait on, and that a token can wake them from.
#[derive(Default)]
pub(crate) struct Monitor<T> {
    state: Mutex<T>,
    changed: Condvar,
}

impl<T> Monitor<T> {
    pub fn new(state: T) -> Self {
        Self { state: Mutex::new(state), changed: Condvar::new() }
    }

    pub fn lock(&self) -> MutexGuard<'_, T> {
        lock(&self.state)
    }

    /// Wakes every waiter. It is a system call even when there is none.
    pub fn notify_all(&self) {
        self.changed.notify_all();
    }

    /// Sleeps until a notification or the deadline, or for no reason.
    pub fn sleep<'a>(&self, state: MutexGuard<'a, T>, deadline: Option<Instant>) -> MutexGuard<'a, T> {
        match deadline.map(|deadline| deadline.saturating_duration_since(Instant::now())) {
            Some(left) => self.changed.wait_timeout(state, left).unwrap_or_else(PoisonError::into_inner).0,
            None => self.changed.wait(state).unwrap_or_else(PoisonError::into_inner),
        }
    }
}

impl<T: Send + 'static> Monitor<T> {
    /// Tries `attempt` under the lock, at once and after each notification, until it gives a value.
    ///
    /// Gives `None` at the deadline, and the token's reason when that is cancelled. The lock must not be held.
    pub fn wait<R>(
        self: &Arc<Self>,
        token: Option<&CancelToken>,
        deadline: Option<Instant>,
        mut attempt: impl FnMut(&mut T) -> Option<R>,
    ) -> Result<Option<R>> {
        if let Some(value) = attempt(&mut self.lock()) {
            return Ok(Some(value));
        }
        let waiter = token.map(|token| (token, Arc::new(Waiter { monitor: self.clone(), process: process::id() })));
        let _subscription = waiter.as_ref().map(|(token, waiter)| token.subscribe(waiter));
        let mut state = self.lock();
        loop {
            if let Some(value) = attempt(&mut state) {
                return Ok(Some(value));
            }
            token.map_or(Ok(()), CancelToken::check)?;
            if deadline.is_some_and(|deadline| deadline <= Instant::now()) {
                return Ok(None);
            }
            state = self.sleep(state, deadline);
        }
    }
}

/// A thread in [`Monitor::wait`].
struct Waiter<T> {
    monitor: Arc<Monitor<T>>,
    process: u32,
}

impl<T: Send> Listener for Waiter<T> {
    fn cancelled(&self, _reason: &Error) {
        // A forked child has neither the waiter, nor the thread that may have held the lock.
        if self.process == process::id() {
            // A waiter that has checked the token holds the lock until it sleeps, so it cannot miss the notification.
            drop(self.monitor.lock());
            self.monitor.notify_all();
        }
    }
}

#[cfg(all(test, unix))]
#[allow(unsafe_code)]
mod tests {
    use super::*;

    #[test]
    fn a_forked_child_cancels_without_the_lock_that_its_parent_waits_under() {
        let (monitor, token) = (Arc::new(Monitor::new(0)), CancelToken::new());
        let reason = Error::new(ErrorKind::Cancelled, "on purpose");
        let count_attempt = |attempts: &mut i32| (std::mem::replace(attempts, *attempts + 1) < 0).then_some(());
        std::thread::scope(|scope| {
            let waiting = scope.spawn(|| monitor.wait(Some(&token), None, count_attempt));
            // The second attempt comes after the subscription.
            let held = std::iter::repeat_with(|| monitor.lock()).find(|attempts| **attempts >= 2);
            let mut status = -1;
            // SAFETY: the child leaves without returning to the test harness.
            unsafe {
                let child = libc::fork();
                if child == 0 {
                    libc::alarm(20);
                    token.cancel_with(&reason);
                    libc::_exit(0);
                }
                libc::waitpid(child, &raw mut status, 0);
            }
            drop(held);
            token.cancel_with(&reason);
            assert_eq!((status, waiting.join().unwrap()), (0, Err(reason.clone())));
        });
    }
}
