//! Replaces an op by something cheaper with exactly the same value.
//!
//! Nothing depends on these rules being applied, so no rule may assume that its operands have been simplified.

mod arithmetic;
mod contraction;
mod indexing;
mod integers;
mod layout;
mod slicing;
mod small_integers;
mod updates;

pub use self::arithmetic::mirrored;
use super::rewriter::Rewriter;
use crate::error::Result;
use crate::ir::{Op, ValueId};
use crate::tensor::{ArrayShape, Tensor};

/// What replaces an op's one result, if a rule applies.
type Simpler = Result<Option<ValueId>>;

/// Larger constants are weights, which compiling never reads.
const MAX_SPLAT_BYTES: usize = 4096;

impl Rewriter {
    pub fn simplify(&mut self, op: &Op, operands: &[ValueId], shapes: &[ArrayShape]) -> Simpler {
        let [shape] = shapes else { return Ok(None) };
        match op {
            Op::Constant(constant) if !constant.0.is_weight() => self.simplify_constant(&constant.0),
            Op::Iota { axis, .. } if shape.dimensions[*axis] == 1 => self.filled(shape, 0).map(Some),
            Op::Elementwise(op) => self.simplify_elementwise(*op, operands, shape),
            Op::Reinterpret(_) => Ok(match self.source(operands[0]) {
                _ if self.shape(operands[0]) == shape => Some(operands[0]),
                (Op::Reinterpret(_), original) if self.shape(original) == shape => Some(original),
                _ => None,
            }),
            Op::Broadcast { axes, .. } => self.simplify_broadcast(operands[0], axes, shape),
            Op::Reshape(_) => self.simplify_reshape(operands[0], shape),
            Op::Transpose(permutation) => self.simplify_transpose(operands[0], permutation, shape),
            Op::Reverse(axes) => self.simplify_reverse(operands[0], axes),
            Op::Slice(ranges) => self.simplify_slice(operands[0], ranges, shape),
            Op::Concatenate { axis } => self.simplify_concatenate(operands, *axis, shape),
            Op::Pad(padding) => self.simplify_pad(operands[0], operands[1], padding, shape),
            Op::DynamicSlice(sizes) => self.simplify_dynamic_slice(operands[0], &operands[1..], sizes),
            Op::DynamicUpdateSlice => self.simplify_update(operands[0], operands[1], &operands[2..]),
            Op::Gather { axes, slice_sizes } => self.simplify_gather(operands, axes, slice_sizes, shape),
            Op::Scatter { axes, update } => self.simplify_scatter(operands, axes, update),
            Op::Reduce { axes, reducer } => self.simplify_reduce(operands[0], operands[1], axes, reducer, shape),
            Op::ReduceWindow { window, reducer } => {
                self.simplify_reduce_window(operands[0], operands[1], window, reducer)
            }
            Op::Dot { axes, .. } => match self.simplify_dot(operands, axes, shape)? {
                None => self.multiply_in_floats(op, operands, shape),
                simpler => Ok(simpler),
            },
            Op::Convolution(_) => self.multiply_in_floats(op, operands, shape),
            _ => Ok(None),
        }
    }

    /// A constant that repeats one element is a broadcast of it.
    fn simplify_constant(&mut self, tensor: &Tensor) -> Simpler {
        let (shape, bytes) = (tensor.shape(), tensor.bytes());
        let size = shape.element.bytes();
        if !(2 * size..=MAX_SPLAT_BYTES).contains(&bytes.len()) || bytes[size..] != bytes[..bytes.len() - size] {
            return Ok(None);
        }
        self.filled(shape, tensor.bits_at(0).into()).map(Some)
    }
}
