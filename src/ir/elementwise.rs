//! Ops whose result at each index depends only on their operands at that index.

use crate::tensor::ElementType;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Elementwise {
    Unary(UnaryOp),
    Binary(BinaryOp),
    /// With `total_order`, floats compare as IEEE 754's totalOrder does: `-NaN < -inf < -0 < +0 < inf < NaN`.
    Compare {
        direction: Direction,
        total_order: bool,
    },
    /// Operands: the predicate, the value if true, the value if false.
    Select,
    /// Operands: the lower bound, the value, the upper bound.
    Clamp,
    Convert(ElementType),
    /// `bitcast_convert` between real types of one width.
    Bitcast(ElementType),
    ReducePrecision {
        exponent_bits: u32,
        mantissa_bits: u32,
    },
}

impl Elementwise {
    pub fn name(self) -> &'static str {
        match self {
            Self::Unary(op) => op.name(),
            Self::Binary(op) => op.name(),
            Self::Compare { .. } => "compare",
            Self::Select => "select",
            Self::Clamp => "clamp",
            Self::Convert(_) => "convert",
            Self::Bitcast(_) => "bitcast_convert",
            Self::ReducePrecision { .. } => "reduce_precision",
        }
    }
}

/// Declares an enum whose variants have names in StableHLO or CHLO.
macro_rules! named {
    ($(#[$doc:meta])* $enum:ident { $($variant:ident = $name:literal),* $(,)? }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum $enum {
            $(#[doc = concat!("`", $name, "`.")] $variant),*
        }

        impl $enum {
            /// Every variant.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// The name in StableHLO or CHLO.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name),*
                }
            }

            pub(crate) fn from_name(name: &str) -> Option<Self> {
                match name {
                    $($name => Some(Self::$variant),)*
                    _ => None,
                }
            }
        }
    };
}

named! {
    /// An element-wise op of one operand.
    #[non_exhaustive]
    UnaryOp {
        Abs = "abs",
        Negate = "negate",
        Sign = "sign",
        Not = "not",
        PopulationCount = "popcnt",
        CountLeadingZeros = "count_leading_zeros",
        Floor = "floor",
        Ceil = "ceil",
        RoundNearestEven = "round_nearest_even",
        RoundNearestAway = "round_nearest_afz",
        IsFinite = "is_finite",
        Real = "real",
        Imag = "imag",
        Sqrt = "sqrt",
        Rsqrt = "rsqrt",
        Cbrt = "cbrt",
        Exp = "exponential",
        Expm1 = "exponential_minus_one",
        Log = "log",
        Log1p = "log_plus_one",
        Logistic = "logistic",
        Sin = "sine",
        Cos = "cosine",
        Tan = "tan",
        Tanh = "tanh",
        Asin = "asin",
        Acos = "acos",
        Atan = "atan",
        Sinh = "sinh",
        Cosh = "cosh",
        Asinh = "asinh",
        Acosh = "acosh",
        Atanh = "atanh",
        Erf = "erf",
        Erfc = "erfc",
        ErfInv = "erf_inv",
        Lgamma = "lgamma",
        Digamma = "digamma",
        BesselI1e = "bessel_i1e",
    }
}

named! {
    /// An element-wise op of two operands of one type.
    #[non_exhaustive]
    BinaryOp {
        Add = "add",
        Subtract = "subtract",
        Multiply = "multiply",
        Divide = "divide",
        Remainder = "remainder",
        Maximum = "maximum",
        Minimum = "minimum",
        Power = "power",
        And = "and",
        Or = "or",
        Xor = "xor",
        ShiftLeft = "shift_left",
        ShiftRightLogical = "shift_right_logical",
        ShiftRightArithmetic = "shift_right_arithmetic",
        Atan2 = "atan2",
        Complex = "complex",
        NextAfter = "next_after",
        Polygamma = "polygamma",
        Zeta = "zeta",
    }
}

named! {
    /// What a comparison asks.
    Direction { Eq = "EQ", Ne = "NE", Lt = "LT", Le = "LE", Gt = "GT", Ge = "GE" }
}
