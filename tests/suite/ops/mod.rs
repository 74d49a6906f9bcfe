//! Each op's tests, written once and run on every back end.
//!
//! Expected values are worked out by hand or by plain Rust that shares nothing with either back end. Results must
//! match bit for bit, NaN payloads apart, unless a test states a tolerance; sums are of small whole numbers, which
//! are exact in any order.

pub mod data;
pub mod runner;

mod array;
mod complex;
mod control;
mod conversions;
pub mod elementwise;
mod factorisations;
pub mod indexing;
mod linalg;
mod movement;
mod products;
mod random;
pub mod reductions;
mod sorting;
mod windows;
