//! One managed run, and the handle through which its result arrives exactly once.

use std::pin::Pin;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, MutexGuard, Weak};
use std::task::{Context, Poll, Waker};
use std::time::Instant;
use std::{fmt, mem};

use super::dispatch::{Dispatcher, spin_until};
use super::express::PROMPT;
use crate::error::{Error, ErrorKind, Result};
use crate::runtime::CancelToken;
use crate::runtime::cancel::{Listener, Monitor};
use crate::runtime::panics::contain;
use crate::tensor::Literal;

/// A run that a [`Device`](super::Device) has accepted. Wait for it, await it, or give it a callback.
///
/// Dropping the handle cancels the run.
#[must_use = "dropping a run cancels it"]
pub struct Run {
    id: u64,
    stage: Stage,
}

enum Stage {
    /// With the time at which the handle was given out.
    Queued(Arc<Job>, Instant),
    /// It was carried out as it was submitted.
    Done(Literal),
    Taken,
}

pub(super) struct Job {
    pub id: u64,
    pub token: CancelToken,
    pub dispatcher: Arc<Dispatcher>,
    /// Weak, so that a handle does not keep an evicted function's memory.
    pub function: Weak<super::schedule::Function>,
    pub is_done: AtomicBool,
    pub is_leasable: AtomicBool,
    pub mailbox: Monitor<Mailbox>,
}

/// Whichever came first: the result, or what is waiting for it.
#[derive(Default)]
pub(super) enum Mailbox {
    #[default]
    Empty,
    Sleeper,
    Task(Waker),
    Callback(Box<dyn FnOnce(u64, Result<Literal>) + Send>),
    Outcome(Result<Literal>),
}

impl Run {
    pub(super) fn queued(job: Arc<Job>) -> Self {
        Self { id: job.id, stage: Stage::Queued(job, Instant::now()) }
    }

    pub(super) fn done(id: u64, result: Literal) -> Self {
        Self { id, stage: Stage::Done(result) }
    }

    /// A number that no other run of the client's devices has.
    pub fn id(&self) -> u64 {
        self.id
    }

    /// Stops the run. Its result is an [`ErrorKind::Cancelled`], unless it ends first.
    pub fn cancel(&self) {
        self.job().inspect(|job| job.token.cancel());
    }

    /// Whether the result is there.
    pub fn is_done(&self) -> bool {
        self.job().is_none_or(|job| job.is_done.load(Ordering::Acquire))
    }

    /// Blocks until the result is there. If it is this run's turn and no worker has taken it, it runs on this thread.
    pub fn wait(mut self) -> Result<Literal> {
        let is_prompt = matches!(self.stage, Stage::Queued(_, since) if since.elapsed() < PROMPT);
        self.take(|job| job.wait(is_prompt))
    }

    /// Gives the run's id and its result to `callback`, on whichever thread ends the run, or on this one if it has ended.
    ///
    /// The callback holds up that thread, so it must not wait for the device. Its panic is caught.
    pub fn on_done(mut self, callback: impl FnOnce(u64, Result<Literal>) + Send + 'static) {
        if let Some(mut mailbox) = self.empty_mailbox() {
            *mailbox = Mailbox::Callback(Box::new(callback));
        } else {
            let outcome = self.take(Job::collect);
            contain("a run's callback", || callback(self.id, outcome));
        }
        self.stage = Stage::Taken;
    }

    /// What is still to give the result, if anything in this process is.
    fn job(&self) -> Option<&Job> {
        match &self.stage {
            Stage::Queued(job, _) if !job.dispatcher.is_inherited() => Some(job),
            Stage::Queued(..) | Stage::Done(_) | Stage::Taken => None,
        }
    }

    /// The mailbox, if the result has yet to come.
    fn empty_mailbox(&self) -> Option<MutexGuard<'_, Mailbox>> {
        Some(self.job()?.mailbox.lock()).filter(|mailbox| !matches!(**mailbox, Mailbox::Outcome(_)))
    }

    fn take(&mut self, from_job: impl FnOnce(&Job) -> Result<Literal>) -> Result<Literal> {
        match mem::replace(&mut self.stage, Stage::Taken) {
            Stage::Queued(job, _) if job.dispatcher.is_inherited() => {
                Err(Error::new(ErrorKind::Unavailable, format!("run {} belongs to the parent process", self.id)))
            }
            Stage::Queued(job, _) => from_job(&job),
            Stage::Done(result) => Ok(result),
            // Polling again is a mistake, and gets an answer so that it does not hang.
            Stage::Taken => Err(Error::invalid_argument(format!("the result of run {} was taken already", self.id))),
        }
    }
}

impl Future for Run {
    type Output = Result<Literal>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        if let Some(mut mailbox) = self.empty_mailbox() {
            *mailbox = Mailbox::Task(context.waker().clone());
            return Poll::Pending;
        }
        Poll::Ready(self.take(Job::collect))
    }
}

impl Drop for Run {
    fn drop(&mut self) {
        self.cancel();
    }
}

impl fmt::Debug for Run {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Run").field("id", &self.id()).field("done", &self.is_done()).finish()
    }
}

impl Job {
    /// Called once, by whoever took the run out of its queue.
    pub fn deliver(&self, outcome: Result<Literal>) {
        let mut mailbox = self.mailbox.lock();
        let receiver = mem::take(&mut *mailbox);
        if let Mailbox::Callback(callback) = receiver {
            drop(mailbox);
            return contain("a run's callback", || callback(self.id, outcome));
        }
        *mailbox = Mailbox::Outcome(outcome);
        drop(mailbox);
        self.is_done.store(true, Ordering::Release);
        match receiver {
            Mailbox::Sleeper => self.mailbox.notify_all(),
            Mailbox::Task(waker) => contain("a waker", || waker.wake()),
            Mailbox::Empty | Mailbox::Callback(_) | Mailbox::Outcome(_) => {}
        }
    }

    fn wait(&self, is_prompt: bool) -> Result<Literal> {
        let dispatcher = &self.dispatcher;
        if !self.is_done.load(Ordering::Acquire) {
            dispatcher.run_if_next(self.id);
            if dispatcher.runs_are_brief.load(Ordering::Relaxed) {
                spin_until(&self.is_done);
            }
        }
        let outcome = self.collect();
        if is_prompt
            && self.is_leasable.load(Ordering::Relaxed)
            && let Some(function) = self.function.upgrade()
        {
            dispatcher.grant_lease(function, self.id);
        }
        outcome
    }

    /// Takes the outcome, and sleeps until there is one.
    fn collect(&self) -> Result<Literal> {
        let mut mailbox = self.mailbox.lock();
        loop {
            match mem::replace(&mut *mailbox, Mailbox::Sleeper) {
                Mailbox::Outcome(outcome) => return outcome,
                _ => mailbox = self.mailbox.sleep(mailbox, None),
            }
        }
    }
}

impl Listener for Job {
    fn cancelled(&self, reason: &Error) {
        self.dispatcher.end_if_queued(self, reason);
    }
}
