//! What tensorlift's generated code calls. There is no compiler in here, so an object file can link with it alone.

mod abi;
mod call;
mod fft;
mod fork;
mod linalg;
mod matmul;
mod object;
mod pool;
mod routine;
mod simd;
mod sort;
#[cfg(test)]
mod tests;
mod top_k;

pub use abi::{Context, Entry, Kernel, Status};
pub use call::{Call, Prepared};
pub use fork::{Inherited, PerProcess};
pub use linalg::{complex_schur, real_schur};
pub use object::Object;
pub use pool::Pool;
pub use routine::{Algorithm, ArgSort, Fft, Linalg, Matmul, Number, Order, Routine, TopK};
