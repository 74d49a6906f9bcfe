//! Integer division by multiplying: with a constant's reciprocal, or in floats for a whole vector at once.

use crate::kernel::ir::{Binary, Condition, Conversion, Type};
use crate::kernel::term::Term;

/// Divides an unsigned `x` that is at most `greatest` by multiplying with a reciprocal that is rounded up.
pub fn by_constant(x: Term, greatest: u64, divisor: u64) -> Term {
    let shift = divisor.ilog2();
    if divisor.is_power_of_two() {
        return x >> i64::from(shift);
    }
    let (width, divisor, greatest) = (x.ty().bits(), u128::from(divisor), u128::from(greatest));
    let exact_reciprocal = |scale: u128| {
        Some(scale.div_ceil(divisor)).filter(|reciprocal| (reciprocal * divisor - scale) * greatest < scale)
    };
    // The whole product with a narrow element fits its lane.
    let narrow_shift = width / 2 + shift;
    if greatest >> (width / 2) == 0
        && narrow_shift < width
        && let Some(reciprocal) = exact_reciprocal(1 << narrow_shift)
    {
        return (x * reciprocal as i64) >> i64::from(narrow_shift);
    }
    let scale = 1u128 << (width + shift);
    if let Some(reciprocal) = exact_reciprocal(scale) {
        return x.binary(Binary::MultiplyHighUnsigned, reciprocal as i64) >> i64::from(shift);
    }
    // One more bit always suffices. That reciprocal's top bit does not fit a register, and stands for adding `x`.
    let reciprocal = 2 * (scale / divisor) + (2 * (scale % divisor)).div_ceil(divisor);
    let high = x.binary(Binary::MultiplyHighUnsigned, reciprocal as i64);
    (((x - high) >> 1) + high) >> i64::from(shift)
}

/// Divides a signed `x` by the constant that has the bits `divisor` in the type of `x`.
pub fn signed_by_constant(x: Term, divisor: u64) -> Term {
    let (width, divisor) = (x.ty().bits(), x.ty().signed(divisor));
    let (size, sign) = (divisor.unsigned_abs(), x.shift_right_arithmetic(i64::from(width) - 1));
    let shift = i64::from(size.ilog2());
    let quotient = if size.is_power_of_two() {
        (x + (sign & (size - 1) as i64)).shift_right_arithmetic(shift)
    } else {
        // The signed product rounds down, so a negative quotient is one short.
        let reciprocal = (1u128 << (width + size.ilog2())).div_ceil(size.into()) as i64;
        (x.binary(Binary::MultiplyHighUnsigned, reciprocal) - (sign & reciprocal)).shift_right_arithmetic(shift) - sign
    };
    if divisor > 0 { quotient } else { -quotient }
}

/// A double has the bits to tell any quotient of 32-bit integers from the next whole number.
pub fn as_doubles<'a>(x: Term<'a>, y: Term<'a>) -> Term<'a> {
    let [x, y] = [x, y].map(|operand| operand.convert(Conversion::SignedToFloat, Type::F64));
    (x / y).convert(Conversion::FloatToSigned, Type::I32)
}

pub fn of_magnitudes<'a>(x: Term<'a>, y: Term<'a>) -> Term<'a> {
    let sign = (x ^ y).shift_right_arithmetic(31);
    (x.abs().binary(Binary::DivideUnsigned, y.abs()) ^ sign) - sign
}

/// Long division in two digits that come from `F32` products, for functions that have no room for doubles.
///
/// The reciprocal is low by more than the four roundings can add, so no digit is too large. The first leaves a
/// quotient below 2^13, and so the second is short by at most one.
pub fn in_two_digits<'a>(x: Term<'a>, y: Term<'a>) -> Term<'a> {
    let reciprocal = (1.0 - 4.0 * f64::from(f32::EPSILON)) / y.convert(Conversion::UnsignedToFloat, Type::F32);
    let digit = |dividend: Term<'a>| (dividend * reciprocal).convert(Conversion::FloatToSigned, Type::I32);
    // Halved, so that both conversions stay in the signed range.
    let first = digit((x >> 1).convert(Conversion::SignedToFloat, Type::F32)) << 1;
    let rest = x - first * y;
    let second = digit(rest.convert(Conversion::UnsignedToFloat, Type::F32));
    first + second + y.compare(Condition::LeUnsigned, rest - second * y).select(x.like(1), 0)
}
