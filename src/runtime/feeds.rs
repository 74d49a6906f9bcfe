//! The bounded queues between the host and each replica.

use std::collections::VecDeque;
use std::fmt;
use std::time::Duration;

use smallvec::SmallVec;

use super::watched::Watched;
use super::{CancelToken, RunOptions};
use crate::error::{Error, ErrorKind, Result};
use crate::tensor::{ArrayShape, IntoLiteral, Literal, Shape, Tensor};

/// One queued value. Graphs have no tuples, so it is the arrays inside.
pub(super) type Arrays = SmallVec<[Tensor; 1]>;

/// Values in order, and what they weigh.
#[derive(Default)]
pub(super) struct Queue {
    values: VecDeque<Arrays>,
    bytes: usize,
}

impl Queue {
    /// About what a value or an array takes beside its elements.
    const OVERHEAD_BYTES: usize = 128;

    fn weight(value: &Arrays) -> usize {
        value.iter().fold(Self::OVERHEAD_BYTES, |bytes, array| bytes + Self::OVERHEAD_BYTES + array.bytes().len())
    }

    pub fn is_empty(&self) -> bool {
        self.values.is_empty()
    }

    /// A queue takes values until it has reached its capacity, so that none is too large for it.
    pub fn has_room(&self, capacity_bytes: usize) -> bool {
        self.is_empty() || self.bytes < capacity_bytes
    }

    pub fn push(&mut self, value: Arrays) {
        self.bytes += Self::weight(&value);
        self.values.push_back(value);
    }

    /// The next value, if there is one. One of other shapes stays, and is an error that calls the queue `name`.
    pub fn pop<'a>(
        &mut self,
        name: impl fmt::Display,
        shapes: impl Iterator<Item = &'a ArrayShape> + Clone,
    ) -> Option<Result<Arrays>> {
        let next = self.values.front()?;
        if !next.iter().map(Tensor::shape).eq(shapes.clone()) {
            let (queued, wanted) = (flat_shape(next.iter().map(Tensor::shape)), flat_shape(shapes));
            return Some(Err(Error::invalid_argument(format!("the next value of {name} is {queued}, not {wanted}"))));
        }
        self.bytes -= Self::weight(next);
        self.values.pop_front().map(Ok)
    }
}

fn flat_shape<'a>(arrays: impl Iterator<Item = &'a ArrayShape>) -> Shape {
    let shapes: Vec<_> = arrays.cloned().map(Shape::Array).collect();
    <[_; 1]>::try_from(shapes).map_or_else(Shape::Tuple, |[array]| array)
}

/// A first-in, first-out queue of values between the host and one replica: its infeed or its outfeed.
///
/// It belongs to the client, so it outlives runs, and any thread may use either end. A value is typed by the arrays
/// inside it, however they are nested. Asking for other shapes than the next value has is an error that leaves the
/// value queued.
pub struct Feed {
    name: String,
    capacity_bytes: usize,
    state: Watched<State>,
}

#[derive(Default)]
struct State {
    queue: Queue,
    is_closed: bool,
}

impl Feed {
    pub(super) fn new(name: String, capacity_bytes: usize) -> Self {
        Self { name, capacity_bytes, state: Watched::new(State::default()) }
    }

    /// Queues a value, and waits for room if need be. A [`Tensor`] is shared, not copied.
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
        self.state.lock().queue.values.front().map(|value| flat_shape(value.iter().map(Tensor::shape)))
    }

    /// How many values are queued.
    pub fn len(&self) -> usize {
        self.state.lock().queue.values.len()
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
        self.state.change(std::mem::take);
    }

    /// Gives `None` if the time-out passed.
    pub(super) fn put(
        &self,
        value: Arrays,
        token: Option<&CancelToken>,
        timeout: Option<Duration>,
    ) -> Result<Option<()>> {
        let mut value = Some(value);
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
        self.transact(token, timeout, |state| {
            state.queue.pop(&self.name, shapes.clone()).or_else(|| state.is_closed.then(|| Err(self.closed())))
        })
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
