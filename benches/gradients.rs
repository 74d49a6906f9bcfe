//! Times our gradients of some losses beside JAX's, both compiled by tensorlift.
//! `python benches/xla/gradients.py` writes the programs first.

mod timing;
#[path = "../tests/suite/gradients/transformer.rs"]
mod transformer;

use std::path::Path;

use tensorlift::{Computation, Result, npz};

use self::timing::{is_selected, seconds_per_call};

fn main() -> Result<()> {
    println!("{:<30} {:>14} {:>10} {:>10} {:>7}", "loss", "differentiate", "ours", "JAX's", "ratio");
    for name in ["transformer", "convolutional", "lstm", "pendulum"].into_iter().filter(|name| is_selected(name)) {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("target/gradients").join(name);
        let (read, inputs) = (Computation::from_file(folder.join("loss.mlir"))?, npz::read(folder.join("inputs.npz"))?);
        let time = |gradient: Computation| {
            let executable = gradient.compile()?;
            seconds_per_call(|| executable.run(&inputs))
        };
        let theirs = time(Computation::from_file(folder.join("gradient.mlir"))?)?;
        let built = (name == "transformer").then(|| transformer::loss(read.signature())).transpose()?;
        for (source, loss) in built.map(|built| ("builder", built)).into_iter().chain([("StableHLO", read)]) {
            let differentiate = || loss.value_and_grad(1..inputs.len());
            let (transform, ours) = (seconds_per_call(differentiate)?, time(differentiate()?)?);
            let [transform, ours, theirs] = [transform, ours, theirs].map(|seconds| seconds * 1e3);
            let label = format!("{name}, from {source}");
            println!("{label:<30} {transform:>11.3} ms {ours:>7.3} ms {theirs:>7.3} ms {:>7.2}", ours / theirs);
        }
    }
    Ok(())
}
