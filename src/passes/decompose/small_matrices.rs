//! Factorisations and solves of small real matrices, written out entry by entry.
//!
//! An entry is an array over the batch, so one matrix becomes scalar code and a batch fills vectors. Larger
//! matrices go to the support library, because the code grows with the cube of the order.

use smallvec::smallvec;

use crate::error::Result;
use crate::ir::{Linalg, Transposition, ValueId, Values};
use crate::passes::rewriter::Rewriter;
use crate::tensor::{ArrayShape, ElementType, other_axes};

const ORDER_LIMIT: usize = 8;
/// Swapping rows by selects triples the code.
const LU_ORDER_LIMIT: usize = 6;

/// Row by row.
type Entries = Vec<Vec<ValueId>>;

impl Rewriter {
    pub(super) fn write_out(&mut self, op: Linalg, operands: &[ValueId]) -> Result<Option<Values>> {
        let shape = self.shape(operands[0]);
        let order = match shape.dimensions[..] {
            [.., rows, columns] if rows == columns && shape.element.is_float() && shape.element_count() > 0 => rows,
            _ => return Ok(None),
        };
        Ok(Some(match op {
            Linalg::Cholesky { lower } if order <= ORDER_LIMIT => self.small_cholesky(operands[0], lower)?,
            Linalg::Lu if order <= LU_ORDER_LIMIT => self.small_lu(operands[0])?,
            Linalg::TriangularSolve { left_side, lower, unit_diagonal, transpose } if order <= ORDER_LIMIT => {
                // A solve from the right is one from the left with everything transposed.
                let is_transposed = (transpose != Transposition::None) == left_side;
                let matrix = self.entries(operands[0], is_transposed)?;
                let axis = self.shape(operands[1]).rank() - 1 - usize::from(left_side);
                smallvec![self.substitute(&matrix, lower != is_transposed, unit_diagonal, operands[1], axis)?]
            }
            _ => return Ok(None),
        }))
    }

    fn small_cholesky(&mut self, matrix: ValueId, lower: bool) -> Result<Values> {
        let mut entries = self.entries(matrix, !lower)?;
        let mut status = self.no_failure(entries[0][0])?;
        for column in 0..entries.len() {
            for row in column..entries.len() {
                let mut rest = entries[row][column];
                for (&own, &pivotal) in entries[row][..column].iter().zip(&entries[column]) {
                    rest = self.minus_product(rest, own, pivotal)?;
                }
                entries[row][column] = if row == column {
                    let fails = self.formula([rest], |[rest]| rest.le(0.0))?;
                    status = self.first_failure(status, fails, column)?;
                    self.formula([rest], |[rest]| rest.sqrt())?
                } else {
                    self.formula([rest, entries[column][column]], |[rest, root]| rest / root)?
                };
            }
        }
        let zero = self.filled(&self.shape(entries[0][0]).clone(), 0)?;
        for (row, line) in entries.iter_mut().enumerate() {
            for (column, entry) in line.iter_mut().enumerate() {
                let value = if column <= row { *entry } else { zero };
                *entry = self.formula([status, value], |[status, value]| status.eq(0).select(value, f64::NAN))?;
            }
        }
        Ok(smallvec![self.matrix_of(&entries, !lower)?, status])
    }

