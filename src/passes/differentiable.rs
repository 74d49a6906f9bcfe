//! A rewriter for graphs that are still to be differentiated.
//!
//! It inlines calls, shares, prunes, lifts out of loops what they do not change, and tidies indices and data movement.
//! Arithmetic on floats stays as it was written, because equal values can have unequal derivatives.

use std::rc::Rc;

use super::context::Context;
use super::rewriter::Rewriter;
use super::shorthand::is_view;
use crate::ir::{Op, ValueId, is_scalar_formula};
use crate::origin::Origin;
use crate::tensor::ArrayShape;

impl Rewriter {
    pub fn keeping_derivatives(origin: &Origin) -> Self {
        let mut context = Context::default();
        (context.fold_constants, context.keeps_derivatives) = (true, true);
        let mut rewriter = Self::new(Rc::new(context));
        rewriter.origin.clone_from(origin);
        rewriter
    }

    /// Whether an op must be appended as it is.
    pub(super) fn must_stay(&self, op: &Op, operands: &[ValueId], shapes: &[ArrayShape]) -> bool {
        if !self.context.keeps_derivatives {
            return false;
        }
        let mut elements = self.graph.shapes(operands).chain(shapes).map(|shape| shape.element);
        let may_change = match op {
            Op::While { .. } | Op::Case(_) => true,
            // The rules know only real numbers.
            _ if elements.clone().any(|element| element.is_complex()) => false,
            Op::Elementwise(_) => {
                !elements.any(|element| element.is_float())
                    || operands.iter().all(|&operand| self.splat(operand).is_some())
            }
            Op::Constant(_) | Op::Iota { .. } | Op::Concatenate { .. } | Op::Pad(_) => true,
            Op::DynamicSlice(_) | Op::DynamicUpdateSlice | Op::Gather { .. } => true,
            Op::Scatter { update, .. } => is_scalar_formula(update),
            _ => is_view(op),
        };
        !may_change
    }
}
