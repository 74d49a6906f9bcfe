//! The device manager: names, memory, turns, back pressure, and the three ways that a result arrives.

use std::pin::pin;
use std::sync::{Arc, Mutex, mpsc};
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};
use std::time::Duration;

use ndarray::Array1;
use tensorlift::{Buffer, CancelToken, Device, DeviceOptions, Literal, Run, RunOptions, Stop};

use super::*;

const PLAIN: &RunOptions = &RunOptions { cancel: None, timeout: None };

/// A device with one worker, which holds `countdown` under each of the names.
fn device(queue_capacity: usize, names: &[&str]) -> Device {
    let client = Client::new();
    let options = DeviceOptions { workers: Some(1), queue_capacity, ..DeviceOptions::default() };
    let device = Device::with_options(&client, &options).unwrap();
    device.add_all(names.iter().map(|&name| (name, compile(&client, &countdown(), Backend::Jit)))).unwrap();
    device
}

/// Keeps the one worker busy until the run is cancelled: any run that is submitted later stays in its queue.
fn occupy(device: &Device, name: &str) -> Run {
    device.submit(name, ENDLESS, PLAIN).unwrap()
}

/// The least executor. It polls again only when it is woken.
pub fn block_on<F: Future>(future: F) -> F::Output {
    struct Unpark(Thread);
    impl Wake for Unpark {
        fn wake(self: Arc<Self>) {
            self.0.unpark();
        }
    }
    let (waker, mut future) = (Waker::from(Arc::new(Unpark(thread::current()))), pin!(future));
    loop {
        match future.as_mut().poll(&mut Context::from_waker(&waker)) {
            Poll::Ready(output) => return output,
            Poll::Pending => thread::park(),
        }
    }
}

#[test]
fn a_result_is_waited_for_awaited_or_called_back_with_its_id() {
    let device = device(8, &["f"]);
    let blocker = occupy(&device, "f");
    let [waited, awaited, early, panicking, late] =
        [2, 4, 6, 0, 8].map(|start| device.submit("f", start, PLAIN).unwrap());
    let (ids, (sender, receiver)) = ([early.id(), late.id()], mpsc::channel());
    let report = |sender: mpsc::Sender<_>| move |id, result| sender.send((id, result)).unwrap();
    early.on_done(report(sender.clone()));
    panicking.on_done(|_, _| panic!("a callback's own fault"));
    assert!(!waited.is_done() && ids[0] != ids[1]);

    let canceller = thread::spawn(move || drop(blocker));
    assert_eq!(block_on(awaited), Ok(Literal::from(2)));
    assert_eq!(waited.wait(), Ok(Literal::from(1)));
    device.stop(Stop::Drain);
    late.on_done(report(sender));
    assert_eq!(Vec::from_iter(receiver), [(ids[0], Ok(Literal::from(3))), (ids[1], Ok(Literal::from(4)))]);
    canceller.join().unwrap();
}

/// Waits for brief runs until one goes round the queue, and so allocates nothing but its result.
fn leases_within(runs: usize, device: &Device, name: &str) -> bool {
    let mut last_id = None;
    let is_express = |_| {
        let mut run = None;
        let allocated = allocations::during(|| run = device.submit(name, 4, PLAIN).ok());
        let run = run.unwrap();
        assert!(last_id.replace(run.id()) < Some(run.id()));
        assert_eq!(run.wait(), Ok(Literal::from(2)));
        allocated.calls <= 2
    };
    (0..runs).any(is_express)
}

fn lease(device: &Device, name: &str) {
    assert!(leases_within(100_000, device, name));
}

#[test]
fn runs_go_round_the_queue_only_in_memory_that_is_spare() {
    let client = Client::new();
    let function = || compile(&client, &countdown(), Backend::Jit);
    let bytes = function().memory_bytes();
    let options = DeviceOptions { memory_limit_bytes: 2 * bytes, ..Default::default() };
    let device = Device::with_options(&client, &options).unwrap();
    device.add("f", function()).unwrap();
    lease(&device, "f");
    device.add("g", function()).unwrap();
    assert!(!leases_within(2000, &device, "f"));
    device.evict("g").unwrap();
    lease(&device, "f");
    device.evict("f").unwrap();
    assert_eq!(device.used_bytes(), 0);
}

#[test]
fn a_waker_that_panics_leaves_its_worker_running() {
    struct Faulty;
    impl Wake for Faulty {
        fn wake(self: Arc<Self>) {
            panic!("a waker's own fault");
        }
    }
    let device = device(8, &["f"]);
    let (blocker, mut run) = (occupy(&device, "f"), pin!(device.submit("f", 2, PLAIN).unwrap()));
    assert!(run.as_mut().poll(&mut Context::from_waker(&Arc::new(Faulty).into())).is_pending());
    drop(blocker);
    device.stop(Stop::Drain);
    assert_eq!(block_on(run), Ok(Literal::from(1)));
}

