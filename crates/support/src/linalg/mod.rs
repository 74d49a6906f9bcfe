//! Linear algebra on batches of row-major matrices, with LAPACK's conventions. All memory is in the scratch.
//!
//! This file finds each item's arrays and turns every variant of a problem into the one that an algorithm solves.
#![allow(unsafe_code)]

mod bidiagonal;
mod bisection;
mod eigen;
mod francis;
mod householder;
mod interleaved;
mod scalar;
mod schur;
mod solve;
mod spectral;
mod substitution;
mod svd;
mod symmetric;

use std::cell::Cell;
use std::marker::PhantomData;
use std::ops::Range;

use faer::reborrow::{Reborrow, ReborrowMut};
use faer::{Conj, MatMut, MatRef, c32, c64};

use self::scalar::{Scalar, copy, fill, matrix_bytes, whole_rows};
pub use self::schur::{complex_schur, real_schur};
use self::solve::{Elimination, Lower};
use crate::call::{Scratch, padded, piece, tasks_for};
use crate::simd::LANES;
use crate::{Algorithm, Call, Linalg, Number, Pool, Prepared, matmul};

pub(crate) fn plan(problem: Linalg) -> Box<dyn Prepared> {
    match problem.number {
        Number::F32 => Box::new(Batch::<f32>::new(problem)),
        Number::F64 => Box::new(Batch::<f64>::new(problem)),
        Number::C64 => Box::new(Batch::<c32>::new(problem)),
        Number::C128 => Box::new(Batch::<c64>::new(problem)),
    }
}

struct Batch<T> {
    problem: Linalg,
    /// How many items are worked on side by side.
    group: usize,
    tasks: usize,
    local_bytes: usize,
    number: PhantomData<T>,
}

impl<T: Scalar> Batch<T> {
    fn new(problem: Linalg) -> Self {
        let [rows, columns] = problem.size;
        let (matrix, line) = (matrix_bytes::<T>(rows, columns), padded::<T>(rows));
        let reflecting = householder::scratch_bytes::<T>;
        let short = rows.min(columns);
        // The scratch, and roughly how many times each element is worked on.
        let (local_bytes, passes) = match problem.algorithm {
            Algorithm::TridiagonalSolve => (0, 20),
            Algorithm::TriangularSolve { left_side, .. } => (0, if left_side { rows } else { columns }),
            Algorithm::Cholesky { .. } => (0, short),
            Algorithm::Lu => {
                (if rows > solve::BASE { matrix_bytes::<T>(rows, solve::BASE.min(columns)) } else { 0 }, short)
            }
            Algorithm::Qr | Algorithm::PivotedQr => (matrix + reflecting(rows, columns), 4 * short),
            Algorithm::HouseholderProduct { .. } => (2 * matrix + reflecting(rows, columns), 4 * short),
            Algorithm::ApplyHouseholder { left_side, taus, .. } => {
                let (high, wide) = if left_side { (rows, columns) } else { (columns, rows) };
                (matrix_bytes::<T>(high, wide) + matrix_bytes::<T>(high, taus) + reflecting(high, wide), 4 * taus)
            }
            Algorithm::Hessenberg => (matrix + line, 8 * short),
            Algorithm::Tridiagonalize { .. } => {
                (matrix_bytes::<T>(whole_rows(rows), rows) + 4 * padded::<T>(whole_rows(rows)), 8 * short)
            }
            Algorithm::SymmetricEigen { vectors, .. } => {
                (symmetric::scratch_bytes::<T>(rows, vectors), 200 + 10 * short)
            }
            Algorithm::Eigen { left, right } => (eigen::scratch_bytes::<T>(rows, [left, right]), 1000 + 50 * short),
            Algorithm::Schur => (schur::scratch_bytes::<T>(rows), 1000 + 50 * short),
            Algorithm::Svd { vectors, full } => {
                (svd::scratch_bytes::<T>(problem.size, vectors, full), 500 + 20 * short)
            }
        };
        let (group, local_bytes) =
            interleaved::scratch_bytes::<T>(&problem).map_or((1, local_bytes), |bytes| (LANES, bytes));
        let nanoseconds = (rows * columns).saturating_mul(if group == 1 { 2 + passes / 8 } else { group });
        let tasks = tasks_for(problem.items.div_ceil(group), nanoseconds);
        Self { problem, group, tasks, local_bytes: padded::<u8>(local_bytes), number: PhantomData }
    }
}

