//! Picks machine instructions for a kernel function.
//!
//! Every kernel instruction is translated in order, and may look through its operands to fold them into itself.
//! What that leaves unused is swept away at the end.

mod arithmetic;
mod convert;
mod mask;
mod memory;
mod scalar;
mod shuffle;

use cranelift_entity::{EntityRef, SecondaryMap};
use rustc_hash::FxHashMap;

use super::machine::{Base, Block, Class, Constant, Exit, Instruction, Length, Operand, Place, Program, Register};
use super::opcodes::*;
use crate::error::{Error, Result};
use crate::kernel::ir::{Conversion, Function, Inst, Terminator, Type, Unit, Value};

pub fn select(function: &Function) -> Result<Program> {
    let mut selector = Selector::new(function);
    // The last block of the loop that starts at each block, if one does.
    let mut loop_ends = vec![None; function.blocks.len()];
    function.loops().for_each(|(head, end)| loop_ends[head.index()] = Some(end.index()));
    let mut loops = vec![(0, usize::MAX)];
    for (id, block) in &function.blocks {
        loops.retain(|&(_, end)| end >= id.index());
        loops.extend(loop_ends[id.index()].map(|end| (id.index(), end)));
        (selector.block, selector.loop_head) = (id.index() as u32, loops[loops.len() - 1].0 as u32);
        selector.code.reserve(block.insts.len() + block.insts.len() / 4);
        let parameters = block.parameters.iter().map(|&value| selector.register(value)).collect();
        for &value in &block.insts {
            selector.translate(value)?;
        }
        let exit = selector.exit(&block.terminator);
        let instructions = std::mem::take(&mut selector.code);
        selector.program.blocks.push(Block { parameters, instructions, exit, cold: block.cold });
    }
    sweep(&mut selector.program);
    Ok(selector.program)
}

struct Selector<'f> {
    function: &'f Function,
    avx512: bool,
    facts: SecondaryMap<Value, Facts>,
    program: Program,
    known_constants: FxHashMap<(Constant, u8), u32>,
    /// The instructions of the current block.
    code: Vec<Instruction>,
    block: u32,
    /// The first block of the innermost loop around the current one.
    loop_head: u32,
    /// How many stores have been translated.
    stores: u32,
}

#[derive(Clone, Copy, Default)]
struct Facts {
    register: Option<Register>,
    block: u32,
    uses: u32,
    /// The uses that have been reached, those of the current instruction included.
    uses_reached: u32,
    /// How many stores come before the value.
    stores: u32,
    /// How long the block's code was once the value had been made.
    code_end: u32,
    /// Whether the value is an argument of a jump.
    carried: bool,
}

impl<'f> Selector<'f> {
    fn new(function: &'f Function) -> Self {
        let avx512 = function.unit == Unit::Avx512;
        let length = if avx512 { Length::Z } else { Length::Y };
        let blocks = Vec::with_capacity(function.blocks.len());
        let mut selector = Self {
            function,
            avx512,
            facts: SecondaryMap::with_capacity(function.values.len()),
            program: Program { length, blocks, registers: 0, constants: Vec::new(), frame_bytes: 0 },
            known_constants: FxHashMap::default(),
            code: Vec::new(),
            block: 0,
            loop_head: 0,
            stores: 0,
        };
        for (id, block) in &function.blocks {
            for &value in block.parameters.iter().chain(&block.insts) {
                selector.facts[value].block = id.index() as u32;
                if selector.source(value) == value {
                    function.inst(value).operands(|operand| selector.facts_mut(operand).uses += 1);
                }
            }
            for &value in block.terminator.operands() {
                selector.facts_mut(value).uses += 1;
                selector.facts_mut(value).carried = true;
            }
        }
        selector
    }

