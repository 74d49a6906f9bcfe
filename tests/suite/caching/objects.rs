//! Object files, linked by the real `cc`. `.ci/compiled.py` covers the support library and aarch64.

use std::fs::{self, File};
use std::path::Path;
use std::process::{Command, Output};

use tempfile::tempdir;
use tensorlift::{ErrorKind, ObjectFile, ObjectOptions};

use super::*;

fn object(computation: &Computation, name: &str) -> ObjectFile {
    let options = ObjectOptions { name: name.into(), ..ObjectOptions::default() };
    computation.compile_object(&CompileOptions::default(), &options).unwrap()
}

/// Links a C program with no library and no warning, and gives the command that runs it.
fn link(folder: &Path, source: &str, objects: &[(&str, &ObjectFile)]) -> Command {
    fs::write(folder.join("main.c"), source).unwrap();
    objects.iter().for_each(|(name, object)| object.write(folder.join(name)).unwrap());
    let mut cc = Command::new("cc");
    cc.args(["-std=c11", "-Wall", "-Wextra", "-pedantic", "main.c"]).args(objects.iter().map(|(name, _)| name));
    let linked = cc.current_dir(folder).output().unwrap();
    assert!(linked.status.success() && linked.stderr.is_empty(), "{}", String::from_utf8_lossy(&linked.stderr));
    Command::new(folder.join("a.out"))
}

fn run(computation: &Computation, object: &ObjectFile, inputs: &[Tensor]) -> Output {
    let folder = tempdir().unwrap();
    fs::write(folder.path().join("inputs"), concatenated(inputs)).unwrap();
    link(folder.path(), include_str!("driver.c"), &[("model.o", object)])
        .args(inputs.iter().map(|input| input.bytes().len().to_string()))
        .arg("--")
        .args(computation.signature().result.leaves().iter().map(|shape| shape.bytes().to_string()))
        .stdin(File::open(folder.path().join("inputs")).unwrap())
        .output()
        .unwrap()
}

fn concatenated(tensors: &[Tensor]) -> Vec<u8> {
    tensors.iter().flat_map(Tensor::bytes).copied().collect()
}

/// A loop over kernels of many tasks, with a constant, a maths function and random numbers.
fn model() -> (Computation, [Tensor; 2]) {
    let b = ComputationBuilder::new("model");
    let (x, steps) = (b.parameter("x", Shape::array::<f32>([64, 5000])), b.parameter("steps", Shape::scalar::<i32>()));
    let (_, y) = b.while_loop(
        (b.constant(0), x),
        |(step, _)| step.lt(steps),
        |(step, y)| {
            let y = (y * b.constant(weights(2.0).reshape([1, 5000]).unwrap())).sin();
            (step + 1, y - y.max([1]).reshape([64, 1]) + b.random_uniform(Shape::scalar::<f32>(), 0.0, 1.0))
        },
    );
    let elements: Vec<_> = (0..64 * 5000).map(|number| (number % 997) as f32).collect();
    (b.build((y, y.sum([0]))).unwrap(), [Tensor::new([64, 5000], &elements).unwrap(), Tensor::scalar(3)])
}

#[test]
fn an_object_alone_gives_the_jits_bits() {
    let (computation, inputs) = model();
    for isa in [Isa::Native, Isa::Portable] {
        let options = CompileOptions { isa, seed: 5, ..CompileOptions::default() };
        let object = computation.compile_object(&options, &ObjectOptions::default()).unwrap();
        let expected = computation.compile_with(&options).unwrap().run(&inputs).unwrap();
        assert!(!object.needs_support && run(&computation, &object, &inputs).stdout == concatenated(&expected));
    }
}

#[test]
fn the_header_says_how_much_stack_a_call_takes() {
    let source = "#include <pthread.h>
        #include \"frame.h\"
        static void *call(void *status) {
            static _Alignas(64) char scratch[FRAME_SCRATCH_BYTES];
            long long x[] = {2, 3, 5}, y;
            *(int *)status = frame_run((const void *[]){x}, (void *[]){&y}, scratch);
            return 0;
        }
        int main(void) {
            int status = 1;
            pthread_t thread;
            pthread_attr_t small;
            return FRAME_STACK_BYTES < 90000 || pthread_attr_init(&small)
                || pthread_attr_setstacksize(&small, FRAME_STACK_BYTES + 16384)
                || pthread_create(&thread, &small, call, &status) || pthread_join(thread, 0) || status;
        }";
    let (folder, object) = (tempdir().unwrap(), object(&crate::limits::large_frame(), "frame"));
    assert!(link(folder.path(), source, &[("frame.o", &object)]).status().unwrap().success());
}

