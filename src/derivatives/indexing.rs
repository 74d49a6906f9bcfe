//! Derivatives of the ops that move data to and from places known only at run time.
//!
//! The cotangent of a read is added into the array's sum in place, so that a loop which reads one row on each trip
//! costs one row on each trip back.

use super::backward::{Backward, cotangent_shape};
use super::forward::{Duals, Forward};
use crate::error::Result;
use crate::ir::{BinaryOp, Elementwise, GatherAxes, Op, Region, ValueId, Values, associative_op};
use crate::passes::Rewriter;
use crate::tensor::{ArrayShape, row_major_strides};

/// Whether a scatter's region gives the update and ignores the current value.
fn overwrites(update: &Region) -> bool {
    update.results[..] == update.parameters[1..]
}

impl Forward<'_> {
    pub fn scatter(&mut self, axes: &GatherAxes, update: &Region) -> Result<Duals> {
        match associative_op(update, 0) {
            _ if update.results.len() > 1 => self.decomposed(),
            _ if overwrites(update) => self.linear(),
            Some(BinaryOp::Add) => self.linear(),
            Some(BinaryOp::Maximum | BinaryOp::Minimum) => {
                self.with_tangent(|this, results| this.scattered_extreme(axes, results[0]))
            }
            _ => self.decomposed(),
        }
    }

    /// The mean of the tangents of all that tie for each result.
    fn scattered_extreme(&mut self, axes: &GatherAxes, result: ValueId) -> Result<ValueId> {
        let (array, indices, updates) = (self.operands.values[0], self.operands.values[1], self.operands.values[2]);
        let (of_array, of_updates) = (self.operands.dense(self.rewriter, 0)?, self.operands.dense(self.rewriter, 2)?);
        let rewriter = &mut *self.rewriter;
        let targets = rewriter.gather_targets(result, indices, updates, axes)?;
        let wide = rewriter.element(result).accumulator();
        let mut ties = |value, result, tangent| {
            rewriter.formulas([value, result, tangent], |[value, result, tangent]| {
                let ties = value.eq(result) | value.ne(value);
                [ties.convert(wide), ties.select(tangent, 0.0).convert(wide)]
            })
        };
        let (kept, new) = (ties(array, result, of_array)?, ties(updates, targets, of_updates)?);
        let count = rewriter.scatter_add(kept[0], indices, new[0], axes)?;
        let total = rewriter.scatter_add(kept[1], indices, new[1], axes)?;
        let mean = rewriter.binary(BinaryOp::Divide, total, count)?;
        rewriter.convert_like(mean, result)
    }

    pub fn top_k(&mut self) -> Result<Duals> {
        self.with_tangent(|this, results| {
            this.sum_over_operands(|this, _, tangent| this.rewriter.permute(tangent, results[1]))
        })
    }
}

impl Backward<'_, '_> {
    pub fn dynamic_slice(&mut self, operands: &[ValueId], cotangent: ValueId) -> Result<()> {
        let (sum, starts) = (self.take_dense(operands[0])?, self.known.of(&operands[1..]));
        self.give(operands[0], |rewriter| rewriter.add_in_place(sum, cotangent, &starts))
    }

    pub fn dynamic_update_slice(&mut self, operands: &[ValueId], cotangent: ValueId) -> Result<()> {
        let (update, starts) = (&cotangent_shape(self.graph, operands[1]), self.known.of(&operands[2..]));
        self.give(operands[1], |rewriter| rewriter.dynamic_slice(cotangent, &starts, &update.dimensions))?;
        self.give(operands[0], |rewriter| {
            let zeros = rewriter.filled(update, 0)?;
            rewriter.dynamic_update(cotangent, zeros, &starts)
        })
    }

