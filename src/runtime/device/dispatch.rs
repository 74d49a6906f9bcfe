//! A device's threads: they take runs in the schedule's order, and wake whoever waits for work or for room.
//!
//! No lock is held while a run, a callback or a waker is called, or while a function is freed.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Condvar, MutexGuard, PoisonError};
use std::task::Waker;
use std::time::{Duration, Instant};
use std::{mem, thread};

use serde_json::{Value, json};
use tensorlift_support::PerProcess;

use super::DeviceOptions;
use super::express::Express;
use super::run::Job;
use super::schedule::{Function, Schedule};
use crate::error::{Error, ErrorKind, Result};
use crate::runtime::cancel::{Monitor, Subscription};
use crate::runtime::counters::Counter;
use crate::runtime::panics::contain;
use crate::runtime::timer::Alarm;
use crate::runtime::trace::Category;
use crate::runtime::{CancelToken, Client, catch_panic};
use crate::tensor::{ArrayShape, Literal};

/// How long a thread looks for work or for a result before it sleeps: a few times what waking it would cost.
const SPIN: Duration = Duration::from_micros(100);

/// What a queued run holds.
pub(super) struct Work {
    pub function: Arc<Function>,
    pub arguments: Vec<Literal>,
    pub queued_at: Option<Instant>,
    pub _alarm: Option<Alarm>,
    pub _subscription: Subscription,
}

pub(super) struct Dispatcher {
    pub client: Client,
    /// Not for a device with fewer workers than its client has threads, whose point is to keep cores free.
    pub express: Option<Express>,
    /// Notified for those who wait for room in a queue or for the last delivery.
    state: PerProcess<Arc<Monitor<State>>>,
    /// False in a forked child, which has none of the workers.
    is_original: PerProcess<bool>,
    work_to_do: Condvar,
    /// Whether a run could start, for the worker that spins.
    has_work: AtomicBool,
    /// Whether the last run was short enough that spinning for a result takes less from other runs than sleeping.
    pub runs_are_brief: AtomicBool,
}

pub(super) struct State {
    pub schedule: Schedule<Work>,
    pub is_stopped: bool,
    /// Accepted runs whose results have not been handed over.
    pub undelivered: usize,
    /// The tasks that wait for room.
    pub tasks: Vec<Waker>,
    /// Whether a thread has begun to wait for a change since the last notification.
    is_watched: bool,
    /// Idle workers that will look at the schedule without being woken, those that will not, and calls to wake up.
    alert: usize,
    asleep: usize,
    wakeups: usize,
    /// What the client's counters include of this device: its functions and its bytes.
    counted: [usize; 2],
}

impl State {
    fn shared(schedule: Schedule<Work>, is_stopped: bool) -> Arc<Monitor<Self>> {
        let (undelivered, alert, asleep, wakeups) = (0, 0, 0, 0);
        let (tasks, is_watched, counted) = (Vec::new(), false, [0; 2]);
        Monitor::new(Self { schedule, is_stopped, undelivered, tasks, is_watched, alert, asleep, wakeups, counted })
            .into()
    }

    pub fn check_running(&self) -> Result<()> {
        if self.is_stopped { Err(Error::new(ErrorKind::Unavailable, "the device is stopped")) } else { Ok(()) }
    }
}

impl Dispatcher {
    pub fn new(client: Client, schedule: Schedule<Work>) -> Self {
        let express = (schedule.workers() >= client.threads()).then(Express::default);
        let (state, is_original) = (PerProcess::new(), PerProcess::new());
        state.get_or_init(|_| State::shared(schedule, false));
        is_original.get_or_init(|_| true);
        let (work_to_do, has_work, runs_are_brief) = (Condvar::new(), false.into(), true.into());
        Self { client, express, state, is_original, work_to_do, has_work, runs_are_brief }
    }

    pub fn is_inherited(&self) -> bool {
        !self.is_original.get()
    }

    /// A forked child finds the device empty and stopped.
    fn monitor(&self) -> &Arc<Monitor<State>> {
        self.state.get_or_init(|_| State::shared(Schedule::new(&DeviceOptions::default(), 0), true))
    }

