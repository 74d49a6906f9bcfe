//! x86-64 instructions as data: on virtual registers after selection, and on real ones after allocation.

use std::num::NonZeroU32;

use smallvec::SmallVec;

use super::opcodes::*;

pub struct Program {
    /// The length of the unit's registers.
    pub length: Length,
    /// In the order of the kernel builder's structured code. The blocks of a loop are consecutive, and the last of them
    /// jumps to the first. So are those of each arm of a branch, and the last of them jumps past both.
    pub blocks: Vec<Block>,
    /// The number of virtual registers.
    pub registers: usize,
    /// Virtual registers that no instruction defines: the allocator makes them where they are needed.
    pub constants: Vec<(Register, Constant)>,
    pub frame_bytes: usize,
}

pub struct Block {
    pub parameters: Vec<Register>,
    pub instructions: Vec<Instruction>,
    pub exit: Exit,
    pub cold: bool,
}

pub enum Exit {
    Jump(usize, Vec<Register>),
    /// Goes to the first block if the test holds of the flags that the last instruction left.
    Branch(Test, usize, usize),
    Return(Register),
}

impl Exit {
    /// The start of the loop that ends here, with the exit of block `id`, if one does.
    pub fn loop_head(&self, id: usize) -> Option<usize> {
        match *self {
            Self::Jump(head, _) if head <= id => Some(head),
            _ => None,
        }
    }

