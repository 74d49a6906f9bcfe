//! Element-wise ops on floats. The exact ones are here; those that are approximated are in `maths`.

use super::convert::{float_bits, float_from_bits, round, round_arithmetic, round_off_bits};
use super::integer::sign_extend;
use crate::ir::{BinaryOp, UnaryOp};
use crate::kernel::ir::{Binary, Unary, Unit};
use crate::kernel::maths;
use crate::kernel::term::Term;
use crate::tensor::ElementType;

pub fn unary(op: UnaryOp, element: ElementType, x: Term) -> Term {
    use UnaryOp::*;
    let function = match op {
        Abs => return x.abs(),
        Negate => return -x,
        Sign => return x.unless(x.abs().gt(0.0), x.like(1.0).times_sign_of(x)),
        Floor => return x.unary(Unary::Floor),
        Ceil => return x.unary(Unary::Ceil),
        RoundNearestEven => return x.unary(Unary::RoundNearestEven),
        RoundNearestAway => return round_nearest_away(x),
        IsFinite => return x.abs().lt(f64::INFINITY),
        Real => return x,
        Imag => return x.like(0.0),
        Sqrt => return round_arithmetic(x.sqrt(), element),
        Rsqrt => maths::rsqrt,
        Cbrt => maths::cbrt,
        Exp => maths::exp,
        Expm1 => maths::expm1,
        Log => maths::log,
        Log1p => maths::log1p,
        Logistic => maths::logistic,
        Sin => maths::sin,
        Cos => maths::cos,
        Tan => maths::tan,
        Tanh => maths::tanh,
        Asin => maths::asin,
        Acos => maths::acos,
        Atan => maths::atan,
        Sinh => maths::sinh,
        Cosh => maths::cosh,
        Asinh => maths::asinh,
        Acosh => maths::acosh,
        Atanh => maths::atanh,
        Erf => maths::erf,
        Erfc => maths::erfc,
        ErfInv => maths::erf_inv,
        Lgamma => maths::lgamma,
        Digamma => maths::digamma,
        BesselI1e => maths::bessel_i1e,
        Not | PopulationCount | CountLeadingZeros => unreachable!("{} takes no floats", op.name()),
    };
    round(function(x), element)
}

pub fn binary<'a>(op: BinaryOp, element: ElementType, x: Term<'a>, y: Term<'a>) -> Term<'a> {
    use BinaryOp::*;
    match op {
        // An `F32` has more than twice the precision of a 16-bit float, so rounding twice does no harm.
        Add => round_arithmetic(x + y, element),
        Subtract => round_arithmetic(x - y, element),
        Multiply => round_arithmetic(x * y, element),
        Divide => round_arithmetic(by_whole_number(x, y).unwrap_or_else(|| x / y), element),
        Remainder => remainder(x, y),
        Maximum => x.binary(Binary::Max, y),
        Minimum => x.binary(Binary::Min, y),
        NextAfter => next_after(element, x, y),
        Power => round(maths::pow(x, y), element),
        Atan2 => round(maths::atan2(x, y), element),
        Polygamma => round(maths::polygamma(x, y), element),
        Zeta => round(maths::zeta(x, y), element),
        And | Or | Xor | ShiftLeft | ShiftRightLogical | ShiftRightArithmetic | Complex => {
            unreachable!("{} gives no real float", op.name())
        }
    }
}

/// A signed integer that is ordered as IEEE 754's totalOrder orders floats.
pub fn total_order_key(x: Term, element: ElementType) -> Term {
    let bits = sign_extend(float_bits(x, element), element);
    bits ^ (bits.shift_right_arithmetic(i64::from(bits.ty().bits()) - 1) >> 1)
}

