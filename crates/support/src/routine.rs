//! Work that a library does better than generated code, described as plain data.

use serde::{Deserialize, Serialize};

use crate::{Prepared, fft, linalg, matmul, sort, top_k};

/// The element types that routines compute in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[allow(missing_docs)]
pub enum Number {
    F32,
    F64,
    C64,
    C128,
}

impl Number {
    pub(crate) fn bytes(self) -> usize {
        match self {
            Self::F32 => 4,
            Self::F64 | Self::C64 => 8,
            Self::C128 => 16,
        }
    }
}

/// One call from generated code. Its results never overlap its operands.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Routine {
    /// Arguments: the left operand, the right operand, the result.
    Matmul(Matmul),
    /// Arguments: the keys, and the `i32` positions that sort them.
    ArgSort(ArgSort),
    /// Arguments: the rows, their largest values, and the `i32` positions of those.
    TopK(TopK),
    /// Arguments: the operand and the result.
    Fft(Fft),
    /// Arguments: as its [`Algorithm`] lists them.
    Linalg(Linalg),
}

impl Routine {
    /// Splits the work into tasks and makes the plans that every run shares. Starts no thread.
    pub fn prepare(&self) -> Box<dyn Prepared> {
        match self {
            Self::Matmul(product) => Box::new(matmul::Tiled::new(product)),
            Self::ArgSort(sort) => Box::new(sort::Sorter::new(*sort)),
            Self::TopK(top) => Box::new(top_k::Selector::new(*top)),
            Self::Fft(transform) => fft::plan(transform),
            Self::Linalg(problem) => linalg::plan(*problem),
        }
    }
}

/// A batch of matrix products. Strides count elements, and may be zero or negative in an operand.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Matmul {
    /// The type of all three arrays.
    pub number: Number,
    /// For each batch axis, its size and its stride in the left operand, the right operand and the result.
    pub batch: Vec<(usize, [isize; 3])>,
    /// The rows of the result.
    pub rows: usize,
    /// The columns of the result.
    pub columns: usize,
    /// The length of each sum.
    pub depth: usize,
    /// The row stride and the column stride of the left operand, the right operand and the result.
    pub strides: [[isize; 2]; 3],
}

/// A stable, ascending sort of each row of unsigned keys. Like the routines below, it takes dense row-major arrays.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ArgSort {
    /// The size of a key: 4 or 8.
    pub key_bytes: usize,
    /// The number of rows.
    pub rows: usize,
    /// The length of each row, which fits an `i32`.
    pub length: usize,
}

/// The `k` largest elements of each row, largest first. Ties go to the lower position.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct TopK {
    /// How the bits of the elements are ordered.
    pub order: Order,
    /// The size of an element: 1, 2, 4 or 8.
    pub element_bytes: usize,
    /// The number of rows.
    pub rows: usize,
    /// The length of each row, which fits an `i32`.
    pub length: usize,
    /// At most `length`.
    pub k: usize,
}

/// A total order on bit patterns.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Order {
    /// Unsigned integers and booleans.
    Unsigned,
    /// Two's complement.
    Signed,
    /// IEEE 754's total order, from -NaN through -0 and +0 to +NaN.
    Float,
}

/// A batch of Fourier transforms over the last axes of an array.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Fft {
    /// Whether the parts of each number are `f64`, and not `f32`.
    pub double: bool,
    /// Whether the signal is real, so that the spectrum holds only `length / 2 + 1` of the last axis.
    pub real: bool,
    /// Whether it goes from the spectrum to the signal, dividing by the product of the lengths.
    pub inverse: bool,
    /// The number of transforms.
    pub items: usize,
    /// The signal's size along each transformed axis.
    pub lengths: Vec<usize>,
}

/// One algorithm of linear algebra, applied to each item of a batch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Linalg {
    /// What is computed.
    pub algorithm: Algorithm,
    /// The type of the matrices' elements.
    pub number: Number,
    /// The size of the batch.
    pub items: usize,
    /// The rows and columns of the last matrix among the operands.
    pub size: [usize; 2],
}

/// The operands and results of each are those of the graph op of its name, which follows LAPACK.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[allow(missing_docs)]
pub enum Algorithm {
    /// The matrix; the factor and a status.
    Cholesky { lower: bool },
    /// The matrix and the right-hand sides; the solutions.
    TriangularSolve { left_side: bool, lower: bool, unit_diagonal: bool, transpose: bool, conjugate: bool },
    /// Three diagonals and the right-hand sides; three diagonals, the solutions and a status.
    TridiagonalSolve,
    /// The matrix; the factors, the pivots and a status.
    Lu,
    /// The matrix; the factors and the taus.
    Qr,
    /// The matrix and which columns are fixed; the factors, the permutation and the taus.
    PivotedQr,
    /// The reflectors and this many taus; their product.
    HouseholderProduct { taus: usize },
    /// The reflectors, in a matrix of this many columns, this many taus, and a matrix; the product.
    ApplyHouseholder { left_side: bool, adjoint: bool, columns: usize, taus: usize },
    /// The matrix; the factors and the taus.
    Hessenberg,
    /// The matrix; the factors, the diagonal, the off-diagonal and the taus.
    Tridiagonalize { lower: bool },
    /// The matrix; the vectors if asked for, the values and a status.
    SymmetricEigen { lower: bool, vectors: bool },
    /// The matrix; the values, the left and the right vectors if asked for, and a status.
    Eigen { left: bool, right: bool },
    /// The matrix; the values, `U` and the adjoint of `V` if asked for, and a status.
    Svd { vectors: bool, full: bool },
    /// The matrix; the form, the vectors, the values and a status.
    Schur,
}
