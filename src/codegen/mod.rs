//! Turns kernel IR into machine code, and machine code into something to call. Knows nothing of tensors.

mod artifact;
mod compile;
mod cranelift;
mod link;
mod listing;
mod machine;
mod object;
#[cfg(test)]
pub mod testing;
#[cfg(test)]
mod tests;
mod wide;

pub use artifact::{Artifact, SPARE_STACK_BYTES};
pub use compile::compile;
pub use link::{Code, link};
pub use listing::{assembly_listing, cranelift_listing};
pub use machine::{Isa, Machine};
pub use object::{BAD_SCRATCH, ObjectLayout, write_object};
