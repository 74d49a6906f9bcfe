//! A scope for calls from any number of threads: it cancels them, waits for them and logs them, as one.

use std::fmt;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::{Duration, Instant};

use serde_json::json;
use tensorlift_support::PerProcess;

use super::cancel::Monitor;
use super::striped::thread_number;
use super::trace::{Category, Tracer};
use super::{CancelToken, RunOptions, catch_panic};
use crate::error::{Error, ErrorKind, Result};
use crate::files;

/// Work that is cancelled, awaited and logged together, whichever clients and threads do it.
///
/// A forked child keeps the time-out, but its parent's work and event log stay with the parent.
///
/// ```
/// use tensorlift::{ComputationBuilder, Context, ErrorKind, Shape};
///
/// let b = ComputationBuilder::new("double");
/// let double = b.build(b.parameter("x", Shape::scalar::<f32>()) * 2.0)?.compile()?;
/// let context = Context::new();
/// let call = || context.run("double", |options| double.execute_with(4.0f32, options));
/// assert_eq!(f32::try_from(call()?)?, 8.0);
/// context.cancel();
/// assert_eq!(call().unwrap_err().kind(), ErrorKind::Cancelled);
/// context.close()?;
/// # Ok::<(), tensorlift::Error>(())
/// ```
pub struct Context {
    token: CancelToken,
    /// `u64::MAX` is no limit.
    timeout_nanoseconds: AtomicU64,
    /// Set under the state's lock.
    is_closed: AtomicBool,
    state: PerProcess<Monitor<State>>,
    tracer: Tracer,
}

#[derive(Default)]
struct State {
    /// The thread of each piece of work in progress.
    working: Vec<usize>,
    event_log: Option<PathBuf>,
}

impl Context {
    /// A context with no time-out and no event log.
    pub fn new() -> Self {
        Self {
            token: CancelToken::new(),
            timeout_nanoseconds: u64::MAX.into(),
            is_closed: false.into(),
            state: PerProcess::new(),
            tracer: Tracer::default(),
        }
    }

    /// Does a piece of work on this thread, unless the context is cancelled or closed. `name` is for the event log.
    ///
    /// The work is given the options under which its runs and waits stop with the context. Its panic is an error.
    pub fn run<R>(&self, name: &str, work: impl FnOnce(&RunOptions) -> Result<R>) -> Result<R> {
        let mut state = self.state.get().lock();
        self.check_open()?;
        state.working.push(thread_number());
        let is_logged = state.event_log.is_some();
        drop(state);

        let timeout =
            Some(self.timeout_nanoseconds.load(Relaxed)).filter(|&limit| limit < u64::MAX).map(Duration::from_nanos);
        let (options, start) = (RunOptions { cancel: Some(self.token.clone()), timeout }, is_logged.then(Instant::now));
        let outcome = self.token.check().and_then(|()| catch_panic(|| work(&options)));
        if let Some(start) = start {
            let details = json!({"error": outcome.as_ref().err().map(ToString::to_string)});
            self.tracer.record(Category::Run, name, [start, Instant::now()], details);
        }

        let mut state = self.state.get().lock();
        // It is not listed in the child of a fork that it made.
        if let Some(position) = state.working.iter().position(|&thread| thread == thread_number()) {
            state.working.swap_remove(position);
        }
        if self.is_closed() {
            self.state.get().notify_all();
        }
        outcome
    }

    /// Stops the work in progress and refuses any more, for good. It does not wait.
    pub fn cancel(&self) {
        self.token.cancel();
    }

    /// Whether it was cancelled.
    pub fn is_cancelled(&self) -> bool {
        self.token.is_cancelled()
    }

    /// Gives each later run and wait this long.
    pub fn set_timeout(&self, timeout: Option<Duration>) {
        let nanoseconds = timeout.and_then(|timeout| timeout.as_nanos().try_into().ok());
        self.timeout_nanoseconds.store(nanoseconds.unwrap_or(u64::MAX), Relaxed);
    }

    /// [`Context::set_timeout`] for other languages, in which infinity is no limit.
    pub fn set_timeout_seconds(&self, seconds: f64) -> Result<()> {
        if seconds.is_nan() || seconds < 0.0 {
            return Err(Error::invalid_argument(format!("the timeout's seconds must be 0 or more, not {seconds}")));
        }
        self.set_timeout(Duration::try_from_secs_f64(seconds).ok());
        Ok(())
    }

    /// Logs each later piece of work to this file as a Chrome trace, or to none, and writes out any earlier log.
    ///
    /// The file starts as an empty trace, so that a path which cannot be written fails now, and changes nothing.
    pub fn set_event_log(&self, path: Option<&Path>) -> Result<()> {
        let mut state = self.state.get().lock();
        self.check_open()?;
        // The working directory may change before the log is written.
        let path = path.map(|path| std::path::absolute(path).unwrap_or_else(|_| path.to_owned()));
        path.iter().try_for_each(|path| write_trace(path, &Tracer::default()))?;
        let flushed = self.flush(&mut state);
        if path.is_some() {
            self.tracer.start();
        }
        state.event_log = path;
        flushed
    }

    /// Refuses more work, waits for what is in progress, and writes the event log. Doing so again does nothing.
    ///
    /// Dropping the context does the same, but can only log a failure to write.
    pub fn close(&self) -> Result<()> {
        self.close_timeout(Duration::MAX)
    }

    /// [`Context::close`], which fails with [`ErrorKind::TimedOut`] if the work does not end in time. The context then
    /// refuses work, and can still be cancelled and closed again.
    pub fn close_timeout(&self, timeout: Duration) -> Result<()> {
        let (deadline, mut state) = (Instant::now().checked_add(timeout), self.state.get().lock());
        if state.working.contains(&thread_number()) {
            return Err(Error::invalid_argument("a context cannot be closed from within its own work"));
        }
        self.is_closed.store(true, Relaxed);
        while !state.working.is_empty() {
            if deadline.is_some_and(|deadline| deadline <= Instant::now()) {
                return Err(Error::new(ErrorKind::TimedOut, format!("the context still had work after {timeout:?}")));
            }
            state = self.state.get().sleep(state, deadline);
        }
        self.flush(&mut state)
    }

    /// Whether it refuses work because [`Context::close`] was called.
    pub fn is_closed(&self) -> bool {
        self.is_closed.load(Relaxed)
    }

    fn flush(&self, state: &mut State) -> Result<()> {
        state.event_log.take().map_or(Ok(()), |path| write_trace(&path, &self.tracer))
    }

    fn check_open(&self) -> Result<()> {
        if self.is_closed() { Err(Error::new(ErrorKind::Closed, "the context is closed")) } else { Ok(()) }
    }
}

fn write_trace(path: &Path, tracer: &Tracer) -> Result<()> {
    let text = tracer.finish();
    files::replace(path, |file| file.write_all(text.as_bytes()))
}

impl Default for Context {
    fn default() -> Self {
        Self::new()
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        let flushed = self.flush(&mut self.state.get().lock());
        flushed.unwrap_or_else(|error| tracing::warn!("the event log is lost: {error}"));
    }
}

impl fmt::Debug for Context {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Context").field("cancelled", &self.is_cancelled()).finish_non_exhaustive()
    }
}
