//! The types that an array's elements can have.

use std::fmt;
use std::ops::RangeInclusive;

use half::{bf16, f16};
use num_complex::{Complex32, Complex64};
use serde::{Deserialize, Serialize};

/// The type of an array's elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum ElementType {
    /// A boolean, stored as one byte that is 0 or 1.
    Pred,
    /// `i8`, printed as `s8`.
    I8,
    /// `i16`, printed as `s16`.
    I16,
    /// `i32`, printed as `s32`.
    I32,
    /// `i64`, printed as `s64`.
    I64,
    /// `u8`.
    U8,
    /// `u16`.
    U16,
    /// `u32`.
    U32,
    /// `u64`.
    U64,
    /// IEEE 754's 16-bit float, [`half::f16`].
    F16,
    /// A 16-bit float with the range of `f32`, [`half::bf16`].
    BF16,
    /// `f32`.
    F32,
    /// `f64`.
    F64,
    /// A complex number made of two `f32`.
    C64,
    /// A complex number made of two `f64`.
    C128,
}

/// The families of element types that ops tell apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ElementKind {
    /// Booleans.
    Pred,
    /// Signed integers.
    Signed,
    /// Unsigned integers.
    Unsigned,
    /// Real floats.
    Float,
    /// Complex numbers.
    Complex,
}

impl ElementType {
    /// Every element type.
    pub const ALL: [Self; 15] = {
        use ElementType::*;
        [Pred, I8, I16, I32, I64, U8, U16, U32, U64, F16, BF16, F32, F64, C64, C128]
    };

    /// The size of one element in memory.
    pub const fn bytes(self) -> usize {
        match self {
            Self::Pred | Self::I8 | Self::U8 => 1,
            Self::I16 | Self::U16 | Self::F16 | Self::BF16 => 2,
            Self::I32 | Self::U32 | Self::F32 => 4,
            Self::I64 | Self::U64 | Self::F64 | Self::C64 => 8,
            Self::C128 => 16,
        }
    }

    /// The width of the value, which for a boolean is less than its size in memory.
    pub const fn bits(self) -> u32 {
        if matches!(self, Self::Pred) { 1 } else { self.bytes() as u32 * 8 }
    }

    /// The type's family.
    pub const fn kind(self) -> ElementKind {
        match self {
            Self::Pred => ElementKind::Pred,
            Self::I8 | Self::I16 | Self::I32 | Self::I64 => ElementKind::Signed,
            Self::U8 | Self::U16 | Self::U32 | Self::U64 => ElementKind::Unsigned,
            Self::F16 | Self::BF16 | Self::F32 | Self::F64 => ElementKind::Float,
            Self::C64 | Self::C128 => ElementKind::Complex,
        }
    }

    /// Whether this is a signed or unsigned integer. A boolean is not.
    pub const fn is_integer(self) -> bool {
        matches!(self.kind(), ElementKind::Signed | ElementKind::Unsigned)
    }

    /// Whether this is a real floating-point type.
    pub const fn is_float(self) -> bool {
        matches!(self.kind(), ElementKind::Float)
    }

    /// Whether this is a complex type.
    pub const fn is_complex(self) -> bool {
        matches!(self.kind(), ElementKind::Complex)
    }

    /// The type of a complex number's parts; any other type is its own.
    pub const fn real(self) -> Self {
        match self {
            Self::C64 => Self::F32,
            Self::C128 => Self::F64,
            other => other,
        }
    }

    /// The type in which long sums of this one are kept: `f32` for the half-precision floats, and otherwise itself.
    pub(crate) const fn accumulator(self) -> Self {
        if matches!(self, Self::F16 | Self::BF16) { Self::F32 } else { self }
    }

    /// The values of an integer type, or of a boolean as 0 and 1.
    pub(crate) fn integers(self) -> RangeInclusive<i128> {
        let least = if self.kind() == ElementKind::Signed { -1 << (self.bits() - 1) } else { 0 };
        least..=least + (1 << self.bits()) - 1
    }

    /// The type in which products of such factors are summed, for a result of type `result`. That is `result`
    /// itself, unless it is too narrow for the factors: then it is only the sum that is rounded.
    pub(crate) fn product_type(self, result: Self) -> Self {
        let (own, wanted) = (self.real(), result.real());
        let fits = wanted.is_float() && own.bits() <= wanted.bits() && (own, wanted) != (Self::BF16, Self::F16);
        if !own.is_float() || fits && (result.is_complex() || !self.is_complex()) {
            return result;
        }
        let is_double = own == Self::F64 || wanted == Self::F64;
        match (self.is_complex() || result.is_complex(), is_double) {
            (false, false) => Self::F32,
            (false, true) => Self::F64,
            (true, false) => Self::C64,
            (true, true) => Self::C128,
        }
    }

    /// The value of an integer or a boolean with these bits.
    pub(crate) fn integer(self, bits: u64) -> i128 {
        let unused = if self.kind() == ElementKind::Signed { i128::BITS - self.bits() } else { 0 };
        i128::from(bits) << unused >> unused
    }

    /// The type of a given family and width, if there is one. At 16 bits the float is `F16`.
    pub fn of(kind: ElementKind, bits: u32) -> Option<Self> {
        Self::ALL.into_iter().find(|element| element.kind() == kind && element.bits() == bits)
    }
}

impl fmt::Display for ElementType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Pred => "pred",
            Self::I8 => "s8",
            Self::I16 => "s16",
            Self::I32 => "s32",
            Self::I64 => "s64",
            Self::U8 => "u8",
            Self::U16 => "u16",
            Self::U32 => "u32",
            Self::U64 => "u64",
            Self::F16 => "f16",
            Self::BF16 => "bf16",
            Self::F32 => "f32",
            Self::F64 => "f64",
            Self::C64 => "c64",
            Self::C128 => "c128",
        })
    }
}

/// A Rust type that can be an array's element.
pub trait Element:
    bytemuck::NoUninit + bytemuck::CheckedBitPattern + fmt::Debug + Send + Sync + sealed::Sealed
{
    /// The element type that it stands for.
    const TYPE: ElementType;
}

mod sealed {
    pub trait Sealed {}
}

macro_rules! elements {
    ($($rust:ty => $element:ident),*) => {$(
        impl sealed::Sealed for $rust {}
        impl Element for $rust {
            const TYPE: ElementType = ElementType::$element;
        }
    )*};
}

elements!(
    bool => Pred, i8 => I8, i16 => I16, i32 => I32, i64 => I64, u8 => U8, u16 => U16, u32 => U32, u64 => U64,
    f16 => F16, bf16 => BF16, f32 => F32, f64 => F64, Complex32 => C64, Complex64 => C128
);
