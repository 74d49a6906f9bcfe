//! Builds the C programs in this folder against the installed library, and runs them, also under Valgrind.
#![cfg(target_os = "linux")]

mod installed;

use std::path::Path;

use installed::{Installed, PACKAGE, output};

/// Rust's handle of the main thread, and a thread that is still ending, are "possibly lost": only certain leaks count.
const VALGRIND: [&str; 5] = [
    "--quiet",
    "--error-exitcode=9",
    "--leak-check=full",
    "--errors-for-leak-kinds=definite,indirect",
    "--fair-sched=yes",
];

fn passes_cleanly(source: &str) {
    let installed = Installed::new();
    let program = installed.build(source, &installed.flags(&["--cflags", "--libs"]));
    output(&mut installed.command(&program));
    let elsewhere = tempfile::tempdir().unwrap();
    output(installed.command("valgrind").args(VALGRIND).arg(&program).current_dir(elsewhere.path()));
}

#[test]
fn programs_run_on_borrowed_memory() {
    passes_cleanly("tests/c/running.c");
}

#[test]
fn mistakes_are_errors_that_name_the_argument() {
    passes_cleanly("tests/c/mistakes.c");
}

#[test]
fn contexts_feeds_the_logger_and_counters_work() {
    passes_cleanly("tests/c/contexts.c");
}

#[test]
fn the_example_runs_with_the_static_library_alone() {
    let installed = Installed::new();
    std::fs::remove_file(installed.0.path().join("lib/libtensorlift_c.so")).unwrap();
    let program = installed.build("examples/scale.c", &installed.flags(&["--static", "--cflags", "--libs"]));
    assert_eq!(output(&mut installed.command(program)), "4 50 600\n1 20 300\n");
    assert_eq!(installed.flags(&["--modversion"]), [env!("CARGO_PKG_VERSION")]);
}

#[test]
fn the_header_is_current_and_is_cpp_too() {
    let (package, mut generated) = (Path::new(PACKAGE), Vec::new());
    let builder =
        cbindgen::Builder::new().with_config(cbindgen::Config::from_file(package.join("cbindgen.toml")).unwrap());
    let sources = ["../../src/status.rs", "../../src/logger.rs", "src/lib.rs"].map(|source| package.join(source));
    sources.iter().fold(builder, cbindgen::Builder::with_src).generate().unwrap().write(&mut generated);
    let header = package.join("include/tensorlift.h");
    if std::env::var_os("TENSORLIFT_BLESS").is_some() {
        std::fs::write(&header, &generated).unwrap();
    }
    assert!(
        std::fs::read(&header).unwrap() == generated,
        "run this test with TENSORLIFT_BLESS=1 to write the header again"
    );
    output(std::process::Command::new("c++").args(["-fsyntax-only", "-Wall", "-Werror", "-x", "c++"]).arg(header));
}
