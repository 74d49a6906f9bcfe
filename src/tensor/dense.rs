//! A dense array in host memory.

use std::sync::{Arc, atomic};

use super::packing::{self, Packing};
use super::{ArrayShape, Element, ElementType, Storage};
use crate::error::{Error, Result};

/// An immutable, dense, row-major array. Clones share their memory.
///
/// Two tensors are equal when their shapes and their bits are.
// Invariant: `storage` holds `shape.bytes()` bytes, and each byte of a boolean array is 0 or 1.
#[derive(Clone)]
pub struct Tensor {
    shape: ArrayShape,
    storage: Arc<Storage>,
}

impl Tensor {
    /// An array holding `elements` in row-major order.
    pub fn new<T: Element>(dimensions: impl IntoIterator<Item = usize>, elements: &[T]) -> Result<Self> {
        Self::from_bytes(ArrayShape::new(T::TYPE, dimensions), bytemuck::cast_slice(elements))
    }

    /// A single value.
    pub fn scalar<T: Element>(value: T) -> Self {
        Self::new([], &[value]).expect("a scalar has one element")
    }

    /// An array from its raw bytes, in this machine's byte order. Any byte but 0 is a true boolean.
    pub fn from_bytes(shape: ArrayShape, bytes: &[u8]) -> Result<Self> {
        shape.check_bytes(bytes.len() as u64)?;
        Self::build(shape, |target| target.copy_from_slice(bytes))
    }

    /// An array whose bytes start as zeros and are then written by `fill`.
    pub(crate) fn build(shape: ArrayShape, fill: impl FnOnce(&mut [u8])) -> Result<Self> {
        Self::try_build(shape, |bytes| {
            fill(bytes);
            Ok(())
        })
    }

    /// [`Tensor::build`], which touches no more of the memory if `fill` fails.
    pub(crate) fn try_build(shape: ArrayShape, fill: impl FnOnce(&mut [u8]) -> Result<()>) -> Result<Self> {
        let mut storage = Storage::zeroed(shape.bytes())?;
        fill(storage.bytes_mut())?;
        if shape.element == ElementType::Pred {
            storage.bytes_mut().iter_mut().for_each(|byte| *byte = u8::from(*byte != 0));
        }
        Ok(Self { shape, storage: Arc::new(storage) })
    }

    /// An array in memory that holds, or will before it is read, `shape.bytes()` valid bytes.
    pub(crate) fn from_storage(shape: ArrayShape, storage: Storage) -> Self {
        Self { shape, storage: Arc::new(storage) }
    }

    /// Whether no other tensor has this memory. Whoever has the only access to this one may then write to it.
    pub fn is_unshared(&self) -> bool {
        let is_unshared = Arc::strong_count(&self.storage) == 1;
        // What other threads read before they dropped their clones happens before any write.
        atomic::fence(atomic::Ordering::Acquire);
        is_unshared && !self.is_weight()
    }

    /// Whether it is a weight from a file, or a packed copy of a constant. Compiling never reads either.
    pub(crate) fn is_weight(&self) -> bool {
        self.storage.is_lazy()
    }

    /// A rearranged copy, which is made when it is first read. All who ask for the same one share it.
    pub(crate) fn packed(&self, packing: Packing) -> Result<Self> {
        Ok(Self { shape: packing.shape(), storage: packing::packed(&self.storage, packing)? })
    }

    /// The bytes that it is a rearranged copy of, and how.
    pub(crate) fn packed_from(&self) -> Option<(Self, &Packing)> {
        let deferred = self.storage.deferred().filter(|deferred| !deferred.only_aligns())?;
        let shape = ArrayShape::new(ElementType::U8, [deferred.source.len()]);
        Some((Self { shape, storage: deferred.source.clone() }, &deferred.packing))
    }

    /// The first byte, for writing while no slice of it is in use.
    pub(crate) fn address(&self) -> *mut u8 {
        self.storage.address()
    }

    /// The element type and dimensions.
    pub fn shape(&self) -> &ArrayShape {
        &self.shape
    }

    /// The raw bytes. They are aligned to 64, or to their element if they are in a file of [`Weights`](crate::Weights).
    pub fn bytes(&self) -> &[u8] {
        self.storage.bytes()
    }

    /// The elements in row-major order. Fails if they are not of type `T`.
    pub fn as_slice<T: Element>(&self) -> Result<&[T]> {
        if T::TYPE != self.shape.element {
            return Err(Error::invalid_argument(format!("cannot read {} as {}", self.shape, T::TYPE)));
        }
        Ok(bytemuck::checked::cast_slice(self.bytes()))
    }

    /// The same memory under other dimensions.
    pub fn reshape(&self, dimensions: impl IntoIterator<Item = usize>) -> Result<Self> {
        let shape = ArrayShape::new(self.shape.element, dimensions);
        if shape.element_count() != self.shape.element_count() {
            return Err(Error::invalid_argument(format!("cannot reshape {} to {shape}", self.shape)));
        }
        Ok(Self { shape, storage: self.storage.clone() })
    }

    /// The bits of the element at a row-major position, zero-extended. Not for complex types.
    pub(crate) fn bits_at(&self, position: usize) -> u64 {
        let size = self.shape.element.bytes();
        let mut bits = [0; 8];
        bits[..size].copy_from_slice(&self.bytes()[position * size..][..size]);
        u64::from_le_bytes(bits)
    }
}

impl PartialEq for Tensor {
    fn eq(&self, other: &Self) -> bool {
        self.shape == other.shape && self.bytes() == other.bytes()
    }
}

impl Eq for Tensor {}

impl std::fmt::Debug for Tensor {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}", self.shape)
    }
}
