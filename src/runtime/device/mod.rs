//! The device manager: named functions within a memory limit, and a fair, bounded queue of runs.

mod dispatch;
mod express;
mod run;
mod schedule;

use std::fmt;
use std::future::poll_fn;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::task::Poll;

use tensorlift_support::Pool;

use self::dispatch::{Dispatcher, State, Work};
use self::run::Job;
pub use self::run::Run;
use self::schedule::Schedule;
use super::counters::Counter;
use super::{Argument, CancelToken, Client, Executable, RunOptions};
use crate::error::{Error, ErrorKind, Result};
use crate::tensor::MemoryPool;
use crate::threads::spawn;

/// The limits of a [`Device`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DeviceOptions {
    /// The most that its functions may take together: see [`Executable::memory_bytes`]. By default there is no limit.
    pub memory_limit_bytes: usize,
    /// How many runs of each function may be waiting to start. The default is 256.
    pub queue_capacity: usize,
    /// How many runs may be in progress at once. By default, as many as the client has threads.
    pub workers: Option<usize>,
}

impl Default for DeviceOptions {
    fn default() -> Self {
        Self { memory_limit_bytes: usize::MAX, queue_capacity: 256, workers: None }
    }
}

/// What [`Device::stop`] does with the runs that were accepted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    /// Waits until each has run and its result is delivered.
    Drain,
    /// Cancels them, and does not wait for those that are running.
    Cancel,
}

/// Holds executables by name, accounts for their memory, and runs them for any number of callers.
///
/// Each function's runs start in the order of their submission, and functions take turns. Dropping the device stops
/// it with [`Stop::Cancel`].
///
/// ```
/// use tensorlift::{Client, CompileOptions, ComputationBuilder, Device, RunOptions, Shape};
///
/// let b = ComputationBuilder::new("double");
/// let double = b.build(b.parameter("x", Shape::scalar::<f32>()) * 2.0)?;
/// let client = Client::new();
/// let device = Device::new(&client)?;
/// device.add("double", client.compile(&double, &CompileOptions::default())?)?;
/// let run = device.submit("double", 21_f32, &RunOptions::default())?;
/// assert_eq!(f32::try_from(run.wait()?)?, 42.0);
/// # Ok::<(), tensorlift::Error>(())
/// ```
pub struct Device(Arc<Dispatcher>);

impl Device {
    /// A device with the default options, whose counters, trace and timer are the client's.
    pub fn new(client: &Client) -> Result<Self> {
        Self::with_options(client, &DeviceOptions::default())
    }

    /// A device with these limits. Its workers start now.
    pub fn with_options(client: &Client, options: &DeviceOptions) -> Result<Self> {
        let (workers, most) = (options.workers.unwrap_or_else(|| client.threads()), Pool::MAX_THREADS);
        if !(1..=most).contains(&workers) {
            return Err(Error::invalid_argument(format!("a device has from 1 to {most} workers, not {workers}")));
        }
        if options.queue_capacity == 0 {
            return Err(Error::invalid_argument("a device's queues must have room for a run"));
        }
        client.count(Counter::DevicesInUse, 1);
        let device = Self(Arc::new(Dispatcher::new(client.clone(), Schedule::new(options, workers))));
        for number in 0..workers {
            let dispatcher = device.0.clone();
            spawn(format!("tensorlift-device-{number}"), move || dispatcher.serve())?;
        }
        Ok(device)
    }

    /// Loads a function. Fails if the name is taken or if the memory is not available, before any is allocated.
    pub fn add(&self, name: impl Into<String>, executable: Executable) -> Result<()> {
        self.add_all([(name, executable)])
    }

    /// Loads all of the functions, or none of them.
    pub fn add_all(&self, functions: impl IntoIterator<Item = (impl Into<String>, Executable)>) -> Result<()> {
        let with_own_pool = |(name, mut executable): (String, Executable)| {
            executable.use_memory(MemoryPool::new(executable.run_bytes()));
            tracing::debug!(name, bytes = executable.memory_bytes(), "adding a function");
            (name, executable)
        };
        let named = functions.into_iter().map(|(name, executable)| (name.into(), executable));
        let mut functions = named.map(with_own_pool).collect();
        self.0
            .update(|state| {
                // Leases only use memory that nothing else wants.
                let leases = self.0.revoke_leases(state);
                (state.check_running().and_then(|()| state.schedule.add(&mut functions)), leases)
            })
            .0
    }

    /// Unloads a function. Its name is free at once. Runs that were accepted go on, and the last one frees its memory.
    pub fn evict(&self, name: &str) -> Result<()> {
        self.0.update(|state| Ok::<_, Error>((state.schedule.evict(name)?, self.0.revoke_leases(state))))?;
        tracing::debug!(name, "evicted a function");
        Ok(())
    }

    /// The names of its functions, in order.
    pub fn functions(&self) -> Vec<String> {
        self.0.lock().schedule.names().cloned().collect()
    }

    /// Queues a run, and waits only if the function's queue is full. The time-out counts from now.
    ///
    /// The arguments are checked here. Tensors and buffers are shared with the run, and other arrays are copied.
    /// A thread that keeps waiting for brief runs as soon as it has submitted them carries them out here instead.
    pub fn submit(&self, name: &str, arguments: impl Argument, options: &RunOptions) -> Result<Run> {
        self.accept(name, arguments, options, true)
    }

