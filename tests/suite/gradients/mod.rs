//! Derivatives: each rule against finite differences, the conventions where there is no derivative, and JAX's results.

mod control;
mod conventions;
mod differences;
mod halves;
mod interface;
mod newcomer;
mod rules;
mod transformer;

use tensorlift::{Backend, CompileOptions, Computation, Tensor};

use crate::ops::data::parts;

#[track_caller]
fn run_on(backend: Backend, computation: &Computation, arguments: &[Tensor]) -> Vec<Tensor> {
    let options = CompileOptions { backend, verify: true, ..CompileOptions::default() };
    computation.compile_with(&options).unwrap().run(arguments).unwrap()
}

/// The elements of all the results, on which the back ends must agree.
#[track_caller]
fn run(computation: &Computation, arguments: &[Tensor]) -> Vec<f64> {
    let [compiled, interpreted] =
        [Backend::Jit, Backend::Interpreter].map(|on| elements(&run_on(on, computation, arguments)));
    assert_near(&compiled, &interpreted, 1e-14, "the back ends");
    compiled
}

fn elements(arrays: &[Tensor]) -> Vec<f64> {
    arrays.iter().filter(|array| array.shape().element.is_float()).flat_map(parts).collect()
}

/// The tolerance is relative to the largest expected element, if that is above 1.
#[track_caller]
fn assert_near(actual: &[f64], expected: &[f64], tolerance: f64, what: &str) {
    let scale = expected.iter().filter(|x| x.is_finite()).fold(1.0, |scale, x| x.abs().max(scale));
    let agrees = |(a, b): (&f64, &f64)| a == b || (a - b).abs() <= tolerance * scale;
    assert!(
        actual.len() == expected.len() && actual.iter().zip(expected).all(agrees),
        "{what}: {actual:?} is not {expected:?}"
    );
}

/// `benches/xla/gradients.py --fixture` writes the program, and its arguments followed by JAX's loss and gradients.
#[cfg(feature = "npz")]
#[test]
fn a_transformers_gradients_match_jaxs() {
    let folder = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/suite/gradients");
    let read = Computation::from_file(folder.join("transformer.mlir")).unwrap();
    let arrays = tensorlift::npz::read(folder.join("transformer.npz")).unwrap();
    let (arguments, expected) = arrays.split_at(read.signature().parameters.len());
    for loss in [transformer::loss(read.signature()).unwrap(), read] {
        for backend in [Backend::Jit, Backend::Interpreter] {
            let results = run_on(backend, &loss.value_and_grad(1..arguments.len()).unwrap(), arguments);
            // Only the order of the sums differs.
            assert_near(&elements(&results), &elements(expected), 1e-12, loss.name());
        }
    }
}
