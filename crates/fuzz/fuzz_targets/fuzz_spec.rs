//! No spec file ends the model server, or splits a reply.
#![no_main]

libfuzzer_sys::fuzz_target!(|spec: &[u8]| tensorlift_fuzz::converse(spec, tensorlift_fuzz::COMMANDS));
