//! Makes doctests of the manual's Rust blocks. `tests/manual` fails if a page that has one is missing.

#[doc = include_str!("../README.md")]
struct Readme;

#[doc = include_str!("../docs/builder.md")]
struct Builder;

#[doc = include_str!("../docs/caching.md")]
struct Caching;

#[doc = include_str!("../docs/comparing.md")]
struct Comparing;

#[doc = include_str!("../docs/devices.md")]
struct Devices;

#[doc = include_str!("../docs/errors.md")]
struct Errors;

#[doc = include_str!("../docs/gradients.md")]
struct Gradients;

#[doc = include_str!("../docs/monitoring.md")]
struct Monitoring;

#[doc = include_str!("../docs/replicas.md")]
struct Replicas;

#[doc = include_str!("../docs/running.md")]
struct Running;

#[doc = include_str!("../docs/weights.md")]
struct Weights;
