//! Element-wise ops on 8- or 16-bit elements that lie in each `I32` lane as they do in memory, four or two to a word.
//!
//! A boolean is 0 or 1, in a slot as wide as the others.

use super::{convert, is_signed};
use crate::ir::{BinaryOp, Direction, Elementwise, UnaryOp};
use crate::kernel::Builder;
use crate::kernel::ir::{Binary, Inst, Type, Value};
use crate::kernel::term::{Term, formula};
use crate::tensor::ElementType;

/// How the words of an op's operands are divided.
#[derive(Clone, Copy)]
pub struct Slots {
    pub bits: u8,
    pub element: ElementType,
}

type Rule = for<'a> fn(Slots, &[Term<'a>]) -> Term<'a>;

/// Whether [`Slots::apply`] takes an op. A shift must also have a constant count.
pub fn has_rule(op: Elementwise, operand_element: ElementType) -> bool {
    rule(op, operand_element).is_some()
}

fn rule(op: Elementwise, element: ElementType) -> Option<Rule> {
    use {BinaryOp as B, Elementwise as E, UnaryOp as U};
    Some(match op {
        E::Select => |slots, x| ((x[1] ^ x[2]) & slots.negate(x[0])) ^ x[2],
        E::Bitcast(to) if ![element, to].contains(&ElementType::Pred) => |_, x| x[0],
        _ if element.is_float() => return None,
        E::Convert(ElementType::Pred) => |slots, x| slots.is_nonzero(x[0]),
        E::Convert(to) if to.is_integer() => |_, x| x[0],
        E::Compare { direction, .. } => match direction {
            Direction::Ne => |slots, x| slots.is_nonzero(x[0] ^ x[1]),
            Direction::Eq => |slots, x| slots.is_nonzero(x[0] ^ x[1]) ^ slots.each(1),
            Direction::Lt => |slots, x| slots.is_less(x[0], x[1]),
            Direction::Gt => |slots, x| slots.is_less(x[1], x[0]),
            Direction::Ge => |slots, x| slots.is_less(x[0], x[1]) ^ slots.each(1),
            Direction::Le => |slots, x| slots.is_less(x[1], x[0]) ^ slots.each(1),
        },
        E::Binary(B::And) => |_, x| x[0] & x[1],
        E::Binary(B::Or) => |_, x| x[0] | x[1],
        E::Binary(B::Xor) => |_, x| x[0] ^ x[1],
        E::Binary(B::Minimum) => |slots, x| slots.min(x[0], x[1]),
        E::Binary(B::Maximum) => |slots, x| slots.max(x[0], x[1]),
        E::Clamp => |slots, x| slots.min(slots.max(x[1], x[0]), x[2]),
        E::Unary(U::Not) if element == ElementType::Pred => |slots, x| x[0] ^ slots.each(1),
        _ if element == ElementType::Pred => return None,
        E::Unary(U::Not) => |_, x| !x[0],
        E::Unary(U::Negate) => |slots, x| slots.negate(x[0]),
        E::Unary(U::Abs) if is_signed(element) => |slots, x| slots.max(x[0], slots.negate(x[0])),
        E::Binary(B::Add) => |slots, x| slots.binary(Binary::Add, x[0], x[1]),
        E::Binary(B::Subtract) => |slots, x| slots.binary(Binary::Subtract, x[0], x[1]),
        E::Binary(B::Multiply) => |slots, x| slots.multiply(x[0], x[1]),
        E::Binary(B::ShiftLeft) => |slots, x| {
            let count = slots.count(x[1]);
            (x[0] << count) & slots.each(slots.all_ones() << count)
        },
        E::Binary(B::ShiftRightLogical) => |slots, x| slots.shift_right(x[0], slots.count(x[1])),
        E::Binary(B::ShiftRightArithmetic) => |slots, x| {
            let last = i64::from(slots.bits) - 1;
            let count = slots.count(x[1]).min(last);
            let sign = x[0].like(slots.each(1 << (last - count)));
            slots.binary(Binary::Subtract, slots.shift_right(x[0], count) ^ sign, sign)
        },
        _ => return None,
    })
}

impl Slots {
    pub fn apply(self, b: &mut Builder, op: Elementwise, operands: &[Value]) -> Value {
        let rule = rule(op, self.element).expect("only ops with a rule are packed");
        formula(b, operands, |operands| rule(self, operands))
    }

    /// Puts an element that has a whole lane into every slot of that lane.
    pub fn repeat(self, b: &mut Builder, value: Value) -> Value {
        formula(b, &[value], |value| (convert::to_stored(value[0], self.element) & self.all_ones()) * self.each(1))
    }

    /// The elements that words of memory stand for. Any byte but zero is true.
    pub fn loaded(self, b: &mut Builder, words: Value) -> Value {
        formula(b, &[words], |x| if self.element == ElementType::Pred { self.is_nonzero(x[0]) } else { x[0] })
    }

    fn all_ones(self) -> i64 {
        (1 << self.bits) - 1
    }

    /// The word that has the low bits of `bits` in each slot.
    fn each(self, bits: i64) -> i64 {
        (bits & self.all_ones()) * (i64::from(u32::MAX) / self.all_ones())
    }

    fn count(self, count: Term) -> i64 {
        (count.known_bits().expect("the count is a constant") as i64 & self.all_ones()).min(self.bits.into())
    }

    fn binary<'a>(self, op: Binary, x: Term<'a>, y: Term<'a>) -> Term<'a> {
        x.build(|b| b.pure(Inst::Packed { op, bits: self.bits, operands: [x.value, y.value] }, Type::I32))
    }

    fn negate(self, x: Term) -> Term {
        self.binary(Binary::Subtract, x.like(0), x)
    }

    fn min<'a>(self, x: Term<'a>, y: Term<'a>) -> Term<'a> {
        self.binary(if is_signed(self.element) { Binary::Min } else { Binary::MinUnsigned }, x, y)
    }

    fn max<'a>(self, x: Term<'a>, y: Term<'a>) -> Term<'a> {
        self.binary(if is_signed(self.element) { Binary::Max } else { Binary::MaxUnsigned }, x, y)
    }

    fn is_nonzero(self, x: Term) -> Term {
        self.binary(Binary::MinUnsigned, x, x.like(self.each(1)))
    }

    fn is_less<'a>(self, x: Term<'a>, y: Term<'a>) -> Term<'a> {
        self.is_nonzero(self.min(x, y) ^ y)
    }

    fn shift_right(self, x: Term, count: i64) -> Term {
        (x >> count) & self.each(self.all_ones() >> count)
    }

    /// No unit multiplies bytes, but the low byte of a product depends only on the low bytes of its factors.
    fn multiply<'a>(self, x: Term<'a>, y: Term<'a>) -> Term<'a> {
        let halves = Self { bits: 16, ..self };
        let product = halves.binary(Binary::Multiply, x, y);
        if self.bits == 16 {
            return product;
        }
        (product & halves.each(0xff)) | halves.binary(Binary::Multiply, x >> 8, y & halves.each(0xff00))
    }
}
