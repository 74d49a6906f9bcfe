//! Turns indices into code: the part that all lanes share into one register, and the rest into a vector.

use smallvec::SmallVec;

use super::point::{Emitter, Point, Verdict};
use crate::ir::BinaryOp;
use crate::kernel::builder::Builder;
use crate::kernel::ir::{
    Access, Address, Binary, Bounds, Condition, Conversion, Inst, Memory, Type, Unit, Value, Width,
};
use crate::plan::expr::{Expr, Place};
use crate::plan::index::{Atom, ExprId, Index, Negative, Var};
use crate::tensor::{ElementKind, ElementType};

/// An index at a point, by how its terms depend on the lane.
pub struct Parts {
    pub uniform: Index,
    /// What each lane adds, known now.
    pub pattern: [i64; 16],
    /// What the lanes add, known only at run time.
    pub varying: Index,
}

/// Whether an index, or a step on the way to it, may not fit in 32 bits.
pub fn is_huge(index: &Index) -> bool {
    let is_wide = |index: &Index| index.range().0 <= -1 << 30 || index.range().1 >= 1 << 30;
    let mut is_huge = is_wide(index);
    index.visit(&mut |atom| is_huge |= matches!(atom, Atom::Quotient(inner, by) | Atom::Remainder(inner, by) if is_wide(inner) || *by >= 1 << 30));
    is_huge
}

/// The quotient and the remainder of an index that lies in `0..=high`.
pub fn divide_index(b: &mut Builder, value: Value, high: i64, divisor: i64) -> (Value, Value) {
    let quotient = if high < divisor {
        b.index(0)
    } else if divisor.count_ones() == 1 {
        b.binary_with(Binary::ShiftRightLogical, value, divisor.ilog2().into())
    } else if high < 1 << 31 {
        // The multiplier is too large by less than 2^-31 of itself, which no such dividend can show.
        let shift = 32 + divisor.ilog2();
        let product = b.binary_with(Binary::Multiply, value, (1u64 << shift).div_ceil(divisor as u64) as i64);
        b.binary_with(Binary::ShiftRightLogical, product, shift.into())
    } else {
        b.binary_with(Binary::DivideUnsigned, value, divisor)
    };
    let whole = b.binary_with(Binary::Multiply, quotient, divisor);
    (quotient, b.sub(value, whole))
}

