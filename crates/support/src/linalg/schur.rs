//! The Schur form `A = Z T Z^H`, by the shifted QR iteration in double precision, with plane rotations throughout.
//!
//! `T` is upper triangular, except that a real matrix keeps a block `[[a, b], [c, a]]` with `b c < 0` for each pair of
//! complex eigenvalues. The order along the diagonal is whatever the iteration finds, so the interpreter runs this too.

use faer::{MatRef, c64};

use super::francis::pair;
use super::scalar::Scalar;
use super::spectral::{FAILED, scale_of};
use crate::call::{Scratch, padded};

/// After so many sweeps for one eigenvalue, an element need only be small beside the whole matrix to count as zero.
const PATIENT_SWEEPS: usize = 30;
const MOST_SWEEPS: usize = 300;

/// Replaces a row-major matrix by its Schur form, and gives the vectors and the eigenvalues, or a failure's status.
pub fn real_schur(form: &mut [f64], vectors: &mut [f64], values: &mut [c64]) -> Result<(), usize> {
    in_place(form, vectors, values)
}

/// [`real_schur`] for a complex matrix.
pub fn complex_schur(form: &mut [c64], vectors: &mut [c64], values: &mut [c64]) -> Result<(), usize> {
    in_place(form, vectors, values)
}

pub fn scratch_bytes<T: Scalar>(order: usize) -> usize {
    2 * padded::<T::Wide>(order * order) + padded::<c64>(order)
}

pub fn decompose<T: Scalar>(
    matrix: &[T],
    [form, vectors]: [&mut [T]; 2],
    values: &mut [T::Paired],
    mut scratch: Scratch<'_>,
) -> Result<(), usize> {
    fn convert<T: Scalar, U: Scalar>(target: &mut [U], source: &[T]) {
        target.iter_mut().zip(source).for_each(|(target, source)| *target = source.cast());
    }
    let (wide_form, wide_vectors) = (scratch.take::<T::Wide>(matrix.len()), scratch.take(matrix.len()));
    let wide_values = scratch.take(values.len());
    convert(wide_form, matrix);
    in_place(wide_form, wide_vectors, wide_values)?;
    convert(form, wide_form);
    convert(vectors, wide_vectors);
    convert(values, wide_values);
    Ok(())
}

#[inline(never)]
fn in_place<T: Scalar>(form: &mut [T], vectors: &mut [T], values: &mut [c64]) -> Result<(), usize> {
    let order = values.len();
    let scale = scale_of(MatRef::from_row_major_slice(form, order, order), false)?;
    form.iter_mut().for_each(|element| *element = element.scaled(scale));
    vectors.fill(T::ZERO);
    vectors.iter_mut().step_by(order + 1).for_each(|element| *element = T::ONE);
    let mut similar = Similar { order, form, vectors };
    similar.iterate()?;
    for (k, value) in values.iter_mut().enumerate() {
        let part = |k: usize| similar.at(k, k - 1).size().sqrt() * similar.at(k - 1, k).size().sqrt();
        let imaginary = if k + 1 < order { part(k + 1) } else { 0.0 } - if k > 0 { part(k) } else { 0.0 };
        *value = (similar.at(k, k).cast::<c64>() + c64::new(0.0, imaginary)) / scale;
    }
    form.iter_mut().for_each(|element| *element = element.scaled(scale.recip()));
    (0..order).for_each(|row| (0..row).for_each(|column| vectors.swap(row * order + column, column * order + row)));
    Ok(())
}

/// A matrix on its way to `T`, with its largest element near 1, and the transpose of `Z` so far.
struct Similar<'a, T> {
    order: usize,
    form: &'a mut [T],
    vectors: &'a mut [T],
}

