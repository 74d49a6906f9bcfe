//! Tensors: the caller's memory, or a result's.

use std::ffi::{c_int, c_void};
use std::fmt::Display;
use std::mem::MaybeUninit;
use std::sync::Arc;

use smallvec::SmallVec;
use tensorlift::{ArrayShape, BorrowedArray, ElementType, Result, Tensor};

use crate::handles::{self, Object};
use crate::pointers::{choice, list};
use crate::status::{Outcome, attempt, invalid};

/// The most axes that a borrowed tensor may have.
pub const TL_MAX_RANK: c_int = 64;

/// The type of a tensor's elements.
#[derive(Clone, Copy)]
#[repr(C)]
pub enum tl_type {
    /// No tensor has this type: it is what a failed call returns.
    Invalid = 0,
    F32 = 1,
    F64 = 2,
    I32 = 3,
    I64 = 4,
    I8 = 5,
    U8 = 6,
    I16 = 7,
    U16 = 8,
    U32 = 9,
    U64 = 10,
    /// One byte. Any but 0 is true, and results hold 0 or 1.
    Bool = 11,
    F16 = 12,
    Bf16 = 13,
    /// Two floats, as `float _Complex` is.
    C64 = 14,
    /// Two doubles.
    C128 = 15,
}

impl From<ElementType> for tl_type {
    fn from(element: ElementType) -> Self {
        match element {
            ElementType::Pred => Self::Bool,
            ElementType::I8 => Self::I8,
            ElementType::I16 => Self::I16,
            ElementType::I32 => Self::I32,
            ElementType::I64 => Self::I64,
            ElementType::U8 => Self::U8,
            ElementType::U16 => Self::U16,
            ElementType::U32 => Self::U32,
            ElementType::U64 => Self::U64,
            ElementType::F16 => Self::F16,
            ElementType::BF16 => Self::Bf16,
            ElementType::F32 => Self::F32,
            ElementType::F64 => Self::F64,
            ElementType::C64 => Self::C64,
            ElementType::C128 => Self::C128,
        }
    }
}

/// An array: the caller's memory, or a result, which is row-major and read-only.
pub struct tl_tensor {
    pub(crate) array: BorrowedArray<'static>,
    strides: SmallVec<[isize; 4]>,
    /// What keeps a result's memory alive.
    owner: Option<Tensor>,
    is_writable: bool,
}

impl Object for tl_tensor {
    const NAME: &str = "tl_tensor";
}

impl tl_tensor {
    fn new(array: BorrowedArray<'static>, owner: Option<Tensor>, is_writable: bool) -> Self {
        let size = array.shape().element.bytes() as isize;
        Self { strides: array.byte_strides().iter().map(|stride| stride / size).collect(), array, owner, is_writable }
    }

    pub(crate) fn owning(tensor: Tensor) -> Result<Self> {
        // SAFETY: the tensor is immutable, and is kept beside the array.
        let array = unsafe { BorrowedArray::new(tensor.bytes().as_ptr(), tensor.shape().clone(), None) }?;
        Ok(Self::new(array, Some(tensor), false))
    }

    /// A value that does not change with the caller's memory.
    pub(crate) fn snapshot(&self) -> Result<Tensor> {
        self.owner.clone().map_or_else(|| self.array.to_tensor(), Ok)
    }

    fn check_writable(&self, name: impl Display) -> Outcome<()> {
        if self.is_writable { Ok(()) } else { Err(invalid(format!("{name} is read-only"))) }
    }
}

pub(crate) type Tensors = SmallVec<[Arc<tl_tensor>; 8]>;

/// # Safety
/// As for [`list`].
#[inline]
pub(crate) unsafe fn tensors(name: &str, pointer: *const *mut tl_tensor, count: usize) -> Outcome<Tensors> {
    let mut tensors = Tensors::new();
    // SAFETY: the caller's promise.
    for (position, &handle) in unsafe { list(name, pointer, count) }?.iter().enumerate() {
        tensors.push(handles::get(format_args!("{name}[{position}]"), handle)?);
    }
    Ok(tensors)
}

#[inline]
pub(crate) fn check_outputs(outputs: &Tensors) -> Outcome<()> {
    (0..).zip(outputs).try_for_each(|(position, output)| output.check_writable(format_args!("outputs[{position}]")))
}

