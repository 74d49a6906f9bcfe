//! Records what a client does, in Chrome's trace event format.

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, ThreadId};
use std::time::Instant;

use serde_json::{Value, json};
use tensorlift_support::PerProcess;

use super::counters::Counter;
use super::{Client, Executable};
use crate::error::Result;
use crate::threads::lock;

/// Events past this much text are only counted. Kernels stop at half of it, which leaves room for the runs around them.
const MAX_BYTES: usize = 128 << 20;

#[derive(Clone, Copy)]
pub(crate) enum Category {
    Compile,
    /// The wait of the run with this id. Waits overlap, so each has a track of its own.
    Queue(u64),
    Run,
    Kernel,
}

#[derive(Default)]
pub(super) struct Tracer {
    is_on: AtomicBool,
    recording: PerProcess<Mutex<Option<Recording>>>,
}

struct Recording {
    start: Instant,
    /// JSON objects, each followed by a comma.
    events: String,
    threads: HashMap<ThreadId, usize>,
    dropped: u64,
}

impl Client {
    /// Starts to record compile stages, queueing and runs, and forgets any earlier recording.
    ///
    /// Kernels are recorded in executables that were compiled with [`profile`](crate::CompileOptions::profile).
    pub fn start_trace(&self) {
        self.tracer.start();
    }

    /// Stops recording, and gives the JSON text of a Chrome trace, which Perfetto opens.
    pub fn finish_trace(&self) -> String {
        self.tracer.finish()
    }

    /// The time, if a trace is being recorded.
    #[inline]
    pub(crate) fn trace_time(&self) -> Option<Instant> {
        self.tracer.is_on.load(Ordering::Relaxed).then(Instant::now)
    }

    /// Records something that this thread has just ended, if it has a start and a trace is being recorded.
    #[inline]
    pub(crate) fn trace(
        &self,
        category: Category,
        name: &str,
        start: Option<Instant>,
        details: impl FnOnce() -> Value,
    ) {
        if let Some(start) = start
            && let Some(end) = self.trace_time()
        {
            self.tracer.record(category, name, [start, end], details());
        }
    }

    /// Does the whole of a compile, and counts, logs and traces it.
    pub(crate) fn compiling(&self, work: impl FnOnce() -> Result<Executable>) -> Result<Executable> {
        let (_span, start) = (tracing::debug_span!("compile").entered(), Instant::now());
        STAGES.set(self.trace_time().map(|_| Vec::new()));
        let (outcome, elapsed) = (work(), start.elapsed());
        for (stage, times) in STAGES.take().into_iter().flatten() {
            self.tracer.record(Category::Compile, stage, times, json!({}));
        }
        let executable = outcome.inspect_err(|error| tracing::debug!(%error, "cannot compile"))?;
        let name = executable.name();
        self.count(Counter::Compiles, 1);
        self.count(Counter::CompileNanoseconds, elapsed.as_nanos() as i64);
        self.trace(Category::Compile, "compile", Some(start), || json!({"computation": name}));
        tracing::debug!(name, ?elapsed, "compiled");
        Ok(executable)
    }
}

/// A name, a start and an end.
type Stage = (&'static str, [Instant; 2]);

thread_local! {
    /// The stages that the traced compile on this thread has been through. The compiler's parts know of no client.
    static STAGES: RefCell<Option<Vec<Stage>>> = const { RefCell::new(None) };
}

/// Does one stage of compiling, and logs and traces it.
pub(crate) fn stage<R>(name: &'static str, work: impl FnOnce() -> R) -> R {
    let (_span, start) = (tracing::debug_span!("stage", name).entered(), Instant::now());
    let outcome = work();
    STAGES.with_borrow_mut(|stages| stages.iter_mut().for_each(|stages| stages.push((name, [start, Instant::now()]))));
    outcome
}

impl Tracer {
    pub fn start(&self) {
        let mut recording = lock(self.recording.get());
        *recording = Some(Recording::new());
        self.is_on.store(true, Ordering::Relaxed);
    }

    pub fn finish(&self) -> String {
        let mut recording = lock(self.recording.get());
        self.is_on.store(false, Ordering::Relaxed);
        let Recording { events, dropped, .. } = recording.take().unwrap_or_else(Recording::new);
        let process = json!({"ph": "M", "name": "process_name", "pid": 1, "args": {"name": "tensorlift"}});
        format!("{{\"traceEvents\":[\n{events}{process}\n],\"displayTimeUnit\":\"ns\",\"droppedEvents\":{dropped}}}\n")
    }

    #[cold]
    pub fn record(&self, category: Category, name: &str, times: [Instant; 2], details: Value) {
        let Some(recording) = &mut *lock(self.recording.get()) else { return };
        let (label, limit) = match category {
            Category::Compile => ("compile", MAX_BYTES),
            Category::Queue(_) => ("queue", MAX_BYTES),
            Category::Run => ("run", MAX_BYTES),
            Category::Kernel => ("kernel", MAX_BYTES / 2),
        };
        if recording.events.len() > limit {
            recording.dropped += 1;
            return;
        }
        let [start, end] = times.map(|time| time.saturating_duration_since(recording.start).as_nanos() as f64);
        let thread = recording.thread();
        let mut event =
            json!({"name": name, "cat": label, "pid": 1, "tid": thread, "ts": start / 1e3, "args": details});
        if let Category::Queue(id) = category {
            (event["ph"], event["id"]) = ("b".into(), id.into());
            recording.push(&event);
            (event["ph"], event["ts"]) = ("e".into(), (end / 1e3).into());
        } else {
            (event["ph"], event["dur"]) = ("X".into(), ((end - start) / 1e3).into());
        }
        recording.push(&event);
    }
}

impl Recording {
    fn new() -> Self {
        Self { start: Instant::now(), events: String::new(), threads: HashMap::new(), dropped: 0 }
    }

    fn push(&mut self, event: &Value) {
        self.events.extend([&event.to_string(), ",\n"]);
    }

    /// The calling thread's number. Its name is recorded the first time.
    fn thread(&mut self) -> usize {
        let (thread, next) = (thread::current(), self.threads.len() + 1);
        let number = *self.threads.entry(thread.id()).or_insert(next);
        if number == next {
            let name = thread.name().map_or_else(|| format!("thread {number}"), str::to_owned);
            self.push(&json!({"ph": "M", "name": "thread_name", "pid": 1, "tid": number, "args": {"name": name}}));
        }
        number
    }
}
