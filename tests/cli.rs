//! The command line, through the real binary.

#[path = "cli/cache.rs"]
mod cache;
#[cfg(target_os = "linux")]
#[path = "cli/capped.rs"]
mod capped;
#[path = "cli/files.rs"]
mod files;

use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;
use std::process::Command;

use tensorlift::{Tensor, npz};
use zip::write::SimpleFileOptions;

const BACKENDS: [&str; 2] = ["--backend=interpreter", "--backend=jit"];

const SCALE: &str = "func.func @main(%x: tensor<2x3xf32>, %k: tensor<i32>) -> (tensor<2x3xf32>, tensor<i32>) {
  %0 = stablehlo.convert %k : (tensor<i32>) -> tensor<f32>
  %1 = stablehlo.broadcast_in_dim %0, dims = [] : (tensor<f32>) -> tensor<2x3xf32>
  %2 = stablehlo.multiply %x, %1 : tensor<2x3xf32>
  return %2, %k : tensor<2x3xf32>, tensor<i32>
}";

/// A temporary folder in which the binary runs.
struct Folder(tempfile::TempDir);

#[derive(Debug)]
struct Ended {
    status: i32,
    output: String,
    errors: String,
}

impl Folder {
    /// A folder that holds `scale.mlir`, and `in.npz` for it.
    fn new() -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        folder.write("scale.mlir", SCALE);
        npz::write(folder.path("in.npz"), &[matrix(1.0), Tensor::scalar(2)]).unwrap();
        folder
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
    }

    /// Writes a compressed archive of files.
    fn zip(&self, name: &str, entries: &[(&str, Vec<u8>)]) {
        let mut archive = zip::ZipWriter::new(File::create(self.path(name)).unwrap());
        let options = SimpleFileOptions::default().compression_method(zip::CompressionMethod::Deflated);
        for (entry, contents) in entries {
            archive.start_file(entry, options).unwrap();
            archive.write_all(contents).unwrap();
        }
        archive.finish().unwrap();
    }

    fn run(&self, arguments: &str) -> Ended {
        self.end(Command::new(env!("CARGO_BIN_EXE_tensorlift")).args(arguments.split_whitespace()))
    }

    /// Runs a shell script, in which `$0` is the binary.
    #[cfg(unix)]
    fn shell(&self, script: &str) -> Ended {
        self.end(Command::new("sh").args(["-c", script, env!("CARGO_BIN_EXE_tensorlift")]))
    }

    fn end(&self, command: &mut Command) -> Ended {
        let ended = command.current_dir(self.0.path()).env_remove("TENSORLIFT_CACHE_DIR").output().unwrap();
        let [output, errors] = [ended.stdout, ended.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert!(
            !errors.contains("panicked") && ended.status.code().is_some(),
            "{command:?}: {}: {errors}",
            ended.status
        );
        Ended { status: ended.status.code().unwrap(), output, errors }
    }

    #[track_caller]
    fn succeed(&self, arguments: &str) -> String {
        let ended = self.run(arguments);
        assert_eq!(ended.status, 0, "{arguments}: {ended:?}");
        ended.output
    }

    #[track_caller]
    fn fail(&self, arguments: &str, status: i32, message: &str) {
        let ended = self.run(arguments);
        assert!(ended.status == status && ended.errors.contains(message), "{arguments}: {ended:?}");
    }
}

fn matrix(scale: f32) -> Tensor {
    Tensor::new([2, 3], &[1.0, 2.0, 3.0, 4.0, 5.0, 6.0].map(|element| element * scale)).unwrap()
}

/// An `.npy` file, as version 1 of the format lays it out.
fn npy(descr: &str, fortran_order: &str, shape: &str, data: &[u8]) -> Vec<u8> {
    let header = format!("{{'descr': '{descr}', 'fortran_order': {fortran_order}, 'shape': {shape}, }}");
    [b"\x93NUMPY\x01\x00\x76\x00", format!("{header:117}\n").as_bytes(), data].concat()
}

#[test]
fn run_saves_or_prints_its_results() {
    let folder = Folder::new();
    for backend in BACKENDS {
        assert_eq!(folder.succeed(&format!("run scale.mlir --inputs in.npz --output out.npz {backend}")), "");
        assert_eq!(npz::read(folder.path("out.npz")).unwrap(), [matrix(2.0), Tensor::scalar(2)]);
        let printed = folder.succeed(&format!("{backend} --isa=portable --threads=1 run scale.mlir --inputs in.npz"));
        assert_eq!(printed, "arr_0: f32[2,3]\n[[ 2.0,  4.0,  6.0],\n [ 8.0, 10.0, 12.0]]\narr_1: s32[]\n2\n");
    }
}

