//! Factorisations and solves, by the textbook recurrences in double precision, rounded once at the end.

mod direct;
mod matrix;
mod spectral;

use self::matrix::{Matrix, Number};
use super::Scalar;
use super::view::build_arrays;
use crate::error::Result;
use crate::ir::{Linalg, Transposition};
use crate::tensor::{ArrayShape, Tensor};

/// One item's results, of which a status of 0 may be left out; or the status of a failure, whose results are NaN.
type Outcome = Result<Vec<Matrix>, usize>;

pub fn evaluate(op: &Linalg, operands: &[Tensor], shapes: &[&ArrayShape]) -> Result<Vec<Tensor>> {
    let main = operands[op.main_operand()].shape();
    let batch = &main.dimensions[..main.rank() - 2];
    let items: usize = batch.iter().product();
    build_arrays(shapes, |results| {
        for item in 0..items {
            let read = |tensor: &Tensor| {
                let sizes = &tensor.shape().dimensions[batch.len()..];
                let (rows, columns) = (if sizes.len() == 2 { sizes[0] } else { 1 }, sizes[sizes.len() - 1]);
                Matrix::new(rows, columns, |row, column| {
                    Number(Scalar::at(tensor, (item * rows + row) * columns + column).complex())
                })
            };
            let outcome = compute(*op, &operands.iter().map(read).collect::<Vec<_>>(), main.element.is_complex());
            for (number, (shape, result)) in shapes.iter().zip(&mut *results).enumerate() {
                let count = shape.element_count() / items;
                for position in 0..count {
                    let Number(value) = match &outcome {
                        Ok(matrices) => matrices.get(number).map_or(Number::ZERO, |matrix| matrix.elements[position]),
                        Err(status) if shape.element.is_integer() => Number::real(*status as f64),
                        Err(_) => Number::NAN,
                    };
                    Scalar::from_complex(shape.element, value).write(result, item * count + position);
                }
            }
        }
        Ok(())
    })
}

fn compute(op: Linalg, operands: &[Matrix], is_complex: bool) -> Outcome {
    let first = &operands[0];
    Ok(match op {
        Linalg::Cholesky { lower } => vec![direct::cholesky(&first.transposed_if(!lower))?.transposed_if(!lower)],
        Linalg::TriangularSolve { left_side, lower, unit_diagonal, transpose } => {
            // `x a = b` is `a' x' = b'`.
            let is_transposed = (transpose != Transposition::None) == left_side;
            let matrix = if transpose == Transposition::Adjoint { &first.map(Number::conj) } else { first };
            let (matrix, sides) = (matrix.transposed_if(is_transposed), operands[1].transposed_if(!left_side));
            vec![direct::substitute(&matrix, sides, lower != is_transposed, unit_diagonal).transposed_if(!left_side)]
        }
        Linalg::TridiagonalSolve => direct::tridiagonal_solve(&operands[..3], operands[3].clone())?,
        Linalg::Lu => direct::lu(first.clone()),
        Linalg::Qr => {
            let [factors, _, taus] = direct::qr(first.clone(), &vec![Number::ONE; first.columns]);
            vec![factors, taus]
        }
        Linalg::PivotedQr => direct::qr(first.clone(), &operands[1].elements).into(),
        Linalg::HouseholderProduct => {
            vec![direct::product(first, &operands[1], 0, first.columns)]
        }
        Linalg::ApplyHouseholder { left_side: true, adjoint } => {
            vec![direct::apply_reflectors(first, &operands[1], adjoint, operands[2].clone())]
        }
        Linalg::ApplyHouseholder { left_side: false, adjoint } => {
            vec![direct::apply_reflectors(first, &operands[1], !adjoint, operands[2].adjoint()).adjoint()]
        }
        Linalg::Hessenberg => direct::hessenberg(first.clone()).into(),
        Linalg::Tridiagonalize { lower } => {
            // LAPACK reduces an upper triangle from its last row up.
            let (stored, order) = (first.clone().reversed_if(!lower), first.rows);
            let [reduced, taus] = direct::hessenberg(stored.hermitian(true));
            let band =
                |below: usize| Matrix::vector((below..order).map(|row| Number::real(reduced[(row, row - below)].0.re)));
            let mut factors =
                Matrix::new(order, order, |row, column| if row < column { &stored } else { &reduced }[(row, column)]);
            (0..order).for_each(|step| factors[(step, step)].0.im = 0.0);
            [factors, band(0), band(1), taus].map(|result| result.reversed_if(!lower)).into()
        }
        Linalg::SymmetricEigen { lower, vectors } => {
            spectral::symmetric_eigen(&first.hermitian(lower))?.split_off(usize::from(!vectors))
        }
        Linalg::Eigen { left, right } => {
            let results = spectral::eigen(first, is_complex)?.into_iter().zip([true, left, right]);
            results.filter_map(|(result, wanted)| wanted.then_some(result)).collect()
        }
        Linalg::Schur => spectral::schur_form(first, is_complex)?,
        Linalg::Svd { vectors, full } => spectral::svd(first, vectors, full)?,
    })
}
