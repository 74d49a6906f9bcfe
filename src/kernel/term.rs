//! Kernel values with operators, so that a formula in the source reads like the formula.
//!
//! Each operator or method makes the instructions that it names and no others. Beside a term, an `f64` is a float
//! constant of the term's type, and an `i64` is a constant with those bits.

use std::cell::RefCell;
use std::{mem, ops};

use super::ir::{Binary, Condition, Conversion, Inst, Special, Target, Type, Unary, Unit, Value};
use super::{Builder, Values};

#[derive(Clone, Copy)]
pub struct Term<'a> {
    builder: &'a RefCell<Builder>,
    pub value: Value,
}

/// Builds `formula` of `operands`.
pub fn formula(b: &mut Builder, operands: &[Value], formula: impl for<'a> FnOnce(&[Term<'a>]) -> Term<'a>) -> Value {
    let builder = RefCell::new(mem::replace(b, Builder::blank(b.target, Unit::Scalar, 32)));
    let terms: smallvec::SmallVec<[Term; 3]> =
        operands.iter().map(|&value| Term { builder: &builder, value }).collect();
    let result = formula(&terms).value;
    drop(terms);
    *b = builder.into_inner();
    result
}

/// A term, or a number that takes the type of the term beside it.
pub trait Operand<'a>: Copy {
    fn beside(self, other: Term<'a>) -> Term<'a>;
}

impl<'a> Operand<'a> for Term<'a> {
    fn beside(self, _: Term<'a>) -> Term<'a> {
        self
    }
}

impl<'a> Operand<'a> for f64 {
    fn beside(self, other: Term<'a>) -> Term<'a> {
        debug_assert!(other.ty().is_float());
        other.build(|b| b.float(b.type_of(other.value), self))
    }
}

impl<'a> Operand<'a> for i64 {
    fn beside(self, other: Term<'a>) -> Term<'a> {
        other.constant_of(other.ty(), self)
    }
}

impl<'a> Term<'a> {
    /// Makes a term in the same function as this one.
    pub fn build(self, make: impl FnOnce(&mut Builder) -> Value) -> Self {
        self.with(make(&mut self.builder.borrow_mut()))
    }

    fn with(self, value: Value) -> Self {
        Self { value, ..self }
    }

    pub fn target(self) -> Target {
        self.builder.borrow().target
    }

    pub fn unit(self) -> Unit {
        self.builder.borrow().function().unit
    }

    pub fn lanes(self) -> usize {
        self.builder.borrow().lanes()
    }

    pub fn ty(self) -> Type {
        self.builder.borrow().type_of(self.value)
    }

    /// A constant of this term's type.
    pub fn like(self, number: impl Operand<'a>) -> Self {
        number.beside(self)
    }

    pub fn constant_of(self, ty: Type, bits: i64) -> Self {
        self.build(|b| b.constant(ty, bits as u64))
    }

    /// The bits of this term, if it is a constant.
    pub fn known_bits(self) -> Option<u64> {
        self.builder.borrow().function().constant(self.value)
    }

    /// The value of this float, if it is a constant.
    pub fn known_float(self) -> Option<f64> {
        self.builder.borrow().function().float_constant(self.value)
    }

    /// The term that this one was made from by `conversion`, unless that is inside a scope that has ended.
    pub fn converted_from(self, conversion: Conversion) -> Option<Self> {
        let b = self.builder.borrow();
        let &Inst::Convert(made_by, source) = b.function().inst(self.value) else { return None };
        (made_by == conversion && b.depth(source) <= b.depth(self.value)).then(|| self.with(source))
    }

    pub fn unary(self, op: Unary) -> Self {
        self.build(|b| b.unary(op, self.value))
    }

    pub fn binary(self, op: Binary, other: impl Operand<'a>) -> Self {
        let other = self.like(other);
        self.build(|b| b.binary(op, self.value, other.value))
    }

