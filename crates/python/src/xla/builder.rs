//! The library's builder, whose ops are said to come from the Python lines that add them.

use std::sync::{Mutex, PoisonError};

use pyo3::prelude::*;
use pyo3::types::{PyIterator, PyList, PyString, PyTuple};
use tensorlift::{ComputationBuilder, OpMetadata};

use super::computation::XlaComputation;
use super::operands::{ComputationDataHandle, Operands, Owner};
use super::ops;
use super::values::describe;
use crate::errors::{blamed_on, raise};

/// A Python file and a line in it.
type Line<'py> = (Bound<'py, PyString>, u32);

#[pyclass(module = "tensorlift._native")]
pub struct XlaBuilder {
    /// Never locked: it only makes the builder `Sync`, and PyO3 gives one caller at a time `&mut self`.
    builder: Mutex<ComputationBuilder>,
    owner: Owner,
    metadata: OpMetadata,
}

#[pymethods]
impl XlaBuilder {
    #[new]
    fn new(name: &str) -> Self {
        Self {
            builder: ComputationBuilder::new(name).into(),
            owner: Owner(name.into()),
            metadata: OpMetadata::default(),
        }
    }

    fn set_metadata(&mut self, op_type: Option<String>, op_name: Option<String>, source: Option<(String, u32)>) {
        self.metadata = OpMetadata { op_type, op_name, source };
    }

    fn add(
        this: &Bound<'_, Self>,
        op: &str,
        items: &Bound<'_, PyTuple>,
        line: Line<'_>,
    ) -> PyResult<Option<ComputationDataHandle>> {
        // A generator may use this builder, so it runs before that is borrowed.
        let items = items.iter().map(drained).collect::<PyResult<Vec<_>>>()?;
        let mut this = this.try_borrow_mut()?;
        let (items, (builder, owner)) = (&items[..], this.at(&line));
        let result = ops::add(builder, &Operands { op, items, builder, owner }).map_err(blame(op, &line))?;
        Ok(result.map(|value| ComputationDataHandle { owner: owner.clone(), handle: value.number() }))
    }

    fn shape<'py>(&mut self, handle: Bound<'py, PyAny>, line: Line<'_>) -> PyResult<Bound<'py, PyAny>> {
        let (py, op, (builder, owner)) = (handle.py(), "GetShape", self.at(&line));
        let value = Operands { op, items: &[handle], builder, owner }.value(0);
        describe(py, &value.map_err(blame(op, &line))?.shape().map_err(raise)?)
    }

    fn build(&mut self, line: Line<'_>) -> PyResult<XlaComputation> {
        self.at(&line).0.build_last().map(XlaComputation).map_err(raise)
    }
}

impl XlaBuilder {
    /// The builder, with its next op at this line unless the user's metadata has one.
    fn at(&mut self, (file, line): &Line<'_>) -> (&ComputationBuilder, &Owner) {
        let mut metadata = self.metadata.clone();
        metadata.source.get_or_insert_with(|| (file.to_string_lossy().into_owned(), *line));
        let builder = self.builder.get_mut().unwrap_or_else(PoisonError::into_inner);
        builder.set_metadata(metadata);
        (builder, &self.owner)
    }
}

fn drained(item: Bound<'_, PyAny>) -> PyResult<Bound<'_, PyAny>> {
    if item.is_instance_of::<PyIterator>() { item.py().get_type::<PyList>().call1((item,)) } else { Ok(item) }
}

fn blame(op: &str, (file, line): &Line<'_>) -> impl FnOnce(PyErr) -> PyErr {
    let py = file.py();
    move |cause| blamed_on(py, &format!("{file}:{line}: {op}"), cause)
}