/// Wraps the caller's memory, and copies none of it. `data` is the element whose indices are all 0.
///
/// `strides` count elements, and may be negative or zero. NULL means row-major. `dimensions` may be NULL if `rank`
/// is 0, and `data` may be if there are no elements. Both lists are copied.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tl_tensor_borrow(
    data: *mut c_void,
    r#type: MaybeUninit<tl_type>,
    rank: c_int,
    dimensions: *const usize,
    strides: *const isize,
) -> *mut tl_tensor {
    // SAFETY: the caller's promise.
    handles::make("tl_tensor_borrow", || unsafe { borrow(data, r#type, rank, dimensions, strides, true) })
}

/// `tl_tensor_borrow`, for memory that must not be written. The tensor is refused as an output.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tl_tensor_borrow_const(
    data: *const c_void,
    r#type: MaybeUninit<tl_type>,
    rank: c_int,
    dimensions: *const usize,
    strides: *const isize,
) -> *mut tl_tensor {
    // SAFETY: the caller's promise.
    handles::make("tl_tensor_borrow_const", || unsafe { borrow(data, r#type, rank, dimensions, strides, false) })
}

unsafe fn borrow(
    data: *const c_void,
    element: MaybeUninit<tl_type>,
    rank: c_int,
    dimensions: *const usize,
    strides: *const isize,
    is_writable: bool,
) -> Outcome<tl_tensor> {
    let element = choice("type", element, &ElementType::ALL.map(|element| (tl_type::from(element) as c_int, element)))?;
    if !(0..=TL_MAX_RANK).contains(&rank) {
        return Err(invalid(format!("rank must be from 0 to {TL_MAX_RANK}, but is {rank}")));
    }
    let in_bytes = |&stride: &isize| {
        stride.checked_mul(element.bytes() as isize).ok_or_else(|| invalid(format!("strides cannot hold {stride}")))
    };
    // SAFETY: the caller's promise, for the lists and for the memory that they describe.
    unsafe {
        let dimensions = list("dimensions", dimensions, rank as usize)?;
        if let Some(negative) = dimensions.iter().map(|length| length.cast_signed()).find(|&length| length < 0) {
            return Err(invalid(format!("dimensions cannot hold {negative}")));
        }
        let strides =
            (!strides.is_null()).then(|| list("strides", strides, rank as usize)?.iter().map(in_bytes).collect());
        let strides: Option<SmallVec<[_; 4]>> = strides.transpose()?;
        let array =
            BorrowedArray::new(data.cast(), ArrayShape::new(element, dimensions.iter().copied()), strides.as_deref())?;
        Ok(tl_tensor::new(array, None, is_writable))
    }
}

fn property<T>(function: &str, tensor: *const tl_tensor, read: impl FnOnce(&tl_tensor) -> T) -> Option<T> {
    attempt(function, || handles::get("tensor", tensor).map(|tensor| read(&tensor)))
}

/// The type of the elements, or `TL_TYPE_INVALID`.
#[unsafe(no_mangle)]
pub extern "C" fn tl_tensor_type(tensor: *const tl_tensor) -> tl_type {
    property("tl_tensor_type", tensor, |tensor| tensor.array.shape().element.into()).unwrap_or(tl_type::Invalid)
}

/// The number of axes, or -1.
#[unsafe(no_mangle)]
pub extern "C" fn tl_tensor_rank(tensor: *const tl_tensor) -> c_int {
    property("tl_tensor_rank", tensor, |tensor| tensor.array.shape().rank() as c_int).unwrap_or(-1)
}

/// The number of elements, or -1.
#[unsafe(no_mangle)]
pub extern "C" fn tl_tensor_element_count(tensor: *const tl_tensor) -> i64 {
    property("tl_tensor_element_count", tensor, |tensor| tensor.array.shape().element_count() as i64).unwrap_or(-1)
}

/// The size of each axis, outermost first. The list lasts as long as the tensor.
#[unsafe(no_mangle)]
pub extern "C" fn tl_tensor_dimensions(tensor: *const tl_tensor) -> *const usize {
    property("tl_tensor_dimensions", tensor, |tensor| tensor.array.shape().dimensions.as_ptr()).unwrap_or_default()
}

/// The stride of each axis, in elements. The list lasts as long as the tensor.
#[unsafe(no_mangle)]
pub extern "C" fn tl_tensor_strides(tensor: *const tl_tensor) -> *const isize {
    property("tl_tensor_strides", tensor, |tensor| tensor.strides.as_ptr()).unwrap_or_default()
}

/// The element whose indices are all 0. A result's memory lasts as long as the tensor.
#[unsafe(no_mangle)]
pub extern "C" fn tl_tensor_data(tensor: *const tl_tensor) -> *const c_void {
    property("tl_tensor_data", tensor, |tensor| tensor.array.data().cast()).unwrap_or_default()
}

/// Copies the elements to a borrowed tensor of the same type and dimensions. The two may overlap.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tl_tensor_copy(target: *mut tl_tensor, source: *const tl_tensor) -> bool {
    let work = || {
        let (target, source) = (handles::get("target", target)?, handles::get("source", source)?);
        target.check_writable("target")?;
        target.array.check_target(source.array.shape()).map_err(|error| invalid(format!("target: {error}")))?;
        // SAFETY: the caller lent the target's memory for writing, and a snapshot is never the caller's memory.
        Ok(unsafe { target.array.copy_from(&source.snapshot()?) }?)
    };
    attempt("tl_tensor_copy", work).is_some()
}

/// Frees the handle, and a result's memory. Borrowed memory stays the caller's.
#[unsafe(no_mangle)]
pub extern "C" fn tl_tensor_free(tensor: *mut tl_tensor) -> bool {
    handles::free("tl_tensor_free", "tensor", tensor)
}
