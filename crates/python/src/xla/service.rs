//! The client that compiles and feeds, and the buffers that its executables take.

use std::sync::atomic::{AtomicU64, Ordering};

use pyo3::prelude::*;
use tensorlift::{Buffer, Client, ClientOptions, CompileOptions, catch_panic};

use super::computation::XlaComputation;
use super::values::{count, describe, to_literal, to_shape};
use crate::arrays::to_python;
use crate::errors::raise;
use crate::executable::{Arguments, Executable};
use crate::host::Hosts;
use crate::interrupt::wait;

#[pyclass(frozen, module = "tensorlift._native")]
pub struct XlaService {
    client: Client,
    /// The random ops have no seed, so each executable gets its own, or all of them would draw the same numbers.
    next_seed: AtomicU64,
}

#[pymethods]
impl XlaService {
    #[new]
    fn new(replicas: &Bound<'_, PyAny>) -> PyResult<Self> {
        let options = ClientOptions { replicas: count("the replica count", replicas)?, ..ClientOptions::default() };
        Ok(Self { client: Client::with_options(&options).map_err(raise)?, next_seed: AtomicU64::new(0) })
    }

    #[getter]
    fn replicas(&self) -> usize {
        self.client.replicas()
    }

    fn compile(&self, py: Python<'_>, computation: &XlaComputation, first_replica_only: bool) -> PyResult<Executable> {
        let options =
            CompileOptions { seed: self.next_seed.fetch_add(1, Ordering::Relaxed), ..CompileOptions::default() };
        let compiled = py.detach(|| catch_panic(|| self.client.compile(&computation.0, &options))).map_err(raise)?;
        let compiled = if first_replica_only { compiled.first_replica_only() } else { compiled };
        Ok(Executable::new(compiled, Hosts::default(), None, None))
    }

    fn infeed(&self, value: &Bound<'_, PyAny>, replica: &Bound<'_, PyAny>) -> PyResult<()> {
        let (feed, literal) =
            (self.client.infeed(count("a replica's number", replica)?).map_err(raise)?, to_literal(value)?);
        wait(value.py(), |timeout| feed.push_timeout(literal.clone(), timeout))
    }

    fn outfeed<'py>(&self, shape: &Bound<'py, PyAny>, replica: &Bound<'_, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        let (py, shape) = (shape.py(), to_shape(shape)?);
        let feed = self.client.outfeed(count("a replica's number", replica)?).map_err(raise)?;
        to_python(py, wait(py, |timeout| feed.pop_timeout(&shape, timeout))?)
    }
}

#[pyclass(frozen, module = "tensorlift._native")]
pub struct XlaBuffer(Buffer);

#[pymethods]
impl XlaBuffer {
    #[new]
    fn new(value: &Bound<'_, PyAny>) -> PyResult<Self> {
        to_literal(value).map(Buffer::from).map(Self)
    }

    /// The result of a run on these buffers.
    #[staticmethod]
    fn result_of(py: Python<'_>, executable: &Executable, buffers: Vec<Bound<'_, Self>>) -> PyResult<Self> {
        let arguments: Arguments<'_> = buffers.iter().map(|buffer| &buffer.get().0 as _).collect();
        executable.run(py, &arguments, None, false).map(Buffer::from).map(Self)
    }

    fn shape<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        describe(py, self.0.shape())
    }

    /// Read-only arrays in the buffer's memory.
    fn view<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        to_python(py, self.0.to_literal().map_err(raise)?)
    }
}