    fn small_lu(&mut self, matrix: ValueId) -> Result<Values> {
        let mut entries = self.entries(matrix, false)?;
        let (mut status, mut pivots) = (self.no_failure(entries[0][0])?, Vec::new());
        for step in 0..entries.len() {
            let (done, below) = entries.split_at_mut(step + 1);
            let (top, positions) = (&mut done[step], self.shape(status).clone());
            let mut pivot = self.filled(&positions, step as i128 + 1)?;
            let mut largest = self.formula([top[step]], |[entry]| entry.abs())?;
            for (row, position) in below.iter().zip(step as i128 + 2..) {
                [pivot, largest] = self.formulas([pivot, largest, row[step]], |[pivot, largest, entry]| {
                    let is_larger = entry.abs().gt(largest);
                    [is_larger.select(pivot.like(position), pivot), is_larger.select(entry.abs(), largest)]
                })?;
            }
            let unswapped = top.clone();
            for (row, position) in below.iter_mut().zip(step as i128 + 2..) {
                for ((entry, first), &old) in row.iter_mut().zip(top.iter_mut()).zip(&unswapped) {
                    [*entry, *first] = self.formulas([pivot, *entry, *first, old], |[pivot, entry, first, old]| {
                        [pivot.eq(position).select(old, entry), pivot.eq(position).select(entry, first)]
                    })?;
                }
            }
            let [is_zero, divisor] = self.formulas([top[step]], |[x]| [x.eq(0.0), x.ne(0.0).select(x, 1.0)])?;
            status = self.first_failure(status, is_zero, step)?;
            for row in below {
                row[step] = self.formula([row[step], divisor], |[entry, divisor]| entry / divisor)?;
                for column in step + 1..row.len() {
                    row[column] = self.minus_product(row[column], row[step], top[column])?;
                }
            }
            pivots.push(pivot);
        }
        Ok(smallvec![self.matrix_of(&entries, false)?, self.stack(&pivots, self.shape(status).rank())?, status])
    }

    /// Solves for the lines of `sides` along `axis`, each of which is one array however many sides there are.
    fn substitute(
        &mut self,
        matrix: &Entries,
        lower: bool,
        unit_diagonal: bool,
        sides: ValueId,
        axis: usize,
    ) -> Result<ValueId> {
        let mut lines = (0..matrix.len()).map(|row| self.index_along(sides, axis, row)).collect::<Result<Vec<_>>>()?;
        let dimensions = self.dimensions(lines[0]);
        let batch = other_axes(dimensions.len() - 1, &[]);
        let order: Vec<_> = if lower { (0..matrix.len()).collect() } else { (0..matrix.len()).rev().collect() };
        for (solved, &row) in order.iter().enumerate() {
            for &column in &order[..solved] {
                let entry = self.broadcast(matrix[row][column], &dimensions, &batch)?;
                lines[row] = self.minus_product(lines[row], entry, lines[column])?;
            }
            if !unit_diagonal {
                let diagonal = self.broadcast(matrix[row][row], &dimensions, &batch)?;
                lines[row] = self.formula([lines[row], diagonal], |[line, diagonal]| line / diagonal)?;
            }
        }
        self.stack(&lines, axis)
    }

    fn entries(&mut self, matrix: ValueId, transposed: bool) -> Result<Entries> {
        let axis = self.shape(matrix).rank() - 2;
        let order = self.shape(matrix).dimensions[axis];
        let line = |position| {
            let line = self.index_along(matrix, axis + usize::from(transposed), position)?;
            (0..order).map(|position| self.index_along(line, axis, position)).collect()
        };
        (0..order).map(line).collect()
    }

    fn matrix_of(&mut self, entries: &Entries, transposed: bool) -> Result<ValueId> {
        let axis = self.shape(entries[0][0]).rank();
        let lines = entries.iter().map(|line| self.stack(line, axis)).collect::<Result<Vec<_>>>()?;
        self.stack(&lines, axis + usize::from(transposed))
    }

    fn minus_product(&mut self, from: ValueId, a: ValueId, b: ValueId) -> Result<ValueId> {
        self.formula([from, a, b], |[from, a, b]| from - a * b)
    }

    fn no_failure(&mut self, entry: ValueId) -> Result<ValueId> {
        self.filled(&ArrayShape::new(ElementType::I32, self.dimensions(entry)), 0)
    }

    /// LAPACK's status: the first step that failed, counted from 1.
    fn first_failure(&mut self, status: ValueId, fails: ValueId, step: usize) -> Result<ValueId> {
        self.formula([status, fails], |[status, fails]| {
            (fails & status.eq(0)).select(status.like(step as i128 + 1), status)
        })
    }
}
