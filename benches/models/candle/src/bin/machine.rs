//! What the machine can do at best: loops on every core that only read memory, or only multiply and add.

#[path = "../../../serve.rs"]
mod serve;

use std::error::Error;
use std::hint::black_box;
use std::thread;

use memmap2::{Advice, MmapMut};

/// Enough sums to fill the arithmetic units, and few enough for the registers of AVX2.
const SUMS: usize = if cfg!(target_feature = "avx512f") { 192 } else { 96 };

fn read(bytes: &[u8]) {
    black_box(bytes.as_chunks().0.iter().fold(0, |sum, word| sum ^ u64::from_ne_bytes(*word)));
}

fn multiply(count: usize) {
    let (mut sums, factor) = (black_box([0.5_f32; SUMS]), black_box(0.75_f32));
    for _ in 0..count / SUMS {
        sums = sums.map(|sum| sum.mul_add(factor, factor));
    }
    black_box(sums);
}

fn main() -> Result<(), Box<dyn Error>> {
    let [_, job, amount, times] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("usage: machine read|multiply BYTES|MULTIPLICATIONS TIMES".into());
    };
    let cores = thread::available_parallelism()?.get();
    let (share, times) = (amount.parse::<usize>()? / cores, times.parse::<usize>()?);
    let mut memory = MmapMut::map_anon(if job == "read" { share * cores } else { 1 })?;
    memory.advise(Advice::HugePage)?;
    memory.fill(1);
    let work = |core: usize| match job.as_str() {
        "read" => (0..times).for_each(|_| read(black_box(&memory[core * share..][..share]))),
        _ => multiply(share * times),
    };
    serve::serve(|| {
        thread::scope(|scope| {
            (1..cores).for_each(|core| drop(scope.spawn(move || work(core))));
            work(0);
        });
        Ok(Vec::new())
    })
}
