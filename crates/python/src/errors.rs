//! Turns the library's errors into the classes of `tensorlift.exceptions`.

use pyo3::prelude::*;
use tensorlift::{Error, ErrorKind, Status};

/// The exception of an error's status, with its message.
#[cold]
pub fn raise(error: Error) -> PyErr {
    Python::attach(|py| {
        let class = py.import("tensorlift.exceptions")?.getattr("BY_STATUS")?.get_item(error.status() as u32)?;
        class.call1((error.to_string(),)).map(PyErr::from_value)
    })
    .unwrap_or_else(|failure| failure)
}

/// A `tensorlift.InvalidArgument`.
#[cold]
pub fn invalid_argument(message: impl Into<String>) -> PyErr {
    raise(Error::new(ErrorKind::InvalidArgument, message))
}

/// A `tensorlift.Unimplemented`, for a kind of number that tensorlift lacks.
#[cold]
pub fn unsupported_type(name: impl std::fmt::Display) -> PyErr {
    raise(Error::new(ErrorKind::Unsupported, format!("the element type {name} is not supported")))
}

/// The error of an argument, with Python's own exception as its cause. `place` says whose argument it is.
#[cold]
pub fn blamed_on(py: Python<'_>, place: &str, cause: PyErr) -> PyErr {
    let status = cause.value(py).getattr("status").and_then(|status| status.extract::<u32>());
    let is_unsupported = status.is_ok_and(|status| status == Status::Unimplemented as u32);
    let kind = if is_unsupported { ErrorKind::Unsupported } else { ErrorKind::InvalidArgument };
    caused_by(py, raise(Error::new(kind, format!("{place}: {}", cause.value(py)))), cause)
}

/// `error` with Python's own exception as its cause. One that asks the program to end, as Ctrl-C does, stays as it is.
#[cold]
pub fn caused_by(py: Python<'_>, error: PyErr, cause: PyErr) -> PyErr {
    if !cause.is_instance_of::<pyo3::exceptions::PyException>(py) {
        return cause;
    }
    error.set_cause(py, Some(cause));
    error
}
