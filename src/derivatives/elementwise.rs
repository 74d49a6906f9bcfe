//! Derivatives of the element-wise ops. At kinks and ties they are JAX's.

use std::f64::consts::{FRAC_2_SQRT_PI, TAU};

use super::backward::{Backward, not_linear};
use super::forward::{Duals, Forward};
use crate::error::Result;
use crate::ir::{BinaryOp, Elementwise, UnaryOp, ValueId};
use crate::passes::Term;
use crate::tensor::ElementType;

/// Whether an op's derivative is zero wherever it has one. A bit cast to the operand's own type is `stop_gradient`.
pub fn is_flat(op: Elementwise, operand: ElementType) -> bool {
    use UnaryOp::*;
    match op {
        Elementwise::Unary(Floor | Ceil | RoundNearestEven | RoundNearestAway) | Elementwise::Bitcast(_) => true,
        Elementwise::Unary(Sign | Imag) => !operand.is_complex(),
        _ => false,
    }
}

impl Forward<'_> {
    pub fn elementwise(&mut self, op: Elementwise) -> Result<Duals> {
        let operands = self.operands.values.clone();
        match op {
            Elementwise::Unary(op) => self.with_tangent(|this, results| {
                this.sum_over_operands(|this, _, tangent| {
                    this.rewriter.formula([tangent, operands[0], results[0]], |[dx, x, y]| unary(op, dx, x, y))
                })
            }),
            Elementwise::Binary(op) => self.binary(op, operands[0], operands[1]),
            Elementwise::Clamp => self.with_tangent(|this, _| {
                this.sum_over_operands(|this, position, tangent| {
                    this.rewriter.formula(
                        [tangent, operands[0], operands[1], operands[2]],
                        |[tangent, low, x, high]| {
                            let is_result = match position {
                                0 => low.gt(x) & low.lt(high),
                                1 => x.gt(low) & x.lt(high),
                                _ => high.lt(x.max(low)),
                            };
                            is_result.select(tangent, 0.0)
                        },
                    )
                })
            }),
            Elementwise::Select | Elementwise::Convert(_) | Elementwise::ReducePrecision { .. } => self.linear(),
            Elementwise::Compare { .. } | Elementwise::Bitcast(_) => Ok(Duals::scattered(&self.primal()?, [], &[])),
        }
    }

    fn binary(&mut self, op: BinaryOp, lhs: ValueId, rhs: ValueId) -> Result<Duals> {
        let (tangents, exponent) = (&mut self.operands.tangents, self.rewriter.float_splat(rhs));
        let is_square = op == BinaryOp::Multiply && lhs == rhs && tangents[0] == tangents[1];
        match op {
            BinaryOp::Polygamma | BinaryOp::Zeta if tangents[0].is_some() => {
                return Err(self.refusal("has no derivative rule for its first operand"));
            }
            BinaryOp::Power if exponent == Some(0.0) => tangents[0] = None,
            BinaryOp::NextAfter => tangents[1] = None,
            _ if is_square => tangents[1] = None,
            _ => {}
        }
        if tangents.iter().all(Option::is_none) {
            return Ok(Duals::scattered(&self.primal()?, [], &[]));
        }
        self.with_tangent(|this, results| {
            let sum = this.sum_over_operands(|this, position, tangent| {
                this.rewriter.formula([tangent, lhs, rhs, results[0]], |[tangent, a, b, y]| {
                    match (position, exponent) {
                        _ if is_square => tangent * (a + a),
                        // The exponent stays a constant, so that the power can become a product.
                        (0, Some(power)) if op == BinaryOp::Power => tangent * (b * a.binary(op, power - 1.0)),
                        _ => binary(op, position == 0, tangent, [a, b], y),
                    }
                })
            })?;
            // One division serves both operands.
            if op == BinaryOp::Divide { this.rewriter.binary(op, sum, rhs) } else { Ok(sum) }
        })
    }
}

/// The tangent of `y = op(x)`.
fn unary<'f>(op: UnaryOp, dx: Term<'f>, x: Term<'f>, y: Term<'f>) -> Term<'f> {
    use UnaryOp::*;
    let one = x.like(1.0);
    match op {
        Real => dx,
        Negate => -dx,
        Abs => dx * x.ge(0.0).select(one, -1.0),
        Sqrt => dx * (x.like(0.5) / y),
        Rsqrt => dx * (y / x * -0.5),
        Cbrt => dx / (y * y * 3.0),
        Exp => dx * y,
        Expm1 => dx * x.exp(),
        Log => dx / x,
        Log1p => dx / (x + 1.0),
        Logistic => dx * (y * (one - y)),
        Sin => dx * x.cos(),
        Cos => dx * -x.sin(),
        Tan => dx * (y * y + 1.0),
        Asin => dx * ((one + x) * (one - x)).unary(Rsqrt),
        Acos => dx * -((one + x) * (one - x)).unary(Rsqrt),
        Atan => dx / (x * x + 1.0),
        Sinh => dx * x.unary(Cosh),
        Cosh => dx * x.unary(Sinh),
        Tanh => dx * ((one + y) * (one - y)),
        Asinh => {
            let [x, one, scale] = scaled(x, one);
            dx * ((x * x + one * one).unary(Rsqrt) / scale)
        }
        Acosh => dx * ((x + 1.0).unary(Rsqrt) * (x - 1.0).unary(Rsqrt)),
        Atanh => dx / ((one + x) * (one - x)),
        Erf => dx * ((-(x * x)).exp() * FRAC_2_SQRT_PI),
        Erfc => dx * ((-(x * x)).exp() * -FRAC_2_SQRT_PI),
        ErfInv => dx * ((y * y).exp() / FRAC_2_SQRT_PI),
        Lgamma => dx * x.unary(Digamma),
        Digamma => dx * one.binary(BinaryOp::Polygamma, x),
        BesselI1e => dx * bessel_i1e_slope(x.abs().convert(ElementType::F64)).convert(x.element()),
        Sign | Imag | Floor | Ceil | RoundNearestEven | RoundNearestAway => dx * 0.0,
        Not | PopulationCount | CountLeadingZeros | IsFinite => unreachable!("{} gives no float", op.name()),
    }
}