    fn translate(&mut self, value: Value) -> Result<()> {
        if self.source(value) != value {
            return Ok(());
        }
        let (inst, ty) = (self.function.inst(value), self.function.type_of(value));
        inst.operands(|operand| self.facts_mut(operand).uses_reached += 1);
        let lacking = || Error::internal(format_args!("a leaf has no instruction for {inst:?} of type {ty:?}"));
        let register = match *inst {
            Inst::Unary(op, a) if ty.is_uniform() => self.scalar_unary(op, a, ty),
            Inst::Unary(op, a) => Some(self.unary(op, a, ty)),
            Inst::Binary(op, a, b) if ty.is_uniform() => self.scalar_binary(op, a, b),
            Inst::Binary(op, a, b) if ty == Type::Mask => self.mask_binary(op, a, b),
            Inst::Binary(op, a, b) => self.binary(op, a, b, ty),
            Inst::Fma(a, b, c) => Some(self.fma(a, b, c, ty)),
            Inst::Compare(..) | Inst::Convert(Conversion::Any, _) if ty == Type::Flag => Some(self.flag(value)),
            Inst::Compare(condition, a, b) => Some(self.compare(condition, a, b, None)),
            Inst::Select(flag, a, b) if ty.is_uniform() => Some(self.scalar_select(flag, a, b)),
            Inst::Select(mask, a, b) => Some(self.select(mask, a, b, ty)),
            Inst::Convert(conversion, a) => self.convert(conversion, a, ty),
            Inst::Shuffle(a, b, ref lanes) => Some(self.shuffle(a, b, lanes, ty)),
            Inst::Packed { op, bits, operands } => self.packed(op, bits, operands),
            Inst::Special(special) => Some(self.special(special, ty)),
            Inst::Extract(a, lane) => Some(self.extract(a, lane.into())),
            Inst::Insert(a, lane, index) => Some(self.insert(a, lane.into(), index, ty)),
            Inst::Load(memory) => self.load(memory, ty),
            Inst::Store(memory, stored) => {
                self.stores += 1;
                return self.store(memory, stored).ok_or_else(lacking);
            }
            Inst::Prefetch(memory) => {
                self.prefetch(memory);
                return Ok(());
            }
            Inst::Stack(bytes) => {
                let place = Place::new(Base::Frame, self.program.grow_frame(bytes as usize, 64));
                Some(self.general(Instruction::new(LEA, place)))
            }
            Inst::Table(words) => {
                let table = self.pool(Constant::Table(words), Class::General);
                Some(self.general(Instruction::new(LEA, Place::new(Base::Pool(table), 0))))
            }
            Inst::Parameter | Inst::Constant(_) | Inst::Lanes(_) => None,
            Inst::Confine(..) | Inst::FunctionAddress(_) | Inst::Call(..) => None,
        };
        let facts = &mut self.facts[value];
        facts.register = Some(register.ok_or_else(lacking)?);
        (facts.stores, facts.code_end) = (self.stores, self.code.len() as u32);
        Ok(())
    }

    fn exit(&mut self, terminator: &Terminator) -> Exit {
        terminator.operands().iter().for_each(|&operand| self.facts_mut(operand).uses_reached += 1);
        match *terminator {
            Terminator::Jump(to, ref arguments) => {
                Exit::Jump(to.index(), arguments.iter().map(|&argument| self.register(argument)).collect())
            }
            Terminator::Branch(flag, on_true, on_false) => {
                Exit::Branch(self.test(flag), on_true.index(), on_false.index())
            }
            Terminator::Return(value) => Exit::Return(self.register(value)),
        }
    }
}

/// What is known of values.
impl<'f> Selector<'f> {
    /// The value that holds the bits of this one.
    fn source(&self, mut value: Value) -> Value {
        while let Inst::Convert(Conversion::Bitcast, source) = *self.function.inst(value) {
            value = source;
        }
        value
    }

    fn facts(&self, value: Value) -> &Facts {
        &self.facts[self.source(value)]
    }

    fn facts_mut(&mut self, value: Value) -> &mut Facts {
        let source = self.source(value);
        &mut self.facts[source]
    }

    fn is_constant(&self, value: Value) -> bool {
        matches!(self.function.inst(self.source(value)), Inst::Constant(_) | Inst::Lanes(_))
    }

