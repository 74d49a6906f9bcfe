//! Writes out a program on real registers: its frame, its blocks and its constants.

use rustc_hash::FxHashMap;

use super::encode::Encoder;
use super::layout::Layout;
use super::machine::{
    Base, Class, Constant, Exit, Instruction, Length, Operand, PRESERVED, Place, Program, RAX, RDX, RSP, Register, Test,
};
use super::opcodes::*;
use crate::error::{Error, ErrorKind, Result};

const PAGE_BYTES: usize = 4096;
const MOST_FRAME_BYTES: usize = 1 << 24;
const CACHE_LINE_BYTES: usize = 64;

pub fn emit(program: &Program) -> Result<Vec<u8>> {
    if program.frame_bytes > MOST_FRAME_BYTES {
        let message = format!("a kernel needs {} bytes of stack", program.frame_bytes);
        return Err(Error::new(ErrorKind::ResourceExhausted, message));
    }
    let instructions = || program.blocks.iter().flat_map(|block| &block.instructions);
    let written = instructions().filter_map(|instruction| instruction.result);
    let written =
        written.filter(|result| result.class() == Class::General).fold(0, |set, result| set | 1 << result.number());
    let mut emitter = Emitter {
        program,
        encoder: Encoder::new(program.length == Length::Z, 8 * instructions().count()),
        saved: written & PRESERVED,
        starts: vec![None; program.blocks.len()],
        forward_jumps: Vec::new(),
    };
    emitter.prologue();
    emitter.blocks();
    let (mut bytes, mut references) = emitter.encoder.finish();
    for (end, block) in emitter.forward_jumps {
        let start = emitter.starts[block].ok_or_else(|| Error::internal("a leaf jumps to a block that it lacks"))?;
        patch(&mut bytes, end - 4, end, start);
    }
    // The longest first, so that alignment wastes little.
    references.sort_by_key(|reference| std::cmp::Reverse(reference.bytes));
    let mut placed = FxHashMap::default();
    for reference in references {
        let start = *placed.entry((reference.constant, reference.bytes)).or_insert_with(|| {
            append_constant(&mut bytes, &program.constants[reference.constant as usize].1, reference.bytes)
        });
        patch(&mut bytes, reference.field, reference.end, start);
    }
    Ok(bytes)
}

/// Makes the 32-bit `field` of the instruction that ends at `end` refer to `target`.
fn patch(bytes: &mut [u8], field: usize, end: usize, target: usize) {
    bytes[field..field + 4].copy_from_slice(&(target as i32 - end as i32).to_le_bytes());
}

/// Appends a constant of which an instruction reads `read_bytes`, and tells where it starts.
fn append_constant(bytes: &mut Vec<u8>, constant: &Constant, read_bytes: usize) -> usize {
    let alignment = if let Constant::Repeat(_) = constant { read_bytes } else { 8 };
    let start = bytes.len().next_multiple_of(alignment);
    bytes.resize(start, 0);
    match constant {
        Constant::Integer(value) => bytes.extend(value.to_le_bytes()),
        Constant::Repeat(pattern) => bytes.extend(pattern.iter().cycle().take(read_bytes)),
        Constant::Table(words) => bytes.extend(words.iter().flat_map(|word| word.to_le_bytes())),
    }
    start
}

struct Emitter<'p> {
    program: &'p Program,
    encoder: Encoder,
    /// The preserved registers that the function writes, as a set of bits.
    saved: u32,
    starts: Vec<Option<usize>>,
    /// Where each jump to a later block ends, and that block.
    forward_jumps: Vec<(usize, usize)>,
}

