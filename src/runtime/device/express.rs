//! The way round the queue, for a thread that calls a brief function again and again.
//!
//! A queue passes cache lines from core to core and switches threads, so with brief runs more callers would get less
//! done. A thread that waits for such a run at once gains nothing from a worker, and gets a lease on the function.
//! While that lasts, its runs are carried out as they are submitted, and never touch the queue.
//!
//! A function may be brief on some arguments and endless on others. The end of the lease stops such a run, which then
//! starts again in the queue: a function that is leased has no effect, and only reads its arguments.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use super::schedule::Function;
use crate::runtime::striped::{Striped, thread_number};
use crate::runtime::timer::{Alarm, Timer};
use crate::runtime::{Argument, CancelToken, Client, RunOptions};
use crate::tensor::Literal;
use crate::threads::lock;

/// A thread that waits this soon after it has submitted a run has done nothing else meanwhile.
pub(super) const PROMPT: Duration = Duration::from_micros(2);
/// Putting a caller to sleep and waking it takes up to 20 µs, which is little beside a longer run.
const BRIEF: Duration = Duration::from_micros(500);
const LEASE: Duration = Duration::from_millis(5);
/// A lease that uses these up ends early.
const IDS_PER_LEASE: u64 = 1 << 16;
/// The most that a leased run may take beside its arguments, since the device does not account for it.
const MOST_BYTES: usize = 1 << 20;

#[derive(Default)]
pub(super) struct Express {
    lanes: Box<Striped<Mutex<Lane>>>,
    /// Not the client's timer, whose thread may be in a callback that waits for the holder of a lease.
    timer: Timer,
}

#[derive(Default)]
struct Lane {
    leases: Vec<Arc<Lease>>,
    /// The thread that last queued a run, and its id. Only that run earns a lease, so none of a thread's runs can
    /// overtake an earlier one.
    last_queued: Option<(usize, u64)>,
}

struct Lease {
    thread: usize,
    function: Arc<Function>,
    next_id: AtomicU64,
    end_id: u64,
    /// Cancelled when the time is up.
    token: CancelToken,
    _alarm: Option<Alarm>,
}

impl Express {
    /// The id and the result of a run, if this thread's lease has served for it. Errors are left to the queue.
    pub fn run(&self, name: &str, arguments: &impl Argument, options: &RunOptions) -> Option<(u64, Literal)> {
        let thread = thread_number();
        let serves = |lease: &&Arc<Lease>| lease.thread == thread && lease.function.name == name && lease.is_valid();
        let lease = lock(self.lanes.own()).leases.iter().find(serves)?.clone();
        if options.timeout.is_some_and(|timeout| timeout < LEASE)
            || options.cancel.as_ref().is_some_and(CancelToken::is_cancelled)
        {
            return None;
        }
        let result = lease.function.executable.attempt(arguments, &lease.token).ok()?;
        Some((lease.next_id.fetch_add(1, Ordering::Relaxed), result))
    }

    /// Comes before the run's function is looked up, so that [`Express::revoke`] covers every run of an evicted one.
    pub fn note_queued(&self, id: u64) {
        lock(self.lanes.own()).last_queued = Some((thread_number(), id));
    }

    /// Leases a function to this thread, which has just had the result of a run of it.
    pub fn grant(&self, client: &Client, function: Arc<Function>, id: u64) {
        let (thread, token) = (thread_number(), CancelToken::new());
        let mut lane = lock(self.lanes.own());
        if lane.last_queued == Some((thread, id))
            && let Ok(_alarm) = self.timer.set(&token, LEASE)
        {
            let first_id = client.next_run_id.fetch_add(IDS_PER_LEASE, Ordering::Relaxed);
            let (next_id, end_id) = (first_id.into(), first_id + IDS_PER_LEASE);
            lane.leases
                .retain(|lease| lease.is_valid() && (lease.thread, &lease.function.name) != (thread, &function.name));
            lane.leases.push(Arc::new(Lease { thread, function, next_id, end_id, token, _alarm }));
        }
    }

    /// Ends every lease, and every claim to one.
    pub fn revoke(&self) {
        self.lanes.iter().for_each(|lane| *lock(lane) = Lane::default());
    }
}

impl Lease {
    fn is_valid(&self) -> bool {
        !self.token.is_cancelled() && self.next_id.load(Ordering::Relaxed) < self.end_id
    }
}

impl Function {
    /// Notes a run that came through the queue, and says whether more like it may go round.
    pub(super) fn is_leasable(&self, start: Instant, elapsed: Duration) -> bool {
        // A lease that would end unused only costs a wake of the timer's thread.
        let is_frequent = || lock(&self.last_brief_run).replace(start).is_some_and(|last| start - last < 2 * LEASE);
        elapsed < BRIEF && self.executable.attempt_bytes().is_some_and(|bytes| bytes <= MOST_BYTES) && is_frequent()
    }
}
