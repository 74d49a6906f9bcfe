//! Integers, shapes and nested arrays, between Python and the library.
//!
//! Python walks each nested value before it comes here, so its recursion limit bounds the depth.

use pyo3::prelude::*;
use pyo3::types::{PyFloat, PyList, PyTuple};
use tensorlift::{ArrayShape, Literal, Shape};

use crate::arrays::to_tensor;
use crate::dtypes::{dtype_of, element_of};
use crate::errors::invalid_argument;

/// An integer of Python's or NumPy's, or a float that is one, as `6 / 2` is.
pub fn integer(value: &Bound<'_, PyAny>) -> PyResult<i64> {
    let whole = || value.cast::<PyFloat>().ok().map(PyFloatMethods::value).filter(|float| float.fract() == 0.0);
    let integer = value.extract().ok().or_else(|| whole().map(|float| float as i64));
    integer.ok_or_else(|| invalid_argument(format!("expected a 64-bit integer, not {value:?}")))
}

/// An [`integer`] that is not negative.
pub fn count(what: &str, value: &Bound<'_, PyAny>) -> PyResult<usize> {
    integer(value)?.try_into().map_err(|_| invalid_argument(format!("{what} cannot be {value}")))
}

/// Each item of an iterable.
pub fn each<'py, T>(items: &Bound<'py, PyAny>, read: impl Fn(&Bound<'py, PyAny>) -> PyResult<T>) -> PyResult<Vec<T>> {
    let items = items.try_iter().map_err(|_| invalid_argument(format!("expected a sequence, not {items:?}")))?;
    items.map(|item| read(&item?)).collect()
}

/// The shape that is described by a list of its elements, or by a dtype and dimensions.
pub fn to_shape(description: &Bound<'_, PyAny>) -> PyResult<Shape> {
    if description.is_instance_of::<PyList>() {
        return each(description, to_shape).map(Shape::Tuple);
    }
    let (dtype, dimensions) = description.extract()?;
    Ok(ArrayShape::new(element_of(&dtype)?, each(&dimensions, |size| count("a dimension", size))?).into())
}

/// The reverse of [`to_shape`].
pub fn describe<'py>(py: Python<'py>, shape: &Shape) -> PyResult<Bound<'py, PyAny>> {
    Ok(match shape {
        Shape::Array(array) => {
            (dtype_of(py, array.element)?, PyTuple::new(py, &array.dimensions)?).into_pyobject(py)?.into_any()
        }
        Shape::Tuple(elements) => {
            let elements: PyResult<Vec<_>> = elements.iter().map(|element| describe(py, element)).collect();
            PyList::new(py, elements?)?.into_any()
        }
        Shape::Token => PyList::empty(py).into_any(),
    })
}

/// A copy of an array, or of a tuple of such values.
pub fn to_literal(value: &Bound<'_, PyAny>) -> PyResult<Literal> {
    if value.is_instance_of::<PyTuple>() {
        each(value, to_literal).map(Literal::Tuple)
    } else {
        to_tensor(value).map(Literal::Tensor)
    }
}
