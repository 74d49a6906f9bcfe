//! Contexts.

use std::ffi::c_char;
use std::path::Path;

use tensorlift::Context;

use crate::handles::{self, Object};
use crate::pointers::optional_text;
use crate::status::attempt;

/// A scope for compiles, runs and waits, on any number of threads. They are cancelled, awaited and logged together.
pub struct tl_context(pub(crate) Context);

impl Object for tl_context {
    const NAME: &str = "tl_context";
}

/// A context with no time-out and no event log.
#[unsafe(no_mangle)]
pub extern "C" fn tl_context_new() -> *mut tl_context {
    handles::make("tl_context_new", || Ok(tl_context(Context::new())))
}

/// Ends the context's runs and waits with `TL_STATUS_CANCELLED`, and all later ones too. It does not wait for them.
#[unsafe(no_mangle)]
pub extern "C" fn tl_context_cancel(context: *mut tl_context) -> bool {
    attempt("tl_context_cancel", || handles::get("context", context).map(|context| context.0.cancel())).is_some()
}

/// Ends each later run or wait with `TL_STATUS_DEADLINE_EXCEEDED` after this long. `INFINITY` is no limit.
#[unsafe(no_mangle)]
pub extern "C" fn tl_context_set_timeout(context: *mut tl_context, seconds: f64) -> bool {
    let work = || Ok(handles::get("context", context)?.0.set_timeout_seconds(seconds)?);
    attempt("tl_context_set_timeout", work).is_some()
}

/// Logs the context's later calls as a Chrome trace. The file is written when the context is freed, or at the next
/// call of this function. A NULL path ends the logging.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tl_context_set_event_log(context: *mut tl_context, path: *const c_char) -> bool {
    let work = || {
        // SAFETY: the caller's promise.
        let (context, path) = (handles::get("context", context)?, unsafe { optional_text("path", path) }?);
        Ok(context.0.set_event_log(path.map(Path::new))?)
    };
    attempt("tl_context_set_event_log", work).is_some()
}

/// Waits for the context's calls on other threads, writes its event log, and frees it even if that write fails.
/// Another thread may still cancel it during the wait.
#[unsafe(no_mangle)]
pub extern "C" fn tl_context_free(context: *mut tl_context) -> bool {
    let work = || {
        let object = handles::get("context", context)?;
        let outcome = object.0.close();
        if object.0.is_closed() {
            handles::remove(context);
        }
        Ok(outcome?)
    };
    context.is_null() || attempt("tl_context_free", work).is_some()
}
