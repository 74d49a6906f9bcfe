//! Cuts a transposed graph into the half that needs no cotangents and the half that does.
//!
//! Only values that the forward half computes anyway are saved: of `sin(x)` it saves `x`, and the backward half takes
//! the cosine. What costs less than a store is made again: views, parts of arrays that both halves can read, and a
//! value plus or times a constant.

use std::ops::Range;

use cranelift_entity::SecondaryMap;

use crate::error::Result;
use crate::ir::{BinaryOp, Elementwise, Graph, Node, Op, Region, ValueId, Values};
use crate::passes::{Copies, Rewriter, operations};
use crate::tensor::ArrayShape;

pub struct Pullback {
    /// Takes the known parameters. Gives the known results, then the saved values.
    pub forward: Region,
    /// Takes the known parameters that do not change, the saved values, and the cotangents.
    pub backward: Region,
    pub saved: Vec<ArrayShape>,
}

type Marks = SecondaryMap<ValueId, bool>;

/// The parameters of `whole` are known up to the end of the `shared` ones, as are its first `known_results` results.
pub fn split(outer: &Rewriter, whole: &Graph, shared: Range<usize>, known_results: usize) -> Result<Pullback> {
    let (known, cotangents) = whole.parameters.split_at(shared.end);
    let (changing, shared) = known.split_at(shared.start);
    let (results, gradients) = whole.results.split_at(known_results);

    let mut is_late = marks(cotangents);
    for node in operations(whole) {
        let late = any(&is_late, &node.operands);
        node.results.iter().for_each(|&result| is_late[result] = late);
    }
    let is_late = |node: &Node| any(&is_late, &node.operands);
    let (early, is_early) = needed(whole, results, |node, used| !is_late(node) && (used || node.op.has_effects()));

    let is_shared = marks(shared);
    let is_remade = |node: &Node| match node.op {
        Op::Constant(_) | Op::Iota { .. } => true,
        Op::Broadcast { .. } | Op::Reshape(_) | Op::Transpose(_) | Op::Reverse(_) => true,
        Op::Slice(_) | Op::DynamicSlice(_) | Op::Gather { .. } if is_shared[node.operands[0]] => true,
        Op::Elementwise(Elementwise::Binary(BinaryOp::Add | BinaryOp::Subtract | BinaryOp::Multiply))
            if node.operands.iter().any(|&operand| is_constant(whole, operand)) =>
        {
            true
        }
        _ => !node.op.has_effects() && !any(&is_early, &node.results),
    };
    let (late, is_read) =
        needed(
            whole,
            gradients,
            |node, used| {
                if is_late(node) { used || node.op.has_effects() } else { used && is_remade(node) }
            },
        );
    let computed = early.iter().filter(|node| !is_remade(node)).flat_map(|node| &node.results);
    let saved: Values = changing.iter().chain(computed).copied().filter(|&value| is_read[value]).collect();

    Ok(Pullback {
        forward: extract(outer, whole, known, &early, &[results, &saved].concat())?,
        backward: extract(outer, whole, &[shared, &saved, cotangents].concat(), &late, gradients)?,
        saved: whole.shapes(&saved).cloned().collect(),
    })
}

fn is_constant(graph: &Graph, value: ValueId) -> bool {
    let node = graph.producer(value);
    let source = if matches!(node.op, Op::Broadcast { .. }) { graph.producer(node.operands[0]) } else { node };
    matches!(source.op, Op::Constant(_))
}

fn marks(values: &[ValueId]) -> Marks {
    let mut marks = Marks::new();
    values.iter().for_each(|&value| marks[value] = true);
    marks
}

fn any(marks: &Marks, values: &[ValueId]) -> bool {
    values.iter().any(|&value| marks[value])
}

/// The nodes that `keeps` wants, given whether their results are read; and the values that are read.
fn needed<'a>(graph: &'a Graph, roots: &[ValueId], keeps: impl Fn(&Node, bool) -> bool) -> (Vec<&'a Node>, Marks) {
    let (mut nodes, mut is_read) = (Vec::new(), marks(roots));
    for node in operations(graph).rev() {
        if keeps(node, any(&is_read, &node.results)) {
            node.operands.iter().for_each(|&operand| is_read[operand] = true);
            nodes.push(node);
        }
    }
    nodes.reverse();
    (nodes, is_read)
}

fn extract(outer: &Rewriter, graph: &Graph, given: &[ValueId], nodes: &[&Node], results: &[ValueId]) -> Result<Region> {
    outer.region(graph.shapes(given).cloned(), |rewriter, parameters| {
        let mut copies = Copies::for_graph(graph);
        copies.set(given, parameters);
        for node in nodes {
            rewriter.origin.clone_from(&node.origin);
            copies.set(&node.results, &rewriter.copy(graph, node, &copies.of(&node.operands))?);
        }
        Ok(copies.of(results))
    })
}
