//! The values that get a buffer without their cost being weighed: it is needed, or what would stand in for it is slow
//! in a way that a count of instructions does not show.

use cranelift_entity::SecondaryMap;

use super::reading::{elements, reuse, views};
use crate::ir::{Graph, Node, NodeId, ORDERED_TERMS, Op, ValueId};
use crate::limits::OPTIONAL_ELEMENTS;
use crate::plan::holders::Holders;
use crate::plan::stages::{self, Form};
use crate::plan::steps::is_small;

type Nodes = SecondaryMap<NodeId, bool>;

pub fn required(graph: &Graph, holders: &Holders) -> Nodes {
    let mut required = SecondaryMap::with_capacity(graph.nodes().len());
    let mut overwritten = Nodes::new();
    let holder = |value| graph.producer_id(holders.of(value));
    graph.results.iter().for_each(|&result| required[holder(result)] = true);
    for (_, node) in graph.nodes() {
        let operands = match (&node.op, stages::form(graph, node)) {
            (Op::DynamicUpdateSlice, Form::Nest) => &node.operands[..1],
            (Op::Scatter { .. }, _) => &node.operands[..node.results.len()],
            (Op::Barrier | Op::Reinterpret(_), _) | (_, Form::Opaque) => &node.operands[..],
            _ => &[],
        };
        for &operand in operands {
            required[holder(operand)] = true;
            overwritten[holder(operand)] |=
                matches!(node.op, Op::DynamicUpdateSlice | Op::Scatter { .. } | Op::While { .. } | Op::Case(_));
        }
    }
    // A small part of an array that is updated in place is read at once. Read later, it would force a whole copy.
    for (id, node) in graph.nodes() {
        if matches!(node.op, Op::Slice(_) | Op::DynamicSlice(_) | Op::Gather { .. }) {
            let shrinks = elements(graph, node.results[0]) * 2.0 <= elements(graph, node.operands[0]);
            let viewed = graph.producer(holders.of(node.operands[0]));
            let array = if matches!(viewed.op, Op::Transpose(_)) { viewed.operands[0] } else { node.operands[0] };
            let is_overwritten = overwritten[holder(array)] || overwritten[holder(node.operands[0])];
            required[id] |= shrinks && is_overwritten && !is_small(graph.shape(array));
        }
    }
    require_pieced_operands(graph, &mut required);
    require_recut_rows(graph, &mut required);
    required
}

/// A loop over a window or a product would test each of its terms for which piece it is in.
fn require_pieced_operands(graph: &Graph, required: &mut Nodes) {
    for (_, node) in graph.nodes().filter(|(_, node)| stages::terms(graph, node) > Some(ORDERED_TERMS)) {
        let (operands, least_reuse) = match node.op {
            Op::Dot { .. } if graph.shapes(&node.operands).all(|shape| shape.element_count() <= OPTIONAL_ELEMENTS) => {
                (2, 3.0)
            }
            Op::Convolution(_) => (2, 6.0),
            Op::ReduceWindow { .. } => (1, 6.0),
            _ => continue,
        };
        for position in (0..operands).filter(|&position| reuse(graph, node, position) >= least_reuse) {
            let is_pieced = |value| matches!(graph.producer(value).op, Op::Pad(_) | Op::Concatenate { .. });
            if views(graph, node.operands[position]).any(is_pieced) {
                required[graph.producer_id(node.operands[position])] = true;
            }
        }
    }
}

/// Rows that are cut at other places leave a division in each lane's index, unless they are read in memory order.
fn require_recut_rows(graph: &Graph, required: &mut Nodes) {
    let mut is_in_order = Nodes::with_capacity(graph.nodes().len());
    for (id, node) in graph.nodes() {
        if let Some(rows) = recut_rows(graph, node) {
            required[graph.producer_id(rows)] |= !is_in_order[graph.producer_id(rows)];
        }
        let reads_in_order = |operand| is_in_order[graph.producer_id(operand)] || required[graph.producer_id(operand)];
        is_in_order[id] = match node.op {
            Op::Elementwise(_) | Op::Reshape(_) => node.operands.iter().copied().all(reads_in_order),
            Op::Broadcast { .. } => elements(graph, node.operands[0]) == 1.0,
            _ => stages::form(graph, node) != Form::Expression,
        };
    }
}

/// The large array with long rows that a node cuts into others, which do not start where those do.
fn recut_rows(graph: &Graph, node: &Node) -> Option<ValueId> {
    let (start, reshape) = match &node.op {
        Op::Reshape(_) => (0, node),
        Op::Slice(ranges) => (ranges.last()?.start, graph.producer(node.operands[0])),
        _ => return None,
    };
    let (Op::Reshape(_), &[rows]) = (&reshape.op, &reshape.operands[..]) else { return None };
    let last = |value| graph.shape(value).dimensions.iter().copied().rfind(|&size| size > 1);
    let (old, merged, new) = (last(rows)?, last(reshape.results[0])?, last(node.results[0])?);
    let is_aligned = (old % merged == 0) || (new % old == 0 && start % old == 0);
    let [all, read] = [rows, node.results[0]].map(|value| graph.shape(value).element_count());
    (old > 4 && !is_aligned && (1024..=OPTIONAL_ELEMENTS).contains(&all) && 2 * read >= all).then_some(rows)
}
