//! `tensorlift.Context`.

use std::path::PathBuf;
use std::time::Duration;

use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::errors::{invalid_argument, raise};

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
        let wrong = |_| invalid_argument("timeout must be a number of seconds, 0 or more");
        context.0.set_timeout(timeout.map(Duration::try_from_secs_f64).transpose().map_err(wrong)?);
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

    /// Refuses more calls, waits for those in progress, and writes the event log.
    fn close(&self, py: Python<'_>) -> PyResult<()> {
        py.detach(|| self.0.close()).map_err(raise)
    }

    fn __enter__(this: Py<Self>) -> Py<Self> {
        this
    }

    #[pyo3(signature = (*_exception))]
    fn __exit__(&self, py: Python<'_>, _exception: &Bound<'_, PyTuple>) -> PyResult<()> {
        self.close(py)
    }
}