#[test]
fn wrong_usage_has_status_two() {
    let folder = Folder::new();
    for arguments in ["", "fly", "run", "check", "run scale.mlir --isa=sse", "run scale.mlir --threads=0"] {
        folder.fail(arguments, 2, "help");
    }
    folder.fail("bench scale.mlir --seconds=-1", 2, "expected a number of seconds");
}

#[test]
fn bench_reports_on_given_or_random_inputs() {
    let folder = Folder::new();
    for flags in ["--inputs in.npz", "--backend interpreter"] {
        let report = folder.succeed(&format!("bench scale.mlir --json --seconds 0.02 {flags}"));
        let report: serde_json::Value = serde_json::from_str(&report).unwrap();
        let [compile_s, run_s, calls] = ["compile_s", "run_s", "calls"].map(|key| report[key].as_f64().unwrap());
        assert!(compile_s > 0.0 && run_s > 0.0 && calls >= 3.0 && report["scratch_bytes"].is_u64(), "{report}");
    }
    assert!(folder.succeed("bench scale.mlir --seconds 0").starts_with("compile "));
}

#[test]
fn compare_takes_given_or_random_inputs() {
    let folder = Folder::new();
    for flags in ["--inputs in.npz", "--seed 7"] {
        assert_eq!(folder.succeed(&format!("compare scale.mlir {flags}")), "the JIT and the interpreter agree\n");
    }
}

#[test]
fn explain_shows_each_stage() {
    let folder = Folder::new();
    for stage in ["graph", "optimized", "fusions", "buffers", "kernels", "cranelift", "assembly", "graphviz"] {
        assert_ne!(folder.succeed(&format!("explain scale.mlir --stage {stage}")).trim(), "");
    }
    folder.write("printed.mlir", folder.succeed("explain scale.mlir --stage graph"));
    assert_eq!(folder.succeed("run printed.mlir --inputs in.npz"), folder.succeed("run scale.mlir --inputs in.npz"));
}

/// A program that checks 1 + 1 against `expected`, in the last of two elements.
fn self_checking(check: &str, expected: &str) -> String {
    let text = "func.func @case() {
      %one = stablehlo.constant dense<1.0> : TYPE
      %a = stablehlo.add %one, %one : TYPE
      %b = stablehlo.constant EXPECTED : TYPE
      CHECK
      func.return
    }";
    let text = text.replace("CHECK", check).replace("EXPECTED", &format!("dense<[2.0, {expected}]>"));
    text.replace("TYPE", "tensor<2xf32>")
}

#[test]
fn each_kind_of_check_fails_when_its_expected_value_is_altered() {
    let (folder, custom_call) =
        (Folder::new(), |name| format!("stablehlo.custom_call @{name}(%a, %b) : (TYPE, TYPE) -> ()"));
    // Each check, with the furthest value that it allows and one just beyond. 0x40000000 is 2.
    let kinds = [
        (&*custom_call("check.expect_eq"), "2.0", "0x40000001"),
        ("check.expect_eq %a, %b : TYPE", "2.0", "0x7FC00000"),
        ("check.expect_eq_const %a, EXPECTED : TYPE", "2.0", "0x40000001"),
        (&custom_call("check.expect_almost_eq"), "2.00099", "2.00101"),
        ("check.expect_almost_eq %a, %b : TYPE", "2.000099", "2.000101"),
        ("check.expect_almost_eq %a, %b, tolerance = 0.5 : TYPE", "2.5", "2.501"),
        ("check.expect_almost_eq_const %a, EXPECTED : TYPE", "2.000099", "2.000101"),
        ("check.expect_almost_eq_const %a, EXPECTED : TYPE {tolerance = 0.5 : f64}", "1.5", "1.499"),
        (&custom_call("check.expect_close"), "0x40000003", "0x40000004"),
        ("check.expect_close %a, %b, max_ulp_difference = 5 : TYPE, TYPE", "0x3FFFFFFB", "0x3FFFFFFA"),
    ];
    for (number, (check, allowed, altered)) in kinds.into_iter().enumerate() {
        folder.write(&format!("cases/allowed/{number}.mlir"), self_checking(check, allowed));
        folder.write(&format!("cases/altered/{number}.mlir"), self_checking(check, altered));
    }
    let too_close = "check.expect_close %a, %b, max_ulp_difference = 5, min_ulp_difference = 1 : TYPE, TYPE";
    folder.write("cases/altered/too_close.mlir", self_checking(too_close, "0x40000001"));
    folder.write("cases/notes.txt", "not a case");

    for flags in BACKENDS.into_iter().chain(["--fold", "--isa portable --threads 1"]) {
        let allowed = folder.run(&format!("check cases/allowed {flags}"));
        assert_eq!((allowed.status, &*allowed.output), (0, "10 passed, 0 failed\n"));
        assert!(allowed.errors.starts_with("10 checks held"), "{allowed:?}");

        let all = folder.run(&format!("check cases {flags}"));
        let lines: Vec<_> = all.output.lines().collect();
        assert_eq!((all.status, lines.len(), lines[11]), (1, 12, "10 passed, 11 failed"), "{all:?}");
        for (number, line) in lines[..10].iter().enumerate() {
            assert!(line.starts_with(&format!("FAIL cases/altered/{number}.mlir: check failed at line 5: ")), "{line}");
        }
    }
}

