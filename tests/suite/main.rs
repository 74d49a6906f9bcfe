//! The integration tests, as one binary.

mod builder;
mod caching;
mod compare;
mod fusion;
mod gradients;
mod layers;
mod limits;
mod models;
mod numerics;
mod ops;
mod random;
mod replicas;
mod running;
mod runtime;
#[cfg(all(unix, feature = "cli"))]
mod serving;
mod stablehlo;
mod weights;