#[test]
fn a_function_that_has_been_brief_can_still_be_stopped_replaced_and_misused() {
    let device = Device::new(&Client::new()).unwrap();
    device.add("f", compile(device.client(), &countdown(), Backend::Jit)).unwrap();
    lease(&device, "f");
    let endless = occupy(&device, "f");
    endless.cancel();
    assert_fails(endless.wait(), ErrorKind::Cancelled, "cancelled");
    lease(&device, "f");
    assert_fails(device.submit("f", 2.0, PLAIN), ErrorKind::InvalidArgument, "parameter 0 (start)");
    let cancelled = RunOptions { cancel: Some(CancelToken::new()).inspect(CancelToken::cancel), timeout: None };
    lease(&device, "f");
    assert_fails(device.submit("f", 2, &cancelled), ErrorKind::Cancelled, "cancelled");
    lease(&device, "f");
    device.evict("f").unwrap();
    assert_fails(device.submit("f", 2, PLAIN), ErrorKind::NotFound, "\"f\"");
    assert_eq!(device.used_bytes(), 0);

    device.add("f", compile(device.client(), &countdown(), Backend::Jit)).unwrap();
    lease(&device, "f");
    device.stop(Stop::Drain);
    assert_fails(device.submit("f", 2, PLAIN), ErrorKind::Unavailable, "the device is stopped");
    let counted = ["runs_submitted", "runs_delivered", "runs_cancelled", "runs_timed_out"];
    let [submitted, delivered, cancelled, timed_out] =
        counted.map(|name| device.client().counters().get(name).unwrap());
    assert_eq!((submitted, cancelled, timed_out), (delivered, 1, 0));
}

#[test]
fn wrong_names_and_arguments_are_errors_and_a_failed_batch_loads_nothing() {
    let device = device(1, &["f"]);
    let (used, another) = (device.used_bytes(), || compile(device.client(), &countdown(), Backend::Interpreter));
    assert_fails(device.add_all([("g", another()), ("f", another())]), ErrorKind::AlreadyExists, "\"f\"");
    assert_fails(device.add_all([("g", another()), ("g", another())]), ErrorKind::AlreadyExists, "\"g\"");
    assert_fails(device.evict("g"), ErrorKind::NotFound, "\"g\"");
    assert_fails(device.submit("g", 2, PLAIN), ErrorKind::NotFound, "\"g\"");
    assert_fails(device.submit("f", 2.0, PLAIN), ErrorKind::InvalidArgument, "parameter 0 (start)");
    assert_eq!((device.functions(), device.used_bytes()), (vec!["f".to_owned()], used));
    assert_eq!(device.try_submit("f", 2, PLAIN).unwrap().wait(), Ok(Literal::from(1)));
    for options in [
        DeviceOptions { workers: Some(0), ..Default::default() },
        DeviceOptions { queue_capacity: 0, ..Default::default() },
    ] {
        assert_fails(Device::with_options(device.client(), &options), ErrorKind::InvalidArgument, "device");
    }
}

#[test]
fn a_function_over_the_limit_is_refused_before_it_allocates() {
    let client = Client::new();
    let device =
        Device::with_options(&client, &DeviceOptions { memory_limit_bytes: 20_000, ..Default::default() }).unwrap();
    let of_length = |length| compile(&client, &increment(length), Backend::Jit);
    let b = ComputationBuilder::new("table");
    let table = b.constant(Array1::range(0_f32, 1000., 1.)) * b.parameter("x", Shape::scalar::<f32>());
    let (table, huge) = (compile(&client, &b.build(table).unwrap(), Backend::Jit), of_length(1 << 36));
    assert_eq!([table.memory_bytes(), huge.memory_bytes()], [4000 + 4 + 4000, 8 << 36]);
    assert!(device.fits(&table) && !device.fits(&huge));

    device.add("table", table).unwrap();
    let message = "\"huge\" needs 549755813888 bytes, but 11996 of the device's 20000 are available";
    assert_fails(device.add("huge", huge), ErrorKind::ResourceExhausted, message);
    assert_fails(
        device.add_all([("a", of_length(1000)), ("b", of_length(1000))]),
        ErrorKind::ResourceExhausted,
        "\"b\"",
    );
    assert_eq!((device.available_bytes(), client.counters().get("device_bytes_used")), (11_996, Some(8004)));
    device.evict("table").unwrap();
    assert_eq!(
        (device.used_bytes(), device.memory_limit_bytes(), client.counters().get("functions_loaded")),
        (0, 20_000, Some(0))
    );
}

#[test]
fn a_second_run_at_once_waits_unless_its_memory_fits() {
    let client = Client::new();
    let bytes = compile(&client, &countdown(), Backend::Jit).memory_bytes();
    let second_run = |memory_limit_bytes, timeout| {
        let options = DeviceOptions { memory_limit_bytes, workers: Some(2), ..Default::default() };
        let device = Device::with_options(&client, &options).unwrap();
        device.add("f", compile(&client, &countdown(), Backend::Jit)).unwrap();
        let _first = occupy(&device, "f");
        device.submit("f", 2, &RunOptions { timeout, cancel: None }).unwrap().wait()
    };
    assert_eq!(second_run(2 * bytes, None), Ok(Literal::from(1)));
    assert_fails(second_run(bytes, Some(Duration::from_millis(50))), ErrorKind::TimedOut, "timed out");
}

