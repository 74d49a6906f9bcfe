//! Builds the C programs in this folder against the installed library, and runs them.
//! `.ci/c` runs them again under Valgrind.
#![cfg(target_os = "linux")]

mod installed;

use std::path::Path;

use installed::{Installed, PACKAGE, SHARED, output};

fn passes(source: &str) {
    let installed = Installed::new();
    output(&mut installed.command(installed.build(source, SHARED)));
}

#[test]
fn programs_run_on_borrowed_memory() {
    passes("tests/c/running.c");
}

#[test]
fn mistakes_are_errors_that_name_the_argument() {
    passes("tests/c/mistakes.c");
}

#[test]
fn contexts_feeds_the_logger_and_counters_work() {
    passes("tests/c/contexts.c");
}

#[test]
fn a_child_that_is_forked_during_logging_can_change_the_logger() {
    passes("tests/c/process/logging.c");
}

#[test]
fn a_child_that_is_forked_during_calls_can_use_the_handles() {
    passes("tests/c/process/forking.c");
}

#[test]
fn the_library_stays_loaded() {
    let installed = Installed::new();
    output(&mut installed.command(installed.build("tests/c/process/unloading.c", &["-ldl"])));
}

#[test]
fn the_example_runs_with_the_static_library_alone() {
    let installed = Installed::new();
    std::fs::remove_file(installed.0.path().join("lib/libtensorlift_c.so")).unwrap();
    let program = installed.build("examples/scale.c", &["lib/libtensorlift_c.a", "-lm", "-ldl"]);
    assert_eq!(output(&mut installed.command(program)), "4 50 600\n1 20 300\n");
}

#[test]
fn the_header_is_current() {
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
}
