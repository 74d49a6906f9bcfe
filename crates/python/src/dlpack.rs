//! Reads what `__dlpack__` gives. NumPy's own reader has no bf16.
#![allow(unsafe_code)]

use std::ffi::c_void;

use pyo3::exceptions::PyTypeError;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{IntoPyDict, PyCapsule};
use tensorlift::{ArrayShape, ElementKind, ElementType};

use crate::errors::{invalid_argument, unsupported_type};

/// `DLTensor`, with which the unversioned `DLManagedTensor` starts.
#[repr(C)]
struct Description {
    data: *const u8,
    device_type: i32,
    device_number: i32,
    rank: i32,
    type_code: u8,
    bits: u8,
    lanes: u16,
    shape: *const i64,
    strides: *const i64,
    byte_offset: u64,
}

/// `DLManagedTensorVersioned`.
#[repr(C)]
struct Versioned {
    major: u32,
    minor: u32,
    manager: *mut c_void,
    deleter: *mut c_void,
    flags: u64,
    description: Description,
}

/// An array that lasts as long as its capsule, which frees it because nobody has renamed it as consumed.
pub struct Exported<'py> {
    pub capsule: Bound<'py, PyAny>,
    pub data: *const u8,
    pub shape: ArrayShape,
    pub byte_strides: Option<Vec<isize>>,
}

pub fn export<'py>(value: &Bound<'py, PyAny>) -> PyResult<Exported<'py>> {
    let py = value.py();
    let method = value.getattr(intern!(py, "__dlpack__"))?;
    let capsule = match method.call((), Some(&[(intern!(py, "max_version"), (1, 0))].into_py_dict(py)?)) {
        // The protocol's way to meet an exporter from before version 1.
        Err(error) if error.is_instance_of::<PyTypeError>(py) => method.call0()?,
        exported => exported?,
    };
    let named = capsule.cast::<PyCapsule>()?;
    // SAFETY: the name says what the capsule points to. Every version starts with its number.
    let description = unsafe {
        if named.is_valid_checked(Some(c"dltensor")) {
            named.pointer_checked(Some(c"dltensor"))?.cast::<Description>().as_ref()
        } else {
            let versioned = named.pointer_checked(Some(c"dltensor_versioned"))?.cast::<Versioned>();
            match versioned.cast::<u32>().read() {
                1 => &versioned.as_ref().description,
                major => return Err(invalid_argument(format!("DLPack version {major} is not known"))),
            }
        }
    };
    // The CPU, and the host memory that CUDA and ROCm pin.
    if !matches!(description.device_type, 1 | 3 | 11) {
        return Err(invalid_argument(format!(
            "the array is on DLPack device {}, not the CPU",
            description.device_type
        )));
    }
    let element = description.element().ok_or_else(|| match value.getattr("dtype") {
        Ok(name) => unsupported_type(name),
        Err(_) => {
            unsupported_type(format!("of DLPack's code {} with {} bits", description.type_code, description.bits))
        }
    })?;
    // SAFETY: there is a length for each axis and, unless the array is row-major, a stride.
    let axes = |values: *const i64| (0..description.rank as isize).map(move |at| unsafe { values.offset(at).read() });
    let in_bytes = |stride: i64| (stride as isize).saturating_mul(element.bytes() as isize);
    Ok(Exported {
        data: description.data.wrapping_add(description.byte_offset as usize),
        shape: ArrayShape::new(element, axes(description.shape).map(|length| length as usize)),
        byte_strides: (!description.strides.is_null()).then(|| axes(description.strides).map(in_bytes).collect()),
        capsule,
    })
}

impl Description {
    fn element(&self) -> Option<ElementType> {
        let Self { type_code, bits, lanes, .. } = *self;
        let element = match (type_code, bits) {
            (0, _) => ElementType::of(ElementKind::Signed, bits.into()),
            (1, _) => ElementType::of(ElementKind::Unsigned, bits.into()),
            (2, _) => ElementType::of(ElementKind::Float, bits.into()),
            (4, 16) => Some(ElementType::BF16),
            (5, _) => ElementType::of(ElementKind::Complex, bits.into()),
            (6, 8) => Some(ElementType::Pred),
            _ => None,
        };
        element.filter(|_| lanes == 1)
    }
}