impl<T: Scalar> Prepared for Batch<T> {
    fn scratch_bytes(&self, pool: &Pool) -> usize {
        pool.threads_for(self.tasks) * self.local_bytes
    }

    fn packing_bytes(&self, pool: &Pool) -> usize {
        let [rows, columns] = self.problem.size;
        let multiplies = rows.max(columns) > solve::BASE && self.problem.algorithm != Algorithm::TridiagonalSolve;
        let each = matmul::packing_bytes::<T>(pool, [rows, columns], rows.min(columns) / 2);
        usize::from(multiplies) * pool.threads_for(self.tasks) * each
    }

    unsafe fn run(&self, call: &Call<'_>) {
        call.pool.run(self.tasks, &|task, thread| {
            let items = piece(self.problem.items, self.group, self.tasks, task);
            for start in items.clone().step_by(self.group) {
                // SAFETY: `scratch_bytes` counts this much for each thread.
                let scratch = unsafe { call.local(0, thread, self.local_bytes) };
                let item = Item { call, items: start..items.end.min(start + self.group), next_argument: Cell::new(0) };
                if self.group == 1 {
                    item.compute::<T>(&self.problem, scratch);
                } else {
                    item.compute_interleaved::<T::Part>(&self.problem, scratch);
                }
            }
        });
    }
}

/// One item's part, or one group's, of each argument in turn.
// Invariant: only `compute` and its like take arguments, with the types and sizes that the routine's algorithm gives them.
struct Item<'a> {
    call: &'a Call<'a>,
    items: Range<usize>,
    next_argument: Cell<usize>,
}

impl<'a> Item<'a> {
    fn next<T>(&self, length: usize) -> *mut [T] {
        let number = self.next_argument.replace(self.next_argument.get() + 1);
        // SAFETY: the invariant, and each item belongs to one task.
        let first = unsafe { self.call.run_of::<T>(number, self.items.start, length) };
        std::ptr::slice_from_raw_parts_mut(first.cast(), length * self.items.len())
    }

