//! Eigenvectors by substitution in the complex Schur form. It is slower than `faer`, but stays accurate where
//! eigenvalues crowd together.

use faer::reborrow::ReborrowMut;
use faer::{MatMut, MatRef, c64};

use super::scalar::{Scalar, column_mut, normalize};
use super::schur::{complex_schur, real_schur};
use crate::call::{Scratch, padded};

/// A vector is scaled down past this, and no pivot is less than a unit in the last place of its reciprocal.
const LARGE: f64 = 1e100;

pub fn scratch_bytes(order: usize) -> usize {
    2 * (padded::<c64>(order * order) + padded::<f64>(order * order) + padded::<c64>(order))
}

/// Gives the values in any order, with left and right vectors of length 1. If the matrix `is_real`, each value is real
/// with a real vector, or has a positive imaginary part and is followed by its conjugate.
pub fn decompose(
    (matrix, is_real): (MatRef<'_, c64>, bool),
    values: &mut [c64],
    vectors: &mut [Option<MatMut<'_, c64>>; 2],
    mut scratch: Scratch<'_>,
) -> Result<(), usize> {
    let order = values.len();
    let [form, turns] = [(); 2].map(|()| scratch.take::<c64>(order * order));
    let [real_form, real_turns] = [(); 2].map(|()| scratch.take::<f64>(order * order));
    let [solution, turned] = [(); 2].map(|()| scratch.take::<c64>(order));
    form.iter_mut().enumerate().for_each(|(at, element)| *element = matrix[(at / order, at % order)]);
    if is_real {
        real_form.iter_mut().zip(&*form).for_each(|(real, element)| *real = element.re);
        real_schur(real_form, real_turns, values)?;
        form.iter_mut().zip(&*real_form).for_each(|(element, &real)| *element = real.into());
    }
    complex_schur(form, turns, values)?;
    let form = MatRef::from_row_major_slice(form, order, order);

    let mut first = 0;
    while first < order {
        let is_block = is_real && first + 1 < order && real_form[(first + 1) * order + first] != 0.0;
        let is_pair = is_block && values[first].im != 0.0;
        for (is_left, side) in [true, false].into_iter().zip(&mut *vectors) {
            let Some(side) = side else { continue };
            substitute(form, first, is_left, solution);
            let vector = column_mut(side.rb_mut(), first);
            multiply(turns, solution, vector);
            if is_real {
                turned.copy_from_slice(vector);
                multiply(real_turns, turned, vector);
            }
            if is_real && !is_pair {
                // Both parts are eigenvectors, and the larger has the smaller error beside its size.
                let takes_real = vector.iter().map(|element| element.re.abs() - element.im.abs()).sum::<f64>() >= 0.0;
                vector
                    .iter_mut()
                    .for_each(|element| *element = if takes_real { element.re } else { element.im }.into());
            }
            normalize(vector);
            for row in (0..order).filter(|_| is_pair) {
                [side[(row, first)], side[(row, first + 1)]] = conjugates(side[(row, first)], values[first]);
            }
        }
        if is_pair {
            [values[first], values[first + 1]] = conjugates(values[first], values[first]);
        } else if is_real {
            values[first].im = 0.0;
        }
        first += 1 + usize::from(is_pair);
    }
    Ok(())
}

/// A number that belongs to an eigenvalue, and its conjugate: first the one for the positive imaginary part.
fn conjugates(number: c64, value: c64) -> [c64; 2] {
    if value.im > 0.0 { [number, number.conj()] } else { [number.conj(), number] }
}

/// The eigenvector of an upper triangle for the element at `place` on its diagonal.
fn substitute(triangle: MatRef<'_, c64>, place: usize, is_left: bool, solution: &mut [c64]) {
    let element = |row, column| if is_left { triangle[(column, row)].conj() } else { triangle[(row, column)] };
    let (order, value) = (solution.len(), element(place, place));
    let least_pivot = f64::EPSILON * value.size().max(LARGE.recip());
    solution.fill(c64::ZERO);
    solution[place] = c64::ONE;
    for distance in 1..=if is_left { order - 1 - place } else { place } {
        let (row, known) = if is_left {
            (place + distance, place..place + distance)
        } else {
            (place - distance, place - distance + 1..place + 1)
        };
        let (sum, pivot): (c64, _) = (known.map(|at| element(row, at) * solution[at]).sum(), value - element(row, row));
        solution[row] = sum.over(if pivot.size() < least_pivot { least_pivot.into() } else { pivot });
        if solution[row].size() > LARGE {
            let size = solution[row].size();
            solution.iter_mut().for_each(|element| *element /= size);
        }
    }
}

/// A row-major matrix times a vector.
fn multiply<T: Scalar>(matrix: &[T], vector: &[c64], product: &mut [c64]) {
    for (row, sum) in matrix.chunks(vector.len()).zip(product) {
        *sum = row.iter().zip(vector).map(|(element, factor)| element.cast::<c64>() * factor).sum();
    }
}
