//! Identities of element-wise ops. Those on floats hold for every operand: NaN, infinities and both zeros.

use super::Simpler;
use crate::ir::{BinaryOp, Direction, Elementwise, Op, UnaryOp, ValueId, is_commutative};
use crate::passes::range::Range;
use crate::passes::rewriter::Rewriter;
use crate::passes::shorthand::elementwise;
use crate::tensor::{ArrayShape, ElementType};

/// The direction that asks the same with the operands swapped.
pub fn mirrored(direction: Direction) -> Direction {
    match direction {
        Direction::Lt => Direction::Gt,
        Direction::Le => Direction::Ge,
        Direction::Gt => Direction::Lt,
        Direction::Ge => Direction::Le,
        Direction::Eq | Direction::Ne => direction,
    }
}

/// Whether the order and the grouping of operands are free, rounding apart.
impl Rewriter {
    pub(super) fn simplify_elementwise(
        &mut self,
        op: Elementwise,
        operands: &[ValueId],
        shape: &ArrayShape,
    ) -> Simpler {
        if let Some(only) = self.infer_range(&Op::Elementwise(op), operands, 0, shape).only() {
            return self.filled(shape, only).map(Some);
        }
        let is_float = self.element(operands[0]).is_float();
        // The rules look for a constant on the right.
        let swap = matches!(*operands, [lhs, rhs] if self.splat(lhs).is_some() && self.splat(rhs).is_none());
        let simpler = match (op, operands) {
            (Elementwise::Binary(op), &[lhs, rhs]) if swap && is_commutative(op) => Some(self.binary(op, rhs, lhs)?),
            (Elementwise::Compare { direction, total_order }, &[lhs, rhs]) if swap => {
                Some(self.apply(Elementwise::Compare { direction: mirrored(direction), total_order }, &[rhs, lhs])?)
            }
            (Elementwise::Unary(op), &[operand]) => self.simplify_unary(op, operand),
            (Elementwise::Binary(op), &[lhs, rhs]) if is_float => self.simplify_float_binary(op, lhs, rhs)?,
            (Elementwise::Binary(op), &[lhs, rhs]) => self.simplify_integer_binary(op, lhs, rhs, shape)?,
            (Elementwise::Compare { direction, .. }, &[lhs, rhs]) if !is_float => {
                self.simplify_integer_compare(direction, lhs, rhs, shape)?
            }
            (Elementwise::Select, &[predicate, on_true, on_false]) => {
                match self.simplify_select(predicate, on_true, on_false)? {
                    None => self.select_update(predicate, [on_true, on_false])?,
                    simpler => simpler,
                }
            }
            (Elementwise::Clamp, &[low, operand, high]) => {
                self.range(operand).within(Range::new(self.range(low).high, self.range(high).low)).then_some(operand)
            }
            (Elementwise::Convert(element), &[operand]) => self.simplify_convert(operand, element)?,
            (Elementwise::Bitcast(element), &[operand]) => match elementwise(&self.graph, operand) {
                _ if self.element(operand) == element => Some(operand),
                Some((Elementwise::Bitcast(_), &[original])) => Some(self.apply(op, &[original])?),
                _ => None,
            },
            _ => None,
        };
        if simpler.is_some() {
            return Ok(simpler);
        }
        match self.before_broadcasts(op, operands, shape)? {
            None => self.in_32_bits(op, operands, shape),
            simpler => Ok(simpler),
        }
    }

    fn simplify_unary(&self, op: UnaryOp, operand: ValueId) -> Option<ValueId> {
        match (op, elementwise(&self.graph, operand)) {
            (UnaryOp::Negate | UnaryOp::Not, Some((Elementwise::Unary(inner), &[original]))) if inner == op => {
                Some(original)
            }
            (UnaryOp::Abs, Some((Elementwise::Unary(UnaryOp::Abs), _))) => Some(operand),
            (UnaryOp::Abs, _) if self.range(operand).low >= 0 => Some(operand),
            _ => None,
        }
    }

