//! Rust's operators on values.
//!
//! Any scalar can stand on the right, but only `f64`, `i64` and `bool` on the left: with a second float or integer
//! type there, Rust could not infer the type of `(1.0 - x).exp()`.

use std::ops;

use super::scalar::Input;
use super::{Operand, Value};
use crate::ir::{BinaryOp, Elementwise, UnaryOp};
use crate::tensor::ElementKind;

macro_rules! operators {
    ($($trait:ident $method:ident $assign_trait:ident $assign:ident [$($left:ty),*] |$value:pat_param| $op:expr;)*) => {$(
        impl<'b, T: Operand<'b>> ops::$trait<T> for Value<'b> {
            type Output = Self;

            #[track_caller]
            fn $method(self, other: T) -> Self {
                let $value = self;
                self.combine(Elementwise::Binary($op), [self.into(), other.into()], None)
            }
        }

        impl<'b, T: Operand<'b>> ops::$assign_trait<T> for Value<'b> {
            #[track_caller]
            fn $assign(&mut self, other: T) {
                *self = ops::$trait::$method(*self, other);
            }
        }

        $(impl<'b> ops::$trait<Value<'b>> for $left {
            type Output = Value<'b>;

            #[track_caller]
            fn $method(self, other: Value<'b>) -> Value<'b> {
                let $value = other;
                other.combine(Elementwise::Binary($op), [Input::from(self), other.into()], None)
            }
        })*
    )*};
}

operators! {
    Add add AddAssign add_assign [f64, i64] |_| BinaryOp::Add;
    Sub sub SubAssign sub_assign [f64, i64] |_| BinaryOp::Subtract;
    Mul mul MulAssign mul_assign [f64, i64] |_| BinaryOp::Multiply;
    Div div DivAssign div_assign [f64, i64] |_| BinaryOp::Divide;
    Rem rem RemAssign rem_assign [f64, i64] |_| BinaryOp::Remainder;
    BitAnd bitand BitAndAssign bitand_assign [bool, i64] |_| BinaryOp::And;
    BitOr bitor BitOrAssign bitor_assign [bool, i64] |_| BinaryOp::Or;
    BitXor bitxor BitXorAssign bitxor_assign [bool, i64] |_| BinaryOp::Xor;
    Shl shl ShlAssign shl_assign [i64] |_| BinaryOp::ShiftLeft;
    Shr shr ShrAssign shr_assign [i64] |value| right_shift(value);
}

/// As in Rust, `>>` copies the sign of a signed type only.
fn right_shift(value: Value<'_>) -> BinaryOp {
    let signed = value.array("shift_right").is_ok_and(|shape| shape.element.kind() == ElementKind::Signed);
    if signed { BinaryOp::ShiftRightArithmetic } else { BinaryOp::ShiftRightLogical }
}

impl ops::Neg for Value<'_> {
    type Output = Self;

    #[track_caller]
    fn neg(self) -> Self {
        self.unary(UnaryOp::Negate)
    }
}

impl ops::Not for Value<'_> {
    type Output = Self;

    #[track_caller]
    fn not(self) -> Self {
        self.unary(UnaryOp::Not)
    }
}
