//! The boundary that every function passes through: it stops panics, and keeps each thread's last failure.

use std::cell::RefCell;
use std::ffi::{CString, c_char};

use tensorlift::{Error, ErrorKind, Status, catch_panic};

pub(crate) enum Fault {
    /// The argument of this name is a NULL handle, which an earlier failure may explain.
    NullHandle(String),
    Other(Error),
}

pub(crate) type Outcome<T> = Result<T, Fault>;

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self::Other(error)
    }
}

pub(crate) fn invalid(message: impl Into<String>) -> Fault {
    Error::new(ErrorKind::InvalidArgument, message).into()
}

struct Last {
    status: Status,
    message: CString,
    /// The last failure that left the caller with a NULL handle, and was not itself due to one.
    cause: Option<(Status, String)>,
}

thread_local! {
    static LAST: RefCell<Option<Last>> = const { RefCell::new(None) };
}

/// Does the work of a function that gives no handle.
#[inline]
pub(crate) fn attempt<T>(function: &str, work: impl FnOnce() -> Outcome<T>) -> Option<T> {
    catching(work).map_err(|fault| record(function, fault, false)).ok()
}

/// Does the work of a function whose handles are NULL if it fails.
#[inline]
pub(crate) fn attempt_to_make<T>(function: &str, work: impl FnOnce() -> Outcome<T>) -> Option<T> {
    catching(work).map_err(|fault| record(function, fault, true)).ok()
}

#[inline]
fn catching<T>(work: impl FnOnce() -> Outcome<T>) -> Outcome<T> {
    catch_panic(|| Ok(work()))?
}

#[cold]
fn record(function: &str, fault: Fault, gives_null: bool) {
    with_last(|last| {
        let mut cause = last.take().and_then(|last| last.cause);
        let (status, message) = match (fault, &cause) {
            (Fault::NullHandle(name), None) => (Status::InvalidArgument, format!("{function}: {name} is NULL")),
            (Fault::NullHandle(name), Some((status, why))) => {
                (*status, format!("{function}: {name} is NULL, after {why}"))
            }
            (Fault::Other(error), _) => {
                let failure = (error.status(), format!("{function}: {error}"));
                cause = gives_null.then(|| failure.clone()).or(cause);
                failure
            }
        };
        *last = Some(Last { status, message: c_string(&message), cause });
    });
}

/// A thread that is ending has no status, though its destructors may still call the library.
fn with_last<R>(work: impl FnOnce(&mut Option<Last>) -> R) -> Option<R> {
    LAST.try_with(|last| work(&mut last.borrow_mut())).ok()
}

/// All of the text, even what follows a NUL in it.
pub(crate) fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', "\\0")).unwrap_or_default()
}

/// The status of this thread's last failure, or `TL_STATUS_OK` if there has been none since it was cleared.
/// A call that succeeds leaves it alone.
#[unsafe(no_mangle)]
pub extern "C" fn tl_last_status() -> Status {
    with_last(|last| last.as_ref().map(|last| last.status)).flatten().unwrap_or(Status::Ok)
}

/// The message of this thread's last failure, or "". It lasts until the thread's next failure or `tl_clear_status`.
#[unsafe(no_mangle)]
pub extern "C" fn tl_last_message() -> *const c_char {
    with_last(|last| last.as_ref().map(|last| last.message.as_ptr())).flatten().unwrap_or(c"".as_ptr())
}

/// Forgets this thread's failures.
#[unsafe(no_mangle)]
pub extern "C" fn tl_clear_status() {
    with_last(Option::take);
}