    fn simplify_float_binary(&mut self, op: BinaryOp, lhs: ValueId, rhs: ValueId) -> Simpler {
        if lhs == rhs && matches!(op, BinaryOp::Maximum | BinaryOp::Minimum) {
            return Ok(Some(lhs));
        }
        let Some(constant) = self.float_splat(rhs) else { return Ok(None) };
        let is = |number: f64| constant.to_bits() == number.to_bits();
        Ok(Some(match op {
            // Only -0.0 is neutral in addition: adding +0.0 would turn an operand of -0.0 into +0.0.
            BinaryOp::Add if is(-0.0) => lhs,
            BinaryOp::Add if is(0.0) && self.is_sum_from_positive_zero(lhs) => lhs,
            BinaryOp::Subtract if is(0.0) => lhs,
            BinaryOp::Multiply | BinaryOp::Divide | BinaryOp::Power if is(1.0) => lhs,
            BinaryOp::Maximum if is(f64::NEG_INFINITY) => lhs,
            BinaryOp::Minimum if is(f64::INFINITY) => lhs,
            BinaryOp::Power if is(2.0) => self.binary(BinaryOp::Multiply, lhs, lhs)?,
            // A power of two has no mantissa bits. Both ops then round the same exact quotient.
            BinaryOp::Divide if constant.is_normal() && constant.to_bits() << 12 == 0 => {
                let reciprocal = self.float(self.element(lhs), constant.recip())?;
                if self.float_splat(reciprocal) != Some(constant.recip()) {
                    return Ok(None);
                }
                self.formula([lhs, reciprocal], |[lhs, reciprocal]| lhs * reciprocal)?
            }
            _ => return Ok(None),
        }))
    }

    /// A sum is -0.0 only if all its terms are.
    fn is_sum_from_positive_zero(&self, value: ValueId) -> bool {
        let node = self.graph.producer(value);
        let sum = Elementwise::Binary(BinaryOp::Add);
        let is_sum = match &node.op {
            Op::Elementwise(op) => *op == sum,
            Op::Reduce { reducer, .. } => {
                node.results.len() == 1 && elementwise(reducer, reducer.results[0]) == Some((sum, &reducer.parameters))
            }
            _ => false,
        };
        is_sum && self.float_splat(node.operands[1]).is_some_and(|term| term.to_bits() == 0)
    }

    fn simplify_select(&mut self, predicate: ValueId, on_true: ValueId, on_false: ValueId) -> Simpler {
        if let Some(holds) = self.range(predicate).only() {
            return Ok(Some(if holds == 1 { on_true } else { on_false }));
        }
        if on_true == on_false {
            return Ok(Some(on_true));
        }
        let unrepeated = self.repeated_scalar(predicate).unwrap_or(predicate);
        if let Some((Elementwise::Unary(UnaryOp::Not), &[opposite])) = elementwise(&self.graph, unrepeated) {
            return self.select(opposite, on_false, on_true).map(Some);
        }
        if self.element(on_false) == ElementType::Pred && self.range(on_false).only() == Some(0) {
            return self.binary(BinaryOp::And, predicate, on_true).map(Some);
        }
        // A remainder that rounds down is the low bits, if the divisor is a power of two.
        if let Some((Elementwise::Binary(BinaryOp::Remainder), &[dividend, divisor])) =
            elementwise(&self.graph, on_false)
            && let Some(length) = self.wrapped_if_negative(&[predicate, on_true, on_false])
            && self.range(divisor).only() == Some(length)
            && length.count_ones() == 1
        {
            return self.formula([dividend], |[dividend]| dividend & (length - 1)).map(Some);
        }
        // An inner select on the same predicate is already decided.
        let decided = |value, side: usize| match elementwise(&self.graph, value) {
            Some((Elementwise::Select, operands)) if operands[0] == predicate => operands[side],
            _ => value,
        };
        let sides = (decided(on_true, 1), decided(on_false, 2));
        if sides == (on_true, on_false) { Ok(None) } else { self.select(predicate, sides.0, sides.1).map(Some) }
    }

    fn simplify_convert(&mut self, operand: ValueId, element: ElementType) -> Simpler {
        let middle = self.element(operand);
        let result = match self.source(operand) {
            _ if middle == element => Ok(operand),
            (Op::Elementwise(Elementwise::Convert(_)), original) => {
                let first = self.element(original);
                let exact = first == ElementType::Pred
                    || self.range(original).fits(middle)
                    || first.is_float() && middle.is_float() && first.bits() < middle.bits();
                let keeps_low_bits = [first, middle, element].iter().all(|element| element.is_integer())
                    && element.bits() <= middle.bits();
                if !exact && !keeps_low_bits {
                    return Ok(None);
                }
                self.convert(original, element)
            }
            (Op::Iota { shape, axis }, _) => {
                let positions = Range::new(0, shape.dimensions[*axis] as i128 - 1);
                if !positions.fits(middle) || !positions.fits(element) {
                    return Ok(None);
                }
                self.iota(element, &self.dimensions(operand), *axis)
            }
            _ => return Ok(None),
        };
        result.map(Some)
    }
}
