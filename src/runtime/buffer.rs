//! Values that stay with the runtime between calls, and whose end their owner can choose.

use std::fmt;
use std::sync::Mutex;

use crate::error::{Error, Result};
use crate::tensor::{IntoLiteral, Literal, Shape, Tensor};
use crate::threads::lock;

/// An array or a tuple that calls read where it is, until it is deleted, donated or dropped.
///
/// A result becomes one without a copy. A run that is using it keeps the memory until it ends.
pub struct Buffer {
    shape: Shape,
    /// The leaves, or what became of them.
    arrays: Mutex<Result<Vec<Tensor>, &'static str>>,
}

impl Buffer {
    /// A buffer that holds this value.
    pub fn new(value: impl IntoLiteral) -> Result<Self> {
        value.into_literal().map(Self::from)
    }

    /// The value's type, which is known even after it is deleted.
    pub fn shape(&self) -> &Shape {
        &self.shape
    }

    /// The value, which shares the buffer's memory. Fails if it is deleted.
    pub fn to_literal(&self) -> Result<Literal> {
        Literal::from_leaves(&self.shape, self.arrays()?)
    }

    /// Gives up the memory. Doing so again does nothing.
    pub fn delete(&self) {
        self.end("deleted");
    }

    /// Whether it was deleted or donated.
    pub fn is_deleted(&self) -> bool {
        lock(&self.arrays).is_err()
    }

    pub(super) fn arrays(&self) -> Result<Vec<Tensor>> {
        let gone = |fate| Error::invalid_argument(format!("the buffer of {} was {fate}", self.shape));
        lock(&self.arrays).clone().map_err(gone)
    }

    pub(super) fn end(&self, fate: &'static str) {
        let mut arrays = lock(&self.arrays);
        if arrays.is_ok() {
            *arrays = Err(fate);
        }
    }
}

impl From<Literal> for Buffer {
    fn from(value: Literal) -> Self {
        Self { shape: value.shape(), arrays: Mutex::new(Ok(value.into_leaves())) }
    }
}

impl fmt::Debug for Buffer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Buffer").field("shape", &self.shape).field("deleted", &self.is_deleted()).finish()
    }
}
