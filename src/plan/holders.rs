//! Follows bytes through a graph: which values are another's bytes, and which results are a parameter's, updated.

use cranelift_entity::SecondaryMap;
use cranelift_entity::packed_option::PackedOption;

use crate::ir::{Graph, Node, Op, Region, ValueId};

/// For each value, the earliest that has the same bytes in the same order.
pub struct Holders(SecondaryMap<ValueId, PackedOption<ValueId>>);

impl Holders {
    pub fn new(graph: &Graph) -> Self {
        let mut holders = Self(SecondaryMap::new());
        for (_, node) in graph.nodes().filter(|(_, node)| keeps_bytes(graph, node)) {
            holders.0[node.results[0]] = holders.of(node.operands[0]).into();
        }
        holders
    }

    pub fn of(&self, value: ValueId) -> ValueId {
        self.0[value].expand().unwrap_or(value)
    }
}

fn keeps_bytes(graph: &Graph, node: &Node) -> bool {
    match &node.op {
        Op::Reshape(_) | Op::Barrier | Op::Reinterpret(_) => true,
        Op::Broadcast { axes, .. } => {
            axes.is_sorted()
                && graph.shape(node.results[0]).element_count() == graph.shape(node.operands[0]).element_count()
        }
        _ => false,
    }
}

/// For each result, the first parameter that some branch gives as it is, or updated in place.
pub fn updated_parameters(branches: &[Region]) -> Vec<Option<usize>> {
    let mut updated = vec![None; branches[0].results.len()];
    for branch in branches {
        let sources = source_parameters(branch);
        updated.iter_mut().zip(&branch.results).for_each(|(known, &result)| *known = known.or(sources[result]));
    }
    updated
}

fn source_parameters(graph: &Graph) -> SecondaryMap<ValueId, Option<usize>> {
    let mut sources = SecondaryMap::with_capacity(graph.value_count());
    graph.parameters.iter().enumerate().for_each(|(number, &parameter)| sources[parameter] = Some(number));
    for (_, node) in graph.nodes() {
        let is_update = matches!(node.op, Op::DynamicUpdateSlice | Op::Scatter { .. } | Op::While { .. });
        if is_update || keeps_bytes(graph, node) {
            node.results.iter().zip(&node.operands).for_each(|(&result, &operand)| sources[result] = sources[operand]);
        } else if let Op::Case(branches) = &node.op {
            for (&result, parameter) in node.results.iter().zip(updated_parameters(branches)) {
                sources[result] = parameter.and_then(|parameter| sources[node.operands[parameter + 1]]);
            }
        }
    }
    sources
}
