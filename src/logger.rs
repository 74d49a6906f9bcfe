//! Hands the library's `tracing` events to one function, for hosts that have no subscriber of their own.

use std::fmt::{self, Write};
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};

use tensorlift_support::Inherited;
use tracing::field::Field;
use tracing::subscriber::Interest;
use tracing::{Event, Level, Metadata, span};

use crate::error::{Error, ErrorKind, Result};

/// How much a log message matters. The numbers are PlaidML's, and are in no order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(C)]
pub enum Severity {
    /// A single run's progress. Needs verbosity 2.
    Trace = 2,
    /// A compile, or a run that ended early. Needs verbosity 1.
    Debug = 4,
    /// Reserved: nothing in the library ends the process.
    Fatal = 8,
    /// A bug, such as a panic.
    Error = 16,
    /// Something was worked around, such as a cache that cannot be written.
    Warning = 32,
    /// Reserved.
    Verbose = 64,
    /// Normal operation.
    Info = 128,
}

/// What is given each log message, on the thread that has it to say.
pub type Logger = Arc<dyn Fn(Severity, &str) + Send + Sync>;

static VERBOSITY: AtomicUsize = AtomicUsize::new(0);
static LOGGER: Inherited<Option<Logger>> = Inherited::new();

/// Sets or removes the process's one logger. No lock is held while it runs, so a call of the last one may still be ending.
///
/// Fails if the process has a global `tracing` subscriber of its own, which then gets the messages.
pub fn set_logger(logger: Option<Logger>) -> Result<()> {
    static IS_SUBSCRIBED: LazyLock<bool> = LazyLock::new(|| tracing::subscriber::set_global_default(Forward).is_ok());
    if logger.is_some() && !*IS_SUBSCRIBED {
        return Err(Error::new(ErrorKind::AlreadyExists, "the process has a tracing subscriber already"));
    }
    let _last = std::mem::replace(&mut *LOGGER.write(), logger);
    Ok(())
}

/// At 0, the default, the logger gets [`Severity::Info`] and what is worse. 1 adds `Debug`, and 2 adds `Trace`.
pub fn set_verbosity(level: usize) {
    VERBOSITY.store(level, Ordering::Relaxed);
}

/// The severity of a level, and the verbosity that it needs.
fn classify(level: Level) -> (Severity, usize) {
    match level {
        Level::ERROR => (Severity::Error, 0),
        Level::WARN => (Severity::Warning, 0),
        Level::INFO => (Severity::Info, 0),
        Level::DEBUG => (Severity::Debug, 1),
        Level::TRACE => (Severity::Trace, 2),
    }
}

struct Forward;

impl tracing::Subscriber for Forward {
    fn register_callsite(&self, _: &'static Metadata<'static>) -> Interest {
        // The verbosity may change.
        Interest::sometimes()
    }

    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.is_event() && classify(*metadata.level()).1 <= VERBOSITY.load(Ordering::Relaxed)
    }

    fn event(&self, event: &Event<'_>) {
        let Some(logger) = LOGGER.read().clone() else { return };
        let mut line = String::new();
        event.record(&mut |field: &Field, value: &dyn fmt::Debug| match field.name() {
            "message" => _ = write!(line, "{value:?}"),
            name => _ = write!(line, " {name}={value:?}"),
        });
        // Messages also come from where a panic could not be passed on.
        _ = panic::catch_unwind(AssertUnwindSafe(|| logger(classify(*event.metadata().level()).0, &line)));
    }

    fn new_span(&self, _: &span::Attributes<'_>) -> span::Id {
        span::Id::from_u64(1)
    }

    fn record(&self, _: &span::Id, _: &span::Record<'_>) {}

    fn record_follows_from(&self, _: &span::Id, _: &span::Id) {}

    fn enter(&self, _: &span::Id) {}

    fn exit(&self, _: &span::Id) {}
}