    /// [`Device::submit`], but a full queue is an [`ErrorKind::Unavailable`].
    pub fn try_submit(&self, name: &str, arguments: impl Argument, options: &RunOptions) -> Result<Run> {
        self.accept(name, arguments, options, false)
    }

    /// Waits, without blocking a thread, until the function's queue has room. Another caller may then take it first.
    pub async fn ready(&self, name: &str) -> Result<()> {
        poll_fn(|context| {
            let mut state = self.0.lock();
            state.check_running()?;
            if state.schedule.has_room(name)? {
                return Poll::Ready(Ok(()));
            }
            if !state.tasks.last().is_some_and(|task| task.will_wake(context.waker())) {
                state.tasks.push(context.waker().clone());
            }
            Poll::Pending
        })
        .await
    }

    /// Refuses functions and runs from now on. Each run that was accepted still gets its result or its error.
    pub fn stop(&self, how: Stop) {
        tracing::debug!(?how, "stopping a device");
        let (jobs, _leases): (Vec<_>, _) = self.0.update(|state| {
            if !std::mem::replace(&mut state.is_stopped, true) {
                self.0.client.count(Counter::DevicesInUse, -1);
            }
            (state.schedule.jobs().cloned().collect(), self.0.revoke_leases(state))
        });
        match how {
            Stop::Drain => drop(self.0.wait(None, |state| (state.undelivered == 0).then_some(()))),
            Stop::Cancel => {
                let reason = Error::new(ErrorKind::Cancelled, "the run was cancelled because its device was stopped");
                jobs.iter().for_each(|job| job.token.cancel_with(&reason));
            }
        }
    }

    /// The most that its functions may take.
    pub fn memory_limit_bytes(&self) -> usize {
        self.0.lock().schedule.limit_bytes()
    }

    /// What its functions and their runs take now.
    pub fn used_bytes(&self) -> usize {
        self.0.lock().schedule.used_bytes()
    }

    /// What is left of the limit.
    pub fn available_bytes(&self) -> usize {
        self.0.lock().schedule.available_bytes()
    }

    /// Whether there is memory to add this executable now.
    pub fn fits(&self, executable: &Executable) -> bool {
        let (_leases, available) =
            self.0.update(|state| (self.0.revoke_leases(state), state.schedule.available_bytes()));
        executable.memory_bytes() <= available
    }

    /// The client that it was made with.
    pub fn client(&self) -> &Client {
        &self.0.client
    }

    fn accept(&self, name: &str, arguments: impl Argument, options: &RunOptions, waits: bool) -> Result<Run> {
        let (dispatcher, client) = (&self.0, self.client());
        // A trace shows each run's way through the queue.
        if client.trace_time().is_none()
            && let Some((id, result)) = dispatcher.run_leased(name, &arguments, options)
        {
            [Counter::RunsSubmitted, Counter::RunsDelivered].into_iter().for_each(|counter| client.count(counter, 1));
            return Ok(Run::done(id, result));
        }
        let id = client.next_run_id.fetch_add(1, Ordering::Relaxed);
        dispatcher.note_queued(id);
        let token = options.cancel.as_ref().map_or_else(CancelToken::new, CancelToken::child);
        token.check()?;
        let _alarm = options.timeout.map_or(Ok(None), |timeout| client.timer.set(&token, timeout))?;
        let full = || Err(Error::new(ErrorKind::Unavailable, format!("the queue of \"{name}\" is full")));
        let promise = |state: &mut State| state.check_running().and_then(|()| state.schedule.promise(name)).transpose();
        // A place is found first, so that a run which is refused has copied nothing and has deleted no buffer.
        let function = dispatcher.wait(Some(&token), |state| promise(state).or_else(|| (!waits).then(full)))??;
        let arguments = function.executable.keep(arguments).inspect_err(|_| {
            dispatcher.update(|state| state.schedule.withdraw(&function));
        })?;

        let job = Arc::new(Job {
            id,
            token,
            dispatcher: dispatcher.clone(),
            function: Arc::downgrade(&function),
            is_done: false.into(),
            is_leasable: false.into(),
            mailbox: Default::default(),
        });
        let (queued_at, _subscription) = (client.trace_time(), job.token.subscribe(&job));
        let work = Work { function: function.clone(), arguments, queued_at, _alarm, _subscription };
        dispatcher.update(|state| {
            // A cancellation that this does not see finds the run in its queue.
            state
                .check_running()
                .and_then(|()| job.token.check())
                .inspect_err(|_| state.schedule.withdraw(&function))?;
            client.count(Counter::RunsSubmitted, 1);
            state.undelivered += 1;
            state.schedule.enqueue(&function, job.clone(), work);
            Ok::<_, Error>(())
        })?;
        tracing::trace!(name, id = job.id, "queued a run");
        Ok(Run::queued(job))
    }
}

impl Drop for Device {
    fn drop(&mut self) {
        self.stop(Stop::Cancel);
        self.functions().iter().for_each(|name| drop(self.evict(name)));
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Device").field("functions", &self.functions()).field("used_bytes", &self.used_bytes()).finish()
    }
}
