//! Prints kernel IR. A constant is shown where it is used.

use std::fmt::{self, Display, Formatter};

use super::Module;
use super::ir::{Access, Address, Callee, Function, Inst, Memory, Special, Terminator, Type, Value};
use crate::text::joined;

impl Display for Module {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for (id, function) in &self.functions {
            let (gap, role) =
                (if id.as_u32() == 0 { "" } else { "\n" }, if id == self.entry { " (entry)" } else { "" });
            write!(f, "{gap}{id} {}{role}: {function}", self.names[id])?;
        }
        Ok(())
    }
}

impl Display for Function {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "{} x{}", name(self.unit), self.lanes)?;
        for (id, block) in &self.blocks {
            let parameters = list(&block.parameters, |&value| format!("{value}: {}", name(self.type_of(value))));
            writeln!(f, "{id}({parameters}){}:", if block.cold { " cold" } else { "" })?;
            for &value in &block.insts {
                match self.values[value] {
                    (ref store @ (Inst::Store(..) | Inst::Prefetch(_)), _) => {
                        writeln!(f, "    {}", self.show_inst(store))?
                    }
                    (ref inst, ty) => writeln!(f, "    {value}: {} = {}", name(ty), self.show_inst(inst))?,
                }
            }
            let operands = list(block.terminator.operands(), |&value| self.show(value));
            match block.terminator {
                Terminator::Jump(to, _) => writeln!(f, "    jump {to}({operands})")?,
                Terminator::Branch(_, set, clear) => writeln!(f, "    branch {operands}, {set}, {clear}")?,
                Terminator::Return(_) => writeln!(f, "    return {operands}")?,
            }
        }
        Ok(())
    }
}

impl Function {
    fn show_inst(&self, inst: &Inst) -> String {
        let mut operands = Vec::new();
        inst.operands(|operand| operands.push(self.show(operand)));
        let operands = operands.join(", ");
        match *inst {
            Inst::Parameter | Inst::Constant(_) | Inst::Lanes(_) => name(inst),
            Inst::Unary(op, _) => format!("{} {operands}", name(op)),
            Inst::Binary(op, ..) => format!("{} {operands}", name(op)),
            Inst::Packed { op, bits, .. } => format!("{}{bits} {operands}", name(op)),
            Inst::Fma(..) => format!("fma {operands}"),
            Inst::Compare(condition, ..) => format!("{} {operands}", name(condition)),
            Inst::Select(..) => format!("select {operands}"),
            Inst::Convert(conversion, _) => format!("{} {operands}", name(conversion)),
            Inst::Shuffle(_, _, ref lanes) => format!("shuffle {operands}, {lanes:?}"),
            Inst::Special(Special::Permute { .. }) => format!("permute {operands}"),
            Inst::Special(Special::Scale(..)) => format!("scale {operands}"),
            Inst::Special(Special::Exponent(_)) => format!("exponent {operands}"),
            Inst::Special(Special::Significand(_)) => format!("significand {operands}"),
            Inst::Special(Special::RsqrtEstimate(_)) => format!("rsqrt_estimate {operands}"),
            Inst::Extract(_, lane) => format!("extract {operands}, lane {lane}"),
            Inst::Confine(_, bounds) => format!("confine {operands}, {}", name(bounds)),
            Inst::Insert(_, lane, _) => format!("insert {operands}, lane {lane}"),
            Inst::Load(memory) => format!("load {}", self.show_memory(memory)),
            Inst::Store(memory, value) => format!("store {}, {}", self.show(value), self.show_memory(memory)),
            Inst::Prefetch(memory) => format!("prefetch {}", self.show_memory(memory)),
            Inst::Stack(bytes) => format!("stack {bytes}"),
            Inst::Table(words) => format!("table of {} words", words.len()),
            Inst::FunctionAddress(id) => format!("address of {id}"),
            Inst::Call(callee, ref arguments) => {
                let callee = match callee {
                    Callee::Function(id) => id.to_string(),
                    Callee::Pointer(pointer) => self.show(pointer),
                };
                format!("call {callee}({})", list(arguments, |&value| self.show(value)))
            }
        }
    }

    fn show_memory(&self, Memory { address: Address { base, index, offset }, width, access }: Memory) -> String {
        let index = index.map(|(index, scale)| format!(" + {} * {scale}", self.show(index))).unwrap_or_default();
        let offset = if offset == 0 { String::new() } else { format!(" + {offset}") };
        let only = |mask| match self.constant(mask) {
            Some(1) => String::new(),
            _ => format!(" where {}", self.show(mask)),
        };
        let access = match access {
            Access::Uniform => " uniform".to_owned(),
            Access::Contiguous { mask } => only(mask),
            Access::Indexed { offsets, scale, mask } => format!(" at {} * {scale}{}", self.show(offsets), only(mask)),
        };
        format!("{} [{}{index}{offset}]{access}", name(width), self.show(base))
    }

    fn show(&self, value: Value) -> String {
        let number = |&bits: &u64| match self.type_of(value) {
            Type::F32 if !f32::from_bits(bits as u32).is_nan() => format!("{:?}", f32::from_bits(bits as u32)),
            Type::F64 if !f64::from_bits(bits).is_nan() => format!("{:?}", f64::from_bits(bits)),
            // Such a NaN is a pattern of bits.
            Type::F32 | Type::F64 => format!("{bits:#x}"),
            Type::I32 => (bits as i32).to_string(),
            Type::Index | Type::I64 | Type::Flag | Type::Mask => (bits as i64).to_string(),
        };
        match self.inst(value) {
            Inst::Constant(bits) => number(bits),
            Inst::Lanes(lanes) => format!("[{}]", list(lanes, number)),
            _ => value.to_string(),
        }
    }
}

fn list<T>(items: &[T], show: impl Fn(&T) -> String) -> String {
    joined(items.iter().map(show))
}

/// The name of a variant, in snake case.
fn name(variant: impl fmt::Debug) -> String {
    let mut name = String::new();
    for letter in format!("{variant:?}").chars() {
        if letter.is_ascii_uppercase() && !name.is_empty() {
            name.push('_');
        }
        name.push(letter.to_ascii_lowercase());
    }
    name
}
