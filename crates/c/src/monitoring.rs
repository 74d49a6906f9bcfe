//! What the whole process has one of: the logger and the counters.

use std::cell::Cell;
use std::ffi::{CString, c_char, c_void};
use std::ptr;
use std::sync::{Arc, LazyLock};

use tensorlift::{Counters, Error, ErrorKind, Severity};
use tensorlift_support::Inherited;

use crate::pointers::text;
use crate::status::{attempt, c_string, invalid};

/// Gets each log message, on any thread and on several at once. The message lasts until it returns.
pub type tl_logger = Option<unsafe extern "C" fn(argument: *mut c_void, severity: Severity, message: *const c_char)>;

/// The function and its argument's address. A call of it holds the lock, so that a change can wait for the call.
static LOGGER: Inherited<(tl_logger, usize)> = Inherited::new();

thread_local! {
    static IS_LOGGING: Cell<bool> = const { Cell::new(false) };
}

fn forward(severity: Severity, message: &str) {
    // What the logger's own calls of the library have to say is dropped, or it might never end.
    if !IS_LOGGING.replace(true) {
        let held = LOGGER.read();
        if let (Some(logger), argument) = *held {
            // SAFETY: whoever set the logger vouches for it until it is replaced.
            unsafe { logger(ptr::with_exposed_provenance_mut(argument), severity, c_string(message).as_ptr()) };
        }
        IS_LOGGING.set(false);
    }
}

/// Sets the process's one logger. NULL removes it. Once this returns, the last logger is not running and will not be
/// called again, so its argument may be freed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tl_set_logger(logger: tl_logger, argument: *mut c_void) -> bool {
    let work = || {
        if IS_LOGGING.get() {
            return Err(invalid("the logger cannot be changed from within itself"));
        }
        tensorlift::set_logger(Some(Arc::new(forward)))?;
        *LOGGER.write() = (logger, argument.expose_provenance());
        Ok(())
    };
    attempt("tl_set_logger", work).is_some()
}

/// At 0, the default, the logger gets `TL_SEVERITY_INFO` and what is worse. 1 adds debugging, and 2 adds tracing.
#[unsafe(no_mangle)]
pub extern "C" fn tl_set_verbosity(level: usize) {
    tensorlift::set_verbosity(level);
}

/// The value of a counter, over all clients, or -1 if there is none of this name.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tl_counter(name: *const c_char) -> i64 {
    let work = || {
        // SAFETY: the caller's promise.
        let name = unsafe { text("name", name) }?;
        let unknown = || Error::new(ErrorKind::NotFound, format!("there is no counter named \"{name}\""));
        Ok(Counters::process().get(name).ok_or_else(unknown)?)
    };
    attempt("tl_counter", work).unwrap_or(-1)
}

/// Sets a counter, which goes on counting from there.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tl_set_counter(name: *const c_char, value: i64) -> bool {
    // SAFETY: the caller's promise.
    attempt("tl_set_counter", || Ok(Counters::process().set(unsafe { text("name", name) }?, value)?)).is_some()
}

/// The name of each counter in turn, and NULL after the last.
#[unsafe(no_mangle)]
pub extern "C" fn tl_counter_name(index: usize) -> *const c_char {
    static NAMES: LazyLock<Vec<CString>> =
        LazyLock::new(|| Counters::process().iter().map(|(name, _)| c_string(name)).collect());
    NAMES.get(index).map_or(ptr::null(), |name| name.as_ptr())
}
