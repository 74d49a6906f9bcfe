//! Programs that are too large, under a cap on memory: each is a failure with a message, and none an abort.

use std::fs::File;
use std::io::Write;

use tensorlift::limits::{OPS, TEXT_BYTES};

use super::{BACKENDS, Ended, Folder, npy};

fn within(megabytes: usize, folder: &Folder, arguments: &str) -> Ended {
    folder.shell(&format!("ulimit -v {}; exec \"$0\" --threads 1 {arguments}", megabytes << 10))
}

#[track_caller]
fn fail_within(megabytes: usize, folder: &Folder, arguments: &str, message: &str) {
    let ended = within(megabytes, folder, arguments);
    assert!(ended.status == 1 && ended.errors.contains(message), "{arguments}: {ended:?}");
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
            ("splat", "result 0 (f32[1000000,1000000]): cannot allocate 4000000000000 bytes"),
        ] {
            fail_within(1024, &folder, &format!("run {name}.mlir {backend}"), message);
        }
    }
    // The return is an op too.
    folder.write("flat.mlir", flat("call @f()\n", OPS));
    fail_within(1024, &folder, "run flat.mlir", "flat.mlir:4194306: the program has more than 4194304 ops");
    folder.write("flat.mlir", flat("%0 = stablehlo.iota ", OPS + 1));
    fail_within(1024, &folder, "run flat.mlir", "flat.mlir:2: the program has more than 4194304 ops");
}

fn flat(op: &str, count: usize) -> String {
    format!("func.func @main() {{\n{}return }}", op.repeat(count))
}

/// A program whose `ops` make `%y`, of the type `Y`.
fn giving(result: &str, ops: &str) -> String {
    format!("func.func @main() -> Y {{ {ops} return %y : Y }}").replace(" Y", &format!(" tensor<{result}>"))
}

/// Few ops, but a great deal of code, in a reducer that cannot be split between kernels.
fn sines(count: usize) -> String {
    let ops: String = (0..count).map(|step| format!("%{} = stablehlo.sine %{step} : S ", step + 1)).collect();
    let body = format!("^bb0(%a: S, %b: S): %0 = stablehlo.subtract %a, %b : S {ops} stablehlo.return %{count} : S");
    let reduction = format!(
        "%x = stablehlo.iota dim = 0 : X %z = stablehlo.constant dense<0.0> : S
         %y = \"stablehlo.reduce\"(%x, %z) ({{ {body} }}) {{dimensions = array<i64: 0>}} : (X, S) -> Y"
    );
    giving("96xf32", &reduction.replace('S', "tensor<f32>").replace('X', "tensor<20x96xf32>"))
}

#[test]
fn a_kernel_that_cannot_be_lowered_is_an_error() {
    let folder = Folder::new();
    folder.write("sines.mlir", sines(10_000));
    fail_within(128, &folder, "explain sines.mlir --stage kernels", "bytes to compile a kernel");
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
    folder.write("sines.mlir", sines(700));
    folder.write("plan.mlir", transform(1_000_000_007));
    folder.write("transform.mlir", transform(2_000_003));
    File::create(folder.path("zeros.mlir")).unwrap().set_len(1 << 30).unwrap();
    for (arguments, message) in [
        ("run flat.mlir", "bytes to hold more of the program"),
        ("run calls.mlir", "bytes to compile"),
        ("run sines.mlir --isa portable", "bytes to compile a kernel"),
        ("run plan.mlir", "bytes to plan a Fourier transform"),
        ("run transform.mlir --backend interpreter", "bytes to interpret fft"),
        ("run zeros.mlir", "cannot read zeros.mlir: out of memory"),
    ] {
        fail_within(256, &folder, arguments, message);
    }
}

#[test]
fn long_lists_of_any_kind_are_errors() {
    let folder = Folder::new();
    for (start, item) in [
        ("func.func @main() { stablehlo.constant {", "a,"),
        ("func.func @main(%x: tensor<f32>) { stablehlo.add ", "%x "),
        ("func.func @main() { ", "%x,"),
        ("!t = tensor<f32> func.func @main() { stablehlo.add : ", "!t,"),
        ("", "#a = loc()"),
    ] {
        folder.write("long.mlir", start.to_owned() + &item.repeat(1_500_000));
        fail_within(128, &folder, "run long.mlir", "bytes to hold more of the program");
    }
}

#[test]
fn copying_a_large_constant_is_an_error() {
    let folder = Folder::new();
    let bytes = 24 << 20;
    let constant = format!("%y = stablehlo.constant dense<\"0x{}\"> : Y", "01".repeat(bytes));
    folder.write("large.mlir", giving(&format!("{bytes}xi8"), &constant));
    for (arguments, message) in [
        ("explain large.mlir --stage graph", "bytes to print the program"),
        ("compile large.mlir --emit object --output large.o", "bytes to write an object file"),
    ] {
        fail_within(144, &folder, arguments, message);
    }
}

#[test]
fn an_input_takes_no_more_memory_than_its_array() {
    const BYTES: u64 = 160 << 20;
    let folder = Folder::new();
    let mut file = File::create(folder.path("large.npy")).unwrap();
    file.write_all(&npy("|i1", "False", &format!("({BYTES},)"), &[])).unwrap();
    file.set_len(file.metadata().unwrap().len() + BYTES).unwrap();
    folder.write("take.mlir", format!("func.func @main(%x: tensor<{BYTES}xi8>) {{ return }}"));
    assert_eq!(within(256, &folder, "run take.mlir --inputs large.npy").status, 0);
    fail_within(128, &folder, "run take.mlir --inputs large.npy", "cannot read large.npy: cannot allocate");
}

#[test]
fn an_allocation_that_nothing_checks_still_ends_with_status_one() {
    let folder = Folder::new();
    // The header is read by a library that knows nothing of our trials.
    let header = format!(r#"{{"x":{{"dtype":"I8","data_offsets":[0,0],"shape":[{}0]}}}}"#, "0,".repeat(3_000_000));
    folder.write("wide.safetensors", [&header.len().to_le_bytes(), header.as_bytes()].concat());
    fail_within(96, &folder, "run scale.mlir --inputs wide.safetensors", "error: out of memory");
}
