//! Element types, shapes and host values. Knows nothing of graphs.

mod axes;
mod borrowed;
mod convert;
mod dense;
mod display;
mod element;
mod literal;
#[cfg(feature = "npz")]
mod npy;
#[cfg(feature = "npz")]
pub mod npz;
mod packing;
mod pool;
mod shape;
mod storage;
mod weights;

pub(crate) use axes::{long_axes, other_axes, pick, renumber, reshape_runs, same_long_axes, sorting_order};
pub use borrowed::BorrowedArray;
pub use convert::IntoLiteral;
pub use dense::Tensor;
pub use element::{Element, ElementKind, ElementType};
pub use literal::Literal;
pub(crate) use packing::Packing;
pub(crate) use pool::MemoryPool;
pub(crate) use shape::row_major_strides;
pub use shape::{ArrayShape, Axes, Dimensions, Shape};
pub(crate) use storage::Storage;
pub use weights::Weights;
