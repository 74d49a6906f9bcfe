//! The four number types behind one trait, and the loops over vectors and matrices that every algorithm shares.

use std::hint::{black_box, select_unpredictable};
use std::ops::{Add, Mul, Neg, Sub};

use bytemuck::Pod;
use faer::reborrow::ReborrowMut;
use faer::traits::ComplexField;
use faer::{MatMut, MatRef, c32, c64};

use crate::call::{Scratch, padded};
use crate::simd::{Aligned, LANES, Lanes, already_vectorised, vectorised};

/// Single numbers, such as norms and pivots, are worked out in `f64` whatever the type.
pub trait Scalar:
    ComplexField + Pod + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> + Neg<Output = Self>
{
    /// The type of the real and imaginary parts.
    type Part: Scalar;
    /// The complex type with such parts.
    type Paired: Scalar;
    /// The type of this kind with `f64` parts. `faer`'s iterations are large, so they are compiled for these only.
    type Wide: Scalar<Part = f64>;
    const ZERO: Self;
    const ONE: Self;
    const PRECISION: f64;
    /// The smallest normal number.
    const TINY: f64;
    /// A sum of squares above this has lost nothing to underflow.
    const SAFE_SQUARE: f64;

    /// Rounds, and drops the imaginary part if the type has none.
    fn of(re: f64, im: f64) -> Self;
    fn re(self) -> f64;
    fn im(self) -> f64;
    fn conjugate(self) -> Self;
    /// Division that overflows only if the quotient does.
    fn over(self, divisor: Self) -> Self;

    fn cast<U: Scalar>(self) -> U {
        U::of(self.re(), self.im())
    }

    fn scaled<U: Scalar>(self, factor: f64) -> U {
        U::of(self.re() * factor, self.im() * factor)
    }

    /// LAPACK's cheap measure of size.
    fn size(self) -> f64 {
        if Self::IS_REAL { self.re().abs() } else { self.re().abs() + self.im().abs() }
    }

    fn square(self) -> f64 {
        if Self::IS_REAL { self.re() * self.re() } else { self.re() * self.re() + self.im() * self.im() }
    }
}

macro_rules! scalars {
    ($real:ident, $complex:ident) => {
        impl Scalar for $real {
            type Part = Self;
            type Paired = $complex;
            type Wide = f64;
            const ZERO: Self = 0.0;
            const ONE: Self = 1.0;
            const PRECISION: f64 = $real::EPSILON as f64;
            const TINY: f64 = $real::MIN_POSITIVE as f64;
            const SAFE_SQUARE: f64 = ($real::MIN_POSITIVE / $real::EPSILON) as f64;

            fn of(re: f64, _: f64) -> Self {
                re as Self
            }
            fn re(self) -> f64 {
                self.into()
            }
            fn im(self) -> f64 {
                0.0
            }
            fn conjugate(self) -> Self {
                self
            }
            fn over(self, divisor: Self) -> Self {
                self / divisor
            }
        }

        impl Scalar for $complex {
            type Part = $real;
            type Paired = Self;
            type Wide = c64;
            const ZERO: Self = Self::new(0.0, 0.0);
            const ONE: Self = Self::new(1.0, 0.0);
            const PRECISION: f64 = $real::PRECISION;
            const TINY: f64 = $real::TINY;
            const SAFE_SQUARE: f64 = $real::SAFE_SQUARE;

            fn of(re: f64, im: f64) -> Self {
                Self::new(re as $real, im as $real)
            }
            fn re(self) -> f64 {
                self.re.into()
            }
            fn im(self) -> f64 {
                self.im.into()
            }
            fn conjugate(self) -> Self {
                self.conj()
            }
            #[inline]
            fn over(self, divisor: Self) -> Self {
                let unit = divisor / divisor.re.abs().max(divisor.im.abs());
                self * unit.conj() / (unit.re * divisor.re + unit.im * divisor.im)
            }
        }
    };
}

scalars!(f32, c32);
scalars!(f64, c64);

/// The sum of `conj(x[i]) * y[i]`, in an order that depends only on the length.
#[inline(always)]
pub fn dot<T: Scalar>(x: &[T], y: &[T]) -> T {
    if x.len() < LANES {
        x.iter().zip(y).fold(T::ZERO, |sum, (&x, &y)| sum + x.conjugate() * y)
    } else if T::IS_REAL {
        long_dot(x, y)
    } else {
        complex_dot(x, y)
    }
}

/// Complex loops are long to compile and to run, so they are called and not inlined.
#[inline(never)]
fn complex_dot<T: Scalar>(x: &[T], y: &[T]) -> T {
    vectorised(
        #[inline(always)]
        || long_dot(x, y),
    )
}

#[inline(always)]
fn long_dot<T: Scalar>(x: &[T], y: &[T]) -> T {
    let ((head, x_blocks), (_, y_blocks)) = (x.as_rchunks(), y[..x.len()].as_rchunks());
    let product = |x, y| Lanes::<T>(x).map(|_, x| x.conjugate()) * Lanes(y);
    let Aligned(sums) = &mut Aligned(Lanes::splat(T::ZERO));
    for (&x, &y) in x_blocks.iter().zip(y_blocks) {
        *sums = *sums + product(x, y);
    }
    // Left to itself, LLVM narrows the loop's vectors to suit the sums below.
    black_box(&mut *sums);
    if !head.is_empty() {
        let (terms, count) = (product(first_block(x), first_block(y)), head.len() as u32);
        *sums = *sums + terms.map(|lane, term| select_unpredictable((lane as u32) < count, term, T::ZERO));
        black_box(&mut *sums);
    }
    let quarter = |lane: usize| (sums.0[lane] + sums.0[lane + 8]) + (sums.0[lane + 4] + sums.0[lane + 12]);
    (quarter(0) + quarter(2)) + (quarter(1) + quarter(3))
}

