//! The builder's own behaviour, and the host values that go in and come out. What each op computes is in `ops`.

mod errors;
mod literals;
mod mistakes;
mod statistics;
mod structure;
