//! The kernel IR: functions of basic blocks in SSA form, over indices and lanes.
//!
//! All data in one function has the same number of lanes, so code that builds it is written once for any width.
//! No instruction traps.

use cranelift_entity::{PrimaryMap, entity_impl};
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Value(u32);
entity_impl!(Value, "v");

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct BlockId(u32);
entity_impl!(BlockId, "block");

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct FunctionId(u32);
entity_impl!(FunctionId, "function");

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    /// One 64-bit integer or address, whatever the number of lanes.
    Index,
    /// One boolean, whatever the number of lanes.
    Flag,
    /// A boolean in each lane.
    Mask,
    I32,
    I64,
    F32,
    F64,
}

impl Type {
    pub fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::F64)
    }

    /// Whether the type has one value for the whole function, not one in each lane.
    pub fn is_uniform(self) -> bool {
        matches!(self, Self::Index | Self::Flag)
    }

    pub fn bits(self) -> u32 {
        match self {
            Self::Flag | Self::Mask => 1,
            Self::I32 | Self::F32 => 32,
            Self::Index | Self::I64 | Self::F64 => 64,
        }
    }

    /// Each of the type's bits set.
    pub fn all_ones(self) -> u64 {
        u64::MAX >> (64 - self.bits())
    }

    /// The signed integer that these low bits stand for.
    pub fn signed(self, bits: u64) -> i64 {
        (bits as i64) << (64 - self.bits()) >> (64 - self.bits())
    }
}

/// The registers that hold a function's data. It also picks the back end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unit {
    /// Cranelift, one lane.
    Scalar,
    /// Cranelift, 128 bits.
    Vector128,
    /// A leaf with AVX2, FMA, F16C and BMI2.
    Avx2,
    /// A leaf with AVX-512 F, VL, DQ, BW and CD.
    Avx512,
}

impl Unit {
    /// How many lanes a function has whose widest data has `bits` bits.
    pub fn lanes(self, bits: u32) -> usize {
        let register_bits = match self {
            Self::Scalar => bits,
            Self::Vector128 => 128,
            Self::Avx2 => 256,
            Self::Avx512 => 512,
        };
        (register_bits / bits) as usize
    }

    /// Whether its functions are leaves, which Cranelift does not compile.
    pub fn is_wide(self) -> bool {
        matches!(self, Self::Avx2 | Self::Avx512)
    }

    /// How many values a loop can carry beside its operands. Cranelift's multiply-add needs a copy of a factor.
    pub fn accumulators(self) -> usize {
        self.registers() * if self.is_wide() { 3 } else { 2 } / 4
    }

    pub fn registers(self) -> usize {
        if self == Self::Avx512 { 32 } else { 16 }
    }
}

/// What the processor offers to generated code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Target {
    /// The widest unit that kernels may use.
    pub vector: Unit,
    /// Whether [`Inst::Fma`] is an instruction. It may not be used otherwise.
    pub fma: bool,
    /// Whether [`Unary::Floor`] and its siblings are instructions.
    pub rounding: bool,
    /// Whether [`Unit::Avx512`] has [`Unary::PopulationCount`].
    pub population_count: bool,
}