#[inline(always)]
fn first_block<T: Copy>(long: &[T]) -> [T; LANES] {
    *long.first_chunk().expect("the vector is long")
}

/// `target -= factor * source`, where the source is at least as long.
#[inline(always)]
pub fn subtract_multiple<T: Scalar>(target: &mut [T], factor: T, source: &[T]) {
    if target.len() < LANES {
        target.iter_mut().zip(source).for_each(|(target, &source)| *target -= factor * source);
    } else if T::IS_REAL {
        subtract_long_multiple(target, factor, source);
    } else {
        subtract_complex_multiple(target, factor, source);
    }
}

#[inline(never)]
fn subtract_complex_multiple<T: Scalar>(target: &mut [T], factor: T, source: &[T]) {
    vectorised(
        #[inline(always)]
        || subtract_long_multiple(target, factor, source),
    );
}

#[inline(always)]
fn subtract_long_multiple<T: Scalar>(target: &mut [T], factor: T, source: &[T]) {
    let (source, first) = (&source[..target.len()], first_block(target));
    let updated = |target, source| (Lanes(target) - Lanes::splat(factor) * Lanes(source)).0;
    let (head, blocks) = target.as_rchunks_mut();
    for (target, &source) in blocks.iter_mut().zip(source.as_rchunks().1) {
        already_vectorised();
        *target = updated(*target, source);
    }
    // A vector that overlaps the first block writes the same numbers there again.
    if !head.is_empty() {
        target[..LANES].copy_from_slice(&updated(first, first_block(source)));
    }
}

/// The Euclidean norm, which overflows or underflows only if the answer does.
#[inline(always)]
pub fn norm<T: Scalar>(x: &[T]) -> f64 {
    let square = dot(x, x).re();
    if (T::SAFE_SQUARE..f64::INFINITY).contains(&square) { square.sqrt() } else { careful_norm(x) }
}

#[cold]
pub fn careful_norm<T: Scalar>(x: &[T]) -> f64 {
    x.iter().fold(0.0, |norm, element| element.re().hypot(element.im()).hypot(norm))
}

pub fn normalize(vector: &mut [c64]) {
    let length = norm(vector);
    vector.iter_mut().for_each(|element| *element /= length);
}

/// Sets each element from its row and column, in blocks so that a transposing copy stays in cache.
#[inline]
pub fn fill<T>(mut matrix: MatMut<'_, T>, element: impl Fn(usize, usize) -> T) {
    const BLOCK: usize = 16;
    for top in (0..matrix.nrows()).step_by(BLOCK) {
        for column in 0..matrix.ncols() {
            for row in top..matrix.nrows().min(top + BLOCK) {
                matrix[(row, column)] = element(row, column);
            }
        }
    }
}

pub fn copy<T: Scalar>(target: MatMut<'_, T>, source: MatRef<'_, T>) {
    // Stores that are not contiguous cost more than such loads.
    let flip = target.row_stride().abs() > target.col_stride().abs();
    let (target, source) = if flip { (target.transpose_mut(), source.transpose()) } else { (target, source) };
    fill(target, |row, column| source[(row, column)]);
}

pub fn set_identity<T: Scalar>(mut matrix: MatMut<'_, T>) {
    for number in 0..matrix.ncols() {
        let column = column_mut(matrix.rb_mut(), number);
        column.fill(T::ZERO);
        column.get_mut(number).into_iter().for_each(|diagonal| *diagonal = T::ONE);
    }
}

/// A column of a matrix whose columns are contiguous.
#[inline(always)]
pub fn column<T>(matrix: MatRef<'_, T>, number: usize) -> &[T] {
    matrix.col(number).try_as_col_major().expect("columns are contiguous").as_slice()
}

#[inline(always)]
pub fn column_mut<T>(matrix: MatMut<'_, T>, number: usize) -> &mut [T] {
    matrix.col_mut(number).try_as_col_major_mut().expect("columns are contiguous").as_slice_mut()
}

/// Long columns start on a cache line, and an odd number of lines apart, which spreads a row over the cache's sets.
fn column_stride<T>(rows: usize) -> usize {
    let line = 64 / size_of::<T>();
    if rows <= 16 { rows } else { (rows.div_ceil(line) | 1) * line }
}

/// How many rows to give a matrix, with zeros below its own, so that loops down its columns take whole vectors.
pub fn whole_rows(rows: usize) -> usize {
    if rows <= LANES / 2 { rows } else { rows.next_multiple_of(LANES) }
}

pub fn matrix_bytes<T>(rows: usize, columns: usize) -> usize {
    padded::<T>(column_stride::<T>(rows) * columns)
}

impl<'a> Scratch<'a> {
    /// Takes [`matrix_bytes`], as a matrix with contiguous columns.
    pub fn matrix<T: Pod>(&mut self, rows: usize, columns: usize) -> MatMut<'a, T> {
        let stride = column_stride::<T>(rows);
        MatMut::from_column_major_slice_mut(self.take(stride * columns), stride, columns).subrows_mut(0, rows)
    }

    pub fn copy_of<T: Scalar>(&mut self, source: MatRef<'_, T>) -> MatMut<'a, T> {
        let mut matrix = self.matrix(source.nrows(), source.ncols());
        copy(matrix.rb_mut(), source);
        matrix
    }
}
