//! Rewrites each instruction that a unit lacks in terms of ones that it has, once for every back end.
//!
//! An expansion may use instructions that are expanded in their turn.

mod convert;
mod cranelift;
pub mod division;
mod float;
mod integer;
mod memory;
mod wide;

use super::Builder;
use super::ir::{Binary, Inst, Type, Unit, Value};
use super::term::formula;

/// The expansion of `inst`, or `None` if the function's unit has it. `pure` tells how a load was asked for.
pub fn expand(b: &mut Builder, inst: &Inst, ty: Type, pure: bool) -> Option<Value> {
    // A unit that can divide integers is still many times faster at multiplying them.
    if let Inst::Binary(op @ (Binary::Divide | Binary::DivideUnsigned), x, y) = *inst
        && !ty.is_float()
        && let Some(divisor @ 1..) = b.function().constant(y)
    {
        return Some(formula(b, &[x], |x| match op {
            Binary::Divide => division::signed_by_constant(x[0], divisor),
            _ => division::by_constant(x[0], ty.all_ones(), divisor),
        }));
    }
    // Against a constant, one comparison orders NaNs and zeros as well.
    if let Inst::Binary(op @ (Binary::Min | Binary::Max), x, y) = *inst
        && ty.is_float()
    {
        for (x, bound) in [(x, y), (y, x)] {
            if let Some(bound) = b.function().float_constant(bound).filter(|bound| !bound.is_nan()) {
                return Some(formula(b, &[x], |x| float::against_constant(op, x[0], bound)));
            }
        }
    }
    if has(b, inst, ty) {
        return None;
    }
    Some(match *inst {
        Inst::Unary(op, x) if ty.is_float() => formula(b, &[x], |x| float::unary(op, x[0])),
        Inst::Unary(op, x) => formula(b, &[x], |x| integer::unary(op, x[0])),
        Inst::Binary(op, x, y) if ty.is_float() => formula(b, &[x, y], |x| float::binary(op, x[0], x[1])),
        Inst::Binary(op, x, y) => integer::binary(b, op, x, y),
        Inst::Convert(conversion, x) => formula(b, &[x], |x| convert::convert(conversion, x[0], ty)),
        Inst::Load(memory) => memory::load(b, memory, ty, pure),
        Inst::Store(memory, value) => memory::store(b, memory, value),
        _ => unreachable!("{:?} lacks {inst:?} of {ty:?}", b.function().unit),
    })
}

fn has(b: &Builder, inst: &Inst, ty: Type) -> bool {
    match b.function().unit {
        Unit::Scalar | Unit::Vector128 => cranelift::has(b.function(), b.target, inst, ty),
        Unit::Avx2 | Unit::Avx512 => wide::has(b.function(), b.target, inst, ty),
    }
}
