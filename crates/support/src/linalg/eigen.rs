//! Eigenvalues and eigenvectors of general matrices, in double precision: on `faer`, or [`francis`] if it can.
//!
//! Where real eigenvalues nearly coincide, `faer`'s vectors may be NaN or have half their digits wrong. So they are
//! checked, and [`substitution`] finds them again if they fail.

use std::ops::Range;

use faer::diag::DiagMut;
use faer::linalg::evd::{ComputeEigenvectors, evd_cplx, evd_real, evd_scratch};
use faer::reborrow::{Reborrow, ReborrowMut};
use faer::{MatMut, MatRef, Par, c64};

use super::scalar::{Scalar, column, column_mut, fill, matrix_bytes, normalize, subtract_multiple};
use super::spectral::{FAILED, order_by, phase_of, scale_of};
use super::{francis, substitution};
use crate::call::{Scratch, padded};

/// The left and the right vectors, if they are wanted.
pub type Vectors<'a, T> = [Option<MatMut<'a, T>>; 2];

pub fn scratch_bytes<T: Scalar>(order: usize, wanted: [bool; 2]) -> usize {
    let [left, right] = wanted.map(|wanted| if wanted { ComputeEigenvectors::Yes } else { ComputeEigenvectors::No });
    let stack = evd_scratch::<T::Wide>(order, left, right, Par::Seq, Default::default()).unaligned_bytes_required();
    let sides = wanted.into_iter().filter(|&wanted| wanted).count();
    (2 + sides) * (matrix_bytes::<c64>(order, order) + matrix_bytes::<f64>(order, order))
        + 5 * padded::<c64>(order)
        + stack.max(substitution::scratch_bytes(order))
}

/// Gives the values in falling order of their real parts, each conjugate pair together with its positive part first.
/// The vectors have length 1.
pub fn decompose<T: Scalar>(
    matrix: MatRef<'_, T>,
    values: &mut [T::Paired],
    vectors: Vectors<'_, T::Paired>,
    mut scratch: Scratch<'_>,
) -> Result<(), usize> {
    let (order, scale) = (values.len(), scale_of(matrix, false)?);
    let (mut scaled, found_values) = (scratch.matrix::<c64>(order, order), scratch.take::<c64>(order));
    fill(scaled.rb_mut(), |row, column| matrix[(row, column)].scaled(scale));
    let mut found = vectors.each_ref().map(|side| side.is_some().then(|| scratch.matrix::<c64>(order, order)));
    if !decompose_balanced::<T>(scaled.rb(), found_values, &mut found, scratch.rest()) {
        iterate::<T>(scaled.rb(), found_values, &mut found, scratch.rest())?;
    }
    let key = |value: c64| (-value.re, -value.im.abs());
    let sorted = order_by(order, |number| key(found_values[number]), &mut scratch);
    values.iter_mut().zip(sorted).for_each(|(value, &number)| *value = (found_values[number] / scale).cast());
    for (mut target, source) in vectors.into_iter().flatten().zip(found.into_iter().flatten()) {
        for (place, &number) in sorted.iter().enumerate() {
            let (vector, phase) = (column(source.rb(), number), phase_of(column(source.rb(), number)));
            vector.iter().enumerate().for_each(|(row, element)| target[(row, place)] = (element * phase).cast());
        }
    }
    Ok(())
}

/// Decomposes the matrix through its balanced form, and says whether that was worth doing and went well. Undoing the
/// weights can magnify the errors in the vectors without bound, so each is checked.
fn decompose_balanced<T: Scalar>(
    matrix: MatRef<'_, c64>,
    values: &mut [c64],
    vectors: &mut Vectors<'_, c64>,
    mut scratch: Scratch<'_>,
) -> bool {
    let order = values.len();
    let (mut balanced, weights) = (scratch.copy_of(matrix), scratch.take(order));
    let helps = balance(balanced.rb_mut(), weights) < 1.0 / 8.0;
    if !helps || iterate::<T>(balanced.rb(), values, vectors, scratch.rest()).is_err() {
        return false;
    }
    for (is_left, side) in [true, false].into_iter().zip(&mut *vectors) {
        let Some(side) = side else { continue };
        for number in 0..order {
            let vector = column_mut(side.rb_mut(), number);
            vector
                .iter_mut()
                .zip(&*weights)
                .for_each(|(x, &weight)| *x *= if is_left { weight.recip() } else { weight });
            normalize(vector);
        }
    }
    (0..order).all(|number| are_eigenvectors(matrix, values, vectors, number..number + 1, scratch.rest()))
}

/// Whether the vectors with these numbers fit their values to nearly full precision. It tests one uneven mixture of
/// them, which costs as much as testing one vector.
fn are_eigenvectors(
    matrix: MatRef<'_, c64>,
    values: &[c64],
    vectors: &Vectors<'_, c64>,
    numbers: Range<usize>,
    mut scratch: Scratch<'_>,
) -> bool {
    const GOLDEN_RATIO: f64 = 1.618_033_988_749_895;
    let order = values.len();
    let tolerance = 16.0 * order as f64 * (numbers.len() as f64).sqrt() * f64::EPSILON;
    let [mixture, image] = [(); 2].map(|()| scratch.take::<c64>(order));
    [true, false].into_iter().zip(vectors).all(|(is_left, side)| {
        let Some(side) = side else { return true };
        mixture.fill(c64::ZERO);
        image.fill(c64::ZERO);
        for (place, number) in numbers.clone().enumerate() {
            let (value, vector) = (values[number], column(side.rb(), number));
            let weight = 1.0 + (place as f64 * GOLDEN_RATIO).fract();
            subtract_multiple(mixture, weight.into(), vector);
            subtract_multiple(image, if is_left { value.conj() } else { value } * weight, vector);
        }
        let element = |row, column| if is_left { matrix[(column, row)].conj() } else { matrix[(row, column)] };
        let residual = |row| (0..order).map(|at| element(row, at) * mixture[at]).sum::<c64>() - image[row];
        (0..order).all(|row| residual(row).size() <= tolerance)
    })
}

