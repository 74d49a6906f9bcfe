//! tensorlift as a C library. It holds no semantics: each function checks its pointers, and calls the Rust library.
//!
//! The documentation of public items is the text of `include/tensorlift.h`, which a test keeps current.
#![allow(unsafe_code, non_camel_case_types)]
// What callers promise about pointers is said once, at the top of the header.
#![allow(clippy::missing_safety_doc)]

mod status;

mod handles;
mod pointers;

mod context;
mod monitoring;
mod tensor;

mod client;

mod executable;
mod feeds;
