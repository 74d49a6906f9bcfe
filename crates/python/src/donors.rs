//! Finds the tensor behind a JAX array that a donating function returned, so that the next call can overwrite it.
#![allow(unsafe_code)]

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use pyo3::prelude::*;
use tensorlift::{BorrowedArray, Tensor};

use crate::arrays::{to_numpy, to_numpy_in};

/// A smaller array is copied sooner than it is found.
const LEAST_BYTES: usize = 16 << 10;

/// Tensors by their address. The lock is taken only with the GIL, so nobody waits for it or forks while it is held.
fn tensors() -> MutexGuard<'static, BTreeMap<usize, Tensor>> {
    static TENSORS: Mutex<BTreeMap<usize, Tensor>> = Mutex::new(BTreeMap::new());
    TENSORS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The `base` of a NumPy array, which keeps the tensor at this address on the list.
#[pyclass(frozen, module = "tensorlift._native")]
struct Enlisted(usize);

impl Drop for Enlisted {
    fn drop(&mut self) {
        tensors().remove(&self.0);
    }
}

/// [`to_numpy`] of a new tensor, which can then be found for as long as the array lives.
pub fn enlist(py: Python<'_>, tensor: Tensor) -> PyResult<Bound<'_, PyAny>> {
    if tensor.bytes().len() < LEAST_BYTES {
        return to_numpy(py, tensor);
    }
    let address = tensor.bytes().as_ptr().addr();
    tensors().insert(address, tensor.clone());
    // SAFETY: the list has a clone, until the base is dropped.
    unsafe { to_numpy_in(Bound::new(py, Enlisted(address))?.as_any(), &tensor) }
}

/// The tensor that an array is, and is not merely a view of, if it is on the list.
pub fn find(array: &BorrowedArray<'_>) -> Option<Tensor> {
    let is_whole =
        |whole: BorrowedArray<'_>| (whole.shape(), whole.byte_strides()) == (array.shape(), array.byte_strides());
    tensors().get(&array.data().addr()).filter(|&tensor| is_whole(tensor.into())).cloned()
}