    /// An instruction whose result has this term's type.
    pub fn special(self, special: Special) -> Self {
        self.build(|b| b.pure(Inst::Special(special), b.type_of(self.value)))
    }

    pub fn convert(self, conversion: Conversion, to: Type) -> Self {
        self.build(|b| b.convert(conversion, self.value, to))
    }

    pub fn compare(self, condition: Condition, other: impl Operand<'a>) -> Self {
        let other = self.like(other);
        self.build(|b| b.compare(condition, self.value, other.value))
    }

    pub fn eq(self, other: impl Operand<'a>) -> Self {
        self.compare(Condition::Eq, other)
    }

    pub fn ne(self, other: impl Operand<'a>) -> Self {
        self.compare(Condition::Ne, other)
    }

    pub fn lt(self, other: impl Operand<'a>) -> Self {
        self.compare(Condition::Lt, other)
    }

    pub fn le(self, other: impl Operand<'a>) -> Self {
        self.compare(Condition::Le, other)
    }

    pub fn gt(self, other: impl Operand<'a>) -> Self {
        self.like(other).lt(self)
    }

    pub fn ge(self, other: impl Operand<'a>) -> Self {
        self.like(other).le(self)
    }

    /// This term, but `replacement` where the mask is set.
    pub fn unless(self, mask: Self, replacement: impl Operand<'a>) -> Self {
        mask.select(self.like(replacement), self)
    }

    /// Chooses by this mask.
    pub fn select(self, on_true: Self, on_false: impl Operand<'a>) -> Self {
        let on_false = on_true.like(on_false);
        self.build(|b| b.select(self.value, on_true.value, on_false.value))
    }

    pub fn abs(self) -> Self {
        self.unary(Unary::Abs)
    }

    pub fn shift_right_arithmetic(self, count: impl Operand<'a>) -> Self {
        self.binary(Binary::ShiftRightArithmetic, count)
    }

    /// The top bit of this term's type.
    pub fn sign_bit(self) -> i64 {
        -1 << (self.ty().bits() - 1)
    }

    /// The integer with the bits of this float.
    pub fn bits(self) -> Self {
        self.convert(Conversion::Bitcast, if self.ty().bits() == 32 { Type::I32 } else { Type::I64 })
    }

    /// The float with the bits of this integer.
    pub fn as_float(self) -> Self {
        self.convert(Conversion::Bitcast, if self.ty().bits() == 32 { Type::F32 } else { Type::F64 })
    }
}

/// Floats.
impl<'a> Term<'a> {
    /// Whichever of the two suits this float's type.
    pub fn by_width<T>(self, single: T, double: T) -> T {
        if self.ty() == Type::F32 { single } else { double }
    }

    /// How many bits of the significand are stored.
    pub fn mantissa_bits(self) -> i64 {
        self.by_width(23, 52)
    }

    pub fn least_normal(self) -> f64 {
        self.by_width(f32::MIN_POSITIVE.into(), f64::MIN_POSITIVE)
    }

    /// `self * factor + addend`, fused where the target has the instruction.
    pub fn mul_add(self, factor: impl Operand<'a>, addend: impl Operand<'a>) -> Self {
        let (factor, addend) = (self.like(factor), self.like(addend));
        self.build(|b| b.mul_add(self.value, factor.value, addend.value))
    }

    pub fn sqrt(self) -> Self {
        self.unary(Unary::Sqrt)
    }

    pub fn is_nan(self) -> Self {
        self.compare(Condition::Unordered, self)
    }

    /// The lesser of the two. A NaN stays, and a bound that is NaN is ignored.
    pub fn at_most(self, bound: impl Operand<'a>) -> Self {
        self.like(bound).binary(Binary::PseudoMin, self)
    }

    /// The greater of the two. A NaN stays, and a bound that is NaN is ignored.
    pub fn at_least(self, bound: impl Operand<'a>) -> Self {
        self.like(bound).binary(Binary::PseudoMax, self)
    }

