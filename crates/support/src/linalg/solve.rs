//! Triangular and tridiagonal solves, and the Cholesky and LU factorisations, all in place.
//!
//! Each halves its problem until a plain loop is quickest, and leaves the bulk of the work to `faer`'s products.
//! A tiny matrix thus never reaches `faer`.
#![allow(unsafe_code)]

use std::array;
use std::ops::Range;

use faer::reborrow::{IntoConst, Reborrow, ReborrowMut};
use faer::{Accum, Conj, MatMut, MatRef};

use super::scalar::{Scalar, column_mut, copy, subtract_multiple};
use crate::Pool;
use crate::call::{Scratch, piece};
use crate::matmul::multiply;
use crate::simd::{Aligned, vectorised};

/// The order up to which a triangle is handled by plain loops.
pub const BASE: usize = 16;

/// About half of an order above [`BASE`], in whole base cases.
fn half(order: usize) -> usize {
    (order / 2).next_multiple_of(BASE)
}

/// The lower triangle of a matrix, as the left side of a system.
#[derive(Clone, Copy)]
pub struct Lower<'a, T> {
    pub matrix: MatRef<'a, T>,
    pub conj: Conj,
    pub unit_diagonal: bool,
}

impl<T: Scalar> Lower<'_, T> {
    /// Replaces each column of `sides` by its solution, or by that of the column of `source` if there is one.
    pub fn solve(self, pool: &Pool, source: Option<MatRef<'_, T>>, sides: MatMut<'_, T>) {
        let (sides, (order, count)) = (sides.rb(), sides.shape());
        // Each task reads the whole triangle, so a wide solve is split only into wide parts.
        let tasks = if order * order * count < 1 << 18 || count < 2 * BASE { 1 } else { (count / 256).max(1) * 2 };
        pool.run(tasks, &|task, _| {
            let columns = piece(count, BASE, tasks, task);
            // SAFETY: the sides were borrowed exclusively, and each task has its own columns.
            let mut own = unsafe { sides.get(.., columns.clone()).const_cast() };
            source.inspect(|source| own.copy_from(source.get(.., columns)));
            self.solve_halves(pool, own);
        });
    }

    fn solve_halves(self, pool: &Pool, mut sides: MatMut<'_, T>) {
        if sides.nrows() <= BASE {
            if sides.ncols() >= 16 {
                sides = vectorised(
                    #[inline(always)]
                    || {
                        // Several vectors hide each other's latency, but pay only where they are loaded whole.
                        let is_contiguous = sides.col_stride() == 1;
                        self.substitute::<16>(if is_contiguous { self.substitute::<64>(sides) } else { sides })
                    },
                );
            }
            self.substitute::<1>(self.substitute::<4>(sides));
            return;
        }
        let middle = half(sides.nrows());
        let (first, _, below, second) = self.matrix.split_at(middle, middle);
        let (mut top, mut bottom) = sides.split_at_row_mut(middle);
        Lower { matrix: first, ..self }.solve_halves(pool, top.rb_mut());
        multiply(pool, bottom.rb_mut(), Accum::Add, -T::ONE, (below, self.conj), (top.rb(), Conj::No));
        Lower { matrix: second, ..self }.solve_halves(pool, bottom);
    }

    /// Solves `WIDTH` columns at a time, and gives those that are left over.
    #[inline(always)]
    fn substitute<const WIDTH: usize>(self, mut sides: MatMut<'_, T>) -> MatMut<'_, T> {
        let entry = |row, column| match self.conj {
            Conj::No => self.matrix[(row, column)],
            Conj::Yes => self.matrix[(row, column)].conjugate(),
        };
        if sides.ncols() < WIDTH {
            return sides;
        }
        let Aligned(solved) = &mut Aligned([[T::ZERO; WIDTH]; BASE]);
        while sides.ncols() >= WIDTH {
            let (mut block, rest) = sides.split_at_col_mut(WIDTH);
            for row in 0..block.nrows() {
                let mut line = block.rb_mut().row_mut(row);
                let mut values: [T; WIDTH] = match line.rb().try_as_row_major() {
                    Some(contiguous) => array::from_fn(|lane| contiguous.as_slice()[lane]),
                    None => array::from_fn(|lane| line[lane]),
                };
                for (column, known) in solved[..row].iter().enumerate() {
                    let factor = entry(row, column);
                    values.iter_mut().zip(known).for_each(|(value, &known)| *value -= factor * known);
                }
                if !self.unit_diagonal {
                    let diagonal = entry(row, row);
                    values = array::from_fn(|lane| values[lane].over(diagonal));
                }
                solved[row] = values;
                match line.rb_mut().try_as_row_major_mut() {
                    Some(contiguous) => contiguous.as_slice_mut().copy_from_slice(&solved[row]),
                    None => {
                        for (lane, &value) in solved[row].iter().enumerate() {
                            line[lane] = value;
                        }
                    }
                }
            }
            sides = rest;
        }
        sides
    }
}

