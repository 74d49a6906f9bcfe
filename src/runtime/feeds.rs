//! The bounded queues between the host and each replica.

use std::fmt;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use super::queue::{Arrays, Queue, Queued};
use super::watched::Watched;
use super::{CancelToken, RunOptions};
use crate::error::{Error, ErrorKind, Result};
use crate::tensor::{ArrayShape, IntoLiteral, Literal, Shape};
use crate::threads::lock;

/// A first-in, first-out queue of values between the host and one replica: its infeed or its outfeed.
///
/// It belongs to the client, so it outlives runs, and any thread may use either end. A value is typed by the arrays
/// inside it, however they are nested. Asking for other shapes than the next value has is an error that leaves the
/// value queued.
pub struct Feed {
    name: String,
    capacity_bytes: usize,
    state: Watched<State>,
    batch: Mutex<Batch>,
}

/// The first values, taken from the queue together so that the two ends seldom meet. Locked after the state, if with it.
#[derive(Default)]
#[repr(align(128))]
struct Batch {
    values: Queue,
    /// When it last got any.
    filled: Option<Instant>,
}

impl Batch {
    /// A batch no longer counts against the capacity, so it is at most one in this many parts of that.
    const PARTS: usize = 1024;
    /// Each visit to the queue stalls its writer, so a reader that outruns a stream lets values gather for this long.
    const INTERVAL: Duration = Duration::from_micros(4);
}

#[derive(Default)]
struct State {
    queue: Queue,
    is_closed: bool,
}

impl Feed {
    pub(super) fn new(name: String, capacity_bytes: usize) -> Self {
        Self { name, capacity_bytes, state: Watched::new(State::default()), batch: Mutex::default() }
    }

    /// Queues a value, and waits for room if need be. A [`Tensor`](crate::Tensor) is shared, unless it is tiny.
    pub fn push(&self, value: impl IntoLiteral) -> Result<()> {
        self.put(arrays_of(value)?, None, None).map(drop)
    }

    /// [`Feed::push`], which fails with [`ErrorKind::TimedOut`] if there is no room in time.
    pub fn push_timeout(&self, value: impl IntoLiteral, timeout: Duration) -> Result<()> {
        self.push_with(value, &RunOptions { cancel: None, timeout: Some(timeout) })
    }

    /// [`Feed::push`], with a way to stop the wait.
    pub fn push_with(&self, value: impl IntoLiteral, options: &RunOptions) -> Result<()> {
        let timeout = options.timeout.unwrap_or(Duration::MAX);
        let pushed = self.put(arrays_of(value)?, options.cancel.as_ref(), Some(timeout))?;
        pushed.ok_or_else(|| self.timed_out("full", timeout))
    }

    /// Queues a value if there is room now, and says whether it did.
    pub fn try_push(&self, value: impl IntoLiteral) -> Result<bool> {
        Ok(self.put(arrays_of(value)?, None, Some(Duration::ZERO))?.is_some())
    }

    /// Takes the next value, which must have this shape, and waits for one if need be.
    pub fn pop(&self, shape: &Shape) -> Result<Literal> {
        self.pop_timeout(shape, Duration::MAX)
    }

    /// [`Feed::pop`], which fails with [`ErrorKind::TimedOut`] if no value comes in time.
    pub fn pop_timeout(&self, shape: &Shape, timeout: Duration) -> Result<Literal> {
        self.pop_with(shape, &RunOptions { cancel: None, timeout: Some(timeout) })
    }

    /// [`Feed::pop`], with a way to stop the wait.
    pub fn pop_with(&self, shape: &Shape, options: &RunOptions) -> Result<Literal> {
        let timeout = options.timeout.unwrap_or(Duration::MAX);
        self.take_literal(shape, options.cancel.as_ref(), timeout)?.ok_or_else(|| self.timed_out("empty", timeout))
    }

    /// Takes the next value if there is one now.
    pub fn try_pop(&self, shape: &Shape) -> Result<Option<Literal>> {
        self.take_literal(shape, None, Duration::ZERO)
    }