/// The values in any order, and vectors of length 1.
fn iterate<T: Scalar>(
    matrix: MatRef<'_, c64>,
    values: &mut [c64],
    vectors: &mut Vectors<'_, c64>,
    mut scratch: Scratch<'_>,
) -> Result<(), usize> {
    if T::IS_REAL && values.len() <= francis::LARGEST_ORDER && vectors.iter().all(Option::is_none) {
        let mut scratch = scratch.rest();
        let mut real = scratch.matrix(values.len(), values.len());
        fill(real.rb_mut(), |row, column| matrix[(row, column)].re);
        if francis::eigenvalues(real, T::PRECISION, values, scratch) {
            return Ok(());
        }
    }
    // `faer` does not report an iteration that gave up, but leaves its values unwritten.
    values.fill(c64::new(f64::NAN, 0.0));
    let [left, right] = vectors.each_mut().map(ReborrowMut::rb_mut);
    let has_ended = if T::IS_REAL {
        iterate_real(matrix, values, [left, right], scratch.rest()).is_ok()
    } else {
        let (diagonal, stack) = (DiagMut::from_slice_mut(values), scratch.rest().into_stack());
        evd_cplx(matrix, diagonal, left, right, Par::Seq, stack, Default::default()).is_ok()
    };
    for side in vectors.iter_mut().flatten() {
        (0..values.len()).for_each(|number| normalize(column_mut(side.rb_mut(), number)));
    }
    let has_values = has_ended && values.iter().all(|value| value.is_finite());
    if has_values && are_eigenvectors(matrix, values, vectors, 0..values.len(), scratch.rest()) {
        return Ok(());
    }
    substitution::decompose((matrix, T::IS_REAL), values, vectors, scratch)
}

/// Replaces `A` by `D^-1 A D`, for powers of two that even out each row and its column. That keeps the eigenvalues,
/// and can shrink the norm, on which their errors depend, by many orders. Gives the factor by which it did.
fn balance(mut matrix: MatMut<'_, c64>, weights: &mut [f64]) -> f64 {
    let total = |matrix: MatRef<'_, c64>| {
        (0..matrix.ncols()).flat_map(|at| column(matrix, at)).map(|element| element.size()).sum::<f64>()
    };
    let before = total(matrix.rb());
    weights.fill(1.0);
    let sweep_is_idle = |_| {
        let mut idle = true;
        for (line, weight) in weights.iter_mut().enumerate() {
            let column: f64 = matrix.rb().col(line).iter().map(|element| element.size()).sum();
            let row: f64 = matrix.rb().row(line).iter().map(|element| element.size()).sum();
            let factor = ((row / column).log2() / 2.0).round().exp2();
            if column * factor + row / factor < 0.95 * (column + row) && (1e-140..1e140).contains(&(*weight * factor)) {
                (idle, *weight) = (false, *weight * factor);
                matrix.rb_mut().col_mut(line).iter_mut().for_each(|element| *element *= factor);
                matrix.rb_mut().row_mut(line).iter_mut().for_each(|element| *element /= factor);
            }
        }
        idle
    };
    (0..100).any(sweep_is_idle);
    total(matrix.rb()) / before
}

/// Works in real arithmetic, so that real eigenvalues stay real and the others come in exact pairs.
fn iterate_real(
    matrix: MatRef<'_, c64>,
    values: &mut [c64],
    mut vectors: Vectors<'_, c64>,
    mut scratch: Scratch<'_>,
) -> Result<(), usize> {
    let order = values.len();
    let (mut real, re, im) = (scratch.matrix(order, order), scratch.take::<f64>(order), scratch.take::<f64>(order));
    re.fill(f64::NAN);
    im.fill(0.0);
    fill(real.rb_mut(), |row, column| matrix[(row, column)].re);
    let mut packed = vectors.each_ref().map(|side| side.is_some().then(|| scratch.matrix::<f64>(order, order)));
    let [left, right] = packed.each_mut().map(ReborrowMut::rb_mut);
    let ([re_part, im_part], stack) = ([&mut *re, &mut *im].map(DiagMut::from_slice_mut), scratch.into_stack());
    evd_real(real.rb(), re_part, im_part, left, right, Par::Seq, stack, Default::default()).map_err(|_| FAILED)?;
    let mut first = 0;
    // The two columns of a pair hold the real and the imaginary part of its first vector.
    while first < order {
        let width = if im[first] == 0.0 { 1 } else { 2 };
        for (number, sign) in (first..first + width).zip([im[first].signum(), -im[first].signum()]) {
            values[number] = c64::new(re[first], if width == 1 { 0.0 } else { sign * im[first] });
            for (target, source) in vectors.iter_mut().flatten().zip(packed.iter().flatten()) {
                for row in 0..order {
                    let imaginary = if width == 1 { 0.0 } else { sign * source[(row, first + 1)] };
                    target[(row, number)] = c64::new(source[(row, first)], imaginary);
                }
            }
        }
        first += width;
    }
    Ok(())
}
