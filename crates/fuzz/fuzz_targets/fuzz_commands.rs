//! No command ends the model server, or gets any reply but one line.
#![no_main]

libfuzzer_sys::fuzz_target!(|commands: &[u8]| tensorlift_fuzz::converse(tensorlift_fuzz::SPEC, commands));
