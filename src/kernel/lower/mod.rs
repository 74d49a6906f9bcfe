//! Lowers a plan to kernel IR: one scalar function for the program, and one vector function for each kernel.

mod entry;
mod folds;
mod indices;
mod lanes;
mod loads;
mod loops;
mod packed;
mod point;
mod prefetch;
mod schedule;
mod stores;
mod tiles;
mod words;

pub use entry::lower;