#[test]
fn check_fails_a_case_that_it_cannot_run_and_goes_on() {
    let folder = Folder::new();
    folder.write("unknown.mlir", self_checking("stablehlo.custom_call @check.expect_joy(%a) : (TYPE) -> ()", "2.0"));
    folder.write("good.mlir", self_checking("check.expect_eq %a, %b : TYPE", "2.0"));
    let ended = folder.run("check unknown.mlir missing.mlir scale.mlir good.mlir");
    let lines: Vec<_> = ended.output.lines().collect();
    assert!(
        lines[0].starts_with("FAIL unknown.mlir: unknown.mlir:5:7: ") && lines[0].contains("expect_joy"),
        "{ended:?}"
    );
    assert!(lines[1].starts_with("FAIL missing.mlir: cannot read"), "{ended:?}");
    assert!(lines[2].starts_with("FAIL scale.mlir: main takes 2 arguments"), "{ended:?}");
    assert_eq!((ended.status, lines[3]), (1, "1 passed, 3 failed"));

    folder.write("empty/notes.txt", "");
    folder.fail("check empty", 1, "there is no .mlir file in empty");
}

/// Counts from 1 in steps of 2 until it meets 0.
const ENDLESS: &str = "func.func @main() -> tensor<i32> {
  %zero = stablehlo.constant dense<0> : tensor<i32>
  %one = stablehlo.constant dense<1> : tensor<i32>
  %two = stablehlo.constant dense<2> : tensor<i32>
  %0 = stablehlo.while(%n = %one) : tensor<i32> cond {
    %go = stablehlo.compare NE, %n, %zero : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %go : tensor<i1>
  } do {
    %next = stablehlo.add %n, %two : tensor<i32>
    stablehlo.return %next : tensor<i32>
  }
  return %0 : tensor<i32>
}";

#[test]
fn a_time_out_ends_an_endless_loop() {
    let folder = Folder::new();
    folder.write("endless.mlir", ENDLESS);
    for backend in BACKENDS {
        for command in ["run", "bench", "compare"] {
            folder.fail(&format!("{command} endless.mlir --timeout 0.02 {backend}"), 1, "timed out after 20ms");
        }
        let checked = folder.run(&format!("check endless.mlir --timeout 0.02 {backend}"));
        assert!(checked.status == 1 && checked.output.contains("timed out after 20ms"), "{checked:?}");
    }
    folder.succeed("run scale.mlir --inputs in.npz --timeout 3600");
    folder.fail("run scale.mlir --timeout soon", 2, "a number of seconds");
}

#[test]
fn a_trace_and_a_benchmark_name_the_lines_of_kernels() {
    let folder = Folder::new();
    folder.succeed("run scale.mlir --inputs in.npz --trace trace.json");
    let trace: serde_json::Value = serde_json::from_slice(&fs::read(folder.path("trace.json")).unwrap()).unwrap();
    let kernels = trace["traceEvents"].as_array().unwrap().iter().filter(|event| event["cat"] == "kernel");
    assert!(kernels.map(ToString::to_string).any(|kernel| kernel.contains("multiply at scale.mlir:4")), "{trace}");
    folder.fail("run scale.mlir --inputs in.npz --trace missing/trace.json", 1, "cannot write missing/trace.json");

    assert!(folder.succeed("bench scale.mlir --seconds 0 --kernels").contains("multiply at scale.mlir:4"));
    let report: serde_json::Value = folder.succeed("bench scale.mlir --seconds 0 --kernels --json").parse().unwrap();
    assert_eq!(report["kernels"][0]["calls"], 1.0);
}

