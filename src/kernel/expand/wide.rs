//! What the AVX2 and AVX-512 units have.

use crate::kernel::ir::{Access, Binary, Conversion, Function, Inst, Special, Target, Type, Unary, Unit};

pub fn has(function: &Function, target: Target, inst: &Inst, ty: Type) -> bool {
    let avx512 = function.unit == Unit::Avx512;
    let scalar = ty.is_uniform();
    let unless_avx2_i64 = avx512 || ty != Type::I64;
    match *inst {
        Inst::Unary(op, _) => match op {
            Unary::Negate | Unary::Not | Unary::Sqrt => true,
            Unary::Floor | Unary::Ceil | Unary::Truncate | Unary::RoundNearestEven => true,
            Unary::Abs => unless_avx2_i64,
            Unary::CountLeadingZeros => scalar || avx512,
            Unary::PopulationCount => scalar || avx512 && target.population_count,
        },
        Inst::Binary(op, ..) => match op {
            Binary::Add | Binary::Subtract | Binary::Multiply | Binary::MultiplyHighUnsigned => true,
            Binary::And | Binary::Or | Binary::Xor | Binary::ShiftLeft | Binary::ShiftRightLogical => true,
            Binary::PseudoMin | Binary::PseudoMax => true,
            Binary::Min | Binary::Max | Binary::MinUnsigned | Binary::MaxUnsigned => unless_avx2_i64,
            Binary::ShiftRightArithmetic => unless_avx2_i64,
            Binary::RotateLeft => scalar || avx512,
            Binary::Divide | Binary::DivideUnsigned => scalar || ty.is_float(),
        },
        Inst::Convert(conversion, x) => match conversion {
            Conversion::UnsignedToFloat => avx512,
            Conversion::SignedToFloat => avx512 || function.type_of(x) == Type::I32,
            Conversion::FloatToSigned => unless_avx2_i64,
            Conversion::Bitcast | Conversion::SignExtend | Conversion::ZeroExtend | Conversion::Narrow => true,
            Conversion::Float | Conversion::FromHalf | Conversion::ToHalf => true,
            Conversion::Splat | Conversion::Any | Conversion::MaskBits => true,
        },
        Inst::Load(memory) | Inst::Store(memory, _) => match memory.access {
            Access::Uniform => true,
            Access::Contiguous { mask } => avx512 || memory.width.bytes() >= 4 || function.prefix(mask).is_some(),
            Access::Indexed { .. } => memory.width.bytes() >= 4 && (avx512 || matches!(inst, Inst::Load(_))),
        },
        Inst::Parameter | Inst::Constant(_) | Inst::Lanes(_) | Inst::Compare(..) | Inst::Select(..) => true,
        Inst::Fma(..) | Inst::Shuffle(..) | Inst::Extract(..) | Inst::Insert(..) => true,
        Inst::Packed { .. } | Inst::Stack(_) | Inst::Table(_) | Inst::Prefetch(_) => true,
        Inst::Special(Special::Permute { low, high, .. }) => avx512 || (low == high && function.lanes == 8),
        Inst::Special(_) => avx512,
        Inst::Confine(..) | Inst::FunctionAddress(_) | Inst::Call(..) => false,
    }
}
