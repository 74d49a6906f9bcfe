//! Factorisations and solves, over the last two axes of a batch of matrices.
//!
//! Each follows the LAPACK routine that it names. Positions are `s32` and count from 1. A status is an `s32` for each
//! matrix: 0 on success, and otherwise the other results are NaN, except those of `Lu`. Reflector `j` is
//! `I - tau[j] v v^H`, where `v` is 0 before some row, 1 in it, and is stored below it in column `j`.
//!
//! LAPACK leaves the sign of an eigenvector or a singular vector open. Here its first element that is within 0.1% of
//! the largest is real and positive, so that the back ends agree wherever the vector is unique.

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Linalg {
    /// `potrf`. Results: the factor, with zeros in its other triangle, and the order of a minor that is not positive.
    Cholesky { lower: bool },
    /// `trsm`. Operands: the triangular matrix and the right-hand sides.
    TriangularSolve { left_side: bool, lower: bool, unit_diagonal: bool, transpose: Transposition },
    /// `gtsv`. Operands: each row's element before, on and after the diagonal, and the right-hand sides.
    /// Results: `U`'s second diagonal above the main one (from position 1), its main one, and its first above;
    /// the solutions; and the position of a zero pivot.
    TridiagonalSolve,
    /// `getrf`. Results: `L` and `U` in one matrix, the row that each row was swapped with, and the position of the
    /// first zero pivot.
    Lu,
    /// `geqrf`. Results: `R` above the reflectors, and their taus.
    Qr,
    /// `geqp3`. Operands: the matrix, and an `s32` for each column that is not 0 if it must come first.
    /// Results: `R` above the reflectors, where each column came from, and the taus.
    PivotedQr,
    /// `orgqr`. Operands: reflectors and taus. Result: the leading columns of their product.
    HouseholderProduct,
    /// `ormqr`. Operands: reflectors, taus, and a matrix to multiply by their product.
    ApplyHouseholder { left_side: bool, adjoint: bool },
    /// `gehrd`. Results: the Hessenberg form above the reflectors, and their taus.
    Hessenberg,
    /// `sytrd`. Results: the matrix with that triangle reduced, the real diagonal and off-diagonal, and the taus.
    Tridiagonalize { lower: bool },
    /// `syevd`. Results: the vectors as columns if asked for, the real values in rising order, and a status.
    SymmetricEigen { lower: bool, vectors: bool },
    /// `geev`. Results, all complex: the values, the left and the right vectors if asked for; then a status.
    /// The values fall by real part, then by the size of the imaginary part; of a real matrix's pair, the positive
    /// part comes first.
    Eigen { left: bool, right: bool },
    /// `gesdd`. Results: the real values in falling order, `U` and the adjoint of `V` if asked for, and a status.
    Svd { vectors: bool, full: bool },
    /// `gees`. Results: the form, the vectors as columns, the complex values along the form's diagonal, and a status.
    /// The form of a real matrix has a 2x2 block for each pair of complex values.
    Schur,
}

impl Linalg {
    pub fn name(self) -> &'static str {
        match self {
            Self::Cholesky { .. } => "cholesky",
            Self::TriangularSolve { .. } => "triangular_solve",
            Self::TridiagonalSolve => "tridiagonal_solve",
            Self::Lu => "lu",
            Self::Qr => "qr",
            Self::PivotedQr => "pivoted_qr",
            Self::HouseholderProduct => "householder_product",
            Self::ApplyHouseholder { .. } => "apply_householder",
            Self::Hessenberg => "hessenberg",
            Self::Tridiagonalize { .. } => "tridiagonalize",
            Self::SymmetricEigen { .. } => "symmetric_eigen",
            Self::Eigen { .. } => "eigen",
            Self::Svd { .. } => "svd",
            Self::Schur => "schur",
        }
    }

    /// The position of the operand whose axes are the batch's and two more, and which sets the problem's size.
    pub fn main_operand(self) -> usize {
        match self {
            Self::TriangularSolve { .. } => 1,
            Self::ApplyHouseholder { .. } => 2,
            Self::TridiagonalSolve => 3,
            Self::Cholesky { .. }
            | Self::Lu
            | Self::Qr
            | Self::PivotedQr
            | Self::HouseholderProduct
            | Self::Hessenberg
            | Self::Tridiagonalize { .. }
            | Self::SymmetricEigen { .. }
            | Self::Eigen { .. }
            | Self::Svd { .. }
            | Self::Schur => 0,
        }
    }
}

/// What is done to a matrix before it is used.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Transposition {
    /// It is used as it is.
    None,
    /// It is transposed.
    Transpose,
    /// It is transposed and conjugated.
    Adjoint,
}
