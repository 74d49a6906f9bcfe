//! Python functions that a program calls.

use std::cell::Cell;
use std::sync::Arc;

use pyo3::prelude::*;
use pyo3::types::{PyList, PyMapping, PyTuple};
use pyo3::{PyTraverseError, PyVisit};
use tensorlift::{HostFunctions, Tensor};

use crate::arrays::{to_numpy, to_tensor};
use crate::errors::invalid_argument;

thread_local! {
    /// What a host function raised. It runs on the thread of the call that it then fails.
    static RAISED: Cell<Option<PyErr>> = const { Cell::new(None) };
}

/// The exception that ended this thread's last run, if a host function's did.
pub fn take_raised() -> Option<PyErr> {
    RAISED.take()
}

/// Each function has one Python reference, which the executable shares, so the garbage collector can be shown it.
#[derive(Default)]
pub struct Hosts(Vec<(String, Arc<Py<PyAny>>)>);

impl Hosts {
    /// From `None`, or a mapping of names to functions.
    pub fn new(functions: &Bound<'_, PyAny>) -> PyResult<Self> {
        if functions.is_none() {
            return Ok(Self(Vec::new()));
        }
        let wrong = || invalid_argument("host_functions must map names to functions");
        let items = functions.cast::<PyMapping>().map_err(|_| wrong())?.items()?;
        let entry = |item: Bound<'_, PyAny>| match item.extract::<(String, Bound<'_, PyAny>)>() {
            Ok((name, function)) if function.is_callable() => Ok((name, Arc::new(function.unbind()))),
            _ => Err(wrong()),
        };
        items.iter().map(entry).collect::<PyResult<_>>().map(Self)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn registered(&self) -> HostFunctions {
        let mut registered = HostFunctions::default();
        for (name, function) in &self.0 {
            let function = function.clone();
            registered.register(name, move |operands| {
                let called = Python::try_attach(|py| {
                    call(function.bind(py), operands).map_err(|error| {
                        let message = error.to_string();
                        RAISED.set(Some(error));
                        message.into()
                    })
                });
                called.unwrap_or_else(|| Err("Python is shutting down".into()))
            });
        }
        registered
    }

    pub fn traverse(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        self.0.iter().try_for_each(|(_, function)| visit.call(&**function))
    }
}

fn call(function: &Bound<'_, PyAny>, operands: &[Tensor]) -> PyResult<Vec<Tensor>> {
    let py = function.py();
    let operands = operands.iter().map(|operand| to_numpy(py, operand.clone())).collect::<PyResult<Vec<_>>>()?;
    let returned = function.call1(PyTuple::new(py, operands)?)?;
    if returned.is_none() {
        Ok(Vec::new())
    } else if returned.is_instance_of::<PyTuple>() || returned.is_instance_of::<PyList>() {
        returned.try_iter()?.map(|result| to_tensor(&result?)).collect()
    } else {
        Ok(vec![to_tensor(&returned)?])
    }
}
