//! Identities of integers and booleans, most of them decided by the operands' ranges.

use super::Simpler;
use crate::ir::{BinaryOp, Direction, Elementwise, Op, UnaryOp, ValueId};
use crate::passes::range::Range;
use crate::passes::rewriter::Rewriter;
use crate::passes::shorthand::elementwise;
use crate::tensor::{ArrayShape, ElementKind, ElementType};

impl Rewriter {
    pub(super) fn simplify_integer_binary(
        &mut self,
        op: BinaryOp,
        lhs: ValueId,
        rhs: ValueId,
        shape: &ArrayShape,
    ) -> Simpler {
        use BinaryOp::*;
        let (left, right, any) = (self.range(lhs), self.range(rhs), Range::of(shape.element));
        let all_ones = any.low + any.high;
        let is_power_of_two = |number: i128| number > 0 && number.count_ones() == 1;
        Ok(Some(match (op, right.only()) {
            (Add | Maximum, _) if shape.element == ElementType::Pred => self.binary(Or, lhs, rhs)?,
            (Multiply | Minimum, _) if shape.element == ElementType::Pred => self.binary(And, lhs, rhs)?,
            (And | Or | Maximum | Minimum, _) if lhs == rhs => lhs,
            (And, _) if self.implies(lhs, rhs) => lhs,
            (And, _) if self.implies(rhs, lhs) => rhs,
            (Subtract | Xor, _) if lhs == rhs => self.filled(shape, 0)?,
            (Add | Subtract | Or | Xor | ShiftLeft | ShiftRightLogical | ShiftRightArithmetic, Some(0)) => lhs,
            (Multiply | Divide | Power, Some(1)) => lhs,
            (Power, Some(2)) => self.binary(Multiply, lhs, lhs)?,
            (And, Some(mask)) if mask == all_ones || is_power_of_two(mask + 1) && left.within(Range::new(0, mask)) => {
                lhs
            }
            (Maximum, _) if left.low >= right.high => lhs,
            (Maximum, _) if left.high <= right.low => rhs,
            (Minimum, _) if left.high <= right.low => lhs,
            (Minimum, _) if left.low >= right.high => rhs,
            (Remainder, _) if left.low >= 0 && left.high < right.low => lhs,
            (Divide, Some(divisor)) if left.low >= 0 && is_power_of_two(divisor) => {
                self.formula([lhs], |[lhs]| lhs >> i128::from(divisor.ilog2()))?
            }
            (Remainder, Some(divisor)) if left.low >= 0 && is_power_of_two(divisor) => {
                self.formula([lhs], |[lhs]| lhs & (divisor - 1))?
            }
            // Two terms that are the same for every element are added to each other first.
            (Add, _) => {
                let Some((Elementwise::Binary(Add), &[base, first])) = elementwise(&self.graph, lhs) else {
                    return Ok(None);
                };
                if ![first, rhs].iter().all(|&term| self.splat(term).is_some() || self.repeated_scalar(term).is_some())
                {
                    return Ok(None);
                }
                self.formula([base, first, rhs], |[base, first, second]| base + (first + second))?
            }
            _ => return Ok(None),
        }))
    }

    /// Whether `first` is `a < b` or `a > b`, and `second` is `a != b`, as in a remainder that rounds down.
    fn implies(&self, first: ValueId, second: ValueId) -> bool {
        let comparison = |value| match elementwise(&self.graph, value)? {
            (Elementwise::Compare { direction, .. }, sides) if !self.element(sides[0]).is_float() => {
                Some((direction, sides))
            }
            _ => None,
        };
        matches!(
            (comparison(first), comparison(second)),
            (Some((Direction::Lt | Direction::Gt, sides)), Some((Direction::Ne, same))) if sides == same
        )
    }

    pub(super) fn simplify_integer_compare(
        &mut self,
        direction: Direction,
        lhs: ValueId,
        rhs: ValueId,
        shape: &ArrayShape,
    ) -> Simpler {
        if lhs == rhs {
            return self
                .filled(shape, matches!(direction, Direction::Eq | Direction::Le | Direction::Ge).into())
                .map(Some);
        }
        let boolean =
            if let (Op::Elementwise(Elementwise::Convert(_)), original) = self.source(lhs) { original } else { lhs };
        match (self.element(boolean), direction, self.range(rhs).only()) {
            (ElementType::Pred, Direction::Eq, Some(1)) | (ElementType::Pred, Direction::Ne, Some(0)) => {
                Ok(Some(boolean))
            }
            (ElementType::Pred, Direction::Eq, Some(0)) | (ElementType::Pred, Direction::Ne, Some(1)) => {
                self.apply(Elementwise::Unary(UnaryOp::Not), &[boolean]).map(Some)
            }
            _ => Ok(None),
        }
    }

    /// Does 64-bit arithmetic on small numbers in 32 bits, because one 64-bit value halves a kernel's lanes.
    pub(super) fn in_32_bits(&mut self, op: Elementwise, operands: &[ValueId], shape: &ArrayShape) -> Simpler {
        use BinaryOp::*;
        let numbers = &operands[usize::from(op == Elementwise::Select)..];
        let narrow = match self.element(numbers[0]) {
            ElementType::I64 => ElementType::I32,
            ElementType::U64 => ElementType::U32,
            _ => return Ok(None),
        };
        let same_in_both = match op {
            Elementwise::Binary(Add | Subtract | Multiply | Maximum | Minimum | And | Or | Xor) => true,
            Elementwise::Binary(Divide | Remainder) => self.range(operands[1]).low > 0,
            Elementwise::Binary(ShiftLeft | ShiftRightLogical) => {
                self.range(operands[0]).low >= 0 && self.range(operands[1]).within(Range::new(0, 31))
            }
            Elementwise::Binary(ShiftRightArithmetic) => narrow.kind() == ElementKind::Signed,
            Elementwise::Unary(op) => matches!(op, UnaryOp::Negate | UnaryOp::Abs | UnaryOp::Sign),
            Elementwise::Compare { .. } | Elementwise::Select | Elementwise::Clamp => true,
            _ => false,
        };
        let narrows = |&number: &ValueId| self.range(number).fits(narrow) && self.narrows_for_free(number);
        let result_fits = || self.infer_range(&Op::Elementwise(op), operands, 0, shape).fits(narrow);
        if shape.element_count() == 1 || !same_in_both || !numbers.iter().all(narrows) || !result_fits() {
            return Ok(None);
        }
        let operands = self.each(operands, |rewriter, operand| match rewriter.element(operand) {
            ElementType::Pred => Ok(operand),
            _ => rewriter.convert(operand, narrow),
        })?;
        let result = self.apply(op, &operands)?;
        self.convert(result, shape.element).map(Some)
    }

    /// Whether converting a value to 32 bits leaves no 64-bit work for each element.
    fn narrows_for_free(&self, value: ValueId) -> bool {
        match self.source(value) {
            (Op::Iota { .. } | Op::Broadcast { .. }, _) => true,
            (Op::Elementwise(Elementwise::Convert(_)), original) => self.element(original).bits() <= 32,
            _ => false,
        }
    }
}