    pub fn reads(&self) -> &[Register] {
        match self {
            Self::Jump(_, arguments) => arguments,
            Self::Branch(..) => &[],
            Self::Return(result) => std::slice::from_ref(result),
        }
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Constant {
    /// A general register or a mask register.
    Integer(i64),
    /// Bytes that repeat to fill a vector.
    Repeat(SmallVec<[u8; 8]>),
    /// Words that are only ever addressed.
    Table(&'static [u32]),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    General,
    Vector,
    Mask,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Register(NonZeroU32);

pub const RAX: Register = Register::new(Class::General, 0);
pub const RDX: Register = Register::new(Class::General, 2);
pub const RSP: Register = Register::new(Class::General, 4);
/// The numbers of the general registers that hold arguments.
pub const ARGUMENTS: [usize; 6] = [7, 6, 2, 1, 8, 9];
/// The general registers that a function must preserve, as a set of bits.
pub const PRESERVED: u32 = 0xf028;

impl Register {
    pub const fn new(class: Class, number: usize) -> Self {
        Self(NonZeroU32::MIN.saturating_add((number as u32) << 2 | class as u32))
    }

    pub fn class(self) -> Class {
        match self.0.get() & 3 {
            1 => Class::General,
            2 => Class::Vector,
            _ => Class::Mask,
        }
    }

    pub fn number(self) -> usize {
        self.0.get() as usize >> 2
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Length {
    X,
    Y,
    Z,
}

impl Length {
    pub fn of(bytes: usize) -> Self {
        match bytes {
            ..=16 => Self::X,
            17..=32 => Self::Y,
            _ => Self::Z,
        }
    }

    pub fn bytes(self) -> usize {
        16 << self as usize
    }
}

/// A condition code. Its lowest bit negates it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Test(pub u8);

impl Test {
    pub const BELOW: Self = Self(2);
    pub const EQUAL: Self = Self(4);
    pub const NOT_EQUAL: Self = Self(5);
    pub const BELOW_OR_EQUAL: Self = Self(6);
    pub const ABOVE: Self = Self(7);
    pub const LESS: Self = Self(12);
    pub const LESS_OR_EQUAL: Self = Self(14);
    pub const GREATER: Self = Self(15);

    pub fn negated(self) -> Self {
        Self(self.0 ^ 1)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Base {
    Register(Register),
    /// The stack pointer, which is a multiple of 64 where there is a frame.
    Frame,
    /// An entry of [`Program::constants`].
    Pool(u32),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Place {
    pub base: Base,
    pub index: Option<Register>,
    pub scale: u8,
    pub offset: i32,
    /// Whether one element is read into every lane.
    pub broadcast: bool,
}

impl Place {
    pub fn new(base: Base, offset: i32) -> Self {
        Self { base, index: None, scale: 1, offset, broadcast: false }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operand {
    None,
    Register(Register),
    Memory(Place),
}

impl From<Register> for Operand {
    fn from(register: Register) -> Self {
        Self::Register(register)
    }
}

impl From<Place> for Operand {
    fn from(place: Place) -> Self {
        Self::Memory(place)
    }
}

/// In assembly order the operands are `result` or `input`, `first`, `last` and `immediate`. A store has them reversed.
#[derive(Clone, Copy)]
pub struct Instruction {
    pub opcode: Opcode,
    pub length: Length,
    pub result: Option<Register>,
    /// What is read in the position of the result, which then takes over its register.
    pub input: Option<Register>,
    pub first: Option<Register>,
    pub last: Operand,
    /// The lanes that are written. The others are those of `input`, or zero if there is none.
    pub mask: Option<Register>,
    /// The copy of the mask that a gather or a scatter uses up. It and the result share no register with an operand.
    pub temporary: Option<Register>,
    /// The [`Test`] of a conditional instruction.
    pub immediate: i32,
}

impl Instruction {
    /// An instruction on general or mask registers, or on 128 bits, whose only operand so far is `last`.
    pub fn new(opcode: Opcode, last: impl Into<Operand>) -> Self {
        let (length, last) = (Length::X, last.into());
        Self { opcode, length, result: None, input: None, first: None, last, mask: None, temporary: None, immediate: 0 }
    }

    pub fn length(self, length: Length) -> Self {
        Self { length, ..self }
    }

    pub fn result(self, result: Register) -> Self {
        Self { result: Some(result), ..self }
    }

    pub fn input(self, input: Register) -> Self {
        Self { input: Some(input), ..self }
    }

    pub fn first(self, first: Register) -> Self {
        Self { first: Some(first), ..self }
    }

    pub fn mask(self, mask: Option<Register>) -> Self {
        Self { mask, ..self }
    }

    pub fn immediate(self, immediate: i32) -> Self {
        Self { immediate, ..self }
    }

    /// Calls `visit` on each register that is read, `last` or its address at the end.
    pub fn reads(&mut self, mut visit: impl FnMut(&mut Register)) {
        [&mut self.input, &mut self.first, &mut self.mask].into_iter().flatten().for_each(&mut visit);
        match &mut self.last {
            Operand::None => {}
            Operand::Register(register) => visit(register),
            Operand::Memory(place) => {
                if let Base::Register(base) = &mut place.base {
                    visit(base);
                }
                place.index.iter_mut().for_each(visit);
            }
        }
    }
}

impl Program {
    /// Adds bytes to the frame, and gives their offset. It means nothing if the frame ends up too large to emit.
    pub fn grow_frame(&mut self, bytes: usize, alignment: usize) -> i32 {
        let offset = self.frame_bytes.next_multiple_of(alignment);
        self.frame_bytes = offset + bytes;
        offset as i32
    }
}

/// Moves of whole registers, none of which changes the flags.
impl Program {
    pub fn copy(&self, to: Register, from: Operand) -> Instruction {
        let opcode = match to.class() {
            Class::General => MOV,
            Class::Vector => VMOVUPS,
            Class::Mask => KMOVW,
        };
        Instruction::new(opcode, from).length(self.length).result(to)
    }

    pub fn store(&self, to: Place, from: Register) -> Instruction {
        let opcode = match from.class() {
            Class::General => MOV_STORE,
            Class::Vector => VMOVUPS_STORE,
            Class::Mask => KMOVW_STORE,
        };
        Instruction::new(opcode, to).length(self.length).input(from)
    }

    pub fn load_constant(&self, to: Register, constant: u32) -> Instruction {
        let place = Place::new(Base::Pool(constant), 0);
        let instruction = match &self.constants[constant as usize].1 {
            &Constant::Integer(value) if to.class() == Class::General && i32::try_from(value).is_ok() => {
                let opcode = if value < 0 { MOV_IMMEDIATE } else { MOV32_IMMEDIATE };
                Instruction::new(opcode, Operand::None).immediate(value as i32)
            }
            Constant::Repeat(bytes) if bytes.iter().all(|&byte| byte == 0) => Instruction::new(VXORPS, to).first(to),
            Constant::Repeat(bytes) if bytes.len() <= 8 => {
                let opcode = if bytes.len() == 4 { VBROADCASTSS } else { VBROADCASTSD };
                Instruction::new(opcode, place).length(self.length)
            }
            _ => self.copy(to, place.into()),
        };
        instruction.result(to)
    }

    /// A constant as the last operand of an instruction that may read memory.
    pub fn constant_operand(&self, opcode: Opcode, constant: u32) -> Place {
        let is_element = |bytes: &[u8]| bytes.len() == opcode.broadcast_bytes();
        let broadcast = self.length == Length::Z
            && matches!(&self.constants[constant as usize].1, Constant::Repeat(bytes) if is_element(bytes));
        Place { broadcast, ..Place::new(Base::Pool(constant), 0) }
    }
}
