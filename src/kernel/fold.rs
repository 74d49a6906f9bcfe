//! Simplifies integer, boolean and lane instructions as they are made. Float arithmetic is never touched.

use super::Builder;
use super::ir::{Binary, Condition, Conversion, Function, Inst, Type, Unary, Value};

/// A value that equals `inst` and is cheaper, if there is one.
pub fn simplify(b: &mut Builder, inst: &Inst, ty: Type) -> Option<Value> {
    if let Some(value) = of_constants(b, inst, ty) {
        return Some(value);
    }
    let constant = |value| b.function().constant(value);
    match *inst {
        Inst::Binary(op, x, y) if !ty.is_float() => match (constant(x), constant(y)) {
            (Some(_), None) if commutes(op) => Some(b.binary(op, y, x)),
            (None, Some(bits)) => with_constant(b, op, x, y, ty.signed(bits)),
            (None, None) if op == Binary::Or && !ty.is_uniform() => rotation(b, x, y).or_else(|| rotation(b, y, x)),
            _ => None,
        },
        Inst::Select(_, x, y) if x == y => Some(x),
        Inst::Select(condition, x, y) => constant(condition).map(|set| if set != 0 { x } else { y }),
        Inst::Convert(Conversion::Bitcast, x) if b.type_of(x) == ty => Some(x),
        Inst::Convert(Conversion::Bitcast, x) => match *b.function().inst(x) {
            Inst::Convert(Conversion::Bitcast, original) if b.depth(original) <= b.depth(x) => Some(original),
            _ => None,
        },
        Inst::Shuffle(x, y, ref lanes) => {
            let is_copy_of = |first: usize| lanes.iter().enumerate().all(|(i, &lane)| lane as usize == first + i);
            [(x, 0), (y, lanes.len())].into_iter().find(|&(_, first)| is_copy_of(first)).map(|(value, _)| value)
        }
        _ => None,
    }
}

/// The constant that an instruction on constants gives. Masks that stay constant make accesses much cheaper.
fn of_constants(b: &mut Builder, inst: &Inst, ty: Type) -> Option<Value> {
    let function = b.function();
    let first = lane_of_result(function, inst, ty, 0)?;
    let mut varies = false;
    inst.operands(|operand| varies |= function.constant(operand).is_none());
    if ty.is_uniform() || !(varies || matches!(inst, Inst::Shuffle(..))) {
        return Some(b.constant(ty, first));
    }
    let lanes: Vec<u64> =
        (0..function.lanes).map(|lane| lane_of_result(function, inst, ty, lane)).collect::<Option<_>>()?;
    Some(b.lane_constants(ty, |lane| lanes[lane]))
}

fn lane_of_result(function: &Function, inst: &Inst, ty: Type, lane: usize) -> Option<u64> {
    let lane_of = |value, lane: usize| match function.inst(value) {
        Inst::Constant(bits) => Some(*bits),
        Inst::Lanes(lanes) => Some(lanes[lane]),
        _ => None,
    };
    let bits = |value| lane_of(value, lane);
    let integer = |value| Some(function.type_of(value).signed(bits(value)?));
    Some(match *inst {
        Inst::Unary(Unary::Not, x) => !bits(x)?,
        Inst::Binary(op, x, y) if !ty.is_float() => evaluate(op, integer(x)?, integer(y)?, ty)? as u64,
        Inst::Compare(condition, x, y) if !function.type_of(x).is_float() => u64::from(match condition {
            Condition::Eq => bits(x)? == bits(y)?,
            Condition::Ne => bits(x)? != bits(y)?,
            Condition::Lt => integer(x)? < integer(y)?,
            Condition::Le => integer(x)? <= integer(y)?,
            Condition::LtUnsigned => bits(x)? < bits(y)?,
            Condition::LeUnsigned => bits(x)? <= bits(y)?,
            Condition::Unordered => false,
        }),
        Inst::Select(condition, x, y) => [bits(y)?, bits(x)?][bits(condition)? as usize],
        Inst::Convert(conversion, x) => match conversion {
            Conversion::Bitcast | Conversion::ZeroExtend | Conversion::Narrow | Conversion::Splat => bits(x)?,
            Conversion::SignExtend => integer(x)? as u64,
            Conversion::Any => u64::from(function.constant_mask(x)? != 0),
            Conversion::MaskBits => function.constant_mask(x)?.into(),
            _ => return None,
        },
        Inst::Extract(x, lane) => function.type_of(x).signed(lane_of(x, lane.into())?) as u64,
        Inst::Shuffle(x, y, ref lanes) => {
            let source = usize::from(lanes[lane]);
            lane_of([x, y][source / lanes.len()], source % lanes.len())?
        }
        _ => return None,
    })
}

