//! Reads what Python gave one op.
//!
//! An object of the wrong type raises at once. One that is of the right type but cannot be right, such as a negative
//! axis, is the builder's error, which `Build` reports as it does a wrong shape.

use std::sync::Arc;

use pyo3::intern;
use pyo3::prelude::*;
use tensorlift::{Computation, ComputationBuilder, ElementType, Literal, Padding, Shape, Value, Window};

use super::computation::XlaComputation;
use super::values::{each, integer, to_literal, to_shape};
use crate::dtypes::element_of;
use crate::errors::invalid_argument;

/// The result of an op, which later ops of the same builder can take.
#[pyclass(frozen, eq, hash, module = "tensorlift.xla_client.xla_data_pb2")]
#[derive(PartialEq, Hash)]
pub struct ComputationDataHandle {
    pub owner: Owner,
    /// Its number within its builder.
    #[pyo3(get)]
    pub handle: u32,
}

#[pymethods]
impl ComputationDataHandle {
    fn __repr__(&self) -> String {
        format!("<ComputationDataHandle {} of {:?}>", self.handle, self.owner.0)
    }
}

/// A builder's name. Only clones are equal, so it also tells builders of one name apart.
#[derive(Clone)]
pub struct Owner(pub Arc<str>);

impl PartialEq for Owner {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl std::hash::Hash for Owner {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        std::ptr::hash(Arc::as_ptr(&self.0), state);
    }
}

pub struct Operands<'a, 'py, 'b> {
    pub op: &'a str,
    pub items: &'a [Bound<'py, PyAny>],
    pub builder: &'b ComputationBuilder,
    pub owner: &'a Owner,
}

impl<'b> Operands<'_, '_, 'b> {
    /// What `read` gives, unless Python gave `None`.
    pub fn optional<T>(&self, position: usize, read: fn(&Self, usize) -> PyResult<T>) -> PyResult<Option<T>> {
        (!self.items[position].is_none()).then(|| read(self, position)).transpose()
    }

    pub fn value(&self, position: usize) -> PyResult<Value<'b>> {
        self.value_of(&self.items[position])
    }

    pub fn values(&self, position: usize) -> PyResult<Vec<Value<'b>>> {
        each(&self.items[position], |item| self.value_of(item))
    }

    fn value_of(&self, item: &Bound<'_, PyAny>) -> PyResult<Value<'b>> {
        let handle = item.cast::<ComputationDataHandle>().map_err(|_| expected("the result of an op", item))?.get();
        if handle.owner != *self.owner {
            let (op, other, own) = (self.op, &handle.owner.0, &self.owner.0);
            return Ok(self
                .builder
                .fail(format!("{op}: a value from the builder `{other}` is used in the builder `{own}`")));
        }
        Ok(self.builder.value(handle.handle))
    }

    pub fn size(&self, position: usize) -> PyResult<usize> {
        self.size_of(&self.items[position])
    }

    pub fn sizes(&self, position: usize) -> PyResult<Vec<usize>> {
        each(&self.items[position], |item| self.size_of(item))
    }

    fn size_of(&self, item: &Bound<'_, PyAny>) -> PyResult<usize> {
        Ok(integer(item)?.try_into().unwrap_or_else(|_| {
            self.builder.fail(format!("{}: a size, an axis or an index cannot be {item}", self.op));
            0
        }))
    }

    /// A `PaddingType`, or a low and a high amount for each axis.
    pub fn padding(&self, position: usize) -> PyResult<Padding> {
        let item = &self.items[position];
        let pair = |pair: &Bound<'_, PyAny>| match each(pair, integer).as_deref() {
            Ok(&[low, high]) => Ok((low, high)),
            _ => Err(expected("a PaddingType or pairs of a low and a high padding", item)),
        };
        match item.getattr_opt(intern!(item.py(), "name"))? {
            Some(name) if name.eq("VALID")? => Ok(Padding::Valid),
            Some(name) if name.eq("SAME")? => Ok(Padding::Same),
            _ => each(item, pair).map(Padding::Explicit),
        }
    }

    /// Sizes, strides and padding, from this position on.
    pub fn window(&self, position: usize) -> PyResult<Window> {
        Ok(Window::new(self.sizes(position)?, self.sizes(position + 1)?, self.padding(position + 2)?))
    }

    pub fn computation(&self, position: usize) -> PyResult<Computation> {
        let item = &self.items[position];
        let native = item.getattr_opt(intern!(item.py(), "c_local_computation"))?;
        let computation = native.and_then(|native| Some(native.cast::<XlaComputation>().ok()?.get().0.clone()));
        computation.ok_or_else(|| expected("a LocalComputation that is built and not compiled", item))
    }

    pub fn element(&self, position: usize) -> PyResult<ElementType> {
        element_of(self.items[position].cast()?)
    }

    pub fn shape(&self, position: usize) -> PyResult<Shape> {
        to_shape(&self.items[position])
    }

    pub fn literal(&self, position: usize) -> PyResult<Literal> {
        to_literal(&self.items[position])
    }

    pub fn text(&self, position: usize) -> PyResult<String> {
        Ok(self.items[position].to_string())
    }
}

fn expected(what: &str, item: &Bound<'_, PyAny>) -> PyErr {
    invalid_argument(format!("expected {what}, not {item:?}"))
}
