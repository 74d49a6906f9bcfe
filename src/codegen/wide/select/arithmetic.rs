//! Arithmetic and logic on lanes of data.

use super::Selector;
use super::mask::UNORDERED;
use crate::codegen::wide::machine::{Class, Instruction, Register};
use crate::codegen::wide::opcodes::*;
use crate::kernel::ir::{Binary, Conversion, Inst, Special, Type, Unary, Value};

/// The truth tables of the three operands of `vpternlog`.
const TRUTH: [u8; 3] = [0xf0, 0xcc, 0xaa];

impl Selector<'_> {
    pub(super) fn unary(&mut self, op: Unary, a: Value, ty: Type) -> Register {
        let (length, sign) = (self.length(ty), 1 << (ty.bits() - 1));
        let (opcodes, immediate) = match op {
            Unary::Not if ty == Type::Mask && self.avx512 => {
                let opcode = if self.function.lanes == 8 { KNOTB } else { KNOTW };
                let instruction = Instruction::new(opcode, self.register(a));
                return self.define(Class::Mask, instruction);
            }
            Unary::Not => return self.with_constant(self.sized(ty, VXORPS, VXORPD), a, u64::MAX),
            Unary::Negate if ty.is_float() => return self.with_constant(self.sized(ty, VXORPS, VXORPD), a, sign),
            Unary::Abs if ty.is_float() => return self.with_constant(self.sized(ty, VANDPS, VANDPD), a, !sign),
            Unary::Negate => {
                let opcode = self.sized(ty, VPSUBD, VPSUBQ);
                let (zero, a) = (self.splat_constant(ty, 0), self.operand(a, opcode));
                return self.apply(opcode, length, zero, a);
            }
            Unary::Abs => ([VPABSD, VPABSQ], 0),
            Unary::Sqrt => ([VSQRTPS, VSQRTPD], 0),
            // Bit 3 keeps these from raising the inexact exception.
            Unary::RoundNearestEven => ([VROUNDPS, VROUNDPD], 8),
            Unary::Floor => ([VROUNDPS, VROUNDPD], 9),
            Unary::Ceil => ([VROUNDPS, VROUNDPD], 10),
            Unary::Truncate => ([VROUNDPS, VROUNDPD], 11),
            Unary::CountLeadingZeros => ([VPLZCNTD, VPLZCNTQ], 0),
            Unary::PopulationCount => ([VPOPCNTD, VPOPCNTQ], 0),
        };
        let opcode = self.sized(ty, opcodes[0], opcodes[1]);
        let a = self.operand(a, opcode);
        self.vector(length, Instruction::new(opcode, a).immediate(immediate))
    }

    pub(super) fn binary(&mut self, op: Binary, a: Value, b: Value, ty: Type) -> Option<Register> {
        let (narrow, wide, commutes) = match (op, ty.is_float()) {
            (Binary::Add, true) => (VADDPS, VADDPD, true),
            (Binary::Add, false) => (VPADDD, VPADDQ, true),
            (Binary::Subtract, true) => (VSUBPS, VSUBPD, false),
            (Binary::Subtract, false) => (VPSUBD, VPSUBQ, false),
            (Binary::Multiply, true) => (VMULPS, VMULPD, true),
            (Binary::Multiply, false) if ty == Type::I64 => return Some(self.multiply_wide(a, b)),
            (Binary::Multiply, false) => (VPMULLD, VPMULLQ, true),
            (Binary::MultiplyHighUnsigned, _) => return Some(self.multiply_high(a, b, ty)),
            (Binary::Divide, true) => (VDIVPS, VDIVPD, false),
            (Binary::Divide | Binary::DivideUnsigned, _) => return None,
            (Binary::Min | Binary::Max, true) => return Some(self.float_extremum(op == Binary::Max, a, b, ty)),
            (Binary::Min, false) => (VPMINSD, VPMINSQ, true),
            (Binary::Max, false) => (VPMAXSD, VPMAXSQ, true),
            (Binary::MinUnsigned, _) => (VPMINUD, VPMINUQ, true),
            (Binary::MaxUnsigned, _) => (VPMAXUD, VPMAXUQ, true),
            (Binary::PseudoMin, _) => (VMINPS, VMINPD, false),
            (Binary::PseudoMax, _) => (VMAXPS, VMAXPD, false),
            (Binary::And | Binary::Or | Binary::Xor, _) => return Some(self.bitwise(op, a, b, ty)),
            (Binary::ShiftLeft, _) => return Some(self.shift([VPSLLD, VPSLLQ, VPSLLVD, VPSLLVQ], a, b, ty)),
            (Binary::ShiftRightLogical, _) => return Some(self.shift([VPSRLD, VPSRLQ, VPSRLVD, VPSRLVQ], a, b, ty)),
            (Binary::ShiftRightArithmetic, _) => return Some(self.shift([VPSRAD, VPSRAQ, VPSRAVD, VPSRAVQ], a, b, ty)),
            (Binary::RotateLeft, _) => return Some(self.shift([VPROLD, VPROLQ, VPROLVD, VPROLVQ], a, b, ty)),
        };
        Some(self.pair(self.sized(ty, narrow, wide), commutes, a, b))
    }

    pub(super) fn packed(&mut self, op: Binary, bits: u8, [a, b]: [Value; 2]) -> Option<Register> {
        let opcodes = match op {
            Binary::Add => [VPADDB, VPADDW],
            Binary::Subtract => [VPSUBB, VPSUBW],
            Binary::Min => [VPMINSB, VPMINSW],
            Binary::Max => [VPMAXSB, VPMAXSW],
            Binary::MinUnsigned => [VPMINUB, VPMINUW],
            Binary::MaxUnsigned => [VPMAXUB, VPMAXUW],
            Binary::Multiply if bits == 16 => [VPMULLW; 2],
            _ => return None,
        };
        Some(self.pair(opcodes[usize::from(bits == 16)], op != Binary::Subtract, a, b))
    }

    pub(super) fn special(&mut self, special: Special, ty: Type) -> Register {
        let (opcode, a, immediate) = match special {
            Special::Permute { low, high, indices } if low == high && ty == Type::F32 => {
                return self.pair(VPERMPS, false, indices, low);
            }
            Special::Permute { low, high, indices } => {
                let opcode = self.sized(ty, VPERMT2PS, VPERMT2PD);
                let instruction = Instruction::new(opcode, self.operand(high, opcode));
                let instruction = instruction.input(self.register(low)).first(self.register(indices));
                return self.vector(self.length(ty), instruction);
            }
            Special::Scale(a, b) => return self.pair(self.sized(ty, VSCALEFPS, VSCALEFPD), false, a, b),
            Special::Exponent(a) => (self.sized(ty, VGETEXPPS, VGETEXPPD), a, 0),
            // The low two bits pick the interval, and the next two what becomes of the sign.
            Special::Significand(a) => (self.sized(ty, VGETMANTPS, VGETMANTPD), a, 0b1111),
            Special::RsqrtEstimate(a) => (self.sized(ty, VRSQRT14PS, VRSQRT14PD), a, 0),
        };
        let a = self.operand(a, opcode);
        self.vector(self.length(ty), Instruction::new(opcode, a).immediate(immediate))
    }

    /// `a * b + c` in the form that overwrites an operand which is no longer needed.
    pub(super) fn fma(&mut self, a: Value, b: Value, c: Value, ty: Type) -> Register {
        let [(a, negate_a), (b, negate_b), (c, negate_c)] = [a, b, c].map(|value| match *self.function.inst(value) {
            Inst::Unary(Unary::Negate, operand) if self.local(value).is_some() => (operand, true),
            _ => (value, false),
        });
        let [form_132, form_213, form_231] = fused(ty == Type::F64, negate_a != negate_b, negate_c);
        let from_memory = |value| self.memory_rank(value, form_231);
        let (a, b) = if from_memory(a) > from_memory(b) { (b, a) } else { (a, b) };
        // A constant or a load can be made straight into the result, so it is the next best thing to overwrite.
        let spare = |value| match from_memory(value) {
            0 => 2 * u8::from(self.dies(value)),
            _ => 1,
        };
        // A sum that comes from elsewhere in the loop may seem to live on only because another arm of a branch has it.
        let accumulates = (self.loop_head..self.block).contains(&self.facts(c).block) && self.loop_head > 0;
        let (opcode, input, first, last) = if accumulates || spare(c) >= spare(a).max(spare(b)) {
            (form_231, c, a, b)
        } else {
            let (overwritten, other) = if spare(a) >= spare(b) { (a, b) } else { (b, a) };
            if from_memory(other) > from_memory(c) {
                (form_132, overwritten, c, other)
            } else {
                (form_213, overwritten, other, c)
            }
        };
        let instruction = Instruction::new(opcode, self.operand(last, opcode));
        let instruction = instruction.input(self.register(input)).first(self.register(first));
        self.vector(self.length(ty), instruction)
    }

    /// An instruction on two values, with the one that can come from memory last if they commute.
    fn pair(&mut self, opcode: Opcode, commutes: bool, a: Value, b: Value) -> Register {
        let swap = commutes && self.memory_rank(a, opcode) > self.memory_rank(b, opcode);
        let (a, b) = if swap { (b, a) } else { (a, b) };
        let (first, last) = (self.register(a), self.operand(b, opcode));
        self.apply(opcode, self.length(self.function.type_of(a)), first, last)
    }

    fn with_constant(&mut self, opcode: Opcode, a: Value, bits: u64) -> Register {
        let ty = self.function.type_of(a);
        let (a, constant) = (self.register(a), self.splat_constant(ty, bits));
        self.apply(opcode, self.length(ty), a, constant)
    }

    /// The opcodes are for a constant count at each width, and then for a count in each lane.
    fn shift(&mut self, opcodes: [Opcode; 4], a: Value, count: Value, ty: Type) -> Register {
        let Some(count) = self.function.constant(count) else {
            return self.pair(self.sized(ty, opcodes[2], opcodes[3]), false, a, count);
        };
        let instruction = Instruction::new(self.sized(ty, opcodes[0], opcodes[1]), self.register(a));
        self.vector(self.length(ty), instruction.immediate(count as i32 & 63))
    }

    pub(super) fn bitwise(&mut self, op: Binary, a: Value, b: Value, ty: Type) -> Register {
        if self.avx512
            && let Some(result) = self.ternary_logic(op, a, b, ty)
        {
            return result;
        }
        for (negated, other) in [(a, b), (b, a)] {
            if let (Binary::And, Some(&Inst::Unary(Unary::Not, operand))) = (op, self.local(negated)) {
                return self.pair(self.sized(ty, VANDNPS, VANDNPD), false, operand, other);
            }
        }
        let (narrow, wide) = match op {
            Binary::And => (VANDPS, VANDPD),
            Binary::Or => (VORPS, VORPD),
            _ => (VXORPS, VXORPD),
        };
        self.pair(self.sized(ty, narrow, wide), true, a, b)
    }

    /// Two bitwise instructions as one.
    fn ternary_logic(&mut self, outer: Binary, a: Value, b: Value, ty: Type) -> Option<Register> {
        let (inner, mut operands) =
            [(a, b), (b, a)].into_iter().find_map(|(nested, z)| match *self.sole(nested)? {
                Inst::Binary(inner @ (Binary::And | Binary::Or | Binary::Xor), x, y) => {
                    Some((inner, [(x, 0), (y, 1), (z, 2)]))
                }
                _ => None,
            })?;
        operands.sort_by_key(|&(value, _)| (self.is_constant(value), !self.dies(value)));
        let mut tables = [0; 3];
        operands.iter().zip(TRUTH).for_each(|(&(_, role), table)| tables[role] = table);
        let combine = |op, x: u8, y: u8| match op {
            Binary::And => x & y,
            Binary::Or => x | y,
            _ => x ^ y,
        };
        let table = combine(outer, combine(inner, tables[0], tables[1]), tables[2]);
        let [input, first, last] = operands.map(|(value, _)| self.register(value));
        let instruction = Instruction::new(self.sized(ty, VPTERNLOGD, VPTERNLOGQ), last).input(input).first(first);
        Some(self.vector(self.length(ty), instruction.immediate(table.into())))
    }

    /// IEEE 754's `minimum` or `maximum`. `vminps` and `vmaxps` give their second operand on a tie or a NaN.
    fn float_extremum(&mut self, maximum: bool, a: Value, b: Value, ty: Type) -> Register {
        let length = self.length(ty);
        let plain = if maximum { self.sized(ty, VMAXPS, VMAXPD) } else { self.sized(ty, VMINPS, VMINPD) };
        let (x, y) = (self.register(a), self.register(b));
        if self.avx512 {
            let unordered = Instruction::new(self.sized(ty, VCMPPS, VCMPPD), y).first(x).immediate(UNORDERED);
            let unordered = self.define(Class::Mask, unordered.length(length));
            // `vrange` orders the zeros, but skips a NaN.
            let range = Instruction::new(self.sized(ty, VRANGEPS, VRANGEPD), y).first(x);
            let range = self.vector(length, range.immediate(4 | i32::from(maximum)));
            let nan = Instruction::new(self.sized(ty, VADDPS, VADDPD), y).first(x);
            return self.vector(length, nan.input(range).mask(Some(unordered)));
        }
        // The two orders differ only for zeros and NaNs. Their union keeps a NaN, and has the minimum's sign.
        let (forward, backward) = (self.apply(plain, length, x, y), self.apply(plain, length, y, x));
        let union = self.apply(VORPS, length, forward, backward);
        if !maximum {
            return union;
        }
        let difference = self.apply(VXORPS, length, forward, backward);
        self.apply(self.sized(ty, VSUBPS, VSUBPD), length, union, difference)
    }

    fn multiply_wide(&mut self, a: Value, b: Value) -> Register {
        let is_small = |value| match *self.function.inst(value) {
            Inst::Constant(bits) => bits >> 32 == 0,
            Inst::Convert(conversion, _) => conversion == Conversion::ZeroExtend,
            Inst::Binary(Binary::And, _, mask) => self.function.constant(mask).is_some_and(|bits| bits >> 32 == 0),
            Inst::Binary(Binary::ShiftRightLogical, _, count) => self.function.constant(count) >= Some(32),
            _ => false,
        };
        let small = [is_small(a), is_small(b)];
        if self.avx512 && small != [true; 2] {
            return self.pair(VPMULLQ, true, a, b);
        }
        let (length, x, y) = (self.program.length, self.register(a), self.register(b));
        let mut product = self.apply(VPMULUDQ, length, x, y);
        for (small, x, y) in [(small[0], x, y), (small[1], y, x)] {
            if !small {
                let high = self.vector(length, Instruction::new(VPSRLQ, x).immediate(32));
                let cross = self.apply(VPMULUDQ, length, high, y);
                let cross = self.vector(length, Instruction::new(VPSLLQ, cross).immediate(32));
                product = self.apply(VPADDQ, length, product, cross);
            }
        }
        product
    }

    fn multiply_high(&mut self, a: Value, b: Value, ty: Type) -> Register {
        let (length, x, y) = (self.length(ty), self.register(a), self.register(b));
        let high = |this: &mut Self, x| this.vector(length, Instruction::new(VPSRLQ, x).immediate(32));
        let [x_high, y_high] = [(a, x), (b, y)].map(|(value, register)| match self.function.constant(value) {
            Some(_) if ty == Type::I32 => register,
            Some(bits) => self.splat_constant(ty, bits >> 32),
            None => high(self, register),
        });
        let (lows, highs) = (self.apply(VPMULUDQ, length, x, y), self.apply(VPMULUDQ, length, x_high, y_high));
        let carry = high(self, lows);
        if ty == Type::I32 {
            return self.blend_words(length, 0xaaaa, highs, carry);
        }
        let cross = self.apply(VPMULUDQ, length, x_high, y);
        let middle = self.apply(VPADDQ, length, cross, carry);
        let low_bits = self.splat_constant(ty, u32::MAX.into());
        let middle_low = self.apply(VANDPD, length, middle, low_bits);
        let cross = self.apply(VPMULUDQ, length, x, y_high);
        let other_middle = self.apply(VPADDQ, length, cross, middle_low);
        [middle, other_middle].into_iter().fold(highs, |sum, middle| {
            let carry = high(self, middle);
            self.apply(VPADDQ, length, sum, carry)
        })
    }
}
