//! A saved executable is refused, or else its program compiles and runs, even if its checksum has been made to fit.
//!
//! Machine code is trusted as a shared library is, so the code key is spoilt before any of it could be used.
#![no_main]

use std::ops::Range;

use libfuzzer_sys::{fuzz_mutator, fuzz_target, fuzzer_mutate};
use tensorlift::{CompileOptions, Computation};
use tensorlift_fuzz::{CLIENT, allow_refusal, exercise, mutate_text};

const CHECKSUM: Range<usize> = 12..44;
/// The sections follow the version. Each is its length, and then its bytes.
const SECTIONS_START: usize = CHECKSUM.end + 4;

fuzz_target!(|bytes: &[u8]| {
    allow_refusal(Computation::from_saved(bytes));
    let mut bytes = bytes.to_vec();
    if let Some(key) = sections(&bytes).first() {
        bytes[key.clone()].fill(0);
    }
    if bytes.len() >= CHECKSUM.end {
        let checksum = blake3::hash(&bytes[CHECKSUM.end..]);
        bytes[CHECKSUM].copy_from_slice(checksum.as_bytes());
    }
    if let Some(computation) = allow_refusal(Computation::from_saved(&bytes)) {
        allow_refusal(CLIENT.load(&bytes, &CompileOptions::default()));
        exercise(&computation, bytes.len());
    }
});

// Mostly mutates one section, and mends its length.
fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    let mut random = fastrand::Rng::with_seed(seed.into());
    let section = random.choice(sections(&data[..size])).filter(|_| size < max_size && random.u8(..8) > 0);
    let Some(section) = section else { return fuzzer_mutate(data, size, max_size) };
    let (rest, room) = (data[section.end..size].to_vec(), max_size - size + section.len());
    let length = mutate_text(&mut data[section.start..], section.len(), room, random.u32(..));
    data[section.start - 8..section.start].copy_from_slice(&(length as u64).to_le_bytes());
    data[section.start + length..][..rest.len()].copy_from_slice(&rest);
    section.start + length + rest.len()
});

/// Where the bytes of each whole section are.
fn sections(bytes: &[u8]) -> Vec<Range<usize>> {
    let at = |position: usize| {
        let (&length, rest) = bytes.get(position..)?.split_first_chunk()?;
        let length = rest.get(..u64::from_le_bytes(length) as usize)?.len();
        Some(position + 8..position + 8 + length)
    };
    std::iter::successors(at(SECTIONS_START), |last| at(last.end)).collect()
}
