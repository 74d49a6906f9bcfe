//! What the whole process shares: the logger and the counters.

use std::collections::BTreeMap;
use std::sync::Arc;

use pyo3::exceptions::PyKeyboardInterrupt;
use pyo3::prelude::*;
use tensorlift::{Counters, Logger, Severity};

use crate::errors::{invalid_argument, raise};
use crate::interrupt::raise_later;

/// Gives each message of the library to `logger(level, message)`, with a level of `logging`'s. `None` drops them.
///
/// At first they go to `logging.getLogger("tensorlift")`.
#[pyfunction]
pub fn set_logger(logger: Option<Bound<'_, PyAny>>) -> PyResult<()> {
    if let Some(wrong) = logger.as_ref().filter(|logger| !logger.is_callable()) {
        return Err(invalid_argument(format!("the logger must be a function or None, not {wrong:?}")));
    }
    let forward = |logger: Py<PyAny>| -> Logger {
        Arc::new(move |severity, message| {
            let level = match severity {
                Severity::Verbose | Severity::Trace | Severity::Debug => 10,
                Severity::Info => 20,
                Severity::Warning => 30,
                Severity::Error => 40,
                Severity::Fatal => 50,
            };
            Python::try_attach(|py| {
                // Signal handlers would otherwise run inside the logger, from where nothing can be raised.
                let mut signalled = py.check_signals().err();
                match logger.call1(py, (level, message)) {
                    Err(error) if error.is_instance_of::<PyKeyboardInterrupt>(py) => signalled = Some(error),
                    Err(error) => error.write_unraisable(py, Some(logger.bind(py))),
                    Ok(_) => {}
                }
                signalled.into_iter().for_each(raise_later);
            });
        })
    };
    tensorlift::set_logger(logger.map(Bound::unbind).map(forward)).map_err(raise)
}

/// At 0 the logger gets no debugging messages. 1, the default, adds those of compiles and failures, and 2 adds all.
#[pyfunction]
pub fn set_verbosity(level: usize) {
    tensorlift::set_verbosity(level);
}

/// The value of a counter, or -1 if none has this name.
#[pyfunction]
pub fn get_perf_counter(name: &str) -> i64 {
    Counters::process().get(name).unwrap_or(-1)
}

/// Sets a counter, which goes on counting from there.
#[pyfunction]
pub fn set_perf_counter(name: &str, value: i64) -> PyResult<()> {
    Counters::process().set(name, value).map_err(raise)
}

/// Every counter, by its name.
#[pyfunction]
pub fn perf_counters() -> BTreeMap<&'static str, i64> {
    Counters::process().iter().collect()
}
