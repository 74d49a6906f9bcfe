//! What the targets demand of a program that was accepted, and of the model server.

mod conversation;
mod mutate;
// The server is a part of the command, which cannot be a dependency.
#[allow(dead_code)]
#[path = "../../../src/bin/tensorlift/options.rs"]
mod options;
#[allow(dead_code)]
#[path = "../../../src/bin/tensorlift/serve/mod.rs"]
mod serve;

use std::sync::LazyLock;
use std::time::Duration;

use tensorlift::{
    Backend, Client, ClientOptions, CompileOptions, Computation, Distribution, ErrorKind, Inputs, Isa, Result,
    RunOptions, random_inputs,
};

pub use self::conversation::{COMMANDS, SPEC, converse};
pub use self::mutate::mutate_text;

type Outcome = Result<std::process::ExitCode, Box<dyn std::error::Error + Send + Sync>>;

/// A program with more work or memory than this is compiled, but not run.
const SMALL: u64 = 50_000;

/// One thread and no cache, so that coverage depends on the input alone.
pub static CLIENT: LazyLock<Client> = LazyLock::new(|| {
    let options = ClientOptions { threads: Some(1), memory_cache: tensorlift::CacheSize::ZERO, ..Default::default() };
    Client::with_options(&options).unwrap()
});

/// Any error will do, but for one that admits a bug.
#[track_caller]
pub fn allow_refusal<T>(outcome: Result<T>) -> Option<T> {
    outcome.map_err(|error| assert!(!matches!(error.kind(), ErrorKind::Internal | ErrorKind::Mismatch), "{error}")).ok()
}

/// The program must print, read back and compile. If it is small, it must run, and both back ends must agree.
pub fn exercise(computation: &Computation, variant: usize) -> Option<()> {
    Computation::from_stablehlo(&computation.to_stablehlo()).unwrap();
    let options = CompileOptions {
        isa: [Isa::Native, Isa::Avx2, Isa::Portable][variant % 3],
        fold_constants: variant.is_multiple_of(4),
        cramped: variant.is_multiple_of(5),
        verify: true,
        ..CompileOptions::default()
    };
    let jit = allow_refusal(CLIENT.compile(computation, &options))?;
    let cost = computation.statistics();
    if [cost.flops, cost.transcendentals, cost.bytes_moved, cost.peak_bytes].into_iter().any(|count| count > SMALL) {
        return None;
    }
    let interpreter = CLIENT.compile(computation, &CompileOptions { backend: Backend::Interpreter, ..options.clone() });
    let inputs = random_inputs(computation, Distribution::ALL[variant / 3 % 3], variant as u64).unwrap();
    let briefly = RunOptions { timeout: Some(Duration::from_millis(20)), ..RunOptions::default() };
    let actual = allow_refusal(jit.run_with(&inputs, &briefly))?;
    let expected = allow_refusal(interpreter.unwrap().run_with(&inputs, &briefly))?;
    // A comparison has no time-out, so it comes only after both runs have ended.
    if actual != expected {
        allow_refusal(CLIENT.compare(computation, Inputs::Given(&inputs), &options))?;
    }
    Some(())
}
