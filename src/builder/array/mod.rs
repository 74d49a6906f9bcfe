//! The methods that a user of NumPy or `ndarray` expects. Each is made of the graph's ops, and adds no semantics.

mod axes;
mod einsum;
mod indexing;
mod loops;
mod neural;
mod shaping;
mod summaries;

pub use self::axes::{AxisIndex, AxisList, index_type};
