//! Expands a load or a store into one access for each lane.
//!
//! A lane that turns out not to be active is sent to a harmless address, so there is no branch to predict.

use crate::kernel::ir::{Access, Address, Binary, Condition, Conversion, Inst, Memory, Type, Value};
use crate::kernel::{Builder, Values};

static ZEROS: [u32; 2] = [0; 2];

pub fn load(b: &mut Builder, memory: Memory, ty: Type, pure: bool) -> Value {
    let whole = |b: &mut Builder, memory| Values::from_elem(b.load(memory, ty, pure), 1);
    whole_or_by_lanes(b, memory, whole, |b| {
        let zeros = |b: &mut Builder| b.pure(Inst::Table(&ZEROS), Type::Index);
        let mut result = b.constant(integer_type(ty), 0);
        for (lane, element) in elements(b, memory, zeros) {
            result = if b.lanes() == 1 && memory.access != Access::Uniform {
                b.load(element, ty, pure)
            } else {
                let index = b.load(element, Type::Index, pure);
                match memory.access {
                    Access::Uniform => b.convert(Conversion::Splat, index, integer_type(ty)),
                    _ => b.pure(Inst::Insert(result, lane, index), integer_type(ty)),
                }
            };
        }
        Values::from_elem(b.convert(Conversion::Bitcast, result, ty), 1)
    })[0]
}

/// Gives a value that means nothing, as any store does.
pub fn store(b: &mut Builder, memory: Memory, value: Value) -> Value {
    let whole = |b: &mut Builder, memory| {
        b.store(memory, value);
        Values::new()
    };
    whole_or_by_lanes(b, memory, whole, |b| {
        for (lane, element) in elements(b, memory, |b| b.ordered(Inst::Stack(8), Type::Index)) {
            let value = if b.lanes() == 1 && memory.access != Access::Uniform {
                value
            } else {
                let bits = b.convert(Conversion::Bitcast, value, integer_type(b.type_of(value)));
                b.pure(Inst::Extract(bits, lane), Type::Index)
            };
            b.store(element, value);
        }
        Values::new()
    });
    b.index(0)
}

/// A mask on contiguous elements that is not a constant marks an edge, so most vectors have all their lanes set.
fn whole_or_by_lanes(
    b: &mut Builder,
    memory: Memory,
    whole: impl Fn(&mut Builder, Memory) -> Values,
    by_lanes: impl Fn(&mut Builder) -> Values,
) -> Values {
    let Access::Contiguous { mask } = memory.access else { return by_lanes(b) };
    if b.lanes() == 1 || b.function().constant_mask(mask).is_some() {
        return by_lanes(b);
    }
    let (active, all) = (b.convert(Conversion::MaskBits, mask, Type::Index), b.index((1 << b.lanes()) - 1));
    let is_whole = b.compare(Condition::Eq, active, all);
    let access = Access::Contiguous { mask: b.first_lanes(b.lanes()) };
    // Enclosed, or the arithmetic on each lane's address would move ahead of the branch.
    b.branch(
        is_whole,
        |b, is_whole| if is_whole { whole(b, Memory { access, ..memory }) } else { b.enclose(&by_lanes) },
    )
}

/// The element of each lane that may be active, in order. `harmless` makes the address for one that is not.
fn elements(b: &mut Builder, memory: Memory, harmless: impl FnOnce(&mut Builder) -> Value) -> Vec<(u8, Memory)> {
    let (offsets, scale, mask) = match memory.access {
        Access::Uniform => return vec![(0, memory)],
        Access::Contiguous { mask } => (None, memory.width.bytes() as u8, mask),
        Access::Indexed { offsets, scale, mask } => (Some(offsets), scale, mask),
    };
    let known = b.function().constant_mask(mask);
    let harmless = known.is_none().then(|| harmless(b));
    let lanes = (0..b.lanes() as u8).filter(|lane| known.is_none_or(|active| active >> lane & 1 == 1));
    let elements = lanes.map(|lane| {
        let position = match offsets {
            Some(offsets) => b.pure(Inst::Extract(offsets, lane), Type::Index),
            None => b.index(lane.into()),
        };
        let mut address = advance(b, memory.address, position, scale);
        if let Some(harmless) = harmless {
            let (active, own) = (is_active(b, mask, lane), flatten(b, address));
            address = Address::new(b.select(active, own, harmless), 0);
        }
        (lane, Memory { address, width: memory.width, access: Access::Uniform })
    });
    elements.collect()
}

fn is_active(b: &mut Builder, mask: Value, lane: u8) -> Value {
    if b.lanes() == 1 {
        return b.convert(Conversion::Any, mask, Type::Flag);
    }
    let active = b.convert(Conversion::MaskBits, mask, Type::Index);
    let (bit, zero) = (b.binary_with(Binary::And, active, 1 << lane), b.index(0));
    b.compare(Condition::Ne, bit, zero)
}

/// `address + position * scale`.
fn advance(b: &mut Builder, address: Address, position: Value, scale: u8) -> Address {
    let bytes = b.function().constant(position).map(|position| (position as i64).wrapping_mul(scale.into()));
    if let Some(offset) = bytes.and_then(|bytes| address.offset.checked_add(bytes.try_into().ok()?)) {
        return Address { offset, ..address };
    }
    Address { base: flatten(b, Address { offset: 0, ..address }), index: Some((position, scale)), ..address }
}

fn flatten(b: &mut Builder, Address { base, index, offset }: Address) -> Value {
    let indexed = index.map_or(base, |(index, scale)| {
        let bytes = b.binary_with(Binary::Multiply, index, scale.into());
        b.add(base, bytes)
    });
    b.binary_with(Binary::Add, indexed, offset.into())
}

fn integer_type(ty: Type) -> Type {
    if ty.bits() == 32 { Type::I32 } else { Type::I64 }
}