#[test]
fn a_busy_function_does_not_starve_another() {
    let (device, order) = (device(8, &["blocker", "busy", "rare"]), Arc::new(Mutex::new(String::new())));
    let blocker = occupy(&device, "blocker");
    for name in ["busy"; 8].into_iter().chain(["rare"; 2]) {
        let order = order.clone();
        device.try_submit(name, 2, PLAIN).unwrap().on_done(move |_, _| order.lock().unwrap().push_str(&name[..1]));
    }
    drop(blocker);
    device.stop(Stop::Drain);
    assert_eq!(*order.lock().unwrap(), "brbrbbbbbb");
}

#[test]
fn a_full_queue_pushes_back_until_an_awaited_run_is_dropped() {
    let device = device(1, &["blocker", "f"]);
    let blocker = occupy(&device, "blocker");
    let mut queued = Box::pin(device.submit("f", 2, PLAIN).unwrap());
    assert!(queued.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_pending());
    assert_fails(device.try_submit("f", 2, PLAIN), ErrorKind::Unavailable, "the queue of \"f\" is full");
    let brief = RunOptions { timeout: Some(Duration::from_millis(5)), cancel: None };
    assert_fails(device.submit("f", 2, &brief), ErrorKind::TimedOut, "timed out");

    thread::scope(|scope| {
        let ready = scope.spawn(|| block_on(device.ready("f")));
        let blocked = scope.spawn(|| device.submit("f", 6, PLAIN).unwrap());
        thread::sleep(Duration::from_millis(20));
        assert!(!ready.is_finished() && !blocked.is_finished());
        drop(queued);
        let run = blocked.join().unwrap();
        assert_eq!(device.client().counters().get("runs_cancelled"), Some(1));
        blocker.cancel();
        assert_fails(blocker.wait(), ErrorKind::Cancelled, "cancelled");
        assert_eq!((run.wait(), ready.join().unwrap()), (Ok(Literal::from(3)), Ok(())));
    });
}

#[test]
fn an_evicted_function_finishes_its_runs_and_then_frees_its_memory() {
    let device = device(8, &["f"]);
    let (blocker, queued) = (occupy(&device, "f"), device.submit("f", 4, PLAIN).unwrap());
    device.evict("f").unwrap();
    assert!(device.functions().is_empty() && device.used_bytes() > 0);
    assert_fails(device.submit("f", 2, PLAIN), ErrorKind::NotFound, "\"f\"");
    drop(blocker);
    assert_eq!((queued.wait(), device.used_bytes()), (Ok(Literal::from(2)), 0));
}

#[test]
fn stopping_or_dropping_a_device_cancels_its_runs() {
    for drops in [false, true] {
        let device = device(8, &["f"]);
        let (client, runs) = (device.client().clone(), [occupy(&device, "f"), occupy(&device, "f")]);
        assert_eq!(client.counters().get("devices_in_use"), Some(1));
        if drops {
            drop(device);
        } else {
            device.stop(Stop::Cancel);
            assert_fails(device.submit("f", 2, PLAIN), ErrorKind::Unavailable, "the device is stopped");
        }
        runs.into_iter().for_each(|run| assert_fails(run.wait(), ErrorKind::Cancelled, "its device was stopped"));
        assert_eq!(
            [client.counters().get("devices_in_use"), client.counters().get("runs_delivered")],
            [Some(0), Some(2)]
        );
    }
}

#[test]
fn a_function_reuses_its_input_and_output_memory_and_takes_donations() {
    const LENGTH: usize = 10_000;
    let (device, x) = (device(8, &[]), Array1::<f32>::ones(LENGTH));
    device.add("f", compile(device.client(), &increment(LENGTH), Backend::Jit)).unwrap();
    let run = || device.submit("f", &x, PLAIN).unwrap().wait().unwrap();
    assert_eq!(Array1::<f32>::try_from(run()).unwrap(), &x + 1.);
    assert!(allocations::during(|| drop(run())).largest_bytes < 4 * LENGTH);

    device.add("g", compile(device.client(), &increment(LENGTH).donating([0]).unwrap(), Backend::Jit)).unwrap();
    let buffer = Buffer::new(&x).unwrap();
    let result = device.submit("g", &buffer, PLAIN).unwrap().wait().unwrap();
    assert_eq!(Array1::<f32>::try_from(result).unwrap(), &x + 1.);
    assert!(buffer.is_deleted() && device.client().counters().get("arrays_donated") == Some(1));
}

#[test]
fn info_is_read_and_measured() {
    let info = Device::new(&Client::with_threads(2).unwrap()).unwrap().info().unwrap();
    assert!(info.threads == 2 && info.cache_bytes.is_sorted(), "{info:?}");
    assert!(
        [info.flops_per_second, info.memory_bytes_per_second].iter().all(|rate| (1e6..1e14).contains(rate)),
        "{info:?}"
    );
}
