//! Times a small call from a C program, through the shared library, against the same call from Rust.

#[path = "../tests/c/installed.rs"]
mod installed;
#[allow(dead_code)]
#[path = "../../../benches/timing/mod.rs"]
mod timing;

use installed::{Installed, SHARED, output};
use tensorlift::ndarray::Array1;
use tensorlift::{Client, CompileOptions, Result};

const PROGRAM: &str = "func.func @main(%x: tensor<64xf32>, %y: tensor<64xf32>) -> tensor<64xf32> {
  %0 = stablehlo.add %x, %y : tensor<64xf32>
  return %0 : tensor<64xf32>
}";

fn main() -> Result<()> {
    let installed = Installed::new();
    let program = installed.build("benches/c_calls.c", SHARED);
    let from_c = output(installed.command(program).arg(PROGRAM));

    let add = Client::new().compile_stablehlo(PROGRAM, &CompileOptions::default())?;
    let (x, y, mut sum) = (Array1::<f32>::ones(64), Array1::<f32>::ones(64), Array1::<f32>::zeros(64));
    let from_rust = [
        ("execute", timing::seconds_per_call(|| add.execute((&x, &y)))?),
        ("execute_into", timing::seconds_per_call(|| add.execute_into((&x, &y), &mut sum))?),
    ];
    println!("{:<16} {:>10} {:>10}", "add 64 f32", "Rust, ns", "C, ns");
    for ((name, seconds), nanoseconds) in from_rust.into_iter().zip(from_c.lines()) {
        println!("{name:<16} {:>10.0} {nanoseconds:>10}", seconds * 1e9);
    }
    Ok(())
}