/// Replaces the lower triangle by its Cholesky factor, and spoils the upper. Fails with the order of the first
/// leading minor that is not positive. A NaN is no failure: it spreads.
pub fn cholesky<T: Scalar>(pool: &Pool, mut matrix: MatMut<'_, T>) -> Result<(), usize> {
    let order = matrix.nrows();
    if order > BASE {
        let middle = half(order);
        let (mut first, _, mut below, mut second) = matrix.split_at_mut(middle, middle);
        cholesky(pool, first.rb_mut())?;
        Lower { matrix: first.rb(), conj: Conj::Yes, unit_diagonal: false }.solve(
            pool,
            None,
            below.rb_mut().transpose_mut(),
        );
        subtract_square(pool, second.rb_mut(), below.rb());
        return cholesky(pool, second).map_err(|minor| middle + minor);
    }
    for column in 0..order {
        let mut root = 0.0;
        for row in column..order {
            let term = |k: usize| matrix[(row, k)] * matrix[(column, k)].conjugate();
            let rest = (0..column).fold(matrix[(row, column)], |rest, k| rest - term(k));
            if row == column {
                if rest.re() <= 0.0 {
                    return Err(column + 1);
                }
                root = T::of(rest.re().sqrt(), 0.0).re();
            }
            matrix[(row, column)] =
                if row == column { T::of(root, 0.0) } else { T::of(rest.re() / root, rest.im() / root) };
        }
    }
    Ok(())
}

/// Subtracts `factor` times its adjoint from the lower triangle, and from some of the upper.
fn subtract_square<T: Scalar>(pool: &Pool, target: MatMut<'_, T>, factor: MatRef<'_, T>) {
    let subtract = |target, lhs, rhs: MatRef<'_, T>| {
        multiply(pool, target, Accum::Add, -T::ONE, (lhs, Conj::No), (rhs.transpose(), Conj::Yes));
    };
    if target.nrows() <= 8 * BASE {
        return subtract(target, factor, factor);
    }
    let middle = half(target.nrows());
    let ((first, _, below, second), (top, bottom)) = (target.split_at_mut(middle, middle), factor.split_at_row(middle));
    subtract_square(pool, first, top);
    subtract(below, bottom, top);
    subtract_square(pool, second, bottom);
}

/// LU with partial pivoting, of a row-major matrix whose rows are `width` long.
pub struct Elimination<'a, T> {
    pub elements: &'a mut [T],
    pub width: usize,
    pub pivots: &'a mut [i32],
    /// Room for [`BASE`] columns, if there are more than that many rows.
    pub scratch: Scratch<'a>,
}

impl<T: Scalar> Elimination<'_, T> {
    /// Fails with the first column, counted from 1, whose pivot is zero. The factors are complete even then.
    pub fn factor(mut self, pool: &Pool) -> Result<(), usize> {
        self.factor_columns(pool, 0..self.pivots.len(), self.width);
        let singular = (0..self.pivots.len()).find(|&step| self.elements[step * self.width + step] == T::ZERO);
        singular.map_or(Ok(()), |step| Err(step + 1))
    }

    /// Eliminates below the diagonal in `columns`, and updates the columns from there up to `limit`.
    fn factor_columns(&mut self, pool: &Pool, columns: Range<usize>, limit: usize) {
        let Range { start, end } = columns;
        let rows = self.elements.len() / self.width.max(1);
        if end - start <= BASE && end == limit && rows - start > BASE {
            return self.factor_panel(columns);
        } else if end - start <= BASE {
            return vectorised(
                #[inline(always)]
                || {
                    columns.for_each(
                        #[inline(always)]
                        |step| self.eliminate(step, limit),
                    )
                },
            );
        }
        let middle = start + half(end - start);
        self.factor_columns(pool, start..middle, middle);
        let rest = MatMut::from_row_major_slice_mut(self.elements, rows, self.width).get_mut(start.., start..limit);
        let (first, mut right, below, second) = rest.split_at_mut(middle - start, middle - start);
        Lower { matrix: first.into_const(), conj: Conj::No, unit_diagonal: true }.solve(pool, None, right.rb_mut());
        multiply(pool, second, Accum::Add, -T::ONE, (below.rb(), Conj::No), (right.rb(), Conj::No));
        self.factor_columns(pool, middle..end, limit);
    }

    /// Factors a few long columns in a copy where they are contiguous.
    fn factor_panel(&mut self, columns: Range<usize>) {
        let (rows, start) = (self.elements.len() / self.width, columns.start);
        let mut matrix = MatMut::from_row_major_slice_mut(self.elements, rows, self.width).get_mut(start.., ..);
        let (mut scratch, pivots) = (self.scratch.rest(), &mut self.pivots[columns.clone()]);
        let mut panel = scratch.copy_of(matrix.rb().get(.., columns.clone()));
        for (step, pivot) in pivots.iter_mut().enumerate() {
            let best = step + eliminate_in_columns(panel.rb_mut(), step);
            *pivot = (start + best + 1) as i32;
            faer::perm::swap_rows_idx(matrix.rb_mut(), step, best);
        }
        copy(matrix.get_mut(.., columns), panel.rb());
    }

    #[inline(always)]
    fn eliminate(&mut self, step: usize, limit: usize) {
        let (top, below) = self.elements[step * self.width..].split_at_mut(self.width);
        let (mut best, mut largest) = (0, top[step].size());
        for (distance, candidate) in (1..).zip(below.iter().skip(step).step_by(self.width)) {
            if candidate.size() > largest {
                (best, largest) = (distance, candidate.size());
            }
        }
        self.pivots[step] = (step + best + 1) as i32;
        if best != 0 {
            top.swap_with_slice(&mut below[(best - 1) * self.width..][..self.width]);
        }
        for row in below.chunks_mut(self.width) {
            let factor = if top[step] == T::ZERO { row[step] } else { row[step].over(top[step]) };
            row[step] = factor;
            subtract_multiple(&mut row[step + 1..limit], factor, &top[step + 1..limit]);
        }
    }
}

