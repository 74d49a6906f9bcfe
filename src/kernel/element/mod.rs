//! What each real element type and each element-wise op is in kernel IR, for any number of lanes.
//!
//! A boolean is a mask. An integer of up to 32 bits is an `I32`, sign- or zero-extended as its type says. An `f16` or
//! `bf16` is an `F32` that holds one of that type's values. Complex numbers are split into parts before they get here.

mod convert;
mod division;
mod float;
mod integer;
pub mod packed;
#[cfg(test)]
pub(super) mod testing;
#[cfg(test)]
mod tests;

use super::ir::{Access, Address, Condition, Memory, Type, Value, Width};
use super::term::{Term, formula};
use super::{Builder, maths};
use crate::ir::{BinaryOp, Direction, Elementwise, UnaryOp};
use crate::tensor::{ElementKind, ElementType};

pub fn register_type(element: ElementType) -> Type {
    use ElementType::*;
    match element {
        Pred => Type::Mask,
        I8 | I16 | I32 | U8 | U16 | U32 => Type::I32,
        I64 | U64 => Type::I64,
        F16 | BF16 | F32 => Type::F32,
        F64 => Type::F64,
        C64 | C128 => unreachable!("complex numbers are split into parts before lowering"),
    }
}

/// The element that has these bits in memory.
pub fn constant(b: &mut Builder, element: ElementType, bits: u64) -> Value {
    let stored = b.constant(stored_type(element), bits & u64::MAX >> (64 - 8 * element.bytes()));
    formula(b, &[stored], |stored| convert::from_stored(integer::wrap(stored[0], element), element))
}

/// The element in the low bits of each `I32` lane, whatever its other bits hold.
pub fn from_low_bits(b: &mut Builder, element: ElementType, bits: Value) -> Value {
    let unsigned = if element.bytes() == 1 { ElementType::U8 } else { ElementType::U16 };
    let stored = if element.is_integer() { element } else { unsigned };
    formula(b, &[bits], |bits| convert::from_stored(integer::wrap(bits[0], stored), element))
}

/// A load is `pure` when nothing writes its memory while the loops around it run.
pub fn load(b: &mut Builder, element: ElementType, address: Address, access: Access, pure: bool) -> Value {
    let stored = b.load(Memory { address, width: width(element), access }, stored_type(element), pure);
    formula(b, &[stored], |stored| convert::from_stored(stored[0], element))
}

pub fn store(b: &mut Builder, element: ElementType, address: Address, access: Access, value: Value) {
    let stored = formula(b, &[value], |value| convert::to_stored(value[0], element));
    b.store(Memory { address, width: width(element), access }, stored);
}

/// For a select, `operand_element` is the type of the two values.
pub fn apply(b: &mut Builder, op: Elementwise, operand_element: ElementType, operands: &[Value]) -> Value {
    let element = operand_element;
    formula(b, operands, |operands| {
        let x = operands[0];
        match op {
            Elementwise::Unary(op) => unary(op, element, x),
            Elementwise::Binary(op) => binary(op, element, x, operands[1]),
            Elementwise::Compare { direction, total_order } => compare(direction, total_order, element, x, operands[1]),
            Elementwise::Select => convert::select(x, element, operands[1], operands[2]),
            Elementwise::Clamp => {
                binary(BinaryOp::Minimum, element, binary(BinaryOp::Maximum, element, operands[1], x), operands[2])
            }
            Elementwise::Convert(to) => convert::convert(x, element, to),
            Elementwise::Bitcast(to) => convert::bitcast(x, element, to),
            Elementwise::ReducePrecision { exponent_bits, mantissa_bits } => {
                float::reduce_precision(x, element, exponent_bits, mantissa_bits)
            }
        }
    })
}

/// The width of the widest data that [`apply`] makes or takes.
pub fn data_bits(op: Elementwise, operand_element: ElementType) -> u32 {
    let is_wide = matches!(op, Elementwise::Convert(to) if to.bits() == 64) || maths::works_in_f64(op);
    if is_wide || operand_element.bits() == 64 { 64 } else { 32 }
}

/// The type that an element has straight after a load.
fn stored_type(element: ElementType) -> Type {
    if element.bytes() < 4 { Type::I32 } else { register_type(element) }
}

fn width(element: ElementType) -> Width {
    match (element.bytes(), is_signed(element)) {
        (1, true) => Width::I8,
        (1, false) => Width::U8,
        (2, true) => Width::I16,
        (2, false) => Width::U16,
        (4, _) => Width::Bits32,
        _ => Width::Bits64,
    }
}

fn is_signed(element: ElementType) -> bool {
    element.kind() == ElementKind::Signed
}

fn unary(op: UnaryOp, element: ElementType, x: Term) -> Term {
    match (element, op) {
        (ElementType::Pred, UnaryOp::Not) => !x,
        (ElementType::Pred, _) => (integer::unary(op, ElementType::U32, convert::to_stored(x, element)) & 1).ne(0),
        _ if element.is_float() => float::unary(op, element, x),
        _ => integer::unary(op, element, x),
    }
}

fn binary<'a>(op: BinaryOp, element: ElementType, x: Term<'a>, y: Term<'a>) -> Term<'a> {
    match (element, op) {
        (ElementType::Pred, BinaryOp::Add | BinaryOp::Maximum | BinaryOp::Or) => x | y,
        (ElementType::Pred, BinaryOp::Multiply | BinaryOp::Minimum | BinaryOp::And) => x & y,
        (ElementType::Pred, BinaryOp::Subtract | BinaryOp::Xor) => x ^ y,
        (ElementType::Pred, _) => {
            let [x, y] = [x, y].map(|operand| convert::to_stored(operand, element));
            (integer::binary(op, ElementType::U32, x, y) & 1).ne(0)
        }
        _ if element.is_float() => float::binary(op, element, x, y),
        _ => integer::binary(op, element, x, y),
    }
}

fn compare<'a>(direction: Direction, total_order: bool, element: ElementType, x: Term<'a>, y: Term<'a>) -> Term<'a> {
    let [x, y] = [x, y].map(|operand| match element {
        ElementType::Pred => convert::to_stored(operand, element),
        _ if total_order && element.is_float() => float::total_order_key(operand, element),
        _ => operand,
    });
    let (less, less_or_equal) = match element {
        ElementType::U32 | ElementType::U64 => (Condition::LtUnsigned, Condition::LeUnsigned),
        _ => (Condition::Lt, Condition::Le),
    };
    match direction {
        Direction::Eq => x.eq(y),
        Direction::Ne => x.ne(y),
        Direction::Lt => x.compare(less, y),
        Direction::Le => x.compare(less_or_equal, y),
        Direction::Gt => y.compare(less, x),
        Direction::Ge => y.compare(less_or_equal, x),
    }
}
