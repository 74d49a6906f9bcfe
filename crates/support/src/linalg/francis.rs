//! Eigenvalues of a real matrix, without vectors, by Francis's QR iteration with double shifts.

use faer::reborrow::ReborrowMut;
use faer::{MatMut, c64};

use super::householder;
use super::scalar::{Scalar, column_mut};
use crate::call::Scratch;
use crate::simd::vectorised;

/// Above this order, `faer`'s early deflation is the quicker.
pub const LARGEST_ORDER: usize = 256;

/// Gives the values in any order, each pair with its positive part first, and says whether it found them all.
/// `precision` is that of the numbers that the matrix was made from.
pub fn eigenvalues(mut matrix: MatMut<'_, f64>, precision: f64, values: &mut [c64], mut scratch: Scratch<'_>) -> bool {
    let order = values.len();
    householder::hessenberg(matrix.rb_mut(), scratch.take(order.saturating_sub(1)), scratch.take(order));
    (2..order).for_each(|row| column_mut(matrix.rb_mut(), row - 2)[row..].fill(0.0));
    let (mut end, mut sweeps) = (order, 0);
    while end > 0 {
        let (at, last) = (|row: usize, column: usize| matrix[(row, column)], end - 1);
        let splits = |k: usize| at(k, k - 1).abs() <= precision / 4.0 * (at(k - 1, k - 1).abs() + at(k, k).abs());
        let first = (1..end).rev().find(|&k| splits(k)).unwrap_or(0);
        if first == last {
            (values[last], end, sweeps) = (at(last, last).into(), last, 0);
            continue;
        }
        let mut shifts = pair([at(last - 1, last - 1), at(last - 1, last), at(last, last - 1), at(last, last)]);
        if first + 1 == last {
            values[first..end].copy_from_slice(&shifts);
            (end, sweeps) = (first, 0);
            continue;
        }
        sweeps += 1;
        if sweeps % 10 == 0 {
            // Some matrices, such as cyclic permutations, are left as they are by their own shifts.
            let size = at(last, last - 1).abs() + at(last - 1, last - 2).abs();
            shifts = [0.66, -0.66].map(|im| c64::new(0.75, im) * size + at(last, last));
        }
        let (corner, below) = (at(first, first), at(first + 1, first));
        let bulge = [
            ((corner - shifts[0]) * (corner - shifts[1])).re + at(first, first + 1) * below,
            below * ((corner - shifts[0].re) + (at(first + 1, first + 1) - shifts[1].re)),
            below * at(first + 2, first + 1),
        ];
        if first > 0 {
            matrix[(first, first - 1)] = 0.0;
        }
        let block = matrix.rb_mut().get_mut(first..end, first..end);
        let chased = vectorised(
            #[inline(always)]
            || chase(block, bulge),
        );
        if !chased || sweeps > 60 {
            return false;
        }
    }
    true
}

/// The eigenvalues of a 2x2 matrix.
pub fn pair(elements: [f64; 4]) -> [c64; 2] {
    let [a, b, c, d] = elements;
    let largest = elements.iter().fold(f64::MIN_POSITIVE, |largest, element| element.abs().max(largest));
    let unit = f64::from_bits(largest.to_bits() >> 52 << 52);
    let (gap, product) = ((a - d) / unit / 2.0, (b / unit) * (c / unit));
    let discriminant = gap * gap + product;
    if discriminant < 0.0 {
        return [unit, -unit].map(|unit| c64::new((a + d) / 2.0, unit * (-discriminant).sqrt()));
    }
    let change = if product == 0.0 { 0.0 } else { unit * product / (gap + discriminant.sqrt().copysign(gap)) };
    [(a + change).into(), (d - change).into()]
}

/// Chases a bulge down an unreduced block, unless its squares underflow.
#[inline(always)]
fn chase(mut block: MatMut<'_, f64>, mut bulge: [f64; 3]) -> bool {
    let order = block.nrows();
    for step in 0..order - 2 {
        if !reflect(block.rb_mut(), step, bulge) {
            return false;
        }
        let rest = &column_mut(block.rb_mut(), step)[step + 1..];
        bulge = [rest[0], rest[1], rest.get(2).copied().unwrap_or(0.0)];
    }
    reflect(block, order - 2, [bulge[0], bulge[1]])
}

/// Applies the reflector that clears `bulge` to both sides of the lines from `step` on.
#[inline(always)]
fn reflect<const N: usize>(mut block: MatMut<'_, f64>, step: usize, bulge: [f64; N]) -> bool {
    let (order, square) = (block.nrows(), bulge.iter().map(|part| part * part).sum::<f64>());
    if square < f64::SAFE_SQUARE {
        return bulge[1..].iter().all(|&part| part == 0.0);
    }
    let length = square.sqrt().copysign(bulge[0]);
    let (mut vector, mut scaled, head) = ([1.0; N], [0.0; N], bulge[0] + length);
    for k in 0..N {
        (vector[k], scaled[k]) = if k == 0 { (1.0, head / length) } else { (bulge[k] / head, bulge[k] / length) };
    }
    let reflected = |mut line: [f64; N]| {
        let sum = (1..N).fold(line[0], |sum, k| sum + vector[k] * line[k]);
        (0..N).for_each(|k| line[k] -= sum * scaled[k]);
        line
    };
    let mut rows = block.rb_mut().subrows_mut(step, N);
    if step > 0 {
        (0..N).for_each(|k| rows[(k, step - 1)] = if k == 0 { -length } else { 0.0 });
    }
    for number in step..order {
        let line: &mut [f64; N] = column_mut(rows.rb_mut(), number).try_into().expect("there are N rows");
        *line = reflected(*line);
    }
    let height = order.min(step + N + 1);
    let mut columns = block.submatrix_mut(0, step, height, N).col_iter_mut();
    let columns: [&mut [f64]; N] = std::array::from_fn(|_| {
        &mut column_mut(columns.next().expect("there are N columns").as_mat_mut(), 0)[..height]
    });
    #[allow(clippy::needless_range_loop)] // The index is into each of the columns.
    for row in 0..height {
        let line = reflected(std::array::from_fn(|k| columns[k][row]));
        (0..N).for_each(|k| columns[k][row] = line[k]);
    }
    true
}
