//! Arrays that are known only by a shape and an address, as generated code knows them.
#![allow(unsafe_code)]

use std::ptr;
use std::sync::Arc;

use crate::error::Result;
use crate::tensor::{ArrayShape, MemoryPool, Storage, Tensor};

/// The bytes of the array at `address`. An empty array may have any address, and a slice may not.
pub fn bytes_at(shape: &ArrayShape, address: *const u8) -> *mut [u8] {
    let start = if shape.bytes() == 0 { ptr::dangling_mut() } else { address.cast_mut() };
    ptr::slice_from_raw_parts_mut(start, shape.bytes())
}

/// A copy in the pool's memory.
///
/// # Safety
/// A valid array of this shape is at `address`.
pub unsafe fn copy_of(shape: &ArrayShape, address: *const u8, pool: &Arc<MemoryPool>) -> Result<Tensor> {
    // SAFETY: the caller's promise. The storage is new, and every byte of it is written.
    unsafe {
        let storage = Storage::uninitialized(shape.bytes(), pool)?;
        storage.address().copy_from_nonoverlapping(address, shape.bytes());
        Ok(Tensor::from_storage(shape.clone(), storage))
    }
}