pub fn reduce_precision(x: Term, element: ElementType, exponent_bits: u32, mantissa_bits: u32) -> Term {
    let own_mantissa_bits = match element {
        ElementType::F16 => 10,
        ElementType::BF16 => 7,
        _ => x.mantissa_bits() as u32,
    };
    let own_exponent_bits = element.bits() - 1 - own_mantissa_bits;
    let bias = |exponent_bits: u32| (1i64 << (exponent_bits - 1)) - 1;
    let infinity = (2 * bias(own_exponent_bits) + 1) << own_mantissa_bits;
    let original = float_bits(x, element);
    let mut bits = original;
    if mantissa_bits < own_mantissa_bits {
        bits = round_off_bits(bits, (own_mantissa_bits - mantissa_bits).into());
    }
    if exponent_bits < own_exponent_bits {
        let (exponent, sign) = (bits & infinity, bits & (1 << (element.bits() - 1)));
        let overflows = exponent.gt((bias(own_exponent_bits) + bias(exponent_bits)) << own_mantissa_bits);
        let underflows = exponent.le((bias(own_exponent_bits) - bias(exponent_bits)) << own_mantissa_bits);
        bits = bits.unless(overflows, sign | infinity).unless(underflows, sign);
    }
    // A format without a mantissa has no NaN.
    let nan = if mantissa_bits > 0 { original } else { original.like(infinity) };
    float_from_bits(bits.unless(x.is_nan(), nan), element)
}

fn round_nearest_away(x: Term) -> Term {
    // A full half would carry the float just below it up to 1.
    let almost_half = x.like(x.by_width(0.5f32.next_down().into(), 0.5f64.next_down()));
    (x + almost_half.times_sign_of(x)).unary(Unary::Truncate)
}

fn next_after<'a>(element: ElementType, x: Term<'a>, toward: Term<'a>) -> Term<'a> {
    let (bits, toward_bits) = (float_bits(x, element), float_bits(toward, element));
    let grows = x.lt(toward) ^ x.lt(0.0);
    let least = (toward_bits & (1 << (element.bits() - 1))) | 1;
    let next = grows.select(bits + 1, bits - 1).unless(x.eq(0.0), least).unless(x.eq(toward), toward_bits);
    float_from_bits(next, element).unless(x.is_nan() | toward.is_nan(), x + toward)
}

/// The correctly rounded quotient by a small whole constant, in half of a division's wait, for scalar code.
///
/// Such a quotient is at least `1 / 2y` of a unit in the last place from a tie, and a reciprocal in two parts errs
/// by far less.
fn by_whole_number<'a>(x: Term<'a>, y: Term<'a>) -> Option<Term<'a>> {
    let divisor = y.known_float().filter(|y| y.fract() == 0.0 && (3.0..=4096.0).contains(&y.abs()))?;
    if x.unit() != Unit::Scalar || !x.target().fma {
        return None;
    }
    let high = x.by_width(f64::from((1.0 / divisor) as f32), 1.0 / divisor);
    let quotient = x.mul_add(high, x * ((-high).mul_add(divisor, 1.0) / divisor));
    let is_ordinary = x.abs().ge(x.by_width(1e-20, 1e-200)) & x.abs().lt(f64::INFINITY);
    Some((!is_ordinary).select_rarely(|| x / y, quotient))
}

/// C's `fmod`, by long division with digits of half a significand, so that every product and difference is exact.
fn remainder<'a>(x: Term<'a>, y: Term<'a>) -> Term<'a> {
    let precision = x.mantissa_bits() + 1;
    let digit_bits = precision / 2;
    let divisor = y.abs();
    let significand = divisor / power_of_two_below(divisor);
    let step = |[rest]: [Term<'a>; 1]| {
        let multiple = (power_of_two_below(rest) * (2.0 / (1 << digit_bits) as f64) * significand).at_least(divisor);
        let (digit, high) = ((rest / multiple).unary(Unary::Floor), multiple.leading_bits(precision - digit_bits));
        let rest = rest - digit * high - digit * (multiple - high);
        // The quotient may have been rounded up to the next digit.
        [rest.unless(rest.lt(0.0), rest + multiple)]
    };
    let dividend = (x.abs().lt(f64::INFINITY) & divisor.gt(0.0)).select(x.abs(), f64::NAN);
    Term::iterate([dividend], |[rest]| rest.ge(divisor), step)[0].times_sign_of(x)
}

/// The greatest power of two that is at most a positive `x`.
fn power_of_two_below(x: Term) -> Term {
    let boost = (1u64 << x.mantissa_bits()) as f64;
    x.leading_bits(1).unless(x.lt(x.least_normal()), (x * boost).leading_bits(1) * (1.0 / boost))
}