impl Emitter<'_> {
    pub fn parts(&self, index: &Index) -> Parts {
        let mut parts = Parts { uniform: index.constant.into(), pattern: [0; 16], varying: 0.into() };
        for (atom, coefficient) in index.terms() {
            let (mut has_lane, mut has_other, mut has_lane_data) = (false, false, false);
            atom.visit(&mut |atom| match *atom {
                Atom::Var(Var::Lane, _) => has_lane = true,
                Atom::Value { expr, .. } if self.varies(expr) => has_lane_data = true,
                Atom::Var(..) | Atom::Value { .. } => has_other = true,
                Atom::Quotient(..) | Atom::Remainder(..) => {}
            });
            if has_lane_data || has_lane && has_other {
                parts.varying.add_term(atom, *coefficient);
            } else if has_lane {
                (0..self.b.lanes()).for_each(|lane| parts.pattern[lane] += coefficient * atom.at(lane as i64));
            } else {
                parts.uniform.add_term(atom, *coefficient);
            }
        }
        parts
    }

    pub fn varies(&self, expr: ExprId) -> bool {
        self.vector_axis.is_some_and(|axis| self.nest.exprs.axes(expr) >> axis & 1 == 1)
    }

    pub fn verdict(&mut self, point: &mut Point, tests: &[Index]) -> Verdict {
        let tests: SmallVec<[_; 4]> =
            tests.iter().map(|test| point.index(test)).filter(|test| test.range().0 < 0).collect();
        if tests.iter().any(|test| test.range().1 < 0) {
            return Verdict::Nowhere;
        }
        let (mut lanes, mut flag, mut mask) = (point.active, None, None);
        for test in &tests {
            let Parts { uniform, pattern, varying } = self.parts(test);
            if let (Some(constant), Some(_)) = (uniform.as_constant(), varying.as_constant()) {
                lanes &= (0..self.b.lanes()).map(|lane| u32::from(constant + pattern[lane] >= 0) << lane).sum::<u32>();
                continue;
            }
            // `c - x >= 0` is `x <= c`, and `c + x >= 0` is `-c <= x`.
            let sign = test.terms()[0].1.signum();
            let variable = (test.clone() - test.constant) * sign;
            let (value, all) = match uniform == *test {
                true => (self.uniform_index(point, &variable), &mut flag),
                false => (self.lane_index(point, &variable, self.offset_type), &mut mask),
            };
            let bound = self.b.constant(self.b.type_of(value), (-sign * test.constant) as u64);
            let (lower, upper) = if sign < 0 { (value, bound) } else { (bound, value) };
            let holds = self.b.compare(Condition::Le, lower, upper);
            *all = Some(all.map_or(holds, |all| self.b.and(all, holds)));
        }
        match (flag, mask) {
            _ if lanes == 0 => Verdict::Nowhere,
            (None, None) if lanes == point.active => Verdict::Everywhere,
            (Some(flag), None) if lanes == point.active => Verdict::Flag(flag),
            _ => {
                let flag = flag.map(|flag| self.b.convert(Conversion::Splat, flag, Type::Mask));
                Verdict::Lanes(lanes, [flag, mask].into_iter().flatten().reduce(|a, b| self.b.and(a, b)))
            }
        }
    }

    /// The address of the element at a uniform `offset` in a place's buffer.
    pub fn address(&mut self, point: &mut Point, place: &Place, offset: &Index) -> Address {
        let (mut base, skipped) = self.storage.bases[&place.buffer];
        let bytes = place.element.bytes() as i64;
        let mut terms = self.uniform_terms(point, offset);
        // The term that changes most often goes in the addressing mode, and the others move out of its loop.
        let index = terms.pop().map(|(value, coefficient)| match coefficient * bytes {
            scale @ (1 | 2 | 4 | 8) => (value, scale as u8),
            _ => (self.b.binary_with(Binary::Multiply, value, coefficient), bytes as u8),
        });
        for (value, coefficient) in terms {
            let step = self.b.binary_with(Binary::Multiply, value, coefficient * bytes);
            base = self.b.add(base, step);
        }
        let displacement = skipped.wrapping_add(offset.constant.wrapping_mul(bytes));
        match i32::try_from(displacement) {
            Ok(offset) if offset.unsigned_abs() < 1 << 30 => Address { base, index, offset },
            _ => Address { base: self.b.binary_with(Binary::Add, base, displacement), index, offset: 0 },
        }
    }

    /// The address of `count` elements from `offset` on, of which only those that the point's mask sets are used.
    ///
    /// Where none of them lies in the buffer, the address is the buffer's start: one element is read whatever the
    /// mask says, and a vector over unmapped memory takes hundreds of cycles even if none of its lanes is set.
    pub fn guarded_address(&mut self, point: &mut Point, place: &Place, offset: &Index, count: i64) -> Address {
        let ((low, high), capacity) = (offset.range(), self.capacity(place));
        if point.mask.is_none() || low > -count && high < capacity {
            return self.address(point, place, offset);
        }
        let position = self.uniform_index(point, offset);
        let (last, bound) = (self.b.binary_with(Binary::Add, position, count - 1), self.b.index(capacity + count - 1));
        let (overlaps, start) = (self.b.compare(Condition::LtUnsigned, last, bound), self.b.index(0));
        let position = self.b.select(overlaps, position, start);
        Address { index: Some((position, place.element.bytes() as u8)), ..self.address(point, place, &0.into()) }
    }

    /// Whether `count` elements from `offset` on always lie in a place's buffer.
    pub fn is_inside(&self, place: &Place, offset: &Index, count: i64) -> bool {
        let (low, high) = offset.range();
        low >= 0 && high <= self.capacity(place) - count
    }

    pub fn capacity(&self, place: &Place) -> i64 {
        (self.buffers.bytes(place.buffer) / place.element.bytes()) as i64
    }

    fn uniform_index(&mut self, point: &mut Point, index: &Index) -> Value {
        let start = self.b.index(index.constant);
        self.uniform_terms(point, index).into_iter().fold(start, |sum, (value, coefficient)| {
            let term = self.b.binary_with(Binary::Multiply, value, coefficient);
            self.b.add(sum, term)
        })
    }

    /// The value and the coefficient of each term, those from outer loops first.
    fn uniform_terms(&mut self, point: &mut Point, index: &Index) -> SmallVec<[(Value, i64); 4]> {
        let terms = index.terms().iter().map(|(atom, coefficient)| (self.uniform_atom(point, atom), *coefficient));
        let mut terms: SmallVec<[_; 4]> = terms.collect();
        terms.sort_by_key(|&(value, _)| self.b.depth(value));
        terms
    }

    fn uniform_atom(&mut self, point: &mut Point, atom: &Atom) -> Value {
        match atom {
            Atom::Var(var, _) => self.storage.counters[var],
            Atom::Quotient(inner, divisor) | Atom::Remainder(inner, divisor) => {
                let (dividend, lift) = lifted(inner, *divisor);
                let value = self.uniform_index(point, &dividend);
                let (quotient, remainder) = divide_index(self.b, value, dividend.range().1, *divisor);
                if matches!(atom, Atom::Remainder(..)) {
                    remainder
                } else {
                    self.b.binary_with(Binary::Subtract, quotient, lift)
                }
            }
            &Atom::Value { expr, high, negative } => {
                let element = self.nest.exprs.element(expr);
                // Without its sign, a negative number is already above the range, unless its type is too narrow.
                let needs_sign = negative == Negative::Low || high >> (element.bits() - 1) != 0;
                let value = self.integer(point, expr, needs_sign);
                self.clamp(value, element, high, negative)
            }
        }
    }

    /// An integer expression that all lanes share, as an index. Unless it `needs_sign`, a negative one may lack its
    /// higher bits.
    fn integer(&mut self, point: &mut Point, expr: ExprId, needs_sign: bool) -> Value {
        let element = self.nest.exprs.element(expr);
        match self.nest.exprs.get(expr) {
            Expr::Load(place) if !self.storage.registers.contains_key(&place.buffer) => {
                let offset = point.index(&place.offset);
                let address = self.guarded_address(point, place, &offset, 1);
                let width = [Width::U8, Width::U16, Width::Bits32, Width::Bits64][element.bytes().ilog2() as usize];
                let memory = Memory { address, width, access: Access::Uniform };
                let bits = self.b.load(memory, Type::Index, self.is_unchanging(place));
                if !needs_sign || element.kind() != ElementKind::Signed {
                    return bits;
                }
                let spare_bits = 64 - i64::from(element.bits());
                let raised = self.b.binary_with(Binary::ShiftLeft, bits, spare_bits);
                self.b.binary_with(Binary::ShiftRightArithmetic, raised, spare_bits)
            }
            _ => {
                let data = self.value(point, expr);
                let value = self.b.pure(Inst::Extract(data, 0), Type::Index);
                if element != ElementType::U32 {
                    return value;
                }
                self.b.binary_with(Binary::And, value, u32::MAX.into())
            }
        }
    }

    /// Clamps an index, or integer data, that holds a number of type `element`.
    fn clamp(&mut self, value: Value, element: ElementType, high: i64, negative: Negative) -> Value {
        let negative_is_high = element.kind() != ElementKind::Signed || negative == Negative::High;
        let is_in_scalar_loop = self.b.function().unit == Unit::Scalar && self.b.depth(value) > 0;
        if let (Ok(high), Type::Index, true) = (u32::try_from(high), self.b.type_of(value), is_in_scalar_loop) {
            let (value, wrap) = counted_from_end(self.b, value).unwrap_or((value, 0));
            return self.b.pure(Inst::Confine(value, Bounds { wrap, high, negative_is_high }), Type::Index);
        }
        if negative_is_high {
            return self.b.binary_with(Binary::MinUnsigned, value, high);
        }
        let raised = self.b.binary_with(Binary::Max, value, 0);
        self.b.binary_with(Binary::Min, raised, high)
    }

    /// An index in every lane, as integer data of type `ty`.
    pub fn lane_index(&mut self, point: &mut Point, index: &Index, ty: Type) -> Value {
        let Parts { uniform, pattern, varying } = self.parts(index);
        let fixed = self.b.lane_constants(ty, |lane| (pattern[lane] + uniform.constant) as u64);
        let shared = self.uniform_index(point, &(uniform.clone() - uniform.constant));
        let shared = self.b.convert(Conversion::Splat, shared, ty);
        let start = self.b.add(fixed, shared);
        varying.terms().iter().fold(start, |sum, (atom, coefficient)| {
            let value = self.lane_atom(point, atom, ty);
            let term = self.b.binary_with(Binary::Multiply, value, *coefficient);
            self.b.add(sum, term)
        })
    }

    fn lane_atom(&mut self, point: &mut Point, atom: &Atom, ty: Type) -> Value {
        let unsigned = if ty == Type::I64 { ElementType::U64 } else { ElementType::U32 };
        match atom {
            Atom::Var(..) => self.lane_index(point, &atom.clone().into(), ty),
            Atom::Quotient(inner, divisor) | Atom::Remainder(inner, divisor) => {
                let (dividend, lift) = lifted(inner, *divisor);
                let (value, divisor) = (self.lane_index(point, &dividend, ty), self.b.constant(ty, *divisor as u64));
                if matches!(atom, Atom::Remainder(..)) {
                    return self.binary(BinaryOp::Remainder, unsigned, value, divisor);
                }
                let quotient = self.binary(BinaryOp::Divide, unsigned, value, divisor);
                self.b.binary_with(Binary::Subtract, quotient, lift)
            }
            &Atom::Value { expr, high, negative } => {
                let (mut value, element) = (self.value(point, expr), self.nest.exprs.element(expr));
                if self.b.type_of(value).bits() < ty.bits() {
                    let is_signed = element.kind() == ElementKind::Signed;
                    value = self.b.convert(
                        if is_signed { Conversion::SignExtend } else { Conversion::ZeroExtend },
                        value,
                        ty,
                    );
                }
                let clamped = self.clamp(value, element, high, negative);
                if self.b.type_of(clamped) == ty { clamped } else { self.b.convert(Conversion::Narrow, clamped, ty) }
            }
        }
    }
}

