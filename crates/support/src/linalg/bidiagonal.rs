//! Singular value decompositions through the bidiagonal form, in the matrix's own precision.

use faer::MatMut;
use faer::reborrow::{Reborrow, ReborrowMut};

use super::bisection::{ITERATED_ORDER, largest_values};
use super::householder::{self, make_reflector};
use super::scalar::{Scalar, column, column_mut, dot, fill, matrix_bytes, set_identity, subtract_multiple, whole_rows};
use super::spectral::{FAILED, direction, rotate_columns};
use crate::Pool;
use crate::call::{Scratch, padded};
use crate::simd::{LANES, vectorised};

/// `U` and `V` of a matrix that has at least as many rows as columns. All three have [`whole_rows`].
pub type Vectors<'a, T> = Option<[MatMut<'a, T>; 2]>;

/// Whether it is quicker to decompose the `R` of a QR factorisation.
fn is_tall(rows: usize, columns: usize) -> bool {
    rows >= 3 * columns && rows >= 256
}

/// For a `U` of this `width`.
pub fn scratch_bytes<T: Scalar>(rows: usize, columns: usize, width: usize) -> usize {
    let lines = 2 * padded::<T>(whole_rows(rows)) + 4 * padded::<T>(columns) + 5 * padded::<f64>(columns);
    let squares = (1 + usize::from(is_tall(rows, columns))) * matrix_bytes::<T>(whole_rows(columns), columns);
    lines + squares + householder::scratch_bytes::<T>(whole_rows(rows), columns.max(width))
}

