//! Rewrites the ops, and the forms of ops, that back ends never see.

mod convolution;
mod empty;
mod random;
mod select_and_scatter;
mod serial;
mod small_matrices;
mod sort;
mod window;

use smallvec::smallvec;

use super::form::is_plain;
use super::rewriter::{Rewriter, Shapes};
use crate::error::Result;
use crate::ir::{Elementwise, Op, UnaryOp, ValueId, Values, is_scalar_formula};
use crate::tensor::ElementType;

/// Slices search a concatenation's pieces, and the plan may give a group of pieces a buffer to keep a nest small.
const MAX_PIECES: usize = 256;

impl Rewriter {
    /// What an op becomes, unless back ends take it as it is. Its regions must be in their final form.
    pub fn decompose(&mut self, op: &Op, operands: &[ValueId], shapes: &Shapes) -> Result<Option<Values>> {
        Ok(Some(match op {
            Op::Elementwise(Elementwise::Unary(UnaryOp::Real)) => operands.into(),
            Op::Elementwise(Elementwise::Unary(UnaryOp::Imag)) => smallvec![self.filled(&shapes[0], 0)?],
            Op::Barrier if operands.len() == 1 && self.graph.producer(operands[0]).op == Op::Barrier => operands.into(),
            Op::Barrier if operands.len() > 1 => {
                self.each(operands, |rewriter, operand| rewriter.emit_one(Op::Barrier, &[operand]))?
            }
            Op::Concatenate { .. } if operands.len() > MAX_PIECES => {
                let groups = operands.chunks(MAX_PIECES).map(|group| self.emit_one(op.clone(), group));
                let groups = groups.collect::<Result<Values>>()?;
                self.emit(op.clone(), &groups)?
            }
            Op::Convolution(convolution) if !is_plain(&convolution.window) => {
                smallvec![self.plain_convolution(convolution, operands[0], operands[1], &shapes[0])?]
            }
            Op::ReduceWindow { window, reducer } if !is_plain(window) => {
                self.plain_reduce_window(window, reducer, operands)?
            }
            Op::SelectAndScatter { window, select, scatter } => {
                self.select_and_scatter(window, select, scatter, operands)?
            }
            Op::Sort { axis, comparator } => self.sort(*axis, comparator, operands)?,
            Op::RandomBits { algorithm, shape } => self.random_bits(*algorithm, shape, operands[0])?,
            Op::Map { function, .. } if is_scalar_formula(function) => {
                self.apply_region(function, operands, &shapes[0].dimensions)?
            }
            Op::Map { mapped, function } => self.serial_map(*mapped, function, operands, &shapes[0])?,
            Op::Reduce { reducer: region, .. }
            | Op::ReduceWindow { reducer: region, .. }
            | Op::Scan { reducer: region, .. }
            | Op::Scatter { update: region, .. }
                if !is_scalar_formula(region) =>
            {
                return self.serially(op, operands, shapes);
            }
            // Routines compute in 32 bits or more.
            Op::Linalg(_) if shapes[0].element.bits() == 16 => {
                let widened = self.each(operands, |rewriter, operand| rewriter.convert(operand, ElementType::F32))?;
                let mut results = self.emit(op.clone(), &widened)?;
                results[0] = self.convert(results[0], shapes[0].element)?;
                results
            }
            Op::Linalg(op) => return self.write_out(*op, operands),
            Op::While { condition, body } => self.simplify_loop(condition, body, operands)?,
            Op::Case(branches) => self.simplify_case(branches, operands[0], &operands[1..], shapes)?,
            _ => return Ok(None),
        }))
    }
}
