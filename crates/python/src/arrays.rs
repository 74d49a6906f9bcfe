//! Python's arrays as the library's, and back, without a copy in either direction.
#![allow(unsafe_code)]

use std::ptr;

use numpy::npyffi::{self, NPY_ARRAY_WRITEABLE, NpyTypes, PY_ARRAY_API};
use numpy::{PyArrayDescrMethods, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBool, PyFloat, PyInt, PyTuple};
use pyo3::{ffi, intern};
use tensorlift::{ArrayShape, BorrowedArray, ElementType, Literal, Tensor};

use crate::dlpack;
use crate::dtypes::{dtype_of, element_of};
use crate::errors::{invalid_argument, raise};

/// An array in Python's memory, which stays where it is for as long as this does.
pub struct Loan<'py> {
    array: BorrowedArray<'py>,
    _lender: Lender<'py>,
}

#[expect(dead_code, reason = "they are only kept alive")]
enum Lender<'py> {
    Object(Bound<'py, PyAny>),
    View(View),
    Number(Box<u64>),
}

impl<'py> Loan<'py> {
    /// Borrows a NumPy array or scalar, or anything with `__dlpack__`, `__array__` or the buffer protocol.
    #[inline]
    pub fn new(value: &Bound<'py, PyAny>) -> PyResult<Self> {
        match value.cast::<PyUntypedArray>() {
            Ok(array) => Self::of_numpy(array),
            Err(_) => Self::of_other(value),
        }
    }

    #[inline]
    fn of_numpy(array: &Bound<'py, PyUntypedArray>) -> PyResult<Self> {
        let dtype = array.dtype();
        let element = element_of(&dtype)?;
        if dtype.is_native_byteorder() == Some(false) {
            return Self::converted(array, element);
        }
        let shape = ArrayShape::new(element, array.shape().iter().copied());
        // SAFETY: NumPy describes its array so, and neither frees nor moves the data of one that has a reference.
        unsafe {
            let data = (*npyffi::_PyArray_GET_ITEM_DATA(array.as_array_ptr())).data;
            Self::at(data.cast(), shape, Some(array.strides()), Lender::Object(array.clone().into_any()))
        }
    }

    fn of_other(value: &Bound<'py, PyAny>) -> PyResult<Self> {
        let py = value.py();
        if is_numpy_scalar(value) {
            // SAFETY: the value is a scalar, and the function gives a new reference or an error.
            let array = unsafe { PY_ARRAY_API.PyArray_FromScalar(py, value.as_ptr(), ptr::null_mut()) };
            // SAFETY: likewise.
            return Self::new(&unsafe { Bound::from_owned_ptr_or_err(py, array) }?);
        }
        if value.hasattr(intern!(py, "__dlpack__"))? {
            let dlpack::Exported { capsule, data, shape, byte_strides } = dlpack::export(value)?;
            // SAFETY: the exporter keeps the array that it described until the capsule is dropped.
            return unsafe { Self::at(data, shape, byte_strides.as_deref(), Lender::Object(capsule)) };
        }
        // SAFETY: any object may be asked.
        if unsafe { ffi::PyObject_CheckBuffer(value.as_ptr()) } != 0 || value.hasattr(intern!(py, "__array__"))? {
            return Self::new(&as_array(py)?.call1((value,))?);
        }
        Err(invalid_argument(format!("expected an array, not {}", value.get_type().name()?)))
    }

    /// Borrows, through the buffer protocol, an array whose element type is known. `None` if it does not lend itself.
    #[inline]
    pub fn of_buffer(value: &Bound<'py, PyAny>, element: ElementType) -> PyResult<Option<Self>> {
        let Some(view) = View::of(value).filter(|view| view.0.itemsize as usize == element.bytes()) else {
            return Ok(None);
        };
        // SAFETY: a view has a length and a stride for each axis, and its memory stays until it is released.
        unsafe {
            let axes = |values: *mut isize| match view.0.ndim {
                0 => &[][..],
                rank => std::slice::from_raw_parts(values, rank as usize),
            };
            let shape = ArrayShape::new(element, axes(view.0.shape).iter().map(|&length| length as usize));
            let strides = (!view.0.strides.is_null()).then(|| axes(view.0.strides));
            Self::at(view.0.buf.cast(), shape, strides, Lender::View(view)).map(Some)
        }
    }

    /// A Python number or an array, converted to an element type as `numpy.asarray` does.
    pub fn converted(value: &Bound<'py, PyAny>, element: ElementType) -> PyResult<Self> {
        let is_number = value.is_exact_instance_of::<PyFloat>() || value.is_exact_instance_of::<PyInt>();
        let lend = |bytes: &[u8]| {
            let mut word = [0; 8];
            word[..bytes.len()].copy_from_slice(bytes);
            let number = Box::new(u64::from_ne_bytes(word));
            // SAFETY: the number's bytes come first in the word, which does not move with its box.
            unsafe { Self::at((&raw const *number).cast(), ArrayShape::scalar(element), None, Lender::Number(number)) }
        };
        match element {
            ElementType::F32 if is_number => lend(&value.extract::<f32>()?.to_ne_bytes()),
            ElementType::F64 if is_number => lend(&value.extract::<f64>()?.to_ne_bytes()),
            ElementType::I32 if is_number && let Ok(number) = value.extract::<i32>() => lend(&number.to_ne_bytes()),
            ElementType::I64 if is_number && let Ok(number) = value.extract::<i64>() => lend(&number.to_ne_bytes()),
            ElementType::Pred if let Ok(truth) = value.cast::<PyBool>() => lend(&[truth.is_true().into()]),
            _ => Self::new(&as_array(value.py())?.call1((value, dtype_of(value.py(), element)?))?),
        }
    }

