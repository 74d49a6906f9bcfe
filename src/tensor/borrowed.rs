//! An array in someone else's memory, with any strides, and copies into and out of it.
#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::ops::Range;

use smallvec::SmallVec;

use super::{ArrayShape, ElementType, Tensor, row_major_strides};
use crate::error::{Error, Result};

type Strides = SmallVec<[isize; 4]>;

/// An array that another language owns, described by an address, a shape and strides. It copies and frees nothing.
///
/// It is an [`Argument`](crate::Argument). A call reads it where it is if it is row-major and aligned and, for
/// booleans, holds only 0 and 1. Any other is copied first.
// Invariant: every element lies within `span`, whose length fits in an `isize`.
#[derive(Clone, Debug)]
pub struct BorrowedArray<'a> {
    data: *mut u8,
    shape: ArrayShape,
    byte_strides: Strides,
    span: Range<usize>,
    is_dense: bool,
    memory: PhantomData<&'a [u8]>,
}

// SAFETY: it stands for a shared borrow of plain bytes, and its only writer is unsafe.
unsafe impl Send for BorrowedArray<'_> {}
// SAFETY: likewise.
unsafe impl Sync for BorrowedArray<'_> {}

impl BorrowedArray<'_> {
    /// The array whose first element is at `data`, and whose neighbours along each axis are `byte_strides` apart.
    /// Strides may be negative or zero, and `None` means row-major. An empty array's `data` may be null.
    ///
    /// # Safety
    /// While a call or a method uses the array, its elements are readable and nobody else writes them.
    pub unsafe fn new(data: *const u8, shape: ArrayShape, byte_strides: Option<&[isize]>) -> Result<Self> {
        let (size, count) = (shape.element.bytes(), shape.element_count());
        let fault = |fault: &str| Err(Error::invalid_argument(format!("{fault}, for an array of {shape}")));
        if isize::try_from(shape.bytes()).is_err() {
            return fault("the dimensions are too large");
        }
        let row_major = row_major_strides(&shape.dimensions);
        let row_major = row_major.iter().map(|stride| stride.saturating_mul(size).try_into().unwrap_or(0));
        let byte_strides = byte_strides.map_or_else(|| row_major.clone().collect(), Strides::from_slice);
        if byte_strides.len() != shape.rank() {
            return fault(&format!("there are {} strides", byte_strides.len()));
        }
        if count > 0 && data.is_null() {
            return fault("data is NULL");
        }
        let axes = shape.dimensions.iter().zip(&byte_strides);
        let Some(span) = (if count == 0 { Some(0..0) } else { span_of(data.addr(), size, axes.clone()) }) else {
            return fault("the strides reach outside the address space");
        };
        let is_row_major = axes.zip(row_major).all(|((&length, &stride), dense)| length == 1 || stride == dense);
        let is_dense = count > 0 && is_row_major && data.addr() & (shape.element.real().bytes() - 1) == 0;
        Ok(Self { data: data.cast_mut(), shape, byte_strides, span, is_dense, memory: PhantomData })
    }

    /// The element type and dimensions.
    pub fn shape(&self) -> &ArrayShape {
        &self.shape
    }

    /// The address of the first element.
    pub fn data(&self) -> *const u8 {
        self.data
    }

    /// How many bytes apart the neighbours along each axis are.
    pub fn byte_strides(&self) -> &[isize] {
        &self.byte_strides
    }

    /// A dense copy. Any byte but 0 is a true boolean.
    pub fn to_tensor(&self) -> Result<Tensor> {
        Tensor::build(self.shape.clone(), |bytes| {
            let strides = dense_strides(&self.shape);
            // SAFETY: the constructor's promise, and `bytes` is a new row-major array of the same shape.
            unsafe { copy(&self.shape, self.data, &self.byte_strides, bytes.as_mut_ptr(), &strides) }
        })
    }

    /// Checks that a value of this shape can be written here: no two elements may share memory.
    pub fn check_target(&self, shape: &ArrayShape) -> Result<()> {
        if *shape != self.shape {
            return Err(Error::invalid_argument(format!("{shape} cannot be written to an array of {}", self.shape)));
        }
        if self.is_dense || self.span.is_empty() {
            return Ok(());
        }
        let axes = self.byte_strides.iter().map(|stride| stride.unsigned_abs()).zip(&shape.dimensions);
        let mut axes: SmallVec<[_; 4]> = axes.filter(|&(_, &length)| length > 1).collect();
        axes.sort_unstable();
        let step =
            |inner: usize, (stride, length): (usize, &usize)| (stride >= inner).then(|| inner + stride * (length - 1));
        let overlapping = || Error::invalid_argument("its strides make elements overlap, so it cannot be written to");
        axes.into_iter().try_fold(shape.element.bytes(), step).map(drop).ok_or_else(overlapping)
    }

    /// Overwrites the elements with a tensor's, if [`BorrowedArray::check_target`] allows that.
    ///
    /// # Safety
    /// The elements are writable, nobody else is using them, and they are not the tensor's.
    pub unsafe fn copy_from(&self, tensor: &Tensor) -> Result<()> {
        self.check_target(tensor.shape())?;
        // SAFETY: the caller's promise, and the shapes are equal.
        unsafe {
            copy(&self.shape, tensor.bytes().as_ptr(), &dense_strides(&self.shape), self.data, &self.byte_strides)
        };
        Ok(())
    }

    /// The addresses from the lowest element to the end of the highest.
    pub(crate) fn span(&self) -> Range<usize> {
        self.span.clone()
    }

    /// Whether generated code can address it: it is row-major, aligned and not empty.
    pub(crate) fn is_dense(&self) -> bool {
        self.is_dense
    }

    /// The bytes, if generated code can read them as they are.
    #[inline]
    pub(crate) fn dense_bytes(&self) -> Option<&[u8]> {
        // SAFETY: the constructor's promise, and a dense array's elements fill its span.
        let bytes = self.is_dense.then(|| unsafe { std::slice::from_raw_parts(self.data, self.span.len()) })?;
        (self.shape.element != ElementType::Pred || bytes.iter().fold(0, |all, byte| all | byte) <= 1).then_some(bytes)
    }
}

