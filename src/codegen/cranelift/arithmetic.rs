//! Translates the instructions that work on each lane by itself and keep its type.

use cranelift_codegen::ir::condcodes::{CondCode, FloatCC, IntCC};
use cranelift_codegen::ir::{self, InstBuilder, InstructionData, Opcode, types};

use super::values::{Form, Translator};
use crate::kernel::ir::{Binary, Condition, Conversion, Inst, Type, Unary, Value};

impl Translator<'_> {
    pub fn unary(&mut self, op: Unary, x: Value, ty: Type, form: Form) -> ir::Value {
        let x = self.get(x, form);
        if ty.bits() == 1 && form == Form::Scalar {
            return self.negation(x);
        }
        let ins = self.b.ins();
        match op {
            Unary::Not => ins.bnot(x),
            Unary::Negate => ins.ineg(x),
            Unary::Abs => ins.iabs(x),
            Unary::Sqrt => ins.sqrt(x),
            Unary::Floor => ins.floor(x),
            Unary::Ceil => ins.ceil(x),
            Unary::Truncate => ins.trunc(x),
            Unary::RoundNearestEven => ins.nearest(x),
            Unary::PopulationCount => ins.popcnt(x),
            Unary::CountLeadingZeros => ins.clz(x),
        }
    }

    /// The opposite of a scalar boolean: as one comparison if it is one, so that it still fuses with its use.
    pub fn negation(&mut self, x: ir::Value) -> ir::Value {
        let graph = &self.b.func.dfg;
        match graph.value_def(x).inst().map(|inst| graph.insts[inst]) {
            Some(InstructionData::IntCompare { cond, args: [x, y], .. }) => self.b.ins().icmp(cond.complement(), x, y),
            Some(InstructionData::FloatCompare { cond, args: [x, y], .. }) if self.machine.is_x86() => {
                self.b.ins().fcmp(cond.complement(), x, y)
            }
            _ => self.b.ins().icmp_imm_u(IntCC::Equal, x, 0),
        }
    }

    pub fn binary(&mut self, op: Binary, x: Value, y: Value, ty: Type, form: Form) -> ir::Value {
        let opcode = match op {
            Binary::PseudoMin | Binary::PseudoMax => return self.pseudo_extreme(op, x, y, form),
            Binary::MultiplyHighUnsigned if form == Form::Vector => return self.multiply_high(x, y),
            _ => opcode(op, ty),
        };
        let swap = matches!(opcode, Opcode::Fadd | Opcode::Fmul) && self.source.constant(x).is_some();
        let (x, y) = if swap { (y, x) } else { (x, y) };
        let x = self.get(x, form);
        let y = match opcode {
            Opcode::Fadd | Opcode::Fsub | Opcode::Fmul | Opcode::Fdiv => self.get_last(y, form),
            // Cranelift shifts all lanes by one scalar.
            Opcode::Ishl | Opcode::Ushr | Opcode::Sshr => match *self.source.inst(y) {
                Inst::Convert(Conversion::Splat, count) => self.at_home(count),
                _ => self.get(y, Form::Scalar),
            },
            _ => self.get(y, form),
        };
        let (inst, graph) = self.b.ins().Binary(opcode, form.type_for(ty), x, y);
        graph.first_result(inst)
    }

    pub fn packed(&mut self, op: Binary, bits: u8, operands: [Value; 2]) -> ir::Value {
        let parts = if bits == 8 { types::I8X16 } else { types::I16X8 };
        let [x, y] = operands.map(|operand| self.at_home(operand)).map(|words| self.cast(words, parts));
        let (inst, graph) = self.b.ins().Binary(opcode(op, Type::I32), parts, x, y);
        let result = graph.first_result(inst);
        self.cast(result, types::I32X4)
    }

    pub fn fma(&mut self, x: Value, y: Value, z: Value, form: Form) -> ir::Value {
        let (x, y, z) = (self.get(x, form), self.get(y, form), self.get_last(z, form));
        self.b.ins().fma(x, y, z)
    }

    /// Written in the one way that Cranelift knows for `minps` and its siblings.
    fn pseudo_extreme(&mut self, op: Binary, x: Value, y: Value, form: Form) -> ir::Value {
        let (x, y) = (self.get(x, form), self.get_last(y, form));
        let (low, high) = if op == Binary::PseudoMin { (x, y) } else { (y, x) };
        let take_x = self.b.ins().fcmp(FloatCC::LessThan, low, high);
        if form == Form::Scalar {
            return self.b.ins().select(take_x, x, y);
        }
        let take_x = self.cast(take_x, self.type_of(x));
        self.b.ins().bitselect(take_x, x, y)
    }

    fn multiply_high(&mut self, x: Value, y: Value) -> ir::Value {
        let operands = [x, y].map(|operand| self.at_home(operand));
        let [x, y] = operands.map(|operand| self.b.ins().uwiden_low(operand));
        let first = self.b.ins().imul(x, y);
        let [x, y] = operands.map(|operand| self.b.ins().uwiden_high(operand));
        let second = self.b.ins().imul(x, y);
        self.shuffle_words(first, second, [1, 3, 5, 7], types::I32X4)
    }

    pub fn compare(&mut self, condition: Condition, x: Value, y: Value, form: Form) -> ir::Value {
        let (float, integer) = match condition {
            Condition::Eq => (FloatCC::Equal, IntCC::Equal),
            Condition::Ne => (FloatCC::NotEqual, IntCC::NotEqual),
            Condition::Lt => (FloatCC::LessThan, IntCC::SignedLessThan),
            Condition::Le => (FloatCC::LessThanOrEqual, IntCC::SignedLessThanOrEqual),
            Condition::LtUnsigned => (FloatCC::LessThan, IntCC::UnsignedLessThan),
            Condition::LeUnsigned => (FloatCC::LessThanOrEqual, IntCC::UnsignedLessThanOrEqual),
            Condition::Unordered => (FloatCC::Unordered, IntCC::NotEqual),
        };
        let is_float = self.source.type_of(x).is_float();
        debug_assert!(is_float || condition != Condition::Unordered);
        let (x, y) = (self.get(x, form), self.get(y, form));
        let holds = if is_float { self.b.ins().fcmp(float, x, y) } else { self.b.ins().icmp(integer, x, y) };
        self.cast(holds, form.type_for(Type::Mask))
    }

    pub fn select(&mut self, condition: Value, on_true: Value, on_false: Value, form: Form) -> ir::Value {
        let condition = self.get(condition, form);
        let (x, y) = (self.get(on_true, form), self.get(on_false, form));
        if form == Form::Scalar {
            return self.b.ins().select(condition, x, y);
        }
        let ty = self.type_of(x);
        let [x, y] = [x, y].map(|operand| self.cast(operand, types::I32X4));
        // Blending came with rounding, in SSE4.1.
        let has_blend = self.machine.is_x86() && self.machine.target().rounding;
        let chosen = match (self.source.constant(on_true), self.source.constant(on_false)) {
            (_, Some(0)) => self.b.ins().band(x, condition),
            (Some(0), _) => self.b.ins().band_not(y, condition),
            _ if has_blend => self.b.ins().blendv(condition, x, y),
            _ => self.b.ins().bitselect(condition, x, y),
        };
        self.cast(chosen, ty)
    }
}

