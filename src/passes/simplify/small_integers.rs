//! Products of small integers are done in `f32`, whose fused multiply-add is twice as fast as an integer multiply
//! and add. That is exact while no sum passes 2^24, so longer sums are cut into pieces.

use super::Simpler;
use crate::ir::{BinaryOp, Convolution, Op, ValueId};
use crate::passes::rewriter::Rewriter;
use crate::passes::shorthand::span;
use crate::tensor::{ArrayShape, ElementType, pick};

const EXACT_LIMIT: i128 = 1 << 24;
/// Each piece is a kernel to compile.
const PIECE_LIMIT: usize = 16;
/// Fewer multiplications do not pay for converting the operands.
const LEAST_WORK: usize = 1 << 14;

impl Rewriter {
    pub(super) fn multiply_in_floats(&mut self, op: &Op, operands: &[ValueId], shape: &ArrayShape) -> Simpler {
        // The op in floats, the dimensions of one sum, and the axis of each operand along which it can be cut.
        let (in_floats, terms, axes) = match op {
            _ if !shape.element.is_integer() => return Ok(None),
            Op::Dot { axes, .. } => (
                Op::Dot { axes: axes.clone(), element: ElementType::F32 },
                pick(&self.dimensions(operands[0]), &axes.lhs_contracting),
                axes.lhs_contracting.last().zip(axes.rhs_contracting.last()),
            ),
            Op::Convolution(convolution) => {
                let Convolution { axes, window, feature_groups, .. } = &**convolution;
                let features = self.dimensions(operands[1])[axes.kernel_input_feature];
                (
                    Op::Convolution(Convolution { element: ElementType::F32, ..(**convolution).clone() }.into()),
                    window.sizes.iter().copied().chain([features]).collect(),
                    (*feature_groups == 1).then_some((&axes.input_feature, &axes.kernel_input_feature)),
                )
            }
            _ => return Ok(None),
        };
        let ranges = [self.range(operands[0]), self.range(operands[1])];
        let count: usize = terms.iter().product();
        if !ranges.iter().all(|range| range.fits(shape.element))
            || count <= 16
            || count.saturating_mul(shape.element_count()) < LEAST_WORK
        {
            return Ok(None);
        }
        let largest = ranges.iter().map(|range| range.high.max(-range.low).max(1)).fold(1, i128::saturating_mul);
        let length = terms[terms.len() - 1];
        let longest = (EXACT_LIMIT / largest) as usize / (count / length);
        let pieces = length.div_ceil(longest.max(1));
        if longest == 0 || pieces > if axes.is_some() { PIECE_LIMIT } else { 1 } {
            return Ok(None);
        }
        let mut total = None;
        for piece in 0..pieces {
            let (start, end) = (piece * length / pieces, (piece + 1) * length / pieces);
            let mut sides = [operands[0], operands[1]];
            for (side, axis) in sides.iter_mut().zip(axes.map_or([None; 2], |(&lhs, &rhs)| [Some(lhs), Some(rhs)])) {
                *side = axis.map_or(Ok(*side), |axis| self.slice_along(*side, axis, span(start, end - start)))?;
                *side = self.convert(*side, ElementType::F32)?;
            }
            let product = self.emit_one(in_floats.clone(), &sides)?;
            // Through `s32`, so that a narrower result wraps and does not saturate.
            let whole = self.convert(product, ElementType::I32)?;
            let whole = self.convert(whole, shape.element)?;
            total = Some(total.map_or(Ok(whole), |total| self.binary(BinaryOp::Add, total, whole))?);
        }
        Ok(total)
    }
}
