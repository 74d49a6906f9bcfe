//! Recognises the regions that run for each element by what they compute.

use super::{BinaryOp, Direction, Elementwise, Graph, Op, UnaryOp};

/// Whether a region is a formula on single elements, which can be applied to whole arrays.
pub fn is_scalar_formula(region: &Graph) -> bool {
    region.nodes().all(|(_, node)| {
        matches!(node.op, Op::Parameter(_) | Op::Constant(_) | Op::Elementwise(_))
            && region.shape(node.results[0]).rank() == 0
    })
}

pub fn is_commutative(op: BinaryOp) -> bool {
    use BinaryOp::*;
    matches!(op, Add | Multiply | Maximum | Minimum | And | Or | Xor)
}

/// The op of a reducer's result that only applies one associative and commutative op to its own two parameters.
pub fn associative_op(reducer: &Graph, result: usize) -> Option<BinaryOp> {
    use BinaryOp::*;
    let (first, second) = (reducer.parameters[result], reducer.parameters[reducer.results.len() + result]);
    let mut node = reducer.producer(reducer.results[result]);
    while node.op == Op::Elementwise(Elementwise::Select) && node.operands[1] == node.operands[2] {
        node = reducer.producer(node.operands[1]);
    }
    match node.op {
        // A comparison of complex numbers with a NaN in it picks by position, so grouping matters.
        Op::Elementwise(Elementwise::Binary(Maximum | Minimum)) if reducer.shape(first).element.is_complex() => None,
        Op::Elementwise(Elementwise::Binary(op)) if is_commutative(op) => {
            (node.operands[..] == [first, second] || node.operands[..] == [second, first]).then_some(op)
        }
        _ => None,
    }
}

/// Whether each result of a reducer has an [`associative_op`].
pub fn ignores_order(reducer: &Graph) -> bool {
    (0..reducer.results.len()).all(|result| associative_op(reducer, result).is_some())
}

/// Whether a reducer is `log(exp(a) + exp(b))`, as JAX writes it. Its terms may be taken in any order.
pub fn is_log_add_exp(reducer: &Graph) -> bool {
    use {BinaryOp::*, Elementwise::*, UnaryOp::*};
    let operands = |value, op| {
        let node = reducer.producer(value);
        (node.op == Op::Elementwise(op)).then_some(&node.operands[..])
    };
    let takes_both = |value, op| operands(value, Binary(op)) == Some(&reducer.parameters[..]);
    let matches = || {
        let &[result] = &reducer.results[..] else { return None };
        let &[is_nan, sum, usual] = operands(result, Select)? else { return None };
        let &[larger, correction] = operands(usual, Binary(Add))? else { return None };
        let difference = [Log1p, Exp, Negate, Abs]
            .into_iter()
            .try_fold(correction, |value, op| Some(operands(value, Unary(op))?[0]))?;
        let tested = operands(is_nan, Compare { direction: Direction::Ne, total_order: false })?;
        Some(
            tested == [difference; 2]
                && takes_both(difference, Subtract)
                && takes_both(larger, Maximum)
                && takes_both(sum, Add),
        )
    };
    matches() == Some(true)
}