fn opcode(op: Binary, ty: Type) -> Opcode {
    let by_type = |float, integer| if ty.is_float() { float } else { integer };
    match op {
        Binary::PseudoMin | Binary::PseudoMax => unreachable!("{op:?} takes two instructions"),
        Binary::Add => by_type(Opcode::Fadd, Opcode::Iadd),
        Binary::Subtract => by_type(Opcode::Fsub, Opcode::Isub),
        Binary::Multiply => by_type(Opcode::Fmul, Opcode::Imul),
        Binary::MultiplyHighUnsigned => Opcode::Umulhi,
        Binary::Divide => by_type(Opcode::Fdiv, Opcode::Sdiv),
        Binary::DivideUnsigned => Opcode::Udiv,
        Binary::Min => Opcode::Smin,
        Binary::Max => Opcode::Smax,
        Binary::MinUnsigned => Opcode::Umin,
        Binary::MaxUnsigned => Opcode::Umax,
        Binary::And => Opcode::Band,
        Binary::Or => Opcode::Bor,
        Binary::Xor => Opcode::Bxor,
        Binary::ShiftLeft => Opcode::Ishl,
        Binary::ShiftRightLogical => Opcode::Ushr,
        Binary::ShiftRightArithmetic => Opcode::Sshr,
        Binary::RotateLeft => Opcode::Rotl,
    }
}