    /// The instruction of a value of the current block: folding it moves no work into a loop.
    fn local(&self, value: Value) -> Option<&'f Inst> {
        (self.facts(value).block == self.block).then(|| self.function.inst(self.source(value)))
    }

    /// [`Selector::local`] for a value that nothing else uses, so that folding it removes it.
    fn sole(&self, value: Value) -> Option<&'f Inst> {
        self.local(value).filter(|_| self.facts(value).uses == 1)
    }

    /// Whether the current instruction is likely to be able to overwrite the value without a copy.
    fn dies(&self, value: Value) -> bool {
        let facts = self.facts(value);
        facts.uses_reached == facts.uses && facts.block >= self.loop_head && !self.is_constant(value)
    }

    fn length(&self, ty: Type) -> Length {
        Length::of(self.element_bytes(ty) * self.function.lanes)
    }

    /// The size of a lane in a vector register, where a mask fills the function's widest.
    fn element_bytes(&self, ty: Type) -> usize {
        if ty == Type::Mask { self.program.length.bytes() / self.function.lanes } else { ty.bits() as usize / 8 }
    }

    /// One of two opcodes, for lanes of 32 and of 64 bits.
    fn sized(&self, ty: Type, narrow: Opcode, wide: Opcode) -> Opcode {
        if self.element_bytes(ty) == 4 { narrow } else { wide }
    }

    fn class(&self, ty: Type) -> Class {
        match ty {
            Type::Index | Type::Flag => Class::General,
            Type::Mask if self.avx512 => Class::Mask,
            Type::Mask | Type::I32 | Type::I64 | Type::F32 | Type::F64 => Class::Vector,
        }
    }
}

/// Registers, constants and instructions.
impl Selector<'_> {
    fn register(&mut self, value: Value) -> Register {
        if let Some(register) = self.facts(value).register {
            return register;
        }
        let (source, ty) = (self.source(value), self.function.type_of(value));
        let register = match self.function.inst(source) {
            _ if ty == Type::Mask && self.is_constant(source) => self.mask_for(source, ty),
            &Inst::Constant(bits) if ty.is_uniform() => self.integer(bits as i64, Class::General),
            &Inst::Constant(bits) => self.splat_constant(ty, bits),
            Inst::Lanes(lanes) => self.lane_constants(self.element_bytes(ty), lanes.iter().copied()),
            _ => self.fresh(self.class(ty)),
        };
        *self.facts[source].register.insert(register)
    }

    fn fresh(&mut self, class: Class) -> Register {
        self.program.registers += 1;
        Register::new(class, self.program.registers - 1)
    }

    fn pool(&mut self, constant: Constant, class: Class) -> u32 {
        let key = (constant, class as u8);
        if let Some(&known) = self.known_constants.get(&key) {
            return known;
        }
        let (register, entry) = (self.fresh(class), self.program.constants.len() as u32);
        self.program.constants.push((register, key.0.clone()));
        self.known_constants.insert(key, entry);
        entry
    }

    fn constant(&mut self, constant: Constant, class: Class) -> Register {
        let entry = self.pool(constant, class);
        self.program.constants[entry as usize].0
    }

    fn integer(&mut self, value: i64, class: Class) -> Register {
        self.constant(Constant::Integer(value), class)
    }

    fn splat_constant(&mut self, ty: Type, bits: u64) -> Register {
        self.lane_constants(self.element_bytes(ty), [bits])
    }

    fn lane_constants(&mut self, element_bytes: usize, lanes: impl IntoIterator<Item = u64>) -> Register {
        let bytes = lanes.into_iter().flat_map(|lane| lane.to_le_bytes().into_iter().take(element_bytes));
        self.constant(Constant::Repeat(bytes.collect()), Class::Vector)
    }

    fn define(&mut self, class: Class, instruction: Instruction) -> Register {
        let result = self.fresh(class);
        self.code.push(instruction.result(result));
        result
    }

    fn general(&mut self, instruction: Instruction) -> Register {
        self.define(Class::General, instruction)
    }

    fn vector(&mut self, length: Length, instruction: Instruction) -> Register {
        self.define(Class::Vector, instruction.length(length))
    }

    /// A vector instruction of two operands.
    fn apply(&mut self, opcode: Opcode, length: Length, first: Register, last: impl Into<Operand>) -> Register {
        self.vector(length, Instruction::new(opcode, last).first(first))
    }
}

/// Removes the instructions whose results nothing uses.
fn sweep(program: &mut Program) {
    let mut used = vec![false; program.registers];
    for block in &program.blocks {
        block.exit.reads().iter().for_each(|register| used[register.number()] = true);
    }
    for block in program.blocks.iter_mut().rev() {
        let code = &mut block.instructions;
        let mut start = code.len();
        let mut next_is_kept = true;
        for position in (0..code.len()).rev() {
            let mut instruction = code[position];
            next_is_kept = match instruction.result {
                Some(result) => used[result.number()],
                // What is not a store sets the flags for the instruction after it.
                None => instruction.opcode.has(REVERSED) || next_is_kept,
            };
            if next_is_kept {
                instruction.reads(|register| used[register.number()] = true);
                start -= 1;
                code[start] = instruction;
            }
        }
        code.drain(..start);
    }
}
