//! Short names for making pure instructions.

use super::Builder;
use super::ir::{Binary, Condition, Conversion, Inst, Memory, Type, Unary, Value};

impl Builder {
    /// A constant from the low bits of `bits`.
    pub fn constant(&mut self, ty: Type, bits: u64) -> Value {
        self.pure(Inst::Constant(bits & ty.all_ones()), ty)
    }

    pub fn index(&mut self, value: i64) -> Value {
        self.constant(Type::Index, value as u64)
    }

    pub fn float(&mut self, ty: Type, value: f64) -> Value {
        self.constant(ty, if ty == Type::F32 { (value as f32).to_bits().into() } else { value.to_bits() })
    }

    /// A constant whose lane `i` holds the low bits of `bits(i)`.
    pub fn lane_constants(&mut self, ty: Type, bits: impl Fn(usize) -> u64) -> Value {
        let lanes: Box<[u64]> = (0..self.lanes()).map(|lane| bits(lane) & ty.all_ones()).collect();
        if lanes.iter().all(|&lane| lane == lanes[0]) {
            return self.constant(ty, lanes[0]);
        }
        self.pure(Inst::Lanes(lanes), ty)
    }

    /// The mask of the first `count` lanes.
    pub fn first_lanes(&mut self, count: usize) -> Value {
        if count >= self.lanes() {
            return self.constant(Type::Mask, 1);
        }
        self.lane_constants(Type::Mask, |lane| u64::from(lane < count))
    }

    /// Loads an address that does not change while the function runs.
    pub fn pointer(&mut self, base: Value, offset: usize) -> Value {
        self.pure(Inst::Load(Memory::word(base, offset)), Type::Index)
    }

    pub fn unary(&mut self, op: Unary, a: Value) -> Value {
        self.pure(Inst::Unary(op, a), self.type_of(a))
    }

    pub fn binary(&mut self, op: Binary, a: Value, b: Value) -> Value {
        debug_assert_eq!(self.type_of(a), self.type_of(b), "{op:?}");
        self.pure(Inst::Binary(op, a, b), self.type_of(a))
    }

    /// [`Builder::binary`] with an integer constant on the right.
    pub fn binary_with(&mut self, op: Binary, a: Value, constant: i64) -> Value {
        let b = self.constant(self.type_of(a), constant as u64);
        self.binary(op, a, b)
    }

    pub fn add(&mut self, a: Value, b: Value) -> Value {
        self.binary(Binary::Add, a, b)
    }

    pub fn sub(&mut self, a: Value, b: Value) -> Value {
        self.binary(Binary::Subtract, a, b)
    }

    pub fn mul(&mut self, a: Value, b: Value) -> Value {
        self.binary(Binary::Multiply, a, b)
    }

    pub fn and(&mut self, a: Value, b: Value) -> Value {
        self.binary(Binary::And, a, b)
    }

    pub fn or(&mut self, a: Value, b: Value) -> Value {
        self.binary(Binary::Or, a, b)
    }

    /// `a * b + c`, fused where the target has the instruction.
    pub fn mul_add(&mut self, a: Value, b: Value, c: Value) -> Value {
        let ty = self.type_of(a);
        if self.target.fma && ty.is_float() {
            return self.pure(Inst::Fma(a, b, c), ty);
        }
        let product = self.mul(a, b);
        self.add(product, c)
    }

    pub fn compare(&mut self, condition: Condition, a: Value, b: Value) -> Value {
        debug_assert_eq!(self.type_of(a), self.type_of(b), "{condition:?}");
        let ty = if self.type_of(a).is_uniform() { Type::Flag } else { Type::Mask };
        self.pure(Inst::Compare(condition, a, b), ty)
    }

    pub fn lt(&mut self, a: Value, b: Value) -> Value {
        self.compare(Condition::Lt, a, b)
    }

    pub fn select(&mut self, condition: Value, on_true: Value, on_false: Value) -> Value {
        debug_assert_eq!(self.type_of(on_true), self.type_of(on_false));
        debug_assert_eq!(self.type_of(condition).is_uniform(), self.type_of(on_true).is_uniform());
        self.pure(Inst::Select(condition, on_true, on_false), self.type_of(on_true))
    }

    pub fn convert(&mut self, conversion: Conversion, a: Value, to: Type) -> Value {
        self.pure(Inst::Convert(conversion, a), to)
    }

    /// Lane `i` of the result is lane `source(i)` of `a` and `b` laid end to end.
    pub fn shuffle(&mut self, a: Value, b: Value, source: impl Fn(usize) -> usize) -> Value {
        let lanes = (0..self.lanes()).map(|lane| source(lane) as u8).collect();
        self.pure(Inst::Shuffle(a, b, lanes), self.type_of(a))
    }
}
