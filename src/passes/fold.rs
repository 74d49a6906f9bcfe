//! Values that are known at compile time, and the folding of small ops on them by the interpreter.

use super::rewriter::{Rewriter, operations};
use crate::error::Result;
use crate::interpreter::{self, Scalar};
use crate::ir::{Op, ValueId, Values};
use crate::tensor::{ArrayShape, Tensor};

/// The most elements that folding makes for one value.
pub const MAX_FOLDED_ELEMENTS: usize = 64;

/// The most steps that folding spends on one op, so that it is linear in the graph.
const MAX_FOLDING_STEPS: usize = 1024;

impl Rewriter {
    /// What a constant holds, unless it is a weight.
    pub fn tensor(&self, value: ValueId) -> Option<&Tensor> {
        match self.source(value).0 {
            Op::Constant(constant) if !constant.0.is_weight() => Some(&constant.0),
            _ => None,
        }
    }

    /// The one element that a constant repeats.
    pub fn splat(&self, value: ValueId) -> Option<&Tensor> {
        let (op, operand) = self.source(value);
        let repeated = if matches!(op, Op::Broadcast { .. }) { operand } else { value };
        self.tensor(repeated).filter(|tensor| tensor.shape().element_count() == 1)
    }

    pub fn float_splat(&self, value: ValueId) -> Option<f64> {
        self.splat(value).filter(|tensor| tensor.shape().element.is_float()).map(|tensor| Scalar::at(tensor, 0).float())
    }

    pub fn fold(&mut self, op: &Op, operands: &[ValueId], shapes: &[ArrayShape]) -> Result<Option<Values>> {
        if !operands.iter().all(|&operand| self.is_known(operand)) || !self.is_worth_folding(op, operands, shapes) {
            return Ok(None);
        }
        let operands = operands.iter().map(|&operand| self.evaluate(operand)).collect::<Result<Vec<_>>>()?;
        let results = interpreter::evaluate(op, &operands).map_err(|error| error.at(&self.origin))?;
        results.into_iter().map(|result| self.constant(result)).collect::<Result<_>>().map(Some)
    }

    fn is_known(&self, value: ValueId) -> bool {
        let is_small = || self.shape(value).element_count() <= MAX_FOLDED_ELEMENTS;
        match self.source(value) {
            (Op::Constant(_), _) => self.tensor(value).is_some(),
            (Op::Iota { .. }, _) => self.context.fold_constants && is_small(),
            (Op::Broadcast { .. }, operand) => self.tensor(operand).is_some() && is_small(),
            _ => false,
        }
    }

    fn evaluate(&self, known: ValueId) -> Result<Tensor> {
        if let Some(tensor) = self.tensor(known) {
            return Ok(tensor.clone());
        }
        let node = self.graph.producer(known);
        let operands: Vec<_> = node.operands.iter().filter_map(|&operand| self.tensor(operand).cloned()).collect();
        Ok(interpreter::evaluate(&node.op, &operands)?.swap_remove(0))
    }

    fn is_worth_folding(&self, op: &Op, operands: &[ValueId], shapes: &[ArrayShape]) -> bool {
        let made = shapes.iter().map(ArrayShape::element_count).max().unwrap_or(0);
        let read = self.graph.shapes(operands).map(ArrayShape::element_count).max().unwrap_or(0);
        let steps = match op {
            // These stay symbolic, or must run, or are not exact enough to give the bits that a run gives.
            Op::Parameter(_) | Op::Constant(_) | Op::Iota { .. } | Op::Broadcast { .. } | Op::Barrier => return false,
            Op::While { .. } | Op::Case(_) | Op::Call(_) | Op::Effect(_) => return false,
            Op::Fft { .. } | Op::Linalg(_) => return false,
            Op::Map { .. } | Op::Sort { .. } | Op::SelectAndScatter { .. } | Op::RandomBits { .. } => return false,
            Op::Reinterpret(element) if element.is_complex() => return false,

            Op::Elementwise(_) | Op::Reinterpret(_) | Op::Reshape(_) | Op::Transpose(_) | Op::Reverse(_) => made,
            Op::Slice(_) | Op::DynamicSlice(_) | Op::DynamicUpdateSlice | Op::Concatenate { .. } => made,
            Op::Gather { .. } => made,
            Op::Pad(_) | Op::ArgSort | Op::TopK { .. } => read,
            Op::Scatter { update: region, .. }
            | Op::Reduce { reducer: region, .. }
            | Op::Scan { reducer: region, .. } => read.saturating_mul(operations(region).count() + 1),
            Op::ReduceWindow { .. } | Op::Dot { .. } | Op::Convolution(_) => read.saturating_mul(made),
        };
        made <= MAX_FOLDED_ELEMENTS && steps <= MAX_FOLDING_STEPS
    }
}
