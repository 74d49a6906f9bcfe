//! A fork-join thread pool that costs well under a microsecond while hot, and nothing while idle.
//!
//! The caller opens a job and starts on it at once. Workers that are awake join it, and the caller waits only for
//! those that did. Each thread owns a contiguous share of the tasks, so that consecutive kernels find their data in
//! the same core's cache; a thread that finishes early steals from the far end of the others' shares.
#![allow(unsafe_code)]

use std::any::Any;
use std::cell::UnsafeCell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::thread::{self, JoinHandle, Thread};
use std::time::{Duration, Instant};
use std::{hint, mem};

use crate::PerProcess;

/// How long a worker stays awake after its last job: longer than the gaps between kernels and back-to-back calls.
const SPIN: Duration = Duration::from_micros(200);
/// A few microseconds of spinning, after which a waiting thread offers its core to whoever else is on it.
const SPINS_PER_YIELD: u32 = 128;
/// Each thread wakes this many others, so that the caller makes few system calls however many cores there are.
const FAN_OUT: usize = 4;

/// Set here, because `RUST_MIN_STACK` could make it too small for kernels.
const STACK_BYTES: usize = 2 << 20;

/// Takes the number of a task and of the thread that runs it.
type Task<'a> = dyn Fn(usize, usize) + Sync + 'a;

/// Threads that share out numbered tasks. None starts before the first job of more than one task.
pub struct Pool {
    /// 0 until the system has been asked.
    threads: AtomicUsize,
    crew: PerProcess<Crew>,
}

impl Pool {
    /// The most threads that a pool can have.
    pub const MAX_THREADS: usize = 4096;

    /// A pool of this many threads, the caller included. By default it has as many as the process may keep busy,
    /// given its affinity mask and its CPU quota.
    pub fn new(threads: Option<usize>) -> Self {
        let threads = threads.map_or(0, |count| count.clamp(1, Self::MAX_THREADS)).into();
        Self { threads, crew: PerProcess::new() }
    }

    /// A pool that has only the calling thread.
    pub fn alone() -> &'static Self {
        static ALONE: Pool = Pool { threads: AtomicUsize::new(1), crew: PerProcess::new() };
        &ALONE
    }

    /// The number of threads, the caller included.
    pub fn threads(&self) -> usize {
        if self.threads.load(Relaxed) == 0 {
            let allowed = thread::available_parallelism().map_or(1, usize::from).min(Self::MAX_THREADS);
            // The first answer stays, since working memory is sized by it.
            _ = self.threads.compare_exchange(0, allowed, Relaxed, Relaxed);
        }
        self.threads.load(Relaxed)
    }

    /// How many threads may take part in a job of `tasks` tasks.
    pub fn threads_for(&self, tasks: usize) -> usize {
        if tasks <= 1 { 1 } else { self.threads().min(tasks) }
    }

    /// Calls `task(number, thread)` once for each number below `tasks`. `thread` is below [`Pool::threads_for`], 0 on
    /// the calling thread, and never the same for two tasks that run at once. A task's panic is passed on.
    ///
    /// A caller that finds the pool busy runs its tasks itself.
    pub fn run(&self, tasks: usize, task: &Task<'_>) {
        let threads = self.threads_for(tasks);
        let shareable = threads > 1 && u32::try_from(tasks).is_ok();
        let crew = shareable.then(|| self.crew.get_or_init(|_| Crew::start(self.threads())));
        let Some(crew) = crew.filter(|crew| !crew.is_led.swap(true, Acquire)) else {
            return (0..tasks).for_each(|number| task(number, 0));
        };
        // SAFETY: this thread has set `is_led`.
        let panic = unsafe { crew.shared.lead(tasks, threads, task) };
        crew.is_led.store(false, Release);
        if let Some(payload) = panic {
            panic::resume_unwind(payload);
        }
    }
}

/// The workers of one process.
struct Crew {
    shared: Arc<Shared>,
    workers: Vec<JoinHandle<()>>,
    is_led: AtomicBool,
}

impl Crew {
    fn start(threads: usize) -> Self {
        let shared = Arc::new(Shared {
            job: Job::default(),
            shares: (0..threads).map(|_| Share::default()).collect(),
            sleepers: (0..threads).map(|_| Sleeper::default()).collect(),
            stop: AtomicBool::new(false),
            panic: Mutex::new(None),
        });
        // If the system refuses a thread, the others steal its share.
        let workers = (1..threads).map_while(|number| {
            let shared = shared.clone();
            let builder = thread::Builder::new().name(format!("tensorlift-{number}")).stack_size(STACK_BYTES);
            builder.spawn(move || shared.serve(number)).ok()
        });
        Self { workers: workers.collect(), shared, is_led: AtomicBool::new(false) }
    }
}

impl Drop for Crew {
    fn drop(&mut self) {
        self.shared.stop.store(true, SeqCst);
        self.workers.iter().for_each(|worker| worker.thread().unpark());
        self.workers.drain(..).for_each(|worker| drop(worker.join()));
    }
}

struct Shared {
    job: Job,
    shares: Box<[Share]>,
    sleepers: Box<[Sleeper]>,
    stop: AtomicBool,
    panic: Mutex<Option<Box<dyn Any + Send>>>,
}