impl Target {
    /// A processor that has only this unit and, if it is `modern`, fused multiply-add and rounding.
    pub fn new(vector: Unit, modern: bool) -> Self {
        Self { vector, fma: modern, rounding: modern, population_count: false }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Inst {
    /// A parameter of a block.
    Parameter,
    /// These bits, zero-extended, in every lane; 0 or 1 for a boolean. Constants stand in no block: a back end
    /// makes them where it needs them.
    Constant(u64),
    /// A constant with its own bits in each lane.
    Lanes(Box<[u64]>),
    Unary(Unary, Value),
    /// Both operands have the result's type.
    Binary(Binary, Value, Value),
    /// `a * b + c`, rounded once.
    Fma(Value, Value, Value),
    /// Gives a flag for indices, and a mask for data.
    Compare(Condition, Value, Value),
    /// The condition is a flag for indices and flags, and a mask for data and masks.
    Select(Value, Value, Value),
    Convert(Conversion, Value),
    /// Lane `i` of the result is lane `lanes[i]` of the two operands laid end to end. Not for masks.
    Shuffle(Value, Value, Box<[u8]>),
    Special(Special),
    /// An integer op on each part of `bits` bits, 8 or 16, of `I32` lanes: a sum, a difference, a minimum, a maximum,
    /// or a product of 16 bits. Only vector units have it.
    Packed {
        op: Binary,
        bits: u8,
        operands: [Value; 2],
    },
    /// An integer lane as an index, sign-extended.
    Extract(Value, u8),
    /// Only the scalar unit has it.
    Confine(Value, Bounds),
    /// Integer data with one lane replaced by the low bits of an index.
    Insert(Value, u8, Value),
    /// Lanes that are not read are zero. An index is read with [`Access::Uniform`].
    Load(Memory),
    Store(Memory, Value),
    /// Asks for the cache line at an address, which need not be mapped. Only a leaf has it.
    Prefetch(Memory),
    /// The address of this many bytes of the function's frame, aligned to 16. Each such instruction has its own.
    Stack(u32),
    /// The address of constant words.
    Table(&'static [u32]),
    FunctionAddress(FunctionId),
    /// Calls with the platform's C convention. All arguments are indices, and so is the result.
    Call(Callee, Box<[Value]>),
}

/// How an index that is seldom outside `0..=high` is brought there. That takes a branch, so what uses the index need not
/// wait for the test.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Bounds {
    /// First, this is added to a negative index.
    pub wrap: u32,
    pub high: u32,
    /// Whether one that is still negative becomes `high`, and not 0.
    pub negative_is_high: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unary {
    /// Floats and integers.
    Negate,
    /// Floats and signed integers.
    Abs,
    /// Integers and booleans.
    Not,
    Sqrt,
    Floor,
    Ceil,
    Truncate,
    RoundNearestEven,
    PopulationCount,
    CountLeadingZeros,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Binary {
    Add,
    Subtract,
    Multiply,
    /// The high half of the full product of unsigned integers.
    MultiplyHighUnsigned,
    /// Floats, or signed integers. An integer divisor is never 0, nor -1 under the least integer.
    Divide,
    /// The divisor is never 0.
    DivideUnsigned,
    /// Signed integers, or floats by IEEE 754's `minimum`: a NaN on either side wins, and -0 is below +0.
    Min,
    Max,
    MinUnsigned,
    MaxUnsigned,
    /// Floats: `if a < b { a } else { b }`, which is one instruction.
    PseudoMin,
    /// Floats: `if a > b { a } else { b }`.
    PseudoMax,
    /// Any type: floats by their bits.
    And,
    Or,
    Xor,
    /// A lane whose count is not below the width holds an unspecified value.
    ShiftLeft,
    ShiftRightLogical,
    ShiftRightArithmetic,
    /// The count is a constant.
    RotateLeft,
}

/// Float instructions that only [`Unit::Avx512`] has, unless stated. They have no expansion: what stands in for one
/// is much shorter when it knows the range of the operands, so `maths` chooses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Special {
    /// [`Inst::Shuffle`] by the low bits of integer lanes of the same width. AVX2 has it for eight lanes of one table.
    Permute { low: Value, high: Value, indices: Value },
    /// The first operand times 2 to the second, which is a whole number; rounded once.
    Scale(Value, Value),
    /// `floor(log2 |x|)`.
    Exponent(Value),
    /// `x` over the power of two that brings it into `[0.75, 1.5)`; 1 for zero and infinity; NaN below zero.
    Significand(Value),
    /// `1 / sqrt(x)` to 14 bits.
    RsqrtEstimate(Value),
}

/// On floats only `Ne` and `Unordered` hold for a NaN. On integers the plain orders are signed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Condition {
    Eq,
    Ne,
    Lt,
    Le,
    LtUnsigned,
    LeUnsigned,
    Unordered,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Conversion {
    /// Between the integer and the float of one width.
    Bitcast,
    /// `I32` to `I64`.
    SignExtend,
    ZeroExtend,
    /// `I64` to `I32`, keeping the low bits.
    Narrow,
    /// `F32` to `F64`, or back, to nearest even.
    Float,
    /// Either integer type to either float type, rounded once to nearest even.
    SignedToFloat,
    UnsignedToFloat,
    /// Either float type to either integer type, toward zero. A lane out of range holds an unspecified value.
    FloatToSigned,
    /// The `f16` in the low bits of an `I32`, whose other bits are zero, to `F32`.
    FromHalf,
    /// The reverse of `FromHalf`, to nearest even.
    ToHalf,
    /// An index to every lane of an integer type, keeping the low bits; or a flag to every lane of a mask.
    Splat,
    /// A mask to a flag: whether any lane is set.
    Any,
    /// A mask to an index whose bit `i` is lane `i`.
    MaskBits,
}

/// Where a load or a store goes. Nothing need be aligned beyond one element.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Memory {
    pub address: Address,
    pub width: Width,
    pub access: Access,
}

/// `base + index * scale + offset`, in bytes. The scale is 1, 2, 4 or 8.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Address {
    pub base: Value,
    pub index: Option<(Value, u8)>,
    pub offset: i32,
}

impl Address {
    pub fn new(base: Value, offset: i32) -> Self {
        Self { base, index: None, offset }
    }
}

/// The size of one element in memory. The 8- and 16-bit ones are extended to an `I32` or an index when loaded,
/// and cut when stored. An index loaded from 32 bits is zero-extended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Width {
    I8,
    U8,
    I16,
    U16,
    Bits32,
    Bits64,
}

