//! What makes an answer right: the promises, and the kinds of fault that tensor compilers are prone to.

mod attributes;
mod exactness;
mod narrow;
mod safety;
mod scaling;
mod sums;