    pub fn gather(
        &mut self,
        operands: &[ValueId],
        axes: &GatherAxes,
        sizes: &[usize],
        cotangent: ValueId,
    ) -> Result<()> {
        let (sum, indices) = (self.take_dense(operands[0])?, self.known.one(operands[1]));
        self.give(operands[0], |rewriter| {
            // A gather moves an index inwards where a scatter would drop it.
            let shape = rewriter.shape(indices).clone();
            let lasts = (axes.index_map.iter())
                .map(|&axis| rewriter.integer(shape.element, rewriter.last_start(sum, sizes, axis, shape.element)));
            let lasts = match &lasts.collect::<Result<Values>>()?[..] {
                &[only] => rewriter.stretch(only, &shape.dimensions)?,
                several => {
                    let vector = rewriter.stack(several, 0)?;
                    rewriter.broadcast(vector, &shape.dimensions, &[axes.index_vector])?
                }
            };
            let firsts = rewriter.zeros_like(indices)?;
            let indices = rewriter.apply(Elementwise::Clamp, &[firsts, indices, lasts])?;
            rewriter.scatter_add(sum, indices, cotangent, axes)
        })
    }

    pub fn scatter(
        &mut self,
        operands: &[ValueId],
        axes: &GatherAxes,
        update: &Region,
        cotangent: ValueId,
    ) -> Result<()> {
        let indices = self.known.one(operands[1]);
        let zeros = self.rewriter.filled(&cotangent_shape(self.graph, operands[2]), 0)?;
        self.give(operands[2], |rewriter| {
            let counts = if overwrites(update) {
                // Of several updates to one place, only the last is left.
                let (dimensions, target) = (rewriter.dimensions(zeros), rewriter.shape(cotangent).clone());
                let numbers = rewriter.positions(&dimensions, &row_major_strides(&dimensions))?;
                let blank = rewriter.filled(&target.with_element(rewriter.element(numbers)), -1)?;
                let writers = rewriter.overwrite(blank, indices, numbers, axes)?;
                let writers = rewriter.gather_targets(writers, indices, zeros, axes)?;
                rewriter.formula([writers, numbers], |[writer, own]| writer.eq(own))?
            } else {
                rewriter.updates_fit(cotangent, indices, zeros, axes)?
            };
            let shares = rewriter.gather_targets(cotangent, indices, zeros, axes)?;
            rewriter.select(counts, shares, zeros)
        })?;
        self.give(operands[0], |rewriter| match overwrites(update) {
            true => rewriter.overwrite(cotangent, indices, zeros, axes),
            false => Ok(cotangent),
        })
    }
}

impl Rewriter {
    pub fn add_in_place(&mut self, array: ValueId, part: ValueId, starts: &[ValueId]) -> Result<ValueId> {
        let is_zero = self.float_splat(array) == Some(0.0);
        let current = if is_zero { None } else { Some(self.dynamic_slice(array, starts, &self.dimensions(part))?) };
        let sum = self.add_to(current, part)?;
        self.dynamic_update(array, sum, starts)
    }

    fn scatter_add(
        &mut self,
        array: ValueId,
        indices: ValueId,
        updates: ValueId,
        axes: &GatherAxes,
    ) -> Result<ValueId> {
        self.emit_one(Op::Scatter { axes: axes.clone().into(), update: self.adder(array)? }, &[array, indices, updates])
    }

    fn overwrite(&mut self, array: ValueId, indices: ValueId, updates: ValueId, axes: &GatherAxes) -> Result<ValueId> {
        let update = self.region(vec![ArrayShape::scalar(self.element(array)); 2], |_, pair| Ok(pair[1..].into()))?;
        self.emit_one(Op::Scatter { axes: axes.clone().into(), update }, &[array, indices, updates])
    }

    /// For each element of a scatter's updates, the element of `array` that it goes to if its window is in range.
    fn gather_targets(
        &mut self,
        array: ValueId,
        indices: ValueId,
        updates: ValueId,
        axes: &GatherAxes,
    ) -> Result<ValueId> {
        let slice_sizes = self.scatter_window(array, updates, axes);
        self.emit_one(Op::Gather { axes: axes.clone().into(), slice_sizes }, &[array, indices])
    }
}