/// The `i` and the `n` of an index that is `if i < 0 { i + n } else { i }`, as NumPy's are.
fn counted_from_end(b: &mut Builder, index: Value) -> Option<(Value, u32)> {
    let function = b.function();
    let Inst::Extract(data, 0) = *function.inst(index) else { return None };
    let Inst::Select(is_negative, wrapped, plain) = *function.inst(data) else { return None };
    let (&Inst::Compare(Condition::Lt, tested, zero), &Inst::Binary(Binary::Add, base, length)) =
        (function.inst(is_negative), function.inst(wrapped))
    else {
        return None;
    };
    let length = i32::try_from(function.constant(length)?).ok()?;
    // A remainder that rounds down looks the same, but its sign cannot be predicted.
    let is_remainder =
        matches!(*function.inst(plain), Inst::Binary(Binary::Subtract, _, y) if function.constant(y).is_none());
    let is_wrap = [tested, base] == [plain; 2] && function.constant(zero) == Some(0);
    (is_wrap && !is_remainder && b.depth(plain) <= b.depth(index))
        .then(|| (b.pure(Inst::Extract(plain, 0), Type::Index), length as u32))
}

/// A dividend made non-negative by adding a multiple of the divisor, and that multiple.
fn lifted(dividend: &Index, divisor: i64) -> (Index, i64) {
    let lift = -dividend.range().0.div_euclid(divisor).min(0);
    (dividend.clone() + lift * divisor, lift)
}
