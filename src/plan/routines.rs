//! Which ops the support crate runs whole, and how each is described to it.

use tensorlift_support::{Algorithm, ArgSort, Fft, Number, Order, Routine, TopK};

use crate::ir::{FftKind, Linalg, Op, Transposition};
use crate::tensor::{ArrayShape, ElementKind, ElementType};

/// The routine that does `op`, if there is one. Its arguments are the op's operands and then its results, all dense
/// and row-major.
pub fn routine_for(op: &Op, operands: &[&ArrayShape]) -> Option<Routine> {
    let first = operands.first()?;
    let outer = |inner_axes: usize| first.dimensions[..first.rank() - inner_axes].iter().product();
    let length = first.dimensions.last().copied()?;
    let element_bytes = first.element.bytes();
    Some(match *op {
        Op::ArgSort => Routine::ArgSort(ArgSort { key_bytes: element_bytes, rows: outer(1), length }),
        Op::TopK { k } => {
            let order = match first.element.kind() {
                ElementKind::Pred | ElementKind::Unsigned => Order::Unsigned,
                ElementKind::Signed => Order::Signed,
                ElementKind::Float => Order::Float,
                ElementKind::Complex => return None,
            };
            Routine::TopK(TopK { order, element_bytes, rows: outer(1), length, k })
        }
        Op::Fft { kind, ref lengths } => Routine::Fft(Fft {
            double: first.element.real() == ElementType::F64,
            real: matches!(kind, FftKind::RealForward | FftKind::RealInverse),
            inverse: matches!(kind, FftKind::Inverse | FftKind::RealInverse),
            items: outer(lengths.len()),
            lengths: lengths.to_vec(),
        }),
        Op::Linalg(op) => {
            let (batch, &size) = operands[op.main_operand()].dimensions.split_last_chunk()?;
            let (algorithm, number) = (algorithm(op, operands), number_of(first.element)?);
            Routine::Linalg(tensorlift_support::Linalg { algorithm, number, items: batch.iter().product(), size })
        }
        _ => return None,
    })
}

/// The routines' name for an element type that they compute in.
fn number_of(element: ElementType) -> Option<Number> {
    match element {
        ElementType::F32 => Some(Number::F32),
        ElementType::F64 => Some(Number::F64),
        ElementType::C64 => Some(Number::C64),
        ElementType::C128 => Some(Number::C128),
        _ => None,
    }
}

fn algorithm(op: Linalg, operands: &[&ArrayShape]) -> Algorithm {
    let last_size = |operand: usize| operands[operand].dimensions[operands[operand].rank() - 1];
    match op {
        Linalg::Cholesky { lower } => Algorithm::Cholesky { lower },
        Linalg::TriangularSolve { left_side, lower, unit_diagonal, transpose } => {
            let (transpose, conjugate) = (transpose != Transposition::None, transpose == Transposition::Adjoint);
            Algorithm::TriangularSolve { left_side, lower, unit_diagonal, transpose, conjugate }
        }
        Linalg::TridiagonalSolve => Algorithm::TridiagonalSolve,
        Linalg::Lu => Algorithm::Lu,
        Linalg::Qr => Algorithm::Qr,
        Linalg::PivotedQr => Algorithm::PivotedQr,
        Linalg::HouseholderProduct => Algorithm::HouseholderProduct { taus: last_size(1) },
        Linalg::ApplyHouseholder { left_side, adjoint } => {
            Algorithm::ApplyHouseholder { left_side, adjoint, columns: last_size(0), taus: last_size(1) }
        }
        Linalg::Hessenberg => Algorithm::Hessenberg,
        Linalg::Tridiagonalize { lower } => Algorithm::Tridiagonalize { lower },
        Linalg::SymmetricEigen { lower, vectors } => Algorithm::SymmetricEigen { lower, vectors },
        Linalg::Eigen { left, right } => Algorithm::Eigen { left, right },
        Linalg::Schur => Algorithm::Schur,
        Linalg::Svd { vectors, full } => Algorithm::Svd { vectors, full },
    }
}