/// One operand's share of the tangent of `y = op(a, b)`. That of a quotient is still to be divided by `b`.
fn binary<'f>(op: BinaryOp, is_lhs: bool, tangent: Term<'f>, [a, b]: [Term<'f>; 2], y: Term<'f>) -> Term<'f> {
    use BinaryOp::*;
    let (own, other) = if is_lhs { (a, b) } else { (b, a) };
    match op {
        Add | NextAfter => tangent,
        Subtract | Divide | Remainder if is_lhs => tangent,
        Subtract => -tangent,
        Multiply => tangent * other,
        Divide => -(tangent * y),
        Remainder => tangent * ((y - a) / b).unary(UnaryOp::RoundNearestEven),
        Maximum | Minimum => tangent * own.eq(y).select(other.eq(y).select(y.like(0.5), 1.0), 0.0),
        // `0^0` is flat in its base, and `0^b` in its exponent.
        Power if is_lhs => tangent * (b * (a.eq(0.0) & b.eq(0.0)).select(a.like(1.0), a).binary(Power, b - 1.0)),
        Power => tangent * (a.eq(0.0).select(a.like(1.0), a).log() * y),
        Atan2 => {
            let [a, b, scale] = scaled(a, b);
            tangent * (if is_lhs { b } else { -a } / (a * a + b * b) / scale)
        }
        Polygamma => tangent * (a + 1.0).binary(Polygamma, b),
        Zeta => tangent * (-a * (a + 1.0).binary(Zeta, b)),
        And | Or | Xor | ShiftLeft | ShiftRightLogical | ShiftRightArithmetic | Complex => {
            unreachable!("{} gives no real float", op.name())
        }
    }
}

/// Two numbers over the greater of their magnitudes, so that the sum of their squares stays in range; and that scale.
/// It cancels in what is made of them, so it has no derivative.
fn scaled<'f>(a: Term<'f>, b: Term<'f>) -> [Term<'f>; 3] {
    let greater = a.abs().max(b.abs());
    let scale = (greater.gt(0.0) & greater.lt(f64::INFINITY)).select(greater, 1.0).bitcast(a.element());
    [a / scale, b / scale, scale]
}

/// The derivative of `I1(x) e^-x` for `x >= 0`. It needs `I0`, which is no op, so its two series are summed instead.
fn bessel_i1e_slope(x: Term) -> Term {
    // Here both series are right to the last bits of an `f64` with this many terms.
    const BORDER: f64 = 20.0;
    const TERMS: u32 = 36;
    let is_near = x.lt(BORDER);
    let (near, far) = (is_near.select(x, BORDER), is_near.select(x.like(BORDER), x));
    let (quarter_square, reciprocal) = (near * near * 0.25, x.like(1.0) / far);
    let (mut rising, mut falling) = (x.like(0.0), x.like(0.0));
    for k in (0..TERMS).rev().map(f64::from) {
        // I1'(x) is the sum of (k + 1/2) (x^2/4)^k / (k! (k + 1)!).
        rising = rising * quarter_square * ((k + 1.0) * (k + 2.0)).recip() + (k + 0.5);
        // I1(x) e^-x tends to the sum of c(k) x^(-k - 1/2), with this ratio from each c(k) to the next.
        falling = falling * reciprocal * (((2.0 * k + 1.0).powi(2) - 4.0) / (8.0 * (k + 1.0))) - (k + 0.5);
    }
    is_near.select(rising * (-near).exp() - near.unary(UnaryOp::BesselI1e), falling * reciprocal / (far * TAU).sqrt())
}

impl Backward<'_, '_> {
    pub fn elementwise(&mut self, op: Elementwise, operands: &[ValueId], cotangent: ValueId) -> Result<()> {
        for (position, &operand) in operands.iter().enumerate() {
            let others = operands.iter().find(|&&other| !self.is_linear(other)).map(|&other| self.known.one(other));
            self.give(operand, |rewriter| match (op, others) {
                (Elementwise::Binary(BinaryOp::Add) | Elementwise::Convert(_), _) => Ok(cotangent),
                (Elementwise::Binary(BinaryOp::Multiply | BinaryOp::Divide), Some(factor)) => {
                    let factor = rewriter.widen(factor)?;
                    rewriter.apply(op, &[cotangent, factor])
                }
                (Elementwise::Unary(UnaryOp::Negate) | Elementwise::ReducePrecision { .. }, _) => {
                    rewriter.apply(op, &[cotangent])
                }
                (Elementwise::Select, Some(predicate)) => {
                    let mut sides = [rewriter.zeros_like(cotangent)?; 2];
                    sides[position - 1] = cotangent;
                    rewriter.select(predicate, sides[0], sides[1])
                }
                _ => Err(not_linear(op.name())),
            })?;
        }
        Ok(())
    }
}
