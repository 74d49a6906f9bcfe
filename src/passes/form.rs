//! Checks afresh that a graph has the form that the passes promise.

use crate::error::{Error, Result};
use crate::ir::{BinaryOp, Elementwise, Graph, Node, Op, Padding, Region, UnaryOp, ValueId, Window, is_scalar_formula};

pub fn check(top: &Region) -> Result<()> {
    for graph in top.with_nested() {
        let is_top = std::ptr::eq(graph, &**top);
        if let Some((node, fault)) = graph.nodes().find_map(|(_, node)| Some((node, fault(graph, node, is_top)?))) {
            return Err(Error::internal(format!("after the passes, {} {fault}", node.op.name())).at(&node.origin));
        }
    }
    Ok(())
}

/// Whether a window reads its input as it is.
pub fn is_plain(window: &Window) -> bool {
    window.padding == Padding::Valid && window.base_dilations.iter().all(|&dilation| dilation == 1)
}

fn fault(graph: &Graph, node: &Node, is_top: bool) -> Option<&'static str> {
    let is_empty = |&value: &ValueId| graph.shape(value).element_count() == 0;
    let is_complex = |&value: &ValueId| graph.shape(value).element.is_complex();
    let values = || node.operands.iter().chain(&node.results);
    match &node.op {
        Op::Effect(_) | Op::Linalg(_) => None,
        Op::Parameter(_) if is_top => None,
        Op::Constant(constant) if values().any(is_empty) || constant.0.is_weight() => None,
        _ if values().any(is_empty) => Some("has a value with no elements"),
        Op::Fft { .. } | Op::Reinterpret(_) => None,
        _ if values().any(is_complex) => Some("has a complex value"),

        Op::Call(_) | Op::Map { .. } | Op::Sort { .. } | Op::SelectAndScatter { .. } | Op::RandomBits { .. } => {
            Some("remains")
        }
        Op::Elementwise(Elementwise::Unary(UnaryOp::Real | UnaryOp::Imag) | Elementwise::Binary(BinaryOp::Complex)) => {
            Some("remains")
        }
        Op::Barrier if node.operands.len() > 1 => Some("has several operands"),
        Op::Convolution(convolution) if !is_plain(&convolution.window) => Some("pads or dilates its input"),
        Op::ReduceWindow { window, .. } if !is_plain(window) => Some("pads or dilates its input"),
        Op::Reduce { reducer: region, .. }
        | Op::ReduceWindow { reducer: region, .. }
        | Op::Scan { reducer: region, .. }
        | Op::Scatter { update: region, .. } => {
            (!is_scalar_formula(region)).then_some("has a region that is not scalar")
        }
        _ => None,
    }
}
