//! Draws a graph in Graphviz's `dot` language: a box for each op, and a cluster for each region.

use std::fmt::Write;

use cranelift_entity::EntityRef;
use rustc_hash::FxHashMap;

use crate::ir::{Graph, Op};
use crate::text::joined;

pub fn draw(name: &str, graph: &Graph) -> String {
    let mut text = format!("digraph \"{}\" {{\n  node [shape=box, fontname=monospace];\n", escape(name));
    let mut graphs = vec![graph];
    let mut numbers = FxHashMap::<*const Graph, usize>::default();
    // An edge inside a cluster would pull both its ends into that cluster.
    let mut region_edges = String::new();
    let mut number = 0;
    while let Some(&graph) = graphs.get(number) {
        let _ = writeln!(text, "  subgraph cluster_{number} {{\n    results_{number} [label=results, shape=ellipse];");
        for (id, node) in graph.nodes() {
            let vertex = format!("op_{number}_{}", id.index());
            let shapes = joined(graph.shapes(&node.results));
            let label = escape(&format!("{}\n{}\n{}", node.op.name(), shapes, node.origin));
            let shape = if matches!(node.op, Op::Parameter(_)) { ", shape=ellipse" } else { "" };
            let _ = writeln!(text, "    {vertex} [label=\"{label}\"{shape}];");
            for &operand in &node.operands {
                let _ = writeln!(text, "    op_{number}_{} -> {vertex};", graph.producer_id(operand).index());
            }
            for region in node.op.regions() {
                let region = numbers.entry(&**region).or_insert_with(|| {
                    graphs.push(region);
                    graphs.len() - 1
                });
                let _ = writeln!(region_edges, "  results_{region} -> {vertex} [style=dashed];");
            }
        }
        for &result in &graph.results {
            let _ = writeln!(text, "    op_{number}_{} -> results_{number};", graph.producer_id(result).index());
        }
        text += "  }\n";
        number += 1;
    }
    text + &region_edges + "}\n"
}

/// Makes any text safe between double quotes, where Graphviz also reads HTML entities.
fn escape(text: &str) -> String {
    let text = text.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;").replace('\n', "\\n");
    text.replace(char::is_control, " ")
}
