//! Compiling once: the caches, saved executables and object files.

mod disk;
mod memory;
#[cfg(target_os = "linux")]
mod objects;
mod saved;

use tensorlift::{Backend, Client, CompileOptions, Computation, ComputationBuilder, Executable, Isa, Shape, Tensor};

/// Its second line fails unless the argument is 2.
const CHECKED: &str = "func.func @main(%x: tensor<f32>) -> tensor<f32> {
  check.expect_eq_const %x, dense<2.0> : tensor<f32>
  return %x : tensor<f32>
}";

fn scale(factor: f32) -> Computation {
    let b = ComputationBuilder::new("scale");
    b.build(b.parameter("x", Shape::scalar::<f32>()) * factor).unwrap()
}

fn call(executable: &Executable, x: f32) -> f32 {
    executable.execute(x).unwrap().try_into().unwrap()
}

/// Too large to be compared by its bytes. Its elements are 1, but for the last.
fn weights(last: f32) -> Tensor {
    Tensor::new([5000], &[&[1.0; 4999][..], &[last]].concat()).unwrap()
}

fn weighted(weights: &Tensor) -> Computation {
    let b = ComputationBuilder::new("weighted");
    b.build((b.constant(weights.clone()) * b.parameter("x", Shape::scalar::<f32>())).sum([0])).unwrap()
}

/// Requests that each differ from another in one constant, attribute or option, and what each gives for 2.
fn near_misses() -> Vec<(Computation, CompileOptions, f32)> {
    let summed = |axis: usize| {
        let b = ComputationBuilder::new("summed");
        let matrix = b.constant(Tensor::new([2, 2], &[1.0f32, 2.0, 4.0, 8.0]).unwrap());
        b.build((matrix * b.parameter("x", Shape::scalar::<f32>())).sum([axis]).max([0])).unwrap()
    };
    let programs = [
        (scale(3.0), 6.0),
        (scale(3.0f32.next_up()), 6.0f32.next_up()),
        (scale(3.0).donating([0]).unwrap(), 6.0),
        (scale(0.0), 0.0),
        (scale(-0.0), -0.0),
        (weighted(&weights(1.0)), 10_000.0),
        (weighted(&weights(2.0)), 10_002.0),
        (summed(0), 20.0),
        (summed(1), 24.0),
    ];
    let plain = CompileOptions::default;
    let options = [
        CompileOptions { isa: Isa::Portable, ..plain() },
        CompileOptions { fold_constants: false, ..plain() },
        CompileOptions { cramped: true, ..plain() },
        CompileOptions { profile: true, ..plain() },
    ];
    let programs = programs.into_iter().map(|(computation, result)| (computation, plain(), result));
    programs.chain(options.map(|options| (scale(3.0), options, 6.0))).collect()
}

/// Compiles them all, as graphs and as text, and gives how many that is.
fn compile_near_misses(client: &Client, requests: &[(Computation, CompileOptions, f32)]) -> u64 {
    for (computation, options, expected) in requests {
        let from_text = client.compile_stablehlo(computation.to_stablehlo(), options);
        for executable in [client.compile(computation, options), from_text] {
            assert_eq!(call(&executable.unwrap(), 2.0).to_bits(), expected.to_bits());
        }
    }
    2 * requests.len() as u64
}

fn interpreter() -> CompileOptions {
    CompileOptions { backend: Backend::Interpreter, ..CompileOptions::default() }
}