/// All that a spinning worker reads, on one cache line.
#[derive(Default)]
#[repr(align(128))]
struct Job {
    /// From the low bits up: the workers inside, [`OPEN`], and a count of jobs.
    state: AtomicU64,
    threads: AtomicUsize,
    panicked: AtomicBool,
    task: UnsafeCell<Option<&'static Task<'static>>>,
}

const OPEN: u64 = 1 << 16;
const INSIDE: u64 = OPEN - 1;
const NEXT_JOB: u64 = OPEN << 1;

// SAFETY: the leader writes `task` only while the job is closed, and after every worker that saw it open has left.
unsafe impl Sync for Job {}

/// The tasks that are left of one thread's share: the first in the low half, and the end in the high half.
#[derive(Default)]
#[repr(align(128))]
struct Share(AtomicU64);

impl Share {
    fn take(&self, from_front: bool) -> Option<usize> {
        let shrink = |range: u64| if from_front { range + 1 } else { range - (1 << 32) };
        let remains = |range: u64| (range as u32) < (range >> 32) as u32;
        let range = self.0.fetch_update(Relaxed, Relaxed, |range| remains(range).then(|| shrink(range))).ok()?;
        Some(if from_front { range as u32 as usize } else { (range >> 32) as usize - 1 })
    }
}

#[derive(Default)]
struct Sleeper {
    asleep: AtomicBool,
    thread: OnceLock<Thread>,
}

impl Shared {
    /// Runs a job as thread 0, and gives the payload of a task that panicked.
    ///
    /// # Safety
    /// No other thread is leading.
    unsafe fn lead(&self, tasks: usize, threads: usize, task: &Task<'_>) -> Option<Box<dyn Any + Send>> {
        let boundary = |thread: usize| (thread as u64 * tasks as u64).div_ceil(threads as u64);
        for (thread, share) in self.shares[..threads].iter().enumerate() {
            share.0.store(boundary(thread) | boundary(thread + 1) << 32, Relaxed);
        }
        let job = &self.job;
        // SAFETY: the job is closed, and no worker uses the reference after the wait below.
        unsafe { *job.task.get() = Some(mem::transmute::<&Task<'_>, &Task<'static>>(task)) };
        job.threads.store(threads, Relaxed);
        job.state.fetch_add(NEXT_JOB + OPEN, SeqCst);
        self.work(0, threads, task);
        if job.state.fetch_sub(OPEN, AcqRel) & INSIDE != 0 {
            while !spin(|| job.state.load(Acquire) & INSIDE == 0) {
                thread::yield_now();
            }
        }
        if !job.panicked.load(Relaxed) {
            return None;
        }
        job.panicked.store(false, Relaxed);
        self.panic.lock().unwrap_or_else(PoisonError::into_inner).take()
    }

    /// The life of a worker.
    fn serve(&self, thread: usize) {
        let (job, sleeper) = (&self.job, &self.sleepers[thread]);
        sleeper.thread.get_or_init(thread::current);
        let mut finished = 0;
        let mut idle_since = None;
        while !self.stop.load(SeqCst) {
            let mut latest = finished;
            let is_new = |state: u64| state / NEXT_JOB != finished && thread < job.threads.load(Relaxed);
            if spin(|| {
                latest = job.state.load(Acquire);
                is_new(latest)
            }) {
                // A job that closed before this thread came still shows that more are likely.
                finished = if latest & OPEN != 0 { self.join(thread) } else { latest } / NEXT_JOB;
                idle_since = None;
            } else if idle_since.get_or_insert_with(Instant::now).elapsed() < SPIN {
                thread::yield_now();
            } else {
                sleeper.asleep.store(true, SeqCst);
                if !is_new(job.state.load(SeqCst)) {
                    thread::park();
                }
                sleeper.asleep.store(false, Relaxed);
                idle_since = None;
            }
        }
    }

    /// Helps with the job if it is still open, and gives the state that it was in.
    fn join(&self, thread: usize) -> u64 {
        let state = self.job.state.fetch_add(1, SeqCst);
        let threads = self.job.threads.load(Relaxed);
        // SAFETY: the leader keeps the task alive and unchanged while a worker that found the job open is inside.
        if let Some(task) = (state & OPEN != 0 && thread < threads).then(|| unsafe { *self.job.task.get() }).flatten() {
            self.work(thread, threads, task);
        }
        self.job.state.fetch_sub(1, Release);
        state
    }

    fn work(&self, thread: usize, threads: usize, task: &Task<'_>) {
        for sleeper in self.sleepers[..threads].iter().skip(thread * FAN_OUT + 1).take(FAN_OUT) {
            if sleeper.asleep.load(SeqCst) && sleeper.asleep.swap(false, SeqCst) {
                sleeper.thread.get().into_iter().for_each(Thread::unpark);
            }
        }
        let outcome = panic::catch_unwind(AssertUnwindSafe(|| {
            for owner in (thread..threads).chain(0..thread) {
                while let Some(number) = self.shares[owner].take(owner == thread) {
                    task(number, thread);
                }
            }
        }));
        if let Err(payload) = outcome {
            *self.panic.lock().unwrap_or_else(PoisonError::into_inner) = Some(payload);
            self.job.panicked.store(true, Relaxed);
        }
    }
}

/// Whether `condition` comes to hold within a few microseconds.
fn spin(mut condition: impl FnMut() -> bool) -> bool {
    (0..SPINS_PER_YIELD).any(|_| {
        let holds = condition();
        if !holds {
            hint::spin_loop();
        }
        holds
    })
}