/// Gives the values in any order. `matrix` has at least two columns, and its largest element is near 1.
pub fn decompose<T: Scalar>(
    pool: &Pool,
    (mut matrix, rows): (MatMut<'_, T>, usize),
    values: &mut [f64],
    mut vectors: Vectors<'_, T>,
    mut scratch: Scratch<'_>,
) -> Result<(), usize> {
    let count = values.len();
    if !is_tall(rows, count) {
        return reduce_and_iterate(pool, matrix, values, vectors, scratch);
    }
    let (mut square, taus) = (scratch.matrix(whole_rows(count), count), scratch.take(count));
    householder::qr(pool, matrix.rb_mut(), taus, scratch.rest());
    fill(square.rb_mut(), |row, column| if row <= column { matrix[(row, column)] } else { T::ZERO });
    let corner = vectors.as_mut().map(|[u, v]| {
        set_identity(u.rb_mut());
        [u.rb_mut().get_mut(..whole_rows(count), ..count), v.rb_mut()]
    });
    reduce_and_iterate(pool, square, values, corner, scratch.rest())?;
    if let Some([u, _]) = vectors {
        householder::apply(pool, (matrix.rb(), taus), false, u, scratch);
    }
    Ok(())
}

fn reduce_and_iterate<T: Scalar>(
    pool: &Pool,
    mut matrix: MatMut<'_, T>,
    values: &mut [f64],
    vectors: Vectors<'_, T>,
    mut scratch: Scratch<'_>,
) -> Result<(), usize> {
    let count = values.len();
    let (mut across, above) = (scratch.matrix::<T>(whole_rows(count), count), scratch.take::<f64>(count));
    let (left_taus, right_taus) = (scratch.take(count), scratch.take(count - 1));
    vectorised(
        #[inline(always)]
        || reduce([matrix.rb_mut(), across.rb_mut()], [&mut *left_taus, &mut *right_taus], scratch.rest()),
    );
    for step in 0..count {
        values[step] = matrix[(step, step)].re();
        above[step] = if step + 1 < count { across[(step + 1, step)].re() } else { 0.0 };
    }
    let sides = match vectors {
        Some([mut u, mut v]) => {
            householder::product(pool, (matrix.rb(), left_taus), u.rb_mut(), scratch.rest());
            set_identity(v.rb_mut());
            householder::product(pool, (across.rb().get(1.., ..), right_taus), v.rb_mut().get_mut(1.., 1..), scratch);
            [u, v]
        }
        None if count <= ITERATED_ORDER => [matrix, across].map(|side| side.get_mut(..0, ..)),
        None => {
            // The values and their negatives are the eigenvalues of the matrix that has both bands, interleaved,
            // beside a diagonal of zeros.
            let rows = scratch.take::<[T::Part; 2]>(2 * count);
            let bands = values.iter().zip(&*above).flat_map(|(&value, &above)| [value, above]);
            for (row, element) in rows.iter_mut().zip([0.0].into_iter().chain(bands)) {
                *row = [0.0, element * element].map(|part| Scalar::of(part, 0.0));
            }
            largest_values(pool, rows, values);
            values.iter_mut().for_each(|value| *value = value.abs());
            return Ok(());
        }
    };
    vectorised(
        #[inline(always)]
        || iterate(values, above, sides),
    )
}

/// Leaves the diagonal above the left reflectors in `matrix`. Column `j` of `across` gets, from row `j + 1` on, the
/// element beside the diagonal and a right reflector. Each step makes two passes over what is left.
#[inline(always)]
fn reduce<T: Scalar>(
    [mut matrix, mut across]: [MatMut<'_, T>; 2],
    [left_taus, right_taus]: [&mut [T]; 2],
    mut scratch: Scratch<'_>,
) {
    let (rows, count) = matrix.shape();
    let (vector, image, factors) = (scratch.take::<T>(rows), scratch.take::<T>(rows), scratch.take::<T>(count));
    // Each column still owes its factor times `image` to the last right reflector.
    image.fill(T::ZERO);
    factors.fill(T::ZERO);
    for step in 0..count {
        // Leading zeros let each loop start on a whole vector.
        let (top, zeros) = (step / LANES * LANES, step % LANES);
        let (vector, image, mut rest) = (&mut vector[top..], &mut image[top..], matrix.rb_mut().get_mut(top.., ..));
        let first = column_mut(rest.rb_mut(), step);
        subtract_multiple(first, factors[step], image);
        left_taus[step] = make_reflector(&mut first[zeros..]);
        if step + 1 == count {
            return;
        }
        vector.copy_from_slice(first);
        vector[..zeros].fill(T::ZERO);
        vector[zeros] = T::ONE;
        let row = column_mut(across.rb_mut(), step);
        row.fill(T::ZERO);
        for j in step + 1..count {
            let column = column_mut(rest.rb_mut(), j);
            subtract_multiple(column, factors[j], image);
            factors[j] = left_taus[step].conjugate() * dot(vector, column);
            row[j] = (column[zeros] - factors[j]).conjugate();
        }
        right_taus[step] = make_reflector(&mut row[step + 1..]);
        image.fill(T::ZERO);
        for j in step + 1..count {
            let weight = if j == step + 1 { T::ONE } else { row[j] };
            subtract_multiple(column_mut(rest.rb_mut(), j), factors[j], vector);
            subtract_multiple(image, -right_taus[step] * weight, column(rest.rb(), j));
            factors[j] = weight.conjugate();
        }
    }
}

/// Golub and Kahan's shifted QR iteration, which rotates `U` and `V` along. The last element of `above` is zero.
#[inline(always)]
fn iterate<T: Scalar>(
    diagonal: &mut [f64],
    above: &mut [f64],
    [mut u, mut v]: [MatMut<'_, T>; 2],
) -> Result<(), usize> {
    let precision = T::PRECISION / 2.0;
    for last in (0..diagonal.len()).rev() {
        for sweep in 0.. {
            // Small values are sought to their own precision at first, and then only to that of the largest.
            // Between equal values the shift is all rounding error, and an element stops some units short of that.
            let precision = precision * (usize::clamp(sweep, 10, 100) - 9) as f64;
            let floor = if sweep < 10 { precision * precision } else { precision };
            let splits = |at: usize| above[at].abs() <= floor.max(precision * diagonal[at + 1].abs());
            let first = (0..last).rev().find(|&at| splits(at)).map_or(0, |at| at + 1);
            if first > 0 {
                above[first - 1] = 0.0;
            }
            if first == last {
                break;
            } else if sweep > 100 + diagonal.len() {
                return Err(FAILED);
            }
            // A zero on the diagonal would stop the bulge, so its row is cleared, which splits the matrix.
            if let Some(row) = (first..last).rev().find(|&at| diagonal[at].abs() <= floor) {
                let mut bulge = std::mem::take(&mut above[row]);
                for at in row + 1..=last {
                    let (cosine, sine, radius) = rotation(diagonal[at], bulge);
                    (diagonal[at], bulge, above[at]) = (radius, -sine * above[at], cosine * above[at]);
                    rotate_columns(u.rb_mut(), [row, at], cosine, sine);
                }
                continue;
            }
            let (coupling, corner) =
                (diagonal[last - 1] * above[last - 1], diagonal[last].powi(2) + above[last - 1].powi(2));
            let gap =
                (diagonal[last - 1].powi(2) + if last > 1 { above[last - 2].powi(2) } else { 0.0 } - corner) / 2.0;
            let shift = corner - coupling * coupling / (gap + (gap * gap + coupling * coupling).sqrt().copysign(gap));
            let (mut pivot, mut bulge) = (diagonal[first].powi(2) - shift, diagonal[first] * above[first]);
            for at in first..last {
                let (cosine, sine, radius) = rotation(pivot, bulge);
                if at > first {
                    above[at - 1] = radius;
                }
                rotate_columns(v.rb_mut(), [at, at + 1], cosine, -sine);
                let (beside, next) = (cosine * above[at] - sine * diagonal[at], cosine * diagonal[at + 1]);
                let (cosine, sine, radius) =
                    rotation(cosine * diagonal[at] + sine * above[at], sine * diagonal[at + 1]);
                rotate_columns(u.rb_mut(), [at, at + 1], cosine, -sine);
                (diagonal[at], diagonal[at + 1]) = (radius, cosine * next - sine * beside);
                (pivot, bulge) = (cosine * beside + sine * next, sine * above[at + 1]);
                above[at + 1] *= cosine;
            }
            above[last - 1] = pivot;
        }
        if diagonal[last].is_sign_negative() {
            diagonal[last] = -diagonal[last];
            column_mut(v.rb_mut(), last).iter_mut().for_each(|element| *element = -*element);
        }
    }
    Ok(())
}

/// The cosine and sine of a vector's angle, and its length.
#[inline(always)]
fn rotation(x: f64, y: f64) -> (f64, f64, f64) {
    let square = x * x + y * y;
    if square < f64::SAFE_SQUARE {
        let (sine, cosine, square) = direction(y, x);
        return (cosine / square.sqrt(), sine / square.sqrt(), x.hypot(y));
    }
    // Each step waits for the last, so the root and the reciprocal are taken side by side.
    let (radius, reciprocal) = (square.sqrt(), square.recip());
    (x * reciprocal * radius, y * reciprocal * radius, radius)
}
