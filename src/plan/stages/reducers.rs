//! Recognises the reducers whose terms may be taken in another order.

use std::cmp::Ordering;

use crate::interpreter::Scalar;
use crate::ir::{BinaryOp, Direction, Elementwise, Graph, Node, Op, Region, UnaryOp, ValueId, associative_op};
use crate::plan::expr::{ScalarOp, run_scalar_region};
use crate::plan::nest::Combiner;
use crate::tensor::{ElementKind, ElementType};

pub fn recognize(graph: &Graph, node: &Node, reducer: &Region, first_is_used: bool) -> Combiner {
    if let Some(op) = commutative_op(reducer) {
        return Combiner::Commutative(op);
    }
    if let Op::Reduce { axes, .. } = &node.op
        && let (&[axis], &[values, positions, _, _]) = (&axes[..], &node.operands[..])
        && counts_along(graph, positions, axis)
        // Which of -0 and +0 such a reducer keeps depends on the order.
        && !(first_is_used && graph.shape(values).element.is_float())
        && picks_first_extreme(reducer)
    {
        return Combiner::Pick(reducer.clone());
    }
    Combiner::Ordered(reducer.clone())
}

/// The op that a reducer is, if that may take its terms in any order.
pub fn commutative_op(reducer: &Region) -> Option<BinaryOp> {
    let [result] = reducer.results[..] else { return None };
    associative_op(reducer, 0).filter(|&op| identity(op, reducer.shape(result).element).is_some())
}

/// The bits of the value that an op leaves every other unchanged with, if it may take its terms in any order.
pub fn identity(op: BinaryOp, element: ElementType) -> Option<u64> {
    let ones = u64::MAX >> (64 - element.bits());
    let float = |value| Scalar::from_float(element, value).bits() as u64;
    Some(match (op, element.kind()) {
        (BinaryOp::Add, ElementKind::Float) => float(-0.0),
        // Every product of half-precision floats is rounded, so their order matters too much.
        (BinaryOp::Multiply, ElementKind::Float) if element.bits() == 16 => return None,
        (BinaryOp::Multiply, ElementKind::Float) => float(1.0),
        (BinaryOp::Maximum, ElementKind::Float) => float(f64::NEG_INFINITY),
        (BinaryOp::Minimum, ElementKind::Float) => float(f64::INFINITY),
        (BinaryOp::Maximum, ElementKind::Signed) => ones ^ ones >> 1,
        (BinaryOp::Minimum, ElementKind::Signed) => ones >> 1,
        (BinaryOp::Add | BinaryOp::Maximum | BinaryOp::Or | BinaryOp::Xor, _) => 0,
        (BinaryOp::Minimum | BinaryOp::And, _) => ones,
        (BinaryOp::Multiply, _) => 1,
        _ => return None,
    })
}

/// Whether a value is its own position along `axis`, without wrapping.
fn counts_along(graph: &Graph, value: ValueId, axis: usize) -> bool {
    let (node, shape) = (graph.producer(value), graph.shape(value));
    match &node.op {
        Op::Iota { axis: along, .. } => {
            *along == axis
                && shape.element.is_integer()
                && shape.dimensions[axis] as u64 <= 1 << (shape.element.bits() - 1)
        }
        Op::Broadcast { axes, .. } => axes.iter().position(|&along| along == axis).is_some_and(|source| {
            graph.shape(node.operands[0]).dimensions[source] > 1 && counts_along(graph, node.operands[0], source)
        }),
        _ => false,
    }
}

/// What a value in a reducer of (value, position) pairs is, for one way in which the two pairs compare.
#[derive(Clone, Copy, PartialEq)]
enum Symbol {
    /// Parameter 0 or 2 is a value, and 1 or 3 a position.
    Parameter(usize),
    Boolean(bool),
    Unknown,
}

/// Whether a reducer keeps the first NaN, or else the first largest or first smallest value, with its position.
/// A region that only compares and selects has finitely many cases, so this tries them all.
fn picks_first_extreme(reducer: &Region) -> bool {
    use Ordering::{Equal, Greater, Less};
    let is_float = reducer.shape(reducer.parameters[0]).element.is_float();
    let holds_for = |better: Ordering, positions: Ordering| {
        let picks = |values, nans| {
            outcome(reducer, [values, positions], nans).map(|(value, position)| (value / 2, position / 2))
        };
        let lower = usize::from(positions == Greater);
        picks(better, [false; 2]) == Some((0, 0))
            && picks(better.reverse(), [false; 2]) == Some((1, 1))
            && picks(Equal, [false; 2]).is_some_and(|(_, position)| position == lower || positions == Equal)
            && (!is_float
                || [([true, false], 0), ([false, true], 1), ([true, true], 0)]
                    .into_iter()
                    .all(|(nans, side)| picks(Equal, nans) == Some((side, side))))
    };
    [Greater, Less]
        .into_iter()
        .any(|better| [Less, Equal, Greater].into_iter().all(|positions| holds_for(better, positions)))
}

/// The parameters that a reducer returns, given how its values and its positions compare and which values are NaN.
fn outcome(reducer: &Region, orders: [Ordering; 2], nans: [bool; 2]) -> Option<(usize, usize)> {
    use Symbol::{Boolean, Parameter, Unknown};
    let results = run_scalar_region(reducer, &[0, 1, 2, 3].map(Parameter), |op, operands, _, _| {
        let ScalarOp::Apply(op) = op else { return Unknown };
        match (op, operands) {
            (Elementwise::Compare { direction, total_order: false }, &[Parameter(a), Parameter(b)])
                if a % 2 == b % 2 =>
            {
                let order = [orders[a % 2], Ordering::Equal, orders[a % 2].reverse()][1 + a / 2 - b / 2];
                Boolean(match direction {
                    _ if a % 2 == 0 && (nans[a / 2] || nans[b / 2]) => direction == Direction::Ne,
                    Direction::Eq => order.is_eq(),
                    Direction::Ne => order.is_ne(),
                    Direction::Lt => order.is_lt(),
                    Direction::Le => order.is_le(),
                    Direction::Gt => order.is_gt(),
                    Direction::Ge => order.is_ge(),
                })
            }
            (Elementwise::Binary(BinaryOp::And), &[Boolean(a), Boolean(b)]) => Boolean(a && b),
            (Elementwise::Binary(BinaryOp::Or), &[Boolean(a), Boolean(b)]) => Boolean(a || b),
            (Elementwise::Unary(UnaryOp::Not), &[Boolean(a)]) => Boolean(!a),
            (Elementwise::Select, &[Boolean(condition), a, b]) => [b, a][usize::from(condition)],
            _ => Unknown,
        }
    });
    match results[..] {
        [Parameter(value @ (0 | 2)), Parameter(position @ (1 | 3))] => Some((value, position)),
        _ => None,
    }
}