impl Width {
    pub fn bytes(self) -> usize {
        match self {
            Self::I8 | Self::U8 => 1,
            Self::I16 | Self::U16 => 2,
            Self::Bits32 => 4,
            Self::Bits64 => 8,
        }
    }
}

/// Which element each lane uses. The memory of a lane that is not active is never touched, and may be unmapped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Access {
    /// One element: loaded into every lane, or stored from the first.
    Uniform,
    /// Lane `i` uses element `i` where the mask is set. The mask is often a constant.
    Contiguous { mask: Value },
    /// Lane `i` uses the element `offsets[i] * scale` bytes on, where the mask is set. Offsets are a signed `I32` or
    /// `I64`, and the scale is as in an [`Address`]. Stores go in lane order.
    Indexed { offsets: Value, scale: u8, mask: Value },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Callee {
    Function(FunctionId),
    Pointer(Value),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Terminator {
    Jump(BlockId, SmallVec<[Value; 4]>),
    /// Goes to the first block if the flag is set. Both have this block as their only predecessor, and no parameters.
    Branch(Value, BlockId, BlockId),
    /// Returns an index.
    Return(Value),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Block {
    pub parameters: Vec<Value>,
    pub insts: Vec<Value>,
    pub terminator: Terminator,
    /// Whether the block rarely runs.
    pub cold: bool,
}

/// A function of up to six indices that returns an index, with the platform's C convention.
///
/// A function on a vector unit is a leaf: it has no [`Inst::Call`] and no [`Inst::FunctionAddress`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Function {
    pub unit: Unit,
    /// Either a register's worth of 32-bit lanes, and then there is no 64-bit data; or a register's worth of 64-bit
    /// lanes, and then 32-bit data fills the low half of a register.
    pub lanes: usize,
    /// Every instruction is its own value. A store has one too, which nothing uses.
    pub values: PrimaryMap<Value, (Inst, Type)>,
    /// The entry comes first, and each block comes after those that dominate it.
    pub blocks: PrimaryMap<BlockId, Block>,
}

impl Function {
    pub fn inst(&self, value: Value) -> &Inst {
        &self.values[value].0
    }

    pub fn type_of(&self, value: Value) -> Type {
        self.values[value].1
    }

    /// The first and the last block of each loop.
    pub fn loops(&self) -> impl Iterator<Item = (BlockId, BlockId)> {
        self.blocks.iter().filter_map(|(id, block)| match block.terminator {
            Terminator::Jump(head, _) if head <= id => Some((head, id)),
            _ => None,
        })
    }

    /// The bits of a constant that is the same in every lane.
    pub fn constant(&self, value: Value) -> Option<u64> {
        if let Inst::Constant(bits) = self.inst(value) { Some(*bits) } else { None }
    }

    /// The value of a float constant that is the same in every lane.
    pub fn float_constant(&self, value: Value) -> Option<f64> {
        let bits = self.constant(value)?;
        Some(if self.type_of(value) == Type::F32 { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits) })
    }

    /// The lanes that a constant mask sets, lane `i` as bit `i`.
    pub fn constant_mask(&self, mask: Value) -> Option<u32> {
        match self.inst(mask) {
            Inst::Constant(set) => Some(*set as u32 * ((1 << self.lanes) - 1)),
            Inst::Lanes(lanes) => Some(lanes.iter().rev().fold(0, |bits, &set| bits << 1 | set as u32)),
            _ => None,
        }
    }

    /// How many lanes a mask sets, if it is a constant that sets some first lanes and no others.
    pub fn prefix(&self, mask: Value) -> Option<usize> {
        let lanes = self.constant_mask(mask)?;
        (lanes != 0 && lanes & (lanes + 1) == 0).then_some(lanes.count_ones() as usize)
    }
}

