//! Sixteen threads add, run, cancel and evict on one device.
//!
//! `TENSORLIFT_LOAD_SECONDS=60 cargo test --test suite running::load -- --nocapture` is the long form. Only that checks
//! resident memory, which other tests in the process would change.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, AtomicU64, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

use ndarray::Array1;
use tensorlift::{CancelToken, Device, DeviceOptions, Literal, RunOptions, Stop};

use super::device::block_on;
use super::*;

const THREADS: u64 = 16;
const LENGTH: usize = 8192;

/// `countdown`, with its steps added to an array that is large enough to be pooled.
fn function() -> Computation {
    let b = ComputationBuilder::new("load");
    let steps = b.call(&countdown(), [b.parameter("start", Shape::scalar::<i32>())]);
    b.build(b.parameter("x", Shape::array::<i32>([LENGTH])) + steps).unwrap()
}

/// Takes no more memory as runs go by: each id is mixed, and added on acceptance and subtracted on arrival.
#[derive(Default)]
struct Ledger {
    balance: AtomicU64,
    results: AtomicI64,
    errors: AtomicI64,
    wrong: AtomicI64,
}

impl Ledger {
    fn accepted(&self, id: u64) {
        self.balance.fetch_add(fastrand::Rng::with_seed(id).u64(..), Relaxed);
    }

    fn arrived(&self, id: u64, start: i32, outcome: Result<Literal>) {
        self.balance.fetch_sub(fastrand::Rng::with_seed(id).u64(..), Relaxed);
        let counter = match outcome.and_then(Vec::<i32>::try_from) {
            Ok(sums) if sums == [1 + start / 2; LENGTH] => &self.results,
            Err(error) if matches!(error.kind(), ErrorKind::Cancelled | ErrorKind::TimedOut) => &self.errors,
            _ => &self.wrong,
        };
        counter.fetch_add(1, Relaxed);
    }
}

/// Gives how many runs it dropped without asking for their results.
fn work(device: &Device, ledger: &Arc<Ledger>, seed: u64, end: Instant) -> i64 {
    use ErrorKind::*;
    let (mut random, function, ones) = (fastrand::Rng::with_seed(seed), function(), Array1::<i32>::ones(LENGTH));
    let mut dropped = 0;
    while Instant::now() < end {
        let name = format!("f{}", random.u8(..6));
        let (start, token) = (if random.u8(..16) == 0 { ENDLESS } else { 2 * random.i32(0..100) }, CancelToken::new());
        let timeout = (start == ENDLESS || random.u8(..8) == 0).then(|| Duration::from_micros(random.u64(..1000)));
        let options = RunOptions { cancel: Some(token.clone()), timeout };
        let outcome = match random.u8(..64) {
            0 => device.add(name, compile(device.client(), &function, Backend::Jit)).map(|()| None),
            1 => device.evict(&name).map(|()| None),
            2..16 => device.try_submit(&name, (start, &ones), &options).map(Some),
            _ => device.submit(&name, (start, &ones), &options).map(Some),
        };
        let expected = [AlreadyExists, NotFound, ResourceExhausted, Unavailable, TimedOut];
        let Ok(Some(run)) = outcome.inspect_err(|error| assert!(expected.contains(&error.kind()), "{error}")) else {
            continue;
        };
        if random.u8(..8) == 0 {
            dropped += 1;
            continue;
        }
        let (id, ledger) = (run.id(), ledger.clone());
        ledger.accepted(id);
        if random.u8(..8) == 0 {
            token.cancel();
        }
        match random.u8(..4) {
            0 => ledger.arrived(id, start, run.wait()),
            1 => ledger.arrived(id, start, block_on(run)),
            _ => run.on_done(move |id, outcome| ledger.arrived(id, start, outcome)),
        }
    }
    dropped
}

fn resident_kibibytes() -> Option<usize> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    status.split_once("VmRSS:")?.1.split_whitespace().next()?.parse().ok()
}

#[test]
fn each_result_arrives_once_and_memory_returns() {
    let seconds = std::env::var("TENSORLIFT_LOAD_SECONDS").ok().map(|seconds| seconds.parse().unwrap());
    let duration = Duration::from_secs_f64(seconds.unwrap_or(1.5));
    let (client, ledger) = (Client::new(), Arc::<Ledger>::default());
    let options = DeviceOptions { memory_limit_bytes: 5 * 8 * LENGTH, queue_capacity: 4, workers: Some(3) };
    let device = Device::with_options(&client, &options).unwrap();
    device.add_all(["f0", "f1", "f2"].map(|name| (name, compile(&client, &function(), Backend::Jit)))).unwrap();

    let end = Instant::now() + duration;
    let (dropped, resident) = thread::scope(|scope| {
        let (device, ledger) = (&device, &ledger);
        let threads: Vec<_> = (0..THREADS).map(|seed| scope.spawn(move || work(device, ledger, seed, end))).collect();
        let resident = [(); 5].map(|()| {
            thread::sleep(duration / 6);
            resident_kibibytes()
        });
        (threads.into_iter().map(|thread| thread.join().unwrap()).sum::<i64>(), resident)
    });
    device.functions().iter().for_each(|name| device.evict(name).unwrap());
    device.stop(Stop::Drain);

    let [results, errors, wrong] = [&ledger.results, &ledger.errors, &ledger.wrong].map(|count| count.load(Relaxed));
    println!("{results} results, {errors} stopped, {dropped} dropped; resident KiB {resident:?}");
    println!("{:?}", client.counters());
    assert!(results > 0 && errors > 0 && wrong == 0 && ledger.balance.load(Relaxed) == 0);
    let counted =
        ["runs_submitted", "runs_delivered", "device_bytes_used"].map(|name| client.counters().get(name).unwrap());
    assert_eq!((counted, device.used_bytes()), ([results + errors + dropped, counted[0], 0], 0));
    if let (Some(_), [_, Some(early), .., Some(late)]) = (seconds, resident) {
        assert!(late < early + early / 10, "{resident:?}");
    }
}
