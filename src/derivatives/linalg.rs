//! Derivatives of the Cholesky factorisation and the triangular solve. The triangle that an op does not read has none.

use super::backward::{Backward, not_linear};
use super::forward::{Duals, Forward};
use crate::error::Result;
use crate::ir::{BinaryOp, Direction, DotAxes, Linalg, Op, Transposition, ValueId};
use crate::passes::Rewriter;
use crate::tensor::{Axes, ElementType};

impl Forward<'_> {
    pub fn linalg(&mut self, op: Linalg) -> Result<Duals> {
        match op {
            Linalg::Cholesky { lower } => self.with_tangent(|this, results| {
                let tangent = this.operands.dense(this.rewriter, 0)?;
                this.rewriter.cholesky_tangent(results[0], tangent, lower)
            }),
            // From `A X = B` follows `A dX = dB - dA X`.
            Linalg::TriangularSolve { left_side, lower, unit_diagonal, transpose } => {
                self.with_tangent(|this, results| {
                    let sides = this.sum_over_operands(|Forward { rewriter, .. }, position, tangent| {
                        if position == 1 {
                            return Ok(tangent);
                        }
                        let read = rewriter.triangle(tangent, lower, if unit_diagonal { 0.0 } else { 1.0 })?;
                        let read = rewriter.transpose_matrices_if(transpose != Transposition::None, read)?;
                        let [lhs, rhs] = if left_side { [read, results[0]] } else { [results[0], read] };
                        let product = rewriter.multiply_matrices(lhs, rhs)?;
                        rewriter.formula([product], |[product]| -product)
                    })?;
                    this.rewriter.emit_one(Op::Linalg(op), &[this.operands.values[0], sides])
                })
            }
            Linalg::TridiagonalSolve
            | Linalg::Lu
            | Linalg::Qr
            | Linalg::PivotedQr
            | Linalg::HouseholderProduct
            | Linalg::ApplyHouseholder { .. }
            | Linalg::Hessenberg
            | Linalg::Tridiagonalize { .. }
            | Linalg::SymmetricEigen { .. }
            | Linalg::Eigen { .. }
            | Linalg::Schur
            | Linalg::Svd { .. } => Err(self.refusal("has no derivative rule")),
        }
    }
}

impl Backward<'_, '_> {
    pub fn triangular_solve(&mut self, mut op: Linalg, operands: &[ValueId], cotangent: ValueId) -> Result<()> {
        let Linalg::TriangularSolve { transpose, .. } = &mut op else { return Err(not_linear(op.name())) };
        *transpose = if *transpose == Transposition::None { Transposition::Transpose } else { Transposition::None };
        let matrix = self.rewriter.widen(self.known.one(operands[0]))?;
        self.give(operands[1], |rewriter| rewriter.emit_one(Op::Linalg(op), &[matrix, cotangent]))
    }
}

impl Rewriter {
    /// From `A = L L^T` follows `L^-1 dA L^-T = M + M^T`, where `M = L^-1 dL` is lower triangular.
    fn cholesky_tangent(&mut self, factor: ValueId, tangent: ValueId, lower: bool) -> Result<ValueId> {
        let half = self.triangle(tangent, lower, 0.5)?;
        let mirrored = self.transpose_matrices_if(true, half)?;
        let mut inner = self.binary(BinaryOp::Add, half, mirrored)?;
        let factor = self.transpose_matrices_if(!lower, factor)?;
        for (left_side, transpose) in [(false, Transposition::Transpose), (true, Transposition::None)] {
            let solve = Linalg::TriangularSolve { left_side, lower: true, unit_diagonal: false, transpose };
            inner = self.emit_one(Op::Linalg(solve), &[factor, inner])?;
        }
        let half = self.triangle(inner, true, 0.5)?;
        let product = self.multiply_matrices(factor, half)?;
        self.transpose_matrices_if(!lower, product)
    }

    /// One triangle of each matrix, with its diagonal times `weight`.
    fn triangle(&mut self, matrices: ValueId, lower: bool, weight: f64) -> Result<ValueId> {
        let dimensions = self.dimensions(matrices);
        let rows = self.iota(ElementType::I32, &dimensions, dimensions.len() - 2)?;
        let columns = self.iota(ElementType::I32, &dimensions, dimensions.len() - 1)?;
        self.formula([matrices, rows, columns], |[element, row, column]| {
            let is_inside = row.compare(if lower { Direction::Ge } else { Direction::Le }, column);
            is_inside.select(element * row.eq(column).select(element.like(weight), 1.0), 0.0)
        })
    }

    fn transpose_matrices_if(&mut self, wanted: bool, matrices: ValueId) -> Result<ValueId> {
        let rank = self.shape(matrices).rank();
        let order: Axes = (0..rank - 2).chain([rank - 1, rank - 2]).collect();
        if wanted { self.transpose(matrices, &order) } else { Ok(matrices) }
    }

    fn multiply_matrices(&mut self, lhs: ValueId, rhs: ValueId) -> Result<ValueId> {
        let batch = self.shape(lhs).rank() - 2;
        let axes = DotAxes::contracting([batch + 1], [batch]).batching(0..batch, 0..batch);
        self.emit_one(Op::Dot { axes: axes.into(), element: self.element(lhs) }, &[lhs, rhs])
    }
}