#[cfg(target_arch = "x86_64")]
#[test]
fn a_named_target_assumes_no_extension() {
    let (computation, inputs) = model();
    let options = ObjectOptions { target: Some("x86_64-unknown-linux-gnu".into()), ..ObjectOptions::default() };
    let object = computation.compile_object(&CompileOptions::default(), &options).unwrap();
    assert!(object.header.contains("for x86_64-unknown-linux-gnu.\n"), "{}", object.header);
    let actual = run(&computation, &object, &inputs).stdout;
    let expected = concatenated(&computation.compile().unwrap().run(&inputs).unwrap());
    assert_eq!(actual.len(), expected.len());
    // Without fused multiply-add each sine may differ in its last bit, and 64 such results are summed.
    let floats = |bytes: &[u8]| bytes.as_chunks().0.iter().copied().map(f32::from_le_bytes).collect::<Vec<_>>();
    assert!(floats(&actual).iter().zip(floats(&expected)).all(|(actual, expected)| (actual - expected).abs() < 1e-3));
}

#[test]
fn two_objects_link_into_one_program_and_check_their_scratch() {
    let source = r#"
        #include <stdio.h>
        #include "first.h"
        #include "second.h"
        #include "third.h"
        #include "first.h"
        static _Alignas(64) char scratch[FIRST_SCRATCH_BYTES + MODEL_2ND_ONE_SCRATCH_BYTES];
        int main(void) {
            float x = 2, y = 0, z = 0;
            int first = first_run((const void *[]){&x}, (void *[]){&y}, scratch);
            int second = model_2nd_one_run((const void *[]){&x}, (void *[]){&z}, scratch);
            printf("%d %g %d %g %d %d", first, y, second, z, third_run(0, 0, scratch + 8), third_run(0, 0, 0));
        }"#;
    let [first, second] =
        [(1.0, "first"), (2.0, "2nd-one")].map(|(last, name)| object(&weighted(&weights(last)), name));
    let objects = [("first.o", &first), ("second.o", &second), ("third.o", &object(&model().0, "third"))];
    let output = link(tempdir().unwrap().path(), source, &objects).output();
    assert_eq!(String::from_utf8(output.unwrap().stdout).unwrap(), "0 10000 0 10002 3 3");
}

#[test]
fn no_name_is_pasted_into_the_header() {
    let name = "*/\n#error pasted\\\n";
    let b = ComputationBuilder::new(name);
    let object = object(&b.build(b.parameter(name, Shape::scalar::<f32>())).unwrap(), name);
    assert!(!object.header.contains("#error"));
    let source = "#include \"odd.h\"\nint main(void) { return !MODEL_____ERROR_PASTED___SCRATCH_BYTES; }";
    link(tempdir().unwrap().path(), source, &[("odd.o", &object)]);
}

#[test]
fn routines_and_threads_need_the_support_library() {
    let b = ComputationBuilder::new("factor");
    let factor = b.build(b.parameter("a", Shape::array::<f32>([40, 40])).cholesky(true)).unwrap();
    let needs_support = |computation: &Computation, threads| {
        let options = ObjectOptions { threads, ..ObjectOptions::default() };
        computation.compile_object(&CompileOptions::default(), &options).unwrap().needs_support
    };
    assert!(needs_support(&factor, 1) && needs_support(&model().0, 2) && !needs_support(&scale(2.0), 2));
}

#[test]
fn effects_that_need_the_runtime_are_refused_by_name_and_line() {
    let calling = CHECKED
        .replace("check.expect_eq_const %x, dense<2.0> : tensor<f32>", "stablehlo.custom_call @log() : () -> ()");
    for (text, name) in [(CHECKED, "check"), (&calling, "\"log\"")] {
        let computation = Computation::from_stablehlo(text).unwrap();
        let error = computation.compile_object(&CompileOptions::default(), &ObjectOptions::default()).unwrap_err();
        assert_eq!((error.kind(), error.origin().unwrap().line), (ErrorKind::Unsupported, 2));
        assert!(error.message().contains(name), "{error}");
    }
    let callback = Computation::from_stablehlo(&calling.replace("log", "xla_ffi_python_cpu_callback")).unwrap();
    assert_eq!(run(&callback, &object(&callback, "model"), &[Tensor::scalar(1.0f32)]).status.code(), Some(2));
}

#[test]
fn other_targets_are_refused_by_name() {
    for target in
        ["riscv64gc-unknown-linux-gnu", "x86_64-pc-windows-msvc", "aarch64_be-unknown-linux-gnu", "toaster", ""]
    {
        let options = ObjectOptions { target: Some(target.into()), ..ObjectOptions::default() };
        let error = scale(2.0).compile_object(&CompileOptions::default(), &options).unwrap_err();
        assert!(error.message().starts_with(&format!("cannot compile for `{target}`")), "{error}");
    }
}