#[test]
fn a_saved_executable_serves_wherever_a_program_does() {
    let folder = Folder::new();
    let expected = folder.succeed("run scale.mlir --inputs in.npz");
    folder.succeed("compile scale.mlir --output scale");
    fs::remove_file(folder.path("scale.mlir")).unwrap();
    for flags in ["--backend=jit", "--backend=interpreter", "--isa=portable"] {
        assert_eq!(folder.succeed(&format!("run scale --inputs in.npz {flags}")), expected);
    }
    assert!(folder.succeed("bench scale --seconds 0 --json").contains("\"cached\":true"));
    assert!(folder.succeed("explain scale --stage graph").contains("stablehlo.multiply"));
    folder.succeed("compare scale");
    folder.succeed("compile scale --emit object --output model.o --target aarch64-unknown-linux-gnu");
    assert!(fs::read_to_string(folder.path("model.h")).unwrap().contains("int model_run("));
}

#[test]
fn a_failed_compile_leaves_the_old_files_whole() {
    let folder = Folder::new();
    folder.write("broken.mlir", "func.func @main(");
    folder.write("model.o", "old");
    folder.write("model.h/in the way", "");
    for arguments in ["broken.mlir", "scale.mlir --emit object", "scale.mlir --target toaster"] {
        assert_eq!(folder.run(&format!("compile {arguments} --output model.o")).status, 1);
        assert_eq!(fs::read(folder.path("model.o")).unwrap(), b"old");
    }
    assert_eq!(fs::read_dir(folder.path("")).unwrap().count(), 5);
}

/// No file may grow, which looks to a writer as a full disk does.
#[cfg(unix)]
#[test]
fn a_full_disk_costs_only_the_caching_and_the_new_output() {
    let folder = Folder::new();
    folder.write("saved", "old");
    let status = |arguments: &str| folder.shell(&format!("trap '' XFSZ; ulimit -f 0; exec \"$0\" {arguments}")).status;
    assert_eq!(status("run scale.mlir --inputs in.npz --cache-dir cache"), 0);
    assert_eq!(fs::read_dir(folder.path("cache")).map_or(0, Iterator::count), 0);
    assert_eq!(status("compile scale.mlir --output saved"), 1);
    assert_eq!(fs::read(folder.path("saved")).unwrap(), b"old");
}

#[test]
fn replicas_run_on_the_same_inputs_and_never_wait_for_a_feed() {
    let folder = Folder::new();
    let sum = r#"func.func @main(%x: tensor<2x3xf32>, %k: tensor<i32>) -> tensor<i32> {
      %0 = "stablehlo.all_reduce"(%k) ({ ^bb0(%a: tensor<i32>, %b: tensor<i32>):
        %sum = stablehlo.add %a, %b : tensor<i32>
        stablehlo.return %sum : tensor<i32>
      }) {replica_groups = dense<> : tensor<0x0xi64>} : (tensor<i32>) -> tensor<i32>
      %token = stablehlo.after_all : !stablehlo.token
      %1 = "stablehlo.outfeed"(%0, %token) : (tensor<i32>, !stablehlo.token) -> !stablehlo.token
      return %0 : tensor<i32>
    }"#;
    folder.write("sum.mlir", sum);
    folder.write("fed.mlir", sum.replace("outfeed\"(%0, %token) : (tensor<i32>, ", "infeed\"(%token) : ("));
    for backend in BACKENDS {
        assert_eq!(
            folder.succeed(&format!("run sum.mlir --inputs in.npz --replicas 5 {backend}")),
            "arr_0: s32[]\n10\n"
        );
        folder.succeed(&format!("bench sum.mlir --seconds 0 --replicas 2 {backend}"));
        folder.fail(&format!("run fed.mlir --inputs in.npz {backend}"), 1, "the infeed of replica 0 is closed");
    }
    folder.fail("run sum.mlir --replicas 0", 2, "--replicas");
}