    /// For looking only. A change goes through [`Dispatcher::update`].
    pub fn lock(&self) -> MutexGuard<'_, State> {
        self.monitor().lock()
    }

    /// Changes the state, and tells whom that concerns.
    pub fn update<R>(&self, change: impl FnOnce(&mut State) -> R) -> R {
        let mut state = self.lock();
        let outcome = change(&mut state);
        self.publish(state);
        outcome
    }

    fn publish(&self, mut state: MutexGuard<'_, State>) {
        let now = [state.schedule.names().len(), state.schedule.used_bytes()];
        let before = mem::replace(&mut state.counted, now);
        if now != before {
            self.client.count(Counter::FunctionsLoaded, now[0].wrapping_sub(before[0]) as i64);
            self.client.count(Counter::DeviceBytesUsed, now[1].wrapping_sub(before[1]) as i64);
        }
        let has_work = state.schedule.next().is_some();
        let is_over = state.is_stopped && state.undelivered == 0;
        self.has_work.store(has_work || is_over, Ordering::Relaxed);
        let wanted = if is_over { usize::MAX } else { usize::from(has_work && state.alert == 0) };
        let woken = wanted.min(state.asleep);
        (state.asleep, state.alert, state.wakeups) = (state.asleep - woken, state.alert + woken, state.wakeups + woken);
        let (is_watched, tasks) = (mem::take(&mut state.is_watched), mem::take(&mut state.tasks));
        drop(state);
        (0..woken).for_each(|_| self.work_to_do.notify_one());
        if is_watched {
            self.monitor().notify_all();
        }
        tasks.into_iter().for_each(|task| contain("a waker", || task.wake()));
    }

    /// Tries `attempt` now and after each change, until it gives a value or the token is cancelled.
    pub fn wait<R>(&self, token: Option<&CancelToken>, mut attempt: impl FnMut(&mut State) -> Option<R>) -> Result<R> {
        let outcome = self.monitor().wait(token, None, |state| {
            let outcome = attempt(state);
            state.is_watched |= outcome.is_none();
            outcome
        })?;
        Ok(outcome.expect("a wait with no deadline ends with a value"))
    }

    /// The life of a worker.
    pub fn serve(&self) {
        let (mut state, mut has_spun) = (self.lock(), false);
        while !state.is_stopped || state.undelivered > 0 {
            if let Some((job, work)) = state.schedule.start() {
                self.publish(state);
                self.carry_out(&job, work);
                drop(job);
                (state, has_spun) = (self.lock(), false);
            } else if state.alert == 0 && !has_spun {
                state.alert += 1;
                drop(state);
                has_spun = !spin_until(&self.has_work);
                state = self.lock();
                state.alert -= 1;
            } else {
                state.asleep += 1;
                state = self
                    .work_to_do
                    .wait_while(state, |state| state.wakeups == 0)
                    .unwrap_or_else(PoisonError::into_inner);
                (state.wakeups, state.alert, has_spun) = (state.wakeups - 1, state.alert - 1, false);
            }
        }
    }

    /// Spares a run that is waited for its way to a worker and back. It takes a worker's place, and jumps no queue.
    pub fn run_if_next(&self, id: u64) {
        let mut state = self.lock();
        if let Some((job, work)) = (state.schedule.next() == Some(id)).then(|| state.schedule.start()).flatten() {
            self.publish(state);
            self.carry_out(&job, work);
        }
    }

    pub fn end_if_queued(&self, job: &Job, reason: &Error) {
        let Some(function) = job.function.upgrade() else { return };
        let Some(work) = self.update(|state| state.schedule.dequeue(&function, job.id)) else { return };
        self.client.trace(Category::Queue(job.id), "queued", work.queued_at, || details(job, &function, []));
        self.client.note_failure(&function.name, reason);
        drop((work, function));
        self.deliver(job, Err(reason.clone()));
    }

    fn carry_out(&self, job: &Job, Work { function, arguments, queued_at, _alarm, .. }: Work) {
        let (client, executable) = (&self.client, &function.executable);
        let inputs = || details(job, &function, executable.signature().parameter_leaves());
        client.trace(Category::Queue(job.id), "queued", queued_at, inputs);
        let start = Instant::now();
        let outcome = catch_panic(|| {
            job.token.check().inspect_err(|reason| client.note_failure(&function.name, reason))?;
            executable.execute_under(arguments, &job.token)
        });
        let elapsed = start.elapsed();
        self.runs_are_brief.store(elapsed < SPIN / 4, Ordering::Relaxed);
        job.is_leasable.store(outcome.is_ok() && function.is_leasable(start, elapsed), Ordering::Relaxed);
        client.trace(Category::Run, "run", Some(start), inputs);

        // Whoever has the result finds the memory free, and the trace complete.
        let start = client.trace_time().filter(|_| outcome.is_ok());
        self.update(|state| state.schedule.finish(&function, job.id));
        client.trace(Category::Run, "outputs", start, || details(job, &function, &executable.result_shapes));
        drop(function);
        self.deliver(job, outcome);
    }

    fn deliver(&self, job: &Job, outcome: Result<Literal>) {
        self.client.count(Counter::RunsDelivered, 1);
        job.deliver(outcome);
        let mut state = self.lock();
        state.undelivered -= 1;
        if state.is_stopped {
            self.publish(state);
        }
    }
}

fn details<'a>(job: &Job, function: &Function, arrays: impl IntoIterator<Item = &'a ArrayShape>) -> Value {
    let (tensors, bytes) =
        arrays.into_iter().fold((0, 0), |(tensors, bytes), array| (tensors + 1, bytes + array.bytes()));
    json!({"function": function.name, "id": job.id, "tensors": tensors, "bytes": bytes})
}

/// Whether the flag is set within [`SPIN`]. Meanwhile any other thread may have the core.
pub(super) fn spin_until(flag: &AtomicBool) -> bool {
    let mut start = None;
    while !flag.load(Ordering::Acquire) {
        if start.get_or_insert_with(Instant::now).elapsed() > SPIN {
            return false;
        }
        thread::yield_now();
    }
    true
}