/// One step of LU on contiguous columns. Gives how far below the diagonal the pivot was.
fn eliminate_in_columns<T: Scalar>(mut panel: MatMut<'_, T>, step: usize) -> usize {
    vectorised(
        #[inline(always)]
        || {
            // The bits of sizes are in the order of their values, and a search among integers is vectorised.
            let (candidates, mut largest) = (&column_mut(panel.rb_mut(), step)[step..], 0);
            for candidate in candidates {
                largest = candidate.size().max(0.0).to_bits().max(largest);
            }
            let is_largest = |candidate: &T| candidate.size().to_bits() == largest || candidates[0].size().is_nan();
            let distance = candidates.iter().position(is_largest).unwrap_or(0);
            (0..panel.ncols()).for_each(|number| column_mut(panel.rb_mut(), number).swap(step, step + distance));
            let (first, mut later) = panel.get_mut(step.., step..).split_at_col_mut(1);
            let (&mut pivot, factors) = column_mut(first, 0).split_first_mut().expect("the diagonal is there");
            if pivot != T::ZERO {
                for factor in &mut *factors {
                    *factor = factor.over(pivot);
                }
            }
            for number in 0..later.ncols() {
                let (above, rest) = column_mut(later.rb_mut(), number).split_at_mut(1);
                subtract_multiple(rest, above[0], factors);
            }
            distance
        },
    )
}

/// Gaussian elimination with partial pivoting, as LAPACK's `gtsv`. The first of `lower` and the last of `upper` are
/// not used, and `sides` is row-major. Fails with the row, counted from 1, of a zero pivot.
pub fn tridiagonal<T: Scalar>([lower, diagonal, upper]: [&mut [T]; 3], sides: &mut [T]) -> Result<(), usize> {
    let order = diagonal.len();
    let width = sides.len() / order.max(1);
    // `lower` becomes the second diagonal above the main one, which swaps fill in.
    for row in 1..order {
        let (above, this) = sides[(row - 1) * width..][..2 * width].split_at_mut(width);
        let mut fill_in = T::ZERO;
        if lower[row].size() > diagonal[row - 1].size() {
            std::mem::swap(&mut diagonal[row - 1], &mut lower[row]);
            std::mem::swap(&mut upper[row - 1], &mut diagonal[row]);
            if row + 1 < order {
                std::mem::swap(&mut fill_in, &mut upper[row]);
            }
            above.swap_with_slice(this);
        }
        if diagonal[row - 1] == T::ZERO {
            return Err(row);
        }
        let factor = lower[row].over(diagonal[row - 1]);
        diagonal[row] -= factor * upper[row - 1];
        if row + 1 < order {
            (lower[row], upper[row]) = (fill_in, upper[row] - factor * fill_in);
        } else {
            lower[row] = T::ZERO;
        }
        subtract_multiple(this, factor, above);
    }
    if diagonal.last() == Some(&T::ZERO) {
        return Err(order);
    }
    for row in (0..order).rev() {
        let (this, later) = sides[row * width..].split_at_mut(width);
        if row + 1 < order {
            subtract_multiple(this, upper[row], later);
        }
        if row + 2 < order {
            subtract_multiple(this, lower[row + 1], &later[width..]);
        }
        this.iter_mut().for_each(|value| *value = value.over(diagonal[row]));
    }
    Ok(())
}
