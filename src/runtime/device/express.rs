//! The way round the queue, for a thread that calls a brief function again and again.
//!
//! A queue passes cache lines from core to core and switches threads, so with brief runs more callers would get less
//! done. A thread that waits for such a run at once gains nothing from a worker, and gets a lease on the function.
//! While that lasts, its runs are carried out as they are submitted, and never touch the queue.
//!
//! A function may be brief on some arguments and endless on others. The end of the lease stops such a run, which then
//! starts again in the queue: a function that is leased has no effect, and only reads its arguments.
//!
//! A lease has the memory of one run in the device's books, which whoever lets go of it last gives back. The
//! dispatcher's lock is taken before a lane's.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use tensorlift_support::PerProcess;

use super::dispatch::{Dispatcher, State};
use super::schedule::Function;
use crate::error::Error;
use crate::runtime::cancel::{Listener, Subscription};
use crate::runtime::striped::{Striped, thread_number};
use crate::runtime::timer::{Alarm, Timer};
use crate::runtime::{Argument, CancelToken, RunOptions, catch_panic};
use crate::tensor::Literal;
use crate::threads::lock;

/// A thread that waits this soon after it has submitted a run has done nothing else meanwhile.
pub(super) const PROMPT: Duration = Duration::from_micros(2);
/// Putting a caller to sleep and waking it takes up to 20 µs, which is little beside a longer run.
const BRIEF: Duration = Duration::from_micros(500);
const LEASE: Duration = Duration::from_millis(5);
/// A lease that uses these up ends early.
const IDS_PER_LEASE: u64 = 1 << 16;

#[derive(Default)]
pub(super) struct Express {
    lanes: PerProcess<Striped<Mutex<Lane>>>,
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

pub(super) struct Lease {
    thread: usize,
    function: Arc<Function>,
    next_id: AtomicU64,
    end_id: u64,
    /// Cancelled when the time is up.
    token: CancelToken,
    _alarm: Option<Alarm>,
    _subscription: Subscription,
}

impl Dispatcher {
    /// The id and the result of a run, if this thread's lease has served for it. Errors are left to the queue.
    pub fn run_leased(&self, name: &str, arguments: &impl Argument, options: &RunOptions) -> Option<(u64, Literal)> {
        if options.timeout.is_some_and(|timeout| timeout < LEASE)
            || options.cancel.as_ref().is_some_and(CancelToken::is_cancelled)
        {
            return None;
        }
        let thread = thread_number();
        let serves = |lease: &&Arc<Lease>| lease.thread == thread && lease.function.name == name && lease.is_valid();
        let lease = lock(self.own_lane()?).leases.iter().find(serves)?.clone();
        let outcome = catch_panic(|| lease.function.executable.attempt(arguments, &lease.token));
        let id = lease.next_id.fetch_add(1, Ordering::Relaxed);
        if let Some(ended) = Arc::into_inner(lease) {
            self.update(|state| state.schedule.release(&ended.function));
        }
        Some((id, outcome.ok()?))
    }

    /// Comes before the run's function is looked up, so that [`Dispatcher::revoke_leases`] covers every run of an
    /// evicted one.
    pub fn note_queued(&self, id: u64) {
        self.own_lane().inspect(|lane| lock(lane).last_queued = Some((thread_number(), id)));
    }

    /// Leases a function to this thread, which has just had the result of a run of it, if there is memory to spare.
    pub fn grant_lease(self: &Arc<Self>, function: Arc<Function>, id: u64) {
        let (Some(express), Some(lane)) = (&self.express, self.own_lane()) else { return };
        let (thread, token) = (thread_number(), CancelToken::new());
        let _subscription = token.subscribe(self);
        let Ok(_alarm) = express.timer.set(&token, LEASE) else { return };
        let first_id = self.client.next_run_id.fetch_add(IDS_PER_LEASE, Ordering::Relaxed);
        let (next_id, end_id) = (first_id.into(), first_id + IDS_PER_LEASE);
        let lease = Lease { thread, function, next_id, end_id, token, _alarm, _subscription };
        self.update(|state| {
            let mut lane = lock(lane);
            let mut ended = lane.end(state, |old| old.thread == thread && old.function.name == lease.function.name);
            // If its time is up already, nothing would end it.
            if lane.last_queued == Some((thread, id)) && lease.is_valid() && state.schedule.reserve(&lease.function) {
                lane.leases.push(Arc::new(lease));
            } else {
                ended.push(lease);
            }
            ended
        });
    }

    /// Ends every lease, and every claim to one. What it gives is to be dropped after the lock.
    pub fn revoke_leases(&self, state: &mut State) -> Vec<Lease> {
        let revoke = |lane: &Mutex<Lane>| std::mem::take(&mut *lock(lane)).end(state, |_| true);
        self.lanes().flat_map(revoke).collect()
    }

    fn own_lane(&self) -> Option<&Mutex<Lane>> {
        Some(self.express.as_ref()?.lanes.get().own())
    }

    fn lanes(&self) -> impl Iterator<Item = &Mutex<Lane>> {
        self.express.iter().flat_map(|express| express.lanes.get().iter())
    }
}

/// Told when the time of a lease is up.
impl Listener for Dispatcher {
    fn cancelled(&self, _reason: &Error) {
        self.update(|state| {
            Vec::from_iter(self.lanes().flat_map(|lane| lock(lane).end(state, |lease| !lease.is_valid())))
        });
    }
}

impl Lane {
    /// Takes some leases away, and gives those of them that no run is using, with their memory released.
    fn end(&mut self, state: &mut State, is_ending: impl Fn(&Lease) -> bool) -> Vec<Lease> {
        let unused = self.leases.extract_if(.., |lease| is_ending(lease)).filter_map(Arc::into_inner);
        unused.inspect(|lease| state.schedule.release(&lease.function)).collect()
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
        elapsed < BRIEF && self.executable.is_pure() && is_frequent()
    }
}
