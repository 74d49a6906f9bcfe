//! Values on their way from one thread to another, and what they weigh.

use std::collections::VecDeque;
use std::fmt;

use smallvec::SmallVec;

use crate::error::{Error, Result};
use crate::tensor::{ArrayShape, Shape, Tensor};

/// Graphs have no tuples, so a value is the arrays inside.
pub(super) type Arrays = SmallVec<[Tensor; 1]>;

const SMALL_BYTES: usize = 64;

/// One queued value.
pub(super) enum Queued {
    /// In the queue itself: fetching memory that another core allocated, and freeing it, costs far more than a copy.
    Small(ArrayShape, [u8; SMALL_BYTES]),
    Shared(Arrays),
}

impl Queued {
    /// About what a value or an array takes beside its elements.
    const OVERHEAD_BYTES: usize = 128;

    pub fn new(arrays: Arrays) -> Self {
        match &arrays[..] {
            [array] if array.shape().bytes() <= SMALL_BYTES => {
                let mut bytes = [0; SMALL_BYTES];
                bytes[..array.bytes().len()].copy_from_slice(array.bytes());
                Self::Small(array.shape().clone(), bytes)
            }
            _ => Self::Shared(arrays),
        }
    }

    pub fn into_arrays(self) -> Result<Arrays> {
        Ok(match self {
            Self::Small(shape, bytes) => {
                let bytes = &bytes[..shape.bytes()];
                [Tensor::from_bytes(shape, bytes)?].into()
            }
            Self::Shared(arrays) => arrays,
        })
    }

    fn shapes(&self) -> impl Iterator<Item = &ArrayShape> {
        let (small, shared) = match self {
            Self::Small(shape, _) => (Some(shape), &[][..]),
            Self::Shared(arrays) => (None, &arrays[..]),
        };
        small.into_iter().chain(shared.iter().map(Tensor::shape))
    }

    fn weight(&self) -> usize {
        self.shapes().fold(Self::OVERHEAD_BYTES, |bytes, shape| bytes + Self::OVERHEAD_BYTES + shape.bytes())
    }
}

#[derive(Default)]
pub(super) struct Queue {
    values: VecDeque<Queued>,
    bytes: usize,
}

impl Queue {
    pub fn len(&self) -> usize {
        self.values.len()
    }

    pub fn is_empty(&self) -> bool {
        self.values.is_empty()
    }

    /// A queue takes values until it has reached its capacity, so that none is too large for it.
    pub fn has_room(&self, capacity_bytes: usize) -> bool {
        self.is_empty() || self.bytes < capacity_bytes
    }

    pub fn push(&mut self, value: Queued) {
        self.bytes += value.weight();
        self.values.push_back(value);
    }

    /// The shape of the next value: its one array, or a flat tuple of its arrays.
    pub fn next_shape(&self) -> Option<Shape> {
        self.values.front().map(|value| flat_shape(value.shapes()))
    }

    /// The next value, if there is one. One of other shapes stays, and is an error that calls the queue `name`.
    pub fn pop<'a>(
        &mut self,
        name: impl fmt::Display,
        shapes: impl Iterator<Item = &'a ArrayShape> + Clone,
    ) -> Option<Result<Queued>> {
        let next = self.values.front()?;
        if !next.shapes().eq(shapes.clone()) {
            let (queued, wanted) = (flat_shape(next.shapes()), flat_shape(shapes));
            return Some(Err(Error::invalid_argument(format!("the next value of {name} is {queued}, not {wanted}"))));
        }
        self.bytes -= next.weight();
        self.values.pop_front().map(Ok)
    }

    /// Moves as many of the first values as weigh at most `most_bytes` to `batch`, which is empty.
    pub fn hand_over(&mut self, batch: &mut Self, most_bytes: usize) {
        if self.bytes <= most_bytes {
            return std::mem::swap(self, batch);
        }
        while let Some(value) = self.values.pop_front_if(|value| batch.bytes + value.weight() <= most_bytes) {
            self.bytes -= value.weight();
            batch.push(value);
        }
    }
}

fn flat_shape<'a>(arrays: impl Iterator<Item = &'a ArrayShape>) -> Shape {
    let shapes: Vec<_> = arrays.cloned().map(Shape::Array).collect();
    <[_; 1]>::try_from(shapes).map_or_else(Shape::Tuple, |[array]| array)
}
