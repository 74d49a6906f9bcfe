//! How a node reads its operands.

use crate::ir::{Graph, Node, Op, ValueId};
use crate::limits::OPTIONAL_ELEMENTS;
use crate::plan::stages;

/// How many times a node reads each element of an operand, on average. A read that leaves lanes idle counts for
/// those lanes too.
pub fn reuse(graph: &Graph, node: &Node, position: usize) -> f32 {
    let Some(&result) = node.results.first() else { return 1.0 };
    let ratio = elements(graph, result) / elements(graph, node.operands[position]);
    match &node.op {
        Op::Concatenate { .. } | Op::Scan { .. } => 1.0,
        Op::Pad(_) if position == 0 => 1.0,
        Op::DynamicUpdateSlice if position <= 1 => 1.0,
        Op::Scatter { axes, .. } => {
            let updates = node.operands[node.operands.len() - 1];
            let window: usize = axes.window.iter().map(|&axis| graph.shape(updates).dimensions[axis]).product();
            // Narrow windows go one at a time, so what is computed for them costs as much as a vector would.
            let is_serial = window < 8
                && (64..=OPTIONAL_ELEMENTS).contains(&graph.shape(updates).element_count())
                && position >= node.results.len();
            let idle = if is_serial { (8 / window.max(1)) as f32 } else { 1.0 };
            idle * elements(graph, updates) / elements(graph, node.operands[position])
        }
        _ => ratio * stages::terms(graph, node).unwrap_or(1) as f32,
    }
}

pub fn elements(graph: &Graph, value: ValueId) -> f32 {
    graph.shape(value).element_count().max(1) as f32
}

/// A value, and the first few of those that it is a view of.
pub fn views(graph: &Graph, value: ValueId) -> impl Iterator<Item = ValueId> {
    let source = |&value: &ValueId| {
        let node = graph.producer(value);
        matches!(node.op, Op::Reshape(_) | Op::Transpose(_) | Op::Slice(_)).then(|| node.operands[0])
    };
    std::iter::successors(Some(value), source).take(4)
}