    /// This float, negated where `other` has its sign bit set.
    pub fn times_sign_of(self, other: Self) -> Self {
        self ^ (other & other.sign_bit())
    }

    /// This float with only the top `count` bits of its significand.
    pub fn leading_bits(self, count: i64) -> Self {
        self & (-1 << (self.mantissa_bits() + 1 - count))
    }
}

/// Control flow.
impl Term<'_> {
    /// `usual`, or `rare()` if any lane of this mask is set. `rare` must agree with `usual` in the other lanes.
    pub fn rarely<const N: usize>(self, usual: [Self; N], rare: impl Fn() -> [Self; N]) -> [Self; N] {
        let any = self.convert(Conversion::Any, Type::Flag).value;
        self.structure(|b| {
            b.branch_rarely(any, |b, taken| self.inside(b, || values(if taken { rare() } else { usual })))
        })
    }

    /// `usual`, but `rare()` in the lanes of this mask, which is seldom set.
    pub fn select_rarely(self, rare: impl Fn() -> Self, usual: Self) -> Self {
        self.rarely([usual], || [self.select(rare(), usual)])[0]
    }

    /// Applies `step` to `state` in each lane for as long as `active` holds there.
    pub fn iterate<const N: usize>(
        state: [Self; N],
        active: impl FnOnce([Self; N]) -> Self,
        step: impl FnOnce([Self; N]) -> [Self; N],
    ) -> [Self; N] {
        let first = state[0];
        first.structure(|b| {
            b.repeat_until_break(&values(state), |b, carried| {
                first.inside(b, || {
                    let state: [Self; N] = std::array::from_fn(|i| first.with(carried[i]));
                    let active = active(state);
                    let any = active.convert(Conversion::Any, Type::Flag).value;
                    let exit = first.builder.borrow_mut().break_unless(any, carried);
                    let next = step(state);
                    (exit, (0..N).map(|i| active.select(next[i], state[i]).value).collect())
                })
            })
        })
    }

    /// Takes the builder out of its cell for a construct whose parts put it back by [`Term::inside`].
    fn structure<const N: usize>(self, construct: impl FnOnce(&mut Builder) -> Values) -> [Self; N] {
        let mut b = self.builder.replace(Builder::blank(self.target(), Unit::Scalar, 32));
        let results = construct(&mut b);
        self.builder.replace(b);
        std::array::from_fn(|i| self.with(results[i]))
    }

    fn inside<T>(self, b: &mut Builder, part: impl FnOnce() -> T) -> T {
        mem::swap(b, &mut self.builder.borrow_mut());
        let result = part();
        mem::swap(b, &mut self.builder.borrow_mut());
        result
    }
}

fn values<const N: usize>(terms: [Term; N]) -> Values {
    terms.iter().map(|term| term.value).collect()
}

macro_rules! operators {
    ($($trait:ident $method:ident $op:ident),*) => {$(
        impl<'a, O: Operand<'a>> ops::$trait<O> for Term<'a> {
            type Output = Self;

            fn $method(self, other: O) -> Self {
                self.binary(Binary::$op, other)
            }
        }
    )*};
}

operators!(
    Add add Add, Sub sub Subtract, Mul mul Multiply, Div div Divide, BitAnd bitand And, BitOr bitor Or,
    BitXor bitxor Xor, Shl shl ShiftLeft, Shr shr ShiftRightLogical
);

impl<'a> ops::Sub<Term<'a>> for f64 {
    type Output = Term<'a>;

    fn sub(self, other: Term<'a>) -> Term<'a> {
        other.like(self) - other
    }
}

impl<'a> ops::Div<Term<'a>> for f64 {
    type Output = Term<'a>;

    fn div(self, other: Term<'a>) -> Term<'a> {
        other.like(self) / other
    }
}

impl ops::Neg for Term<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        self.unary(Unary::Negate)
    }
}

impl ops::Not for Term<'_> {
    type Output = Self;

    fn not(self) -> Self {
        self.unary(Unary::Not)
    }
}