    fn operand<T>(&self, length: usize) -> &'a [T] {
        // SAFETY: operands are only read.
        unsafe { &*self.next(length) }
    }

    fn result<T>(&self, length: usize) -> &'a mut [T] {
        // SAFETY: a result overlaps nothing, and each is taken once.
        unsafe { &mut *self.next(length) }
    }

    fn matrix<T>(&self, rows: usize, columns: usize) -> MatRef<'a, T> {
        MatRef::from_row_major_slice(self.operand(rows * columns), rows, columns)
    }

    fn result_matrix<T>(&self, rows: usize, columns: usize) -> MatMut<'a, T> {
        MatMut::from_row_major_slice_mut(self.result(rows * columns), rows, columns)
    }

    /// The next result, as a copy of `source`.
    fn copied<T: Copy>(&self, source: &[T]) -> &'a mut [T] {
        let target = self.result(source.len());
        target.copy_from_slice(source);
        target
    }

    /// Writes the status, and says whether it is a failure.
    fn fails(&self, outcome: Result<(), usize>) -> bool {
        self.result(1)[0] = outcome.err().unwrap_or(0) as i32;
        outcome.is_err()
    }

    fn compute_interleaved<T: Scalar>(&self, problem: &Linalg, scratch: Scratch<'_>) {
        let [rows, columns] = problem.size;
        let count = rows * columns;
        match problem.algorithm {
            Algorithm::Cholesky { lower } => {
                interleaved::cholesky::<T>(
                    (rows, lower),
                    self.operand(count),
                    (self.result(count), self.result(1)),
                    scratch,
                );
            }
            Algorithm::Lu => {
                let matrices = self.operand::<T>(count);
                let results = (self.result(count), self.result(rows.min(columns)), self.result(1));
                interleaved::lu(problem.size, matrices, results, scratch);
            }
            Algorithm::TriangularSolve { left_side, .. } => {
                let operands = [if left_side { rows * rows } else { columns * columns }, count];
                interleaved::solve::<T>(
                    problem,
                    operands.map(|length| self.operand(length)),
                    self.result(count),
                    scratch,
                );
            }
            _ => unreachable!("{problem:?} is not interleaved"),
        }
    }

    fn compute<T: Scalar>(&self, problem: &Linalg, mut scratch: Scratch<'_>) {
        let (pool, [rows, columns]) = (self.call.pool, problem.size);
        let (count, short) = (rows * columns, rows.min(columns));
        match problem.algorithm {
            Algorithm::Cholesky { lower } => {
                let factor = self.copied::<T>(self.operand(count));
                let matrix = MatMut::from_row_major_slice_mut(factor, rows, rows);
                if self.fails(solve::cholesky(pool, if lower { matrix } else { matrix.transpose_mut() })) {
                    return factor.fill(nan());
                }
                for (row, line) in factor.chunks_mut(rows.max(1)).enumerate() {
                    line[if lower { row + 1..rows } else { 0..row }].fill(T::ZERO);
                }
            }
            Algorithm::TriangularSolve { left_side, lower, unit_diagonal, transpose, conjugate } => {
                let order = if left_side { rows } else { columns };
                let mut matrix = self.matrix::<T>(order, order);
                let (mut source, mut sides) = (self.matrix(rows, columns), self.result_matrix(rows, columns));
                // `X A = B` is `A^T X^T = B^T`, and an upper triangle read backwards is a lower one.
                let transposed = transpose == left_side;
                if !left_side {
                    (source, sides) = (source.transpose(), sides.transpose_mut());
                }
                if transposed {
                    matrix = matrix.transpose();
                }
                if lower == transposed {
                    matrix = matrix.reverse_rows_and_cols();
                    (source, sides) = (source.reverse_rows(), sides.reverse_rows_mut());
                }
                let conj = if conjugate { Conj::Yes } else { Conj::No };
                Lower { matrix, conj, unit_diagonal }.solve(pool, Some(source), sides);
            }
            Algorithm::TridiagonalSolve => {
                let operands = [rows, rows, rows, count].map(|length| self.operand::<T>(length));
                let [lower, diagonal, upper, sides] = operands.map(|operand| self.copied(operand));
                if self.fails(solve::tridiagonal([lower, diagonal, upper], sides)) {
                    [lower, diagonal, upper, sides].into_iter().for_each(|result| result.fill(nan()));
                }
            }
            Algorithm::Lu => {
                let elements = self.copied::<T>(self.operand(count));
                self.fails(Elimination { elements, width: columns, pivots: self.result(short), scratch }.factor(pool));
            }
            Algorithm::Qr => {
                let (mut matrix, factors) =
                    (scratch.copy_of::<T>(self.matrix(rows, columns)), self.result_matrix(rows, columns));
                householder::qr(pool, matrix.rb_mut(), self.result(short), scratch);
                copy(factors, matrix.rb());
            }
            Algorithm::PivotedQr => {
                let (mut matrix, fixed) = (scratch.copy_of::<T>(self.matrix(rows, columns)), self.operand(columns));
                let factors = self.result_matrix(rows, columns);
                householder::pivoted_qr(matrix.rb_mut(), fixed, self.result(columns), self.result(short));
                copy(factors, matrix.rb());
            }
            Algorithm::HouseholderProduct { taus } => {
                let reflectors = scratch.copy_of::<T>(self.matrix(rows, columns).get(.., ..taus));
                let mut product = scratch.matrix(rows, columns);
                householder::product(pool, (reflectors.rb(), self.operand(taus)), product.rb_mut(), scratch);
                copy(self.result_matrix(rows, columns), product.rb());
            }
            Algorithm::ApplyHouseholder { left_side, adjoint, columns: width, taus } => {
                // `C Q` is the adjoint of `Q^H C^H`.
                let order = if left_side { rows } else { columns };
                let (reflectors, taus) =
                    (scratch.copy_of::<T>(self.matrix(order, width).get(.., ..taus)), self.operand(taus));
                let orient = |target: MatMut<'_, T>, source: MatRef<'_, T>| match left_side {
                    true => copy(target, source),
                    false => fill(target, |row, column| source[(column, row)].conjugate()),
                };
                let mut target = scratch.matrix(order, if left_side { columns } else { rows });
                orient(target.rb_mut(), self.matrix(rows, columns));
                householder::apply(pool, (reflectors.rb(), taus), adjoint == left_side, target.rb_mut(), scratch);
                orient(self.result_matrix(rows, columns), target.rb());
            }
            Algorithm::Hessenberg => {
                let (mut matrix, factors) =
                    (scratch.copy_of::<T>(self.matrix(rows, rows)), self.result_matrix(rows, rows));
                householder::hessenberg(matrix.rb_mut(), self.result(rows.saturating_sub(1)), scratch.take(rows));
                copy(factors, matrix.rb());
            }
            Algorithm::Tridiagonalize { lower } => self.tridiagonalize::<T>(rows, lower, scratch),
            Algorithm::SymmetricEigen { lower, vectors } => {
                // The transpose of a Hermitian matrix is its conjugate.
                let matrix = if lower { self.matrix::<T>(rows, rows) } else { self.matrix(rows, rows).transpose() };
                let (mut vectors, values) = (vectors.then(|| self.result_matrix(rows, rows)), self.result(rows));
                if self.fails(symmetric::decompose(pool, (matrix, !lower), vectors.rb_mut(), values, scratch)) {
                    spoil(values, vectors);
                }
            }
            Algorithm::Eigen { left, right } => {
                let (matrix, values) = (self.matrix::<T>(rows, rows), self.result(rows));
                let mut vectors = [left, right].map(|wanted| wanted.then(|| self.result_matrix(rows, rows)));
                if self.fails(eigen::decompose(matrix, values, vectors.each_mut().map(ReborrowMut::rb_mut), scratch)) {
                    spoil(values, vectors.into_iter().flatten());
                }
            }
            Algorithm::Schur => {
                let matrix = self.operand::<T>(count);
                let (form, vectors, values) = (self.result(count), self.result(count), self.result(rows));
                if self.fails(schur::decompose(matrix, [form, vectors], values, scratch)) {
                    spoil(values, [form, vectors].map(|result| MatMut::from_row_major_slice_mut(result, rows, rows)));
                }
            }
            Algorithm::Svd { vectors, full } => {
                let (matrix, values) = (self.matrix::<T>(rows, columns), self.result(short));
                let [high, wide] = if full { [rows, columns] } else { [short, short] };
                let mut vectors = vectors.then(|| [self.result_matrix(rows, high), self.result_matrix(wide, columns)]);
                let lent = vectors.as_mut().map(|both| both.each_mut().map(ReborrowMut::rb_mut));
                if self.fails(svd::decompose(pool, matrix, values, lent, scratch)) {
                    spoil(values, vectors.into_iter().flatten());
                }
            }
        }
    }

    /// LAPACK's reduction of an upper triangle is that of a lower one, with every index reversed.
    fn tridiagonalize<T: Scalar>(&self, order: usize, lower: bool, mut scratch: Scratch<'_>) {
        let stored = MatMut::from_row_major_slice_mut(self.copied::<T>(self.operand(order * order)), order, order);
        let mut stored = if lower { stored } else { stored.reverse_rows_and_cols_mut() };
        let steps = order.saturating_sub(1);
        let (diagonal, off_diagonal, taus) =
            (self.result::<T::Part>(order), self.result::<T::Part>(steps), self.result(steps));
        let mut reduced = scratch.matrix::<T>(whole_rows(order), order);
        householder::expand_lower(reduced.rb_mut(), stored.rb(), 1.0);
        householder::tridiagonalize(reduced.rb_mut(), taus, scratch);
        for step in 0..order {
            (step..order).for_each(|row| stored[(row, step)] = reduced[(row, step)]);
            diagonal[step] = reduced[(step, step)].cast();
        }
        off_diagonal.iter_mut().enumerate().for_each(|(step, value)| *value = reduced[(step + 1, step)].cast());
        if !lower {
            diagonal.reverse();
            off_diagonal.reverse();
            taus.reverse();
        }
    }
}

fn nan<T: Scalar>() -> T {
    T::of(f64::NAN, f64::NAN)
}

/// Fills the results of a failed decomposition with NaN.
fn spoil<'a, V: Scalar, T: Scalar>(values: &mut [V], vectors: impl IntoIterator<Item = MatMut<'a, T>>) {
    values.fill(nan());
    vectors.into_iter().for_each(|vectors| fill(vectors, |_, _| nan()));
}