/// Whether an instruction may run where the code that asked for it would not have.
pub fn is_safe_anywhere(inst: &Inst) -> bool {
    !matches!(inst, Inst::Load(_) | Inst::Binary(Binary::Divide | Binary::DivideUnsigned, ..))
}

fn commutes(op: Binary) -> bool {
    matches!(op, Binary::Add | Binary::Multiply | Binary::And | Binary::Or | Binary::Xor | Binary::Min | Binary::Max)
}

fn evaluate(op: Binary, x: i64, y: i64, ty: Type) -> Option<i64> {
    let count = y as u32 % ty.bits();
    Some(match op {
        Binary::Add => x.wrapping_add(y),
        Binary::Subtract => x.wrapping_sub(y),
        Binary::Multiply => x.wrapping_mul(y),
        Binary::Min => x.min(y),
        Binary::Max => x.max(y),
        Binary::And => x & y,
        Binary::Or => x | y,
        Binary::Xor => x ^ y,
        Binary::ShiftLeft => x << count,
        Binary::ShiftRightArithmetic => x >> count,
        Binary::ShiftRightLogical => ((x as u64 & ty.all_ones()) >> count) as i64,
        _ => return None,
    })
}

/// `left | right` as a rotation, if they are `x << k` and `x >> (width - k)`.
fn rotation(b: &mut Builder, left: Value, right: Value) -> Option<Value> {
    let function = b.function();
    let (&Inst::Binary(Binary::ShiftLeft, x, up), &Inst::Binary(Binary::ShiftRightLogical, y, down)) =
        (function.inst(left), function.inst(right))
    else {
        return None;
    };
    let total = function.constant(up)?.checked_add(function.constant(down)?)?;
    let is_rotation = x == y && total == u64::from(b.type_of(x).bits()) && b.depth(x) <= b.depth(left);
    is_rotation.then(|| b.binary(Binary::RotateLeft, x, up))
}

fn with_constant(b: &mut Builder, op: Binary, x: Value, y: Value, constant: i64) -> Option<Value> {
    use Binary::*;
    match (op, constant) {
        (Add | Subtract | Or | Xor | ShiftLeft | ShiftRightLogical | ShiftRightArithmetic | RotateLeft, 0)
        | (Multiply | Divide | DivideUnsigned, 1)
        | (And, -1) => Some(x),
        (Multiply | And, 0) | (Or, -1) => Some(y),
        (Multiply, 2..) if constant.count_ones() == 1 => Some(b.binary_with(ShiftLeft, x, constant.ilog2().into())),
        (And, 0xff | 0xffff) => low_bits_of(b, x, constant.count_ones()).map(|x| b.binary(op, x, y)),
        (ShiftLeft, 16 | 24) if b.type_of(x) == Type::I32 => {
            low_bits_of(b, x, 32 - constant as u32).map(|x| b.binary(op, x, y))
        }
        _ => None,
    }
}

/// A cheaper value with the same low `bits`: a narrow integer need not wrap between one sum or product and the next.
fn low_bits_of(b: &mut Builder, value: Value, bits: u32) -> Option<Value> {
    use Binary::*;
    let function = b.function();
    let by_constant = |value: Value, wanted: Binary| match *function.inst(value) {
        Inst::Binary(op, x, y) if op == wanted && b.depth(x) <= b.depth(value) => Some((x, function.constant(y)?)),
        _ => None,
    };
    let unwrapped = |value: Value| {
        let masked = by_constant(value, And).filter(|&(_, mask)| mask.trailing_ones() >= bits);
        let extended = || {
            let (raised, count) = by_constant(value, ShiftRightArithmetic)?;
            by_constant(raised, ShiftLeft).filter(|&(_, up)| up == count && count <= u64::from(32 - bits))
        };
        masked.or_else(extended).map(|(x, _)| x)
    };
    let Inst::Binary(op @ (Add | Subtract | Multiply), x, y) = *function.inst(value) else { return None };
    let plain = [x, y].map(|operand| unwrapped(operand).unwrap_or(operand));
    (plain != [x, y]).then(|| b.binary(op, plain[0], plain[1]))
}
