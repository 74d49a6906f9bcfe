//! `tensorlift.Context`.

use std::path::PathBuf;

use pyo3::exceptions::PyKeyboardInterrupt;
use pyo3::prelude::*;

use crate::errors::raise;
use crate::interrupt::wait;

/// Compiles and calls, from any threads, that are cancelled, awaited and logged together.
///
/// Each call may take `timeout` seconds. `event_log` names a file for a Chrome trace of them.
#[pyclass(frozen, module = "tensorlift")]
pub struct Context(pub tensorlift::Context);

#[pymethods]
impl Context {
    #[new]
    #[pyo3(signature = (*, timeout = None, event_log = None))]
    fn new(timeout: Option<f64>, event_log: Option<PathBuf>) -> PyResult<Self> {
        let context = Self(tensorlift::Context::new());
        context.0.set_timeout_seconds(timeout.unwrap_or(f64::INFINITY)).map_err(raise)?;
        context.set_event_log(event_log).map(|()| context)
    }

    /// Stops the calls in progress and refuses any more, for good. It does not wait.
    fn cancel(&self) {
        self.0.cancel();
    }

    /// Whether it was cancelled.
    #[getter]
    fn cancelled(&self) -> bool {
        self.0.is_cancelled()
    }

    /// Logs later work to this file, or to none, and writes out any earlier log.
    fn set_event_log(&self, path: Option<PathBuf>) -> PyResult<()> {
        self.0.set_event_log(path.as_deref()).map_err(raise)
    }

    /// Refuses more calls, waits for those in progress, and writes the event log. Ctrl-C ends the wait.
    fn close(&self, py: Python<'_>) -> PyResult<()> {
        wait(py, |timeout| self.0.close_timeout(timeout))
    }

    fn __enter__(this: Py<Self>) -> Py<Self> {
        this
    }

    #[pyo3(signature = (_class, exception, _traceback, /))]
    fn __exit__(
        &self,
        py: Python<'_>,
        _class: &Bound<'_, PyAny>,
        exception: &Bound<'_, PyAny>,
        _traceback: &Bound<'_, PyAny>,
    ) -> PyResult<()> {
        // Ctrl-C reaches only the main thread, and is meant for the context's calls on the others too.
        if exception.is_instance_of::<PyKeyboardInterrupt>() {
            self.cancel();
        }
        self.close(py)
    }
}