impl<T: Scalar> Similar<'_, T> {
    fn at(&self, row: usize, column: usize) -> T {
        self.form[row * self.order + column]
    }

    fn set(&mut self, row: usize, column: usize, element: T) {
        self.form[row * self.order + column] = element;
    }

    fn block(&self, k: usize) -> [T; 4] {
        [self.at(k, k), self.at(k, k + 1), self.at(k + 1, k), self.at(k + 1, k + 1)]
    }

    fn iterate(&mut self) -> Result<(), usize> {
        let order = self.order;
        (0..order).for_each(|column| self.clear(column, order, order));
        let (mut end, mut sweeps) = (order, 0);
        while end > 0 {
            let floor = if sweeps < PATIENT_SWEEPS { f64::SAFE_SQUARE.sqrt() } else { 1.0 };
            let splits = |&k: &usize| {
                let [before, _, below, after] = self.block(k - 1).map(T::size);
                below <= f64::EPSILON * (before + after).max(floor)
            };
            let first = (1..end).rfind(splits).unwrap_or(0);
            if first > 0 {
                self.set(first, first - 1, T::ZERO);
            }
            match end - first {
                1 => (end, sweeps) = (first, 0),
                2 if T::IS_REAL => {
                    self.standardize(first);
                    (end, sweeps) = (first, 0);
                }
                _ if sweeps == MOST_SWEEPS => return Err(FAILED),
                _ => {
                    sweeps += 1;
                    self.sweep(first, end, sweeps % 10 == 0);
                }
            }
        }
        Ok(())
    }

    /// One step on an unreduced block: with two shifts if it is real, and otherwise with one.
    fn sweep(&mut self, first: usize, end: usize, is_stuck: bool) {
        let (corner, [a, b, c, d]) = (self.block(end - 2), self.block(first));
        // Some matrices, such as cyclic permutations, are left as they are by their own shifts.
        let odd_shift = is_stuck.then(|| corner[3].cast::<c64>() + c64::new(0.75, 0.66) * corner[2].size());
        if T::IS_REAL {
            let [one, other] = odd_shift.map_or_else(|| pair(corner.map(T::re)), |shift| [shift, shift.conj()]);
            let head = ((a.re() - one) * (a.re() - other)).re + (b * c).re();
            let tail = [c.scaled((a.re() - one.re) + (d.re() - other.re)), c * self.at(first + 2, first + 1)];
            let length = self.turn(first + 1, tail, first, first + 4);
            self.turn(first, [T::of(head, 0.0), length], first, first + 4);
        } else {
            let shift = odd_shift.unwrap_or_else(|| nearer_eigenvalue(corner.map(T::cast)));
            self.turn(first, [a - shift.cast::<T>(), c], first, first + 3);
        }
        (first..end).for_each(|column| self.clear(column, end.min(column + 4), column + 5));
    }

    /// Makes a real 2x2 block triangular if its eigenvalues are real, and otherwise gives it an even diagonal.
    fn standardize(&mut self, k: usize) {
        let gap_and_discriminant = |[a, b, c, d]: [T; 4]| ((a - d).re() / 2.0, (a - d).square() / 4.0 + (b * c).re());
        let [a, b, c, d] = self.block(k);
        if gap_and_discriminant(self.block(k)).1 < 0.0 {
            let (sum, mean) = ((b + c).re(), (a + d).scaled(0.5));
            self.turn(k, [T::of(sum + sum.hypot((a - d).re()).copysign(sum), 0.0), d - a], k, k + 2);
            self.set(k, k, mean);
            self.set(k + 1, k + 1, mean);
        }
        // Rounding may just have made a close pair real.
        let (gap, discriminant) = gap_and_discriminant(self.block(k));
        if discriminant >= 0.0 {
            self.turn(k, [T::of(gap + discriminant.sqrt().copysign(gap), 0.0), self.at(k + 1, k)], k, k + 2);
            self.set(k + 1, k, T::ZERO);
        }
    }

    /// Clears a column from two rows below the diagonal to `end`. The columns that turn are zero from row `height` on.
    fn clear(&mut self, column: usize, end: usize, height: usize) {
        for row in (column + 2..end).rev() {
            self.turn(row - 1, [self.at(row - 1, column), self.at(row, column)], column, height);
            self.set(row, column, T::ZERO);
        }
    }

    /// Applies to lines `k` and `k + 1` the rotation that takes `[x, y]` to `[length, 0]`, and gives that length.
    /// The rows are zero before column `start`, and the columns from row `height` on.
    fn turn(&mut self, k: usize, [x, y]: [T; 2], start: usize, height: usize) -> T {
        if y.size() == 0.0 {
            return x;
        }
        let (order, largest) = (self.order, x.size().max(y.size()));
        let [x, y] = [x, y].map(|part| T::of(part.re() / largest, part.im() / largest));
        let length = (x.square() + y.square()).sqrt();
        let [cosine, sine] = [x, y].map(|part| part.scaled::<T>(length.recip()));
        let turned = |a: &mut T, b: &mut T, [cosine, sine]: [T; 2]| {
            (*a, *b) = (cosine * *a + sine * *b, cosine.conjugate() * *b - sine.conjugate() * *a);
        };
        let rows = |matrix: &mut [T], start: usize, rotation| {
            let (upper, lower) = matrix[k * order..(k + 2) * order].split_at_mut(order);
            upper[start..].iter_mut().zip(&mut lower[start..]).for_each(|(a, b)| turned(a, b, rotation));
        };
        rows(self.form, start, [cosine.conjugate(), sine.conjugate()]);
        rows(self.vectors, 0, [cosine, sine]);
        for row in self.form.chunks_exact_mut(order).take(height) {
            let (left, right) = row.split_at_mut(k + 1);
            turned(&mut left[k], &mut right[0], [cosine, sine]);
        }
        T::of(length * largest, 0.0)
    }
}

/// The eigenvalue of a 2x2 matrix that is nearer its last element.
fn nearer_eigenvalue([a, b, c, d]: [c64; 4]) -> c64 {
    let gap = (a - d) / 2.0;
    let square = gap * gap + b * c;
    // The standard library's complex root would go through trigonometry.
    let larger = ((square.re.hypot(square.im) + square.re.abs()) / 2.0).sqrt();
    let smaller = if larger == 0.0 { 0.0 } else { square.im / larger / 2.0 };
    let root = if square.re < 0.0 { c64::new(smaller, larger) } else { c64::new(larger, smaller) };
    let farther = if (gap.conj() * root).re < 0.0 { gap - root } else { gap + root };
    if farther.size() == 0.0 { d } else { d - (b * c).over(farther) }
}
