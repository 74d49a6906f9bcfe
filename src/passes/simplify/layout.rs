//! Chains of broadcasts, reshapes, transposes and reversals.
//!
//! A broadcast ends up only repeating: its operand has no axis of size 1, its axes keep their order, and its
//! result has more elements. Anything else that it did becomes a reshape or a transpose. A reshape that adds axes of
//! size 1 moves past the ops that use it, towards the reshape that takes them away.

use smallvec::SmallVec;

use super::Simpler;
use crate::error::Result;
use crate::ir::{Elementwise, Op, ValueId, Values};
use crate::passes::fold::MAX_FOLDED_ELEMENTS;
use crate::passes::rewriter::Rewriter;
use crate::tensor::{ArrayShape, Axes, long_axes, pick, renumber, reshape_runs, sorting_order};

impl Rewriter {
    /// The operand of a broadcast that only repeats, and the axes that it lies along.
    pub(super) fn repeated(&self, value: ValueId) -> Option<(ValueId, Axes)> {
        let (Op::Broadcast { dimensions, axes }, operand) = self.source(value) else { return None };
        let sizes = &self.shape(operand).dimensions;
        (axes.is_sorted() && !sizes.contains(&1) && pick(dimensions, axes) == *sizes).then(|| (operand, axes.clone()))
    }

    /// The scalar that a broadcast repeats.
    pub(super) fn repeated_scalar(&self, value: ValueId) -> Option<ValueId> {
        self.repeated(value).filter(|(_, axes)| axes.is_empty()).map(|(scalar, _)| scalar)
    }

    /// The value without its axes of size 1.
    pub(super) fn squeeze(&mut self, value: ValueId) -> Result<ValueId> {
        let dimensions = &self.shape(value).dimensions;
        self.reshape(value, &pick(dimensions, &long_axes(dimensions)))
    }

    /// Whether a value has axes of size 1 that a reshape put there.
    pub(super) fn has_added_axes(&self, value: ValueId) -> bool {
        matches!(self.source(value).0, Op::Reshape(dimensions) if dimensions.contains(&1))
    }

    pub(super) fn simplify_broadcast(&mut self, operand: ValueId, axes: &[usize], shape: &ArrayShape) -> Simpler {
        let (sizes, dimensions) = (self.dimensions(operand), &shape.dimensions);
        let result = match self.source(operand) {
            (Op::Broadcast { axes: inner, .. }, original) => self.broadcast(original, dimensions, &pick(axes, inner)),
            (&Op::Iota { axis, .. }, _) if sizes[axis] > 1 => self.iota(shape.element, dimensions, axes[axis]),
            _ if !axes.is_sorted() => {
                let order = sorting_order(axes);
                let ordered = self.transpose(operand, &order)?;
                self.broadcast(ordered, dimensions, &pick(axes, &order))
            }
            _ if self.shape(operand).element_count() == shape.element_count() => self.reshape(operand, dimensions),
            _ if sizes.contains(&1) => {
                let squeezed = self.squeeze(operand)?;
                self.broadcast(squeezed, dimensions, &pick(axes, &long_axes(&sizes)))
            }
            _ => return Ok(None),
        };
        result.map(Some)
    }

    pub(super) fn simplify_reshape(&mut self, operand: ValueId, shape: &ArrayShape) -> Simpler {
        let (from, to) = (self.dimensions(operand), &shape.dimensions);
        match self.source(operand) {
            _ if from == *to => return Ok(Some(operand)),
            (Op::Reshape(_), original) => return self.reshape(original, to).map(Some),
            (Op::Constant(constant), _) if shape.element_count() <= MAX_FOLDED_ELEMENTS => {
                return self.constant(constant.0.reshape(to.iter().copied())?).map(Some);
            }
            (&Op::Iota { axis, .. }, _) => {
                let run = reshape_runs(&from, to).into_iter().find(|run| run.0[..] == [axis] && run.1.len() == 1);
                return run.map(|(_, result)| self.iota(shape.element, to, result[0])).transpose();
            }
            _ => {}
        }
        let Some((original, axes)) = self.repeated(operand) else { return Ok(None) };
        let mut varying = Axes::new();
        for (sources, results) in reshape_runs(&from, to) {
            match sources.iter().filter(|axis| axes.contains(axis)).count() {
                0 => {}
                count if count == sources.len() => varying.extend(results),
                _ => return Ok(None),
            }
        }
        let reshaped = self.reshape(original, &pick(to, &varying))?;
        self.broadcast(reshaped, to, &varying).map(Some)
    }

    pub(super) fn simplify_transpose(
        &mut self,
        operand: ValueId,
        permutation: &[usize],
        shape: &ArrayShape,
    ) -> Simpler {
        let dimensions = &shape.dimensions;
        let result = match self.source(operand) {
            _ if pick(permutation, &long_axes(dimensions)).is_sorted() => self.reshape(operand, dimensions),
            _ if dimensions.contains(&1) => {
                let permutation = renumber(permutation, &long_axes(&self.shape(operand).dimensions));
                let squeezed = self.squeeze(operand)?;
                let transposed = self.transpose(squeezed, &permutation)?;
                self.reshape(transposed, dimensions)
            }
            (Op::Transpose(inner), original) => self.transpose(original, &pick(inner, permutation)),
            (&Op::Iota { axis, .. }, _) => self.iota(shape.element, dimensions, renumber(&[axis], permutation)[0]),
            (Op::Broadcast { axes, .. }, original) => {
                self.broadcast(original, dimensions, &renumber(axes, permutation))
            }
            _ => return Ok(None),
        };
        result.map(Some)
    }

    pub(super) fn simplify_reverse(&mut self, operand: ValueId, axes: &[usize]) -> Simpler {
        let mut varying = long_axes(&self.shape(operand).dimensions);
        let (mut original, mut earlier) = (operand, &[][..]);
        match self.source(operand) {
            (Op::Broadcast { axes, .. }, _) => varying.retain(|axis| axes.contains(axis)),
            (Op::Reverse(axes), inner) => (original, earlier) = (inner, axes),
            _ => {}
        }
        varying.retain(|axis| axes.contains(axis) != earlier.contains(axis));
        match varying[..] {
            [] => Ok(Some(original)),
            _ if original == operand && varying.len() == axes.len() => Ok(None),
            _ => self.emit_one(Op::Reverse(varying), &[original]).map(Some),
        }
    }

    /// Does an element-wise op before the broadcasts or reshapes of its operands, where they only add axes.
    pub(super) fn before_broadcasts(&mut self, op: Elementwise, operands: &[ValueId], shape: &ArrayShape) -> Simpler {
        if operands.iter().any(|&operand| self.has_added_axes(operand)) {
            let operands = self.each(operands, Self::squeeze)?;
            let result = self.apply(op, &operands)?;
            return self.reshape(result, &shape.dimensions).map(Some);
        }
        let repeats = operands.iter().map(|&operand| self.repeated(operand));
        let Some(repeats) = repeats.collect::<Option<SmallVec<[_; 3]>>>() else { return Ok(None) };
        let varying: Axes =
            (0..shape.rank()).filter(|axis| repeats.iter().any(|(_, axes)| axes.contains(axis))).collect();
        if varying.len() == shape.rank() {
            return Ok(None);
        }
        let dimensions = pick(&shape.dimensions, &varying);
        let smaller =
            repeats.iter().map(|(original, axes)| self.broadcast(*original, &dimensions, &renumber(axes, &varying)));
        let smaller = smaller.collect::<Result<Values>>()?;
        let result = self.apply(op, &smaller)?;
        self.broadcast(result, &shape.dimensions, &varying).map(Some)
    }
}