    /// # Safety
    /// The lender keeps the array's elements readable.
    #[inline]
    unsafe fn at(data: *const u8, shape: ArrayShape, strides: Option<&[isize]>, lender: Lender<'py>) -> PyResult<Self> {
        // SAFETY: the caller's promise. As with NumPy's own functions, Python must not write what a call is reading.
        let array = unsafe { BorrowedArray::new(data, shape, strides) }.map_err(raise)?;
        Ok(Self { array, _lender: lender })
    }

    /// What a call takes. A clone must not outlive the loan.
    pub fn array(&self) -> &BorrowedArray<'py> {
        &self.array
    }
}

/// Whether the value is one of NumPy's scalars, such as `numpy.float32(1)`.
#[inline]
pub fn is_numpy_scalar(value: &Bound<'_, PyAny>) -> bool {
    // SAFETY: both are live objects.
    unsafe {
        let generic = npyffi::get_type_object(value.py(), NpyTypes::PyGenericArrType_Type);
        ffi::PyObject_TypeCheck(value.as_ptr(), generic) != 0
    }
}

fn as_array(py: Python<'_>) -> PyResult<&Bound<'_, PyAny>> {
    static AS_ARRAY: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    AS_ARRAY.import(py, "numpy", "asarray")
}

/// A read-only, strided view. PyO3's own refuses arrays of rank 0. It is boxed because a view may point into itself.
struct View(Box<ffi::Py_buffer>);

impl View {
    #[inline]
    fn of(value: &Bound<'_, PyAny>) -> Option<Self> {
        let mut view = Box::new(ffi::Py_buffer::new());
        // SAFETY: the value is live, and the view is writable.
        if unsafe { ffi::PyObject_GetBuffer(value.as_ptr(), &raw mut *view, ffi::PyBUF_STRIDES) } == 0 {
            return Some(Self(view));
        }
        drop(PyErr::take(value.py()));
        None
    }
}

impl Drop for View {
    fn drop(&mut self) {
        // SAFETY: the view was filled, and it is part of a `Loan`, which ends while its thread is attached.
        unsafe { ffi::PyBuffer_Release(&raw mut *self.0) };
    }
}

/// A copy of anything that [`Loan::new`] takes.
pub fn to_tensor(value: &Bound<'_, PyAny>) -> PyResult<Tensor> {
    Loan::new(value)?.array.to_tensor().map_err(raise)
}

/// The `base` of a NumPy array that a call made.
#[pyclass(frozen, module = "tensorlift._native")]
struct Memory(Tensor);

/// A NumPy array in the tensor's memory. It is writable unless another tensor shares that.
#[inline]
pub fn to_numpy(py: Python<'_>, tensor: Tensor) -> PyResult<Bound<'_, PyAny>> {
    let base = Bound::new(py, Memory(tensor))?;
    // SAFETY: the base holds the tensor, and never reads or clones it.
    unsafe { to_numpy_in(base.as_any(), &base.get().0) }
}

/// [`to_numpy`], for a tensor that something else holds.
///
/// # Safety
/// `base` keeps the tensor's memory alive. If no other tensor shares that now, none will.
#[inline]
pub unsafe fn to_numpy_in<'py>(base: &Bound<'py, PyAny>, tensor: &Tensor) -> PyResult<Bound<'py, PyAny>> {
    let (py, shape) = (base.py(), tensor.shape());
    let dtype = dtype_of(py, shape.element)?.clone().into_dtype_ptr();
    // SAFETY: the bytes are a row-major array of this shape, whose lengths NumPy only reads and checks. Each function
    // takes over the reference that it is given.
    unsafe {
        let array = PY_ARRAY_API.PyArray_NewFromDescr(
            py,
            npyffi::get_type_object(py, NpyTypes::PyArray_Type),
            dtype,
            shape.rank() as _,
            shape.dimensions.as_ptr().cast_mut().cast(),
            ptr::null_mut(),
            tensor.bytes().as_ptr().cast_mut().cast(),
            if tensor.is_unshared() { NPY_ARRAY_WRITEABLE } else { 0 },
            ptr::null_mut(),
        );
        let unfit = |error: PyErr| invalid_argument(format!("NumPy has no array of {shape}: {}", error.value(py)));
        let array = Bound::from_owned_ptr_or_err(py, array).map_err(unfit)?;
        match PY_ARRAY_API.PyArray_SetBaseObject(py, array.as_ptr().cast(), base.clone().into_ptr()) {
            0 => Ok(array),
            _ => Err(PyErr::fetch(py)),
        }
    }
}

/// A value as NumPy arrays in nested tuples, with `None` for a token.
#[inline]
pub fn to_python(py: Python<'_>, value: Literal) -> PyResult<Bound<'_, PyAny>> {
    match value {
        Literal::Tensor(tensor) => to_numpy(py, tensor),
        Literal::Tuple(elements) => {
            let elements = elements.into_iter().map(|element| to_python(py, element));
            PyTuple::new(py, elements.collect::<PyResult<smallvec::SmallVec<[_; 8]>>>()?).map(Bound::into_any)
        }
        Literal::Token => Ok(py.None().into_bound(py)),
    }
}