impl Emitter<'_> {
    fn blocks(&mut self) {
        let blocks = &self.program.blocks;
        let Layout { order, targets, is_aligned } = Layout::new(blocks);
        for (position, &id) in order.iter().enumerate() {
            let (block, next) = (&blocks[id], order.get(position + 1).copied());
            if is_aligned[id] && !block.cold {
                self.encoder.align(if block.instructions.len() > 64 { 16 } else { CACHE_LINE_BYTES });
            }
            self.starts[id] = Some(self.encoder.position());
            block.instructions.iter().for_each(|instruction| self.instruction(instruction));
            let otherwise = match block.exit {
                Exit::Jump(to, _) => targets[to],
                Exit::Branch(test, on_true, on_false) => {
                    let (on_true, on_false) = (targets[on_true], targets[on_false]);
                    let (test, taken, otherwise) = if Some(on_true) == next {
                        (test.negated(), on_false, on_true)
                    } else {
                        (test, on_true, on_false)
                    };
                    self.jump(Some(test), taken);
                    otherwise
                }
                Exit::Return(result) => {
                    self.epilogue(result);
                    continue;
                }
            };
            if Some(otherwise) != next {
                self.jump(None, otherwise);
            }
        }
    }

    fn jump(&mut self, test: Option<Test>, block: usize) {
        self.encoder.jump(test, self.starts[block]);
        if self.starts[block].is_none() {
            self.forward_jumps.push((self.encoder.position(), block));
        }
    }

    fn saved_registers(&self) -> impl DoubleEndedIterator<Item = Register> + use<> {
        let saved = self.saved;
        (0..16).filter(move |number| saved >> number & 1 == 1).map(|number| Register::new(Class::General, number))
    }

    /// Where the stack pointer of the caller is kept, just past the rest of the frame.
    fn old_stack_pointer(&self) -> Option<Place> {
        let bytes = self.program.frame_bytes;
        (bytes > 0).then(|| Place::new(Base::Frame, bytes.next_multiple_of(8) as i32))
    }

    fn prologue(&mut self) {
        self.saved_registers().for_each(|register| self.encoder.push(register));
        let Some(old_stack_pointer) = self.old_stack_pointer() else { return };
        let adjust = |opcode, amount| Instruction::new(opcode, Operand::None).input(RSP).immediate(amount);
        self.copy(RAX, RSP);
        self.encoder.encode(&adjust(AND_IMMEDIATE, -(CACHE_LINE_BYTES as i32)));
        let mut remaining = (old_stack_pointer.offset as usize + 8).next_multiple_of(CACHE_LINE_BYTES);
        // Touching the frame at intervals of less than a page keeps it from stepping over the stack's guard page.
        while remaining > 0 {
            let step = remaining.min(PAGE_BYTES - CACHE_LINE_BYTES);
            self.encoder.encode(&adjust(SUB_IMMEDIATE, step as i32));
            if self.program.frame_bytes > PAGE_BYTES / 2 {
                self.store(Place::new(Base::Frame, 0), RAX);
            }
            remaining -= step;
        }
        self.store(old_stack_pointer, RAX);
    }

    fn epilogue(&mut self, result: Register) {
        self.copy(RAX, result);
        if let Some(old_stack_pointer) = self.old_stack_pointer() {
            self.copy(RSP, old_stack_pointer);
        }
        self.saved_registers().rev().for_each(|register| self.encoder.pop(register));
        self.encoder.leave();
    }

    /// Encodes an instruction, with the moves around it if it needs certain registers or uses up its mask.
    fn instruction(&mut self, instruction: &Instruction) {
        let Instruction { opcode, result, first, last, temporary, .. } = *instruction;
        match (result, first, last, temporary) {
            (.., Some(temporary)) => self.gather_or_scatter(instruction, temporary),
            (Some(result), Some(a), Operand::Register(b), _) if opcode == MULX => self.multiply_high(result, a, b),
            (Some(result), Some(a), Operand::Register(b), _) if opcode == DIV || opcode == IDIV => {
                self.divide(opcode, result, a, b);
            }
            _ => self.encoder.encode(instruction),
        }
    }

    fn gather_or_scatter(&mut self, instruction: &Instruction, temporary: Register) {
        // QEMU 7.2 takes `ymm4` for no index at all, so that register and the temporary trade places meanwhile.
        if let Operand::Memory(place @ Place { index: Some(index), .. }) = instruction.last
            && (temporary.class(), index.number()) == (Class::Vector, RSP.number())
        {
            self.copy(temporary, index);
            let last = Place { index: Some(temporary), ..place }.into();
            self.gather_or_scatter(&Instruction { last, ..*instruction }, index);
            return self.copy(index, temporary);
        }
        let all_ones = if temporary.class() == Class::Mask { KXNORW } else { VPCMPEQD };
        let all_ones = Instruction::new(all_ones, temporary).first(temporary).length(Length::Y).result(temporary);
        self.encoder.encode(&instruction.mask.map_or(all_ones, |mask| self.program.copy(temporary, mask.into())));
        if let Some(result) = instruction.result {
            self.encoder.encode(&Instruction::new(VXORPS, result).first(result).result(result));
        }
        let merging = Instruction { input: instruction.input.or(instruction.result), ..*instruction };
        let masked = if temporary.class() == Class::Mask {
            merging.mask(Some(temporary))
        } else {
            merging.mask(None).first(temporary)
        };
        self.encoder.encode(&masked);
    }

    /// `mulx` takes one factor from `rdx`, so that register trades places with the factor's for the time being.
    fn multiply_high(&mut self, result: Register, a: Register, b: Register) {
        let traded = |register| match register {
            RDX => a,
            _ if register == a => RDX,
            _ => register,
        };
        let trade = Instruction::new(XCHG, a).input(RDX);
        let multiply = Instruction::new(MULX, traded(b)).first(traded(result)).result(traded(result));
        [trade, multiply, trade].iter().for_each(|instruction| self.encoder.encode(instruction));
    }

    /// Division works in `rax` and `rdx`, whose values wait in the red zone.
    fn divide(&mut self, opcode: Opcode, result: Register, a: Register, b: Register) {
        let [rax, rdx, divisor] = [-8, -16, -24].map(|offset| Place::new(Base::Frame, offset));
        [(rax, RAX), (rdx, RDX), (divisor, b)].into_iter().for_each(|(place, register)| self.store(place, register));
        self.copy(RAX, a);
        if opcode == IDIV {
            self.copy(RDX, RAX);
            self.encoder.encode(&Instruction::new(SAR, Operand::None).input(RDX).immediate(63));
        } else {
            self.encoder.encode(&Instruction::new(XOR, RDX).input(RDX));
        }
        self.encoder.encode(&Instruction::new(opcode, divisor));
        self.copy(result, RAX);
        for (place, register) in [(rax, RAX), (rdx, RDX)] {
            if register != result {
                self.copy(register, place);
            }
        }
    }

    fn copy(&mut self, to: Register, from: impl Into<Operand>) {
        let from = from.into();
        if from != to.into() {
            self.encoder.encode(&self.program.copy(to, from));
        }
    }

    fn store(&mut self, to: Place, from: Register) {
        self.encoder.encode(&self.program.store(to, from));
    }
}
