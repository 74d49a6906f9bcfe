//! Integer division that never traps: `x / 0` has all bits set, `x % 0` is `x`, and `MIN / -1` wraps.

use super::integer::all_ones;
use super::is_signed;
use crate::kernel::expand::division::{by_constant, signed_by_constant};
use crate::kernel::ir::{Binary, Condition};
use crate::kernel::term::Term;
use crate::tensor::ElementType;

/// The quotient, toward zero, before it is wrapped to the element's width.
pub fn quotient<'a>(element: ElementType, x: Term<'a>, y: Term<'a>) -> Term<'a> {
    match (y.known_bits(), is_signed(element)) {
        (Some(0), _) => x.like(-1),
        (Some(divisor), false) => by_constant(x, all_ones(element) as u64, divisor),
        (Some(bits), true) => signed_by_constant(x, bits),
        (None, false) => x.binary(Binary::DivideUnsigned, y.unless(y.eq(0), 1)).unless(y.eq(0), -1),
        (None, true) => {
            let would_trap = (y + 1).compare(Condition::LtUnsigned, 2);
            (x / y.unless(would_trap, 1)).unless(would_trap, (-x).unless(y.eq(0), -1))
        }
    }
}

/// The remainder, which has the sign of `x`.
pub fn remainder<'a>(element: ElementType, x: Term<'a>, y: Term<'a>) -> Term<'a> {
    match y.known_bits() {
        Some(divisor) if divisor.is_power_of_two() && !is_signed(element) => x & (y - 1),
        _ => x - quotient(element, x, y) * y,
    }
}
