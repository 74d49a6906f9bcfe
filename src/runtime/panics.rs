//! Stops panics where they may not go on: in generated code, in other languages, and on the runtime's own threads.

use std::any::Any;
use std::panic::{self, AssertUnwindSafe};

use crate::error::{Error, Result};

/// Does `work`, and turns its panic into an [`ErrorKind::Internal`](crate::ErrorKind::Internal), for callers that cannot
/// unwind.
#[inline]
pub fn catch_panic<R>(work: impl FnOnce() -> Result<R>) -> Result<R> {
    panic::catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|payload| {
        let error = Error::internal(panic_message(&*payload));
        tracing::error!("{error}");
        Err(error)
    })
}

/// Calls the user's code where nobody could be told of its panic, which is only logged.
pub(super) fn contain(what: &str, work: impl FnOnce()) {
    if let Err(payload) = panic::catch_unwind(AssertUnwindSafe(work)) {
        tracing::error!("{what} panicked: {}", panic_message(&*payload));
    }
}

pub(super) fn panic_message(payload: &(dyn Any + Send)) -> &str {
    let formatted = payload.downcast_ref::<String>().map(String::as_str);
    formatted.or_else(|| payload.downcast_ref::<&str>().copied()).unwrap_or("no message")
}
