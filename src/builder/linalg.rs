//! Factorisations and solves.

use super::{Bundle, Value};
use crate::ir::{Linalg, Op, Transposition};

/// Which system [`Value::triangular_solve`] solves. The default is `a * x = b` for a lower triangular `a`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TriangularOptions {
    /// Whether the system is `a * x = b` rather than `x * a = b`.
    pub left_side: bool,
    /// Whether `a` is read from the lower triangle rather than the upper.
    pub lower: bool,
    /// Whether the diagonal counts as ones, whatever it holds.
    pub unit_diagonal: bool,
    /// What is done to `a` first.
    pub transpose: Transposition,
}

impl Default for TriangularOptions {
    fn default() -> Self {
        Self { left_side: true, lower: true, unit_diagonal: false, transpose: Transposition::None }
    }
}

/// # Linear algebra
///
/// These work on the last two axes; any before them are a batch. A status is LAPACK's `s32` for each matrix:
/// 0 on success. Positions count from 1, and reflectors are stored as LAPACK stores them.
impl<'b> Value<'b> {
    /// The lower or upper Cholesky factor of positive definite matrices, and the status.
    #[track_caller]
    pub fn cholesky(self, lower: bool) -> (Self, Self) {
        self.linalg(Linalg::Cholesky { lower }, &[self])
    }

    /// Solves the systems whose triangular matrices are `self` and whose right-hand sides are `sides`.
    #[track_caller]
    pub fn triangular_solve(self, sides: Self, options: TriangularOptions) -> Self {
        let TriangularOptions { left_side, lower, unit_diagonal, transpose } = options;
        self.linalg(Linalg::TriangularSolve { left_side, lower, unit_diagonal, transpose }, &[self, sides])
    }

    /// Solves tridiagonal systems whose right-hand sides are `self`, given each row's element before, on and after
    /// the diagonal. Gives the solutions and the status.
    #[track_caller]
    pub fn tridiagonal_solve(self, lower: Self, diagonal: Self, upper: Self) -> (Self, Self) {
        let [_, _, _, solutions, status] = self.linalg(Linalg::TridiagonalSolve, &[lower, diagonal, upper, self]);
        (solutions, status)
    }

    /// LU with partial pivoting: both factors in one matrix, the row that each row was swapped with, and the status.
    #[track_caller]
    pub fn lu(self) -> (Self, Self, Self) {
        self.linalg(Linalg::Lu, &[self])
    }

    /// `R` above the reflectors of `Q`, and their taus. [`Value::householder_product`] makes `Q` of them.
    #[track_caller]
    pub fn qr(self) -> (Self, Self) {
        self.linalg(Linalg::Qr, &[self])
    }

    /// QR with column pivoting, where a column whose `s32` in `fixed` is not 0 comes first. Gives `R` above the
    /// reflectors, where each column came from, and the taus.
    #[track_caller]
    pub fn pivoted_qr(self, fixed: Self) -> (Self, Self, Self) {
        self.linalg(Linalg::PivotedQr, &[self, fixed])
    }

    /// The leading columns of the product of the reflectors in `self`.
    #[track_caller]
    pub fn householder_product(self, taus: Self) -> Self {
        self.linalg(Linalg::HouseholderProduct, &[self, taus])
    }

    /// Multiplies `target`, on its left or its right, by the product of the reflectors in `self` or by its adjoint.
    #[track_caller]
    pub fn apply_householder(self, taus: Self, target: Self, left_side: bool, adjoint: bool) -> Self {
        self.linalg(Linalg::ApplyHouseholder { left_side, adjoint }, &[self, taus, target])
    }

    /// The upper Hessenberg form above its reflectors, and their taus.
    #[track_caller]
    pub fn hessenberg(self) -> (Self, Self) {
        self.linalg(Linalg::Hessenberg, &[self])
    }

    /// Reduces Hermitian matrices, given by one triangle. Gives the reflectors, the real diagonal and off-diagonal,
    /// and the taus.
    #[track_caller]
    pub fn tridiagonalize(self, lower: bool) -> (Self, Self, Self, Self) {
        self.linalg(Linalg::Tridiagonalize { lower }, &[self])
    }

    /// Of Hermitian matrices, given by one triangle: the eigenvectors as columns, the eigenvalues in rising order,
    /// and the status.
    #[track_caller]
    pub fn symmetric_eigen(self, lower: bool) -> (Self, Self, Self) {
        self.linalg(Linalg::SymmetricEigen { lower, vectors: true }, &[self])
    }

    /// The complex eigenvalues in falling order of their real parts, and the status.
    #[track_caller]
    pub fn eigenvalues(self) -> (Self, Self) {
        self.linalg(Linalg::Eigen { left: false, right: false }, &[self])
    }

    /// The [eigenvalues](Value::eigenvalues), the left and the right eigenvectors as columns, and the status.
    #[track_caller]
    pub fn eigen(self) -> (Self, Self, Self, Self) {
        self.linalg(Linalg::Eigen { left: true, right: true }, &[self])
    }

    /// The Schur form `T`, the unitary `Z` that makes the matrix `Z T Z^H`, the complex eigenvalues along `T`'s diagonal,
    /// and the status. `T` is upper triangular, but for a 2x2 block for each complex pair of a real matrix.
    #[track_caller]
    pub fn schur(self) -> (Self, Self, Self, Self) {
        self.linalg(Linalg::Schur, &[self])
    }

    /// The singular values in falling order, and the status.
    #[track_caller]
    pub fn singular_values(self) -> (Self, Self) {
        self.linalg(Linalg::Svd { vectors: false, full: false }, &[self])
    }

    /// The singular values, `U`, the adjoint of `V`, and the status. `U` and `V` are square if `full`, and otherwise
    /// have one column for each value.
    #[track_caller]
    pub fn svd(self, full: bool) -> (Self, Self, Self, Self) {
        self.linalg(Linalg::Svd { vectors: true, full }, &[self])
    }

    #[track_caller]
    fn linalg<B: Bundle<'b>>(self, op: Linalg, operands: &[Self]) -> B {
        self.builder.record_bundle(|| self.builder.emit(Op::Linalg(op), operands))
    }
}
