//! What the scalar and 128-bit units have: what Cranelift does well on every processor, with no library call.

use crate::kernel::ir::{Access, Binary, Conversion, Function, Inst, Target, Type, Unary, Unit};

pub fn has(function: &Function, target: Target, inst: &Inst, ty: Type) -> bool {
    let scalar = function.unit == Unit::Scalar || ty.is_uniform();
    match *inst {
        Inst::Unary(op, _) => match op {
            // Cranelift builds the sign bit anew at each use.
            Unary::Negate | Unary::Abs => !ty.is_float(),
            Unary::Not | Unary::Sqrt => true,
            Unary::Floor | Unary::Ceil | Unary::Truncate | Unary::RoundNearestEven => target.rounding,
            Unary::PopulationCount | Unary::CountLeadingZeros => scalar,
        },
        Inst::Binary(op, _, right) => match op {
            Binary::Add | Binary::Subtract | Binary::Multiply | Binary::And | Binary::Or | Binary::Xor => true,
            Binary::MinUnsigned | Binary::MaxUnsigned | Binary::PseudoMin | Binary::PseudoMax => true,
            // Cranelift's are longer than the expansion, and branch for scalars.
            Binary::Min | Binary::Max => !ty.is_float(),
            Binary::MultiplyHighUnsigned => scalar || ty == Type::I32,
            Binary::Divide => scalar || ty.is_float(),
            Binary::DivideUnsigned | Binary::RotateLeft => scalar,
            Binary::ShiftLeft | Binary::ShiftRightLogical | Binary::ShiftRightArithmetic => {
                scalar || matches!(function.inst(right), Inst::Constant(_) | Inst::Convert(Conversion::Splat, _))
            }
        },
        Inst::Convert(conversion, x) => match conversion {
            Conversion::FromHalf | Conversion::ToHalf => false,
            Conversion::UnsignedToFloat => scalar,
            Conversion::SignedToFloat => scalar || function.type_of(x) == Type::I32,
            Conversion::FloatToSigned => scalar || (function.type_of(x), ty) != (Type::F32, Type::I64),
            Conversion::Bitcast | Conversion::SignExtend | Conversion::ZeroExtend | Conversion::Narrow => true,
            Conversion::Float | Conversion::Splat | Conversion::Any | Conversion::MaskBits => true,
        },
        Inst::Load(memory) | Inst::Store(memory, _) => match memory.access {
            Access::Uniform => true,
            Access::Contiguous { mask } => function.lanes > 1 && function.prefix(mask).is_some(),
            Access::Indexed { .. } => false,
        },
        Inst::Special(_) | Inst::Prefetch(_) => false,
        Inst::Packed { .. } => !scalar,
        Inst::Confine(..) => function.unit == Unit::Scalar,
        Inst::Fma(..) => target.fma,
        Inst::Parameter | Inst::Constant(_) | Inst::Lanes(_) | Inst::Compare(..) | Inst::Select(..) => true,
        Inst::Shuffle(..) | Inst::Extract(..) | Inst::Insert(..) => true,
        Inst::Stack(_) | Inst::Table(_) | Inst::FunctionAddress(_) | Inst::Call(..) => true,
    }
}
