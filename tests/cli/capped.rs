//! Programs that are too large, under a cap on memory: each is a failure with a message, and none an abort.

use std::fs::File;
use std::process::Command;

use tensorlift::limits::{OPS, TEXT_BYTES};

use super::{BACKENDS, Folder};

#[track_caller]
fn fail_within(megabytes: usize, folder: &Folder, arguments: &str, message: &str) {
    let script = format!("ulimit -v {}; exec \"$0\" --threads 1 {arguments}", megabytes << 10);
    let mut shell = Command::new("sh");
    let ended = shell.args(["-c", &script, env!("CARGO_BIN_EXE_tensorlift")]).current_dir(folder.path("")).output();
    let (status, errors) = ended.map(|ended| (ended.status, String::from_utf8(ended.stderr).unwrap())).unwrap();
    assert!(status.code() == Some(1) && errors.contains(message), "{arguments}: {status}: {errors}");
}

/// Each function calls the one before it twice.
fn doubling(levels: usize) -> String {
    let function = |name: &str, ops: &str| {
        format!("func.func @{name}(%x: T) -> T {{ {ops} return %y : T }}\n").replace('T', "tensor<f32>")
    };
    let calls = |callee| format!("%0 = call @f{callee}(%x) : (T) -> T %y = call @f{callee}(%0) : (T) -> T");
    let inner: String = (1..levels).map(|level| function(&format!("f{level}"), &calls(level - 1))).collect();
    function("f0", "%y = stablehlo.sine %x : T") + &inner + &function("main", &calls(levels - 1))
}

#[test]
fn programs_past_a_limit_are_refused_within_a_gibibyte() {
    let folder = Folder::new();
    File::create(folder.path("long.mlir")).unwrap().set_len(TEXT_BYTES as u64 + 1).unwrap();
    folder.write("doubling.mlir", doubling(60));
    folder.write("splat.mlir", giving("1000000x1000000xf32", "%y = stablehlo.constant dense<1.0> : Y"));
    for backend in BACKENDS {
        for (name, message) in [
            ("long", "the text has 4294967295 bytes, but the limit is 4294967294"),
            ("doubling", "more than 4194304 ops"),
            ("splat", "cannot allocate 4000000000000 bytes"),
        ] {
            fail_within(1024, &folder, &format!("run {name}.mlir {backend}"), message);
        }
    }
    folder.write("flat.mlir", flat("%0 = call @f()\n", OPS + 1));
    fail_within(1024, &folder, "run flat.mlir", "more than 4194304 ops");
}

fn flat(op: &str, count: usize) -> String {
    format!("func.func @main() {{\n{} return }}", op.repeat(count))
}

/// A program whose `ops` make `%y`, of the type `Y`.
fn giving(result: &str, ops: &str) -> String {
    format!("func.func @main() -> Y {{ {ops} return %y : Y }}").replace(" Y", &format!(" tensor<{result}>"))
}

#[test]
fn work_that_does_not_fit_in_memory_is_an_error() {
    let folder = Folder::new();
    let transform = |length: usize| {
        let ops = format!("%x = stablehlo.iota dim = 0 : Y %y = stablehlo.fft %x, type = FFT, length = [{length}] : Y");
        giving(&format!("{length}xcomplex<f32>"), &ops)
    };
    folder.write("flat.mlir", flat("call @f() : () -> ()\n", 1_000_000));
    folder.write("calls.mlir", doubling(19));
    folder.write("plan.mlir", transform(1_000_000_007));
    folder.write("transform.mlir", transform(2_000_003));
    File::create(folder.path("zeros.mlir")).unwrap().set_len(1 << 30).unwrap();
    for (arguments, message) in [
        ("run flat.mlir", "bytes to hold a program"),
        ("run calls.mlir", "bytes to compile"),
        ("run plan.mlir", "bytes to plan a Fourier transform"),
        ("run transform.mlir --backend interpreter", "bytes to interpret fft"),
        ("run zeros.mlir", "cannot read zeros.mlir: out of memory"),
    ] {
        fail_within(256, &folder, arguments, message);
    }
}
