//! The table of live objects. A handle is a number that is never used again and never dereferenced, so a freed or
//! mistyped one is an error, and an object that is freed during a call on another thread outlives that call.

use std::any::Any;
use std::collections::BTreeMap;
use std::fmt::Display;
use std::ptr;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::status::{Fault, Outcome, attempt, attempt_to_make, invalid};

pub(crate) trait Object: Any + Send + Sync {
    /// The type's name in C.
    const NAME: &str;
}

type Objects = BTreeMap<usize, Arc<dyn Any + Send + Sync>>;

/// Threads that use different handles seldom share a lock or its cache line.
#[repr(align(64))]
struct Shard(Mutex<Objects>);

/// Small integers that are passed by mistake lie below this.
const FIRST: usize = 1 << 20;
static NEXT: AtomicUsize = AtomicUsize::new(FIRST);
static SHARDS: [Shard; 64] = [const { Shard(Mutex::new(BTreeMap::new())) }; _];

fn shard(number: usize) -> MutexGuard<'static, Objects> {
    SHARDS[number % SHARDS.len()].0.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Has each fork wait for the table, which the child would otherwise find locked by a thread that it does not have.
#[cfg(unix)]
fn hold_across_forks() {
    thread_local! {
        static HELD: std::cell::Cell<Vec<MutexGuard<'static, Objects>>> = const { std::cell::Cell::new(Vec::new()) };
    }
    extern "C" fn before() {
        _ = HELD.try_with(|held| held.set((0..SHARDS.len()).map(shard).collect()));
    }
    extern "C" fn after() {
        _ = HELD.try_with(std::cell::Cell::take);
    }
    // SAFETY: all three run on the thread that forks, and no lock of the table is held while other code runs.
    unsafe { libc::pthread_atfork(Some(before), Some(after), Some(after)) };
}

pub(crate) fn insert<T: Object>(object: T) -> *mut T {
    let (number, object) = (NEXT.fetch_add(1, Ordering::Relaxed), Arc::new(object));
    #[cfg(unix)]
    if number == FIRST {
        hold_across_forks();
    }
    shard(number).insert(number, object);
    ptr::without_provenance_mut(number)
}

/// The whole of a function that returns a new object.
pub(crate) fn make<T: Object>(function: &str, work: impl FnOnce() -> Outcome<T>) -> *mut T {
    attempt_to_make(function, || work().map(insert)).unwrap_or_default()
}

/// The object of the argument called `name`.
#[inline]
pub(crate) fn get<T: Object>(name: impl Display, handle: *const T) -> Outcome<Arc<T>> {
    let found = shard(handle.addr()).get(&handle.addr()).cloned();
    let exists = found.is_some();
    found.and_then(|object| object.downcast().ok()).ok_or_else(|| refusal(&name, T::NAME, handle.addr(), exists))
}

#[cold]
fn refusal(name: &dyn Display, expected: &str, number: usize, exists: bool) -> Fault {
    if number == 0 {
        Fault::NullHandle(name.to_string())
    } else if !exists && (FIRST..NEXT.load(Ordering::Relaxed)).contains(&number) {
        invalid(format!("{name} was freed"))
    } else {
        invalid(format!("{name} is not a {expected}"))
    }
}

pub(crate) fn remove<T: Object>(handle: *const T) {
    // The object is dropped after the lock is, because that may wait for threads.
    let _object = shard(handle.addr()).remove(&handle.addr());
}

/// The whole of a function that frees an object.
pub(crate) fn free<T: Object>(function: &str, name: &str, handle: *const T) -> bool {
    handle.is_null() || attempt(function, || get(name, handle).map(|_| remove(handle))).is_some()
}
