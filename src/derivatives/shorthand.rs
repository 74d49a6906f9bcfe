//! Short ways to emit what several rules need.

use smallvec::smallvec;

use crate::error::Result;
use crate::ir::{BinaryOp, Op, Region, ValueId, Values};
use crate::passes::Rewriter;
use crate::tensor::{ArrayShape, Dimensions, ElementType, sorting_order};

/// The values at `positions`.
pub fn at(values: &[ValueId], positions: &[usize]) -> Values {
    positions.iter().map(|&position| values[position]).collect()
}

impl Rewriter {
    pub fn zeros_like(&mut self, value: ValueId) -> Result<ValueId> {
        self.filled(&self.shape(value).clone(), 0)
    }

    /// One zero of a value's element type.
    pub fn zero_for(&mut self, value: ValueId) -> Result<ValueId> {
        self.integer(self.element(value), 0)
    }

    pub fn convert_like(&mut self, value: ValueId, pattern: ValueId) -> Result<ValueId> {
        self.convert(value, self.element(pattern))
    }

    /// A value in the type in which its sums are kept.
    pub fn widen(&mut self, value: ValueId) -> Result<ValueId> {
        self.convert(value, self.element(value).accumulator())
    }

    pub fn add_to(&mut self, sum: Option<ValueId>, term: ValueId) -> Result<ValueId> {
        sum.map_or(Ok(term), |sum| self.binary(BinaryOp::Add, sum, term))
    }

    /// The region that adds two elements of `value`.
    pub fn adder(&self, value: ValueId) -> Result<Region> {
        let scalars = vec![ArrayShape::scalar(self.element(value)); 2];
        self.region(scalars, |inner, pair| Ok(smallvec![inner.binary(BinaryOp::Add, pair[0], pair[1])?]))
    }

    /// Applies to `value` the reduction that `op` makes of an adder, from zero.
    pub fn add_up(&mut self, value: ValueId, op: impl FnOnce(Region) -> Op) -> Result<ValueId> {
        let zero = self.zero_for(value)?;
        self.emit_one(op(self.adder(value)?), &[value, zero])
    }

    pub fn sum(&mut self, value: ValueId, axes: &[usize]) -> Result<ValueId> {
        if axes.is_empty() {
            Ok(value)
        } else {
            self.add_up(value, |reducer| Op::Reduce { axes: axes.into(), reducer })
        }
    }

    /// Undoes a transpose by `permutation`.
    pub fn untranspose(&mut self, value: ValueId, permutation: &[usize]) -> Result<ValueId> {
        self.transpose(value, &sorting_order(permutation))
    }

    /// [`Self::repeat`] for a step that gives, after its carries, a row of each of these shapes. The rows of all the
    /// trips follow the final carries, stacked along a new first axis.
    pub fn repeat_and_stack(
        &mut self,
        count: usize,
        carries: &[ValueId],
        reads: &[ValueId],
        rows: &[ArrayShape],
        step: impl FnOnce(&mut Self, ValueId, &[ValueId], &[ValueId]) -> Result<Values>,
    ) -> Result<Values> {
        let mut state = Values::from(carries);
        for row in rows {
            state.push(
                self.filled(&ArrayShape::new(row.element, [count].into_iter().chain(row.dimensions.clone())), 0)?,
            );
        }
        self.repeat(count, &state, reads, |inner, trip, state, reads| {
            let (own, stacks) = state.split_at(carries.len());
            let mut next = step(inner, trip, own, reads)?;
            for (row, &stack) in next[own.len()..].iter_mut().zip(stacks) {
                let (update, starts) = (inner.insert_axis(*row, 0)?, inner.row_starts(stack, trip)?);
                *row = inner.dynamic_update(stack, update, &starts)?;
            }
            Ok(next)
        })
    }

    /// The row of a stack that an `s64` names.
    pub fn row(&mut self, stack: ValueId, number: ValueId) -> Result<ValueId> {
        let (mut sizes, starts): (Dimensions, _) = (self.dimensions(stack), self.row_starts(stack, number)?);
        sizes[0] = 1;
        let row = self.dynamic_slice(stack, &starts, &sizes)?;
        self.reshape(row, &sizes[1..])
    }

    fn row_starts(&mut self, stack: ValueId, number: ValueId) -> Result<Values> {
        let mut starts = Values::from_elem(self.integer(ElementType::I64, 0)?, self.shape(stack).rank());
        starts[0] = number;
        Ok(starts)
    }
}
