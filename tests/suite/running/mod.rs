//! The runtime beyond a plain call: buffers, prepared calls, cancellation, devices and traces.

mod allocations;
mod borrowed;
mod buffers;
mod cancel;
mod context;
mod device;
mod load;
mod prepared;
#[cfg(target_os = "linux")]
mod process;
mod trace;

use std::fmt::Debug;

use tensorlift::{
    Backend, Client, CompileOptions, Computation, ComputationBuilder, ErrorKind, Executable, Result, Shape,
};

const BACKENDS: [Backend; 2] = [Backend::Interpreter, Backend::Jit];

fn compile(client: &Client, computation: &Computation, backend: Backend) -> Executable {
    client.compile(computation, &CompileOptions { backend, ..CompileOptions::default() }).unwrap()
}

/// Counts an `i32` down to 0 in steps of 2, and gives the number of steps. It never ends for an odd one.
fn countdown() -> Computation {
    let b = ComputationBuilder::new("countdown");
    let start = (b.parameter("start", Shape::scalar::<i32>()), b.constant(0));
    b.build(b.while_loop(start, |(left, _)| left.ne(0), |(left, steps)| (left - 2, steps + 1)).1).unwrap()
}

const ENDLESS: i32 = 1;

/// Adds 1 to this many `f32`.
fn increment(length: usize) -> Computation {
    let b = ComputationBuilder::new("increment");
    b.build(b.parameter("x", Shape::array::<f32>([length])) + 1.0).unwrap()
}

#[track_caller]
fn assert_fails(outcome: Result<impl Debug>, kind: ErrorKind, text: &str) {
    let error = outcome.unwrap_err();
    assert!(error.kind() == kind && error.to_string().contains(text), "{:?}: {error}", error.kind());
}
