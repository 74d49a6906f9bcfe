//! Simplifies a `Case`: a known branch is inlined, and cheap branches are all computed and chosen by selects.

use super::SMALL_ELEMENTS;
use super::capture::{Inner, Place};
use crate::error::Result;
use crate::ir::{BinaryOp, Elementwise, Op, Region, UnaryOp, ValueId, Values};
use crate::passes::rewriter::{Rewriter, Shapes, operations};
use crate::passes::shorthand::is_view;

/// The most work, in operations on single elements, that costs less than a mispredicted branch and a broken fusion.
const MAX_SPECULATED_WORK: usize = 96;

/// The work of a maths function, in the same unit.
const FUNCTION_WORK: usize = 24;

impl Rewriter {
    pub fn simplify_case(
        &mut self,
        branches: &[Region],
        index: ValueId,
        operands: &[ValueId],
        shapes: &Shapes,
    ) -> Result<Values> {
        let (range, last) = (self.range(index), branches.len() - 1);
        if range.high < 0
            || range.low >= last as i128
            || branches.iter().all(|branch| *branch == branches[last] && !branch.has_effects())
        {
            return self.inline(&branches[last], operands);
        }
        if let Some(only) = range.only() {
            return self.inline(&branches[only as usize], operands);
        }
        let work = branches.iter().map(speculated_work).sum::<Option<usize>>();
        // A select would let a NaN in the derivative of the branch that is not taken through.
        if work.is_some_and(|work| work <= MAX_SPECULATED_WORK && !self.context.keeps_derivatives)
            && shapes.iter().all(|shape| shape.element_count() <= SMALL_ELEMENTS)
        {
            return self.select_among(branches, index, operands);
        }

        let (mut branches, mut operands) = (branches.to_vec(), Values::from(operands));
        if self.is_worth_capturing(&operands) {
            let arguments: Vec<_> = operands.iter().copied().map(Place::Outer).collect();
            let mut inners = Vec::new();
            for branch in &branches {
                inners.push_mut(Inner::new(self)).copy(self, branch, &arguments, &branch.results, |_| false)?;
            }
            (branches, operands) = Inner::finish(self, inners)?;
        }
        operands.insert(0, index);
        self.append(Op::Case(branches), &operands, shapes.clone())
    }

    fn select_among(&mut self, branches: &[Region], index: ValueId, operands: &[ValueId]) -> Result<Values> {
        let last = branches.len() - 1;
        let mut results = self.inline(&branches[last], operands)?;
        for (number, branch) in branches[..last].iter().enumerate() {
            let is_taken = self.formula([index], |[index]| index.eq(number as i128))?;
            for (result, value) in results.iter_mut().zip(self.inline(branch, operands)?) {
                *result = self.select(is_taken, value, *result)?;
            }
        }
        Ok(results)
    }
}

/// What a branch costs, if it is safe and sensible to run when it is not taken.
fn speculated_work(branch: &Region) -> Option<usize> {
    let work = operations(branch).map(|node| {
        let per_element = match node.op {
            Op::Constant(_) | Op::Iota { .. } => 0,
            Op::Elementwise(op) if is_maths_function(op) => FUNCTION_WORK,
            Op::Elementwise(_) | Op::Concatenate { .. } | Op::DynamicSlice(_) | Op::DynamicUpdateSlice => 1,
            ref op if is_view(op) => 0,
            _ => return None,
        };
        Some(per_element * branch.shape(node.results[0]).element_count().min(MAX_SPECULATED_WORK + 1))
    });
    work.sum::<Option<usize>>().map(|work| work + 1)
}

fn is_maths_function(op: Elementwise) -> bool {
    use {BinaryOp::*, UnaryOp::*};
    match op {
        Elementwise::Unary(op) => !matches!(op, Abs | Negate | Sign | Not | Floor | Ceil | RoundNearestEven | IsFinite),
        Elementwise::Binary(op) => matches!(op, Remainder | Power | Atan2 | Polygamma | Zeta),
        _ => false,
    }
}