    /// The shape of the next value: its one array, or a flat tuple of its arrays.
    pub fn next_shape(&self) -> Option<Shape> {
        let state = self.state.lock();
        lock(&self.batch).values.next_shape().or_else(|| state.queue.next_shape())
    }

    /// How many values are queued.
    pub fn len(&self) -> usize {
        let state = self.state.lock();
        lock(&self.batch).values.len() + state.queue.len()
    }

    /// Whether no value is queued.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Ends the stream. Pushing then fails with [`ErrorKind::Closed`], and so does popping once the queue is empty,
    /// on the host and in a run alike, also for those that are waiting.
    pub fn close(&self) {
        self.state.change(|state| state.is_closed = true);
    }

    /// Drops the queued values, and opens the feed if it was closed.
    pub fn reset(&self) {
        self.state.change(|state| (std::mem::take(state), std::mem::take(&mut *lock(&self.batch))));
    }

    /// Gives `None` if the time-out passed.
    pub(super) fn put(
        &self,
        value: Arrays,
        token: Option<&CancelToken>,
        timeout: Option<Duration>,
    ) -> Result<Option<()>> {
        let mut value = Some(Queued::new(value));
        self.transact(token, timeout, |state| match state.is_closed {
            true => Some(Err(self.closed())),
            false => value
                .take_if(|_| state.queue.has_room(self.capacity_bytes))
                .map(|value| state.queue.push(value))
                .map(Ok),
        })
    }

    /// Gives `None` if the time-out passed.
    pub(super) fn take<'a>(
        &self,
        shapes: impl Iterator<Item = &'a ArrayShape> + Clone,
        token: Option<&CancelToken>,
        timeout: Option<Duration>,
    ) -> Result<Option<Arrays>> {
        let pop = |queue: &mut Queue| queue.pop(&self.name, shapes.clone());
        let mut batch = lock(&self.batch);
        if let Some(value) = pop(&mut batch.values) {
            return value?.into_arrays().map(Some);
        }
        let filled = batch.filled.take();
        drop(batch);
        while filled.is_some_and(|filled| filled.elapsed() < Batch::INTERVAL) {
            std::hint::spin_loop();
        }
        let value = self.transact(token, timeout, |state| {
            let batch = &mut *lock(&self.batch);
            let value = pop(&mut batch.values).or_else(|| {
                Some(pop(&mut state.queue)?.inspect(|_| {
                    state.queue.hand_over(&mut batch.values, self.capacity_bytes / Batch::PARTS);
                    batch.filled = (!batch.values.is_empty()).then(Instant::now);
                }))
            });
            value.or_else(|| state.is_closed.then(|| Err(self.closed())))
        });
        value?.map(Queued::into_arrays).transpose()
    }

    fn take_literal(&self, shape: &Shape, token: Option<&CancelToken>, timeout: Duration) -> Result<Option<Literal>> {
        let arrays = match shape {
            Shape::Array(array) => self.take(std::iter::once(array), token, Some(timeout)),
            nested => self.take(nested.leaves().into_iter(), token, Some(timeout)),
        };
        arrays?.map(|arrays| Literal::from_leaves(shape, arrays)).transpose()
    }

    fn transact<R>(
        &self,
        token: Option<&CancelToken>,
        timeout: Option<Duration>,
        attempt: impl FnMut(&mut State) -> Option<Result<R>>,
    ) -> Result<Option<R>> {
        let outcome = self.state.wait(token, timeout, attempt)?.transpose()?;
        Ok(outcome.inspect(|_| self.state.notify()))
    }

    fn closed(&self) -> Error {
        Error::new(ErrorKind::Closed, format!("{} is closed", self.name))
    }

    fn timed_out(&self, state: &str, timeout: Duration) -> Error {
        Error::new(ErrorKind::TimedOut, format!("{} was still {state} after {timeout:?}", self.name))
    }
}

fn arrays_of(value: impl IntoLiteral) -> Result<Arrays> {
    Ok(match value.into_literal()? {
        Literal::Tensor(tensor) => [tensor].into(),
        nested => nested.into_leaves().into(),
    })
}

impl fmt::Debug for Feed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Feed").field("name", &self.name).field("len", &self.len()).finish_non_exhaustive()
    }
}