impl<'a> From<&'a Tensor> for BorrowedArray<'a> {
    fn from(tensor: &'a Tensor) -> Self {
        // SAFETY: the tensor is immutable while it is borrowed.
        unsafe { Self::new(tensor.bytes().as_ptr(), tensor.shape().clone(), None) }.expect("a tensor is in memory")
    }
}

/// The addresses that a non-empty array touches, unless no object could hold them.
fn span_of<'a>(first: usize, size: usize, axes: impl Iterator<Item = (&'a usize, &'a isize)>) -> Option<Range<usize>> {
    let mut span = first..first.checked_add(size)?;
    for (&length, &stride) in axes {
        let reach = stride.checked_mul(length as isize - 1)?;
        let end = if reach < 0 { &mut span.start } else { &mut span.end };
        *end = end.checked_add_signed(reach)?;
    }
    (span.start > 0 && isize::try_from(span.end).is_ok()).then_some(span)
}

fn dense_strides(shape: &ArrayShape) -> Strides {
    let bytes = |stride: usize| stride.saturating_mul(shape.element.bytes()) as isize;
    row_major_strides(&shape.dimensions).into_iter().map(bytes).collect()
}

#[derive(Clone, Copy)]
struct Axis {
    length: isize,
    from: isize,
    to: isize,
}

/// # Safety
/// The two are arrays of this shape with these byte strides, and do not overlap. The second is writable.
unsafe fn copy(shape: &ArrayShape, mut from: *const u8, from_strides: &[isize], mut to: *mut u8, to_strides: &[isize]) {
    if shape.element_count() == 0 {
        return;
    }
    let axes = shape.dimensions.iter().zip(from_strides).zip(to_strides).filter(|((length, _), _)| **length > 1);
    let mut axes: SmallVec<[_; 4]> =
        axes.map(|((&length, &from), &to)| Axis { length: length as isize, from, to }).collect();
    // Inner axes that are contiguous on both sides make one large element.
    let mut size = shape.element.bytes() as isize;
    while let Some(&inner) = axes.last().filter(|inner| inner.from == size && inner.to == size) {
        size *= inner.length;
        axes.pop();
    }
    // A plane of the innermost axis and the other side's densest one keeps a transposition within the cache.
    let single = Axis { length: 1, from: 0, to: 0 };
    let columns = axes.pop().unwrap_or(single);
    let densest = (0..axes.len()).min_by_key(|&at| axes[at].from.unsigned_abs().min(axes[at].to.unsigned_abs()));
    let rows = densest.map_or(single, |at| axes.remove(at));
    let copy_plane = match size {
        1 => copy_plane::<1>,
        2 => copy_plane::<2>,
        4 => copy_plane::<4>,
        8 => copy_plane::<8>,
        16 => copy_plane::<16>,
        _ => copy_plane::<0>,
    };
    let mut index = Strides::from_elem(0, axes.len());
    loop {
        // SAFETY: both addresses are those of the plane at `index`.
        unsafe { copy_plane(size as usize, from, to, rows, columns) };
        let Some(next) = (0..axes.len()).rfind(|&at| index[at] + 1 < axes[at].length) else { return };
        for (at, axis) in axes.iter().enumerate().skip(next) {
            let steps = if at == next { 1 } else { -index[at] };
            index[at] += steps;
            (from, to) = (from.wrapping_offset(steps * axis.from), to.wrapping_offset(steps * axis.to));
        }
    }
}

/// `SIZE` is `size` where that is known while compiling, and otherwise 0.
///
/// # Safety
/// As for [`copy`].
unsafe fn copy_plane<const SIZE: usize>(size: usize, from: *const u8, to: *mut u8, rows: Axis, columns: Axis) {
    const STRIP: isize = 64;
    let size = if SIZE == 0 { size } else { SIZE };
    let is_transposed = columns.from.abs().max(columns.to.abs()) > 64;
    let strip = if is_transposed { STRIP } else { columns.length };
    for start in (0..columns.length).step_by(strip as usize) {
        for row in 0..rows.length {
            for column in start..columns.length.min(start + strip) {
                // SAFETY: the element is within both arrays.
                unsafe {
                    let source = from.offset(row * rows.from + column * columns.from);
                    to.offset(row * rows.to + column * columns.to).copy_from_nonoverlapping(source, size);
                }
            }
        }
    }
}
