//! StableHLO text is refused with a place, or else compiles and runs.
#![no_main]

use libfuzzer_sys::{fuzz_mutator, fuzz_target};
use tensorlift::{Computation, ErrorKind};
use tensorlift_fuzz::{exercise, mutate_text};

fuzz_target!(|bytes: &[u8]| {
    match Computation::from_stablehlo(&String::from_utf8_lossy(bytes)) {
        Ok(computation) => _ = exercise(&computation, bytes.len()),
        Err(error) => assert!(error.origin().is_some() && error.kind() != ErrorKind::Internal, "{error}"),
    }
});

fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| { mutate_text(data, size, max_size, seed) });