impl Inst {
    /// Calls `visit` on each operand.
    pub fn operands(&self, mut visit: impl FnMut(Value)) {
        match *self {
            Self::Parameter
            | Self::Constant(_)
            | Self::Lanes(_)
            | Self::Stack(_)
            | Self::Table(_)
            | Self::FunctionAddress(_) => {}
            Self::Unary(_, a) | Self::Convert(_, a) | Self::Extract(a, _) | Self::Confine(a, _) => visit(a),
            Self::Binary(_, a, b) | Self::Compare(_, a, b) | Self::Shuffle(a, b, _) | Self::Insert(a, _, b) => {
                [a, b].into_iter().for_each(visit);
            }
            Self::Packed { operands, .. } => operands.into_iter().for_each(visit),
            Self::Fma(a, b, c) | Self::Select(a, b, c) => [a, b, c].into_iter().for_each(visit),
            Self::Special(Special::Permute { low, high, indices }) => [low, high, indices].into_iter().for_each(visit),
            Self::Special(Special::Scale(a, b)) => [a, b].into_iter().for_each(visit),
            Self::Special(Special::Exponent(a) | Special::Significand(a) | Special::RsqrtEstimate(a)) => visit(a),
            Self::Load(memory) | Self::Prefetch(memory) => memory.operands(visit),
            Self::Store(memory, value) => {
                visit(value);
                memory.operands(visit);
            }
            Self::Call(callee, ref arguments) => {
                if let Callee::Pointer(pointer) = callee {
                    visit(pointer);
                }
                arguments.iter().copied().for_each(visit);
            }
        }
    }
}

impl Memory {
    /// The address, or other index, that lies `offset` bytes after `base`.
    pub fn word(base: Value, offset: usize) -> Self {
        Self { address: Address::new(base, offset as i32), width: Width::Bits64, access: Access::Uniform }
    }

    fn operands(&self, mut visit: impl FnMut(Value)) {
        visit(self.address.base);
        self.address.index.into_iter().for_each(|(index, _)| visit(index));
        match self.access {
            Access::Uniform => {}
            Access::Contiguous { mask } => visit(mask),
            Access::Indexed { offsets, mask, .. } => [offsets, mask].into_iter().for_each(visit),
        }
    }
}

impl Terminator {
    pub fn operands(&self) -> &[Value] {
        match self {
            Self::Jump(_, arguments) => arguments,
            Self::Branch(value, ..) | Self::Return(value) => std::slice::from_ref(value),
        }
    }
}
