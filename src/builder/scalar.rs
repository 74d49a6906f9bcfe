//! Plain Rust scalars as operands, which take the element type of the value that they meet.

use half::{bf16, f16};
use num_complex::{Complex32, Complex64};

use super::value::array_of;
use super::{ComputationBuilder, Value};
use crate::error::{Error, Result};
use crate::tensor::{ArrayShape, Element, ElementKind, ElementType, Shape, Tensor};

/// A [`Value`], or a plain `bool`, integer, float or complex number.
///
/// A plain scalar takes the element type of the op's other operands, and keeps its own if they are plain too.
/// It is rounded to fit a float type. It is an error if an integer type cannot hold it exactly.
pub trait Operand<'b>: Copy + Into<Input<'b>> {}

impl<'b> Operand<'b> for Value<'b> {}

#[derive(Clone, Copy)]
pub enum Input<'b> {
    Value(Value<'b>),
    Plain { number: Number, own_type: ElementType },
}

#[derive(Clone, Copy)]
pub enum Number {
    Boolean(bool),
    Integer(i128),
    Float(f64),
    Complex(Complex64),
}

impl<'b> From<Value<'b>> for Input<'b> {
    fn from(value: Value<'b>) -> Self {
        Self::Value(value)
    }
}

macro_rules! plain {
    ($($($rust:ty),+ => |$scalar:ident| ($number:expr, $own_type:expr);)*) => {$($(
        impl Operand<'_> for $rust {}

        impl From<$rust> for Input<'_> {
            fn from($scalar: $rust) -> Self {
                Self::Plain { number: $number, own_type: $own_type }
            }
        }
    )+)*};
}

plain! {
    bool => |scalar| (Number::Boolean(scalar), ElementType::Pred);
    i8, i16, i32, i64, u8, u16, u32, u64 => |scalar| (Number::Integer(scalar.into()), type_of(scalar));
    usize => |scalar| (Number::Integer(scalar as i128), ElementType::U64);
    f16, bf16, f32 => |scalar| (Number::Float(scalar.into()), type_of(scalar));
    f64 => |scalar| (Number::Float(scalar), ElementType::F64);
    Complex32 => |scalar| (Number::Complex(Complex64::new(scalar.re.into(), scalar.im.into())), ElementType::C64);
    Complex64 => |scalar| (Number::Complex(scalar), ElementType::C128);
}

fn type_of<T: Element>(_: T) -> ElementType {
    T::TYPE
}

impl Number {
    /// The number as a scalar of `element`, or of a type that the `convert` op will round to it just once.
    fn towards(self, element: ElementType) -> Option<Tensor> {
        match (self, element.kind()) {
            (Self::Boolean(value), ElementKind::Pred) => Some(value.into()),
            (Self::Integer(value), ElementKind::Signed | ElementKind::Unsigned) => {
                let bytes = &value.to_le_bytes()[..element.bytes()];
                Tensor::from_bytes(ArrayShape::scalar(element), bytes)
                    .ok()
                    .filter(|_| element.integers().contains(&value))
            }
            (Self::Float(value), ElementKind::Signed | ElementKind::Unsigned) if value.fract() == 0.0 => {
                Self::Integer(value as i128).towards(element)
            }
            (Self::Integer(value), ElementKind::Float | ElementKind::Complex) => Some(match element {
                ElementType::F32 => (value as f32).into(),
                ElementType::F64 => (value as f64).into(),
                _ => i64::try_from(value).map_or((value as u64).into(), Tensor::from),
            }),
            (Self::Float(value), ElementKind::Float | ElementKind::Complex) => {
                Some(if element == ElementType::F32 { (value as f32).into() } else { value.into() })
            }
            (Self::Complex(value), ElementKind::Complex) => Some(value.into()),
            _ => None,
        }
    }
}

impl std::fmt::Display for Number {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Boolean(value) => write!(f, "{value}"),
            Self::Integer(value) => write!(f, "{value}"),
            Self::Float(value) => write!(f, "{value:?}"),
            Self::Complex(value) => write!(f, "{value}"),
        }
    }
}

impl ComputationBuilder {
    /// An array of `shape` with `fill` in every place. It takes no memory.
    #[track_caller]
    pub fn full<'b>(&'b self, shape: impl Into<Shape>, fill: impl Operand<'b>) -> Value<'b> {
        self.record(|| {
            let shape = array_of(&shape.into(), "full")?;
            Ok(self.scalar_of("full", fill, shape.element)?.broadcast(shape.dimensions))
        })
    }

    /// An operand that must be one `element`.
    pub(super) fn scalar_of<'b>(
        &'b self,
        op: &str,
        operand: impl Operand<'b>,
        element: ElementType,
    ) -> Result<Value<'b>> {
        let value = self.typed(op, operand.into(), element)?;
        let (shape, wanted) = (value.array(op)?, ArrayShape::scalar(element));
        if shape != wanted {
            return Err(Error::invalid_program(format!("{op}: expected {wanted}, not {shape}")));
        }
        Ok(value)
    }

    /// The operands of an op that takes one element type, with each plain scalar made a constant of that type.
    pub(super) fn alike<'b, const N: usize>(&'b self, op: &str, inputs: [Input<'b>; N]) -> Result<[Value<'b>; N]> {
        let decisive = inputs.iter().find(|input| matches!(input, Input::Value(_))).unwrap_or(&inputs[0]);
        let element = match decisive {
            Input::Value(value) => value.array(op)?.element,
            Input::Plain { own_type, .. } => *own_type,
        };
        let mut values = [self.nothing(); N];
        for (value, input) in values.iter_mut().zip(inputs) {
            *value = self.typed(op, input, element)?;
        }
        Ok(values)
    }

    fn typed<'b>(&'b self, op: &str, input: Input<'b>, element: ElementType) -> Result<Value<'b>> {
        match input {
            // Going through the leaves refuses another builder's value before any op is added to that builder.
            Input::Value(value) => self.leaves(&[value]).map(|_| value),
            Input::Plain { number, .. } => match number.towards(element) {
                Some(scalar) => Ok(self.constant(scalar).convert(element)),
                None => Err(Error::invalid_program(format!("{op}: {number} is not a value of type {element}"))),
            },
        }
    }
}
