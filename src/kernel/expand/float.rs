//! Expansions of float arithmetic.

use crate::kernel::ir::{Binary, Unary};
use crate::kernel::term::Term;

pub fn unary(op: Unary, x: Term) -> Term {
    let with_sign = |magnitude| x & x.sign_bit() | magnitude;
    let one_where = |mask| Term::select(mask, x.like(1.0), 0.0);
    let nearest = || x.unary(Unary::RoundNearestEven);
    match op {
        Unary::Negate => x ^ x.sign_bit(),
        Unary::Abs => x & !x.sign_bit(),
        Unary::RoundNearestEven => {
            // From here up every float is whole, so adding this rounds the fraction away.
            let whole = (1u64 << x.mantissa_bits()) as f64;
            let bias = x.abs().lt(whole).select(x.like(whole), 0.0);
            with_sign(x.abs() + bias - bias)
        }
        Unary::Floor => nearest() - one_where(nearest().gt(x)),
        Unary::Ceil => with_sign(nearest() + one_where(nearest().lt(x))),
        Unary::Truncate => with_sign(nearest().abs() - one_where(nearest().abs().gt(x.abs()))),
        Unary::Sqrt | Unary::Not | Unary::PopulationCount | Unary::CountLeadingZeros => {
            unreachable!("{op:?} of floats has no expansion")
        }
    }
}

pub fn binary<'a>(op: Binary, x: Term<'a>, y: Term<'a>) -> Term<'a> {
    // The two orders differ only for zeros of both signs, and for a NaN, which one of them keeps.
    let both_orders = |op| (x.binary(op, y), y.binary(op, x));
    match op {
        Binary::Min => {
            let (first, second) = both_orders(Binary::PseudoMin);
            first | second
        }
        Binary::Max => {
            // For zeros that differ this is -0 minus -0, which is +0.
            let (first, second) = both_orders(Binary::PseudoMax);
            (first | second) - (first ^ second)
        }
        _ => unreachable!("{op:?} of floats has no expansion"),
    }
}

/// The minimum or the maximum of `x` and a number.
pub fn against_constant(op: Binary, x: Term, bound: f64) -> Term {
    match (op, bound == 0.0, bound.is_sign_negative()) {
        // Adding +0 turns -0 into +0, and changes nothing else.
        (Binary::Max, true, false) => x.at_least(bound) + 0.0,
        (Binary::Max, ..) => x.at_least(bound),
        (_, true, true) => x.at_most(bound) | bound,
        _ => x.at_most(bound),
    }
}
