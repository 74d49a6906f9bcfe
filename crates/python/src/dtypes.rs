//! Element types as NumPy knows them.

use numpy::{PyArrayDescr, PyArrayDescrMethods};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use tensorlift::ElementType;

use crate::errors::{invalid_argument, unsupported_type};

/// The dtype of an element type. That of bf16 is `ml_dtypes.bfloat16` or, without that package, `V2`.
#[inline]
pub fn dtype_of(py: Python<'_>, element: ElementType) -> PyResult<&Bound<'_, PyArrayDescr>> {
    static DTYPES: [PyOnceLock<Py<PyArrayDescr>>; ElementType::ALL.len()] = [const { PyOnceLock::new() }; _];
    let dtype = DTYPES[element as usize].get_or_try_init(py, || find_dtype(py, element).map(Bound::unbind))?;
    Ok(dtype.bind(py))
}

fn find_dtype(py: Python<'_>, element: ElementType) -> PyResult<Bound<'_, PyArrayDescr>> {
    use tensorlift::ElementKind::{Complex, Float, Pred, Signed, Unsigned};
    let kind = match element.kind() {
        _ if element == ElementType::BF16 => match py.import("ml_dtypes") {
            Ok(package) => return PyArrayDescr::new(py, package.getattr("bfloat16")?),
            Err(_) => 'V',
        },
        Pred => 'b',
        Signed => 'i',
        Unsigned => 'u',
        Float => 'f',
        Complex => 'c',
    };
    PyArrayDescr::new(py, format!("{kind}{}", element.bytes()))
}

/// The element type of a dtype in either byte order. `V2`, as which NumPy saves bf16, is bf16.
#[inline]
pub fn element_of(dtype: &Bound<'_, PyArrayDescr>) -> PyResult<ElementType> {
    use ElementType::*;
    // Packages number their own types from here, and give them the kinds of NumPy's.
    let is_builtin = dtype.num() < 256;
    Ok(match (dtype.kind(), dtype.itemsize()) {
        (b'f', 4) if is_builtin => F32,
        (b'f', 8) if is_builtin => F64,
        (b'f', 2) if is_builtin => F16,
        (b'b', 1) if is_builtin => Pred,
        (b'i', 1) if is_builtin => I8,
        (b'i', 2) if is_builtin => I16,
        (b'i', 4) if is_builtin => I32,
        (b'i', 8) if is_builtin => I64,
        (b'u', 1) if is_builtin => U8,
        (b'u', 2) if is_builtin => U16,
        (b'u', 4) if is_builtin => U32,
        (b'u', 8) if is_builtin => U64,
        (b'c', 8) if is_builtin => C64,
        (b'c', 16) if is_builtin => C128,
        (b'V', 2) if is_builtin && !dtype.has_fields() => BF16,
        _ if dtype.num() == dtype_of(dtype.py(), BF16)?.num() && !is_builtin => BF16,
        // NumPy's strings of any length are numbered as a package's are.
        (kind, _) if !is_builtin && kind != b'T' || b"fc".contains(&kind) => return Err(unsupported_type(dtype)),
        _ => return Err(invalid_argument(format!("tensorlift has no element type for the dtype {dtype}"))),
    })
}
